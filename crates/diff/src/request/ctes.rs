//! A request to compare two versions of a model, CTE by CTE.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::DiffRequest;

/// Two versions of one SQL or dbt model.
///
/// A job's options are those of a diff. Its `a` and `b` may shape the sides, but name no source.
/// The defaults here are `set`, `distinct` and `differ`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "sql_a": "with paid as (select * from orders where total > 0) select * from paid",
    "sql_b": "with paid as (select * from orders where total > 5) select * from paid",
    "connection": "warehouse",
    "model": {"on": ["id"]}
})))]
pub struct CteRequest {
    /// The earlier version.
    pub sql_a: String,
    /// The later version.
    pub sql_b: String,
    /// Where to run the jobs. Without it, the CTEs are only marked.
    pub connection: Option<String>,
    /// The CTEs to compare, with their options. Default: those marked `changed` or `reads_changed`.
    pub ctes: Option<BTreeMap<String, DiffRequest>>,
    /// The options of the whole model's job.
    pub model: Option<DiffRequest>,
}
