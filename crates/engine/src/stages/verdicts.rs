//! What to make of the cells of paired rows, a column at a time.
//!
//! The cells that are not identical go through ever more lenient tests, and each test sees only
//! those that the ones before have left.

use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::take::take;

use crate::batch::Batch;
use crate::fingerprint::{Hasher, Key, Term};
use crate::kernels::{Cells, Measurer, reduce, reduced};
use crate::plan::{Column, Hashing, Pair};
use crate::value::{Evidence, Form, Lens, Margins};
use crate::{A, Annotation, B, Declared, Fold, Result, SideId, Type};

/// For two cells that are not identical.
#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Respelled,
    WithinTolerance,
    Changed { was_null: bool, became_null: bool },
}

#[derive(Clone)]
pub(super) struct Judge<'p> {
    columns: Vec<Tests<'p>>,
    terms: [Vec<Term>; 2],
}

#[derive(Clone)]
struct Tests<'p> {
    hasher: Hasher<'p>,
    key: Key,
    margins: Option<Margins>,
    /// What the cells that differ have shown.
    evidence: Evidence,
}

/// Two cells that no test has excused so far.
#[derive(Clone, Copy)]
struct Suspect {
    row: u32,
    are_null: [bool; 2],
}

/// The suspects of one column, and their cells alone.
struct Suspects<'a> {
    all: Vec<Suspect>,
    arrays: [ArrayRef; 2],
    columns: [&'a Column; 2],
}

impl<'p> Judge<'p> {
    pub fn new(pairs: impl IntoIterator<Item = &'p Pair>) -> Result<Judge<'p>> {
        let hashers = Hasher::all(pairs)?;
        let keys = Key::random(hashers.len())?;
        let columns = hashers.into_iter().zip(keys).map(|(hasher, key)| Tests {
            margins: Margins::new(&hasher.pair.leniency),
            hasher,
            key,
            evidence: Evidence::default(),
        });
        Ok(Judge { columns: columns.collect(), terms: Default::default() })
    }

    /// Gives `each` the row, the position among the judge's pairs, and the verdict. The changes of a
    /// column come in the order of their rows.
    pub fn differences(
        &mut self,
        batches: [&Batch; 2],
        mut each: impl FnMut(usize, usize, Verdict),
    ) -> Result<()> {
        for (position, tests) in self.columns.iter_mut().enumerate() {
            if are_copies(tests.hasher.pair, batches) {
                continue;
            }
            for side in [A, B] {
                tests.hasher.hash(side, batches[side], &mut self.terms[side]);
            }
            let terms = (0..).zip(self.terms[A].iter().zip(&self.terms[B]));
            let differing = terms.filter(|(_, (a, b))| a != b).map(|(row, (a, b))| Suspect {
                row,
                are_null: [a, b].map(|term| term.nulls() > 0),
            });
            let mut suspects = Vec::from_iter(differing);
            let mut excuse = |row: u32, verdict| each(row as usize, position, verdict);
            match &tests.hasher.pair.columns {
                _ if suspects.is_empty() || tests.hasher.pair.fingerprints_decide() => {}
                [Some(a), Some(b)] => {
                    suspects =
                        tests.unexcused(Suspects::new(suspects, [a, b], batches)?, &mut excuse)?
                }
                _ => suspects.iter_mut().for_each(|suspect| suspect.are_null = [false; 2]),
            }
            for Suspect { row, are_null: [was_null, became_null] } in suspects {
                each(row as usize, position, Verdict::Changed { was_null, became_null });
            }
        }
        Ok(())
    }

    /// For each row, the pairs that have changed, as `position` has it from those among the judge's.
    pub fn changed_columns(
        &mut self,
        batches: [&Batch; 2],
        position: impl Fn(usize) -> usize,
    ) -> Result<Vec<Vec<u32>>> {
        let mut changed = vec![Vec::new(); batches[A].rows];
        self.differences(batches, |row, nth, verdict| {
            if let Verdict::Changed { .. } = verdict {
                changed[row].push(position(nth) as u32);
            }
        })?;
        Ok(changed)
    }

    /// For each of its pairs.
    pub fn evidence(&self) -> impl Iterator<Item = Evidence> {
        self.columns.iter().map(|tests| tests.evidence)
    }
}

impl Tests<'_> {
    fn unexcused(
        &mut self,
        mut suspects: Suspects,
        excuse: &mut impl FnMut(u32, Verdict),
    ) -> Result<Vec<Suspect>> {
        let pair = self.hasher.pair;
        if pair.hashing != Hashing::Value {
            let [a, b] = self.terms(&suspects, [A, B].map(|side| pair.lens(side)));
            for (suspect, terms) in suspects.all.iter_mut().zip(a.iter().zip(&b)) {
                suspect.are_null = [terms.0, terms.1].map(|term| term.nulls() > 0);
            }
            suspects.excuse(|at| a[at] == b[at], |row| excuse(row, Verdict::Respelled))?;
        }
        let lenses = [A, B].map(|side| tolerant_lens(pair, side));
        if pair.leniency.fold != Fold::default() || lenses[A].declared != pair.lens(A).declared {
            let [a, b] = self.terms(&suspects, lenses);
            suspects.excuse(|at| a[at] == b[at], |row| excuse(row, Verdict::WithinTolerance))?;
        }
        if let Some(margins) = &self.margins {
            let cells = [A, B].map(|side| suspects.cells(side, lenses[side]));
            let [a, b] = cells.map(|cells| reduced(cells, Measurer));
            let are_near = Vec::from_iter((0..a.len()).map(|at| {
                margins.are_near([a[at], b[at]], &pair.form).unwrap_or_else(|| {
                    let [a, b] = cells.map(|cells| cells.value(at, &mut Evidence::default()));
                    a.is_near(&b, &pair.leniency)
                })
            }));
            suspects.excuse(|at| are_near[at], |row| excuse(row, Verdict::WithinTolerance))?;
        }
        Ok(suspects.all)
    }

