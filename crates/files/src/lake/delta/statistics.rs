//! A file's statistics, widened by whatever a writer may have cut from them.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::DataType;
use diffgate_engine::Condition;
use serde_json::Value as Json;

use crate::lake::columns::{Column, Shape};
use crate::lake::conform::retagged;
use crate::lake::pruning::{Bounds, tested};

/// Some writers pass a decimal through a double.
const DIGITS_OF_A_DOUBLE: u8 = 15;
/// Spark ends a cut maximum with one of these, though the text may go on with a higher character.
const AFTER_A_CUT: [char; 2] = ['\u{7f}', char::REPLACEMENT_CHARACTER];

pub(super) fn bounds(statistics: &Json, condition: &Condition, columns: &[Column]) -> Bounds {
    let Some(column @ Column { shape: Shape::Plain(of), .. }) = tested(condition, columns) else {
        return Bounds::default();
    };
    let [least, most, nulls] =
        ["minValues", "maxValues", "nullCount"].map(|it| &statistics[it][&column.identity]);
    // Times are cut to the millisecond.
    let moved = |time: &Json, micros: i64| {
        let count = retagged(&column.literal(&time.as_str()?.into(), of)?, &DataType::Int64)?;
        Some(Json::from(count.as_primitive::<Int64Type>().value(0).checked_add(micros)?))
    };
    let (least, most) = match of {
        DataType::Timestamp(..) => (moved(least, -1000), moved(most, 1000)),
        // Text is cut to its start.
        DataType::Utf8 => (
            least.as_str().map(Json::from),
            most.as_str()
                .map(|it| format!("{}{1}{1}", it.trim_end_matches(AFTER_A_CUT), char::MAX).into()),
        ),
        DataType::Decimal128(digits, _) if *digits > DIGITS_OF_A_DOUBLE => (None, None),
        DataType::Binary => (None, None),
        _ => (Some(least.clone()), Some(most.clone())),
    };
    let nulls = nulls.as_u64();
    Bounds {
        least: least.unwrap_or_default(),
        most: most.unwrap_or_default(),
        has_no_null: nulls == Some(0),
        has_only_nulls: nulls.is_some() && nulls == statistics["numRecords"].as_u64(),
        is_ruled_out: false,
    }
}
