//! Rows as the stages pass them around.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringViewArray, UInt32Array};
use arrow_schema::{DataType, Schema};
use arrow_select::take::take;

use crate::Result;

/// Some consecutive rows of a read. Only the columns that were asked for are there.
#[derive(Clone)]
pub(crate) struct Batch {
    pub rows: usize,
    pub columns: Vec<Option<ArrayRef>>,
}

impl Batch {
    pub fn column(&self, index: usize) -> &ArrayRef {
        self.columns[index].as_ref().expect("a stage reads only the columns that it asked for")
    }

    pub fn map(
        &self,
        rows: usize,
        change: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<Batch> {
        let columns = self.columns.iter().map(|column| column.as_ref().map(&change).transpose());
        Ok(Batch { rows, columns: columns.collect::<Result<_>>()? })
    }

    /// About how much memory each row would take on its own.
    pub fn row_bytes(&self) -> Vec<usize> {
        let mut bytes = vec![0; self.rows];
        let mut in_every_row = 0;
        for column in self.columns.iter().flatten() {
            let views = (column.as_string_view_opt().map(|texts| texts.views()))
                .or_else(|| column.as_binary_view_opt().map(|binaries| binaries.views()));
            match views {
                Some(views) => {
                    in_every_row += size_of::<u128>();
                    bytes
                        .iter_mut()
                        .zip(views)
                        .for_each(|(sum, &view)| *sum += view as u32 as usize);
                }
                None => in_every_row += column.get_buffer_memory_size() / self.rows.max(1),
            }
        }
        bytes.iter_mut().for_each(|sum| *sum += in_every_row);
        bytes
    }

    /// The rows at `wanted`, in the very types of `schema`, and so with no dictionary.
    pub fn take(&self, schema: &Schema, wanted: impl Iterator<Item = u32>) -> Result<Batch> {
        let wanted = UInt32Array::from_iter_values(wanted);
        let taken = |column: &ArrayRef, of_type: &DataType| {
            let taken = take(column, &wanted, None)?;
            let Some(dictionary) = taken.as_any_dictionary_opt() else { return Ok(taken) };
            match dictionary.values().as_string_opt::<i32>() {
                Some(texts) if *of_type == DataType::Utf8View => {
                    take(&StringViewArray::from(texts), dictionary.keys(), None)
                }
                _ => take(dictionary.values(), dictionary.keys(), None),
            }
        };
        let columns = (self.columns.iter().zip(schema.fields())).map(|(column, field)| {
            column.as_ref().map(|it| taken(it, field.data_type())).transpose()
        });
        Ok(Batch { rows: wanted.len(), columns: columns.collect::<Result<_, _>>()? })
    }

    /// A copy that no longer holds on to the pages that it was cut from.
    pub fn detached(&self) -> Result<Batch> {
        self.map(self.rows, |column| {
            Ok(match column.data_type() {
                DataType::Utf8View => Arc::new(column.as_string_view().gc()),
                DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
                _ => column.clone(),
            })
        })
    }
}
