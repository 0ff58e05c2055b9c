//! Numbers as text, read without rounding.

use std::hint::select_unpredictable;

use bigdecimal::BigDecimal;

use super::digits::{Marked, POWERS_OF_TEN, marked_digits};
use super::fixed::Fixed;
use super::notation::{DecimalMark, Evidence};

/// Room for any double written out in full. Longer digit strings would make arithmetic crawl.
const MAX_DIGITS: usize = 1200;

const MINUS_SIGN: char = '\u{2212}';

/// Thousands separators that are never a decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];

/// A number as some text writes it, once its marks are understood.
pub(crate) struct Numeral<'t> {
    is_negative: bool,
    digits: Digits<'t>,
    /// With its `e`, or empty.
    exponent: &'t str,
}

#[derive(Clone, Copy, PartialEq)]
struct Digits<'t> {
    /// With its thousands separators.
    whole: &'t str,
    fraction: &'t str,
}

impl<'t> Numeral<'t> {
    /// Reads `text` as a number, if it is one and `mark` settles which.
    ///
    /// `007`, `+7` and `12e34` are identifiers, and are numbers only when `declared` so.
    pub fn read(
        text: &'t str,
        mark: Option<DecimalMark>,
        declared: bool,
        evidence: &mut Evidence,
    ) -> Option<Numeral<'t>> {
        let (is_negative, unsigned) = match text.as_bytes().first()? {
            b'-' => (true, &text[1..]),
            b'+' if declared => (false, &text[1..]),
            b'0'..=b'9' | b'.' | b',' => (false, text),
            _ => (true, text.strip_prefix(MINUS_SIGN)?),
        };
        // Dates, times and codes end here, and only an exponent is let through.
        let is_part = |byte: u8| matches!(byte, b'0'..=b'9' | b'.' | b',' | b' ' | b'\'' | 0x80..);
        let (digits, exponent) =
            unsigned.split_at(unsigned.bytes().take_while(|&byte| is_part(byte)).count());
        if !is_exponent(exponent) {
            return None;
        }
        let leading_zero = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let bare_exponent =
            !exponent.is_empty() && !exponent.contains(['+', '-']) && !digits.contains(['.', ',']);
        if !declared && (leading_zero || bare_exponent) {
            return None;
        }

        let spacer = digits.chars().find(|it| !it.is_ascii_digit() && SPACERS.contains(it));
        let under = |decimal, thousands| split(digits, decimal, spacer.unwrap_or(thousands));
        let (found, digits) = match (under('.', ','), under(',', '.')) {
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
        Some(Numeral { is_negative, digits: digits?, exponent })
    }

    /// Reads `12.50-` or `(12.50)`. Only where a number is wanted are those no code or footnote.
    pub fn read_a_debit(
        text: &'t str,
        mark: Option<DecimalMark>,
        declared: bool,
        evidence: &mut Evidence,
    ) -> Option<Numeral<'t>> {
        let unsigned = Numeral::read(debit_in(text)?, mark, declared, evidence)?;
        Some(Numeral { is_negative: true, ..unsigned })
    }

    /// `None` for one that is too long to calculate with.
    pub fn to_decimal(&self) -> Option<BigDecimal> {
        let Numeral { is_negative, digits: Digits { whole, fraction }, exponent } = self;
        let whole = String::from_iter(whole.chars().filter(char::is_ascii_digit));
        let magnitude = parse_json_number(&format!("0{whole}.{fraction}0{exponent}"))?;
        Some(if *is_negative { -magnitude } else { magnitude })
    }

    /// `None` says nothing of the number.
    pub fn to_fixed(&self) -> Option<Fixed> {
        let Numeral { is_negative, digits: Digits { whole, fraction }, exponent } = self;
        let power: i16 = exponent.get(1..).map_or(Ok(0), str::parse).ok()?;
        if whole.len() + fraction.len() + exponent.len() > 100 || power.unsigned_abs() > 400 {
            return None;
        }
        let mut magnitude = 0_i128;
        for digit in whole.bytes().filter(u8::is_ascii_digit).chain(fraction.bytes()) {
            (magnitude < POWERS_OF_TEN[37]).then_some(())?;
            magnitude = magnitude * 10 + i128::from(digit - b'0');
        }
        let digits = if *is_negative { -magnitude } else { magnitude };
        Fixed::with_exponent(digits, i64::from(power) - fraction.len() as i64)
    }
}

/// What stands in brackets or before a minus, unless it has a sign of its own.
pub(super) fn debit_in(text: &str) -> Option<&str> {
    let inner = text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'))?;
    (!inner.starts_with(['+', '-', MINUS_SIGN])).then_some(inner)
}

