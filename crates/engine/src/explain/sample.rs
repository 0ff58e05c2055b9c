//! Choosing the differing rows to examine: evenly among all of them, and the same on every run.

use std::collections::BinaryHeap;

use crate::view::RowId;

/// The most changed rows that are examined.
pub const EXAMINED_ROWS: u64 = 10_000;

/// Every pattern is tried on this many of a column's changes, and only the likely ones on the rest.
pub(crate) const FIRST_LOOK: u64 = 1000;

/// Each pair of rows draws a lot, which is a hash of its number in A. The lowest lots are kept.
///
/// A row that has no partner stands for both.
#[derive(Default)]
pub(crate) struct Sample(BinaryHeap<(u64, [RowId; 2])>);

impl Sample {
    #[inline]
    pub fn offer(&mut self, number: u64, rows: [RowId; 2]) {
        self.keep((lot(number), rows));
    }

    pub fn merge(&mut self, other: Sample) {
        other.0.into_iter().for_each(|drawn| self.keep(drawn));
    }

    /// A smaller sample.
    pub fn lowest(&self, count: usize) -> Vec<[RowId; 2]> {
        let mut drawn = Vec::from_iter(self.0.iter().copied());
        drawn.sort_unstable();
        drawn.into_iter().take(count).map(|(_, rows)| rows).collect()
    }

    /// The pairs in the order in which to examine them: A's if they are few, and else shuffled, so
    /// that the first look is a fair sample too.
    pub fn into_rows(self) -> Vec<[RowId; 2]> {
        let mut rows = Vec::from_iter(self.0.into_sorted_vec().into_iter().map(|(_, rows)| rows));
        if rows.len() as u64 <= FIRST_LOOK {
            rows.sort_unstable();
        }
        rows
    }

    #[inline]
    fn keep(&mut self, drawn: (u64, [RowId; 2])) {
        if (self.0.len() as u64) < EXAMINED_ROWS {
            self.0.push(drawn);
        } else if let Some(mut highest) = self.0.peek_mut().filter(|it| drawn.0 < it.0) {
            *highest = drawn;
        }
    }
}

/// SplitMix64's finalizer. It is one-to-one, so no two rows draw the same lot.
#[inline]
pub(crate) fn lot(number: u64) -> u64 {
    let mixed = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
