//! The sets of columns that may be a key, as far as the rows seen so far can tell.
//!
//! Two rows that agree on a set rule it out, and with it every set that lies within the columns on
//! which they agree. So each such pair is kept as a witness, and few sets are ever tested.

use std::collections::HashMap;

use foldhash::fast::FixedState;

pub(super) const MOST_KEY_COLUMNS: u32 = 4;

/// One bit for each column. The lower ones are preferred.
pub(super) type ColumnSet = u64;

pub(super) fn members(mut set: ColumnSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let column = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(column)
    })
}

pub(super) struct Candidates {
    /// For each side and column, the hashes of the first rows' cells.
    hashes: [Vec<Vec<u64>>; 2],
    /// Those in which no NULL has been seen.
    usable: ColumnSet,
    /// For each witness, the columns in which its rows differ. A key has one of each.
    witnesses: Vec<ColumnSet>,
    seen: HashMap<u64, usize, FixedState>,
}

impl Candidates {
    pub fn new(hashes: [Vec<Vec<u64>>; 2]) -> Candidates {
        let usable = (0..hashes[0].len()).fold(0, |set, column| set | 1 << column);
        Candidates { hashes, usable, witnesses: Vec::new(), seen: HashMap::default() }
    }

    pub fn rule_out_columns(&mut self, with_nulls: ColumnSet) {
        self.usable &= !with_nulls;
    }

    /// For two rows of one side, as the hashes of their cells.
    pub fn add_witness(&mut self, cells: impl Iterator<Item = [u64; 2]>) {
        let differing = cells.enumerate().filter(|(_, [this, that])| this != that);
        self.witnesses.push(differing.fold(0, |set, (column, _)| set | 1 << column));
    }

    /// Up to `most` of the smallest sets that are left, the preferred ones first.
    pub fn smallest(&mut self, most: usize) -> Vec<ColumnSet> {
        let mut found = Vec::new();
        for size in 1..=MOST_KEY_COLUMNS {
            if found.is_empty() && self.witnesses.iter().all(|it| it & self.usable != 0) {
                self.extend(0, size, &self.witnesses.clone(), most, &mut found);
            }
        }
        found
    }

    /// Adds so many `more` columns to `set`, all after its own. It has none of the `unmet` witnesses'.
    fn extend(
        &mut self,
        set: ColumnSet,
        more: u32,
        unmet: &[ColumnSet],
        most: usize,
        found: &mut Vec<ColumnSet>,
    ) {
        let later = ColumnSet::MAX.checked_shl(ColumnSet::BITS - set.leading_zeros()).unwrap_or(0);
        let meeting_all = unmet.iter().fold(ColumnSet::MAX, |all, one| all & one);
        let known = self.witnesses.len();
        for column in members(self.usable & later & if more == 1 { meeting_all } else { later }) {
            let larger = set | 1 << column;
            let unmet = unmet.iter().chain(&self.witnesses[known..]);
            let unmet = Vec::from_iter(unmet.copied().filter(|it| it & larger == 0));
            if found.len() == most {
                return;
            } else if more > 1 {
                self.extend(larger, more - 1, &unmet, most, found);
            } else if unmet.is_empty() && self.is_unique_in_the_first_rows(larger) {
                found.push(larger);
            }
        }
    }

    /// Keeps a witness if it is not.
    fn is_unique_in_the_first_rows(&mut self, set: ColumnSet) -> bool {
        let repeat = self.hashes.iter().find_map(|columns| {
            self.seen.clear();
            (0..columns[0].len()).find_map(|row| {
                let hash = members(set).fold(0, |sum: u64, it| sum.wrapping_add(columns[it][row]));
                let earlier = self.seen.insert(hash, row)?;
                Some(Vec::from_iter(columns.iter().map(|cells| [cells[earlier], cells[row]])))
            })
        });
        repeat.map(|cells| self.add_witness(cells.into_iter())).is_none()
    }
}
