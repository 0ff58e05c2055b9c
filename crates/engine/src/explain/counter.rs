//! Counting keys in a fixed amount of room.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

/// Once it is full, it takes no new key. So every count that it has is exact.
pub(super) struct Counter<K, N> {
    entries: HashMap<K, Entry<N>>,
    room: usize,
}

pub(super) struct Entry<N> {
    pub count: u64,
    /// In the order in which the keys first came.
    pub nth: usize,
    pub note: N,
}

impl<K: Hash + Eq, N: Default> Counter<K, N> {
    pub fn new(room: usize) -> Counter<K, N> {
        Counter { entries: HashMap::new(), room }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn add(&mut self, key: K) -> Option<&mut Entry<N>> {
        let nth = self.entries.len();
        let entry = match nth < self.room {
            true => self.entries.entry(key).or_insert_with(|| Entry {
                count: 0,
                nth,
                note: N::default(),
            }),
            false => self.entries.get_mut(&key)?,
        };
        entry.count += 1;
        Some(entry)
    }

    pub fn highest_count(&self) -> u64 {
        self.entries.values().map(|entry| entry.count).max().unwrap_or(0)
    }

    /// Keeps only the keys that have come `least` times, and takes no new one.
    pub fn close(&mut self, least: u64) {
        self.entries.retain(|_, entry| entry.count >= least);
        self.entries.shrink_to_fit();
        self.room = 0;
    }

    /// The commonest first, and of those the earliest.
    pub fn ranked(self) -> Vec<(K, Entry<N>)> {
        let mut entries = Vec::from_iter(self.entries);
        entries.sort_by_key(|(_, entry)| (Reverse(entry.count), entry.nth));
        entries
    }
}
