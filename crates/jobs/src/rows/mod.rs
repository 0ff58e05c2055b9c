//! A job's stored rows: small Parquet files under `job/attempt/`, and a manifest of them.
//!
//! A page reads only the segments that it touches, so a late page costs what the first does.

mod export;
mod read;
mod segment;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use diffgate_diff::{Code, DiffResult, Layout, Problem};
use diffgate_engine::{Error, ErrorKind, Kind, Result};
use diffgate_files::root_cause;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

pub use export::ExportFormat;
pub use read::{Page, StoredRows};

use self::write::RowWriter;
use crate::queue::Attempt;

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

#[derive(Clone)]
pub(crate) struct RowStore {
    store: Arc<dyn ObjectStore>,
    runtime: Handle,
}

impl RowStore {
    pub fn new(store: Arc<dyn ObjectStore>) -> RowStore {
        RowStore { store, runtime: Handle::current() }
    }

    pub fn writer(&self, attempt: Attempt, most_bytes: u64) -> RowWriter {
        RowWriter::new(Folder { store: self.clone(), attempt }, most_bytes)
    }

    pub fn open(
        &self,
        attempt: Attempt,
        manifest: Manifest,
        result: DiffResult,
    ) -> Result<StoredRows, Problem> {
        if manifest.version > FORMAT_VERSION {
            return Err(Code::Internal.problem("a later release of diffgate stored these rows"));
        }
        Ok(StoredRows::new(Folder { store: self.clone(), attempt }, manifest, result))
    }

    pub async fn remove(&self, attempt: Attempt) -> Result<()> {
        let paths = self.store.list(Some(&prefix(attempt))).map_ok(|object| object.location);
        let mut deletions = self.store.delete_stream(paths.boxed());
        while let Some(deletion) = deletions.next().await {
            match deletion {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(store_error(&error)),
            }
        }
        Ok(())
    }
}

/// One attempt's segments. Its calls block.
struct Folder {
    store: RowStore,
    attempt: Attempt,
}

impl Folder {
    fn put(&self, kind: Kind, index: usize, bytes: Vec<u8>) -> Result<()> {
        let RowStore { store, runtime } = &self.store;
        let written = runtime.block_on(store.put(&self.path(kind, index), bytes.into()));
        written.map(drop).map_err(|error| store_error(&error))
    }

    fn get(&self, kind: Kind, index: usize) -> Result<Bytes> {
        let RowStore { store, runtime } = &self.store;
        let read = async { store.get(&self.path(kind, index)).await?.bytes().await };
        runtime.block_on(read).map_err(|error| store_error(&error))
    }

    fn path(&self, kind: Kind, index: usize) -> Path {
        Path::from(format!("{}/{}-{index:06}.parquet", prefix(self.attempt), kind.name()))
    }
}

fn prefix(attempt: Attempt) -> Path {
    Path::from(format!("{}/{}", attempt.job, attempt.number))
}

fn store_error(error: &object_store::Error) -> Error {
    use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let is_full = causes.any(|cause| {
        let io = cause.downcast_ref::<std::io::Error>();
        io.is_some_and(|io| matches!(io.kind(), StorageFull | QuotaExceeded | FileTooLarge))
    });
    match error {
        _ if is_full => ErrorKind::ResourceExhausted
            .error("the disk that holds results is full. Free some of it, or lower `limit`"),
        object_store::Error::NotFound { .. } => {
            ErrorKind::Internal.error("the job's rows are gone from the result store. Run it again")
        }
        _ => ErrorKind::Unavailable
            .error(format!("the result store failed ({}). Try again", root_cause(error))),
    }
}

fn internal(error: impl ToString) -> Error {
    ErrorKind::Internal.error(error.to_string())
}
