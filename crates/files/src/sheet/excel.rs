//! xlsx, xlsb and xls, through calamine.

use std::cell::OnceCell;
use std::io::Read;

use calamine::{Data, Dimensions, ExcelDateTime, Reader, SheetType, Xls, Xlsb, Xlsx};
use diffgate_engine::Cell;
use diffgate_support::{Reservation, Use};

use super::Workbook;
use super::archive::{check_sizes, too_large};
use super::exact;
use super::grid::{Grid, Place, Value, clock};
use crate::object::{Decoded, Object, Stream};

pub(super) struct XlsxBook<'o> {
    book: Xlsx<Stream<'o>>,
    /// Whether its settings show that its writer did not calculate it.
    is_stale: bool,
    _room: Reservation,
}

pub(super) struct XlsbBook<'o> {
    book: Xlsb<Stream<'o>>,
    _room: Reservation,
}

pub(super) struct XlsBook<'o> {
    book: Xls<Stream<'o>>,
    /// Whether nothing shows that any of its formulas was calculated.
    is_stale: bool,
    _room: Reservation,
}

impl<'o> XlsxBook<'o> {
    /// `rewritten` is a place for the workbook, should it have to be written anew.
    pub fn open(object: &'o Object, rewritten: &'o OnceCell<Object>) -> Decoded<XlsxBook<'o>> {
        let (mut inexact_cells, mut settings) = (exact::Finder::default(), Vec::new());
        let held = check_sizes(object, |part, xml| {
            if exact::holds_cells(part) {
                inexact_cells.look_at(xml);
            } else if part.ends_with("workbook.xml") {
                settings.extend_from_slice(xml);
            }
        })?;
        if inexact_cells.has_found_one {
            let _ = rewritten.set(exact::rewritten(object)?);
        }
        let room = object.workspace.resources.reserve(Use::Opening, 2 * held)?;
        let book = Xlsx::new(Stream::new(rewritten.get().unwrap_or(object), 0))?;
        Ok(XlsxBook { book, is_stale: is_uncalculated(&settings), _room: room })
    }
}

/// A writer that cannot calculate has Excel do so on loading, or says that it has not on saving.
fn is_uncalculated(settings: &[u8]) -> bool {
    let is_on = |name: &[u8]| {
        let value = &settings[memchr::memmem::find(settings, name)? + name.len()..];
        Some(matches!(value, [_quote, b'1' | b't', ..]))
    };
    is_on(b"fullCalcOnLoad=") == Some(true) || is_on(b"calcOnSave=") == Some(false)
}

impl<'o> XlsbBook<'o> {
    pub fn open(object: &'o Object) -> Decoded<XlsbBook<'o>> {
        let room = object
            .workspace
            .resources
            .reserve(Use::Opening, 2 * check_sizes(object, |_, _| {})?)?;
        Ok(XlsbBook { book: Xlsb::new(Stream::new(object, 0))?, _room: room })
    }
}

impl<'o> XlsBook<'o> {
    pub fn open(object: &'o Object) -> Decoded<XlsBook<'o>> {
        // calamine holds the file, and every sheet of it as a dense grid.
        let allowed = object.workspace.process_bytes() as u64 / 4;
        let outline = (object.size * 4 <= allowed).then(|| outline_of_xls(object)).transpose()?;
        let outline = outline.filter(|it| it.cells * size_of::<Data>() as u64 <= allowed);
        let XlsOutline { cells, is_calculated } = outline.ok_or_else(|| too_large(object))?;
        let bytes = object.size as usize * 4 + cells as usize * size_of::<Data>();
        let (room, is_stale) =
            (object.workspace.resources.reserve(Use::Opening, bytes)?, !is_calculated);
        Ok(XlsBook { book: Xls::new(Stream::new(object, 0))?, is_stale, _room: room })
    }
}

struct XlsOutline {
    /// Those that all the sheets span, going by the cells themselves and not by what a sheet claims.
    cells: u64,
    is_calculated: bool,
}

fn outline_of_xls(object: &Object) -> Decoded<XlsOutline> {
    const FORMULA: u16 = 0x06;
    /// Names the program that last calculated the workbook.
    const CALCULATED_BY: u16 = 0x1c1;
    const END_OF_SHEET: u16 = 0x0a;
    const RUN_OF_NUMBERS: u16 = 0xbd;
    const CELLS: [u16; 7] = [FORMULA, 0xd6, 0xfd, 0x203, 0x204, 0x205, 0x27e];

    let mut file = cfb::CompoundFile::open(Stream::new(object, 0))?;
    let name = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name));
    let mut bytes = Vec::new();
    file.open_stream(name.ok_or("it holds no workbook, or is protected by a password")?)?
        .take(object.size)
        .read_to_end(&mut bytes)?;

