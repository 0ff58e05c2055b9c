//! One part's records as batches, with the rules for rows that are empty, short or long.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use diffgate_engine::batch_of;
use diffgate_support::{OwnWords, Result};

use super::parts::Records;
use super::regular::Regular;
use super::tokenizer::{Span, Tokenizer};
use super::{CsvTable, EmptyRows};
use crate::index::Index;
use crate::object::Object;
use crate::text::Text;

const BATCH_CELLS: usize = 16 << 10;
const LEAST_BATCH_ROWS: usize = 16;

/// What a read of a whole part has found out.
#[derive(Default)]
pub(super) struct Notes {
    /// Of the part in the file.
    pub offset: u64,
    pub index: Option<Index>,
    pub empty_rows: u64,
    pub short_rows: u64,
}

pub(super) struct PartReader<'a> {
    table: &'a CsvTable,
    object: Object,
    part: usize,
    text: Text,
    columns: Vec<usize>,
    schema: SchemaRef,
    wanted: Option<VecDeque<u32>>,
    /// Once the text has not been regular, it is likely not to be again.
    tries_regular: bool,
    /// In a file of one column, a blank line before this position is a NULL.
    nulls_end: usize,
    position: usize,
    next_row: u32,
    /// Of the batch at hand, row by row.
    cells: Vec<Span>,
    notes: Notes,
}

