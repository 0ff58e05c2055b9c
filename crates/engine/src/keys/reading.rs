//! Keys that a caller names, to accept their rows or to look one up.
//!
//! They are read as the rows' own keys were, so `7` names a `7.0` just where those two match.

use std::hash::Hasher;

use arrow_array::RecordBatch;
use twox_hash::XxHash64;

use crate::batch::Batch;
use crate::kernels::Cells;
use crate::plan::{Hashing, Pair};
use crate::value::{Evidence, Form, Lens, Value};
use crate::{A, B, Cell, Declared, Fold, Notation, SideId, Type};

/// How the values of one key column were matched. It is stored with a result.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyReading {
    /// `Text` is as written, and `Untyped` is whatever the text spells.
    pub read_as: Type,
    pub fold: Fold,
    /// For what is not spelled plainly.
    pub notation: Notation,
}

/// A key column, as far as a [`KeyReading`] can tell it.
pub(crate) struct KeyColumn<'p> {
    pub pair: &'p Pair,
    pub reading: KeyReading,
    pub form: Form,
}

impl KeyReading {
    /// The same for a key that is given as `texts`, and for its rows. Empty text names NULL too.
    ///
    /// Digests are stored, so neither the hash nor `Value::encode` may change.
    pub fn digest(readings: &[KeyReading], texts: &[String]) -> u64 {
        let values = (readings.iter().zip(texts))
            .map(|(reading, text)| reading.value(&reading.form(), Cell::Text(text.into()), true));
        digest(values, &mut Vec::new())
    }

    /// Whether `text` surely has the digest of a key that a result shows so. A date BC, for one, is
    /// shown but not read.
    pub fn reads(&self, text: &str) -> bool {
        match self.form() {
            Form::Json => false,
            form @ (Form::Instant | Form::Time | Form::Interval { .. }) => {
                !matches!(self.value(&form, Cell::Text(text.into()), true), Value::Text(_))
            }
            _ => true,
        }
    }

    /// For rows that were stored without their digests. `batch` has the key's columns.
    pub fn digests(readings: &[KeyReading], batch: &RecordBatch) -> Vec<u64> {
        let forms = Vec::from_iter(readings.iter().map(KeyReading::form));
        let columns = (0..readings.len()).map(|at| Cells {
            array: batch.column(at),
            field: batch.schema_ref().field(at),
            lens: Lens { notation: readings[at].notation, ..readings[at].lens(&forms[at], true) },
        });
        digests_of(&Vec::from_iter(columns), batch.num_rows())
    }

    fn form(&self) -> Form {
        match self.read_as {
            Type::Text => Form::Text,
            Type::Untyped => Form::Spelled { json: true },
            Type::Integer | Type::Decimal | Type::Float => Form::Exact { scale: 0 },
            Type::Boolean => Form::Boolean,
            Type::Date | Type::Timestamp | Type::Timestamptz => Form::Instant,
            Type::Time => Form::Time,
            Type::Interval => Form::Interval { fixed_days: true },
            Type::Binary => Form::Binary,
            Type::Uuid => Form::Uuid,
            Type::Json | Type::List | Type::Struct | Type::Map => Form::Json,
        }
    }

    fn lens<'f>(&self, form: &'f Form, empty_is_null: bool) -> Lens<'f> {
        Lens { fold: self.fold, empty_is_null, ..Lens::new(form) }
    }

    fn value<'a>(&self, form: &Form, cell: Cell<'a>, empty_is_null: bool) -> Value<'a> {
        // A result shows bytes as bare hex, which no column does.
        let hex =
            (*form == Form::Binary).then(|| hex::decode(cell.to_text().trim_matches('"')).ok());
        let cell = match hex.flatten() {
            Some(bytes) if cell != Cell::Null => Cell::Binary(bytes.into()),
            _ => cell,
        };
        let declared = matches!(form, Form::Exact { .. }).then_some(Declared::Number);
        let lens = Lens { declared, ..self.lens(form, empty_is_null) };
        match lens.value(cell.clone(), &mut Evidence::default()) {
            Value::Text(_) => {
                Lens { notation: self.notation, ..lens }.value(cell, &mut Evidence::default())
            }
            value => value,
        }
    }
}

