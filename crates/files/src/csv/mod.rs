//! CSV files, and sheets that have been written as such. Every column is untyped text.

mod columns;
mod escapes;
mod first_rows;
mod footer;
mod header;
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
use diffgate_support::{Result, Watch};

pub use nulls::NullSpellings;

use self::escapes::Dialect;
use self::header::Header;
use self::parts::{Parts, Records};
use self::rows::{Notes, PartReader};
use crate::index::{ByPart, Index};
use crate::object::Object;
use crate::omission::{Omission, Reader};
use crate::text::{BYTE_ORDER_MARK, Decoding};
use crate::unpack::Content;
use crate::{CsvOptions, Detected, EmptyRows, MAX_RECORD_BYTES, NO_QUOTE};

const LOCAL_PART_BYTES: u64 = 1 << 20;
const REMOTE_PART_BYTES: u64 = 4 << 20;

pub(crate) struct CsvTable {
    parts: Parts,
    schema: SchemaRef,
    /// The cells in a row, and which of them each column is.
    width: usize,
    cells: Vec<usize>,
    /// A row may lack the cells after these, which have neither a name nor a value.
    needed: usize,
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
    notes: ByPart<OnceLock<Notes>>,
}

pub(crate) fn untyped_field(name: impl Into<String>) -> Field {
    Annotation::LooseText.put_on(Field::new(name, DataType::Utf8View, true))
}

/// What the first rows have before a quote inside quotes, if they have one: a backslash, or the quote.
pub(crate) fn escape_shown_by(content: &Content, options: &CsvOptions) -> Result<Option<u8>> {
    let start = header::start_of(&content.reaching(1 << 20)?)?;
    Ok(match Dialect::find(&start, options) {
        Some(Dialect::Escaped { escape, .. }) => Some(escape),
        _ => layout::doubled_quote(&start, options),
    })
}

impl CsvTable {
    pub fn open(mut content: Content, mut options: CsvOptions) -> Result<CsvTable> {
        let mut start = header::start_of(&head_of(&content, &options)?)?;
        let dialect = Dialect::find(&start, &options);
        options.escape = None;
        if let Some(dialect) = dialect {
            let undone = dialect.undo(&content.whole()?, &mut options)?;
            (start, content) = (header::start_of(&undone)?, undone.into());
        }
        let is_remote = content.reaching(0)?.remote().is_some();
        let part_bytes = if is_remote { REMOTE_PART_BYTES } else { LOCAL_PART_BYTES };
        CsvTable::open_in_parts_of(part_bytes, content, &start, options)
    }

    fn open_in_parts_of(
        part_bytes: u64,
        mut content: Content,
        start: &Bytes,
        options: CsvOptions,
    ) -> Result<CsvTable> {
        let head = head_of(&content, &options)?;
        assert!(
            options
                .delimiter
                .into_iter()
                .chain(options.quote.filter(|&it| it != NO_QUOTE))
                .all(|it| it.is_ascii())
        );
        let decoding = Decoding::new(options.is_surely_utf8);
        let Header { syntax, names, end, skipped, omissions } =
            header::read(&head, start, &options, &decoding)?;
        if options.skip_footer > 0 {
            content = footer::cut_off(&content.whole()?, syntax, end, options.skip_footer)?.into();
        }
        let blank =
            (0..names.len()).filter(|&at| options.has_a_header() && names[at].is_none()).collect();
        let named = |(at, name): (usize, &Option<String>)| {
            name.clone().unwrap_or_else(|| format!("column_{}", at + 1))
        };
        let fields: Vec<_> = names.iter().enumerate().map(named).map(untyped_field).collect();
        let end_of_last_cell =
            if names.len() == 1 { end_of_last_cell(&content.whole()?)? } else { 0 };
        let stride = Index::stride(content.likely_size()).min(part_bytes as usize / 4);
        let parts = Parts::new(content, syntax, end, part_bytes);
        let mut table = CsvTable {
            notes: ByPart::new(),
            parts,
            schema: Arc::new(Schema::new(fields)),
            width: names.len(),
            cells: (0..names.len()).collect(),
            needed: names.iter().rposition(Option::is_some).map_or(names.len(), |last| last + 1),
            options,
            decoding,
            skipped_rows: skipped,
            omissions,
            quoted_nulls: OnceLock::new(),
            glued_at: OnceLock::new(),
            end_of_last_cell,
            stride,
        };
        let unused = table.without_a_value(blank, head.workspace.watch())?;
        if unused.len() < table.width {
            table.cells.retain(|cell| unused.binary_search(cell).is_err());
            table.omissions.push((Omission::BlankColumns, unused.len() as u64));
        }
        table.needed = table.cells.last().map_or(0, |last| last + 1);
        table.schema = head.workspace.shared(Arc::new(table.schema.project(&table.cells)?));
        Ok(table)
    }

    /// Those of `columns` that are NULL in every row. A spreadsheet saves such with no name.
    fn without_a_value(&self, mut columns: Vec<usize>, watch: &Watch) -> Result<Vec<usize>> {
        for part in 0.. {
            if columns.is_empty() || !self.parts.has(part) {
                break;
            }
            watch.check()?;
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

    fn reader(
        &self,
        part: usize,
        columns: &[usize],
        rows: Option<&[u32]>,
    ) -> Result<PartReader<'_>> {
        let object = self.parts.object_for(part)?;
        if let (None, Some(remote)) = (rows, object.remote()) {
            let ahead = remote.parts_to_prefetch(part, self.parts.count());
            ahead.for_each(|later| remote.prefetch(self.parts.likely_range(&object, later)));
        }
        let (records, rows) = match rows.zip(self.notes.of(part).get()) {
            Some((rows, Notes { offset, index: Some(index), .. })) => {
                let (stretches, places) = index.stretches(rows);
                let bytes = object.read_stretches(*offset, &stretches)?;
                (Records { offset: *offset, bytes }, Some(places))
            }
            _ => (self.parts.read(&object, part)?, rows.map(<[u32]>::to_vec)),
        };
        PartReader::new(self, (object, part), records, columns, rows)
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
        let notes = self.notes.all();
        let sum =
            |count: fn(&Notes) -> u64| notes.iter().filter_map(|it| it.get()).map(count).sum();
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

/// As much of the file as its header can lie in.
fn head_of(content: &Content, options: &CsvOptions) -> Result<Object> {
    content
        .reaching(options.skip_rows.unwrap_or(0).saturating_add(2).saturating_mul(MAX_RECORD_BYTES))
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

    fn has_part(&self, part: usize) -> bool {
        self.parts.has(part)
    }

    fn likely_parts(&self) -> usize {
        self.parts.likely_count()
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        // Damage to the packing shows first as damage to the text.
        let cause = |error| self.parts.content.whole().err().unwrap_or(error);
        let mut reader = self.reader(part, columns, rows).map_err(cause)?;
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().map_err(cause).transpose())))
    }
}
