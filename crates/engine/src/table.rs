//! What the engine needs from a source of rows.

use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::{Field, Schema, SchemaRef};

use crate::Result;

pub type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// Rows in a fixed order, cut into parts that can be read at the same time, and more than once.
///
/// Every read of a part gives the same rows, or fails. A part holds at most a few million.
pub trait Table: Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// It may wait long, as for a file that is still being unpacked. So the scan asks the next two.
    fn parts(&self) -> usize;

    /// Waits only until that much is known.
    fn has_part(&self, part: usize) -> bool {
        part < self.parts()
    }

    /// An estimate, which does not wait.
    fn likely_parts(&self) -> usize {
        self.parts()
    }

    /// The number of rows in a part, if that is known without reading it.
    fn rows_in(&self, _part: usize) -> Option<usize> {
        None
    }

    /// What reading a column of any part takes, where that grows with the data.
    fn footprint(&self, _column: usize) -> Footprint {
        Footprint::default()
    }

    /// What any read holds besides, whichever columns it asks for.
    fn held_by_a_read(&self) -> usize {
        0
    }

    /// Parts with one identity, in any two tables, have the same cells in columns with one identity.
    fn part_identity(&self, _part: usize) -> Option<[u8; 32]> {
        None
    }

    fn column_identity(&self, _column: usize) -> Option<&str> {
        None
    }

    /// Reads `columns` of a part: all its rows, or only `rows`. Both lists ascend.
    ///
    /// A read of all rows may give any column as a dictionary, whose text may be in another layout.
    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>>;
}

/// Estimates, in bytes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Footprint {
    /// Held during a read, however few rows it asks for.
    pub held: usize,
    pub per_row: usize,
}

/// A table in memory, with one part for each batch.
pub struct MemoryTable {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl MemoryTable {
    pub fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> MemoryTable {
        MemoryTable { schema, batches }
    }
}

impl Table for MemoryTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.batches.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.batches[part].num_rows())
    }

    fn read(&self, part: usize, columns: &[usize], rows: Option<&[u32]>) -> Result<Batches<'_>> {
        let mut batch = self.batches[part].project(columns)?;
        if let Some(rows) = rows {
            batch = take_rows(&batch, &UInt32Array::from(rows.to_vec()))?;
        }
        Ok(Box::new(std::iter::once(Ok(batch))))
    }
}

/// Unlike Arrow's own kernel, this also takes from a batch that has no columns.
pub(crate) fn take_rows(batch: &RecordBatch, rows: &UInt32Array) -> Result<RecordBatch> {
    let columns = arrow_select::take::take_arrays(batch.columns(), rows, None)?;
    batch_of(batch.schema(), columns, rows.len())
}

/// A batch of `rows` rows, which may have no columns.
pub fn batch_of(
    schema: SchemaRef,
    columns: Vec<arrow_array::ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = arrow_array::RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// A table's read need not name its columns.
pub fn unnamed_batch(arrays: Vec<arrow_array::ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields = arrays.iter().map(|it| Field::new("", it.data_type().clone(), true));
    batch_of(Schema::new(Vec::from_iter(fields)).into(), arrays, rows)
}
