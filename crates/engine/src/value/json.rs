//! A JSON document as a cell, with every member and every digit that it has.
//!
//! `serde_json`'s tree would not do: it keeps only the last value of a repeated name, and takes an
//! object with one of its private names for a number.

use std::collections::HashSet;

use jiter::{Jiter, Peek};

use super::cell::Cell;
use super::number::parse_json_number;

/// A deeper document is compared as its text.
const DEEPEST: usize = 128;
const PRIVATE_NAMES: &str = "$serde_json::private::";

impl Cell<'_> {
    /// `None` if `document` is not JSON, or is deep or holds a number beyond all reason.
    pub(crate) fn parse_json(document: &str) -> Option<Cell<'static>> {
        let mut parser = Jiter::new(document.as_bytes());
        let first = parser.peek().ok()?;
        value(&mut parser, first, DEEPEST).filter(|_| parser.finish().is_ok())
    }

    /// Whether `serde_json` would keep all of it, at every depth.
    pub(super) fn fits_a_json_tree(&self) -> bool {
        match self {
            Cell::List(items) => items.iter().all(Cell::fits_a_json_tree),
            Cell::Object(members) => {
                has_plain_names(members) && members.iter().all(|(_, it)| it.fits_a_json_tree())
            }
            _ => true,
        }
    }
}

/// Whether `serde_json` would keep each of an object's own members.
pub(super) fn has_plain_names(members: &[(Cell, Cell)]) -> bool {
    let mut seen = HashSet::with_capacity(members.len());
    let mut names = members.iter().map(|(name, _)| name.to_text());
    names.all(|name| !name.starts_with(PRIVATE_NAMES) && seen.insert(name))
}

/// The value that starts with `first`, in which so many more `levels` may lie.
fn value(parser: &mut Jiter, first: Peek, levels: usize) -> Option<Cell<'static>> {
    let text = |text: &str| Cell::Text(text.to_owned().into());
    Some(match first {
        Peek::Null => parser.known_null().map(|()| Cell::Null).ok()?,
        Peek::True | Peek::False => Cell::Boolean(parser.known_bool(first).ok()?),
        Peek::String => text(parser.known_str().ok()?),
        Peek::Array => {
            let (mut items, mut next) = (Vec::new(), parser.known_array().ok()?);
            while let Some(first) = next {
                items.push(value(parser, first, levels.checked_sub(1)?)?);
                next = parser.array_step().ok()?;
            }
            Cell::List(items)
        }
        Peek::Object => {
            let (mut members, mut next) = (Vec::new(), parser.known_object().ok()?.map(text));
            while let Some(name) = next {
                let first = parser.peek().ok()?;
                members.push((name, value(parser, first, levels.checked_sub(1)?)?));
                next = parser.next_key().ok()?.map(text);
            }
            Cell::Object(members)
        }
        _ => {
            let digits = str::from_utf8(parser.known_number_bytes(first).ok()?).ok()?;
            Cell::Number(parse_json_number(digits)?)
        }
    })
}
