//! Reading text as a [`Lens`] would, with nothing allocated.

use super::form::Form;
use super::json_scalars::{any_json_number, json_boolean, json_number, json_string};
use super::lens::{Fold, Lens, boolean, plain_boolean, uuid};
use super::notation::Evidence;
use super::number::{Numeral, debit_in, plain_number, read_non_finite};
use super::scalar::Scalar;
use super::time::*;
use crate::Declared;

/// Gives the scalar of the value that its lens would give, or `None` to leave the cell to the lens.
pub(crate) struct Glance<'f> {
    pub lens: Lens<'f>,
    /// What the lens would have noted.
    pub evidence: Evidence,
    /// For a scalar whose bytes are not those of its cell.
    rewritten: Vec<u8>,
}

/// `None` if the text is not of the kind that it was to be read as.
type Reading = Result<Option<Scalar<'static>>, LeftToTheLens>;

struct LeftToTheLens;

/// What a lens makes of a text that is plainly of one kind, whatever else it would try.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shortcut {
    /// Any text but the empty one is just that.
    Text,
    /// A plain number is one. With no type to go by, so is a plain date.
    Number,
    Instant,
    None,
}

impl Shortcut {
    #[inline(always)]
    pub fn of(lens: &Lens) -> Shortcut {
        use Form::*;
        match (lens.form, lens.declared) {
            (Own | Text, None | Some(Declared::Text)) if lens.fold == Fold::default() => {
                Shortcut::Text
            }
            (Exact { .. } | Float(_), None | Some(Declared::Number)) | (Spelled { .. }, None) => {
                Shortcut::Number
            }
            (Instant, None | Some(Declared::Instant)) => Shortcut::Instant,
            _ => Shortcut::None,
        }
    }
}

impl<'f> Glance<'f> {
    pub fn new(lens: Lens<'f>) -> Glance<'f> {
        Glance { lens, evidence: Evidence::default(), rewritten: Vec::new() }
    }

    /// `text` is UTF-8.
    #[inline(always)]
    pub fn text<'a>(&'a mut self, text: &'a [u8]) -> Option<Scalar<'a>> {
        let Lens { form, declared, notation, .. } = self.lens;
        let found = match Shortcut::of(&self.lens) {
            Shortcut::Text if !text.is_empty() => Some(Scalar::Text(text)),
            _ if matches!(
                (form, declared),
                (Form::Own | Form::Text, None | Some(Declared::Text))
            ) =>
            {
                return Some(self.as_text(text));
            }
            Shortcut::Number if matches!(form, Form::Spelled { .. }) && is_plainly_a_word(text) => {
                return Some(self.folded(text));
            }
            Shortcut::Number => plain_number(text, notation.decimal, &mut self.evidence)
                .and_then(|it| Scalar::number(it, form)),
            Shortcut::Instant => {
                iso_instant(text).map(|(seconds, nanos)| Scalar::Instant(seconds, nanos))
            }
            Shortcut::Text | Shortcut::None => None,
        };
        found.or_else(|| self.any_text(str::from_utf8(text).ok()?))
    }

    /// For a JSON document that is a number, a boolean, or a string with no escape in it.
    pub fn json<'a>(&'a mut self, json: &'a [u8]) -> Option<Scalar<'a>> {
        match (json, self.lens.form) {
            ([b'"', ..], _) => self.json_content(json_string(json)?),
            (_, Form::Text) => self.text(json),
            ([b't' | b'f', ..], form) => Scalar::boolean(json_boolean(json)?, form),
            (_, form) => Scalar::number(json_number(json).or_else(|| any_json_number(json))?, form),
        }
    }

    /// For the content of a JSON document that is a string.
    pub fn json_content<'a>(&'a mut self, content: &'a [u8]) -> Option<Scalar<'a>> {
        match self.lens.form {
            Form::Json => Some(self.folded(content)),
            _ => self.text(content),
        }
    }

    /// Takes the steps of `Lens::read`.
    fn any_text<'a>(&'a mut self, text: &'a str) -> Option<Scalar<'a>> {
        let trimmed = if self.lens.fold.spaces { text.trim() } else { text };
        if trimmed.is_empty() && self.lens.empty_is_null {
            return Some(Scalar::Null);
        }
        if let Some(declared) = self.as_declared(trimmed).ok()? {
            return Some(declared);
        }
        let read = match self.lens.form {
            Form::Own | Form::Text => None,
            Form::Spelled { json: true } if trimmed.starts_with(['[', '{']) => return None,
            Form::Spelled { .. } => self.spelled(trimmed).ok()?,
            Form::Exact { .. } | Form::Float(_) => self.number(trimmed, false).ok()?,
            Form::Boolean => boolean(trimmed).map(Scalar::Boolean),
            Form::Instant => {
                self.instant(trimmed).or_else(|| read_endless(trimmed).map(Scalar::instant))
            }
            Form::Time => Some(Scalar::Time(read_zoned_time(trimmed)?)),
            Form::Uuid => {
                self.rewritten.clear();
                self.rewritten.extend(uuid(trimmed)?);
                return Some(Scalar::Binary(&self.rewritten));
            }
            Form::Binary if !trimmed.starts_with("\\x") => {
                return Some(Scalar::Binary(trimmed.as_bytes()));
            }
            Form::Binary
            | Form::Interval { .. }
            | Form::Json
            | Form::List(_)
            | Form::Struct(_)
            | Form::Map(_) => return None,
        };
        read.or_else(|| Some(self.folded(text.as_bytes())))
    }

    fn as_declared(&mut self, text: &str) -> Reading {
        match self.lens.declared {
            Some(Declared::Number) => self.number(text, true),
            Some(Declared::Boolean) => {
                let under_the_form = |it| Scalar::boolean(it, self.lens.form).ok_or(LeftToTheLens);
                boolean(text).map(under_the_form).transpose()
            }
            Some(Declared::Instant) => Ok(self.instant(text)),
            Some(Declared::Text) | None => Ok(None),
        }
    }

    fn spelled(&mut self, text: &str) -> Reading {
        Ok((self.finite_number(text, false)?)
            .or_else(|| self.instant(text))
            .or_else(|| read_time(text).map(Scalar::Time))
            .or_else(|| plain_boolean(text).map(Scalar::Boolean)))
    }

    fn number(&mut self, text: &str, declared: bool) -> Reading {
        if debit_in(text).is_some() {
            return Err(LeftToTheLens);
        }
        Ok(self.finite_number(text, declared)?.or_else(|| read_non_finite(text).map(Scalar::Float)))
    }

    fn finite_number(&mut self, text: &str, declared: bool) -> Reading {
        let Lens { form, notation, .. } = self.lens;
        let numeral = Numeral::read(text, notation.decimal, declared, &mut self.evidence);
        let scalar = |it: Numeral| Scalar::number(it.to_fixed()?, form);
        numeral.map(|it| scalar(it).ok_or(LeftToTheLens)).transpose()
    }

    fn instant(&mut self, text: &str) -> Option<Scalar<'static>> {
        let iso =
            iso_instant(text.as_bytes()).map(|(seconds, nanos)| Scalar::Instant(seconds, nanos));
        let day_first = self.lens.notation.day_first;
        iso.or_else(|| read_instant(text, day_first, &mut self.evidence).map(Scalar::instant))
    }

