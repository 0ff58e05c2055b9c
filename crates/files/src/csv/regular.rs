//! Splitting many records at once, with no branch for any cell, where the text holds no surprise.
//!
//! In regular text every record has as many cells, all end at LF or all at CRLF, and quotes stand only
//! around whole cells or doubled inside them. The tokenizer gives the same cells, and takes the rest.

use multiversion::target::match_target;

use super::tokenizer::{Span, Syntax};

/// The ends that are written at a time. Few blocks of 64 bytes have more.
const GROUP: usize = 11;
const ROOM: usize = 64_usize.next_multiple_of(GROUP);

/// Some whole records.
pub(super) struct Regular {
    /// The offset before the first cell, and then that of the delimiter or LF after each.
    ends: Vec<u32>,
    width: usize,
    is_crlf: bool,
}

impl Regular {
    /// The records from `start` on, up to about `most` cells.
    ///
    /// `None` if the text there is not regular, or holds no whole record.
    pub fn split(
        text: &[u8],
        start: usize,
        syntax: Syntax,
        width: usize,
        most: usize,
    ) -> Option<Regular> {
        let mut ends = vec![0; 1 + most + ROOM];
        ends[0] = (start as u32).wrapping_sub(1);
        let Listed { count, lines } = list_ends(text, start, syntax, &mut ends[1..])?;
        ends.truncate(1 + count / width * width);
        let mut through_lines = ends.iter().step_by(width).skip(1).map(|&it| &text[..=it as usize]);
        let is_crlf = through_lines.clone().next()?.ends_with(b"\r\n");
        let ends_alike = |text: &[u8]| text.ends_with(b"\n") && text.ends_with(b"\r\n") == is_crlf;
        let is_regular = lines == count / width && through_lines.all(ends_alike);
        is_regular.then_some(Regular { ends, width, is_crlf })
    }

    pub fn rows(&self) -> usize {
        (self.ends.len() - 1) / self.width
    }

    /// The offset of a record, or after the last.
    pub fn start_of(&self, row: usize) -> usize {
        self.ends[row * self.width].wrapping_add(1) as usize
    }

    pub fn column(&self, at: usize) -> impl ExactSizeIterator<Item = Span> + Clone {
        let return_bytes = u32::from(self.is_crlf && at + 1 == self.width);
        let rows = |first: usize| self.ends[first..].chunks_exact(self.width);
        rows(0).zip(rows(1)).map(move |(before, after)| Span {
            start: before[at].wrapping_add(1),
            end: after[at] - return_bytes,
        })
    }

    /// Some rows of a column.
    pub fn cells(&self, rows: &[usize], at: usize) -> impl ExactSizeIterator<Item = Span> + Clone {
        let return_bytes = u32::from(self.is_crlf && at + 1 == self.width);
        rows.iter().map(move |row| {
            let cell = row * self.width + at;
            Span { start: self.ends[cell].wrapping_add(1), end: self.ends[cell + 1] - return_bytes }
        })
    }
}

/// How many ends of cells there are, and how many of those also end a line.
struct Listed {
    count: usize,
    lines: usize,
}

/// Lists the delimiters and LFs outside quotes until `ends` is nearly full.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn list_ends(text: &[u8], start: usize, syntax: Syntax, ends: &mut [u32]) -> Option<Listed> {
    let (mut count, mut lines, mut is_bare) = (0, 0, true);
    let mut before = Block { ends: u64::MAX, ..Block::default() };
    for base in (start..text.len()).step_by(64) {
        let Some(room) = ends[count..].first_chunk_mut::<ROOM>() else { break };
        let wanted = [syntax.quote, syntax.delimiter, b'\n', b'\r'];
        let masks = match_target! {
            "x86_64+avx2" => super::masks::each_with_avx2(&text[base..], wanted),
            _ => wanted.map(|byte| super::masks::mask_of(&text[base..], [byte])),
        };
        // Many a file has no quote and no CR. In any other, this is false from the first on.
        let [quotes, delimiters, line_feeds, returns] = masks;
        is_bare &= quotes | returns == 0;
        let block = match is_bare {
            true => Block { ends: delimiters | line_feeds, line_feeds, ..Block::default() },
            false => Block::after(&before, masks)?,
        };
        // Writing whole groups, junk included, saves a mispredicted branch at the last bit.
        let mut left = block.ends;
        for group in room.as_chunks_mut::<GROUP>().0 {
            for end in group {
                *end = base as u32 + left.trailing_zeros();
                left &= left.wrapping_sub(1);
            }
            if left == 0 {
                break;
            }
        }
        count += block.ends.count_ones() as usize;
        lines += block.line_feeds.count_ones() as usize;
        before = block;
    }
    Some(Listed { count, lines })
}

