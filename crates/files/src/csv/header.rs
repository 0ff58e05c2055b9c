//! The start of a CSV file, up to its first row of data.

use arrow_array::Array;
use bytes::Bytes;
use diffgate_support::Result;

use super::layout::{self, Layout, SAMPLE_BYTES};
use super::nulls::Nulls;
use super::parts::{Records, through};
use super::tokenizer::{Syntax, Tokenizer};
use super::{BYTE_ORDER_MARK, CsvOptions, first_rows};
use crate::Omission;
use crate::object::Object;
use crate::text::Decoding;

const PREAMBLE_BYTES: usize = 16;

pub(super) struct Header {
    pub syntax: Syntax,
    /// `None` for a blank one.
    pub names: Vec<Option<String>>,
    /// The offset of the first row of data.
    pub end: u64,
    /// Rows above the header, a `sep=` line aside.
    pub skipped: u64,
    pub omissions: Vec<(Omission, u64)>,
}

/// Enough for a preamble and the sample after it, so that a store is asked once.
pub(super) fn start_of(object: &Object) -> Result<Bytes> {
    object.read_up_to(0, PREAMBLE_BYTES as u64 + SAMPLE_BYTES)
}

pub(super) fn read(
    object: &Object,
    start: &Bytes,
    options: &CsvOptions,
    decoding: &Decoding,
) -> Result<Header> {
    let (mut offset, announced) = preamble(&start[..start.len().min(PREAMBLE_BYTES)]);
    let options = &CsvOptions { delimiter: options.delimiter.or(announced), ..options.clone() };
    let record_at =
        |offset, syntax, bytes| through(object, syntax, Records { offset, bytes }, offset + 1);
    for _ in 0..options.skip_rows.unwrap_or(0) {
        let syntax = Syntax {
            delimiter: options.delimiter.unwrap_or(b','),
            quote: options.quote.unwrap_or(b'"'),
        };
        offset += record_at(offset, syntax, Bytes::new())?.len() as u64;
    }

    let sample = match object.size.min(offset + SAMPLE_BYTES) as usize {
        end if end <= start.len() => start.slice(offset as usize..end),
        _ => object.read_up_to(offset, SAMPLE_BYTES)?,
    };
    if sample.iter().all(|byte| matches!(byte, b'\n' | b'\r')) {
        let what = if options.skip_rows > Some(0) {
            "nothing is left after `skip_rows`"
        } else {
            "the file is empty"
        };
        return Err(object.unreadable(format_args!("{what}, where a table has at least a header")));
    }
    let Layout { syntax, header: (above, at), titles, rows_end_in_a_delimiter } =
        layout::detect(&sample, options);
    let offset = offset + at as u64;
    let line = record_at(offset, syntax, sample.slice(at..))?;
    if line.contains(&0) {
        return Err(object.fault(
            offset,
            &[],
            "this is neither text nor a file of a format that is read",
        ));
    }
    let end = if options.has_a_header() { offset + line.len() as u64 } else { offset };

    let (line, _) = decoding.text(object, offset, line)?;
    let mut cells = Vec::new();
    let split = Tokenizer::new(line.bytes(), 0, syntax).record(&mut cells);
    split.map_err(|bad| object.fault(offset, &line.bytes()[..bad.offset], bad.detail))?;
    let written = line.column(cells.into_iter(), syntax.quote, Nulls::ONLY_EMPTY);
    let mut names: Vec<_> = (0..written.len())
        .map(|column| {
            Some(written.value(column))
                .filter(|it| options.has_a_header() && !it.trim().is_empty())
                .map(str::to_owned)
        })
        .collect();
    names.resize(
        options.sheet_width.unwrap_or(names.len() + usize::from(rows_end_in_a_delimiter)),
        None,
    );

    let mut omissions = vec![(Omission::TitleRows, titles)];
    if !options.has_a_header() {
        omissions.push((Omission::EmptyRows, above));
    } else if options.guesses_first_rows()
        && let rows = layout::rows(&sample, syntax, options.sheet_width)
        && let Some((above, [header, below @ ..])) = rows.split_at_checked(above as usize)
    {
        let upper = first_rows::upper_header(above, header);
        omissions.extend(upper.map(|digest| (Omission::UpperHeader { digest }, 1)));
        omissions.push((Omission::GuessedHeader(first_rows::guess(header, below)), 1));
    }
    Ok(Header { syntax, names, end, skipped: options.skip_rows.unwrap_or(0) + above, omissions })
}

/// The length of a byte-order mark and of Excel's `sep=` line, and the delimiter that this names.
fn preamble(start: &[u8]) -> (u64, Option<u8>) {
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
    let line = text.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
    let unquoted = line.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(line);
    let bom_bytes = start.len() - text.len();
    match unquoted.to_ascii_lowercase()[..] {
        [b's', b'e', b'p', b'=', delimiter]
            if delimiter.is_ascii() && !delimiter.is_ascii_alphanumeric() =>
        {
            let line_end = if text[line.len()..].starts_with(b"\r\n") { 2 } else { 1 };
            (start.len().min(bom_bytes + line.len() + line_end) as u64, Some(delimiter))
        }
        _ => (bom_bytes as u64, None),
    }
}
