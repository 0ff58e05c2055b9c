//! Snowflake's types, and the SQL that reads each without loss.

use arrow_schema::{DataType, Field, TimeUnit};
use diffgate_engine::Type;

use crate::column::*;
use crate::sql::fill;

pub(super) const BYTES: &str = "to_binary({}, 'UTF-8')";
/// A union of two collations is an error.
const AS_TEXT: &str = "collate({}, '')";
const TO_THE_NANOSECOND: &str = "to_varchar({}, 'YYYY-MM-DD HH24:MI:SS.FF9')";
const ROUNDED: &str = "as TO_JSON writes it, which may drop the last digit of a float inside, and with an \
    SQL NULL in an array as null";

/// The driver's own name for it, or that of the Arrow which Snowflake sent.
pub(super) fn native(field: &Field) -> String {
    if field.extension_type_name().is_some_and(|name| name.starts_with("geoarrow.")) {
        return "geography".into();
    }
    let named = ["SNOWFLAKE_TYPE", "logicalType"].iter().find_map(|key| field.metadata().get(key));
    named.map(|name| name.to_lowercase()).unwrap_or_default()
}

/// The driver's own times overflow past 2262, and lose digits at some scales. So they come as text.
pub(super) fn column(native: &str, field: &Field) -> Column {
    let as_sent = of(field.data_type().clone());
    match native {
        "fixed" => Column::plain(as_sent.clone(), number_family(&as_sent)),
        "real" => Column::plain(as_sent, native).in_order_if("{} <> cast('NaN' as double)"),
        "boolean" | "binary" | "date" => Column::plain(as_sent, native),
        "text" => Column::text(AS_TEXT, BYTES).plain_text(),
        "time" => Column::plain(of(DataType::Time64(TimeUnit::Nanosecond)), native)
            .read_as("to_varchar({}, 'HH24:MI:SS.FF9')"),
        "timestamp_ntz" => {
            Column::plain(written(Type::Timestamp), native).read_as(TO_THE_NANOSECOND)
        }
        "timestamp_tz" | "timestamp_ltz" => Column::plain(written(Type::Timestamptz), native)
            .read_as(&fill(TO_THE_NANOSECOND, "convert_timezone('UTC', {})")),
        "variant" | "object" | "array" | "map" => {
            Column::json("to_json(to_variant({}))", BYTES).with_a_caveat(ROUNDED)
        }
        "geography" | "geometry" => Column::text("st_asewkt({})", BYTES).unknown(),
        "vector" => Column::json("to_json(cast({} as array))", BYTES).with_a_caveat(ROUNDED),
        _ => Column::text("to_varchar({})", BYTES).unknown(),
    }
}
