//! What all the files of one job share, so that ten thousand of them cost little more than one.

use std::any::Any;
use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use diffgate_support::{Phase, Reservation, Resources, Watch};
use parking_lot::Mutex;

use crate::spool::Spool;

const MOST_OPEN_FILES: usize = 32;
const MOST_CACHED: usize = 8;

pub struct Workspace {
    pub resources: Resources,
    pub(crate) spool: Spool,
    /// Held while a workbook is open, since its strings are held whole.
    pub(crate) workbook_turn: Mutex<()>,
    open_files: Mutex<VecDeque<Arc<File>>>,
    schemas: Mutex<HashSet<SchemaRef>>,
    footers: Mutex<Reservation>,
    /// The newest first.
    cached: Mutex<VecDeque<Cached>>,
}

/// Something that can be read again, and that its file holds only by a `Weak`.
struct Cached {
    _content: Arc<dyn Any + Send + Sync>,
    /// `None` if the pool had no room. It then lies in the lane of the read that loaded it.
    room: Option<Reservation>,
}

impl Workspace {
    pub fn new(resources: Resources) -> Arc<Workspace> {
        let (workbook_turn, open_files, schemas, cached) = Default::default();
        let (spool, footers) =
            (Spool::new(&resources.spill), resources.memory.spillable(usize::MAX).into());
        Arc::new(Workspace {
            resources,
            spool,
            workbook_turn,
            open_files,
            schemas,
            footers,
            cached,
        })
    }

    pub fn watch(&self) -> &Watch {
        &self.resources.watch
    }

    /// Moves the job's progress on, for a step of opening that takes long.
    pub(crate) fn show_opening(&self, done: u64, all: u64) {
        if self.watch().phase() == Phase::Opening {
            self.watch().advance(done.min(all) as usize, all.max(1) as usize);
        }
    }

    /// What must be held whole, such as a page or a workbook, may take a share of this.
    pub(crate) fn process_bytes(&self) -> usize {
        self.resources.memory.pool().process_bytes()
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

    /// Whether one more footer may stay in memory. A large one counts as half of what all may take,
    /// so that each side can keep one: the engine reserves for its columns.
    pub(crate) fn may_keep_footer(&self, bytes: usize) -> bool {
        let (most, mut kept) = (self.process_bytes() / 32, self.footers.lock());
        kept.bytes() < most && kept.try_grow(bytes.min(most / 2))
    }

    /// Loads something of about `bytes`, and keeps it alive until others take its place.
    pub(crate) fn cache<T: Send + Sync + 'static, E>(
        &self,
        bytes: usize,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let mut cached = self.cached.lock();
        cached.retain(|it| it.room.is_some());
        cached.truncate(MOST_CACHED - 1);
        let mut room = self.resources.memory.spillable(self.process_bytes() / 4);
        while !room.try_reach(bytes) && cached.pop_back().is_some() {}
        drop(cached);

        let content = Arc::new(load()?);
        let room = Some(room).filter(|room| room.bytes() == bytes);
        self.cached.lock().push_front(Cached { _content: content.clone(), room });
        Ok(content)
    }
}
