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
use std::time::Duration;

use crate::{Result, Watch};

pub(crate) use merge::Sorted;
pub(crate) use record::{Blob, Record, plain_record};
pub(crate) use sorter::{BUCKETS, Sorter, Writer};

const SMALLEST_LANE: usize = 24 << 20;
const LARGEST_LANE: usize = 128 << 20;

/// The memory and the spill folder, shared by all running comparisons.
///
/// Up to half of the memory is cut into lanes, one for each thread at work, which hold its pages
/// and buffers. A comparison always has one lane, and borrows more. Of the rest, a third is
/// left for what the allocator has not yet given back, and two thirds are the budget.
pub(crate) struct Storage {
    budget: usize,
    reserved: AtomicUsize,
    spare_lanes: AtomicUsize,
    lane_bytes: usize,
    /// What the reads under way hold beyond their lanes.
    outsized: AtomicUsize,
    spill_dir: PathBuf,
    spilled: AtomicU64,
    /// The unit in which records are kept and spilled.
    block_bytes: usize,
    /// The most that one thread sorts at a time.
    pub sort_bytes: usize,
    /// The most that one thread's read of a table should hold.
    pub read_bytes: usize,
}

pub(crate) fn affordable_threads(memory: usize, comparisons: usize) -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add((memory / 2 / SMALLEST_LANE).saturating_sub(comparisons))
}

impl Storage {
    pub fn new(
        memory: usize,
        threads: NonZeroUsize,
        comparisons: usize,
        spill_dir: PathBuf,
    ) -> Storage {
        let spare_lanes = threads.get() - 1;
        let lanes = comparisons.max(1) + spare_lanes;
        let lane_bytes = (memory / 2 / lanes).min(LARGEST_LANE);
        Storage {
            budget: (memory - lanes * lane_bytes) / 3 * 2,
            reserved: AtomicUsize::new(0),
            spare_lanes: AtomicUsize::new(spare_lanes),
            lane_bytes,
            outsized: AtomicUsize::new(0),
            spill_dir,
            spilled: AtomicU64::new(0),
            block_bytes: (lane_bytes / 8 / BUCKETS).clamp(128, 32 << 10),
            sort_bytes: (lane_bytes / 4).max(512),
            read_bytes: lane_bytes / 2,
        }
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    pub fn borrow_lane(&self) -> Option<Lane<'_>> {
        let taken = self.spare_lanes.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1));
        taken.ok().map(|_| Lane(self))
    }

    /// Takes from the budget, whether or not it is there, what reads hold beyond their lanes.
    pub fn make_room_to_hold(&self, bytes: usize, threads: NonZeroUsize) -> Reservation<'_> {
        self.set_aside(bytes.saturating_sub(self.lane_bytes), threads)
    }

    /// Takes `bytes` for each thread from the budget, whether or not it is there.
    pub fn set_aside(&self, bytes: usize, threads: NonZeroUsize) -> Reservation<'_> {
        let bytes = bytes.saturating_mul(threads.get()).min(self.budget);
        self.reserved.fetch_add(bytes, Relaxed);
        Reservation { counter: &self.reserved, most: self.budget, bytes }
    }

    /// Reads that hold more than a lane wait until the budget covers them, or they are alone.
    pub fn turn_to_hold(&self, bytes: usize, watch: &Watch) -> Result<Reservation<'_>> {
        let mut turn = Reservation { counter: &self.outsized, most: self.budget, bytes: 0 };
        while !turn.try_grow(bytes.saturating_sub(self.lane_bytes).min(self.budget)) {
            watch.check()?;
            // Such a read takes far longer than this.
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(turn)
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled.load(Relaxed)
    }

    pub fn reservation(&self) -> Reservation<'_> {
        Reservation { counter: &self.reserved, most: self.budget, bytes: 0 }
    }
}

/// The right to run one more thread, given back on drop.
pub(crate) struct Lane<'s>(&'s Storage);

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.0.spare_lanes.fetch_add(1, Relaxed);
    }
}

/// A share of the budget, given back on drop.
pub(crate) struct Reservation<'s> {
    counter: &'s AtomicUsize,
    most: usize,
    bytes: usize,
}

impl Reservation<'_> {
    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let within_budget = |taken| Some(taken + bytes).filter(|&it| it <= self.most);
        let granted = self.counter.fetch_update(Relaxed, Relaxed, within_budget).is_ok();
        self.bytes += if granted { bytes } else { 0 };
        granted
    }

    /// Grows to `bytes`, unless it is that large already.
    #[must_use]
    pub fn try_reach(&mut self, bytes: usize) -> bool {
        bytes <= self.bytes || self.try_grow(bytes - self.bytes)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.counter.fetch_sub(self.bytes, Relaxed);
    }
}
