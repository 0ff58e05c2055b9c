//! What the changes of a column have in common, going by a [`Sample`] of the changed rows.

mod cause;
mod counter;
mod patterns;
mod sample;
mod spelling;
mod suspects;
mod unread;

use std::hash::{DefaultHasher, Hash, Hasher};

use bigdecimal::BigDecimal;
use serde_json::{Number, Value as Json};

pub use cause::{Cause, CauseKind, Remedy};
pub use sample::EXAMINED_ROWS;
pub(crate) use sample::{FIRST_LOOK, Sample, lot};
pub use unread::{ReadOption, after_a_backslash};

use self::counter::Counter;
use self::suspects::Suspects;
use self::unread::Unread;
use crate::batch::Batch;
use crate::plan::Pair;
use crate::value::{Cell, Evidence, Value};
use crate::{A, B, SideId};

/// Distinct changes that are counted, for all columns together.
const ROOM: usize = 60_000;
const TOP_CHANGES: usize = 5;
const LONGEST_CELL: usize = 200;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Explanation {
    /// The commonest first, and of those the first to be examined.
    pub top_changes: Vec<([Json; 2], u64)>,
    pub largest_difference: Option<Number>,
    /// The one that explains the most comes first. No change counts under two.
    pub causes: Vec<Cause>,
}

pub(crate) struct Explainer<'p> {
    pair: &'p Pair,
    /// By the hash of the two values. Cells are kept only of changes that may come out on top.
    changes: Counter<u64, Option<[Json; 2]>>,
    largest_difference: Option<BigDecimal>,
    suspects: Suspects,
    /// For each side whose cells may have been read in the wrong way.
    unread: Vec<Unread<'p>>,
}

impl<'p> Explainer<'p> {
    /// `None` for a pair with a side missing. It shares its memory with so many `columns`.
    /// The changes `are_widespread` if a third of the paired rows have one.
    pub fn new(pair: &'p Pair, columns: usize, are_widespread: bool) -> Option<Explainer<'p>> {
        let room = (ROOM / columns).max(TOP_CHANGES);
        pair.columns.iter().all(Option::is_some).then(|| Explainer {
            pair,
            changes: Counter::new(room),
            largest_difference: None,
            suspects: Suspects::new(room / 4),
            unread: [B, A]
                .into_iter()
                .flat_map(|it| Unread::new(pair, it, are_widespread))
                .collect(),
        })
    }

    /// For a row in which the column has changed.
    pub fn examine(&mut self, batches: [&Batch; 2], row: usize) {
        let [Some(a), Some(b)] = &self.pair.columns else { return };
        let columns = [a, b];
        let cell = |side: SideId| {
            Cell::at(batches[side].column(columns[side].index), &columns[side].field, row)
        };
        let values =
            [A, B].map(|side| self.pair.lens(side).value(cell(side), &mut Evidence::default()));

        let (mut encoded, mut hasher) = (Vec::new(), DefaultHasher::new());
        values.iter().for_each(|value| value.encode(&mut encoded));
        encoded.hash(&mut hasher);
        let change = hasher.finish();
        if let Some(entry) = self.changes.add(change)
            && (entry.count > 1 || entry.nth < TOP_CHANGES)
        {
            entry.note.get_or_insert_with(|| displayed_apart([A, B].map(cell)));
        }
        if let [Value::Number(a), Value::Number(b)] = &values {
            self.largest_difference = self.largest_difference.take().max(Some((a - b).abs()));
        }
        let nth = self.suspects.examined();
        self.unread.iter_mut().for_each(|it| it.test(nth, &cell(it.side), &values));
        self.suspects.test(&values, change);
    }

    pub fn finish(self) -> Explanation {
        let distinct = self.changes.len();
        let top = self.changes.ranked().into_iter().take(TOP_CHANGES);
        Explanation {
            top_changes: top.filter_map(|(_, it)| Some((it.note?, it.count))).collect(),
            largest_difference: self.largest_difference.as_ref().map(number),
            causes: self.suspects.causes(self.unread, distinct > 1, self.pair.types()),
        }
    }
}

/// A long cell is cut, and ends with `…`.
pub(crate) fn displayed(cell: &Cell) -> Json {
    let text = cell.to_text();
    match text.len() > LONGEST_CELL {
        true => format!("{}…", &text[..text.floor_char_boundary(LONGEST_CELL)]).into(),
        false => cell.to_json(),
    }
}

/// Two long cells that start alike are cut there too, so that what is left of them differs.
fn displayed_apart(cells: [Cell; 2]) -> [Json; 2] {
    const CONTEXT: usize = 40;
    let [a, b] = cells.each_ref().map(Cell::to_text);
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    if a.len().max(b.len()) <= LONGEST_CELL || shared + CONTEXT <= LONGEST_CELL {
        return cells.each_ref().map(displayed);
    }
    let start = a.floor_char_boundary(shared - CONTEXT);
    [a, b].map(|text| displayed(&Cell::Text(format!("…{}", &text[start..]).into())))
}

pub(crate) fn number(exact: &BigDecimal) -> Number {
    let exact = exact.normalized();
    let is_readable = exact.fractional_digit_count().abs() <= 30;
    let text = if is_readable { exact.to_plain_string() } else { exact.to_scientific_notation() };
    text.parse().unwrap_or(0.into())
}
