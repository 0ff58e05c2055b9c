//! `NaN` and `Infinity`, which are not JSON, but which Python and DuckDB write all the same.

use diffgate_support::Result;

use crate::object::Object;
use crate::spool::rewritten;

const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

pub(super) fn starts_with_one(text: &[u8]) -> bool {
    WORDS.iter().any(|word| text.starts_with(word))
}

/// The same lines with those words as strings, which is how other writers give them.
pub(super) fn quoted(object: &Object) -> Result<Object> {
    let (mut in_string, mut is_escaped) = (false, false);
    // Held back while it may yet become one of the words.
    let mut word = Vec::new();
    rewritten(object, |byte, out| match byte {
        None => out.append(&mut word),
        Some(byte) if in_string => {
            in_string = is_escaped || byte != b'"';
            is_escaped = !is_escaped && byte == b'\\';
            out.push(byte);
        }
        Some(byte) => {
            in_string = byte == b'"';
            word.push(byte);
            if WORDS.contains(&&word[..]) {
                out.extend([b'"'].into_iter().chain(word.drain(..)).chain([b'"']));
            } else if !WORDS.iter().any(|it| it.starts_with(&word)) {
                out.append(&mut word);
            }
        }
    })
}
