//! Cells that differ only because of how they were read, and the `read` option that would mend that.
//!
//! The first such cells suggest options. Each is then tried on every change, and counts only where
//! it gives the very value that the other side has.

use super::cause::{Cause, CauseKind, Remedy};
use super::suspects::{Candidate, ChangeSet};
use super::{FIRST_LOOK, spelling};
use crate::plan::{Column, Pair};
use crate::reread::{lacks_a_zone, text_of};
use crate::value::{Cell, Form, Lens, Value};
use crate::{Annotation, CellFormat, DecimalMark, Declared, Notation, SideId, Type, Zone};

/// What writers put for NULL. Any other text against a NULL is a change.
const NULL_MARKERS: [&str; 17] = [
    "\\N",
    "NULL",
    "null",
    "Null",
    "(null)",
    "<null>",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "None",
    "NaT",
    "nan",
    ".",
    "0000-00-00",
    "0000-00-00 00:00:00",
];

/// One for each set of rules that many people live under, the likelier first.
#[rustfmt::skip]
const ZONES: [&str; 40] = [
    "America/New_York", "Europe/Berlin", "America/Los_Angeles", "America/Chicago", "Europe/London",
    "Asia/Kolkata", "Asia/Shanghai", "Asia/Tokyo", "America/Denver", "Australia/Sydney",
    "America/Sao_Paulo", "Europe/Helsinki", "Europe/Moscow", "Asia/Dubai", "Asia/Jakarta",
    "Asia/Karachi", "Asia/Dhaka", "Asia/Kathmandu", "Asia/Tehran", "Asia/Jerusalem", "Asia/Yangon",
    "Africa/Lagos", "Africa/Johannesburg", "Africa/Cairo", "America/Mexico_City", "America/Bogota",
    "America/Phoenix", "America/Halifax", "America/St_Johns", "America/Caracas", "America/Santiago",
    "America/Anchorage", "America/Argentina/Buenos_Aires", "Europe/Istanbul", "Asia/Singapore",
    "Australia/Brisbane", "Australia/Adelaide", "Australia/Darwin", "Pacific/Auckland",
    "Pacific/Honolulu",
];

/// The cells that may suggest options, and the options that are tried at once.
const MOST_EXAMPLES: usize = 20;
const MOST_OPTIONS: usize = 24;
const LONGEST_EXAMPLE: usize = 2000;

/// A member of a side's `read`.
#[derive(Debug, Clone, PartialEq)]
pub enum ReadOption {
    /// For the column of this name, before `rename`.
    Format(String, CellFormat),
    NullValue(String),
    Backslashes,
    DayFirst(bool),
    Decimal(DecimalMark),
    TimeZone(Zone),
}

/// One side of a pair of columns.
pub(super) struct Unread<'p> {
    pub side: SideId,
    column: &'p Column,
    lens: Lens<'p>,
    /// The type of the other side's column, and the form under which text is read as that.
    wanted: Type,
    form: Form,
    /// A zone moves every time of a column, so a few changes cannot show one.
    may_be_local: bool,
    examples: Vec<Example>,
    options: Vec<(ReadOption, ChangeSet)>,
    /// The changes whose text is no value of the `wanted` type.
    unreadable: ChangeSet,
    /// Whether `types` would read each of those as the other side's number.
    are_numbers: bool,
}

/// One change.
struct Example {
    nth: u64,
    text: String,
    /// What it was read as, if that is a time with no zone.
    local: Option<i128>,
    /// The other side's value, encoded.
    wanted: Vec<u8>,
}