impl<'a> PartReader<'a> {
    pub fn new(
        table: &'a CsvTable,
        (object, part): (Object, usize),
        records: Records,
        columns: &[usize],
        wanted: Option<Vec<u32>>,
    ) -> Result<PartReader<'a>> {
        let (offset, end) = (records.offset, records.offset + records.bytes.len() as u64);
        let (text, is_as_in_the_file) = table.decoding.text(&object, offset, records.bytes)?;
        Ok(PartReader {
            table,
            object,
            part,
            // Counted from the end, since decoding may have lengthened the text.
            nulls_end: text
                .bytes()
                .len()
                .saturating_sub(end.saturating_sub(table.end_of_last_cell) as usize),
            text,
            columns: columns.iter().map(|&column| table.cells[column]).collect(),
            schema: Arc::new(table.schema.project(columns)?),
            tries_regular: true,
            wanted: wanted.map(VecDeque::from),
            position: 0,
            next_row: 0,
            cells: Vec::new(),
            notes: Notes {
                offset,
                index: is_as_in_the_file.then(|| Index::new(table.stride)),
                ..Notes::default()
            },
        })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let width = self.table.width;
        let most_cells = BATCH_CELLS.max(width * LEAST_BATCH_ROWS);
        while !self.wanted.as_ref().is_some_and(VecDeque::is_empty)
            && let Some(regular) = self.regular_rows(width, most_cells)
        {
            let first = self.next_row - regular.rows() as u32;
            let some = self.wanted.as_mut().map(|wanted| {
                let here = wanted.partition_point(|&row| row < self.next_row);
                Vec::from_iter(wanted.drain(..here).map(|row| (row - first) as usize))
            });
            return match some.filter(|rows| rows.len() < regular.rows()) {
                None => self.batch(regular.rows(), |column| regular.column(column)).map(Some),
                Some(rows) if rows.is_empty() => continue,
                Some(rows) => {
                    self.batch(rows.len(), |column| regular.cells(&rows, column)).map(Some)
                }
            };
        }
        self.split_rows(width, most_cells)?;
        if self.cells.is_empty() {
            if self.wanted.is_none() {
                let notes = std::mem::take(&mut self.notes);
                let index = notes.index.map(|it| it.finish(self.next_row, self.position));
                self.table.notes.of(self.part).get_or_init(|| Notes { index, ..notes });
            }
            return Ok(None);
        }
        let rows = self.cells.chunks_exact(width);
        self.batch(rows.len(), |column| rows.clone().map(move |row| row[column])).map(Some)
    }

    fn batch<C>(&self, rows: usize, cells_of: impl Fn(usize) -> C) -> Result<RecordBatch>
    where
        C: ExactSizeIterator<Item = Span> + Clone,
    {
        let (quote, nulls) = (self.table.parts.syntax.quote, self.table.nulls());
        let array =
            |&column| Arc::new(self.text.column(cells_of(column), quote, nulls)) as ArrayRef;
        batch_of(self.schema.clone(), self.columns.iter().map(array).collect(), rows)
    }

    /// The next rows, if none of the rules of `split_rows` applies to any of them.
    fn regular_rows(&mut self, width: usize, most_cells: usize) -> Option<Regular> {
        if !std::mem::take(&mut self.tries_regular) {
            return None;
        }
        let (text, syntax) = (self.text.bytes(), self.table.parts.syntax);
        let regular = Regular::split(text, self.position, syntax, width, most_cells)?;
        let lines = (0..regular.rows()).map(|row| regular.start_of(row)..regular.start_of(row + 1));
        let is_syntax =
            |&it: &u8| it == syntax.delimiter || it == syntax.quote || b"\r\n".contains(&it);
        let may_be_empty = |line: Range<usize>| text[line].iter().all(is_syntax);
        let may_be_glued = || {
            let all = &text[regular.start_of(0)..regular.start_of(regular.rows())];
            self.table.doubts_quotes() && memchr::memchr_iter(b'\n', all).count() > regular.rows()
        };
        if lines.clone().any(may_be_empty) || may_be_glued() {
            return None;
        }
        if let Some(index) = &mut self.notes.index {
            (self.next_row..).zip(lines).for_each(|(row, line)| index.note(row, line.start));
        }
        self.next_row += regular.rows() as u32;
        (self.position, self.tries_regular) = (regular.start_of(regular.rows()), true);
        Some(regular)
    }

    /// Sets `cells` to those of the next wanted rows, `width` to a row.
    fn split_rows(&mut self, width: usize, most_cells: usize) -> Result<()> {
        let (table, text, offset) = (self.table, self.text.bytes(), self.notes.offset);
        let at = |at: usize, detail: &dyn OwnWords| self.object.fault(offset, &text[..at], detail);
        let quote = table.parts.syntax.quote;
        let mut tokenizer = Tokenizer::new(text, self.position, table.parts.syntax);
        let cells = &mut self.cells;
        cells.clear();
        while cells.len() < most_cells
            && !tokenizer.is_at_end()
            && !self.wanted.as_ref().is_some_and(VecDeque::is_empty)
        {
            let (start, first) = (tokenizer.offset, cells.len());
            let ended = tokenizer.record(cells).map_err(|bad| at(bad.offset, &bad.detail))?;
            let found = cells.len() - first;

            if table.doubts_quotes()
                && table.glued_at.get().is_none()
                && is_whole_lines(
                    &text[start..tokenizer.offset],
                    table.parts.syntax.delimiter,
                    width,
                )
            {
                let line = self.object.line_at(offset, &text[..start])?;
                table.glued_at.get_or_init(|| line);
            }

            let is_empty = |cell: &Span| match cell.of(text) {
                [] => true,
                &[first, second] if [first, second] == [quote; 2] => {
                    table.options.empty_is_null && width > 1
                }
                // A line of spaces is as blank as an empty one, and so is the end mark of DOS.
                cell => found == 1 && width > 1 && matches!(cell.trim_ascii(), [] | [0x1a]),
            };
            if cells[first..].iter().all(is_empty) {
                let is_a_null = start < self.nulls_end;
                if table.options.empty_rows == EmptyRows::Skip && !is_a_null {
                    self.notes.empty_rows += 1;
                    cells.truncate(first);
                    continue;
                }
            } else if found > width {
                let options = match text[start..tokenizer.offset].contains(&b'\\') {
                    true => "`read.escape` or `read.backslashes`",
                    false => "`read.delimiter` or `read.skip_rows`",
                };
                let detail = format_args!(
                    "the row has {found} cells, and the header {width}. Quote cells that hold the \
                     delimiter, or set {options}"
                );
                return Err(at(start, &detail));
            } else if found < table.needed && !ended {
                let detail = format_args!(
                    "the file ends after {found} of {width} cells, so it was cut short. If that is a \
                     footer, set `read.skip_footer`"
                );
                return Err(at(start, &detail));
            } else if found < table.needed && table.options.sheet_width.is_none() {
                self.notes.short_rows += 1;
            }

            // Before a blank line, a cut could join a CR and an LF into one line end.
            if self.next_row == 0 || text[start] != b'\n' {
                self.notes.index.iter_mut().for_each(|index| index.note(self.next_row, start));
            }
            let is_wanted = (self.wanted.as_mut())
                .is_none_or(|wanted| wanted.pop_front_if(|row| *row == self.next_row).is_some());
            cells.resize(if is_wanted { first + width } else { first }, Span::default());
            self.next_row += 1;
        }
        self.position = tokenizer.offset;
        Ok(())
    }
}

/// Whether a record has several lines, and each would be a row of `width` cells but for the quotes.
fn is_whole_lines(record: &[u8], delimiter: u8, width: usize) -> bool {
    let has_lines = memchr::memchr(b'\n', record).is_some_and(|at| at + 1 < record.len());
    let mut lines = record.split_inclusive(|&byte| byte == b'\n');
    has_lines && lines.all(|line| memchr::memchr_iter(delimiter, line).count() + 1 == width)
}
