//! The contract's rules of matching, written as plainly as possible and with none of the engine.

use std::collections::BTreeMap;

use super::generate::{Case, Plain};
use super::review::Seen;
use crate::*;

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub counts: Counts,
    pub excused: Option<Excused>,
    /// With no values.
    pub segments: Vec<Segment>,
    /// For each kind.
    listed: [Vec<Listed>; 3],
}

/// They sort as they are listed.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Listed {
    is_excused: bool,
    numbers: [Option<u64>; 2],
    changed_columns: Vec<u32>,
    excuse: Option<String>,
}

impl Outcome {
    pub fn of(report: Report, sunk: &[Rows]) -> Outcome {
        let mut listed: [Vec<Listed>; 3] = Default::default();
        for rows in sunk {
            listed[rows.kind as usize].extend((0..rows.count()).map(|at| Listed {
                is_excused: !rows.excuses.is_empty(),
                numbers: rows.sides.each_ref().map(|side| Some(side.as_ref()?.numbers[at])),
                changed_columns: rows.changed_columns.get(at).cloned().unwrap_or_default(),
                excuse: rows.excuses.get(at).cloned(),
            }));
        }
        let segments = report.segments.into_iter().flatten();
        let segments = segments.map(|it| Segment { values: Vec::new(), ..it }).collect();
        Outcome { counts: report.counts.unwrap(), excused: report.excused, segments, listed }
    }
}

/// What has become of a row, or of two.
struct Fate {
    /// `None` if nothing differs.
    kind: Option<Kind>,
    rows: [Option<Row>; 2],
    changed_columns: Vec<u32>,
}

struct Row {
    number: u64,
    /// All its cells, with case and spaces folded.
    whole: Vec<Plain>,
    /// The cells that are no keys: as values, with case and spaces folded, and as written.
    strict: Vec<Plain>,
    folded: Vec<Plain>,
    written: Vec<Option<String>>,
}

pub fn compare(case: &Case) -> Outcome {
    let key_count = match &case.mode {
        Mode::Join(keys) => keys.len(),
        Mode::Ordered => 0,
        _ => case.columns.len(),
    };
    let names = case.columns[key_count..].iter().map(|column| column.name.clone());
    let mut outcome = Outcome::default();
    outcome.counts.columns =
        names.map(|name| ColumnCounts { name, ..Default::default() }).collect();

    let mut groups: BTreeMap<Vec<Plain>, [Vec<Row>; 2]> = BTreeMap::new();
    for side in [A, B] {
        let passes = |row: &&Vec<Plain>| {
            !(case.filtered && side == A)
                || seen(case, row.last().unwrap(), Fold::default()) != Plain::Null
        };
        for (number, cells) in (0..).zip(case.rows[side].iter().filter(passes)) {
            let through =
                |fold| cells.iter().map(|cell| seen(case, cell, fold)).collect::<Vec<_>>();
            let (mut key, strict) =
                (through(case.fold), through(Fold::default()).split_off(key_count));
            let folded = key.split_off(key_count);
            let written = (case.columns[key_count..].iter().zip(&strict))
                .map(|(column, cell)| {
                    column.spell(side, cell).filter(|_| column.is_loose(A) && column.is_loose(B))
                })
                .collect();
            outcome.counts.rows[side] += 1;
            outcome.counts.null_keys[side] += u64::from(key.contains(&Plain::Null));
            if case.mode == Mode::Ordered {
                key.push(Plain::Cents(number as i64));
            }
            groups.entry(key).or_default()[side].push(Row {
                number,
                whole: through(case.fold),
                strict,
                folded,
                written,
            });
        }
    }
    let groups = groups.into_values();
    let fates =
        Vec::from_iter(groups.flat_map(|group| match_group(case, group, &mut outcome.counts)));
    review(case, &fates, key_count, &mut outcome);
    outcome
}

/// Counts, excuses and lists the rows that differ.
fn review(case: &Case, fates: &[Fate], key_count: usize, outcome: &mut Outcome) {
    let by_column = vec![0; outcome.counts.columns.len()];
    let (mut excused, mut all) = (Excused { by_column, ..Excused::default() }, Vec::new());
    for &Fate { kind, ref rows, ref changed_columns } in fates {
        let row = Seen {
            kind,
            rows: rows.each_ref().map(|row| row.as_ref().map(|it| (it.number, &it.whole[..]))),
            changed: changed_columns.iter().map(|&at| key_count + at as usize).collect(),
        };
        let excuse = case.review.excuse(&row, |cell| seen(case, cell, case.fold));
        if let Some(kind) = kind {
            outcome.listed[kind as usize].push(Listed {
                is_excused: excuse.is_some(),
                numbers: row.rows.map(|it| Some(it?.0)),
                changed_columns: changed_columns.clone(),
                excuse: excuse.map(String::from),
            });
        }
        if let Some((kind, excuse)) = kind.zip(excuse) {
            *if excuse == "accepted" { &mut excused.accepted } else { &mut excused.in_flight } += 1;
            excused.by_kind[kind as usize] += 1;
            changed_columns.iter().for_each(|&at| excused.by_column[at as usize] += 1);
        }
        all.push((row, excuse.is_some()));
    }
    outcome.excused = case.review.excuses_rows().then_some(excused);
    outcome.segments = case.review.segments(&all);

    let [removed, added, changed] = outcome.listed.each_ref().map(|rows| rows.len() as u64);
    (outcome.counts.only_in, outcome.counts.changed) = ([removed, added], changed);
    for rows in &mut outcome.listed {
        rows.sort();
        rows.truncate(case.limit.map_or(usize::MAX, |limit| limit as usize));
    }
}

