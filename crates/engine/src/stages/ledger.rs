//! What the stages have found so far: counts, rows to list, and rows that need a closer look.

use std::collections::BinaryHeap;

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::schedule::Numbering;
use crate::context::Context;
use crate::explain::{Sample, lot};
use crate::plan::{Hashing, Plan};
use crate::storage::{Record, Sorter, Writer, plain_record, sort_by_row};
use crate::value::Evidence;
use crate::view::{RowId, View};
use crate::{A, B, ColumnCounts, Counts, Kind, Result, Rules, SideId};

/// Up to this many leftovers are read once and kept in memory for all the stages that want them.
pub(super) const FEW_LEFTOVERS: u64 = 200_000;

const PAIRS_TO_ONE_SURVEYED: u64 = 1024;

/// Up to this `limit`, each thread sifts out its own first rows, and the rest are never written.
const SMALL_LIMIT: u64 = 100_000;

/// A row to be read again, with a number that means something to the stage that asks for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Pick {
    pub row: RowId,
    pub tag: u64,
}

impl Record for Pick {
    plain_record!();

    fn sort(blocks: &[&[u8]]) -> Vec<Pick> {
        sort_by_row(blocks, |pick: &Pick| pick.row)
    }
}

/// A row of a key whose cells must be seen. It lies in the bucket of its tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Doubtful {
    /// The key's first row in A.
    pub tag: RowId,
    pub row: RowId,
}

impl Record for Doubtful {
    plain_record!();

    fn sort(blocks: &[&[u8]]) -> Vec<Doubtful> {
        sort_by_row(blocks, |doubtful: &Doubtful| doubtful.tag)
    }
}

/// Picks lie in their view's buckets.
pub(crate) type Picks<'c> = Sorter<'c, Pick>;

