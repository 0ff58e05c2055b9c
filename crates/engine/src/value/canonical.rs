//! A cell's value once its spelling, width and unit are gone: equal, ordered and encoded as such.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::mem::discriminant;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};

use super::interval::Interval;
use crate::Leniency;

/// The order of the variants is the order of values.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value<'a> {
    Null,
    /// A JSON document that is `null`, which a database tells from no document.
    JsonNull,
    Boolean(bool),
    NegativeInfinity,
    Number(BigDecimal),
    Infinity,
    NaN,
    Instant(i128),
    Time(i128),
    Interval(Interval),
    Text(Cow<'a, str>),
    Binary(Cow<'a, [u8]>),
    /// Text that should have been JSON. It equals no JSON string.
    Malformed(String),
    List(Vec<Value<'a>>),
    /// Sorted, so that the order of fields and keys is gone.
    Object(Vec<(Value<'a>, Value<'a>)>),
}

impl Value<'_> {
    /// `None` for values of two kinds, which have no order that a user would recognise.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        (discriminant(self) == discriminant(other) || self.is_numeric() && other.is_numeric())
            .then(|| self.cmp(other))
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Value::NegativeInfinity | Value::Number(_) | Value::Infinity)
    }

    /// Equal, or apart by no more than the number and time tolerances, at any depth.
    pub fn is_near(&self, other: &Value, leniency: &Leniency) -> bool {
        let close_in_time = |a: &i128, b: &i128| {
            BigDecimal::new(BigInt::from(a.abs_diff(*b)), 9) <= leniency.seconds.0
        };
        match (self, other) {
            (Value::Number(a), Value::Number(b)) => {
                let gap = (a - b).abs();
                gap <= leniency.absolute.0
                    || gap * 100 <= &leniency.percent.0 * a.abs().max(b.abs())
            }
            (Value::Instant(a), Value::Instant(b)) | (Value::Time(a), Value::Time(b)) => {
                close_in_time(a, b)
            }
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_near(b, leniency))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len()
                    && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && a.1.is_near(&b.1, leniency))
            }
            _ => self == other,
        }
    }

    /// Appends bytes that sort as the value does. No encoding is the start of another.
    pub fn encode(&self, out: &mut Vec<u8>) {
        const END: u8 = 0;
        out.push(self.rank());
        match self {
            Value::Null
            | Value::JsonNull
            | Value::NegativeInfinity
            | Value::Infinity
            | Value::NaN => {}
            Value::Boolean(value) => out.push((*value).into()),
            Value::Number(number) => encode_number(number, out),
            Value::Instant(nanos) | Value::Time(nanos) => encode_signed(*nanos, out),
            Value::Interval(Interval { months, days, nanos }) => {
                for part in [(*months).into(), (*days).into(), *nanos] {
                    encode_signed(part, out);
                }
            }
            Value::Text(text) => encode_bytes(text.as_bytes(), out),
            Value::Malformed(text) => encode_bytes(text.as_bytes(), out),
            Value::Binary(bytes) => encode_bytes(bytes, out),
            Value::List(items) => {
                items.iter().for_each(|item| item.encode(out));
                out.push(END);
            }
            Value::Object(members) => {
                for (key, value) in members {
                    key.encode(out);
                    value.encode(out);
                }
                out.push(END);
            }
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Value::Null => 1,
            Value::JsonNull => 2,
            Value::Boolean(_) => 3,
            Value::NegativeInfinity => 4,
            Value::Number(_) => 5,
            Value::Infinity => 6,
            Value::NaN => 7,
            Value::Instant(_) => 8,
            Value::Time(_) => 9,
            Value::Interval(_) => 10,
            Value::Text(_) => 11,
            Value::Binary(_) => 12,
            Value::Malformed(_) => 13,
            Value::List(_) => 14,
            Value::Object(_) => 15,
        }
    }
}

fn encode_signed(number: i128, out: &mut Vec<u8>) {
    out.extend((number ^ i128::MIN).to_be_bytes());
}

/// Two zeros end the bytes, so a zero among them is followed by a one.
fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    for run in bytes.split_inclusive(|&byte| byte == 0) {
        out.extend_from_slice(run);
        if run.ends_with(&[0]) {
            out.push(1);
        }
    }
    out.extend([0, 0]);
}

/// The sign, the place of the first digit, then the digits; inverted for a negative number.
fn encode_number(number: &BigDecimal, out: &mut Vec<u8>) {
    let (digits, scale) = number.as_bigint_and_scale();
    out.push(digits.sign() as u8);
    if digits.sign() == Sign::NoSign {
        return;
    }
    let start = out.len();
    let decimal = digits.magnitude().to_string();
    out.extend(((decimal.len() as i64 - scale) as i16 ^ i16::MIN).to_be_bytes());
    out.extend(decimal.trim_end_matches('0').bytes().chain([0]));
    if digits.sign() == Sign::Minus {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_sort_as_values_do() {
        let number = |text: &str| Value::Number(text.parse().unwrap());
        let text = |text: &'static str| Value::Text(text.into());
        let mut values = vec![Value::Null, Value::NaN, Value::NegativeInfinity, Value::Instant(-1)];
        values.extend(
            ["-10", "-9.5", "-9", "-0.01", "0", "0.00", "0.1", "1", "1.0", "1e1", "10", "11"]
                .map(number),
        );
        values.extend(["", "\0", "a", "a\0", "a\0b", "ab"].map(text));
        values.extend([vec![], vec![Value::Null], vec![text("a"), text("")]].map(Value::List));
        let encoded = |value: &Value| {
            let mut bytes = Vec::new();
            value.encode(&mut bytes);
            bytes
        };
        for a in &values {
            for b in &values {
                assert_eq!(encoded(a).cmp(&encoded(b)), a.cmp(b), "{a:?} against {b:?}");
            }
        }
    }
}