/// A bit for each of 64 bytes. Nothing inside quotes is an end, an LF or a CR.
#[derive(Default)]
struct Block {
    /// From an opening quote up to its closing one. A doubled quote closes and opens again.
    quoted: u64,
    closing_quotes: u64,
    ends: u64,
    line_feeds: u64,
    returns: u64,
}

impl Block {
    /// `None` if it is not regular.
    #[inline(always)]
    fn after(before: &Block, [quotes, delimiters, line_feeds, returns]: [u64; 4]) -> Option<Block> {
        let quoted = parities(quotes) ^ (before.quoted >> 63).wrapping_neg();
        let line_feeds = line_feeds & !quoted;
        let block = Block {
            quoted,
            closing_quotes: quotes & !quoted,
            ends: delimiters & !quoted | line_feeds,
            line_feeds,
            returns: returns & !quoted,
        };
        let shifted = |here: u64, before: u64| here << 1 | before >> 63;
        let after_a_quote = shifted(block.closing_quotes, before.closing_quotes);
        let opens_in_a_cell = quotes & quoted & !(shifted(block.ends, before.ends) | after_a_quote);
        let closes_in_a_cell = after_a_quote & !(block.ends | block.returns | quotes);
        let lone_returns = shifted(block.returns, before.returns) & !line_feeds;
        (opens_in_a_cell | closes_in_a_cell | lone_returns == 0).then_some(block)
    }
}

/// Each bit says whether an odd number of bits is set up to it.
#[inline(always)]
fn parities(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

#[cfg(test)]
mod tests {
    use super::super::tokenizer::Tokenizer;
    use super::*;

    #[test]
    fn gives_the_tokenizers_cells_or_none() {
        let (mut random, mut regular) = (fastrand::Rng::with_seed(11), 0);
        let syntax = Syntax { delimiter: b',', quote: b'"' };
        for _ in 0..5000 {
            let (width, mut text) = (random.usize(1..5), Vec::new());
            let line_end = random.choice(["\n", "\r\n"]).unwrap();
            for nth in 1..=width * random.usize(1..40) {
                let cells = ["", "a", "a longer cell", "\"\"", "\"a,\r\n\"", "\"\"\"a\"\"\""];
                text.extend(random.choice(cells).unwrap().bytes());
                text.extend(if nth % width == 0 { line_end } else { "," }.bytes());
            }
            let flaws = random.usize(..3);
            for _ in 0..flaws {
                let at = random.usize(..text.len());
                text[at] = random.choice(*b"a,\"\r\n").unwrap();
            }

            let Some(found) = Regular::split(&text, 0, syntax, width, random.usize(width..150))
            else {
                assert!(flaws > 0, "{:?}", String::from_utf8_lossy(&text));
                continue;
            };
            let mut tokenizer = Tokenizer::new(&text, 0, syntax);
            for row in 0..found.rows() {
                let cells = Vec::from_iter((0..width).filter_map(|at| found.column(at).nth(row)));
                let mut expected = Vec::new();
                assert_eq!(tokenizer.record(&mut expected), Ok(true));
                assert_eq!(cells, expected, "{:?}", String::from_utf8_lossy(&text));
            }
            assert_eq!(tokenizer.offset, found.start_of(found.rows()));
            regular += usize::from(flaws > 0);
        }
        assert!(regular > 500, "only {regular} flawed texts were split");
    }
}
