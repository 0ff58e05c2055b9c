//! The one pass over all rows: each becomes an [`Entry`].

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::cancel::Entries;
use super::keep::Keeper;
use super::lockstep::{Lockstep, Stretch};
use super::schedule::{Numbering, Parts, Schedule, all_parts};
use super::shared::Shared;
use super::trees::largest_tree_bytes;
use crate::clusters::Specimens;
use crate::context::Context;
use crate::fingerprint::{Entry, Hasher, KeyPrint, Prints, Sums};
use crate::plan::{Plan, columns_of};
use crate::storage::{Sorter, Writer};
use crate::value::Evidence;
use crate::view::{PartId, RowId, View, row_id};
use crate::{A, Annotation, ErrorKind, Mode, Result, SideId, Type, check_size};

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
    specimens: &[Specimens; 2],
    shared: &mut Shared,
) -> Result<Option<Scanned<'c>>> {
    let (hashers, cancelled) = (Hasher::all(&plan.pairs)?, Sorter::new(context));
    let null_keys =
        shared.read_keys(context, views, &hashers[..plan.keys().len()], &cancelled, max_rows)?;
    let scan = Scan {
        context,
        views,
        plan,
        max_rows,
        specimens,
        shared,
        positions: (plan.mode == Mode::Ordered).then(|| count(context, views)).transpose()?,
        lockstep: Lockstep::new(context.storage, views),
        entries: Entries { sides: Sorter::pair(context), cancelled },
        keeper: Keeper::new(context),
        null_keys: [null_keys; 2].map(AtomicU64::new),
    };
    let needs_survey = AtomicBool::new(false);
    let schedule = Mutex::new(Schedule::new(views));
    context.spread(Parts(&schedule), |parts| {
        let mut reader = Reader::new(&scan, hashers.clone());
        for id @ PartId { side, .. } in parts.take_while(|_| !needs_survey.load(Relaxed)) {
            let rows = reader.read(id)?;
            schedule.lock().end_part(id, rows as u64);
            for hasher in &reader.hashers {
                needs_survey.fetch_or(check_notation(hasher, side, &views[side])?, Relaxed);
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
    specimens: &'a [Specimens; 2],
    shared: &'a Shared,
    positions: Option<Numbering>,
    lockstep: Lockstep,
    entries: Entries<'c>,
    keeper: Keeper<'c>,
    null_keys: [AtomicU64; 2],
}

impl Scan<'_, '_> {
    /// A side too wide to read at once is read a group of the plan's columns at a time.
    fn groups(&self, side: SideId) -> Vec<Range<usize>> {
        let pairs = self.plan.pairs.iter();
        self.views[side].groups(pairs.map(|pair| Some(pair.columns[side].as_ref()?.index)))
    }

    fn entries(&self, side: SideId, first: RowId, prints: (&mut [Sums], &[Sums])) -> Vec<Entry> {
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
    fn read(&mut self, PartId { side, part }: PartId) -> Result<usize> {
        let scan = self.scan;
        let (view, pairs) = (&scan.views[side], &scan.plan.pairs);
        if let Some(rows) = scan.shared.rows_in(PartId { side, part }) {
            // To the lockstep it is a part with no rows.
            self.hand_in(Stretch::end_of_part(side, row_id(part, 0), !view.has_part(part + 1)))?;
            return Ok(rows as usize);
        }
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
                let tree_bytes = largest_tree_bytes(&pairs[group.clone()], side, &batch);
                let room = scan.context.storage.room_for_a_cell(tree_bytes);
                let alone = room.map_err(|error| error.at(side))?;
                self.prints.add(start, side, &batch, &mut self.hashers[group.clone()]);
                drop(alone);
                scan.specimens[side].offer(first, &batch);
                if group.end < pairs.len() {
                    return Ok(());
                }
                let read = scan.context.watch.add_rows(side, batch.rows);
                check_size(read, scan.max_rows).map_err(|error| error.at(view.side))?;
                let entries = scan.entries(side, first, self.prints.of(start, batch.rows));
                self.hand_in(Stretch::new(side, first, entries, batch.if_whole()))
            })?;
            self.hashers[group.clone()].iter_mut().for_each(Hasher::end_part);
        }
        self.hand_in(Stretch::end_of_part(
            side,
            row_id(part, rows as u32),
            !view.has_part(part + 1),
        ))?;
        Ok(rows)
    }

    fn hand_in(&mut self, stretch: Stretch) -> Result<()> {
        for stretch in self.scan.lockstep.exchange(stretch) {
            self.scan.keeper.keep_what_is_left(&self.scan.views[stretch.side], &stretch)?;
            let (left, entries) = (&mut self.left[stretch.side], &stretch.entries);
            (stretch.left().map(|at| &entries[at as usize]))
                .try_for_each(|entry| left.push(entry.bucket(), entry))?;
            if stretch.side == A {
                (stretch.cancelled().flatten())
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
            let counted =
                parts.map(|PartId { side, part }| Ok((side, part, views[side].count_rows(part)?)));
            counted.collect::<Result<Vec<_>>>()
        })?;
    let mut rows = views.each_ref().map(|view| vec![0; view.parts()]);
    counted.into_iter().flatten().for_each(|(side, part, count)| rows[side][part] = count as u64);
    Ok(Numbering::new(rows))
}

/// Whether the column needs a survey. Fails if it has had one, and still cannot be read.
fn check_notation(hasher: &Hasher, side: SideId, view: &View) -> Result<bool> {
    let (pair, evidence) = (hasher.pair, hasher.evidence[side]);
    let Some(column) = &pair.columns[side] else { return Ok(false) };
    let question = evidence.open_question(column.notation);
    if pair.awaits_survey() {
        return Ok(question.is_some() || evidence.intersects(Evidence::COMMA));
    }
    let against_a_type = pair.types()[side.other()] != Some(Type::Untyped);
    match question {
        Some(question)
            if against_a_type && Annotation::of(&column.field) == Some(Annotation::LooseText) =>
        {
            let detail = format_args!("column {:?} {question}", column.field.name());
            Err(ErrorKind::AmbiguousInput.error(detail).at(view.side))
        }
        _ => Ok(false),
    }
}
