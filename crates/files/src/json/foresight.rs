//! Cutting a JSON file into parts with no pass over it, by what stands between its first records.
//!
//! A cut is only a guess. But a part that starts at a record, and is whole records up to the next
//! cut, proves that cut. So once every part has been read, the file is as good as surveyed.

use bytes::Bytes;
use diffgate_support::Result;
use memchr::memmem;

use super::survey::Survey;
use crate::object::Object;
use crate::unpack::Content;

/// Of the text before a record, only so much is looked for.
const LONGEST_GAP: u64 = 200;
/// How many parts' worth of text a read takes at most.
pub(super) const MOST_STRETCHES: u64 = 3;

pub(super) struct Foresight {
    first_record: u64,
    /// The text around the start of a record, and the place of its opening brace in that.
    sign: Vec<u8>,
    brace: u64,
    stretch: u64,
}

pub(super) struct Cut {
    pub offset: u64,
    pub bytes: Bytes,
    pub ends_the_file: bool,
}

impl Foresight {
    /// `None` unless `start` has stopped between two records.
    pub fn new(object: &Object, start: &Survey, stretch: u64) -> Result<Option<Foresight>> {
        let Some((first, last)) = start.parts.first().zip(start.parts.last()) else {
            return Ok(None);
        };
        let brace = (start.offset - last.end + 1).min(LONGEST_GAP);
        let mut sign = object.read_up_to(start.offset - brace, brace + 8)?.to_vec();
        // With no line between them, only the first name tells records from the objects inside them.
        if sign[..brace as usize].contains(&b'\n') {
            sign.truncate(brace as usize + 1);
        }
        let foresight = Foresight { first_record: first.start, sign, brace, stretch };
        Ok(Some(foresight).filter(|_| start.offset < object.size))
    }

    pub fn parts_in(&self, bytes: u64) -> usize {
        bytes.saturating_sub(self.first_record).div_ceil(self.stretch) as usize
    }

    pub fn has(&self, content: &Content, part: usize) -> bool {
        content.size_up_to(self.start_of(part) + 1) > self.start_of(part)
    }

    /// The file, up to beyond what `cut` reads.
    pub fn object_for(&self, content: &Content, part: usize) -> Result<Object> {
        content
            .reaching(self.start_of(part) + (MOST_STRETCHES + 1) * self.stretch + 2 * LONGEST_GAP)
    }

    /// What a read of the part takes first.
    pub fn likely_range(&self, object: &Object, part: usize) -> std::ops::Range<u64> {
        let end = self.start_of(part + 1) + self.stretch / 32;
        self.start_of(part).saturating_sub(self.brace)..object.size.min(end)
    }

    /// From the first sign in the part's stretch up to the first one after it. `None` if that is far.
    pub fn cut(&self, object: &Object, part: usize) -> Result<Option<Cut>> {
        let likely = self.likely_range(object, part);
        let longest =
            object.size.min(self.start_of(part) + MOST_STRETCHES * self.stretch + 2 * LONGEST_GAP);
        for end in [likely.end, longest] {
            let window = object.read(likely.start..end)?;
            let record_from = |offset: u64| {
                let from = offset.saturating_sub(self.brace) - likely.start;
                let found =
                    memmem::find(window.get(from as usize..).unwrap_or_default(), &self.sign);
                let found = found.map(|at| likely.start + from + at as u64 + self.brace);
                found.or((end == object.size).then_some(end))
            };
            let first =
                if part == 0 { Some(self.first_record) } else { record_from(self.start_of(part)) };
            if let Some((offset, end)) = first.zip(record_from(self.start_of(part + 1))) {
                let bytes =
                    window.slice((offset - likely.start) as usize..(end - likely.start) as usize);
                return Ok(Some(Cut { offset, bytes, ends_the_file: end == object.size }));
            }
        }
        Ok(None)
    }

    fn start_of(&self, part: usize) -> u64 {
        self.first_record + part as u64 * self.stretch
    }
}