    /// For text that stays text.
    fn as_text<'a>(&'a mut self, text: &'a [u8]) -> Scalar<'a> {
        let empty_is_null = self.lens.empty_is_null;
        match self.folded(text) {
            Scalar::Text([]) if empty_is_null => Scalar::Null,
            folded => folded,
        }
    }

    #[inline]
    fn folded<'a>(&'a mut self, text: &'a [u8]) -> Scalar<'a> {
        if self.lens.fold == Fold::default() {
            return Scalar::Text(text);
        }
        Scalar::Text(fold_into(&mut self.rewritten, text, self.lens.fold))
    }
}

/// As [`Fold::apply`]. ASCII takes one pass, with no branch for any byte.
fn fold_into<'o>(out: &'o mut Vec<u8>, text: &[u8], fold: Fold) -> &'o [u8] {
    if out.len() < text.len() {
        out.resize(text.len(), 0);
    }
    let (mut length, mut follows_a_space, mut all_bits) = (0, true, 0);
    for &byte in text {
        let is_a_space = fold.spaces & ((byte == b' ') | (b'\t'..=b'\r').contains(&byte));
        let lowered = byte | u8::from(fold.case & byte.is_ascii_uppercase()) << 5;
        out[length] = if is_a_space { b' ' } else { lowered };
        length += usize::from(!(is_a_space & follows_a_space));
        (follows_a_space, all_bits) = (is_a_space, all_bits | byte);
    }
    if all_bits.is_ascii() {
        return &out[..length.saturating_sub(follows_a_space.into())];
    }
    *out = fold.apply(String::from_utf8_lossy(text)).into_owned().into_bytes();
    out
}

/// Whether it starts with a letter, and is neither a boolean nor a date with a month's name.
#[inline(always)]
pub(crate) fn is_plainly_a_word(text: &[u8]) -> bool {
    let start = start_of(text);
    text.first().is_some_and(u8::is_ascii_alphabetic)
        && ![start_of(b"true"), start_of(b"false")].contains(&start)
        && !starts_a_name(start)
}

/// The instant of a text like `2026-04-03T10:00:00` or `03/04/2026`. `None` says nothing of the text.
#[inline(always)]
pub(crate) fn plain_instant(
    text: &[u8],
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<Scalar<'static>> {
    let (seconds, nanos) = match text {
        [_, _, _, _, b'-', ..] => iso_instant(text)?,
        _ => (date_with_the_year_last(text, day_first, evidence)? * SECONDS_PER_DAY, 0),
    };
    Some(Scalar::Instant(seconds, nanos))
}
