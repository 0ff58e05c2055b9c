//! The one pass over all rows: each becomes an [`Entry`].

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::cancel::Entries;
use super::keep::Keeper;
use super::lockstep::{Lockstep, Piece};
use super::schedule::{Numbering, Part, Schedule, all_parts};
use crate::context::Context;
use crate::fingerprint::{Entry, Hasher, KeyPrint, Prints, Sums};
use crate::plan::{Plan, columns_of};
use crate::storage::{Sorter, Writer};
use crate::value::Shown;
use crate::view::{RowId, View, row_id};
use crate::{A, B, ErrorKind, Mark, Mode, Result, Type, check_size};

pub(crate) struct Scanned<'c> {
    pub entries: Entries<'c>,
    /// The rows behind the entries, if those are few.
    pub keeper: Keeper<'c>,
    pub numbering: Numbering,
    pub null_keys: [u64; 2],
}

/// `None` if a cell cannot be read before its column has been surveyed.
pub(crate) fn fingerprint<'c>(
    context: Context<'c>,
    views: &[View; 2],
    plan: &Plan,
    max_rows: Option<u64>,
) -> Result<Option<Scanned<'c>>> {
    let scan = Scan {
        context,
        views,
        plan,
        max_rows,
        positions: (plan.mode == Mode::Ordered).then(|| count(context, views)).transpose()?,
        lockstep: Lockstep::new(context.storage, views),
        entries: Entries { sides: Sorter::pair(context), cancelled: Sorter::new(context) },
        keeper: Keeper::new(context),
        null_keys: Default::default(),
    };
    let (hashers, needs_survey) = (Hasher::all(&plan.pairs)?, AtomicBool::new(false));
    let _room = context.storage.set_aside(scan.held_prints_bytes(), context.threads);
    let schedule = Mutex::new(Schedule::new(views));
    let parts =
        (0..views.iter().map(View::parts).sum()).map(|_: usize| schedule.lock().begin_part());
    context.spread(parts, |parts| {
        let mut reader = Reader::new(&scan, hashers.clone());
        for (side, part) in parts.take_while(|_| !needs_survey.load(Relaxed)) {
            let rows = reader.read((side, part))?;
            schedule.lock().end_part((side, part), rows as u64);
            for hasher in &reader.hashers {
                needs_survey.fetch_or(check_dialect(hasher, side, &views[side])?, Relaxed);
            }
        }
        reader.finish()
    })?;
    Ok((!needs_survey.into_inner()).then(|| Scanned {
        entries: scan.entries,
        keeper: scan.keeper,
        numbering: schedule.into_inner().into_numbering(),
        null_keys: scan.null_keys.map(AtomicU64::into_inner),
    }))
}

/// What all threads share.
struct Scan<'a, 'c> {
    context: Context<'c>,
    views: &'a [View<'a>; 2],
    plan: &'a Plan,
    max_rows: Option<u64>,
    positions: Option<Numbering>,
    lockstep: Lockstep<'c>,
    entries: Entries<'c>,
    keeper: Keeper<'c>,
    null_keys: [AtomicU64; 2],
}

impl Scan<'_, '_> {
    /// A side too wide to read at once is read a group of the plan's columns at a time.
    fn groups(&self, side: usize) -> Vec<Range<usize>> {
        let pairs = self.plan.pairs.iter();
        self.views[side].groups(pairs.map(|pair| Some(pair.columns[side].as_ref()?.index)))
    }

    /// From one group to the next, a thread holds the prints of a whole part.
    fn held_prints_bytes(&self) -> usize {
        let grouped = [A, B].into_iter().filter(|&side| self.groups(side).len() > 1);
        let rows = grouped.map(|side| self.views[side].largest_known_part()).max();
        rows.unwrap_or(0).saturating_mul(Prints::ROW_BYTES)
    }

