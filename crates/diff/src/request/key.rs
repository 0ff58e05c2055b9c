//! How a request gives its key.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, OneOfBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum On {
    Columns(Vec<String>),
    Auto,
}

impl Serialize for On {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            On::Columns(names) => names.serialize(serializer),
            On::Auto => serializer.serialize_str("auto"),
        }
    }
}

impl<'de> Deserialize<'de> for On {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<On, D::Error> {
        struct EitherForm;

        impl<'de> Visitor<'de> for EitherForm {
            type Value = On;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("an array")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<On, E> {
                let refusal = || E::invalid_type(Unexpected::Str(text), &self);
                (text == "auto").then_some(On::Auto).ok_or_else(refusal)
            }

            fn visit_seq<S: SeqAccess<'de>>(self, names: S) -> Result<On, S::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(names)).map(On::Columns)
            }
        }

        deserializer.deserialize_any(EitherForm)
    }
}

impl ToSchema for On {}

impl PartialSchema for On {
    fn schema() -> RefOr<Schema> {
        let text = || ObjectBuilder::new().schema_type(Type::String);
        let about = "The key columns, or `auto` for the fewest, at most four, that are unique and \
            not NULL on every row of both sides. Of several, it takes those that match the most rows.";
        OneOfBuilder::new()
            .item(ArrayBuilder::new().items(text()))
            .item(text().enum_values(Some(["auto"])))
            .description(Some(about))
            .into()
    }
}
