//! The excuses and segments of a case, and what the contract makes of them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::generate::{Case, Domain, Plain};
use crate::*;

/// Columns go by their positions in the case.
#[derive(Debug, Default)]
pub struct Review {
    accepted: Vec<Accepted>,
    /// With the seconds since which a row is in flight.
    time: Option<(usize, i64)>,
    segment_by: Vec<usize>,
}

#[derive(Debug)]
struct Accepted {
    keys: Vec<Vec<Plain>>,
    column: Option<usize>,
    only_in: [bool; 2],
    has_expired: bool,
}

/// A row that differs or does not, with its cells as case and spaces leave them.
pub struct Seen<'r> {
    pub kind: Option<Kind>,
    /// On each side that has it, with its number.
    pub rows: [Option<(u64, &'r [Plain])>; 2],
    /// Among all columns.
    pub changed: Vec<usize>,
}

impl Review {
    pub fn random(case: &Case, random: &mut Rng) -> Review {
        // Between two texts, a key or a segment may go by its spelling, which the model has not.
        let has_values = |at: usize| {
            let column = &case.columns[at];
            let of = |side| Type::of(&column.encode(side, [].iter()).0).unwrap();
            let is_typed =
                [A, B].map(of).iter().any(|it| ![Type::Untyped, Type::Text].contains(it));
            is_typed || column.domain == Domain::Text
        };
        let (width, mut review) = (case.columns.len(), Review::default());
        if random.bool() {
            review.segment_by = (0..width).filter(|&at| has_values(at) && random.bool()).collect();
        }
        let Mode::Join(key) = &case.mode else { return review };
        let is_a_time =
            |&at: &usize| matches!(case.columns[at].domain, Domain::Days | Domain::Seconds);
        let is_readable = |&at: &usize| {
            let of = |side| Type::of(&case.columns[at].encode(side, [].iter()).0);
            !matches!([A, B].map(of), [Some(Type::Json), _] | [_, Some(Type::Json)])
        };
        review.time = (0..width)
            .filter(is_a_time)
            .find(is_readable)
            .zip(random.bool().then(|| random.i64(-1..2)));
        for _ in (0..random.usize(..4)).filter(|_| (0..key.len()).all(has_values)) {
            let rows = case.rows.iter().flatten().filter(|_| random.usize(..3) == 0);
            review.accepted.push(Accepted {
                keys: rows.map(|row| row[..key.len()].to_vec()).collect(),
                column: random.bool().then(|| random.usize(..width)),
                only_in: [random.bool(), random.bool()],
                has_expired: random.usize(..8) == 0,
            });
        }
        review
    }

    pub fn rules(&self, case: &Case) -> Rules {
        let name = |at: usize| case.columns[at].name.clone();
        let key = |cells: &Vec<Plain>| {
            Json::from_iter(cells.iter().zip(&case.columns).map(|(it, of)| named(it, of.domain)))
        };
        let acceptance = |it: &Accepted| Acceptance {
            keys: Json::from_iter(it.keys.iter().map(key)).to_string(),
            columns: it.column.map(|at| vec![name(at)]),
            only_in: it.only_in,
            reason: None,
            has_expired: it.has_expired,
        };
        Rules {
            accept: self.accepted.iter().map(acceptance).collect(),
            in_flight: (self.time).map(|(at, since)| InFlight {
                column: name(at),
                since: i128::from(since) * 1_000_000_000,
            }),
            segment_by: self.segment_by.iter().map(|&at| name(at)).collect(),
            limited_columns: vec![name(case.columns.len() - 1)],
            ..Rules::default()
        }
    }

    pub fn excuses_rows(&self) -> bool {
        !self.accepted.is_empty() || self.time.is_some()
    }

    /// `fold` makes of a cell what a key has of it.
    pub fn excuse(&self, seen: &Seen, fold: impl Fn(&Plain) -> Plain) -> Option<&'static str> {
        let (kind, (_, cells)) = (seen.kind?, seen.rows[seen.kind?.side()]?);
        let has_its_key =
            |key: &Vec<Plain>| key.iter().zip(cells).all(|(named, cell)| fold(named) == *cell);
        let mut entries =
            self.accepted.iter().filter(|it| !it.has_expired && it.keys.iter().any(has_its_key));
        let is_accepted = match kind {
            Kind::Changed => (seen.changed.iter())
                .all(|&at| entries.clone().any(|it| it.column.is_none_or(|column| column == at))),
            _ => entries.any(|it| it.only_in[kind.side()]),
        };
        let is_in_flight = self.time.is_some_and(|(at, since)| {
            seen.rows
                .iter()
                .flatten()
                .any(|(_, cells)| matches!(cells[at], Plain::Seconds(it) if it >= since))
        });
        is_accepted.then_some("accepted").or(is_in_flight.then_some("in_flight"))
    }

    /// With no values. `all` has every row, each with whether it is excused.
    pub fn segments(&self, all: &[(Seen, bool)]) -> Vec<Segment> {
        let mut by_values = BTreeMap::new();
        for (Seen { kind, rows, changed }, is_excused) in
            all.iter().filter(|_| !self.segment_by.is_empty())
        {
            let side = if rows[A].is_some() { A } else { B };
            let (number, cells) = rows[side].unwrap();
            let blank = Segment { unexcused_changes: vec![0], ..Segment::default() };
            let values = Vec::from_iter(self.segment_by.iter().map(|&at| &cells[at]));
            let (first, segment) = by_values.entry(values).or_insert(((side, number), blank));
            *first = (side, number).min(*first);
            [A, B].into_iter().for_each(|it| segment.rows[it] += u64::from(rows[it].is_some()));
            let Some(kind) = kind else { continue };
            segment.differing[*kind as usize] += 1;
            segment.unexcused[*kind as usize] += u64::from(!is_excused);
            segment.unexcused_changes[0] +=
                u64::from(!is_excused && changed.contains(&(cells.len() - 1)));
        }
        let mut all = Vec::from_iter(by_values.into_values());
        all.sort_by_key(|(first, it)| {
            (std::cmp::Reverse(it.differing.iter().sum::<u64>()), *first)
        });
        all.into_iter().map(|(_, segment)| segment).collect()
    }
}

/// As a caller would write it.
fn named(cell: &Plain, domain: Domain) -> Json {
    match cell {
        Plain::Null => Json::Null,
        Plain::Cents(cents) => format!("{cents}e-2").parse().unwrap(),
        Plain::Seconds(it) => {
            Cell::Timestamp { nanos: i128::from(*it) * 1_000_000_000, zoned: true }.to_json()
        }
        Plain::Boolean(value) => json!(value),
        Plain::Text(text) => json!(text),
        Plain::List(items) if domain == Domain::Record => json!({"a": items[0], "b": items[1]}),
        Plain::List(items) => json!(items),
    }
}
