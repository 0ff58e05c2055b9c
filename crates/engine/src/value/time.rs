//! Dates and times as text, in the proleptic Gregorian calendar.
//!
//! A tenth digit of a second that is not zero makes a text unreadable: nothing is cut to fit.

use arrow_schema::TimeUnit;

use super::cursor::{Clock, Cursor, StatedZone};
use super::digits::{POWERS_OF_TEN, take_digits, two_digit_numbers};
use super::notation::Evidence;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
const DAYS_PER_ERA: i64 = 146_097;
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

/// A date and what follows it, as they are written.
pub(crate) struct Moment {
    /// Since 1970.
    days: i64,
    clock: Option<Clock>,
}

impl Moment {
    pub fn read(text: &str, day_first: Option<bool>, evidence: &mut Evidence) -> Option<Moment> {
        let cursor = || Cursor(text.as_bytes());
        match cursor().digits_ahead() {
            8 | 14 => with_no_separators(cursor()),
            _ => (with_the_year_first(cursor()))
                .or_else(|| with_the_year_last(cursor(), day_first, evidence))
                .or_else(|| with_a_month_name(cursor())),
        }
    }

    pub fn has_a_time(&self) -> bool {
        self.clock.is_some()
    }

    pub fn has_a_zone(&self) -> bool {
        self.clock.as_ref().is_some_and(|clock| clock.zone.is_some())
    }

    /// Nanoseconds since 1970 in UTC. `None` for a time that its zone has skipped.
    fn instant(self) -> Option<i128> {
        let Clock { nanos, zone } = self.clock.unwrap_or(Clock { nanos: 0, zone: None });
        let local = i128::from(self.days) * NANOS_PER_DAY + i128::from(nanos);
        match zone {
            None => Some(local),
            Some(StatedZone::Offset(seconds)) => {
                Some(local - i128::from(seconds * NANOS_PER_SECOND))
            }
            Some(StatedZone::Named(zone)) => zone.instant_of(local),
        }
    }
}

