//! The order in which the scan reads parts: in rounds, each to about the same row of both sides.
//!
//! Tables in the same order can then cancel after every round, and never be held whole.

use crate::view::View;
use crate::{A, B};

/// A side and one of its parts.
pub(crate) type Part = (usize, usize);

pub(crate) fn all_parts(views: &[View; 2]) -> Vec<Part> {
    Schedule::new(views, 1).rest()
}

pub(crate) struct Schedule<'v> {
    views: &'v [View<'v>; 2],
    /// Of each side in a round, so that no thread waits long for its end.
    least_parts: usize,
    next: [usize; 2],
}

impl<'v> Schedule<'v> {
    pub fn new(views: &'v [View; 2], threads: usize) -> Schedule<'v> {
        Schedule { views, least_parts: 2 * threads, next: [0; 2] }
    }

    /// The parts that bring both sides about `more` rows beyond the one that has `read` the most.
    ///
    /// Once either side ends, so does the scan.
    pub fn round(&mut self, read: [u64; 2], more: u64) -> Vec<Part> {
        let guess = |side: usize| read[side].checked_div(self.next[side] as u64);
        let reach = |side: usize, goal: u64| {
            let (mut end, mut rows) = (self.next[side], read[side]);
            while end < self.views[side].parts()
                && (end < self.next[side] + self.least_parts || rows < goal)
            {
                // With nothing to go by, the fewest parts show how large they are.
                rows += self.views[side].known_rows(end).or(guess(side)).unwrap_or(more);
                end += 1;
            }
            (end, rows)
        };
        let goal = match self.next {
            [0, 0] => 0,
            _ => reach(A, read[A] + more).1.max(reach(B, read[B] + more).1),
        };
        let ends = [A, B].map(|side| reach(side, goal).0);
        match [A, B].into_iter().any(|side| ends[side] == self.views[side].parts()) {
            true => self.rest(),
            false => self.up_to(ends),
        }
    }

    pub fn rest(&mut self) -> Vec<Part> {
        self.up_to(self.views.each_ref().map(View::parts))
    }

    pub fn has_ended(&self) -> bool {
        self.next == self.views.each_ref().map(View::parts)
    }

    fn up_to(&mut self, ends: [usize; 2]) -> Vec<Part> {
        let starts = std::mem::replace(&mut self.next, ends);
        let of = |side: usize| (starts[side]..ends[side]).map(move |part| (side, part));
        of(A).chain(of(B)).collect()
    }
}
