//! Object stores and file formats, read as tables of Arrow batches.
//!
//! [`Stores`] decides what may be read, and an `Object` is one version of one file. Each format
//! turns an object into a table, and a [`Dataset`] joins those of many files into one. A format only
//! carries types over without loss: whether two values are the same is the engine's business.
//! Whatever it sets aside or guesses, it reports as an [`Omission`].
//!
//! Reads block, so they must run off the async runtime's threads.

mod csv;
mod dataset;
mod file;
mod format;
mod geometry;
mod ipc;
mod json;
mod kept;
mod object;
mod omission;
mod pandas;
mod parquet;
mod sheet;
mod spool;
mod sqlite;
mod stores;
mod unpack;
mod workspace;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, Schema};

pub use self::csv::{CsvOptions, EmptyRows, NO_QUOTE, NullSpellings};
pub use self::parquet::ParquetWriter;
pub use dataset::{Dataset, PinnedFiles};
pub use file::{Detected, FileOptions, Version, table_in_memory};
pub use format::Format;
pub use kept::KeptFolder;
pub use object::root_cause;
pub use omission::{HeaderGuess, LeftOut, LooksLike, Omission, Omitted};
pub use stores::{Location, StoreConfig, StoreSummary, Stores};
pub use unpack::encoding_named;
pub use workspace::Workspace;

/// The longest row or record of a text file.
const MAX_RECORD_BYTES: u64 = 32 << 20;
const MAX_COLUMNS: usize = 50_000;

/// Must come before any HTTP client is built, and may come more than once.
pub fn install_tls() {
    #[expect(
        deprecated,
        reason = "the other provider is a long C build, for post-quantum key exchange"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Arrow's plain cast would turn a value that does not fit into NULL.
fn cast_exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// A table's read need not name its columns.
fn unnamed_batch(arrays: Vec<ArrayRef>, rows: usize) -> diffgate_engine::Result<RecordBatch> {
    let fields: Vec<_> =
        arrays.iter().map(|it| Field::new("", it.data_type().clone(), true)).collect();
    diffgate_engine::batch_of(Schema::new(fields).into(), arrays, rows)
}