/// Reads a date with an optional time and zone, as nanoseconds since 1970 in UTC.
pub(crate) fn read_instant(
    text: &str,
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<i128> {
    Moment::read(text, day_first, evidence)?.instant()
}

/// `20260403`, `20260403130500` or `20260403T130500Z`. Digits that start with 0 are a code.
fn with_no_separators(mut cursor: Cursor) -> Option<Moment> {
    let (year @ 1000.., _) = cursor.number(4, 4)? else { return None };
    let days = days_since_1970(year, cursor.two_digits_below(13)?, cursor.two_digits_below(32)?)?;
    let clock =
        if cursor.digits_ahead() > 0 { Some(cursor.clock()?) } else { cursor.after_a_date()? };
    Some(Moment { days, clock })
}

/// `2026-04-03` or `2026/4/3`, and with dashes `+12000-04-03`, `-0043-03-15` or `0044-03-15 BC`.
fn with_the_year_first(mut cursor: Cursor) -> Option<Moment> {
    let sign = cursor.one_of(b"+-");
    let (year, digits) = cursor.number(4, 7)?;
    let separator = cursor.one_of(if sign.is_none() && digits == 4 { b"-/." } else { b"-" })?;
    let least = if digits == 4 { 1 } else { 2 };
    let (month, _) = cursor.number(least, 2)?;
    cursor.one_of(&[separator])?;
    let (day, _) = cursor.number(least, 2)?;
    // DuckDB says so after the date, and PostgreSQL at the end.
    let is_bc =
        cursor.word(b"(BC)") || cursor.0.strip_suffix(b" BC").map(|it| cursor.0 = it).is_some();
    let year = match (sign, is_bc) {
        (Some(b'-'), false) => -year,
        (_, false) if sign.is_some() || digits == 4 || year >= 10_i64.pow(digits as u32 - 1) => {
            year
        }
        (None, true) if year > 0 => 1 - year,
        _ => return None,
    };
    // The calendar repeats every 400 years.
    let in_the_first_era = days_since_1970(year.rem_euclid(400) + 400, month, day)?;
    let days = in_the_first_era + (year.div_euclid(400) - 1) * DAYS_PER_ERA;
    Some(Moment { days, clock: cursor.after_a_date()? })
}

/// `03/04/2026` or `03.04.26`.
fn with_the_year_last(
    mut cursor: Cursor,
    day_first: Option<bool>,
    evidence: &mut Evidence,
) -> Option<Moment> {
    let (first, first_digits) = cursor.number(1, 2)?;
    let separator = cursor.one_of(b"-/.")?;
    let (second, second_digits) = cursor.number(1, 2)?;
    cursor.one_of(&[separator])?;
    let (year, year_digits) = cursor.number(1, 4)?;
    let clock = cursor.after_a_date()?;
    // 1.2.10 is a version, and 12-05-26 may be a sort code.
    let may_be_short =
        separator == b'/' || (separator, first_digits, second_digits) == (b'.', 2, 2);
    let year = full_year(year, year_digits).filter(|_| year_digits == 4 || may_be_short)?;
    Some(Moment { days: in_either_order([first, second], year, day_first, evidence)?, clock })
}

/// `3 Apr 2026`, `03-APR-26`, `Friday, April 3rd, 2026`, `2026-Apr-03` or `Fri Apr 3 13:05:00 2026`.
fn with_a_month_name(mut cursor: Cursor) -> Option<Moment> {
    let gap = |cursor: &mut Cursor| cursor.run(2, |byte| b" ,.-/".contains(byte)).len();
    let mut name_and_gap = |names| take_name(&mut cursor, names).inspect(|_| _ = gap(&mut cursor));
    let (weekday, month_first) = (name_and_gap(&WEEKDAYS), name_and_gap(&MONTHS));
    let (first, first_digits) = cursor.number(1, 4)?;
    let _ordinal = [b"st", b"nd", b"rd", b"th"].iter().any(|suffix| cursor.word(*suffix));
    let mut gaps = gap(&mut cursor);
    let month = month_first
        .or_else(|| take_name(&mut cursor, &MONTHS).inspect(|_| gaps += gap(&mut cursor)))?;
    let (last, clock) = match cursor.0 {
        [_, _, b':', ..] if month_first.is_some() => with_the_time_first(cursor.0)?,
        _ => match cursor.number(1, 4)? {
            // SAS and web servers put a colon before the time. In `3 Apr 13:05:00`, 13 is no year.
            last @ (_, digits) if (gaps == 0 || digits == 4) && cursor.one_of(b":").is_some() => {
                (last, Some(cursor.clock()?))
            }
            last => (last, cursor.after_a_date()?),
        },
    };
    let days = match (first_digits, last) {
        (1..=2, (year, digits)) => days_since_1970(full_year(year, digits)?, month, first)?,
        (4, (day, 1..=2)) if month_first.is_none() => days_since_1970(first, month, day)?,
        _ => return None,
    };
    // 1970 began on a Thursday.
    weekday.is_none_or(|it| it == (days + 3).rem_euclid(7) + 1).then_some(Moment { days, clock })
}

/// The year and the clock of `13:05:00 UTC 2026` or `13:05:00 2026 +0200`, as Java, C and git write them.
fn with_the_time_first(text: &[u8]) -> Option<((i64, usize), Option<Clock>)> {
    let is_the_year = |it: &[u8]| it[0] == b' ' && it[1..].iter().all(u8::is_ascii_digit);
    let (time, rest) = text.split_at(text.windows(5).position(is_the_year)?);
    let (mut clock, mut rest) = (Cursor(time).clock()?, Cursor(&rest[1..]));
    let year = rest.number(4, 4)?;
    if clock.zone.is_none() && !rest.0.is_empty() {
        clock.zone = Some(rest.zone()?);
    }
    rest.0.is_empty().then_some((year, Some(clock)))
}

/// One of `names`, whole or cut to three letters or more, as its place among them from 1.
fn take_name(cursor: &mut Cursor, names: &[&str]) -> Option<i64> {
    let before = cursor.0;
    let letters = cursor.letters(9);
    let starts = |name: &&str| {
        name.as_bytes().get(..letters.len()).is_some_and(|it| it.eq_ignore_ascii_case(letters))
    };
    let found = starts_a_name(start_of(letters)).then(|| names.iter().position(starts)).flatten();
    cursor.0 = if found.is_some() { cursor.0 } else { before };
    found.map(|at| at as i64 + 1)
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
        let time = match Cursor(text).after_a_date()?? {
            Clock { nanos, zone: None } => nanos,
            Clock { nanos, zone: Some(StatedZone::Offset(east)) } => {
                nanos - east * NANOS_PER_SECOND
            }
            Clock { zone: Some(StatedZone::Named(_)), .. } => return None,
        };
        Some((time.div_euclid(NANOS_PER_SECOND), time.rem_euclid(NANOS_PER_SECOND) as u32))
    })
}

/// Reads a time of day, as nanoseconds since midnight.
pub(crate) fn read_time(text: &str) -> Option<i128> {
    let mut cursor = Cursor(text.as_bytes());
    cursor.time_of_day().filter(|_| cursor.0.is_empty()).map(i128::from)
}

