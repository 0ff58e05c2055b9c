//! The values of `read.formats`.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use jiff::fmt::strtime::BrokenDownTime;

use super::literal;
use crate::Zone;
use crate::value::{Cell, ENDLESS, Form, Interval, as_written};

/// How strftime spells a count since 1970, and the nanoseconds in its unit. Only the last has a point.
const COUNTS: [(&str, i64); 5] = [
    ("%s", 1_000_000_000),
    ("%s%3f", 1_000_000),
    ("%s%6f", 1000),
    ("%s%9f", 1),
    ("%s%.f", 1_000_000_000),
];

#[derive(Debug, Clone, PartialEq)]
pub enum CellFormat {
    /// For dates and times, as strftime has it.
    Pattern(String),
    /// A number with this text before and after it, as in `$#` or `# EUR`.
    Unit([String; 2]),
    Base64,
    Hex,
    /// Bytes as they stand in a file that has been read in that encoding.
    Windows1252,
    /// Lists, structs and bytes, as Python, DuckDB and PostgreSQL print them.
    Literal,
}

impl CellFormat {
    /// An error says what is wrong with it.
    pub fn named(name: &str) -> Result<CellFormat, String> {
        let formats =
            [CellFormat::Base64, CellFormat::Hex, CellFormat::Windows1252, CellFormat::Literal];
        if let Some(format) = formats.into_iter().find(|it| it.to_string() == name) {
            return Ok(format);
        }
        match name.split_once('#').filter(|(before, _)| !before.contains('%')) {
            _ if name.len() > 200 => Err("must have at most 200 bytes".into()),
            Some(_) if name.contains(|it: char| it.is_ascii_digit() || "+-()".contains(it)) => {
                Err("must have no digit or sign beside its #".into())
            }
            Some((before, after)) => Ok(CellFormat::Unit([before, after].map(str::to_owned))),
            None if name.contains('%') => check(name).map(|()| CellFormat::Pattern(name.into())),
            None => {
                Err("must be `base64`, `hex`, `windows-1252`, `literal`, a unit such as `$#`, \
                or a strftime pattern such as `%d.%m.%Y %H:%M`"
                    .into())
            }
        }
    }

    /// That of what stands around the digits of `text`.
    pub(crate) fn unit_in(text: &str) -> Option<CellFormat> {
        let (first, last) = (
            text.find(|it: char| it.is_ascii_digit())?,
            text.rfind(|it: char| it.is_ascii_digit())?,
        );
        let [before, after] =
            [&text[..first], &text[last + 1..]].map(|it| it.trim_matches(['-', '(', ')']));
        (before.len() + after.len() > 0)
            .then(|| CellFormat::named(&format!("{before}#{after}")).ok())?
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
            CellFormat::Unit([before, after]) => {
                // A sign or a bracket may stand on either side of the unit.
                let inner = text.trim_start_matches(['-', '(']).trim_end_matches(['-', ')']);
                let (opening, closing) = text.split_once(inner)?;
                let number = inner.strip_prefix(&**before)?.strip_suffix(&**after)?;
                return number
                    .contains(|it: char| it.is_ascii_digit())
                    .then(|| format!("{opening}{number}{closing}"));
            }
            CellFormat::Windows1252 => {
                let (bytes, _, is_lossy) = encoding_rs::WINDOWS_1252.encode(text);
                (!is_lossy).then(|| bytes.into_owned())?
            }
            CellFormat::Base64 => {
                // MySQL's JSON puts the type first. It and PostgreSQL break the lines.
                let after_a_type =
                    text.strip_prefix("base64:type").and_then(|it| it.split_once(':'));
                let digits =
                    after_a_type.map_or(text, |(_, digits)| digits).replace(['\n', '\r'], "");
                let alphabet =
                    if digits.contains(['-', '_']) { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD };
                alphabet.decode(digits.trim_end_matches('=')).ok()?
            }
            CellFormat::Hex => {
                let prefixed = ["0x", "0X", "\\x"].iter().find_map(|it| text.strip_prefix(it));
                hex::decode(prefixed.unwrap_or(text)).ok()?
            }
        };
        Some(match form {
            // As MySQL writes a BIT.
            Form::Exact { .. } | Form::Boolean => {
                u128::from_str_radix(&hex::encode(bytes), 16).ok()?.to_string()
            }
            _ => format!("\\x{}", hex::encode(bytes)),
        })
    }
}

