//! Whether a file that does not say is UTF-8 or Windows-1252.
//!
//! The two agree on ASCII, so each part can be taken for what it is, with no pass ahead of the
//! scan and no trust in a sample. Parts that disagree fail the job, whichever is read first.

use diffgate_engine::Result;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use parking_lot::Mutex;

use super::columns::Text;
use super::parts::Records;
use crate::object::Object;

pub(super) struct Decoding(Mutex<Seen>);

struct Seen {
    /// A character that only UTF-8 writes so, or the word of a byte-order mark or of the caller.
    utf8: bool,
    /// The offset of a byte that is not UTF-8.
    other: Option<u64>,
}

impl Decoding {
    pub fn new(is_surely_utf8: bool) -> Decoding {
        Decoding(Mutex::new(Seen { utf8: is_surely_utf8, other: None }))
    }

    pub fn encoding(&self) -> &'static Encoding {
        if self.0.lock().other.is_some() { WINDOWS_1252 } else { UTF_8 }
    }

    /// The text, and whether its offsets are still those of the file.
    pub fn text(
        &self,
        object: &Object,
        Records { offset, bytes }: Records,
    ) -> Result<(Text, bool)> {
        let as_it_is = Text::new(bytes.clone());
        let has_utf8 = match as_it_is {
            Ok(_) => !bytes.is_ascii(),
            Err(_) => bytes.utf8_chunks().any(|chunk| is_plainly_utf8(chunk.valid())),
        };
        let mut seen = self.0.lock();
        seen.utf8 |= has_utf8;
        seen.other = seen
            .other
            .into_iter()
            .chain(as_it_is.as_ref().err().map(|&bad| offset + bad as u64))
            .min();
        let contradiction = seen.other.filter(|_| seen.utf8);
        drop(seen);
        if let Some(bad) = contradiction {
            let detail = "this is not UTF-8 text, though the file seems to be. Mend it, or set `read.encoding`";
            return Err(object.fault(bad, &[], detail));
        }
        Ok(match as_it_is {
            Ok(text) => (text, true),
            Err(_) => {
                (WINDOWS_1252.decode_without_bom_handling(&bytes).0.into_owned().into(), false)
            }
        })
    }
}

/// In Windows-1252, a word's accented last letter and the punctuation after it can be valid UTF-8
/// by chance, as in `„Gruß“`. That shows nothing beside bytes that are not.
fn is_plainly_utf8(text: &str) -> bool {
    let is_punctuation =
        |byte: &u8| matches!(byte, 0x85 | 0x91..=0x97 | 0x99 | 0xa0 | 0xab | 0xae | 0xbb);
    text.char_indices().filter(|(_, it)| !it.is_ascii()).any(|(at, character)| {
        let (before, bytes) = text.as_bytes()[..at + character.len_utf8()].split_at(at);
        let is_by_chance = before.last().is_none_or(u8::is_ascii_alphabetic)
            // `Â`, `Ã` and `â` end few words, and start UTF-8's commonest characters.
            && !matches!(bytes[0], 0xc2 | 0xc3 | 0xe2)
            && bytes[1..].iter().all(is_punctuation);
        !is_by_chance
    })
}
