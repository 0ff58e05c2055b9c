//! UTF-8 CSV files. Every column is untyped text, exactly as it was written.

mod columns;
mod header;
mod index;
mod marks;
mod parts;
mod rows;
mod tokenizer;

#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Batches, Mark, Result, Table, Warning};

use self::index::Index;
use self::parts::{Parts, Records};
use self::rows::{Notes, PartReader};
use crate::object::Object;

const LOCAL_PART_BYTES: u64 = 1 << 20;
const REMOTE_PART_BYTES: u64 = 4 << 20;

const NOT_UTF8: &str = "this is not UTF-8 text. Save the file as UTF-8";

#[derive(Debug, Clone)]
pub struct CsvOptions {
    /// ASCII, and neither a quote nor a line end. `None` detects it.
    pub delimiter: Option<u8>,
    pub header: bool,
    pub null_values: Vec<String>,
    pub empty_rows: EmptyRows,
    /// Whether `""` is NULL, as a bare empty cell always is.
    pub empty_is_null: bool,
}

impl Default for CsvOptions {
    fn default() -> CsvOptions {
        CsvOptions {
            delimiter: None,
            header: true,
            null_values: Vec::new(),
            empty_rows: EmptyRows::Skip,
            empty_is_null: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EmptyRows {
    Skip,
    Keep,
}

pub(crate) struct CsvTable {
    parts: Parts,
    schema: SchemaRef,
    options: CsvOptions,
    /// In a file of one column, a blank line before this offset is a NULL.
    end_of_last_cell: u64,
    stride: usize,
    /// For each part that has been read to its end.
    notes: Vec<OnceLock<Notes>>,
}

impl CsvTable {
    pub fn open(object: Arc<Object>, options: CsvOptions) -> Result<CsvTable> {
        let part_bytes = if object.is_remote() { REMOTE_PART_BYTES } else { LOCAL_PART_BYTES };
        CsvTable::open_in_parts_of(part_bytes, object, options)
    }

    fn open_in_parts_of(
        part_bytes: u64,
        object: Arc<Object>,
        options: CsvOptions,
    ) -> Result<CsvTable> {
        assert!(options.delimiter.is_none_or(|delimiter| delimiter.is_ascii()));
        let header = header::read(&object, &options)?;
        let end_of_last_cell = if header.names.len() == 1 { end_of_last_cell(&object)? } else { 0 };
        let field = |name| Mark::LooseText.put_on(Field::new(name, DataType::Utf8View, true));
        let schema = Arc::new(Schema::new(header.names.into_iter().map(field).collect::<Vec<_>>()));
        let parts = Parts::new(object, header.delimiter, header.end, part_bytes);
        let notes = (0..parts.count()).map(|_| OnceLock::new()).collect();
        let stride = Index::stride(parts.object.size).min(part_bytes as usize / 4);
        Ok(CsvTable { parts, schema, options, end_of_last_cell, stride, notes })
    }

    pub fn delimiter(&self) -> u8 {
        self.parts.delimiter
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let warning = |code, what: &str, count: fn(&Notes) -> u64| {
            let count: u64 = self.notes.iter().filter_map(OnceLock::get).map(count).sum();
            (count > 0).then(|| Warning {
                code,
                detail: format!("{}: {what}: {count}.", self.parts.object.path),
            })
        };
        let empty =
            warning("empty_rows", "rows skipped because every cell is empty", |it| it.empty_rows);
        let short =
            warning("short_rows", "rows padded with NULL for lack of cells", |it| it.short_rows);
        empty.into_iter().chain(short).collect()
    }
}

fn end_of_last_cell(object: &Object) -> Result<u64> {
    let mut end = object.size;
    while end > 0 {
        let start = end.saturating_sub(64 << 10);
        match object.read(start..end)?.iter().rposition(|byte| !matches!(byte, b'\n' | b'\r')) {
            Some(last) => return Ok(start + last as u64 + 1),
            None => end = start,
        }
    }
    Ok(0)
}

impl Table for CsvTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.count()
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let object = &self.parts.object;
        if rows.is_none() {
            let ahead = object.parts_to_prefetch(part, self.parts.count());
            ahead.for_each(|later| object.prefetch(self.parts.likely_range(later)));
        }
        let (records, rows) = match rows.zip(self.notes[part].get()) {
            Some((rows, Notes { offset, index, .. })) => {
                let (stretches, places) = index.stretches(rows);
                let bytes = object.read_stretches(*offset, &stretches)?;
                (Records { offset: *offset, bytes }, Some(places))
            }
            None => (self.parts.read(part)?, rows.map(<[u32]>::to_vec)),
        };
        let mut reader = PartReader::new(self, part, records, columns, rows)?;
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}
