//! Holding more records than fit in memory.
//!
//! There is one container, the [`Sorter`]. Whatever a stage must remember about rows goes into
//! one, which keeps it in memory while the budget lasts and on disk after that.

mod blocks;
mod merge;
mod record;
mod sizes;
mod sort;
mod sorter;

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, MutexGuard};

use crate::{ErrorKind, Reservation, Resources, Result, Use, Watch};

pub(crate) use merge::Sorted;
pub(crate) use record::{Blob, Record, plain_record};
pub(crate) use sizes::{Demand, Sizes, affordable_threads};
pub(crate) use sort::{sort_by_hash, sort_by_row};
pub(crate) use sorter::{BUCKET_BITS, BUCKETS, Sorter, Writer};

/// One comparison's share of the memory pool, and its spill folder.
///
/// It waits for its own lane once, before it holds anything else. It takes further lanes and room
/// for records only if they are free, so a comparison that has begun goes on to its end.
pub(crate) struct Storage {
    sizes: Sizes,
    resources: Resources,
    own_lane: Mutex<Reservation>,
    /// With what this comparison's reads and cells need beyond the usual.
    lane_bytes: AtomicUsize,
    /// The largest cell that a lane has room for.
    cell_bytes: AtomicUsize,
    budget: usize,
    /// The unit in which records are kept and spilled.
    block_bytes: usize,
    /// The most that one thread sorts at a time.
    pub sort_bytes: usize,
    /// The most that one thread's read of a table should hold.
    pub read_bytes: usize,
}

/// The right to run one more thread, with its memory. Both are given back on drop.
pub(crate) struct Lane<'s> {
    spare_threads: &'s AtomicUsize,
    memory: Option<Reservation>,
}

impl Storage {
    /// Blocks until the pool has room.
    pub fn new(sizes: &Sizes, demand: Demand, resources: &Resources) -> Result<Storage> {
        if demand.for_columns > resources.memory.pool().bytes_for_jobs() {
            return Err(ErrorKind::ResourceExhausted.error(
                "so many columns would not fit in `--memory`. Raise that, or compare narrower tables",
            ));
        }
        let beyond_a_lane = demand.for_a_read.saturating_sub(sizes.read_bytes());
        // Most of what the columns take is held once, and not by each thread.
        let lane_bytes = sizes.lane_bytes + beyond_a_lane + demand.for_columns / 4;
        let once = demand.for_columns / 4 * 3 + demand.for_samples;
        let own_lane = resources.reserve(Use::Lanes, lane_bytes + once)?;
        Ok(Storage {
            sizes: sizes.clone(),
            resources: resources.clone(),
            own_lane: own_lane.into(),
            lane_bytes: lane_bytes.into(),
            cell_bytes: sizes.cell_bytes().into(),
            // Records would otherwise take the room of the larger lanes, between two stages.
            budget: sizes.budget.saturating_sub(beyond_a_lane.saturating_mul(sizes.threads.get())),
            block_bytes: sizes.block_bytes(),
            sort_bytes: (sizes.lane_bytes / 4).max(512),
            read_bytes: sizes.read_bytes(),
        })
    }

    pub fn threads(&self) -> NonZeroUsize {
        self.sizes.threads
    }

    pub fn watch(&self) -> &Watch {
        &self.resources.watch
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    /// For what can spill. It grows while the budget, which all comparisons share, lasts.
    pub fn reservation(&self) -> Reservation {
        self.resources.memory.spillable(self.budget)
    }

    pub fn borrow_lane(&self) -> Option<Lane<'_>> {
        let spare_threads = &*self.sizes.spare_threads;
        spare_threads.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).ok()?;
        let memory = self.resources.memory.try_reserve(Use::Lanes, self.lane_bytes.load(Relaxed));
        Some(Lane { spare_threads, memory }).filter(|lane| lane.memory.is_some())
    }

    /// Waits for `bytes` that cannot spill, which the comparison then holds until it ends.
    pub fn hold(&self, bytes: usize) -> Result<()> {
        self.own_lane.lock().grow(bytes, self.watch())
    }

    /// Makes room for a cell that takes `bytes` to compare, from now on and in each later lane.
    ///
    /// The lanes that are at work already have no such room, so they take turns by the guard.
    pub fn room_for_a_cell(&self, bytes: usize) -> Result<Option<MutexGuard<'_, Reservation>>> {
        if bytes <= self.sizes.cell_bytes() {
            return Ok(None);
        } else if bytes > self.resources.memory.pool().bytes_for_jobs() {
            return Err(ErrorKind::ResourceExhausted.error(
                "a cell holds more values than would fit in `--memory`. Raise that, or leave its \
                 column out",
            ));
        }
        let mut own_lane = self.own_lane.lock();
        let more = bytes.saturating_sub(self.cell_bytes.fetch_max(bytes, Relaxed));
        own_lane.grow(more, self.watch())?;
        self.lane_bytes.fetch_add(more, Relaxed);
        Ok(Some(own_lane))
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.spare_threads.fetch_add(1, Relaxed);
    }
}
