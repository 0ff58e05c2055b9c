//! A side's `read` and `format`.

use diffgate_engine::{CellFormat, Rereading, Zone};
use diffgate_files::{self as files, CsvOptions, FileOptions, NO_QUOTE, encoding_named};

use super::Faults;
use crate::request::{DecimalMark, EmptyRows, Format, MergedCells, Side};

const MOST_SKIPPED_ROWS: u64 = 10_000;

pub(super) fn rereading(side: &Side, at: &str, faults: &mut Faults) -> Rereading {
    let Some(read) = &side.read else { return Rereading::default() };
    let time_zone = read.time_zone.as_deref().map(Zone::named);
    if time_zone == Some(None) {
        faults.add(
            format!("{at}/read/time_zone"),
            "must be an IANA name such as Europe/Berlin, or UTC",
        );
    }
    let formats = read.formats.iter().flatten().filter_map(|(column, format)| {
        let fault =
            |why| faults.add(format!("{at}/read/formats"), format!("that of {column:?} {why}"));
        Some((column.clone(), CellFormat::named(format).map_err(fault).ok()?))
    });
    Rereading { formats: formats.collect(), time_zone: time_zone.flatten() }
}

pub(super) fn check(side: &Side, at: &str, faults: &mut Faults) -> FileOptions {
    let read = side.read.clone().unwrap_or_default();
    let mut fault = |option: &str, detail: &str| faults.add(format!("{at}/read/{option}"), detail);
    let mut character = |option, given: Option<&str>| match (option, given?.as_bytes()) {
        ("quote", []) => Some(NO_QUOTE),
        ("delimiter", br"\t") => Some(b'\t'),
        (_, &[byte]) if !b"\r\n\0".contains(&byte) => Some(byte),
        _ => {
            fault(option, "must be one ASCII character, and no line end");
            None
        }
    };
    let (delimiter, quote, escape) = (
        character("delimiter", read.delimiter.as_deref()),
        character("quote", read.quote.as_deref()),
        character("escape", read.escape.as_deref()),
    );
    if delimiter == quote.or(Some(b'"')) {
        fault("delimiter", "cannot be the quote too");
    }
    if escape.is_some() && quote == Some(NO_QUOTE) {
        fault("escape", "applies only inside quotes, so it needs a `quote`");
    }
    let encoding = read.encoding.as_deref().map(encoding_named);
    if encoding == Some(None) {
        fault(
            "encoding",
            "must name an encoding, such as utf-8, utf-16le, windows-1250 or shift_jis",
        );
    }
    for (option, rows) in [("skip_rows", read.skip_rows), ("skip_footer", read.skip_footer)] {
        if rows > Some(MOST_SKIPPED_ROWS) {
            fault(option, "must be at most 10,000");
        }
    }
    let backslashes = read.backslashes == Some(true);
    if backslashes && escape.is_some_and(|it| it != b'\\') {
        fault("escape", "is a backslash under `backslashes`. Leave it out");
    }
    if read
        .records
        .as_ref()
        .is_some_and(|it| !it.is_empty() && !it.starts_with('/') || it.len() > 1000)
    {
        fault("records", "must be a JSON Pointer of up to 1,000 bytes, such as /data/items");
    }
    let options = FileOptions {
        format: side.format.map(Into::into),
        table: side.table.clone().filter(|_| side.connection.is_none() && side.catalog.is_none()),
        encoding: encoding.flatten(),
        fills_merged_cells: matches!(read.merged_cells, Some(MergedCells::Fill)),
        records: read.records,
        csv: CsvOptions {
            delimiter,
            quote,
            escape,
            backslashes,
            skip_rows: read.skip_rows,
            skip_footer: read.skip_footer.unwrap_or(0),
            header: read.header,
            // `backslashes` has seen to `\N`, and a cell that is that text afterwards was escaped.
            null_values: read
                .null_values
                .into_iter()
                .flatten()
                .filter(|it| !backslashes || it != r"\N")
                .collect(),
            empty_rows: match read.empty_rows {
                None | Some(EmptyRows::Skip) => files::EmptyRows::Skip,
                Some(EmptyRows::Keep) => files::EmptyRows::Keep,
            },
            decimal_comma: matches!(read.decimal, Some(DecimalMark::Comma)),
            ..CsvOptions::default()
        },
    };
    // Parquet takes no option at all.
    if side.path.is_none()
        && side.upload.is_none()
        && (side.format.is_some() || options.misfit(files::Format::Parquet).is_some())
    {
        faults.add(
            at,
            "`format`, and all of `read` but `decimal`, `day_first`, `formats` and `time_zone`, need a \
             `path`. `table` needs a `path` or a `connection`",
        );
    } else if let Some(detail) = options.format.and_then(|format| options.misfit(format)) {
        faults.add(at, detail);
    }
    options
}

impl From<Format> for files::Format {
    fn from(format: Format) -> files::Format {
        match format {
            Format::Csv => files::Format::Csv,
            Format::Parquet => files::Format::Parquet,
            Format::Json | Format::Jsonl => files::Format::Json,
            Format::Xlsx => files::Format::Xlsx,
            Format::Xls => files::Format::Xls,
            Format::Ods => files::Format::Ods,
            Format::Sqlite => files::Format::Sqlite,
            Format::Avro => files::Format::Avro,
            Format::Xlsb => files::Format::Xlsb,
            Format::Arrow => files::Format::Arrow,
        }
    }
}
