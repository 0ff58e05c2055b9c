//! Records go in from many threads, each into a bucket; each bucket comes out sorted.

use std::marker::PhantomData;
use std::mem;

use parking_lot::Mutex;

use super::blocks::{BlockFile, LINK_BYTES, Link, Outbox};
use super::merge::{Runs, Sorted};
use super::{Record, Storage};
use crate::context::Context;
use crate::{Reservation, Result};

/// Enough that a bucket of a few million rows' fingerprints is sorted within the CPU's cache.
pub(crate) const BUCKETS: usize = 256;
pub(crate) const BUCKET_BITS: u32 = BUCKETS.ilog2();

pub(crate) struct Sorter<'s, T> {
    context: Context<'s>,
    buckets: Vec<Mutex<Bucket>>,
    file: BlockFile,
    record: PhantomData<fn(T) -> T>,
}

struct Bucket {
    resident: Vec<Vec<u8>>,
    reservation: Reservation,
    spilled: Link,
    bytes: usize,
}

impl Bucket {
    fn new(storage: &Storage) -> Bucket {
        let reservation = storage.reservation();
        Bucket { resident: Vec::new(), reservation, spilled: Link::default(), bytes: 0 }
    }
}

impl<'s, T: Record> Sorter<'s, T> {
    pub fn new(context: Context<'s>) -> Sorter<'s, T> {
        Sorter {
            context,
            buckets: (0..BUCKETS).map(|_| Mutex::new(Bucket::new(context.storage))).collect(),
            file: BlockFile::new(context.storage),
            record: PhantomData,
        }
    }

    /// One for each side.
    pub fn pair(context: Context<'s>) -> [Sorter<'s, T>; 2] {
        [Sorter::new(context), Sorter::new(context)]
    }

    pub fn writer(&self) -> Writer<'_, 's, T> {
        Writer { sorter: self, open: vec![Vec::new(); BUCKETS], outbox: Outbox::default() }
    }

    /// The buckets that hold something in any of `sorters`, ascending.
    pub fn filled(sorters: &[Sorter<T>]) -> Vec<usize> {
        let holds = |&bucket: &usize| sorters.iter().any(|it| it.buckets[bucket].lock().bytes > 0);
        (0..BUCKETS).filter(holds).collect()
    }

    /// A bucket's records, which stay in it.
    pub fn sorted(&self, bucket: usize) -> Result<Sorted<'s, T>> {
        let bucket = self.buckets[bucket].lock();
        let sort_bytes = self.context.storage.sort_bytes;
        let mut runs = Runs::new(self.context);
        let (mut resident, mut spilled) = (bucket.resident.iter(), bucket.spilled);
        let mut left = bucket.bytes;
        let mut read_back = Vec::new();
        loop {
            let mut blocks: Vec<&[u8]> = Vec::new();
            let mut bytes = 0;
            while bytes < sort_bytes
                && let Some(block) = resident.next()
            {
                bytes += block.len();
                blocks.push(block);
            }
            read_back.clear();
            read_back.reserve(left.min(sort_bytes).saturating_sub(bytes));
            while bytes + read_back.len() < sort_bytes
                && self.file.read(&mut spilled, &mut read_back)?
            {}
            blocks.push(&read_back);
            left -= bytes + read_back.len();

            let records = T::sort(&blocks);
            if left == 0 && runs.is_empty() {
                return Ok(Sorted::from(records));
            }
            runs.add(Sorted::from(records))?;
            if left == 0 {
                return runs.merge();
            }
        }
    }

    /// A bucket's records, for the last time: its memory goes back to the budget.
    pub fn drain(&self, bucket: usize) -> Result<Sorted<'s, T>> {
        let sorted = self.sorted(bucket)?;
        *self.buckets[bucket].lock() = Bucket::new(self.context.storage);
        Ok(sorted)
    }

    /// Keeps `block` in memory if the budget allows, or else on disk, and leaves it empty.
    fn keep(&self, index: usize, block: &mut Vec<u8>, outbox: &mut Outbox) -> Result<()> {
        let mut bucket = self.buckets[index].lock();
        bucket.bytes += block.len();
        if bucket.reservation.try_grow(block.capacity()) {
            bucket.resident.push(mem::take(block));
            return Ok(());
        }
        drop(bucket);
        let link = |place| mem::replace(&mut self.buckets[index].lock().spilled, place);
        self.file.post(outbox, block, link)
    }
}

/// One thread's way into a sorter. What it wrote is there only after [`Writer::finish`].
pub(crate) struct Writer<'w, 's, T> {
    sorter: &'w Sorter<'s, T>,
    open: Vec<Vec<u8>>,
    outbox: Outbox,
}

impl<T: Record> Writer<'_, '_, T> {
    #[inline]
    pub fn push(&mut self, bucket: usize, record: &T) -> Result<()> {
        let block = &mut self.open[bucket];
        if block.capacity() - block.len() < record.encoded_len() + LINK_BYTES {
            return self.push_past_the_end(bucket, record);
        }
        record.encode(block);
        prefetch(block.as_ptr_range().end.wrapping_add(128));
        Ok(())
    }

    /// A block starts small, since most sorters hold little, and once full is handed over.
    #[cold]
    fn push_past_the_end(&mut self, bucket: usize, record: &T) -> Result<()> {
        let full = self.sorter.context.storage.block_bytes;
        let needed = record.encoded_len() + LINK_BYTES;
        let block = &mut self.open[bucket];
        let size = if block.capacity() == 0 { full / 32 } else { full };
        if block.len() + needed > full && !block.is_empty() {
            self.sorter.keep(bucket, block, &mut self.outbox)?;
        }
        block.reserve_exact(needed.max(size.saturating_sub(block.len())));
        record.encode(block);
        if needed > full {
            // Open blocks are outside the budget, so an outsized one must not stay open.
            self.sorter.keep(bucket, &mut mem::take(block), &mut self.outbox)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let open = self.open.into_iter().enumerate().filter(|(_, block)| !block.is_empty());
        for (bucket, mut block) in open {
            block.shrink_to_fit();
            self.sorter.keep(bucket, &mut block, &mut self.outbox)?;
        }
        self.sorter.file.flush(&mut self.outbox)
    }
}

/// The processor cannot foresee writes to so many blocks at once, and would wait for each.
#[inline(always)]
fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "there is no safe prefetch")]
    // SAFETY: a prefetch of any address is harmless, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast())
    }
}
