//! JSON Lines and JSON arrays. Each object is a row, and each cell stays the text that it was.
//!
//! Any record may bring a new column, which only a survey of the whole file can rule out. That would
//! be a second pass, so a large file is first taken to go on as it starts. Its table is then only
//! *foreseen*: a read fails at a new name or any other surprise, and the caller must have it
//! [`surveyed`](JsonTable::surveyed) unless reading all of it has proven it.

mod faults;
mod foresight;
mod frame;
mod layouts;
mod non_finite;
mod records;
mod rows;
mod scanner;
mod survey;

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::OnceLock;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Annotation, Batches, Table};
use diffgate_support::Result;

use self::foresight::{Cut, Foresight, MOST_STRETCHES};
use self::frame::Next;
use self::layouts::Layout;
use self::rows::{Ending, Notes, PartReader, surprise};
use self::survey::{Outcome, Survey, survey};
use crate::MAX_RECORD_BYTES;
use crate::index::{ByPart, Index};
use crate::object::Object;
use crate::omission::{Omission, Reader};
use crate::unpack::Content;

const LOCAL_PART_BYTES: u64 = 1 << 20;
const REMOTE_PART_BYTES: u64 = 4 << 20;
/// Looking at the first and the last of fewer parts would save little.
const LEAST_FORESEEN_PARTS: u64 = 4;

pub(crate) struct JsonTable {
    content: Content,
    schema: SchemaRef,
    parts: Parts,
    part_bytes: u64,
    /// What may come at the start of each part.
    next: Next,
    stride: usize,
    /// For each part that has been read to its end.
    notes: ByPart<OnceLock<Notes>>,
}

enum Parts {
    Surveyed(Vec<Range<u64>>),
    Foreseen(Foresight),
}

/// The file as one object for each row. `records` is the caller's pointer to them.
pub(crate) fn rows_of(
    content: Content,
    records: Option<&str>,
    omissions: &mut Vec<(Omission, u64)>,
) -> Result<Content> {
    Ok(match records {
        Some("") => content,
        Some(pointer) => {
            let whole = content.whole()?;
            let once_more = |error| match non_finite::quoted(&whole)? {
                quoted if quoted.size > whole.size => records::at(&quoted, pointer),
                _ => Err(error),
            };
            records::at(&whole, pointer).or_else(once_more)?.into()
        }
        None => match layouts::of(&content.reaching(MAX_RECORD_BYTES + 1)?)? {
            Layout::Rows => content,
            Layout::Rewritten(rows) => rows.into(),
            Layout::Wrapper(pointer) => {
                omissions.push((Omission::OneRecord { pointer }, 1));
                content
            }
        },
    })
}

impl JsonTable {
    pub fn open(content: Content) -> Result<JsonTable> {
        let is_remote = content.reaching(0)?.remote().is_some();
        JsonTable::open_in_parts_of(
            if is_remote { REMOTE_PART_BYTES } else { LOCAL_PART_BYTES },
            content,
        )
    }

    fn open_in_parts_of(part_bytes: u64, content: Content) -> Result<JsonTable> {
        let head = content.reaching(part_bytes + 2 * MAX_RECORD_BYTES)?;
        if head.size >= LEAST_FORESEEN_PARTS * part_bytes
            && let Ok(Outcome::Sound(start)) = survey(&head, part_bytes, part_bytes)
            && let Some(foresight) = Foresight::new(&head, &start, part_bytes)?
        {
            let table = JsonTable::new(
                content.clone(),
                &head,
                &start,
                Parts::Foreseen(foresight),
                part_bytes,
            );
            // A file that has grown for long has its new columns at its end.
            let ends_as_it_starts = || {
                let last = table.read(table.parts() - 1, &[], None);
                last.is_ok_and(|mut batches| batches.all(|batch| batch.is_ok()))
            };
            if matches!(content, Content::Unpacking(_)) || ends_as_it_starts() {
                return Ok(table);
            }
        }
        JsonTable::by_a_survey(content.whole()?, part_bytes)
    }

    pub fn is_foreseen(&self) -> bool {
        matches!(self.parts, Parts::Foreseen(_))
    }

    /// The table to read in its place, unless it is known to be right.
    pub fn surveyed(&self) -> Result<Option<JsonTable>> {
        let is_read = |part| self.notes.of(part).get().is_some();
        if !self.is_foreseen() || (0..self.parts()).all(is_read) {
            return Ok(None);
        }
        JsonTable::by_a_survey(self.content.whole()?, self.part_bytes).map(Some)
    }