    let (mut total, mut rows, mut columns, mut at) = (0, 0, 0, 0);
    let mut is_calculated = false;
    let word = |at: usize| bytes.get(at..at + 2).map(|it| u16::from_le_bytes([it[0], it[1]]));
    while let (Some(kind), Some(length)) = (word(at), word(at + 2)) {
        let more = if kind == RUN_OF_NUMBERS { u64::from(length) / 6 } else { 1 };
        match (word(at + 4), word(at + 6)) {
            _ if kind == END_OF_SHEET => (total, rows, columns) = (total + rows * columns, 0, 0),
            (Some(row), Some(column)) if kind == RUN_OF_NUMBERS || CELLS.contains(&kind) => {
                (rows, columns) =
                    (rows.max(u64::from(row) + 1), columns.max(u64::from(column) + more));
            }
            _ => {}
        }
        // A writer that cannot calculate gives every formula the result 0, or empty text.
        let is_a_dummy = matches!(
            bytes.get(at + 10..at + 18),
            Some([0, 0, 0, 0, 0, 0, 0, 0] | [3, .., 0xff, 0xff])
        );
        is_calculated |= kind == CALCULATED_BY || kind == FORMULA && !is_a_dummy;
        at += 4 + usize::from(length);
    }
    Ok(XlsOutline { cells: total + rows * columns, is_calculated })
}

impl Workbook for XlsxBook<'_> {
    fn sheets(&mut self) -> Decoded<Vec<String>> {
        Ok(worksheets(self.book.sheets_metadata()))
    }

    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()> {
        merge(grid, || Ok(self.book.merge_cells_by_sheet_name(sheet)?))?;
        let from_1904 = self.book.has_1904_epoch();
        let mut cells = self.book.worksheet_cells_reader(sheet)?;
        while let Some(cell) = cells.next_cell_with_formula()? {
            let (row, column, data) = (cell.pos.0.into(), cell.pos.1.into(), cell.value.into());
            match cell.formula {
                Some(formula) if data == Data::Empty || self.is_stale && is_a_dummy(&data) => {
                    grid.put(row, column, &Value::Formula(&formula))?;
                }
                _ => put(grid, (row, column), &data, from_1904)?,
            }
        }
        Ok(())
    }
}

/// Only Excel writes these, and it has calculated every formula.
impl Workbook for XlsbBook<'_> {
    fn sheets(&mut self) -> Decoded<Vec<String>> {
        Ok(worksheets(self.book.sheets_metadata()))
    }

    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()> {
        merge(grid, || Ok(self.book.merge_cells_by_sheet_name(sheet)?))?;
        let from_1904 = self.book.has_1904_epoch();
        let mut cells = self.book.worksheet_cells_reader(sheet)?;
        while let Some(cell) = cells.next_cell()? {
            let ((row, column), data) = (cell.get_position(), cell.get_value().clone().into());
            put(grid, (row.into(), column.into()), &data, from_1904)?;
        }
        Ok(())
    }
}

