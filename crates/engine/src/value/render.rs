//! Cells as people and programs read them. Nothing here rounds.

use std::borrow::Cow;
use std::fmt::Write;

use bigdecimal::ToPrimitive;
use serde_json::Value as Json;

use super::canonical::Value;
use super::cell::Cell;
use super::form::Form;
use super::interval::Interval;
use super::json::has_plain_names;
use super::lens::Lens;
use super::notation::{Evidence, Notation};
use super::time::{ENDLESS, NANOS_PER_DAY, NANOS_PER_SECOND, civil_date};

/// Up to here, every integer survives a JSON parser that reads numbers as doubles.
const MAX_SAFE_INTEGER: u64 = 1 << 53;

/// The number or the time that `text` stands for under `notation`, in a spelling that needs none.
pub fn plainly_spelled(text: &str, notation: Notation) -> Option<String> {
    let lens = Lens { notation, ..Lens::new(&Form::Spelled { json: false }) };
    match lens.value(Cell::Text(text.into()), &mut Evidence::default()) {
        Value::Number(number) => Some(number.normalized().to_plain_string()),
        Value::Instant(nanos) => Some(Cell::of_an_instant(nanos).to_text().into_owned()),
        _ => None,
    }
}

impl Cell<'_> {
    /// A date if it is a midnight.
    pub(crate) fn of_an_instant(nanos: i128) -> Cell<'static> {
        match nanos % NANOS_PER_DAY == 0 && nanos.abs() < ENDLESS {
            true => Cell::Date((nanos / NANOS_PER_DAY) as i64),
            false => Cell::Timestamp { nanos, zoned: true },
        }
    }

    /// Numbers that a double holds are numbers, nested cells keep their shape, the rest is text.
    pub fn to_json(&self) -> Json {
        let text = || Json::String(self.to_text().into_owned());
        match self {
            Cell::Null => Json::Null,
            Cell::Boolean(value) => Json::Bool(*value),
            Cell::Number(number) if number.fractional_digit_count() <= 0 => {
                let safe = number.to_i64().filter(|it| it.unsigned_abs() <= MAX_SAFE_INTEGER);
                safe.map_or_else(text, Json::from)
            }
            Cell::Float(float, _) if float.is_finite() => {
                self.to_text().parse().map_or_else(|_| text(), Json::Number)
            }
            Cell::Json(document) if would_lose_a_member(document) => text(),
            Cell::Json(document) => match serde_json::from_str(document) {
                Ok(Json::Number(number)) if is_unsafe_integer(number.as_str()) => text(),
                Ok(json) => json,
                Err(_) => text(),
            },
            Cell::List(items) => items.iter().map(Cell::to_json).collect(),
            Cell::Object(members) => {
                let pairs = members.iter().map(|(key, value)| (key.to_text(), value.to_json()));
                match has_plain_names(members) {
                    true => pairs.collect(),
                    false => pairs.map(|(key, value)| vec![key.into(), value]).collect(),
                }
            }
            _ => text(),
        }
    }

    /// Times are ISO 8601, binary is hex, nested cells are JSON, and NULL is empty.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Cell::Null => "".into(),
            Cell::Text(text) => Cow::Borrowed(text),
            Cell::Json(document) => Cow::Borrowed(document),
            Cell::Boolean(value) => value.to_string().into(),
            Cell::Number(number) => number.to_plain_string().into(),
            Cell::Float(float, _) if float.is_nan() => "NaN".into(),
            Cell::Float(f64::INFINITY, _) => "Infinity".into(),
            Cell::Float(f64::NEG_INFINITY, _) => "-Infinity".into(),
            Cell::Float(float, width) => width.shortest_text(*float).into(),
            Cell::Date(days) => date(*days).into(),
            Cell::Timestamp { nanos: ENDLESS, .. } => "infinity".into(),
            Cell::Timestamp { nanos, .. } if *nanos == -ENDLESS => "-infinity".into(),
            Cell::Timestamp { nanos, zoned } => {
                let date = date(nanos.div_euclid(NANOS_PER_DAY) as i64);
                let time = time(nanos.rem_euclid(NANOS_PER_DAY));
                format!("{date}T{time}{}", if *zoned { "Z" } else { "" }).into()
            }
            Cell::Time(nanos) => time(*nanos).into(),
            Cell::Interval(value) => interval(value).into(),
            Cell::Binary(bytes) => hex(bytes).into(),
            Cell::Uuid(bytes) => {
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-").into()
            }
            Cell::List(_) | Cell::Object(_) => self.to_json().to_string().into(),
        }
    }
}

fn would_lose_a_member(document: &str) -> bool {
    document.contains('{') && Cell::parse_json(document).is_none_or(|it| !it.fits_a_json_tree())
}

fn is_unsafe_integer(number: &str) -> bool {
    let digits = number.trim_start_matches('-');
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && !digits.parse().is_ok_and(|magnitude: u64| magnitude <= MAX_SAFE_INTEGER)
}

fn date(days: i64) -> String {
    match civil_date(days) {
        (year @ 0..=9999, month, day) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day) => format!("{year:+05}-{month:02}-{day:02}"),
    }
}

fn time(nanos: i128) -> String {
    let (sign, seconds, fraction) = split_seconds(nanos);
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

fn interval(Interval { months, days, nanos }: &Interval) -> String {
    let part =
        |count: &i64, unit| if *count == 0 { String::new() } else { format!("{count}{unit}") };
    let (sign, seconds, fraction) = split_seconds(*nanos);
    match part(months, 'M') + &part(days, 'D') {
        calendar if *nanos == 0 && !calendar.is_empty() => format!("P{calendar}"),
        calendar => format!("P{calendar}T{sign}{seconds}{fraction}S"),
    }
}

/// The sign, the whole seconds, and a fraction of none, three, six or nine digits.
fn split_seconds(nanos: i128) -> (&'static str, u128, String) {
    let (magnitude, second) = (nanos.unsigned_abs(), NANOS_PER_SECOND as u128);
    let fraction = format!(".{:09}", magnitude % second);
    let fraction = fraction.trim_end_matches("000").trim_end_matches('.');
    (if nanos < 0 { "-" } else { "" }, magnitude / second, fraction.to_owned())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(bytes.len() * 2), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
