//! A table of which some columns are turned into others as they are read.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};

use crate::{Batches, Footprint, Result, Table, unnamed_batch};

type Convert = Box<dyn Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync>;

pub struct Conversion {
    pub column: usize,
    /// What it becomes.
    pub field: Field,
    pub convert: Convert,
}

pub fn converted(table: Arc<dyn Table>, conversions: Vec<Conversion>) -> Arc<dyn Table> {
    if conversions.is_empty() {
        return table;
    }
    let mut fields = table.schema().fields().to_vec();
    let mut converts = Vec::from_iter(fields.iter().map(|_| None));
    for Conversion { column, field, convert } in conversions {
        (fields[column], converts[column]) = (field.into(), Some(convert));
    }
    Arc::new(Converted { table, schema: Schema::new(fields).into(), converts })
}

/// Its parts have no identity, since their cells are no longer those of the files.
struct Converted {
    table: Arc<dyn Table>,
    schema: SchemaRef,
    /// For each column.
    converts: Vec<Option<Convert>>,
}

impl Converted {
    fn convert(&self, columns: &[usize], batch: RecordBatch) -> Result<RecordBatch> {
        let (_, mut arrays, rows) = batch.into_parts();
        for (array, &column) in arrays.iter_mut().zip(columns) {
            if let Some(convert) = &self.converts[column] {
                *array = convert(array)?;
            }
        }
        unnamed_batch(arrays, rows)
    }
}

impl Table for Converted {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.table.parts()
    }

    fn has_part(&self, part: usize) -> bool {
        self.table.has_part(part)
    }

    fn likely_parts(&self) -> usize {
        self.table.likely_parts()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        self.table.rows_in(part)
    }

    fn footprint(&self, column: usize) -> Footprint {
        self.table.footprint(column)
    }

    fn held_by_a_read(&self) -> usize {
        self.table.held_by_a_read()
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let (batches, columns) = (self.table.read(part, columns, rows)?, columns.to_vec());
        Ok(Box::new(batches.map(move |batch| self.convert(&columns, batch?))))
    }
}
