//! Which format a file is in.

use diffgate_engine::Result;

use crate::object::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Parquet,
}

/// A name, extensions and first bytes.
type Signs = (&'static str, &'static [&'static str], &'static [&'static [u8]]);

/// Formats that are not read. None may pass for CSV.
const FOREIGN: [Signs; 7] = [
    ("compressed", &["gz", "zst", "bz2", "xz"], &[b"\x1f\x8b", b"\x28\xb5\x2f\xfd"]),
    (
        "a spreadsheet or an archive",
        &["xlsx", "xls", "ods", "zip"],
        &[b"PK\x03\x04", b"\xd0\xcf\x11\xe0"],
    ),
    ("JSON", &["json", "jsonl", "ndjson"], &[b"{\"", b"[{", b"[\n", b"{\n"]),
    ("a SQLite database", &["sqlite"], &[b"SQLite format 3\0"]),
    ("Arrow IPC", &["arrow", "feather"], &[b"ARROW1"]),
    ("Avro or ORC", &["avro", "orc"], &[b"Obj\x01"]),
    ("UTF-16 text", &[], &[b"\xff\xfe", b"\xfe\xff"]),
];

impl Format {
    /// By the name where that tells, and else by the content.
    pub(crate) fn detect(object: &Object) -> Result<Format> {
        let extension = object.extension();
        if ["parquet", "parq", "pq"].contains(&extension.as_str()) {
            return Ok(Format::Parquet);
        }
        let start = object.read(0..object.size.min(16))?;
        let foreign = FOREIGN.iter().find(|(_, extensions, signatures)| {
            extensions.contains(&extension.as_str())
                || signatures.iter().any(|it| start.starts_with(it))
        });
        if let Some((what, ..)) = foreign {
            return Err(object.unreadable(format!(
                "the file is {what}, and only Parquet and UTF-8 CSV can be read. Convert it, or \
                 set `format` if it is one of those"
            )));
        }
        let is_parquet =
            start.starts_with(b"PAR1") && start.iter().any(|byte| matches!(byte, 0..=8 | 0x15));
        Ok(if is_parquet { Format::Parquet } else { Format::Csv })
    }
}
