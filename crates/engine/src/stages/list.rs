//! Reads the first rows of each kind whole, and sends them to the sink in order.
//!
//! A few changed rows are explained on the way. Of many, a sample is read for that alone, in the
//! columns that changed.

use std::collections::BTreeSet;

use super::fetch::{BucketId, Piece, filled_buckets, picks_of};
use super::gather::Gathered;
use super::keep;
use super::ledger::{Ledger, List, Pick, Picks};
use super::verdicts::{Judge, Verdict};
use crate::batch::Batch;
use crate::context::Context;
use crate::excuses::Excuses;
use crate::explain::{EXAMINED_ROWS, Explainer, FIRST_LOOK};
use crate::keys;
use crate::plan::{Plan, columns_of};
use crate::redact::Redaction;
use crate::storage::{BUCKETS, Sorter, Writer};
use crate::view::View;
use crate::{A, B, Explanation, Kind, Mode, NumberedRows, Result, Rows, Sink, batch_of};

/// A tag is the list, above the id of the row that gives the order. So one read of each side
/// serves all lists.
const LIST_SHIFT: u32 = 61;

#[derive(Default)]
pub(crate) struct Explained {
    /// For each compared column but the keys.
    pub columns: Vec<Explanation>,
    /// The changed rows that were examined.
    pub rows: u64,
}

/// How the listed rows are shown.
#[derive(Clone, Copy)]
pub(crate) struct Showing<'a> {
    pub redaction: &'a Redaction,
    pub excuses: Option<&'a Excuses<'a>>,
}

/// Some rows that will be read, in some columns.
pub(crate) struct Wanted<'a, 'c> {
    pub picks: &'a [Picks<'c>; 2],
    pub columns: [Vec<usize>; 2],
}

/// The rows of `wanted_later` can still be read afterwards, and no other differing row.
pub(crate) fn first_rows<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    plan: &Plan,
    ledger: &Ledger,
    wanted_later: Wanted,
    Showing { redaction, excuses }: Showing,
    sink: &mut dyn Sink,
) -> Result<Explained> {
    let mut explainers = Explainers::new(plan, ledger, redaction);
    let sample = std::mem::take(&mut ledger.samples.lock()[Kind::Changed as usize]).into_rows();
    let is_explained_on_the_way =
        sample.len() as u64 <= ledger.limit.unwrap_or(u64::MAX).min(FIRST_LOOK);
    let is_read_apart = !is_explained_on_the_way && explainers.columns.iter().any(Option::is_some);
    // A tag is the pair's place in the sample.
    let sampled = (0..).zip(sample.iter().filter(|_| is_read_apart));
    let sampled =
        sampled.flat_map(|(tag, rows)| [A, B].map(|it| (it, Pick { row: rows[it], tag })));
    let sampled = picks_of(context, views, sampled)?;
    let picks = pick_first(context, views, ledger)?;
    let wanted = [
        Wanted { picks: &picks, columns: views.each_ref().map(View::all_columns) },
        Wanted { picks: &sampled, columns: explainers.columns_to_read(plan) },
        wanted_later,
    ];
    keep_what_is_read_twice(context, views, &wanted)?;

    let (views, buckets_per_list) = (&*views, BUCKETS / ledger.lists.len());
    let bucket_of = |tag: u64| {
        let (list, row) = ((tag >> LIST_SHIFT) as usize, tag & ((1 << LIST_SHIFT) - 1));
        let side = ledger.lists[list].kind.side();
        list * buckets_per_list + views[side].bucket_of(row) * buckets_per_list / BUCKETS
    };
    let columns = views.each_ref().map(View::all_columns);
    let gathered = Gathered::new(context, views, &picks, columns, bucket_of)?;
    let mut judge = Judge::new(plan.values())?;
    let shows_keys =
        matches!(plan.mode, Mode::Join(_)) && !plan.keys().iter().any(|key| redaction.hides(key));

    for bucket in gathered.buckets() {
        gathered.drain(bucket, |chunk| {
            context.watch.check()?;
            let List { kind, is_excused } = ledger.lists[bucket / buckets_per_list];
            let (mut rows, batches) =
                (Rows::of(kind), chunk.each_ref().map(|it| Some(&it.as_ref()?.batch)));
            if let [Some(a), Some(b)] = batches {
                rows.changed_columns = judge.changed_columns([a, b], |nth| nth)?;
                if is_explained_on_the_way {
                    explainers.examine([a, b], &rows.changed_columns);
                }
            }
            if let Some(excuses) = excuses.filter(|_| is_excused) {
                let found = excuses.of(kind, batches, &rows.changed_columns).into_iter().flatten();
                rows.excuses = found.map(|excuse| excuses.in_words(excuse)).collect();
            }
            if let Some(batch) = batches[kind.side()].filter(|_| shows_keys) {
                rows.key_digests = keys::digests(plan.keys(), kind.side(), batch);
            }
            for (side, found) in [A, B].into_iter().zip(chunk) {
                let Some(Piece { picks, batch }) = found else { continue };
                let columns = batch.columns.into_iter().flatten().collect();
                let number = |row| match &views[side].picked {
                    Some(picked) => picked.number_of(row),
                    None => ledger.numbering.number(side, row),
                };
                rows.sides[side] = Some(NumberedRows {
                    numbers: picks.iter().map(|it| number(it.row)).collect(),
                    batch: batch_of(views[side].schema.clone(), columns, batch.rows)?,
                });
            }
            sink.push(redaction.apply(rows)?)
        })?;
    }
    drop(gathered);
    sink.flush()?;
    explainers.read(context, views, plan, &sampled)?;
    let columns = explainers.columns.into_iter().map(|it| it.map(Explainer::finish));
    let columns = columns.map(Option::unwrap_or_default).collect();
    Ok(Explained { columns, rows: sample.len() as u64 })
}

