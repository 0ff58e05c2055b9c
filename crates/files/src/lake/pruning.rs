//! Ruling out the files in which no row can pass the filter. Whatever is in doubt keeps a file.
//!
//! The engine tests the bounds as it would test cells, so the two cannot disagree.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::DataType;
use diffgate_engine::{Cell, Condition, Notation, Operator, position_of};
use serde_json::Value as Json;

use super::Entry;
use super::columns::{Column, Shape};
use crate::dataset::passing;

/// A longer list for `in` is not held against the bounds.
const MOST_VALUES: usize = 100;

/// What a log says of one file, for the column of one condition. A null is unknown.
#[derive(Default)]
pub(super) struct Bounds {
    pub least: Json,
    pub most: Json,
    pub has_no_null: bool,
    pub has_only_nulls: bool,
    /// By something that only the format knows, such as a bucket.
    pub is_ruled_out: bool,
}

/// The column that a condition tests, if it is there and is not nested.
pub(super) fn tested<'c>(condition: &Condition, columns: &'c [Column]) -> Option<&'c Column> {
    let at = position_of(&condition.column, columns.iter().map(|it| &*it.name).enumerate())?;
    Some(&columns[at]).filter(|it| matches!(it.shape, Shape::Plain(_) | Shape::Uuid))
}

pub(super) fn rule_out(files: &mut Vec<Entry>, columns: &[Column], filter: &[Condition]) {
    for (nth, condition) in filter.iter().enumerate() {
        let verdicts =
            tested(condition, columns).and_then(|column| may_pass(files, nth, condition, column));
        let mut verdicts = verdicts.into_iter().flatten();
        files.retain(|_| verdicts.next() != Some(false));
    }
}

/// `None` if the condition does not suit the column, which the engine will say.
fn may_pass(
    files: &[Entry],
    nth: usize,
    condition: &Condition,
    column: &Column,
) -> Option<Vec<bool>> {
    use Operator::*;
    let constant = |file: &'_ Entry| {
        file.constants.iter().find(|(it, _)| *it == column.identity).map(|(_, it)| it.clone())
    };
    let constants = Tester::new(column, files.iter().map(|it| constant(it).unwrap_or_default()))?;
    let least = Tester::new(column, files.iter().map(|it| it.bounds[nth].least.clone()))?;
    let most = Tester::new(column, files.iter().map(|it| it.bounds[nth].most.clone()))?;
    let values = &condition.values[..];
    let within = match condition.operator {
        // Bounds leave NaN out.
        _ if column.field().data_type().is_floating() => None,
        operator @ (Less | LessOrEqual) => Some(least.may(operator, values)?),
        operator @ (Greater | GreaterOrEqual) => Some(most.may(operator, values)?),
        Equal | In if values.len() <= MOST_VALUES => {
            let mut any = vec![false; files.len()];
            for value in values.chunks(1) {
                let both = least
                    .may(LessOrEqual, value)?
                    .into_iter()
                    .zip(most.may(GreaterOrEqual, value)?);
                any.iter_mut().zip(both).for_each(|(any, (above, below))| *any |= above && below);
            }
            Some(any)
        }
        _ => None,
    };
    // Empty text may count as NULL.
    let may_be_empty = matches!(column.shape, Shape::Plain(DataType::Utf8 | DataType::Binary));
    let as_constants = constants.may(condition.operator, values)?;
    let verdict = |(at, file): (usize, &Entry)| {
        let bounds = &file.bounds[nth];
        let by_its_nulls = match condition.operator {
            IsNull => may_be_empty || !bounds.has_no_null,
            _ => !bounds.has_only_nulls && constant(file) != Some(Json::Null),
        };
        by_its_nulls
            && !bounds.is_ruled_out
            && as_constants[at]
            && within.as_ref().is_none_or(|it| it[at])
    };
    Some(files.iter().enumerate().map(verdict).collect())
}

/// One value for each file.
struct Tester<'c> {
    column: &'c Column,
    cells: ArrayRef,
}

impl<'c> Tester<'c> {
    fn new(column: &'c Column, values: impl Iterator<Item = Json>) -> Option<Tester<'c>> {
        let of = column.field().data_type().clone();
        let unknown = new_null_array(&of, 1);
        let cells = values.map(|it| if it.is_null() { None } else { column.literal(&it, &of) });
        let cells = Vec::from_iter(cells.map(|cell| cell.unwrap_or_else(|| Arc::clone(&unknown))));
        let cells =
            arrow_select::concat::concat(&Vec::from_iter(cells.iter().map(|it| &**it))).ok()?;
        Some(Tester { column, cells })
    }

    /// For each, whether it passes or is unknown. An empty one is, as it may or may not count as NULL.
    fn may(&self, operator: Operator, values: &[Json]) -> Option<Vec<bool>> {
        let (field, cells) = (self.column.field(), &self.cells);
        let condition =
            Condition { column: field.name().clone(), operator, values: values.to_vec() };
        let passes = passing(field.clone(), cells.clone(), &condition, Notation::default()).ok()?;
        let is_unknown = |at| cells.is_null(at) || Cell::at(cells, &field, at).to_text().is_empty();
        Some(passes.into_iter().enumerate().map(|(at, passes)| passes || is_unknown(at)).collect())
    }
}
