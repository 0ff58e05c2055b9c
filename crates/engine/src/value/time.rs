//! Dates, times and intervals as text, in the proleptic Gregorian calendar.
//!
//! A tenth digit of a second that is not zero makes a text unreadable: nothing is cut to fit.

use arrow_schema::TimeUnit;

use super::digits::{POWERS_OF_TEN, take_digits, two_digit_numbers};
use super::notation::Evidence;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i128 = (SECONDS_PER_DAY * NANOS_PER_SECOND) as i128;

/// The instant `infinity`, in nanoseconds.
pub(crate) const ENDLESS: i128 = i64::MAX as i128 * NANOS_PER_SECOND as i128;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Whether a month or a weekday has this [`start_of`], which most words have not.
#[inline(always)]
pub(super) fn starts_a_name(start: u32) -> bool {
    /// With room to be compared all at once.
    const STARTS: [u32; 24] = {
        let (mut starts, mut at) = ([u32::MAX; _], 0);
        while at < MONTHS.len() + WEEKDAYS.len() {
            starts[at] = start_of(if at < 12 { MONTHS[at] } else { WEEKDAYS[at - 12] }.as_bytes());
            at += 1;
        }
        starts
    };
    STARTS.iter().fold(false, |is_found, &it| is_found | (it == start))
}

/// A word's first three letters, in lower case.
#[inline(always)]
pub(super) const fn start_of(word: &[u8]) -> u32 {
    match *word {
        [first, second, third, ..] => u32::from_le_bytes([first, second, third, 0]) | 0x20_2020,
        _ => 0,
    }
}

pub(crate) const fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// As in DuckDB and its files, the `largest` count of days or microseconds is `infinity`, and its
/// negative is `-infinity`.
#[inline(always)]
pub(crate) fn endless(count: i64, largest: i64) -> Option<i128> {
    (count == largest || count == -largest).then(|| i128::from(count.signum()) * ENDLESS)
}

pub(crate) fn read_endless(text: &str) -> Option<i128> {
    let (sign, word) = text.strip_prefix('-').map_or((1, text), |word| (-1, word));
    word.eq_ignore_ascii_case("infinity").then_some(sign * ENDLESS)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub months: i64,
    pub days: i64,
    pub nanos: i128,
}

