//! One type for a column whose files disagree.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, LargeListArray, StructArray, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use diffgate_engine::{Annotation, Type, between_extensions};

use crate::cast_exactly;

/// A field to which the values of both can be cast without loss, if there is one.
///
/// Floats of two widths have none: a widened 0.1 is no longer 0.1.
pub(super) fn wide_enough(a: &Field, b: &Field) -> Option<Field> {
    use DataType::*;
    let data_type = match (a.data_type(), b.data_type()) {
        (x, Null) => x.clone(),
        (Null, _) => return Some(b.clone().with_name(a.name()).with_nullable(true)),
        _ if Annotation::of(a) != Annotation::of(b) || between_extensions(a, b).is_some() => {
            return None;
        }
        (x, y) if x == y => x.clone(),
        (List(x) | LargeList(x), List(y) | LargeList(y)) => LargeList(wide_enough(x, y)?.into()),
        (Struct(x), Struct(y)) => Struct(all_fields(x, y)?),
        // pandas writes integers as floats wherever one is missing.
        (Float64, other) | (other, Float64) if other.is_integer() => Float64,
        (Timestamp(x, zone), Timestamp(y, _)) if Type::of(a) == Type::of(b) => {
            Timestamp(*x.max(y), zone.clone())
        }
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => {
            Time64(arrow_schema::TimeUnit::Nanosecond)
        }
        (Duration(x), Duration(y)) => Duration(*x.max(y)),
        (Date32 | Date64, Date32 | Date64) => Date64,
        (x, y) if x.is_integer() && y.is_integer() && ![x, y].contains(&&UInt64) => Int64,
        (x, y) if x.is_string() && y.is_string() => Utf8View,
        _ if Type::of(a) == Some(Type::Binary) && Type::of(b) == Type::of(a) => BinaryView,
        (x, y) => {
            let ((whole_x, scale_x), (whole_y, scale_y)) = (digits(x)?, digits(y)?);
            let scale = scale_x.max(scale_y);
            match whole_x.max(whole_y) + scale {
                precision @ 1..=38 => Decimal128(precision as u8, scale as i8),
                precision @ 39..=76 => Decimal256(precision as u8, scale as i8),
                _ => return None,
            }
        }
    };
    // A file that declares no extension type follows one that does.
    let metadata = if a.extension_type_name().is_some() { a } else { b }.metadata().clone();
    Some(a.clone().with_metadata(metadata).with_data_type(data_type).with_nullable(true))
}

/// `array` as the type that [`wide_enough`] gave. `None` if a value does not fit.
pub(super) fn widened(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    use DataType::*;
    match (array.data_type(), to) {
        (from, _) if from == to => Some(array.clone()),
        (Null, _) => Some(new_null_array(to, array.len())),
        (List(item) | LargeList(item), LargeList(wide)) => {
            let list = cast_exactly(array, &LargeList(item.clone())).ok()?;
            let (_, offsets, items, nulls) = list.as_list::<i64>().clone().into_parts();
            let items = widened(&items, wide.data_type())?;
            Some(Arc::new(LargeListArray::try_new(wide.clone(), offsets, items, nulls).ok()?))
        }
        (Struct(_), Struct(fields)) => {
            let column = |field: &FieldRef| match array.as_struct().column_by_name(field.name()) {
                Some(own) => widened(own, field.data_type()),
                None => Some(new_null_array(field.data_type(), array.len())),
            };
            let columns = fields.iter().map(column).collect::<Option<_>>()?;
            Some(Arc::new(
                StructArray::try_new(fields.clone(), columns, array.nulls().cloned()).ok()?,
            ))
        }
        (from, Float64) if from.is_integer() => {
            let floats = cast_exactly(array, to).ok()?;
            // Up to there, every integer is a float, and no other integer rounds to it.
            let is_exact = |float: f64| float.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
            floats.as_primitive::<Float64Type>().iter().flatten().all(is_exact).then_some(floats)
        }
        _ => cast_exactly(array, to).ok(),
    }
}

/// Those of either struct, joined by name as columns are.
fn all_fields(x: &Fields, y: &Fields) -> Option<Fields> {
    let has_unique_names = |fields: &Fields| {
        fields.iter().map(|it| it.name()).collect::<HashSet<_>>().len() == fields.len()
    };
    let joined = x.iter().map(|x| wide_enough(x, y.find(x.name()).map_or(x, |(_, y)| y)));
    let added = y.iter().filter(|y| x.find(y.name()).is_none()).map(|y| wide_enough(y, y));
    let all = joined.chain(added).collect::<Option<_>>();
    all.filter(|_| has_unique_names(x) && has_unique_names(y))
}

/// Before and after the point.
fn digits(data_type: &DataType) -> Option<(i16, i16)> {
    use DataType::*;
    match *data_type {
        Decimal32(all, scale)
        | Decimal64(all, scale)
        | Decimal128(all, scale)
        | Decimal256(all, scale) => Some((i16::from(all) - i16::from(scale), scale.into())),
        _ => data_type.is_integer().then_some((20, 0)),
    }
}
