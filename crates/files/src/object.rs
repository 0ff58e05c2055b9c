//! One version of one file, read in ranges.
//!
//! Every read gives bytes of the version that was opened, or fails with `source_changed`.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use diffgate_engine::{Error, ErrorKind, Result, Watch};
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// How many parts beyond the one being decoded a scan of a remote file keeps in flight.
const PARTS_AHEAD: usize = 2;

/// How soon a wait for a store notices that its job has been cancelled.
const CANCEL_CHECK: Duration = Duration::from_millis(100);

pub(crate) struct Object {
    /// As the caller wrote it.
    pub path: String,
    pub size: u64,
    source: Source,
}

enum Source {
    /// The open file outlives a rename over it. A write in place changes its size or time.
    Local {
        file: fs::File,
        modified: Option<SystemTime>,
    },
    Remote(Remote),
    Memory(Bytes),
}

struct Remote {
    store: Arc<dyn ObjectStore>,
    meta: ObjectMeta,
    runtime: Handle,
    watch: Arc<Watch>,
    in_flight: Mutex<HashMap<Range<u64>, JoinHandle<object_store::Result<Bytes>>>>,
    first_part_not_asked_for: AtomicUsize,
}

impl Object {
    pub fn local(path: String, file: fs::File) -> Result<Object> {
        let metadata = file.metadata().map_err(|error| local_error(&error).at(&path))?;
        let source = Source::Local { file, modified: metadata.modified().ok() };
        Ok(Object { path, size: metadata.len(), source })
    }

    pub fn remote(
        path: String,
        store: Arc<dyn ObjectStore>,
        key: &object_store::path::Path,
        runtime: Handle,
        watch: Arc<Watch>,
    ) -> Result<Object> {
        let meta = wait(&runtime, &watch, store.head(key))?;
        let meta = meta.map_err(|error| remote_error(&error).at(&path))?;
        let size = meta.size;
        let (in_flight, first_part_not_asked_for) = Default::default();
        let remote = Remote { store, meta, runtime, watch, in_flight, first_part_not_asked_for };
        Ok(Object { path, size, source: Source::Remote(remote) })
    }

