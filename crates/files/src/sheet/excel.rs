//! xlsx and xls, through calamine.

use std::io::Read;

use calamine::{Data, ExcelDateTime, Reader, SheetType, Xls, Xlsx, XlsxFormulaMetadata as Formula};

use super::Workbook;
use super::archive::{check_sizes, too_large};
use super::grid::{Grid, Value, clock};
use crate::object::{Decoded, Object, Stream};

pub(super) fn open_xlsx(object: &Object) -> Decoded<Xlsx<Stream<'_>>> {
    check_sizes(object)?;
    Ok(Xlsx::new(Stream::new(object, 0))?)
}

pub(super) fn open_xls(object: &Object) -> Decoded<Xls<Stream<'_>>> {
    // calamine holds the file, and every sheet of it as a dense grid.
    let allowed = object.workspace.memory as u64 / 4;
    if object.size * 4 > allowed || xls_extent(object)? * size_of::<Data>() as u64 > allowed {
        return Err(too_large(object).into());
    }
    Ok(Xls::new(Stream::new(object, 0))?)
}

/// The cells that all the sheets span, going by the cells themselves and not by what a sheet claims.
fn xls_extent(object: &Object) -> Decoded<u64> {
    const END_OF_SHEET: u16 = 0x0a;
    const RUN_OF_NUMBERS: u16 = 0xbd;
    const CELLS: [u16; 7] = [0x06, 0xd6, 0xfd, 0x203, 0x204, 0x205, 0x27e];

    let mut file = cfb::CompoundFile::open(Stream::new(object, 0))?;
    let name = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name));
    let mut bytes = Vec::new();
    file.open_stream(name.ok_or("it holds no workbook, or is protected by a password")?)?
        .take(object.size)
        .read_to_end(&mut bytes)?;

    let (mut total, mut rows, mut columns, mut at) = (0, 0, 0, 0);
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
        at += 4 + usize::from(length);
    }
    Ok(total + rows * columns)
}

impl Workbook for Xlsx<Stream<'_>> {
    fn sheets(&mut self) -> Decoded<Vec<String>> {
        Ok(worksheets(self.sheets_metadata()))
    }

    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()> {
        let mut cells = self.worksheet_cells_reader(sheet)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata()? {
            // Libraries save formulas without calculating them, and those must not pass for NULL.
            let data = match (cell.value.into(), cell.formula) {
                (
                    Data::Empty,
                    Some(Formula::Normal { formula } | Formula::Shared { formula, .. }),
                ) => Data::String(format!("={formula}")),
                (Data::Empty, Some(_)) => Data::String("=".into()),
                (data, _) => data,
            };
            put(grid, cell.pos.0.into(), cell.pos.1.into(), &data)?;
        }
        Ok(())
    }
}

impl Workbook for Xls<Stream<'_>> {
    fn sheets(&mut self) -> Decoded<Vec<String>> {
        Ok(worksheets(self.sheets_metadata()))
    }

    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()> {
        let range = self.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            put(grid, u64::from(top) + row as u64, u64::from(left) + column as u64, value)?;
        }
        Ok(())
    }
}

fn worksheets(sheets: &[calamine::Sheet]) -> Vec<String> {
    sheets
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .map(|sheet| sheet.name.clone())
        .collect()
}

fn put(grid: &mut Grid, row: u64, column: u64, data: &Data) -> diffgate_engine::Result<()> {
    match data {
        Data::Float(number) => grid.put(row, column, &Value::Number(*number)),
        Data::String(text) => grid.put(row, column, &Value::Text(text)),
        Data::DateTime(time) => grid.put(row, column, &Value::Text(&iso(time))),
        other => grid.put(row, column, &Value::Text(&other.to_string())),
    }
}

fn iso(time: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_466.0;
    let (days, (year, month, day, hour, minute, second, milli)) =
        (time.as_f64(), time.to_ymd_hms_milli());
    if time.is_duration() || (0.0..1.0).contains(&days) {
        return clock(days * 86_400.0);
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