/// Or nothing.
fn is_exponent(text: &str) -> bool {
    let Some(signed) = text.strip_prefix(['e', 'E']) else { return text.is_empty() };
    let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    !digits.is_empty() && is_digits(digits)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Cuts `1,234.5` at its decimal mark, if it is well formed under these two marks.
fn split(text: &str, decimal: char, thousands: char) -> Option<Digits<'_>> {
    // On so short a text, looking at each character beats the search that a plain `char` starts.
    let (decimal_mark, thousands) = ([decimal], [thousands]);
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, ""));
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
        .then_some(Digits { whole, fraction })
}

/// `None` for a number too long, or with an exponent too large, to calculate with.
pub(crate) fn parse_json_number(text: &str) -> Option<BigDecimal> {
    let exponent = text.split_once(['e', 'E']).map_or(Ok(0), |(_, power)| power.parse::<i16>());
    let sane = text.len() <= MAX_DIGITS && usize::from(exponent.ok()?.unsigned_abs()) <= MAX_DIGITS;
    sane.then(|| text.parse().ok())?
}

/// The quick reading of the commonest spellings, `-12.50` and `-12,50`.
///
/// It agrees with [`Numeral::read`], in the evidence too. `None` says nothing of the text.
#[inline(always)]
pub(crate) fn plain_number(
    text: &[u8],
    mark: Option<DecimalMark>,
    evidence: &mut Evidence,
) -> Option<Fixed> {
    let is_negative = text.first() == Some(&b'-');
    let unsigned = &text[usize::from(is_negative)..];
    let Marked { digits, whole, mark: own_mark } = marked_digits(unsigned)?;
    let (starts_with_zero, mut scale) = (*unsigned.first()? == b'0', 0);
    if (whole == 0) | (whole > 1) & starts_with_zero {
        return None;
    }
    if let Some(own_mark) = own_mark {
        scale = unsigned.len() - whole - 1;
        let may_be_thousands = (scale == 3) & (whole <= 3) & !starts_with_zero;
        *evidence |= match (own_mark, may_be_thousands, mark) {
            _ if scale == 0 => return None,
            (b'.', false, _) => Evidence::POINT,
            (b',', false, _) => Evidence::COMMA,
            (b'.', true, None | Some(DecimalMark::Point)) => Evidence::LIKELY_POINT,
            (b',', true, Some(DecimalMark::Comma)) => Evidence::EITHER_MARK,
            _ => return None,
        };
    }
    // A column's signs are seldom foreseeable.
    let digits = select_unpredictable(is_negative, -i128::from(digits), digits.into());
    Some(Fixed::new(digits, scale as u32))
}

/// For a number that is valid JSON. `None` says nothing of it.
#[inline(always)]
pub(crate) fn json_as_fixed(number: &[u8]) -> Option<Fixed> {
    let (mark, unheeded) = (Some(DecimalMark::Point), &mut Evidence::default());
    plain_number(number, mark, unheeded)
        .or_else(|| Numeral::read(str::from_utf8(number).ok()?, mark, true, unheeded)?.to_fixed())
}

pub(crate) fn read_non_finite(text: &str) -> Option<f64> {
    text.parse::<f64>().ok().filter(|_| !text.bytes().any(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, mark: Option<DecimalMark>) -> Option<BigDecimal> {
        Numeral::read(text, mark, false, &mut Evidence::default())?.to_decimal()
    }

    #[test]
    fn spellings() {
        let (point, comma) = (Some(DecimalMark::Point), Some(DecimalMark::Comma));
        for (text, mark, number) in [
            ("-12.50", None, Some("-12.5")),
            ("\u{2212}5.25", None, Some("-5.25")),
            ("5-", None, None),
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
    fn the_quick_readings_agree_with_the_full_one() {
        let (mut random, mut read_quickly) = (fastrand::Rng::with_seed(1), 0);
        let decimal = |fixed: Fixed| BigDecimal::from((fixed.digits, fixed.scale.into()));
        for _ in 0..50_000 {
            let mark =
                random.choice([None, Some(DecimalMark::Point), Some(DecimalMark::Comma)]).unwrap();
            let longest = random.choice([8, 8, 24, 44]).unwrap();
            let mut text = Vec::from_iter((0..random.usize(..longest)).map(|_| random.digit(10)));
            for _ in 0..random.usize(..3) {
                text.insert(
                    random.usize(..=text.len()),
                    random.choice(['.', ',', '-', 'e', ':', '’']).unwrap(),
                );
            }
            let (text, [mut full, mut quick]) = (String::from_iter(text), [Evidence::default(); 2]);
            let numeral = Numeral::read(&text, mark, false, &mut full);
            let number = numeral.as_ref().and_then(Numeral::to_decimal);
            if let Some(fixed) = numeral.and_then(|it| it.to_fixed()) {
                assert_eq!(Some(decimal(fixed)), number, "{text}");
            }
            if let Some(fixed) = plain_number(text.as_bytes(), mark, &mut quick) {
                read_quickly += 1;
                assert_eq!((Some(decimal(fixed)), quick), (number, full), "{text}");
            }
        }
        assert!(read_quickly > 5_000);
    }
}
