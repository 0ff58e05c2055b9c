//! Rows given in a request, as a table. Each cell stays the JSON text that the caller wrote.

use std::fmt;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use diffgate_engine::{Annotation, MemoryTable, Side, Table};
use diffgate_files::Workspace;
use diffgate_support::{ErrorKind, Reservation, Result, Use};
use serde::Deserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{PinnedSource, Shape, Source, Surroundings};
use crate::omissions::SetAside;
use crate::result::Input;
use crate::{FieldError, Reads};

const MOST_COLUMNS: usize = 50_000;
const BATCH_ROWS: usize = 4096;
/// A column's field and its array. Its cells are reserved with the request.
const COLUMN_BYTES: usize = 1 << 10;

/// Only the job makes a table of it, so that a submit takes no memory for each column.
pub(crate) struct Inline {
    columns: Vec<String>,
    rows: Box<RawValue>,
}

struct InlineTable {
    table: Arc<dyn Table>,
    _room: Reservation,
}

impl Inline {
    /// An error's pointer starts at the side.
    pub fn new(columns: &[String], rows: &RawValue) -> Result<Inline, FieldError> {
        if !(1..=MOST_COLUMNS).contains(&columns.len()) {
            let detail = format!("must name 1 to {MOST_COLUMNS} columns");
            return Err(FieldError { pointer: "/columns".into(), detail });
        }
        for_each_row(rows, columns.len(), |_| {})?;
        Ok(Inline { columns: columns.to_vec(), rows: rows.to_owned() })
    }

    fn into_table(self) -> Result<MemoryTable> {
        let field = |name| Annotation::LooseJson.put_on(Field::new(name, DataType::Utf8, true));
        let schema = Arc::new(Schema::new(Vec::from_iter(self.columns.iter().map(field))));
        let mut columns =
            Vec::from_iter(self.columns.iter().map(|_| StringBuilder::with_capacity(0, 0)));
        let finish = |columns: &mut [StringBuilder]| {
            let arrays = columns.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
            RecordBatch::try_new(schema.clone(), arrays.collect())
        };
        let mut batches = Vec::new();
        let read = for_each_row(&self.rows, columns.len(), |cells| {
            if columns[0].len() == BATCH_ROWS {
                batches.push(finish(&mut columns));
            }
            for (column, cell) in columns.iter_mut().zip(cells) {
                column.append_option(cell.map(RawValue::get));
            }
        });
        read.map_err(|_| ErrorKind::Internal.error("the rows were not checked. Please report it"))?;
        batches.push(finish(&mut columns));
        let batches = batches.into_iter().collect::<Result<_, _>>()?;
        Ok(MemoryTable::new(schema, batches))
    }
}

impl Source for Inline {
    fn note_reads(&self, _: &mut Reads) {}

    fn pin(
        self: Box<Self>,
        _: &Shape,
        around: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>> {
        let resources = &around.workspace.resources;
        let _room = resources.reserve(Use::Opening, self.columns.len() * COLUMN_BYTES)?;
        Ok(Some(Box::new(InlineTable { table: Arc::new(self.into_table()?), _room })))
    }
}

impl PinnedSource for InlineTable {
    fn open(&mut self, _: bool, _: &Arc<Workspace>) -> Result<Side> {
        Ok(Side::whole(self.table.clone()))
    }

    fn describe(&self) -> Input {
        Input::new("inline")
    }

    fn set_aside(&self) -> Vec<SetAside> {
        Vec::new()
    }
}

type Row<'r> = Vec<Option<&'r RawValue>>;

fn for_each_row(rows: &RawValue, width: usize, each: impl FnMut(Row)) -> Result<(), FieldError> {
    let mut visitor = RowVisitor { width, each, row: None };
    let read = serde_json::Deserializer::from_str(rows.get()).deserialize_seq(&mut visitor);
    read.map_err(|_| FieldError {
        pointer: visitor.row.map_or("/rows".into(), |row| format!("/rows/{row}")),
        detail: format!(
            "`rows` must be an array of rows, each an array with one value for each column ({width})"
        ),
    })
}

struct RowVisitor<F> {
    width: usize,
    each: F,
    /// The row being read.
    row: Option<usize>,
}

impl<'de, F: FnMut(Row)> Visitor<'de> for &mut RowVisitor<F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut rows: S) -> Result<(), S::Error> {
        for row in 0.. {
            self.row = Some(row);
            let Some(cells) = rows.next_element::<Row>()? else { break };
            if cells.len() != self.width {
                return Err(S::Error::invalid_length(cells.len(), &self));
            }
            (self.each)(cells);
        }
        Ok(())
    }
}
