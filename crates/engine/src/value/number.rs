//! Numbers as text and as floats, read without rounding.

use bigdecimal::{BigDecimal, Zero};

use super::notation::{DecimalMark, Evidence};

/// Room for any double written out in full. Longer digit strings would make arithmetic crawl.
const MAX_DIGITS: usize = 1200;

/// Thousands separators that are never a decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];

/// Reads `text` as a number, if it is one and `mark` settles which.
///
/// `007`, `+7` and `12e34` are identifiers, and are numbers only when `declared` so.
pub(crate) fn read_number(
    text: &str,
    mark: Option<DecimalMark>,
    declared: bool,
    evidence: &mut Evidence,
) -> Option<BigDecimal> {
    let unsigned = match text.as_bytes().first()? {
        b'-' => &text[1..],
        b'+' if declared => &text[1..],
        b'0'..=b'9' | b'.' | b',' => text,
        _ => return None,
    };
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let leading_zero = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let bare_exponent =
        !exponent.is_empty() && !exponent.contains(['+', '-']) && !digits.contains(['.', ',']);
    if !declared && (leading_zero || bare_exponent) || !is_exponent(exponent) {
        return None;
    }

    let spacer = digits.chars().find(|it| SPACERS.contains(it));
    let under = |decimal, thousands| ungrouped(digits, decimal, spacer.unwrap_or(thousands));
    let (found, plain) = match (under('.', ','), under(',', '.')) {
        (None, None) => return None,
        // Telephone numbers are written so too. A column with a decimal mark holds none of those.
        (Some(whole), Some(_)) if spacer == Some(' ') => {
            (Evidence::EITHER_MARK, mark.map(|_| whole))
        }
        (Some(point), None) => (Evidence::POINT, Some(point)),
        (None, Some(comma)) => (Evidence::COMMA, Some(comma)),
        (Some(point), Some(comma)) if point == comma => (Evidence::default(), Some(point)),
        (Some(point), Some(comma)) => {
            let has_point = digits.contains('.');
            let found = if has_point { Evidence::LIKELY_POINT } else { Evidence::EITHER_MARK };
            match mark.or(has_point.then_some(DecimalMark::Point)) {
                Some(DecimalMark::Point) => (found, Some(point)),
                Some(DecimalMark::Comma) => (found, Some(comma)),
                None => (found, None),
            }
        }
    };
    *evidence |= found;
    let magnitude = parse_json_number(&(plain? + exponent))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn is_exponent(text: &str) -> bool {
    let Some(signed) = text.get(1..) else { return true };
    let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    !digits.is_empty() && is_digits(digits)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Rewrites `1,234.5` as `01234.50`, if it is well formed under these two marks.
fn ungrouped(text: &str, decimal: char, thousands: char) -> Option<String> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let well_formed = match whole.split_once(thousands) {
        None => is_digits(whole) && !(whole.is_empty() && (fraction.is_empty() || decimal == ',')),
        Some((first, rest)) => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && is_digits(first)
                && rest.split(thousands).all(|group| group.len() == 3 && is_digits(group))
        }
    };
    // "5," is the start of a list more often than a number.
    (well_formed && is_digits(fraction) && !text.ends_with(','))
        .then(|| format!("0{}.{fraction}0", whole.replace(thousands, "")))
}

/// `None` for a number too long, or with an exponent too large, to calculate with.
pub(crate) fn parse_json_number(text: &str) -> Option<BigDecimal> {
    let exponent = text.split_once(['e', 'E']).map_or(Ok(0), |(_, power)| power.parse::<i16>());
    let sane = text.len() <= MAX_DIGITS && usize::from(exponent.ok()?.unsigned_abs()) <= MAX_DIGITS;
    sane.then(|| text.parse().ok())?
}

/// The quick reading of the commonest spelling, `-12.50`: digits and scale, less trailing zeros.
///
/// It agrees with [`read_number`] under any mark but the comma. `None` says nothing of the text.
#[inline]
pub(crate) fn plain_number(text: &[u8]) -> Option<(i64, u32)> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if unsigned.len() > 18 || matches!(unsigned, [] | [b'.'] | [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    let (mut digits, mut point) = (0, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(at),
            _ => return None,
        }
    }
    let mut scale = point.map_or(0, |at| unsigned.len() - at - 1) as u32;
    while scale > 0 && digits % 10 == 0 {
        (digits, scale) = (digits / 10, scale - 1);
    }
    Some((if unsigned.len() < text.len() { -digits } else { digits }, scale))
}

