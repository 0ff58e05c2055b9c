//! Reading stored rows back. Every call blocks.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use arrow_select::concat::concat_batches;
use diffgate_diff::result::{Listing, RowItem};
use diffgate_diff::{Code, DiffRequest, DiffResult, Layout, Problem};
use diffgate_engine::{Kind, Rows, Table, position_of};
use diffgate_support::Result;
use serde_json::value::RawValue;

use super::{FORMAT_VERSION, Manifest, Segment, file_name, segment};
use crate::store::Folder;

/// A page ends early once it is this large, so that one of long cells fits in memory.
const PAGE_BYTES: usize = 8 << 20;

/// What a segment of the first format is taken to hold, and what a column takes to decode or encode.
const UNKNOWN_SEGMENT_BYTES: usize = 5 << 20;
const COLUMN_BYTES: usize = 4 << 10;
const COLUMNS_AT_ONCE: usize = 1000;
/// Each read of a group walks the whole schema.
const MOST_GROUPS: usize = 8;

/// The rows of a job that has succeeded, with its request and its result.
pub struct StoredRows {
    pub(super) folder: Folder,
    pub(super) manifest: Manifest,
    pub request: Box<RawValue>,
    pub result: DiffResult,
}

/// The rows of a kind, or only the changed ones in which a column changed.
#[derive(Clone, Copy)]
pub struct Selection {
    pub kind: Kind,
    /// The position among the compared columns.
    pub column: Option<u32>,
}

impl From<Kind> for Selection {
    fn from(kind: Kind) -> Selection {
        Selection { kind, column: None }
    }
}

impl StoredRows {
    pub(crate) fn new(
        folder: Folder,
        manifest: Manifest,
        request: Box<RawValue>,
        result: DiffResult,
    ) -> Result<StoredRows, Problem> {
        if manifest.version > FORMAT_VERSION {
            let detail = "a later release of diffgate stored these rows. Ask one of its processes";
            return Err(Code::Unavailable.problem(detail));
        }
        Ok(StoredRows { folder, manifest, request, result })
    }

    pub fn layout(&self) -> &Layout {
        &self.manifest.layout
    }

