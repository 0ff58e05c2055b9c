//! What all the files of one job share, so that ten thousand of them cost little more than one.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::SchemaRef;
use diffgate_engine::{Result, Watch};
use parking_lot::Mutex;

use crate::spool::Spool;

const MOST_OPEN_FILES: usize = 32;

pub struct Workspace {
    pub watch: Arc<Watch>,
    pub(crate) spool: Spool,
    /// The process's. What must be held whole, such as a page or a workbook, gets a share of it.
    pub(crate) memory: usize,
    open_files: Mutex<VecDeque<Arc<File>>>,
    schemas: Mutex<HashSet<SchemaRef>>,
    footer_bytes: AtomicUsize,
}

impl Workspace {
    pub fn new(watch: Arc<Watch>, spill_dir: PathBuf, memory: usize) -> Arc<Workspace> {
        let (open_files, schemas, footer_bytes) = Default::default();
        Arc::new(Workspace {
            watch,
            spool: Spool::new(spill_dir),
            memory,
            open_files,
            schemas,
            footer_bytes,
        })
    }

    /// Keeps the file open until others take its place.
    pub(crate) fn hold_open(&self, file: File) -> Arc<File> {
        let (file, mut held) = (Arc::new(file), self.open_files.lock());
        held.truncate(MOST_OPEN_FILES - 1);
        held.push_front(file.clone());
        file
    }

    pub(crate) fn shared(&self, schema: SchemaRef) -> SchemaRef {
        let mut schemas = self.schemas.lock();
        schemas.get(&schema).cloned().unwrap_or_else(|| {
            schemas.insert(schema.clone());
            schema
        })
    }

    /// Whether one more footer may stay in memory. The first two always may: one for each side.
    pub(crate) fn may_keep_footer(&self, bytes: usize) -> bool {
        let most = self.memory / 32;
        self.footer_bytes.fetch_add(bytes.min(most / 2), Relaxed) < most
    }

    /// Does `work` on each item, `threads` at a time. Of several failures, the earliest is given.
    pub fn each<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        threads: usize,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let helpers = threads.min(items.len()).saturating_sub(1);
        let (queue, done) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
        let next = || queue.lock().next();
        let drain = || {
            while let Some((index, item)) = next() {
                let outcome = self.watch.check().and_then(|()| work(item));
                if outcome.is_err() {
                    queue.lock().by_ref().for_each(drop);
                }
                done.lock().push((index, outcome));
            }
        };
        std::thread::scope(|scope| {
            // If the system has no thread to give, this one does the work.
            (0..helpers).for_each(|_| {
                drop(
                    std::thread::Builder::new()
                        .stack_size(diffgate_engine::STACK_BYTES)
                        .spawn_scoped(scope, drain),
                )
            });
            drain();
        });
        let mut done = done.into_inner();
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
