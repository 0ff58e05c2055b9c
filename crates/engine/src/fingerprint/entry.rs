//! What is remembered of a row: enough to match it, and often to say how it changed.

use bytemuck::{Pod, Zeroable};

use super::hash::Term;
use crate::kernels::Slot;
use crate::storage::{BUCKET_BITS, Record, plain_record, sort_by_hash};
use crate::view::RowId;

/// The running sums of a row's terms.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sums {
    pub terms: Term,
    /// The sum of the running sums, as in Fletcher's checksum. So it holds the last column's term
    /// once, the one before it twice, and so on.
    locator: u64,
}

impl Slot<Term> for Sums {
    #[inline(always)]
    fn put(&mut self, term: Term) {
        self.terms = self.terms.plus(term);
        self.locator = self.locator.wrapping_add(self.terms.high);
    }
}

/// Entries sort by key, then by cells, then by their place in the side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    key_high: u64,
    key_low: u32,
    /// 30 bits of hash, then the number of NULL cells modulo 4.
    cells_low: u32,
    cells_high: u64,
    locator: u64,
    pub row: RowId,
}

/// An entry's key, which is all that is kept of a pair that has cancelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct KeyPrint {
    high: u64,
    low: u32,
}

/// The one column in which two rows differ.
pub(crate) struct SingleChange {
    pub column: usize,
    pub became_null: bool,
    pub was_null: bool,
}

impl KeyPrint {
    #[inline]
    pub fn new(key: Term) -> KeyPrint {
        KeyPrint { high: key.spread(), low: (key.low >> 32) as u32 }
    }

    #[inline]
    pub fn bucket(self) -> usize {
        (self.high >> (64 - BUCKET_BITS)) as usize
    }
}

impl Entry {
    #[inline]
    pub fn new(key: Term, sums: Sums, row: RowId) -> Entry {
        let KeyPrint { high: key_high, low: key_low } = KeyPrint::new(key);
        Entry {
            key_high,
            key_low,
            cells_low: (sums.terms.low >> 32) as u32 & !3 | sums.terms.low as u32 & 3,
            cells_high: sums.terms.high,
            locator: sums.locator,
            row,
        }
    }

    #[inline]
    pub fn bucket(&self) -> usize {
        self.key().bucket()
    }

    #[inline]
    pub fn key(&self) -> KeyPrint {
        KeyPrint { high: self.key_high, low: self.key_low }
    }

    #[inline]
    pub fn cells(&self) -> (u32, u64, u64) {
        (self.cells_low, self.cells_high, self.locator)
    }

    #[inline]
    pub fn equals(&self, other: &Entry) -> bool {
        self.key() == other.key() && self.cells() == other.cells()
    }

    /// The same for equal rows. Too short to show that two are.
    #[inline]
    pub fn digest(&self) -> u64 {
        self.key_high ^ self.cells_high
    }

    /// If one column changed, the locator has moved by that column's multiple of what the plain
    /// sum has. If several did, it matches no multiple, but for a chance of about 2⁻⁶⁴ in each.
    #[inline]
    pub fn single_change(&self, after: &Entry, columns: usize) -> Option<SingleChange> {
        let step = after.cells_high.wrapping_sub(self.cells_high);
        let moved = after.locator.wrapping_sub(self.locator);
        let weight = (1..=columns).find(|&weight| step.wrapping_mul(weight as u64) == moved)?;
        let nulls = after.cells_low.wrapping_sub(self.cells_low) & 3;
        Some(SingleChange {
            column: columns - weight,
            became_null: nulls == 1,
            was_null: nulls == 3,
        })
    }
}

impl Record for Entry {
    plain_record!();

    fn sort(blocks: &[&[u8]]) -> Vec<Entry> {
        sort_by_hash(blocks, |entry: &Entry| entry.key_high)
    }
}

impl Record for KeyPrint {
    plain_record!();

    fn sort(blocks: &[&[u8]]) -> Vec<KeyPrint> {
        sort_by_hash(blocks, |key: &KeyPrint| key.high)
    }
}
