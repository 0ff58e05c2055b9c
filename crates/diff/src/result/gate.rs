//! The verdict: whether the differences are acceptable.

use std::cmp::Reverse;

use diffgate_engine::{A, B, Kind, Names, Report, Rules, find_column};
use diffgate_support::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use utoipa::ToSchema;

use super::{DiffResult, Outcome, Segment, summary, uneven_copies};
use crate::omissions::PARTLY_HIDDEN;
use crate::request::{Gate, Level, Limit, Limits};

/// What the request's `gate` makes of the differences.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct GateResult {
    /// The worst level among the violations.
    pub verdict: Verdict,
    /// Failures come first.
    pub violations: Vec<Violation>,
}

/// Whether a pipeline may go on.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Warn,
    #[default]
    Fail,
}

/// A broken rule, at the worst level at which it is broken.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Violation {
    /// A limit's name, `columns.NAME`, `copies`, `schema.only_in_a`, `schema.only_in_b`,
    /// `schema.types`, `schema.declared`, `not_comparable`, `partly_hidden` or `min_rows`.
    pub rule: String,
    /// `warn` or `fail`.
    pub level: Verdict,
    /// 0 for a difference that no limit covers.
    pub limit: Limit,
    /// A count of rows that are not excused; for a `schema` rule of columns, and for `partly_hidden`
    /// of warnings.
    pub actual: u64,
    /// Under `per_segment`, the values of the segment in which it is broken. Otherwise left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub segment: Option<Map<String, Json>>,
    /// The same in one sentence.
    #[serde(default)]
    #[schema(examples("Changed rows: 6, over the limit of 0.5% (5)."))]
    pub detail: String,
}

/// A count, and its limits under `fail` and under `warn`.
struct Measure {
    rule: String,
    /// What is counted.
    words: String,
    actual: u64,
    limits: [Option<Limit>; 2],
}

const NONE_ALLOWED: Option<Limit> = Some(Limit::Count(0));

const MOST_NAMED_SEGMENTS: usize = 20;

impl Gate {
    pub(crate) fn limits_repeated_keys(&self) -> bool {
        [&self.fail, &self.warn].into_iter().flatten().any(|it| it.duplicate_keys.is_some())
    }

    pub(crate) fn limited_columns(&self) -> impl Iterator<Item = &String> {
        self.fail.iter().chain(&self.warn).flat_map(|it| it.columns.iter().flat_map(|it| it.keys()))
    }

    /// Lets a limit name a column as B does.
    pub(crate) fn go_by_the_names_of_a(&mut self, paired_names: &[[String; 2]]) {
        let [of_a, of_b] =
            [A, B].map(|side| Names::new(paired_names.iter().map(|it| &*it[side]).enumerate()));
        for limits in self.fail.iter_mut().chain(&mut self.warn).flat_map(|it| &mut it.columns) {
            let renamed = std::mem::take(limits).into_iter().map(|(name, limit)| {
                let in_b = of_b.position_of(&name).filter(|_| of_a.position_of(&name).is_none());
                (in_b.map_or(name, |at| paired_names[at][A].clone()), limit)
            });
            *limits = renamed.collect();
        }
    }

    /// For each of the `compared` columns, its limits under `fail` and under `warn`.
    pub(crate) fn column_limits(&self, compared: &[&str]) -> Result<Vec<[Option<Limit>; 2]>> {
        let mut found = vec![[None; 2]; compared.len()];
        let levels = [("gate.fail.columns", &self.fail), ("gate.warn.columns", &self.warn)];
        for (level, (field, limits)) in levels.into_iter().enumerate() {
            for (name, limit) in limits.iter().flat_map(|it| it.columns.iter().flatten()) {
                found[find_column(name, field, compared.iter().copied().enumerate())?][level] =
                    Some(*limit);
            }
        }
        Ok(found)
    }

    pub(crate) fn judge(
        &self,
        result: &DiffResult,
        report: &Report,
        rules: &Rules,
    ) -> Result<GateResult> {
        let sides = [result.totals.row_count_a, result.totals.row_count_b];
        let larger = sides.into_iter().flatten().max().unwrap_or(0);
        let mut measures = match sides {
            [Some(_), Some(_)] => self.of_rows(result, report)?,
            _ => Vec::new(),
        };
        measures.extend(self.by_level(result, uneven_copies(&rules.mode, report.counts.as_ref())));
        let broken = measures.into_iter().filter_map(|measure| measure.violation(larger));
        let mut violations: Vec<_> = broken.chain(self.too_few_rows(sides)).collect();
        if self.per_segment == Some(true) {
            violations.extend(self.in_segments(report, rules));
        }
        violations.sort_by_key(|it| Reverse(it.level));
        let verdict = violations.iter().map(|it| it.level).max().unwrap_or(Verdict::Pass);
        Ok(GateResult { verdict, violations })
    }