/// The same, or one with an offset, which it moves to UTC.
pub(crate) fn read_zoned_time(text: &str) -> Option<i128> {
    let mut cursor = Cursor(text.as_bytes());
    let mut nanos = i128::from(cursor.time_of_day()?);
    let east = if cursor.0.is_empty() { 0 } else { cursor.offset()? };
    if east != 0 {
        nanos = (nanos - i128::from(east * NANOS_PER_SECOND)).rem_euclid(NANOS_PER_DAY);
    }
    cursor.0.is_empty().then_some(nanos)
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
    let (era, of_era) = (days.div_euclid(DAYS_PER_ERA), days.rem_euclid(DAYS_PER_ERA));
    let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
    let of_year = of_era - (365 * year + year / 4 - year / 100);
    let from_march = (5 * of_year + 2) / 153;
    let day = of_year - (153 * from_march + 2) / 5 + 1;
    (era * 400 + year + i64::from(from_march >= 10), (from_march + 2) % 12 + 1, day)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Zone;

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
            ("2026-04-02 24:00", Some(day)),
            ("2026-04-02 24:00:01", None),
            ("20260403", Some(day)),
            ("20260403130500", Some(day + 47_100)),
            ("20260403T150500+0200", Some(day + 47_100)),
            ("03042026", None),
            ("2026-04-03 02:00:00.000 Europe/Berlin", Some(day)),
            ("2026-04-03T02:00+02:00[Europe/Berlin]", Some(day)),
            ("2026-03-29 02:30:00 Europe/Berlin", None),
            ("2026-10-25 02:00:00 Europe/Berlin", Some(day + 205 * SECONDS_PER_DAY)),
            ("2026-04-03 00:00:00 Europe/Atlantis", None),
            ("2026-04-03 02:00:00 CEST", Some(day)),
            ("2026-04-03 00:00:00 CST", None),
            ("03-APR-26 01.05.00.000000000 PM", Some(day + 47_100)),
            ("2026-04-03-13.05.00.000000", Some(day + 47_100)),
            ("2026-04-03-05:00", None),
            ("Apr  3 2026  1:05PM", Some(day + 47_100)),
            ("Apr  3 2026  1:05:00:000PM", Some(day + 47_100)),
            ("03APR2026:13:05:00", Some(day + 47_100)),
            ("03APR26:13:05:00", Some(day + 47_100)),
            ("03/Apr/2026:13:05:00 +0000", Some(day + 47_100)),
            ("3 Apr 13:05:00", None),
            ("Apr 3 13:05:00", None),
            ("3/4/2026 1:05:00\u{202f}PM", Some(day + 47_100)),
            ("Fri Apr 03 13:05:00 UTC 2026", Some(day + 47_100)),
            ("Fri Apr  3 13:05:00 2026", Some(day + 47_100)),
            ("Fri Apr 3 15:05:00 2026 +0200", Some(day + 47_100)),
            ("Fri Apr 3 13:05:00 UTC 2026 +0200", None),
            ("Fri Apr 03 2026 02:00:00 GMT+0200 (Central European Summer Time)", Some(day)),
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

    /// `read.time_zone` works by putting the name there.
    #[test]
    fn any_zone_may_follow_any_time() {
        let read = |text: &str| read_instant(text, Some(true), &mut Evidence::default());
        let zones = jiff::tz::db().available().filter_map(|name| Zone::named(name.as_str()));
        let zones = Vec::from_iter(zones);
        assert!(zones.len() > 500);
        for time in [
            "2026-04-03 13:05",
            "2026-04-03T09:05:00.25",
            "20260403130500",
            "03/04/2026 1:05 AM",
            "03-APR-26 01.05.00.000000000 PM",
            "2026-04-03-13.05.00.000000",
            "Apr  3 2026  1:05:00:000PM",
            "03APR2026:13:05:00",
            "Fri Apr  3 13:05:00 2026",
        ] {
            for zone in &zones {
                let (text, local) = (format!("{time} {}", zone.name()), read(time).unwrap());
                assert_eq!(read(&text), zone.instant_of(local), "{text}");
            }
        }
    }

    #[test]
    fn years_of_any_size() {
        let read = |text| read_instant(text, None, &mut Evidence::default());
        let date =
            |text| read(text).map(|nanos| civil_date(nanos.div_euclid(NANOS_PER_DAY) as i64));
        for text in [
            "0044-03-15 BC",
            "0044-03-15 (BC) 12:00:00",
            "0044-03-15 12:00:00+00 BC",
            "-0043-03-15",
        ] {
            assert_eq!(date(text), Some((-43, 3, 15)), "{text}");
        }
        assert_eq!([date("0000-02-29"), date("0001-02-29 BC")], [Some((0, 2, 29)); 2]);
        assert_eq!([date("12000-01-01"), date("+12000-01-01")], [Some((12_000, 1, 1)); 2]);
        assert_eq!(
            ["0000-01-01 BC", "012000-01-01", "12000-1-1", "0000-00-00"].map(date),
            [None; 4]
        );
    }
}
