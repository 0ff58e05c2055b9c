//! The pieces that dates, times and intervals are written with.

use super::time::NANOS_PER_SECOND;
use super::zone::{Zone, offset_abbreviated_as};

const NANOS_PER_HOUR: i64 = 3600 * NANOS_PER_SECOND;

/// The text that is still to be read.
pub(super) struct Cursor<'a>(pub &'a [u8]);

/// The time that follows a date.
pub(super) struct Clock {
    /// Since midnight.
    pub nanos: i64,
    pub zone: Option<StatedZone>,
}

pub(super) enum StatedZone {
    /// Seconds east of UTC.
    Offset(i64),
    Named(Zone),
}

impl<'a> Cursor<'a> {
    pub fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    /// Takes `word` in any letter case, with or without a space before it.
    pub fn word(&mut self, word: &[u8]) -> bool {
        let text = self.0.strip_prefix(b" ").unwrap_or(self.0);
        match text.split_at_checked(word.len()) {
            Some((found, rest)) if found.eq_ignore_ascii_case(word) => self.0 = rest,
            _ => return false,
        }
        true
    }

    pub fn run(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take(most).take_while(|byte| wanted(byte)).count();
        self.0.split_off(..length).unwrap_or_default()
    }

    pub fn letters(&mut self, most: usize) -> &'a [u8] {
        self.run(most, u8::is_ascii_alphabetic)
    }

    pub fn digits_ahead(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// A number, and how many digits it had.
    pub fn number(&mut self, least: usize, most: usize) -> Option<(i64, usize)> {
        let digits = self.run(most, u8::is_ascii_digit);
        let number = digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        (digits.len() >= least).then_some((number, digits.len()))
    }

    pub fn two_digits_below(&mut self, limit: i64) -> Option<i64> {
        self.number(2, 2).map(|(number, _)| number).filter(|&number| number < limit)
    }

    /// An optional `.25`, as nanoseconds. It starts with one of the `marks`.
    pub fn fraction(&mut self, marks: &[u8]) -> Option<i64> {
        if self.one_of(marks).is_none() {
            return Some(0);
        }
        let (number, digits) = self.number(1, 9)?;
        self.run(usize::MAX, |&byte| byte == b'0');
        Some(number * 10_i64.pow(9 - digits as u32))
    }

    /// `:30` or `:30:15.25`, as nanoseconds.
    pub fn minutes_and_seconds(&mut self, fraction_marks: &[u8]) -> Option<i64> {
        self.one_of(b":")?;
        let minutes = self.two_digits_below(60)? * 60 * NANOS_PER_SECOND;
        Some(minutes + if self.one_of(b":").is_some() { self.seconds(fraction_marks)? } else { 0 })
    }

    fn seconds(&mut self, fraction_marks: &[u8]) -> Option<i64> {
        Some(self.two_digits_below(60)? * NANOS_PER_SECOND + self.fraction(fraction_marks)?)
    }

    /// `13:05` or `1:05:00.25 PM`, as nanoseconds.
    pub fn time_of_day(&mut self) -> Option<i64> {
        let (hour, _) = self.number(1, 2)?;
        let rest = self.minutes_and_seconds(b".")?;
        self.in_its_half_of_the_day(hour, rest)
    }

    /// Takes any AM or PM. `24:00` is the end of the day.
    fn in_its_half_of_the_day(&mut self, hour: i64, rest: i64) -> Option<i64> {
        let before = self.0;
        // Newer Java and browsers put a space that does not break.
        let _space = ["\u{202f}", "\u{a0}"].iter().any(|space| self.word(space.as_bytes()));
        let afternoon = if self.word(b"am") { Some(0) } else { self.word(b"pm").then_some(12) };
        // The start of `America/Lima` is no morning.
        let after_the_word = self.0.iter().find(|byte| !byte.is_ascii_alphabetic());
        let afternoon = afternoon.filter(|_| after_the_word != Some(&b'/'));
        self.0 = if afternoon.is_some() { self.0 } else { before };
        let hour = match afternoon {
            Some(offset) if (1..=12).contains(&hour) => hour % 12 + offset,
            None if hour < 24 || (hour, rest) == (24, 0) => hour,
            _ => return None,
        };
        Some(hour * NANOS_PER_HOUR + rest)
    }

    /// All that follows a date. The inner `None` is a date alone.
    pub fn after_a_date(&mut self) -> Option<Option<Clock>> {
        match self.0 {
            [] => return Some(None),
            // As Db2 writes it. With a colon, this would be the date's offset.
            [b'-', _, _, b'.', ..] | [b'T' | b't', ..] => self.0 = &self.0[1..],
            _ => {
                let is_a_gap = [&b", "[..], b" ", b"at "].iter().any(|gap| self.word(gap));
                (is_a_gap || self.one_of(b" ").is_some()).then_some(())?;
            }
        }
        self.clock().map(Some)
    }

    /// A time and any zone, up to the end. After a date, more spellings have only one meaning.
    pub fn clock(&mut self) -> Option<Clock> {
        let digits = self.digits_ahead();
        let (hour, _) = self.number(1, 2)?;
        let minutes =
            |cursor: &mut Self| Some(cursor.two_digits_below(60)? * 60 * NANOS_PER_SECOND);
        let mut rest = match (digits, self.0) {
            (4, _) => minutes(self)?,
            (6, _) => minutes(self)? + self.seconds(b".,")?,
            // Oracle and Db2.
            (_, [b'.', _, _, b'.', ..]) => {
                self.one_of(b".");
                minutes(self)? + self.one_of(b".").and_then(|_| self.seconds(b".,"))?
            }
            _ => self.minutes_and_seconds(b".,")?,
        };
        // SQL Server has milliseconds after a third colon.
        if let [b':', _, _, _, b'A' | b'P', b'M', ..] = self.0 {
            rest += self.fraction(b":")?;
        }
        let nanos = self.in_its_half_of_the_day(hour, rest)?;
        let zone = if self.0.is_empty() { None } else { Some(self.zone()?) };
        self.0.is_empty().then_some(Clock { nanos, zone })
    }

    pub fn zone(&mut self) -> Option<StatedZone> {
        let named = |name: &[u8]| Zone::named(str::from_utf8(name).ok()?);
        if let [b' ', word @ ..] = self.0
            && let Some(zone) = (offset_abbreviated_as(word).map(StatedZone::Offset))
                .or_else(|| word.contains(&b'/').then(|| named(word).map(StatedZone::Named))?)
        {
            self.0 = &[];
            return Some(zone);
        }
        let is_from_utc = self.word(b"utc") || self.word(b"gmt");
        let offset = if is_from_utc && self.0.is_empty() { 0 } else { self.offset()? };
        // Java and JavaScript name the zone as well. The offset is what counts.
        match self.0 {
            [b'[', name @ .., b']'] if named(name).is_some() => self.0 = &[],
            [b' ', b'(', .., b'T', b'i', b'm', b'e', b')'] if is_from_utc => self.0 = &[],
            _ => {}
        }
        Some(StatedZone::Offset(offset))
    }

    /// `Z`, `+02`, `-0130` or `+00:53:28`, in seconds.
    pub fn offset(&mut self) -> Option<i64> {
        if self.word(b"z") {
            return Some(0);
        }
        let sign = if self.word(b"+") { 1 } else { self.word(b"-").then_some(-1)? };
        let mut seconds = self.two_digits_below(24)? * 3600;
        for unit in [60, 1] {
            if self.one_of(b":").is_some() || self.digits_ahead() > 0 {
                seconds += self.two_digits_below(60)? * unit;
            }
        }
        Some(sign * seconds)
    }
}
