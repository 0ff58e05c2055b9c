//! Reading picked rows again.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::ledger::{Ledger, Pick, Picks};
use crate::batch::Batch;
use crate::context::Context;
use crate::storage::Sorter;
use crate::view::{Kept, View, part_of};
use crate::{A, B, Result};

/// Every side and bucket that holds picks.
pub(super) fn filled_buckets(picks: &[Picks; 2]) -> Vec<(usize, usize)> {
    let of = |side| Sorter::filled(&picks[side..=side]).into_iter().map(move |it| (side, it));
    of(A).chain(of(B)).collect()
}

/// Gives `each` the rows of one bucket of picks, in order, a batch at a time.
pub(super) fn fetch(
    view: &View,
    picks: &Picks,
    bucket: usize,
    columns: &[usize],
    mut each: impl FnMut(&[Pick], Batch) -> Result<()>,
) -> Result<()> {
    let mut picks = picks.sorted(bucket)?;
    while let Some(part) = picks.peek().map(|pick| part_of(pick.row)) {
        let mut of_part = Vec::new();
        while let Some(pick) = picks.pop_if(|pick| part_of(pick.row) == part)? {
            of_part.push(pick);
        }
        let rows: Vec<u32> = of_part.iter().map(|pick| pick.row as u32).collect();
        let mut left = of_part.as_slice();
        view.fetch(part, columns, &rows, |batch| {
            // A table that gives too many rows is caught by the view, once it has counted them.
            left.split_off(..batch.rows).map_or(Ok(()), |picks| each(picks, batch))
        })?;
    }
    Ok(())
}

/// If several stages will want the leftovers and they are few, reads them into memory once.
///
/// Parts that find no room in the budget are read from the source each time.
pub(crate) fn keep_leftovers<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    ledger: &Ledger,
) -> Result<()> {
    let wanted_twice = ledger.surveys_leftovers
        || !Sorter::filled(&ledger.unjudged).is_empty()
        || !Sorter::filled(&ledger.contested).is_empty();
    if !(wanted_twice && ledger.has_few_leftovers()) {
        return Ok(());
    }
    let out_of_room = AtomicBool::new(false);
    let kept = context.spread(&filled_buckets(&ledger.leftovers), |buckets| {
        let mut all = Vec::new();
        for &(side, bucket) in buckets.take_while(|_| !out_of_room.load(Relaxed)) {
            let (view, mut parts) = (&views[side], HashMap::<usize, Vec<Kept>>::new());
            fetch(view, &ledger.leftovers[side], bucket, &view.all_columns(), |picks, batch| {
                if !out_of_room.load(Relaxed) {
                    match keep(context, picks, &batch)? {
                        Some(kept) => parts.entry(part_of(picks[0].row)).or_default().push(kept),
                        None => out_of_room.store(true, Relaxed),
                    }
                }
                Ok(())
            })?;
            all.extend((!out_of_room.load(Relaxed)).then_some((side, parts)));
        }
        Ok(all)
    })?;
    kept.into_iter().flatten().for_each(|(side, parts)| views[side].kept.extend(parts));
    Ok(())
}

fn keep<'c>(context: Context<'c>, picks: &[Pick], batch: &Batch) -> Result<Option<Kept<'c>>> {
    let mut reservation = context.storage.reservation();
    if !reservation.try_grow(batch.row_bytes().iter().sum()) {
        return Ok(None);
    }
    let batch = batch.detached()?;
    let rows = picks.iter().map(|pick| pick.row as u32).collect();
    Ok(Some(Kept { rows, batch, _reservation: reservation }))
}
