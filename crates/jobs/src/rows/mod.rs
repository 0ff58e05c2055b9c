//! A job's stored rows: small Parquet files in the result store, and a manifest of them.
//!
//! A page reads only the segments that it touches, so a late page costs what the first does.

mod export;
mod read;
mod segment;
mod write;

use std::collections::BTreeMap;

use diffgate_diff::Layout;
use diffgate_engine::{Error, ErrorKind, Kind};
use serde::{Deserialize, Serialize};

pub use export::{Export, ExportFormat};
pub use read::{Selection, StoredRows};
pub(crate) use write::RowWriter;

/// Of the manifest and its segments together.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    layout: Layout,
    /// Only in A, only in B, and changed.
    segments: [Vec<Segment>; 3],
}

#[derive(Default, Serialize, Deserialize)]
struct Segment {
    rows: u64,
    /// By position among the compared columns, the rows here in which that column changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    changes: BTreeMap<u32, u64>,
}

fn file_name(kind: Kind, segment: usize) -> String {
    format!("{}-{segment:06}.parquet", kind.name())
}

fn internal(error: impl ToString) -> Error {
    ErrorKind::Internal.error(error.to_string())
}
