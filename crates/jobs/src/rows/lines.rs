//! Rows as lines of CSV or JSON.
//!
//! A [`Cell`] says how every value is written. The commonest types have a [`Shortcut`] that gives the
//! same bytes without allocating, and leaves to the cell whatever is unusual.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, StringViewArray};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Timelike};
use diffgate_engine::{Annotation, Cell};
use diffgate_support::Result;
use serde_json::Value as Json;

use super::internal;

/// Every reader of JSON takes these for the same integers.
const SMALL_INTEGERS: std::ops::Range<i64> = -(1 << 52)..1 << 52;

/// Floats of such a size are written with no exponent.
const NO_EXPONENT: std::ops::Range<f64> = 1e-4..1e15;

pub(super) fn write_jsonl(batch: &RecordBatch, out: &mut dyn Write) -> Result<()> {
    let (columns, mut line) = (Column::all_of(batch), Vec::new());
    let name = |column: &Column| format!("{}:", Json::from(column.field.name().as_str()));
    let names = Vec::from_iter(columns.iter().map(name));
    for row in 0..batch.num_rows() {
        line.push(b'{');
        for (nth, (column, name)) in columns.iter().zip(&names).enumerate() {
            line.extend((nth > 0).then_some(b','));
            line.extend_from_slice(name.as_bytes());
            column.put_json(row, &mut line).map_err(internal)?;
        }
        line.push(b'}');
        end_line(&mut line, out)?;
    }
    Ok(())
}

pub(super) fn write_csv_header(schema: &Schema, guard: bool, out: &mut dyn Write) -> Result<()> {
    let mut line = Vec::new();
    for (nth, field) in schema.fields().iter().enumerate() {
        line.extend((nth > 0).then_some(b','));
        put_csv_text(field.name(), guard, &mut line);
    }
    end_line(&mut line, out)
}

/// NULL is a bare empty cell, and empty text is `""`.
pub(super) fn write_csv(batch: &RecordBatch, guard: bool, out: &mut dyn Write) -> Result<()> {
    let (columns, mut line) = (Column::all_of(batch), Vec::new());
    for row in 0..batch.num_rows() {
        for (nth, column) in columns.iter().enumerate() {
            line.extend((nth > 0).then_some(b','));
            column.put_csv(row, guard, &mut line);
        }
        end_line(&mut line, out)?;
    }
    Ok(())
}

fn end_line(line: &mut Vec<u8>, out: &mut dyn Write) -> Result<()> {
    line.push(b'\n');
    out.write_all(line).map_err(internal)?;
    line.clear();
    Ok(())
}

struct Column<'b> {
    array: &'b dyn Array,
    field: &'b Field,
    shortcut: Option<Shortcut<'b>>,
}

