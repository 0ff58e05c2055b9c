//! The key that the engine finds, against trying every set of columns on every row.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use fastrand::Rng;

use super::{ROOMY, TIGHT};
use crate::*;

type Row = Vec<Option<i64>>;

#[test]
fn the_key_has_the_fewest_columns_and_matches_the_most_rows() {
    let mut sizes = HashSet::new();
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (rows, width) = (random.usize(1..60), random.usize(1..=6));
        let ranges =
            Vec::from_iter((0..width).map(|_| random.choice([2, 5, 9, 30, 10_000]).unwrap()));
        let row =
            |random: &mut Rng| Row::from_iter(ranges.iter().map(|&it| Some(random.i64(0..it))));
        let a = Vec::from_iter((0..rows).map(|_| row(random)));
        let mut b = a.clone();
        for _ in 0..random.usize(..10) {
            let (at, column) = (random.usize(..rows), random.usize(..width));
            b[at][column] = row(random)[column].filter(|_| random.usize(..10) > 0);
        }
        sizes.insert(check([a, b], if seed % 2 == 0 { ROOMY } else { TIGHT }));
    }
    assert_eq!(sizes, HashSet::from([None, Some(1), Some(2), Some(3), Some(4)]));
}

#[test]
fn rows_far_from_the_first_rule_keys_out() {
    const ROWS: i64 = 40_000;
    let a = Vec::from_iter((0..ROWS).map(|at| [at, 7 * at, at / 3, at % 3].map(Some).to_vec()));
    let mut b = a.clone();
    (b[39_000][0], b[39_001][1]) = (Some(5), None);
    assert_eq!(check([a.clone(), b.clone()], ROOMY), Some(2));
    b.push(b[20_000].clone());
    assert_eq!(check([a, b], ROOMY), None);
}

/// Gives the number of the key's columns.
fn check(sides: [Vec<Row>; 2], memory: usize) -> Option<usize> {
    let width = sides[A][0].len();
    let sets = (1..1_usize << width)
        .map(|bits| Vec::from_iter((0..width).filter(|at| bits >> at & 1 == 1)));
    let scores = sets
        .filter(|set| set.len() <= 4)
        .filter_map(|set| Some((set.len(), -matches(&sides, &set)?)));

    let rules = Rules { mode: Mode::Join(Vec::new()), limit: Some(1), ..Rules::default() };
    let engine = Engine::new(NonZeroUsize::new(2).unwrap(), 1, memory);
    let tables = sides.each_ref().map(|rows| table_of(rows));
    let report = engine.compare(tables, None, &rules, &Resources::unpooled(), &mut Vec::new());
    let found = report.inspect_err(|it| assert_eq!(it.kind, ErrorKind::NoKey)).ok().map(|it| {
        let key = Vec::from_iter(it.schema.keys.iter().map(|name| name.parse().unwrap()));
        let (matched, counts) = (matches(&sides, &key).unwrap(), it.counts.unwrap());
        assert_eq!(counts.changed + counts.unchanged, matched as u64);
        (key.len(), -matched)
    });
    assert_eq!(found, scores.min());
    found.map(|(size, _)| size)
}

/// `None` unless it is a key.
fn matches(sides: &[Vec<Row>; 2], set: &[usize]) -> Option<i64> {
    let [a, b] = sides.each_ref().map(|rows| {
        let keys = rows.iter().map(|row| set.iter().map(|&at| row[at]).collect::<Option<Vec<_>>>());
        keys.collect::<Option<HashSet<_>>>().filter(|keys| keys.len() == rows.len())
    });
    Some(a?.intersection(&b?).count() as i64)
}

fn table_of(rows: &[Row]) -> Side {
    let batch = |rows: &[Row]| {
        let column =
            |at: usize| Arc::new(Int64Array::from_iter(rows.iter().map(|row| row[at]))) as ArrayRef;
        RecordBatch::try_from_iter_with_nullable(
            (0..rows[0].len()).map(|at| (at.to_string(), column(at), true)),
        )
    };
    let batches =
        Vec::from_iter(rows.chunks(rows.len().div_ceil(20)).map(|rows| batch(rows).unwrap()));
    Side::whole(Arc::new(MemoryTable::new(batches[0].schema(), batches)))
}
