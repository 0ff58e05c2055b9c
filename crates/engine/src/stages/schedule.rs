//! The order in which the scan reads parts: always from the side that is behind.
//!
//! Then little of either side waits for the other in the [lockstep](super::lockstep). The order
//! depends on timing, and so does the side named when both are broken at about the same row.

use parking_lot::Mutex;

use crate::view::{PartId, RowId, View, part_of};
use crate::{A, B, SideId};

pub(crate) fn all_parts(views: &[View; 2]) -> Vec<PartId> {
    let of = |side: SideId| (0..views[side].parts()).map(move |part| PartId { side, part });
    of(A).chain(of(B)).collect()
}

/// What a part is taken to hold until one of its side has been read.
const FIRST_GUESS: u64 = 100_000;

pub(super) struct Schedule<'v> {
    views: &'v [View<'v>; 2],
    /// The rows of each part that has been begun. They may be a guess until it ends.
    rows: [Vec<u64>; 2],
    totals: [u64; 2],
    guesses: [u64; 2],
}

impl<'v> Schedule<'v> {
    pub fn new(views: &'v [View; 2]) -> Schedule<'v> {
        Schedule { views, rows: Default::default(), totals: [0; 2], guesses: [FIRST_GUESS; 2] }
    }

    /// `None` once every part has been begun.
    pub fn begin_part(&mut self) -> Option<PartId> {
        let behind = if self.totals[A] <= self.totals[B] { A } else { B };
        let has_more = |side: &SideId| self.views[*side].has_part(self.rows[*side].len());
        let side = [behind, behind.other()].into_iter().find(has_more)?;
        let part = self.rows[side].len();
        let rows = self.views[side].known_rows(part).unwrap_or(self.guesses[side]);
        self.rows[side].push(rows);
        self.totals[side] += rows;
        Some(PartId { side, part })
    }

    pub fn likely_parts_left(&self) -> usize {
        let left =
            |side: SideId| self.views[side].likely_parts().saturating_sub(self.rows[side].len());
        left(A) + left(B)
    }

    pub fn end_part(&mut self, PartId { side, part }: PartId, rows: u64) {
        self.totals[side] -= std::mem::replace(&mut self.rows[side][part], rows);
        self.totals[side] += rows;
        self.guesses[side] = rows;
    }

    pub fn into_numbering(self) -> Numbering {
        Numbering::new(self.rows)
    }
}

/// The parts as tasks, of which it is not sure how many there are.
pub(super) struct Parts<'s, 'v>(pub &'s Mutex<Schedule<'v>>);

impl Iterator for Parts<'_, '_> {
    type Item = PartId;

    fn next(&mut self) -> Option<PartId> {
        self.0.lock().begin_part()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.lock().likely_parts_left(), None)
    }
}

/// For each side, the number of each part's first row.
pub(crate) struct Numbering([Vec<u64>; 2]);

impl Numbering {
    pub(super) fn new(mut rows_in_parts: [Vec<u64>; 2]) -> Numbering {
        for parts in &mut rows_in_parts {
            parts.iter_mut().fold(0, |before, rows| before + std::mem::replace(rows, before));
        }
        Numbering(rows_in_parts)
    }

    /// How many of a side's parts start before its row `number`.
    pub fn parts_before(&self, side: SideId, number: u64) -> usize {
        self.0[side].partition_point(|&first| first < number)
    }

    pub fn number(&self, side: SideId, row: RowId) -> u64 {
        self.0[side][part_of(row)] + u64::from(row as u32)
    }
}
