//! How each kind of SQL writes the engine's [`Style`](diffgate_engine::Style)s, and hashes them.
//! They stand side by side, since all must give the same text.
//!
//! In the pieces for cells, `{}` is the column as it is read.

use crate::sql::fill;

pub(crate) struct Recipe {
    pub(super) integer: &'static str,
    pub(super) decimal: &'static str,
    pub(super) float: Float,
    pub(super) date: &'static str,
    pub(super) timestamp: &'static str,
    pub(super) timestamptz: &'static str,
    pub(super) time: &'static str,
    pub(super) bytes: &'static str,
    /// With its dashes.
    pub(super) uuid: &'static str,
    pub(super) text: &'static str,
    /// From the identity of an interval or a nested cell, if all of those can be made text.
    pub(super) identity: Option<&'static str>,
    /// The SHA-256 of text's UTF-8, in hex.
    pub(super) digest: &'static str,
    /// From hex digits to a 64-bit integer.
    pub(super) word: &'static str,
    /// Such an integer in a type whose sum cannot overflow.
    pub(super) summand: &'static str,
    /// Ends a subquery, whose digests would otherwise be computed anew for each use.
    pub(super) fence: &'static str,
}

pub(super) enum Float {
    Bits(&'static str),
    /// For SQL that does not show them.
    ByArithmetic {
        as_double: &'static str,
        /// From a double that is an integer.
        as_integer: &'static str,
        as_text: &'static str,
        is_nan: &'static str,
    },
}

const COMMON: Recipe = Recipe {
    integer: "cast({} as varchar)",
    decimal: "rtrim(rtrim(cast({} as varchar), '0'), '.')",
    float: Float::Bits(""),
    date: "cast({} as varchar)",
    timestamp: "cast({} as varchar)",
    timestamptz: "cast(cast({} as timestamp) as varchar)",
    time: "cast({} as varchar)",
    bytes: "lower(hex({}))",
    uuid: "cast({} as varchar)",
    text: "{}",
    identity: None,
    digest: "sha2({}, 256)",
    word: "",
    summand: "{}",
    fence: "",
};

pub(crate) const POSTGRES: Recipe = Recipe {
    decimal: "trim_scale({})::text",
    float: Float::Bits(
        "case when {} = 'NaN' then '9221120237041090560' \
         else ('x' || encode(float8send({}::float8 + 0), 'hex'))::bit(64)::int8::text end",
    ),
    bytes: "encode({}, 'hex')",
    identity: Some("{}"),
    digest: "encode(sha256(convert_to({}, 'UTF8')), 'hex') collate \"C\"",
    word: "('x' || {})::bit(60)::int8",
    fence: " offset 0",
    ..COMMON
};

/// Its times are read as text, with as many digits as their column has.
const MYSQL_TIME: &str =
    "if(locate('.', {}) > 0, trim(trailing '.' from trim(trailing '0' from {})), {})";

pub(crate) const MYSQL: Recipe = Recipe {
    // Adding zero drops the padding of ZEROFILL.
    integer: "cast({} + 0 as char)",
    decimal: "trim(trailing '.' from trim(trailing '0' from cast({} + 0 as char)))",
    float: Float::ByArithmetic {
        as_double: "{}",
        as_integer: "cast({} as signed)",
        as_text: "cast({} as char)",
        is_nan: "false",
    },
    date: "{}",
    timestamp: MYSQL_TIME,
    timestamptz: MYSQL_TIME,
    time: MYSQL_TIME,
    word: "cast(conv({}, 16, 10) as signed)",
    fence: " limit 18446744073709551615",
    ..COMMON
};

pub(crate) const DUCKDB: Recipe = Recipe {
    // Without room for a whole digit, 0.5 is printed as .5.
    decimal: "rtrim(rtrim(cast({} + 0 as varchar), '0'), '.')",
    float: Float::Bits(
        "case when isnan({}) then '9221120237041090560' \
         else cast(cast(cast(cast({} as double) + 0 as bit) as bigint) as varchar) end",
    ),
    identity: Some("decode({})"),
    digest: "sha256({})",
    word: "cast('0x' || {} as bigint)",
    ..COMMON
};

pub(crate) const TRINO: Recipe = Recipe {
    float: Float::Bits(
        "cast(from_big_endian_64(to_ieee754_64(cast({} as double) + 0e0)) as varchar)",
    ),
    timestamp: "rtrim(rtrim(cast(cast({} as timestamp(12)) as varchar), '0'), '.')",
    timestamptz: "rtrim(rtrim(cast(cast({} as timestamp(12)) as varchar), '0'), '.')",
    time: "rtrim(rtrim(cast(cast({} as time(12)) as varchar), '0'), '.')",
    bytes: "lower(to_hex({}))",
    identity: Some("cast({} as varchar)"),
    digest: "to_hex(sha256(to_utf8({})))",
    word: "from_base({}, 16)",
    summand: "cast({} as decimal(38, 0))",
    ..COMMON
};

/// Its times are read as text, with nine digits.
const SNOWFLAKE_TIME: &str = "rtrim(rtrim({}, '0'), '.')";

pub(crate) const SNOWFLAKE: Recipe = Recipe {
    float: Float::ByArithmetic {
        as_double: "{}",
        // Its manual does not promise that this cast keeps a sixteenth digit.
        as_integer: "iff(cast(cast({} as bigint) as double) = {}, cast({} as bigint), null)",
        as_text: "cast({} as varchar)",
        is_nan: "{} = cast('NaN' as double)",
    },
    date: "to_varchar({}, 'YYYY-MM-DD')",
    timestamp: SNOWFLAKE_TIME,
    timestamptz: SNOWFLAKE_TIME,
    time: SNOWFLAKE_TIME,
    bytes: "lower(hex_encode({}))",
    word: "to_number({}, 'XXXXXXXXXXXXXXX')",
    ..COMMON
};

pub(crate) const BIGQUERY: Recipe = Recipe {
    integer: "cast({} as string)",
    decimal: "cast({} as string)",
    float: Float::ByArithmetic {
        as_double: "{}",
        as_integer: "cast({} as int64)",
        as_text: "cast({} as string)",
        is_nan: "is_nan({})",
    },
    date: "cast({} as string)",
    timestamp: "rtrim(rtrim(format_datetime('%E4Y-%m-%d %H:%M:%E6S', {}), '0'), '.')",
    timestamptz: "rtrim(rtrim(format_timestamp('%E4Y-%m-%d %H:%M:%E6S', {}, 'UTC'), '0'), '.')",
    time: "rtrim(rtrim(format_time('%H:%M:%E6S', {}), '0'), '.')",
    bytes: "to_hex({})",
    identity: Some("{}"),
    digest: "to_hex(sha256({}))",
    word: "cast(concat('0x', {}) as int64)",
    summand: "cast({} as numeric)",
    ..COMMON
};

pub(crate) const DATABRICKS: Recipe = Recipe {
    integer: "cast({} as string)",
    // A cast may write an exponent.
    decimal: "format_number({}, '0.######################################')",
    float: Float::ByArithmetic {
        as_double: "cast({} as double)",
        as_integer: "cast({} as bigint)",
        as_text: "cast({} as string)",
        is_nan: "isnan({})",
    },
    date: "cast({} as string)",
    timestamp: "cast({} as string)",
    // A cast would go by the workspace's zone, in which an hour of each year comes twice.
    timestamptz: "cast(timestamp_ntz '1970-01-01 00:00:00' \
        + unix_micros({}) * interval '0.000001' second as string)",
    // Two collations cannot be joined.
    text: "cast(cast({} as binary) as string)",
    word: "cast(conv({}, 16, 10) as bigint)",
    summand: "cast({} as decimal(28, 0))",
    ..COMMON
};

impl Float {
    pub fn bits(&self) -> String {
        const ONE: u64 = 1 << 52;
        let (as_double, as_integer, as_text, is_nan) = match *self {
            Float::Bits(sql) => return sql.to_owned(),
            Float::ByArithmetic { as_double, as_integer, as_text, is_nan } => {
                (as_double, as_integer, as_text, is_nan)
            }
        };
        let (size, integer) = (format!("abs({as_double})"), |of: String| fill(as_integer, &of));
        // The logarithm need only be near: the ratio is exact, and shows on which side of 1 it lies.
        let power = format!("least(1023, greatest(-1021, round(ln({size}) / ln(2e0))))");
        let ratio = format!("{size} / power(2e0, {power})");
        let finite = format!(
            "({} + 1021) * {ONE} + case when {ratio} < 1 then {} else {} + {ONE} end",
            integer(power.clone()),
            integer(format!("{ratio} * {}", 2 * ONE)),
            integer(format!("{ratio} * {ONE}")),
        );
        let bits = format!(
            "case when {is_nan} then {} when {{}} = 0 then 0 \
             else case when {size} > {:e} then {} else {finite} end \
             + case when {{}} < 0 then -{} - 1 else 0 end end",
            f64::NAN.to_bits(),
            f64::MAX,
            f64::INFINITY.to_bits(),
            i64::MAX,
        );
        fill(as_text, &bits)
    }
}
