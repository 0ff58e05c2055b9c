//! dbt's `manifest.json`, of which only what tells two states of a project apart is kept.

mod changes;
mod keys;
mod results;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value as Json};

pub use changes::{Edits, ModelChange, NodePair};
pub use results::{Build, RunResults};

/// Those of dbt 1.6 and later.
const VERSIONS: [&str; 3] = ["v10", "v11", "v12"];

/// What every artifact of dbt's starts with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ManifestHeader {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    dbt_schema_version: String,
    invocation_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Manifest {
    metadata: Metadata,
    /// All are by their unique ids.
    nodes: BTreeMap<String, Node>,
    sources: BTreeMap<String, Node>,
    #[serde(default)]
    functions: BTreeMap<String, Node>,
    macros: BTreeMap<String, Macro>,
}

/// A model, a seed, a snapshot, a test, a source or a function.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    resource_type: String,
    name: String,
    package_name: String,
    version: Json,
    /// As the warehouse's SQL names it. An ephemeral model has none.
    pub relation_name: Option<String>,
    raw_code: String,
    language: Option<String>,
    checksum: Checksum,
    contract: Json,
    config: Config,
    /// As it was written, and so the same for every target.
    unrendered_config: Map<String, Json>,
    depends_on: Dependencies,
    meta: Json,
    columns: BTreeMap<String, Column>,
    constraints: Vec<Constraint>,
    /// These two are a test's.
    attached_node: Option<String>,
    test_metadata: Option<Test>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Checksum {
    name: String,
    checksum: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    materialized: Option<String>,
    event_time: Json,
    unique_key: Json,
    meta: Json,
    snapshot_meta_column_names: Json,
    r#where: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependencies {
    nodes: BTreeSet<String>,
    macros: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Column {
    meta: Json,
    constraints: Vec<Constraint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Constraint {
    r#type: String,
    columns: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    name: String,
    kwargs: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Macro {
    name: String,
    macro_sql: String,
    depends_on: Dependencies,
}

impl ManifestHeader {
    /// Says why the file is not read, if it is no manifest of a known version.
    pub fn check(&self) -> Result<(), String> {
        let mut steps = self.metadata.dbt_schema_version.trim_end_matches(".json").rsplit('/');
        let short =
            |step: Option<&str>| String::from_iter(step.unwrap_or_default().chars().take(40));
        match (short(steps.next()), short(steps.next())) {
            (version, kind) if kind == "manifest" && VERSIONS.contains(&&*version) => Ok(()),
            (version, kind) if kind == "manifest" => Err(format!(
                "it is a manifest of the version {version:?}. Only {} are read, which dbt Core writes since 1.6",
                VERSIONS.join(", ")
            )),
            (_, kind) if kind.is_empty() => {
                Err("it is no artifact of dbt's. Name `target/manifest.json`".into())
            }
            (_, kind) => {
                Err(format!("it is dbt's {kind:?}. Name `manifest.json`, which lies beside it"))
            }
        }
    }
}

impl Node {
    /// `None` unless it is written in SQL.
    pub fn sql(&self) -> Option<&str> {
        (self.language.as_deref() == Some("sql")).then_some(&*self.raw_code)
    }

    /// That of a model which a run may build only in part.
    pub fn event_time(&self) -> Option<&str> {
        let is_incremental = self.config.materialized.as_deref() == Some("incremental");
        self.config.event_time.as_str().filter(|_| is_incremental).map(unquoted)
    }

    /// Whether it is a seed of over 1 MiB, of which dbt records only the path.
    pub fn is_unhashed(&self) -> bool {
        self.checksum.name == "path"
    }

    fn is_a_table(&self) -> bool {
        matches!(&*self.resource_type, "model" | "seed" | "snapshot")
    }

    /// As dbt's own selectors have it.
    fn versioned_name(&self) -> String {
        match &self.version {
            Json::Null => self.name.clone(),
            Json::String(version) => format!("{}.v{version}", self.name),
            version => format!("{}.v{version}", self.name),
        }
    }
}

fn unquoted(column: &str) -> &str {
    column.trim().trim_matches(['"', '`'])
}
