//! Pairs up the leftovers of keys that have more than a thread can hold.
//!
//! The rule is that of [`contest`](super::contest). Here each row becomes bytes that sort as its
//! values do, so that a sorter can bring them in order.

use bytemuck::{Pod, Zeroable};

use super::fetch::{BucketId, fetch, filled_buckets};
use super::ledger::{Ledger, LedgerWriter};
use super::order::{Level, Order};
use crate::batch::Batch;
use crate::context::Context;
use crate::plan::{Plan, columns_of};
use crate::storage::{BUCKETS, Blob, Record, Sorted, Sorter, Writer, plain_record};
use crate::value::Evidence;
use crate::view::{RowId, View};
use crate::{A, B, Result, SideId};

pub(crate) fn pair_up(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
) -> Result<()> {
    if Sorter::filled(&ledger.crowded).is_empty() {
        return Ok(());
    }
    let by_value = sort_by_value(context, views, plan, ledger)?;
    let unequal: [Sorter<Ranked>; 2] = Sorter::pair(context);
    context.spread(&Sorter::filled(&by_value), |buckets| {
        let mut ledger_writer = ledger.writer(views);
        for &bucket in buckets {
            let mut writers = unequal.each_ref().map(Sorter::writer);
            let sides = [by_value[A].drain(bucket)?, by_value[B].drain(bucket)?];
            pair_equals(sides, &mut ledger_writer, |side, ranked| {
                writers[side].push(bucket, &ranked)
            })?;
            writers.into_iter().try_for_each(Writer::finish)?;
            pair_by_rank(
                [unequal[A].drain(bucket)?, unequal[B].drain(bucket)?],
                &mut ledger_writer,
            )?;
        }
        ledger_writer.finish()
    })?;
    Ok(())
}

/// A row's place among those of its key and side that found no equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Ranked {
    key: u64,
    rank: u64,
    row: RowId,
}

impl Record for Ranked {
    plain_record!();
}

fn sort_by_value<'c>(
    context: Context<'c>,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
) -> Result<[Sorter<'c, Blob>; 2]> {
    let order = Order::of(plan);
    let blobs = Sorter::pair(context);
    context.spread(&filled_buckets(&ledger.crowded), |buckets| {
        let (mut writers, mut blob) = (blobs.each_ref().map(Sorter::writer), Blob::default());
        for &BucketId { side, bucket } in buckets {
            let columns = columns_of(plan.values(), side);
            fetch(&views[side], &ledger.crowded[side], bucket, &columns, |picks, batch| {
                picks.iter().enumerate().try_for_each(|(row, pick)| {
                    (blob.tag, blob.row) = (pick.tag, pick.row);
                    write_sort_key(&order, side, &batch, row, &mut blob.bytes);
                    let spread = pick.tag.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
                    writers[side].push(spread as usize % BUCKETS, &blob)
                })
            })?;
        }
        writers.into_iter().try_for_each(Writer::finish)
    })?;
    Ok(blobs)
}

/// The values of each level, and then the length of the lenient ones.
fn write_sort_key(order: &Order, side: SideId, batch: &Batch, row: usize, out: &mut Vec<u8>) {
    let encode = |levels: &[Level], out: &mut Vec<u8>| {
        for level in levels {
            match level.cells(side, batch) {
                Some(cells) => cells.value(row, &mut Evidence::default()).encode(out),
                // No value starts with this byte.
                None => out.push(0),
            }
        }
    };
    out.clear();
    encode(order.lenient(), out);
    let lenient_length = out.len() as u64;
    encode(order.tie_breaks(), out);
    out.extend(lenient_length.to_be_bytes());
}

fn lenient_part(blob: &Blob) -> (u64, &[u8]) {
    let length = blob.bytes.last_chunk().map_or(0, |length| u64::from_be_bytes(*length));
    (blob.tag, &blob.bytes[..length as usize])
}

fn pair_equals(
    mut sides: [Sorted<Blob>; 2],
    ledger_writer: &mut LedgerWriter,
    mut unequal: impl FnMut(SideId, Ranked) -> Result<()>,
) -> Result<()> {
    let mut last: [Option<Ranked>; 2] = [None; 2];
    while let Some(next) = take_least(&mut sides, |a, b| lenient_part(a).cmp(&lenient_part(b)))? {
        match next {
            Least::Both(a, b) => ledger_writer.unjudged([a.row, b.row], None)?,
            Least::One(side, Blob { tag: key, row, .. }) => {
                let rank =
                    last[side].filter(|last| last.key == key).map_or(0, |last| last.rank + 1);
                unequal(side, *last[side].insert(Ranked { key, rank, row }))?;
            }
        }
    }
    Ok(())
}

fn pair_by_rank(mut sides: [Sorted<Ranked>; 2], ledger_writer: &mut LedgerWriter) -> Result<()> {
    while let Some(next) = take_least(&mut sides, |a, b| (a.key, a.rank).cmp(&(b.key, b.rank)))? {
        match next {
            Least::Both(a, b) => ledger_writer.unjudged([a.row, b.row], None)?,
            Least::One(side, ranked) => ledger_writer.only_in(side, ranked.row)?,
        }
    }
    Ok(())
}

enum Least<T> {
    Both(T, T),
    One(SideId, T),
}

/// One step of a merge of the two sides.
fn take_least<T: Record>(
    [a, b]: &mut [Sorted<T>; 2],
    compare: impl Fn(&T, &T) -> std::cmp::Ordering,
) -> Result<Option<Least<T>>> {
    let order = a.peek().zip(b.peek()).map(|(a, b)| compare(a, b));
    let from_a = a.pop_if(|_| order.is_none_or(|order| order.is_le()))?;
    let from_b = b.pop_if(|_| order.is_none_or(|order| order.is_ge()))?;
    Ok(match (from_a, from_b) {
        (Some(a), Some(b)) => Some(Least::Both(a, b)),
        (Some(a), None) => Some(Least::One(A, a)),
        (None, b) => b.map(|b| Least::One(B, b)),
    })
}
