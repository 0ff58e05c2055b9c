//! The values that need no allocation, which are nearly all that a table holds.

use bigdecimal::BigDecimal;

use super::canonical::Value;
use super::fixed::Fixed;
use super::float::Width;
use super::form::Form;
use super::interval::Interval;
use super::time::NANOS_PER_SECOND;

/// Under one form, a value is at most one scalar. So two are the same just when their values are,
/// but that a float may be any NaN, or either zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scalar<'a> {
    Null,
    Boolean(bool),
    /// At the form's scale if it can be.
    Exact(Fixed),
    /// It stands for its shortest decimal at the form's width, or is not finite.
    Float(f64),
    /// Seconds since 1970, and nanoseconds.
    Instant(i64, u32),
    Time(i128),
    /// An interval of nanoseconds alone.
    Duration(i128),
    Text(&'a [u8]),
    Binary(&'a [u8]),
}

impl<'a> Scalar<'a> {
    /// The definition. The other constructors are shortcuts, whose `None` says nothing.
    pub fn of(value: &'a Value, form: &Form) -> Option<Scalar<'a>> {
        Some(match value {
            Value::Null => Scalar::Null,
            Value::Boolean(value) => Scalar::Boolean(*value),
            Value::Number(number) => match float_that_stands_for(number, form) {
                Some(float) => Scalar::Float(float),
                None => Scalar::Exact(Fixed::of(number)?.canonical(form.scale())),
            },
            Value::NaN => Scalar::Float(f64::NAN),
            Value::Infinity => Scalar::Float(f64::INFINITY),
            Value::NegativeInfinity => Scalar::Float(f64::NEG_INFINITY),
            Value::Instant(nanos) => Scalar::instant(*nanos),
            Value::Time(nanos) => Scalar::Time(*nanos),
            Value::Interval(Interval { months: 0, days: 0, nanos }) => Scalar::Duration(*nanos),
            Value::Text(text) => Scalar::Text(text.as_bytes()),
            Value::Binary(bytes) => Scalar::Binary(bytes),
            Value::Interval(_)
            | Value::JsonNull
            | Value::Malformed(_)
            | Value::List(_)
            | Value::Object(_) => return None,
        })
    }

    #[inline(always)]
    pub fn number(number: Fixed, form: &Form) -> Option<Scalar<'a>> {
        match form {
            Form::Float(width) => width.plainly_spelled_by(number).map(Scalar::Float),
            Form::Boolean => match number.stripped() {
                Fixed { digits: digit @ (0 | 1), scale: 0 } => Some(Scalar::Boolean(digit == 1)),
                other => Some(Scalar::Exact(other)),
            },
            _ => Some(Scalar::Exact(number.canonical(form.scale()))),
        }
    }

    #[inline]
    pub fn boolean(value: bool, form: &Form) -> Option<Scalar<'a>> {
        match form {
            Form::Exact { .. } | Form::Float(_) => Scalar::number(Fixed::new(value, 0), form),
            _ => Some(Scalar::Boolean(value)),
        }
    }

    /// For a double whose partner is a column of singles.
    pub fn double_among_singles(double: f64) -> Option<Scalar<'a>> {
        if Width::Single.holds(double) || double.is_nan() {
            return Some(Scalar::Float(double));
        }
        let number = Width::Double.shortest_fixed(double)?;
        let single = Width::Single.of_which_it_is_the_shortest(number);
        Some(single.map_or(Scalar::Exact(number), Scalar::Float))
    }

    #[inline]
    pub fn instant(nanos: i128) -> Scalar<'a> {
        const SECOND: i64 = NANOS_PER_SECOND;
        // Dividing 128 bits is several times slower.
        let seconds = match i64::try_from(nanos) {
            Ok(nanos) => nanos.div_euclid(SECOND),
            Err(_) => nanos.div_euclid(SECOND.into()) as i64,
        };
        Scalar::Instant(seconds, (nanos - i128::from(seconds) * i128::from(SECOND)) as u32)
    }
}

fn float_that_stands_for(number: &BigDecimal, form: &Form) -> Option<f64> {
    let Form::Float(width) = form else { return None };
    width.parse(&number.to_scientific_notation()).filter(|&float| width.shortest(float) == *number)
}
