//! Holding some sets of columns to many rows at once: is each unique, and how many rows does it match?

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::candidates::{ColumnSet, members};
use crate::context::Context;
use crate::fingerprint::{Hasher, Term};
use crate::plan::{Pair, columns_of};
use crate::stages::scope::{Scope, Task};
use crate::storage::{BUCKET_BITS, Record, Sorter, plain_record, sort_by_hash};
use crate::view::{RowId, View, row_id};
use crate::{A, B, Result, SideId, check_size};

/// Their positions must fit in an [`Occurrence`].
pub(super) const MOST_SETS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Trial<'a, 'c> {
    pub context: Context<'c>,
    pub views: &'a [View<'a>; 2],
    /// The columns that the bits of a set stand for.
    pub pairs: &'a [Pair],
    pub scope: Scope<'a, 'c>,
    /// One value in so many is looked at, and the same ones on both sides. A power of two.
    pub thinning: u64,
    pub max_rows: Option<u64>,
}

/// What has become of one set.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// Those of its columns that hold a NULL.
    pub with_nulls: ColumnSet,
    /// Two rows that agree on it. Of picked rows, the ids mean nothing.
    pub repeat: Option<(SideId, [RowId; 2])>,
    /// The values looked at that only A has.
    pub unmatched: u64,
}

impl Outcome {
    pub fn is_a_key(&self) -> bool {
        self.with_nulls == 0 && self.repeat.is_none()
    }
}

/// One row's value of one set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Occurrence {
    high: u64,
    /// More of the hash, then the set's position, then the side.
    low: u32,
    row: RowId,
}

impl Record for Occurrence {
    plain_record!();

    fn sort(blocks: &[&[u8]]) -> Vec<Occurrence> {
        sort_by_hash(blocks, |it: &Occurrence| it.high)
    }
}

impl Occurrence {
    const LABEL_BITS: u32 = MOST_SETS.ilog2() + 1;

    #[inline]
    fn new(sum: Term, set: usize, side: SideId, row: RowId) -> Occurrence {
        let hash = (sum.low >> 32) as u32 >> Self::LABEL_BITS << Self::LABEL_BITS;
        Occurrence { high: sum.spread(), low: hash | (set as u32) << 1 | side as u32, row }
    }

    fn value(&self) -> (u64, u32) {
        (self.high, self.low >> 1)
    }

    fn set(&self) -> usize {
        (self.low >> 1) as usize % MOST_SETS
    }

    fn side(&self) -> SideId {
        [A, B][self.low as usize % 2]
    }
}

impl Trial<'_, '_> {
    /// One outcome for each of up to [`MOST_SETS`].
    pub fn of(&self, mut sets: &[ColumnSet]) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        while !sets.is_empty() {
            let together =
                (2..=sets.len()).take_while(|&it| self.fit_in_a_lane(&sets[..it])).last();
            let some = sets.split_off(..together.unwrap_or(1)).unwrap_or_default();
            let (occurrences, with_nulls) = self.read(some)?;
            let found = self.count(occurrences, some.len())?.into_iter().zip(some);
            outcomes.extend(found.map(|(it, set)| Outcome { with_nulls: with_nulls & set, ..it }));
        }
        Ok(outcomes)
    }

    fn columns(&self, sets: &[ColumnSet]) -> Vec<usize> {
        members(sets.iter().fold(0, |all, set| all | set)).collect()
    }

    fn fit_in_a_lane(&self, sets: &[ColumnSet]) -> bool {
        [A, B].into_iter().all(|side| {
            let columns = columns_of(self.columns(sets).iter().map(|&at| &self.pairs[at]), side);
            self.views[side].groups(columns.into_iter().map(Some)).len() == 1
        })
    }

    /// Also gives the columns that hold a NULL.
    fn read(&self, sets: &[ColumnSet]) -> Result<(Sorter<'_, Occurrence>, ColumnSet)> {
        let used = self.columns(sets);
        let pairs = || used.iter().map(|&at| &self.pairs[at]);
        let (hashers, columns) = (Hasher::all(pairs())?, [A, B].map(|it| columns_of(pairs(), it)));
        let (occurrences, with_nulls) = (Sorter::new(self.context), AtomicU64::new(0));
        let rows_read: [AtomicU64; 2] = Default::default();
        self.context.spread(&self.scope.tasks(self.views, &columns), |tasks| {
            let (mut hashers, mut writer) = (hashers.clone(), occurrences.writer());
            let (mut terms, mut sums) = (vec![Vec::new(); self.pairs.len()], Vec::new());
            for task in tasks {
                let side = task.side();
                let mut first = if let Task::Filtered(id) = task { row_id(id.part, 0) } else { 0 };
                task.read(self.views, &columns[side], &mut |batch| {
                    let rows = batch.rows as u64;
                    let read = rows_read[side].fetch_add(rows, Relaxed) + rows;
                    check_size(read, self.max_rows).map_err(|error| error.at(side))?;
                    for (hasher, &at) in hashers.iter_mut().zip(&used) {
                        hasher.hash(side, &batch, &mut terms[at]);
                        let nulls = terms[at].iter().fold(0, |any, term| any | term.nulls());
                        with_nulls.fetch_or(u64::from(nulls > 0) << at, Relaxed);
                    }
                    for (nth, &set) in sets.iter().enumerate() {
                        sums.clear();
                        sums.resize(batch.rows, Term::default());
                        for column in members(set).map(|at| &terms[at]) {
                            sums.iter_mut().zip(column).for_each(|(sum, &it)| *sum = sum.plus(it));
                        }
                        for (&sum, row) in sums.iter().zip(first..) {
                            if (sum.low >> 16) & (self.thinning - 1) == 0 {
                                let occurrence = Occurrence::new(sum, nth, side, row);
                                let bucket = occurrence.high >> (64 - BUCKET_BITS);
                                writer.push(bucket as usize, &occurrence)?;
                            }
                        }
                    }
                    first += rows;
                    Ok(())
                })?;
                hashers.iter_mut().for_each(Hasher::end_part);
            }
            writer.finish()
        })?;
        Ok((occurrences, with_nulls.into_inner()))
    }

    fn count(&self, occurrences: Sorter<Occurrence>, sets: usize) -> Result<Vec<Outcome>> {
        let all = Mutex::new(vec![Outcome::default(); sets]);
        self.context.spread(Sorter::filled(std::slice::from_ref(&occurrences)), |buckets| {
            let mut outcomes = vec![Outcome::default(); sets];
            for bucket in buckets {
                let mut sorted = occurrences.drain(bucket)?;
                while let Some(this) = sorted.pop()? {
                    let outcome = &mut outcomes[this.set()];
                    match sorted.peek().filter(|next| next.value() == this.value()) {
                        Some(next) if next.side() == this.side() => {
                            let repeat = Some((this.side(), [this.row, next.row]));
                            outcome.repeat = outcome.repeat.max(repeat);
                        }
                        Some(_) => {}
                        None => outcome.unmatched += u64::from(this.side() == A),
                    }
                }
            }
            for (sum, own) in all.lock().iter_mut().zip(outcomes) {
                // The last of all, so that every run has the same witness.
                sum.repeat = sum.repeat.max(own.repeat);
                sum.unmatched += own.unmatched;
            }
            Ok(())
        })?;
        Ok(all.into_inner())
    }
}
