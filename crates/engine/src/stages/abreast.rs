//! Reads the rows of some keys from both sides at once, in A's order.
//!
//! Where B has its rows in that order too, as it often does, both sides are read where they are.
//! The other rows are [gathered](super::gather) first. No result depends on which are which.

use std::ops::Range;

use super::fetch::{Piece, Stream, by_part};
use super::gather::Gathered;
use super::ledger::{Doubtful, Ledger, Pick, Picks};
use crate::context::Context;
use crate::storage::{Sorted, Sorter, Writer};
use crate::view::{RowId, View};
use crate::{A, B, Result, SideId};

/// So many keys in a row do not come in the same order by chance.
const LEAST_RUN: usize = 8;
/// The rows that B may have between two keys, beyond those that A has.
const SLACK_ROWS: u64 = 1024;

/// The rows to read.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a, 'c> {
    /// `None` for pairs, whose tags are their rows in A.
    pub of_a: Option<&'a Sorter<'c, Doubtful>>,
    pub of_b: &'a Sorter<'c, Doubtful>,
}

/// One thread's work on the rows.
pub(super) trait Visitor {
    /// Takes all of A's stream. Both have the same tags, ascending, but B's may go on after those.
    fn visit(&mut self, a: &mut Stream, b: &mut Stream) -> Result<()>;

    fn finish(self) -> Result<()>;
}

pub(super) fn read<'c, V: Visitor>(
    context: Context<'c>,
    views: &[View; 2],
    ledger: &Ledger,
    keys: Keys,
    columns: [Vec<usize>; 2],
    new_visitor: impl Fn() -> V + Sync,
) -> Result<()> {
    let scattered: [Picks; 2] = Sorter::pair(context);
    let buckets = Sorter::filled(std::slice::from_ref(keys.of_b));
    // A part of B that two tasks share is opened by both, so there are no more tasks than parts.
    let tasks = views[B].parts().max(context.threads.get());
    context.spread(buckets.chunks(buckets.len().div_ceil(tasks).max(1)), |tasks| {
        let (mut visitor, mut writers) = (new_visitor(), scattered.each_ref().map(Sorter::writer));
        // A lane has room for one read.
        let mut room = context.storage.reservation();
        let has_room = room.try_grow(views[B].held_by_a_read(&columns[B]));
        for buckets in tasks {
            each_stretch(context, keys, buckets, |mut picks| {
                let tags = if has_room { keys_in_order(&picks, ledger) } else { Vec::new() };
                for side in [A, B] {
                    let mut in_order = tags.iter().peekable();
                    let is_scattered = |pick: &mut Pick| {
                        while in_order.next_if(|&&tag| tag < pick.tag).is_some() {}
                        in_order.peek() != Some(&&pick.tag)
                    };
                    (picks[side].extract_if(.., is_scattered)).try_for_each(|pick| {
                        writers[side].push(views[side].bucket_of(pick.row), &pick)
                    })?;
                }
                let rows = picks.each_ref().map(|picks| places(picks));
                let [a, b] = &mut [A, B].map(|side| {
                    Stream::in_place(&views[side], &columns[side], &picks[side], &rows[side])
                });
                visitor.visit(a, b)
            })?;
        }
        writers.into_iter().try_for_each(Writer::finish)?;
        visitor.finish()
    })?;

    // A's rows of pairs are in the order of their tags already, and need never move.
    let [mut moved_of_a, moved_of_b] = scattered;
    let staying =
        keys.of_a.is_none().then(|| std::mem::replace(&mut moved_of_a, Sorter::new(context)));
    let gathered =
        Gathered::new(context, views, &[moved_of_a, moved_of_b], columns.clone(), |tag| {
            views[A].bucket_of(tag)
        })?;
    context.spread(gathered.buckets(), |buckets| {
        let mut visitor = new_visitor();
        for bucket in buckets {
            let b = &mut gathered.stream(B, bucket)?;
            match &staying {
                Some(staying) => by_part(staying, bucket, |_, picks| {
                    let rows = places(picks);
                    visitor.visit(&mut Stream::in_place(&views[A], &columns[A], picks, &rows), b)
                })?,
                None => visitor.visit(&mut gathered.stream(A, bucket)?, b)?,
            }
        }
        visitor.finish()
    })?;
    Ok(())
}

/// For a visitor of pairs: gives `each` pieces that line up.
pub(super) fn each_piece_of_pairs(
    a: &mut Stream,
    b: &mut Stream,
    mut each: impl FnMut([Piece; 2]) -> Result<()>,
) -> Result<()> {
    loop {
        a.fill()?;
        b.fill()?;
        let rows = a.at_hand().len().min(b.at_hand().len());
        let (Some(a), Some(b)) = (a.take(rows), b.take(rows)) else { return Ok(()) };
        each([a, b])?;
    }
}