    fn entries(&self, side: usize, first: RowId, prints: (&mut [Sums], &[Sums])) -> Vec<Entry> {
        let (keys, sums) = prints;
        if let Some(positions) = &self.positions {
            keys.iter_mut()
                .zip(positions.number(side, first)..)
                .for_each(|(key, at)| key.terms.high = at);
        }
        self.null_keys[side]
            .fetch_add(keys.iter().filter(|key| key.terms.nulls() > 0).count() as u64, Relaxed);
        (keys.iter().zip(sums).zip(first..))
            .map(|((key, &sums), row)| Entry::new(key.terms, sums, row))
            .collect()
    }
}

/// One thread of the scan.
struct Reader<'a, 'c> {
    scan: &'a Scan<'a, 'c>,
    hashers: Vec<Hasher<'a>>,
    prints: Prints,
    left: [Writer<'a, 'c, Entry>; 2],
    cancelled: Writer<'a, 'c, KeyPrint>,
}

impl<'a, 'c> Reader<'a, 'c> {
    fn new(scan: &'a Scan<'a, 'c>, hashers: Vec<Hasher<'a>>) -> Reader<'a, 'c> {
        let Entries { sides, cancelled } = &scan.entries;
        let (left, cancelled) = (sides.each_ref().map(Sorter::writer), cancelled.writer());
        Reader { scan, hashers, prints: Prints::default(), left, cancelled }
    }

    /// Returns the part's number of rows.
    fn read(&mut self, (side, part): Part) -> Result<usize> {
        let scan = self.scan;
        let (view, pairs) = (&scan.views[side], &scan.plan.pairs);
        let groups = scan.groups(side);
        let mut rows = 0;
        for group in &groups {
            rows = 0;
            view.scan(part, &columns_of(&pairs[group.clone()], side), |batch| {
                let start = if groups.len() == 1 { 0 } else { rows };
                let first = row_id(part, rows as u32);
                rows += batch.rows;
                if group.start == 0 {
                    self.prints.start_from(start, batch.rows);
                }
                self.prints.add(start, side, &batch, &mut self.hashers[group.clone()]);
                if group.end < pairs.len() {
                    return Ok(());
                }
                let read = scan.context.watch.add_rows(side, batch.rows);
                check_size(read, scan.max_rows).map_err(|error| error.at(view.label))?;
                let entries = scan.entries(side, first, self.prints.of(start, batch.rows));
                self.hand_in(Piece::new(side, first, entries, batch.if_whole()))
            })?;
            self.hashers[group.clone()].iter_mut().for_each(Hasher::end_part);
        }
        self.hand_in(Piece::end_of_part(side, row_id(part, rows as u32)))?;
        Ok(rows)
    }

    fn hand_in(&mut self, piece: Piece) -> Result<()> {
        for piece in self.scan.lockstep.exchange(piece) {
            self.scan.keeper.keep_what_is_left(&self.scan.views[piece.side], &piece)?;
            let (left, entries) = (&mut self.left[piece.side], &piece.entries);
            (piece.left().map(|at| &entries[at as usize]))
                .try_for_each(|entry| left.push(entry.bucket(), entry))?;
            if piece.side == A {
                (piece.cancelled().flatten())
                    .try_for_each(|entry| self.cancelled.push(entry.bucket(), &entry.key()))?;
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.left.into_iter().try_for_each(Writer::finish)?;
        self.cancelled.finish()
    }
}

/// Where the key is the position, a part must know how many rows come before it.
fn count(context: Context, views: &[View; 2]) -> Result<Numbering> {
    let counted =
        Context { shows_progress: false, ..context }.spread(all_parts(views), |parts| {
            let counted = parts.map(|(side, part)| Ok((side, part, views[side].count_rows(part)?)));
            counted.collect::<Result<Vec<_>>>()
        })?;
    let mut rows = views.each_ref().map(|view| vec![0; view.parts()]);
    counted.into_iter().flatten().for_each(|(side, part, count)| rows[side][part] = count as u64);
    Ok(Numbering::new(rows))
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
