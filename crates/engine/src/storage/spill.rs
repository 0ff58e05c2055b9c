//! A nameless file of blocks, which any number of threads append to.

use std::fs::File;
use std::io;
use std::ops::Range;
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

/// One thread's blocks on their way to the file. A few large writes cost the kernel much less
/// than many small ones, and threads seldom wait for the file's lock.
#[derive(Default)]
pub(super) struct Outbox {
    /// The stretch of the file that it fills.
    place: Range<u64>,
    bytes: Vec<u8>,
}

const BLOCKS_TO_A_WRITE: usize = 16;

/// The kernel takes seconds to free gigabytes, which the comparison need not wait for.
const SLOW_TO_CLOSE_BYTES: u64 = 64 << 20;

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
        self.write_at(at.offset, block)
    }

    /// Moves `block` into `outbox`. `link` is told its place, and gives the next to be read.
    pub fn post(
        &self,
        outbox: &mut Outbox,
        block: &mut Vec<u8>,
        link: impl FnOnce(Link) -> Link,
    ) -> Result<()> {
        let length = (block.len() + LINK_BYTES) as u64;
        let room = (self.storage.block_bytes * BLOCKS_TO_A_WRITE).next_power_of_two() as u64;
        if length > room {
            let place = self.allot(block.len());
            return self.write(place, block, link(place));
        } else if outbox.place.start + outbox.bytes.len() as u64 + length > outbox.place.end {
            self.flush(outbox)?;
            let start = self.end.fetch_add(room, Relaxed);
            outbox.place = start..start + room;
            outbox.bytes.reserve_exact(room as usize);
        }
        let next = link(Link { offset: outbox.place.start + outbox.bytes.len() as u64, length });
        outbox.bytes.append(block);
        outbox.bytes.extend_from_slice(bytemuck::bytes_of(&next));
        Ok(())
    }

    /// Only after this can the outbox's blocks be read.
    pub fn flush(&self, outbox: &mut Outbox) -> Result<()> {
        let offset = std::mem::take(&mut outbox.place).start;
        if outbox.bytes.is_empty() { Ok(()) } else { self.write_at(offset, &mut outbox.bytes) }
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

    fn write_at(&self, offset: u64, bytes: &mut Vec<u8>) -> Result<()> {
        self.file()?.write_all_at(bytes, offset).map_err(|error| self.failure(&error))?;
        self.storage.spilled.fetch_add(bytes.len() as u64, Relaxed);
        bytes.clear();
        Ok(())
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

impl Drop for SpillFile<'_> {
    fn drop(&mut self) {
        if *self.end.get_mut() >= SLOW_TO_CLOSE_BYTES {
            let file = self.file.take();
            // If the system has no thread to give, the file is closed here.
            drop(std::thread::Builder::new().spawn(|| drop(file)));
        }
    }
}
