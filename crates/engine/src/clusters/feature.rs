//! One column of the sampled rows, as numbers that a search can count and sort, and back as a filter.

use std::collections::HashMap;

use arrow_schema::Field;
use serde_json::Value as Json;

use super::search::{Coded, Test};
use super::specimens::Spot;
use crate::explain::number;
use crate::value::{Evidence, Form, Lens, NANOS_PER_DAY, Value};
use crate::{Cell, Condition, Notation, Operator, Type};

pub(super) struct Feature<'s> {
    pub coded: Coded,
    /// For each code, the first cell that has it.
    cells: Vec<Cell<'s>>,
    /// For each rank.
    ordered: Vec<Value<'s>>,
}

impl<'s> Feature<'s> {
    /// Cells are one value if they are written alike, since a filter takes a string as text.
    pub fn new(
        spots: impl Iterator<Item = &'s Spot>,
        field: &Field,
        notation: Notation,
        empty_is_null: bool,
    ) -> Feature<'s> {
        let form = match Type::of(field) {
            Some(Type::Untyped) => Form::Spelled { json: false },
            _ => Form::Own,
        };
        let lens = Lens { notation, ..Lens::new(&form) };
        let (mut cells, mut by_spelling) = (Vec::new(), HashMap::new());
        let codes = Vec::from_iter(spots.map(|spot| {
            let cell = match spot.cell()? {
                Cell::Text(text) if empty_is_null && text.is_empty() => Cell::Null,
                cell => cell,
            };
            Some(*by_spelling.entry(Spelling::of(&cell)).or_insert_with(|| {
                cells.push(cell);
                cells.len() as u32 - 1
            }))
        }));

        let values = cells.iter().map(|cell| lens.value(cell.clone(), &mut Evidence::default()));
        let mut values = Vec::from_iter(values.enumerate());
        let count = |is_one: fn(&Value) -> bool| values.iter().filter(|(_, it)| is_one(it)).count();
        let [is_a_time, is_a_number]: [fn(&Value) -> bool; 2] =
            [|it| matches!(it, Value::Instant(_)), |it| matches!(it, Value::Number(_))];
        let is_of_times = count(is_a_time) > count(is_a_number);
        values.retain(|(_, value)| if is_of_times { is_a_time(value) } else { is_a_number(value) });
        values.sort_by_cached_key(|(_, value)| {
            let mut encoded = Vec::new();
            value.encode(&mut encoded);
            encoded
        });
        let (mut ranks, mut ordered) = (vec![None; cells.len()], Vec::new());
        for (code, value) in values {
            if ordered.last() != Some(&value) {
                ordered.push(value);
            }
            ranks[code] = Some(ordered.len() as u32 - 1);
        }
        Feature {
            coded: Coded { codes, ranks, rank_count: ordered.len(), is_of_times },
            cells,
            ordered,
        }
    }

    /// Whether it is free text, or an id with no order.
    pub fn never_repeats(&self) -> bool {
        let mut counts = vec![0; self.cells.len()];
        self.coded.codes.iter().flatten().for_each(|&code| counts[code as usize] += 1);
        2 * self.ordered.len() < self.cells.len().max(1)
            && counts.iter().all(|&count| count <= 2)
            && !self.cells.contains(&Cell::Null)
    }

    /// Gives the test back, widened to whole days or hours where that takes in few more rows.
    pub fn write_filter(&self, column: &str, test: Test, filter: &mut Vec<Condition>) -> Test {
        let condition = |operator, value: Option<Json>| Condition {
            column: column.to_owned(),
            operator,
            values: value.into_iter().collect(),
        };
        let (low, high) = match test {
            Test::Range(low, high) => (low as usize, high as usize),
            Test::Is(code) => {
                let value = Some(self.cells[code as usize].to_json()).filter(|it| !it.is_null());
                let operator = if value.is_some() { Operator::Equal } else { Operator::IsNull };
                filter.push(condition(operator, value));
                return test;
            }
        };
        let json = |value: &Value| match value {
            Value::Number(exact) => number(exact).into(),
            Value::Instant(nanos) => Cell::of_an_instant(*nanos).to_json(),
            _ => Json::Null,
        };
        let (mut from, mut up_to) = (json(&self.ordered[low]), json(&self.ordered[high]));
        let (mut ranks, mut operator) = (low..high + 1, Operator::LessOrEqual);
        if let (&Value::Instant(first), &Value::Instant(last)) =
            (&self.ordered[low], &self.ordered[high])
            && (first % NANOS_PER_DAY != 0 || last % NANOS_PER_DAY != 0)
        {
            let rank_of = |time| self.ordered.partition_point(|it| *it < Value::Instant(time));
            let slack = 1 + ranks.len() / 50;
            for unit in [NANOS_PER_DAY / 24, NANOS_PER_DAY] {
                let [start, end] = [first, last + unit].map(|time| time - time.rem_euclid(unit));
                if low - rank_of(start) <= slack {
                    (from, ranks.start) = (json(&Value::Instant(start)), rank_of(start));
                }
                if rank_of(end) - (high + 1) <= slack {
                    (up_to, ranks.end) = (json(&Value::Instant(end)), rank_of(end));
                    operator = Operator::Less;
                }
            }
        }
        // An end that no row lies beyond says nothing.
        let (has_a_start, has_an_end) = (ranks.start > 0, ranks.end < self.ordered.len());
        let from =
            (has_a_start || !has_an_end).then(|| condition(Operator::GreaterOrEqual, Some(from)));
        let up_to = has_an_end.then(|| condition(operator, Some(up_to)));
        filter.extend(from.into_iter().chain(up_to));
        Test::Range(ranks.start as u32, ranks.end as u32 - 1)
    }
}

/// What tells two cells of one column apart.
#[derive(PartialEq, Eq, Hash)]
enum Spelling {
    Null,
    Bits(i128),
    Text(String),
}

impl Spelling {
    fn of(cell: &Cell) -> Spelling {
        match *cell {
            Cell::Null => Spelling::Null,
            Cell::Float(float, _) => Spelling::Bits((float + 0.0).to_bits().into()),
            Cell::Date(days) => Spelling::Bits(i128::from(days) * NANOS_PER_DAY),
            Cell::Timestamp { nanos, .. } => Spelling::Bits(nanos),
            _ => Spelling::Text(cell.to_text().into_owned()),
        }
    }
}
