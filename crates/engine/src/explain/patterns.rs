//! The ways in which one value can have come from another.

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use encoding_rs::WINDOWS_1252;

use crate::Fold;
use crate::value::{NANOS_PER_SECOND, Value};

const SECOND: i128 = NANOS_PER_SECOND as i128;

/// From the coarsest, in nanoseconds.
pub(super) const TIME_UNITS: [(i128, &str); 6] = [
    (86_400 * SECOND, "days"),
    (3600 * SECOND, "hours"),
    (60 * SECOND, "minutes"),
    (SECOND, "seconds"),
    (1_000_000, "milliseconds"),
    (1000, "microseconds"),
];

/// The digits of a double that a sum leaves sound, and of a ratio that rounding usually does.
const SOUND_DIGITS: i64 = 13;
const RATIO_DIGITS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    Nulled,
    Spaces,
    LetterCase,
    Garbled,
    LostZeros,
    Truncated,
    TimeShift,
    Offset,
    Factor,
    LostTime(Way),
    Rounded(Way),
}

/// Noise moves values both ways, and rounding keeps to one of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Nearest,
    Down,
    Up,
    TowardsZero,
}

#[derive(Default)]
pub(super) struct Fit {
    /// What must be the same in every change, such as an offset.
    pub constant: BigDecimal,
    /// The tolerance that this change needs, in seconds for times.
    pub gap: BigDecimal,
    /// The decimal places that are left, or the place among the time units.
    pub precision: i64,
}

impl Pattern {
    /// Of two that explain as much, the earlier is the plainer.
    pub const ALL: [Pattern; 15] = {
        use {Pattern::*, Way::*};
        [
            Nulled,
            Spaces,
            LetterCase,
            Garbled,
            LostZeros,
            Truncated,
            TimeShift,
            Offset,
            Factor,
            LostTime(Nearest),
            LostTime(Down),
            Rounded(Nearest),
            Rounded(Down),
            Rounded(Up),
            Rounded(TowardsZero),
        ]
    };

    /// Whether it is a loss, which either side may have suffered.
    pub fn has_a_direction(self) -> bool {
        use Pattern::*;
        matches!(self, Garbled | LostZeros | Truncated | LostTime(_) | Rounded(_))
    }

    /// Whether one change or two can fit it by chance.
    pub fn needs_several(self) -> bool {
        use Pattern::*;
        matches!(self, Truncated | TimeShift | Offset | Factor | LostTime(_) | Rounded(_))
    }

    /// The two values differ.
    pub fn fit(self, from: &Value, to: &Value) -> Option<Fit> {
        use Value::*;
        let when = |holds: bool| holds.then(Fit::default);
        let folded = |fold: Fold, from: &str, to: &str| {
            when(fold.apply(from.into()) == fold.apply(to.into()))
        };
        match (self, from, to) {
            (Pattern::Nulled, _, Null | JsonNull) => when(true),
            (Pattern::Spaces, Text(from), Text(to)) => {
                folded(Fold { spaces: true, case: false }, from, to)
            }
            (Pattern::LetterCase, Text(from), Text(to)) => {
                folded(Fold { spaces: false, case: true }, from, to)
            }
            (Pattern::Garbled, Text(from), Text(to)) => when(is_garbled(from, to)),
            (Pattern::LostZeros, Text(from), Text(to)) => when(has_lost_zeros(from, to)),
            (Pattern::LostZeros, Text(from), Number(to)) if from.starts_with('0') => {
                when(has_lost_zeros(from, &to.normalized().to_plain_string()))
            }
            (Pattern::Truncated, Text(from), Text(to))
                if !to.is_empty() && from.starts_with(&**to) =>
            {
                Some(Fit { constant: (to.chars().count() as u64).into(), ..Fit::default() })
            }
            (Pattern::LostTime(way), Instant(from), Instant(to))
            | (Pattern::LostTime(way), Time(from), Time(to)) => {
                let precision = TIME_UNITS.iter().position(|(unit, _)| to % unit == 0)?;
                let (unit, _) = TIME_UNITS[precision];
                (from.abs_diff(*to) < unit as u128 && (way == Way::Nearest || to < from)).then(
                    || Fit {
                        precision: precision as i64,
                        gap: seconds(from, to).abs(),
                        ..Fit::default()
                    },
                )
            }
            (Pattern::TimeShift, Instant(from), Instant(to))
            | (Pattern::TimeShift, Time(from), Time(to)) => {
                let shift = seconds(from, to);
                Some(Fit { gap: shift.abs(), constant: shift, precision: 0 })
            }
            (Pattern::Rounded(way), Number(from), Number(to)) => rounded(way, from, to),
            (Pattern::Offset, Number(from), Number(to)) => Some(offset(from, to)),
            (Pattern::Factor, Number(from), Number(to)) => factor(from, to),
            _ => None,
        }
    }
}

/// UTF-8 that was read as a single-byte encoding, or letters that an encoding had no place for.
fn is_garbled(from: &str, to: &str) -> bool {
    let is_a_stand_in = |it: &char| matches!(it, '?' | '\u{fffd}');
    let as_latin_1 = from.bytes().map(char::from);
    let is_replaced = || {
        let kept =
            |text: &str| String::from_iter(text.chars().filter(|it| it.is_ascii() && *it != '?'));
        let stand_ins = |text: &str| text.chars().filter(is_a_stand_in).count();
        stand_ins(to) > stand_ins(from) && kept(from) == kept(to)
    };
    !from.is_ascii()
        && (WINDOWS_1252.decode_without_bom_handling(from.as_bytes()).0 == to
            || as_latin_1.eq(to.chars())
            || is_replaced())
}

fn has_lost_zeros(from: &str, to: &str) -> bool {
    let lost = from.strip_suffix(to).filter(|_| to.starts_with(|it: char| it.is_ascii_digit()));
    lost.is_some_and(|lost| !lost.is_empty() && lost.bytes().all(|it| it == b'0'))
}

fn seconds(&from: &i128, &to: &i128) -> BigDecimal {
    BigDecimal::new(to.into(), 9) - BigDecimal::new(from.into(), 9)
}

fn rounded(way: Way, from: &BigDecimal, to: &BigDecimal) -> Option<Fit> {
    let goes_that_way = match way {
        Way::Nearest => true,
        Way::Down => to < from,
        Way::Up => to > from,
        Way::TowardsZero => to.abs() < from.abs(),
    };
    let (precision, gap) = (to.normalized().fractional_digit_count().max(0), (from - to).abs());
    (goes_that_way && gap < BigDecimal::new(1.into(), precision)).then(|| Fit {
        precision,
        gap,
        ..Fit::default()
    })
}

fn offset(from: &BigDecimal, to: &BigDecimal) -> Fit {
    let (exact, larger) = (to - from, from.abs().max(to.abs()));
    let sound_places = SOUND_DIGITS - larger.digits() as i64 + larger.fractional_digit_count();
    let sound = exact.with_scale_round(sound_places.max(0), RoundingMode::HalfEven);
    Fit { gap: exact.abs(), constant: if sound.is_zero() { exact } else { sound }, precision: 0 }
}

fn factor(from: &BigDecimal, to: &BigDecimal) -> Option<Fit> {
    let ratio = Some(to.to_f64()? / from.to_f64()?).filter(|it| it.is_normal())?;
    let constant: BigDecimal = format!("{ratio:.*e}", RATIO_DIGITS - 1).parse().ok()?;
    (constant != 1).then(|| Fit { constant, ..Fit::default() })
}
