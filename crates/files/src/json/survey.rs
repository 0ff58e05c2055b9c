//! The pass that checks a JSON file from its start, and finds its names and its parts.

use std::ops::Range;

use diffgate_support::{Error, Result};

use super::faults::{self, Fault, unreadable};
use super::frame::{Found, Next};
use super::non_finite;
use super::scanner::Scanner;
use crate::MAX_RECORD_BYTES;
use crate::object::Object;
use crate::text::start_of_the_text;

pub(super) struct Survey {
    /// It has the names, in the order in which they first appear.
    pub scanner: Scanner,
    /// Each from the start of its first record to the end of its last.
    pub parts: Vec<Range<u64>>,
    /// At the end of the file, or at the first record that it has not taken.
    pub offset: u64,
    pub next: Next,
    part_bytes: u64,
}

pub(super) enum Outcome {
    Sound(Survey),
    /// With the fault, in case the word is no number after all.
    HasANonFiniteNumber(Error),
}

/// How a walk through a window has ended.
enum Stop {
    AtTheTarget,
    ForMoreText,
    AtAFault(u64, Error),
}

/// Takes the records that start before `target`.
pub(super) fn survey(object: &Object, part_bytes: u64, target: u64) -> Result<Outcome> {
    let offset = start_of_the_text(object)?;
    let (scanner, parts) = Default::default();
    let mut survey = Survey { scanner, parts, offset, next: Next::Anything, part_bytes };
    let mut length = part_bytes;
    while survey.offset < object.size {
        object.workspace.watch().check()?;
        let (start, window) = (survey.offset, object.read_up_to(survey.offset, length)?);
        length = match survey.walk(&window, start + (window.len() as u64) < object.size, target) {
            Stop::AtTheTarget => return Ok(Outcome::Sound(survey)),
            Stop::AtAFault(offset, error) => return failure(object, offset, error),
            Stop::ForMoreText if survey.offset > start => part_bytes,
            Stop::ForMoreText if length < MAX_RECORD_BYTES => MAX_RECORD_BYTES.min(length * 2),
            Stop::ForMoreText => {
                let detail = "a record is over 32 MiB, the limit. Write one object for each row, or set `read.records`";
                return Err(object.fault(start, &[], detail));
            }
        };
        if target == u64::MAX {
            object.workspace.show_opening(survey.offset, object.size);
        }
    }
    match survey.next {
        next if next.may_be_the_end() => Ok(Outcome::Sound(survey)),
        Next::Anything => Err(object.unreadable("the file is empty")),
        _ => Err(object.fault(
            survey.offset,
            &[],
            "the array is not closed, so the file was cut short",
        )),
    }
}

fn failure(object: &Object, offset: u64, error: Error) -> Result<Outcome> {
    let error = object.on_a_line(offset, &[], error);
    match non_finite::starts_with_one(&object.read_up_to(offset, 9)?) {
        true => Ok(Outcome::HasANonFiniteNumber(error)),
        false => Err(error),
    }
}

impl Survey {
    /// Goes as far as `window`, which starts at its offset, has whole records.
    fn walk(&mut self, window: &[u8], more_follows: bool, target: u64) -> Stop {
        let valid =
            simdutf8::compat::from_utf8(window).map_or_else(|it| it.valid_up_to(), str::len);
        let (start, mut at) = (self.offset, 0);
        while let Some(&byte) = window.get(at) {
            (self.next, at) = match self.next.take(byte) {
                Some(Found::Other(next)) => (next, at + 1),
                Some(Found::Record(_)) if self.offset >= target => return Stop::AtTheTarget,
                Some(Found::Record(next)) => {
                    let Some(end) = self.scanner.record(&window[..valid], at, |_, _| {}) else {
                        return match faults::of(&window[at..]) {
                            Fault { runs_out: true, .. } if more_follows => Stop::ForMoreText,
                            Fault { place, error, .. } => {
                                Stop::AtAFault(self.offset + place as u64, error)
                            }
                        };
                    };
                    match self
                        .parts
                        .last_mut()
                        .filter(|last| self.offset - last.start < self.part_bytes)
                    {
                        Some(last) => last.end = start + end as u64,
                        None => self.parts.push(self.offset..start + end as u64),
                    }
                    (next, end)
                }
                None => {
                    let detail =
                        "the file must hold JSON objects: one after another, or in one array";
                    return Stop::AtAFault(self.offset, unreadable(detail));
                }
            };
            self.offset = start + at as u64;
        }
        Stop::ForMoreText
    }
}
