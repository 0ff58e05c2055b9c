//! The process's memory. Whatever grows with a job or a call reserves its bytes here first, and
//! then waits, spills or is refused.
//!
//! The pool only counts: it allocates nothing, and believes what it is told. `books` has the rules
//! for who goes next.

mod books;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use event_listener::{Event, Listener};
use parking_lot::Mutex;

use self::books::{AccountId, Books, Claim, Ticket};
use crate::{Result, Watch};

/// For the program itself: its code, its threads' stacks, its connections and its caches.
const PROGRAM_BYTES: usize = 56 << 20;
/// Jobs never take this, so that a small call is answered however busy they are.
const CALLS_BYTES: usize = 24 << 20;

/// What memory is reserved for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// A body that is being read, or stored rows that are being served.
    Calls,
    /// A running job's request, with its inline rows.
    Requests,
    /// Unpacking a file, or fetching a warehouse's rows, before the comparison.
    Opening,
    /// The pages and buffers of a thread that compares.
    Lanes,
    /// What could also be spilled or read again: fingerprints, rows, footers and dictionaries.
    Spillable,
}

impl Use {
    pub const ALL: [Use; 5] = [Use::Calls, Use::Requests, Use::Opening, Use::Lanes, Use::Spillable];

    pub fn name(self) -> &'static str {
        match self {
            Use::Calls => "calls",
            Use::Requests => "requests",
            Use::Opening => "opening",
            Use::Lanes => "lanes",
            Use::Spillable => "spillable",
        }
    }
}

#[derive(Clone)]
pub struct MemoryPool(Arc<Shared>);

struct Shared {
    process_bytes: usize,
    books: Mutex<Books>,
    /// Wakes those in line, to look at the books again.
    has_changed: Event,
}

/// One job or one call. Of those that wait, the one whose account is oldest goes first.
#[derive(Clone)]
pub struct Account {
    pool: MemoryPool,
    id: AccountId,
}

/// Some of the pool's bytes, given back on drop.
pub struct Reservation {
    account: Account,
    purpose: Use,
    bytes: usize,
    /// What all reservations for this purpose may hold, if this one is to grow without waiting.
    ceiling: usize,
}

impl MemoryPool {
    /// For a process that may take `process_bytes` in all.
    pub fn new(process_bytes: usize) -> MemoryPool {
        // A sixth is left for what the allocator has not yet given back.
        let books = Books::new(for_jobs(process_bytes) / 6 * 5, CALLS_BYTES);
        MemoryPool(Arc::new(Shared {
            process_bytes,
            books: books.into(),
            has_changed: Event::new(),
        }))
    }

    pub fn account(&self) -> Account {
        Account { pool: self.clone(), id: self.0.books.lock().open_account() }
    }

    /// The operator's setting. The limits on what must be held whole are shares of it.
    pub fn process_bytes(&self) -> usize {
        self.0.process_bytes
    }

    /// What is left of that for jobs, with the allocator's slack.
    pub fn bytes_for_jobs(&self) -> usize {
        for_jobs(self.0.process_bytes)
    }

    pub fn reserved_bytes(&self, purpose: Use) -> usize {
        self.0.books.lock().reserved(purpose)
    }

    /// The reservations that wait for room.
    pub fn waiting(&self) -> usize {
        self.0.books.lock().waiting()
    }

    /// Whether more work would have to wait for others to end.
    pub fn is_crowded(&self) -> bool {
        self.0.books.lock().first_in_line().is_some()
    }

    fn change<T>(&self, change: impl FnOnce(&mut Books) -> T) -> T {
        let mut books = self.0.books.lock();
        let outcome = change(&mut books);
        if books.waiting() > 0 {
            self.0.has_changed.notify(usize::MAX);
        }
        outcome
    }
}

fn for_jobs(process_bytes: usize) -> usize {
    process_bytes.saturating_sub(PROGRAM_BYTES + CALLS_BYTES)
}

impl Account {
    pub fn pool(&self) -> &MemoryPool {
        &self.pool
    }

    /// A reservation that has yet to grow.
    pub fn nothing(&self, purpose: Use) -> Reservation {
        Reservation { account: self.clone(), purpose, bytes: 0, ceiling: usize::MAX }
    }

    /// One that grows only while less than `ceiling` is spillable, over all jobs.
    pub fn spillable(&self, ceiling: usize) -> Reservation {
        Reservation { account: self.clone(), purpose: Use::Spillable, bytes: 0, ceiling }
    }

    /// For work that is welcome but not needed, and so never goes before one who waits.
    pub fn try_reserve(&self, purpose: Use, bytes: usize) -> Option<Reservation> {
        let mut reservation = self.nothing(purpose);
        (!self.pool.is_crowded() && reservation.try_grow(bytes)).then_some(reservation)
    }

    /// Waits until the pool has `bytes`. Dropping the future leaves the line.
    pub async fn reserve(&self, purpose: Use, bytes: usize) -> Reservation {
        let mut reservation = self.nothing(purpose);
        let place = PlaceInLine::join(&reservation, bytes);
        while let change = self.pool.0.has_changed.listen()
            && !place.try_take()
        {
            change.await;
        }
        reservation.bytes = bytes;
        reservation
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Blocks until the pool has `bytes` more, or the job is stopped.
    ///
    /// The caller must hold nothing but memory that another job could be waiting for.
    pub fn grow(&mut self, bytes: usize, watch: &Watch) -> Result<()> {
        let (place, pool) = (PlaceInLine::join(self, bytes), &self.account.pool);
        watch.wait(|patience| {
            let change = pool.0.has_changed.listen();
            place.try_take().then_some(()).or_else(|| change.wait_timeout(patience).and(None))
        })?;
        self.bytes += bytes;
        Ok(())
    }

    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let is_granted = self.account.pool.0.books.lock().try_take(self.claim(bytes), self.ceiling);
        self.bytes += if is_granted { bytes } else { 0 };
        is_granted
    }

    /// Grows to `bytes`, unless it is that large already.
    #[must_use]
    pub fn try_reach(&mut self, bytes: usize) -> bool {
        bytes <= self.bytes || self.try_grow(bytes - self.bytes)
    }

    fn claim(&self, bytes: usize) -> Claim {
        Claim { account: self.account.id, purpose: self.purpose, bytes }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.account.pool.change(|books| books.give_back(self.claim(self.bytes)));
        }
    }
}

/// It is given up on drop, whether or not its turn has come.
struct PlaceInLine {
    pool: MemoryPool,
    ticket: Ticket,
}

impl PlaceInLine {
    fn join(reservation: &Reservation, bytes: usize) -> PlaceInLine {
        let pool = reservation.account.pool.clone();
        let ticket = pool.change(|books| books.join_the_line(reservation.claim(bytes)));
        PlaceInLine { pool, ticket }
    }

    fn try_take(&self) -> bool {
        self.pool.0.books.lock().try_take_in_turn(self.ticket)
    }
}

impl Drop for PlaceInLine {
    fn drop(&mut self) {
        self.pool.change(|books| books.leave_the_line(self.ticket));
    }
}