/// Reads a date with an optional time and zone, as nanoseconds since 1970 in UTC.
pub(crate) fn read_instant(
    text: &str,
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<i128> {
    let (days, time) = read_in_figures(text, day_first, evidence).or_else(|| {
        let mut cursor = Cursor(text.as_bytes());
        Some((cursor.date_with_a_month_name()?, cursor.time_and_zone()?))
    })?;
    Some(i128::from(days) * NANOS_PER_DAY + i128::from(time))
}

/// Days since 1970, and nanoseconds.
fn read_in_figures(
    text: &str,
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<(i64, i64)> {
    let mut cursor = Cursor(text.as_bytes());
    let (first, first_digits) = cursor.number(1, 4)?;
    let separator = cursor.one_of(b"-/.")?;
    let (second, second_digits) = cursor.number(1, 2)?;
    cursor.one_of(&[separator])?;
    let (third, third_digits) = cursor.number(1, 4)?;
    let time = cursor.time_and_zone()?;

    // 1.2.10 is a version, and 12-05-26 may be a sort code.
    let may_be_short =
        separator == b'/' || (separator, first_digits, second_digits) == (b'.', 2, 2);
    let days = match (first_digits, third_digits) {
        (4, 1..=2) => days_since_1970(first, second, third)?,
        (1..=2, _) if third_digits == 4 || may_be_short => {
            in_either_order([first, second], full_year(third, third_digits)?, day_first, evidence)?
        }
        _ => return None,
    };
    Some((days, time))
}

/// Days since 1970, for a day and a month that come in one order or the other.
#[inline(always)]
fn in_either_order(
    [first, second]: [i64; 2],
    year: i64,
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<i64> {
    let (shown, is_day_first) = match (first > 12, second > 12) {
        _ if first == second => (Evidence::default(), Some(true)),
        (true, _) => (Evidence::DAY_FIRST, Some(true)),
        (_, true) => (Evidence::MONTH_FIRST, Some(false)),
        (false, false) => (Evidence::EITHER_ORDER, day_first),
    };
    let [month, day] = if is_day_first == Some(true) { [second, first] } else { [first, second] };
    let days = days_since_1970(year, month, day)?;
    *evidence |= shown;
    is_day_first.map(|_| days)
}

/// The quick reading of `03/04/2026` or `03.04.2026`, as days since 1970. `None` says nothing of the text.
#[inline(always)]
pub(super) fn date_with_the_year_last(
    text: &[u8],
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<i64> {
    let date: &[u8; 10] = text.try_into().ok()?;
    let (start, end) = (*date.first_chunk()?, *date.last_chunk()?);
    let ([first, ..], [_, second, _, _, century, _, year, _]) = match date[2] {
        b'/' => (two_digit_numbers(start, b"00/00/00")?, two_digit_numbers(end, b"/00/0000")?),
        _ => (two_digit_numbers(start, b"00.00.00")?, two_digit_numbers(end, b".00.0000")?),
    };
    let year = i64::from(century) * 100 + i64::from(year);
    in_either_order([first.into(), second.into()], year, day_first, evidence)
}

/// Two digits stand for 1969 to 2068, as in POSIX.
fn full_year(year: i64, digits: usize) -> Option<i64> {
    match digits {
        2 => Some(year + if year < 69 { 2000 } else { 1900 }),
        _ => (digits == 4).then_some(year),
    }
}

/// The quick reading of a text that starts `2026-03-01`: seconds since 1970, and nanoseconds.
///
/// It agrees with [`read_instant`]. `None` says nothing of the text.
#[inline(always)]
pub(crate) fn iso_instant(text: &[u8]) -> Option<(i64, u32)> {
    let (date, rest) = text.split_first_chunk::<10>()?;
    let [century, ..] = two_digit_numbers(*date.first_chunk()?, b"0000-00-")?;
    let [year, _, _, month, _, _, day, _] = two_digit_numbers(*date.last_chunk()?, b"00-00-00")?;
    let year = i64::from(century) * 100 + i64::from(year);
    let midnight = days_since_1970(year, month.into(), day.into())? * SECONDS_PER_DAY;
    if rest.is_empty() {
        return Some((midnight, 0));
    }
    iso_time(rest).map(|(seconds, nanos)| (midnight + seconds, nanos))
}

/// All that follows a date, as seconds from its midnight in UTC, and nanoseconds.
fn iso_time(text: &[u8]) -> Option<(i64, u32)> {
    let in_utc = || {
        let ([b' ' | b'T', clock @ ..], mut rest) = text.split_first_chunk::<9>()? else {
            return None;
        };
        let [hour @ ..24, _, _, minute @ ..60, _, _, second @ ..60, _] =
            two_digit_numbers(*clock, b"00:00:00")?
        else {
            return None;
        };
        let mut nanos = 0;
        if let Some(fraction) = rest.strip_prefix(b".") {
            rest = fraction;
            let digits @ 1..=9 = take_digits(&mut rest, &mut nanos) else { return None };
            nanos *= POWERS_OF_TEN[9 - digits] as u64;
        }
        let seconds = i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second);
        matches!(rest, b"" | b"Z" | b"+00" | b"+00:00").then_some((seconds, nanos as u32))
    };
    in_utc().or_else(|| {
        let time = Cursor(text).time_and_zone()?;
        Some((time.div_euclid(NANOS_PER_SECOND), time.rem_euclid(NANOS_PER_SECOND) as u32))
    })
}

/// Reads a time of day, as nanoseconds since midnight.
pub(crate) fn read_time(text: &str) -> Option<i128> {
    let mut cursor = Cursor(text.as_bytes());
    cursor.time_of_day().filter(|_| cursor.0.is_empty()).map(i128::from)
}

/// Reads `P1M2DT3.5S`, or `1 month 2 days 00:00:03.5` as PostgreSQL, DuckDB and pandas write it.
pub(crate) fn read_interval(text: &str) -> Option<Interval> {
    let mut cursor = Cursor(text.as_bytes());
    let iso = cursor.one_of(b"P").is_some();
    let mut in_iso_time = false;
    let mut interval = Interval::default();
    loop {
        in_iso_time |= iso && cursor.one_of(b"T").is_some();
        let sign = if cursor.one_of(b"+-") == Some(b'-') { -1 } else { 1 };
        let (count, _) = cursor.number(1, 12)?;
        let fraction = cursor.fraction()?;
        let seconds = |each: i64| i128::from(count * each) * i128::from(NANOS_PER_SECOND);
        if !iso {
            cursor.one_of(b" ");
        }
        let (months, days, nanos) = match (cursor.letters(if iso { 1 } else { 7 }), fraction) {
            (b"", 0) if !iso => (0, 0, seconds(3600) + i128::from(cursor.minutes_and_seconds()?)),
            (b"S" | b"second" | b"seconds", _) => (0, 0, seconds(1) + i128::from(fraction)),
            (b"M", 0) if in_iso_time => (0, 0, seconds(60)),
            (b"minute" | b"minutes", 0) => (0, 0, seconds(60)),
            (b"H" | b"hour" | b"hours", 0) => (0, 0, seconds(3600)),
            (b"D" | b"day" | b"days", 0) => (0, count, 0),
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
        cursor.one_of(b" ");
    }
}

/// The text that is still to be read.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    /// Takes `word` in any letter case, with or without a space before it.
    fn word(&mut self, word: &[u8]) -> bool {
        let text = self.0.strip_prefix(b" ").unwrap_or(self.0);
        match text.split_at_checked(word.len()) {
            Some((found, rest)) if found.eq_ignore_ascii_case(word) => self.0 = rest,
            _ => return false,
        }
        true
    }

    fn run(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take(most).take_while(|byte| wanted(byte)).count();
        self.0.split_off(..length).unwrap_or_default()
    }

    fn letters(&mut self, most: usize) -> &'a [u8] {
        self.run(most, u8::is_ascii_alphabetic)
    }

    /// A number, and how many digits it had.
    fn number(&mut self, least: usize, most: usize) -> Option<(i64, usize)> {
        let digits = self.run(most, u8::is_ascii_digit);
        let number = digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        (digits.len() >= least).then_some((number, digits.len()))
    }

    fn two_digits_below(&mut self, limit: i64) -> Option<i64> {
        self.number(2, 2).map(|(number, _)| number).filter(|&number| number < limit)
    }

    /// An optional `.25`, as nanoseconds.
    fn fraction(&mut self) -> Option<i64> {
        if self.one_of(b".").is_none() {
            return Some(0);
        }
        let (number, digits) = self.number(1, 9)?;
        self.run(usize::MAX, |&byte| byte == b'0');
        Some(number * 10_i64.pow(9 - digits as u32))
    }

    /// `:30` or `:30:15.25`, as nanoseconds.
    fn minutes_and_seconds(&mut self) -> Option<i64> {
        self.one_of(b":")?;
        let minutes = self.two_digits_below(60)? * 60 * NANOS_PER_SECOND;
        match self.one_of(b":") {
            Some(_) => {
                Some(minutes + self.two_digits_below(60)? * NANOS_PER_SECOND + self.fraction()?)
            }
            None => Some(minutes),
        }
    }

    fn time_of_day(&mut self) -> Option<i64> {
        let (hour, _) = self.number(1, 2)?;
        let rest = self.minutes_and_seconds()?;
        let afternoon = if self.word(b"am") { Some(0) } else { self.word(b"pm").then_some(12) };
        let hour = match afternoon {
            Some(offset) if (1..=12).contains(&hour) => hour % 12 + offset,
            None if hour < 24 => hour,
            _ => return None,
        };
        Some(hour * 3600 * NANOS_PER_SECOND + rest)
    }

    /// One of `names`, whole or cut to three letters or more, as its place among them from 1.
    fn name_among(&mut self, names: &[&str]) -> Option<i64> {
        let before = self.0;
        let letters = self.letters(9);
        let starts = |name: &&str| {
            name.as_bytes().get(..letters.len()).is_some_and(|it| it.eq_ignore_ascii_case(letters))
        };
        let found =
            starts_a_name(start_of(letters)).then(|| names.iter().position(starts)).flatten();
        self.0 = if found.is_some() { self.0 } else { before };
        found.map(|at| at as i64 + 1)
    }

    /// `3 Apr 2026`, `03-APR-26`, `Friday, April 3rd, 2026` or `2026-Apr-03`, as days since 1970.
    fn date_with_a_month_name(&mut self) -> Option<i64> {
        let gap = |cursor: &mut Self| _ = cursor.run(2, |byte| b" ,.-/".contains(byte));
        let weekday = self.name_among(&WEEKDAYS).inspect(|_| gap(self));
        let month_first = self.name_among(&MONTHS).inspect(|_| gap(self));
        let (first, first_digits) = self.number(1, 4)?;
        let _ordinal = [b"st", b"nd", b"rd", b"th"].iter().any(|suffix| self.word(*suffix));
        gap(self);
        let month = month_first.or_else(|| self.name_among(&MONTHS).inspect(|_| gap(self)))?;
        let days = match (first_digits, self.number(1, 4)?) {
            (1..=2, (year, digits)) => days_since_1970(full_year(year, digits)?, month, first)?,
            (4, (day, 1..=2)) if month_first.is_none() => days_since_1970(first, month, day)?,
            _ => return None,
        };
        // 1970 began on a Thursday.
        weekday.is_none_or(|weekday| weekday == (days + 3).rem_euclid(7) + 1).then_some(days)
    }

    /// All that follows a date, as nanoseconds from its midnight in UTC.
    fn time_and_zone(&mut self) -> Option<i64> {
        if self.0.is_empty() {
            return Some(0);
        }
        if !self.word(b", ") {
            self.one_of(b"Tt ")?;
        }
        let time = self.time_of_day()? - self.zone_seconds()? * NANOS_PER_SECOND;
        self.0.is_empty().then_some(time)
    }

    fn zone_seconds(&mut self) -> Option<i64> {
        if self.0.is_empty() || self.word(b"z") || self.word(b"utc") || self.word(b"gmt") {
            return Some(0);
        }
        let sign = if self.word(b"+") { 1 } else { self.word(b"-").then_some(-1)? };
        let mut seconds = self.two_digits_below(24)? * 3600;
        for unit in [60, 1] {
            if !self.0.is_empty() {
                self.one_of(b":");
                seconds += self.two_digits_below(60)? * unit;
            }
        }
        Some(sign * seconds)
    }
}

/// `None` for a day that does not exist. The year has at most four digits.
#[inline(always)]
fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    const DAYS_BEFORE: [u16; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    let (year, month, day) = (year as u32, month as usize, day as u32);
    let leap = u32::from((year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0)));
    let before = |month: usize| u32::from(DAYS_BEFORE[month]) + leap * u32::from(month >= 2);
    if year == 0
        || !(1..=12).contains(&month)
        || day == 0
        || before(month - 1) + day > before(month)
    {
        return None;
    }
    let past = year - 1;
    let days = past * 365 + past / 4 - past / 100 + past / 400 + before(month - 1) + day;
    Some(i64::from(days) - 719_163)
}

/// Year, month and day. Counts in eras of 400 years that start on 1 March.
pub(crate) fn civil_date(days_since_1970: i64) -> (i64, i64, i64) {
    let days = days_since_1970 + 719_468;
    let (era, of_era) = (days.div_euclid(146_097), days.rem_euclid(146_097));
    let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
    let of_year = of_era - (365 * year + year / 4 - year / 100);
    let from_march = (5 * of_year + 2) / 153;
    let day = of_year - (153 * from_march + 2) / 5 + 1;
    (era * 400 + year + i64::from(from_march >= 10), (from_march + 2) % 12 + 1, day)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_day_survives_the_round_trip() {
        for days in (-719_162..=2_932_896).step_by(7) {
            let (year, month, day) = civil_date(days);
            assert_eq!(days_since_1970(year, month, day), Some(days));
        }
        assert_eq!(civil_date(0), (1970, 1, 1));
    }

    #[test]
    fn instants() {
        let day = 20_546 * SECONDS_PER_DAY;
        for (text, seconds) in [
            ("2026-04-03", Some(day)),
            ("2026/4/3 1:02 PM", Some(day + 13 * 3600 + 120)),
            ("2026-04-03T00:00:01.000000000000Z", Some(day + 1)),
            ("2026-04-03 00:00:00 +0130", Some(day - 5400)),
            ("2026-04-03 00:00:00-02", Some(day + 7200)),
            ("2026-04-03 00:00:00 UTC", Some(day)),
            ("03.04.2026", Some(day)),
            ("2026-04-03T00:00:01.0000000001", None),
            ("2026-02-29", None),
            ("2026-04-03 24:00", None),
            ("2026-04-03 ", None),
            ("03/04/26", Some(day)),
            ("03.04.26", Some(day)),
            ("3.4.26", None),
            ("03-04-26", None),
            ("3 Apr 2026", Some(day)),
            ("03-APR-26", Some(day)),
            ("03APR2026", Some(day)),
            ("2026-Apr-03", Some(day)),
            ("Apr. 3, 2026, 1:02 PM", Some(day + 13 * 3600 + 120)),
            ("Friday, April 3rd, 2026", Some(day)),
            ("Fri, 03 Apr 2026 00:00:01 GMT", Some(day + 1)),
            ("Monday, April 3, 2026", None),
            ("April 2026", None),
            ("3 Apples 2026", None),
        ] {
            let nanos = seconds.map(|seconds| i128::from(seconds * NANOS_PER_SECOND));
            assert_eq!(read_instant(text, Some(true), &mut Evidence::default()), nanos, "{text}");
            if let Some(quick) = iso_instant(text.as_bytes()) {
                assert_eq!(Some(quick), seconds.map(|seconds| (seconds, 0)), "{text}");
            }
        }
    }

    #[test]
    fn intervals() {
        let wanted = Interval { months: 14, days: 3, nanos: 3_723_500_000_000 };
        assert_eq!(read_interval("P1Y2M3DT1H2M3.5S"), Some(wanted));
        assert_eq!(read_interval("1 year 2 mons 3 days 01:02:03.5"), Some(wanted));
        for text in ["", "P", "5", "1.5 days", "3 parsecs"] {
            assert_eq!(read_interval(text), None, "{text}");
        }
    }
}