    /// Under `fail` and under `warn`.
    fn limits(&self, of: fn(&Limits) -> Option<Limit>) -> [Option<Limit>; 2] {
        [&self.fail, &self.warn].map(|limits| limits.as_ref().and_then(of))
    }

    /// For each kind and then for their sum, with the limits as they are given.
    fn of_kinds(&self, [removed, added, changed]: [u64; 3]) -> [Measure; 4] {
        let all = removed + added + changed;
        [
            Measure::new("only_in_a", "Removed rows", removed, self.limits(|it| it.only_in_a)),
            Measure::new("only_in_b", "Added rows", added, self.limits(|it| it.only_in_b)),
            Measure::new("changed", "Changed rows", changed, self.limits(|it| it.changed)),
            Measure::new("different", "Rows that differ", all, self.limits(|it| it.different)),
        ]
    }

    fn of_rows(&self, result: &DiffResult, report: &Report) -> Result<Vec<Measure>> {
        let is_set = |limits: &[Option<Limit>; 2]| limits.iter().any(Option::is_some);
        let unless_covered =
            |is_covered: bool, measure: Measure| match is_covered || is_set(&measure.limits) {
                true => measure,
                false => Measure { limits: [NONE_ALLOWED, None], ..measure },
            };
        let excused = report.excused.clone().unwrap_or_default();
        let unexcused = Kind::ALL.map(|it| result.totals.count(it) - excused.by_kind[it as usize]);
        let [removed, added, changed, all] = self.of_kinds(unexcused);
        let of_columns =
            self.column_limits(&Vec::from_iter(result.columns.iter().map(|it| &*it.name)))?;
        let (covers_all, names_columns) = (is_set(&all.limits), of_columns.iter().any(is_set));
        let changed = unless_covered(covers_all || names_columns, changed);
        let covers_changes = covers_all || is_set(&changed.limits);

        let mut measures = vec![
            unless_covered(covers_all, removed),
            unless_covered(covers_all, added),
            changed,
            all,
        ];
        for (at, (column, limits)) in result.columns.iter().zip(of_columns).enumerate() {
            let actual = column.changed_count - excused.by_column.get(at).unwrap_or(&0);
            measures.push(unless_covered(
                covers_changes,
                Measure::of_a_column(&column.name, actual, limits),
            ));
        }
        if excused.by_kind != [0; 3] {
            measures.iter_mut().for_each(|measure| measure.words += ", less the excused");
        }
        if let Some(keys) = &result.keys {
            let (repeats, nulls) =
                (keys.duplicates_a + keys.duplicates_b, keys.nulls_a + keys.nulls_b);
            let (of_repeats, of_nulls) =
                (self.limits(|it| it.duplicate_keys), self.limits(|it| it.null_keys));
            measures.extend([
                Measure::new("duplicate_keys", "Rows that repeat a key", repeats, of_repeats),
                Measure::new("null_keys", "Rows with a NULL in their key", nulls, of_nulls),
            ]);
        }
        Ok(measures)
    }

    /// The worst rule that each segment breaks. Only shares are looked at, since a segment that is
    /// over a count puts the table over it too.
    fn in_segments(&self, report: &Report, rules: &Rules) -> Vec<Violation> {
        let levels = [&self.fail, &self.warn].into_iter().enumerate();
        let of_columns = Vec::from_iter(levels.flat_map(|(level, limits)| {
            let given = limits.iter().flat_map(|it| it.columns.iter().flatten());
            given.map(move |(name, &limit)| (name, [0, 1].map(|at| (at == level).then_some(limit))))
        }));
        let (mut named, mut unnamed) = (Vec::<Violation>::new(), 0);
        for segment in report.segments.iter().flatten().filter(|it| it.unexcused != [0; 3]) {
            let shown = Segment::new(&rules.segment_by, segment);
            let columns = (of_columns.iter().zip(&segment.unexcused_changes))
                .map(|(&(name, limits), &actual)| Measure::of_a_column(name, actual, limits));
            let broken =
                self.of_kinds(segment.unexcused).into_iter().chain(columns).filter_map(|it| {
                    let limits =
                        it.limits.map(|limit| limit.filter(|it| matches!(it, Limit::Share(_))));
                    let words = format!("{} where {}", it.words, shown.in_words());
                    Measure { limits, words, ..it }.violation(segment.rows[A].max(segment.rows[B]))
                });
            let Some(worst) = broken.min_by_key(|it| Reverse(it.level)) else { continue };
            named.push(Violation { segment: Some(shown.values), ..worst });
            if named.len() > MOST_NAMED_SEGMENTS {
                named.sort_by_key(|it| Reverse(it.level));
                named.pop();
                unnamed += 1;
            }
        }
        if let Some(last) = named.last_mut().filter(|_| unnamed > 0) {
            last.detail += &format!(" Further segments that are over a limit: {unnamed}.");
        }
        named
    }

