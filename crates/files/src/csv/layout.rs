//! What the first rows show of a CSV file: its delimiter, its quote, and the rows above its header.
//!
//! A later row cannot contradict this in silence: it is then too long, or padded with a warning.

use std::collections::HashSet;

use super::CsvOptions;
use super::tokenizer::{Syntax, Tokenizer, between_quotes};

/// Of equals, the last wins.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];
const SAMPLE_ROWS: usize = 120;
const MOST_TITLE_ROWS: usize = 20;

pub(super) struct Layout {
    pub syntax: Syntax,
    /// The header's place among the sample's rows, and its offset.
    pub header: (u64, usize),
    /// Rows above it that are not empty.
    pub titles: u64,
}

struct Row<'t> {
    offset: usize,
    width: usize,
    /// The cells that are not blank, less their quotes.
    filled: Vec<&'t [u8]>,
    is_all_quoted: bool,
}

pub(super) fn detect(sample: &[u8], options: &CsvOptions) -> Layout {
    let delimiters = options.delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
    let candidates = delimiters.iter().flat_map(|&delimiter| {
        let opens_a_cell = |quote| {
            let starts_a_cell =
                |at: usize| at == 0 || [delimiter, b'\n', b'\r'].contains(&sample[at - 1]);
            memchr::memchr_iter(quote, sample).any(starts_a_cell)
        };
        let single = (options.quote.is_none() && opens_a_cell(b'\'') && !opens_a_cell(b'"'))
            .then_some(b'\'');
        let quotes = single.into_iter().chain([options.quote.unwrap_or(b'"')]);
        quotes
            .filter(move |&quote| quote != delimiter)
            .map(move |quote| Syntax { delimiter, quote })
    });
    let scored = candidates.map(|syntax| {
        let rows = rows(sample, syntax, options.sheet_width);
        let first = rows.iter().position(|row| !row.filled.is_empty()).filter(|_| options.header);
        let first = first
            .or(rows.iter().position(|row| row.width > 1 || !row.filled.is_empty()))
            .unwrap_or(0);
        let may_have_titles = options.header && options.skip_rows.is_none();
        let header = may_have_titles.then(|| below_titles(&rows, first)).flatten().unwrap_or(first);
        let titles = rows[first..header].iter().filter(|row| !row.filled.is_empty()).count() as u64;

        let (width, offset, is_quoted) =
            rows.get(header).map_or((0, 0, false), |it| (it.width, it.offset, it.is_all_quoted));
        let with_cells = rows[header..].iter().filter(|row| !row.filled.is_empty());
        let agreement: i64 = with_cells.map(|row| if row.width == width { 1 } else { -1 }).sum();
        // In a file of one column, a character that most rows hold is no delimiter.
        let agreement = if width > 1 { agreement } else { agreement.min(0) };
        let score = (width > 1, agreement, titles == 0, width, is_quoted);
        (score, Layout { syntax, header: (header as u64, offset), titles })
    });
    let plain = Layout {
        syntax: Syntax { delimiter: delimiters[0], quote: super::NO_QUOTE },
        header: (0, 0),
        titles: 0,
    };
    scored.max_by_key(|(score, _)| *score).map_or(plain, |(_, layout)| layout)
}

fn rows(sample: &[u8], syntax: Syntax, width: Option<usize>) -> Vec<Row<'_>> {
    let (mut tokenizer, mut cells) = (Tokenizer::new(sample, 0, syntax), Vec::new());
    let row = || {
        let offset = tokenizer.offset;
        cells.clear();
        (!tokenizer.is_at_end()).then(|| tokenizer.record(&mut cells))?.ok()?;
        let texts = cells.iter().map(|cell| cell.of(sample));
        let unquoted = texts
            .clone()
            .map(|text| between_quotes(text, syntax.quote).unwrap_or(text).trim_ascii());
        Some(Row {
            offset,
            width: width.unwrap_or(cells.len()),
            filled: unquoted.filter(|text| !text.is_empty()).collect(),
            is_all_quoted: { texts }.all(|text| between_quotes(text, syntax.quote).is_some()),
        })
    };
    std::iter::from_fn(row).take(SAMPLE_ROWS).collect()
}

/// The header, if the rows from `first` up to it are plainly a title.
///
/// A header with blank names looks much like a title, so it takes more than sparseness to be one.
fn below_titles(rows: &[Row], first: usize) -> Option<usize> {
    let fullest = rows.iter().map(|row| row.filled.len()).max()?;
    let is_full = |row: &Row| row.filled.len() >= 2 && row.filled.len() + 1 >= fullest;
    (first + 1..rows.len().min(first + MOST_TITLE_ROWS)).filter(|&at| is_full(&rows[at])).find(
        |&at| {
            let (above, header, below) = (&rows[first..at], &rows[at], &rows[at + 1..]);
            let (names, numbers) = (header.filled.len(), header.numbers());
            let is_set_apart = rows[at - 1].filled.is_empty();
            let is_sparse = |row: &Row| match is_set_apart {
                true => {
                    row.filled.len() < names
                        && (row.width < header.width || row.filled.len() * 2 <= names)
                }
                false => row.filled.len() * 2 <= names,
            };
            let is_a_phrase =
                above[0].filled.iter().any(|text| text.contains(&b' ') || text.contains(&b':'));
            let heads_numbers = below
                .iter()
                .find(|row| !row.filled.is_empty())
                .is_some_and(|row| row.numbers() > 0);
            let stands_out = match numbers {
                0 => is_set_apart || heads_numbers || (is_a_phrase && names >= 3),
                // Years can be names.
                _ => is_set_apart && is_a_phrase && numbers < names,
            };
            stands_out
                && above.iter().all(is_sparse)
                && header.filled.iter().collect::<HashSet<_>>().len() * 2 > names
        },
    )
}

impl Row<'_> {
    /// Dates and times count too.
    fn numbers(&self) -> usize {
        let is_a_number = |text: &[u8]| {
            text.iter().any(u8::is_ascii_digit)
                && text.iter().all(|it| it.is_ascii_digit() || b"+-.,/: TZ".contains(it))
        };
        self.filled.iter().filter(|text| is_a_number(text)).count()
    }
}