impl<'p> KeyColumn<'p> {
    pub fn new(pair: &'p Pair) -> KeyColumn<'p> {
        let both_are = |of: Type| pair.types() == [Some(of); 2];
        let read_as = match pair.form {
            _ if pair.hashing != Hashing::Value => Type::Text,
            Form::Own if both_are(Type::Binary) => Type::Binary,
            Form::Own if both_are(Type::Untyped) => Type::Text,
            Form::Text => Type::Text,
            Form::Own | Form::Spelled { .. } => Type::Untyped,
            Form::Exact { .. } | Form::Float(_) => Type::Decimal,
            Form::Boolean => Type::Boolean,
            Form::Instant => Type::Timestamp,
            Form::Time => Type::Time,
            Form::Interval { .. } => Type::Interval,
            Form::Binary => Type::Binary,
            Form::Uuid => Type::Uuid,
            Form::Json | Form::List(_) | Form::Struct(_) | Form::Map(_) => Type::Json,
        };
        let [a, b] = [A, B].map(|side| pair.lens(side));
        let reading = KeyReading { read_as, fold: a.fold, notation: a.notation.or(b.notation) };
        KeyColumn { pair, form: reading.form(), reading }
    }

    /// That of a cell which the caller has given.
    pub fn named_value<'a>(&self, cell: Cell<'a>) -> Value<'a> {
        self.reading.value(&self.form, cell, self.pair.lens(A).empty_is_null)
    }

    pub fn cells<'a>(&'a self, side: SideId, batch: &'a Batch) -> Option<Cells<'a>> {
        let lens = Lens { form: &self.form, ..self.pair.lens(side) };
        Some(self.pair.columns[side].as_ref()?.cells(batch, lens))
    }
}

/// Each row's [`KeyReading::digest`].
pub(crate) fn digests(keys: &[Pair], side: SideId, batch: &Batch) -> Vec<u64> {
    let keys = Vec::from_iter(keys.iter().map(KeyColumn::new));
    let columns = (keys.iter().filter_map(|key| key.cells(side, batch)))
        .map(|cells| Cells { lens: Lens { empty_is_null: true, ..cells.lens }, ..cells });
    digests_of(&Vec::from_iter(columns), batch.rows)
}

fn digests_of(columns: &[Cells], rows: usize) -> Vec<u64> {
    let values = |row| columns.iter().map(move |cells| cells.value(row, &mut Evidence::default()));
    let mut room = Vec::new();
    (0..rows).map(|row| digest(values(row), &mut room)).collect()
}

fn digest<'a>(values: impl Iterator<Item = Value<'a>>, room: &mut Vec<u8>) -> u64 {
    room.clear();
    values.for_each(|value| value.encode(room));
    let mut hasher = XxHash64::with_seed(0);
    hasher.write(room);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest_of(read_as: Type, text: &str) -> u64 {
        let reading = KeyReading { read_as, fold: Fold::default(), notation: Notation::default() };
        KeyReading::digest(&[reading], &[text.to_owned()])
    }

    #[test]
    fn stored_digests_never_change() {
        let keys = [(Type::Decimal, "7"), (Type::Text, "ann"), (Type::Timestamp, "2026-01-02")];
        let stored = [160712302754164578, 2462984515547070791, 8689800715023807227];
        assert_eq!(keys.map(|(read_as, text)| digest_of(read_as, text)), stored);
    }

    #[test]
    fn only_text_goes_by_its_spelling() {
        assert_eq!(digest_of(Type::Decimal, "7"), digest_of(Type::Decimal, "007.0"));
        assert_eq!(digest_of(Type::Binary, "c0ffee"), digest_of(Type::Binary, "\\xC0FFEE"));
        assert_ne!(digest_of(Type::Text, "7"), digest_of(Type::Text, "7.0"));
    }
}