    fn by_a_survey(object: Object, part_bytes: u64) -> Result<JsonTable> {
        match survey(&object, part_bytes, u64::MAX)? {
            Outcome::Sound(mut survey) => {
                let parts = Parts::Surveyed(std::mem::take(&mut survey.parts));
                Ok(JsonTable::new(object.clone().into(), &object, &survey, parts, part_bytes))
            }
            Outcome::HasANonFiniteNumber(fault) => {
                let quoted = Some(non_finite::quoted(&object)?).filter(|it| it.size > object.size);
                JsonTable::by_a_survey(quoted.ok_or(fault)?, part_bytes)
            }
        }
    }

    fn new(
        content: Content,
        head: &Object,
        survey: &Survey,
        parts: Parts,
        part_bytes: u64,
    ) -> JsonTable {
        let field = |name| Annotation::LooseJson.put_on(Field::new(name, DataType::Utf8View, true));
        let schema = Schema::new(Vec::from_iter(survey.scanner.names.iter().map(field)));
        JsonTable {
            schema: head.workspace.shared(schema.into()),
            parts,
            part_bytes,
            next: survey.next.at_a_record(),
            stride: Index::stride(content.likely_size()).min(part_bytes as usize / 4),
            notes: ByPart::new(),
            content,
        }
    }

    fn reader(
        &self,
        part: usize,
        columns: &[usize],
        rows: Option<&[u32]>,
    ) -> Result<PartReader<'_>> {
        let object = match &self.parts {
            Parts::Surveyed(_) => self.content.whole()?,
            Parts::Foreseen(foresight) => foresight.object_for(&self.content, part)?,
        };
        let (notes, mut rows) = (self.notes.of(part), rows.map(<[u32]>::to_vec));
        let (offset, bytes, ending) = match (rows.as_mut().zip(notes.get()), &self.parts) {
            (Some((rows, Notes { offset, index })), _) => {
                let stretches;
                (stretches, *rows) = index.stretches(rows);
                (*offset, object.read_stretches(*offset, &stretches)?, Ending::Checked)
            }
            (None, Parts::Surveyed(parts)) => {
                (parts[part].start, object.read(parts[part].clone())?, Ending::Checked)
            }
            (None, Parts::Foreseen(foresight)) => {
                if let Some(remote) = object.remote() {
                    let ahead = remote.parts_to_prefetch(part, self.parts());
                    ahead.for_each(|later| remote.prefetch(foresight.likely_range(&object, later)));
                }
                let Cut { offset, bytes, ends_the_file } =
                    foresight.cut(&object, part)?.ok_or_else(surprise)?;
                (
                    offset,
                    bytes,
                    if ends_the_file { Ending::OfTheFile } else { Ending::BeforeARecord },
                )
            }
        };
        PartReader::new(self, part, (offset, bytes, ending), columns, rows)
    }
}

impl Reader for JsonTable {
    /// Every cell stays the text that it was.
    fn omissions(&self) -> Vec<(Omission, u64)> {
        Vec::new()
    }
}

impl Table for JsonTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        match &self.parts {
            Parts::Surveyed(parts) => parts.len(),
            Parts::Foreseen(foresight) => foresight.parts_in(self.content.size_up_to(u64::MAX)),
        }
    }

    fn has_part(&self, part: usize) -> bool {
        match &self.parts {
            Parts::Surveyed(parts) => part < parts.len(),
            Parts::Foreseen(foresight) => foresight.has(&self.content, part),
        }
    }

    fn likely_parts(&self) -> usize {
        match &self.parts {
            Parts::Surveyed(parts) => parts.len(),
            Parts::Foreseen(foresight) => foresight.parts_in(self.content.likely_size()),
        }
    }

    /// A part's text, and a batch of its cells.
    fn held_by_a_read(&self) -> usize {
        let longest = match &self.parts {
            Parts::Surveyed(parts) => parts.iter().map(|part| part.end - part.start).max(),
            Parts::Foreseen(_) => Some(MOST_STRETCHES * self.part_bytes),
        };
        2 * longest.unwrap_or(0) as usize
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let mut reader = self.reader(part, columns, rows)?;
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}
