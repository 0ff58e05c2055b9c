//! One side of a request.

use std::collections::BTreeMap;

use diffgate_engine as engine;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::RunName;

/// Files (`path` or `upload`), a `table` or a `query` on a `connection`, a table given in the body (`columns`
/// and `rows`), or a `run` of a `track`.
///
/// `filter` applies first, then `select` or `exclude`, then `rename`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Side {
    /// A file, a folder, a glob, a Delta or Iceberg table, or an Iceberg metadata file: under the server's root, or as a URL under one of its stores.
    pub path: Option<String>,
    /// In place of `path`.
    pub upload: Option<super::UploadIds>,
    /// The name of one of the server's connections.
    pub connection: Option<String>,
    /// The name of one of the server's Iceberg catalogs. `table` is then `NAMESPACE.TABLE`.
    pub catalog: Option<String>,
    /// On a connection, `TABLE`, `SCHEMA.TABLE` or `CATALOG.SCHEMA.TABLE`, quoted as in its SQL.
    /// With a `path`, a workbook's sheet or a SQLite file's table, needed where the file has several.
    pub table: Option<String>,
    /// Of a Delta or Iceberg table. Default: the newest.
    pub version: Option<super::TableVersion>,
    /// In place of `version`, the newest commit at or before this time. One with no zone is in UTC.
    #[schema(examples("2026-12-24T06:00:00Z"))]
    pub as_of: Option<String>,
    /// One read-only statement, on a connection that has `allow_sql`.
    pub query: Option<String>,
    /// One of the query's CTEs, to read in place of the whole query.
    pub cte: Option<String>,
    /// On a connection, the columns that give rows their order and their numbers: ascending, text by
    /// its bytes, and NULL last. `ordered` needs them.
    pub order_by: Option<Vec<String>>,
    /// Default: what the file's content or name shows.
    pub format: Option<Format>,
    pub read: Option<ReadOptions>,
    /// The names of the columns of `rows`.
    pub columns: Option<Vec<String>>,
    /// Arrays of JSON values, one value for each of `columns`.
    // Kept as text: a tree of values would take thirty times the body's size.
    #[schema(value_type = Option<Vec<Vec<Value>>>)]
    pub rows: Option<Box<RawValue>>,
    /// The name of a track.
    pub track: Option<String>,
    /// Which of the track's runs, as they stand when the job starts.
    pub run: Option<RunName>,
    /// Conditions that a row must all meet.
    pub filter: Option<Vec<Condition>>,
    /// The only columns to compare and store.
    pub select: Option<Vec<String>>,
    /// Columns to neither compare nor store.
    pub exclude: Option<Vec<String>>,
    /// New names, by old name.
    pub rename: Option<BTreeMap<String, String>>,
}

/// A table on one of the server's connections.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DatabaseTable {
    pub connection: String,
    pub table: String,
}

/// A file's format. `json` and `jsonl` each take lines of objects or one array of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Csv,
    Parquet,
    Json,
    Jsonl,
    Xlsx,
    Xls,
    Ods,
    Sqlite,
    Arrow,
    Avro,
    Xlsb,
}

