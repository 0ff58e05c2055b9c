//! Looks at the cells of the pairs that fingerprints alone could not settle.

use super::gather::Gathered;
use super::ledger::Ledger;
use crate::batch::Batch;
use crate::context::Context;
use crate::fingerprint::{Hasher, Term};
use crate::plan::{Pair, Plan, columns_of};
use crate::value::{Cell, Evidence, Form, Lens, Value};
use crate::view::View;
use crate::{A, B, Declared, Result, SideId, Type};

pub(crate) fn pairs(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
) -> Result<()> {
    let suspects = ledger.suspects();
    let pairs = || suspects.iter().map(|&column| &plan.values()[column]);
    let columns = [A, B].map(|side| columns_of(pairs(), side));
    let gathered =
        Gathered::new(context, views, &ledger.unjudged, columns, |it| views[A].bucket_of(it))?;
    let judge = Judge::new(pairs())?;

    context.spread(&gathered.buckets(), |buckets| {
        let (mut judge, mut ledger_writer) = (judge.clone(), ledger.writer(views));
        for &bucket in buckets {
            gathered.drain(bucket, |chunk| {
                let [Some((rows_a, a)), Some((rows_b, b))] = chunk else {
                    unreachable!("every unjudged row has a partner")
                };
                let mut changed = vec![false; a.rows];
                judge.differences([&a, &b], |row, suspect, verdict| {
                    let column = &mut ledger_writer.subtotal.counts.columns[suspects[suspect]];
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
                });
                for (row, changed) in changed.into_iter().enumerate() {
                    match changed {
                        true => ledger_writer.changed([rows_a[row], rows_b[row]])?,
                        false => ledger_writer.subtotal.counts.unchanged += 1,
                    }
                }
                Ok(())
            })?;
        }
        ledger_writer.finish()
    })?;
    Ok(())
}

/// What to make of two cells that are not identical.
pub(super) enum Verdict {
    Respelled,
    WithinTolerance,
    Changed { was_null: bool, became_null: bool },
}

#[derive(Clone)]
pub(super) struct Judge<'p> {
    hashers: Vec<Hasher<'p>>,
    terms: [Vec<Term>; 2],
}

impl<'p> Judge<'p> {
    pub fn new(pairs: impl IntoIterator<Item = &'p Pair>) -> Result<Judge<'p>> {
        Ok(Judge { hashers: Hasher::all(pairs)?, terms: Default::default() })
    }

    /// Gives `each` the row, the position among the judge's pairs, and the verdict.
    pub fn differences(
        &mut self,
        batches: [&Batch; 2],
        mut each: impl FnMut(usize, usize, Verdict),
    ) {
        for (position, hasher) in self.hashers.iter_mut().enumerate() {
            for side in [A, B] {
                hasher.hash(side, batches[side], &mut self.terms[side]);
            }
            let decided = hasher.pair.fingerprints_decide();
            let terms = self.terms[A].iter().zip(&self.terms[B]);
            for (row, (a, b)) in terms.enumerate().filter(|(_, (a, b))| a != b) {
                let verdict = match decided {
                    true => {
                        Verdict::Changed { was_null: a.nulls() > 0, became_null: b.nulls() > 0 }
                    }
                    false => look(hasher.pair, batches, row),
                };
                each(row, position, verdict);
            }
        }
    }
}

fn look(pair: &Pair, batches: [&Batch; 2], row: usize) -> Verdict {
    let [Some(a), Some(b)] = &pair.columns else {
        return Verdict::Changed { was_null: false, became_null: false };
    };
    let through = |lenses: [Lens; 2]| {
        [(A, a), (B, b)].map(|(side, column)| {
            let cell = Cell::at(batches[side].column(column.index), &column.field, row);
            lenses[side].value(cell, &mut Evidence::default())
        })
    };
    let [a, b] = through([pair.lens(A), pair.lens(B)]);
    if a == b {
        return Verdict::Respelled;
    }
    if !pair.leniency.is_strict() {
        let [a, b] = through([A, B].map(|side| tolerant_lens(pair, side)));
        if a.is_near(&b, &pair.leniency) {
            return Verdict::WithinTolerance;
        }
    }
    Verdict::Changed { was_null: a == Value::Null, became_null: b == Value::Null }
}

/// JSON has no times but in strings, so there a time tolerance is the sign to read them.
fn tolerant_lens(pair: &Pair, side: SideId) -> Lens<'_> {
    let lens = pair.lenient_lens(side);
    let between_json = pair.form == Form::Own && pair.types() == [Some(Type::Untyped); 2];
    match between_json && !pair.leniency.seconds.is_zero() {
        true => Lens { declared: Some(Declared::Instant), ..lens },
        false => lens,
    }
}
