//! How much memory a nested cell takes once it is compared, as a tree with a node for each value.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait};
use arrow_schema::DataType;

use crate::SideId;
use crate::batch::Batch;
use crate::plan::Pair;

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
            let is_large = most_values_in_a_cell(array) > FEW_VALUES
                && values_in(array, rows.clone()) > FEW_VALUES;
            return is_large.then(|| rows.map(|row| values_in(array, row..row + 1)).max())?;
        }
        if !pair.form.reads_json() {
            return None;
        }
        let of_texts = |texts: &mut dyn Iterator<Item = Option<&str>>| {
            texts.flatten().map(values_in_json).max()
        };
        match array.data_type() {
            DataType::Utf8View => of_texts(&mut array.as_string_view().iter()),
            DataType::Utf8 => of_texts(&mut array.as_string::<i32>().iter()),
            DataType::LargeUtf8 => of_texts(&mut array.as_string::<i64>().iter()),
            _ => None,
        }
    };
    pairs.iter().filter_map(most_values).max().unwrap_or(0) * VALUE_BYTES
}

/// An upper bound, since it also counts what stands inside strings.
fn values_in_json(text: &str) -> usize {
    match text.len() > 2 * FEW_VALUES && text.trim_start().starts_with(['[', '{']) {
        true => text.bytes().filter(|byte| matches!(byte, b',' | b':' | b'[')).count(),
        false => 0,
    }
}

/// An upper bound, as if the longest list of each level held only the longest of the next.
fn most_values_in_a_cell(array: &dyn Array) -> usize {
    fn longest<O: OffsetSizeTrait>(offsets: &[O]) -> usize {
        offsets
            .array_windows()
            .map(|[start, end]| *end - *start)
            .max()
            .unwrap_or_default()
            .as_usize()
    }
    let times =
        |length: usize, items: &dyn Array| length.saturating_mul(most_values_in_a_cell(items));
    let inside = match array.data_type() {
        DataType::List(_) => {
            times(longest(array.as_list::<i32>().offsets()), array.as_list::<i32>().values())
        }
        DataType::LargeList(_) => {
            times(longest(array.as_list::<i64>().offsets()), array.as_list::<i64>().values())
        }
        DataType::Map(..) => times(longest(array.as_map().offsets()), array.as_map().entries()),
        &DataType::FixedSizeList(_, length) => {
            times(length as usize, array.as_fixed_size_list().values())
        }
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|it| times(1, it)).fold(0, usize::saturating_add)
        }
        _ => 0,
    };
    inside.saturating_add(1)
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
