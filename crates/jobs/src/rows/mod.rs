//! A job's stored rows: small Parquet files in the result store, and a manifest of them.
//!
//! A page reads only the segments that it touches, so a late page costs what the first does.

mod export;
mod lines;
mod read;
mod segment;
mod write;

use std::collections::BTreeMap;

use diffgate_diff::Layout;
use diffgate_engine::Kind;
use diffgate_support::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

pub use export::{Export, ExportFormat};
pub use read::{Selection, StoredRows};
pub(crate) use write::RowWriter;

/// Of the manifest and its segments together. From 2, a segment has its checksum and its size.
const FORMAT_VERSION: u32 = 2;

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
    checksum: Option<u32>,
    /// What its rows take in memory.
    bytes: Option<usize>,
    /// By position among the compared columns, the rows here in which that column changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    changes: BTreeMap<u32, u64>,
}

fn file_name(kind: Kind, segment: usize) -> String {
    format!("{}-{segment:06}.parquet", kind.name())
}

fn internal(error: impl std::fmt::Display) -> Error {
    ErrorKind::Internal.error("the rows could not be written").quoting(error)
}
