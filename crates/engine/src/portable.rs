//! A cell's value as text that SQL can write too, so that a file and a warehouse hash a row alike.
//!
//! Two cells have the same portable text only if they are equal.

use std::cell::RefCell;
use std::io::Write;

use bigdecimal::BigDecimal;

use crate::context::Context;
use crate::kernels::{self, Cells, Reducer};
use crate::pairing::Pairing;
use crate::plan::{Pair, Plan};
use crate::stages::survey;
use crate::value::*;
use crate::view::View;
use crate::*;

/// How the cells of one pair of columns are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `-0.5` or `100`, with no idle zero. True is `1`.
    Number,
    /// The bits of a double as a signed integer, with one zero and one NaN.
    FloatBits,
    /// `2026-03-01`
    Date,
    /// `2026-03-01 12:00:00.5`, in UTC.
    Timestamp,
    /// `12:00:00.5`
    Time,
    /// Two digits in lower case for each byte.
    Hex,
    Text,
    /// A document as it stands, though other texts may be the same document.
    Json,
}

/// One cell.
#[derive(Clone, Copy)]
pub enum Portable<'a> {
    Null,
    Text(&'a [u8]),
    /// A value that its style cannot write, such as a word among numbers.
    Other,
}

/// One column of a batch.
pub struct PortableCells {
    bytes: Vec<u8>,
    places: Vec<Place>,
}

impl PortableCells {
    pub fn rows(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, row: usize) -> Portable<'_> {
        match self.places[row] {
            Place::Null => Portable::Null,
            Place::Bytes(start, end) => Portable::Text(&self.bytes[start..end]),
            Place::Other => Portable::Other,
        }
    }
}

/// Takes a part's number and its next rows, with a column for each compared pair.
pub type TakePortable<'a> = &'a (dyn Fn(usize, &[PortableCells]) -> Result<()> + Sync);

pub(crate) fn write_side(
    context: Context,
    sides: &[Side; 2],
    side: SideId,
    styles: &[Style],
    rules: &Rules,
    take: TakePortable,
) -> Result<()> {
    // The comparison that follows gives the same warnings.
    let warnings = &mut Vec::new();
    let mut view =
        |id: SideId| View::new(context, id, sides[id].clone(), rules.null_equals_empty, warnings);
    let views = [view(A)?, view(B)?];
    let schemas = views.each_ref().map(|view| view.schema.clone());
    let pairing = Pairing::new(&schemas, rules.match_columns, &rules.ignore_columns)?;
    let plan = Plan::new(&pairing, &pairing.schema_diff(), &views, rules, warnings)?;
    let Some(mut plan) = plan else { return Ok(()) };
    survey::against_types(context, &views, &mut plan)?;

    let parts = context.spread(0..views[side].parts(), |parts| {
        for part in parts {
            views[side].read_whole(part, |batch| {
                let columns = plan.pairs.iter().zip(styles).filter_map(|(pair, &style)| {
                    Some(write(pair.columns[side].as_ref()?.cells(&batch, pair.lens(side)), style))
                });
                take(part, &Vec::from_iter(columns))
            })?;
        }
        Ok(())
    });
    parts.map(drop)
}

impl Pair {
    pub(crate) fn ground(&self) -> Ground {
        match self.form {
            Form::Exact { .. } | Form::Boolean => Ground::Number,
            Form::Float(Width::Single) => Ground::Single,
            Form::Float(Width::Double) => Ground::Double,
            Form::Instant => Ground::Instant,
            Form::Time => Ground::Time,
            Form::Text => Ground::Text,
            Form::Binary => Ground::Binary,
            Form::Uuid => Ground::Uuid,
            Form::Json => Ground::Json,
            Form::Own => Ground::None,
            _ => Ground::Other,
        }
    }
}

fn write(cells: Cells, style: Style) -> PortableCells {
    let bytes = RefCell::default();
    let writer = Writer { style, form: cells.lens.form, bytes: &bytes };
    let places = match style {
        Style::Json => (0..cells.array.len()).map(|row| writer.as_it_stands(&cells, row)).collect(),
        _ => kernels::reduced(cells, writer),
    };
    PortableCells { bytes: bytes.into_inner(), places }
}

