//! Which differing rows are excused: those that are accepted by their keys, and those in flight.

use std::ops::RangeInclusive;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::value::RawValue;

use crate::batch::Batch;
use crate::fingerprint::{Key, Term};
use crate::kernels::{Measurer, reduced};
use crate::keys::KeyColumn;
use crate::plan::{Pair, Plan};
use crate::stages::review::Brief;
use crate::storage::Storage;
use crate::value::{Evidence, Form, Lens, Measure, Value};
use crate::*;

/// A source's clock may be so far ahead. A later time is a wrong one, and excuses nothing.
const CLOCK_SKEW: Duration = Duration::from_secs(5 * 60);

const MOST_NAMED_ENTRIES: usize = 20;

#[derive(Clone, Copy)]
pub(crate) enum Excuse {
    /// By the acceptance at this position.
    Accepted(usize),
    InFlight,
}

pub(crate) struct Excuses<'a> {
    acceptances: &'a [Acceptance],
    accepted_columns: &'a [Option<Vec<u32>>],
    /// Empty if no key is accepted.
    key_columns: Vec<(KeyColumn<'a>, Key)>,
    /// Each accepted key's fingerprint, with the position of its acceptance. Sorted.
    accepted: Vec<(u128, usize)>,
    have_excused: Vec<AtomicBool>,
    window: Option<(&'a Pair, RangeInclusive<i128>)>,
    has_met_no_time: AtomicBool,
}

/// Fails unless the column can hold times.
pub(crate) fn check_time(pair: Pair) -> Result<Pair> {
    use Type::*;
    let has_no_times = |it: &Type| !matches!(it, Date | Timestamp | Timestamptz | Text | Untyped);
    match pair.types().into_iter().flatten().find(has_no_times) {
        Some(other) => Err(ErrorKind::InvalidRequest.error(format_args!(
            "`in_flight` names the {other} column {:?}. Give one of dates or timestamps",
            pair.name
        ))),
        None => Ok(pair),
    }
}

impl<'a> Excuses<'a> {
    pub fn new(
        storage: &Storage,
        plan: &'a Plan,
        brief: &'a Brief,
        rules: &'a Rules,
    ) -> Result<Excuses<'a>> {
        let latest = (SystemTime::now() + CLOCK_SKEW).duration_since(UNIX_EPOCH);
        let latest = latest.unwrap_or_default().as_nanos() as i128;
        let key_columns = plan.keys().iter().map(KeyColumn::new);
        let mut excuses = Excuses {
            acceptances: &rules.accept,
            accepted_columns: &brief.accepted_columns,
            key_columns: key_columns.zip(Key::random(plan.keys().len())?).collect(),
            accepted: Vec::new(),
            have_excused: rules.accept.iter().map(|_| AtomicBool::new(false)).collect(),
            window: (brief.time.as_ref().zip(rules.in_flight.as_ref()))
                .map(|(pair, in_flight)| (pair, in_flight.since..=latest)),
            has_met_no_time: AtomicBool::new(false),
        };
        for (at, acceptance) in rules.accept.iter().enumerate().filter(|(_, it)| !it.has_expired) {
            let keys = items_of(&acceptance.keys)?;
            storage.hold(2 * keys.len() * size_of::<(u128, usize)>())?;
            for key in keys {
                let fingerprint = excuses.fingerprint_of(&items_of(key.get())?);
                excuses.accepted.push((fingerprint, at));
            }
        }
        excuses.accepted.sort_unstable();
        excuses.key_columns.retain(|_| !excuses.accepted.is_empty());
        Ok(excuses)
    }

    fn fingerprint_of(&self, key: &[&RawValue]) -> u128 {
        let terms = self.key_columns.iter().zip(key).map(|((column, key), json)| {
            let cell = if json.get() == "null" { Cell::Null } else { Cell::Json(json.get()) };
            key.value(&column.named_value(cell), &column.form)
        });
        terms.fold(Term::default(), Term::plus).bits()
    }

    /// The columns that `of` needs from a side. One side's keys are enough.
    pub fn reads(&self, with_keys: bool) -> impl Iterator<Item = &'a Pair> {
        let keys = self.key_columns.iter().filter(move |_| with_keys);
        keys.map(|(column, _)| column.pair).chain(self.window.as_ref().map(|(pair, _)| *pair))
    }

    /// For each of some rows, on the sides that their kind has.
    pub fn of(
        &self,
        kind: Kind,
        batches: [Option<&Batch>; 2],
        changed_columns: &[Vec<u32>],
    ) -> Vec<Option<Excuse>> {
        let Some(batch) = batches[kind.side()] else { return Vec::new() };
        let mut excuses = vec![None; batch.rows];
        for side in [A, B] {
            batches[side].inspect(|batch| self.mark_rows_in_flight(side, batch, &mut excuses));
        }
        let mut keys = vec![Term::default(); batch.rows];
        for (column, key) in &self.key_columns {
            let terms = column.cells(kind.side(), batch).map(|cells| reduced(cells, *key));
            keys.iter_mut()
                .zip(terms.into_iter().flatten())
                .for_each(|(sum, it)| *sum = sum.plus(it));
        }
        for (row, key) in keys.into_iter().enumerate() {
            let changed = changed_columns.get(row).map_or(&[][..], Vec::as_slice);
            excuses[row] = self.acceptance_of(key, kind, changed).or(excuses[row]);
        }
        excuses
    }

    /// Several acceptances of one key may cover its changes between them.
    fn acceptance_of(&self, key: Term, kind: Kind, changed: &[u32]) -> Option<Excuse> {
        let first = self.accepted.partition_point(|&(accepted, _)| accepted < key.bits());
        let of_key = self.accepted[first..].iter().take_while(|(it, _)| *it == key.bits());
        let of_key = of_key.map(|&(_, at)| at);
        let covers = |at: usize, column: &u32| {
            self.accepted_columns[at].as_ref().is_none_or(|columns| columns.contains(column))
        };
        if !changed.iter().all(|column| of_key.clone().any(|at| covers(at, column))) {
            return None;
        }
        let helping = of_key.filter(|&at| match kind {
            Kind::Changed => changed.iter().any(|column| covers(at, column)),
            Kind::OnlyInA | Kind::OnlyInB => self.acceptances[at].only_in[kind.side()],
        });
        helping
            .inspect(|&at| self.have_excused[at].store(true, Relaxed))
            .min()
            .map(Excuse::Accepted)
    }

    fn mark_rows_in_flight(&self, side: SideId, batch: &Batch, excuses: &mut [Option<Excuse>]) {
        let Some((pair, window)) = &self.window else { return };
        let Some(column) = &pair.columns[side] else { return };
        let (notation, form) = (column.notation, &Form::Instant);
        let cells = column.cells(batch, Lens { notation, empty_is_null: true, ..Lens::new(form) });
        for (row, measure) in reduced(cells, Measurer).into_iter().enumerate() {
            let time = match measure {
                Measure::Instant(nanos) => Value::Instant(nanos),
                _ => cells.value(row, &mut Evidence::default()),
            };
            match time {
                Value::Instant(at) if window.contains(&at) => excuses[row] = Some(Excuse::InFlight),
                Value::Instant(_) | Value::Null => {}
                _ => self.has_met_no_time.store(true, Relaxed),
            }
        }
    }

    pub fn in_words(&self, excuse: Excuse) -> String {
        match excuse {
            Excuse::Accepted(at) => match &self.acceptances[at].reason {
                Some(reason) => format!("accepted: {reason}"),
                None => "accepted".to_owned(),
            },
            Excuse::InFlight => "in_flight".to_owned(),
        }
    }

    /// For when every differing row has been seen. No warning names a key, which may be redacted.
    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let of_entries = |code, what: &str, is_meant: &dyn Fn(usize) -> bool| {
            let mut meant = (0..self.acceptances.len()).filter(|&at| is_meant(at));
            let named = meant.by_ref().take(MOST_NAMED_ENTRIES).map(|at| format!("`accept.{at}`"));
            let named = Vec::from_iter(named).join(", ");
            let more = Some(meant.count()).filter(|&it| it > 0).map(|it| format!(" and {it} more"));
            let detail = format!("{what}: {named}{}.", more.unwrap_or_default());
            (!named.is_empty()).then_some(Warning { code, detail })
        };
        let has_expired = |at: usize| self.acceptances[at].has_expired;
        let is_idle = |at: usize| !has_expired(at) && !self.have_excused[at].load(Relaxed);
        let no_time = self.window.as_ref().filter(|_| self.has_met_no_time.load(Relaxed));
        let no_time = no_time.map(|(pair, _)| Warning {
            code: "in_flight_unread",
            detail: format!(
                "Some differing rows hold no time in {:?}, and were not taken to be in flight. If \
                 its dates have the day or the month first, set `read.day_first`.",
                pair.name
            ),
        });
        let expired = of_entries("accept_expired", "Entries that have expired", &has_expired);
        let idle = of_entries("accept_unmatched", "Entries that excused no row", &is_idle);
        [expired, idle, no_time].into_iter().flatten()
    }
}

fn items_of(array: &str) -> Result<Vec<&RawValue>> {
    serde_json::from_str(array)
        .map_err(|_| ErrorKind::Internal.error("the keys were not checked. Please report it"))
}
