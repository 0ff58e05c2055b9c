//! Walks both sides' entries in key order, cancels equal rows, and sorts out what is left.

use std::cmp::Ordering;

use super::ledger::{Ledger, LedgerWriter};
use crate::context::Context;
use crate::fingerprint::{Entry, KeyPrint};
use crate::plan::{Pair, Plan};
use crate::storage::{Sorted, Sorter};
use crate::view::{RowId, View};
use crate::{A, B, Mode, Result, SideId};

/// What the scan has made of the rows.
pub(crate) struct Entries<'c> {
    pub sides: [Sorter<'c, Entry>; 2],
    /// One key for each pair that cancelled as it was read, and so is not in `sides`.
    pub cancelled: Sorter<'c, KeyPrint>,
}

/// Returns whether some key has both rows that cancel and rows that do not.
pub(crate) fn equal_rows(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    entries: Entries,
    ledger: &Ledger,
) -> Result<bool> {
    let decisive: Vec<bool> = plan.values().iter().map(Pair::fingerprints_decide).collect();
    let mut buckets = Sorter::filled(&entries.sides);
    buckets.extend(Sorter::filled(std::slice::from_ref(&entries.cancelled)));
    buckets.sort_unstable();
    buckets.dedup();
    let by_thread = context.spread(&buckets, |buckets| {
        let mut matcher = Matcher {
            mode: &plan.mode,
            decisive: &decisive,
            ledger_writer: ledger.writer(views),
            held: [Vec::new(), Vec::new()],
            most_held: (context.storage.sort_bytes / 16 / size_of::<Entry>()).max(2),
            crowd: None,
            has_split_a_key: false,
        };
        for &bucket in buckets {
            let mut sides = [entries.sides[A].drain(bucket)?, entries.sides[B].drain(bucket)?];
            let mut cancelled = entries.cancelled.drain(bucket)?;
            loop {
                let next = sides.iter().filter_map(Sorted::peek).map(Entry::key).min();
                let mut pairs = 0;
                while let Some(key) =
                    cancelled.pop_if(|&key| next.is_none_or(|next| key <= next))?
                {
                    pairs += 1;
                    if Some(key) != next && cancelled.peek() != Some(&key) {
                        matcher.count_key(std::mem::take(&mut pairs), [0, 0]);
                    }
                }
                let Some(key) = next else { break };
                matcher.match_key(key, pairs, &mut sides)?;
            }
        }
        matcher.ledger_writer.finish().map(|()| matcher.has_split_a_key)
    })?;
    Ok(by_thread.contains(&true))
}

struct Matcher<'l, 'c> {
    mode: &'l Mode,
    /// For each column but the keys, whether a difference in its fingerprint is a change.
    decisive: &'l [bool],
    ledger_writer: LedgerWriter<'l, 'c>,
    /// The leftovers of the current key.
    held: [Vec<Entry>; 2],
    /// A key with more on a side is handed on without waiting to see if they have partners.
    most_held: usize,
    /// The row that stands for the current key, once its leftovers are too many to hold.
    crowd: Option<(SideId, RowId)>,
    has_split_a_key: bool,
}

impl Matcher<'_, '_> {
    /// Takes all the entries of `key` off both sides. Equal copies come earliest first, and pair so.
    #[inline]
    fn match_key(
        &mut self,
        key: KeyPrint,
        mut cancelled: u64,
        sides: &mut [Sorted<Entry>; 2],
    ) -> Result<()> {
        let mut left = [0, 0];
        loop {
            let cells =
                |side: SideId| sides[side].peek().filter(|it| it.key() == key).map(Entry::cells);
            let side = match (cells(A), cells(B)) {
                (None, None) => break,
                (Some(_), None) => A,
                (None, Some(_)) => B,
                (Some(a), Some(b)) => match a.cmp(&b) {
                    Ordering::Less => A,
                    Ordering::Greater => B,
                    Ordering::Equal => {
                        sides[A].pop()?;
                        sides[B].pop()?;
                        cancelled += 1;
                        continue;
                    }
                },
            };
            if let Some(entry) = sides[side].pop()? {
                self.leave(side, entry, cancelled + left[side] == 0)?;
                left[side] += 1;
            }
        }
        self.count_key(cancelled, left);
        if left == [0, 0] {
            return Ok(());
        }
        self.has_split_a_key |= cancelled > 0;
        self.settle()
    }

    #[inline(always)]
    fn count_key(&mut self, cancelled: u64, left: [u64; 2]) {
        let counts = &mut self.ledger_writer.subtotal.counts;
        let rows = [left[A] + cancelled, left[B] + cancelled];
        for side in [A, B] {
            counts.rows[side] += rows[side];
            counts.duplicate_keys[side] += rows[side].saturating_sub(1);
        }
        let shared = rows[A] > 0 && rows[B] > 0;
        counts.shared_keys += u64::from(shared);
        counts.uneven_keys += u64::from(shared && rows[A] != rows[B]);
        counts.unchanged +=
            if matches!(self.mode, Mode::DistinctSet) { shared.into() } else { cancelled };
    }

    #[inline]
    fn leave(&mut self, side: SideId, entry: Entry, first_of_its_key: bool) -> Result<()> {
        self.ledger_writer.leftover(side, entry.row)?;
        if matches!(self.mode, Mode::Set | Mode::DistinctSet) {
            self.ledger_writer.unpaired(side, entry.row)?;
            let counts = first_of_its_key || *self.mode == Mode::Set;
            return if counts { self.ledger_writer.only_in(side, entry.row) } else { Ok(()) };
        }
        self.held[side].push(entry);
        if self.held[side].len() > self.most_held { self.hand_on_as_a_crowd() } else { Ok(()) }
    }

    fn settle(&mut self) -> Result<()> {
        match (self.crowd, self.held[A].as_slice(), self.held[B].as_slice()) {
            (None, &[a], &[b]) => self.pair(&a, &b)?,
            (None, of_a, of_b) => {
                let tag = of_a.iter().map(|entry| entry.row).min().filter(|_| !of_b.is_empty());
                for side in [A, B] {
                    for &Entry { row, .. } in &self.held[side] {
                        self.ledger_writer.unpaired(side, row)?;
                        match tag {
                            Some(tag) => self.ledger_writer.contested(side, row, tag)?,
                            None => self.ledger_writer.only_in(side, row)?,
                        }
                    }
                }
            }
            (Some(_), ..) => self.hand_on_as_a_crowd()?,
        }
        self.held.iter_mut().for_each(Vec::clear);
        self.crowd = None;
        Ok(())
    }

    /// Most changed rows differ in one column, and are counted here without being read again.
    fn pair(&mut self, a: &Entry, b: &Entry) -> Result<()> {
        self.ledger_writer.paired([a.row, b.row])?;
        match a.single_change(b, self.decisive.len()) {
            Some(change) if self.decisive[change.column] => {
                let column = &mut self.ledger_writer.subtotal.counts.columns[change.column];
                column.changed += 1;
                column.became_null += u64::from(change.became_null);
                column.was_null += u64::from(change.was_null);
                self.ledger_writer.changed([a.row, b.row])
            }
            change => {
                self.ledger_writer.unjudged([a.row, b.row], change.map(|change| change.column))
            }
        }
    }

    fn hand_on_as_a_crowd(&mut self) -> Result<()> {
        for side in [A, B] {
            for Entry { row, .. } in self.held[side].drain(..) {
                self.ledger_writer.unpaired(side, row)?;
                self.ledger_writer.crowded(side, row, *self.crowd.get_or_insert((side, row)))?;
            }
        }
        Ok(())
    }
}
