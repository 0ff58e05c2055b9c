//! A Delta table's columns, and the values of those that it is partitioned by.

use arrow_schema::{DataType, TimeUnit};
use diffgate_support::Result;
use serde_json::Value as Json;

use super::actions::{Metadata, Texts};
use crate::lake::columns::{Column, Shape};
use crate::lake::{corrupt, unsupported};

pub(super) struct Schema {
    /// A column's identity is its name in the files.
    pub columns: Vec<Column>,
    /// The positions of the partition columns.
    partitions: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mapping {
    None,
    ByName,
    ById,
}

impl Schema {
    pub fn new(metadata: &Metadata, may_map_columns: bool) -> Result<Schema> {
        let mode = metadata
            .configuration
            .as_ref()
            .and_then(|it| it.get("delta.columnMapping.mode")?.as_deref());
        let mapping = match mode.filter(|_| may_map_columns).map(str::to_lowercase).as_deref() {
            None | Some("none") => Mapping::None,
            Some("name") => Mapping::ByName,
            Some("id") => Mapping::ById,
            Some(other) => return Err(unsupported(format_args!("the column mapping {other:?}"))),
        };
        let declared: Option<Json> = serde_json::from_str(&metadata.schema_string).ok();
        let mut columns = declared
            .and_then(|it| members(&it, mapping))
            .ok_or_else(|| corrupt("its schema cannot be read"))?;
        let mut partitions = Vec::new();
        for name in metadata.partition_columns.iter().flatten() {
            let at = columns.iter().position(|it| it.name.to_lowercase() == name.to_lowercase());
            let at = at.ok_or_else(|| corrupt("it is partitioned by a column that it lacks"))?;
            // The log's value counts, even if a file has such a column too.
            (columns[at].id, columns[at].stored_names) = (None, Vec::new());
            partitions.push(at);
        }
        Ok(Schema { columns, partitions })
    }

    pub fn constants(&self, values: &Texts) -> Vec<(String, Json)> {
        let constant = |column: &Column| {
            let loosely = || {
                values
                    .iter()
                    .find(|(name, _)| name.eq_ignore_ascii_case(&column.identity))
                    .map(|it| it.1)
            };
            let value = match (
                values.get(&column.identity).or_else(loosely).and_then(Option::as_deref),
                &column.shape,
            ) {
                (None | Some(""), _) => Json::Null,
                (Some(text), Shape::Plain(DataType::Binary)) => hex::encode(text).into(),
                (Some(text), _) => text.into(),
            };
            (column.identity.clone(), value)
        };
        self.partitions.iter().map(|&at| constant(&self.columns[at])).collect()
    }
}

fn members(of_a_struct: &Json, mapping: Mapping) -> Option<Vec<Column>> {
    let member = |field: &Json| {
        let (name, metadata) = (field["name"].as_str()?, &field["metadata"]);
        let stored = match mapping {
            Mapping::None => name,
            Mapping::ByName | Mapping::ById => {
                metadata["delta.columnMapping.physicalName"].as_str()?
            }
        };
        Some(Column {
            identity: stored.to_owned(),
            id: if mapping == Mapping::ById {
                Some(metadata["delta.columnMapping.id"].as_i64()?)
            } else {
                None
            },
            stored_names: vec![stored.to_owned()],
            ..Column::inner(name, shape(&field["type"], mapping)?)
        })
    };
    of_a_struct["fields"].as_array()?.iter().map(member).collect()
}

fn shape(declared: &Json, mapping: Mapping) -> Option<Shape> {
    let inner = |name, member: &str| Some(Column::inner(name, shape(&declared[member], mapping)?));
    Some(match declared.as_str().or(declared["type"].as_str())? {
        "struct" => Shape::Struct(members(declared, mapping)?),
        "array" => Shape::List(inner("item", "elementType")?.into()),
        "map" => Shape::Map([inner("key", "keyType")?, inner("value", "valueType")?].into()),
        "udt" => shape(&declared["sqlType"], mapping)?,
        "boolean" => Shape::Plain(DataType::Boolean),
        "byte" => Shape::Plain(DataType::Int8),
        "short" => Shape::Plain(DataType::Int16),
        "integer" => Shape::Plain(DataType::Int32),
        "long" => Shape::Plain(DataType::Int64),
        "float" => Shape::Plain(DataType::Float32),
        "double" => Shape::Plain(DataType::Float64),
        "string" => Shape::Plain(DataType::Utf8),
        "binary" => Shape::Plain(DataType::Binary),
        "date" => Shape::Plain(DataType::Date32),
        "void" => Shape::Plain(DataType::Null),
        "timestamp" => Shape::timestamp(TimeUnit::Microsecond, true),
        "timestamp_ntz" | "timestampNtz" => Shape::timestamp(TimeUnit::Microsecond, false),
        other => Shape::other(other),
    })
}
