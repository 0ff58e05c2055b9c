//! What the caller says of a side's files, and what reading them finds out.

use diffgate_engine::position_of;
use diffgate_support::{ErrorKind, Result};
use encoding_rs::Encoding;

use crate::Format;
use crate::object::Object;

/// What the caller has said of a side's files. Whatever is left out is detected.
#[derive(Debug, Clone, Default)]
pub struct FileOptions {
    pub format: Option<Format>,
    /// A workbook's sheet, or a database's table.
    pub table: Option<String>,
    pub encoding: Option<&'static Encoding>,
    pub csv: CsvOptions,
    /// Whether each cell of a sheet's merged range has its value, and not only the first.
    pub fills_merged_cells: bool,
    /// A JSON Pointer to the array of a JSON file's rows.
    pub records: Option<String>,
}

/// As a quote, a byte that no UTF-8 holds.
pub const NO_QUOTE: u8 = 0xff;

/// Whatever is `None` is detected.
#[derive(Debug, Clone)]
pub struct CsvOptions {
    /// ASCII, and no line end.
    pub delimiter: Option<u8>,
    /// Likewise, or [`NO_QUOTE`].
    pub quote: Option<u8>,
    /// Inside quotes, what stands before a quote or itself. By default, a quote is doubled.
    pub escape: Option<u8>,
    /// Whether a backslash escapes the next character, in quotes or not.
    pub backslashes: bool,
    pub skip_rows: Option<u64>,
    pub skip_footer: u64,
    pub header: Option<bool>,
    pub null_values: Vec<String>,
    pub empty_rows: EmptyRows,
    /// Whether `""` is NULL, as a bare empty cell always is.
    pub empty_is_null: bool,
    /// Whether a sheet's numbers are written so, to match the numbers in its text.
    pub decimal_comma: bool,
    pub is_surely_utf8: bool,
    /// A sheet's rows end at their last cell, and are no shorter for that.
    pub sheet_width: Option<usize>,
}

impl Default for CsvOptions {
    fn default() -> CsvOptions {
        CsvOptions {
            delimiter: None,
            quote: None,
            escape: None,
            backslashes: false,
            skip_rows: None,
            skip_footer: 0,
            header: None,
            null_values: Vec::new(),
            empty_rows: EmptyRows::Skip,
            empty_is_null: true,
            decimal_comma: false,
            is_surely_utf8: false,
            sheet_width: None,
        }
    }
}

impl CsvOptions {
    pub(crate) fn has_a_header(&self) -> bool {
        self.header != Some(false)
    }

    pub(crate) fn guesses_first_rows(&self) -> bool {
        self.header.is_none() && self.skip_rows.is_none()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EmptyRows {
    Skip,
    Keep,
}

/// How a file was read.
#[derive(Debug, Clone, Default)]
pub struct Detected {
    pub compression: Option<&'static str>,
    pub encoding: Option<&'static Encoding>,
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub skip_rows: Option<u64>,
    pub table: Option<String>,
}

impl FileOptions {
    /// Why these options make no sense for a format, if they do not.
    pub fn misfit(&self, format: Format) -> Option<String> {
        // Every field is named, so that a new option does not compile until it has a row here.
        let FileOptions { format: _, table, encoding, csv, fills_merged_cells, records } = self;
        let CsvOptions {
            delimiter,
            quote,
            escape,
            backslashes,
            skip_rows,
            skip_footer,
            header,
            null_values,
            empty_rows,
            empty_is_null: _,
            decimal_comma: _,
            is_surely_utf8: _,
            sheet_width: _,
        } = csv;
        let options = [
            ("table", table.is_some(), format.is_a_workbook() || format == Format::Sqlite),
            ("read.encoding", encoding.is_some(), format.is_text()),
            ("read.delimiter", delimiter.is_some(), format == Format::Csv),
            ("read.quote", quote.is_some(), format == Format::Csv),
            ("read.escape", escape.is_some(), format == Format::Csv),
            ("read.skip_rows", skip_rows.is_some(), format.is_a_grid()),
            ("read.skip_footer", *skip_footer > 0, format.is_a_grid()),
            ("read.backslashes", *backslashes, format == Format::Csv),
            ("read.merged_cells", *fills_merged_cells, format.is_a_workbook()),
            ("read.records", records.is_some(), format == Format::Json),
            ("read.header", *header == Some(false), format.is_a_grid()),
            ("read.null_values", !null_values.is_empty(), format.is_a_grid()),
            ("read.empty_rows", *empty_rows == EmptyRows::Keep, format.is_a_grid()),
        ];
        let (name, ..) = options.into_iter().find(|&(_, is_given, fits)| is_given && !fits)?;
        Some(format!("`{name}` does not apply to the {} format. Leave it out", format.name()))
    }
}

/// Of a file's sheets or tables, the one that the caller has named, or else the only one.
pub(crate) fn choose<'n>(
    object: &Object,
    wanted: Option<&str>,
    names: &'n [String],
) -> Result<&'n str> {
    let listed = &names[..names.len().min(100)];
    let error = match (wanted, names) {
        (None, [only]) => return Ok(only),
        (None, []) => ErrorKind::SourceUnreadable.error("the file holds no table"),
        (None, _) => ErrorKind::AmbiguousInput.error(format_args!(
            "the file holds several tables: {listed:?}. Name one with `table`"
        )),
        (Some(wanted), _) => {
            match position_of(wanted, names.iter().map(String::as_str).enumerate()) {
                Some(at) => return Ok(&names[at]),
                None => ErrorKind::SourceNotFound
                    .error(format_args!("`table` is {wanted:?}, but the file holds {listed:?}")),
            }
        }
    };
    Err(error.at(&object.path))
}
