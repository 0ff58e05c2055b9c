//! An object in a store. Every request names the version that was listed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use diffgate_network::wait;
use diffgate_support::{ErrorKind, Result, Watch};
use object_store::{GetOptions, ObjectMeta, ObjectStore};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::remote_error;

/// How many parts beyond the one being decoded a scan keeps in flight.
const PARTS_AHEAD: usize = 2;

pub(crate) struct Remote {
    store: Arc<dyn ObjectStore>,
    pub meta: ObjectMeta,
    runtime: Handle,
    in_flight: Mutex<HashMap<Range<u64>, JoinHandle<object_store::Result<Bytes>>>>,
    first_part_not_asked_for: AtomicUsize,
}

impl Remote {
    pub fn new(store: Arc<dyn ObjectStore>, meta: ObjectMeta, runtime: Handle) -> Remote {
        let (in_flight, first_part_not_asked_for) = Default::default();
        Remote { store, meta, runtime, in_flight, first_part_not_asked_for }
    }

    pub fn read(&self, range: Range<u64>, watch: &Watch) -> Result<Bytes> {
        use object_store::Error::{NotFound, Precondition};
        let (length, started) = (range.end - range.start, self.in_flight.lock().remove(&range));
        match wait(&self.runtime, watch, started.unwrap_or_else(|| self.start(range)))? {
            Ok(Ok(bytes)) if bytes.len() as u64 == length => Ok(bytes),
            Ok(Ok(_) | Err(Precondition { .. } | NotFound { .. })) => Err(super::changed()),
            Ok(Err(error)) => Err(remote_error(&error)),
            Err(_) => Err(ErrorKind::Cancelled.error("the process is stopping")),
        }
    }

    /// Starts fetching a range that is about to be read, exactly as given.
    pub fn prefetch(&self, range: Range<u64>) {
        if !range.is_empty() && range.end <= self.meta.size {
            self.in_flight.lock().entry(range.clone()).or_insert_with(|| self.start(range));
        }
    }

    /// For a prefetched range that will not be read after all.
    pub fn forget(&self, range: &Range<u64>) {
        self.in_flight.lock().remove(range).inspect(|task| task.abort());
    }

    /// For a scan that has come to `part` of `parts`, the later ones to prefetch now.
    pub fn parts_to_prefetch(&self, part: usize, parts: usize) -> Range<usize> {
        if part == 0 {
            self.first_part_not_asked_for.store(0, Relaxed);
        }
        let end = (part + 1 + PARTS_AHEAD).min(parts);
        self.first_part_not_asked_for.fetch_max(end, Relaxed).max(part + 1)..end
    }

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