#[derive(Clone, Copy)]
enum Shortcut<'b> {
    Int32(&'b [i32]),
    Int64(&'b [i64]),
    Decimal64(&'b [i64], usize),
    Decimal128(&'b [i128], usize),
    Float64(&'b [f64]),
    Date(&'b [i32]),
    Micros { counts: &'b [i64], is_zoned: bool },
    Text(&'b StringViewArray),
}

/// What a shortcut gives.
enum Plain<'b> {
    Integer(i64),
    Decimal { digits: i64, scale: usize },
    Float(f64),
    Date(NaiveDate),
    Timestamp { time: NaiveDateTime, is_zoned: bool },
    Text(&'b str),
}

impl<'b> Column<'b> {
    fn all_of(batch: &'b RecordBatch) -> Vec<Column<'b>> {
        let columns = batch.columns().iter().zip(batch.schema_ref().fields());
        columns.map(|(array, field)| Column::new(array, field)).collect()
    }

    fn new(array: &'b dyn Array, field: &'b Field) -> Column<'b> {
        let shortcut = match *array.data_type() {
            _ if Annotation::of(field).is_some() => None,
            DataType::Int32 => Some(Shortcut::Int32(array.as_primitive::<Int32Type>().values())),
            DataType::Int64 => Some(Shortcut::Int64(array.as_primitive::<Int64Type>().values())),
            DataType::Decimal64(_, scale @ 1..) => {
                let digits = array.as_primitive::<Decimal64Type>().values();
                Some(Shortcut::Decimal64(digits, scale as usize))
            }
            DataType::Decimal128(_, scale @ 1..) => {
                let digits = array.as_primitive::<Decimal128Type>().values();
                Some(Shortcut::Decimal128(digits, scale as usize))
            }
            DataType::Date32 => Some(Shortcut::Date(array.as_primitive::<Date32Type>().values())),
            DataType::Float64 => {
                Some(Shortcut::Float64(array.as_primitive::<Float64Type>().values()))
            }
            DataType::Timestamp(TimeUnit::Microsecond, ref zone) => {
                let counts = array.as_primitive::<TimestampMicrosecondType>().values();
                Some(Shortcut::Micros { counts, is_zoned: zone.is_some() })
            }
            DataType::Utf8View => Some(Shortcut::Text(array.as_string_view())),
            _ => None,
        };
        Column { array, field, shortcut }
    }

    fn plain(&self, row: usize) -> Option<Plain<'b>> {
        let integer = |value| SMALL_INTEGERS.contains(&value).then_some(Plain::Integer(value));
        match self.shortcut.filter(|_| self.array.is_valid(row))? {
            Shortcut::Int32(values) => integer(values[row].into()),
            Shortcut::Int64(values) => integer(values[row]),
            Shortcut::Decimal64(values, scale) => {
                Some(Plain::Decimal { digits: values[row], scale })
            }
            Shortcut::Decimal128(values, scale) => {
                Some(Plain::Decimal { digits: values[row].try_into().ok()?, scale })
            }
            Shortcut::Float64(values) => {
                Some(values[row]).filter(|it| NO_EXPONENT.contains(&it.abs())).map(Plain::Float)
            }
            Shortcut::Date(days) => {
                NaiveDate::from_epoch_days(days[row]).filter(has_four_digits).map(Plain::Date)
            }
            Shortcut::Micros { counts, is_zoned } => {
                let time = DateTime::from_timestamp_micros(counts[row])?.naive_utc();
                has_four_digits(&time.date()).then_some(Plain::Timestamp { time, is_zoned })
            }
            Shortcut::Text(texts) => Some(Plain::Text(texts.value(row))),
        }
    }

    fn put_json(&self, row: usize, line: &mut Vec<u8>) -> serde_json::Result<()> {
        match self.plain(row) {
            None => return serde_json::to_writer(line, &self.cell(row).to_json()),
            Some(Plain::Text(text)) => return serde_json::to_writer(line, text),
            Some(number @ (Plain::Integer(_) | Plain::Float(_))) => number.put(line),
            Some(
                in_quotes @ (Plain::Decimal { .. } | Plain::Date(_) | Plain::Timestamp { .. }),
            ) => {
                line.push(b'"');
                in_quotes.put(line);
                line.push(b'"');
            }
        }
        Ok(())
    }

    fn put_csv(&self, row: usize, guard: bool, line: &mut Vec<u8>) {
        match self.plain(row) {
            Some(Plain::Text(text)) => put_csv_text(text, guard, line),
            Some(plain) => plain.put(line),
            None => match self.cell(row) {
                Cell::Null => {}
                Cell::Text(text) => put_csv_text(&text, guard, line),
                Cell::Json(document) => match serde_json::from_str(document) {
                    Ok(Json::String(text)) => put_csv_text(&text, guard, line),
                    _ => put_csv_text(document, guard, line),
                },
                // Only a caller's own text needs the guard.
                other => put_csv_text(&other.to_text(), false, line),
            },
        }
    }

    fn cell(&self, row: usize) -> Cell<'b> {
        Cell::at(self.array, self.field, row)
    }
}

impl Plain<'_> {
    fn put(&self, line: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        match *self {
            Plain::Integer(value) => line.extend_from_slice(buffer.format(value).as_bytes()),
            Plain::Decimal { digits, scale } => {
                line.extend((digits < 0).then_some(b'-'));
                let digits = buffer.format(digits.unsigned_abs()).as_bytes();
                let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
                line.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
                line.push(b'.');
                line.extend(std::iter::repeat_n(b'0', scale - fraction.len()));
                line.extend_from_slice(fraction);
            }
            Plain::Float(value) => {
                line.extend_from_slice(ryu::Buffer::new().format_finite(value).as_bytes())
            }
            Plain::Date(date) => {
                line.extend_from_slice(buffer.format(date.year()).as_bytes());
                line.extend_from_slice(
                    [date.month(), date.day()].map(|it| two_digits(b'-', it)).as_flattened(),
                );
            }
            Plain::Timestamp { time, is_zoned } => {
                Plain::Date(time.date()).put(line);
                let clock = [
                    two_digits(b'T', time.hour()),
                    two_digits(b':', time.minute()),
                    two_digits(b':', time.second()),
                ];
                line.extend_from_slice(clock.as_flattened());
                // The leading 1 keeps the fraction's zeros.
                let micros = buffer.format(1_000_000 + time.nanosecond() / 1000);
                if let fraction @ [_, ..] = micros[1..].trim_end_matches("000").as_bytes() {
                    line.push(b'.');
                    line.extend_from_slice(fraction);
                }
                line.extend(is_zoned.then_some(b'Z'));
            }
            Plain::Text(text) => line.extend_from_slice(text.as_bytes()),
        }
    }
}

fn has_four_digits(date: &NaiveDate) -> bool {
    (1000..=9999).contains(&date.year())
}

fn two_digits(before: u8, value: u32) -> [u8; 3] {
    [before, b'0' + value as u8 / 10, b'0' + value as u8 % 10]
}

fn put_csv_text(text: &str, guard: bool, line: &mut Vec<u8>) {
    // A spreadsheet may split at a semicolon or a tab too, and so start a cell there.
    let splits = |byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t');
    let is_quoted = text.is_empty() || text.bytes().any(splits);
    line.extend(is_quoted.then_some(b'"'));
    line.extend((guard && would_run(text)).then_some(b'\''));
    if is_quoted {
        line.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        line.push(b'"');
    } else {
        line.extend_from_slice(text.as_bytes());
    }
}

fn would_run(text: &str) -> bool {
    let starts_a_formula =
        text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    starts_a_formula && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::*;

    use super::*;

    #[test]
    fn each_shortcut_writes_what_the_cell_would() {
        let powers = (0..63).map(|bits| 1_i64 << bits).chain((0..19).map(|it| 10_i64.pow(it)));
        let around = powers.flat_map(|it| [it - 1, it, it + 1]).flat_map(|it| [it, -it]);
        let numbers = Vec::from_iter(around.chain([i64::MIN, i64::MAX]).map(Some).chain([None]));
        let narrow = || numbers.iter().map(|it| it.map(|it| it as i32));
        let wide = numbers.iter().map(|it| it.map(|it| i128::from(it) * 3));
        let days = (-360_000..2_940_000).step_by(97).map(Some);
        let texts = ["", "plain", "a,b", "\"", "=1+1", " @a;", "-1", "\u{1}é\\"].map(Some);
        let mut arrays: Vec<ArrayRef> = vec![
            Arc::new(Int32Array::from_iter(narrow())),
            Arc::new(Int64Array::from(numbers.clone())),
            Arc::new(Date32Array::from_iter(narrow().chain(days))),
            Arc::new(StringViewArray::from_iter(texts.into_iter().chain([None]))),
            Arc::new(Float64Array::from_iter(
                numbers.iter().map(|it| it.map(|it| it as f64 / 7e5)),
            )),
            Arc::new(TimestampMicrosecondArray::from(numbers.clone())),
            Arc::new(TimestampMicrosecondArray::from(numbers.clone()).with_timezone("+02:00")),
        ];
        for scale in [-2, 0, 1, 2, 18] {
            let short = Decimal64Array::from(numbers.clone()).with_precision_and_scale(18, scale);
            let long =
                Decimal128Array::from_iter(wide.clone()).with_precision_and_scale(38, 2 * scale);
            arrays.extend([Arc::new(short.unwrap()) as ArrayRef, Arc::new(long.unwrap())]);
        }
        for array in arrays {
            let field = Field::new("v", array.data_type().clone(), true);
            let quick = Column::new(&array, &field);
            let by_cell = Column { shortcut: None, ..quick };
            for row in 0..array.len() {
                let [quick, by_cell] = [&quick, &by_cell].map(|column| {
                    let mut line = Vec::new();
                    column.put_json(row, &mut line).unwrap();
                    column.put_csv(row, true, &mut line);
                    String::from_utf8(line).unwrap()
                });
                assert_eq!(quick, by_cell, "{field}");
            }
        }
    }
}
