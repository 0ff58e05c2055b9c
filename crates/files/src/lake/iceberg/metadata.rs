//! A table's metadata file, and the snapshot in it that a request picks.

use std::collections::HashMap;

use diffgate_support::Result;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::lake::{Commit, FOR_A_TIME, corrupt, no_such_version, time_in_words, unsupported};

const NEWEST_FORMAT: u32 = 3;
const MOST_LISTED_REFS: usize = 20;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Metadata {
    format_version: u32,
    pub table_uuid: Option<String>,
    pub location: String,
    /// Version 1 may have only this, and `partition_spec`.
    schema: Option<Json>,
    #[serde(default)]
    schemas: Vec<Json>,
    current_schema_id: Option<i64>,
    partition_spec: Option<Vec<PartitionField>>,
    #[serde(default)]
    partition_specs: Vec<PartitionSpec>,
    pub properties: Option<HashMap<String, Json>>,
    current_snapshot_id: Option<i64>,
    snapshots: Option<Vec<SnapshotEntry>>,
    snapshot_log: Option<Vec<LogEntry>>,
    refs: Option<HashMap<String, Ref>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct PartitionSpec {
    spec_id: i64,
    fields: Vec<PartitionField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct PartitionField {
    /// A transform of several columns has none.
    pub source_id: Option<i64>,
    pub transform: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SnapshotEntry {
    pub snapshot_id: i64,
    parent_snapshot_id: Option<i64>,
    schema_id: Option<i64>,
    pub manifest_list: Option<String>,
    /// In place of that, in version 1.
    pub manifests: Option<Vec<String>>,
    key_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LogEntry {
    snapshot_id: i64,
    timestamp_ms: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Ref {
    snapshot_id: i64,
    r#type: String,
}

impl Metadata {
    pub fn check(&self) -> Result<()> {
        match self.format_version {
            1..=NEWEST_FORMAT => Ok(()),
            version => Err(unsupported(format_args!("the format version {version}"))),
        }
    }

    /// With the schema to read it by. That is the current one for a branch, since a change of schema is no commit.
    pub fn pick(&self, commit: &Commit) -> Result<(Option<&SnapshotEntry>, &Json)> {
        let current = self
            .current_snapshot_id
            .filter(|&id| id != -1)
            .map(|id| self.snapshot(id))
            .transpose()?;
        let (picked, is_a_branch) = match commit {
            Commit::Newest => (current, true),
            Commit::Back(commits) => (Some(self.earlier(current, *commits)?), false),
            Commit::AsOf(time) => (Some(self.snapshot_at(time.timestamp_millis())?), false),
            Commit::Named(name) => {
                match (self.refs.as_ref().and_then(|it| it.get(name)), name.parse()) {
                    (Some(named), _) => {
                        (Some(self.snapshot(named.snapshot_id)?), named.r#type == "branch")
                    }
                    (None, Ok(id)) => (Some(self.snapshot(id)?), false),
                    (None, _) if name == "main" => (current, true),
                    (None, Err(_)) => {
                        let mut known = Vec::from_iter(self.refs.iter().flat_map(|it| it.keys()));
                        known.sort();
                        known.truncate(MOST_LISTED_REFS);
                        return Err(no_such_version(format_args!(
                            "the table has no branch or tag {name:?}. It has {known:?}. {FOR_A_TIME}"
                        )));
                    }
                }
            }
        };
        if picked.is_some_and(|it| it.key_id.is_some()) {
            return Err(unsupported("encrypted files"));
        }
        let schema_id =
            picked.filter(|_| !is_a_branch).and_then(|it| it.schema_id).or(self.current_schema_id);
        let schema = self
            .schemas
            .iter()
            .find(|it| schema_id.is_some() && it["schema-id"].as_i64() == schema_id);
        Ok((picked, schema.or(self.schema.as_ref()).ok_or_else(|| corrupt("a schema is missing"))?))
    }

    /// The newest first.
    pub fn all_schemas(&self) -> impl Iterator<Item = &Json> {
        self.schemas.iter().rev().chain(&self.schema)
    }

    pub fn partition_fields(&self, spec_id: i64) -> Result<&[PartitionField]> {
        let fields =
            self.partition_specs.iter().find(|it| it.spec_id == spec_id).map(|it| &it.fields);
        Ok(fields
            .or(self.partition_spec.as_ref())
            .ok_or_else(|| corrupt("a partition spec is missing"))?)
    }

    fn snapshot(&self, id: i64) -> Result<&SnapshotEntry> {
        let found = self.snapshots.iter().flatten().find(|it| it.snapshot_id == id);
        found.ok_or_else(|| {
            no_such_version(format_args!("the table has no snapshot {id}. It may have expired"))
        })
    }

    /// The log of what has been current knows of a rollback or a replacement, and a snapshot's parent does not.
    fn earlier(&self, current: Option<&SnapshotEntry>, commits: u64) -> Result<&SnapshotEntry> {
        let mut history =
            Vec::from_iter(self.snapshot_log.iter().flatten().map(|it| it.snapshot_id));
        history.dedup();
        let found = match history.last() == current.map(|it| &it.snapshot_id) {
            true => history.into_iter().nth_back(commits as usize),
            false => self.ancestor(current, commits)?,
        };
        self.snapshot(found.ok_or_else(|| {
            no_such_version("the table's history is shorter. Earlier snapshots may have expired, or be known only by their ids")
        })?)
    }

    fn ancestor<'m>(
        &'m self,
        mut of: Option<&'m SnapshotEntry>,
        commits: u64,
    ) -> Result<Option<i64>> {
        // No line is longer, unless it is a loop.
        let longest = self.snapshots.as_ref().map_or(0, Vec::len) as u64;
        for _ in 0..commits.min(longest) {
            of = of.and_then(|it| it.parent_snapshot_id).map(|id| self.snapshot(id)).transpose()?;
        }
        Ok(of.filter(|_| commits < longest).map(|it| it.snapshot_id))
    }

    fn snapshot_at(&self, millis: i64) -> Result<&SnapshotEntry> {
        let log = self.snapshot_log.as_deref().unwrap_or_default();
        match (log.iter().rfind(|it| it.timestamp_ms <= millis), log.first()) {
            (Some(entry), _) => self.snapshot(entry.snapshot_id),
            (None, Some(first)) => Err(no_such_version(format_args!(
                "the table's first snapshot is later, at {}",
                time_in_words(first.timestamp_ms)
            ))),
            (None, None) => Err(no_such_version("the table keeps no log of its snapshots' times")),
        }
    }
}
