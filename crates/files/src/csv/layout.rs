//! What the first rows show of a CSV file: its delimiter, its quote, and the rows above its header.
//!
//! A later row cannot contradict this in silence: it is then too long, or padded with a warning.

use super::tokenizer::{ESCAPED_QUOTE, Syntax, Tokenizer, UNCLOSED_QUOTE, between_quotes};
use super::{CsvOptions, titles};

/// Of equals, the last wins.
const DELIMITERS: [u8; 5] = [HIVE_DELIMITER, b'|', b'\t', b';', b','];
pub(super) const HIVE_DELIMITER: u8 = 1;
pub(super) const SAMPLE_BYTES: u64 = 128 << 10;
const SAMPLE_ROWS: usize = 120;

pub(super) struct Layout {
    pub syntax: Syntax,
    /// The header's place among the sample's rows, and its offset.
    pub header: (u64, usize),
    /// Rows above it that are not empty.
    pub titles: u64,
}

pub(super) struct Row<'t> {
    offset: usize,
    pub width: usize,
    /// Less their quotes and outer spaces.
    pub cells: Vec<&'t [u8]>,
    /// The same, with their outer spaces.
    pub with_spaces: Vec<&'t [u8]>,
    /// Those of `cells` that are not blank.
    pub filled: Vec<&'t [u8]>,
    /// Split only where a space follows the delimiter, as in `May 1, 2026`.
    pub is_prose: bool,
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
        let first =
            rows.iter().position(|row| !row.filled.is_empty()).filter(|_| options.has_a_header());
        let first = first
            .or(rows.iter().position(|row| row.width > 1 || !row.filled.is_empty()))
            .unwrap_or(0);
        let below_a_title =
            options.guesses_first_rows().then(|| titles::header_below(&rows, first));
        let header = below_a_title.flatten().unwrap_or(first);
        let titles = with_cells(&rows[first..header]).count() as u64;

        let (width, offset, is_quoted) =
            rows.get(header).map_or((0, 0, false), |it| (it.width, it.offset, it.is_all_quoted));
        let agreement: i64 =
            with_cells(&rows[header..]).map(|row| if row.width == width { 1 } else { -1 }).sum();
        // In a file of one column, a character that most rows hold is no delimiter.
        let agreement = if width > 1 { agreement } else { agreement.min(0) };
        let likelihood = (width > 1).then(|| likelihood(sample, syntax));
        let score = (width > 1, agreement, titles == 0, likelihood, width, is_quoted);
        (score, Layout { syntax, header: (header as u64, offset), titles })
    });
    let plain = Layout {
        syntax: Syntax { delimiter: delimiters[0], quote: super::NO_QUOTE },
        header: (0, 0),
        titles: 0,
    };
    scored.max_by_key(|(score, _)| *score).map_or(plain, |(_, layout)| layout)
}

/// Between delimiters that both give even rows. A comma may be part of a sentence or of a number,
/// and a control character is part of neither.
fn likelihood(sample: &[u8], syntax: Syntax) -> u8 {
    let is_incidental = |at: usize| {
        matches!(
            sample[at.saturating_sub(1)..],
            [_, b',', b' ', ..] | [b'0'..=b'9', b',', b'0'..=b'9', ..]
        )
    };
    match syntax.delimiter {
        b',' if memchr::memchr_iter(b',', sample).all(is_incidental) => 0,
        b'\t' | HIVE_DELIMITER => 2,
        _ => 1,
    }
}

/// Whether a quote in the first rows is escaped with a backslash.
pub(super) fn shows_backslashes(sample: &[u8], options: &CsvOptions) -> bool {
    memchr::memchr(b'\\', sample).is_some() && {
        let mut tokenizer = Tokenizer::new(sample, 0, detect(sample, options).syntax);
        let record = || (!tokenizer.is_at_end()).then(|| tokenizer.record(&mut Vec::new()));
        let fault = std::iter::from_fn(record).take(SAMPLE_ROWS).find_map(Result::err);
        fault.is_some_and(|it| it.detail == ESCAPED_QUOTE)
    }
}

pub(super) fn with_cells<'r, 't>(rows: &'r [Row<'t>]) -> impl Iterator<Item = &'r Row<'t>> {
    rows.iter().filter(|row| !row.filled.is_empty())
}

pub(super) fn rows(sample: &[u8], syntax: Syntax, width: Option<usize>) -> Vec<Row<'_>> {
    let (mut tokenizer, mut cells) = (Tokenizer::new(sample, 0, syntax), Vec::new());
    let row = || {
        let offset = tokenizer.offset;
        cells.clear();
        if let Err(bad) = (!tokenizer.is_at_end()).then(|| tokenizer.record(&mut cells))? {
            // A very wide row can be cut by the sample's end, inside its quotes.
            let is_cut = sample.len() as u64 == SAMPLE_BYTES && bad.detail == UNCLOSED_QUOTE;
            (is_cut && bad.offset - offset > sample.len() / 2).then_some(())?;
            tokenizer.offset = sample.len();
        }
        let texts = cells.iter().map(|cell| cell.of(sample));
        let with_spaces =
            texts.clone().map(|text| between_quotes(text, syntax.quote).unwrap_or(text));
        let unquoted = with_spaces.clone().map(<[u8]>::trim_ascii);
        Some(Row {
            offset,
            width: width.unwrap_or(cells.len()),
            filled: unquoted.clone().filter(|text| !text.is_empty()).collect(),
            cells: unquoted.collect(),
            with_spaces: with_spaces.collect(),
            is_prose: cells.len() > 1
                && texts.clone().skip(1).all(|text| matches!(text, [] | [b' ', ..])),
            is_all_quoted: { texts }.all(|text| between_quotes(text, syntax.quote).is_some()),
        })
    };
    std::iter::from_fn(row).take(SAMPLE_ROWS).collect()
}
