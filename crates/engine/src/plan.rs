//! The rules, resolved against the two schemas: for each compared column, how it is seen.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, TimeUnit};

use crate::batch::Batch;
use crate::kernels::Cells;
use crate::pairing::{Paired, Pairing};
use crate::value::{Form, Lens};
use crate::view::View;
use crate::*;

pub(crate) struct Plan {
    pub mode: Mode,
    /// The keys, then the other compared columns in A's order. In a set, every column is a key.
    pub pairs: Vec<Pair>,
    key_count: usize,
    /// For each of the pairing's columns, its position in `pairs`.
    places: Vec<Option<usize>>,
}

/// A compared column. One side's is missing only under [`OnSchemaMismatch::Differ`].
#[derive(Clone)]
pub(crate) struct Pair {
    pub name: String,
    pub columns: [Option<Column>; 2],
    pub form: Form,
    pub leniency: Leniency,
    pub is_key: bool,
    pub hashing: Hashing,
    /// Whether the columns have been read from end to end for their notations.
    pub surveyed: bool,
    /// Whether they have been for two spellings of one value.
    pub spellings_known: bool,
    declared: Option<Declared>,
    empty_is_null: bool,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub index: usize,
    pub field: Field,
    /// What its source calls it, before `rename`.
    pub own_name: String,
    pub notation: Notation,
}

/// What of a cell goes into its row's fingerprint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hashing {
    Value,
    /// Between untyped columns, the same text is the same value, and needs no parsing.
    Text,
    /// Unless their notations differ: then both must agree.
    TextAndValue,
}

impl Plan {
    /// `None` if the schemas are not to be compared.
    pub fn new(
        pairing: &Pairing,
        schema: &SchemaDiff,
        views: &[View; 2],
        rules: &Rules,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Plan>> {
        let keys = match &rules.mode {
            Mode::Join(on) => {
                on.iter().map(|name| pairing.find(name, "on")).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };
        let leniencies = by_column(pairing, &rules.column_rules, "column_rules")?;
        let types = by_column(pairing, &rules.types, "types")?;

        let nothing_shared = schema.common.is_empty() && schema.type_mismatches.is_empty();
        let refused = match rules.on_schema_mismatch {
            OnSchemaMismatch::CompareShared => nothing_shared,
            OnSchemaMismatch::Refuse => true,
            OnSchemaMismatch::Differ => false,
        };
        if rules.mode == Mode::Schema || refused && !schema.is_identical() {
            return Ok(None);
        }
        check_keys(pairing, &keys, views)?;

        let differ = rules.on_schema_mismatch == OnSchemaMismatch::Differ;
        let others = pairing.columns.iter().enumerate().filter(|(at, column)| {
            !keys.contains(at) && !column.ignored && (differ || column.is_shared())
        });
        let in_a_set = matches!(rules.mode, Mode::Set | Mode::DistinctSet);
        let compared = Vec::from_iter(keys.iter().copied().chain(others.map(|(at, _)| at)));
        let mut places = vec![None; pairing.columns.len()];
        compared.iter().enumerate().for_each(|(place, &at)| places[at] = Some(place));
        let pairs: Vec<Pair> = (compared.into_iter())
            .map(|at| {
                let leniency = leniencies.get(&at).copied().unwrap_or(&rules.leniency).clone();
                let mut pair = Pair::new(pairing, &pairing.columns[at], views, leniency);
                pair.is_key = in_a_set || keys.contains(&at);
                pair.empty_is_null = rules.null_equals_empty;
                if let Some(&&declared) = types.get(&at) {
                    pair.declare(declared, warnings);
                }
                pair
            })
            .collect();
        let key_count = pairs.iter().filter(|pair| pair.is_key).count();
        Ok(Some(Plan { mode: rules.mode.clone(), pairs, key_count, places }))
    }

    pub fn keys(&self) -> &[Pair] {
        &self.pairs[..self.key_count]
    }

    pub fn values(&self) -> &[Pair] {
        &self.pairs[self.key_count..]
    }

    /// The position among the `values` of the pairing's column `at`.
    pub fn among_values(&self, at: usize) -> Option<usize> {
        self.places[at]?.checked_sub(self.key_count)
    }

    /// The pairing's column `at`, whether or not it is compared.
    pub fn pair_at(&self, at: usize, pairing: &Pairing, views: &[View; 2], rules: &Rules) -> Pair {
        match self.places[at] {
            Some(place) => self.pairs[place].clone(),
            None => Pair {
                empty_is_null: rules.null_equals_empty,
                ..Pair::new(pairing, &pairing.columns[at], views, rules.leniency.clone())
            },
        }
    }

    /// The positions in `pairs` of those for which `wanted` holds.
    pub fn positions(&self, wanted: impl Fn(&Pair) -> bool) -> Vec<usize> {
        (0..self.pairs.len()).filter(|&at| wanted(&self.pairs[at])).collect()
    }
}

/// The columns that `pairs` have on one side.
pub(crate) fn columns_of<'p>(
    pairs: impl IntoIterator<Item = &'p Pair>,
    side: SideId,
) -> Vec<usize> {
    pairs.into_iter().filter_map(|pair| Some(pair.columns[side].as_ref()?.index)).collect()
}

fn by_column<'r, T>(
    pairing: &Pairing,
    named: &'r [(String, T)],
    field: &str,
) -> Result<HashMap<usize, &'r T>> {
    named.iter().map(|(name, rule)| Ok((pairing.find(name, field)?, rule))).collect()
}

