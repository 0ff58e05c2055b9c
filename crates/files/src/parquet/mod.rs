//! Parquet files. A part is a row group, or a stretch of a very long one.

mod calendar;
mod chunks;
mod costs;
mod depth;
mod footer;
mod headers;
mod long_cells;
mod mend;
mod pages;
mod schema;
mod snappy;
mod thrift;
mod write;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use diffgate_engine::{Batches, Footprint, Table};
use diffgate_support::Result;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};

pub use write::ParquetWriter;

use self::calendar::LegacyCalendar;
use self::chunks::Chunks;
use self::costs::Costs;
use self::footer::Footer;
use self::long_cells::LongCells;
use crate::object::{Decoded, Object};
use crate::omission::{Omission, Reader};

const MOST_PART_ROWS: usize = 1 << 20;

pub(crate) struct ParquetTable {
    object: Arc<Object>,
    schema: SchemaRef,
    /// Among thousands of files, most read theirs again when they need it.
    footer: Option<Arc<Footer>>,
    costs: Costs,
    parts: Vec<Part>,
    calendar: Option<LegacyCalendar>,
    /// The metadata called `pandas`, until the file is open.
    pub of_pandas: Option<String>,
}

struct Part {
    row_group: usize,
    rows: Range<usize>,
}

impl ParquetTable {
    pub fn open(object: Object) -> Result<ParquetTable> {
        let object = Arc::new(object);
        let footer = Footer::load(&object)?;
        let (metadata, schema) =
            (footer.plain.metadata(), object.workspace.shared(footer.schema().into()));
        let mut parts = Vec::new();
        for (row_group, group) in metadata.row_groups().iter().enumerate() {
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
        let costs =
            object.decode("its pages as Parquet", || Costs::new(&object, metadata, &schema))?;
        let calendar = LegacyCalendar::of(&footer);
        let of_pandas = footer.value("pandas").flatten().map(str::to_owned);
        let footer = object.workspace.may_keep_footer(2 * metadata.memory_size()).then_some(footer);
        Ok(ParquetTable { object, schema, footer, costs, parts, calendar, of_pandas })
    }

    /// Puts the `long` columns in their places among those of `batch`, for `rows` of its row group.
    fn with_long_cells(
        &self,
        batch: RecordBatch,
        long: &[LongColumn],
        rows: &[usize],
    ) -> Result<RecordBatch> {
        let mut arrays = batch.columns().to_vec();
        for LongColumn { place, column, cells } in long {
            let data_type = self.schema.field(*column).data_type();
            let read = || cells.read(rows, data_type);
            arrays.insert(*place, self.object.decode("its long cells as Parquet", read)?);
        }
        crate::unnamed_batch(arrays, rows.len())
    }
}

/// A column that a read takes from the spool.
struct LongColumn<'t> {
    /// Among the read's columns, and among the file's.
    place: usize,
    column: usize,
    cells: &'t LongCells,
}

impl Part {
    /// `None` is the whole row group.
    fn selection(&self, rows: Option<&[u32]>, group_rows: usize) -> Option<RowSelection> {
        let first = self.rows.start;
        let ranges: Vec<_> = match rows {
            Some(rows) => {
                let range =
                    |run: &[u32]| first + run[0] as usize..first + run[0] as usize + run.len();
                rows.chunk_by(|row, next| row + 1 == *next).map(range).collect()
            }
            None if self.rows.len() < group_rows => vec![self.rows.clone()],
            None => return None,
        };
        Some(RowSelection::from_consecutive_ranges(ranges.into_iter(), group_rows))
    }
}

impl Reader for ParquetTable {
    fn omissions(&self) -> Vec<(Omission, u64)> {
        let may_be_shifted = self.calendar.as_ref().is_some_and(LegacyCalendar::may_be_shifted);
        vec![(Omission::LegacyTimestamps, may_be_shifted.into())]
    }
}

impl Table for ParquetTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.parts[part].rows.len())
    }

    fn footprint(&self, column: usize) -> Footprint {
        self.costs.footprints[column]
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        self.read_rows(part, columns, rows.map(Into::into))
    }
}

