//! Finding records and cells in CSV text.
//!
//! A quote opens only at the start of a cell, and anywhere else is an ordinary character. A record
//! ends at LF, CRLF or CR. A quote that is never closed is an error, and never swallows the rest.

use wide::u8x16;

pub(super) const QUOTE: u8 = b'"';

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

/// The offset of a quote that opens a cell and is not properly closed.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct UnclosedQuote(pub usize);

/// Splits text that holds whole records.
pub(super) struct Tokenizer<'a> {
    text: &'a [u8],
    delimiter: u8,
    separators: Marks<'a, 3>,
    pub offset: usize,
}

impl<'a> Tokenizer<'a> {
    pub fn new(text: &'a [u8], offset: usize, delimiter: u8) -> Tokenizer<'a> {
        Tokenizer {
            text,
            delimiter,
            separators: Marks::new(text, [delimiter, b'\n', b'\r'], offset),
            offset,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// Appends the cells of the next record. Returns whether a line end closed it.
    #[inline]
    pub fn record(&mut self, cells: &mut Vec<Span>) -> Result<bool, UnclosedQuote> {
        let (text, mut start) = (self.text, self.offset);
        loop {
            let end = match text.get(start) {
                Some(&QUOTE) => self.end_of_quoted(start)?,
                _ => self.separators.next(),
            };
            cells.push(Span { start: start as u32, end: end as u32 });
            start = end + 1;
            match text.get(end) {
                Some(&byte) if byte == self.delimiter => {}
                Some(b'\r') if text.get(start) == Some(&b'\n') => {
                    self.offset = self.separators.next() + 1;
                    return Ok(true);
                }
                ending => {
                    self.offset = start.min(text.len());
                    return Ok(ending.is_some());
                }
            }
        }
    }

    fn end_of_quoted(&mut self, opening: usize) -> Result<usize, UnclosedQuote> {
        let closing = Marks::new(self.text, [QUOTE], opening + 1).closing_quote();
        if closing == self.text.len() {
            return Err(UnclosedQuote(opening));
        }
        let mut end = self.separators.next();
        while end < closing {
            end = self.separators.next();
        }
        // `"5" pipe` is a cell as it stands. Over several lines, it is two cells' quotes mixed up.
        let has_more = end > closing + 1;
        match has_more && memchr::memchr2(b'\n', b'\r', &self.text[opening..closing]).is_some() {
            true => Err(UnclosedQuote(opening)),
            false => Ok(end),
        }
    }
}

/// What lies between a cell's quotes, still escaped. `None` if it is to be taken as it stands.
#[inline]
pub(super) fn between_quotes(cell: &[u8]) -> Option<&[u8]> {
    let [QUOTE, inner @ .., QUOTE] = cell else { return None };
    let mut quotes = memchr::memchr_iter(QUOTE, inner);
    while let Some(first) = quotes.next() {
        quotes.next().filter(|&second| second == first + 1)?;
    }
    Some(inner)
}

pub(super) fn unescape(inner: &[u8], out: &mut Vec<u8>) {
    let mut start = 0;
    for quote in memchr::memchr_iter(QUOTE, inner).step_by(2) {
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
    delimiter: u8,
) -> Result<usize, usize> {
    let mut quotes = Marks::new(text, [QUOTE], start);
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
            || text[quote - 1] == delimiter
        {
            let closing = quotes.closing_quote();
            if closing + 1 >= text.len() {
                return Err(quote);
            }
            unquoted_from = unquoted_from.max(closing);
        }
    }
}

/// The offsets of some bytes, found 64 at a time. Past the last, it gives the text's length.
struct Marks<'a, const N: usize> {
    text: &'a [u8],
    wanted: [u8; N],
    base: usize,
    mask: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    #[inline]
    fn new(text: &'a [u8], wanted: [u8; N], from: usize) -> Self {
        Marks { text, wanted, base: from, mask: mask_of(&text[from..], wanted) }
    }

    #[inline]
    fn next(&mut self) -> usize {
        while self.mask == 0 {
            if self.base + 64 >= self.text.len() {
                return self.text.len();
            }
            self.base += 64;
            self.mask = mask_of(&self.text[self.base..], self.wanted);
        }
        let offset = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        offset
    }
}

impl Marks<'_, 1> {
    /// The next quote that is not one of an escaped pair.
    #[inline]
    fn closing_quote(&mut self) -> usize {
        loop {
            let quote = self.next();
            if self.text.get(quote + 1) != Some(&QUOTE) {
                return quote;
            }
            self.next();
        }
    }
}

/// One bit for each of the first 64 bytes.
#[inline]
fn mask_of<const N: usize>(text: &[u8], wanted: [u8; N]) -> u64 {
    let Some(block) = text.first_chunk::<64>() else {
        return text
            .iter()
            .rev()
            .fold(0, |mask, byte| mask << 1 | u64::from(wanted.contains(byte)));
    };
    block.as_chunks().0.iter().rev().fold(0, |mask, &lane| {
        let matches = wanted.map(|byte| u8x16::from_array(lane).simd_eq(u8x16::splat(byte)));
        mask << 16
            | u64::from(
                matches.into_iter().fold(u8x16::splat(0), |any, one| any | one).to_bitmask(),
            )
    })
}
