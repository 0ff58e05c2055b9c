//! The names that go with listed rows.

use std::collections::{BTreeMap, HashMap, HashSet};

use diffgate_engine::{
    A, B, Fold, KeyReading, Notation, Report, Rows, SideId, Type, declared_digits,
};
use serde::{Deserialize, Serialize};

use super::Column;
use crate::request::DecimalMark;

/// Stored with the rows, so a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    /// Each side's columns, in the order of its batches. A pair goes by A's name.
    pub columns: [Vec<Column>; 2],
    /// The same columns' types as Arrow writes them, for an export that has no row to show them.
    pub arrow_types: [Vec<String>; 2],
    pub keys: Vec<String>,
    /// The columns that a changed row's positions refer to.
    pub compared: Vec<String>,
    /// Whether each side's rows came in no order, so that their numbers mean nothing.
    #[serde(default)]
    pub unordered: [bool; 2],
    /// For each side, by position, the names that its source has instead of those in `columns`.
    #[serde(default)]
    own_names: [BTreeMap<usize, String>; 2],
    /// Likewise, the precision and scale of the decimals that are kept as text.
    #[serde(default)]
    pub declared_digits: [BTreeMap<usize, (u8, i8)>; 2],
    /// Under the names in `columns`. `None` in a layout of the first release.
    #[serde(default)]
    pub redacted: Option<Vec<String>>,
    /// For each kind, the exact count of excused rows, if the request excuses any.
    #[serde(default)]
    pub excused: Option<[u64; 3]>,
    /// For each of the `keys`. Empty in a layout of the first release.
    #[serde(default)]
    key_readings: Vec<StoredReading>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct StoredReading {
    read_as: String,
    ignore_case: bool,
    ignore_spaces: bool,
    day_first: Option<bool>,
    decimal: Option<DecimalMark>,
}

impl Layout {
    pub(crate) fn new(report: &Report, unordered: [bool; 2]) -> Layout {
        let mut columns = report.schemas.each_ref().map(|schema| {
            let column = |field: &arrow_schema::FieldRef| Column {
                name: field.name().clone(),
                r#type: Type::of(field).unwrap_or(Type::Untyped).to_string(),
            };
            schema.fields().iter().map(column).collect::<Vec<_>>()
        });
        let pairs: HashMap<_, _> =
            report.schema.paired_names.iter().map(|names| (&names[B], &names[A])).collect();
        let mut taken: HashSet<_> = pairs.values().map(|&name| name.clone()).collect();
        for column in &mut columns[B] {
            match pairs.get(&column.name) {
                Some(&in_a) => column.name = in_a.clone(),
                // Matched by position, B's surplus column can have the name of a pair.
                None => {
                    while !taken.insert(column.name.clone()) {
                        column.name.push_str("_b");
                    }
                }
            }
        }
        let compared = report.counts.iter().flat_map(|counts| &counts.columns);
        let own_names = [A, B].map(|side| {
            let names = report.own_names[side].iter().cloned().enumerate();
            names.filter(|(at, name)| *name != columns[side][*at].name).collect()
        });
        let redacted = [A, B].into_iter().flat_map(|side| {
            let columns = report.schemas[side].fields().iter().zip(&columns[side]);
            let redacted =
                columns.filter(move |(field, _)| report.redacted[side].contains(field.name()));
            redacted.map(|(_, column)| column.name.clone())
        });
        let stored = |KeyReading { read_as, fold, notation }: &KeyReading| StoredReading {
            read_as: read_as.to_string(),
            ignore_case: fold.case,
            ignore_spaces: fold.spaces,
            day_first: notation.day_first,
            decimal: notation.decimal.map(Into::into),
        };
        Layout {
            own_names,
            declared_digits: report.schemas.each_ref().map(|schema| {
                let fields = schema.fields().iter().enumerate();
                fields.filter_map(|(at, field)| Some((at, declared_digits(field)?))).collect()
            }),
            redacted: Some(redacted.collect()),
            excused: report.excused.as_ref().map(|it| it.by_kind),
            key_readings: report.key_readings.iter().map(stored).collect(),
            columns,
            arrow_types: report.schemas.each_ref().map(|schema| {
                schema.fields().iter().map(|field| field.data_type().to_string()).collect()
            }),
            keys: report.schema.keys.clone(),
            compared: compared.map(|column| column.name.clone()).collect(),
            unordered,
        }
    }

    pub fn position(&self, side: SideId, name: &str) -> Option<usize> {
        self.columns[side].iter().position(|column| column.name == name)
    }

    /// What a side's source calls its column `at`.
    pub fn own_name(&self, side: SideId, at: usize) -> &str {
        self.own_names[side].get(&at).unwrap_or(&self.columns[side][at].name)
    }

    /// For each of the `keys`. Where that was not stored, it goes by the columns' types.
    pub fn key_readings(&self) -> Vec<KeyReading> {
        let by_type = |name: &String| {
            let of = |side| Type::named(&self.columns[side][self.position(side, name)?].r#type);
            let typed = [A, B]
                .into_iter()
                .filter_map(of)
                .find(|it| ![Type::Text, Type::Untyped].contains(it));
            let (fold, notation) = Default::default();
            KeyReading { read_as: typed.unwrap_or(Type::Text), fold, notation }
        };
        let stored = |it: &StoredReading| KeyReading {
            read_as: Type::named(&it.read_as).unwrap_or(Type::Text),
            fold: Fold { case: it.ignore_case, spaces: it.ignore_spaces },
            notation: Notation { day_first: it.day_first, decimal: it.decimal.map(Into::into) },
        };
        match self.key_readings.is_empty() {
            true => self.keys.iter().map(by_type).collect(),
            false => self.key_readings.iter().map(stored).collect(),
        }
    }

    pub fn row_numbers(&self, rows: &Rows, row: usize) -> [Option<u64>; 2] {
        [A, B].map(|side| {
            Some(rows.sides[side].as_ref().filter(|_| !self.unordered[side])?.numbers[row])
        })
    }

    pub fn changed_names(&self, positions: &[u32]) -> Vec<String> {
        positions.iter().filter_map(|&at| self.compared.get(at as usize).cloned()).collect()
    }
}
