//! Parquet files. A part is a row group, or a stretch of a very long one.

mod chunks;
mod pages;
mod schema;
mod write;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use diffgate_engine::{Batches, Footprint, Result, Table};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};
use parquet::file::metadata::ColumnChunkMetaData;

pub use write::ParquetWriter;

use self::chunks::Chunks;
use crate::object::Object;

const MOST_PART_ROWS: usize = 1 << 20;
const MOST_BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 2 << 20;

pub(crate) struct ParquetTable {
    object: Arc<Object>,
    metadata: ArrowReaderMetadata,
    /// For reads of all rows.
    with_dictionaries: ArrowReaderMetadata,
    footprints: Vec<Footprint>,
    parts: Vec<Part>,
}

struct Part {
    row_group: usize,
    rows: Range<usize>,
}

impl ParquetTable {
    pub fn open(object: Arc<Object>) -> Result<ParquetTable> {
        let whole = Chunks::new(object.clone(), Vec::new());
        let (with_dictionaries, footprints, metadata) = guarded(&whole, "its footer", || {
            let plain = schema::load(&whole)?;
            let footprints = pages::footprints(plain.metadata(), plain.schema().fields().len());
            schema::with_dictionaries(&plain).map(|it| (it, footprints, plain))
        })?;
        let mut parts = Vec::new();
        for (row_group, group) in metadata.metadata().row_groups().iter().enumerate() {
            // No encoding packs more than a few million rows into a byte.
            let rows = usize::try_from(group.num_rows())
                .ok()
                .filter(|rows| *rows as u64 >> 24 <= object.size);
            let rows = rows
                .ok_or_else(|| object.unreadable("the footer is corrupt: a row count is absurd"))?;
            let starts = (0..rows).step_by(MOST_PART_ROWS);
            parts.extend(
                starts
                    .map(|start| Part { row_group, rows: start..rows.min(start + MOST_PART_ROWS) }),
            );
        }
        Ok(ParquetTable { object, metadata, with_dictionaries, footprints, parts })
    }

    fn column_chunks<'a>(
        &'a self,
        part: &Part,
        mask: &'a ProjectionMask,
    ) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
        let all = self.metadata.metadata().row_group(part.row_group).columns().iter();
        all.enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf)).map(|(_, chunk)| chunk)
    }

    /// Starts fetching the part's column chunks, if the file is remote.
    fn chunks(&self, part: &Part, mask: &ProjectionMask) -> Chunks {
        let range = |chunk: &ColumnChunkMetaData| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
            start..start.saturating_add(chunk.compressed_size() as u64)
        };
        Chunks::new(self.object.clone(), self.column_chunks(part, mask).map(range).collect())
    }

    /// As many rows as make a batch of modest size, going by the pages' own size.
    fn batch_rows(&self, part: &Part, mask: &ProjectionMask) -> usize {
        let row_bytes = |chunk: &ColumnChunkMetaData| {
            let rows = self.metadata.metadata().row_group(part.row_group).num_rows();
            (chunk.uncompressed_size() / rows).clamp(16, BATCH_BYTES as i64) as usize
        };
        let row_bytes: usize = self.column_chunks(part, mask).map(row_bytes).sum();
        (BATCH_BYTES / row_bytes.max(1)).clamp(1, MOST_BATCH_ROWS)
    }
}

impl Table for ParquetTable {
    fn schema(&self) -> SchemaRef {
        self.metadata.schema().clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.parts[part].rows.len())
    }

    fn footprint(&self, column: usize) -> Footprint {
        self.footprints[column]
    }

    fn read(&self, index: usize, columns: &[usize], rows: Option<&[u32]>) -> Result<Batches<'_>> {
        let part = &self.parts[index];
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let chunks = self.chunks(part, &mask);
        if rows.is_none() {
            let ahead = self.object.parts_to_prefetch(index, self.parts.len());
            ahead.for_each(|later| drop(self.chunks(&self.parts[later], &mask)));
        }

        let group_rows = self.metadata.metadata().row_group(part.row_group).num_rows() as usize;
        let first = part.rows.start;
        let selection = match rows {
            Some(rows) => {
                let singles =
                    rows.iter().map(|&row| first + row as usize..first + row as usize + 1);
                Some(RowSelection::from_consecutive_ranges(singles, group_rows))
            }
            None => (part.rows.len() < group_rows).then(|| {
                RowSelection::from_consecutive_ranges([part.rows.clone()].into_iter(), group_rows)
            }),
        };
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            chunks.clone(),
            if rows.is_some() { &self.metadata } else { &self.with_dictionaries }.clone(),
        )
        .with_row_groups(vec![part.row_group])
        .with_batch_size(self.batch_rows(part, &mask))
        .with_projection(mask);
        if let Some(selection) = selection {
            // A mask would decode every row between the first and the last that it wants.
            builder = builder
                .with_row_selection(selection)
                .with_row_selection_policy(RowSelectionPolicy::Selectors);
        }

        let place = format!("row group {}", part.row_group + 1);
        let mut reader = guarded(&chunks, &place, || builder.build())?;
        let mut due = rows.map_or(part.rows.len(), <[u32]>::len);
        let mut next = move || -> Result<Option<RecordBatch>> {
            guarded(&chunks, &place, || {
                let batch = reader.next().transpose().map_err(|error| error.to_string())?;
                match due.checked_sub(batch.as_ref().map_or(0, RecordBatch::num_rows)) {
                    Some(left) if batch.is_some() || left == 0 => due = left,
                    _ => return Err("its rows are not as many as the footer says".to_owned()),
                }
                Ok(batch)
            })
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

/// Runs the decoder, which may panic on a corrupt file, and gives its failure a cause and a place.
fn guarded<T, E: ToString>(
    chunks: &Chunks,
    place: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    let reason = match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Ok(decoded)) => return Ok(decoded),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the data contradicts its description".to_owned(),
    };
    Err(chunks.take_failure().unwrap_or_else(|| {
        let detail =
            format!("cannot read {place} as Parquet ({reason}). The file may be cut or corrupt");
        chunks.object().unreadable(detail)
    }))
}
