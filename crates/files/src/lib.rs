//! Object stores and file formats, read as tables of Arrow batches.
//!
//! [`Stores`] decides what may be read, an `Object` is one version of one file, and each format
//! turns an object into a [`Table`]. A format only carries types over without loss: whether two
//! values are the same is the engine's business.
//!
//! Reads block, so they must run off the async runtime's threads.

mod csv;
mod format;
mod object;
mod parquet;
mod stores;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use diffgate_engine::{Result, Table, Warning, Watch};

pub use self::csv::{CsvOptions, EmptyRows};
pub use self::parquet::ParquetWriter;
pub use format::Format;
pub use object::root_cause;
pub use stores::{Location, StoreConfig, StoreSummary, Stores};

use self::csv::CsvTable;
use self::object::Object;
use self::parquet::ParquetTable;

/// An open file.
pub struct File {
    pub path: String,
    pub bytes: u64,
    /// The store's name for this content, where it has one.
    pub etag: Option<String>,
    pub modified: Option<DateTime<Utc>>,
    reader: Reader,
}

enum Reader {
    Csv(Arc<CsvTable>),
    Parquet(Arc<ParquetTable>),
}

/// One version of a file, of which only the format is known so far.
pub struct PinnedFile {
    object: Arc<Object>,
    pub format: Format,
}

impl PinnedFile {
    pub fn new(
        location: &Location,
        format: Option<Format>,
        watch: &Arc<Watch>,
    ) -> Result<PinnedFile> {
        let object = Arc::new(location.open(watch)?);
        Ok(PinnedFile { format: format.map_or_else(|| Format::detect(&object), Ok)?, object })
    }

    /// Reads the schema.
    pub fn open(self, csv: CsvOptions) -> Result<File> {
        let object = self.object;
        let reader = match self.format {
            Format::Csv => Reader::Csv(Arc::new(CsvTable::open(object.clone(), csv)?)),
            Format::Parquet => Reader::Parquet(Arc::new(ParquetTable::open(object.clone())?)),
        };
        Ok(File {
            path: object.path.clone(),
            bytes: object.size,
            etag: object.etag().map(str::to_owned),
            modified: object.modified(),
            reader,
        })
    }
}

/// Must come before any HTTP client is built, and may come more than once.
pub fn install_tls() {
    #[expect(
        deprecated,
        reason = "the other provider is a long C build, for post-quantum key exchange"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A Parquet file that is already in memory. Errors call it `name`.
pub fn parquet_table(name: String, bytes: bytes::Bytes) -> Result<impl Table> {
    ParquetTable::open(Arc::new(Object::in_memory(name, bytes)))
}

impl File {
    pub fn table(&self) -> Arc<dyn Table> {
        match &self.reader {
            Reader::Csv(table) => table.clone(),
            Reader::Parquet(table) => table.clone(),
        }
    }

    pub fn format(&self) -> Format {
        match self.reader {
            Reader::Csv(_) => Format::Csv,
            Reader::Parquet(_) => Format::Parquet,
        }
    }

    pub fn delimiter(&self) -> Option<char> {
        self.csv().map(|table| table.delimiter().into())
    }

    /// What was odd in the rows that have been read so far.
    pub fn warnings(&self) -> Vec<Warning> {
        self.csv().map(CsvTable::warnings).unwrap_or_default()
    }

    fn csv(&self) -> Option<&CsvTable> {
        match &self.reader {
            Reader::Csv(table) => Some(table),
            Reader::Parquet(_) => None,
        }
    }
}