pub(crate) struct Ledger<'c> {
    /// For each kind, rows among which are those that are wanted. A changed row's tag is its partner.
    pub listed: [Picks<'c>; 3],
    /// Pairs whose cells must be seen to be judged, by their rows in B.
    pub unjudged: Sorter<'c, Doubtful>,
    /// Rows whose key leaves a choice of partners.
    pub contested: [Sorter<'c, Doubtful>; 2],
    /// The same, for keys whose rows are too many to hold at once. The tag stands for the key.
    pub crowded: [Picks<'c>; 2],
    /// Every row that did not cancel, if there are few.
    pub leftovers: [Picks<'c>; 2],
    /// If `surveys_leftovers` is set, those that have no sure partner, and some of the others.
    unpaired: [Picks<'c>; 2],
    pub surveys_leftovers: bool,
    pub limit: Option<u64>,
    counts_only: bool,
    pub numbering: Numbering,
    /// The changed rows to explain.
    pub sample: Mutex<Sample>,
    blank: Subtotal,
    total: Mutex<Subtotal>,
}

#[derive(Clone)]
pub(crate) struct Subtotal {
    pub counts: Counts,
    /// For each column but the keys, whether some unjudged pair may differ in it.
    suspects: Vec<bool>,
    suspects_all: bool,
    /// For each of them, what the cells that were judged have shown.
    pub evidence: Vec<Evidence>,
    leftovers: u64,
}

impl<'c> Ledger<'c> {
    pub fn new(
        context: Context<'c>,
        plan: &Plan,
        rules: &Rules,
        null_keys: [u64; 2],
        numbering: Numbering,
    ) -> Ledger<'c> {
        let column = |name: &String| ColumnCounts { name: name.clone(), ..Default::default() };
        let columns = plan.values().iter().map(|pair| column(&pair.name)).collect();
        let blank = Subtotal {
            counts: Counts { columns, ..Counts::default() },
            suspects: vec![false; plan.values().len()],
            suspects_all: false,
            evidence: vec![Evidence::default(); plan.values().len()],
            leftovers: 0,
        };
        let mut total = blank.clone();
        total.counts.null_keys = null_keys;
        Ledger {
            listed: Kind::ALL.map(|_| Sorter::new(context)),
            unjudged: Sorter::new(context),
            contested: Sorter::pair(context),
            crowded: Sorter::pair(context),
            leftovers: Sorter::pair(context),
            unpaired: Sorter::pair(context),
            surveys_leftovers: plan.pairs.iter().any(|pair| pair.hashing == Hashing::Text),
            limit: rules.limit,
            counts_only: rules.counts_only,
            numbering,
            sample: Mutex::default(),
            blank,
            total: Mutex::new(total),
        }
    }

    pub fn writer<'l>(&'l self, views: &'l [View<'l>; 2]) -> LedgerWriter<'l, 'c> {
        LedgerWriter {
            ledger: self,
            views,
            subtotal: self.blank.clone(),
            firsts: Default::default(),
            sample: Sample::default(),
            listed: self.listed.each_ref().map(Sorter::writer),
            unjudged: self.unjudged.writer(),
            contested: self.contested.each_ref().map(Sorter::writer),
            crowded: self.crowded.each_ref().map(Sorter::writer),
            leftovers: self.leftovers.each_ref().map(Sorter::writer),
            unpaired: self.unpaired.each_ref().map(Sorter::writer),
        }
    }

    pub fn has_few_leftovers(&self) -> bool {
        self.total.lock().leftovers <= FEW_LEFTOVERS
    }

    /// The leftovers that a survey reads. What the others show is seen when they are judged.
    pub fn to_survey(&self) -> &[Picks<'c>; 2] {
        if self.has_few_leftovers() { &self.leftovers } else { &self.unpaired }
    }

    /// For each column but the keys.
    pub fn judged_evidence(&self) -> Vec<Evidence> {
        self.total.lock().evidence.clone()
    }

    /// Whether any row is left that a later stage must look at.
    pub fn has_doubts(&self) -> bool {
        let doubtful = [std::slice::from_ref(&self.unjudged), &self.contested].map(Sorter::filled);
        doubtful.iter().chain([&Sorter::filled(&self.crowded)]).any(|buckets| !buckets.is_empty())
    }

    /// Positions among the columns that are no keys.
    pub fn suspects(&self) -> Vec<usize> {
        let Subtotal { suspects, suspects_all, .. } = &*self.total.lock();
        (0..suspects.len()).filter(|&column| *suspects_all || suspects[column]).collect()
    }

    pub fn counts(&self) -> Counts {
        self.total.lock().counts.clone()
    }
}

/// One thread's entries in the ledger. They are there only after [`LedgerWriter::finish`].
pub(crate) struct LedgerWriter<'l, 'c> {
    ledger: &'l Ledger<'c>,
    views: &'l [View<'l>; 2],
    pub subtotal: Subtotal,
    firsts: [BinaryHeap<Pick>; 3],
    sample: Sample,
    listed: [Writer<'l, 'c, Pick>; 3],
    unjudged: Writer<'l, 'c, Doubtful>,
    contested: [Writer<'l, 'c, Doubtful>; 2],
    crowded: [Writer<'l, 'c, Pick>; 2],
    leftovers: [Writer<'l, 'c, Pick>; 2],
    unpaired: [Writer<'l, 'c, Pick>; 2],
}

impl LedgerWriter<'_, '_> {
    #[inline]
    pub fn leftover(&mut self, side: SideId, row: RowId) -> Result<()> {
        self.subtotal.leftovers += 1;
        if self.subtotal.leftovers > FEW_LEFTOVERS {
            return Ok(());
        }
        self.leftovers[side].push(self.views[side].bucket_of(row), &Pick { row, tag: 0 })
    }

    pub fn unpaired(&mut self, side: SideId, row: RowId) -> Result<()> {
        match self.ledger.surveys_leftovers {
            true => {
                self.unpaired[side].push(self.views[side].bucket_of(row), &Pick { row, tag: 0 })
            }
            false => Ok(()),
        }
    }

    /// A few pairs are surveyed too, so that a notation is as a rule known before they are judged.
    #[inline]
    pub fn paired(&mut self, rows: [RowId; 2]) -> Result<()> {
        let number = || self.ledger.numbering.number(A, rows[A]);
        match self.ledger.surveys_leftovers && lot(number()).is_multiple_of(PAIRS_TO_ONE_SURVEYED) {
            true => [A, B].into_iter().try_for_each(|side| self.unpaired(side, rows[side])),
            false => Ok(()),
        }
    }

    pub fn only_in(&mut self, side: SideId, row: RowId) -> Result<()> {
        self.subtotal.counts.only_in[side] += 1;
        self.list(Kind::only_in(side), Pick { row, tag: 0 })
    }

