//! The actions in one file of a log, which is JSON lines or Parquet.

use std::collections::HashMap;
use std::io::BufReader;

use diffgate_engine::Table;
use diffgate_support::Result;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::lake::records::each_record;
use crate::object::{Object, Stream};
use crate::parquet::ParquetTable;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Action {
    pub add: Option<Add>,
    pub remove: Option<Removal>,
    pub meta_data: Option<Metadata>,
    pub protocol: Option<Protocol>,
    pub sidecar: Option<Sidecar>,
    pub commit_info: Option<CommitInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    pub path: String,
    pub partition_values: Option<Texts>,
    pub modification_time: Option<i64>,
    pub deletion_vector: Option<Descriptor>,
    pub stats: Option<String>,
    #[serde(rename = "stats_parsed")]
    pub stats_parsed: Option<Json>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Removal {
    pub path: String,
    pub deletion_vector: Option<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    pub offset: Option<u64>,
    pub cardinality: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    pub id: String,
    /// Delta Live Tables make their first commit with none.
    #[serde(default)]
    pub schema_string: String,
    pub partition_columns: Option<Vec<String>>,
    pub configuration: Option<Texts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Protocol {
    pub min_reader_version: u32,
    pub reader_features: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Sidecar {
    pub path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CommitInfo {
    pub in_commit_timestamp: Option<i64>,
}

pub(super) type Texts = HashMap<String, Option<String>>;

/// What is read of a checkpoint.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Table,
    Files,
    FilesWithStatistics,
}

impl Part {
    /// The kinds of action, and their members. A checkpoint's removals are only kept for a vacuum.
    fn names(self) -> (&'static [&'static str], &'static [&'static str]) {
        const OF_FILES: [&str; 6] = [
            "path",
            "partitionValues",
            "modificationTime",
            "deletionVector",
            "stats",
            "stats_parsed",
        ];
        match self {
            Part::Table => (
                &["metaData", "protocol"],
                &[
                    "id",
                    "schemaString",
                    "partitionColumns",
                    "configuration",
                    "minReaderVersion",
                    "readerFeatures",
                ],
            ),
            Part::Files => (&["add", "sidecar"], &OF_FILES[..4]),
            Part::FilesWithStatistics => (&["add", "sidecar"], &OF_FILES),
        }
    }
}

impl Descriptor {
    pub fn id(&self) -> String {
        format!("{}{}@{:?}", self.storage_type, self.path_or_inline_dv, self.offset)
    }
}

pub(super) fn read(
    object: &Object,
    part: Part,
    each: &mut dyn FnMut(Action) -> Result<()>,
) -> Result<()> {
    if object.path.ends_with(".json") {
        let mut actions =
            serde_json::Deserializer::from_reader(BufReader::new(Stream::new(object, 0)))
                .into_iter();
        while let Some(action) = object.decode("it as a Delta log", || {
            actions.next().transpose().map_err(crate::document::with_its_cause)
        })? {
            each(action)?;
        }
        return Ok(());
    }
    let (table, (kinds, members)) = (ParquetTable::open(object.clone())?, part.names());
    let schema = table.schema();
    let wanted =
        schema.fields().iter().enumerate().filter(|(_, it)| kinds.contains(&it.name().as_str()));
    let (columns, fields): (Vec<_>, Vec<_>) = wanted.map(|(at, field)| (at, &**field)).unzip();
    let parsed =
        |record| object.decode("it as a checkpoint", || Ok(serde_json::from_value(record)?));
    for part in 0..table.parts() {
        for batch in table.read(part, &columns, None)? {
            object.workspace.watch().check()?;
            each_record(&fields, &batch?, members, |record| each(parsed(record)?))?;
        }
    }
    Ok(())
}
