//! One file, from its bytes to its table.

use std::sync::Arc;

use bytes::Bytes;
use diffgate_engine::{Definition, Table, loosely_equal};
use diffgate_support::{ErrorKind, Result, Use};

use crate::csv::CsvTable;
use crate::ipc::IpcTable;
use crate::json::{self, JsonTable};
use crate::object::Object;
use crate::omission::{Omission, Reader};
use crate::pandas::RangeIndex;
use crate::parquet::ParquetTable;
use crate::unpack::{Codec, Content};
use crate::{
    CsvOptions, Detected, FileOptions, Format, MAX_COLUMNS, MAX_RECORD_BYTES, avro, recast, sheet,
    sqlite, text,
};

const START_BYTES: u64 = 512;
/// What a thread holds while it fetches, unpacks or samples one file.
pub(crate) const OPENING_BYTES: usize = 6 << 20;

/// A file whose wrappings are off and whose format is known.
pub(crate) struct Pinned {
    pub content: Content,
    /// The file as it is stored.
    pub stored: Object,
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
    pub definition: Option<Definition>,
    /// The same table, if it is delimited text or has been written as such.
    pub csv: Option<Arc<CsvTable>>,
    /// The same table, while its columns are a guess.
    foreseen: Option<Arc<JsonTable>>,
    /// While it is read, it may still be being unpacked.
    pub content: Content,
    detected: Detected,
    reader: Arc<dyn Reader>,
    /// From rewriting the file in the reader's format.
    omissions: Vec<(Omission, u64)>,
}

/// A file that is already in memory, and belongs to no job. `name` counts as a file's name does.
pub fn table_in_memory(name: &str, bytes: Bytes, options: &FileOptions) -> Result<Arc<dyn Table>> {
    let mut file = Pinned::new(Object::in_memory(name, bytes), options, false)?.open(options)?;
    file.confirm_columns().map(|_| file.table)
}

impl Pinned {
    /// Only a file that `is_alone` is read while it unpacks. Several unpack side by side.
    pub fn new(stored: Object, options: &FileOptions, is_alone: bool) -> Result<Pinned> {
        let (mut object, mut content) = (stored.clone(), Content::from(stored.clone()));
        let (mut start, mut detected) = (object.read_up_to(0, START_BYTES)?, Detected::default());
        if let Some(codec) = Codec::of(&object, &start)? {
            let memory = &stored.workspace.resources.memory;
            let room = is_alone.then(|| memory.try_reserve(Use::Opening, OPENING_BYTES)).flatten();
            (content, detected.compression) =
                (Content::unpacked(object, codec, room), Some(codec.name()));
            object = content.reaching(MAX_RECORD_BYTES)?;
            start = object.read_up_to(0, START_BYTES)?;
            // What a zip archive holds stands at its end.
            if start.starts_with(b"PK") {
                object = content.whole()?;
            }
        }
        let format =
            options.format.map_or_else(|| Format::detect(&object, &start), |it| Ok(Some(it)))?;
        if format.is_none_or(Format::is_text)
            && let Some(encoding) = text::encoding_of(&start, options.encoding)
        {
            if encoding != encoding_rs::UTF_8 {
                object = text::as_utf8(content.whole()?, encoding)?;
                (content, start) = (object.clone().into(), object.read_up_to(0, START_BYTES)?);
            }
            detected.encoding = Some(encoding);
        }
        if options.format.is_none() && format.is_none_or(Format::is_text) {
            Format::check_text(&object, &start)?;
        }
        let format = format.unwrap_or_else(|| Format::of_text(&start));
        match options.misfit(format) {
            Some(detail) => {
                Err(ErrorKind::InvalidRequest.error(format_args!("{detail}")).at(&object.path))
            }
            None => Ok(Pinned { content, stored, format, companions: Vec::new(), detected }),
        }
    }

    pub fn open(self, options: &FileOptions) -> Result<File> {
        let Pinned { content, stored, format, companions, mut detected } = self;
        let (path, mut csv, mut settles_the_decimal_mark) = (stored.path.clone(), None, false);
        let (mut json, mut of_pandas, mut omissions) = (None, None, Vec::new());
        let mut definition = None;
        let reader: Arc<dyn Reader> = match format {
            Format::Csv => {
                let options = CsvOptions {
                    is_surely_utf8: detected.encoding.is_some(),
                    ..options.csv.clone()
                };
                csv.insert(Arc::new(CsvTable::open(content.clone(), options)?)).clone()
            }
            Format::Xlsx | Format::Xlsb | Format::Xls | Format::Ods => {
                let sheet = sheet::as_csv(&content.whole()?, format, options)?;
                detected.table = Some(sheet.name);
                settles_the_decimal_mark = sheet.settles_the_decimal_mark;
                omissions = sheet.omissions;
                csv.insert(Arc::new(CsvTable::open(sheet.text.into(), sheet.options)?)).clone()
            }
            Format::Sqlite => {
                let (name, defined, parquet) =
                    sqlite::as_parquet(&content.whole()?, &companions, options.table.as_deref())?;
                (detected.table, definition) = (Some(name), Some(defined));
                Arc::new(ParquetTable::open(parquet)?)
            }
            Format::Json => {
                let rows =
                    json::rows_of(content.clone(), options.records.as_deref(), &mut omissions)?;
                json.insert(Arc::new(JsonTable::open(rows)?)).clone()
            }
            Format::Parquet => {
                let mut table = ParquetTable::open(content.whole()?)?;
                of_pandas = table.of_pandas.take();
                Arc::new(table)
            }
            Format::Arrow => {
                let mut table = IpcTable::open(content.whole()?)?;
                of_pandas = table.of_pandas.take();
                Arc::new(table)
            }
            Format::Avro => Arc::new(IpcTable::open(avro::as_ipc(&content.whole()?)?)?),
        };
        if reader.schema().fields().len() > MAX_COLUMNS {
            return Err(ErrorKind::SourceUnreadable
                .error("it has more than 50,000 columns, the limit")
                .at(path));
        }
        let table = recast::as_meant(reader.clone(), &stored, of_pandas.as_deref());
        Ok(File {
            path,
            table,
            range_index: of_pandas.as_deref().and_then(RangeIndex::parse),
            settles_the_decimal_mark,
            definition,
            csv,
            content,
            foreseen: json.filter(|table| table.is_foreseen()),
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

    pub fn guesses_columns(&self) -> bool {
        self.foreseen.is_some()
    }

    /// Whether its table was only foreseen, and has had to be replaced.
    pub fn confirm_columns(&mut self) -> Result<bool> {
        let Some(surveyed) = self.foreseen.take().map(|it| it.surveyed()).transpose()?.flatten()
        else {
            return Ok(false);
        };
        self.reader = Arc::new(surveyed);
        self.table = self.reader.clone();
        Ok(true)
    }

    pub fn has(&self, column: &str) -> bool {
        self.table.schema().fields().iter().any(|field| loosely_equal(field.name(), column))
    }

    /// In the rows that have been read so far.
    pub fn omissions(&self) -> Vec<(Omission, u64)> {
        [self.omissions.clone(), self.reader.omissions()].concat()
    }
}
