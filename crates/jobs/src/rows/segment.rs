//! The columns of a segment, which is part of the stored format.
//!
//! For each side that the kind has: `row_a`, then `a0`, `a1` and so on; `row_b`, then `b0`...
//! Excused rows then have `excused`, which says why. Changed rows end with `changed_columns`, a list
//! of positions among the compared columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{UInt32Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ListArray, RecordBatch, StringArray, UInt64Array};
use arrow_schema::{Field, Schema};
use diffgate_diff::Layout;
use diffgate_engine::{A, B, Cell, Kind, NumberedRows, Rows};
use diffgate_files::damaged;
use diffgate_support::Result;

pub(super) fn flatten(rows: Rows) -> Result<RecordBatch> {
    let mut columns: Vec<(Field, ArrayRef)> = Vec::new();
    let own =
        |name: String, array: ArrayRef| (Field::new(name, array.data_type().clone(), false), array);
    for (letter, side) in ["a", "b"].into_iter().zip(rows.sides) {
        let Some(NumberedRows { numbers, batch }) = side else { continue };
        columns.push(own(format!("row_{letter}"), Arc::new(UInt64Array::from(numbers))));
        let cells = batch.schema_ref().fields().iter().zip(batch.columns()).enumerate();
        columns.extend(cells.map(|(at, (field, array))| {
            (Field::clone(field).with_name(format!("{letter}{at}")), array.clone())
        }));
    }
    if !rows.excuses.is_empty() {
        columns.push(own("excused".into(), Arc::new(StringArray::from(rows.excuses))));
    }
    if rows.kind == Kind::Changed {
        let lists = rows.changed_columns.into_iter().map(|list| Some(list.into_iter().map(Some)));
        let lists = ListArray::from_iter_primitive::<UInt32Type, _, _>(lists);
        columns.push(own("changed_columns".into(), Arc::new(lists)));
    }
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
}

pub(super) fn unflatten(kind: Kind, layout: &Layout, batch: &RecordBatch) -> Result<Rows> {
    let mut rows = Rows::of(kind);
    let mut next = 0;
    for side in [A, B].into_iter().filter(|&side| kind.has(side)) {
        let numbers = batch.columns().get(next).and_then(|it| it.as_primitive_opt::<UInt64Type>());
        let numbers = numbers.ok_or_else(damaged)?.values().to_vec();
        let cells: Vec<_> = (next + 1..).take(layout.columns[side].len()).collect();
        rows.sides[side] = Some(NumberedRows { numbers, batch: batch.project(&cells)? });
        next += 1 + cells.len();
    }
    if next + usize::from(kind == Kind::Changed) < batch.num_columns() {
        let (array, field) = (batch.column(next), batch.schema_ref().field(next));
        let excuse = |row| Cell::at(array, field, row).to_text().into_owned();
        rows.excuses = (0..batch.num_rows()).map(excuse).collect();
    }
    if kind == Kind::Changed {
        rows.changed_columns = changed_columns(batch)?;
    }
    Ok(rows)
}

/// From the batch's last column.
pub(super) fn changed_columns(batch: &RecordBatch) -> Result<Vec<Vec<u32>>> {
    let lists =
        batch.columns().last().and_then(|it| it.as_list_opt::<i32>()).ok_or_else(damaged)?;
    let positions = lists.values().as_primitive_opt::<UInt32Type>().ok_or_else(damaged)?.values();
    let list = |ends: &[i32]| positions[ends[0] as usize..ends[1] as usize].to_vec();
    Ok(lists.offsets().windows(2).map(list).collect())
}
