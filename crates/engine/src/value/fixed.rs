//! Decimals of up to 38 digits, which need no allocation.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, ToPrimitive};

use super::digits::POWERS_OF_TEN;

/// `digits`, of which the last `scale` stand after the point. Two are `==` only at the same scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fixed {
    pub digits: i128,
    pub scale: u32,
}

impl Fixed {
    #[inline(always)]
    pub fn new(digits: impl Into<i128>, scale: u32) -> Fixed {
        Fixed { digits: digits.into(), scale }
    }

    /// `digits` times ten to the `power`.
    pub fn with_exponent(digits: i128, power: i64) -> Option<Fixed> {
        match u32::try_from(power) {
            _ if digits == 0 => Some(Fixed::new(0, 0)),
            Ok(zeros) => Fixed::new(digits, 0).digits_at(zeros).map(|it| Fixed::new(it, 0)),
            Err(_) => Some(Fixed::new(digits, u32::try_from(-power).ok()?)),
        }
    }

    pub fn of(number: &BigDecimal) -> Option<Fixed> {
        let (digits, scale) = number.normalized().into_bigint_and_scale();
        Fixed::with_exponent(digits.to_i128()?, -scale)
    }

    /// The same number, at the `preferred` scale if it can be, and else at the least.
    #[inline(always)]
    pub fn canonical(self, preferred: u32) -> Fixed {
        let least = if self.scale > preferred { self.stripped() } else { self };
        least.digits_at(preferred).map_or_else(|| least.stripped(), |it| Fixed::new(it, preferred))
    }

    /// With no zero at the end of its fraction.
    #[inline(always)]
    pub fn stripped(self) -> Fixed {
        let Fixed { mut digits, mut scale } = self;
        // Dividing 128 bits is several times slower.
        let tenth = |digits: i128| match i64::try_from(digits) {
            Ok(short) => (short % 10 == 0).then_some((short / 10).into()),
            Err(_) => (digits % 10 == 0).then_some(digits / 10),
        };
        while scale > 0
            && let Some(fewer) = tenth(digits)
        {
            (digits, scale) = (fewer, scale - 1);
        }
        Fixed { digits, scale }
    }

    /// `None` if `scale` is less than its own, or the digits would be too many.
    #[inline(always)]
    pub fn digits_at(self, scale: u32) -> Option<i128> {
        match (scale.checked_sub(self.scale)? as usize, i64::try_from(self.digits)) {
            (0, _) | (_, Ok(0)) => Some(self.digits),
            (zeros @ ..=18, Ok(short)) => {
                Some(i128::from(short) * i128::from(POWERS_OF_TEN[zeros] as i64))
            }
            (zeros, _) => self.digits.checked_mul(*POWERS_OF_TEN.get(zeros)?),
        }
    }

    /// The digits of both at one scale, and that scale.
    #[inline]
    pub fn aligned(self, other: Fixed) -> Option<([i128; 2], u32)> {
        let scale = self.scale.max(other.scale);
        Some(([self.digits_at(scale)?, other.digits_at(scale)?], scale))
    }

    #[inline]
    pub fn compare(self, other: Fixed) -> Option<Ordering> {
        self.aligned(other).map(|([this, that], _)| this.cmp(&that))
    }

    /// Within three roundings of the number.
    pub fn roughly(self) -> Option<f64> {
        Some(self.digits as f64 / *POWERS_OF_TEN.get(self.scale as usize)? as f64)
    }
}
