//! What a file's entry and its partition say of one column.

use arrow_schema::{DataType, TimeUnit};
use chrono::{Days, Months, NaiveDate, NaiveDateTime, TimeDelta};
use diffgate_engine::{Condition, Operator};
use serde_json::Value as Json;

use super::metadata::PartitionField;
use crate::lake::columns::{Column, Shape};
use crate::lake::pruning::{Bounds, tested};
use crate::lake::records::long;

pub(super) fn bounds(
    file: &Json,
    partition: &[(&PartitionField, &Json)],
    condition: &Condition,
    columns: &[Column],
) -> Bounds {
    let Some(Column { shape: Shape::Plain(of), id, .. }) = tested(condition, columns) else {
        return Bounds::default();
    };
    let in_the_map = |name: &str| {
        Some(&file[name].as_array()?.iter().find(|it| it["key"].as_i64() == *id)?["value"])
    };
    let [mut least, mut most] = ["lower_bounds", "upper_bounds"]
        .map(|name| decoded(&hex::decode(in_the_map(name)?.as_str()?).ok()?, of));
    let (nulls, mut is_ruled_out) = (in_the_map("null_value_counts").and_then(long), false);
    for (field, value) in partition.iter().filter(|(field, _)| field.source_id == *id) {
        if let Some([first, last]) = times(&field.transform, value, of) {
            (least, most) = (least.or(Some(first)), most.or(Some(last)));
        }
        is_ruled_out |= is_another_bucket(&field.transform, value, condition, of) == Some(true);
    }
    Bounds {
        least: least.unwrap_or_default(),
        most: most.unwrap_or_default(),
        has_no_null: nulls == Some(0),
        has_only_nulls: nulls.is_some() && nulls == long(&file["record_count"]),
        is_ruled_out,
    }
}

/// A bound has the type that its column had when the file was written, which may be narrower.
fn decoded(bytes: &[u8], of: &DataType) -> Option<Json> {
    use DataType::*;
    let integer = || {
        bytes
            .try_into()
            .map(i64::from_le_bytes)
            .or(bytes.try_into().map(|it| i32::from_le_bytes(it).into()))
            .ok()
    };
    match of {
        Int32 | Int64 | Date32 => integer().map(Json::from),
        Timestamp(..) | Time64(_) if bytes.len() == 8 => integer().map(Json::from),
        Utf8 => str::from_utf8(bytes).ok().map(Json::from),
        Decimal128(_, scale) if (1..=16).contains(&bytes.len()) => {
            let digits = bytes[1..]
                .iter()
                .fold(i128::from(bytes[0] as i8), |digits, &byte| digits << 8 | i128::from(byte));
            Some(format!("{digits}e{}", -i16::from(*scale)).into())
        }
        _ => None,
    }
}

/// Bounds for a partition by the year, the month, the day or the hour, in a table that keeps no others.
fn times(transform: &str, value: &Json, of: &DataType) -> Option<[Json; 2]> {
    let epoch = NaiveDate::from_ymd_opt(1970, 1, 1)?;
    // Old writers were one off before 1970, where this gives up.
    let count = long(value)
        .or_else(|| Some((value.as_str()?.parse::<NaiveDate>().ok()? - epoch).num_days()));
    let count = u32::try_from(count?).ok().filter(|&it| it > 0)?;
    let start = |count: u32| -> Option<NaiveDateTime> {
        match transform {
            "year" => epoch.checked_add_months(Months::new(count.checked_mul(12)?)).map(Into::into),
            "month" => epoch.checked_add_months(Months::new(count)).map(Into::into),
            "day" => epoch.checked_add_days(Days::new(count.into())).map(Into::into),
            "hour" => NaiveDateTime::from(epoch).checked_add_signed(TimeDelta::hours(count.into())),
            _ => None,
        }
    };
    let shown = |time: NaiveDateTime| match of {
        DataType::Date32 => Some(time.date().to_string().into()),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            Some(time.and_utc().timestamp_micros().into())
        }
        _ => None,
    };
    Some([
        shown(start(count)?)?,
        shown(start(count.checked_add(1)?)? - TimeDelta::microseconds(1))?,
    ])
}

/// Whether all the values that the condition lets through hash to other buckets.
fn is_another_bucket(
    transform: &str,
    bucket: &Json,
    condition: &Condition,
    of: &DataType,
) -> Option<bool> {
    let buckets: u32 = transform.strip_prefix("bucket[")?.strip_suffix(']')?.parse().ok()?;
    let bucket_of = |value: &Json| {
        let bytes = match of {
            DataType::Int32 | DataType::Int64 => value.as_i64()?.to_le_bytes().to_vec(),
            DataType::Utf8 => value.as_str()?.into(),
            _ => return None,
        };
        (murmur3::murmur3_32(&mut &*bytes, 0).ok()? & i32::MAX as u32)
            .checked_rem(buckets)
            .map(i64::from)
    };
    let wanted: Vec<i64> = condition.values.iter().map(bucket_of).collect::<Option<_>>()?;
    Some(
        matches!(condition.operator, Operator::Equal | Operator::In)
            && !wanted.contains(&long(bucket)?),
    )
}
