//! A job's stored rows: small Parquet files in the result store, and a manifest of them.
//!
//! A page reads only the segments that it touches, so a late page costs what the first does.

mod decimals;
mod export;
mod find;
mod lines;
mod loading;
mod read;
mod repair;
mod segment;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use diffgate_diff::Layout;
use diffgate_engine::Kind;
use diffgate_support::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

pub use export::{Content, Export, ExportFormat};
pub use find::Lookup;
pub use read::{Selection, StoredRows};
pub(crate) use write::RowWriter;

/// Of the manifest and its segments together. From 2, a segment has its checksum and its size.
const FORMAT_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    pub layout: Layout,
    /// Only in A, only in B, and changed.
    segments: [Vec<Segment>; 3],
    /// The digests of all rows' keys, in the order of those segments. None in the first format.
    #[serde(default)]
    key_files: Vec<KeyFile>,
    /// For each side, those of the layout's decimals in which a stored cell is no number.
    #[serde(default)]
    with_nan: [BTreeSet<usize>; 2],
}

/// It holds eight bytes for each of its rows, the lowest first.
#[derive(Serialize, Deserialize)]
struct KeyFile {
    checksum: u32,
}

/// In each but the last.
const KEY_FILE_ROWS: usize = 256 << 10;

#[derive(Default, Serialize, Deserialize)]
struct Segment {
    rows: u64,
    checksum: Option<u32>,
    /// What its rows take in memory.
    bytes: Option<usize>,
    /// By position among the compared columns, the rows here in which that column changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    changes: BTreeMap<u32, u64>,
    /// Whether its rows are excused. Such segments come last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    excused: bool,
}

fn file_name(kind: Kind, segment: usize) -> String {
    format!("{}-{segment:06}.parquet", kind.name())
}

fn key_file_name(nth: usize) -> String {
    format!("keys-{nth:06}.bin")
}

fn internal(error: impl std::fmt::Display) -> Error {
    ErrorKind::Internal.error("the rows could not be written").quoting(error)
}
