//! Intervals as text.

use super::cursor::Cursor;
use super::time::NANOS_PER_SECOND;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub months: i64,
    pub days: i64,
    pub nanos: i128,
}

impl Interval {
    fn negated(self) -> Option<Interval> {
        let (months, days) = (self.months.checked_neg()?, self.days.checked_neg()?);
        Some(Interval { months, days, nanos: -self.nanos })
    }
}

/// Reads ISO 8601's `P1M2DT3.5S`, `1 month 2 days 00:00:03.5` as PostgreSQL, DuckDB, pandas and
/// Python write it, or SQL's `2 00:00:03.5`.
pub(crate) fn read_interval(text: &str) -> Option<Interval> {
    let of_spark =
        text.strip_prefix("INTERVAL '").and_then(|it| it.strip_suffix("' DAY TO SECOND"));
    let text = of_spark.unwrap_or(text);
    // In these two spellings, a sign at the start is that of the whole.
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let whole =
        if unsigned.starts_with('P') { in_units(unsigned) } else { days_and_clock(unsigned) };
    match whole {
        Some(interval) if text.starts_with('-') => interval.negated(),
        _ => whole.or_else(|| in_units(text)),
    }
}

fn days_and_clock(text: &str) -> Option<Interval> {
    let mut cursor = Cursor(text.as_bytes());
    let (days, _) = cursor.number(1, 12)?;
    cursor.one_of(b" ")?;
    let nanos =
        cursor.number(1, 2)?.0 * 3600 * NANOS_PER_SECOND + cursor.minutes_and_seconds(b".")?;
    cursor.0.is_empty().then_some(Interval { months: 0, days, nanos: nanos.into() })
}

fn in_units(text: &str) -> Option<Interval> {
    let mut cursor = Cursor(text.as_bytes());
    let iso = cursor.one_of(b"P").is_some();
    let mut in_iso_time = false;
    let mut interval = Interval::default();
    loop {
        in_iso_time |= iso && cursor.one_of(b"T").is_some();
        let sign = if cursor.one_of(b"+-") == Some(b'-') { -1 } else { 1 };
        let (count, _) = cursor.number(1, 12)?;
        let fraction = cursor.fraction(b".")?;
        let seconds = |each: i64| i128::from(count * each) * i128::from(NANOS_PER_SECOND);
        if !iso {
            cursor.one_of(b" ");
        }
        let (months, days, nanos) = match (cursor.letters(if iso { 1 } else { 7 }), fraction) {
            (b"", 0) if !iso => {
                (0, 0, seconds(3600) + i128::from(cursor.minutes_and_seconds(b".")?))
            }
            (b"S" | b"second" | b"seconds", _) => (0, 0, seconds(1) + i128::from(fraction)),
            (b"M", 0) if in_iso_time => (0, 0, seconds(60)),
            (b"minute" | b"minutes", 0) => (0, 0, seconds(60)),
            (b"H" | b"hour" | b"hours", 0) => (0, 0, seconds(3600)),
            (b"D" | b"day" | b"days", 0) => (0, count, 0),
            (b"W" | b"week" | b"weeks", 0) => (0, count * 7, 0),
            (b"M" | b"mon" | b"mons" | b"month" | b"months", 0) => (count, 0, 0),
            (b"Y" | b"year" | b"years", 0) => (count * 12, 0, 0),
            _ => return None,
        };
        interval.months = interval.months.checked_add(sign * months)?;
        interval.days = interval.days.checked_add(sign * days)?;
        interval.nanos += i128::from(sign) * nanos;
        if cursor.0.is_empty() {
            return Some(interval);
        }
        let _gap = cursor.word(b", ") || cursor.one_of(b" ").is_some();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let of =
            |months, days, millis: i128| Some(Interval { months, days, nanos: millis * 1_000_000 });
        for (text, wanted) in [
            ("P1Y2M3DT1H2M3.5S", of(14, 3, 3_723_500)),
            ("1 year 2 mons 3 days 01:02:03.5", of(14, 3, 3_723_500)),
            ("-1 day, 23:30:00", of(0, -1, 84_600_000)),
            ("-1 days +23:30:00", of(0, -1, 84_600_000)),
            ("-00:30:00", of(0, 0, -1_800_000)),
            ("-P1DT2S", of(0, -1, -2000)),
            ("P-1DT2S", of(0, -1, 2000)),
            ("P2W", of(0, 14, 0)),
            ("-01 02:00:00.000000", of(0, -1, -7_200_000)),
            ("INTERVAL '1 02:00:00' DAY TO SECOND", of(0, 1, 7_200_000)),
        ] {
            assert_eq!(read_interval(text), wanted, "{text}");
        }
        for text in ["", "P", "-P", "5", "1.5 days", "3 parsecs", "1 2", "1 day, "] {
            assert_eq!(read_interval(text), None, "{text}");
        }
    }
}