    #[inline]
    pub fn changed(&mut self, [a, b]: [RowId; 2]) -> Result<()> {
        self.subtotal.counts.changed += 1;
        if !self.ledger.counts_only {
            self.sample.offer(self.ledger.numbering.number(A, a), [a, b]);
        }
        self.list(Kind::Changed, Pick { row: a, tag: b })
    }

    /// `column` is the only one in which the pair's fingerprints differ, if that is known.
    #[inline]
    pub fn unjudged(&mut self, rows: [RowId; 2], column: Option<usize>) -> Result<()> {
        match column {
            Some(column) => self.subtotal.suspects[column] = true,
            None => self.subtotal.suspects_all = true,
        }
        self.unjudged
            .push(self.views[A].bucket_of(rows[A]), &Doubtful { tag: rows[A], row: rows[B] })
    }

    /// `tag` is the key's first row in A.
    #[inline]
    pub fn contested(&mut self, side: SideId, row: RowId, tag: RowId) -> Result<()> {
        self.contested[side].push(self.views[A].bucket_of(tag), &Doubtful { tag, row })
    }

    /// `key` is any one of the key's rows, with its side.
    pub fn crowded(&mut self, side: SideId, row: RowId, key: (SideId, RowId)) -> Result<()> {
        let tag = key.1 << 1 | key.0 as u64;
        self.crowded[side].push(self.views[side].bucket_of(row), &Pick { row, tag })
    }

    #[inline]
    fn list(&mut self, kind: Kind, pick: Pick) -> Result<()> {
        let firsts = &mut self.firsts[kind as usize];
        match self.ledger.limit.filter(|&limit| limit <= SMALL_LIMIT) {
            _ if self.ledger.counts_only => {}
            None => return self.write(kind, pick),
            Some(limit) if (firsts.len() as u64) < limit => firsts.push(pick),
            Some(_) => {
                if let Some(mut last) = firsts.peek_mut().filter(|last| pick < **last) {
                    *last = pick;
                }
            }
        }
        Ok(())
    }

    fn write(&mut self, kind: Kind, pick: Pick) -> Result<()> {
        let bucket = self.views[ordering_side(kind)].bucket_of(pick.row);
        self.listed[kind as usize].push(bucket, &pick)
    }

    pub fn finish(mut self) -> Result<()> {
        for (kind, firsts) in Kind::ALL.into_iter().zip(std::mem::take(&mut self.firsts)) {
            firsts.into_iter().try_for_each(|pick| self.write(kind, pick))?;
        }
        self.ledger.total.lock().add(&self.subtotal);
        self.ledger.sample.lock().merge(self.sample);
        self.contested.into_iter().chain([self.unjudged]).try_for_each(Writer::finish)?;
        let by_side = [self.crowded, self.leftovers, self.unpaired].into_iter().flatten();
        self.listed.into_iter().chain(by_side).try_for_each(Writer::finish)
    }
}

/// The side in whose order a kind is listed.
pub(crate) fn ordering_side(kind: Kind) -> SideId {
    if kind == Kind::OnlyInB { B } else { A }
}

impl Subtotal {
    fn add(&mut self, other: &Subtotal) {
        let (sum, counts) = (&mut self.counts, &other.counts);
        for side in [A, B] {
            sum.rows[side] += counts.rows[side];
            sum.only_in[side] += counts.only_in[side];
            sum.duplicate_keys[side] += counts.duplicate_keys[side];
        }
        sum.changed += counts.changed;
        sum.unchanged += counts.unchanged;
        sum.shared_keys += counts.shared_keys;
        sum.uneven_keys += counts.uneven_keys;
        for (sum, column) in sum.columns.iter_mut().zip(&counts.columns) {
            sum.changed += column.changed;
            sum.became_null += column.became_null;
            sum.was_null += column.was_null;
            sum.within_tolerance += column.within_tolerance;
            sum.respelled += column.respelled;
        }
        self.suspects.iter_mut().zip(&other.suspects).for_each(|(sum, suspect)| *sum |= suspect);
        self.evidence.iter_mut().zip(&other.evidence).for_each(|(sum, shown)| *sum |= *shown);
        self.suspects_all |= other.suspects_all;
        self.leftovers += other.leftovers;
    }
}
