//! The values of `read.formats`.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use jiff::fmt::strtime::BrokenDownTime;

use super::literal;
use crate::Zone;
use crate::value::{Cell, Form, Interval, as_written};

/// How strftime spells a count of seconds with no point before its fraction, and the count's unit.
pub(crate) const COUNTS: [(&str, i128); 4] =
    [("%s", 1_000_000_000), ("%s%3f", 1_000_000), ("%s%6f", 1000), ("%s%9f", 1)];

#[derive(Debug, Clone, PartialEq)]
pub enum CellFormat {
    /// For dates and times, as strftime has it.
    Pattern(String),
    Base64,
    Hex,
    /// Lists, structs and bytes, as Python, DuckDB and PostgreSQL print them.
    Literal,
}

impl CellFormat {
    /// An error says what is wrong with it.
    pub fn named(name: &str) -> Result<CellFormat, String> {
        let formats = [CellFormat::Base64, CellFormat::Hex, CellFormat::Literal];
        match formats.into_iter().find(|it| it.to_string() == name) {
            Some(format) => Ok(format),
            None if !name.contains('%') || name.len() > 200 => Err(
                "must be `base64`, `hex`, `literal` or a strftime pattern of up to 200 bytes, such as `%d.%m.%Y %H:%M`".into(),
            ),
            None => check(name).map(|()| CellFormat::Pattern(name.to_owned())),
        }
    }

    pub(crate) fn counts() -> impl Iterator<Item = CellFormat> {
        COUNTS.iter().map(|(pattern, _)| CellFormat::Pattern((*pattern).to_owned()))
    }

    /// The same value in a spelling that needs no format, if `text` is in this one.
    pub(crate) fn read(&self, text: &str, form: &Form) -> Option<String> {
        let bytes = match self {
            _ if text.is_empty() => return None,
            CellFormat::Pattern(pattern) => return by_a_pattern(pattern, text, form),
            CellFormat::Literal => return literal::respelled(text, form),
            CellFormat::Base64 => {
                // MySQL and PostgreSQL break the lines.
                let digits = text.replace(['\n', '\r'], "");
                let alphabet =
                    if digits.contains(['-', '_']) { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD };
                alphabet.decode(digits.trim_end_matches('=')).ok()?
            }
            CellFormat::Hex => {
                let prefixed = ["0x", "0X", "\\x"].iter().find_map(|it| text.strip_prefix(it));
                hex::decode(prefixed.unwrap_or(text)).ok()?
            }
        };
        Some(format!("\\x{}", hex::encode(bytes)))
    }
}

impl fmt::Display for CellFormat {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            CellFormat::Pattern(pattern) => pattern,
            CellFormat::Base64 => "base64",
            CellFormat::Hex => "hex",
            CellFormat::Literal => "literal",
        })
    }
}

/// What a format is given of a cell. `None` is NULL.
pub(crate) fn text_of<'c>(cell: &'c Cell) -> Option<Cow<'c, str>> {
    match cell {
        Cell::Null | Cell::Json("null") => None,
        Cell::Json(json) => Some(as_written(json)),
        _ => Some(cell.to_text()),
    }
}

/// A pattern must read back what it writes.
fn check(pattern: &str) -> Result<(), String> {
    let written = || -> Result<String, jiff::Error> {
        let sample: jiff::ZonedDateTime = "2026-04-25T13:05:06.123456789[Europe/Berlin]".parse()?;
        let text = BrokenDownTime::from(&sample).to_string(pattern)?;
        BrokenDownTime::parse(pattern, &text).map(|_| text)
    };
    if COUNTS.iter().any(|(count, _)| *count == pattern) {
        return Ok(());
    }
    let text = written().map_err(|error| format!("is no pattern that can be read: {error}"))?;
    let whole = by_a_pattern(pattern, &text, &Form::Own).map(drop);
    whole.ok_or("must give a time of day, or a date with its year and month".into())
}

fn by_a_pattern(pattern: &str, text: &str, form: &Form) -> Option<String> {
    if let Some((_, unit)) = COUNTS.iter().find(|(count, _)| *count == pattern) {
        let nanos = i128::from(text.parse::<i64>().ok()?) * unit;
        let cell = match form {
            Form::Interval { .. } => Cell::Interval(Interval { nanos, ..Interval::default() }),
            _ => Cell::Timestamp { nanos, zoned: true },
        };
        return Some(cell.to_text().into_owned());
    }
    let mut read = BrokenDownTime::parse(pattern, text).ok()?;
    // The parser takes a leap second for the one before it.
    let sixties = |text: &str| text.matches("60").count();
    if read.second() == Some(59)
        && sixties(text) > 0
        && sixties(text) > sixties(&read.to_string(pattern).ok()?)
    {
        return None;
    }
    let has_a_day =
        read.day().is_some() || read.day_of_year().is_some() || read.weekday().is_some();
    if !has_a_day && read.month().is_some() {
        read.set_day(Some(1)).ok()?;
    }
    Some(if read.offset().is_some() || read.timestamp().is_some() {
        read.to_timestamp().ok()?.to_string()
    } else if let Some(name) = read.iana_time_zone() {
        format!("{} {}", read.to_datetime().ok()?, Zone::named(name)?.name())
    } else if !has_a_day && read.month().is_none() && read.year().is_none() {
        read.to_time().ok()?.to_string()
    } else if read.hour().is_none() && read.minute().is_none() && read.second().is_none() {
        read.to_date().ok()?.to_string()
    } else {
        read.to_datetime().ok()?.to_string()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_gives_a_plain_spelling_or_none() {
        for (format, text, plain) in [
            ("%j/%Y %Hh%M", "115/2026 13h05", Some("2026-04-25T13:05:00")),
            ("%d%m%Y", "25042026", Some("2026-04-25")),
            ("%d%m%Y", "31042026", None),
            ("%b %Y", "Apr 2026", Some("2026-04-01")),
            ("%H.%M.%S", "13.05.00", Some("13:05:00")),
            ("%H.%M.%S", "23.59.60", None),
            ("%d/%m/%Y %H:%M %z", "25/04/2026 15:05 +0200", Some("2026-04-25T13:05:00Z")),
            ("%s%3f", "-1500", Some("1969-12-31T23:59:58.500Z")),
            ("base64", "AP8Q", Some("\\x00ff10")),
            ("base64", "AP9=", None),
            ("hex", "0x00FF10", Some("\\x00ff10")),
            ("hex", "0FF", None),
        ] {
            let read = CellFormat::named(format).unwrap().read(text, &Form::Own);
            assert_eq!(read.as_deref(), plain, "{text}");
        }
    }

    #[test]
    fn a_pattern_that_would_lose_a_part_is_refused() {
        for pattern in ["%d/%m %H:%M", "%Y", "%M:%S", "%Y-%m-%d %M", "%!", "%", "yyyy-MM-dd"] {
            assert!(CellFormat::named(pattern).is_err(), "{pattern}");
        }
    }
}
