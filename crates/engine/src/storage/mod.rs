//! Holding more records than fit in memory.
//!
//! There is one container, the [`Sorter`]. Whatever a stage must remember about rows goes into
//! one, which keeps it in memory while the budget lasts and on disk after that.

mod merge;
mod record;
mod sorter;
mod spill;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

pub(crate) use merge::Sorted;
pub(crate) use record::{Blob, Record, plain_record};
pub(crate) use sorter::{BUCKETS, Sorter, Writer};

/// The memory budget and the spill folder, shared by all running comparisons.
pub(crate) struct Storage {
    budget: usize,
    reserved: AtomicUsize,
    spill_dir: PathBuf,
    spilled: AtomicU64,
    /// The unit in which records are kept and spilled.
    block_bytes: usize,
    /// The most that one thread sorts at a time.
    sort_bytes: usize,
}

impl Storage {
    pub fn new(budget: usize, threads: NonZeroUsize, spill_dir: PathBuf) -> Storage {
        let share = budget / threads;
        Storage {
            budget,
            reserved: AtomicUsize::new(0),
            spill_dir,
            spilled: AtomicU64::new(0),
            block_bytes: (share / 16 / BUCKETS).clamp(128, 32 << 10),
            sort_bytes: (share / 16).clamp(512, 64 << 20),
        }
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled.load(Relaxed)
    }

    pub fn reservation(&self) -> Reservation<'_> {
        Reservation { storage: self, bytes: 0 }
    }
}

/// A share of the budget, given back on drop.
pub(crate) struct Reservation<'s> {
    storage: &'s Storage,
    bytes: usize,
}

impl Reservation<'_> {
    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let within_budget =
            |reserved| Some(reserved + bytes).filter(|&it| it <= self.storage.budget);
        let granted = self.storage.reserved.fetch_update(Relaxed, Relaxed, within_budget).is_ok();
        self.bytes += if granted { bytes } else { 0 };
        granted
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.storage.reserved.fetch_sub(self.bytes, Relaxed);
    }
}
