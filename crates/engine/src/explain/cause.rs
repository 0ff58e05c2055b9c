//! How to say that a pattern explains some of a column's changes, and what would allow them.

use crate::SideId;
use bigdecimal::{BigDecimal, Signed, ToPrimitive};
use serde_json::Number;

use super::patterns::{Fit, Pattern, TIME_UNITS, Way};
use super::{ReadOption, number};
use crate::Type;

const HOUR: i64 = 3600;

#[derive(Debug, Clone, PartialEq)]
pub struct Cause {
    pub kind: CauseKind,
    pub explained: u64,
    pub examined: u64,
    /// It holds no name, and no cell.
    pub sentence: String,
    pub remedy: Option<Remedy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CauseKind {
    ConstantOffset,
    ConstantFactor,
    TimeZoneShift,
    Rounding,
    LostTimePrecision,
    TruncatedText,
    LostLeadingZeros,
    LetterCase,
    Spaces,
    GarbledEncoding,
    BecameNull,
    Unreadable,
}

/// The rule under which the explained changes would be none.
#[derive(Debug, Clone, PartialEq)]
pub enum Remedy {
    Tolerance(Number),
    TimeTolerance(Number),
    IgnoreCase,
    IgnoreSpaces,
    ReadAsNumber,
    Read(SideId, ReadOption),
}

/// A pattern, and what the changes that fit it have in common.
pub(super) struct Finding {
    pub pattern: Pattern,
    /// The side whose values have come from the other's.
    pub to: SideId,
    /// With the widest gap and the finest precision of them all.
    pub fit: Fit,
    /// In seconds. A zone with summer time has two offsets.
    pub second_shift: Option<BigDecimal>,
}

impl Finding {
    /// Its counts are left at zero. `None` if the changes, taken together, do not fit after all.
    pub fn cause(self, types: [Option<Type>; 2]) -> Option<Cause> {
        use CauseKind::*;
        let Fit { constant, mut gap, precision } = self.fit;
        let (to, from) = (["A", "B"][self.to], ["A", "B"][self.to.other()]);
        let (size, is_more) = (number(&constant.abs()), constant.is_positive());
        let later = if is_more { "later" } else { "earlier" };

        let (kind, sentence, remedy) = match self.pattern {
            Pattern::Nulled => (BecameNull, "The values became NULL in B.".into(), None),
            Pattern::Spaces => {
                (Spaces, "Only the white space differs.".into(), Some(Remedy::IgnoreSpaces))
            }
            Pattern::LetterCase => {
                (LetterCase, "Only the letter case differs.".into(), Some(Remedy::IgnoreCase))
            }
            Pattern::Garbled => {
                (GarbledEncoding, format!("{to}'s text has been through a wrong encoding."), None)
            }
            Pattern::LostZeros => {
                let remedy = (types[self.to.other()] == Some(Type::Untyped)
                    && types[self.to] != Some(Type::Text))
                .then_some(Remedy::ReadAsNumber);
                (LostLeadingZeros, format!("{to} has lost {from}'s leading zeros."), remedy)
            }
            Pattern::Truncated => (
                TruncatedText,
                format!("{to}'s text is cut to {}.", counted(size, "character")),
                None,
            ),
            Pattern::LostTime(way) => {
                let (nanos, unit) = TIME_UNITS[precision as usize];
                let remedy =
                    Remedy::TimeTolerance(tolerance(way, BigDecimal::new(nanos.into(), 9), &gap)?);
                (LostTimePrecision, format!("{to}'s times have only whole {unit}."), Some(remedy))
            }
            Pattern::Rounded(way) => {
                let tolerance = tolerance(way, BigDecimal::new(1.into(), precision), &gap)?;
                let places = counted(precision.into(), "decimal place");
                (
                    Rounding,
                    format!("{to} is rounded to {places}."),
                    Some(Remedy::Tolerance(tolerance)),
                )
            }
            Pattern::TimeShift => {
                let (mut shift, kind) = (
                    duration(&gap),
                    if is_a_zone(&constant) { TimeZoneShift } else { ConstantOffset },
                );
                if let Some(other) = self.second_shift {
                    let (least, most) = (gap.clone().min(other.abs()), gap.max(other.abs()));
                    (shift, gap) = (format!("{} or {}", duration(&least), duration(&most)), most);
                }
                let why = if kind == TimeZoneShift { ", as in another time zone" } else { "" };
                (
                    kind,
                    format!("B is {shift} {later} than A{why}."),
                    Some(Remedy::TimeTolerance(number(&gap))),
                )
            }
            Pattern::Offset => {
                let sentence = format!("B is A {} {size}.", if is_more { "plus" } else { "minus" });
                (ConstantOffset, sentence, Some(Remedy::Tolerance(number(&gap))))
            }
            Pattern::Factor => {
                (ConstantFactor, format!("B is A times {}.", number(&constant)), None)
            }
        };
        Some(Cause { kind, explained: 0, examined: 0, sentence, remedy })
    }
}

/// The most that rounding to a `step` can move a value. `None` if one has moved by a wider `gap`.
fn tolerance(way: Way, step: BigDecimal, gap: &BigDecimal) -> Option<Number> {
    let most = if way == Way::Nearest { step.half() } else { step };
    (*gap <= most).then(|| number(&most))
}

/// Whether two shifts, in seconds, can be those of one zone in winter and in summer.
pub(super) fn is_one_zone(shift: &BigDecimal, other: &BigDecimal) -> bool {
    is_a_zone(shift) && (shift - other).abs() == HOUR
}

/// Zones lie on quarter hours, from 12 hours behind UTC to 14 ahead.
fn is_a_zone(seconds: &BigDecimal) -> bool {
    let whole = seconds.to_i64().filter(|_| seconds.is_integer());
    whole.is_some_and(|it| it % (HOUR / 4) == 0 && it.abs() < 24 * HOUR && it.abs() >= HOUR / 2)
}

fn duration(seconds: &BigDecimal) -> String {
    let units = [(24 * HOUR, 1, "day"), (HOUR, 4, "hour"), (60, 1, "minute")];
    let whole = seconds.to_i64().filter(|_| seconds.is_integer());
    match units
        .into_iter()
        .find(|&(unit, parts, _)| whole.is_some_and(|it| it >= unit && it % (unit / parts) == 0))
    {
        Some((unit, _, name)) => counted(number(&(seconds / unit)), name),
        None => counted(number(seconds), "second"),
    }
}

fn counted(count: Number, unit: &str) -> String {
    format!("{count} {unit}{}", if count.as_str() == "1" { "" } else { "s" })
}
