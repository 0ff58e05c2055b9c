//! A pandas range index. pandas writes an evenly spaced index into the footer, and not as a column.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use diffgate_engine::{Batches, Footprint, Result, Table, as_recovered};
use serde_json::Value as Json;

use crate::file::File;
use crate::omission::{Omission, Omissions};

/// What pandas calls an index with no name, where it does write it as a column.
const UNNAMED: &str = "__index_level_0__";

#[derive(Clone, PartialEq)]
pub(crate) struct RangeIndex {
    name: Option<String>,
    start: i64,
    stop: i64,
    step: i64,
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

    fn rows(&self) -> u128 {
        let span =
            (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        (span.max(0) as u128).div_ceil(self.step.unsigned_abs().into())
    }
}

/// Gives each file its index as a last column, unless the indexes only number the rows.
pub(crate) fn add_indexes(files: &mut [File], omissions: &mut Omissions) {
    share_out(files);
    for file in &mut *files {
        // A tool that rewrites the rows can leave the footer as it was. pandas ignores it then too.
        let rows = rows_of(file);
        match file.range_index.take_if(|index| index.rows() != rows) {
            Some(RangeIndex { name: None, start: 0, step: 1, .. }) | None => {}
            Some(_) => omissions.add(&file.path, Omission::UnfitIndex, 1),
        }
    }
    let are_row_numbers = only_number_the_rows(files);
    for file in files {
        match file.range_index.take() {
            Some(RangeIndex { name: None, .. }) if are_row_numbers => {
                omissions.add(&file.path, Omission::RowIndex, 1);
            }
            Some(index) => file.table = Arc::new(WithIndex::new(file.table.clone(), index)),
            None => {}
        }
    }
}

/// A partitioned frame has its whole index in every file. pandas deals it out in the files' order.
fn share_out(files: &mut [File]) {
    let Some(whole) = files.first().and_then(|file| file.range_index.clone()) else { return };
    let is_in_every_file = files.iter().all(|file| file.range_index.as_ref() == Some(&whole));
    if is_in_every_file && files.iter().map(rows_of).sum::<u128>() == whole.rows() {
        let mut start = whole.start;
        for file in files.iter_mut().rev().skip(1).rev() {
            let stop = start.wrapping_add(whole.step.wrapping_mul(rows_of(file) as i64));
            file.range_index = Some(RangeIndex { start, stop, ..whole.clone() });
            start = stop;
        }
        files[files.len() - 1].range_index = Some(RangeIndex { start, ..whole });
    }
}

fn rows_of(file: &File) -> u128 {
    (0..file.table.parts()).filter_map(|part| file.table.rows_in(part)).sum::<usize>() as u128
}

/// Whether the unnamed indexes count from 0: in each file, or on through the slices of one frame.
fn only_number_the_rows(files: &[File]) -> bool {
    let indexes = files.iter().filter_map(|file| file.range_index.as_ref());
    let mut unnamed = Vec::from_iter(indexes.filter(|it| it.name.is_none() && it.rows() > 0));
    unnamed.sort_by_key(|index| index.start);
    let mut ends = std::collections::HashSet::from([0]);
    let goes_on = |index: &RangeIndex| {
        let goes_on = index.step == 1 && ends.contains(&index.start);
        ends.insert(index.stop);
        goes_on
    };
    let has_it_written = |file: &File| file.table.schema().column_with_name(UNNAMED).is_some();
    unnamed.into_iter().all(goes_on) && !files.iter().any(has_it_written)
}

struct WithIndex {
    table: Arc<dyn Table>,
    schema: SchemaRef,
    index: RangeIndex,
    /// For each part, the rows before it.
    rows_before: Vec<usize>,
}

impl WithIndex {
    fn new(table: Arc<dyn Table>, index: RangeIndex) -> WithIndex {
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