pub(crate) fn read_non_finite(text: &str) -> Option<f64> {
    text.parse::<f64>().ok().filter(|_| !text.bytes().any(|byte| byte.is_ascii_digit()))
}

/// The width of a float. Every float is carried as the double of the same value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Half,
    Single,
    Double,
}

impl Width {
    /// The shortest decimal that reads back as `float`, which must be finite.
    pub(crate) fn shortest_text(self, float: f64) -> String {
        match self {
            Width::Double => ryu::Buffer::new().format_finite(float).to_owned(),
            Width::Single => ryu::Buffer::new().format_finite(float as f32).to_owned(),
            Width::Half => (0..5)
                .map(|decimals| format!("{float:.decimals$e}"))
                .find(|text| self.parse(text) == Some(float))
                .map_or(float, |text| text.parse().unwrap_or(float))
                .to_string(),
        }
    }

    pub(crate) fn shortest(self, float: f64) -> BigDecimal {
        self.shortest_text(float).parse().expect("a finite float prints as a decimal")
    }

    /// The float that `number` spells: as its exact value, its shortest or its full-length decimal.
    pub(crate) fn spelled_by(self, number: &BigDecimal) -> Option<f64> {
        if number.is_zero() {
            return Some(0.0);
        }
        let float = self.parse(&number.to_scientific_notation())?;
        let decimals = match self {
            Width::Half => 4,
            Width::Single => 8,
            Width::Double => 16,
        };
        let spells = self.shortest(float) == *number
            || format!("{float:.decimals$e}").parse::<BigDecimal>().is_ok_and(|it| it == *number)
            || BigDecimal::try_from(float).is_ok_and(|exact| exact == *number);
        spells.then_some(float)
    }

    /// Whether this width holds `float` exactly.
    pub(crate) fn holds(self, float: f64) -> bool {
        match self {
            Width::Half => half::f16::from_f64(float).to_f64() == float,
            Width::Single => f64::from(float as f32) == float,
            Width::Double => true,
        }
    }

    /// The nearest finite float.
    pub(crate) fn parse(self, text: &str) -> Option<f64> {
        let float = match self {
            Width::Half => half::f16::from_f64(text.parse().ok()?).to_f64(),
            Width::Single => text.parse::<f32>().ok()?.into(),
            Width::Double => text.parse().ok()?,
        };
        float.is_finite().then_some(float)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, mark: Option<DecimalMark>) -> Option<BigDecimal> {
        read_number(text, mark, false, &mut Evidence::default())
    }

    #[test]
    fn spellings() {
        let (point, comma) = (Some(DecimalMark::Point), Some(DecimalMark::Comma));
        for (text, mark, number) in [
            ("-12.50", None, Some("-12.5")),
            (".5", None, Some("0.5")),
            ("1.2e3", None, Some("1200")),
            ("1E+05", None, Some("100000")),
            ("1,5", None, Some("1.5")),
            ("0,123", None, Some("0.123")),
            ("1.234,75", None, Some("1234.75")),
            ("1,234,567", None, Some("1234567")),
            ("1,234", None, None),
            ("1,234", point, Some("1234")),
            ("1,234", comma, Some("1.234")),
            ("1.234", None, Some("1.234")),
            ("1.234", comma, Some("1234")),
            ("1 234,75", None, Some("1234.75")),
            ("1'234'567.5", None, Some("1234567.5")),
            ("1\u{202f}234", None, Some("1234")),
            ("555 123", None, None),
            ("555 123", comma, Some("555123")),
            ("1 23,4", None, None),
            ("007", None, None),
            ("+7", None, None),
            ("12e34", None, None),
            ("1.0e99999", None, None),
            ("1,2,3", None, None),
            ("1_000", None, None),
            ("-", None, None),
            (".", None, None),
            ("1.e", None, None),
        ] {
            assert_eq!(read(text, mark), number.map(|it| it.parse().unwrap()), "{text}");
        }
    }

    #[test]
    fn the_quick_reading_agrees_with_the_full_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut read_quickly = 0;
        for _ in 0..50_000 {
            let length = random.usize(..8);
            let text: String = (0..length)
                .filter_map(|_| random.choice(*b"0001259.-,e"))
                .map(char::from)
                .collect();
            if let Some((digits, scale)) = plain_number(text.as_bytes()) {
                read_quickly += 1;
                assert_eq!(Some((digits, scale.into()).into()), read(&text, None), "{text}");
            }
        }
        assert!(read_quickly > 5_000);
    }
}
