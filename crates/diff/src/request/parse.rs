//! From a body's bytes to a request, with serde's complaints put in a caller's terms.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_path_to_error::Segment;

use super::{CteRequest, DiffRequest};
use crate::problem::pointer_step;
use crate::{Code, Problem};

/// A complaint quotes what the caller wrote, which may be megabytes.
const LONGEST_COMPLAINT: usize = 1000;

impl DiffRequest {
    pub fn parse(body: &[u8]) -> Result<DiffRequest, Problem> {
        parse(body)
    }
}

impl CteRequest {
    pub fn parse(body: &[u8]) -> Result<CteRequest, Problem> {
        parse(body)
    }
}

/// Any body that is one JSON object.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let malformed = |why: &dyn fmt::Display| {
        Code::MalformedRequest.problem(format!("the body must be JSON in UTF-8: {why}"))
    };
    let text = str::from_utf8(body).map_err(|error| malformed(&error))?;
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| malformed(&error))?;
    if !text.trim_start().starts_with('{') {
        return Err(Problem::field("", "the body must be a JSON object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
        .map_err(|error| explain(&error))
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> Problem {
    let pointer: String = (error.path().iter())
        .filter_map(|segment| match segment {
            Segment::Seq { index } => Some(format!("/{index}")),
            Segment::Map { key } => Some(format!("/{}", pointer_step(shortened(key)))),
            Segment::Enum { .. } | Segment::Unknown => None,
        })
        .collect();
    let complaint = error.inner().to_string();
    let complaint = complaint.rsplit_once(" at line ").map_or(&*complaint, |(start, _)| start);

    let unknown = |what| complaint.strip_prefix(what)?.rsplit_once("`, expected ");
    let detail = match (unknown("unknown field `"), unknown("unknown variant `")) {
        (Some((name, known)), _) => suggest("field", name, known),
        (_, Some((name, known))) => suggest("value", name, known),
        _ => in_json_terms(shortened(complaint)),
    };
    Problem::field(pointer, detail)
}

/// `known` is serde's list of names, each in backticks.
fn suggest(what: &str, name: &str, known: &str) -> String {
    let name = shortened(name);
    let likeness = |known: &str| strsim::jaro_winkler(&name.to_lowercase(), known);
    let names = known.split('`').skip(1).step_by(2);
    match names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.8 => {
            format!("unknown {what} `{name}`. Did you mean `{nearest}`?")
        }
        _ => format!("unknown {what} `{name}`. Use {known}"),
    }
}

fn in_json_terms(complaint: &str) -> String {
    let Some((found, expected)) = complaint.rsplit_once(", expected ") else {
        return match complaint {
            "expected value" => "must be a string".to_owned(),
            "invalid number" => "must be a whole number, 0 or more".to_owned(),
            other => other.to_owned(),
        };
    };
    let expected = match expected {
        "a sequence" => "an array",
        "u64" => "a whole number, 0 or more",
        "a JSON number" => "a number",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        other => other,
    };
    let found = match found.split_once(": ").map_or(found, |(_, found)| found) {
        "sequence" => "an array",
        "map" => "an object",
        other => other,
    };
    format!("must be {expected}, not {found}")
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_COMPLAINT)]
}

/// Reads a struct from an object only. Left to itself, serde also takes an array of its fields.
pub fn object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    struct Object<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<T> {
        type Value = Option<T>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str(r#"an object such as {"path": "orders.csv"} or {"connection": "dw", "table": "orders"}"#)
        }

        fn visit_unit<E>(self) -> Result<Option<T>, E> {
            Ok(None)
        }

        fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Option<T>, M::Error> {
            T::deserialize(MapAccessDeserializer::new(map)).map(Some)
        }
    }

    deserializer.deserialize_any(Object(PhantomData))
}
