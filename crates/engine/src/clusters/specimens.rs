//! Some rows of one side, drawn evenly from all of them as they are scanned.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::batch::Batch;
use crate::explain::lot;
use crate::plan::Column;
use crate::view::{RowId, View};
use crate::{Cell, Type};

const MOST_ROWS: usize = 2000;
const MOST_CELLS: usize = 48_000;
const MOST_COLUMNS: usize = 64;
/// Floats are seldom what rows are sorted out by, and a table may have hundreds.
const MOST_FLOATS: usize = 8;
const LONGEST_TEXT: usize = 100;

/// A cell that has been copied out of its batch.
#[derive(Clone)]
pub(super) enum Spot {
    Cell(Cell<'static>),
    Json(Box<str>),
    /// One that names no cluster, such as a long text or a document.
    Unfit,
}

pub(crate) struct Specimens {
    pub(super) columns: Vec<Column>,
    pub(super) most_rows: usize,
    /// By their lots, of which the lowest are kept.
    rows: Mutex<BTreeMap<u64, Vec<Spot>>>,
    /// No row with a higher lot will be kept.
    highest: AtomicU64,
}

impl Spot {
    pub fn at(batch: &Batch, column: &Column, row: usize) -> Spot {
        let is_short = |text: &str| text.len() <= LONGEST_TEXT;
        Spot::Cell(match Cell::at(batch.column(column.index), &column.field, row) {
            Cell::Null => Cell::Null,
            Cell::Boolean(value) => Cell::Boolean(value),
            Cell::Number(number) => Cell::Number(number),
            Cell::Float(float, width) => Cell::Float(float, width),
            Cell::Date(days) => Cell::Date(days),
            Cell::Timestamp { nanos, zoned } => Cell::Timestamp { nanos, zoned },
            Cell::Uuid(bytes) => Cell::Uuid(bytes),
            Cell::Text(text) if is_short(&text) => Cell::Text(text.into_owned().into()),
            Cell::Json(json) if is_short(json) && !json.starts_with(['[', '{']) => {
                return Spot::Json(json.into());
            }
            _ => return Spot::Unfit,
        })
    }

    pub fn cell(&self) -> Option<Cell<'_>> {
        match self {
            Spot::Cell(Cell::Text(text)) => Some(Cell::Text(text.as_ref().into())),
            Spot::Cell(cell) => Some(cell.clone()),
            Spot::Json(json) => Some(Cell::Json(json)),
            Spot::Unfit => None,
        }
    }
}

impl Specimens {
    /// About what those of a side with so many `columns` take, and the search among them.
    pub fn bytes(columns: usize) -> usize {
        (columns * MOST_ROWS).min(MOST_CELLS) * 2 * size_of::<Spot>()
    }

    /// Of those among `columns` that can name a cluster.
    pub fn new<'p>(view: &View, columns: impl Iterator<Item = &'p Column>) -> Specimens {
        let mut floats = 0;
        let is_fit = |column: &&Column| match Type::of(&column.field) {
            Some(Type::Time | Type::Interval | Type::Binary) | None => false,
            Some(Type::Float) => {
                floats += 1;
                floats <= MOST_FLOATS
            }
            Some(other) => !other.is_nested(),
        };
        let columns = Vec::from_iter(columns.filter(is_fit).take(MOST_COLUMNS).cloned());
        let most_rows = MOST_ROWS.min(MOST_CELLS / columns.len().max(1));
        // Where the rows are counted already, few need be copied that will not be kept.
        let parts = (0..).take_while(|&part| view.has_part(part));
        let known_rows = parts.map(|part| view.known_rows(part)).sum::<Option<u64>>();
        let highest = known_rows.map_or(u64::MAX, |rows| {
            (u64::MAX / rows.max(1)).saturating_mul(most_rows as u64 * 5 / 4)
        });
        Specimens { columns, most_rows, rows: Mutex::default(), highest: highest.into() }
    }

    /// A row's columns may come in several batches.
    pub fn offer(&self, first: RowId, batch: &Batch) {
        self.draw(batch, lots(first));
    }

    /// For rows that each stand for `weight` rows, and so are drawn that much more often.
    pub fn offer_with_a_weight(&self, first: RowId, batch: &Batch, weight: f64) {
        self.draw(batch, lots(first).map(|lot| (lot as f64 / weight) as u64));
    }

    pub fn columns(&self) -> Vec<usize> {
        self.columns.iter().map(|column| column.index).collect()
    }

    fn draw(&self, batch: &Batch, lots: impl Iterator<Item = u64>) {
        let (highest, lots) = (self.highest.load(Relaxed), lots.take(batch.rows).enumerate());
        for (row, lot) in lots.filter(|&(_, lot)| lot <= highest && !self.columns.is_empty()) {
            let mut rows = self.rows.lock();
            if lot > self.highest.load(Relaxed) {
                continue;
            }
            let spots = rows.entry(lot).or_insert_with(|| vec![Spot::Unfit; self.columns.len()]);
            for (spot, column) in spots.iter_mut().zip(&self.columns) {
                if batch.columns[column.index].is_some() {
                    *spot = Spot::at(batch, column, row);
                }
            }
            if rows.len() > self.most_rows {
                rows.pop_last();
                rows.last_key_value().inspect(|(lot, _)| self.highest.store(**lot, Relaxed));
            }
        }
    }

    /// For each column, its cells.
    pub(super) fn take(&self) -> Vec<Vec<Spot>> {
        let mut columns = vec![Vec::new(); self.columns.len()];
        for row in std::mem::take(&mut *self.rows.lock()).into_values() {
            columns.iter_mut().zip(row).for_each(|(column, spot)| column.push(spot));
        }
        columns
    }
}

/// The differing rows draw by their numbers, and must draw other lots.
fn lots(first: RowId) -> impl Iterator<Item = u64> {
    (first..).map(|id| lot(!id))
}
