//! The contract's rules of matching, written as plainly as possible and with none of the engine.

use std::collections::BTreeMap;

use super::generate::{Case, Plain};
use crate::*;

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub counts: Counts,
    only_in: [Vec<u64>; 2],
    changed: Vec<(u64, u64, Vec<u32>)>,
}

impl Outcome {
    pub fn of(report: Report, listed: &[Rows]) -> Outcome {
        let mut outcome = Outcome { counts: report.counts.unwrap(), ..Outcome::default() };
        for rows in listed {
            match &rows.sides {
                [Some(a), Some(b)] => outcome
                    .changed
                    .extend((0..rows.count()).map(|at| {
                        (a.numbers[at], b.numbers[at], rows.changed_columns[at].clone())
                    })),
                [a, b] => outcome.only_in[rows.kind as usize]
                    .extend(&a.as_ref().or(b.as_ref()).unwrap().numbers),
            }
        }
        outcome
    }
}

struct Row {
    number: u64,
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
            groups.entry(key).or_default()[side].push(Row { number, strict, folded, written });
        }
    }
    for group in groups.into_values() {
        match_group(case, group, &mut outcome);
    }

    let limit = case.limit.map_or(usize::MAX, |limit| limit as usize);
    outcome.counts.changed = outcome.changed.len() as u64;
    outcome.changed.sort();
    outcome.changed.truncate(limit);
    for (count, rows) in outcome.counts.only_in.iter_mut().zip(&mut outcome.only_in) {
        *count = rows.len() as u64;
        rows.sort();
        rows.truncate(limit);
    }
    outcome
}

fn seen(case: &Case, cell: &Plain, fold: Fold) -> Plain {
    let Plain::Text(text) = cell else { return cell.clone() };
    let text = if fold.spaces { text.trim().replace("  ", " ") } else { text.clone() };
    let text = if fold.case { text.to_lowercase() } else { text };
    if text.is_empty() && case.null_equals_empty { Plain::Null } else { Plain::Text(text) }
}

fn match_group(case: &Case, mut group: [Vec<Row>; 2], outcome: &mut Outcome) {
    let sizes = group.each_ref().map(|rows| rows.len() as u64);
    outcome.counts.shared_keys += u64::from(!sizes.contains(&0));
    outcome.counts.uneven_keys += u64::from(!sizes.contains(&0) && sizes[A] != sizes[B]);
    for side in [A, B] {
        outcome.counts.duplicate_keys[side] += sizes[side].saturating_sub(1);
        if case.mode == Mode::DistinctSet {
            group[side].truncate(1);
        }
    }

    let mut pairs =
        take_pairs(&mut group, |a, b| (&a.strict, &a.written) == (&b.strict, &b.written));
    let mut by_name: Vec<usize> = (0..outcome.counts.columns.len()).collect();
    by_name.sort_by_key(|&at| &outcome.counts.columns[at].name);
    for rows in &mut group {
        let in_order =
            |cells: &[Plain]| by_name.iter().map(|&at| cells[at].clone()).collect::<Vec<_>>();
        rows.sort_by_cached_key(|row| (in_order(&row.folded), in_order(&row.strict)));
    }
    pairs.extend(take_pairs(&mut group, |a, b| a.folded == b.folded));
    pairs.extend(take_pairs(&mut group, |_, _| true));

    pairs.iter().for_each(|(a, b)| judge(case, a, b, outcome));
    for (listed, rows) in outcome.only_in.iter_mut().zip(group) {
        listed.extend(rows.iter().map(|row| row.number));
    }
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

fn judge(case: &Case, a: &Row, b: &Row, outcome: &mut Outcome) {
    let mut changed = Vec::new();
    for (at, column) in outcome.counts.columns.iter_mut().enumerate() {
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
    match changed.is_empty() {
        true => outcome.counts.unchanged += 1,
        false => outcome.changed.push((a.number, b.number, changed)),
    }
}
