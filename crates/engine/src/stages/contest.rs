//! Pairs up the leftovers of keys that have several, and judges those pairs.
//!
//! Both sides are brought in one [`Order`]. Rows that are equal but for spelling, case or spaces
//! pair first; the rest pair in that order, and the surplus is only in its side.

use super::abreast::{self, Keys, Visitor};
use super::fetch::{Piece, Stream};
use super::judge::Court;
use super::ledger::{Ledger, Pick};
use super::order::{Order, Ranking};
use crate::batch::Batch;
use crate::context::Context;
use crate::fingerprint::Key;
use crate::plan::{Plan, columns_of};
use crate::storage::Sorter;
use crate::view::{RowId, View};
use crate::{A, B, Result, SideId};

pub(crate) fn settle(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
) -> Result<()> {
    if Sorter::filled(&ledger.contested).is_empty() {
        return Ok(());
    }
    let order = &Order::of(plan);
    let (keys, all) = (&Key::random(order.levels())?, Vec::from_iter(0..plan.values().len()));
    let courts = Court::for_each_thread(views, plan, ledger, &all)?;
    let columns = [A, B].map(|side| columns_of(plan.values(), side));
    let most_bytes = context.storage.sort_bytes / 8;
    let contested = Keys { of_a: Some(&ledger.contested[A]), of_b: &ledger.contested[B] };
    abreast::read(context, views, ledger, contested, columns, || Contest {
        views,
        order,
        keys,
        court: courts(),
        most_bytes,
    })
}

struct Contest<'a, 'c> {
    views: &'a [View<'a>; 2],
    order: &'a Order<'a>,
    keys: &'a [Key],
    court: Court<'a, 'c>,
    /// Of one key's rows on one side, where those come in several pieces.
    most_bytes: usize,
}

impl Visitor for Contest<'_, '_> {
    fn visit(&mut self, a: &mut Stream, b: &mut Stream) -> Result<()> {
        loop {
            a.fill()?;
            b.fill()?;
            let last_tags = [a.at_hand(), b.at_hand()].map(|picks| Some(picks.last()?.tag));
            // The keys before this one are wholly at hand. It may go on in later pieces.
            let Some(open) = last_tags.into_iter().flatten().min() else { return Ok(()) };
            if let (Some(a), Some(b)) = (a.take_before(open), b.take_before(open)) {
                self.settle([a, b])?;
            }
            match [self.take_key(A, a, open)?, self.take_key(B, b, open)?] {
                [(of_a, Some(a)), (of_b, Some(b))] => {
                    self.settle([Piece { picks: of_a, batch: a }, Piece { picks: of_b, batch: b }])?
                }
                too_large => {
                    for (side, (picks, _)) in [A, B].into_iter().zip(too_large) {
                        let ledger_writer = &mut self.court.ledger_writer;
                        picks
                            .iter()
                            .try_for_each(|it| ledger_writer.crowded(side, it.row, (A, open)))?;
                    }
                }
            }
        }
    }

    fn finish(self) -> Result<()> {
        self.court.finish()
    }
}

