//! Keeping rows in memory, so that their parts need not be read again.
//!
//! A part is kept with all the rows that may be asked of it, or not at all.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use super::fetch::{BucketId, by_part, fetch_part, filled_buckets};
use super::ledger::{FEW_LEFTOVERS, Ledger, Picks};
use super::lockstep::Stretch;
use crate::Result;
use crate::batch::Batch;
use crate::context::Context;
use crate::view::{Kept, PartId, View, part_of};

/// Where more of a stretch's rows are left, copying them is no bargain beside reading a few again.
const MOST_FROM_A_STRETCH: usize = 512;

/// A batch costs much the same to handle however few its rows are, so small ones are joined.
const JOINED_BYTES: usize = 1 << 20;

/// The rows that are in memory, by part. `None` where one is missing.
pub(crate) struct Keeper<'c> {
    context: Context<'c>,
    parts: Mutex<HashMap<PartId, Option<Vec<Kept>>>>,
    rows_offered: AtomicU64,
    bytes_copied: AtomicUsize,
}

impl<'c> Keeper<'c> {
    pub(super) fn new(context: Context<'c>) -> Keeper<'c> {
        let (parts, rows_offered, bytes_copied) = Default::default();
        Keeper { context, parts, rows_offered, bytes_copied }
    }

    /// Copies the rows that did not cancel out of the scan's own batch.
    pub(super) fn keep_what_is_left(&self, view: &View, stretch: &Stretch) -> Result<()> {
        let count = stretch.left().count();
        if count == 0 {
            return Ok(());
        }
        // They may never be asked for, so most of the budget is left to the sorters.
        let are_few = count <= MOST_FROM_A_STRETCH
            && self.rows_offered.fetch_add(count as u64, Relaxed) < FEW_LEFTOVERS
            && self.bytes_copied.load(Relaxed) < self.context.storage.budget() / 4;
        let kept = match stretch.rows.as_ref().filter(|_| are_few) {
            Some(batch) => {
                let rows = stretch.left().map(|at| stretch.first as u32 + at).collect();
                self.copy(rows, &batch.take(&view.schema, stretch.left())?)?
            }
            None => None,
        };
        self.add(PartId { side: stretch.side, part: part_of(stretch.first) }, kept);
        Ok(())
    }

    pub fn hand_over(mut self, views: &mut [View<'c>; 2]) -> Result<()> {
        let parts = std::mem::take(self.parts.get_mut()).into_iter();
        let whole = Vec::from_iter(parts.filter_map(|(part, kept)| Some((part, kept?))));
        let joined = Context { shows_progress: false, ..self.context }.spread(whole, |parts| {
            parts.map(|(part, kept)| Ok((part, self.join(kept)?))).collect::<Result<Vec<_>>>()
        })?;
        for (PartId { side, part }, kept) in joined.into_iter().flatten() {
            views[side].kept.extend(kept.map(|kept| (part, kept)));
        }
        Ok(())
    }

    /// One `None` drops the part for good.
    fn add(&self, part: PartId, kept: Option<Kept>) {
        match (self.parts.lock().entry(part).or_insert(Some(Vec::new())), kept) {
            (Some(all), Some(kept)) => all.push(kept),
            (all, _) => *all = None,
        }
    }

    /// `None` if the budget has no room for them.
    fn copy(&self, rows: Vec<u32>, batch: &Batch) -> Result<Option<Kept>> {
        let mut reservation = self.context.storage.reservation();
        let bytes = batch.row_bytes().iter().sum::<usize>() + batch.overhead_bytes();
        if !reservation.try_grow(bytes) {
            return Ok(None);
        }
        self.bytes_copied.fetch_add(bytes, Relaxed);
        Ok(Some(Kept { rows, batch: batch.detached()?, reservation }))
    }

    /// `None` if a run gives back its room, and then finds none to be joined in.
    fn join(&self, mut scraps: Vec<Kept>) -> Result<Option<Vec<Kept>>> {
        scraps.sort_unstable_by_key(|scrap| scrap.rows[0]);
        let (mut scraps, mut joined) = (scraps.into_iter().peekable(), Vec::new());
        while let Some(first) = scraps.next() {
            let (mut bytes, mut run) = (first.reservation.bytes(), vec![first]);
            while let Some(next) =
                scraps.next_if(|it| bytes + it.reservation.bytes() <= JOINED_BYTES)
            {
                bytes += next.reservation.bytes();
                run.push(next);
            }
            if run.len() == 1 {
                joined.push(run.pop());
                continue;
            }
            let (rows, batches): (Vec<_>, Vec<_>) =
                run.into_iter().map(|scrap| (scrap.rows, scrap.batch)).unzip();
            joined.push(self.copy(rows.concat(), &Batch::concat(&batches)?)?);
        }
        Ok(joined.into_iter().collect())
    }
}

/// Keeps the leftovers, if several stages will want them and they are few.
pub(crate) fn leftovers<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    ledger: &Ledger,
) -> Result<()> {
    let wanted_twice =
        ledger.surveys_leftovers || ledger.has_doubts() || ledger.unreviewed.is_some();
    if !(wanted_twice && ledger.has_few_leftovers()) {
        return Ok(());
    }
    let buckets = filled_buckets(&ledger.leftovers).into_iter();
    let reads = Vec::from_iter(buckets.map(|id| (id, views[id.side].all_columns())));
    picked(context, views, &ledger.leftovers, &reads)
}

/// Reads and keeps the picks in some buckets, each in some columns, until the budget has no more room.
pub(super) fn picked<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    picks: &[Picks; 2],
    reads: &[(BucketId, Vec<usize>)],
) -> Result<()> {
    let (keeper, out_of_room) = (Keeper::new(context), AtomicBool::new(false));
    context.spread(reads, |reads| {
        for &(BucketId { side, bucket }, ref columns) in reads {
            let view = &views[side];
            by_part(&picks[side], bucket, |part, picks| {
                if out_of_room.load(Relaxed) || view.kept.contains_key(&part) {
                    return Ok(());
                }
                fetch_part(view, part, picks, columns, |picks, batch| {
                    let kept =
                        keeper.copy(picks.iter().map(|it| it.row as u32).collect(), &batch)?;
                    out_of_room.fetch_or(kept.is_none(), Relaxed);
                    keeper.add(PartId { side, part }, kept);
                    Ok(())
                })
            })?;
        }
        Ok(())
    })?;
    keeper.hand_over(views)
}
