//! From a cell to its value, under the rules of one pair of columns.

use std::borrow::Cow;

use bigdecimal::{One, Zero};

use super::canonical::Value;
use super::cell::Cell;
use super::float::Width;
use super::form::Form;
use super::interval::{Interval, read_interval};
use super::notation::{Evidence, Notation};
use super::number::{Numeral, read_non_finite};
use super::time::*;
use super::written::without_idle_zeros;
use crate::Declared;

/// The differences of text that are overlooked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fold {
    pub case: bool,
    pub spaces: bool,
}

impl Fold {
    pub(crate) fn apply(self, mut text: Cow<'_, str>) -> Cow<'_, str> {
        if self.spaces && text.contains(char::is_whitespace) {
            text = text.split_whitespace().collect::<Vec<_>>().join(" ").into();
        }
        match (self.case, text.is_ascii()) {
            (false, _) => text,
            (true, true) => text.to_ascii_lowercase().into(),
            (true, false) => caseless::default_case_fold_str(&text).into(),
        }
    }
}

/// How one side of a pair of columns is seen.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lens<'f> {
    pub form: &'f Form,
    pub declared: Option<Declared>,
    pub notation: Notation,
    pub fold: Fold,
    pub empty_is_null: bool,
}

impl<'f> Lens<'f> {
    pub fn new(form: &'f Form) -> Lens<'f> {
        Lens {
            form,
            declared: None,
            notation: Notation::default(),
            fold: Fold::default(),
            empty_is_null: false,
        }
    }

    /// The cell's value. Notes in `evidence` what its spelling tells about its column.
    pub fn value<'a>(&self, cell: Cell<'a>, evidence: &mut Evidence) -> Value<'a> {
        let cell = match (cell, self.form) {
            (Cell::Json(json), Form::Text) => Cell::Text(as_written(json)),
            (Cell::Json(json), _) => match Cell::parse_json(json) {
                // Parsed already, so the string must not be parsed again.
                Some(Cell::Text(text)) if *self.form == Form::Json => return self.text(text),
                Some(Cell::Null) => return Value::JsonNull,
                Some(cell) => cell,
                None => return Value::Malformed(json.to_owned()),
            },
            (cell, _) => cell,
        };
        match cell {
            Cell::Null => Value::Null,
            Cell::Json(_) => unreachable!("documents are parsed above"),
            Cell::Text(text) => self.read(text, evidence),
            Cell::Boolean(value) => match self.form {
                Form::Exact { .. } | Form::Float(_) => Value::Number(u8::from(value).into()),
                _ => Value::Boolean(value),
            },
            Cell::Number(number) => match self.form {
                Form::Float(width) => Value::Number(
                    width.spelled_by(&number).map_or(number, |float| width.shortest(float)),
                ),
                Form::Boolean if number.is_zero() || number.is_one() => {
                    Value::Boolean(number.is_one())
                }
                _ => Value::Number(number),
            },
            Cell::Float(float, own) => self.float(float, own),
            Cell::Date(days) => Value::Instant(i128::from(days) * NANOS_PER_DAY),
            Cell::Timestamp { nanos, .. } => Value::Instant(nanos),
            Cell::Time(nanos) => Value::Time(nanos),
            Cell::Interval(Interval { months, days, nanos }) => Value::Interval(match self.form {
                Form::Interval { fixed_days: true } => {
                    Interval { months, days: 0, nanos: nanos + i128::from(days) * NANOS_PER_DAY }
                }
                _ => Interval { months, days, nanos },
            }),
            Cell::Binary(bytes) if bytes.is_empty() && *self.form == Form::Binary => {
                if self.empty_is_null { Value::Null } else { Value::Binary(bytes) }
            }
            Cell::Binary(bytes) => Value::Binary(bytes),
            Cell::Uuid(bytes) => Value::Binary(bytes.to_vec().into()),
            Cell::List(items) => {
                let lens = self.within(self.form.of_items());
                Value::List(items.into_iter().map(|item| lens.inner_value(item)).collect())
            }
            Cell::Object(members) => self.object(members),
        }
    }

    fn float(&self, float: f64, own: Width) -> Value<'static> {
        match (float, self.form) {
            (f64::INFINITY, _) => Value::Infinity,
            (f64::NEG_INFINITY, _) => Value::NegativeInfinity,
            _ if float.is_nan() => Value::NaN,
            (_, Form::Float(width)) if width.holds(float) => Value::Number(width.shortest(float)),
            _ => Value::Number(own.shortest(float)),
        }
    }

    fn object<'a>(&self, members: Vec<(Cell<'a>, Cell<'a>)>) -> Value<'a> {
        let member = |(mut key, value): (Cell<'a>, Cell<'a>)| {
            let mut form = self.form.of_member(None);
            if let Cell::Text(name) = &mut key {
                form = self.form.of_member(Some(name));
                if let Some(compared) = self.form.compared_name(name).filter(|it| it != name) {
                    *name = compared.to_owned().into();
                }
            }
            (Lens::new(self.form.of_keys()).inner_value(key), self.within(form).inner_value(value))
        };
        let mut members: Vec<_> = members.into_iter().map(member).collect();
        // JSON's writers may leave out a field that is NULL, and a struct has no other way to lack one.
        for (name, _) in self.form.fields() {
            if !members.iter().any(|(key, _)| matches!(key, Value::Text(key) if key == name)) {
                members.push((Value::Text(name.to_owned().into()), Value::Null));
            }
        }
        // The values of a repeated name stay in their order, since most readers take the last.
        members.sort_by(|(a, _), (b, _)| a.cmp(b));
        Value::Object(members)
    }

    /// The lens for what a list or an object holds.
    pub fn within(&self, form: &'f Form) -> Lens<'f> {
        Lens { fold: self.fold, ..Lens::new(form) }
    }

    /// What lies inside a cell shows nothing about the column.
    pub fn inner_value<'a>(&self, cell: Cell<'a>) -> Value<'a> {
        self.value(cell, &mut Evidence::default())
    }

    /// Text as the form's type, or else as text.
    fn read<'a>(&self, text: Cow<'a, str>, evidence: &mut Evidence) -> Value<'a> {
        let trimmed = if self.fold.spaces { text.trim() } else { &text };
        if trimmed.is_empty() && self.empty_is_null {
            return Value::Null;
        }
        let declared = match self.declared {
            Some(Declared::Number) => self.number(trimmed, true, evidence),
            Some(Declared::Boolean) => boolean(trimmed).map(Cell::Boolean),
            Some(Declared::Instant) => self.instant(trimmed, evidence),
            Some(Declared::Text) | None => None,
        };
        match declared.or_else(|| self.parse(trimmed, evidence)) {
            Some(Cell::Null) => Value::JsonNull,
            Some(Cell::Text(string)) => self.text(string),
            Some(cell) => self.value(cell, evidence),
            None if *self.form == Form::Json => Value::Malformed(text.into_owned()),
            None => self.text(text),
        }
    }

    fn text<'a>(&self, text: Cow<'a, str>) -> Value<'a> {
        Value::Text(self.fold.apply(text))
    }

    fn parse(&self, text: &str, evidence: &mut Evidence) -> Option<Cell<'static>> {
        match self.form {
            Form::Own | Form::Text => None,
            Form::Spelled { json } => {
                let cell = self.spelled(text, evidence);
                cell.or_else(|| {
                    (*json && text.starts_with(['[', '{'])).then(|| Cell::parse_json(text))?
                })
            }
            Form::Exact { .. } | Form::Float(_) => self.number(text, false, evidence),
            Form::Boolean => boolean(text).map(Cell::Boolean),
            Form::Instant => (self.instant(text, evidence)).or_else(|| {
                read_endless(text).map(|nanos| Cell::Timestamp { nanos, zoned: false })
            }),
            // MySQL's times outside a day are text, on either side.
            Form::Time => read_zoned_time(text).map(Cell::Time).or_else(|| {
                text.contains(':').then(|| Cell::Text(without_idle_zeros(text).to_owned().into()))
            }),
            Form::Interval { .. } => read_interval(text).map(Cell::Interval),
            Form::Binary => {
                let escaped = text.strip_prefix("\\x").and_then(|it| hex::decode(it).ok());
                Some(Cell::Binary(escaped.unwrap_or_else(|| text.into()).into()))
            }
            Form::Uuid => uuid(text).map(Cell::Uuid),
            Form::Json | Form::List(_) | Form::Struct(_) | Form::Map(_) => Cell::parse_json(text),
        }
    }

    /// With no type to go by, only what is plainly a value is one: not `yes`, and not `NaN`.
    fn spelled(&self, text: &str, evidence: &mut Evidence) -> Option<Cell<'static>> {
        (self.finite_number(text, false, evidence))
            .or_else(|| self.instant(text, evidence))
            .or_else(|| read_time(text).map(Cell::Time))
            .or_else(|| plain_boolean(text).map(Cell::Boolean))
    }

    fn number(&self, text: &str, declared: bool, evidence: &mut Evidence) -> Option<Cell<'static>> {
        (self.finite_number(text, declared, evidence))
            .or_else(|| {
                let numeral =
                    Numeral::read_a_debit(text, self.notation.decimal, declared, evidence);
                numeral?.to_decimal().map(Cell::Number)
            })
            .or_else(|| read_non_finite(text).map(|float| Cell::Float(float, Width::Double)))
    }

    fn finite_number(
        &self,
        text: &str,
        declared: bool,
        evidence: &mut Evidence,
    ) -> Option<Cell<'static>> {
        Numeral::read(text, self.notation.decimal, declared, evidence)?
            .to_decimal()
            .map(Cell::Number)
    }

    fn instant(&self, text: &str, evidence: &mut Evidence) -> Option<Cell<'static>> {
        let nanos = read_instant(text, self.notation.day_first, evidence)?;
        Some(Cell::Timestamp { nanos, zoned: false })
    }
}

/// A JSON string's content, or any other JSON value as it stands.
pub(crate) fn as_written(json: &str) -> Cow<'_, str> {
    let content = json.starts_with('"').then(|| serde_json::from_str::<String>(json).ok());
    content.flatten().map_or(json.into(), Cow::Owned)
}

pub(super) fn plain_boolean(text: &str) -> Option<bool> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    (among(["true", "t", "yes", "y", "1"]).then_some(true))
        .or_else(|| among(["false", "f", "no", "n", "0"]).then_some(false))
}

/// In one run of digits, as bytes are written too, or in the usual five.
pub(super) fn uuid(text: &str) -> Option<[u8; 16]> {
    let text = text.strip_prefix("\\x").unwrap_or(text).as_bytes();
    if text.len() != 36 || [8, 13, 18, 23].iter().any(|&at| text[at] != b'-') {
        return hex::FromHex::from_hex(text).ok();
    }
    let mut digits = [0; 32];
    for (dashes, group) in [0..8, 8..12, 12..16, 16..20, 20..32].into_iter().enumerate() {
        digits[group.clone()].copy_from_slice(&text[group.start + dashes..group.end + dashes]);
    }
    hex::FromHex::from_hex(digits).ok()
}
