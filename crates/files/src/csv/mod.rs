//! UTF-8 CSV files. Every column is untyped text, exactly as it was written.

mod columns;
mod header;
mod parts;
mod tokenizer;

#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Batches, Error, Mark, Result, Table, Warning, batch_of};

use self::columns::Text;
use self::parts::{Parts, Records, fault};
use self::tokenizer::{Span, Tokenizer, UnclosedQuote};
use crate::object::Object;

const LOCAL_PART_BYTES: u64 = 1 << 20;
const REMOTE_PART_BYTES: u64 = 4 << 20;
const BATCH_CELLS: usize = 16 << 10;

const NOT_UTF8: &str = "this is not UTF-8 text. Save the file as UTF-8";
const UNCLOSED_QUOTE: &str =
    "a quote opens a cell here and is not closed. Close it, or double it inside quotes";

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
    /// For each part that has been read to its end.
    oddities: Vec<OnceLock<Oddities>>,
}

#[derive(Clone, Copy, Default)]
struct Oddities {
    empty_rows: u64,
    short_rows: u64,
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
        let oddities = vec![OnceLock::new(); parts.count()];
        Ok(CsvTable { parts, schema, options, end_of_last_cell, oddities })
    }

    pub fn delimiter(&self) -> u8 {
        self.parts.delimiter
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let warning = |code, what: &str, count: fn(&Oddities) -> u64| {
            let count: u64 = self.oddities.iter().filter_map(OnceLock::get).map(count).sum();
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
        let Records { offset, bytes } = self.parts.read(part)?;
        let mut reader = PartReader {
            table: self,
            part,
            text: Text::new(bytes).map_err(|bad| fault(object, offset + bad as u64, NOT_UTF8))?,
            offset,
            columns: columns.to_vec(),
            schema: Arc::new(self.schema.project(columns)?),
            wanted: rows,
            position: 0,
            next_row: 0,
            cells: Vec::new(),
            oddities: Oddities::default(),
        };
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}

struct PartReader<'a> {
    table: &'a CsvTable,
    part: usize,
    text: Text,
    /// Of the text in the file.
    offset: u64,
    columns: Vec<usize>,
    schema: SchemaRef,
    wanted: Option<&'a [u32]>,
    position: usize,
    next_row: u32,
    /// Of the batch at hand, row by row.
    cells: Vec<Span>,
    oddities: Oddities,
}

impl PartReader<'_> {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let width = self.table.schema.fields().len();
        self.split_rows(width)?;
        if self.cells.is_empty() {
            if self.wanted.is_none() {
                self.table.oddities[self.part].get_or_init(|| self.oddities);
            }
            return Ok(None);
        }
        let array = |&column: &usize| {
            let cells = self.cells.chunks_exact(width).map(|row| row[column]);
            Arc::new(self.text.column(cells, &self.table.options)) as ArrayRef
        };
        batch_of(
            self.schema.clone(),
            self.columns.iter().map(array).collect(),
            self.cells.len() / width,
        )
        .map(Some)
    }

    /// Sets `cells` to those of the next wanted rows, `width` to a row.
    fn split_rows(&mut self, width: usize) -> Result<()> {
        let (table, text) = (self.table, self.text.bytes());
        let at = |at: usize, detail: &str| -> Error {
            fault(&table.parts.object, self.offset + at as u64, detail)
        };
        let mut tokenizer = Tokenizer::new(text, self.position, table.delimiter());
        let cells = &mut self.cells;
        cells.clear();
        while cells.len() < BATCH_CELLS.max(width * 64)
            && !tokenizer.is_at_end()
            && self.wanted != Some(&[])
        {
            let (start, first) = (tokenizer.offset, cells.len());
            let ended = tokenizer
                .record(cells)
                .map_err(|UnclosedQuote(quote)| at(quote, UNCLOSED_QUOTE))?;
            let found = cells.len() - first;

            let is_empty = |cell: &Span| match cell.of(text) {
                [] => true,
                b"\"\"" => table.options.empty_is_null && width > 1,
                _ => false,
            };
            if cells[first..].iter().all(is_empty) {
                let is_a_null = self.offset + (start as u64) < table.end_of_last_cell;
                if table.options.empty_rows == EmptyRows::Skip && !is_a_null {
                    self.oddities.empty_rows += 1;
                    cells.truncate(first);
                    continue;
                }
            } else if found > width {
                let detail = format!(
                    "the row has {found} cells, and the header {width}. Quote cells that hold the delimiter"
                );
                return Err(at(start, &detail));
            } else if found < width && !ended {
                return Err(at(
                    start,
                    &format!("the file ends after {found} of {width} cells, so it was cut short"),
                ));
            } else if found < width {
                self.oddities.short_rows += 1;
            }

            let is_wanted = match &mut self.wanted {
                Some(wanted) if wanted[0] == self.next_row => wanted.split_off_first().is_some(),
                wanted => wanted.is_none(),
            };
            cells.resize(if is_wanted { first + width } else { first }, Span::default());
            self.next_row += 1;
        }
        self.position = tokenizer.offset;
        Ok(())
    }
}
