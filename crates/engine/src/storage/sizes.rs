//! How the memory for jobs is cut up, and how much of it one comparison asks for.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::BUCKETS;
use crate::Side;
use crate::clusters::Specimens;
use crate::fingerprint::Prints;

const SMALLEST_LANE: usize = 24 << 20;
const LARGEST_LANE: usize = 128 << 20;
/// What a column takes however few its rows are: its fields, its arrays, its counts, and its writer
/// in the sink.
const COLUMN_BYTES: usize = 4 << 10;

/// Up to half of the memory is cut into lanes, one for each thread at work, which hold its pages and
/// buffers. Two thirds of the rest are the budget for what can spill.
#[derive(Clone)]
pub(crate) struct Sizes {
    pub threads: NonZeroUsize,
    /// Those beyond the one that each comparison has of its own. All comparisons share them.
    pub(super) spare_threads: Arc<AtomicUsize>,
    pub(super) lane_bytes: usize,
    pub(super) budget: usize,
}

/// What a comparison's tables need, in bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Demand {
    /// What one thread's read holds at least.
    pub(super) for_a_read: usize,
    pub(super) for_columns: usize,
    pub(super) for_samples: usize,
}

pub(crate) fn affordable_threads(memory: usize, comparisons: usize) -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add((memory / 2 / SMALLEST_LANE).saturating_sub(comparisons))
}

impl Sizes {
    /// If there are more `comparisons` than lanes, some of them wait.
    pub fn new(memory: usize, threads: NonZeroUsize, comparisons: usize) -> Sizes {
        let (spare_threads, for_lanes) = (threads.get() - 1, memory / 2);
        let lanes = (comparisons.max(1) + spare_threads).min(for_lanes / SMALLEST_LANE).max(1);
        let lane_bytes = (for_lanes / lanes).min(LARGEST_LANE);
        let budget = (memory - lanes * lane_bytes) / 3 * 2;
        Sizes { threads, spare_threads: Arc::new(spare_threads.into()), lane_bytes, budget }
    }

    pub(super) fn block_bytes(&self) -> usize {
        (self.lane_bytes / 8 / BUCKETS).clamp(128, 32 << 10)
    }

    pub(super) fn read_bytes(&self) -> usize {
        self.lane_bytes / 2
    }

    /// What any lane has for the one cell that it is comparing.
    pub(super) fn cell_bytes(&self) -> usize {
        self.lane_bytes.max(SMALLEST_LANE) / 4
    }

    /// Goes by the columns that the sides choose, and reads no row.
    pub fn demand_of(&self, sides: &[Side]) -> Demand {
        let mut demand = Demand::default();
        for side @ Side { table, .. } in sides {
            let columns = side.chosen_columns().unwrap_or_default();
            let held = || columns.iter().map(|&column| table.footprint(column).held);
            let heaviest = held().max().unwrap_or(0);
            // Columns that do not fit together are read in groups, while their part's prints wait.
            let is_read_in_groups = held().sum::<usize>() > self.read_bytes() + heaviest;
            let rows = || (0..table.parts()).filter_map(|part| table.rows_in(part)).max();
            let prints = is_read_in_groups.then(rows).flatten().unwrap_or(0) * Prints::ROW_BYTES;
            demand.for_a_read = demand.for_a_read.max(table.held_by_a_read() + heaviest + prints);
            demand.for_columns += table.schema().fields().len() * COLUMN_BYTES;
            demand.for_samples += Specimens::bytes(columns.len());
        }
        demand
    }
}
