//! The start of a CSV file: its delimiter and its column names.

use arrow_array::Array;
use diffgate_engine::Result;

use super::columns::Text;
use super::parts::{Records, fault, through};
use super::tokenizer::{Span, Tokenizer};
use super::{CsvOptions, NOT_UTF8};
use crate::object::Object;

const SAMPLE_BYTES: u64 = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Header {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// The offset of the first row of data.
    pub end: u64,
}

pub(super) fn read(object: &Object, options: &CsvOptions) -> Result<Header> {
    let sample = object.read(0..object.size.min(SAMPLE_BYTES))?;
    let text = sample.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&sample);
    let blank = text.iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
    let bytes = sample.slice_ref(&text[blank..]);
    if bytes.is_empty() {
        return Err(object.unreadable("the file is empty, where a CSV file has at least a header"));
    }
    let offset = (sample.len() - bytes.len()) as u64;
    let delimiter = options.delimiter.unwrap_or_else(|| detect_delimiter(&bytes));

    let line = through(object, delimiter, Records { offset, bytes }, offset + 1)?;
    let at = |at: usize, detail| fault(object, offset + at as u64, detail);
    let line = Text::new(line).map_err(|bad| at(bad, NOT_UTF8))?;
    let mut cells = Vec::new();
    let split = Tokenizer::new(line.bytes(), 0, delimiter).record(&mut cells);
    split.map_err(|bad| at(bad.offset, bad.detail))?;
    if line.bytes().contains(&0) {
        return Err(at(0, NOT_UTF8));
    }

    let written = line.column(cells.into_iter(), &CsvOptions::default());
    let name = |column: usize| match written.value(column) {
        name if options.header && !name.trim().is_empty() => name.to_owned(),
        _ => format!("column_{}", column + 1),
    };
    let end = if options.header { offset + line.bytes().len() as u64 } else { offset };
    Ok(Header { delimiter, names: (0..written.len()).map(name).collect(), end })
}

/// The one that splits the header, gives the most first rows its width, and then the most cells.
///
/// A later row cannot contradict this in silence: it is then too long, or padded with a warning.
fn detect_delimiter(sample: &[u8]) -> u8 {
    let score = |&delimiter: &u8| {
        let mut tokenizer = Tokenizer::new(sample, 0, delimiter);
        let mut widths = std::iter::from_fn(|| {
            let mut cells: Vec<Span> = Vec::new();
            (!tokenizer.is_at_end() && tokenizer.record(&mut cells).is_ok()).then_some(cells.len())
        });
        let header = widths.next().filter(|&width| width > 1)?;
        Some((widths.take(100).filter(|&width| width == header).count(), header))
    };
    // Of equals, the last wins.
    [b'|', b'\t', b';', b','].into_iter().max_by_key(score).unwrap_or(b',')
}
