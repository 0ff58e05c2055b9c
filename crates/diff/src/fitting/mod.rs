//! From options that were written for many tables to the request of one.
//!
//! That takes the table's columns, and whether it has a key, so it happens in its job. What comes
//! of it is an ordinary request, which the job shows and which could be posted again.

mod event_time;
mod key;
pub(crate) mod names;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub(crate) use event_time::SharedRange;

use crate::DiffRequest;

/// What a suite knows of a table beside its request. It is stored with the job.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fitting {
    /// The columns that were named for this very table, which it must have. It may lack any other.
    pub required: BTreeSet<String>,
    /// Keys to try before the declared one.
    pub keys: Vec<Vec<String>>,
    /// A column of times, of which only the range that both sides have is compared.
    pub event_time: Option<String>,
}

pub struct Fitted {
    /// As a job shows it.
    pub request: DiffRequest,
    /// The options that a table with no key could not take.
    pub dropped: Vec<String>,
}