    /// Whether any of `columns` is redacted. The first format does not say which are.
    pub(super) fn hides_any<'n>(&self, mut columns: impl Iterator<Item = &'n String>) -> bool {
        match &self.layout().redacted {
            Some(redacted) => columns.any(|name| redacted.contains(name)),
            None => DiffRequest::parse(self.request.get().as_bytes())
                .map_or(true, |request| request.redact.is_some_and(|names| !names.is_empty())),
        }
    }

    /// The position of a column among the compared ones.
    pub fn compared_column(&self, name: &str) -> Result<u32, Problem> {
        let names = &self.layout().compared;
        match position_of(name, names.iter().map(String::as_str).enumerate()) {
            Some(at) => Ok(at as u32),
            None => Err(Code::ColumnNotFound
                .problem(format!("`column` is {name:?}, but the compared columns are {names:?}"))),
        }
    }

    /// The exact count.
    pub fn total_count(&self, Selection { kind, column }: Selection) -> u64 {
        match column {
            Some(at) => self.result.columns[at as usize].changed_count,
            None => self.result.totals.count(kind),
        }
    }

    pub fn stored_count(&self, Selection { kind, column }: Selection) -> u64 {
        self.segments(kind).iter().map(|segment| segment.matching(column)).sum()
    }

    /// About what it takes to go through the rows, one segment at a time: its file, its pages and
    /// its arrays, beside a chunk of the answer.
    pub fn bytes_to_read(&self) -> usize {
        let largest = self.manifest.segments.iter().flatten().map(Segment::bytes).max();
        3 * largest.unwrap_or(0) + self.columns_of_both_sides() * COLUMN_BYTES + (1 << 20)
    }

    pub(super) fn columns_of_both_sides(&self) -> usize {
        self.layout().columns.iter().map(Vec::len).sum()
    }

    /// The same, with a page of `size` rows as JSON values, which are much larger than their cells.
    pub fn bytes_for_a_page(&self, size: u64) -> usize {
        let row = |segment: &Segment| segment.bytes() / segment.rows.max(1) as usize;
        let row = self.manifest.segments.iter().flatten().map(row).max().unwrap_or(0);
        self.bytes_to_read() + (16 * row * size as usize).min(2 * PAGE_BYTES)
    }

    /// Up to `size` rows from `offset`.
    pub fn page(&self, selection: Selection, offset: u64, size: u64) -> Result<Vec<RowItem>> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        'page: for rows in self.range(selection, offset, size) {
            let rows = rows?;
            for row in 0..rows.count() {
                let item = RowItem::new(self.layout(), &rows, row);
                bytes += item.weight();
                items.push(item);
                if bytes >= PAGE_BYTES {
                    break 'page;
                }
            }
        }
        Ok(items)
    }

    pub(super) fn segments(&self, kind: Kind) -> &[Segment] {
        &self.manifest.segments[kind as usize]
    }

    pub(super) fn range(
        &self,
        Selection { kind, column }: Selection,
        mut skip: u64,
        mut take: u64,
    ) -> impl Iterator<Item = Result<Rows>> {
        self.segments(kind).iter().enumerate().flat_map(move |(index, segment)| {
            let start = skip.min(segment.matching(column));
            let length = take.min(segment.matching(column) - start);
            (skip, take) = (skip - start, take - length);
            match length {
                0 => Vec::new(),
                _ => match self.read(kind, index, column, start as usize, length as usize) {
                    Ok(chunks) => chunks.into_iter().map(Ok).collect(),
                    Err(error) => vec![Err(error)],
                },
            }
        })
    }

    /// Some of one segment's matching rows.
    pub(super) fn read(
        &self,
        kind: Kind,
        index: usize,
        column: Option<u32>,
        start: usize,
        length: usize,
    ) -> Result<Vec<Rows>> {
        let file = self.folder.get(&file_name(kind, index))?;
        let table = diffgate_files::kept_table(file, self.segments(kind)[index].checksum)?;
        let columns: Vec<_> = (0..table.schema().fields().len()).collect();
        let mut wanted: Vec<u32> = (0..self.segments(kind)[index].rows as u32).collect();
        if let Some(column) = column {
            let mut changes = Vec::new();
            for batch in table.read(0, &columns[columns.len() - 1..], Some(&wanted))? {
                changes.extend(segment::changed_columns(&batch?)?);
            }
            wanted.retain(|&row| changes[row as usize].contains(&column));
        }
        let wanted: Vec<_> = wanted.into_iter().skip(start).take(length).collect();
        let batches = read_in_groups(&*table, &columns, &wanted)?;
        batches.iter().map(|batch| segment::unflatten(kind, self.layout(), batch)).collect()
    }
}

/// A column's decoder takes more memory than a wide segment's few cells, so not all run at once.
fn read_in_groups(table: &dyn Table, columns: &[usize], rows: &[u32]) -> Result<Vec<RecordBatch>> {
    let read = |columns| table.read(0, columns, Some(rows))?.collect::<Result<Vec<_>>>();
    if columns.len() <= COLUMNS_AT_ONCE {
        return read(columns);
    }
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for group in columns.chunks(COLUMNS_AT_ONCE.max(columns.len() / MOST_GROUPS)) {
        let batches = read(group)?;
        let Some(first) = batches.first() else { return Ok(Vec::new()) };
        fields.extend(first.schema_ref().fields().iter().cloned());
        arrays.extend(concat_batches(first.schema_ref(), &batches)?.into_parts().1);
    }
    Ok(vec![RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?])
}

impl Listing for StoredRows {
    fn count(&self, kind: Kind) -> u64 {
        self.stored_count(kind.into())
    }

    fn first(&self, kind: Kind, count: u64) -> Box<dyn Iterator<Item = Result<Rows>> + '_> {
        Box::new(self.range(kind.into(), 0, count))
    }
}

impl Segment {
    pub(super) fn bytes(&self) -> usize {
        self.bytes.unwrap_or(UNKNOWN_SEGMENT_BYTES)
    }

    fn matching(&self, column: Option<u32>) -> u64 {
        column.map_or(self.rows, |column| self.changes.get(&column).copied().unwrap_or(0))
    }
}
