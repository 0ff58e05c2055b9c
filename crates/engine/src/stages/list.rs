//! Reads the first rows of each kind whole, and sends them to the sink in order.
//!
//! A few changed rows are explained on the way. Of many, a sample is read for that alone, in the
//! columns that changed.

use super::fetch::{BucketId, Piece, filled_buckets};
use super::gather::Gathered;
use super::keep;
use super::ledger::{Ledger, Pick, Picks, ordering_side};
use super::verdicts::{Judge, Verdict};
use crate::batch::Batch;
use crate::context::Context;
use crate::explain::{EXAMINED_ROWS, Explainer, FIRST_LOOK};
use crate::plan::{Plan, columns_of};
use crate::redact::Redacting;
use crate::storage::{BUCKETS, Sorter, Writer};
use crate::view::{RowId, View};
use crate::{A, B, Explanation, Kind, NumberedRows, Result, Rows, Sink, batch_of};

/// A tag is the kind, above the id of the row that gives the order. So one read of each side
/// serves all three kinds.
const KIND_SHIFT: u32 = 62;
const BUCKETS_PER_KIND: usize = BUCKETS / Kind::ALL.len();

#[derive(Default)]
pub(crate) struct Explained {
    /// For each compared column but the keys.
    pub columns: Vec<Explanation>,
    /// The changed rows that were examined.
    pub rows: u64,
}

pub(crate) fn first_rows<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    plan: &Plan,
    ledger: &Ledger,
    sink: &mut Redacting,
) -> Result<Explained> {
    let mut explainers = Explainers::new(plan, ledger, sink);
    let sample = std::mem::take(&mut *ledger.sample.lock()).into_rows();
    let is_explained_on_the_way =
        sample.len() as u64 <= ledger.limit.unwrap_or(u64::MAX).min(FIRST_LOOK);
    let is_read_apart = !is_explained_on_the_way && explainers.columns.iter().any(Option::is_some);
    let sampled = pick_sample(context, views, if is_read_apart { &sample } else { &[] })?;
    let picks = pick_first(context, views, ledger)?;
    keep_what_both_read(context, views, [&picks, &sampled])?;

    let views = &*views;
    let bucket_of = |tag: u64| {
        let (kind, row) = (Kind::ALL[(tag >> KIND_SHIFT) as usize], tag & ((1 << KIND_SHIFT) - 1));
        let within_kind = views[ordering_side(kind)].bucket_of(row) * BUCKETS_PER_KIND / BUCKETS;
        kind as usize * BUCKETS_PER_KIND + within_kind
    };
    let columns = views.each_ref().map(View::all_columns);
    let gathered = Gathered::new(context, views, &picks, columns, bucket_of)?;
    let mut judge = Judge::new(plan.values())?;

    for bucket in gathered.buckets() {
        gathered.drain(bucket, |chunk| {
            context.watch.check()?;
            let kind = Kind::ALL[bucket / BUCKETS_PER_KIND];
            let mut rows = Rows { kind, sides: [None, None], changed_columns: Vec::new() };
            if let [Some(Piece { batch: a, .. }), Some(Piece { batch: b, .. })] = &chunk {
                rows.changed_columns.resize(a.rows, Vec::new());
                judge.differences([a, b], |row, column, verdict| {
                    if let Verdict::Changed { .. } = verdict {
                        rows.changed_columns[row].push(column as u32);
                    }
                })?;
                if is_explained_on_the_way {
                    explainers.examine([a, b], &rows.changed_columns);
                }
            }
            for (side, found) in [A, B].into_iter().zip(chunk) {
                let Some(Piece { picks, batch }) = found else { continue };
                let columns = batch.columns.into_iter().flatten().collect();
                rows.sides[side] = Some(NumberedRows {
                    numbers: picks.iter().map(|it| ledger.numbering.number(side, it.row)).collect(),
                    batch: batch_of(views[side].schema.clone(), columns, batch.rows)?,
                });
            }
            sink.push(rows)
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
    for (kind, listed) in Kind::ALL.into_iter().zip(&ledger.listed) {
        let mut wanted = ledger.limit.unwrap_or(u64::MAX);
        for bucket in 0..BUCKETS {
            context.watch.check()?;
            let mut listed = listed.drain(bucket)?;
            while let Some(Pick { row, tag: partner }) = listed.pop_if(|_| wanted > 0)? {
                wanted -= 1;
                let tag = (kind as u64) << KIND_SHIFT | row;
                for side in [A, B].into_iter().filter(|&side| kind.has(side)) {
                    let row = if side == ordering_side(kind) { row } else { partner };
                    writers[side].push(views[side].bucket_of(row), &Pick { row, tag })?;
                }
            }
        }
    }
    writers.into_iter().try_for_each(Writer::finish)?;
    Ok(picks)
}

/// The rows to explain. A tag is the pair's place in the sample.
fn pick_sample<'c>(
    context: Context<'c>,
    views: &[View; 2],
    sample: &[[RowId; 2]],
) -> Result<[Picks<'c>; 2]> {
    let picks = Sorter::pair(context);
    for side in [A, B] {
        let mut writer = picks[side].writer();
        for (tag, row) in (0..).zip(sample.iter().map(|rows| rows[side])) {
            writer.push(views[side].bucket_of(row), &Pick { row, tag })?;
        }
        writer.finish()?;
    }
    Ok(picks)
}

/// A read unpacks whole pages for a few rows. So unless rows are large, one read of all columns
/// costs less than a second one of those that changed.
fn keep_what_both_read<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    picks: [&[Picks; 2]; 2],
) -> Result<()> {
    let most_row_bytes = context.storage.budget() / 8 / EXAMINED_ROWS as usize;
    let is_narrow = views.each_ref().map(|it| it.row_bytes(&it.all_columns()) <= most_row_bytes);
    let [listed, sampled] = picks.map(filled_buckets);
    let is_shared = |it: &BucketId| is_narrow[it.side] && sampled.contains(it);
    let shared = Vec::from_iter(listed.into_iter().filter(is_shared));

    let both = Sorter::pair(context);
    let mut writers = both.each_ref().map(Sorter::writer);
    for &BucketId { side, bucket } in &shared {
        let [mut listed, mut sampled] =
            [picks[0][side].sorted(bucket)?, picks[1][side].sorted(bucket)?];
        while let Some(row) = listed.peek().into_iter().chain(sampled.peek()).map(|it| it.row).min()
        {
            // A row that is both listed and sampled is read once.
            listed.pop_if(|it| it.row == row)?;
            sampled.pop_if(|it| it.row == row)?;
            writers[side].push(bucket, &Pick { row, tag: 0 })?;
        }
    }
    writers.into_iter().try_for_each(Writer::finish)?;
    keep::picked(context, views, &both, &shared)
}

struct Explainers<'p> {
    /// For each column but the keys. `None` where there is nothing to tell.
    columns: Vec<Option<Explainer<'p>>>,
}

impl<'p> Explainers<'p> {
    fn new(plan: &'p Plan, ledger: &Ledger, sink: &Redacting) -> Explainers<'p> {
        let changes = Vec::from_iter(ledger.counts().columns.iter().map(|it| it.changed));
        let changed_columns = changes.iter().filter(|&&changes| changes > 0).count();
        let columns = plan.values().iter().zip(changes).map(|(pair, changes)| {
            (changes > 0 && !sink.hides(pair)).then(|| Explainer::new(pair, changed_columns))?
        });
        Explainers { columns: columns.collect() }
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
        let columns = [A, B].map(|side| columns_of(pairs(), side));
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