    /// The differences that have no limits, but a level.
    fn by_level(&self, result: &DiffResult, uneven_copies: u64) -> [Measure; 7] {
        let (schema, levels) = (&result.schema, self.schema.clone().unwrap_or_default());
        let [dropped, added, retyped] =
            [schema.only_in_a.len(), schema.only_in_b.len(), schema.type_mismatches.len()]
                .map(|columns| columns as u64);
        let refused = u64::from(result.totals.outcome == Outcome::NotComparable);
        let hidden = result.warnings.iter().filter(|it| it.code == PARTLY_HIDDEN).count() as u64;
        let declared = schema.declared_mismatches.as_ref().map_or(0, Vec::len) as u64;
        let if_declared = levels.declared.or(Some(Level::Warn));
        let if_hidden = self.partly_hidden.or(Some(Level::Warn));
        [
            ("not_comparable", "Comparisons that the schemas rule out", refused, None),
            ("copies", "Rows whose copies differ in number", uneven_copies, self.copies),
            ("schema.only_in_a", "Columns only in A", dropped, levels.only_in_a),
            ("schema.only_in_b", "Columns only in B", added, levels.only_in_b),
            ("schema.types", "Columns whose types differ", retyped, levels.types),
            ("schema.declared", "Declarations that differ", declared, if_declared),
            (PARTLY_HIDDEN, "Ways in which a source hides data", hidden, if_hidden),
        ]
        .map(|(rule, words, actual, level)| {
            let limits = match level.unwrap_or_default() {
                Level::Fail => [NONE_ALLOWED, None],
                Level::Warn => [None, NONE_ALLOWED],
                Level::Ignore => [None, None],
            };
            Measure::new(rule, words, actual, limits)
        })
    }

    fn too_few_rows(&self, sides: [Option<u64>; 2]) -> Option<Violation> {
        let actual = sides.into_iter().flatten().min()?;
        let (level, least, detail) = match self.min_rows {
            Some(least) if actual < least => {
                let side = if sides[1] == Some(actual) { "B" } else { "A" };
                (Verdict::Fail, least, format!("Rows in {side}: {actual}, fewer than {least}."))
            }
            None if sides == [Some(0); 2] => (Verdict::Warn, 1, "Both sides are empty.".into()),
            _ => return None,
        };
        Some(Violation {
            rule: "min_rows".into(),
            level,
            limit: Limit::Count(least),
            actual,
            segment: None,
            detail,
        })
    }
}

impl Measure {
    fn new(rule: &str, words: &str, actual: u64, limits: [Option<Limit>; 2]) -> Measure {
        Measure { rule: rule.into(), words: words.into(), actual, limits }
    }

    fn of_a_column(name: &str, actual: u64, limits: [Option<Limit>; 2]) -> Measure {
        let words = format!("Rows changed in {}", summary::name(name));
        Measure { rule: format!("columns.{name}"), words, actual, limits }
    }

    fn violation(self, rows: u64) -> Option<Violation> {
        let Measure { rule, words, actual, limits } = self;
        let mut levels = [Verdict::Fail, Verdict::Warn].into_iter().zip(limits);
        let (level, limit) = levels
            .find_map(|(level, it)| Some((level, it.filter(|it| actual > it.most(rows))?)))?;
        let detail = match limit {
            Limit::Count(0) => format!("{words}: {actual}, where none are allowed."),
            Limit::Share(_) => {
                format!("{words}: {actual}, over the limit of {limit} ({}).", limit.most(rows))
            }
            _ => format!("{words}: {actual}, over the limit of {limit}."),
        };
        Some(Violation { rule, level, limit, actual, segment: None, detail })
    }
}
