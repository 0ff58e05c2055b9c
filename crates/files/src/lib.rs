//! Object stores and file formats, read as tables of Arrow batches.
//!
//! - [`Stores`] decides what may be read, and turns a path or some [`Uploads`] into a [`Location`].
//! - [`PinnedFiles`] is one version of each file there. Opened, it is a [`Dataset`], which joins the
//!   files' tables into one and says what was [`Detected`].
//! - A [`Lake`] is one [`Commit`] of a Delta or Iceberg table, at a location or in a [`Catalog`].
//! - A folder or a file of several tables has an [`Entry`] for each.
//! - A [`KeptFolder`] holds Parquet files that the service has written with [`ParquetWriter`].
//! - A [`Workspace`] is what all the files of one job share.
//!
//! A format only carries types over without loss: whether two values are the same is the engine's
//! business. Whatever it sets aside or guesses, it reports as an [`Omission`].
//!
//! Reads block, so they must run off the async runtime's threads.

mod avro;
mod contents;
mod csv;
mod dataset;
mod document;
mod file;
mod format;
mod geometry;
mod index;
mod ipc;
mod json;
mod kept;
mod lake;
mod object;
mod omission;
mod options;
mod pandas;
mod parquet;
mod recast;
mod sheet;
mod spool;
mod sqlite;
mod stores;
mod text;
mod unpack;
mod views;
mod workspace;

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};
use diffgate_engine::unnamed_batch;

pub use self::csv::NullSpellings;
pub use self::parquet::ParquetWriter;
pub use contents::{Entry, Holds};
pub use dataset::{Dataset, PinnedFiles};
pub use document::Document;
pub use file::table_in_memory;
pub use format::Format;
pub use kept::{KeptFolder, checksum, damaged, kept_table};
pub use lake::{Catalog, CatalogConfig, Catalogs, Commit, Lake, Reach};
pub use object::Version;
pub use omission::{HeaderGuess, LeftOut, LooksLike, Omission, Omitted};
pub use options::{CsvOptions, Detected, EmptyRows, FileOptions, NO_QUOTE};
pub use stores::{
    Location, OwnStore, StoreConfig, StoreSummary, Stores, UploadKeys, UploadLabel, Uploads,
    WILDCARDS, looks_like_files,
};
pub use text::encoding_named;
pub use workspace::Workspace;

/// The longest row or record of a text file.
const MAX_RECORD_BYTES: u64 = 32 << 20;
const MAX_COLUMNS: usize = 50_000;

/// Arrow's plain cast would turn a value that does not fit into NULL.
pub fn cast_exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}
