//! What a result says of its sides.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::request::DecimalMark;

/// What was read, and how.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Inputs {
    pub a: Input,
    pub b: Input,
}

/// What was read for one side.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Input {
    pub format: InputFormat,
    pub files: Vec<InputFile>,
    /// Of a CSV file.
    pub delimiter: Option<String>,
    /// The columns whose text was read under a day order or a decimal mark.
    pub dialects: Vec<ColumnDialect>,
}

/// A file's format, or `inline` for rows given in the request.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputFormat {
    Csv,
    Parquet,
    Inline,
}

/// The version of a file that was read.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct InputFile {
    pub path: String,
    pub bytes: u64,
    /// The store's name for this content, where it has one.
    pub etag: Option<String>,
    pub modified: Option<DateTime<Utc>>,
}

/// How the dates and numbers in one column's text were read.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ColumnDialect {
    pub column: String,
    pub day_first: Option<bool>,
    pub decimal: Option<DecimalMark>,
}
