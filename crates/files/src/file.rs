//! One file, from its bytes to its table.

use std::sync::Arc;

use bytes::Bytes;
use diffgate_engine::{Table, loosely_equal};
use diffgate_support::{ErrorKind, Result};

use crate::csv::CsvTable;
use crate::ipc::IpcTable;
use crate::json::JsonTable;
use crate::object::Object;
use crate::omission::{Omission, Reader};
use crate::pandas::RangeIndex;
use crate::parquet::ParquetTable;
use crate::{CsvOptions, Detected, FileOptions, Format, MAX_COLUMNS, sheet, sqlite, text, unpack};

const START_BYTES: u64 = 512;

/// A file whose wrappings are off and whose format is known.
pub(crate) struct Pinned {
    pub object: Object,
    pub format: Format,
    /// A database's log and journal, by the suffixes of their names.
    pub companions: Vec<(&'static str, Object)>,
    detected: Detected,
}

/// An open file.
pub(crate) struct File {
    pub path: String,
    pub table: Arc<dyn Table>,
    /// It is no column of `table` yet, since that depends on the other files.
    pub range_index: Option<RangeIndex>,
    pub settles_the_decimal_mark: bool,
    /// The same table, if it is delimited text or has been written as such.
    pub csv: Option<Arc<CsvTable>>,
    detected: Detected,
    reader: Arc<dyn Reader>,
    /// From rewriting the file in the reader's format.
    omissions: Vec<(Omission, u64)>,
}

/// A file that is already in memory, and belongs to no job. `name` counts as a file's name does.
pub fn table_in_memory(name: &str, bytes: Bytes, options: &FileOptions) -> Result<Arc<dyn Table>> {
    Ok(Pinned::new(Object::in_memory(name, bytes), options)?.open(options)?.table)
}

impl Pinned {
    pub fn new(mut object: Object, options: &FileOptions) -> Result<Pinned> {
        let (mut start, mut detected) = (object.read_up_to(0, START_BYTES)?, Detected::default());
        if let Some((content, compression)) = unpack::decompressed(&object, &start)? {
            (object, detected.compression) = (content, Some(compression));
            start = object.read_up_to(0, START_BYTES)?;
        }
        let format =
            options.format.map_or_else(|| Format::detect(&object, &start), |it| Ok(Some(it)))?;
        if format.is_none_or(Format::is_text)
            && let Some(encoding) = text::encoding_of(&start, options.encoding)
        {
            (object, detected.encoding) = (text::as_utf8(object, encoding)?, Some(encoding));
            start = object.read_up_to(0, START_BYTES)?;
        }
        if options.format.is_none() && format.is_none_or(Format::is_text) {
            Format::check_text(&object, &start)?;
        }
        let format = format.unwrap_or_else(|| Format::of_text(&start));
        match options.misfit(format) {
            Some(detail) => {
                Err(ErrorKind::InvalidRequest.error(format_args!("{detail}")).at(&object.path))
            }
            None => Ok(Pinned { object, format, companions: Vec::new(), detected }),
        }
    }

    pub fn open(self, options: &FileOptions) -> Result<File> {
        let Pinned { object, format, companions, mut detected } = self;
        let (path, mut csv, mut settles_the_decimal_mark) = (object.path.clone(), None, false);
        let (mut range_index, mut omissions) = (None, Vec::new());
        let reader: Arc<dyn Reader> = match format {
            Format::Csv => {
                let options = CsvOptions {
                    is_surely_utf8: detected.encoding.is_some(),
                    ..options.csv.clone()
                };
                csv.insert(Arc::new(CsvTable::open(object, options)?)).clone()
            }
            Format::Xlsx | Format::Xls | Format::Ods => {
                let sheet = sheet::as_csv(&object, format, options)?;
                detected.table = Some(sheet.name);
                settles_the_decimal_mark = sheet.settles_the_decimal_mark;
                omissions = sheet.omissions;
                csv.insert(Arc::new(CsvTable::open(sheet.text, sheet.options)?)).clone()
            }
            Format::Sqlite => {
                let (name, parquet) =
                    sqlite::as_parquet(&object, &companions, options.table.as_deref())?;
                detected.table = Some(name);
                Arc::new(ParquetTable::open(parquet)?)
            }
            Format::Json => Arc::new(JsonTable::open(object)?),
            Format::Parquet => {
                let mut table = ParquetTable::open(object)?;
                range_index = table.range_index.take();
                Arc::new(table)
            }
            Format::Arrow => {
                let mut table = IpcTable::open(object)?;
                range_index = table.range_index.take();
                Arc::new(table)
            }
        };
        if reader.schema().fields().len() > MAX_COLUMNS {
            return Err(ErrorKind::SourceUnreadable
                .error("it has more than 50,000 columns, the limit")
                .at(path));
        }
        let table = reader.clone();
        Ok(File {
            path,
            table,
            range_index,
            settles_the_decimal_mark,
            csv,
            detected,
            reader,
            omissions,
        })
    }
}

impl File {
    pub fn detected(&self) -> Detected {
        let mut detected = self.detected.clone();
        self.csv.iter().for_each(|table| table.describe(&mut detected));
        detected
    }

    pub fn has(&self, column: &str) -> bool {
        self.table.schema().fields().iter().any(|field| loosely_equal(field.name(), column))
    }

    /// In the rows that have been read so far.
    pub fn omissions(&self) -> Vec<(Omission, u64)> {
        [self.omissions.clone(), self.reader.omissions()].concat()
    }
}
