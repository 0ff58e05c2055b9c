//! How the declarations of two tables differ.
//!
//! A limit that someone has written, as in `varchar(40)`, counts whenever it differs. One that only
//! comes with a type counts where B holds less, since each database has other types to choose from.

use std::collections::{HashMap, HashSet};

use diffgate_engine::{A, B, Definition, SchemaDiff};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use utoipa::ToSchema;

/// One way in which a pair of columns is declared differently.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DeclaredMismatch {
    pub name: String,
    /// - `length`, `precision` or `scale`: a number, or null for no limit.
    /// - `range`: two types, of which B's holds fewer integers.
    /// - `nullable` or `primary_key`: a boolean.
    pub property: String,
    pub a: Json,
    pub b: Json,
}

/// How much a type holds.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Size {
    Length(Option<i64>),
    Decimal {
        precision: Option<i64>,
        scale: Option<i64>,
    },
    Integers {
        least: i128,
        most: i128,
    },
    /// Of the mantissa.
    FloatBits(i64),
    /// Of a second.
    TimeDigits(i64),
}

impl DeclaredMismatch {
    /// For the pairs that are not ignored.
    pub(crate) fn between(
        definitions: [&Definition; 2],
        schema: &SchemaDiff,
    ) -> Vec<DeclaredMismatch> {
        let columns = definitions
            .map(|it| HashMap::<_, _>::from_iter(it.columns.iter().map(|it| (&it.name, it))));
        let compared = schema
            .common
            .iter()
            .map(|it| &it.0)
            .chain(schema.type_mismatches.iter().map(|it| &it.0));
        let (compared, mut found) = (HashSet::<_>::from_iter(compared), Vec::new());
        for pair in schema.paired_names.iter().filter(|pair| compared.contains(&pair[A])) {
            let [Some(a), Some(b)] = [A, B].map(|side| columns[side].get(&pair[side])) else {
                continue;
            };
            let is_in_the_key = [A, B]
                .map(|side| Some(definitions[side].primary_key.as_ref()?.contains(&pair[side])));
            let mut properties = sizes(&a.sql_type, &b.sql_type);
            properties.push(("nullable", [a, b].map(|it| json!(it.is_nullable))));
            if let [Some(a), Some(b)] = is_in_the_key {
                properties.push(("primary_key", [json!(a), json!(b)]));
            }
            found.extend(properties.into_iter().filter(|(_, [a, b])| a != b).map(
                |(property, [a, b])| DeclaredMismatch {
                    name: pair[A].clone(),
                    property: property.into(),
                    a,
                    b,
                },
            ));
        }
        found
    }

    /// Such as `length 40 in A, 20 in B`.
    pub fn in_words(&self) -> String {
        let side = |is_a: bool| if is_a { "A" } else { "B" };
        let shown = |value: &Json| match value {
            Json::Null => "unlimited".to_owned(),
            Json::String(text) => text.clone(),
            number => number.to_string(),
        };
        match (&*self.property, self.a.as_bool()) {
            ("nullable", Some(in_a)) => format!("NOT NULL only in {}", side(!in_a)),
            ("primary_key", Some(in_a)) => format!("in the primary key only in {}", side(in_a)),
            (property, _) => format!("{property} {} in A, {} in B", shown(&self.a), shown(&self.b)),
        }
    }
}

/// The properties of two types that are to be set against each other.
fn sizes(a: &str, b: &str) -> Vec<(&'static str, [Json; 2])> {
    use Size::*;
    let Some(both) = Size::of(a).zip(Size::of(b)) else { return Vec::new() };
    match both {
        (Length(a), Length(b)) => vec![("length", [json!(a), json!(b)])],
        (Decimal { precision: p, scale: s }, Decimal { precision: q, scale: t }) => {
            vec![("precision", [json!(p), json!(q)]), ("scale", [json!(s), json!(t)])]
        }
        (FloatBits(a), FloatBits(b)) | (TimeDigits(a), TimeDigits(b)) if b < a => {
            vec![("precision", [json!(a), json!(b)])]
        }
        (of_a, of_b) => match of_a.integers().zip(of_b.integers()) {
            Some((of_a, of_b)) if of_b.0 > of_a.0 || of_b.1 < of_a.1 => {
                vec![("range", [json!(a), json!(b)])]
            }
            _ => Vec::new(),
        },
    }
}

