//! Whether the local disks have room, and some that is kept back for making more.
//!
//! Removing a job is itself a write to SQLite. On a full disk that would fail, and the job's files
//! would stay. So a ballast file is given up for it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

const BALLAST_BYTES: u64 = 1 << 20;
/// With less, even a small job could not be recorded and stored.
const LEAST_FREE_BYTES: u64 = 256 << 10;

pub(crate) struct Disks {
    data_dir: PathBuf,
    ballast: PathBuf,
    results: Option<PathBuf>,
}

impl Disks {
    /// `results` is the result store, if that is a folder.
    pub fn new(data_dir: &Path, results: Option<PathBuf>) -> Disks {
        let disks =
            Disks { data_dir: data_dir.to_owned(), ballast: data_dir.join("ballast"), results };
        disks.restore_ballast();
        disks
    }

    /// What the ballast has left behind does not count.
    pub fn have_room(&self) -> bool {
        let owed = if self.ballast.exists() { 0 } else { BALLAST_BYTES };
        has_free(&self.data_dir, owed) && self.results.iter().all(|folder| has_free(folder, 0))
    }

    /// To be called before a write that frees room.
    pub fn make_room_if_full(&self) {
        if !has_free(&self.data_dir, 0) {
            // Another process may have removed it first.
            let _ = fs::remove_file(&self.ballast);
        }
    }

    /// Does nothing while room is short, and nothing on a file system that cannot set any aside.
    pub fn restore_ballast(&self) {
        if has_free(&self.data_dir, BALLAST_BYTES)
            && let Ok(file) = File::create_new(&self.ballast)
            && fallocate(file, FallocateFlags::empty(), 0, BALLAST_BYTES).is_err()
        {
            let _ = fs::remove_file(&self.ballast);
        }
    }
}

/// A file system that does not tell its size is taken to have room.
fn has_free(folder: &Path, more_bytes: u64) -> bool {
    let disk = statvfs(folder).ok().filter(|disk| disk.f_blocks > 0);
    disk.is_none_or(|disk| {
        disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_FREE_BYTES + more_bytes
    })
}
