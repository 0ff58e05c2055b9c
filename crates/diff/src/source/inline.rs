//! Rows given in a request, as a table. Each cell stays the JSON text that the caller wrote.

use std::fmt;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Annotation, MemoryTable, Side, Table};
use diffgate_files::Workspace;
use diffgate_support::Result;
use serde::Deserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{PinnedSource, Shape, Source, Surroundings};
use crate::omissions::SetAside;
use crate::result::Input;
use crate::{FieldError, Reads};

const MOST_COLUMNS: usize = 50_000;
const BATCH_ROWS: usize = 4096;

pub(crate) struct Inline(Arc<dyn Table>);

impl Inline {
    /// An error's pointer starts at the side.
    pub fn new(columns: &[String], rows: &RawValue) -> Result<Inline, FieldError> {
        table(columns, rows).map(Inline)
    }
}

impl Source for Inline {
    fn note_reads(&self, _: &mut Reads) {}

    fn pin(self: Box<Self>, _: &Shape, _: Surroundings) -> Result<Option<Box<dyn PinnedSource>>> {
        Ok(Some(self))
    }
}

impl PinnedSource for Inline {
    fn open(&mut self, _: bool, _: &Arc<Workspace>) -> Result<Side> {
        Ok(Side::whole(self.0.clone()))
    }

    fn describe(&self) -> Input {
        Input::new("inline")
    }

    fn set_aside(&self) -> Vec<SetAside> {
        Vec::new()
    }
}

fn table(columns: &[String], rows: &RawValue) -> Result<Arc<dyn Table>, FieldError> {
    if !(1..=MOST_COLUMNS).contains(&columns.len()) {
        let detail = format!("must name 1 to {MOST_COLUMNS} columns");
        return Err(FieldError { pointer: "/columns".into(), detail });
    }
    let field = |name| Annotation::LooseJson.put_on(Field::new(name, DataType::Utf8, true));
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    let mut reader = Reader { schema: schema.clone(), row: None };
    match serde_json::Deserializer::from_str(rows.get()).deserialize_seq(&mut reader) {
        Ok(batches) => Ok(Arc::new(MemoryTable::new(schema, batches))),
        Err(_) => Err(FieldError {
            pointer: reader.row.map_or("/rows".into(), |row| format!("/rows/{row}")),
            detail: format!(
                "`rows` must be an array of rows, each an array with one value for each column ({})",
                columns.len()
            ),
        }),
    }
}

struct Reader {
    schema: SchemaRef,
    /// The row being read.
    row: Option<usize>,
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Vec<RecordBatch>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut rows: S) -> Result<Self::Value, S::Error> {
        let mut columns: Vec<_> =
            self.schema.fields().iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
        let mut batches = Vec::new();
        for row in 0.. {
            self.row = Some(row);
            let cells: Option<Vec<Option<&RawValue>>> = rows.next_element()?;
            if cells.is_none() || (row > 0 && row % BATCH_ROWS == 0) {
                let arrays = columns.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
                let batch = RecordBatch::try_new(self.schema.clone(), arrays.collect());
                batches.push(batch.map_err(S::Error::custom)?);
            }
            let Some(cells) = cells else { break };
            if cells.len() != columns.len() {
                return Err(S::Error::invalid_length(cells.len(), &self));
            }
            for (column, cell) in columns.iter_mut().zip(cells) {
                column.append_option(cell.map(RawValue::get));
            }
        }
        Ok(batches)
    }
}
