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
use diffgate_engine::{Result, Table, Warning};

pub use self::csv::{CsvOptions, EmptyRows};
pub use format::Format;
pub use object::root_cause;
pub use stores::{Location, StoreConfig, StoreSummary, Stores};

use self::csv::CsvTable;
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

impl File {
    /// Pins the file's current version and reads its schema.
    pub fn open(location: &Location, format: Option<Format>, csv: &CsvOptions) -> Result<File> {
        let object = Arc::new(location.open()?);
        let reader = match format.map_or_else(|| Format::detect(&object), Ok)? {
            Format::Csv => Reader::Csv(Arc::new(CsvTable::open(object.clone(), csv.clone())?)),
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
