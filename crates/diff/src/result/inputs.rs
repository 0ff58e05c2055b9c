//! What a result says of its sides.

use chrono::{DateTime, Utc};
use diffgate_engine::Notation;
use diffgate_files::{Dataset, NO_QUOTE, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::request::DecimalMark;

const MOST_LISTED_FILES: usize = 100;

/// What was read, and how.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Inputs {
    /// Null for a `baseline`.
    pub a: Option<Input>,
    pub b: Input,
}

/// What was read for one side. Of many files, the first stands for how all were read.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Input {
    /// A side's `format`, `delta`, `iceberg`, its connection's kind, `inline` for rows given in the request, or `track`.
    #[schema(examples("csv"))]
    pub format: String,
    /// Less those that the filter ruled out by their folders' names, or by a table's log.
    pub file_count: u64,
    /// The first 100.
    pub files: Vec<InputFile>,
    pub connection: Option<String>,
    /// The rows that the connection sent. After a pushdown, only those that it did not cancel.
    pub rows_fetched: Option<u64>,
    /// The track, and which of its runs was read.
    pub track: Option<String>,
    pub run: Option<u64>,
    /// The sheet or the table. For a lake table, its path or its name in the `catalog`.
    pub table: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalog: Option<String>,
    /// Of a lake table: Delta's version as a number, or Iceberg's snapshot id as a string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<serde_json::Value>,
    /// `gzip`, `zstd`, `bzip2`, `xz`, `deflate` or `zip`.
    pub compression: Option<String>,
    #[schema(examples("utf-8"))]
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    pub quote: Option<String>,
    /// Null where a quote inside quotes is doubled.
    pub escape: Option<String>,
    pub skip_rows: Option<u64>,
    /// The columns whose text was read under a day order or a decimal mark.
    pub dialects: Vec<ColumnDialect>,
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

impl Input {
    /// With nothing but its format.
    pub(crate) fn new(format: &str) -> Input {
        Input { format: format.to_owned(), ..Input::default() }
    }

    pub(crate) fn of_files(files: &Dataset) -> Input {
        let detected = files.detected();
        let character =
            |byte| if byte == NO_QUOTE { String::new() } else { char::from(byte).into() };
        Input {
            table: detected.table,
            compression: detected.compression.map(str::to_owned),
            encoding: detected.encoding.map(|it| it.name().to_lowercase()),
            delimiter: detected.delimiter.map(character),
            quote: detected.quote.map(character),
            escape: detected.escape.map(character),
            skip_rows: detected.skip_rows,
            ..Input::new(files.format.name()).with_files(&files.versions)
        }
    }

    pub(crate) fn with_files(self, all: &[Version]) -> Input {
        let file =
            |Version { path, bytes, etag, modified }| InputFile { path, bytes, etag, modified };
        Input {
            file_count: all.len() as u64,
            files: all.iter().take(MOST_LISTED_FILES).cloned().map(file).collect(),
            ..self
        }
    }

    pub(crate) fn with_notations(self, notations: &[(String, Notation)]) -> Input {
        let dialect = |(column, notation): &(String, Notation)| ColumnDialect {
            column: column.clone(),
            day_first: notation.day_first,
            decimal: notation.decimal.map(Into::into),
        };
        Input { dialects: notations.iter().map(dialect).collect(), ..self }
    }
}
