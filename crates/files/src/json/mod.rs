//! JSON Lines and JSON arrays. Each object is a row, and each cell stays the text that it was.
//!
//! Any record may bring a new column, so opening the file reads all of it.

mod non_finite;
mod records;

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, StringViewBuilder};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Annotation, Batches, Table, batch_of};
use diffgate_support::Result;

use self::records::{Record, Stop, unreadable};
use crate::MAX_COLUMNS;
use crate::object::Object;
use crate::omission::{Omission, Reader};

const PART_BYTES: u64 = 1 << 20;
const BATCH_CELLS: usize = 16 << 10;

pub(crate) struct JsonTable {
    object: Object,
    schema: SchemaRef,
    parts: Vec<Part>,
}

struct Part {
    /// From the start of its first record to the end of its last.
    bytes: Range<u64>,
    rows: usize,
}

impl JsonTable {
    pub fn open(object: Object) -> Result<JsonTable> {
        JsonTable::open_in_parts_of(PART_BYTES, object)
    }

    fn open_in_parts_of(part_bytes: u64, object: Object) -> Result<JsonTable> {
        // For each name, its column and the start of the last record that had it.
        let mut columns: HashMap<String, (usize, u64)> = HashMap::new();
        let mut parts: Vec<Part> = Vec::new();
        let stop = records::for_each(&object, part_bytes, |bytes, Record(members)| {
            for (name, value) in members {
                match columns.get_mut(&*name) {
                    Some((_, last)) if *last == bytes.start => {
                        return Err(unreadable(format_args!("the record has {name:?} twice")));
                    }
                    Some((_, last)) => *last = bytes.start,
                    None => drop(columns.insert(name.into_owned(), (columns.len(), bytes.start))),
                }
                records::check_nesting(value.get())?;
            }
            match parts.last_mut().filter(|last| last.bytes.end - last.bytes.start < part_bytes) {
                Some(last) => (last.bytes.end, last.rows) = (bytes.end, last.rows + 1),
                None => parts.push(Part { bytes, rows: 1 }),
            }
            (columns.len() <= MAX_COLUMNS)
                .then_some(())
                .ok_or_else(|| unreadable("there are more than 50,000 columns, the limit"))
        })?;
        if let Stop::AtANonFiniteNumber(fault) = stop {
            let quoted = Some(non_finite::quoted(&object)?).filter(|it| it.size > object.size);
            return JsonTable::open_in_parts_of(part_bytes, quoted.ok_or(fault)?);
        }

        let mut names: Vec<_> = columns.into_iter().collect();
        names.sort_by_key(|(_, (column, _))| *column);
        let field = |(name, _): (String, _)| {
            Annotation::LooseJson.put_on(Field::new(name, DataType::Utf8View, true))
        };
        let schema = object
            .workspace
            .shared(Arc::new(Schema::new(names.into_iter().map(field).collect::<Vec<_>>())));
        Ok(JsonTable { object, schema, parts })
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
        self.parts.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.parts[part].rows)
    }

    /// A part's text, and its cells once more.
    fn held_by_a_read(&self) -> usize {
        2 * self.parts.iter().map(|part| part.bytes.end - part.bytes.start).max().unwrap_or(0)
            as usize
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        mut wanted: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let (text, all_rows) =
            (self.object.read(self.parts[part].bytes.clone())?, self.parts[part].rows as u32);
        let schema = Arc::new(self.schema.project(columns)?);
        let places: HashMap<&str, usize> =
            columns.iter().map(|&it| self.schema.field(it).name().as_str()).zip(0..).collect();
        let (mut position, mut next_row) = (0, 0);
        let mut next_batch = move || {
            let mut builders: Vec<_> =
                schema.fields().iter().map(|_| StringViewBuilder::with_capacity(0)).collect();
            let mut rows = 0;
            while next_row < all_rows
                && wanted != Some(&[])
                && rows <= BATCH_CELLS / places.len().max(1)
            {
                let Record(members) = self
                    .object
                    .decode("it again as JSON", || Ok(records::next(&text, &mut position)?))?;
                next_row += 1;
                match &mut wanted {
                    Some(wanted) if wanted[0] != next_row - 1 => continue,
                    Some(wanted) => *wanted = &wanted[1..],
                    None => {}
                }
                for (name, value) in members.iter().filter(|(_, value)| value.get() != "null") {
                    places
                        .get(&**name)
                        .inspect(|&&place| builders[place].append_value(value.get()));
                }
                rows += 1;
                builders
                    .iter_mut()
                    .filter(|it| it.len() < rows)
                    .for_each(StringViewBuilder::append_null);
            }
            let arrays = builders.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef).collect();
            (rows > 0).then(|| batch_of(schema.clone(), arrays, rows)).transpose()
        };
        Ok(Box::new(std::iter::from_fn(move || next_batch().transpose())))
    }
}
