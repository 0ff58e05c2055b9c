//! Files for what does not fit in memory, or can be read only once where it is.
//!
//! They have no names, so they go with their job, and with the process however it ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::{Error, ErrorKind, Result};

/// The kernel takes seconds to free gigabytes, which a job need not wait for.
const SLOW_TO_CLOSE_BYTES: u64 = 64 << 20;

/// The folder of the spill files, with a count of all that has been written to them.
#[derive(Clone)]
pub struct SpillDir {
    path: Arc<Path>,
    written: Arc<AtomicU64>,
}

/// Any number of threads write and read it at once, each in places that it has been allotted.
pub struct SpillFile {
    dir: SpillDir,
    /// Made at the first write, since most are never needed.
    file: OnceLock<io::Result<File>>,
    end: AtomicU64,
}

impl SpillDir {
    pub fn new(path: PathBuf) -> SpillDir {
        SpillDir { path: path.into(), written: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn written_bytes(&self) -> u64 {
        self.written.load(Relaxed)
    }

    pub fn file(&self) -> SpillFile {
        SpillFile { dir: self.clone(), file: OnceLock::new(), end: AtomicU64::new(0) }
    }
}

impl SpillFile {
    /// Sets aside a place for so many bytes, and returns its offset.
    pub fn allot(&self, bytes: u64) -> u64 {
        self.end.fetch_add(bytes, Relaxed)
    }

    /// Returns the offset at which it has put them.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.allot(bytes.len() as u64);
        self.write_at(offset, bytes).map(|()| offset)
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.dir.written.fetch_add(bytes.len() as u64, Relaxed);
        self.file()?.write_all_at(bytes, offset).map_err(no_room)
    }

    /// Fills `bytes`.
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.file()?.read_exact_at(bytes, offset).map_err(no_room)
    }

    fn file(&self) -> Result<&File> {
        let file = self.file.get_or_init(|| tempfile::tempfile_in(&self.dir.path));
        file.as_ref().map_err(|error| no_room(error.kind().into()))
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        if *self.end.get_mut() >= SLOW_TO_CLOSE_BYTES {
            let file = self.file.take();
            // If the system has no thread to give, the file is closed here.
            drop(std::thread::Builder::new().spawn(|| drop(file)));
        }
    }
}

/// The error for anything that fails in the spill folder.
pub fn no_room(error: io::Error) -> Error {
    ErrorKind::ResourceExhausted.error(format_args!(
        "the job needs the disk, and could not use it ({}). Free some space, or raise `--memory`",
        error.kind()
    ))
}
