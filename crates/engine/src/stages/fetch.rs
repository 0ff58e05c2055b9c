//! Reading picked rows again.

use super::ledger::{Pick, Picks};
use crate::batch::Batch;
use crate::storage::Sorter;
use crate::view::{View, part_of};
use crate::{A, B, Result, SideId};

/// One bucket of one side's picks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BucketId {
    pub side: SideId,
    pub bucket: usize,
}

/// Every bucket that holds picks.
pub(super) fn filled_buckets(picks: &[Picks; 2]) -> Vec<BucketId> {
    let of = |side: SideId| {
        let filled = Sorter::filled(std::slice::from_ref(&picks[side]));
        filled.into_iter().map(move |bucket| BucketId { side, bucket })
    };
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
    by_part(picks, bucket, |part, picks| fetch_part(view, part, picks, columns, &mut each))
}

pub(super) fn by_part(
    picks: &Picks,
    bucket: usize,
    mut each: impl FnMut(usize, &[Pick]) -> Result<()>,
) -> Result<()> {
    let mut picks = picks.sorted(bucket)?;
    while let Some(part) = picks.peek().map(|pick| part_of(pick.row)) {
        let mut of_part = Vec::new();
        while let Some(pick) = picks.pop_if(|pick| part_of(pick.row) == part)? {
            of_part.push(pick);
        }
        each(part, &of_part)?;
    }
    Ok(())
}

pub(super) fn fetch_part(
    view: &View,
    part: usize,
    mut picks: &[Pick],
    columns: &[usize],
    mut each: impl FnMut(&[Pick], Batch) -> Result<()>,
) -> Result<()> {
    let rows: Vec<u32> = picks.iter().map(|pick| pick.row as u32).collect();
    view.fetch(part, columns, &rows, |batch| {
        // A table that gives too many rows is caught by the view, once it has counted them.
        picks.split_off(..batch.rows).map_or(Ok(()), |picks| each(picks, batch))
    })
}
