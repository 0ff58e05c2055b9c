//! A sheet's cells, as CSV in the spool. Each row ends at its last cell.

use std::collections::BTreeMap;

use diffgate_support::Result;

use crate::object::Object;
use crate::spool::SpoolWriter;
use crate::{FileOptions, MAX_COLUMNS, Omission};

pub(super) const DELIMITER: u8 = b'\t';

/// From A1 to the last row and column that hold something.
const MOST_CELLS: u64 = 200_000_000;

const MOST_MERGED_RANGES: usize = 1_000_000;

/// A time is a count of days, which some writers give only 15 digits. For this century, that moves
/// it by up to 5 microseconds.
const NOISE: f64 = 5e-15;
const LEAST_NOISE_MILLIS: f64 = 0.0005;

pub(super) enum Value<'t> {
    Text(&'t str),
    Number(f64),
    /// A number that no double holds.
    Digits(&'t str),
    /// One that was never calculated, less its `=`. It must not pass for NULL or for 0.
    Formula(&'t str),
    /// A date, a time or a duration, and the seconds that it was before it was rounded.
    Time {
        text: &'t str,
        seconds: f64,
    },
}

/// A row and a column, both counted from 0.
pub(super) type Place = (u64, u64);

/// A merged range that is being given its value.
struct Filling {
    text: String,
    first_column: u64,
    last: Place,
}

pub(super) struct Grid<'o> {
    workbook: &'o Object,
    out: SpoolWriter<'o>,
    decimal_comma: bool,
    pub fills_merged_cells: bool,
    /// The last cell of each merged range, by its first.
    merged: BTreeMap<Place, Place>,
    /// By the next cell that each is due in.
    fillings: BTreeMap<Place, Filling>,
    /// That of the last cell.
    last: Option<Place>,
    pub width: usize,
    has_a_fraction: bool,
    has_a_comma_among_digits: bool,
    uncalculated_formulas: u64,
    rounded_times: u64,
}

impl<'o> Grid<'o> {
    pub fn new(workbook: &'o Object, options: &FileOptions) -> Grid<'o> {
        Grid {
            workbook,
            out: SpoolWriter::new(workbook),
            decimal_comma: options.csv.decimal_comma,
            fills_merged_cells: options.fills_merged_cells,
            merged: BTreeMap::new(),
            fillings: BTreeMap::new(),
            last: None,
            width: 0,
            has_a_fraction: false,
            has_a_comma_among_digits: false,
            uncalculated_formulas: 0,
            rounded_times: 0,
        }
    }

    /// Number cells are written here, with a known mark. But a sheet whose fractions are all
    /// stored as text must show its mark as a CSV file does.
    pub fn settles_the_decimal_mark(&self) -> bool {
        self.has_a_fraction || !self.has_a_comma_among_digits
    }

    pub fn omissions(&self) -> Vec<(Omission, u64)> {
        vec![
            (Omission::UncalculatedFormulas, self.uncalculated_formulas),
            (Omission::RoundedTimes, self.rounded_times),
        ]
    }

    /// Must come before the range's first cell is put.
    pub fn merge(&mut self, first: Place, last: Place) -> Result<()> {
        if self.fills_merged_cells && first != last && first.0 <= last.0 && first.1 <= last.1 {
            self.merged.insert(first, last);
        }
        match self.merged.len() <= MOST_MERGED_RANGES {
            true => Ok(()),
            false => Err(self
                .workbook
                .unreadable("the sheet has more than a million merged ranges, the limit")),
        }
    }

    /// Rows and columns count from 0.
    pub fn put(&mut self, row: u64, column: u64, value: &Value) -> Result<()> {
        let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
        let text = match *value {
            Value::Text("") => return Ok(()),
            Value::Text(text) => {
                self.has_a_comma_among_digits |= (text.as_bytes().windows(3))
                    .any(|it| matches!(it, [b'0'..=b'9', b',', b'0'..=b'9']));
                quoted(text)
            }
            Value::Number(number) => self.number(number.to_string()),
            Value::Digits(digits) => self.number(digits.to_owned()),
            Value::Formula(formula) => {
                self.uncalculated_formulas += 1;
                quoted(&format!("={formula}"))
            }
            Value::Time { text, seconds } => {
                let millis = seconds * 1000.0;
                let noise = (millis.abs() * NOISE).max(LEAST_NOISE_MILLIS);
                self.rounded_times += u64::from((millis - millis.round()).abs() > noise);
                quoted(text)
            }
        };
        self.fill_up_to((row, column))?;
        match self.merged.remove(&(row, column)) {
            // A range hides whatever its other cells hold.
            _ if self.fills_merged_cells && self.last == Some((row, column)) => Ok(()),
            Some(last) => {
                self.fillings.insert((row, column), Filling { text, first_column: column, last });
                self.fill_up_to((row, column))
            }
            None => self.write((row, column), &text),
        }
    }

    fn fill_up_to(&mut self, end: Place) -> Result<()> {
        while let Some(entry) = self.fillings.first_entry().filter(|it| *it.key() <= end) {
            let (place @ (row, column), filling) = entry.remove_entry();
            self.write(place, &filling.text)?;
            let next = if column < filling.last.1 {
                (row, column + 1)
            } else {
                (row + 1, filling.first_column)
            };
            if next.0 <= filling.last.0 {
                self.fillings.insert(next, filling);
            }
        }
        Ok(())
    }

    /// Gives the ranges that reach past the last cell their values.
    pub fn complete(&mut self) -> Result<()> {
        self.fill_up_to((u64::MAX, u64::MAX))
    }

    fn write(&mut self, (row, column): Place, text: &str) -> Result<()> {
        let width = column.saturating_add(1).max(self.width as u64);
        let fault = |detail| {
            self.workbook.unreadable(format_args!(
                "row {}, column {}: {detail}",
                row.saturating_add(1),
                column.saturating_add(1)
            ))
        };
        if width > MAX_COLUMNS as u64 || row.saturating_add(1).saturating_mul(width) > MOST_CELLS {
            return Err(fault(
                "the sheet spans more than 200 million cells, the limit. Clear any stray cell",
            ));
        } else if self.last >= Some((row, column)) {
            return Err(fault("the cells are out of order. Save the workbook again"));
        }
        let (last_row, last_column) = self.last.replace((row, column)).unwrap_or((0, 0));
        self.width = width as usize;
        self.repeat(b'\n', row - last_row)?;
        self.repeat(DELIMITER, if row == last_row { column - last_column } else { column })?;
        self.out.put(text.as_bytes())
    }

    pub fn finish(mut self) -> Result<Object> {
        self.out.put(b"\n")?;
        self.out.finish()
    }

    fn number(&mut self, digits: String) -> String {
        self.has_a_fraction |= digits.contains('.');
        if self.decimal_comma { digits.replace('.', ",") } else { digits }
    }

    fn repeat(&mut self, byte: u8, times: u64) -> Result<()> {
        (0..times).try_for_each(|_| self.out.put(&[byte]))
    }
}

/// A time of day or a length of time, as `13:05:00` or `-36:00:00.250`.
pub(super) fn clock(seconds: f64) -> String {
    let (sign, millis) =
        (if seconds < 0.0 { "-" } else { "" }, (seconds.abs() * 1000.0).round() as u64);
    let whole = millis / 1000;
    let text = format!(
        "{sign}{:02}:{:02}:{:02}.{:03}",
        whole / 3600,
        whole / 60 % 60,
        whole % 60,
        millis % 1000
    );
    text.trim_end_matches(".000").to_owned()
}