impl ParquetTable {
    /// As [`Table::read`], for rows that the read may have to own.
    pub fn read_rows<'a>(
        &'a self,
        index: usize,
        columns: &[usize],
        picked: Option<Cow<'a, [u32]>>,
    ) -> Result<Batches<'a>> {
        let rows = picked.as_deref();
        let (part, footer) = (
            &self.parts[index],
            self.footer.clone().map_or_else(|| Footer::load(&self.object), Ok)?,
        );
        let (columns, leaves) = (columns.to_vec(), footer.plain.parquet_schema());
        let mut long = Vec::new();
        for spooled in self.costs.spooled(part.row_group) {
            if let Ok(place) = columns.binary_search(&spooled.column) {
                let cells = spooled.cells(&self.object, footer.plain.metadata())?;
                long.push(LongColumn { place, column: spooled.column, cells });
            }
        }
        let is_decoded = |column: &usize| long.iter().all(|it| it.column != *column);
        let mask = ProjectionMask::roots(leaves, columns.iter().copied().filter(is_decoded));
        let longest = long.iter().map(|it| it.cells.longest).sum();
        let batch_rows =
            self.costs.batch_rows(footer.plain.metadata(), part.row_group, &mask, longest);
        // Starts fetching, if the file is remote.
        let chunks_of =
            |part: &Part| Chunks::new(self.object.clone(), footer.ranges(part.row_group, &mask));
        let chunks = chunks_of(part);
        if let (None, Some(remote)) = (rows, self.object.remote()) {
            let later = remote.parts_to_prefetch(index, self.parts.len()).map(|at| &self.parts[at]);
            // With spooled chunks, a read has other columns, and would never take what was fetched.
            let is_alike =
                |it: &&Part| long.is_empty() && self.costs.spooled(it.row_group).is_empty();
            later.filter(is_alike).for_each(|part| drop(chunks_of(part)));
        }

        let metadata = if rows.is_some() { &footer.plain } else { &footer.with_dictionaries };
        let mut builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(chunks.clone(), metadata.clone())
                .with_row_groups(vec![part.row_group])
                .with_batch_size(batch_rows)
                .with_projection(mask);
        let group_rows = metadata.metadata().row_group(part.row_group).num_rows() as usize;
        if let Some(selection) = part.selection(rows, group_rows) {
            // A mask decodes every row between the first and the last of a batch.
            let is_dense =
                |rows: &[u32]| ((rows[rows.len() - 1] - rows[0]) as usize) < 4 * batch_rows;
            let policy = match rows.is_some_and(|rows| {
                rows.len() > batch_rows && rows.chunks(batch_rows).all(is_dense)
            }) {
                true => RowSelectionPolicy::default(),
                false => RowSelectionPolicy::Selectors,
            };
            builder = builder.with_row_selection(selection).with_row_selection_policy(policy);
        }

        let place = format!("row group {}", part.row_group + 1);
        let mut reader = guarded(&chunks, &place, || Ok(builder.build()?))?;
        let (due, mut given) = (rows.map_or(part.rows.len(), <[u32]>::len), 0);
        let mut next = move || -> Result<Option<RecordBatch>> {
            let start = given;
            let batch = guarded(&chunks, &place, || {
                let batch = reader.next().transpose()?;
                given += batch.as_ref().map_or(0, RecordBatch::num_rows);
                match given == due || (given < due && batch.is_some()) {
                    true => Ok(batch),
                    false => Err("its rows are not as many as the footer says".into()),
                }
            })?;
            let Some(mut batch) = batch else { return Ok(None) };
            if !long.is_empty() {
                let row = |nth: usize| {
                    part.rows.start + picked.as_ref().map_or(nth, |rows| rows[nth] as usize)
                };
                let rows: Vec<_> = (start..given).map(row).collect();
                batch = self.with_long_cells(batch, &long, &rows)?;
            }
            match &self.calendar {
                Some(calendar) => calendar.rebase(&columns, batch).map(Some),
                None => Ok(Some(batch)),
            }
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

/// Runs the decoder, and gives its failure a cause and a place.
fn guarded<T>(chunks: &Chunks, place: &str, decode: impl FnOnce() -> Decoded<T>) -> Result<T> {
    let decoded = chunks.object().decode(format_args!("{place} as Parquet"), decode);
    decoded.map_err(|error| chunks.take_failure().unwrap_or(error))
}
