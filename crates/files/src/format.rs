//! Which format a file is in.

use std::collections::HashSet;

use diffgate_support::{Error, Result};

use crate::object::Object;
use crate::unpack::{Codec, PACKED};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    /// Lines of objects, or one array of them.
    Json,
    Parquet,
    Arrow,
    Avro,
    Xlsx,
    Xlsb,
    Xls,
    Ods,
    Sqlite,
}

/// Formats that are not read, by their first bytes. None may pass for CSV.
const FOREIGN: [(&[u8], &str); 6] = [
    (b"\x04\x22\x4d\x18", "packed with LZ4"),
    (b"\xff\x06\0\0sNaPpY", "packed with snappy"),
    (b"7z\xbc\xaf", "a 7-Zip archive"),
    (b"FEA1\0", "in Feather's first version"),
    (b"%PDF-", "a PDF document"),
    (b"PK\x05\x06", "an empty zip archive"),
];

/// The elements with which a page, or a piece of one, tends to start.
const HTML_ELEMENTS: [&str; 18] = [
    "!doctype", "body", "br", "center", "div", "form", "h1", "h2", "head", "html", "link", "meta",
    "p", "script", "span", "style", "table", "title",
];

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Format::Csv => "csv",
            Format::Json => "json",
            Format::Parquet => "parquet",
            Format::Arrow => "arrow",
            Format::Avro => "avro",
            Format::Xlsx => "xlsx",
            Format::Xlsb => "xlsb",
            Format::Xls => "xls",
            Format::Ods => "ods",
            Format::Sqlite => "sqlite",
        }
    }

    pub fn is_a_workbook(self) -> bool {
        matches!(self, Format::Xlsx | Format::Xlsb | Format::Xls | Format::Ods)
    }

    /// Whether it is rows of untyped text, in which NULL and empty text look the same.
    pub fn is_a_grid(self) -> bool {
        self == Format::Csv || self.is_a_workbook()
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Format::Csv | Format::Json)
    }

    /// What the name promises. Many a `.xls` is text, so that one promises nothing.
    pub(crate) fn by_name(path: &str) -> Option<Format> {
        match extension(path).as_str() {
            "csv" | "tsv" | "psv" => Some(Format::Csv),
            "json" | "jsonl" | "ndjson" => Some(Format::Json),
            "parquet" | "parq" | "pq" => Some(Format::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Format::Arrow),
            "xlsx" | "xlsm" => Some(Format::Xlsx),
            "avro" => Some(Format::Avro),
            "xlsb" => Some(Format::Xlsb),
            "ods" => Some(Format::Ods),
            "sqlite" | "sqlite3" => Some(Format::Sqlite),
            _ => None,
        }
    }

    /// By a signature, or else by the name. `None` is text of some kind.
    pub(crate) fn detect(object: &Object, start: &[u8]) -> Result<Option<Format>> {
        let refuse = |what: &str| Err(not_read(object, what));
        let is_binary = start.iter().take(16).any(|byte| matches!(byte, 0..=8 | 0x15));
        // Hive's delimiter after a column called `Obj` starts a file in the same way.
        let has_no_second_name =
            start.get(4..).is_some_and(|it| !it.first().is_some_and(u8::is_ascii_alphabetic));
        let signed = match start {
            [b'P', b'A', b'R', b'1' | b'E', ..] if is_binary => Format::Parquet,
            [0xff, 0xff, 0xff, 0xff, ..] => Format::Arrow,
            _ if start.starts_with(b"ARROW1\0") => Format::Arrow,
            _ if start.starts_with(crate::sqlite::SIGNATURE) => Format::Sqlite,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Format::Xls,
            _ if start.starts_with(crate::avro::SIGNATURE) && has_no_second_name => Format::Avro,
            [b'P', b'K', 3, 4, ..] => match crate::sheet::format_of_archive(object)? {
                Some(format) => format,
                None => return refuse("packed twice"),
            },
            _ if Codec::of(object, start)?.is_some() => return refuse("packed twice"),
            [b'O', b'R', b'C', ..] if is_binary || extension(&object.path) == "orc" => {
                return refuse("ORC");
            }
            _ if start.get(8..12) == Some(b"DUCK") && is_binary => {
                return refuse("a DuckDB database");
            }
            _ if start.get(257..262) == Some(b"ustar") && start.contains(&0) => {
                return refuse("a tar archive");
            }
            _ => {
                let foreign = FOREIGN.iter().find(|(signature, _)| start.starts_with(signature));
                return foreign.map_or(Ok(Format::by_name(&object.path)), |(_, what)| refuse(what));
            }
        };
        Ok(Some(signed))
    }

    /// Refuses what only passes for delimited text. `start` is UTF-8 if the file is text at all.
    pub(crate) fn check_text(object: &Object, start: &[u8]) -> Result<()> {
        let start = start.strip_prefix(crate::text::BYTE_ORDER_MARK).unwrap_or(start);
        let start = start.trim_ascii_start();
        match kind_of_markup(start).or(is_binary_data(start).then_some("binary data")) {
            Some(what) => Err(not_read(object, what)),
            None => Ok(()),
        }
    }

    /// For UTF-8 whose name does not tell.
    pub(crate) fn of_text(start: &[u8]) -> Format {
        let start = start.strip_prefix(crate::text::BYTE_ORDER_MARK).unwrap_or(start);
        let mut printed = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (printed.next(), printed.next()) {
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')) => Format::Json,
            _ => Format::Csv,
        }
    }
}

fn not_read(object: &Object, what: &str) -> Error {
    object.unreadable(format_args!(
        "the file is {what}, which is not read. Convert it to Parquet, CSV, JSON, a spreadsheet, \
         Avro, SQLite or Arrow IPC, or set `format` if it is one of those"
    ))
}

/// A header such as `<TICKER>,<DATE>` is none: a delimiter follows its first name.
fn kind_of_markup(start: &[u8]) -> Option<&'static str> {
    let text = String::from_utf8_lossy(start).to_lowercase();
    if text.starts_with("mime-version:") {
        return Some("a web page");
    }
    let text = text.strip_prefix('<')?;
    let (tag, after) = text.split_once('>').unwrap_or((text, ""));
    let name = tag.split([' ', '\t', '\r', '\n', '/']).next()?;
    if after.starts_with([',', ';', '|']) || after.starts_with("\t<") && !after.contains("</") {
        None
    } else if HTML_ELEMENTS.contains(&name)
        || ["<html", "<table", "<tr"].iter().any(|it| after.contains(it))
    {
        Some("a web page")
    } else {
        (name.starts_with(['?', '!']) || after.contains("</")).then_some("XML")
    }
}

/// A cell may hold any byte, so after a header that is plainly one, the rest does not count.
fn is_binary_data(start: &[u8]) -> bool {
    // The other control characters serve as delimiters, breaks or colours.
    let is_foreign = |byte: &&u8| matches!(byte, 0 | 4..=8 | 0x0e..=0x19);
    let first_line = start.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
    let is_plainly_a_header =
        str::from_utf8(first_line).is_ok_and(|it| it.contains(char::is_alphabetic));
    first_line.iter().any(|byte| is_foreign(&byte))
        || !is_plainly_a_header
            && HashSet::<&u8>::from_iter(start.iter().filter(is_foreign)).len() > 2
}

/// In lower case, and from before that of any compression.
fn extension(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let extensions = name.split('.').skip(1).filter(|it| !PACKED.contains(it));
    extensions.last().unwrap_or_default().to_owned()
}
