//! Walks down both sides as they are read, and cancels the equal rows that meet.
//!
//! Tables in the same order leave little else, so few entries are sorted, and the rows that differ
//! are known while they are still at hand. What it passes over is matched by key, as all rows are
//! once it has given up. So no result depends on how far it gets.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use foldhash::fast::FixedState;
use parking_lot::Mutex;

use crate::batch::{Batch, SharedBytes};
use crate::fingerprint::{Entry, KeyPrint};
use crate::storage::Storage;
use crate::view::{RowId, View, part_of, row_id};
use crate::{A, B, Reservation, SideId};

/// It gives up once it has passed over this many rows, and one more for every four pairs.
const PATIENCE: u64 = 200_000;

/// In bytes, half of what the pair's key takes.
const BORROWED_FOR_A_PAIR: usize = size_of::<KeyPrint>() / 2;

const FILTER_WORDS: usize = 8 << 10;

/// Consecutive rows of a part. One with none marks the part's end.
pub(super) struct Stretch {
    pub side: SideId,
    pub first: RowId,
    pub entries: Vec<Entry>,
    /// The rows themselves, if all their columns were read and there was room to wait with them.
    pub rows: Option<Batch>,
    ends_the_side: bool,
    walked: usize,
    /// Those of the rows walked that did not cancel.
    passed: Vec<u32>,
}

impl Stretch {
    pub fn new(side: SideId, first: RowId, entries: Vec<Entry>, rows: Option<Batch>) -> Stretch {
        Stretch { side, first, entries, rows, ends_the_side: false, walked: 0, passed: Vec::new() }
    }

    pub fn end_of_part(side: SideId, end: RowId, is_the_last: bool) -> Stretch {
        Stretch { ends_the_side: is_the_last, ..Stretch::new(side, end, Vec::new(), None) }
    }

    /// The places of the rows that did not cancel, ascending.
    pub fn left(&self) -> impl Iterator<Item = u32> {
        self.passed.iter().copied().chain(self.walked as u32..self.entries.len() as u32)
    }

    /// The runs of entries between those.
    pub fn cancelled(&self) -> impl Iterator<Item = &[Entry]> {
        let starts = [0].into_iter().chain(self.passed.iter().map(|&at| at as usize + 1));
        let ends = self.passed.iter().map(|&at| at as usize).chain([self.walked]);
        starts.zip(ends).map(|(start, end)| &self.entries[start..end])
    }

    fn without_rows(self) -> Stretch {
        Stretch { rows: None, ..self }
    }
}

pub(super) struct Lockstep(Mutex<Option<Walk>>);

impl Lockstep {
    pub fn new(storage: &Storage, views: &[View; 2]) -> Lockstep {
        Lockstep(Mutex::new(Some(Walk {
            queues: views.each_ref().map(|view| Queue::new(!view.has_part(0))),
            score: Score::default(),
            own_bytes: storage.sort_bytes,
            borrowed: storage.reservation(),
            most_borrowed: storage.budget() / 2,
        })))
    }

    /// Takes stretches in any order, and gives back those that it has done with.
    ///
    /// Once it has had every stretch of both sides, it holds none.
    pub fn exchange(&self, stretch: Stretch) -> Vec<Stretch> {
        let mut state = self.0.lock();
        let Some(walk) = &mut *state else { return vec![stretch.without_rows()] };
        walk.queues[stretch.side].push(stretch);
        let mut done = Vec::new();
        if walk.go_on(&mut done).is_break() {
            let waiting = state.take().into_iter().flat_map(|walk| walk.queues);
            done.extend(
                waiting.flat_map(|it| it.stretches.into_values()).map(Stretch::without_rows),
            );
        }
        done
    }
}

struct Walk {
    queues: [Queue; 2],
    score: Score,
    /// A lane's room for sorting, which the scan does not use.
    own_bytes: usize,
    /// Never shrinks: the sorters would take what it gave back, and for good.
    borrowed: Reservation,
    most_borrowed: usize,
}

impl Walk {
    /// Walks as far as the stretches reach. Breaks if it gives up.
    fn go_on(&mut self, done: &mut Vec<Stretch>) -> ControlFlow<()> {
        while self.score.is_promising() && self.make_room() {
            if !self.step(done) {
                return ControlFlow::Continue(());
            }
        }
        ControlFlow::Break(())
    }

    /// False if it must wait for another stretch.
    fn step(&mut self, done: &mut Vec<Stretch>) -> bool {
        for side in [A, B] {
            let alone = self.queues[side.other()].has_ended;
            if let Some(stretch) =
                self.queues[side].pop_if(|it| alone || it.walked == it.entries.len())
            {
                done.push(stretch);
                return true;
            }
        }
        let [Some(a), Some(b)] = self.queues.each_mut().map(Queue::front) else { return false };
        self.score.walk(a, b);
        true
    }

    /// Lets go of the waiting rows if it must, since they can be read again.
    fn make_room(&mut self) -> bool {
        // On a long walk the cancelled keys fill the budget, so it takes its share while it can.
        let share = (self.score.pairs as usize).saturating_mul(BORROWED_FOR_A_PAIR);
        let _ = self.borrowed.try_reach(share.min(self.most_borrowed / 2));
        self.borrow_enough() || {
            self.queues.iter_mut().for_each(Queue::drop_rows);
            self.borrow_enough()
        }
    }

