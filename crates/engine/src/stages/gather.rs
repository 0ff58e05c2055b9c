//! Brings picked rows of both sides together, in the order of their tags.
//!
//! A tag is a row's id on one of the sides. Rows travel in Arrow's row format, through a sorter.

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, SortField};

use super::fetch::{BucketId, fetch, filled_buckets};
use super::ledger::{Pick, Picks};
use crate::batch::Batch;
use crate::context::Context;
use crate::storage::{Blob, Sorter, Writer};
use crate::view::{RowId, View};
use crate::{A, B, Result};

const MOST_ROWS: usize = 2048;
const MOST_BYTES: usize = 1 << 20;

pub(super) struct Gathered<'c> {
    blobs: [Sorter<'c, Blob>; 2],
    codecs: [Codec; 2],
}

/// Rows of one bucket. Where both sides have some, they line up.
pub(super) type Chunk = [Option<(Vec<RowId>, Batch)>; 2];

impl<'c> Gathered<'c> {
    /// `bucket_of` must keep apart the tags of pairs, of A's single rows, and of B's.
    pub fn new(
        context: Context<'c>,
        views: &[View; 2],
        picks: &[Picks; 2],
        columns: [Vec<usize>; 2],
        bucket_of: impl Fn(u64) -> usize + Sync,
    ) -> Result<Gathered<'c>> {
        let [of_a, of_b] = columns;
        let codecs = [Codec::new(&views[A], of_a)?, Codec::new(&views[B], of_b)?];
        let blobs = Sorter::pair(context);
        context.spread(&filled_buckets(picks), |buckets| {
            let mut writers = blobs.each_ref().map(Sorter::writer);
            for &BucketId { side, bucket } in buckets {
                let codec = &codecs[side];
                fetch(&views[side], &picks[side], bucket, &codec.columns, |picks, batch| {
                    codec
                        .encode(picks, &batch, |blob| writers[side].push(bucket_of(blob.tag), blob))
                })?;
            }
            writers.into_iter().try_for_each(Writer::finish)
        })?;
        Ok(Gathered { blobs, codecs })
    }

    pub fn buckets(&self) -> Vec<usize> {
        Sorter::filled(&self.blobs)
    }

    pub fn drain(&self, bucket: usize, mut each: impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let mut sides = [self.blobs[A].drain(bucket)?, self.blobs[B].drain(bucket)?];
        while sides.iter().any(|side| side.peek().is_some()) {
            let (mut blobs, mut bytes) = ([Vec::new(), Vec::new()], 0);
            for _ in 0..MOST_ROWS {
                for side in [A, B] {
                    blobs[side]
                        .extend(sides[side].pop()?.inspect(|blob| bytes += blob.bytes.len()));
                }
                if bytes >= MOST_BYTES || sides.iter().all(|side| side.peek().is_none()) {
                    break;
                }
            }
            each([self.codecs[A].decode(&blobs[A])?, self.codecs[B].decode(&blobs[B])?])?;
        }
        Ok(())
    }
}

/// Turns some columns of a side into blobs, and back.
struct Codec {
    converter: RowConverter,
    columns: Vec<usize>,
    width: usize,
}

impl Codec {
    fn new(view: &View, columns: Vec<usize>) -> Result<Codec> {
        let field = |&column: &usize| SortField::new(view.schema.field(column).data_type().clone());
        let converter = RowConverter::new(columns.iter().map(field).collect())?;
        Ok(Codec { converter, columns, width: view.schema.fields().len() })
    }

    fn encode(
        &self,
        picks: &[Pick],
        batch: &Batch,
        mut each: impl FnMut(&Blob) -> Result<()>,
    ) -> Result<()> {
        let (row_bytes, mut blob, mut start) = (batch.row_bytes(), Blob::default(), 0);
        while start < picks.len() {
            // A small batch of views can stand for a great many bytes.
            let (mut count, mut bytes) = (0, 0);
            while start + count < picks.len() && bytes < MOST_BYTES {
                bytes += row_bytes[start + count];
                count += 1;
            }
            let slice = |&column: &usize| batch.column(column).slice(start, count);
            let arrays: Vec<ArrayRef> = self.columns.iter().map(slice).collect();
            let rows = self.converter.convert_columns(&arrays)?;
            for (nth, pick) in picks[start..start + count].iter().enumerate() {
                (blob.tag, blob.row) = (pick.tag, pick.row);
                blob.bytes.clear();
                if !arrays.is_empty() {
                    blob.bytes.extend_from_slice(rows.row(nth).data());
                }
                each(&blob)?;
            }
            start += count;
        }
        Ok(())
    }

    fn decode(&self, blobs: &[Blob]) -> Result<Option<(Vec<RowId>, Batch)>> {
        if blobs.is_empty() {
            return Ok(None);
        }
        let parser = self.converter.parser();
        let arrays =
            self.converter.convert_rows(blobs.iter().map(|blob| parser.parse(&blob.bytes)))?;
        let mut batch = Batch { rows: blobs.len(), columns: vec![None; self.width] };
        for (&column, array) in self.columns.iter().zip(arrays) {
            batch.columns[column] = Some(array);
        }
        Ok(Some((blobs.iter().map(|blob| blob.row).collect(), batch)))
    }
}
