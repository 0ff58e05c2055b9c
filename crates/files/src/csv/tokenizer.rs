//! Finding records and cells in CSV text.
//!
//! A quote opens only at the start of a cell, and anywhere else is an ordinary character. A record
//! ends at LF, CRLF or CR. A quote that is never closed is an error, and never swallows the rest.

use super::masks::Masks;
use crate::MAX_COLUMNS;

#[derive(Debug, Clone, Copy)]
pub(super) struct Syntax {
    pub delimiter: u8,
    pub quote: u8,
}

/// Where a cell lies in its text, with its quotes if it has any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }
}

/// A record that cannot be split, and the offset of its fault.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct BadRecord {
    pub offset: usize,
    pub detail: &'static str,
}

pub(super) const UNCLOSED_QUOTE: &str =
    "a quote opens a cell here and is not closed. Close it, or set `read.quote` or `read.escape`";
pub(super) const ESCAPED_QUOTE: &str = "a quote in this cell follows a backslash. If that is how the file escapes quotes, set `read.escape`";
const TOO_MANY_CELLS: &str = "the row has more than 50,000 cells, the limit";

/// Splits text that holds whole records.
pub(super) struct Tokenizer<'a> {
    text: &'a [u8],
    syntax: Syntax,
    stops: Masks<'a, 4>,
    pub offset: usize,
}

impl<'a> Tokenizer<'a> {
    pub fn new(text: &'a [u8], offset: usize, syntax: Syntax) -> Tokenizer<'a> {
        let stops = Masks::new(text, [syntax.delimiter, syntax.quote, b'\n', b'\r'], offset);
        Tokenizer { text, syntax, stops, offset }
    }

    pub fn is_at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// Appends the cells of the next record. Returns whether a line end closed it.
    #[inline]
    pub fn record(&mut self, cells: &mut Vec<Span>) -> Result<bool, BadRecord> {
        let (text, first, mut start) = (self.text, cells.len(), self.offset as u32);
        loop {
            let stop = self.stops.next();
            match text.get(stop) {
                Some(&delimiter) if delimiter == self.syntax.delimiter => {
                    cells.push(Span { start, end: stop as u32 });
                    start = stop as u32 + 1;
                    if cells.len() - first >= MAX_COLUMNS {
                        return Err(BadRecord { offset: self.offset, detail: TOO_MANY_CELLS });
                    }
                }
                Some(&quote) if quote == self.syntax.quote => {
                    if stop == start as usize {
                        self.skip_quoted(stop)?;
                    }
                }
                ending => {
                    cells.push(Span { start, end: stop as u32 });
                    let is_crlf = ending == Some(&b'\r') && text.get(stop + 1) == Some(&b'\n');
                    let last = if is_crlf { self.stops.next() } else { stop };
                    self.offset = text.len().min(last + 1);
                    return Ok(ending.is_some());
                }
            }
        }
    }

    fn skip_quoted(&mut self, opening: usize) -> Result<(), BadRecord> {
        let unclosed = Err(BadRecord { offset: opening, detail: UNCLOSED_QUOTE });
        let mut has_lines = false;
        let closing = loop {
            let stop = self.stops.next();
            match self.text[stop..] {
                [] => return unclosed,
                [b'\n' | b'\r', ..] => has_lines = true,
                [other, ..] if other != self.syntax.quote => {}
                [quote, next, ..] if next == quote => drop(self.stops.next()),
                _ => break stop,
            }
        };
        // `"5" pipe` is a cell as it stands. Over several lines, it is two cells' quotes mixed up.
        let ends_the_cell = |next: &u8| [self.syntax.delimiter, b'\n', b'\r'].contains(next);
        if self.text.get(closing + 1).is_none_or(ends_the_cell) {
            Ok(())
        } else if self.text[closing - 1] == b'\\' {
            Err(BadRecord { offset: opening, detail: ESCAPED_QUOTE })
        } else if has_lines {
            unclosed
        } else {
            Ok(())
        }
    }
}

/// What lies between a cell's quotes, still escaped. `None` if it is to be taken as it stands.
#[inline]
pub(super) fn between_quotes(cell: &[u8], quote: u8) -> Option<&[u8]> {
    let inner = cell.strip_prefix(&[quote])?.strip_suffix(&[quote])?;
    let mut quotes = memchr::memchr_iter(quote, inner);
    while let Some(first) = quotes.next() {
        quotes.next().filter(|&second| second == first + 1)?;
    }
    Some(inner)
}

pub(super) fn unescape(inner: &[u8], quote: u8, out: &mut Vec<u8>) {
    let mut start = 0;
    for quote in memchr::memchr_iter(quote, inner).step_by(2) {
        out.extend_from_slice(&inner[start..=quote]);
        start = quote + 2;
    }
    out.extend_from_slice(&inner[start..]);
}

/// The first record that starts at or after `target`, given one that starts at `start` before it.
///
/// Only quotes are visited on the way. `Err` holds the start of the cell or line at which the text
/// ran out.
pub(super) fn next_record(
    text: &[u8],
    start: usize,
    target: usize,
    syntax: Syntax,
) -> Result<usize, usize> {
    let mut quotes = Masks::new(text, [syntax.quote], start);
    let (mut unquoted_from, mut line_end) = (target - 1, None);
    loop {
        let quote = quotes.next();
        if quote > unquoted_from {
            let find = || {
                memchr::memchr2(b'\n', b'\r', &text[unquoted_from..]).map(|at| unquoted_from + at)
            };
            line_end = line_end.filter(|&end| end >= unquoted_from).or_else(find);
            match line_end.map(|end| (end, &text[end..])) {
                Some((end, _)) if end > quote => {}
                Some((end, [b'\r', b'\n', ..])) => return Ok(end + 2),
                None | Some((_, [b'\r'])) => return Err(unquoted_from),
                Some((end, _)) => return Ok(end + 1),
            }
        }
        if quote == text.len() {
            return Err(start);
        }
        if quote == start
            || matches!(text[quote - 1], b'\n' | b'\r')
            || text[quote - 1] == syntax.delimiter
        {
            let closing = closing_quote(text, &mut quotes);
            if closing + 1 >= text.len() {
                return Err(quote);
            }
            unquoted_from = unquoted_from.max(closing);
        }
    }
}

/// The next quote that is not one of an escaped pair.
#[inline]
fn closing_quote(text: &[u8], quotes: &mut Masks<1>) -> usize {
    loop {
        let quote = quotes.next();
        if quote == text.len() || text.get(quote + 1) != text.get(quote) {
            return quote;
        }
        quotes.next();
    }
}
