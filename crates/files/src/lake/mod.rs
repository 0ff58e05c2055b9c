//! Delta and Iceberg tables.
//!
//! Each format turns its log into a [`Snapshot`]: columns, and Parquet files with their partitions and
//! their deletes. From there on all is shared. `pruning` rules files out, `deletes` finds the rows that
//! are gone, and `table` reads the rest as the columns are now.

mod columns;
mod conform;
mod data_file;
mod deletes;
mod delta;
mod iceberg;
mod pruning;
mod reach;
mod records;
mod table;
mod vectors;

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use diffgate_engine::Table;
use diffgate_support::{Error, ErrorKind, OwnWords, Result};
use serde_json::Value as Json;

pub use iceberg::{Catalog, CatalogConfig, Catalogs};
pub use reach::Reach;

use self::columns::Column;
use self::deletes::DeleteFile;
use self::pruning::Bounds;
use self::table::LakeTable;
use self::vectors::Vector;
use crate::omission::{Omissions, Reader};
use crate::{Location, Omitted, Version};

const FOR_A_TIME: &str = "For a time, give `as_of`, or write it as `@2026-12-24T00:00:00Z`";

/// Which of a table's commits to read.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Commit {
    #[default]
    Newest,
    /// So many before that.
    Back(u64),
    /// Delta's version, or Iceberg's snapshot id, branch or tag.
    Named(String),
    AsOf(DateTime<Utc>),
}

/// One version of a lake table, opened.
pub struct Lake {
    pub table: Arc<dyn Table>,
    /// `delta` or `iceberg`.
    pub format: &'static str,
    /// Null for an Iceberg table that has no snapshot yet.
    pub version: Json,
    /// Less those that the filter has ruled out.
    pub files: Vec<Version>,
    /// All that its log has led to.
    pub stores: BTreeSet<String>,
    /// Those of its files.
    pub omissions: Vec<Omitted>,
}

/// What a log says of one version.
struct Snapshot {
    format: &'static str,
    table_id: String,
    version: Json,
    columns: Vec<Column>,
    /// In the table's order.
    files: Vec<Entry>,
    deletes: Vec<DeleteFile>,
}

/// One data file.
#[derive(Default)]
struct Entry {
    /// As the log has it, and so as delete files name it.
    written: String,
    /// Where it is, as a caller would write that.
    path: String,
    /// By their identities, the columns that have one value in all its rows.
    constants: Vec<(String, Json)>,
    /// One for each condition of the filter.
    bounds: Vec<Bounds>,
    vector: Option<Vector>,
    /// These two say which of Iceberg's delete files apply.
    sequence: i64,
    partition: String,
}

impl Lake {
    /// `None` if no such table is there.
    pub fn at(location: &Location, commit: &Commit, reach: Reach) -> Result<Option<Lake>> {
        // A log's paths lead into stores, and uploads lie in none.
        if location.uploads().is_some() {
            return Ok(None);
        }
        let opened = || {
            let snapshot = match delta::snapshot(location, commit, &reach)? {
                None => iceberg::snapshot_at(location, commit, &reach)?,
                delta => delta,
            };
            snapshot.map(|it| Lake::open(it, reach)).transpose()
        };
        opened().map_err(|error| error.at(&location.path))
    }

    /// `name` is the table's namespace and its own name, with dots between.
    pub fn in_a_catalog(
        catalog: &Catalog,
        name: &str,
        commit: &Commit,
        reach: Reach,
    ) -> Result<Lake> {
        let opened = iceberg::snapshot_in(catalog, name, commit, &reach)
            .and_then(|it| Lake::open(it, reach));
        opened.map_err(|error| error.at(format_args!("{name} in the catalog {:?}", catalog.name)))
    }

    fn open(mut snapshot: Snapshot, reach: Reach) -> Result<Lake> {
        pruning::rule_out(&mut snapshot.files, &snapshot.columns, &reach.filter);
        let mut files = data_file::open_all(&snapshot.files, &snapshot.columns, &reach)?;
        deletes::apply(&snapshot, &mut files, &reach)?;
        let mut omissions = Omissions::default();
        for file in &files {
            file.table
                .omissions()
                .into_iter()
                .for_each(|(what, count)| omissions.add(&file.version.path, what, count));
        }
        let (versions, (stores, room)) =
            (files.iter().map(|it| it.version.clone()).collect(), reach.finish());
        let table = Arc::new(LakeTable::new(&snapshot.table_id, snapshot.columns, files, room));
        Ok(Lake {
            table,
            format: snapshot.format,
            version: snapshot.version,
            files: versions,
            stores,
            omissions: omissions.all,
        })
    }
}

impl Entry {
    /// About what it takes in memory.
    fn bytes(&self) -> usize {
        let texts = self.written.len() + self.partition.len() + self.path.len();
        2 * size_of::<Entry>() + 2 * texts + 128 * (self.constants.len() + 2 * self.bounds.len())
    }
}

fn corrupt(what: impl OwnWords) -> Error {
    ErrorKind::SourceUnreadable.error(format_args!("the table's log is corrupt: {what}"))
}

fn unsupported(what: impl OwnWords) -> Error {
    ErrorKind::SourceUnreadable
        .error(format_args!("the table has {what}, which diffgate does not read. Read it through a connection, such as Trino"))
}

fn no_such_version(why: impl OwnWords) -> Error {
    ErrorKind::SourceNotFound.error(why)
}

fn time_in_words(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis)
        .unwrap_or_default()
        .to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}
