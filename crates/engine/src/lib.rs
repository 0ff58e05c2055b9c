//! Compares two tables of Arrow batches: exact counts at any size, in a fixed amount of memory.
//!
//! Every mode is one operation: group rows by key, cancel the equal ones, then look at what is
//! left. `comparison.rs` tells that story from top to bottom; `value` says what "equal" means.
//!
//! This crate knows nothing of HTTP, SQL, clouds or jobs. Its only I/O is its spill files.

mod comparison;
mod context;
mod error;
mod filter;
mod fingerprint;
mod names;
mod pairing;
mod plan;
mod report;
mod rules;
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
use std::sync::Arc;

pub use error::{Error, ErrorKind, Result};
pub use names::loosely_equal;
pub use report::*;
pub use rules::*;
pub use table::{Batches, MemoryTable, Table, batch_of};
pub use types::{Mark, Type};
pub use value::{Cell, DecimalMark, Dialect, Fold};
pub use watch::{Phase, Watch};

/// Runs comparisons, any number at once, within one memory budget.
pub struct Engine {
    threads: NonZeroUsize,
    storage: Arc<storage::Storage>,
}

impl Engine {
    /// Past `memory` bytes, work spills to files in `spill_dir`. They have no names, so they go
    /// when their comparison ends, and with the process.
    pub fn new(threads: NonZeroUsize, memory: usize, spill_dir: PathBuf) -> Engine {
        Engine { threads, storage: Arc::new(storage::Storage::new(memory, threads, spill_dir)) }
    }

    /// Blocks until the comparison ends, and uses all the engine's threads meanwhile.
    pub fn compare(
        &self,
        sides: [Side; 2],
        rules: &Rules,
        watch: &Watch,
        sink: &mut dyn Sink,
    ) -> Result<Report> {
        let context = context::Context { threads: self.threads, storage: &self.storage, watch };
        comparison::run(context, sides, rules, sink)
    }

    /// Bytes written to spill files since the engine was made.
    pub fn spilled_bytes(&self) -> u64 {
        self.storage.spilled_bytes()
    }
}
