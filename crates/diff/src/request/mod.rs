//! A request as callers write it. The doc comments here are the API's own description.
//!
//! Every field is optional, and `null` is the same as leaving it out.

mod ctes;
mod excuses;
mod gate;
mod key;
mod parse;
mod run;
mod side;
mod upload;
mod version;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Number;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

pub use ctes::CteRequest;
pub use excuses::*;
pub use gate::*;
pub use key::On;
pub use parse::{object, parse};
pub use run::RunName;
pub use side::*;
pub use upload::UploadIds;
pub use version::TableVersion;

/// Two sides, and the rules by which to compare them.
///
/// A is the earlier or expected side: "removed" is only in A, and "added" is only in B.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "a": {"columns": ["id", "total"], "rows": [[1, 120.5], [2, 80], [3, 59.9]]},
    "b": {"columns": ["id", "total"], "rows": [[1, 120.5], [2, 85], [4, 33.1]]},
    "on": ["id"],
    "tolerance": 0.01,
    "labels": {"dag": "orders"}
})))]
pub struct DiffRequest {
    /// The earlier or expected side.
    #[serde(default, deserialize_with = "parse::object")]
    pub a: Option<Side>,
    /// The later or actual side.
    #[serde(default, deserialize_with = "parse::object")]
    pub b: Option<Side>,
    /// Short for `"a": {"path": ...}`.
    pub path_a: Option<String>,
    /// Short for `"b": {"path": ...}`.
    pub path_b: Option<String>,
    /// With `path_a`, short for `"a": {"table": ...}`.
    pub table_a: Option<String>,
    /// With `path_b`, short for `"b": {"table": ...}`.
    pub table_b: Option<String>,
    /// In place of `path_b`, short for `"b": {"connection": ..., "table": ...}`.
    #[serde(default, deserialize_with = "parse::object")]
    pub b_db: Option<DatabaseTable>,
    /// A track's run only, in place of `a` and `b`: what to keep, and to compare as side B.
    #[serde(default, deserialize_with = "parse::object")]
    pub source: Option<Side>,
    /// A track's run only: side A. Default: `last_passed` with a `gate`, and else `previous`.
    pub against: Option<RunName>,
    /// A track's run only: how many of its newest runs the track keeps from now on. At first, 8.
    #[schema(minimum = 1, maximum = 1000)]
    pub keep: Option<u64>,
    /// Default: `join` with `on`, and else `set`.
    pub mode: Option<Mode>,
    /// `join` needs it, and the other modes refuse it.
    pub on: Option<On>,
    /// Numbers at most this far apart are the same. Never applies to keys.
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub tolerance: Option<Number>,
    /// So are numbers within this percentage of the larger magnitude.
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub tolerance_pct: Option<Number>,
    /// So are dates and times this close. A date is its midnight.
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub time_tolerance_seconds: Option<Number>,
    /// Compares text under Unicode case folding, keys too.
    pub ignore_case: Option<bool>,
    /// Trims text and counts a run of white space as one space, keys too.
    pub ignore_spaces: Option<bool>,
    /// Left out of the comparison, the schema's too, but still in the returned rows.
    pub ignore_columns: Option<Vec<String>>,
    /// By column, options that override the request's.
    pub column_rules: Option<BTreeMap<String, ColumnRule>>,
    /// By column, what to read an untyped column as. A cell that cannot be read so stays text.
    pub types: Option<BTreeMap<String, DeclaredType>>,
    /// Whether NULL and empty text are the same. Default: true if either side is CSV or a sheet.
    pub null_equals_empty: Option<bool>,
    /// `set` only. Default: `count`.
    pub duplicates: Option<Duplicates>,
    /// Default: `name`.
    pub match_columns: Option<MatchColumns>,
    /// Default: `compare_shared`.
    pub on_schema_mismatch: Option<OnSchemaMismatch>,
    /// Default: `types`, and in a suite `declared`.
    pub schema_detail: Option<SchemaDetail>,
    /// Rows stored of each kind: 1,000 by default, and 0 is all. Counts are exact whatever it is.
    pub limit: Option<u64>,
    /// False keeps the counts only, and no cell's value. Default: true.
    pub store_rows: Option<bool>,
    /// Columns that are compared, but whose values appear in no row, statistic, report or error.
    pub redact: Option<Vec<String>>,
    /// Lifts the server's `max_input_rows`, if it sets one and allows that.
    pub unlimited: Option<bool>,
    /// Default: `auto`.
    pub pushdown: Option<Pushdown>,
    /// Up to eight columns. The result's `segments` then has the counts for each of their values.
    pub segment_by: Option<Vec<String>>,
    /// Rows that the gate does not count, by their keys. They are still in every count.
    pub accept: Option<Vec<Acceptance>>,
    /// Likewise, by their times.
    pub in_flight: Option<InFlight>,
    /// Without one, every difference fails.
    pub gate: Option<Gate>,
    /// Free text pairs, by which jobs can be listed.
    pub labels: Option<BTreeMap<String, String>>,
    /// The names of the server's webhooks that are told when the job ends.
    pub notify: Option<Vec<String>>,
    /// The job's time limit, queue time aside. The server's limit is the default and the most.
    #[schema(minimum = 1)]
    pub timeout_seconds: Option<u64>,
}

impl DiffRequest {
    pub(crate) fn rule_for_all_columns(&self) -> ColumnRule {
        ColumnRule {
            tolerance: self.tolerance.clone(),
            tolerance_pct: self.tolerance_pct.clone(),
            time_tolerance_seconds: self.time_tolerance_seconds.clone(),
            ignore_case: self.ignore_case,
            ignore_spaces: self.ignore_spaces,
        }
    }
}

/// How rows are matched: whole and in any order (`set`), the i-th with the i-th (`ordered`), by key
/// (`join`), or not at all (`schema`).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Set,
    Ordered,
    Join,
    Schema,
}

/// How the equal rows of a `set` or a `join` are kept from travelling. `always` has the warehouse
/// compare two sides on one connection. `checksums` works between any two connections, or a file and
/// one. Both are `pushdown_unsupported` where they could change the answer. `auto` takes one of them
/// where it is exact, pays and is allowed, and else reads both sides, as `never` does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pushdown {
    #[default]
    Auto,
    Always,
    Never,
    Checksums,
}

/// The request's options of the same names, for one column.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnRule {
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub tolerance: Option<Number>,
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub tolerance_pct: Option<Number>,
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub time_tolerance_seconds: Option<Number>,
    pub ignore_case: Option<bool>,
    pub ignore_spaces: Option<bool>,
}

/// What an untyped column can be read as.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeclaredType {
    Text,
    Number,
    Boolean,
    Date,
    Timestamp,
}

/// Whether copies of a row count, or each distinct row counts once, as in SQL's `EXCEPT`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Duplicates {
    Count,
    Distinct,
}

/// Whether columns pair by `name`; `loose`ly, also without regard to spaces, `_` and `-`; or by
/// `position`. A pair goes by A's name.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MatchColumns {
    Name,
    Loose,
    Position,
}

/// When the schemas differ: compare the columns that pair, compare nothing, or take a missing
/// column to differ from every value.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnSchemaMismatch {
    CompareShared,
    Refuse,
    Differ,
}

/// Whether schemas are compared by their columns' names and `types`, or also by what is `declared`:
/// lengths, precisions, nullability and the primary key. That takes tables on connections or in SQLite.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SchemaDetail {
    Types,
    Declared,
}
