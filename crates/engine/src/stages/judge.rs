//! Looks at the cells of the pairs that fingerprints alone could not settle.

use super::abreast::{self, Keys, Visitor};
use super::fetch::{Piece, Stream};
use super::ledger::{Ledger, LedgerWriter};
use super::verdicts::{Judge, Verdict};
use crate::context::Context;
use crate::plan::{Plan, columns_of};
use crate::storage::Sorter;
use crate::view::View;
use crate::{A, B, Result};

pub(crate) fn pairs(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
) -> Result<()> {
    if Sorter::filled(std::slice::from_ref(&ledger.unjudged)).is_empty() {
        return Ok(());
    }
    let suspects = ledger.suspects();
    let columns =
        [A, B].map(|side| columns_of(suspects.iter().map(|&at| &plan.values()[at]), side));
    let courts = Court::for_each_thread(views, plan, ledger, &suspects)?;
    abreast::read(
        context,
        views,
        ledger,
        Keys { of_a: None, of_b: &ledger.unjudged },
        columns,
        courts,
    )
}

/// One thread's judge, and the ledger into which its verdicts go.
pub(super) struct Court<'a, 'c> {
    judge: Judge<'a>,
    /// The judge's columns, by their positions among those that are no keys.
    columns: &'a [usize],
    pub ledger_writer: LedgerWriter<'a, 'c>,
}

impl<'a, 'c> Court<'a, 'c> {
    pub fn for_each_thread(
        views: &'a [View<'a>; 2],
        plan: &'a Plan,
        ledger: &'a Ledger<'c>,
        columns: &'a [usize],
    ) -> Result<impl Fn() -> Court<'a, 'c> + Sync> {
        let judge = Judge::new(columns.iter().map(|&column| &plan.values()[column]))?;
        Ok(move || Court { judge: judge.clone(), columns, ledger_writer: ledger.writer(views) })
    }

    /// For rows that line up.
    pub fn judge(&mut self, [a, b]: [Piece; 2]) -> Result<()> {
        let mut changed = vec![false; a.batch.rows];
        self.judge.differences([&a.batch, &b.batch], |row, nth, verdict| {
            let column = &mut self.ledger_writer.subtotal.counts.columns[self.columns[nth]];
            match verdict {
                Verdict::Respelled => column.respelled += 1,
                Verdict::WithinTolerance => column.within_tolerance += 1,
                Verdict::Changed { was_null, became_null } => {
                    changed[row] = true;
                    column.changed += 1;
                    column.was_null += u64::from(was_null);
                    column.became_null += u64::from(became_null);
                }
            }
        })?;
        for (changed, (a, b)) in changed.into_iter().zip(a.picks.iter().zip(&b.picks)) {
            match changed {
                true => self.ledger_writer.changed([a.row, b.row])?,
                false => self.ledger_writer.subtotal.counts.unchanged += 1,
            }
        }
        Ok(())
    }
}

impl Visitor for Court<'_, '_> {
    fn visit(&mut self, a: &mut Stream, b: &mut Stream) -> Result<()> {
        abreast::each_piece_of_pairs(a, b, |pieces| self.judge(pieces))
    }

    fn finish(mut self) -> Result<()> {
        for (&column, evidence) in self.columns.iter().zip(self.judge.evidence()) {
            self.ledger_writer.subtotal.evidence[column] |= evidence;
        }
        self.ledger_writer.finish()
    }
}
