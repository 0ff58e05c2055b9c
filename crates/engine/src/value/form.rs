//! The common ground of two columns: the one type that the cells of both are brought to.

use arrow_schema::{DataType, Field};

use super::canonical::Value;
use super::float::Width;
use crate::pairing::partners_by_name;
use crate::types::{Annotation, children, plain, scale_of};
use crate::{A, Type};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Form {
    /// Each cell is what its own type makes it, and text is only text.
    Own,
    /// As `Own`, but an untyped JSON cell is the text that it is written as.
    Text,
    /// Text is the number, date, time or boolean that it spells, or, with `json`, the structure.
    Spelled {
        json: bool,
    },
    /// Exact numbers. `scale` changes no value: it lets the kernels skip stripping zeros.
    Exact {
        scale: u8,
    },
    /// A number that spells a float of this width is that float.
    Float(Width),
    Boolean,
    Instant,
    Time,
    /// With `fixed_days`, a day is 24 hours, because one column cannot tell them apart.
    Interval {
        fixed_days: bool,
    },
    Binary,
    Uuid,
    Json,
    List(Box<Form>),
    Struct(Vec<Member>),
    Map(Box<[Form; 2]>),
}

/// A field that both structs have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Member {
    /// On each side. They may differ in letter case and outer spaces.
    pub names: [String; 2],
    pub form: Form,
}

impl Form {
    pub fn between(a: &Field, b: &Field) -> Form {
        use Type::*;
        let (Some(type_a), Some(type_b)) = (Type::of(a), Type::of(b)) else { return Form::Own };
        let storage = [plain(a.data_type()), plain(b.data_type())];
        match (type_a, type_b) {
            (Untyped, Untyped) => match [a, b].map(Annotation::of) {
                [Some(Annotation::LooseText), Some(Annotation::LooseText)] => {
                    Form::Spelled { json: false }
                }
                [Some(Annotation::LooseJson), Some(Annotation::LooseJson)] => Form::Own,
                [Some(_), Some(_)] => Form::Spelled { json: true },
                _ => Form::Text,
            },
            (Text | Untyped, Text | Untyped) => Form::Text,
            (Text | Untyped | Json, Text | Untyped | Json) => Form::Json,
            (Text | Untyped | Json, _) => Form::reading_as(b),
            (_, Text | Untyped | Json) => Form::reading_as(a),
            (Boolean, Boolean) => Form::Boolean,
            (Integer | Decimal | Float | Boolean, Integer | Decimal | Float | Boolean) => {
                let scale = storage.map(scale_of).into_iter().fold(0, i8::max) as u8;
                storage
                    .into_iter()
                    .filter_map(width)
                    .min()
                    .map_or(Form::Exact { scale }, Form::Float)
            }
            (Date | Timestamp | Timestamptz, Date | Timestamp | Timestamptz) => Form::Instant,
            (Time, Time) => Form::Time,
            (Uuid, Uuid) => Form::Uuid,
            (Interval, Interval) => Form::Interval {
                fixed_days: storage.iter().any(|it| matches!(it, DataType::Duration(_))),
            },
            (List, List) | (Struct, Struct) | (Map, Map) => {
                Form::between_nested(storage, Form::between)
            }
            _ => Form::Own,
        }
    }

    /// The form under which text is read as `field`'s type.
    pub fn reading_as(field: &Field) -> Form {
        match Type::of(field) {
            Some(Type::Binary) => Form::Binary,
            Some(Type::List | Type::Struct | Type::Map) => {
                Form::between_nested([plain(field.data_type()); 2], |it, _| Form::reading_as(it))
            }
            _ => Form::between(field, field),
        }
    }

    /// `inner` gives the form of each pair of children.
    fn between_nested(storage: [&DataType; 2], inner: fn(&Field, &Field) -> Form) -> Form {
        let [a, b] = storage.map(children);
        match storage[0] {
            DataType::Struct(_) => {
                let members = partners_by_name([a, b]).into_iter().filter_map(|[in_a, in_b]| {
                    let (a, b) = (&a[in_a?], &b[in_b?]);
                    let names = [a, b].map(|field| field.name().clone());
                    Some(Member { names, form: inner(a, b) })
                });
                Form::Struct(members.collect())
            }
            DataType::Map(..) => Form::Map(Box::new([0, 1].map(|at| inner(&a[at], &b[at])))),
            _ => Form::List(Box::new(inner(&a[0], &b[0]))),
        }
    }

    pub fn scale(&self) -> u32 {
        match self {
            Form::Exact { scale } => (*scale).into(),
            _ => 0,
        }
    }

    /// That of what a list holds.
    pub fn of_items(&self) -> &Form {
        if let Form::List(item) = self { item } else { &Form::Own }
    }

    /// That of an object's names, or a map's keys.
    pub fn of_keys(&self) -> &Form {
        if let Form::Map(forms) = self { &forms[0] } else { &Form::Own }
    }

    /// That of the value under a key, given the key's `name` if it is text.
    pub fn of_member(&self, name: Option<&str>) -> &Form {
        match self {
            Form::Map(forms) => &forms[1],
            _ => name.and_then(|name| self.member(name)).map_or(&Form::Own, |it| &it.form),
        }
    }

    /// The name under which a struct's field is compared: a pair of fields goes by A's.
    pub fn compared_name(&self, name: &str) -> Option<&str> {
        self.member(name).map(|member| member.names[A].as_str())
    }

    /// The fields that both structs have, by the names under which they are compared.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&str, &Form)> {
        let members = if let Form::Struct(members) = self { &members[..] } else { &[] };
        members.iter().map(|member| (member.names[A].as_str(), &member.form))
    }

    fn member(&self, name: &str) -> Option<&Member> {
        let Form::Struct(members) = self else { return None };
        members.iter().find(|member| member.names.iter().any(|it| it == name))
    }

    /// Whether a typed column under this form could hold `value`.
    pub fn admits(&self, value: &Value) -> bool {
        match self {
            Form::Own | Form::Text | Form::Spelled { .. } => true,
            Form::Exact { .. } | Form::Float(_) => value.is_numeric() || *value == Value::NaN,
            Form::Boolean => matches!(value, Value::Boolean(_)),
            Form::Instant => matches!(value, Value::Instant(_)),
            Form::Time => matches!(value, Value::Time(_)),
            Form::Interval { .. } => matches!(value, Value::Interval(_)),
            Form::Binary | Form::Uuid => matches!(value, Value::Binary(_)),
            Form::Json => !matches!(value, Value::Malformed(_)),
            Form::List(_) => matches!(value, Value::List(_)),
            Form::Struct(_) | Form::Map(_) => matches!(value, Value::Object(_)),
        }
    }

    /// Whether text may be read as a JSON document.
    pub fn reads_json(&self) -> bool {
        use Form::*;
        matches!(self, Json | List(_) | Struct(_) | Map(_) | Spelled { json: true })
    }

    /// Whether a column's day order or decimal mark bears on how text is read.
    pub fn heeds_notation(&self) -> bool {
        matches!(self, Form::Spelled { .. } | Form::Exact { .. } | Form::Float(_) | Form::Instant)
    }
}

fn width(data_type: &DataType) -> Option<Width> {
    match data_type {
        DataType::Float16 => Some(Width::Half),
        DataType::Float32 => Some(Width::Single),
        DataType::Float64 => Some(Width::Double),
        _ => None,
    }
}