impl fmt::Display for CellFormat {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            CellFormat::Unit([before, after]) => return write!(out, "{before}#{after}"),
            CellFormat::Windows1252 => "windows-1252",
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

/// A pattern must read back what it writes, and tell apart all the times that it writes apart.
fn check(pattern: &str) -> Result<(), String> {
    /// In milliseconds: to another second, minute, hour, half day, day, week, month and year.
    #[rustfmt::skip]
    const STEPS: [i64; 10] = [
        0, 111, 1000, 60_000, 3_600_000, -43_200_000,
        86_400_000, -604_800_000, 2_592_000_000, 31_536_000_000,
    ];
    if COUNTS.iter().any(|(count, _)| *count == pattern) {
        return Ok(());
    }
    let write = |step: i64| -> Result<String, jiff::Error> {
        let sample: jiff::ZonedDateTime = "2026-04-25T13:05:06.123456789[Europe/Berlin]".parse()?;
        let sample = sample.checked_add(jiff::SignedDuration::from_millis(step))?;
        let text = BrokenDownTime::from(&sample).to_string(pattern)?;
        BrokenDownTime::parse(pattern, &text).map(|_| text)
    };
    let texts = STEPS.map(write).into_iter().collect::<Result<HashSet<_>, _>>();
    let texts = texts.map_err(|error| format!("is no pattern that can be read: {error}"))?;
    match texts
        .iter()
        .map(|it| by_a_pattern(pattern, it, &Form::Own))
        .collect::<Option<HashSet<_>>>()
    {
        Some(times) if times.len() == texts.len() => Ok(()),
        Some(_) => Err("has a part that would go uncompared, such as %p with no hour".into()),
        None => Err("must give a time of day, or a date with its year and month".into()),
    }
}

fn by_a_pattern(pattern: &str, text: &str, form: &Form) -> Option<String> {
    if let Some((_, unit)) = COUNTS.iter().find(|(count, _)| *count == pattern) {
        let (whole, fraction) =
            text.split_once('.').filter(|_| pattern.contains('.')).unwrap_or((text, "0"));
        let sign = if whole.starts_with('-') { -1 } else { 1 };
        let fraction: u32 = format!("{fraction:0<9}")
            .parse()
            .ok()
            .filter(|_| fraction.len() <= 9 && !fraction.starts_with('+'))?;
        let nanos = i128::from(whole.parse::<i64>().ok()?) * i128::from(*unit)
            + sign * i128::from(fraction);
        (nanos.abs() < ENDLESS).then_some(())?;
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
    let has_a_date =
        has_a_day || read.month().is_some() || read.year().is_some() || read.timestamp().is_some();
    Some(if !has_a_date {
        let offset =
            if read.offset().is_some() { read.to_string("%:z").ok()? } else { String::new() };
        format!("{}{offset}", read.to_time().ok().filter(|_| read.iana_time_zone().is_none())?)
    } else if read.offset().is_some() || read.timestamp().is_some() {
        read.to_timestamp().ok()?.to_string()
    } else if let Some(name) = read.iana_time_zone() {
        format!("{} {}", read.to_datetime().ok()?, Zone::named(name)?.name())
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
            ("%s%.f", "-0.5", Some("1969-12-31T23:59:59.500Z")),
            ("$#", "-$1,234.56", Some("-1,234.56")),
            ("# €", "(5,25 €)", Some("(5,25)")),
            ("$#", "€5", None),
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
        for pattern in [
            "%d/%m %H:%M",
            "%Y",
            "%M:%S",
            "%Y-%m-%d %M",
            "%F %p",
            "%F %f",
            "%Y-%m w%U",
            "%s.%f",
            "%!",
            "%",
            "yyyy-MM-dd",
        ] {
            assert!(CellFormat::named(pattern).is_err(), "{pattern}");
        }
    }
}