impl Contest<'_, '_> {
    /// The picks of the key that comes next, and its rows unless they are too large to hold.
    fn take_key(
        &self,
        side: SideId,
        stream: &mut Stream,
        tag: RowId,
    ) -> Result<(Vec<Pick>, Option<Batch>)> {
        let (mut picks, mut batches, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(piece) = stream.take_before(tag + 1) {
            // A slice would count, and hold, all that it was cut from.
            let own = piece.batch.take(&self.views[side].schema, 0..piece.batch.rows as u32)?;
            bytes += own.row_bytes().iter().sum::<usize>();
            picks.extend(piece.picks);
            if bytes <= self.most_bytes {
                batches.push(own.detached()?);
            }
            stream.fill()?;
        }
        Ok((picks, (bytes <= self.most_bytes).then(|| Batch::concat(&batches)).transpose()?))
    }

    /// Both pieces hold all the rows of the same keys.
    fn settle(&mut self, pieces: [Piece; 2]) -> Result<()> {
        let rankings =
            [A, B].map(|side| Ranking::new(self.order, self.keys, side, &pieces[side].batch));
        let [mut of_a, mut of_b] =
            pieces.each_ref().map(|it| Vec::from_iter(0..it.picks.len() as u32));
        let share_a_key = |side: SideId| {
            let picks = &pieces[side].picks;
            move |this: &u32, next: &u32| picks[*this as usize].tag == picks[*next as usize].tag
        };
        let mut matches = Matches { partners: vec![None; of_a.len()], ..Matches::default() };
        for (a, b) in of_a.chunk_by_mut(share_a_key(A)).zip(of_b.chunk_by_mut(share_a_key(B))) {
            for (side, rows) in [(A, &mut *a), (B, &mut *b)] {
                rows.sort_unstable_by_key(|&row| pieces[side].picks[row as usize].row);
                rankings[side].sort(rows);
            }
            matches.add([a, b], &rankings);
        }

        let id = |side: SideId, row: &u32| pieces[side].picks[*row as usize];
        for side in [A, B] {
            for row in &matches.surplus[side] {
                self.court.ledger_writer.only_in(side, id(side, row).row)?;
            }
        }
        let paired = (0..).zip(matches.partners).filter_map(|(a, b)| Some((a, b?)));
        let rows: [Vec<u32>; 2] = paired.unzip::<_, _, Vec<_>, Vec<_>>().into();
        let lined_up = |side: SideId| -> Result<Piece> {
            let (rows, whole) = (&rows[side], &pieces[side].batch);
            let batch = match rows.iter().copied().eq(0..whole.rows as u32) {
                true => whole.clone(),
                false => whole.take(&self.views[side].schema, rows.iter().copied())?,
            };
            Ok(Piece { picks: rows.iter().map(|row| id(side, row)).collect(), batch })
        };
        self.court.judge([lined_up(A)?, lined_up(B)?])
    }
}

/// Rows by their places in their pieces.
#[derive(Default)]
struct Matches {
    /// For each row of A, that of B.
    partners: Vec<Option<u32>>,
    surplus: [Vec<u32>; 2],
    /// Room for the key at hand: each row's lenient term and rank, and the rows with no equal.
    by_term: [Vec<(u128, usize)>; 2],
    unequal: [Vec<Option<u32>>; 2],
}

impl Matches {
    /// For the rows of one key, in their order.
    fn add(&mut self, rows: [&[u32]; 2], rankings: &[Ranking; 2]) {
        for side in [A, B] {
            let term = |&row: &u32| rankings[side].lenient_sums[row as usize].bits();
            self.by_term[side].clear();
            self.by_term[side].extend(rows[side].iter().map(term).zip(0..));
            self.by_term[side].sort_unstable();
            self.unequal[side].clear();
            self.unequal[side].extend(rows[side].iter().copied().map(Some));
        }
        let [mut of_a, mut of_b] = self.by_term.each_ref().map(Vec::as_slice);
        while let (Some(&(a, rank_a)), Some(&(b, rank_b))) = (of_a.first(), of_b.first()) {
            if a == b {
                self.partners[rows[A][rank_a] as usize] = Some(rows[B][rank_b]);
                (self.unequal[A][rank_a], self.unequal[B][rank_b]) = (None, None);
            }
            (of_a, of_b) = (&of_a[usize::from(a <= b)..], &of_b[usize::from(b <= a)..]);
        }
        let [mut of_a, mut of_b] = self.unequal.each_ref().map(|rows| rows.iter().flatten());
        loop {
            match (of_a.next(), of_b.next()) {
                (Some(&a), Some(&b)) => self.partners[a as usize] = Some(b),
                (Some(&a), None) => self.surplus[A].push(a),
                (None, Some(&b)) => self.surplus[B].push(b),
                (None, None) => break,
            }
        }
    }
}
