//! pandas' periods, which are stored as counts of days, months or the like since 1970.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{DataType, Field, TimeUnit};
use diffgate_engine::Cell;
use serde_json::Value as Json;

use super::Recast;
use crate::cast_exactly;

pub(super) const NAME: &str = "pandas.period";

const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// A day is a date, a shorter period its start, and a longer one the text that pandas prints.
///
/// The field keeps its frequency, so that two of those still mismatch.
pub(super) fn recast(field: &Field) -> Option<Recast> {
    let parameters: Json = serde_json::from_str(field.extension_type_metadata()?).ok()?;
    let frequency = parameters["freq"].as_str()?.trim_start_matches(|it: char| it.is_ascii_digit());
    let (unit, anchor) = frequency.split_once('-').unwrap_or((frequency, "SUN"));
    let times = |unit, factor: i64| {
        counted(field, DataType::Timestamp(unit, None), move |count| count.checked_mul(factor))
    };
    Some(match unit {
        "Y" | "A" => printed(field, |years| format!("{}", 1970 + years)),
        "Q" => printed(field, |it| format!("{}Q{}", 1970 + it.div_euclid(4), it.rem_euclid(4) + 1)),
        "M" => printed(field, |it| {
            format!("{}-{:02}", 1970 + it.div_euclid(12), it.rem_euclid(12) + 1)
        }),
        "W" => {
            let last_day = WEEKDAYS.iter().position(|it| *it == anchor)? as i64 - 4;
            let date = |days| Cell::Date(days).to_text().into_owned();
            printed(field, move |weeks| {
                format!("{}/{}", date(weeks * 7 + last_day - 6), date(weeks * 7 + last_day))
            })
        }
        "B" => counted(field, DataType::Date32, |count| {
            // 1970 began on a Thursday.
            let from_monday = i64::from(i32::try_from(count).ok()?) + 3;
            Some(from_monday.div_euclid(5) * 7 + from_monday.rem_euclid(5) - 3)
        }),
        "D" => counted(field, DataType::Date32, Some),
        "h" | "H" => times(TimeUnit::Millisecond, 3_600_000),
        "min" | "T" => times(TimeUnit::Millisecond, 60_000),
        "s" | "S" => times(TimeUnit::Millisecond, 1000),
        "ms" | "L" => times(TimeUnit::Millisecond, 1),
        "us" | "U" => times(TimeUnit::Microsecond, 1),
        "ns" | "N" => times(TimeUnit::Nanosecond, 1),
        _ => return None,
    })
}

const OUT_OF_RANGE: &str = "a period lies beyond all calendars";

/// As a count of the units of `to`.
fn counted(
    field: &Field,
    to: DataType,
    count: impl Fn(i64) -> Option<i64> + Send + Sync + 'static,
) -> Recast {
    let field = field.clone().with_data_type(to.clone());
    let recast = move |array: &ArrayRef| {
        let counts = array
            .as_primitive::<Int64Type>()
            .try_unary::<_, Int64Type, _>(|it| count(it).ok_or(OUT_OF_RANGE))?;
        let width = if to == DataType::Date32 { DataType::Int32 } else { DataType::Int64 };
        Ok(cast_exactly(&cast_exactly(&(Arc::new(counts) as _), &width)?, &to)?)
    };
    (field, Box::new(recast))
}

fn printed(field: &Field, print: impl Fn(i64) -> String + Send + Sync + 'static) -> Recast {
    let recast = move |array: &ArrayRef| {
        let text = |count| i32::try_from(count).map(|_| print(count)).map_err(|_| OUT_OF_RANGE);
        let texts = array.as_primitive::<Int64Type>().iter().map(|it| it.map(text).transpose());
        Ok(Arc::new(texts.collect::<Result<StringViewArray, _>>()?) as _)
    };
    (field.clone().with_data_type(DataType::Utf8View), Box::new(recast))
}
