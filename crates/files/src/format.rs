//! Which format a file is in.

use diffgate_engine::Result;

use crate::object::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    /// Lines of objects, or one array of them.
    Json,
    Parquet,
    Arrow,
    Xlsx,
    Xls,
    Ods,
    Sqlite,
}

/// Formats that are not read, by their first bytes. None may pass for CSV.
const FOREIGN: [(&[u8], &str); 10] = [
    (b"\xfd7zXZ\0", "packed with xz"),
    (b"\x04\x22\x4d\x18", "packed with LZ4"),
    (b"\xff\x06\0\0sNaPpY", "packed with snappy"),
    (b"\x1f\x8b", "packed twice"),
    (b"7z\xbc\xaf", "a 7-Zip archive"),
    (b"Obj\x01", "Avro"),
    (b"%PDF-", "a PDF document"),
    (b"<?xml", "XML"),
    (b"<html", "a web page"),
    (b"<!DOCTYPE", "a web page"),
];

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Format::Csv => "csv",
            Format::Json => "json",
            Format::Parquet => "parquet",
            Format::Arrow => "arrow",
            Format::Xlsx => "xlsx",
            Format::Xls => "xls",
            Format::Ods => "ods",
            Format::Sqlite => "sqlite",
        }
    }

    pub fn is_a_workbook(self) -> bool {
        matches!(self, Format::Xlsx | Format::Xls | Format::Ods)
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
            "ods" => Some(Format::Ods),
            "sqlite" | "sqlite3" => Some(Format::Sqlite),
            _ => None,
        }
    }

    /// By a signature, or else by the name. `None` is text of some kind.
    pub(crate) fn detect(object: &Object, start: &[u8]) -> Result<Option<Format>> {
        let refuse = |what: &str| {
            Err(object.unreadable(format!(
                "the file is {what}, which is not read. Convert it to Parquet, CSV, JSON, a \
                 spreadsheet, SQLite or Arrow IPC, or set `format` if it is one of those"
            )))
        };
        let is_binary = start.iter().take(16).any(|byte| matches!(byte, 0..=8 | 0x15));
        let signed = match start {
            [b'P', b'A', b'R', b'1' | b'E', ..] if is_binary => Format::Parquet,
            [0xff, 0xff, 0xff, 0xff, ..] => Format::Arrow,
            _ if start.starts_with(b"ARROW1\0") => Format::Arrow,
            _ if start.starts_with(b"SQLite format 3\0") => Format::Sqlite,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Format::Xls,
            [b'P', b'K', 3, 4, ..] => match crate::sheet::format_of_archive(object)? {
                Some(format) => format,
                None => return refuse("a zip archive or an xlsb workbook"),
            },
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => return refuse("packed with bzip2"),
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

    /// For UTF-8 whose name does not tell.
    pub(crate) fn of_text(start: &[u8]) -> Format {
        let start = start.strip_prefix(crate::csv::BYTE_ORDER_MARK).unwrap_or(start);
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next()) {
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')) => Format::Json,
            _ => Format::Csv,
        }
    }
}

/// In lower case, and from before that of any compression.
fn extension(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let extensions =
        name.split('.').skip(1).filter(|it| !["gz", "gzip", "zst", "zstd"].contains(it));
    extensions.last().unwrap_or_default().to_owned()
}
