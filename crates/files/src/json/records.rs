//! `read.records`: the array of rows inside a document, or inside each of several.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use diffgate_support::{ErrorKind, Result};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::document::with_its_cause;
use crate::object::{Object, Stream};
use crate::spool::SpoolWriter;
use crate::text::start_of_the_text;

const STEP_BYTES: u64 = 1 << 20;

/// One array of all the rows at `pointer`.
pub(super) fn at(object: &Object, pointer: &str) -> Result<Object> {
    let steps = Vec::from_iter(
        pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~")),
    );
    let start = start_of_the_text(object)?;
    let position = &Cell::new(start);
    let counted = Counted { bytes: BufReader::new(Stream::new(object, start)), position };
    let mut parser = serde_json::Deserializer::from_reader(counted);
    let (mut out, mut has_rows) = (SpoolWriter::new(object), false);
    out.put(b"[")?;
    // That fails where another document follows.
    while parser.end().is_err() {
        let search = Search { steps: &steps, position };
        let found = object
            .decode("it as JSON", || search.deserialize(&mut parser).map_err(with_its_cause))?;
        let Some(items) = found.map(|array| inside(object, array)).transpose()?.flatten() else {
            let detail = format_args!(
                "`read.records` is {pointer:?}, but the document that ends at byte {} has no array there",
                position.get()
            );
            return Err(ErrorKind::SourceUnreadable.error(detail).at(&object.path));
        };
        let mut is_first = true;
        for offset in items.clone().step_by(STEP_BYTES as usize) {
            let piece = object.read(offset..items.end.min(offset + STEP_BYTES))?;
            if !piece.trim_ascii().is_empty()
                && std::mem::take(&mut is_first)
                && std::mem::replace(&mut has_rows, true)
            {
                out.put(b",")?;
            }
            out.put(&piece)?;
        }
    }
    out.put(b"]")?;
    out.finish()
}

/// What lies between the brackets of a value, if it is an array. Spaces or a comma may lead it.
fn inside(object: &Object, value: Range<u64>) -> Result<Option<Range<u64>>> {
    let start = object.read_up_to(value.start, 4096)?;
    let opening =
        start.iter().position(|byte| !byte.is_ascii_whitespace() && !b":,".contains(byte));
    Ok(opening.filter(|&at| start[at] == b'[').map(|at| value.start + at as u64 + 1..value.end - 1))
}

/// The parser does not say where it is.
struct Counted<'p, R> {
    bytes: R,
    position: &'p Cell<u64>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&length| self.position.update(|it| it + length as u64))
    }
}

/// For the bytes of the value that is so many `steps` into the one at hand. It holds none of them.
#[derive(Clone, Copy)]
struct Search<'s> {
    steps: &'s [String],
    position: &'s Cell<u64>,
}

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = Option<Range<u64>>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        if !self.steps.is_empty() {
            return parser.deserialize_any(self);
        }
        // The parser has taken the colon before the value, or has looked at its first byte.
        let start = self.position.get().saturating_sub(1);
        parser.deserialize_ignored_any(IgnoredAny)?;
        Ok(Some(start..self.position.get()))
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = Option<Range<u64>>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object or an array on the way to `read.records`")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<Self::Value, M::Error> {
        let mut found = None;
        while let Some(name) = members.next_key::<String>()? {
            if name != self.steps[0] {
                members.next_value::<IgnoredAny>()?;
            } else if found
                .replace(members.next_value_seed(Search { steps: &self.steps[1..], ..self })?)
                .is_some()
            {
                return Err(serde::de::Error::custom(
                    "a member on the way to `read.records` comes twice",
                ));
            }
        }
        Ok(found.flatten())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<Self::Value, S::Error> {
        let (wanted, mut found) = (self.steps[0].parse::<usize>().ok(), None);
        for place in 0.. {
            let has_ended = match Some(place) == wanted {
                true => items
                    .next_element_seed(Search { steps: &self.steps[1..], ..self })?
                    .map(|it| found = it)
                    .is_none(),
                false => items.next_element::<IgnoredAny>()?.is_none(),
            };
            if has_ended {
                break;
            }
        }
        Ok(found)
    }
}
