//! Trino's types, and how each is written in JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, TimeUnit};
use diffgate_engine::{MOST_LEVELS, Type, too_deep};
use diffgate_network::http::parsed;
use diffgate_support::Result;
use serde::{Deserialize, Deserializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::column::*;
use crate::protocols::json::{Raw, as_is, from_base64, lists, read, records, side_by_side, texts};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Signature {
    raw_type: String,
    #[serde(default)]
    arguments: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE", tag = "kind", content = "value")]
enum Argument {
    Long(serde_json::Number),
    Type(#[serde(deserialize_with = "afresh")] Signature),
    #[serde(rename_all = "camelCase")]
    NamedType {
        field_name: Option<Name>,
        #[serde(deserialize_with = "afresh")]
        type_signature: Signature,
    },
    Variable(serde::de::IgnoredAny),
}

#[derive(Deserialize)]
struct Name {
    name: String,
}

/// A level of a type takes several of JSON, whose parser would stop before our own limit.
fn afresh<'de, D: Deserializer<'de>>(json: D) -> Result<Signature, D::Error> {
    serde_json::from_str(<&RawValue>::deserialize(json)?.get()).map_err(serde::de::Error::custom)
}

impl Signature {
    /// `native` is the same type in words, whose parentheses show how deep `json` goes.
    pub fn parse(json: &RawValue, native: &str) -> Result<Signature> {
        // The innermost pair may hold a length or a precision.
        match depth_of(native, ['(', ')']) > MOST_LEVELS + 1 {
            true => Err(too_deep("a column")),
            false => parsed(json.get().as_bytes()),
        }
    }

    pub fn column(&self, native: &str) -> Column {
        let (field, name) = (self.field(), self.name());
        let column = Column::new(field.clone());
        match (&*name, column.kind()) {
            _ if self.has_an_unknown() => column.unknown(),
            ("varchar", _) => Column::text("{}", "{}"),
            ("char", _) => Column::text("rtrim(cast({} as varchar), ' ')", "{}"),
            ("json", _) => Column::json("json_format({})", "{}"),
            // It has NaN, and a decimal beside it would be converted.
            ("number", _) => column,
            (_, Type::Interval) => column.identified(native, "{}"),
            (_, Type::Integer | Type::Decimal) => column.identified(number_family(&field), "{}"),
            // Adding zero turns -0 into 0.
            (_, Type::Float) => column.identified(&*name, &format!("({{}} + {name} '0')")),
            (_, Type::Timestamptz) => {
                column.read_as("at_timezone({}, 'UTC')").identified(name, "{}")
            }
            // A window sorts, and neither maps nor arrays with a NULL can be sorted.
            (_, Type::List | Type::Struct | Type::Map) if self.is_all_json() => {
                column.spelled(native, "json_format(cast({} as json))")
            }
            (_, Type::List | Type::Struct | Type::Map | Type::Untyped) => column,
            _ => column.identified(name, "{}"),
        }
    }

    /// The cells of one column of a page.
    pub fn array(&self, cells: &[Raw]) -> Result<ArrayRef> {
        let inner = self.inner();
        match (&*self.name(), inner.as_slice()) {
            ("array", [item]) => Ok(Arc::new(lists(cells, read, |items| item.array(&items))?)),
            ("row", _) => {
                Ok(Arc::new(records(cells, inner.len(), read, |at, it| inner[at].array(it))?))
            }
            ("map", [key, value]) => {
                let split = |cell| Ok(Vec::from_iter(read::<BTreeMap<String, Raw>>(cell)?));
                let entries = lists(cells, split, |entries| {
                    let keys =
                        Vec::from_iter(entries.iter().map(|(key, _)| to_raw_value(key).ok()));
                    let keys = key.array(&Vec::from_iter(keys.iter().map(Option::as_deref)))?;
                    let values = value.array(&Vec::from_iter(entries.iter().map(|(_, it)| *it)))?;
                    Ok(Arc::new(side_by_side(vec![keys, values], None)?))
                })?;
                Ok(Arc::new(entries))
            }
            ("varbinary", _) => from_base64(cells),
            ("char", _) => texts(cells, |text| Some(text.trim_end_matches(' ').into())),
            ("timestamp with time zone", _) => {
                texts(cells, |it| Some(it.trim_end_matches(" UTC").into()))
            }
            ("interval year to month", _) => texts(cells, years_and_months),
            ("interval day to second", _) => texts(cells, days_and_time),
            _ => texts(cells, as_is),
        }
    }

    fn field(&self) -> Field {
        self.known_field().unwrap_or(of(DataType::Utf8))
    }

    fn known_field(&self) -> Option<Field> {
        let number = |at: usize| match self.arguments.get(at)? {
            Argument::Long(number) => u8::try_from(number.as_u64()?).ok(),
            _ => None,
        };
        Some(match (&*self.name(), self.inner().as_slice()) {
            ("boolean", _) => of(DataType::Boolean),
            ("tinyint" | "smallint" | "integer" | "bigint", _) => of(DataType::Int64),
            ("real", _) => of(DataType::Float32),
            ("double", _) => of(DataType::Float64),
            ("decimal", _) => of(DataType::Decimal128(number(0)?, number(1)?.try_into().ok()?)),
            ("number", _) => written(Type::Decimal),
            ("varchar" | "char", _) => of(DataType::Utf8),
            ("varbinary", _) => of(DataType::Binary),
            ("json", _) => json(),
            ("uuid", _) => uuid(),
            ("date", _) => of(DataType::Date32),
            ("time", _) if number(0) <= Some(9) => of(DataType::Time64(TimeUnit::Nanosecond)),
            ("time", _) => written(Type::Time),
            ("timestamp", _) => written(Type::Timestamp),
            ("timestamp with time zone", _) => written(Type::Timestamptz),
            ("interval year to month" | "interval day to second", _) => written(Type::Interval),
            ("unknown", _) => of(DataType::Null),
            ("array", [item]) => list(item.field()),
            ("map", [key, value]) => map(key.field(), value.field()),
            ("row", inner) => {
                let members =
                    self.arguments.iter().zip(inner).enumerate().map(|(at, member)| match member {
                        (Argument::NamedType { field_name: Some(it), .. }, of) => {
                            of.field().with_name(&it.name)
                        }
                        (_, of) => of.field().with_name(format!("field{at}")),
                    });
                record(members.collect::<Vec<_>>())
            }
            _ => return None,
        })
    }

    /// The fewest digits of a second that a timestamp in it has, at any depth.
    pub fn timestamp_digits(&self) -> Option<u64> {
        match self.arguments.first() {
            Some(Argument::Long(digits)) if self.name().starts_with("timestamp") => digits.as_u64(),
            _ => self.inner().into_iter().filter_map(Signature::timestamp_digits).min(),
        }
    }

    fn has_an_unknown(&self) -> bool {
        self.known_field().is_none() || self.inner().into_iter().any(Signature::has_an_unknown)
    }

    /// Whether JSON has a value for each of its own, at every depth.
    fn is_all_json(&self) -> bool {
        match Type::of(&self.field()) {
            Some(Type::List | Type::Struct | Type::Map) => {
                self.inner().into_iter().all(Signature::is_all_json)
            }
            Some(Type::Boolean | Type::Integer | Type::Decimal | Type::Float) => true,
            _ => self.name() == "varchar",
        }
    }

    /// Intervals have two kinds, whichever fields and digits their types name.
    fn name(&self) -> String {
        match self.raw_type.to_lowercase() {
            name if !name.starts_with("interval") => name,
            name if name.contains("year") || name.contains("month") => {
                "interval year to month".into()
            }
            _ => "interval day to second".into(),
        }
    }

    fn inner(&self) -> Vec<&Signature> {
        let inner = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Type(inner) | Argument::NamedType { type_signature: inner, .. } => {
                Some(inner)
            }
            Argument::Long(_) | Argument::Variable(_) => None,
        });
        inner.collect()
    }
}

/// In `-1-2`, as in `-1 02:03:04.500`, the sign is of the whole.
fn years_and_months(text: &str) -> Option<Cow<'_, str>> {
    let (sign, rest) = text.split_at(usize::from(text.starts_with('-')));
    let (years, months) = rest.split_once('-')?;
    Some(format!("P{sign}{years}Y{sign}{months}M").into())
}

fn days_and_time(text: &str) -> Option<Cow<'_, str>> {
    let (sign, rest) = text.split_at(usize::from(text.starts_with('-')));
    let (days, time) = rest.split_once(' ')?;
    Some(format!("{sign}{days} days {sign}{time}").into())
}
