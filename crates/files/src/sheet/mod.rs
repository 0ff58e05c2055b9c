//! Spreadsheets. A sheet is written out as CSV, and so is read by the same rules.

mod archive;
mod exact;
mod excel;
mod grid;
mod ods;

use std::cell::OnceCell;

use diffgate_support::Result;

pub(crate) use archive::format_of_archive;

use self::grid::Grid;
use crate::object::{Decoded, Object};
use crate::options::choose;
use crate::{CsvOptions, Entry, FileOptions, Format, Holds, Omission};

trait Workbook {
    fn sheets(&mut self) -> Decoded<Vec<String>>;

    /// Gives `grid` the sheet's cached values, row by row.
    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()>;
}

pub(crate) struct Sheet {
    pub name: String,
    pub text: Object,
    /// How to read the text.
    pub options: CsvOptions,
    pub settles_the_decimal_mark: bool,
    pub omissions: Vec<(Omission, u64)>,
}

/// Empty sheets need no choosing from.
pub(crate) fn as_csv(object: &Object, format: Format, options: &FileOptions) -> Result<Sheet> {
    let _turn = object.workspace.workbook_turn.lock();
    let rewritten = OnceCell::new();
    let (mut workbook, names) = open(object, format, &rewritten)?;
    let candidates = match &options.table {
        Some(wanted) => vec![choose(object, Some(wanted), &names)?],
        None => names.iter().map(String::as_str).collect(),
    };
    let mut found = None;
    for name in candidates {
        let grid = grid_of(&mut *workbook, name, object, options)?;
        if grid.width > 0 && found.replace((name, grid)).is_some() {
            choose(object, None, &names)?;
        }
    }
    let (name, grid) = found.ok_or_else(|| {
        object.unreadable("the sheet is empty, where a table has at least a header")
    })?;
    let (delimiter, quote, sheet_width) = (Some(grid::DELIMITER), Some(b'"'), Some(grid.width));
    let options =
        CsvOptions { delimiter, quote, sheet_width, is_surely_utf8: true, ..options.csv.clone() };
    let (settles_the_decimal_mark, omissions) = (grid.settles_the_decimal_mark(), grid.omissions());
    let (name, text) = (name.to_owned(), grid.finish()?);
    Ok(Sheet { name, text, options, settles_the_decimal_mark, omissions })
}

/// Those of its sheets that are not empty.
pub(crate) fn entries(object: &Object, format: Format) -> Result<Vec<Entry>> {
    let _turn = object.workspace.workbook_turn.lock();
    let rewritten = OnceCell::new();
    let (mut workbook, mut names) = open(object, format, &rewritten)?;
    // A sheet that cannot be read fails its own job.
    names.retain(|name| {
        grid_of(&mut *workbook, name, object, &FileOptions::default())
            .map_or(true, |it| it.width > 0)
    });
    object.workspace.watch().check()?;
    Ok(names.into_iter().map(|name| Entry { name, holds: Holds::Table }).collect())
}

/// With the names of its sheets. `rewritten` is a place for it, should it have to be written anew.
fn open<'o>(
    object: &'o Object,
    format: Format,
    rewritten: &'o OnceCell<Object>,
) -> Result<(Box<dyn Workbook + 'o>, Vec<String>)> {
    let what = format!("it as {}", format.name());
    let mut workbook: Box<dyn Workbook> = object.decode(&what, || match format {
        Format::Xlsx => Ok(Box::new(excel::XlsxBook::open(object, rewritten)?) as _),
        Format::Xlsb => Ok(Box::new(excel::XlsbBook::open(object)?) as _),
        Format::Xls => Ok(Box::new(excel::XlsBook::open(object)?) as _),
        _ => Ok(Box::new(ods::Ods::open(object)?) as _),
    })?;
    let names = object.decode(&what, || workbook.sheets())?;
    Ok((workbook, names))
}

fn grid_of<'o>(
    workbook: &mut dyn Workbook,
    sheet: &str,
    object: &'o Object,
    options: &FileOptions,
) -> Result<Grid<'o>> {
    let mut grid = Grid::new(object, options);
    object.decode(format_args!("the sheet {sheet:?}"), || workbook.write(sheet, &mut grid))?;
    grid.complete().map(|()| grid)
}
