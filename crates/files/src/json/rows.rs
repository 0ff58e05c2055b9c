//! One part's records as batches of string views, which point into its text.

use std::collections::{HashMap, VecDeque};
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use diffgate_engine::batch_of;
use diffgate_support::{Error, Result};

use super::JsonTable;
use super::faults::unreadable;
use super::frame::{Found, Next};
use super::scanner::Scanner;
use crate::index::Index;
use crate::text::Text;
use crate::views::view_of;

/// So few that their text is still in the processor's cache when they are hashed.
const BATCH_CELLS: usize = 6 << 10;

/// What a read of a whole part has found out.
pub(super) struct Notes {
    /// Of the part in the file.
    pub offset: u64,
    pub index: Index,
}

/// What must hold at the end of a part's text.
pub(super) enum Ending {
    /// Nothing more: it has been read before.
    Checked,
    BeforeARecord,
    OfTheFile,
}

/// Only a table that is foreseen fails so, and its survey then tells the cause.
pub(super) fn surprise() -> Error {
    unreadable("the JSON does not go on as it starts")
}

pub(super) struct PartReader<'a> {
    table: &'a JsonTable,
    part: usize,
    text: Text,
    ending: Ending,
    schema: SchemaRef,
    /// By the name of each of the table's columns, its place in `schema`, or else the one after the last.
    columns: HashMap<&'a str, usize>,
    /// By the scanner's number for a name, where its column starts among a batch's views.
    places: Vec<usize>,
    /// The most rows of a batch.
    room: usize,
    wanted: Option<VecDeque<u32>>,
    scanner: Scanner,
    position: usize,
    next: Next,
    next_row: u32,
    /// `None` unless it reads all rows, and has not ended.
    notes: Option<Notes>,
}

impl<'a> PartReader<'a> {
    pub fn new(
        table: &'a JsonTable,
        part: usize,
        (offset, bytes, ending): (u64, Bytes, Ending),
        columns: &[usize],
        wanted: Option<Vec<u32>>,
    ) -> Result<PartReader<'a>> {
        let names = table.schema.fields().iter().map(|field| field.name().as_str());
        let place = |column| columns.binary_search(&column).unwrap_or(columns.len());
        Ok(PartReader {
            table,
            part,
            text: Text::from_utf8(bytes).map_err(|_| surprise())?,
            ending,
            schema: Arc::new(table.schema.project(columns)?),
            columns: names.zip((0..).map(place)).collect(),
            places: Vec::new(),
            room: (1 + BATCH_CELLS / columns.len().max(1))
                .min(wanted.as_ref().map_or(usize::MAX, Vec::len)),
            notes: wanted.is_none().then(|| Notes { offset, index: Index::new(table.stride) }),
            wanted: wanted.map(VecDeque::from),
            scanner: Scanner::default(),
            position: 0,
            next: table.next,
            next_row: 0,
        })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (width, room) = (self.schema.fields().len(), self.room);
        // A column after the other, and then one for all that are not read. No value is empty, so
        // a view of zero is a NULL.
        let mut views = vec![0; (width + 1) * room];
        let rows = fill(self, &mut views).ok_or_else(surprise)?;
        if rows == 0 {
            return self.finish().map(|()| None);
        }
        let all = ScalarBuffer::from(views);
        let array = |column: usize| {
            let views = all.slice(column * room, rows);
            let valid = || BooleanBuffer::collect_bool(rows, |row| views[row] as u32 != 0);
            let nulls =
                views.iter().any(|&view| view as u32 == 0).then(|| NullBuffer::new(valid()));
            Arc::new(self.text.strings(views, Vec::new(), nulls)) as ArrayRef
        };
        batch_of(self.schema.clone(), (0..width).map(array).collect(), rows).map(Some)
    }

    /// Moves on to the next record, or to the end.
    #[inline(always)]
    fn finds_a_record(&mut self) -> Option<bool> {
        while let Some(&byte) = self.text.bytes().get(self.position) {
            match self.next.take(byte)? {
                Found::Other(next) => (self.next, self.position) = (next, self.position + 1),
                Found::Record(next) => {
                    self.next = next;
                    return Some(true);
                }
            }
        }
        Some(false)
    }

    /// Puts each cell at its column's place in `views`, if that has one.
    #[inline(always)]
    fn read_record(&mut self, views: &mut [[u8; 16]]) -> Option<()> {
        let (text, start) = (self.text.bytes(), self.position);
        self.notes.iter_mut().for_each(|notes| notes.index.note(self.next_row, start));
        self.next_row += 1;
        loop {
            let places = self.places.as_slice();
            self.position = self.scanner.record(
                text,
                start,
                #[inline(always)]
                |name, value| {
                    if let Some(view) = places.get(name).and_then(|&place| views.get_mut(place)) {
                        let end =
                            select_unpredictable(text[value.start] == b'n', value.start, value.end);
                        *view = view_of(text, 0, value.start..end).to_array();
                    }
                },
            )?;
            if self.places.len() == self.scanner.names.len() {
                return Some(());
            }
            // The record has a name whose place was not known yet, and is read again.
            for name in &self.scanner.names[self.places.len()..] {
                self.places.push(self.columns.get(name.as_str())? * self.room);
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        let Some(Notes { offset, index }) = self.notes.take() else { return Ok(()) };
        let is_sound = match self.ending {
            Ending::BeforeARecord => self.next == self.table.next,
            Ending::OfTheFile => self.next.may_be_the_end() || self.text.bytes().is_empty(),
            Ending::Checked => true,
        };
        is_sound.then_some(()).ok_or_else(surprise)?;
        let index = index.finish(self.next_row, self.position);
        self.table.notes.of(self.part).get_or_init(|| Notes { offset, index });
        Ok(())
    }
}

/// Reads the next wanted records into `views`, and returns their number.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn fill(reader: &mut PartReader, views: &mut [u128]) -> Option<usize> {
    let (views, mut rows) = (bytemuck::cast_slice_mut::<_, [u8; 16]>(views), 0);
    while rows < reader.room
        && !reader.wanted.as_ref().is_some_and(VecDeque::is_empty)
        && reader.finds_a_record()?
    {
        let row = reader.next_row;
        let is_wanted =
            (reader.wanted.as_mut()).is_none_or(|it| it.pop_front_if(|it| *it == row).is_some());
        reader.read_record(if is_wanted { &mut views[rows..] } else { &mut [] })?;
        rows += usize::from(is_wanted);
    }
    Some(rows)
}