fn seen(case: &Case, cell: &Plain, fold: Fold) -> Plain {
    let Plain::Text(text) = cell else { return cell.clone() };
    let text = if fold.spaces { text.trim().replace("  ", " ") } else { text.clone() };
    let text = if fold.case { text.to_lowercase() } else { text };
    if text.is_empty() && case.null_equals_empty { Plain::Null } else { Plain::Text(text) }
}

fn match_group(case: &Case, mut group: [Vec<Row>; 2], counts: &mut Counts) -> Vec<Fate> {
    let alone = |side: SideId, kind, row| {
        let mut rows = [None, None];
        rows[side] = Some(row);
        Fate { kind, rows, changed_columns: Vec::new() }
    };
    let mut fates = Vec::new();
    let sizes = group.each_ref().map(|rows| rows.len() as u64);
    counts.shared_keys += u64::from(!sizes.contains(&0));
    counts.uneven_keys += u64::from(!sizes.contains(&0) && sizes[A] != sizes[B]);
    for side in [A, B] {
        counts.duplicate_keys[side] += sizes[side].saturating_sub(1);
        if case.mode == Mode::DistinctSet && sizes[side] > 0 {
            fates.extend(group[side].drain(1..).map(|copy| alone(side, None, copy)));
        }
    }

    let mut pairs =
        take_pairs(&mut group, |a, b| (&a.strict, &a.written) == (&b.strict, &b.written));
    let mut by_name: Vec<usize> = (0..counts.columns.len()).collect();
    by_name.sort_by_key(|&at| &counts.columns[at].name);
    for rows in &mut group {
        let in_order =
            |cells: &[Plain]| by_name.iter().map(|&at| cells[at].clone()).collect::<Vec<_>>();
        rows.sort_by_cached_key(|row| (in_order(&row.folded), in_order(&row.strict)));
    }
    pairs.extend(take_pairs(&mut group, |a, b| a.folded == b.folded));
    pairs.extend(take_pairs(&mut group, |_, _| true));

    fates.extend(pairs.into_iter().map(|(a, b)| judge(case, a, b, counts)));
    for (side, rows) in [A, B].into_iter().zip(group) {
        fates.extend(rows.into_iter().map(|row| alone(side, Some(Kind::only_in(side)), row)));
    }
    fates
}

/// Each of A's rows in turn takes the first of B's that suits it.
fn take_pairs(
    [of_a, of_b]: &mut [Vec<Row>; 2],
    suits: impl Fn(&Row, &Row) -> bool,
) -> Vec<(Row, Row)> {
    let mut pairs = Vec::new();
    for a in std::mem::take(of_a) {
        match of_b.iter().position(|b| suits(&a, b)) {
            Some(at) => pairs.push((a, of_b.remove(at))),
            None => of_a.push(a),
        }
    }
    pairs
}

fn judge(case: &Case, a: Row, b: Row, counts: &mut Counts) -> Fate {
    let mut changed = Vec::new();
    for (at, column) in counts.columns.iter_mut().enumerate() {
        let near = match (&a.folded[at], &b.folded[at]) {
            (Plain::Cents(a), Plain::Cents(b)) => (a - b).abs() <= case.cents_tolerance,
            (Plain::Seconds(a), Plain::Seconds(b)) => (a - b).abs() <= case.seconds_tolerance,
            (a, b) => a == b,
        };
        if a.strict[at] == b.strict[at] {
            column.respelled += u64::from(a.written[at] != b.written[at]);
        } else if near {
            column.within_tolerance += 1;
        } else {
            column.changed += 1;
            column.was_null += u64::from(a.strict[at] == Plain::Null);
            column.became_null += u64::from(b.strict[at] == Plain::Null);
            changed.push(at as u32);
        }
    }
    counts.unchanged += u64::from(changed.is_empty());
    let kind = (!changed.is_empty()).then_some(Kind::Changed);
    Fate { kind, rows: [Some(a), Some(b)], changed_columns: changed }
}
