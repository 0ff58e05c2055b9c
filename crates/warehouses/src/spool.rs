//! A query's rows can be read only once, and the engine reads twice. They wait in a spill file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{FieldRef, SchemaRef};
use arrow_select::take::take_arrays;
use diffgate_engine::{Batches, Table, batch_of};
use diffgate_support::{ErrorKind, Result, SpillDir, SpillFile};

use crate::session::BATCH_BYTES;

const PART_BYTES: usize = 2 << 20;

/// Each part is one Arrow stream, and is read whole.
pub(crate) struct Spool {
    file: SpillFile,
    /// The relation's. Only the columns at `kept`, which are all that the engine asks for, are here.
    schema: SchemaRef,
    kept: Vec<usize>,
    parts: Vec<Part>,
}

struct Part {
    bytes: Range<u64>,
    rows: usize,
}

pub(crate) struct SpoolWriter {
    spool: Spool,
    stored: SchemaRef,
    open: Option<OpenPart>,
    pub rows: u64,
}

struct OpenPart {
    stream: StreamWriter<Vec<u8>>,
    rows: usize,
}

impl SpoolWriter {
    /// `kept` ascends.
    pub fn new(dir: &SpillDir, schema: SchemaRef, kept: Vec<usize>) -> Result<SpoolWriter> {
        let (file, stored) = (dir.file(), schema.project(&kept)?);
        let spool = Spool { file, schema, kept, parts: Vec::new() };
        Ok(SpoolWriter { spool, stored: Arc::new(stored), open: None, rows: 0 })
    }

    pub fn columns(&self) -> &[usize] {
        &self.spool.kept
    }

    pub fn fields(&self) -> &[FieldRef] {
        self.stored.fields()
    }

    pub fn push(&mut self, arrays: Vec<ArrayRef>, rows: usize) -> Result<()> {
        let batch = batch_of(self.stored.clone(), arrays, rows)?;
        // A driver chooses the size of its own batches.
        let sizes = batch.columns().iter().map(|it| it.to_data().get_slice_memory_size());
        let pieces = (sizes.sum::<Result<usize, _>>()? / BATCH_BYTES).max(1);
        let step = rows.div_ceil(pieces).max(1);
        for start in (0..rows).step_by(step) {
            self.write(&batch.slice(start, step.min(rows - start)))?;
        }
        self.rows += rows as u64;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Arc<dyn Table>> {
        self.close_part()?;
        Ok(Arc::new(self.spool))
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let OpenPart { stream, rows } = match &mut self.open {
            Some(open) => open,
            none => none.insert(OpenPart {
                stream: StreamWriter::try_new(Vec::new(), &self.stored)?,
                rows: 0,
            }),
        };
        stream.write(batch)?;
        *rows += batch.num_rows();
        if stream.get_ref().len() >= PART_BYTES { self.close_part() } else { Ok(()) }
    }

    fn close_part(&mut self) -> Result<()> {
        if let Some(OpenPart { stream, rows }) = self.open.take() {
            let bytes = stream.into_inner()?;
            let start = self.spool.file.append(&bytes)?;
            self.spool.parts.push(Part { bytes: start..start + bytes.len() as u64, rows });
        }
        Ok(())
    }
}

impl Table for Spool {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.parts[part].rows)
    }

    fn held_by_a_read(&self) -> usize {
        self.parts.iter().map(|part| part.bytes.end - part.bytes.start).max().unwrap_or(0) as usize
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        mut rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let place = &self.parts[part].bytes;
        let mut bytes = MutableBuffer::from_len_zeroed((place.end - place.start) as usize);
        self.file.read_at(place.start, &mut bytes)?;
        let stored = columns.iter().map(|column| self.kept.binary_search(column));
        let stored: Vec<_> = (stored.collect::<Result<_, _>>())
            .map_err(|_| ErrorKind::Internal.error("a column was not read from the warehouse"))?;

        let (mut bytes, mut decoder, mut end) = (Buffer::from(bytes), StreamDecoder::new(), 0);
        let batches = std::iter::from_fn(move || decoder.decode(&mut bytes).transpose());
        Ok(Box::new(batches.map(move |batch| {
            let (batch, start) = (batch?.project(&stored)?, end);
            end += batch.num_rows() as u32;
            let Some(rows) = &mut rows else { return Ok(batch) };
            let here = rows.split_off(..rows.partition_point(|&row| row < end)).unwrap_or_default();
            let here = UInt32Array::from_iter_values(here.iter().map(|row| row - start));
            batch_of(batch.schema(), take_arrays(batch.columns(), &here, None)?, here.len())
        })))
    }
}
