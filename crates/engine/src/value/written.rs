//! Typed cells that travel as text, because Arrow's own types cannot hold them all: a decimal of
//! any length or NaN, a zero date, a nanosecond of the year 9999.

use super::cell::Cell;
use super::float::Width;
use super::interval::read_interval;
use super::notation::Evidence;
use super::number::{parse_json_number, read_non_finite};
use super::time::{NANOS_PER_DAY, read_endless, read_instant, read_time};
use crate::Type;

/// What is no value of the type stays text, and so equals only the same text.
pub(super) fn cell(text: &str, of: Type) -> Cell<'_> {
    let instant = || read_instant(text, None, &mut Evidence::default());
    let read = match (of, text) {
        (Type::Boolean, "0" | "1") => Some(Cell::Boolean(text == "1")),
        (Type::Boolean | Type::Integer | Type::Decimal, _) => number(text, of),
        (Type::Date, _) => instant().map(|it| Cell::Date(it.div_euclid(NANOS_PER_DAY) as i64)),
        (Type::Timestamp | Type::Timestamptz, _) => (instant().or_else(|| read_endless(text)))
            .map(|nanos| Cell::Timestamp { nanos, zoned: of == Type::Timestamptz }),
        (Type::Time, _) => read_time(text).map(Cell::Time),
        (Type::Interval, _) => read_interval(text).map(Cell::Interval),
        _ => None,
    };
    read.unwrap_or_else(|| Cell::Text(without_idle_zeros(text).into()))
}

fn number(text: &str, of: Type) -> Option<Cell<'static>> {
    match parse_json_number(text) {
        // A decimal is told from an integer by its fraction.
        Some(whole) if of == Type::Decimal && whole.fractional_digit_count() == 0 => {
            Some(Cell::Number(whole.with_scale(1)))
        }
        Some(number) => Some(Cell::Number(number)),
        None => read_non_finite(text).map(|float| Cell::Float(float, Width::Double)),
    }
}

/// The zeros that end a fraction come from the column's width, which is no part of a value.
pub(super) fn without_idle_zeros(text: &str) -> &str {
    match text.rsplit_once('.') {
        Some((_, fraction)) if fraction.bytes().all(|byte| byte.is_ascii_digit()) => {
            text.trim_end_matches('0').trim_end_matches('.')
        }
        _ => text,
    }
}
