//! Which float a decimal spells, and which decimal stands for a float.

use bigdecimal::{BigDecimal, Zero};

use super::digits::POWERS_OF_TEN;
use super::fixed::Fixed;
use super::number::json_as_fixed;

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

    /// The float that `number` spells: as its exact value, its shortest or its full-length decimal,
    /// or as the double that it has been widened to.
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
            || BigDecimal::try_from(float).is_ok_and(|exact| exact == *number)
            || self != Width::Double && Width::Double.spelled_by(number) == Some(float);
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

    /// The largest gap between two neighbouring floats: as a share of their size, and near zero.
    pub(crate) fn gaps(self) -> (f64, f64) {
        match self {
            Width::Half => (half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
            Width::Single => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Width::Double => (f64::EPSILON, f64::MIN_POSITIVE),
        }
    }

    /// As `shortest`, for a float that is neither a half nor very large.
    pub(crate) fn shortest_fixed(self, float: f64) -> Option<Fixed> {
        let mut buffer = ryu::Buffer::new();
        let text = match self {
            Width::Double => buffer.format(float),
            Width::Single => buffer.format(float as f32),
            Width::Half => return None,
        };
        json_as_fixed(text.as_bytes()).map(Fixed::stripped)
    }

    /// As `spelled_by`, for the usual spellings. `None` says nothing of the number.
    #[inline(always)]
    pub(crate) fn plainly_spelled_by(self, number: Fixed) -> Option<f64> {
        // A decimal of few digits is the shortest of its float, which one exact division finds.
        let divisor = POWERS_OF_TEN[..=18].get(number.scale as usize).map(|&it| it as i64);
        match (self, number.digits.unsigned_abs(), divisor) {
            (Width::Double, ..1_000_000_000_000_000, Some(divisor)) => {
                Some(number.digits as i64 as f64 / divisor as f64)
            }
            (Width::Single, ..1_000_000, Some(divisor @ ..=10_000_000_000)) => {
                Some((number.digits as i32 as f32 / divisor as f32).into())
            }
            _ => self.spelled_at_length(number.stripped()),
        }
    }

    fn spelled_at_length(self, number: Fixed) -> Option<f64> {
        let by_arithmetic = long_double(number).filter(|&double| self.holds(double));
        by_arithmetic.or_else(|| self.of_which_it_is_the_shortest(number))
    }

    /// The float whose shortest decimal `number` is. It must be stripped.
    pub(crate) fn of_which_it_is_the_shortest(self, number: Fixed) -> Option<f64> {
        let most_digits = if self == Width::Double { 17 } else { 9 };
        if number.scale > 0 && number.digits.unsigned_abs() >= POWERS_OF_TEN[most_digits] as u128 {
            return None;
        }
        let float = self.parse(&format!("{}e-{}", number.digits, number.scale))?;
        (self.shortest_fixed(float) == Some(number)).then_some(float)
    }
}

/// The double that a stripped number of 16 or 17 digits spells, with neither of the two printed.
///
/// Times `10^scale * 2^shift`, the number, the double and the steps to their neighbours are integers.
fn long_double(number: Fixed) -> Option<f64> {
    const LEADING_BIT: u64 = 1 << 52;
    let digits = u64::try_from(number.digits.unsigned_abs()).ok()?;
    let double_step = *POWERS_OF_TEN[1..=22].get(number.scale.checked_sub(1)? as usize)?;
    if !(1_000_000_000_000_000..100_000_000_000_000_000).contains(&digits) {
        return None;
    }
    let divisor = (double_step >> number.scale) as i64 as f64 * f64::from(1 << number.scale);
    let guess = (digits as i64 as f64 / divisor).to_bits();
    let shift = 1075_u64.checked_sub(guess >> 52)?;
    let (mantissa, decimal_step) = (guess % LEADING_BIT + LEADING_BIT, 1_i128 << shift);
    let error = (i128::from(digits) << shift) - i128::from(mantissa) * double_step;
    // Rounding the digits to a double may have put the guess one step off.
    let steps = i64::from(2 * error > double_step) - i64::from(2 * error < -double_step);
    let error = error - i128::from(steps) * double_step;

    let reads_back = |error: i128| 2 * error.abs() < double_step;
    let is_the_nearest = 2 * error.abs() < decimal_step;
    let round_down = error - i128::from(digits % 10) * decimal_step;
    let has_a_shorter = [round_down, round_down + 10 * decimal_step]
        .iter()
        .any(|error| 2 * error.abs() <= double_step);
    let is_full_length = digits >= 10_000_000_000_000_000;
    // At a power of two, the step down is half of the step up.
    let has_even_steps = (LEADING_BIT + 2..2 * LEADING_BIT - 1).contains(&mantissa);
    let spells =
        has_even_steps & reads_back(error) & is_the_nearest & (is_full_length | !has_a_shorter);
    let magnitude = f64::from_bits(guess.wrapping_add_signed(steps));
    spells.then_some(if number.digits < 0 { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_spelling_is_a_spelling_and_every_shortest_one_is_plain() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..20_000 {
            let width = random.choice([Width::Single, Width::Double, Width::Double]).unwrap();
            let near_a_power = f64::from_bits((random.u64(1000..1080) << 52) + random.u64(..5) - 2);
            let anywhere = (random.f64() - 0.5) * 10_f64.powi(random.i32(-9..18));
            let float = if random.usize(..8) == 0 { near_a_power } else { anywhere };
            let float = width.parse(&float.to_string()).unwrap();
            let shortest = width.shortest_fixed(float).unwrap();
            assert_eq!(width.plainly_spelled_by(shortest), Some(float));

            let printed = format!("{float:.*e}", random.usize(13..18));
            let printed = json_as_fixed(printed.as_bytes()).unwrap();
            let number = Fixed { digits: printed.digits + random.i128(-2..3), ..printed };
            if let found @ Some(_) = width.plainly_spelled_by(number) {
                let number = BigDecimal::from((number.digits, number.scale.into()));
                assert_eq!(found, width.spelled_by(&number), "{number}");
            }
        }
    }
}
