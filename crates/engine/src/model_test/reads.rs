//! How often a comparison goes back to its tables.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use parking_lot::Mutex;

use super::generate::{Case, Plain};
use super::model::{self, Outcome};
use super::{ROOMY, check};
use crate::*;

#[test]
fn tables_in_the_same_order_are_read_once() {
    assert_eq!(most_reads_of_a_part(&Case::in_the_same_order(8000)), 1);
}

#[test]
fn one_more_read_serves_the_rows_listed_and_those_explained() {
    let row = |key, cents| vec![Plain::Cents(key), Plain::Cents(cents)];
    let changed = |key| row(key, i64::from(key % 100 == 0));
    let rows = [(0..8000).map(|key| row(key, 0)).collect(), (0..8000).rev().map(changed).collect()];
    let case = Case { rows, cents_tolerance: 0, limit: Some(3), ..Case::with_one_key(0) };
    check(&case, "reversed");
    assert_eq!(most_reads_of_a_part(&case), 2);
}

#[test]
fn rows_that_have_changed_in_place_are_judged_as_those_that_have_moved() {
    for copies in [1, 2, 5] {
        check(&Case::changed_in_place(3000, copies), "in place");
    }
}

fn most_reads_of_a_part(case: &Case) -> usize {
    let sides = case.sides(0);
    let tables = sides.map(|side| Arc::new(Counted(side.table, Mutex::default())));
    let engine = Engine::new(NonZeroUsize::new(2).unwrap(), 1, ROOMY);
    let (sides, mut rows) = (tables.clone().map(|table| Side::whole(table)), Vec::new());
    let report = engine.compare(sides, None, &case.rules(), &Resources::unpooled(), &mut rows);
    assert_eq!(Outcome::of(report.unwrap(), &rows), model::compare(case));

    let most = |table: Arc<Counted>| {
        let mut reads = table.1.lock();
        reads.sort_unstable();
        reads.chunk_by(usize::eq).map(<[_]>::len).max().unwrap()
    };
    tables.map(most).into_iter().max().unwrap()
}

/// Notes the part of each read.
struct Counted(Arc<dyn Table>, Mutex<Vec<usize>>);

impl Table for Counted {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn parts(&self) -> usize {
        self.0.parts()
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        self.1.lock().push(part);
        self.0.read(part, columns, rows)
    }
}
