//! Who holds what, who waits, and whose turn it is.
//!
//! Claims are granted in the order of their accounts, each once it fits. If every other holder is
//! waiting too, nothing will be given back, so the first claim is granted though it does not fit.
//! That is the only way past the capacity, and it is why no order of waits can deadlock.

use std::collections::{BTreeMap, HashMap};

use super::Use;

/// An account that holds less is not worth waiting for. It may itself wait long, on a warehouse.
const NEGLIGIBLE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AccountId(u64);

/// A place in the line. The least is first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    account: AccountId,
    serial: u64,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Claim {
    pub account: AccountId,
    pub purpose: Use,
    pub bytes: usize,
}

pub(super) struct Books {
    capacity: usize,
    /// The part of the capacity that only calls may take.
    for_calls: usize,
    reserved: [usize; Use::ALL.len()],
    /// Only accounts that hold something are here.
    held: HashMap<AccountId, usize>,
    line: BTreeMap<Ticket, Claim>,
    last_serial: u64,
}

impl Books {
    pub fn new(for_jobs: usize, for_calls: usize) -> Books {
        let (reserved, held, line) = Default::default();
        Books { capacity: for_jobs + for_calls, for_calls, reserved, held, line, last_serial: 0 }
    }

    pub fn open_account(&mut self) -> AccountId {
        AccountId(self.next_serial())
    }

    pub fn reserved(&self, purpose: Use) -> usize {
        self.reserved[purpose as usize]
    }

    pub fn waiting(&self) -> usize {
        self.line.len()
    }

    pub fn join_the_line(&mut self, claim: Claim) -> Ticket {
        let ticket = Ticket { account: claim.account, serial: self.next_serial() };
        self.line.insert(ticket, claim);
        ticket
    }

    pub fn leave_the_line(&mut self, ticket: Ticket) {
        self.line.remove(&ticket);
    }

    pub fn first_in_line(&self) -> Option<Ticket> {
        self.line
            .iter()
            .find(|(_, claim)| self.is_within_its_share(claim))
            .map(|(ticket, _)| *ticket)
    }

    pub fn try_take_in_turn(&mut self, ticket: Ticket) -> bool {
        let claim = self.line[&ticket];
        let is_a_small_call = claim.purpose == Use::Calls
            && self.reserved(Use::Calls) + claim.bytes <= self.for_calls;
        let is_first = self.first_in_line() == Some(ticket);
        let is_granted = claim.bytes == 0
            || is_a_small_call
            || is_first && (self.fits(&claim) || self.all_holders_wait());
        if is_granted {
            self.line.remove(&ticket);
            self.take(claim);
        }
        is_granted
    }

    /// `ceiling` is for all that is reserved for the claim's purpose.
    pub fn try_take(&mut self, claim: Claim, ceiling: usize) -> bool {
        let is_granted = self.fits(&claim) && self.reserved(claim.purpose) + claim.bytes <= ceiling;
        if is_granted {
            self.take(claim);
        }
        is_granted
    }

    pub fn give_back(&mut self, Claim { account, purpose, bytes }: Claim) {
        self.reserved[purpose as usize] -= bytes;
        let held = self.held.entry(account).or_default();
        *held -= bytes;
        if *held == 0 {
            self.held.remove(&account);
        }
    }

    fn take(&mut self, Claim { account, purpose, bytes }: Claim) {
        self.reserved[purpose as usize] += bytes;
        if bytes > 0 {
            *self.held.entry(account).or_default() += bytes;
        }
    }

    fn fits(&self, claim: &Claim) -> bool {
        let kept_for_calls = match claim.purpose {
            Use::Calls => 0,
            _ => self.for_calls.saturating_sub(self.reserved(Use::Calls)),
        };
        self.reserved.iter().sum::<usize>() + kept_for_calls + claim.bytes <= self.capacity
    }

    /// Slow clients must not starve the jobs, and jobs that have only begun must leave room to go
    /// on. A claim past its share lets later ones pass. One that is alone may take more.
    fn is_within_its_share(&self, claim: &Claim) -> bool {
        let share = match claim.purpose {
            Use::Calls => self.capacity / 2,
            Use::Requests => self.capacity / 4,
            Use::Opening | Use::Lanes | Use::Spillable => return true,
        };
        let reserved = self.reserved(claim.purpose);
        reserved < NEGLIGIBLE_BYTES
            || reserved + claim.bytes <= share
            || claim.bytes < NEGLIGIBLE_BYTES
    }

    fn all_holders_wait(&self) -> bool {
        let waits = |account| self.line.keys().any(|ticket| ticket.account == account);
        self.held.iter().all(|(&account, &bytes)| bytes < NEGLIGIBLE_BYTES || waits(account))
    }

    fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }
}