    pub fn in_memory(path: String, bytes: Bytes) -> Object {
        Object { path, size: bytes.len() as u64, source: Source::Memory(bytes) }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.source, Source::Remote(_))
    }

    pub fn etag(&self) -> Option<&str> {
        match &self.source {
            Source::Local { .. } | Source::Memory(_) => None,
            Source::Remote(remote) => remote.meta.e_tag.as_deref().map(|tag| tag.trim_matches('"')),
        }
    }

    pub fn modified(&self) -> Option<DateTime<Utc>> {
        match &self.source {
            Source::Local { modified, .. } => {
                let since_1970 = (*modified)?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
                DateTime::from_timestamp_millis(since_1970.as_millis().try_into().ok()?)
            }
            Source::Remote(remote) => Some(remote.meta.last_modified),
            Source::Memory(_) => None,
        }
    }

    /// In lower case, and empty if there is none.
    pub fn extension(&self) -> String {
        let extension = std::path::Path::new(&self.path).extension().unwrap_or_default();
        extension.to_string_lossy().to_lowercase()
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        if range.end > self.size {
            return Err(
                self.unreadable("the file points past its own end, so it is cut or corrupt")
            );
        }
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let length = (range.end - range.start) as usize;
        match &self.source {
            Source::Memory(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            Source::Local { file, modified } => {
                let mut bytes = vec![0; length];
                let read = file.read_exact_at(&mut bytes, range.start);
                let now = file.metadata().map_err(|error| local_error(&error).at(&self.path))?;
                if (now.len(), now.modified().ok()) != (self.size, *modified) {
                    return Err(self.changed());
                }
                read.map(|()| bytes.into()).map_err(|error| local_error(&error).at(&self.path))
            }
            Source::Remote(remote) => {
                let started = remote.in_flight.lock().remove(&range);
                let task = started.unwrap_or_else(|| remote.start(range));
                match wait(&remote.runtime, &remote.watch, task)? {
                    Ok(Ok(bytes)) if bytes.len() == length => Ok(bytes),
                    Ok(
                        Ok(_)
                        | Err(
                            object_store::Error::Precondition { .. }
                            | object_store::Error::NotFound { .. },
                        ),
                    ) => Err(self.changed()),
                    Ok(Err(error)) => Err(remote_error(&error).at(&self.path)),
                    Err(_) => Err(ErrorKind::Cancelled.error("the process is stopping")),
                }
            }
        }
    }

    /// Ascending stretches, counted from `offset`, put together. A store is asked only once.
    pub fn read_stretches(&self, offset: u64, stretches: &[Range<usize>]) -> Result<Bytes> {
        let read = |it: &Range<usize>| self.read(offset + it.start as u64..offset + it.end as u64);
        let pieces: Vec<Bytes> = match stretches {
            [only] => return read(only),
            [first, .., last] if self.is_remote() => {
                let all = read(&(first.start..last.end))?;
                let piece =
                    |it: &Range<usize>| all.slice(it.start - first.start..it.end - first.start);
                stretches.iter().map(piece).collect()
            }
            _ => stretches.iter().map(read).collect::<Result<_>>()?,
        };
        Ok(pieces.concat().into())
    }

    /// Starts fetching a range that is about to be read, exactly as given.
    pub fn prefetch(&self, range: Range<u64>) {
        if let Source::Remote(remote) = &self.source
            && !range.is_empty()
            && range.end <= self.size
        {
            remote.in_flight.lock().entry(range.clone()).or_insert_with(|| remote.start(range));
        }
    }

    /// For a prefetched range that will not be read after all.
    pub fn forget(&self, range: &Range<u64>) {
        if let Source::Remote(remote) = &self.source
            && let Some(task) = remote.in_flight.lock().remove(range)
        {
            task.abort();
        }
    }

    /// For a scan that has come to `part` of `parts`, the later ones to prefetch now.
    pub fn parts_to_prefetch(&self, part: usize, parts: usize) -> Range<usize> {
        let Source::Remote(remote) = &self.source else { return 0..0 };
        if part == 0 {
            remote.first_part_not_asked_for.store(0, Relaxed);
        }
        let end = (part + 1 + PARTS_AHEAD).min(parts);
        remote.first_part_not_asked_for.fetch_max(end, Relaxed).max(part + 1)..end
    }

    pub fn unreadable(&self, detail: impl Display) -> Error {
        ErrorKind::SourceUnreadable.error(detail.to_string()).at(&self.path)
    }

    fn changed(&self) -> Error {
        let detail = "the file changed while it was read. Run the job again once writing has ended";
        ErrorKind::SourceChanged.error(detail).at(&self.path)
    }
}

impl Remote {
    fn start(&self, range: Range<u64>) -> JoinHandle<object_store::Result<Bytes>> {
        let options = GetOptions {
            range: Some(range.into()),
            if_match: self.meta.e_tag.clone(),
            if_unmodified_since: self.meta.e_tag.is_none().then_some(self.meta.last_modified),
            ..GetOptions::default()
        };
        let (store, key) = (self.store.clone(), self.meta.location.clone());
        self.runtime.spawn(async move { store.get_opts(&key, options).await?.bytes().await })
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.in_flight.get_mut().values().for_each(JoinHandle::abort);
    }
}

/// Blocks until the store answers, or the job is cancelled.
fn wait<T>(runtime: &Handle, watch: &Watch, answer: impl Future<Output = T>) -> Result<T> {
    runtime.block_on(async {
        let mut answer = std::pin::pin!(answer);
        loop {
            match tokio::time::timeout(CANCEL_CHECK, &mut answer).await {
                Ok(answer) => return Ok(answer),
                Err(_) => watch.check()?,
            }
        }
    })
}

pub(crate) fn local_error(error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename => {
            ErrorKind::SourceNotFound.error("there is no such file")
        }
        kind => ErrorKind::SourceUnreadable.error(format!("the file cannot be read ({kind})")),
    }
}

fn remote_error(error: &object_store::Error) -> Error {
    use object_store::Error::*;
    match error {
        NotFound { .. } => ErrorKind::SourceNotFound.error("there is no such object"),
        PermissionDenied { .. } | Unauthenticated { .. } => ErrorKind::SourceUnreadable
            .error("the store refused its configured credentials. Check them and their rights"),
        _ => ErrorKind::SourceUnavailable.error(format!(
            "the store did not answer as it should ({}). Try again",
            root_cause(error)
        )),
    }
}

/// Without the store's own answer, which can repeat the access key.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error
            .to_string()
            .split('<')
            .next()
            .unwrap_or_default()
            .trim_end_matches([' ', ':'])
            .to_owned(),
    }
}
