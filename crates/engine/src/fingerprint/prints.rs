//! The fingerprints of some rows, while their columns are added one by one.

use super::{Hasher, Sums, Term};
use crate::batch::Batch;

#[derive(Default)]
pub(crate) struct Prints {
    keys: Vec<Term>,
    sums: Vec<Sums>,
    terms: Vec<Term>,
}

impl Prints {
    /// Keeps the rows before `start`, and begins `rows` new ones there.
    pub fn start_from(&mut self, start: usize, rows: usize) {
        self.keys.truncate(start);
        self.sums.truncate(start);
        self.keys.resize(start + rows, Term::default());
        self.sums.resize(start + rows, Sums::default());
    }

    /// Adds the batch's cells to the rows from `start` on. Columns must come in the plan's order.
    pub fn add(&mut self, start: usize, side: usize, batch: &Batch, hashers: &mut [Hasher]) {
        for hasher in hashers {
            hasher.hash(side, batch, &mut self.terms);
            match hasher.pair.is_key {
                true => add_to_keys(&mut self.keys[start..], &self.terms),
                false => add_to_sums(&mut self.sums[start..], &self.terms),
            }
        }
    }

    pub fn of(&mut self, start: usize, rows: usize) -> (&mut [Term], &[Sums]) {
        (&mut self.keys[start..start + rows], &self.sums[start..start + rows])
    }
}

fn add_to_keys(keys: &mut [Term], terms: &[Term]) {
    keys.iter_mut().zip(terms).for_each(|(key, &term)| *key = key.plus(term));
}

fn add_to_sums(sums: &mut [Sums], terms: &[Term]) {
    sums.iter_mut().zip(terms).for_each(|(sums, &term)| sums.add(term));
}
