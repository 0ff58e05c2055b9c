//! Reads the first rows of each kind whole, and sends them to the sink in order.

use super::gather::Gathered;
use super::judge::{Judge, Verdict};
use super::ledger::{Ledger, Pick, Picks, ordering_side};
use super::scan::Numbering;
use crate::context::Context;
use crate::plan::Plan;
use crate::storage::{BUCKETS, Sorter, Writer};
use crate::view::View;
use crate::{A, B, Kind, NumberedRows, Result, Rows, Sink, batch_of};

/// A tag is the kind, above the id of the row that gives the order. So one read of each side
/// serves all three kinds.
const KIND_SHIFT: u32 = 62;
const BUCKETS_PER_KIND: usize = BUCKETS / Kind::ALL.len();

pub(crate) fn first_rows(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
    numbering: &Numbering,
    sink: &mut dyn Sink,
) -> Result<()> {
    let bucket_of = |tag: u64| {
        let (kind, row) = (Kind::ALL[(tag >> KIND_SHIFT) as usize], tag & ((1 << KIND_SHIFT) - 1));
        let within_kind = views[ordering_side(kind)].bucket_of(row) * BUCKETS_PER_KIND / BUCKETS;
        kind as usize * BUCKETS_PER_KIND + within_kind
    };
    let picks = pick_first(context, views, ledger)?;
    let columns = views.each_ref().map(View::all_columns);
    let gathered = Gathered::new(context, views, &picks, columns, bucket_of)?;
    let mut judge = Judge::new(plan.values())?;

    for bucket in gathered.buckets() {
        gathered.drain(bucket, |chunk| {
            context.watch.check()?;
            let kind = Kind::ALL[bucket / BUCKETS_PER_KIND];
            let mut rows = Rows { kind, sides: [None, None], changed_columns: Vec::new() };
            if let [Some((_, a)), Some((_, b))] = &chunk {
                rows.changed_columns.resize(a.rows, Vec::new());
                judge.differences([a, b], |row, column, verdict| {
                    if let Verdict::Changed { .. } = verdict {
                        rows.changed_columns[row].push(column as u32);
                    }
                });
            }
            for (side, found) in chunk.into_iter().enumerate() {
                let Some((ids, batch)) = found else { continue };
                let columns = batch.columns.into_iter().flatten().collect();
                rows.sides[side] = Some(NumberedRows {
                    numbers: ids.into_iter().map(|id| numbering.number(side, id)).collect(),
                    batch: batch_of(views[side].schema.clone(), columns, batch.rows)?,
                });
            }
            sink.push(rows)
        })?;
    }
    Ok(())
}

fn pick_first<'c>(
    context: Context<'c>,
    views: &[View; 2],
    ledger: &Ledger,
) -> Result<[Picks<'c>; 2]> {
    let picks = Sorter::pair(context);
    let mut writers = picks.each_ref().map(Sorter::writer);
    for (kind, listed) in Kind::ALL.into_iter().zip(&ledger.listed) {
        let mut room = ledger.limit.unwrap_or(u64::MAX);
        for bucket in 0..BUCKETS {
            context.watch.check()?;
            let mut listed = listed.drain(bucket)?;
            while let Some(Pick { row, tag: partner }) = listed.pop_if(|_| room > 0)? {
                room -= 1;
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
