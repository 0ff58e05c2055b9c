//! Holds the engine to a naive model of the contract, on seeded random tables.
//!
//! Each case runs under every combination of threads and memory, cut into batches at random.

mod encode;
mod generate;
mod keys;
mod model;
mod reads;
mod review;
mod surveys;

use std::num::NonZeroUsize;
use std::path::Path;

use diffgate_support::SpillDir;
use generate::Case;
use model::Outcome;

use crate::*;

const ROOMY: usize = 256 << 20;
/// Enough for the lockstep to begin, and then to let go of its rows or to give up.
const TIGHT: usize = 40 << 10;
const TINY: usize = 2 << 10;

#[test]
fn small_tables_agree_with_the_model() {
    check_seeds(0..500, 14);
}

#[test]
fn tables_with_crowded_keys_agree_with_the_model() {
    check_seeds(1000..1030, 400);
}

#[test]
fn one_key_may_hold_every_row() {
    check(&Case::with_one_key(3000), "one key");
}

#[test]
fn tables_in_the_same_order_cancel_as_they_are_read() {
    let (case, spill_dir) = (Case::in_the_same_order(8000), tempfile::tempdir().unwrap());
    check(&case, "the same order");

    // A budget of a third of what the entries of both sides take.
    let engine = Engine::new(NonZeroUsize::MIN, 1, 3 * 200_000);
    let resources = spilling_to(spill_dir.path());
    engine.compare(case.sides(1), None, &case.rules(), &resources, &mut Vec::new()).unwrap();
    // At most a key for each pair, and not two entries.
    assert!(resources.spill.written_bytes() < 8000 * 16, "{}", resources.spill.written_bytes());
}

fn check_seeds(seeds: std::ops::Range<u64>, most_rows: usize) {
    let (mut spilled, mut changed, mut excused, mut segments) = (0, 0, 0, 0);
    for seed in seeds {
        let case = Case::random(seed, most_rows);
        spilled += check(&case, &format!("seed {seed}"));
        let expected = model::compare(&case);
        changed += expected.counts.changed;
        excused += expected.excused.map_or(0, |it| it.accepted.min(it.in_flight + 1));
        segments += expected.segments.len();
    }
    assert!(spilled > 0 && changed > 0 && excused > 0 && segments > 0, "the cases are too tame");
}

/// Returns the bytes spilled under the tiny budget.
fn check(case: &Case, name: &str) -> u64 {
    let expected = model::compare(case);
    let spill_dir = tempfile::tempdir().unwrap();
    let mut spilled = 0;
    for (cut, (threads, memory)) in
        (0..).zip([(3, ROOMY), (1, ROOMY), (4, TINY), (1, TINY), (2, TINY), (2, TIGHT)])
    {
        let threads = NonZeroUsize::new(threads).unwrap();
        let engine = Engine::new(threads, 1, memory);
        let resources = spilling_to(spill_dir.path());
        let mut rows = Vec::new();
        let report = engine.compare(case.sides(cut), None, &case.rules(), &resources, &mut rows);
        let actual = Outcome::of(report.unwrap(), &rows);
        assert_eq!(actual, expected, "{name}, {threads} threads, {memory} bytes\n{case:?}");

        assert!(memory != ROOMY || resources.spill.written_bytes() == 0);
        assert!(
            memory != TINY || expected.counts.rows[A] < 100 || resources.spill.written_bytes() > 0
        );
        assert_eq!(spill_dir.path().read_dir().unwrap().count(), 0);
        let pool = resources.memory.pool();
        assert_eq!(Use::ALL.map(|purpose| pool.reserved_bytes(purpose)), [0; 5]);
        spilled += resources.spill.written_bytes();
    }
    spilled
}

fn spilling_to(folder: &Path) -> Resources {
    Resources { spill: SpillDir::new(folder.to_owned()), ..Resources::unpooled() }
}
