//! The verdict: whether the differences are acceptable.

use std::cmp::Reverse;

use diffgate_engine::{Kind, find_column};
use diffgate_support::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DiffResult, Outcome, summary};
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
    /// `schema.types`, `not_comparable`, `partly_hidden` or `min_rows`.
    pub rule: String,
    /// `warn` or `fail`.
    pub level: Verdict,
    /// 0 for a difference that no limit covers.
    pub limit: Limit,
    /// A count of rows, for a `schema` rule of columns, and for `partly_hidden` of warnings.
    pub actual: u64,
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

impl Gate {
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

    pub(crate) fn judge(&self, result: &DiffResult, uneven_copies: u64) -> Result<GateResult> {
        let sides = [result.totals.row_count_a, result.totals.row_count_b];
        let larger = sides.into_iter().flatten().max().unwrap_or(0);
        let mut measures = match sides {
            [Some(_), Some(_)] => self.of_rows(result)?,
            _ => Vec::new(),
        };
        measures.extend(self.by_level(result, uneven_copies));
        let broken = measures.into_iter().filter_map(|measure| measure.violation(larger));
        let mut violations: Vec<_> = broken.chain(self.too_few_rows(sides)).collect();
        violations.sort_by_key(|it| Reverse(it.level));
        let verdict = violations.iter().map(|it| it.level).max().unwrap_or(Verdict::Pass);
        Ok(GateResult { verdict, violations })
    }

    fn of_rows(&self, result: &DiffResult) -> Result<Vec<Measure>> {
        let limits = |of: fn(&Limits) -> Option<Limit>| {
            [&self.fail, &self.warn].map(|limits| limits.as_ref().and_then(of))
        };
        let is_set = |limits: &[Option<Limit>; 2]| limits.iter().any(Option::is_some);
        let or_none_allowed = |limits, is_covered: bool| match is_covered || is_set(&limits) {
            true => limits,
            false => [NONE_ALLOWED, None],
        };
        let (of_all, of_changed) = (limits(|it| it.different), limits(|it| it.changed));
        let of_columns =
            self.column_limits(&Vec::from_iter(result.columns.iter().map(|it| &*it.name)))?;
        let (covers_all, names_columns) = (is_set(&of_all), of_columns.iter().any(is_set));

        let [removed, added, changed] = Kind::ALL.map(|kind| result.totals.count(kind));
        let of_removed = or_none_allowed(limits(|it| it.only_in_a), covers_all);
        let of_added = or_none_allowed(limits(|it| it.only_in_b), covers_all);
        let of_any_change = or_none_allowed(of_changed, covers_all || names_columns);
        let mut measures = vec![
            Measure::new("only_in_a", "Removed rows", removed, of_removed),
            Measure::new("only_in_b", "Added rows", added, of_added),
            Measure::new("changed", "Changed rows", changed, of_any_change),
            Measure::new("different", "Rows that differ", removed + added + changed, of_all),
        ];
        for (column, limits) in result.columns.iter().zip(of_columns) {
            measures.push(Measure {
                rule: format!("columns.{}", column.name),
                words: format!("Rows changed in {}", summary::name(&column.name)),
                actual: column.changed_count,
                limits: or_none_allowed(limits, covers_all || is_set(&of_any_change)),
            });
        }
        if let Some(keys) = &result.keys {
            let (repeats, nulls) =
                (keys.duplicates_a + keys.duplicates_b, keys.nulls_a + keys.nulls_b);
            let (of_repeats, of_nulls) =
                (limits(|it| it.duplicate_keys), limits(|it| it.null_keys));
            measures.extend([
                Measure::new("duplicate_keys", "Rows that repeat a key", repeats, of_repeats),
                Measure::new("null_keys", "Rows with a NULL in their key", nulls, of_nulls),
            ]);
        }
        Ok(measures)
    }

    /// The differences that have no limits, but a level.
    fn by_level(&self, result: &DiffResult, uneven_copies: u64) -> [Measure; 6] {
        let (schema, levels) = (&result.schema, self.schema.clone().unwrap_or_default());
        let [dropped, added, retyped] =
            [schema.only_in_a.len(), schema.only_in_b.len(), schema.type_mismatches.len()]
                .map(|columns| columns as u64);
        let refused = u64::from(result.totals.outcome == Outcome::NotComparable);
        let hidden = result.warnings.iter().filter(|it| it.code == PARTLY_HIDDEN).count() as u64;
        let if_hidden = self.partly_hidden.or(Some(Level::Warn));
        [
            ("not_comparable", "Comparisons that the schemas rule out", refused, None),
            ("copies", "Rows whose copies differ in number", uneven_copies, self.copies),
            ("schema.only_in_a", "Columns only in A", dropped, levels.only_in_a),
            ("schema.only_in_b", "Columns only in B", added, levels.only_in_b),
            ("schema.types", "Columns whose types differ", retyped, levels.types),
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
            detail,
        })
    }
}

impl Measure {
    fn new(rule: &str, words: &str, actual: u64, limits: [Option<Limit>; 2]) -> Measure {
        Measure { rule: rule.into(), words: words.into(), actual, limits }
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
        Some(Violation { rule, level, limit, actual, detail })
    }
}
