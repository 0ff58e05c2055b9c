//! The order of one key's rows, which does not depend on that of the table's rows or columns.

use std::cell::OnceCell;
use std::mem::discriminant;

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray};

use crate::batch::Batch;
use crate::fingerprint::{Key, Term};
use crate::kernels::{Cells, Measurer, reduced};
use crate::plan::{Pair, Plan};
use crate::value::{Evidence, Lens, Measure};
use crate::{A, B, Fold, SideId};

/// Rows sort by the lenient values of their columns, in the order of those columns' names. Ties are
/// broken by what such values overlook, and then by the rows' places.
pub(super) struct Order<'p> {
    levels: Vec<Level<'p>>,
    lenient_levels: usize,
}

/// One column, seen in one way.
pub(super) struct Level<'p> {
    pair: &'p Pair,
    lenses: [Lens<'p>; 2],
}

impl<'p> Order<'p> {
    pub fn of(plan: &'p Plan) -> Order<'p> {
        let mut pairs: Vec<&Pair> = plan.values().iter().collect();
        pairs.sort_by_key(|pair| &pair.name);
        let level = |pair, lens: fn(&'p Pair, SideId) -> Lens<'p>| Level {
            pair,
            lenses: [A, B].map(|side| lens(pair, side)),
        };
        let lenient = pairs.iter().map(|pair| level(pair, Pair::lenient_lens));
        let tie_breaks = pairs.iter().filter_map(|pair| match pair.is_spelled() {
            true => Some(level(pair, Pair::text_lens)),
            false => (pair.leniency.fold != Fold::default()).then(|| level(pair, Pair::lens)),
        });
        Order { levels: lenient.chain(tie_breaks).collect(), lenient_levels: pairs.len() }
    }

    pub fn lenient(&self) -> &[Level<'p>] {
        &self.levels[..self.lenient_levels]
    }

    pub fn tie_breaks(&self) -> &[Level<'p>] {
        &self.levels[self.lenient_levels..]
    }

    pub fn levels(&self) -> usize {
        self.levels.len()
    }
}

impl Level<'_> {
    /// `None` if the side lacks the column.
    pub fn cells<'a>(&'a self, side: SideId, batch: &'a Batch) -> Option<Cells<'a>> {
        Some(self.pair.columns[side].as_ref()?.cells(batch, self.lenses[side]))
    }
}

/// Sorts rows of one batch. A column is read only once some rows are tied up to it.
pub(super) struct Ranking<'a> {
    levels: Vec<Column<'a>>,
    /// For each row, one term for all its lenient values.
    pub lenient_sums: Vec<Term>,
}

struct Column<'a> {
    cells: Cells<'a>,
    /// The same array, if each cell's value is the very text that it holds.
    texts: Option<&'a StringViewArray>,
    key: Key,
    terms: OnceCell<Vec<Term>>,
    measures: OnceCell<Vec<Measure>>,
}

impl<'a> Ranking<'a> {
    /// With one of `keys` for each level.
    pub fn new(order: &'a Order, keys: &[Key], side: SideId, batch: &'a Batch) -> Ranking<'a> {
        let (mut levels, mut lenient_sums) = (Vec::new(), vec![Term::default(); batch.rows]);
        for (nth, (level, &key)) in order.levels.iter().zip(keys).enumerate() {
            let column = |cells: Cells<'a>| Column {
                cells,
                texts: cells.array.as_string_view_opt().filter(|_| cells.are_only_text()),
                key,
                terms: OnceCell::new(),
                measures: OnceCell::new(),
            };
            let column = level.cells(side, batch).map(column);
            let sums = lenient_sums.iter_mut();
            match &column {
                _ if nth >= order.lenient_levels => {}
                Some(column) => {
                    sums.zip(column.terms()).for_each(|(sum, term)| *sum = sum.plus(*term))
                }
                None => sums.for_each(|sum| *sum = sum.plus(key.absent())),
            }
            levels.extend(column);
        }
        Ranking { levels, lenient_sums }
    }

    /// Rows that are equal in every way must come in the order of their places, and stay so.
    pub fn sort(&self, rows: &mut [u32]) {
        sort_from(&self.levels, rows)
    }
}

fn sort_from(levels: &[Column], rows: &mut [u32]) {
    let [first, others @ ..] = &*rows else { return };
    let tells_apart = |column: &Column| {
        let terms = column.terms();
        others.iter().any(|&row| terms[row as usize] != terms[*first as usize])
    };
    let Some(at) = (!others.is_empty()).then(|| levels.iter().position(tells_apart)).flatten()
    else {
        return;
    };
    let terms = levels[at].terms();
    levels[at].sort(rows);
    for tied in rows.chunk_by_mut(|&this, &next| terms[this as usize] == terms[next as usize]) {
        sort_from(&levels[at + 1..], tied);
    }
}

impl Column<'_> {
    #[inline]
    fn terms(&self) -> &[Term] {
        self.terms.get_or_init(|| reduced(self.cells, self.key))
    }

    fn sort(&self, rows: &mut [u32]) {
        if let Some(texts) = self.texts {
            // NULL comes first, and empty text may be NULL.
            let is_a_value = |text: &&str| !(text.is_empty() && self.cells.lens.empty_is_null);
            let text = |&row: &u32| {
                texts.is_valid(row as usize).then(|| texts.value(row as usize)).filter(is_a_value)
            };
            return rows.sort_by_key(text);
        }
        let measures = self.measures.get_or_init(|| reduced(self.cells, Measurer));
        let (measure, kind) =
            (|row: &u32| measures[*row as usize], discriminant(&measures[rows[0] as usize]));
        let value = |row: &u32| self.cells.value(*row as usize, &mut Evidence::default());
        if rows.iter().map(measure).all(|it| discriminant(&it) == kind && it.rank().is_some()) {
            rows.sort_by_key(|row| measure(row).rank());
        } else {
            rows.sort_by_cached_key(value);
        }
    }
}