fn check_keys(pairing: &Pairing, keys: &[usize], views: &[View; 2]) -> Result<()> {
    for (nth, &key) in keys.iter().enumerate() {
        let column = &pairing.columns[key];
        let name = pairing.name(column);
        if let Some(side) = [A, B].into_iter().find(|&side| column.positions[side].is_none()) {
            let there = views[side].schema.fields().iter().map(|field| field.name().as_str());
            return Err(names::not_found(name, "on", there).at(views[side].side));
        }
        if column.ignored || keys[..nth].contains(&key) {
            let detail =
                format_args!("the key {name:?} must be named once, and not in `ignore_columns`");
            return Err(ErrorKind::InvalidRequest.error(detail));
        }
    }
    Ok(())
}

impl Pair {
    fn new(pairing: &Pairing, paired: &Paired, views: &[View; 2], leniency: Leniency) -> Pair {
        let mut pair = Pair {
            name: pairing.name(paired).to_owned(),
            columns: [A, B].map(|side| {
                let (index, view) = (paired.positions[side]?, &views[side]);
                Some(Column {
                    index,
                    field: view.schema.field(index).clone(),
                    own_name: view.own_names[index].clone(),
                    notation: view.notation_of(index),
                })
            }),
            form: Form::Own,
            leniency,
            is_key: false,
            hashing: Hashing::Value,
            surveyed: false,
            spellings_known: false,
            declared: None,
            empty_is_null: false,
        };
        pair.choose_form();
        pair
    }

    fn declare(&mut self, declared: Declared, warnings: &mut Vec<Warning>) {
        if self.types().contains(&Some(Type::Untyped)) {
            self.declared = Some(declared);
            self.choose_form();
        } else {
            let detail = format!("`types` names {:?}, which has a type on both sides.", self.name);
            warnings.push(Warning { code: "types_unused", detail });
        }
    }

    fn choose_form(&mut self) {
        let as_declared = |column: &Column| {
            self.declared
                .filter(|_| column.is_untyped())
                .map_or(column.field.clone(), Declared::field)
        };
        let fields = self.columns.each_ref().map(|column| column.as_ref().map(as_declared));
        let [Some(a), Some(b)] = fields else { return };
        self.form = Form::between(&a, &b);
        self.hashing = if self.is_spelled() { Hashing::Text } else { Hashing::Value };
        // True is 1 and nothing else, however near.
        if [a, b].iter().any(|field| Type::of(field) == Some(Type::Boolean)) {
            self.leniency = Leniency { fold: self.leniency.fold, ..Leniency::default() };
        }
    }

    pub fn types(&self) -> [Option<Type>; 2] {
        self.columns.each_ref().map(|column| Type::of(&column.as_ref()?.field))
    }

    /// Untyped on both sides, so that different texts may be one value.
    pub fn is_spelled(&self) -> bool {
        matches!(self.form, Form::Spelled { .. })
    }

    /// Whether reading the columns from end to end could change how their cells are read.
    pub fn awaits_survey(&self) -> bool {
        !self.surveyed && self.form.heeds_notation() && self.types().contains(&Some(Type::Untyped))
    }

    /// Whether cells whose fingerprints differ are changed, with no need to look at them.
    pub fn fingerprints_decide(&self) -> bool {
        !self.is_spelled() && self.leniency.is_strict() && self.types().iter().all(Option::is_some)
    }

    /// Whether an option makes some different values one key.
    pub fn is_loosened(&self) -> bool {
        // Every field is named, so that a new option does not compile until it is answered for.
        let Lens { form: _, declared, notation: _, fold, empty_is_null } = self.lens(A);
        let folds = fold != Fold::default();
        match self.types()[A] {
            Some(Type::Text) => folds || empty_is_null,
            Some(Type::Binary) => empty_is_null,
            Some(Type::Json | Type::List | Type::Struct | Type::Map) => folds,
            Some(Type::Untyped) | None => folds || declared.is_some(),
            Some(
                Type::Integer
                | Type::Decimal
                | Type::Float
                | Type::Boolean
                | Type::Date
                | Type::Time
                | Type::Timestamp
                | Type::Timestamptz
                | Type::Interval
                | Type::Uuid,
            ) => false,
        }
    }

    /// Shows the value that makes cells equal. Only for a key does that overlook case and spaces.
    pub fn lens(&self, side: SideId) -> Lens<'_> {
        let lenient = self.lenient_lens(side);
        Lens { fold: if self.is_key { lenient.fold } else { Fold::default() }, ..lenient }
    }

    pub fn lenient_lens(&self, side: SideId) -> Lens<'_> {
        Lens {
            form: &self.form,
            declared: self.declared,
            notation: self.columns[side].as_ref().map(|column| column.notation).unwrap_or_default(),
            fold: self.leniency.fold,
            empty_is_null: self.empty_is_null,
        }
    }

    /// Shows an untyped cell as it is written.
    pub fn text_lens(&self, side: SideId) -> Lens<'_> {
        Lens { form: &Form::Text, ..self.lens(side) }
    }
}

impl Declared {
    /// A column of such a type.
    pub(crate) fn field(self) -> Field {
        let data_type = match self {
            Declared::Text => DataType::Utf8,
            Declared::Number => DataType::Int64,
            Declared::Boolean => DataType::Boolean,
            Declared::Instant => DataType::Timestamp(TimeUnit::Nanosecond, None),
        };
        Field::new("", data_type, true)
    }
}

impl Column {
    pub fn cells<'a>(&'a self, batch: &'a Batch, lens: Lens<'a>) -> Cells<'a> {
        Cells { array: batch.column(self.index), field: &self.field, lens }
    }

    pub fn is_untyped(&self) -> bool {
        Type::of(&self.field) == Some(Type::Untyped)
    }
}
