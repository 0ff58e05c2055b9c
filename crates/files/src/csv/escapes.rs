//! Quotes that are escaped, as Spark writes them, and not doubled.
//!
//! Such a file is rewritten, so that the tokenizer knows one syntax. Its lines stay the same.

use diffgate_engine::Result;

use super::{CsvOptions, layout};
use crate::object::Object;
use crate::spool::rewritten;

/// The text with its quotes doubled, and the escape that it had.
pub(super) fn undone(object: Object, options: &CsvOptions) -> Result<(Object, Option<u8>)> {
    let escape = match options.escape {
        _ if options.sheet_width.is_some() => None,
        None => {
            let sample = object.read_up_to(0, layout::SAMPLE_BYTES)?;
            layout::shows_backslashes(&sample, options).then_some(b'\\')
        }
        given => given,
    };
    let quote = options.quote.unwrap_or(b'"');
    let Some(escape) = escape.filter(|&it| it != quote) else { return Ok((object, None)) };

    let (mut is_quoted, mut follows_escape) = (false, false);
    let doubled =
        rewritten(&object, |byte, out| match (std::mem::take(&mut follows_escape), byte) {
            (true, Some(byte)) if byte == quote => out.extend([quote, quote]),
            (true, _) => out.extend([escape].into_iter().chain(byte.filter(|&it| it != escape))),
            (false, Some(byte)) if is_quoted && byte == escape => follows_escape = true,
            (false, _) => {
                is_quoted ^= byte == Some(quote);
                out.extend(byte);
            }
        })?;
    Ok((doubled, Some(escape)))
}
