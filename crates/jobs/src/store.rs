//! The result store. An attempt writes its rows under `job/attempt/`, and a track's snapshot under
//! `runs/job/attempt/`. Uploads lie under `uploads/`.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use diffgate_files::{KeptFolder, OwnStore, damaged};
use diffgate_network::{root_cause, wait};
use diffgate_support::{Error, ErrorKind, Result, Watch};
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::queue::Attempt;

/// For one file of some megabytes, with the client's own retries.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub(crate) struct FolderName {
    pub attempt: Attempt,
    pub kind: FolderKind,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FolderKind {
    Rows,
    Snapshot,
}

pub(crate) struct ResultStore {
    store: OwnStore,
    runtime: Handle,
}

impl ResultStore {
    pub fn new(store: OwnStore) -> ResultStore {
        ResultStore { store, runtime: Handle::current() }
    }

    pub fn folder(&self, attempt: Attempt, kind: FolderKind) -> Folder {
        let prefix = Path::from(match kind {
            FolderKind::Rows => format!("{}/{}", attempt.job, attempt.number),
            FolderKind::Snapshot => format!("runs/{}/{}", attempt.job, attempt.number),
        });
        Folder(KeptFolder {
            store: self.store.objects.clone(),
            prefix,
            runtime: self.runtime.clone(),
        })
    }

    pub async fn ping(&self) -> Result<()> {
        let mut listing = self.store.objects.list(Some(&Path::from("checks")));
        in_time(listing.try_next()).await.map(drop)
    }

    pub async fn empty(&self, name: FolderName) -> Result<()> {
        self.remove(self.folder(name.attempt, name.kind).0.prefix).await
    }

    pub fn objects(&self) -> &dyn ObjectStore {
        &*self.store.objects
    }

    /// With all that lies in it.
    pub async fn remove(&self, prefix: Path) -> Result<()> {
        let store = self.objects();
        let paths = store.list(Some(&prefix)).map_ok(|object| object.location);
        let mut deletions = store.delete_stream(paths.boxed());
        let mut next = async || match deletions.next().await {
            None => Ok(false),
            Some(Ok(_) | Err(object_store::Error::NotFound { .. })) => Ok(true),
            Some(Err(error)) => Err(error),
        };
        while in_time(next()).await? {}

        // A write that a crash has cut short leaves a file which the store does not list.
        if let Some(folder) = self.store.folder.as_ref().map(|top| top.join(prefix.as_ref())) {
            let remove = move || {
                std::fs::remove_dir_all(&folder)?;
                folder.parent().map_or(Ok(()), std::fs::remove_dir)
            };
            // As a rule there is nothing left to remove.
            let _ = timeout(PATIENCE, tokio::task::spawn_blocking(remove)).await;
        }
        Ok(())
    }
}

/// Writes a small object, and lists, reads and removes it.
pub async fn check_results(store: Arc<dyn ObjectStore>) -> Result<()> {
    let path = Path::from(format!("checks/{}", uuid::Uuid::now_v7()));
    let round_trip = async {
        store.put(&path, "diffgate check".into()).await?;
        store.list(Some(&Path::from("checks"))).next().await.transpose()?;
        store.get(&path).await?.bytes().await?;
        store.delete(&path).await
    };
    in_time(round_trip).await
}

/// Its calls block.
pub(crate) struct Folder(pub KeptFolder);

impl Folder {
    /// The file is durable once this returns. It stops waiting when the job does.
    pub fn put(&self, name: &str, bytes: Vec<u8>, watch: &Watch) -> Result<()> {
        let KeptFolder { store, prefix, runtime } = &self.0;
        let path = prefix.clone().join(name);
        wait(runtime, watch, in_time(store.put(&path, bytes.into())))?.map(drop)
    }

    pub fn get(&self, name: &str) -> Result<Bytes> {
        let KeptFolder { store, prefix, runtime } = &self.0;
        runtime
            .block_on(in_time(async { store.get(&prefix.clone().join(name)).await?.bytes().await }))
    }
}

pub(crate) async fn in_time<T>(call: impl Future<Output = object_store::Result<T>>) -> Result<T> {
    let late =
        |_| ErrorKind::Unavailable.error("the result store did not answer in time. Try again");
    timeout(PATIENCE, call).await.map_err(late)?.map_err(|error| store_error(&error))
}

/// The bytes that one attempt may store.
pub(crate) struct Quota {
    most: u64,
    spent: AtomicU64,
}

impl Quota {
    pub fn new(most: u64) -> Quota {
        Quota { most, spent: AtomicU64::new(0) }
    }

    pub fn spend(&self, bytes: usize, on: FolderKind) -> Result<()> {
        if self.spent.fetch_add(bytes as u64, Relaxed) + bytes as u64 <= self.most {
            return Ok(());
        }
        let (what, fix) = match on {
            FolderKind::Rows => ("the differing rows take", "Lower `limit`"),
            FolderKind::Snapshot => {
                ("the snapshot takes", "Have `max_stored` raised, or `select` less")
            }
        };
        let detail =
            format_args!("{what} more than the {} bytes that a job may store. {fix}", self.most);
        Err(ErrorKind::ResourceExhausted.error(detail))
    }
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
        object_store::Error::NotFound { .. } => damaged(),
        // The store is the service's own, and its answers hold no cell.
        _ => ErrorKind::Unavailable
            .error(format_args!("the result store failed ({}). Try again", root_cause(error))),
    }
}
