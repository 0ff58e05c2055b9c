//! The caller's view of a running job, and its means of stopping it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};
use std::time::Duration;

use crate::{ErrorKind, Result};

/// How soon a wait notices that its job has been cancelled.
const CHECK_EVERY: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub struct Watch {
    cancelled: AtomicBool,
    stopped: AtomicBool,
    phase: AtomicU8,
    thousandths: AtomicU32,
    rows: [AtomicU64; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Opening,
    Reading,
    Matching,
    Examining,
    Listing,
}

impl Phase {
    const ALL: [Phase; 5] =
        [Phase::Opening, Phase::Reading, Phase::Matching, Phase::Examining, Phase::Listing];

    /// Where the phase starts and ends in a typical job, in thousandths.
    fn span(self) -> (u32, u32) {
        match self {
            Phase::Opening => (0, 100),
            Phase::Reading => (100, 700),
            Phase::Matching => (700, 800),
            Phase::Examining => (800, 900),
            Phase::Listing => (900, 990),
        }
    }
}

impl Watch {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
        self.stop();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Ends the work that is still under way, as when another part of it has failed.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Fails once the job has been cancelled or stopped.
    pub fn check(&self) -> Result<()> {
        match self.stopped.load(Relaxed) {
            true => Err(ErrorKind::Cancelled.error("the job was cancelled")),
            false => Ok(()),
        }
    }

    /// Calls `attempt` until it gives something, or the job is stopped. An attempt may block for as
    /// long as it is told.
    pub fn wait<T>(&self, mut attempt: impl FnMut(Duration) -> Option<T>) -> Result<T> {
        loop {
            self.check()?;
            if let Some(outcome) = attempt(CHECK_EVERY) {
                return Ok(outcome);
            }
        }
    }

    pub fn phase(&self) -> Phase {
        Phase::ALL[usize::from(self.phase.load(Relaxed))]
    }

    /// Rows read so far from each side.
    pub fn rows(&self) -> [u64; 2] {
        self.rows.each_ref().map(|rows| rows.load(Relaxed))
    }

    /// An estimate that never falls.
    pub fn fraction(&self) -> f64 {
        f64::from(self.thousandths.load(Relaxed)) / 1000.0
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
        if phase == Phase::Reading {
            self.rows.iter().for_each(|rows| rows.store(0, Relaxed));
        }
        self.advance(0, 1);
    }

    pub fn advance(&self, done: usize, total: usize) {
        let (start, end) = self.phase().span();
        let gained = (end - start) as usize * done / total;
        self.thousandths.fetch_max(start + gained as u32, Relaxed);
    }

    /// Returns the side's new total.
    pub fn add_rows(&self, side: impl Into<usize>, rows: usize) -> u64 {
        self.rows[side.into()].fetch_add(rows as u64, Relaxed) + rows as u64
    }
}
