//! A table's columns as its log declares them, and how each is found in a file.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, FixedSizeBinaryArray, Int64Array, StringArray, new_null_array,
};
use arrow_schema::{DataType, Field, Fields, TimeUnit};
use diffgate_engine::Annotation;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde_json::Value as Json;

use super::conform::{converted, retagged};
use crate::cast_exactly;

/// A column, or a part of one.
#[derive(Debug, Clone)]
pub(super) struct Column {
    pub name: String,
    /// It stays when the column is renamed, and goes when it is dropped.
    pub identity: String,
    /// What finds it in a file that has field ids, and what finds it in any other.
    pub id: Option<i64>,
    pub stored_names: Vec<String>,
    pub shape: Shape,
    /// Its value in a file that lacks it.
    pub default: Json,
}

#[derive(Debug, Clone)]
pub(super) enum Shape {
    Plain(DataType),
    Uuid,
    List(Box<Column>),
    Map(Box<[Column; 2]>),
    Struct(Vec<Column>),
    /// A type that fails the job if it is read, by its name.
    Unread(String),
}

impl Shape {
    pub fn timestamp(unit: TimeUnit, is_zoned: bool) -> Shape {
        Shape::Plain(DataType::Timestamp(unit, is_zoned.then(|| "UTC".into())))
    }

    /// For a type that is none of the format's own: `decimal(p, s)`, which both formats spell alike.
    pub fn other(name: &str) -> Shape {
        let decimal = || {
            let (precision, scale) =
                name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let (precision, scale): (u8, i8) =
                (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            ((1..=38).contains(&precision) && scale <= precision as i8)
                .then_some(DataType::Decimal128(precision, scale))
        };
        decimal().map_or_else(|| Shape::Unread(name.chars().take(40).collect()), Shape::Plain)
    }
}

impl Column {
    /// An item of a list, or a key or a value of a map, which is found by its place.
    pub fn inner(name: &str, shape: Shape) -> Column {
        Column {
            name: name.into(),
            identity: String::new(),
            id: None,
            stored_names: Vec::new(),
            shape,
            default: Json::Null,
        }
    }

    /// As the Parquet reader gives a whole column of this type, so that most need no cast.
    pub fn field(&self) -> Field {
        let field = self.inner_field();
        match field.data_type() {
            DataType::Utf8 => field.with_data_type(DataType::Utf8View),
            DataType::Binary => field.with_data_type(DataType::BinaryView),
            _ => field,
        }
    }

    fn inner_field(&self) -> Field {
        let of = |data_type| Field::new(&self.name, data_type, true);
        match &self.shape {
            Shape::Plain(data_type) => of(data_type.clone()),
            Shape::Uuid => Annotation::Uuid.put_on(of(DataType::FixedSizeBinary(16))),
            Shape::List(item) => of(DataType::List(item.inner_field().into())),
            Shape::Map(entry) => {
                let [key, value] = entry.each_ref().map(Column::inner_field);
                Field::new_map(&self.name, "entries", key.with_nullable(false), value, false, true)
            }
            Shape::Struct(members) => {
                of(DataType::Struct(members.iter().map(Column::inner_field).collect()))
            }
            Shape::Unread(_) => of(DataType::Binary),
        }
    }

    /// The same for two columns just if they give the same cells of any one file.
    pub fn signature(&self) -> String {
        format!("{:?}", Column { name: String::new(), ..self.clone() })
    }

    /// One cell of `to`, which must be its own type or hold it. Bytes are in hex, and a time may be a count.
    pub fn literal(&self, value: &Json, to: &DataType) -> Option<ArrayRef> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let bytes = || hex::decode(text.replace('-', "")).ok();
        match (&self.shape, value.as_i64()) {
            _ if value.is_null() => Some(new_null_array(to, 1)),
            (Shape::Uuid, _) => converted(
                &(Arc::new(FixedSizeBinaryArray::try_from_iter(bytes().into_iter()).ok()?) as _),
                to,
            ),
            (Shape::Plain(DataType::Binary), _) => {
                converted(&(Arc::new(BinaryArray::from_iter_values([bytes()?])) as _), to)
            }
            (Shape::Plain(_), count) => {
                let given: ArrayRef = match count.filter(|_| to.is_temporal()) {
                    Some(count) => Arc::new(Int64Array::from(vec![count])),
                    None => Arc::new(StringArray::from(vec![text])),
                };
                match to {
                    DataType::Timestamp(unit, _) => {
                        retagged(&cast_exactly(&given, &DataType::Timestamp(*unit, None)).ok()?, to)
                    }
                    _ => cast_exactly(&given, to).ok(),
                }
            }
            _ => None,
        }
    }
}

/// The columns of a file, or the members of one of its structs.
pub(super) struct Stored<'f> {
    by_id: HashMap<i64, usize>,
    fields: &'f Fields,
    by_name: HashMap<&'f str, usize>,
}

impl<'f> Stored<'f> {
    pub fn new(fields: &'f Fields) -> Stored<'f> {
        let id_of = |field: &Field| field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok();
        let numbered = || fields.iter().enumerate().rev();
        Stored {
            by_id: numbered().filter_map(|(at, it)| Some((id_of(it)?, at))).collect(),
            by_name: numbered().map(|(at, it)| (it.name().as_str(), at)).collect(),
            fields,
        }
    }

    pub fn position_of(&self, column: &Column) -> Option<usize> {
        match column.id {
            Some(id) if !self.by_id.is_empty() => self.by_id.get(&id).copied(),
            Some(_) => {
                column.stored_names.iter().find_map(|name| self.by_name.get(&**name).copied())
            }
            // Delta's names are blind to case.
            None => column.stored_names.first().and_then(|name| {
                let loosely =
                    || self.fields.iter().position(|it| it.name().eq_ignore_ascii_case(name));
                self.by_name.get(&**name).copied().or_else(loosely)
            }),
        }
    }

    /// If so, every one of them would read as NULL.
    pub fn cannot_tell(&self, columns: &[Column]) -> bool {
        let is_nameless = |it: &Column| it.id.is_some() && it.stored_names.is_empty();
        self.by_id.is_empty()
            && !self.fields.is_empty()
            && !columns.is_empty()
            && columns.iter().all(is_nameless)
    }
}
