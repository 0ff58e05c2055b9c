//! Which version of a lake table a side is.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;
use utoipa::ToSchema;

/// A Delta table's version, or an Iceberg table's snapshot id, branch or tag. `-1` is the commit before
/// the newest, and so on. A number may be given as a string.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(untagged)]
pub enum TableVersion {
    Number(i64),
    Text(String),
}

impl<'de> Deserialize<'de> for TableVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<TableVersion, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(text) if (1..=1024).contains(&text.len()) => Ok(TableVersion::Text(text)),
            other => other
                .as_i64()
                .map(TableVersion::Number)
                .ok_or_else(|| Error::custom("must be a whole number, or a branch or a tag")),
        }
    }
}
