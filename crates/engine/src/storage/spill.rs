//! A nameless file of blocks, which any number of threads append to.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use super::Storage;
use crate::{Error, ErrorKind, Result};

pub(super) struct SpillFile<'s> {
    storage: &'s Storage,
    file: OnceLock<io::Result<File>>,
    end: AtomicU64,
}

/// Where a block lies. Each block ends with the place of the next to be read, so a list of any
/// length takes no memory. The default is the empty list.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Link {
    offset: u64,
    length: u64,
}

pub(super) const LINK_BYTES: usize = size_of::<Link>();

impl<'s> SpillFile<'s> {
    /// The file itself is made at the first write.
    pub fn new(storage: &'s Storage) -> SpillFile<'s> {
        SpillFile { storage, file: OnceLock::new(), end: AtomicU64::new(0) }
    }

    /// Sets aside the place for a block of `bytes`.
    pub fn allot(&self, bytes: usize) -> Link {
        let length = (bytes + LINK_BYTES) as u64;
        Link { offset: self.end.fetch_add(length, Relaxed), length }
    }

    /// Writes `block` at its allotted place, and leaves it empty.
    pub fn write(&self, at: Link, block: &mut Vec<u8>, next: Link) -> Result<()> {
        block.extend_from_slice(bytemuck::bytes_of(&next));
        self.file()?.write_all_at(block, at.offset).map_err(|error| self.failure(&error))?;
        self.storage.spilled.fetch_add(at.length, Relaxed);
        block.clear();
        Ok(())
    }

    /// Appends the first block of `list` to `bytes` and moves `list` on. False at its end.
    pub fn read(&self, list: &mut Link, bytes: &mut Vec<u8>) -> Result<bool> {
        if list.length == 0 {
            return Ok(false);
        }
        let start = bytes.len();
        bytes.resize(start + list.length as usize, 0);
        let read = self.file()?.read_exact_at(&mut bytes[start..], list.offset);
        read.map_err(|error| self.failure(&error))?;
        let end = bytes.len() - LINK_BYTES;
        *list = bytemuck::pod_read_unaligned(&bytes[end..]);
        bytes.truncate(end);
        Ok(true)
    }

    fn file(&self) -> Result<&File> {
        let file = self.file.get_or_init(|| tempfile::tempfile_in(&self.storage.spill_dir));
        file.as_ref().map_err(|error| self.failure(error))
    }

    fn failure(&self, error: &io::Error) -> Error {
        ErrorKind::ResourceExhausted.error(format!(
            "the comparison outgrew its memory and could not use the disk ({}). Free some \
             space, or raise `--memory`",
            error.kind()
        ))
    }
}
