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
    /// Whether each row has one more cell than the header, and that is empty.
    pub rows_end_in_a_delimiter: bool,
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
        let mut rows = rows(sample, syntax, options.sheet_width);
        // A stray quote in the first row must be told of, and not have another delimiter chosen.
        let is_sound = !rows.is_empty();
        if !is_sound {
            rows = self::rows(sample, Syntax { quote: super::NO_QUOTE, ..syntax }, None);
        }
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
        // The sample's last row may be cut, and the file's may be a footer.
        let below = rows.get(header + 1..).unwrap_or_default();
        let is_partial = sample.len() as u64 == SAMPLE_BYTES;
        let below = &below
            [..below.len().saturating_sub(options.skip_footer as usize + usize::from(is_partial))];
        let has_one_more = |row: &Row| row.width == width + 1 && row.with_spaces[width].is_empty();
        let rows_end_in_a_delimiter = options.has_a_header()
            && width > 1
            && with_cells(below).next().is_some()
            && with_cells(below).all(has_one_more);
        let agrees = |row: &Row| row.width == width || rows_end_in_a_delimiter;
        let agreement: i64 =
            with_cells(&rows[header..]).map(|row| if agrees(row) { 1 } else { -1 }).sum();
        // In a file of one column, a character that most rows hold is no delimiter.
        let agreement = if width > 1 { agreement } else { agreement.min(0) };
        let likelihood = (width > 1).then(|| likelihood(sample, syntax));
        let score = (width > 1, agreement, is_sound, titles == 0, likelihood, width, is_quoted);
        (score, Layout { syntax, header: (header as u64, offset), titles, rows_end_in_a_delimiter })
    });
    let plain = Layout {
        syntax: Syntax { delimiter: delimiters[0], quote: super::NO_QUOTE },
        header: (0, 0),
        titles: 0,
        rows_end_in_a_delimiter: false,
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

/// Whether a quote in the first rows is escaped with a backslash. They are `undone` if it is.
pub(super) fn shows_backslashes(
    sample: &[u8],
    undone: impl FnOnce() -> Vec<u8>,
    options: &CsvOptions,
) -> bool {
    if memchr::memmem::find(sample, &[b'\\', options.quote.unwrap_or(b'"')]).is_none() {
        return false;
    }
    let Layout { syntax, header: (_, start), .. } = detect(sample, options);
    // Of the first rows, the fault that ends them, and whether one is longer than the header.
    let faults = |text: &[u8]| {
        let (mut tokenizer, mut cells) =
            (Tokenizer::new(text, start.min(text.len()), syntax), Vec::new());
        let record = || {
            cells.clear();
            (!tokenizer.is_at_end()).then(|| tokenizer.record(&mut cells).map(|_| cells.len()))
        };
        let (mut header, mut has_a_long_row) = (None, false);
        let fault = std::iter::from_fn(record).take(SAMPLE_ROWS).find_map(|record| {
            record.map(|width| has_a_long_row |= width > *header.get_or_insert(width)).err()
        });
        (fault.map(|it| it.detail), has_a_long_row)
    };
    match faults(sample) {
        (Some(ESCAPED_QUOTE), _) => true,
        (_, has_a_long_row) => has_a_long_row && faults(&undone()) == (None, false),
    }
}

/// The quote, if a cell of the first rows doubles it.
pub(super) fn doubled_quote(sample: &[u8], options: &CsvOptions) -> Option<u8> {
    let quote = options.quote.unwrap_or(b'"');
    let is_doubled = |text: &[u8]| memchr::memmem::find(text, &[quote; 2]).is_some();
    is_doubled(sample).then_some(())?;
    let rows = rows(sample, detect(sample, options).syntax, None);
    rows.iter().flat_map(|row| &row.filled).any(|cell| is_doubled(cell)).then_some(quote)
}

/// The syntax of a file that has a space after each delimiter of its header, and before a quote.
pub(super) fn spaced(sample: &[u8], options: &CsvOptions) -> Option<Syntax> {
    memchr::memmem::find(sample, &[b' ', options.quote.unwrap_or(b'"')])?;
    let Layout { syntax, header: (_, start), .. } = detect(sample, options);
    memchr::memmem::find(sample, &[syntax.delimiter, b' ', syntax.quote])?;
    rows(&sample[start..], syntax, None).first().filter(|header| header.is_prose).map(|_| syntax)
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
