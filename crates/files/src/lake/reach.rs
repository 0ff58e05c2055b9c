//! What reading a log may lead to: only files that the caller could have named, and so much memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::Condition;
use diffgate_support::{ErrorKind, Reservation, Result, Use, parallel};
use parking_lot::Mutex;

use crate::dataset::affordable_threads;
use crate::file::OPENING_BYTES;
use crate::object::Object;
use crate::{Stores, Workspace};

/// Memory is reserved in steps, since each may have to wait.
const STEP_BYTES: usize = 256 << 10;

pub struct Reach<'r> {
    stores: &'r Stores,
    /// The names of the stores that the caller holds. `None` is all.
    held: Option<&'r BTreeSet<String>>,
    pub(super) filter: Vec<Condition>,
    pub(super) workspace: &'r Arc<Workspace>,
    stores_read: Mutex<BTreeSet<String>>,
    /// With the bytes of it that are in use.
    room: Mutex<(Reservation, usize)>,
}

/// A file that a log names.
pub(super) struct Reached {
    pub object: Object,
    /// The same however its path is spelled.
    pub address: String,
}

impl<'r> Reach<'r> {
    pub fn new(
        stores: &'r Stores,
        held: Option<&'r BTreeSet<String>>,
        filter: Vec<Condition>,
        workspace: &'r Arc<Workspace>,
    ) -> Reach<'r> {
        let room = Mutex::new((workspace.resources.memory.nothing(Use::Opening), 0));
        Reach { stores, held, filter, workspace, stores_read: Mutex::default(), room }
    }

    pub(super) fn file(&self, path: &str) -> Result<Reached> {
        let location = self.stores.locate(path)?;
        if let Some(store) =
            location.stores.iter().find(|it| self.held.is_some_and(|held| !held.contains(*it)))
        {
            let detail = format_args!(
                "the table has a file in {store:?}, which this key may not read. Have that added to its `sources`"
            );
            return Err(ErrorKind::SourceNotAllowed.error(detail));
        }
        let missing = || {
            ErrorKind::SourceNotFound.error("this version of the table needs the file, but it is gone. It may have been vacuumed or expired")
        };
        let object = location.named_file(self.workspace).and_then(|it| it.ok_or_else(missing));
        let object = object.map_err(|error| error.at(path))?;
        let address = format!("{:?} {}", location.stores.last(), location.key);
        self.stores_read.lock().extend(location.stores);
        Ok(Reached { object, address })
    }

    /// For something that grows with the table, and that must be held whole.
    pub(super) fn hold(&self, bytes: usize) -> Result<()> {
        let (room, used) = &mut *self.room.lock();
        *used += bytes;
        if *used > self.workspace.resources.memory.pool().bytes_for_jobs() / 4 {
            return Err(ErrorKind::ResourceExhausted.error(
                "the table's files and deletes are too many to keep track of in this memory. Raise `--memory`, or compact the table",
            ));
        }
        match used.checked_sub(room.bytes()) {
            Some(lacking @ 1..) => {
                room.grow(lacking.next_multiple_of(STEP_BYTES), self.workspace.watch())
            }
            _ => Ok(()),
        }
    }

    /// Does `work` on several files at once. `path` is where they are likely to be.
    pub(super) fn on_each<T: Send, R: Send>(
        &self,
        path: &str,
        files: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let is_remote = path.contains("://") && !path.starts_with("file:");
        let threads = affordable_threads(files.len(), is_remote, self.workspace);
        let _room = self.workspace.resources.reserve(Use::Opening, threads * OPENING_BYTES)?;
        parallel::map(self.workspace.watch(), files, threads, work)
    }

    pub(super) fn finish(self) -> (BTreeSet<String>, Reservation) {
        (self.stores_read.into_inner(), self.room.into_inner().0)
    }
}

/// As a caller would write a path that a log gives whole. `None` for a relative one.
pub(super) fn absolute(path: &str) -> Option<String> {
    match path.split_once(":/") {
        Some(("file", rest)) => Some(format!("/{}", rest.trim_start_matches('/'))),
        // Hadoop's names for S3.
        Some(("s3a" | "s3n", rest)) => Some(format!("s3:/{rest}")),
        Some((scheme, _)) if scheme.bytes().all(|it| it.is_ascii_alphanumeric()) => {
            Some(path.to_owned())
        }
        _ => path.starts_with('/').then(|| path.to_owned()),
    }
}