/// The rows to list.
fn pick_first<'c>(
    context: Context<'c>,
    views: &[View; 2],
    ledger: &Ledger,
) -> Result<[Picks<'c>; 2]> {
    let picks = Sorter::pair(context);
    let mut writers = picks.each_ref().map(Sorter::writer);
    let mut wanted = [ledger.limit.unwrap_or(u64::MAX); Kind::ALL.len()];
    for ((list, &List { kind, .. }), listed) in (0_u64..).zip(&ledger.lists).zip(&ledger.listed) {
        let wanted = &mut wanted[kind as usize];
        for bucket in Sorter::filled(std::slice::from_ref(listed)) {
            context.watch.check()?;
            let mut listed = listed.drain(bucket)?;
            while let Some(Pick { row, tag: partner }) = listed.pop_if(|_| *wanted > 0)? {
                *wanted -= 1;
                let tag = list << LIST_SHIFT | row;
                for side in [A, B].into_iter().filter(|&side| kind.has(side)) {
                    let row = if side == kind.side() { row } else { partner };
                    writers[side].push(views[side].bucket_of(row), &Pick { row, tag })?;
                }
            }
        }
    }
    writers.into_iter().try_for_each(Writer::finish)?;
    Ok(picks)
}

/// A read unpacks whole pages for a few rows. So unless rows are large, what several of the `wanted`
/// ask of one part is read at once.
fn keep_what_is_read_twice<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    wanted: &[Wanted],
) -> Result<()> {
    let most_row_bytes = context.storage.budget() / 8 / EXAMINED_ROWS as usize;
    let (all, mut reads) = (Sorter::pair(context), Vec::new());
    let mut writers = all.each_ref().map(Sorter::writer);
    let filled = Vec::from_iter(wanted.iter().map(|it| filled_buckets(it.picks)));
    for id @ BucketId { side, bucket } in BTreeSet::from_iter(filled.concat()) {
        let wanting = wanted.iter().zip(&filled).filter(|(_, buckets)| buckets.contains(&id));
        let wanting = Vec::from_iter(wanting.map(|(wanted, _)| wanted));
        let columns = BTreeSet::from_iter(wanting.iter().flat_map(|it| &it.columns[side]).copied());
        let columns = Vec::from_iter(columns);
        if wanting.len() < 2 || views[side].row_bytes(&columns) > most_row_bytes {
            continue;
        }
        let readers = wanting.iter().map(|it| it.picks[side].sorted(bucket));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        while let Some(row) = readers.iter().filter_map(|it| Some(it.peek()?.row)).min() {
            // A row that several of them want is read once.
            readers.iter_mut().try_for_each(|it| it.pop_if(|it| it.row == row).map(drop))?;
            writers[side].push(bucket, &Pick { row, tag: 0 })?;
        }
        reads.push((id, columns));
    }
    writers.into_iter().try_for_each(Writer::finish)?;
    keep::picked(context, views, &all, &reads)
}

struct Explainers<'p> {
    /// For each column but the keys. `None` where there is nothing to tell.
    columns: Vec<Option<Explainer<'p>>>,
}

impl<'p> Explainers<'p> {
    fn new(plan: &'p Plan, ledger: &Ledger, redaction: &Redaction) -> Explainers<'p> {
        let counts = ledger.counts();
        let paired = counts.changed + counts.unchanged;
        let changes = Vec::from_iter(counts.columns.iter().map(|it| it.changed));
        let changed_columns = changes.iter().filter(|&&changes| changes > 0).count();
        let columns = plan.values().iter().zip(changes).map(|(pair, changes)| {
            (changes > 0 && !redaction.hides(pair))
                .then(|| Explainer::new(pair, changed_columns, changes * 3 >= paired))?
        });
        Explainers { columns: columns.collect() }
    }

    fn columns_to_read(&self, plan: &Plan) -> [Vec<usize>; 2] {
        let explained = plan.values().iter().zip(&self.columns).filter(|(_, it)| it.is_some());
        [A, B].map(|side| columns_of(explained.clone().map(|(pair, _)| pair), side))
    }

    fn examine(&mut self, batches: [&Batch; 2], changed_columns: &[Vec<u32>]) {
        for (row, changed) in changed_columns.iter().enumerate() {
            for &column in changed {
                self.columns[column as usize].iter_mut().for_each(|it| it.examine(batches, row));
            }
        }
    }

    fn read(
        &mut self,
        context: Context,
        views: &[View; 2],
        plan: &Plan,
        picks: &[Picks; 2],
    ) -> Result<()> {
        let wanted =
            Vec::from_iter((0..self.columns.len()).filter(|&at| self.columns[at].is_some()));
        if wanted.is_empty() {
            return Ok(());
        }
        let pairs = || wanted.iter().map(|&at| &plan.values()[at]);
        let columns = self.columns_to_read(plan);
        let bucket_of = |place| (place / FIRST_LOOK) as usize;
        let gathered = Gathered::new(context, views, picks, columns, bucket_of)?;
        let mut judge = Judge::new(pairs())?;
        gathered.buckets().into_iter().try_for_each(|bucket| {
            gathered.drain(bucket, |chunk| {
                let [Some(Piece { batch: a, .. }), Some(Piece { batch: b, .. })] = &chunk else {
                    return Ok(());
                };
                judge.differences([a, b], |row, nth, verdict| {
                    if let (Verdict::Changed { .. }, Some(explainer)) =
                        (verdict, &mut self.columns[wanted[nth]])
                    {
                        explainer.examine([a, b], row);
                    }
                })?;
                context.watch.check()
            })
        })
    }
}
