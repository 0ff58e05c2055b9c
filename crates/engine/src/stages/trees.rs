//! How much memory a nested cell takes once it is compared, as a tree with a node for each value.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use crate::SideId;
use crate::batch::Batch;
use crate::plan::Pair;
use crate::value::{Cell, Form};

/// For a value of each side at once, with the digits or the text that it points to.
const VALUE_BYTES: usize = 256;
/// A lane has room for so many anyway, so they need no counting.
const FEW_VALUES: usize = 16 << 10;

/// Of the largest cell that `batch` has in the columns of `pairs`.
pub(super) fn largest_tree_bytes(pairs: &[Pair], side: SideId, batch: &Batch) -> usize {
    let most_values = |pair: &Pair| {
        let column = pair.columns[side].as_ref()?;
        let array = batch.column(column.index);
        let array = array.as_any_dictionary_opt().map_or(array, |it| it.values());
        let rows = 0..array.len();
        if array.data_type().is_nested() {
            let is_large = values_in(array, rows.clone()) > FEW_VALUES;
            return is_large.then(|| rows.map(|row| values_in(array, row..row + 1)).max())?;
        }
        let in_text = |row| match Cell::at(array, &column.field, row) {
            Cell::Text(text) => values_in_json(&text),
            Cell::Json(text) => values_in_json(text),
            _ => 0,
        };
        parses_text(&pair.form).then(|| rows.map(in_text).max())?
    };
    pairs.iter().filter_map(most_values).max().unwrap_or(0) * VALUE_BYTES
}

fn parses_text(form: &Form) -> bool {
    matches!(
        form,
        Form::Json | Form::List(_) | Form::Struct(_) | Form::Map(_) | Form::Spelled { json: true }
    )
}

/// An upper bound, since it also counts what stands inside strings.
fn values_in_json(text: &str) -> usize {
    match text.len() > 2 * FEW_VALUES && text.trim_start().starts_with(['[', '{']) {
        true => text.bytes().filter(|byte| matches!(byte, b',' | b':' | b'[')).count(),
        false => 0,
    }
}

fn values_in(array: &dyn Array, rows: Range<usize>) -> usize {
    let Range { start, end } = rows;
    let inside = match array.data_type() {
        DataType::List(_) => {
            let (list, offsets) = (array.as_list::<i32>(), array.as_list::<i32>().offsets());
            values_in(list.values(), offsets[start] as usize..offsets[end] as usize)
        }
        DataType::LargeList(_) => {
            let (list, offsets) = (array.as_list::<i64>(), array.as_list::<i64>().offsets());
            values_in(list.values(), offsets[start] as usize..offsets[end] as usize)
        }
        DataType::Map(..) => {
            let (map, offsets) = (array.as_map(), array.as_map().offsets());
            values_in(map.entries(), offsets[start] as usize..offsets[end] as usize)
        }
        &DataType::FixedSizeList(_, length) => {
            let (items, length) = (array.as_fixed_size_list().values(), length as usize);
            values_in(items, start * length..end * length)
        }
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|field| values_in(field, start..end)).sum()
        }
        _ => 0,
    };
    end - start + inside
}
