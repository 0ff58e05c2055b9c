//! Cutting a CSV file into parts that threads can parse at the same time.
//!
//! Part `i` holds the records that start in the file's `i`-th stretch of bytes. Where the first of
//! them starts depends on every quote before it, so each part finds its end for the next one. That
//! step looks at quotes alone, and is the only one that is done in order.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use diffgate_support::{Reservation, Result, Use};
use parking_lot::Mutex;

use super::tokenizer::{Syntax, next_record};
use crate::MAX_RECORD_BYTES;
use crate::index::ByPart;
use crate::object::Object;
use crate::unpack::Content;

/// More than a part of short rows ever has.
const USUAL_BYTES: usize = 9 << 20;

pub(super) struct Parts {
    pub content: Content,
    pub syntax: Syntax,
    first_record: u64,
    stretch: u64,
    /// Each is locked while it is being found.
    ends: ByPart<Mutex<Option<u64>>>,
    known: AtomicUsize,
}

/// Whole records, and their offset in the file.
pub(super) struct Records {
    pub offset: u64,
    pub bytes: Bytes,
}

impl Parts {
    pub fn new(content: Content, syntax: Syntax, first_record: u64, stretch: u64) -> Parts {
        Parts {
            content,
            syntax,
            first_record,
            stretch,
            ends: ByPart::new(),
            known: AtomicUsize::new(0),
        }
    }

    /// If the content fails to unpack, reading the last of them says so.
    pub fn count(&self) -> usize {
        self.count_in(self.content.size_up_to(u64::MAX))
    }

    pub fn likely_count(&self) -> usize {
        self.count_in(self.content.likely_size())
    }

    pub fn has(&self, part: usize) -> bool {
        self.content.size_up_to(self.start_of(part) + 1) > self.start_of(part)
    }

    fn count_in(&self, bytes: u64) -> usize {
        bytes.saturating_sub(self.first_record).div_ceil(self.stretch) as usize
    }

    fn start_of(&self, part: usize) -> u64 {
        self.first_record + part as u64 * self.stretch
    }

    /// The file, up to beyond where the part's last record can end.
    pub fn object_for(&self, part: usize) -> Result<Object> {
        self.content.reaching(self.start_of(part + 1) + MAX_RECORD_BYTES + 1)
    }

    /// The stretch, and a little more for the record that runs over its end.
    pub fn likely_range(&self, object: &Object, part: usize) -> Range<u64> {
        self.start_of(part)..object.size.min(self.start_of(part + 1) + self.stretch / 64)
    }

    /// `object` is the one for this part, or for a later one.
    pub fn read(&self, object: &Object, part: usize) -> Result<Records> {
        // Locks are taken from later parts to earlier ones, so there is no deadlock.
        let own_end = self.ends.of(part);
        let mut end = own_end.lock();
        let likely = self.likely_range(object, part);
        let bytes = object.read(likely.clone())?;
        for earlier in self.known.load(SeqCst)..part {
            let is_unknown = self.ends.of(earlier).lock().is_none();
            if is_unknown {
                self.read(object, earlier)?;
            }
        }
        let start = match part.checked_sub(1) {
            Some(before) => self.ends.of(before).lock().expect("all earlier ends are known"),
            None => self.first_record,
        };

        let target = likely.start + self.stretch;
        let rest = bytes.slice((start.min(likely.end) - likely.start) as usize..);
        let bytes = match *end {
            _ if start >= target => Bytes::new(),
            Some(end) if end <= likely.end => rest.slice(..(end - start) as usize),
            _ => through(object, self.syntax, Records { offset: start, bytes: rest }, target)?,
        };
        *end = Some(start + bytes.len() as u64);
        self.known.fetch_max(part + 1, SeqCst);
        Ok(Records { offset: start, bytes })
    }
}

/// All the records that start before `target`. `begun` starts with one, and is cut or extended.
pub(super) fn through(
    object: &Object,
    syntax: Syntax,
    begun: Records,
    target: u64,
) -> Result<Bytes> {
    let Records { offset, mut bytes } = begun;
    loop {
        let end = offset + bytes.len() as u64;
        let found = match end < target {
            true => Err(0),
            false => next_record(&bytes, 0, (target - offset) as usize, syntax),
        };
        match found {
            Ok(length) => return Ok(bytes.slice(..length)),
            Err(_) if end >= object.size => return Ok(bytes),
            Err(at) if end >= target + MAX_RECORD_BYTES => {
                let cause = if bytes[at] == syntax.quote {
                    "this quote is not closed"
                } else {
                    "no line ends"
                };
                let detail = format_args!(
                    "{cause} within {} MiB, the limit for a row",
                    MAX_RECORD_BYTES >> 20
                );
                return Err(object.fault(offset, &bytes[..at], detail));
            }
            Err(_) => {
                let wanted = (end + (bytes.len() as u64).max(4096)).max(target);
                let more = end..wanted.min(target + MAX_RECORD_BYTES).min(object.size);
                bytes = extended(object, bytes, more)?;
            }
        }
    }
}

/// `bytes`, and then the range `more`. A lane has no room for a very long row, so that brings its own.
fn extended(object: &Object, bytes: Bytes, more: Range<u64>) -> Result<Bytes> {
    struct Reserved {
        bytes: Vec<u8>,
        _room: Reservation,
    }
    impl AsRef<[u8]> for Reserved {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    let length = bytes.len() + (more.end - more.start) as usize;
    let room =
        object.workspace.resources.reserve(Use::Lanes, 2 * length.saturating_sub(USUAL_BYTES))?;
    let bytes = [bytes, object.read(more)?].concat();
    Ok(Bytes::from_owner(Reserved { bytes, _room: room }))
}
