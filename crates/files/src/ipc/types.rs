//! Arrow has layouts that Parquet lacks, and differing rows are stored as Parquet.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::IntervalMonthDayNanoType;
use arrow_array::{Array, ArrayRef, FixedSizeBinaryArray};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, IntervalUnit};
use diffgate_engine::Annotation;

use crate::cast_exactly;

const INTERVAL_BYTES: i32 = 16;

/// The same values, in a plain layout.
pub(super) fn storable(field: &FieldRef) -> Field {
    match field.data_type() {
        DataType::Interval(_) => Annotation::ArrowInterval.put_on(Field::new(
            field.name(),
            DataType::FixedSizeBinary(INTERVAL_BYTES),
            true,
        )),
        other => Field::clone(field).with_data_type(plain(other, true)).with_nullable(true),
    }
}

fn plain(data_type: &DataType, at_top: bool) -> DataType {
    use DataType::*;
    let inner = |field: &FieldRef| {
        Arc::new(Field::clone(field).with_data_type(plain(field.data_type(), false)))
    };
    match data_type {
        Dictionary(_, values) => plain(values, at_top),
        RunEndEncoded(_, values) => plain(values.data_type(), at_top),
        Utf8 | LargeUtf8 if at_top => Utf8View,
        Binary | LargeBinary if at_top => BinaryView,
        List(item) | ListView(item) => List(inner(item)),
        LargeList(item) | LargeListView(item) => LargeList(inner(item)),
        FixedSizeList(item, length) => FixedSizeList(inner(item), *length),
        Struct(fields) => Struct(fields.iter().map(inner).collect()),
        Map(entries, sorted) => Map(inner(entries), *sorted),
        // Parquet cannot write this.
        FixedSizeBinary(0) => Binary,
        // Parquet's decimals have no negative scale.
        &(Decimal128(precision, scale @ ..0) | Decimal256(precision, scale @ ..0)) => {
            Decimal256(precision.saturating_add(scale.unsigned_abs()).min(76), 0)
        }
        other => other.clone(),
    }
}

pub(super) fn stored_as(array: &ArrayRef, field: &Field) -> Result<ArrayRef, ArrowError> {
    if !matches!(array.data_type(), DataType::Interval(_)) || Annotation::of(field).is_none() {
        return cast_exactly(array, field.data_type());
    }
    let intervals = cast_exactly(array, &DataType::Interval(IntervalUnit::MonthDayNano))?;
    let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>();
    let bytes = intervals.values().inner().clone();
    Ok(Arc::new(FixedSizeBinaryArray::try_new(INTERVAL_BYTES, bytes, intervals.nulls().cloned())?))
}
