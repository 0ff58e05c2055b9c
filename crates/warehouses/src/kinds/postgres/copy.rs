//! The binary format of `COPY`, decoded straight into Arrow's buffers.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::*;
use arrow_array::{ArrayRef, ListArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::Field;
use diffgate_support::{ErrorKind, Result};
use sqlx::postgres::{PgColumn, PgTypeInfo, PgTypeKind};
use sqlx::{Column, TypeInfo};

/// With the flags, and the length of an extension that is never there.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = b"\xff\xff";

/// From 1970 to 2000, where PostgreSQL counts from.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

pub(super) struct Rows {
    columns: Vec<Decoder>,
    bytes: usize,
}

impl Rows {
    pub fn new(columns: &[PgColumn]) -> Result<Rows> {
        let columns = columns.iter().map(|column| Decoder::new(column.type_info()));
        let changed =
            || ErrorKind::SourceChanged.error("a column's type changed while it was read");
        Ok(Rows { columns: columns.collect::<Option<_>>().ok_or_else(changed)?, bytes: 0 })
    }

    /// Takes a message, which is one row. Returns about how many bytes are now held.
    pub fn push(&mut self, message: &[u8]) -> Result<usize> {
        let mut row = Bytes(message.strip_prefix(HEADER).unwrap_or(message));
        if row.0 != TRAILER {
            // A NULL takes up more room in an array than on the wire.
            self.bytes += message.len() + 4 * self.columns.len();
            let width = row.take().map(u16::from_be_bytes).map(usize::from);
            let whole = width.filter(|&width| width == self.columns.len()).and_then(|_| {
                self.columns.iter_mut().try_for_each(|column| column.push(row.cell()?))
            });
            whole.ok_or_else(|| {
                ErrorKind::SourceUnreadable.error(
                    "a value cannot be held: an array that does not start at 1 or has more dimensions \
                     than its column was declared with, text that is not UTF-8, or a time past the \
                     year 294,000. Cast the column to text in a view or a query, or leave it out",
                )
            })?;
        }
        Ok(self.bytes)
    }

    pub fn take(&mut self) -> Vec<ArrayRef> {
        self.bytes = 0;
        self.columns.iter_mut().map(Decoder::take).collect()
    }
}

enum Decoder {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Single(Float32Builder),
    Double(Float64Builder),
    Numeric(StringBuilder, String),
    Text(StringBuilder),
    Binary(BinaryBuilder),
    Uuid(FixedSizeBinaryBuilder),
    Date(Date32Builder),
    Time(Time64MicrosecondBuilder),
    Timestamp(TimestampMicrosecondBuilder),
    Interval(StringBuilder),
    Array { items: Box<Decoder>, lengths: Vec<usize>, nulls: NullBufferBuilder },
}

impl Decoder {
    fn new(of_type: &PgTypeInfo) -> Option<Decoder> {
        // A wide table cannot afford room for every column up front.
        let texts = || StringBuilder::with_capacity(0, 0);
        Some(match (of_type.name(), of_type.kind()) {
            (_, PgTypeKind::Domain(base)) => Decoder::new(base)?,
            (_, PgTypeKind::Array(item)) => Decoder::Array {
                items: Box::new(Decoder::new(item)?),
                lengths: Vec::new(),
                nulls: NullBufferBuilder::new(0),
            },
            ("BOOL", _) => Decoder::Boolean(BooleanBuilder::new()),
            ("INT2" | "INT4" | "INT8", _) => Decoder::Integer(Int64Builder::with_capacity(0)),
            ("FLOAT4", _) => Decoder::Single(Float32Builder::with_capacity(0)),
            ("FLOAT8", _) => Decoder::Double(Float64Builder::with_capacity(0)),
            ("NUMERIC", _) => Decoder::Numeric(texts(), String::new()),
            ("TEXT", _) => Decoder::Text(texts()),
            ("BYTEA", _) => Decoder::Binary(BinaryBuilder::with_capacity(0, 0)),
            ("UUID", _) => Decoder::Uuid(FixedSizeBinaryBuilder::with_capacity(0, 16)),
            ("DATE", _) => Decoder::Date(Date32Builder::with_capacity(0)),
            ("TIME", _) => Decoder::Time(Time64MicrosecondBuilder::with_capacity(0)),
            ("TIMESTAMP" | "TIMESTAMPTZ", _) => {
                Decoder::Timestamp(TimestampMicrosecondBuilder::with_capacity(0))
            }
            ("INTERVAL", _) => Decoder::Interval(texts()),
            _ => return None,
        })
    }

    #[inline(always)]
    fn push(&mut self, cell: Option<&[u8]>) -> Option<()> {
        let Some(bytes) = cell else {
            self.push_null();
            return Some(());
        };
        match self {
            Decoder::Boolean(it) => it.append_value(bytes != [0]),
            Decoder::Integer(it) => it.append_value(match *bytes {
                [a, b] => i16::from_be_bytes([a, b]).into(),
                [a, b, c, d] => i32::from_be_bytes([a, b, c, d]).into(),
                _ => i64::from_be_bytes(bytes.try_into().ok()?),
            }),
            Decoder::Single(it) => it.append_value(f32::from_be_bytes(bytes.try_into().ok()?)),
            Decoder::Double(it) => it.append_value(f64::from_be_bytes(bytes.try_into().ok()?)),
            Decoder::Numeric(it, text) => it.append_value(numeric(Bytes(bytes), text)?),
            Decoder::Text(it) => it.append_value(str::from_utf8(bytes).ok()?),
            Decoder::Binary(it) => it.append_value(bytes),
            Decoder::Uuid(it) => it.append_value(bytes).ok()?,
            // The engine's infinities are the largest count and its negative.
            Decoder::Date(it) => {
                it.append_value(match i32::from_be_bytes(bytes.try_into().ok()?) {
                    endless @ (i32::MIN | i32::MAX) => endless.max(-i32::MAX),
                    days => days.checked_add(EPOCH_DAYS)?,
                })
            }
            Decoder::Timestamp(it) => {
                it.append_value(match i64::from_be_bytes(bytes.try_into().ok()?) {
                    endless @ (i64::MIN | i64::MAX) => endless.max(-i64::MAX),
                    micros => micros.checked_add(EPOCH_MICROS).filter(|&it| it < i64::MAX)?,
                })
            }
            Decoder::Time(it) => it.append_value(i64::from_be_bytes(bytes.try_into().ok()?)),
            Decoder::Interval(it) => it.append_value(interval(Bytes(bytes))?),
            Decoder::Array { items, lengths, nulls } => {
                lengths.push(items.push_all(Bytes(bytes))?);
                nulls.append_non_null();
            }
        }
        Some(())
    }

    /// Takes the items of an array, and returns how many.
    #[inline(never)]
    fn push_all(&mut self, mut array: Bytes) -> Option<usize> {
        let [dimensions, _has_nulls, _item_type] = [array.int()?, array.int()?, array.int()?];
        // A list would pass for equal to one whose items have other indexes.
        let length = match (dimensions, array.int(), array.int()) {
            (0, ..) => 0,
            (1, Some(length), Some(1)) => length,
            _ => return None,
        };
        (0..length).try_for_each(|_| self.push(array.cell()?))?;
        length.try_into().ok()
    }

    fn push_null(&mut self) {
        match self {
            Decoder::Boolean(it) => it.append_null(),
            Decoder::Integer(it) => it.append_null(),
            Decoder::Single(it) => it.append_null(),
            Decoder::Double(it) => it.append_null(),
            Decoder::Numeric(it, _) | Decoder::Text(it) | Decoder::Interval(it) => it.append_null(),
            Decoder::Binary(it) => it.append_null(),
            Decoder::Uuid(it) => it.append_null(),
            Decoder::Date(it) => it.append_null(),
            Decoder::Time(it) => it.append_null(),
            Decoder::Timestamp(it) => it.append_null(),
            Decoder::Array { lengths, nulls, .. } => {
                lengths.push(0);
                nulls.append_null();
            }
        }
    }

    fn take(&mut self) -> ArrayRef {
        let builder: &mut dyn ArrayBuilder = match self {
            Decoder::Boolean(it) => it,
            Decoder::Integer(it) => it,
            Decoder::Single(it) => it,
            Decoder::Double(it) => it,
            Decoder::Numeric(it, _) | Decoder::Text(it) | Decoder::Interval(it) => it,
            Decoder::Binary(it) => it,
            Decoder::Uuid(it) => it,
            Decoder::Date(it) => it,
            Decoder::Time(it) => it,
            Decoder::Timestamp(it) => it,
            Decoder::Array { items, lengths, nulls } => {
                let (items, offsets) =
                    (items.take(), OffsetBuffer::from_lengths(lengths.drain(..)));
                let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
                return Arc::new(ListArray::new(item, offsets, items, nulls.finish()));
            }
        };
        builder.finish()
    }
}

/// Digits in base 10,000, the first of which has `weight` more before the point.
fn numeric<'t>(mut bytes: Bytes, text: &'t mut String) -> Option<&'t str> {
    let mut word = || bytes.take().map(u16::from_be_bytes);
    let (_digits, weight, sign, scale) = (word()?, i32::from(word()? as i16), word()?, word()?);
    text.clear();
    match sign {
        0x0000 => {}
        0x4000 => text.push('-'),
        0xd000 => return Some("Infinity"),
        0xf000 => return Some("-Infinity"),
        _ => return Some("NaN"),
    }
    let digits = bytes.0.as_chunks().0;
    let four = |at: i32| {
        let digit = usize::try_from(at).ok().and_then(|at| digits.get(at));
        let digit = digit.copied().map_or(0, u16::from_be_bytes);
        [1000, 100, 10, 1].map(|unit| char::from(b'0' + (digit / unit % 10) as u8))
    };
    let first = four(if weight < 0 { -1 } else { 0 });
    text.extend(&first[first.iter().take(3).take_while(|&&it| it == '0').count()..]);
    (1..=weight).for_each(|at| text.extend(four(at)));
    if scale > 0 {
        text.push('.');
        let end = text.len() + usize::from(scale);
        (0..scale.div_ceil(4)).for_each(|nth| text.extend(four(weight + 1 + i32::from(nth))));
        text.truncate(end);
    }
    Some(text)
}

fn interval(mut bytes: Bytes) -> Option<String> {
    let (micros, days, months) = (i64::from_be_bytes(bytes.take()?), bytes.int()?, bytes.int()?);
    let (sign, micros) = (if micros < 0 { "-" } else { "" }, micros.unsigned_abs());
    let mut text = format!("P{months}M{days}DT{sign}");
    write!(text, "{}.{:06}S", micros / 1_000_000, micros % 1_000_000).ok().map(|()| text)
}

/// What is still to be read.
struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn int(&mut self) -> Option<i32> {
        self.take().map(i32::from_be_bytes)
    }

    /// The inner `None` is NULL.
    fn cell(&mut self) -> Option<Option<&'a [u8]>> {
        match self.int()? {
            -1 => Some(None),
            length => self.0.split_off(..usize::try_from(length).ok()?).map(Some),
        }
    }
}
