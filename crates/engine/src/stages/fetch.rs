//! Reading picked rows again.

use super::ledger::{Pick, Picks};
use crate::batch::Batch;
use crate::context::Context;
use crate::storage::{Sorter, Writer};
use crate::view::{View, part_of};
use crate::{A, B, Result, SideId};

/// One bucket of one side's picks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BucketId {
    pub side: SideId,
    pub bucket: usize,
}

/// Some picks, each with its side. No row may be among them twice.
pub(crate) fn picks_of<'c>(
    context: Context<'c>,
    views: &[View; 2],
    wanted: impl IntoIterator<Item = (SideId, Pick)>,
) -> Result<[Picks<'c>; 2]> {
    let picks = Sorter::pair(context);
    let mut writers = picks.each_ref().map(Sorter::writer);
    for (side, pick) in wanted {
        writers[side].push(views[side].bucket_of(pick.row), &pick)?;
    }
    writers.into_iter().try_for_each(Writer::finish)?;
    Ok(picks)
}

/// Every bucket that holds picks.
pub(crate) fn filled_buckets(picks: &[Picks; 2]) -> Vec<BucketId> {
    let of = |side: SideId| {
        let filled = Sorter::filled(std::slice::from_ref(&picks[side]));
        filled.into_iter().map(move |bucket| BucketId { side, bucket })
    };
    of(A).chain(of(B)).collect()
}

/// Gives `each` the rows of one bucket of picks, in order, a batch at a time.
pub(crate) fn fetch(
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
    view.fetch(part, columns, &rows).try_for_each(|batch| {
        let batch = batch?;
        each(picks.split_off(..batch.rows).unwrap_or_default(), batch)
    })
}

/// Some picked rows of one side.
pub(super) struct Piece {
    pub picks: Vec<Pick>,
    pub batch: Batch,
}

/// The picked rows of one side, which are taken as many at a time as the other side calls for.
pub(super) struct Stream<'a> {
    pieces: Box<dyn Iterator<Item = Result<Piece>> + 'a>,
    current: Option<Piece>,
    taken: usize,
}

impl<'a> Stream<'a> {
    pub fn new(pieces: impl Iterator<Item = Result<Piece>> + 'a) -> Stream<'a> {
        Stream { pieces: Box::new(pieces.fuse()), current: None, taken: 0 }
    }

    /// Reads `picks`, whose rows ascend, where they are. `rows` are their places in their parts.
    pub fn in_place(
        view: &'a View,
        columns: &'a [usize],
        picks: &'a [Pick],
        mut rows: &'a [u32],
    ) -> Stream<'a> {
        let parts = picks.chunk_by(|this, next| part_of(this.row) == part_of(next.row));
        Stream::new(parts.flat_map(move |mut picks| {
            let rows = rows.split_off(..picks.len()).unwrap_or_default();
            view.fetch(part_of(picks[0].row), columns, rows).map(move |batch| {
                let batch = batch?;
                Ok(Piece {
                    picks: picks.split_off(..batch.rows).unwrap_or_default().to_vec(),
                    batch,
                })
            })
        }))
    }

    /// Reads on if it must, so that some rows are at hand unless it has ended.
    pub fn fill(&mut self) -> Result<()> {
        if self.at_hand().is_empty() {
            // The last piece may hold pages that the next read has no room beside.
            (self.current, self.taken) = (None, 0);
            self.current = self.pieces.next().transpose()?;
        }
        Ok(())
    }

    pub fn at_hand(&self) -> &[Pick] {
        self.current.as_ref().map_or(&[], |piece| &piece.picks[self.taken..])
    }

    /// Those at hand whose tags are less.
    pub fn take_before(&mut self, tag: u64) -> Option<Piece> {
        self.take(self.at_hand().partition_point(|pick| pick.tag < tag))
    }

    /// The first so many `rows` of those at hand. `None` if that is none.
    pub fn take(&mut self, rows: usize) -> Option<Piece> {
        let (Piece { picks, batch }, start) =
            (self.current.as_ref().filter(|_| rows > 0)?, self.taken);
        self.taken += rows;
        Some(Piece {
            picks: picks[start..self.taken].to_vec(),
            batch: batch.slice(start..self.taken),
        })
    }
}
