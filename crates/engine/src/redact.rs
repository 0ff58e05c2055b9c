//! Keeping the values of some columns out of the listed rows, and out of all that is found.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::pairing::Pairing;
use crate::plan::Pair;
use crate::*;

/// Stands for every cell of a redacted column, NULL included.
pub const REDACTED: &str = "[redacted]";

pub(crate) struct Redaction {
    /// Each side's redacted columns, and its schema with text in their places.
    columns: [Vec<usize>; 2],
    pub schemas: [SchemaRef; 2],
}

impl Redaction {
    /// A name hides every pair that has a column like it, so that a doubt never shows a value.
    pub fn new(names: &[String], pairing: &Pairing, schemas: &[SchemaRef; 2]) -> Result<Redaction> {
        names.iter().try_for_each(|name| pairing.find(name, "redact").map(drop))?;
        let names = HashSet::<_>::from_iter(names.iter().map(|name| loose_name(name)));
        let is_named =
            |field: &Field| !names.is_empty() && names.contains(&loose_name(field.name()));
        let pairs = pairing.columns.iter();
        let pairs = pairs.filter(|pair| pairing.fields(pair).into_iter().flatten().any(is_named));
        let columns =
            [A, B].map(|side| Vec::from_iter(pairs.clone().filter_map(|it| it.positions[side])));
        let schemas = [A, B].map(|side| {
            let mut fields = schemas[side].fields().to_vec();
            for &at in &columns[side] {
                fields[at] = Arc::new(Field::new(fields[at].name(), DataType::Utf8, true));
            }
            Arc::new(Schema::new(fields))
        });
        Ok(Redaction { columns, schemas })
    }

    pub fn hides(&self, pair: &Pair) -> bool {
        [A, B].into_iter().any(|side| {
            pair.columns[side].as_ref().is_some_and(|it| self.columns[side].contains(&it.index))
        })
    }

    pub fn names(&self) -> [Vec<String>; 2] {
        [A, B].map(|side| {
            self.columns[side]
                .iter()
                .map(|&at| self.schemas[side].field(at).name().clone())
                .collect()
        })
    }

    /// Replaces their cells.
    pub fn apply(&self, mut rows: Rows) -> Result<Rows> {
        for side in [A, B].into_iter().filter(|&side| !self.columns[side].is_empty()) {
            let Some(NumberedRows { batch, numbers }) = &mut rows.sides[side] else { continue };
            let blanks: ArrayRef = Arc::new(StringArray::from(vec![REDACTED; numbers.len()]));
            let mut arrays = batch.columns().to_vec();
            self.columns[side].iter().for_each(|&at| arrays[at] = blanks.clone());
            *batch = batch_of(self.schemas[side].clone(), arrays, numbers.len())?;
        }
        Ok(rows)
    }
}
