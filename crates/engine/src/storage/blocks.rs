//! Lists of blocks in a spill file, which any number of threads append to.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use diffgate_support::SpillFile;

use super::Storage;
use crate::Result;

pub(super) struct BlockFile {
    file: SpillFile,
    block_bytes: usize,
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

impl BlockFile {
    pub fn new(storage: &Storage) -> BlockFile {
        BlockFile { file: storage.resources.spill.file(), block_bytes: storage.block_bytes }
    }

    /// Sets aside the place for a block of `bytes`.
    pub fn allot(&self, bytes: usize) -> Link {
        let length = (bytes + LINK_BYTES) as u64;
        Link { offset: self.file.allot(length), length }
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
        let room = (self.block_bytes * BLOCKS_TO_A_WRITE).next_power_of_two() as u64;
        if length > room {
            let place = self.allot(block.len());
            return self.write(place, block, link(place));
        } else if outbox.place.start + outbox.bytes.len() as u64 + length > outbox.place.end {
            self.flush(outbox)?;
            let start = self.file.allot(room);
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
        self.file.read_at(list.offset, &mut bytes[start..])?;
        let end = bytes.len() - LINK_BYTES;
        *list = bytemuck::pod_read_unaligned(&bytes[end..]);
        bytes.truncate(end);
        Ok(true)
    }

    fn write_at(&self, offset: u64, bytes: &mut Vec<u8>) -> Result<()> {
        self.file.write_at(offset, bytes).map(|()| bytes.clear())
    }
}
