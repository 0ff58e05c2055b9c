//! Cutting a CSV file into parts that threads can parse at the same time.
//!
//! Part `i` holds the records that start in the file's `i`-th stretch of bytes. Where the first of
//! them starts depends on every quote before it, so each part finds its end for the next one. That
//! step looks at quotes alone, and is the only one that is done in order.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use diffgate_engine::{Error, Result};
use parking_lot::Mutex;

use super::tokenizer::{QUOTE, next_record};
use crate::object::Object;

pub(super) const MAX_RECORD_BYTES: u64 = 32 << 20;

pub(super) struct Parts {
    pub object: Arc<Object>,
    pub delimiter: u8,
    first_record: u64,
    stretch: u64,
    /// Locked while it is being found.
    ends: Vec<Mutex<Option<u64>>>,
    known: AtomicUsize,
}

/// Whole records, and their offset in the file.
pub(super) struct Records {
    pub offset: u64,
    pub bytes: Bytes,
}

impl Parts {
    pub fn new(object: Arc<Object>, delimiter: u8, first_record: u64, stretch: u64) -> Parts {
        let ends =
            (0..(object.size - first_record).div_ceil(stretch)).map(|_| Mutex::new(None)).collect();
        Parts { object, delimiter, first_record, stretch, ends, known: AtomicUsize::new(0) }
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The stretch, and a little more for the record that runs over its end.
    pub fn likely_range(&self, part: usize) -> Range<u64> {
        let start = self.first_record + part as u64 * self.stretch;
        start..self.object.size.min(start + self.stretch + self.stretch / 64)
    }

    pub fn read(&self, part: usize) -> Result<Records> {
        // Locks are taken from later parts to earlier ones, so there is no deadlock.
        let mut end = self.ends[part].lock();
        let likely = self.likely_range(part);
        let bytes = self.object.read(likely.clone())?;
        for earlier in self.known.load(SeqCst)..part {
            let is_unknown = self.ends[earlier].lock().is_none();
            if is_unknown {
                self.read(earlier)?;
            }
        }
        let start = match part.checked_sub(1) {
            Some(before) => self.ends[before].lock().expect("all earlier ends are known"),
            None => self.first_record,
        };

        let target = likely.start + self.stretch;
        let rest = bytes.slice((start.min(likely.end) - likely.start) as usize..);
        let bytes = match *end {
            _ if start >= target => Bytes::new(),
            Some(end) if end <= likely.end => rest.slice(..(end - start) as usize),
            _ => through(
                &self.object,
                self.delimiter,
                Records { offset: start, bytes: rest },
                target,
            )?,
        };
        *end = Some(start + bytes.len() as u64);
        self.known.fetch_max(part + 1, SeqCst);
        Ok(Records { offset: start, bytes })
    }
}

/// All the records that start before `target`. `begun` starts with one, and is cut or extended.
pub(super) fn through(
    object: &Object,
    delimiter: u8,
    begun: Records,
    target: u64,
) -> Result<Bytes> {
    let Records { offset, mut bytes } = begun;
    loop {
        let end = offset + bytes.len() as u64;
        let found = match end < target {
            true => Err(0),
            false => next_record(&bytes, 0, (target - offset) as usize, delimiter),
        };
        match found {
            Ok(length) => return Ok(bytes.slice(..length)),
            Err(_) if end == object.size => return Ok(bytes),
            Err(at) if end >= target + MAX_RECORD_BYTES => {
                let cause =
                    if bytes[at] == QUOTE { "this quote is not closed" } else { "no line ends" };
                let detail =
                    format!("{cause} within {} MiB, the limit for a row", MAX_RECORD_BYTES >> 20);
                return Err(fault(object, offset + at as u64, &detail));
            }
            Err(_) => {
                let wanted = (end + (bytes.len() as u64).max(4096)).max(target);
                let more =
                    object.read(end..wanted.min(target + MAX_RECORD_BYTES).min(object.size))?;
                bytes = [bytes, more].concat().into();
            }
        }
    }
}

/// An error that names the line at `offset`, which takes reading the file up to there.
pub(super) fn fault(object: &Object, offset: u64, detail: &str) -> Error {
    const STEP: u64 = 4 << 20;
    let (mut line, mut after_return) = (1, false);
    for start in (0..offset).step_by(STEP as usize) {
        let bytes = match object.read(start..offset.min(start + STEP)) {
            Ok(bytes) => bytes,
            Err(error) => return error,
        };
        let follows_return =
            |at: usize| if at == 0 { after_return } else { bytes[at - 1] == b'\r' };
        let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes);
        line += ends.filter(|&at| bytes[at] == b'\r' || !follows_return(at)).count();
        after_return = bytes.ends_with(b"\r");
    }
    object.unreadable(format!("line {line}: {detail}"))
}
