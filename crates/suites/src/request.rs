//! A suite as callers write it. The doc comments here are the API's own description.

use std::collections::BTreeMap;

use diffgate_diff::Problem;
use diffgate_diff::request::{Level, UploadIds, object, parse};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use uuid::Uuid;

/// Fields of a diff, each as it was written, so that those of a table can be laid over the shared ones.
pub type Fields = BTreeMap<String, Box<RawValue>>;

/// Two sets of tables, or two states of a dbt project, and the rules by which to compare them.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "a": {"connection": "old"},
    "b": {"connection": "new", "schema": "public"},
    "exclude": ["tmp_*"],
    "options": {"ignore_columns": ["loaded_at"]},
    "tables": {"Invoice": {"name_b": "sales", "on": ["InvoiceId"]}}
})))]
pub struct SuiteRequest {
    /// The earlier or expected tables.
    #[serde(default, deserialize_with = "object")]
    pub a: Option<SuiteSide>,
    /// The later or actual tables.
    #[serde(default, deserialize_with = "object")]
    pub b: Option<SuiteSide>,
    /// In place of `a` and `b`.
    #[serde(default, deserialize_with = "object")]
    pub dbt: Option<DbtStates>,
    /// Patterns such as `dim_*`, of which a table must match one, in any letter case. Default: all
    /// tables, or with `dbt` those that were modified or lie downstream of one.
    pub include: Option<Vec<String>>,
    /// Patterns of which it must match none.
    pub exclude: Option<Vec<String>>,
    /// Fields of a diff, for every table. Their columns are found loosely, and a table may lack one.
    /// `a` and `b` say what to do to each side's tables, and name no source.
    #[schema(value_type = Option<diffgate_diff::DiffRequest>)]
    pub options: Option<Fields>,
    /// By A's name, fields that override those for one table, though none shows what those hide. Two more
    /// are known here: `name_b` names its partner, and `"skip": true` leaves it out.
    #[schema(value_type = Option<BTreeMap<String, Object>>)]
    pub tables: Option<BTreeMap<String, Fields>>,
    #[serde(default, deserialize_with = "object")]
    pub missing: Option<Missing>,
    /// Free text pairs, by which suites can be listed. The tables' jobs have them too.
    pub labels: Option<BTreeMap<String, String>>,
    /// The names of the server's webhooks that are told when the suite ends.
    pub notify: Option<Vec<String>>,
}

/// The tables and views of a `connection`, the tables of an Iceberg `catalog`, or the tables at a `path`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteSide {
    pub connection: Option<String>,
    pub catalog: Option<String>,
    /// A catalog's namespace. On a connection, `SCHEMA` or `CATALOG.SCHEMA`, quoted as in its SQL, and by
    /// default its own.
    pub schema: Option<String>,
    /// A folder, for each file and subfolder in it; a workbook, for its sheets; or a SQLite file.
    pub path: Option<String>,
    /// In place of `path`.
    pub upload: Option<UploadIds>,
}

/// Two manifests, whose relations have been built on one connection.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DbtStates {
    pub connection: String,
    /// Before the change. Its relations are side A.
    pub base: ManifestFile,
    /// After the change.
    pub head: ManifestFile,
}

/// A `manifest.json` of dbt Core 1.6 or later, at a `path` or as an `upload`.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ManifestFile {
    pub path: Option<String>,
    pub upload: Option<Uuid>,
    /// With the head's `upload`, that of the `run_results.json` which lay beside it.
    pub run_results: Option<Uuid>,
}

/// What a table that only one side has does to the verdict.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Missing {
    pub only_in_a: Option<Level>,
    pub only_in_b: Option<Level>,
}

impl SuiteRequest {
    pub fn parse(body: &[u8]) -> Result<SuiteRequest, Problem> {
        parse(body)
    }
}
