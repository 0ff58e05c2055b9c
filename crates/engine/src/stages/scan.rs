//! The one pass over all rows: each becomes an [`Entry`].

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::cancel::Entries;
use super::schedule::{Part, Schedule, all_parts};
use crate::context::Context;
use crate::fingerprint::{Entry, Hasher, Prints, Sums};
use crate::plan::{Plan, columns_of};
use crate::storage::{Sorter, Writer};
use crate::value::Shown;
use crate::view::{RowId, View, part_of, row_id};
use crate::{A, B, ErrorKind, Mark, Mode, Result, Type, check_size};

pub(crate) struct Scanned<'c> {
    pub entries: Entries<'c>,
    pub numbering: Numbering,
    pub null_keys: [u64; 2],
}

/// For each side, the number of each part's first row.
pub(crate) struct Numbering([Vec<u64>; 2]);

impl Numbering {
    fn new(views: &[View; 2], rows: impl IntoIterator<Item = (Part, usize)>) -> Numbering {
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

/// A round's entries should stay near the CPU, and its threads should seldom wait for its end.
const MOST_ROUND_ROWS: usize = 400_000;

/// `None` if a cell cannot be read before its column has been surveyed.
pub(crate) fn fingerprint<'c>(
    context: Context<'c>,
    views: &[View; 2],
    plan: &Plan,
    max_rows: Option<u64>,
) -> Result<Option<Scanned<'c>>> {
    let quiet = Context { shows_progress: false, ..context };
    let scan = Scan {
        context: quiet,
        views,
        plan,
        max_rows,
        hashers: Hasher::all(&plan.pairs)?,
        positions: (plan.mode == Mode::Ordered).then(|| count(quiet, views)).transpose()?,
        null_keys: Default::default(),
        parts_read: AtomicUsize::new(0),
        needs_survey: AtomicBool::new(false),
    };
    let entries = Entries::new(context);
    let round_rows =
        (context.storage.budget() / 8 / size_of::<Entry>()).min(MOST_ROUND_ROWS) as u64;
    let mut schedule = Schedule::new(views, context.threads.get());
    let (mut counted, mut cancelled, mut sides_keep_step) = (Vec::new(), 0, true);
    loop {
        let read = context.watch.rows();
        // Rounds grow with the leftovers, which each of them must sort again.
        let more = round_rows.max(4 * (read[A].min(read[B]) - cancelled));
        let parts = if sides_keep_step { schedule.round(read, more) } else { schedule.rest() };
        counted.extend(scan.read(&parts, &entries)?);
        if scan.needs_survey.load(Relaxed) {
            return Ok(None);
        } else if schedule.has_ended() {
            break;
        }
        cancelled += entries.cancel_early(quiet)?;
        sides_keep_step = context.watch.rows().iter().any(|&read| cancelled >= read / 4);
    }
    Ok(Some(Scanned {
        entries,
        numbering: Numbering::new(views, counted),
        null_keys: scan.null_keys.map(AtomicU64::into_inner),
    }))
}

/// What the threads of all rounds share.
struct Scan<'a> {
    context: Context<'a>,
    views: &'a [View<'a>; 2],
    plan: &'a Plan,
    max_rows: Option<u64>,
    hashers: Vec<Hasher<'a>>,
    positions: Option<Numbering>,
    null_keys: [AtomicU64; 2],
    parts_read: AtomicUsize,
    needs_survey: AtomicBool,
}

impl Scan<'_> {
    /// Returns each part's number of rows.
    fn read(&self, parts: &[Part], entries: &Entries) -> Result<Vec<(Part, usize)>> {
        let all_parts = self.views.iter().map(View::parts).sum();
        let counted = self.context.spread(parts, |parts| {
            let (mut hashers, mut prints) = (self.hashers.clone(), Prints::default());
            let mut writers = entries.sides.each_ref().map(Sorter::writer);
            let mut counted = Vec::new();
            for &(side, part) in parts.take_while(|_| !self.needs_survey.load(Relaxed)) {
                let rows =
                    self.read_part((side, part), &mut hashers, &mut prints, &mut writers[side])?;
                counted.push(((side, part), rows));
                for hasher in &hashers {
                    self.needs_survey
                        .fetch_or(check_dialect(hasher, side, &self.views[side])?, Relaxed);
                }
                self.context.watch.advance(self.parts_read.fetch_add(1, Relaxed), all_parts);
            }
            writers.into_iter().try_for_each(Writer::finish)?;
            Ok(counted)
        })?;
        Ok(counted.concat())
    }

    /// A part too wide to read at once is read a group of columns at a time.
    fn read_part(
        &self,
        (side, part): Part,
        hashers: &mut [Hasher],
        prints: &mut Prints,
        out: &mut Writer<Entry>,
    ) -> Result<usize> {
        let (view, pairs) = (&self.views[side], &self.plan.pairs);
        let groups = view.groups(pairs.iter().map(|pair| Some(pair.columns[side].as_ref()?.index)));
        let mut rows = 0;
        for group in &groups {
            rows = 0;
            view.scan(part, &columns_of(&pairs[group.clone()], side), |batch| {
                let start = if groups.len() == 1 { 0 } else { rows };
                if group.start == 0 {
                    prints.start_from(start, batch.rows);
                }
                prints.add(start, side, &batch, &mut hashers[group.clone()]);
                if group.end == pairs.len() {
                    let read = self.context.watch.add_rows(side, batch.rows);
                    check_size(read, self.max_rows).map_err(|error| error.at(view.label))?;
                    self.write(side, row_id(part, rows as u32), prints.of(start, batch.rows), out)?;
                }
                rows += batch.rows;
                Ok(())
            })?;
            hashers[group.clone()].iter_mut().for_each(Hasher::end_part);
        }
        Ok(rows)
    }

    fn write(
        &self,
        side: usize,
        first: RowId,
        (keys, sums): (&mut [Sums], &[Sums]),
        out: &mut Writer<Entry>,
    ) -> Result<()> {
        if let Some(positions) = &self.positions {
            keys.iter_mut()
                .zip(positions.number(side, first)..)
                .for_each(|(key, at)| key.terms.high = at);
        }
        self.null_keys[side]
            .fetch_add(keys.iter().filter(|key| key.terms.nulls() > 0).count() as u64, Relaxed);
        // Copying an entry right after its fields were stored would stall on every one.
        let entries: Vec<_> = (keys.iter().zip(sums).zip(first..))
            .map(|((key, &sums), row)| Entry::new(key.terms, sums, row))
            .collect();
        entries.iter().try_for_each(|entry| out.push(entry.bucket(), entry))
    }
}

/// Where the key is the position, a part must know how many rows come before it.
fn count(context: Context, views: &[View; 2]) -> Result<Numbering> {
    let rows = context.spread(&all_parts(views), |parts| {
        let counted = parts.map(|&(side, part)| Ok(((side, part), views[side].count_rows(part)?)));
        counted.collect::<Result<Vec<_>>>()
    })?;
    Ok(Numbering::new(views, rows.into_iter().flatten()))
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