impl Size {
    fn of(sql_type: &str) -> Option<Size> {
        let text = Some(sql_type.to_lowercase()).filter(|it| !it.contains(['[', '<']))?;
        let limits = text.split(['(', ')']).nth(1).unwrap_or_default().split(',');
        let mut limits = limits.map_while(|it| it.trim().parse::<i64>().ok());
        let (first, name) = (limits.next(), text.split(['(', ' ']).next()?);
        let integers = |bits: u32| match name.starts_with('u') || text.contains("unsigned") {
            true => Size::Integers { least: 0, most: i128::MAX >> 127_u32.saturating_sub(bits) },
            false => {
                Size::Integers { least: i128::MIN >> (128 - bits), most: i128::MAX >> (128 - bits) }
            }
        };
        Some(match name {
            "char" | "character" | "nchar" | "nvarchar" | "varchar" | "bpchar" | "string"
            | "binary" | "varbinary" | "bytes" => Size::Length(first),
            "tinytext" | "tinyblob" => Size::Length(Some(255)),
            _ if name.ends_with("text") || name.ends_with("blob") || name == "bytea" => {
                Size::Length(None)
            }
            "decimal" | "numeric" | "number" | "bignumeric" => {
                Size::Decimal { precision: first, scale: first.map(|_| limits.next().unwrap_or(0)) }
            }
            "tinyint" | "utinyint" => integers(8),
            "smallint" | "usmallint" => integers(16),
            "mediumint" => integers(24),
            "int" | "integer" | "uinteger" => integers(32),
            "bigint" | "ubigint" | "int64" => integers(64),
            "hugeint" | "uhugeint" => integers(128),
            "real" | "float" => Size::FloatBits(24),
            "double" | "float64" => Size::FloatBits(53),
            _ if name.starts_with("time") || name == "datetime" => {
                Size::TimeDigits(first.unwrap_or(6))
            }
            _ => return None,
        })
    }

    /// The least and the greatest, of a type that holds only integers.
    fn integers(self) -> Option<(i128, i128)> {
        match self {
            Size::Integers { least, most } => Some((least, most)),
            Size::Decimal { precision: Some(digits), scale: Some(0) } => {
                let most = 10_i128.saturating_pow(digits.try_into().ok()?) - 1;
                Some((-most, most))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_limits_must_agree_and_others_must_not_shrink() {
        let cases = [
            ("varchar(40)", "character varying(40)", json!([])),
            ("NVARCHAR(40)", "character varying(20)", json!([["length", 40, 20]])),
            ("varchar(40)", "text", json!([["length", 40, null]])),
            ("longtext", "STRING", json!([])),
            ("decimal(10,2)", "NUMBER(12, 3)", json!([["precision", 10, 12], ["scale", 2, 3]])),
            ("numeric(10)", "decimal(10,0)", json!([])),
            ("int(11)", "integer", json!([])),
            ("int(11)", "NUMBER(38,0)", json!([])),
            ("tinyint(1)", "boolean", json!([])),
            ("int(10) unsigned", "bigint", json!([])),
            ("int(10) unsigned", "integer", json!([["range", "int(10) unsigned", "integer"]])),
            ("smallint", "USMALLINT", json!([["range", "smallint", "USMALLINT"]])),
            ("datetime(0)", "timestamp without time zone", json!([])),
            ("datetime(6)", "timestamp(3) with time zone", json!([["precision", 6, 3]])),
            ("double precision", "real", json!([["precision", 53, 24]])),
            ("integer[]", "smallint[]", json!([])),
            ("", "integer", json!([])),
        ];
        for (a, b, wanted) in cases {
            let found = sizes(a, b).into_iter().filter(|(_, [a, b])| a != b);
            assert_eq!(
                Json::from_iter(found.map(|(name, [a, b])| json!([name, a, b]))),
                wanted,
                "{a}, {b}"
            );
        }
    }
}
