//! One cell of an Arrow array or a JSON document, with nothing lost and nothing interpreted.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, downcast_dictionary_array};
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use super::float::Width;
use super::interval::Interval;
use super::time::{NANOS_PER_DAY, endless, nanos_per};
use super::written;
use crate::types::{Annotation, plain};

#[derive(Debug, Clone, PartialEq)]
pub enum Cell<'a> {
    Null,
    Boolean(bool),
    Number(BigDecimal),
    Float(f64, Width),
    /// Days since 1970.
    Date(i64),
    /// Nanoseconds since 1970.
    Timestamp {
        nanos: i128,
        zoned: bool,
    },
    /// Nanoseconds since midnight.
    Time(i128),
    Interval(Interval),
    Text(Cow<'a, str>),
    Binary(Cow<'a, [u8]>),
    Uuid([u8; 16]),
    /// A document that has not been parsed.
    Json(&'a str),
    List(Vec<Cell<'a>>),
    /// A struct, a map or a JSON object.
    Object(Vec<(Cell<'a>, Cell<'a>)>),
}

impl<'a> Cell<'a> {
    /// The cell at `row`. [`Type::of`](crate::Type::of) must accept `field`.
    pub fn at(array: &'a dyn Array, field: &'a Field, row: usize) -> Cell<'a> {
        use DataType::*;
        if array.is_null(row) {
            return Cell::Null;
        }
        let integer = |value: i128| Cell::Number(value.into());
        let decimal = |digits: BigInt, scale: &i8| Cell::Number((digits, (*scale).into()).into());
        match array.data_type() {
            Null => Cell::Null,
            Boolean => Cell::Boolean(array.as_boolean().value(row)),
            Int8 => integer(native::<Int8Type>(array, row).into()),
            Int16 => integer(native::<Int16Type>(array, row).into()),
            Int32 => integer(native::<Int32Type>(array, row).into()),
            Int64 => integer(native::<Int64Type>(array, row).into()),
            UInt8 => integer(native::<UInt8Type>(array, row).into()),
            UInt16 => integer(native::<UInt16Type>(array, row).into()),
            UInt32 => integer(native::<UInt32Type>(array, row).into()),
            UInt64 => integer(native::<UInt64Type>(array, row).into()),
            Decimal32(_, scale) => decimal(native::<Decimal32Type>(array, row).into(), scale),
            Decimal64(_, scale) => decimal(native::<Decimal64Type>(array, row).into(), scale),
            Decimal128(_, scale) => decimal(native::<Decimal128Type>(array, row).into(), scale),
            Decimal256(_, scale) => {
                let bytes = native::<Decimal256Type>(array, row).to_le_bytes();
                decimal(BigInt::from_signed_bytes_le(&bytes), scale)
            }
            Float16 => Cell::Float(native::<Float16Type>(array, row).into(), Width::Half),
            Float32 => Cell::Float(native::<Float32Type>(array, row).into(), Width::Single),
            Float64 => Cell::Float(native::<Float64Type>(array, row), Width::Double),
            Date32 | Date64 | Timestamp(..) | Time32(_) | Time64(_) | Duration(_) | Interval(_) => {
                temporal(array, row)
            }
            Utf8 => text(array.as_string::<i32>().value(row), field),
            LargeUtf8 => text(array.as_string::<i64>().value(row), field),
            Utf8View => text(array.as_string_view().value(row), field),
            Binary => Cell::Binary(array.as_binary::<i32>().value(row).into()),
            LargeBinary => Cell::Binary(array.as_binary::<i64>().value(row).into()),
            BinaryView => Cell::Binary(array.as_binary_view().value(row).into()),
            FixedSizeBinary(_) => fixed_bytes(array.as_fixed_size_binary().value(row), field),
            Dictionary(..) => downcast_dictionary_array!(
                array => match array.key(row) {
                    Some(key) => Cell::at(array.values(), field, key),
                    None => Cell::Null,
                },
                _ => unreachable!("the array is a dictionary")
            ),
            _ => nested(array, field, row),
        }
    }
}

fn native<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
    array.as_primitive::<T>().value(row)
}

fn text<'a>(text: &'a str, field: &Field) -> Cell<'a> {
    match Annotation::of(field) {
        Some(Annotation::Json | Annotation::LooseJson) => Cell::Json(text),
        Some(Annotation::Written(of)) => written::cell(text, of),
        _ => Cell::Text(text.into()),
    }
}

fn fixed_bytes<'a>(bytes: &'a [u8], field: &Field) -> Cell<'a> {
    match (Annotation::of(field), bytes.try_into(), bytes.as_chunks::<4>().0) {
        (Some(Annotation::Uuid), Ok(uuid), _) => Cell::Uuid(uuid),
        (Some(Annotation::ParquetInterval), _, &[months, days, millis]) => {
            Cell::Interval(Interval {
                months: i32::from_le_bytes(months).into(),
                days: i32::from_le_bytes(days).into(),
                nanos: i128::from(u32::from_le_bytes(millis)) * 1_000_000,
            })
        }
        (Some(Annotation::ArrowInterval), Ok(all), &[months, days, ..]) => {
            Cell::Interval(Interval {
                months: i32::from_le_bytes(months).into(),
                days: i32::from_le_bytes(days).into(),
                nanos: i128::from_le_bytes(all) >> 64,
            })
        }
        _ => Cell::Binary(bytes.into()),
    }
}

