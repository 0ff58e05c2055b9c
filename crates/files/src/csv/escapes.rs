//! Quotes that are escaped, as Spark writes them, and not doubled.
//!
//! Such a file is rewritten, so that the tokenizer knows one syntax. Its lines stay the same.

use diffgate_support::Result;

use super::{CsvOptions, layout};
use crate::object::Object;
use crate::spool::rewritten;

/// The one that the caller has named or that the file's `start` shows. `None` if quotes are doubled.
pub(super) fn find(start: &[u8], options: &CsvOptions) -> Option<u8> {
    let sample = &start[..start.len().min(layout::SAMPLE_BYTES as usize)];
    let escape = match options.escape {
        _ if options.sheet_width.is_some() => None,
        None => layout::shows_backslashes(sample, options).then_some(b'\\'),
        given => given,
    };
    escape.filter(|&it| it != options.quote.unwrap_or(b'"'))
}

/// The text with its quotes doubled.
pub(super) fn undone(object: &Object, escape: u8, quote: u8) -> Result<Object> {
    let (mut is_quoted, mut follows_escape) = (false, false);
    rewritten(object, |byte, out| match (std::mem::take(&mut follows_escape), byte) {
        (true, Some(byte)) if byte == quote => out.extend([quote, quote]),
        (true, _) => out.extend([escape].into_iter().chain(byte.filter(|&it| it != escape))),
        (false, Some(byte)) if is_quoted && byte == escape => follows_escape = true,
        (false, _) => {
            is_quoted ^= byte == Some(quote);
            out.extend(byte);
        }
    })
}
