//! CSV files, and sheets that have been written as such. Every column is untyped text.

mod columns;
mod escapes;
mod first_rows;
mod header;
mod index;
mod layout;
mod masks;
mod nulls;
mod parts;
mod regular;
mod rows;
mod titles;
mod tokenizer;

#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use diffgate_engine::{Annotation, Batches, Table};
use diffgate_support::Result;

pub use nulls::NullSpellings;

use self::header::Header;
use self::index::Index;
use self::parts::{Parts, Records};
use self::rows::{Notes, PartReader};
use crate::object::Object;
use crate::omission::{Omission, Reader};
use crate::text::{BYTE_ORDER_MARK, Decoding};
use crate::{CsvOptions, Detected, EmptyRows, NO_QUOTE};

const LOCAL_PART_BYTES: u64 = 1 << 20;
const REMOTE_PART_BYTES: u64 = 4 << 20;

pub(crate) struct CsvTable {
    parts: Parts,
    schema: SchemaRef,
    /// The cells in a row, and which of them each column is.
    width: usize,
    cells: Vec<usize>,
    options: CsvOptions,
    decoding: Decoding,
    skipped_rows: u64,
    /// Those that opening the file has shown.
    omissions: Vec<(Omission, u64)>,
    /// The `null_values` that are NULL in quotes too. None are, until both sides have been looked at.
    quoted_nulls: OnceLock<Vec<String>>,
    /// The line of a row whose quotes may be stray ones.
    glued_at: OnceLock<usize>,
    /// In a file of one column, a blank line before this offset is a NULL.
    end_of_last_cell: u64,
    stride: usize,
    /// For each part that has been read to its end.
    notes: Vec<OnceLock<Notes>>,
}

pub(crate) fn untyped_field(name: impl Into<String>) -> Field {
    Annotation::LooseText.put_on(Field::new(name, DataType::Utf8View, true))
}

impl CsvTable {
    pub fn open(mut object: Object, mut options: CsvOptions) -> Result<CsvTable> {
        let mut start = header::start_of(&object)?;
        options.escape = escapes::find(&start, &options);
        if let Some(escape) = options.escape {
            object = escapes::undone(&object, escape, options.quote.unwrap_or(b'"'))?;
            start = header::start_of(&object)?;
        }
        let part_bytes = object.remote().map_or(LOCAL_PART_BYTES, |_| REMOTE_PART_BYTES);
        CsvTable::open_in_parts_of(part_bytes, object, &start, options)
    }

    fn open_in_parts_of(
        part_bytes: u64,
        object: Object,
        start: &Bytes,
        options: CsvOptions,
    ) -> Result<CsvTable> {
        assert!(
            options
                .delimiter
                .into_iter()
                .chain(options.quote.filter(|&it| it != NO_QUOTE))
                .all(|it| it.is_ascii())
        );
        let decoding = Decoding::new(options.is_surely_utf8);
        let Header { syntax, names, end, skipped, omissions } =
            header::read(&object, start, &options, &decoding)?;
        let blank =
            (0..names.len()).filter(|&at| options.has_a_header() && names[at].is_none()).collect();
        let named = |(at, name): (usize, &Option<String>)| {
            name.clone().unwrap_or_else(|| format!("column_{}", at + 1))
        };
        let fields: Vec<_> = names.iter().enumerate().map(named).map(untyped_field).collect();
        let end_of_last_cell = if names.len() == 1 { end_of_last_cell(&object)? } else { 0 };
        let stride = Index::stride(object.size).min(part_bytes as usize / 4);
        let parts = Parts::new(object, syntax, end, part_bytes);
        let mut table = CsvTable {
            notes: (0..parts.count()).map(|_| OnceLock::new()).collect(),
            parts,
            schema: Arc::new(Schema::new(fields)),
            width: names.len(),
            cells: (0..names.len()).collect(),
            options,
            decoding,
            skipped_rows: skipped,
            omissions,
            quoted_nulls: OnceLock::new(),
            glued_at: OnceLock::new(),
            end_of_last_cell,
            stride,
        };
        let unused = table.without_a_value(blank)?;
        if unused.len() < table.width {
            table.cells.retain(|cell| unused.binary_search(cell).is_err());
            table.omissions.push((Omission::BlankColumns, unused.len() as u64));
        }
        table.schema =
            table.parts.object.workspace.shared(Arc::new(table.schema.project(&table.cells)?));
        Ok(table)
    }

    /// Those of `columns` that are NULL in every row. A spreadsheet saves such with no name.
    fn without_a_value(&self, mut columns: Vec<usize>) -> Result<Vec<usize>> {
        for part in 0..self.parts.count() {
            if columns.is_empty() {
                break;
            }
            self.parts.object.workspace.watch().check()?;
            let asked = columns.clone();
            for batch in self.read(part, &asked, None)? {
                let batch = batch?;
                let is_null = |column: &usize| {
                    batch.column(asked.partition_point(|it| it < column)).null_count()
                        == batch.num_rows()
                };
                columns.retain(is_null);
            }
        }
        Ok(columns)
    }

    pub fn describe(&self, detected: &mut Detected) {
        detected.skip_rows = Some(self.skipped_rows);
        if self.options.sheet_width.is_none() {
            detected.escape = self.options.escape;
            detected.encoding = detected.encoding.or(Some(self.decoding.encoding()));
            (detected.delimiter, detected.quote) =
                (Some(self.parts.syntax.delimiter), Some(self.parts.syntax.quote));
        }
    }

    /// Files with these delimiters are often written with no quoting, and a cell seldom holds one.
    fn doubts_quotes(&self) -> bool {
        self.options.quote.is_none()
            && self.width > 1
            && [b'\t', b'|', layout::HIVE_DELIMITER].contains(&self.parts.syntax.delimiter)
    }
}

impl Reader for CsvTable {
    fn omissions(&self) -> Vec<(Omission, u64)> {
        let sum =
            |count: fn(&Notes) -> u64| self.notes.iter().filter_map(OnceLock::get).map(count).sum();
        let is_guessed = self.decoding.encoding() != encoding_rs::UTF_8;
        let of_rows = [
            (Omission::EmptyRows, sum(|it| it.empty_rows)),
            (Omission::ShortRows, sum(|it| it.short_rows)),
            (Omission::GuessedEncoding, is_guessed.into()),
        ];
        let glued = self.glued_at.get().map(|&first_line| (Omission::GluedLines { first_line }, 1));
        of_rows.into_iter().chain(glued).chain(self.omissions.clone()).collect()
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
        if let (None, Some(remote)) = (rows, object.remote()) {
            let ahead = remote.parts_to_prefetch(part, self.parts.count());
            ahead.for_each(|later| remote.prefetch(self.parts.likely_range(later)));
        }
        let (records, rows) = match rows.zip(self.notes[part].get()) {
            Some((rows, Notes { offset, index: Some(index), .. })) => {
                let (stretches, places) = index.stretches(rows);
                let bytes = object.read_stretches(*offset, &stretches)?;
                (Records { offset: *offset, bytes }, Some(places))
            }
            _ => (self.parts.read(part)?, rows.map(<[u32]>::to_vec)),
        };
        let mut reader = PartReader::new(self, part, records, columns, rows)?;
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}