fn temporal(array: &dyn Array, row: usize) -> Cell<'static> {
    use TimeUnit::*;
    let nanos = |count: i64, unit: &TimeUnit| i128::from(count) * i128::from(nanos_per(*unit));
    let interval = |months: i32, days: i32, nanos: i128| {
        Cell::Interval(Interval { months: months.into(), days: days.into(), nanos })
    };
    match array.data_type() {
        DataType::Date32 => {
            let days = native::<Date32Type>(array, row).into();
            endless(days, i32::MAX.into())
                .map_or(Cell::Date(days), |nanos| Cell::Timestamp { nanos, zoned: false })
        }
        DataType::Date64 => match nanos(native::<Date64Type>(array, row), &Millisecond) {
            nanos if nanos % NANOS_PER_DAY == 0 => Cell::Date((nanos / NANOS_PER_DAY) as i64),
            nanos => Cell::Timestamp { nanos, zoned: false },
        },
        DataType::Timestamp(unit, zone) => {
            let count = match unit {
                Second => native::<TimestampSecondType>(array, row),
                Millisecond => native::<TimestampMillisecondType>(array, row),
                Microsecond => native::<TimestampMicrosecondType>(array, row),
                Nanosecond => native::<TimestampNanosecondType>(array, row),
            };
            let endless = endless(count, i64::MAX).filter(|_| *unit == Microsecond);
            Cell::Timestamp { nanos: endless.unwrap_or(nanos(count, unit)), zoned: zone.is_some() }
        }
        DataType::Time32(unit) | DataType::Time64(unit) => {
            let count = match unit {
                Second => native::<Time32SecondType>(array, row).into(),
                Millisecond => native::<Time32MillisecondType>(array, row).into(),
                Microsecond => native::<Time64MicrosecondType>(array, row),
                Nanosecond => native::<Time64NanosecondType>(array, row),
            };
            Cell::Time(nanos(count, unit))
        }
        DataType::Duration(unit) => {
            let count = match unit {
                Second => native::<DurationSecondType>(array, row),
                Millisecond => native::<DurationMillisecondType>(array, row),
                Microsecond => native::<DurationMicrosecondType>(array, row),
                Nanosecond => native::<DurationNanosecondType>(array, row),
            };
            interval(0, 0, nanos(count, unit))
        }
        DataType::Interval(IntervalUnit::YearMonth) => {
            interval(native::<IntervalYearMonthType>(array, row), 0, 0)
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            let value = native::<IntervalDayTimeType>(array, row);
            interval(0, value.days, nanos(value.milliseconds.into(), &Millisecond))
        }
        _ => {
            let value = native::<IntervalMonthDayNanoType>(array, row);
            interval(value.months, value.days, value.nanoseconds.into())
        }
    }
}

fn nested<'a>(array: &'a dyn Array, field: &'a Field, row: usize) -> Cell<'a> {
    let list = |values: &'a dyn Array, item: &'a Field, start: usize, length: usize| {
        Cell::List((start..start + length).map(|at| Cell::at(values, item, at)).collect())
    };
    match plain(field.data_type()) {
        DataType::List(item) => {
            let array = array.as_list::<i32>();
            list(array.values(), item, array.offsets()[row] as _, array.value_length(row) as _)
        }
        DataType::LargeList(item) => {
            let array = array.as_list::<i64>();
            list(array.values(), item, array.offsets()[row] as _, array.value_length(row) as _)
        }
        DataType::ListView(item) => {
            let array = array.as_list_view::<i32>();
            list(array.values(), item, array.value_offset(row) as _, array.value_size(row) as _)
        }
        DataType::LargeListView(item) => {
            let array = array.as_list_view::<i64>();
            list(array.values(), item, array.value_offset(row) as _, array.value_size(row) as _)
        }
        DataType::FixedSizeList(item, length) => {
            let length = *length as usize;
            list(array.as_fixed_size_list().values(), item, row * length, length)
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns()).map(|(field, column)| {
                (Cell::Text(field.name().into()), Cell::at(column, field, row))
            });
            Cell::Object(members.collect())
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let (key, value) = map.entries_fields();
            let entries: Range<usize> = map.offsets()[row] as _..map.offsets()[row + 1] as _;
            let entry = |at| (Cell::at(map.keys(), key, at), Cell::at(map.values(), value, at));
            Cell::Object(entries.map(entry).collect())
        }
        other => unreachable!("{other} is refused before any row is read"),
    }
}