impl<'p> Unread<'p> {
    /// `None` for a column to whose type no option applies.
    pub fn new(pair: &'p Pair, side: SideId, are_widespread: bool) -> Option<Unread<'p>> {
        use Type::*;
        let (column, other) = (pair.columns[side].as_ref()?, pair.columns[side.other()].as_ref()?);
        let wanted = Type::of(&other.field)?;
        let form = match (Type::of(&column.field)?, wanted) {
            (Untyped | Text, _) => pair.form.clone(),
            (Integer, Date | Timestamp | Timestamptz | Time | Interval)
            | (Timestamp, Timestamptz) => Form::reading_as(&other.field),
            _ => return None,
        };
        let (examples, options, unreadable) = Default::default();
        let are_numbers = column.is_untyped();
        let (lens, may_be_local) = (pair.lens(side), are_widespread && wanted == Timestamptz);
        Some(Unread {
            side,
            column,
            lens,
            wanted,
            form,
            may_be_local,
            examples,
            options,
            unreadable,
            are_numbers,
        })
    }

    /// For the `nth` change of the column, in which this side has `cell`.
    pub fn test(&mut self, nth: u64, cell: &Cell, values: &[Value; 2]) {
        if nth == FIRST_LOOK {
            self.options.retain(|(_, changes)| changes.len() >= FIRST_LOOK / 20);
        }
        let (own, other) = (&values[self.side], &values[self.side.other()]);
        let Some(text) = text_of(cell).filter(|_| *own != Value::Null) else { return };
        let is_unreadable = !self.form.admits(own);
        if is_unreadable && self.wanted != Type::Untyped {
            self.unreadable.insert(nth);
            let declared = Lens { declared: Some(Declared::Number), ..self.lens };
            self.are_numbers = self.are_numbers && declared.inner_value(cell.clone()) == *other;
        }
        let local = match own {
            Value::Instant(nanos) if self.may_be_local && lacks_a_zone(cell) => Some(*nanos),
            _ => None,
        };
        // Any text can be taken for bytes, and a list's items may have failed where the list has not.
        let may_be_misread = is_unreadable
            || local.is_some()
            || matches!(own, Value::Text(_) | Value::Binary(_) | Value::List(_));
        if !may_be_misread || self.options.is_empty() && self.examples.len() == MOST_EXAMPLES {
            return;
        }
        let example = Example { nth, text: text.into_owned(), local, wanted: encoded(other) };
        for at in 0..self.options.len() {
            if self.is_mended_by(&self.options[at].0, &example) {
                self.options[at].1.insert(nth);
            }
        }
        if self.examples.len() < MOST_EXAMPLES {
            self.learn_from(example, other);
        }
    }

    /// Adds the options that mend `example`, each with the earlier examples that it mends too.
    fn learn_from(&mut self, mut example: Example, other: &Value) {
        for option in self.suggested_by(&example, other) {
            let is_new = self.options.iter().all(|(known, _)| *known != option);
            if is_new && self.options.len() < MOST_OPTIONS && self.is_mended_by(&option, &example) {
                let mut changes = ChangeSet::default();
                let all = self.examples.iter().chain([&example]);
                all.filter(|it| self.is_mended_by(&option, it))
                    .for_each(|it| changes.insert(it.nth));
                self.options.push((option, changes));
            }
        }
        if example.text.len() + example.wanted.len() > LONGEST_EXAMPLE {
            (example.text, example.wanted) = Default::default();
        }
        self.examples.push(example);
    }

    fn suggested_by(
        &self,
        Example { text, local, .. }: &Example,
        other: &Value,
    ) -> Vec<ReadOption> {
        use CellFormat::*;
        if local.is_some() {
            return ZONES.iter().flat_map(|it| Zone::named(it)).map(ReadOption::TimeZone).collect();
        }
        let is_a_grid = Annotation::of(&self.column.field) == Some(Annotation::LooseText);
        let (mut options, formats): (_, Vec<_>) = match *other {
            Value::Null if is_a_grid && NULL_MARKERS.contains(&&**text) => {
                (vec![ReadOption::NullValue(text.clone())], Vec::new())
            }
            Value::Number(_) => (
                [DecimalMark::Point, DecimalMark::Comma].map(ReadOption::Decimal).into(),
                CellFormat::unit_in(text).into_iter().chain([Base64, Windows1252]).collect(),
            ),
            Value::Instant(nanos) => (
                [true, false].map(ReadOption::DayFirst).into(),
                spelling::patterns(text, nanos).into_iter().chain(CellFormat::counts()).collect(),
            ),
            Value::Time(nanos) => (Vec::new(), spelling::patterns(text, nanos)),
            Value::Interval(_) => (Vec::new(), CellFormat::counts().collect()),
            Value::Binary(_) => (Vec::new(), vec![Hex, Base64, Literal, Windows1252]),
            Value::List(_) | Value::Object(_) => (Vec::new(), vec![Literal]),
            _ => Default::default(),
        };
        // This comes first, since it mends the file's other columns too.
        options.splice(..0, (is_a_grid && text.contains('\\')).then_some(ReadOption::Backslashes));
        options.extend(
            formats.into_iter().map(|it| ReadOption::Format(self.column.own_name.clone(), it)),
        );
        options
    }

    fn is_mended_by(
        &self,
        option: &ReadOption,
        Example { text, local, wanted, .. }: &Example,
    ) -> bool {
        let own = self.lens.notation;
        let read = |text: &str, notation: Notation| {
            let lens = Lens { form: &self.form, notation, ..self.lens };
            Some(encoded(&lens.inner_value(Cell::Text(text.into()))))
        };
        let mended = match option {
            ReadOption::TimeZone(zone) => {
                local.and_then(|it| zone.instant_of(it)).map(|it| encoded(&Value::Instant(it)))
            }
            ReadOption::Format(_, format) => {
                format.read(text, &self.form).and_then(|it| read(&it, own))
            }
            ReadOption::NullValue(marker) => (marker == text).then(|| encoded(&Value::Null)),
            ReadOption::Backslashes => unescaped(text).filter(|it| it != text).and_then(|plain| {
                // MySQL's raw bytes need this option first, and a format next.
                let as_bytes = CellFormat::Windows1252.read(&plain, &self.form);
                [Some(plain), as_bytes]
                    .iter()
                    .flatten()
                    .flat_map(|it| read(it, own))
                    .find(|it| it == wanted)
            }),
            ReadOption::DayFirst(is) => read(text, Notation { day_first: Some(*is), ..own }),
            ReadOption::Decimal(mark) => read(text, Notation { decimal: Some(*mark), ..own }),
        };
        mended.as_ref() == Some(wanted)
    }

    /// One for each option, and one for the text that none of them reads.
    pub fn candidates(self) -> (Vec<Candidate>, Candidate) {
        let (side, wanted) = (["A", "B"][self.side], self.wanted);
        let candidate = |kind, sentence, remedy, changes| Candidate {
            cause: Cause { kind, explained: 0, examined: 0, sentence, remedy },
            changes,
            needs_several: false,
            is_varied: true,
        };
        let is_typed = Type::of(&self.column.field) == Some(Type::Timestamp);
        let with_options = self.options.into_iter().map(|(option, changes)| {
            let what = match &option {
                ReadOption::Format(_, CellFormat::Pattern(_)) => {
                    "times need a pattern to be read".into()
                }
                ReadOption::Format(_, CellFormat::Literal) => {
                    "values are as a program prints them".into()
                }
                ReadOption::Format(_, CellFormat::Unit(_)) => "numbers have a unit".into(),
                ReadOption::Format(_, encoding) => format!("bytes are written in {encoding}"),
                ReadOption::NullValue(_) => "text stands for NULL".into(),
                ReadOption::Backslashes => "text has backslash escapes".into(),
                ReadOption::DayFirst(_) => "dates do not show whether the day comes first".into(),
                ReadOption::Decimal(_) => "numbers do not show their decimal mark".into(),
                ReadOption::TimeZone(zone) => {
                    format!(
                        "times have no zone, and are those of {} or a zone like it",
                        zone.name()
                    )
                }
            };
            let kind = if is_typed { CauseKind::TimeZoneShift } else { CauseKind::Unreadable };
            candidate(
                kind,
                format!("{side}'s {what}."),
                Some(Remedy::Read(self.side, option)),
                changes,
            )
        });
        let sentence = format!("{side}'s cells cannot be read as the type {wanted}.");
        (
            with_options.collect(),
            candidate(
                CauseKind::Unreadable,
                sentence,
                self.are_numbers.then_some(Remedy::ReadAsNumber),
                self.unreadable,
            ),
        )
    }
}

fn encoded(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

/// What a backslash makes of the byte after it, under `read.backslashes`.
pub fn after_a_backslash(byte: u8) -> u8 {
    let at = b"tnrbfv0".iter().position(|&it| it == byte);
    at.map_or(byte, |at| b"\t\n\r\x08\x0c\x0b\0"[at])
}

fn unescaped(text: &str) -> Option<String> {
    let (mut bytes, mut plain) = (text.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(if byte == b'\\' { after_a_backslash(bytes.next()?) } else { byte });
    }
    String::from_utf8(plain).ok()
}