/// How to read text. `decimal`, `day_first`, `formats` and `time_zone` suit any side, and the rest are for files.
///
/// What is left out is detected, and the result's `inputs` says how.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadOptions {
    /// One ASCII character. Default: detected among comma, semicolon, tab, pipe and U+0001.
    pub delimiter: Option<String>,
    /// One ASCII character, or "" for none. Default: `"`, or `'` where the file shows that.
    pub quote: Option<String>,
    /// One ASCII character, which stands before a quote inside quotes. Default: the quote itself,
    /// or a backslash where the file shows that.
    pub escape: Option<String>,
    /// Whether a backslash escapes the next character everywhere, and a cell of `\N` is NULL, as in
    /// MySQL's `OUTFILE` and PostgreSQL's text `COPY`. Default: false.
    pub backslashes: Option<bool>,
    /// Such as `shift_jis`; for JSON too. Default: detected among UTF-8, UTF-16 and Windows-1252.
    pub encoding: Option<String>,
    /// Rows above the header, empty ones included. Default: those that are plainly a title.
    #[schema(maximum = 10_000)]
    pub skip_rows: Option<u64>,
    /// Rows at the end that are not data, empty ones included. Default: 0.
    #[schema(maximum = 10_000)]
    pub skip_footer: Option<u64>,
    /// Default: true. Without a header, the columns are `column_1`, `column_2` and so on. Giving
    /// this or `skip_rows` turns off all guessing about the first rows.
    pub header: Option<bool>,
    /// Texts that stand for NULL, such as `NA`. In quotes, one is text if either side also has it
    /// bare. Default: none.
    pub null_values: Option<Vec<String>>,
    /// Default: `skip`.
    pub empty_rows: Option<EmptyRows>,
    /// Default: what each column shows.
    pub decimal: Option<DecimalMark>,
    /// Whether `03/04/2026` is in April. Default: what each column shows.
    pub day_first: Option<bool>,
    /// How some columns are written, by their names before `rename`: a strftime pattern for dates
    /// and times, a unit such as `$#` for numbers, `base64`, `hex` or `windows-1252` for bytes, or `literal` for lists and structs as Python, DuckDB
    /// and PostgreSQL print them.
    pub formats: Option<BTreeMap<String, String>>,
    /// The IANA name of the zone of times that have none. Default: `UTC`.
    pub time_zone: Option<String>,
    /// For sheets. Default: `first`.
    pub merged_cells: Option<MergedCells>,
    /// For JSON: a JSON Pointer to the array that holds the rows, such as `/data/items`.
    pub records: Option<String>,
}

/// Which cells of a merged range have its value.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergedCells {
    First,
    Fill,
}

/// What becomes of rows with every cell empty.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EmptyRows {
    Skip,
    Keep,
}

/// The character before a number's fraction.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// A test of one column. A NULL passes only `is_null`.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The column's name before `rename`.
    pub column: String,
    pub op: Operator,
    /// One value for a comparison, an array for `in` and `not_in`, and none for the NULL tests.
    #[schema(value_type = Option<Value>)]
    pub value: Option<Box<RawValue>>,
}

/// A condition's test.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=")]
    NotEqual,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    LessOrEqual,
    #[serde(rename = ">")]
    Greater,
    #[serde(rename = ">=")]
    GreaterOrEqual,
    In,
    NotIn,
    IsNull,
    NotNull,
}

/// In the order in which both declare them.
const OPERATORS: [(Operator, engine::Operator); 10] = [
    (Operator::Equal, engine::Operator::Equal),
    (Operator::NotEqual, engine::Operator::NotEqual),
    (Operator::Less, engine::Operator::Less),
    (Operator::LessOrEqual, engine::Operator::LessOrEqual),
    (Operator::Greater, engine::Operator::Greater),
    (Operator::GreaterOrEqual, engine::Operator::GreaterOrEqual),
    (Operator::In, engine::Operator::In),
    (Operator::NotIn, engine::Operator::NotIn),
    (Operator::IsNull, engine::Operator::IsNull),
    (Operator::NotNull, engine::Operator::NotNull),
];

impl From<Operator> for engine::Operator {
    fn from(operator: Operator) -> engine::Operator {
        OPERATORS[operator as usize].1
    }
}

impl From<engine::Operator> for Operator {
    fn from(operator: engine::Operator) -> Operator {
        OPERATORS[operator as usize].0
    }
}

impl From<DecimalMark> for engine::DecimalMark {
    fn from(mark: DecimalMark) -> engine::DecimalMark {
        match mark {
            DecimalMark::Point => engine::DecimalMark::Point,
            DecimalMark::Comma => engine::DecimalMark::Comma,
        }
    }
}

impl From<engine::DecimalMark> for DecimalMark {
    fn from(mark: engine::DecimalMark) -> DecimalMark {
        match mark {
            engine::DecimalMark::Point => DecimalMark::Point,
            engine::DecimalMark::Comma => DecimalMark::Comma,
        }
    }
}
