//! The fingerprints of some rows, while their columns are added one by one.

use super::{Hasher, Sums};
use crate::SideId;
use crate::batch::Batch;

#[derive(Default)]
pub(crate) struct Prints {
    keys: Vec<Sums>,
    cells: Vec<Sums>,
}

impl Prints {
    pub const ROW_BYTES: usize = 2 * size_of::<Sums>();

    /// Keeps the rows before `start`, and begins `rows` new ones there.
    pub fn start_from(&mut self, start: usize, rows: usize) {
        for sums in [&mut self.keys, &mut self.cells] {
            sums.truncate(start);
            sums.resize(start + rows, Sums::default());
        }
    }

    /// Adds the batch's cells to the rows from `start` on. Columns must come in the plan's order.
    pub fn add(&mut self, start: usize, side: SideId, batch: &Batch, hashers: &mut [Hasher]) {
        for hasher in hashers {
            let sums = if hasher.pair.is_key { &mut self.keys } else { &mut self.cells };
            hasher.put(hasher.pair.hashing, side, batch, &mut sums[start..start + batch.rows]);
        }
    }

    pub fn of(&mut self, start: usize, rows: usize) -> (&mut [Sums], &[Sums]) {
        (&mut self.keys[start..start + rows], &self.cells[start..start + rows])
    }
}
