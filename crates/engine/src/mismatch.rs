//! Whether two columns have the same type, at every depth, and if not, how to say so.

use arrow_schema::{Field, FieldRef};
use serde_json::{Map, Value as Json};

use crate::pairing::partners_by_name;
use crate::types::children;
use crate::{A, Annotation, B, SideId, Type};

/// Of a struct's fields that differ, those that are named.
const MOST_FIELDS: usize = 3;
const LONGEST_PARAMETERS: usize = 120;

/// Each side's type in words, if the two differ. Of a nested type, only what differs is spelled
/// out, as in `struct<x: integer>` against `struct<x: text>`.
pub(crate) fn between(a: &Field, b: &Field) -> Option<[String; 2]> {
    let types = [Type::of(a)?, Type::of(b)?];
    if types.contains(&Type::Untyped) {
        return None;
    } else if types[A] != types[B] {
        return Some(types.map(|it| it.to_string()));
    } else if let Some(extensions) = between_extensions(a, b) {
        return Some(extensions.map(|it| format!("{} ({it})", types[A])));
    } else if a.data_type() == b.data_type() {
        return None;
    }
    let (of_a, of_b) = (children(a.data_type()), children(b.data_type()));
    let inside = match types[A] {
        Type::Struct => between_structs([of_a, of_b]),
        _ => between_items([of_a, of_b]),
    };
    Some(inside?.map(|inside| format!("{}<{inside}>", types[A])))
}

/// A list's item, or a map's key and value.
fn between_items([a, b]: [&[FieldRef]; 2]) -> Option<[String; 2]> {
    let found = Vec::from_iter(a.iter().zip(b).map(|(a, b)| between(a, b)));
    let words = |side: SideId| {
        let items = found.iter().zip([a, b][side]).map(|(found, field)| match found {
            Some(words) => words[side].clone(),
            None => name_of_type(field),
        });
        Vec::from_iter(items).join(", ")
    };
    found.iter().any(Option::is_some).then(|| [words(A), words(B)])
}

fn between_structs(fields: [&[FieldRef]; 2]) -> Option<[String; 2]> {
    let mut differing: [Vec<String>; 2] = Default::default();
    for positions in partners_by_name(fields) {
        let pair = [A, B].map(|side| positions[side].map(|at| &*fields[side][at]));
        let types = match pair {
            [Some(a), Some(b)] => between(a, b).map_or([None, None], |words| words.map(Some)),
            single => single.map(|field| field.map(name_of_type)),
        };
        for (side, (field, words)) in pair.into_iter().zip(types).enumerate() {
            differing[side].extend(field.zip(words).map(|(it, of)| format!("{}: {of}", it.name())));
        }
    }
    let listed = |mut fields: Vec<String>| {
        if fields.is_empty() || fields.len() > MOST_FIELDS {
            fields.truncate(MOST_FIELDS);
            fields.push("...".into());
        }
        fields.join(", ")
    };
    differing.iter().any(|it| !it.is_empty()).then(|| differing.map(listed))
}

fn name_of_type(field: &Field) -> String {
    Type::of(field).unwrap_or(Type::Untyped).to_string()
}

/// Each side's extension type, if both declare one and the names or the parameters differ.
///
/// Such a type says what the values mean: a period's frequency, or a geometry's coordinates.
pub fn between_extensions(a: &Field, b: &Field) -> Option<[String; 2]> {
    let ((name_a, of_a), (name_b, of_b)) = (extension(a)?, extension(b)?);
    if name_a != name_b {
        return Some([name_a, name_b].map(str::to_owned));
    }
    let words = |own: &Map<String, Json>, other: &Map<String, Json>| {
        let differing = own.iter().filter(|(name, value)| other.get(*name) != Some(value));
        let text = String::from_iter(differing.map(|(name, value)| format!(" {name}={value}")));
        format!("{name_a}{}", &text[..text.floor_char_boundary(LONGEST_PARAMETERS)])
    };
    (of_a != of_b).then(|| [words(&of_a, &of_b), words(&of_b, &of_a)])
}

/// The name and the parameters. A [`Annotation`] is left out, since it is a [`Type`] already.
fn extension(field: &Field) -> Option<(&str, Map<String, Json>)> {
    let name = field.extension_type_name().filter(|_| Annotation::of(field).is_none())?;
    let written = field.extension_type_metadata().unwrap_or_default();
    let mut parameters = match serde_json::from_str(written) {
        Ok(parameters) => parameters,
        Err(_) if written.is_empty() => Map::new(),
        Err(_) => Map::from_iter([("metadata".into(), written.into())]),
    };
    // Writers differ in whether they spell out a parameter that is not set.
    parameters.retain(|_, value| !value.is_null());
    Some((name, parameters))
}
