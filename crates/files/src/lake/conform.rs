//! From a file's arrays, as they were written, to a table's columns as they are now.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, StructArray, UInt32Array, make_array, new_null_array,
};
use arrow_schema::DataType;
use diffgate_support::{Error, ErrorKind, Result};
use serde_json::Value as Json;

use super::columns::{Column, Shape, Stored};
use super::unsupported;
use crate::cast_exactly;

/// `to` is the Arrow type that stands for the column's.
pub(super) fn conform(array: &ArrayRef, column: &Column, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let misfit = || misfit(column, array.data_type());
    Ok(match (&column.shape, array.data_type(), to) {
        (Shape::Unread(of), ..) => return Err(unread(column, of)),
        (_, Null, _) | (_, _, Null) => new_null_array(to, array.len()),
        (Shape::Plain(_), Dictionary(..), Utf8View) => array.clone(),
        (Shape::Plain(_) | Shape::Uuid, ..) => converted(array, to).ok_or_else(misfit)?,
        (Shape::List(item), List(own) | LargeList(own) | FixedSizeList(own, _), List(field)) => {
            let list = cast_exactly(array, &List(own.clone()))?;
            let (_, offsets, items, nulls) = list.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(
                field.clone(),
                offsets,
                conform(&items, item, field.data_type())?,
                nulls,
            )?)
        }
        (Shape::Map(entry), Map(..), Map(field, _)) => {
            let ((_, offsets, entries, nulls, _), Struct(fields)) =
                (array.as_map().clone().into_parts(), field.data_type())
            else {
                return Err(misfit());
            };
            let both = entries.columns().iter().zip(&**entry).zip(fields);
            let both =
                both.map(|((array, column), field)| conform(array, column, field.data_type()));
            let entries = StructArray::try_new(fields.clone(), both.collect::<Result<_>>()?, None)?;
            Arc::new(MapArray::try_new(field.clone(), offsets, entries, nulls, false)?)
        }
        (Shape::Struct(members), Struct(own), Struct(fields)) => {
            let (stored, whole) = (Stored::new(own), array.as_struct());
            if stored.cannot_tell(members) {
                return Err(without_ids());
            }
            let members = members.iter().zip(fields).map(|(member, field)| {
                match stored.position_of(member) {
                    Some(at) => conform(whole.column(at), member, field.data_type()),
                    None => repeated(member, &member.default, field.data_type(), whole.len()),
                }
            });
            let members = members.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                members,
                whole.nulls().cloned(),
                whole.len(),
            )?)
        }
        _ => return Err(misfit()),
    })
}

/// So many `rows` of a column that a file lacks.
pub(super) fn repeated(
    column: &Column,
    value: &Json,
    to: &DataType,
    rows: usize,
) -> Result<ArrayRef> {
    match (&column.shape, to) {
        _ if value.is_null() => Ok(new_null_array(to, rows)),
        // The default of a struct says only that it is not NULL.
        (Shape::Struct(members), DataType::Struct(fields)) => {
            let members = members.iter().zip(fields).map(|(it, field)| {
                repeated(
                    it,
                    value.get(&it.identity).unwrap_or(&it.default),
                    field.data_type(),
                    rows,
                )
            });
            Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                members.collect::<Result<_>>()?,
                None,
                rows,
            )?))
        }
        _ => {
            let unfit = || {
                unsupported(format_args!(
                    "a partition or a default of {:?} in an unknown form",
                    column.name
                ))
            };
            let cell = column.literal(value, to).ok_or_else(unfit)?;
            Ok(arrow_select::take::take(&cell, &UInt32Array::from_value(0, rows), None)?)
        }
    }
}

/// `None` unless `to` is of the same kind or a wider one, and holds every value exactly.
pub(super) fn converted(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    use DataType::*;
    let is_bytes = |of: &DataType| {
        of.is_string() || matches!(of, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
    };
    let exactly = |array: &ArrayRef, to: &DataType| {
        let cast = cast_exactly(array, to).ok()?;
        (&cast_exactly(&cast, array.data_type()).ok()? == array).then_some(cast)
    };
    match (array.data_type(), to) {
        (from, _) if from == to => Some(array.clone()),
        (Timestamp(own, _), Timestamp(unit, _)) if own == unit => retagged(array, to),
        (Timestamp(own, _), Timestamp(unit, _)) => retagged(
            &exactly(&retagged(array, &Timestamp(*own, None))?, &Timestamp(*unit, None))?,
            to,
        ),
        (Date32, Timestamp(unit, _)) => retagged(&exactly(array, &Timestamp(*unit, None))?, to),
        (Time32(_) | Time64(_), Time64(_)) => exactly(array, to),
        (from, _) if from.is_numeric() && to.is_numeric() => exactly(array, to),
        (from, _) if is_bytes(from) && is_bytes(to) => cast_exactly(array, to).ok(),
        _ => None,
    }
}

/// The same counts as another type. A cast would take a zone for the place where they were counted.
pub(super) fn retagged(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    array.to_data().into_builder().data_type(to.clone()).build().ok().map(make_array)
}

pub(super) fn without_ids() -> Error {
    ErrorKind::SourceUnreadable.error(
        "the file has no field ids, and the table no names for its columns. Set the table's `schema.name-mapping.default`",
    )
}

fn misfit(column: &Column, own: &DataType) -> Error {
    let (name, declared) = (&column.name, column.field());
    ErrorKind::SourceUnreadable.error(format_args!(
        "{name:?} is {own} here, and does not fit {}, as the table declares it. Leave it out with `exclude`",
        declared.data_type()
    ))
}

fn unread(column: &Column, of: &str) -> Error {
    let name = &column.name;
    ErrorKind::SourceUnreadable.error(format_args!(
        "{name:?} is of the type {of}, which diffgate does not read. Leave it out with `exclude`"
    ))
}
