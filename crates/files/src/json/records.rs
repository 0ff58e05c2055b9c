//! Finding the records of a JSON file, a window of it at a time.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use diffgate_support::{ErrorKind, OwnWords, Result};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::non_finite;
use crate::MAX_RECORD_BYTES;
use crate::object::Object;
use crate::text::BYTE_ORDER_MARK;

const DEEPEST: usize = 100;
/// A nested cell is compared as a tree, of a few hundred bytes for each value.
const MOST_VALUES: usize = 250_000;

/// An object's members, with their values as they are written.
pub(super) struct Record<'t>(pub Vec<(Cow<'t, str>, &'t RawValue)>);

/// What may come next, outside of any record.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Anything,
    Line,
    FirstItem,
    Item,
    CommaOrEnd,
    Nothing,
}

pub(super) enum Stop {
    AtTheEnd,
    /// With the fault, in case the word is no number after all.
    AtANonFiniteNumber(diffgate_support::Error),
}

/// Gives `each` every record and its place. Its complaint fails the file at that line.
pub(super) fn for_each(
    object: &Object,
    window_bytes: u64,
    mut each: impl FnMut(Range<u64>, Record) -> Result<()>,
) -> Result<Stop> {
    let mut offset = if object.read_up_to(0, 3)? == BYTE_ORDER_MARK { 3 } else { 0 };
    let (mut expected, mut length) = (Next::Anything, window_bytes);
    while offset < object.size {
        object.workspace.watch().check()?;
        let (window, mut at) = (object.read_up_to(offset, length)?, 0);
        let more_follows = offset + (window.len() as u64) < object.size;
        let on_its_line =
            |at: usize, error| object.on_a_line(offset, &window[..at.min(window.len())], error);
        let fault = |at: usize, detail: &'static str| on_its_line(at, unreadable(detail));
        while let Some(&byte) = window.get(at) {
            expected = match (expected, byte) {
                (_, b' ' | b'\t' | b'\n' | b'\r') => expected,
                (Next::Anything, b'[') => Next::FirstItem,
                (Next::FirstItem | Next::CommaOrEnd, b']') => Next::Nothing,
                (Next::CommaOrEnd, b',') => Next::Item,
                (Next::Anything | Next::Line | Next::FirstItem | Next::Item, b'{') => {
                    let start = at;
                    match next(&window, &mut at) {
                        Ok(record) => each(offset + start as u64..offset + at as u64, record)
                            .map_err(|error| on_its_line(start, error))?,
                        Err(error) if more_follows && runs_out(&error, &window[start..]) => break,
                        Err(error) => {
                            let at = start + place_of(&error, &window[start..]);
                            let word = object.read_up_to(offset + at as u64, 9)?;
                            let fault = on_its_line(at, explain(&error));
                            return match non_finite::starts_with_one(&word) {
                                true => Ok(Stop::AtANonFiniteNumber(fault)),
                                false => Err(fault),
                            };
                        }
                    }
                    expected = if matches!(expected, Next::Anything | Next::Line) {
                        Next::Line
                    } else {
                        Next::CommaOrEnd
                    };
                    continue;
                }
                _ => {
                    return Err(fault(
                        at,
                        "the file must hold JSON objects: one after another, or in one array",
                    ));
                }
            };
            at += 1;
        }
        if at == 0 && length >= MAX_RECORD_BYTES {
            return Err(fault(
                0,
                "a record is over 32 MiB, the limit. Write one object for each row",
            ));
        }
        length = if at == 0 { MAX_RECORD_BYTES.min(length * 2) } else { window_bytes };
        offset += at as u64;
    }
    match expected {
        Next::Line | Next::Nothing => Ok(Stop::AtTheEnd),
        Next::Anything => Err(object.unreadable("the file is empty")),
        _ => Err(object.fault(offset, &[], "the array is not closed, so the file was cut short")),
    }
}

/// Whether `error` comes only of a record's running past `text`, which starts with it.
fn runs_out(error: &serde_json::Error, text: &[u8]) -> bool {
    // A number that ends with the text is called invalid, and not cut.
    error.is_eof() || place_of(error, text) + 1 >= text.len()
}

/// The next record from `position`, which moves to its end.
pub(super) fn next<'t>(text: &'t [u8], position: &mut usize) -> serde_json::Result<Record<'t>> {
    let start = *position + memchr::memchr(b'{', &text[*position..]).unwrap_or(0);
    let mut records = serde_json::Deserializer::from_slice(&text[start..]).into_iter();
    let record = records.next().unwrap_or_else(|| Err(Error::custom("a record is missing")))?;
    *position = start + records.byte_offset();
    Ok(record)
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

pub(super) fn check_nesting(cell: &str) -> Result<()> {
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
                "a cell holds more than 250,000 values, the limit. Write one object for each row",
            ));
        }
    }
    Ok(())
}

impl<'t> Deserialize<'t> for Record<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Record<'t>, D::Error> {
        deserializer.deserialize_map(Record(Vec::with_capacity(16)))
    }
}

impl<'t> Visitor<'t> for Record<'t> {
    type Value = Record<'t>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'t>>(mut self, mut members: M) -> Result<Record<'t>, M::Error> {
        /// On its own, a `Cow` never borrows.
        #[derive(serde::Deserialize)]
        struct Name<'t>(#[serde(borrow)] Cow<'t, str>);

        while let Some((Name(name), value)) = members.next_entry()? {
            self.0.push((name, value));
            if self.0.len() > crate::MAX_COLUMNS {
                return Err(Error::custom("a record has more than 50,000 members, the limit"));
            }
        }
        Ok(self)
    }
}
