//! What is wrong with a record that the scanner has refused, which `serde_json` can tell.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use diffgate_support::{ErrorKind, OwnWords, Result};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::scanner::{DEEPEST, MOST_VALUES};

pub(super) const TOO_MANY_COLUMNS: &str = "there are more than 50,000 columns, the limit";

pub(super) struct Fault {
    /// From the record's start.
    pub place: usize,
    pub error: diffgate_support::Error,
    /// Whether it may come only of the record's running past the end of the text.
    pub runs_out: bool,
}

/// An object's members, with their values as they are written. It holds at most `MOST`.
pub(super) struct Record<'t, const MOST: usize = { crate::MAX_COLUMNS }>(
    pub Vec<(Cow<'t, str>, &'t RawValue)>,
);

/// For the record that `text` starts with.
pub(super) fn of(text: &[u8]) -> Fault {
    match Record::deserialize(&mut serde_json::Deserializer::from_slice(text)) {
        Ok(record) => {
            let error = check_members(record).err().unwrap_or(unreadable(TOO_MANY_COLUMNS));
            Fault { place: 0, error, runs_out: false }
        }
        Err(error) => {
            let place = place_of(&error, text);
            // A number that ends with the text is called invalid, and not cut.
            Fault {
                place,
                runs_out: error.is_eof() || place + 1 >= text.len(),
                error: explain(&error),
            }
        }
    }
}

fn check_members(Record(members): Record) -> Result<()> {
    let mut names = HashSet::new();
    members.iter().try_for_each(|(name, value)| match names.insert(name) {
        true => check_nesting(value.get()),
        false => Err(unreadable(format_args!("the record has {name:?} twice"))),
    })
}

/// The offset of the byte that `error` is about.
fn place_of(error: &serde_json::Error, text: &[u8]) -> usize {
    let line_end =
        error.line().checked_sub(2).and_then(|nth| memchr::memchr_iter(b'\n', text).nth(nth));
    (line_end.map_or(0, |at| at + 1) + error.column()).saturating_sub(1)
}

fn explain(error: &serde_json::Error) -> diffgate_support::Error {
    let complaint = error.to_string();
    match error.is_eof() {
        true => unreadable("the file ends inside a record, so it was cut short"),
        false => unreadable("this is not JSON")
            .quoting(complaint.split(" at line ").next().unwrap_or_default()),
    }
}

pub(super) fn unreadable(detail: impl OwnWords) -> diffgate_support::Error {
    ErrorKind::SourceUnreadable.error(detail)
}

fn check_nesting(cell: &str) -> Result<()> {
    if cell.len() < 2 * DEEPEST || !cell.starts_with(['[', '{']) {
        return Ok(());
    }
    let (mut depth, mut values, mut in_text, mut bytes) = (0, 0, false, cell.bytes());
    while let Some(byte) = bytes.next() {
        match (in_text, byte) {
            (_, b'"') => in_text = !in_text,
            (true, b'\\') => drop(bytes.next()),
            (false, b'[' | b'{') => (depth, values) = (depth + 1, values + 1),
            (false, b']' | b'}') => depth -= 1,
            (false, b',') => values += 1,
            _ => {}
        }
        if depth > DEEPEST {
            return Err(unreadable(format_args!(
                "a cell is nested more than {DEEPEST} deep, the limit"
            )));
        } else if values > MOST_VALUES {
            return Err(unreadable(
                "a cell holds more than 250,000 values, the limit. Write one object for each row, or set `read.records`",
            ));
        }
    }
    Ok(())
}

impl<'t, const MOST: usize> Deserialize<'t> for Record<'t, MOST> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'t, const MOST: usize> Visitor<'t> for Record<'t, MOST> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'t>>(mut self, mut members: M) -> Result<Self, M::Error> {
        /// On its own, a `Cow` never borrows.
        #[derive(serde::Deserialize)]
        struct Name<'t>(#[serde(borrow)] Cow<'t, str>);

        while let Some((Name(name), value)) = members.next_entry()? {
            self.0.push((name, value));
            if self.0.len() > MOST {
                return Err(Error::custom("a record has more than 50,000 members, the limit"));
            }
        }
        Ok(self)
    }
}