    fn terms(&mut self, suspects: &Suspects, lenses: [Lens; 2]) -> [Vec<Term>; 2] {
        [A, B].map(|side| {
            let mut terms = vec![Term::default(); suspects.all.len()];
            self.evidence |= reduce(suspects.cells(side, lenses[side]), self.key, &mut terms);
            terms
        })
    }
}

impl<'a> Suspects<'a> {
    fn new(
        all: Vec<Suspect>,
        columns: [&'a Column; 2],
        batches: [&Batch; 2],
    ) -> Result<Suspects<'a>> {
        let arrays = [A, B].map(|side| batches[side].column(columns[side].index).clone());
        let places = Vec::from_iter(all.iter().map(|suspect| suspect.row));
        let mut suspects = Suspects { all, arrays, columns };
        suspects.keep_cells(places).map(|()| suspects)
    }

    fn cells<'s>(&'s self, side: SideId, lens: Lens<'s>) -> Cells<'s> {
        Cells { array: &self.arrays[side], field: &self.columns[side].field, lens }
    }

    /// Lets go of those at the places for which `passes` holds, and tells `excused` their rows.
    fn excuse(
        &mut self,
        passes: impl Fn(usize) -> bool,
        mut excused: impl FnMut(u32),
    ) -> Result<()> {
        let (mut places, mut next) = (Vec::with_capacity(self.all.len()), 0..);
        self.all.retain(|suspect| {
            let at = next.next().unwrap_or_default();
            let passes = passes(at as usize);
            if passes {
                excused(suspect.row)
            } else {
                places.push(at)
            }
            !passes
        });
        self.keep_cells(places)
    }

    fn keep_cells(&mut self, places: Vec<u32>) -> Result<()> {
        if places.len() < self.arrays[A].len() {
            let places = UInt32Array::from(places);
            self.arrays =
                [take(&self.arrays[A], &places, None)?, take(&self.arrays[B], &places, None)?];
        }
        Ok(())
    }
}

/// Most columns have not changed at all, which their very bytes show sooner than their terms.
fn are_copies(pair: &Pair, batches: [&Batch; 2]) -> bool {
    let [Some(a), Some(b)] = &pair.columns else { return false };
    let are_read_alike = (a.field.data_type(), Annotation::of(&a.field), a.notation)
        == (b.field.data_type(), Annotation::of(&b.field), b.notation);
    let (a, b) = (batches[A].column(a.index), batches[B].column(b.index));
    are_read_alike && !a.data_type().is_nested() && a.to_data() == b.to_data()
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
