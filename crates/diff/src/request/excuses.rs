//! The differing rows that a request's gate is not to count.

use diffgate_engine::Kind;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

/// Known differences. By default it covers any change to the rows of its keys, but not their loss.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// Each is an array with one value for each column of `on`, in that order. A job's `request`
    /// leaves them out wherever the key may be redacted.
    // Kept as text: a tree of values would take thirty times the body's size.
    #[schema(value_type = Option<Vec<Vec<Value>>>)]
    pub keys: Option<Box<RawValue>>,
    /// The only columns that may change.
    pub columns: Option<Vec<String>>,
    /// What it covers beside changes.
    pub kinds: Option<Vec<RowKind>>,
    /// Shown with each row that it excuses.
    pub reason: Option<String>,
    /// From this time on it excuses nothing. A date is its midnight in UTC.
    #[schema(examples("2027-01-31"))]
    pub expires: Option<String>,
}

/// Excuses a differing row whose time, on either side, is so recent that it may still be on its way.
///
/// A time more than five minutes in the future excuses nothing. One with no zone is in UTC.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InFlight {
    /// It may be an ignored column, or one that only one side has.
    pub column: String,
    /// The earliest time that is excused.
    #[schema(examples("2026-12-23T11:45:00Z"))]
    pub since: Option<String>,
    /// In place of `since`: so long before the job's start.
    pub seconds: Option<u64>,
}

/// Removed, added or changed rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    OnlyInA,
    OnlyInB,
    Changed,
}

impl From<RowKind> for Kind {
    fn from(kind: RowKind) -> Kind {
        Kind::ALL[kind as usize]
    }
}

impl From<Kind> for RowKind {
    fn from(kind: Kind) -> RowKind {
        [RowKind::OnlyInA, RowKind::OnlyInB, RowKind::Changed][kind as usize]
    }
}