#[derive(Clone, Copy, Default)]
enum Place {
    Null,
    Bytes(usize, usize),
    #[default]
    Other,
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    style: Style,
    form: &'a Form,
    bytes: &'a RefCell<Vec<u8>>,
}

impl Reducer for Writer<'_> {
    type Output = Place;

    fn scalar(&self, scalar: Scalar) -> Place {
        const DAY: i64 = SECONDS_PER_DAY;
        match (self.style, scalar, self.form) {
            (_, Scalar::Null, _) => Place::Null,
            (Style::Number, Scalar::Boolean(value), _) => self.put(u8::from(value)),
            (Style::Number, Scalar::Exact(number), _) => match number.stripped() {
                Fixed { digits, scale: 0 } => self.put(itoa::Buffer::new().format(digits)),
                Fixed { digits, scale } => self.number(&(digits, scale.into()).into()),
            },
            (Style::Number, Scalar::Float(float), Form::Float(width)) if float.is_finite() => {
                self.number(&width.shortest(float))
            }
            (Style::Number, Scalar::Float(float), _) => {
                self.put(Cell::Float(float, Width::Double).to_text())
            }
            (Style::FloatBits, Scalar::Float(float), _) => self
                .put(if float.is_nan() { f64::NAN } else { float + 0.0 }.to_bits().cast_signed()),
            (Style::Date | Style::Timestamp, Scalar::Instant(seconds, 0), _)
                if seconds.unsigned_abs() == i64::MAX.unsigned_abs() =>
            {
                self.put(if seconds < 0 { "-infinity" } else { "infinity" })
            }
            (Style::Date, Scalar::Instant(seconds, 0), _) if seconds % DAY == 0 => {
                self.put(Cell::Date(seconds / DAY).to_text())
            }
            (Style::Timestamp, Scalar::Instant(seconds, nanos), _) => {
                let time = seconds.rem_euclid(DAY) * NANOS_PER_SECOND + i64::from(nanos);
                let date = Cell::Date(seconds.div_euclid(DAY));
                self.put(format_args!("{} {}", date.to_text(), time_of_day(time.into())))
            }
            (Style::Time, Scalar::Time(nanos), _) => self.put(time_of_day(nanos)),
            (Style::Hex, Scalar::Binary(bytes), _) => self.put(hex::encode(bytes)),
            (Style::Text, Scalar::Text(text), _) => self.copy(text),
            _ => Place::Other,
        }
    }

    fn short_text(&self, view: u128) -> Place {
        self.scalar(Scalar::Text(&view.to_le_bytes()[4..][..view as u32 as usize]))
    }

    fn by_the_lens(&self, cells: &Cells, row: usize, evidence: &mut Evidence) -> Place {
        let value = cells.value(row, evidence);
        match (Scalar::of(&value, self.form), &value) {
            (Some(scalar), _) => self.scalar(scalar),
            (None, Value::Number(long)) if self.style == Style::Number => self.number(long),
            (None, _) => Place::Other,
        }
    }
}

impl Writer<'_> {
    fn as_it_stands(&self, cells: &Cells, row: usize) -> Place {
        match Cell::at(cells.array, cells.field, row) {
            Cell::Null => Place::Null,
            Cell::Json(text) => self.copy(text.as_bytes()),
            Cell::Text(text) => self.copy(text.as_bytes()),
            _ => Place::Other,
        }
    }

    fn number(&self, number: &BigDecimal) -> Place {
        self.put(number.normalized().to_plain_string())
    }

    fn put(&self, text: impl std::fmt::Display) -> Place {
        self.append(|bytes| drop(write!(bytes, "{text}")))
    }

    fn copy(&self, text: &[u8]) -> Place {
        self.append(|bytes| bytes.extend_from_slice(text))
    }

    fn append(&self, write: impl FnOnce(&mut Vec<u8>)) -> Place {
        let mut bytes = self.bytes.borrow_mut();
        let start = bytes.len();
        write(&mut bytes);
        Place::Bytes(start, bytes.len())
    }
}

fn time_of_day(nanos: i128) -> String {
    let mut text = Cell::Time(nanos).to_text().into_owned();
    if text.contains('.') {
        text.truncate(text.trim_end_matches('0').len());
    }
    text
}
