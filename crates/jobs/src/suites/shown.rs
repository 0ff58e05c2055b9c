//! A suite as callers read it. The doc comments here are the API's own description.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use diffgate_diff::result::Verdict;
use diffgate_diff::{Code, Problem};
use diffgate_suites::{Counts, SuiteRequest, Tally};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Status;

/// A suite, with its request.
#[derive(Debug, Serialize, ToSchema)]
pub struct Suite {
    #[serde(flatten)]
    pub state: SuiteState,
    /// As it was submitted, less any value that one of its tables may have to hide.
    #[schema(value_type = SuiteRequest)]
    pub request: Box<RawValue>,
    /// Why its tables could not be listed. A table's own error is in its `summary`.
    pub error: Option<Problem>,
}

/// A suite in a list. It holds no request.
#[derive(Debug, Serialize, ToSchema)]
pub struct SuiteSummary {
    #[serde(flatten)]
    pub state: SuiteState,
    /// What it compares, in words. Null for a suite from an earlier release.
    pub subject: Option<String>,
    /// The `code` of the problem that failed the suite.
    pub error_code: Option<Code>,
}

/// Where a suite stands.
#[derive(Debug, Serialize, ToSchema)]
pub struct SuiteState {
    /// A UUIDv7.
    pub id: Uuid,
    /// It has `succeeded` once no table is pending, whatever became of each.
    pub status: Status,
    /// The worst of its tables'. Null unless the suite succeeded. Treat null as a failure.
    pub verdict: Option<Verdict>,
    /// Null until its tables have been listed.
    #[schema(examples("6 match, 4 differ, 1 missing"))]
    pub summary: Option<String>,
    pub counts: Counts,
    pub labels: BTreeMap<String, String>,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    /// When the suite and its tables' jobs will be removed. Null until it ends.
    pub expires_at: Option<DateTime<Utc>>,
    #[serde(skip)]
    pub tally: Tally,
}

impl SuiteState {
    pub fn table_count(&self) -> u64 {
        self.counts.by_state().iter().map(|(_, count)| count).sum()
    }
}

/// A table's position, with the worst first. The default is before them all.
#[derive(Debug, Clone, Default)]
pub struct TableCursor {
    pub(crate) standing: String,
    pub(crate) place: i64,
}

impl fmt::Display for TableCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.standing, self.place)
    }
}

impl FromStr for TableCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<TableCursor, ()> {
        let is_a_standing = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (standing, place) =
            text.split_once('-').filter(|(it, _)| is_a_standing(it)).ok_or(())?;
        Ok(TableCursor { standing: standing.to_owned(), place: place.parse().map_err(drop)? })
    }
}