impl Workbook for XlsBook<'_> {
    fn sheets(&mut self) -> Decoded<Vec<String>> {
        Ok(worksheets(self.book.sheets_metadata()))
    }

    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()> {
        merge(grid, || Ok(self.book.merge_cells_by_sheet_name(sheet)?))?;
        let from_1904 = self.book.has_1904_epoch();
        let range = self.book.worksheet_range(sheet)?;
        let formulas = self.is_stale.then(|| self.book.worksheet_formula(sheet)).transpose()?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, data) in range.used_cells() {
            let (row, column) = (top + row as u32, left + column as u32);
            match formulas.as_ref().and_then(|it| it.get_value((row, column))) {
                Some(formula) if !formula.is_empty() => {
                    grid.put(row.into(), column.into(), &Value::Formula(formula))?;
                }
                _ => put(grid, (row.into(), column.into()), data, from_1904)?,
            }
        }
        Ok(())
    }
}

/// What a writer puts for the result of a formula that it cannot calculate.
fn is_a_dummy(result: &Data) -> bool {
    match result {
        Data::Float(number) => *number == 0.0,
        Data::DateTime(time) => time.as_f64() == 0.0,
        Data::String(text) => text.is_empty(),
        _ => false,
    }
}

fn worksheets(sheets: &[calamine::Sheet]) -> Vec<String> {
    sheets
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .map(|sheet| sheet.name.clone())
        .collect()
}

/// Finding a sheet's merged `ranges` takes a pass over it, so that is done only if they are filled.
fn merge(grid: &mut Grid, ranges: impl FnOnce() -> Decoded<Vec<Dimensions>>) -> Decoded<()> {
    let place = |(row, column): (u32, u32)| (row.into(), column.into());
    let ranges = if grid.fills_merged_cells { ranges()? } else { Vec::new() };
    Ok(ranges.into_iter().try_for_each(|it| grid.merge(place(it.start), place(it.end)))?)
}

/// A workbook counts its days `from_1904`, or else from 1900.
fn put(
    grid: &mut Grid,
    (row, column): Place,
    data: &Data,
    from_1904: bool,
) -> diffgate_support::Result<()> {
    match data {
        Data::Float(number) => grid.put(row, column, &Value::Number(*number)),
        Data::String(text) => grid.put(row, column, &Value::Text(text)),
        Data::DateTime(time) => grid.put(
            row,
            column,
            &Value::Time { text: &iso(time, from_1904), seconds: time.as_f64() * 86_400.0 },
        ),
        other => grid.put(row, column, &Value::Text(&other.to_string())),
    }
}

fn iso(time: &ExcelDateTime, from_1904: bool) -> String {
    const FIRST_DAY: f64 = -693_593.0;
    const LAST_DAY: f64 = 2_958_466.0;
    let (days, (year, month, day, hour, minute, second, milli)) =
        (time.as_f64(), time.to_ymd_hms_milli());
    if time.is_duration() || (0.0..1.0).contains(&days) {
        return clock(days * 86_400.0);
    } else if (FIRST_DAY..0.0).contains(&days) {
        // Excel shows no such date. LibreOffice and openpyxl count on backwards from its day 0.
        let day_0: i128 = if from_1904 { -24_107 } else { -25_569 };
        let millis = day_0 * 86_400_000 + (days * 86_400_000.0).round() as i128;
        let written =
            Cell::Timestamp { nanos: millis * 1_000_000, zoned: false }.to_text().replace('T', " ");
        return written.trim_end_matches(" 00:00:00").to_owned();
    } else if !(0.0..LAST_DAY).contains(&days) {
        return days.to_string();
    }
    let seconds = f64::from(hour) * 3600.0
        + f64::from(minute) * 60.0
        + f64::from(second)
        + f64::from(milli) / 1000.0;
    format!("{year:04}-{month:02}-{day:02} {}", clock(seconds))
        .trim_end_matches(" 00:00:00")
        .to_owned()
}
