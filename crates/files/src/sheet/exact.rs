//! Cells of a workbook that calamine would not give exactly: numbers with more digits than a double
//! holds, such as long ids, and text of nothing but spaces, which openpyxl does not mark as kept.

use std::io::{BufReader, Write};

use quick_xml::events::{BytesStart, Event};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::object::{Decoded, Object, Stream};
use crate::spool::SpoolWriter;

/// Any decimal of this many digits comes back from its double as it was.
const SAFE_DIGITS: usize = 15;
/// No writer gives a number more characters.
const LONGEST: usize = 400;

/// Whether `text` is a number that would not come back from a double.
///
/// Excel's `0.10000000000000001` is only the double 0.1 in full. A whole number is meant as it stands.
pub(super) fn exceeds_a_double(text: &str) -> bool {
    let significant = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '+', '.'], "").trim_matches('0').to_owned()
    };
    if text.len() <= SAFE_DIGITS {
        return false;
    }
    let (digits, is_whole) =
        (significant(text), !text.trim_end_matches(".0").contains(['.', 'e', 'E']));
    match text.parse::<f64>() {
        Ok(double) if digits.len() > SAFE_DIGITS && double.is_finite() => match is_whole {
            true => significant(&double.to_string()) != digits,
            false => significant(&format!("{double:.*e}", digits.len() - 1)) != digits,
        },
        _ => false,
    }
}

/// Looks for such a cell, in XML that comes in pieces.
#[derive(Default)]
pub(super) struct Finder {
    /// The text since the last tag, while it may still be such a cell's.
    text: Option<String>,
    /// The two bytes before the one at hand, and whether the last tag was `<t>`.
    before: [u8; 2],
    is_in_a_string: bool,
    pub has_found_one: bool,
}

impl Finder {
    pub fn look_at(&mut self, xml: &[u8]) {
        for &byte in xml {
            let may_go_on = match self.is_in_a_string {
                true => byte.is_ascii_whitespace(),
                false => matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E'),
            };
            if byte == b'>' {
                (self.text, self.is_in_a_string) = (Some(String::new()), &self.before == b"<t");
            } else if let Some(text) =
                self.text.as_mut().filter(|it| may_go_on && it.len() < LONGEST)
            {
                text.push(byte.into());
            } else if let Some(text) = self.text.take().filter(|_| byte == b'<') {
                self.has_found_one |=
                    if self.is_in_a_string { !text.is_empty() } else { exceeds_a_double(&text) };
            }
            self.before = [self.before[1], byte];
        }
    }
}

/// The same xlsx with those numbers as text, and those spaces marked as kept.
pub(super) fn rewritten(workbook: &Object) -> Decoded<Object> {
    let (mut archive, mut out) =
        (ZipArchive::new(Stream::new(workbook, 0))?, SpoolWriter::new(workbook));
    let mut copy = ZipWriter::new_stream(&mut out);
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for index in 0..archive.len() {
        let mut part = archive.by_index(index)?;
        let name = String::from_utf8_lossy(part.name_raw()).into_owned();
        let (holds_cells, is_read) =
            (holds_cells(&name), name.ends_with(".xml") || name.ends_with(".rels"));
        if is_read {
            copy.start_file(name, stored.large_file(part.size() >= 1 << 31))?;
            match holds_cells {
                true => rewrite_cells(BufReader::new(part), &mut copy)?,
                false => drop(std::io::copy(&mut part, &mut copy)?),
            }
        }
    }
    copy.finish()?;
    Ok(out.finish()?)
}

pub(super) fn holds_cells(part: &str) -> bool {
    let part = part.to_lowercase();
    part.contains("worksheets/") && part.ends_with(".xml") || part.ends_with("sharedstrings.xml")
}

fn rewrite_cells(part: impl std::io::BufRead, out: impl Write) -> Decoded<()> {
    let (mut reader, mut writer) =
        (quick_xml::Reader::from_reader(part), quick_xml::Writer::new(out));
    // A cell's type comes before its value, so its events wait here until that has been seen.
    let (mut cell, mut buffer) = (Vec::<Event>::new(), Vec::new());
    let is = |name: &[u8], event: Option<&Event>| matches!(event, Some(Event::Start(tag)) if tag.local_name().as_ref() == name);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer)?;
        if let (Event::Text(text), true) = (&event, is(b"v", cell.last()))
            && exceeds_a_double(&text.decode()?)
            && let Some(Event::Start(tag)) = cell.first_mut()
        {
            *tag = typed_as_text(tag)?;
        }
        if let (Event::Text(text), true) = (&event, is(b"t", cell.last()))
            && text.trim_ascii().is_empty()
            && let Some(Event::Start(tag)) = cell.last_mut()
        {
            tag.clear_attributes().push_attribute(("xml:space", "preserve"));
        }
        let has_ended = matches!(event, Event::Eof);
        let is_a_value = is(b"v", cell.last()) || is(b"t", cell.last());
        let waits = is(b"c", Some(&event))
            || is(b"t", Some(&event))
            || (1..8).contains(&cell.len()) && !is_a_value;
        if !waits || is(b"c", Some(&event)) {
            cell.drain(..).try_for_each(|it| writer.write_event(it))?;
        }
        match waits {
            _ if has_ended => {
                return Ok(cell.into_iter().try_for_each(|it| writer.write_event(it))?);
            }
            true => cell.push(event.into_owned()),
            false => writer.write_event(event)?,
        }
    }
}

fn typed_as_text(cell: &BytesStart) -> Decoded<BytesStart<'static>> {
    let mut typed = cell.to_owned().into_owned();
    typed.clear_attributes();
    for attribute in cell.attributes() {
        typed.extend_attributes(Some(attribute?).filter(|it| it.key.as_ref() != b"t"));
    }
    typed.push_attribute(("t", "str"));
    Ok(typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_digits_that_a_double_loses_count() {
        let lost = [
            "9007199254740993",
            "-1234567890123456768",
            "0.12345678901234567891",
            "9007199254740993.0",
        ];
        let kept = [
            "0.10000000000000001",
            "0.10000000000000000555",
            "1.2345678901234568E+18",
            "1000000000000000000000",
            "9007199254740992",
        ];
        assert_eq!(lost.map(exceeds_a_double), [true; 4]);
        assert_eq!(kept.map(exceeds_a_double), [false; 5]);
    }
}
