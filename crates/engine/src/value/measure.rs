//! Telling how two values stand to each other, where that takes no decimal arithmetic.

use bigdecimal::{BigDecimal, ToPrimitive};

use super::fixed::Fixed;
use super::float::Width;
use super::form::Form;
use super::scalar::Scalar;
use super::time::NANOS_PER_SECOND;
use crate::Leniency;

/// As much of a value as a tolerance or an order needs.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) enum Measure {
    Exact(Fixed),
    /// Finite.
    Float(f64),
    /// In nanoseconds.
    Instant(i128),
    Time(i128),
    /// A value that is near to no other, such as text or NULL.
    Apart,
    /// Only the lens can tell.
    #[default]
    Unknown,
}

impl Measure {
    #[inline(always)]
    pub fn of(scalar: Scalar) -> Measure {
        match scalar {
            Scalar::Exact(number) => Measure::Exact(number),
            Scalar::Float(float) if float.is_finite() => Measure::Float(float),
            Scalar::Instant(seconds, nanos) => Measure::Instant(
                i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanos),
            ),
            Scalar::Time(nanos) => Measure::Time(nanos),
            _ => Measure::Apart,
        }
    }

    /// A number that sorts as the value does, among measures of the same variant.
    #[inline]
    pub fn rank(self) -> Option<i128> {
        const SCALE: u32 = 18;
        match self {
            Measure::Exact(number) => number.digits_at(SCALE),
            Measure::Float(float) => {
                let magnitude = i128::from(float.abs().to_bits());
                Some(if float < 0.0 { -magnitude } else { magnitude })
            }
            Measure::Instant(nanos) | Measure::Time(nanos) => Some(nanos),
            Measure::Apart | Measure::Unknown => None,
        }
    }
}

/// A column's tolerances, in the arithmetic of measures.
#[derive(Clone)]
pub(crate) struct Margins {
    absolute: (Option<Fixed>, f64),
    /// Of the larger of two numbers.
    share: (Option<Fixed>, f64),
    nanos: u128,
}

impl Margins {
    /// `None` if it has no tolerance.
    pub fn new(leniency: &Leniency) -> Option<Margins> {
        let Leniency { absolute, percent, seconds, fold: _ } = leniency;
        if absolute.is_zero() && percent.is_zero() && seconds.is_zero() {
            return None;
        }
        let both_ways = |exact: &BigDecimal| {
            (Fixed::of(exact), exact.to_scientific_notation().parse().unwrap_or(f64::NAN))
        };
        Some(Margins {
            absolute: both_ways(&absolute.0),
            share: both_ways(&(&percent.0 * BigDecimal::from((1, 2)))),
            nanos: (&seconds.0 * NANOS_PER_SECOND).with_scale(0).to_u128().unwrap_or(u128::MAX),
        })
    }

    /// As `Value::is_near`, for two values under `form` that are not equal. `None` says nothing.
    #[inline]
    pub fn are_near(&self, measures: [Measure; 2], form: &Form) -> Option<bool> {
        use Measure::*;
        let width = if let Form::Float(width) = form { *width } else { Width::Double };
        match measures {
            [Float(a), Float(b)] => self.are_clearly_near([a, b], width),
            [Exact(a), Exact(b)] => self.are_exactly_near(a, b),
            [Exact(a), Float(b)] | [Float(b), Exact(a)] => {
                self.are_clearly_near([a.roughly()?, b], width)
            }
            [Instant(a), Instant(b)] | [Time(a), Time(b)] => Some(a.abs_diff(b) <= self.nanos),
            [Unknown, _] | [_, Unknown] => None,
            _ => Some(false),
        }
    }

    fn are_exactly_near(&self, a: Fixed, b: Fixed) -> Option<bool> {
        let ([a, b], scale) = a.aligned(b)?;
        let gap = Fixed::new(i128::try_from(a.abs_diff(b)).ok()?, scale);
        if gap.compare(self.absolute.0?)?.is_le() {
            return Some(true);
        }
        let (share, larger) = (self.share.0?, a.checked_abs()?.max(b.checked_abs()?));
        let allowed = Fixed::new(share.digits.checked_mul(larger)?, share.scale + scale);
        Some(gap.compare(allowed)?.is_le())
    }

    /// A float is not quite the decimal that it stands for, so a close call is left open.
    #[inline]
    fn are_clearly_near(&self, [a, b]: [f64; 2], width: Width) -> Option<bool> {
        let (gap, larger) = ((a - b).abs(), a.abs().max(b.abs()));
        let allowed = self.absolute.1.max(self.share.1 * larger);
        let (relative, least) = width.gaps();
        let doubt = (larger + allowed) * relative * 8.0 + least * (1.0 + self.share.1);
        (gap + doubt < allowed || gap - doubt > allowed).then_some(gap < allowed)
    }
}
