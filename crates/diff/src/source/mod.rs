//! Opening a side, in two steps: how each reads an empty cell depends on the formats of both.

pub(crate) mod inline;

use std::sync::Arc;

use diffgate_engine::{
    Condition, DecimalMark, Dialect, Error, ErrorKind, Result, Side, Table, Warning, Watch,
};
use diffgate_files::{CsvOptions, File, Format, Location, PinnedFile};

use crate::request;
use crate::result::{ColumnDialect, Input, InputFile, InputFormat};

pub(crate) struct Source {
    pub origin: Origin,
    pub shape: Shape,
}

pub(crate) enum Origin {
    File { location: Location, format: Option<Format>, csv: Option<CsvOptions> },
    Inline(Arc<dyn Table>),
}

/// All of an engine's [`Side`] but its table.
pub(crate) struct Shape {
    pub filter: Vec<Condition>,
    pub select: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub rename: Vec<(String, String)>,
    pub dialect: Dialect,
}

/// A source whose version and format are known.
pub(crate) struct Pinned {
    side: usize,
    content: Content,
    shape: Shape,
}

enum Content {
    File(PinnedFile, CsvOptions),
    Inline(Arc<dyn Table>),
}

pub(crate) struct Opened {
    pub side: Side,
    file: Option<File>,
}

impl Source {
    pub const ONLY_FOR_CSV: &str =
        "of the `read` options, a side that is not CSV takes only `decimal` and `day_first`";

    pub fn pin(self, side: usize, watch: &Arc<Watch>) -> Result<Pinned> {
        let content = match self.origin {
            Origin::Inline(table) => Content::Inline(table),
            Origin::File { location, format, csv } => {
                let file = PinnedFile::new(&location, format, watch).map_err(on(side))?;
                if csv.is_some() && file.format != Format::Csv {
                    return Err(on(side)(ErrorKind::InvalidRequest.error(Source::ONLY_FOR_CSV)));
                }
                Content::File(file, csv.unwrap_or_default())
            }
        };
        Ok(Pinned { side, content, shape: self.shape })
    }
}

impl Pinned {
    pub fn writes_null_as_empty(&self) -> bool {
        matches!(&self.content, Content::File(file, _) if file.format == Format::Csv)
    }

    pub fn open(self, empty_is_null: bool) -> Result<Opened> {
        let (table, file) = match self.content {
            Content::Inline(table) => (table, None),
            Content::File(file, csv) => {
                let file = file.open(CsvOptions { empty_is_null, ..csv }).map_err(on(self.side))?;
                (file.table(), Some(file))
            }
        };
        let Shape { filter, select, exclude, rename, dialect } = self.shape;
        Ok(Opened { side: Side { table, filter, select, exclude, rename, dialect }, file })
    }
}

impl Opened {
    pub fn warnings(&self) -> Vec<Warning> {
        self.file.iter().flat_map(File::warnings).collect()
    }

    pub fn describe(&self, dialects: &[(String, Dialect)]) -> Input {
        let file = self.file.as_ref();
        let described = |file: &File| InputFile {
            path: file.path.clone(),
            bytes: file.bytes,
            etag: file.etag.clone(),
            modified: file.modified,
        };
        let dialect = |(column, dialect): &(String, Dialect)| ColumnDialect {
            column: column.clone(),
            day_first: dialect.day_first,
            decimal: dialect.decimal.map(|mark| match mark {
                DecimalMark::Point => request::DecimalMark::Point,
                DecimalMark::Comma => request::DecimalMark::Comma,
            }),
        };
        Input {
            format: match file.map(File::format) {
                Some(Format::Csv) => InputFormat::Csv,
                Some(Format::Parquet) => InputFormat::Parquet,
                None => InputFormat::Inline,
            },
            files: file.map(described).into_iter().collect(),
            delimiter: file.and_then(File::delimiter).map(String::from),
            dialects: dialects.iter().map(dialect).collect(),
        }
    }
}

fn on(side: usize) -> impl Fn(Error) -> Error {
    move |error| error.at(["side A", "side B"][side])
}
