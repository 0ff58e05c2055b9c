//! A job as callers read it. The doc comments here are the API's own description.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use diffgate_diff::result::{Totals, Verdict};
use diffgate_diff::{DiffRequest, DiffResult, Problem};
use diffgate_support::Watch;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

/// A job, with its request and, once it has succeeded, its result.
#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    #[serde(flatten)]
    pub state: JobState,
    /// As it was submitted, less its inline rows.
    #[schema(value_type = DiffRequest)]
    pub request: Box<RawValue>,
    /// Why the job failed.
    pub error: Option<Problem>,
    pub result: Option<DiffResult>,
}

/// A job in a list. It holds no request and no cell's value.
#[derive(Debug, Serialize, ToSchema)]
pub struct JobSummary {
    #[serde(flatten)]
    pub state: JobState,
    /// What it compares, in words. Null for a job from an earlier release.
    #[schema(examples("monday.csv against public.orders on warehouse"))]
    pub subject: Option<String>,
    /// The `code` of the problem that failed the job.
    pub error_code: Option<diffgate_diff::Code>,
    pub result: Option<Totals>,
}

/// Where a job stands.
#[derive(Debug, Serialize, ToSchema)]
pub struct JobState {
    /// A UUIDv7.
    pub id: Uuid,
    pub status: Status,
    /// Null unless the job succeeded. Treat null as a failure.
    pub verdict: Option<Verdict>,
    pub labels: BTreeMap<String, String>,
    /// The track whose next run the job makes.
    pub track: Option<String>,
    /// That run's number, once the job has succeeded.
    pub run: Option<u64>,
    /// How often the job has been started. It starts again after a retryable error, or if its worker stops.
    pub attempts: u32,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    /// When the job and its rows will be removed. Null until it ends.
    pub expires_at: Option<DateTime<Utc>>,
    pub progress: Progress,
}

/// Finding differences is success: the verdict says whether they are acceptable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Status::Queued | Status::Running)
    }
}

/// How far a job has come.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub phase: Phase,
    /// Rows read so far from A.
    pub rows_a: u64,
    pub rows_b: u64,
    /// An estimate from 0 to 1.
    pub fraction: f64,
}

/// What a job is doing.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Queued,
    Opening,
    Reading,
    Matching,
    Examining,
    Listing,
    Done,
}

impl Progress {
    pub(crate) fn at_rest(status: Status, totals: Option<&Totals>) -> Progress {
        let (phase, fraction) = match status {
            Status::Queued => (Phase::Queued, 0.0),
            Status::Running => (Phase::Opening, 0.0),
            Status::Succeeded | Status::Failed | Status::Cancelled => (Phase::Done, 1.0),
        };
        let rows = |of: fn(&Totals) -> Option<u64>| totals.and_then(of).unwrap_or(0);
        Progress {
            phase,
            rows_a: rows(|it| it.row_count_a),
            rows_b: rows(|it| it.row_count_b),
            fraction,
        }
    }

    pub(crate) fn live(watch: &Watch) -> Progress {
        let phase = match watch.phase() {
            diffgate_support::Phase::Opening => Phase::Opening,
            diffgate_support::Phase::Reading => Phase::Reading,
            diffgate_support::Phase::Matching => Phase::Matching,
            diffgate_support::Phase::Examining => Phase::Examining,
            diffgate_support::Phase::Listing => Phase::Listing,
        };
        let [rows_a, rows_b] = watch.rows();
        Progress { phase, rows_a, rows_b, fraction: watch.fraction() }
    }
}

/// Which jobs to list. An empty list allows any value.
#[derive(Debug, Default)]
pub struct JobFilter {
    pub ids: Vec<Uuid>,
    pub statuses: Vec<Status>,
    pub verdicts: Vec<Verdict>,
    /// `name:value` pairs, all of which a job must have.
    pub labels: Vec<String>,
    pub track: Option<String>,
    /// Only those that have failed, or whose verdict is `fail`.
    pub is_failing: bool,
    pub created_after: Option<DateTime<Utc>>,
    pub older_than: Option<Uuid>,
}
