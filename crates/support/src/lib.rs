//! What every other crate stands on. It knows nothing of tables, files or routes.
//!
//! - An [`Error`] keeps our own words apart from foreign text, which may quote a cell.
//! - A [`Watch`] shows a job's progress, and stops it. Every blocking wait goes through it.
//! - The [`MemoryPool`] is the process's memory. A job or a call has an [`Account`] with it, and
//!   takes a [`Reservation`] before it grows.
//! - A [`SpillFile`] holds what does not fit, in the [`SpillDir`].
//! - [`parallel`] spreads work over threads.
//!
//! [`Resources`] bundles these for one job.

mod error;
mod memory;
pub mod parallel;
mod spill;
mod watch;

use std::sync::Arc;

pub use error::{Error, ErrorKind, OwnWords, Result};
pub use memory::{Account, MemoryPool, Reservation, Use};
pub use spill::{SpillDir, SpillFile, no_room};
pub use watch::{Phase, Watch};

/// What one job works with.
#[derive(Clone)]
pub struct Resources {
    pub watch: Arc<Watch>,
    pub memory: Account,
    pub spill: SpillDir,
}

impl Resources {
    /// For work that is small, or whose caller has reserved its memory. Nothing makes it wait.
    pub fn unpooled() -> Resources {
        Resources {
            watch: Arc::default(),
            memory: MemoryPool::new(usize::MAX >> 8).account(),
            spill: SpillDir::new(std::env::temp_dir()),
        }
    }

    /// Blocks until the pool has `bytes` for this job, or the job is cancelled.
    pub fn reserve(&self, purpose: Use, bytes: usize) -> Result<Reservation> {
        let mut reservation = self.memory.nothing(purpose);
        reservation.grow(bytes, &self.watch).map(|()| reservation)
    }
}
