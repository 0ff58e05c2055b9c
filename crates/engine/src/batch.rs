//! Rows as the stages pass them around.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringViewArray, UInt32Array};
use arrow_schema::{DataType, Schema};
use arrow_select::concat::concat;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use arrow_select::take::take;

use crate::Result;

/// About what an array takes beside its cells.
const ARRAY_BYTES: usize = 512;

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

    pub fn if_whole(self) -> Option<Batch> {
        self.columns.iter().all(Option::is_some).then_some(self)
    }

    /// Joins batches of the same columns, of which there is at least one.
    pub fn concat(batches: &[Batch]) -> Result<Batch> {
        let joined = |column: usize| {
            let arrays = batches.iter().map(|batch| batch.columns[column].as_deref());
            arrays.collect::<Option<Vec<_>>>().map(|arrays| concat(&arrays)).transpose()
        };
        let columns = (0..batches[0].columns.len()).map(joined).collect::<Result<_, _>>()?;
        Ok(Batch { rows: batches.iter().map(|batch| batch.rows).sum(), columns })
    }

    pub fn map(
        &self,
        rows: usize,
        change: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<Batch> {
        let columns = self.columns.iter().map(|column| column.as_ref().map(&change).transpose());
        Ok(Batch { rows, columns: columns.collect::<Result<_>>()? })
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        let slice =
            |column: &Option<ArrayRef>| Some(column.as_ref()?.slice(rows.start, rows.len()));
        Batch { rows: rows.len(), columns: self.columns.iter().map(slice).collect() }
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

    /// About what it takes beside its cells, however few they are.
    pub fn overhead_bytes(&self) -> usize {
        self.columns.len() * ARRAY_BYTES
    }

    /// The rows at `wanted`, in the very types of `schema`, and so with no dictionary.
    pub fn take(&self, schema: &Schema, wanted: impl Iterator<Item = u32>) -> Result<Batch> {
        let wanted = UInt32Array::from_iter_values(wanted);
        let taken = |column: &ArrayRef, of_type: &DataType| {
            let taken = take(column, &wanted, None)?;
            let Some(dictionary) = taken.as_any_dictionary_opt() else { return Ok(taken) };
            if *of_type != DataType::Utf8View || *dictionary.values().data_type() != DataType::Utf8
            {
                return take(dictionary.values(), dictionary.keys(), None);
            }
            // Few rows are taken as a rule, and a dictionary may be long.
            let used = garbage_collect_any_dictionary(dictionary)?;
            let used = used.as_any_dictionary();
            take(&StringViewArray::from(used.values().as_string::<i32>()), used.keys(), None)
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

/// The memory that some batches hold between them: those of one part share pages and dictionaries.
#[derive(Default)]
pub(crate) struct SharedBytes {
    /// For each allocation, how many arrays point into it.
    holders: HashMap<Allocation, usize>,
    total: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Allocation {
    address: usize,
    bytes: usize,
}

impl SharedBytes {
    pub fn add(&mut self, batch: &Batch) {
        self.total += batch.overhead_bytes();
        for allocation in allocations(batch) {
            let holders = self.holders.entry(allocation).or_default();
            self.total += if *holders == 0 { allocation.bytes } else { 0 };
            *holders += 1;
        }
    }

    pub fn remove(&mut self, batch: &Batch) {
        self.total -= batch.overhead_bytes();
        for allocation in allocations(batch) {
            match self.holders.get_mut(&allocation) {
                Some(holders @ 2..) => *holders -= 1,
                _ => self.total -= self.holders.remove(&allocation).map_or(0, |_| allocation.bytes),
            }
        }
    }

    pub fn total(&self) -> usize {
        self.total
    }
}

fn allocations(batch: &Batch) -> Vec<Allocation> {
    let mut arrays: Vec<_> = batch.columns.iter().flatten().map(Array::to_data).collect();
    let mut found = Vec::new();
    while let Some(array) = arrays.pop() {
        let buffers = array.buffers().iter().chain(array.nulls().map(|nulls| nulls.buffer()));
        found.extend(
            buffers
                .map(|it| Allocation { address: it.data_ptr().addr().get(), bytes: it.capacity() }),
        );
        arrays.extend_from_slice(array.child_data());
    }
    found
}
