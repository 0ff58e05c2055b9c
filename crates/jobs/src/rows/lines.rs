//! Rows as lines of CSV or JSON.
//!
//! A [`Cell`] says how every value is written. The commonest types have a [`Shortcut`] that gives the
//! same bytes without allocating, and leaves to the cell whatever is unusual.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal64Type, Decimal128Type, Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch, StringViewArray};
use arrow_schema::{DataType, Field, Schema};
use chrono::{Datelike, NaiveDate};
use diffgate_engine::{Annotation, Cell};
use diffgate_support::Result;
use serde_json::Value as Json;

use super::internal;

/// Every reader of JSON takes these for the same integers.
const SMALL_INTEGERS: std::ops::Range<i64> = -(1 << 52)..1 << 52;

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
    Date(&'b [i32]),
    Text(&'b StringViewArray),
}

/// What a shortcut gives.
enum Plain<'b> {
    Integer(i64),
    Decimal { digits: i64, scale: usize },
    Date(NaiveDate),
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
            Shortcut::Date(days) => NaiveDate::from_epoch_days(days[row])
                .filter(|date| (1000..=9999).contains(&date.year()))
                .map(Plain::Date),
            Shortcut::Text(texts) => Some(Plain::Text(texts.value(row))),
        }
    }

    fn put_json(&self, row: usize, line: &mut Vec<u8>) -> serde_json::Result<()> {
        match self.plain(row) {
            None => return serde_json::to_writer(line, &self.cell(row).to_json()),
            Some(Plain::Text(text)) => return serde_json::to_writer(line, text),
            Some(integer @ Plain::Integer(_)) => integer.put(line),
            Some(in_quotes @ (Plain::Decimal { .. } | Plain::Date(_))) => {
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
            Plain::Date(date) => {
                let two_digits =
                    |value: u32| [b'-', b'0' + value as u8 / 10, b'0' + value as u8 % 10];
                line.extend_from_slice(buffer.format(date.year()).as_bytes());
                line.extend_from_slice([date.month(), date.day()].map(two_digits).as_flattened());
            }
            Plain::Text(text) => line.extend_from_slice(text.as_bytes()),
        }
    }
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

    use arrow_array::{
        ArrayRef, Date32Array, Decimal64Array, Decimal128Array, Int32Array, Int64Array,
    };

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