    fn borrow_enough(&mut self) -> bool {
        let bytes = self.score.bytes() + self.queues.iter().map(Queue::bytes).sum::<usize>();
        let lacking = bytes.saturating_sub(self.own_bytes);
        lacking <= self.most_borrowed && self.borrowed.try_reach(lacking)
    }
}

/// The stretches of one side that wait for their turn, or for the other side.
struct Queue {
    stretches: BTreeMap<RowId, Stretch>,
    next: RowId,
    has_ended: bool,
    entry_bytes: usize,
    row_bytes: SharedBytes,
}

impl Queue {
    fn new(has_ended: bool) -> Queue {
        let (stretches, row_bytes) = Default::default();
        Queue { stretches, next: row_id(0, 0), has_ended, entry_bytes: 0, row_bytes }
    }

    fn push(&mut self, stretch: Stretch) {
        self.entry_bytes += size_of_val(&*stretch.entries);
        stretch.rows.iter().for_each(|rows| self.row_bytes.add(rows));
        self.stretches.insert(stretch.first, stretch);
    }

    fn front(&mut self) -> Option<&mut Stretch> {
        self.stretches.get_mut(&self.next)
    }

    fn pop_if(&mut self, is_done: impl Fn(&Stretch) -> bool) -> Option<Stretch> {
        self.front().filter(|stretch| is_done(stretch))?;
        let stretch = self.stretches.remove(&self.next)?;
        self.next = match stretch.entries.len() {
            0 => row_id(part_of(self.next) + 1, 0),
            rows => self.next + rows as u64,
        };
        self.has_ended = stretch.ends_the_side;
        self.entry_bytes -= size_of_val(&*stretch.entries);
        stretch.rows.iter().for_each(|rows| self.row_bytes.remove(rows));
        Some(stretch)
    }

    fn drop_rows(&mut self) {
        self.stretches.values_mut().for_each(|stretch| stretch.rows = None);
        self.row_bytes = SharedBytes::default();
    }

    fn bytes(&self) -> usize {
        self.entry_bytes + self.row_bytes.total()
    }
}

/// What has become of the rows walked so far.
#[derive(Default)]
struct Score {
    pairs: u64,
    passed: u64,
    /// By a row's digest: how many more copies of it were passed in A than in B. Never zero.
    surplus: HashMap<u64, i64, FixedState>,
    /// A bit for some bits of each digest that has been passed, which spares most rows a look there.
    ever_passed: Vec<u64>,
}

impl Score {
    /// Walks until either stretch ends.
    fn walk(&mut self, a: &mut Stretch, b: &mut Stretch) {
        loop {
            // With a surplus, two copies are not the n-th of each side, and the earliest must pair.
            let pairs = (a.entries[a.walked..].iter().zip(&b.entries[b.walked..]))
                .take_while(|(x, y)| x.equals(y) && self.surplus_of(x) == 0)
                .count();
            (a.walked, b.walked) = (a.walked + pairs, b.walked + pairs);
            self.pairs += pairs as u64;

            let (Some(x), Some(y)) = (a.entries.get(a.walked), b.entries.get(b.walked)) else {
                return;
            };
            // A side whose row the other has passed already is behind, and catches up alone.
            let a_is_behind = !x.equals(y) && self.surplus_of(x) < 0;
            let b_is_behind = !x.equals(y) && self.surplus_of(y) > 0;
            match (a_is_behind, b_is_behind) {
                (true, false) => self.pass(a),
                (false, true) => self.pass(b),
                _ => {
                    self.pass(a);
                    self.pass(b);
                }
            }
        }
    }

    fn pass(&mut self, stretch: &mut Stretch) {
        let digest = stretch.entries[stretch.walked].digest();
        self.ever_passed.resize(FILTER_WORDS, 0);
        self.ever_passed[digest as usize % FILTER_WORDS] |= 1 << (digest >> 58);
        let surplus = self.surplus.entry(digest).or_default();
        *surplus += if stretch.side == A { 1 } else { -1 };
        if *surplus == 0 {
            self.surplus.remove(&digest);
        }
        stretch.passed.push(stretch.walked as u32);
        stretch.walked += 1;
        self.passed += 1;
    }

    #[inline]
    fn surplus_of(&self, entry: &Entry) -> i64 {
        let digest = entry.digest();
        match self.ever_passed.get(digest as usize % FILTER_WORDS) {
            Some(word) if word >> (digest >> 58) & 1 == 1 => {
                self.surplus.get(&digest).copied().unwrap_or(0)
            }
            _ => 0,
        }
    }

    fn is_promising(&self) -> bool {
        self.passed <= PATIENCE + self.pairs / 4
    }

    /// With room to grow: for a moment, the table stands beside one of twice its size.
    fn bytes(&self) -> usize {
        4 * self.surplus.capacity() * size_of::<(u64, i64)>()
    }
}
