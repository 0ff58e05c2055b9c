//! Brings picked rows of both sides together, in the order of their tags.
//!
//! A tag is a row's id on one of the sides. Rows travel in Arrow's row format, through a sorter.

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, SortField};

use super::fetch::{BucketId, Piece, Stream, fetch, filled_buckets};
use super::ledger::{Pick, Picks};
use crate::batch::Batch;
use crate::context::Context;
use crate::storage::{Blob, Sorter, Writer};
use crate::view::View;
use crate::{A, B, Result, SideId};

const MOST_ROWS: usize = 2048;
const MOST_BYTES: usize = 1 << 20;

pub(super) struct Gathered<'c> {
    blobs: [Sorter<'c, Blob>; 2],
    codecs: [Codec; 2],
}

impl<'c> Gathered<'c> {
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

    /// One side's rows of a bucket, by tag, for the only time.
    pub fn stream(&self, side: SideId, bucket: usize) -> Result<Stream<'_>> {
        let mut sorted = self.blobs[side].drain(bucket)?;
        let mut next = move || {
            let (mut blobs, mut bytes) = (Vec::new(), 0);
            while blobs.len() < MOST_ROWS
                && bytes < MOST_BYTES
                && let Some(blob) = sorted.pop()?
            {
                bytes += blob.bytes.len();
                blobs.push(blob);
            }
            self.codecs[side].decode(&blobs)
        };
        Ok(Stream::new(std::iter::from_fn(move || next().transpose())))
    }

    /// For a bucket that holds pairs alone, which then line up, or the rows of one side.
    pub fn drain(
        &self,
        bucket: usize,
        mut each: impl FnMut([Option<Piece>; 2]) -> Result<()>,
    ) -> Result<()> {
        let mut streams = [self.stream(A, bucket)?, self.stream(B, bucket)?];
        loop {
            streams.iter_mut().try_for_each(Stream::fill)?;
            let at_hand = streams.iter().map(|it| it.at_hand().len()).filter(|&rows| rows > 0);
            let Some(rows) = at_hand.min() else { return Ok(()) };
            each(streams.each_mut().map(|stream| stream.take(rows)))?;
        }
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

    fn decode(&self, blobs: &[Blob]) -> Result<Option<Piece>> {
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
        let picks = blobs.iter().map(|blob| Pick { row: blob.row, tag: blob.tag }).collect();
        Ok(Some(Piece { picks, batch }))
    }
}
