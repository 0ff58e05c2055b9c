//! A pandas range index. pandas writes an evenly spaced index into the footer, and not as a column.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Batches, Footprint, Table, as_recovered};
use diffgate_support::Result;
use serde_json::Value as Json;

/// What pandas calls an index with no name, where it does write it as a column.
pub(crate) const UNNAMED: &str = "__index_level_0__";

#[derive(Clone, PartialEq)]
pub(crate) struct RangeIndex {
    pub name: Option<String>,
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl RangeIndex {
    /// From the metadata called `pandas`.
    pub fn parse(metadata: &str) -> Option<RangeIndex> {
        let metadata: Json = serde_json::from_str(metadata).ok()?;
        let index =
            metadata["index_columns"].as_array()?.iter().find(|it| it["kind"] == "range")?;
        let name = match &index["name"] {
            Json::Null => None,
            Json::String(name) => Some(name.clone()),
            other => Some(other.to_string()),
        };
        let [start, stop, step] = ["start", "stop", "step"].map(|it| index[it].as_i64());
        Some(RangeIndex { name, start: start?, stop: stop?, step: step.filter(|&it| it != 0)? })
    }

    pub fn rows(&self) -> u128 {
        let span =
            (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        (span.max(0) as u128).div_ceil(self.step.unsigned_abs().into())
    }
}

/// A table, with its index as a last column.
pub(crate) struct WithIndex {
    table: Arc<dyn Table>,
    schema: SchemaRef,
    index: RangeIndex,
    /// For each part, the rows before it.
    rows_before: Vec<usize>,
}

impl WithIndex {
    pub fn new(table: Arc<dyn Table>, index: RangeIndex) -> WithIndex {
        let mut fields = table.schema().fields().to_vec();
        let name = index.name.as_deref().filter(|name| fields.iter().all(|it| it.name() != name));
        fields
            .push(as_recovered(Field::new(name.unwrap_or(UNNAMED), DataType::Int64, true)).into());
        let rows_before = (0..table.parts()).scan(0, |rows, part| {
            Some(std::mem::replace(rows, *rows + table.rows_in(part).unwrap_or(0)))
        });
        let rows_before = rows_before.collect();
        WithIndex { table, schema: Arc::new(Schema::new(fields)), index, rows_before }
    }

    fn index_column(&self) -> usize {
        self.schema.fields().len() - 1
    }
}

impl Table for WithIndex {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.table.parts()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        self.table.rows_in(part)
    }

    fn footprint(&self, column: usize) -> Footprint {
        match column == self.index_column() {
            true => Footprint { held: 0, per_row: size_of::<i64>() },
            false => self.table.footprint(column),
        }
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
        let Some(written) = columns.strip_suffix(&[self.index_column()]) else {
            return self.table.read(part, columns, rows);
        };
        let value = move |nth: usize| {
            let row = self.rows_before[part] + rows.map_or(nth, |rows| rows[nth] as usize);
            // Only the product can overflow, and the sum then wraps back.
            self.index.start.wrapping_add(self.index.step.wrapping_mul(row as i64))
        };
        let mut given = 0;
        Ok(Box::new(self.table.read(part, written, rows)?.map(move |batch| {
            let (_, mut arrays, count) = batch?.into_parts();
            arrays.push(Arc::new(Int64Array::from_iter_values((given..given + count).map(value))));
            given += count;
            crate::unnamed_batch(arrays, count)
        })))
    }
}
