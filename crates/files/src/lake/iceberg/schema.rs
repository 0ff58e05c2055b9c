//! An Iceberg table's columns. A column's identity is its field id.

use arrow_schema::{DataType, TimeUnit};
use diffgate_support::Result;
use serde_json::Value as Json;

use super::metadata::Metadata;
use crate::lake::columns::{Column, Shape};
use crate::lake::corrupt;

pub(super) fn columns(schema: &Json, metadata: &Metadata) -> Result<Vec<Column>> {
    let mapping =
        metadata.properties.as_ref().and_then(|it| it.get("schema.name-mapping.default")?.as_str());
    let mapping = mapping
        .map(serde_json::from_str)
        .transpose()
        .map_err(|_| corrupt("its name mapping cannot be read"))?;
    members(schema, &mapping.unwrap_or_default())
        .ok_or_else(|| corrupt("its schema cannot be read"))
}

/// The column that holds the field `id`, with nothing else in it. The field may have been dropped since.
pub(super) fn narrowed_to(id: i64, current: &[Column], metadata: &Metadata) -> Result<Column> {
    fn find(id: i64, columns: &[Column]) -> Option<Column> {
        columns.iter().find_map(|column| match &column.shape {
            _ if column.id == Some(id) => Some(column.clone()),
            Shape::Struct(members) => {
                Some(Column { shape: Shape::Struct(vec![find(id, members)?]), ..column.clone() })
            }
            _ => None,
        })
    }
    let earlier =
        || metadata.all_schemas().find_map(|schema| find(id, &columns(schema, metadata).ok()?));
    find(id, current)
        .or_else(earlier)
        .ok_or_else(|| corrupt("rows are deleted by a column that no schema has"))
}

/// `mapping` is the list that gives the struct's fields their names in files with no ids.
fn members(of_a_struct: &Json, mapping: &Json) -> Option<Vec<Column>> {
    let member = |field: &Json| {
        let id = field["id"].as_i64()?;
        let mapped = entry_for(id, mapping);
        let names = mapped["names"].as_array().into_iter().flatten();
        Some(Column {
            name: field["name"].as_str()?.to_owned(),
            identity: id.to_string(),
            id: Some(id),
            stored_names: names.filter_map(|it| it.as_str().map(str::to_owned)).collect(),
            shape: shape(&field["type"], &mapped["fields"])?,
            default: field["initial-default"].clone(),
        })
    };
    of_a_struct["fields"].as_array()?.iter().map(member).collect()
}

fn entry_for(id: i64, mapping: &Json) -> &Json {
    mapping.as_array().into_iter().flatten().find(|it| it["field-id"] == id).unwrap_or(&Json::Null)
}

fn shape(declared: &Json, mapping: &Json) -> Option<Shape> {
    let inner = |name, member: &str| {
        let mapped = entry_for(declared[format!("{member}-id")].as_i64()?, mapping);
        Some(Column::inner(name, shape(&declared[member], &mapped["fields"])?))
    };
    Some(match declared.as_str().or(declared["type"].as_str())? {
        "struct" => Shape::Struct(members(declared, mapping)?),
        "list" => Shape::List(inner("item", "element")?.into()),
        "map" => Shape::Map([inner("key", "key")?, inner("value", "value")?].into()),
        "boolean" => Shape::Plain(DataType::Boolean),
        "int" => Shape::Plain(DataType::Int32),
        "long" => Shape::Plain(DataType::Int64),
        "float" => Shape::Plain(DataType::Float32),
        "double" => Shape::Plain(DataType::Float64),
        "string" => Shape::Plain(DataType::Utf8),
        "uuid" => Shape::Uuid,
        "date" => Shape::Plain(DataType::Date32),
        "time" => Shape::Plain(DataType::Time64(TimeUnit::Microsecond)),
        "unknown" => Shape::Plain(DataType::Null),
        "timestamp" => Shape::timestamp(TimeUnit::Microsecond, false),
        "timestamptz" => Shape::timestamp(TimeUnit::Microsecond, true),
        "timestamp_ns" => Shape::timestamp(TimeUnit::Nanosecond, false),
        "timestamptz_ns" => Shape::timestamp(TimeUnit::Nanosecond, true),
        name if ["binary", "fixed[", "geometry", "geography"]
            .iter()
            .any(|it| name.starts_with(it)) =>
        {
            Shape::Plain(DataType::Binary)
        }
        other => Shape::other(other),
    })
}
