//! The rows of checkpoints and manifests as JSON, so that a log is read in one way whatever holds it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Field};
use diffgate_engine::{Cell, Type};
use diffgate_support::Result;
use serde_json::{Map, Value as Json};

use super::corrupt;

/// Gives `each` row of `batch`, whose columns are the `fields`. Of a struct it has only the `wanted` members.
pub(super) fn each_record(
    fields: &[&Field],
    batch: &RecordBatch,
    wanted: &[&str],
    mut each: impl FnMut(Json) -> Result<()>,
) -> Result<()> {
    let columns =
        fields.iter().zip(batch.columns()).map(|(field, array)| narrowed(field, array, wanted));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    (0..batch.num_rows()).try_for_each(|row| {
        let filled = columns.iter().filter(|(_, array)| array.is_valid(row));
        each(
            Map::from_iter(filled.map(|(field, array)| {
                (field.name().clone(), Cell::at(array, field, row).to_json())
            }))
            .into(),
        )
    })
}

/// Most of an entry is statistics, which take long to turn into JSON.
fn narrowed(field: &Field, array: &ArrayRef, wanted: &[&str]) -> Result<(Field, ArrayRef)> {
    let mut column = (field.clone(), array.clone());
    if let Some(whole) = array.as_struct_opt() {
        let members = whole.fields().iter().cloned().zip(whole.columns().iter().cloned());
        let (fields, arrays): (Vec<_>, _) =
            members.filter(|(it, _)| wanted.contains(&it.name().as_str())).unzip();
        let narrow = StructArray::try_new_with_length(
            fields.into(),
            arrays,
            whole.nulls().cloned(),
            whole.len(),
        )?;
        column = (field.clone().with_data_type(narrow.data_type().clone()), Arc::new(narrow));
    }
    Type::of(&column.0)
        .ok_or_else(|| corrupt(format_args!("{:?} has an unknown type", field.name())))?;
    let field = with_doubles(&column.0);
    let array = arrow_cast::cast(&column.1, field.data_type())?;
    Ok((field, array))
}

/// A float's shortest digits are another number once its column has been widened.
fn with_doubles(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Float32 => DataType::Float64,
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|it| with_doubles(it)).collect())
        }
        other => other.clone(),
    })
}

/// A long that no double holds has become a string.
pub(super) fn long(json: &Json) -> Option<i64> {
    json.as_i64().or_else(|| json.as_str()?.parse().ok())
}
