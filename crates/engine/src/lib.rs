//! Compares two tables of Arrow batches: exact counts at any size, in a fixed amount of memory.
//!
//! Every mode is one operation: group rows by key, cancel the equal ones, then look at what is
//! left. `comparison.rs` tells that story from top to bottom; `value` says what "equal" means.
//!
//! This crate knows nothing of HTTP, SQL, clouds or jobs. Its only I/O is its spill files.

mod batch;
mod comparison;
mod context;
mod copy;
mod error;
mod explain;
mod filter;
mod fingerprint;
mod mismatch;
mod names;
mod outline;
mod pairing;
mod plan;
mod redact;
mod report;
mod rules;
mod shape;
mod stages;
mod storage;
mod table;
mod types;
mod value;
mod view;
mod watch;

#[cfg(test)]
mod model_test;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub use copy::{Copied, Piece};
pub use error::{Error, ErrorKind, Result};
pub use explain::{Cause, CauseKind, EXAMINED_ROWS, Explanation, Remedy};
pub use filter::rows_that_pass;
pub use mismatch::between_extensions;
pub use names::{find as find_column, loosely_equal, position_of};
pub use outline::{ComparedPair, Outline, Test, Totals, outline};
pub use redact::REDACTED;
pub use report::*;
pub use rules::*;
pub use table::{Batches, Footprint, MemoryTable, Table, batch_of};
pub use types::{MOST_LEVELS, Mark, STACK_BYTES, Type, as_recovered, is_recovered, too_deep};
pub use value::{Cell, DecimalMark, Dialect, Fold};
pub use watch::{Phase, Watch};

/// Runs comparisons, any number at once, within one memory budget.
pub struct Engine {
    threads: NonZeroUsize,
    storage: storage::Storage,
}

impl Engine {
    /// `memory` is for up to `comparisons` at once. Past it, work spills to files in `spill_dir`.
    /// They have no names, so they go when their comparison ends, and with the process.
    pub fn new(
        threads: NonZeroUsize,
        comparisons: usize,
        memory: usize,
        spill_dir: PathBuf,
    ) -> Engine {
        Engine { threads, storage: storage::Storage::new(memory, threads, comparisons, spill_dir) }
    }

    /// The most threads that have room to work in `memory`, beside other `comparisons`.
    pub fn affordable_threads(comparisons: usize, memory: usize) -> NonZeroUsize {
        storage::affordable_threads(memory, comparisons)
    }

    /// Blocks until the comparison ends, and meanwhile uses the threads that others leave.
    ///
    /// With `totals`, the sides are what is left once their source has cancelled equal rows: as
    /// many from each side, or in a distinct set all but one copy of each row that one side lacks.
    pub fn compare(
        &self,
        sides: [Side; 2],
        totals: Option<&Totals>,
        rules: &Rules,
        watch: &Watch,
        sink: &mut dyn Sink,
    ) -> Result<Report> {
        comparison::run(self.context(watch, true), sides, totals, rules, sink)
    }

    /// Reads `side` once, as side B, and gives `keep` its rows from several threads at a time.
    ///
    /// There is always a piece, so that an empty side's columns are kept too.
    pub fn copy(
        &self,
        side: Side,
        rules: &Rules,
        watch: &Watch,
        keep: &(dyn Fn(Piece) -> Result<()> + Sync),
    ) -> Result<Copied> {
        copy::run(self.context(watch, false), side, rules, keep)
    }

    /// Bytes written to spill files since the engine was made.
    pub fn spilled_bytes(&self) -> u64 {
        self.storage.spilled_bytes()
    }

    fn context<'a>(&'a self, watch: &'a Watch, shows_progress: bool) -> context::Context<'a> {
        context::Context { threads: self.threads, storage: &self.storage, watch, shows_progress }
    }
}
