//! The one pass over all rows: each becomes an [`Entry`].

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::context::Context;
use crate::fingerprint::{Entry, Hasher, Sums, Term};
use crate::plan::{Plan, columns_of};
use crate::storage::{Sorter, Writer};
use crate::value::Shown;
use crate::view::{Batch, RowId, View, part_of, row_id};
use crate::{A, B, ErrorKind, Mark, Mode, Result, Type};

pub(crate) struct Scanned<'c> {
    pub entries: [Sorter<'c, Entry>; 2],
    pub numbering: Numbering,
    pub null_keys: [u64; 2],
}

/// For each side, the number of each part's first row.
pub(crate) struct Numbering([Vec<u64>; 2]);

impl Numbering {
    fn new(
        views: &[View; 2],
        rows: impl IntoIterator<Item = ((usize, usize), usize)>,
    ) -> Numbering {
        let mut firsts = views.each_ref().map(|view| vec![0; view.parts()]);
        for ((side, part), rows) in rows {
            firsts[side][part] = rows as u64;
        }
        for firsts in &mut firsts {
            firsts.iter_mut().fold(0, |before, rows| before + std::mem::replace(rows, before));
        }
        Numbering(firsts)
    }

    pub fn number(&self, side: usize, row: RowId) -> u64 {
        self.0[side][part_of(row)] + u64::from(row as u32)
    }
}

/// Every side and part, A's first.
pub(crate) fn all_parts(views: &[View; 2]) -> Vec<(usize, usize)> {
    [A, B]
        .into_iter()
        .flat_map(|side| (0..views[side].parts()).map(move |part| (side, part)))
        .collect()
}

/// `None` if a cell cannot be read before its column has been surveyed.
pub(crate) fn fingerprint<'c>(
    context: Context<'c>,
    views: &[View; 2],
    plan: &Plan,
    max_rows: Option<u64>,
) -> Result<Option<Scanned<'c>>> {
    let parts = all_parts(views);
    let positions =
        (plan.mode == Mode::Ordered).then(|| count(context, views, &parts)).transpose()?;
    let hashers = Hasher::all(&plan.pairs)?;
    let columns = [A, B].map(|side| columns_of(&plan.pairs, side));
    let entries = Sorter::pair(context);
    let null_keys = [AtomicU64::new(0), AtomicU64::new(0)];
    let needs_survey = AtomicBool::new(false);

    let rows = context.spread(&parts, |parts| {
        let mut scanner = Scanner::new(hashers.clone(), positions.as_ref());
        let mut writers = entries.each_ref().map(Sorter::writer);
        let mut counted = Vec::new();
        for &(side, part) in parts.take_while(|_| !needs_survey.load(Relaxed)) {
            let mut rows = 0;
            views[side].scan(part, &columns[side], |batch| {
                check_size(context.watch.add_rows(side, batch.rows), max_rows, &views[side])?;
                let nulls =
                    scanner.scan(side, &batch, row_id(part, rows as u32), &mut writers[side])?;
                null_keys[side].fetch_add(nulls, Relaxed);
                rows += batch.rows;
                Ok(())
            })?;
            counted.push(((side, part), rows));
            for hasher in &mut scanner.hashers {
                hasher.end_part();
                needs_survey.fetch_or(check_dialect(hasher, side, &views[side])?, Relaxed);
            }
        }
        writers.into_iter().try_for_each(Writer::finish)?;
        Ok(counted)
    })?;

    Ok((!needs_survey.into_inner()).then(|| Scanned {
        entries,
        numbering: Numbering::new(views, rows.into_iter().flatten()),
        null_keys: null_keys.map(AtomicU64::into_inner),
    }))
}

/// Where the key is the position, a part must know how many rows come before it.
fn count(context: Context, views: &[View; 2], parts: &[(usize, usize)]) -> Result<Numbering> {
    let rows = context.spread(parts, |parts| {
        let counted = parts.map(|&(side, part)| Ok(((side, part), views[side].count_rows(part)?)));
        counted.collect::<Result<Vec<_>>>()
    })?;
    Ok(Numbering::new(views, rows.into_iter().flatten()))
}

fn check_size(rows: u64, max_rows: Option<u64>, view: &View) -> Result<()> {
    match max_rows {
        Some(most) if rows > most => Err(ErrorKind::TooManyRows.error(format!(
            "{} has more than {most} rows, the server's `max_input_rows`. Narrow it with \
             `filter`, or set `unlimited` if the server allows that",
            view.label
        ))),
        _ => Ok(()),
    }
}

/// Whether the column needs a survey. Fails if it has had one, and still cannot be read.
fn check_dialect(hasher: &Hasher, side: usize, view: &View) -> Result<bool> {
    let (pair, shown) = (hasher.pair, hasher.shown[side]);
    let Some(column) = &pair.columns[side] else { return Ok(false) };
    let question = shown.open_question(column.dialect);
    if pair.awaits_survey() {
        return Ok(question.is_some() || shown.any(Shown::COMMA));
    }
    let against_a_type = pair.types()[1 - side] != Some(Type::Untyped);
    match question {
        Some(question) if against_a_type && Mark::of(&column.field) == Some(Mark::LooseText) => {
            let detail = format!("column {:?} {question}", column.field.name());
            Err(ErrorKind::AmbiguousInput.error(detail).at(view.label))
        }
        _ => Ok(false),
    }
}

/// One thread's buffers.
struct Scanner<'p> {
    hashers: Vec<Hasher<'p>>,
    positions: Option<&'p Numbering>,
    terms: Vec<Term>,
    keys: Vec<Term>,
    sums: Vec<Sums>,
}

impl<'p> Scanner<'p> {
    fn new(hashers: Vec<Hasher<'p>>, positions: Option<&'p Numbering>) -> Scanner<'p> {
        Scanner { hashers, positions, terms: Vec::new(), keys: Vec::new(), sums: Vec::new() }
    }

    /// Writes the batch's entries, and returns how many have a NULL in their key.
    fn scan(
        &mut self,
        side: usize,
        batch: &Batch,
        first: RowId,
        out: &mut Writer<Entry>,
    ) -> Result<u64> {
        let Scanner { hashers, positions, terms, keys, sums } = self;
        keys.clear();
        match positions.map(|positions| positions.number(side, first)) {
            Some(number) => {
                keys.extend((number..).take(batch.rows).map(|high| Term { high, low: 0 }))
            }
            None => keys.resize(batch.rows, Term::default()),
        }
        sums.clear();
        sums.resize(batch.rows, Sums::default());

        for hasher in hashers {
            hasher.hash(side, batch, terms);
            if hasher.pair.is_key {
                keys.iter_mut().zip(&*terms).for_each(|(key, &term)| *key = key.plus(term));
            } else {
                sums.iter_mut().zip(&*terms).for_each(|(sums, &term)| sums.add(term));
            }
        }

        for (row, (&key, &sums)) in (first..).zip(keys.iter().zip(&*sums)) {
            let entry = Entry::new(key, sums, row);
            out.push(entry.bucket(), &entry)?;
        }
        Ok(keys.iter().filter(|key| key.nulls() > 0).count() as u64)
    }
}