fn places(picks: &[Pick]) -> Vec<u32> {
    picks.iter().map(|pick| pick.row as u32).collect()
}

/// Gives `each` both sides' picks of whole keys, by tag, as many at a time as a lane has room for.
fn each_stretch(
    context: Context,
    keys: Keys,
    buckets: &[usize],
    mut each: impl FnMut([Vec<Pick>; 2]) -> Result<()>,
) -> Result<()> {
    let most_picks = context.storage.sort_bytes / 4 / size_of::<Pick>();
    let mut picks = [Vec::new(), Vec::new()];
    for &bucket in buckets {
        let mut of_a = keys.of_a.map(|it| it.drain(bucket)).transpose()?;
        let mut of_b = keys.of_b.drain(bucket)?;
        while let Some(&Doubtful { tag, .. }) = of_b.peek() {
            let take = |rows: &mut Sorted<Doubtful>, picks: &mut Vec<Pick>| -> Result<()> {
                while let Some(Doubtful { row, .. }) = rows.pop_if(|it| it.tag == tag)? {
                    picks.push(Pick { row, tag });
                }
                Ok(())
            };
            match &mut of_a {
                Some(of_a) => take(of_a, &mut picks[A])?,
                None => picks[A].push(Pick { row: tag, tag }),
            }
            take(&mut of_b, &mut picks[B])?;
            if picks[A].len().max(picks[B].len()) >= most_picks {
                each(std::mem::take(&mut picks))?;
            }
        }
    }
    each(picks)
}

/// The tags of keys whose rows ascend on both sides. None, unless those are most, and lie in B about
/// as close together as in A: else every task could read all of B.
fn keys_in_order(picks: &[Vec<Pick>; 2], ledger: &Ledger) -> Vec<RowId> {
    let spans = |side: SideId| {
        let number = move |pick: &Pick| ledger.numbering.number(side, pick.row);
        let keys = picks[side].chunk_by(|this, next| this.tag == next.tag);
        keys.map(move |of_key| {
            (of_key[0].tag, number(&of_key[0])..number(&of_key[of_key.len() - 1]) + 1)
        })
    };
    let (mut chosen, mut all) = (Chosen::default(), 0);
    // The run so far, of which the first keys wait until it is long enough.
    let (mut last, mut waiting, mut run_length) = (None::<Key>, Vec::new(), 0);
    for ((tag, in_a), (_, in_b)) in spans(A).zip(spans(B)) {
        let key = Key { tag, spans: [in_a, in_b] };
        let is_close = |[in_a, in_b]: [u64; 2]| in_b <= in_a + SLACK_ROWS;
        if !last.is_some_and(|last| last.gaps_to(&key).is_some_and(is_close)) {
            waiting.clear();
            run_length = 0;
        }
        (run_length, all) = (run_length + 1, all + 1);
        waiting.push(key.clone());
        if run_length >= LEAST_RUN {
            waiting.drain(..).for_each(|key| chosen.offer(&key));
        }
        last = Some(key);
    }
    let lengths =
        chosen.whole.map_or([0; 2], |whole| whole.spans.map(|span| span.end - span.start));
    let is_worth_it = 2 * chosen.tags.len() >= all && lengths[B] <= 2 * lengths[A] + SLACK_ROWS;
    if is_worth_it { chosen.tags } else { Vec::new() }
}

#[derive(Clone)]
struct Key {
    tag: RowId,
    /// On each side, from the number of its first row to that after its last.
    spans: [Range<u64>; 2],
}

impl Key {
    /// `None` unless `next` comes wholly after it on both sides.
    #[inline]
    fn gaps_to(&self, next: &Key) -> Option<[u64; 2]> {
        let gap = |side: SideId| next.spans[side].start.checked_sub(self.spans[side].end);
        Some([gap(A)?, gap(B)?])
    }
}

#[derive(Default)]
struct Chosen {
    tags: Vec<RowId>,
    /// From the first to the last.
    whole: Option<Key>,
}

impl Chosen {
    #[inline]
    fn offer(&mut self, key: &Key) {
        match &mut self.whole {
            Some(whole) if whole.gaps_to(key).is_none() => return,
            Some(whole) => {
                [A, B].into_iter().for_each(|side| whole.spans[side].end = key.spans[side].end)
            }
            None => self.whole = Some(key.clone()),
        }
        self.tags.push(key.tag);
    }
}
