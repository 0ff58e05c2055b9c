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

/// Rows that are listed together.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct List {
    pub kind: Kind,
    pub is_excused: bool,
}

pub(crate) struct Ledger<'c> {
    /// In the order in which the sink gets them.
    pub lists: Vec<List>,
    /// For each of those, rows among which are the wanted ones. A changed row's tag is its partner.
    pub listed: Vec<Picks<'c>>,
    /// If the rules want every differing row seen, it waits here, and the review lists it.
    pub unreviewed: Option<Unreviewed<'c>>,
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
    /// For each kind, the rows to examine.
    pub samples: Mutex<[Sample; 3]>,
    blank: Subtotal,
    total: Mutex<Subtotal>,
}

pub(crate) struct Unreviewed<'c> {
    pub only_in: [Picks<'c>; 2],
    /// As `unjudged`.
    pub changed: Sorter<'c, Doubtful>,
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
        let lists = Kind::ALL.into_iter().flat_map(|kind| {
            let excused = rules.excuses_rows().then_some(List { kind, is_excused: true });
            [List { kind, is_excused: false }].into_iter().chain(excused)
        });
        let lists = Vec::from_iter(lists);
        let is_reviewed = rules.excuses_rows() || !rules.segment_by.is_empty();
        Ledger {
            listed: lists.iter().map(|_| Sorter::new(context)).collect(),
            lists,
            unreviewed: is_reviewed.then(|| Unreviewed {
                only_in: Sorter::pair(context),
                changed: Sorter::new(context),
            }),
            unjudged: Sorter::new(context),
            contested: Sorter::pair(context),
            crowded: Sorter::pair(context),
            leftovers: Sorter::pair(context),
            unpaired: Sorter::pair(context),
            surveys_leftovers: plan.pairs.iter().any(|pair| pair.hashing == Hashing::Text),
            limit: rules.limit,
            counts_only: rules.counts_only,
            numbering,
            samples: Mutex::default(),
            blank,
            total: Mutex::new(total),
        }
    }

    pub fn writer<'l>(&'l self, views: &'l [View<'l>; 2]) -> LedgerWriter<'l, 'c> {
        LedgerWriter {
            ledger: self,
            views,
            subtotal: self.blank.clone(),
            firsts: vec![BinaryHeap::new(); self.lists.len()],
            samples: Default::default(),
            listed: self.listed.iter().map(Sorter::writer).collect(),
            unreviewed: (self.unreviewed.as_ref())
                .map(|it| (it.only_in.each_ref().map(Sorter::writer), it.changed.writer())),
            unjudged: self.unjudged.writer(),
            contested: self.contested.each_ref().map(Sorter::writer),
            crowded: self.crowded.each_ref().map(Sorter::writer),
            leftovers: self.leftovers.each_ref().map(Sorter::writer),
            unpaired: self.unpaired.each_ref().map(Sorter::writer),
        }
    }

    pub fn has_few_leftovers(&self) -> bool {
        self.leftover_count() <= FEW_LEFTOVERS
    }

    pub fn leftover_count(&self) -> u64 {
        self.total.lock().leftovers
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
    firsts: Vec<BinaryHeap<Pick>>,
    samples: [Sample; 3],
    listed: Vec<Writer<'l, 'c, Pick>>,
    unreviewed: Option<([Writer<'l, 'c, Pick>; 2], Writer<'l, 'c, Doubtful>)>,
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
        self.differs(Kind::only_in(side), [row; 2])
    }

    #[inline]
    pub fn changed(&mut self, rows: [RowId; 2]) -> Result<()> {
        self.subtotal.counts.changed += 1;
        self.differs(Kind::Changed, rows)
    }

    #[inline(always)]
    fn differs(&mut self, kind: Kind, rows @ [row, partner]: [RowId; 2]) -> Result<()> {
        let (side, pick) = (kind.side(), Pick { row, tag: partner });
        if !self.ledger.counts_only {
            self.samples[kind as usize].offer(self.ledger.numbering.number(side, row), rows);
        }
        let Some((only_in, changed)) = &mut self.unreviewed else {
            return self.list(List { kind, is_excused: false }, pick);
        };
        let bucket = self.views[side].bucket_of(row);
        match kind {
            Kind::Changed => changed.push(bucket, &Doubtful { tag: row, row: partner }),
            Kind::OnlyInA | Kind::OnlyInB => only_in[side].push(bucket, &pick),
        }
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
    pub fn list(&mut self, List { kind, is_excused }: List, pick: Pick) -> Result<()> {
        let list = kind as usize * (self.firsts.len() / Kind::ALL.len()) + usize::from(is_excused);
        let firsts = &mut self.firsts[list];
        match self.ledger.limit.filter(|&limit| limit <= SMALL_LIMIT) {
            _ if self.ledger.counts_only => {}
            None => return self.write(list, pick),
            Some(limit) if (firsts.len() as u64) < limit => firsts.push(pick),
            Some(_) => {
                if let Some(mut last) = firsts.peek_mut().filter(|last| pick < **last) {
                    *last = pick;
                }
            }
        }
        Ok(())
    }

    fn write(&mut self, list: usize, pick: Pick) -> Result<()> {
        let bucket = self.views[self.ledger.lists[list].kind.side()].bucket_of(pick.row);
        self.listed[list].push(bucket, &pick)
    }

    pub fn finish(mut self) -> Result<()> {
        for (list, firsts) in std::mem::take(&mut self.firsts).into_iter().enumerate() {
            firsts.into_iter().try_for_each(|pick| self.write(list, pick))?;
        }
        self.ledger.total.lock().add(&self.subtotal);
        self.ledger
            .samples
            .lock()
            .iter_mut()
            .zip(self.samples)
            .for_each(|(all, own)| all.merge(own));
        if let Some((only_in, changed)) = self.unreviewed {
            only_in.into_iter().try_for_each(Writer::finish).and(changed.finish())?;
        }
        self.contested.into_iter().chain([self.unjudged]).try_for_each(Writer::finish)?;
        let by_side = [self.crowded, self.leftovers, self.unpaired].into_iter().flatten();
        self.listed.into_iter().chain(by_side).try_for_each(Writer::finish)
    }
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
