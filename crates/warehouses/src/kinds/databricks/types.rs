//! Databricks's types, from their text in a result's manifest.

use arrow_schema::{DataType, Field, TimeUnit};
use diffgate_engine::{MOST_LEVELS, Type, too_deep};
use diffgate_support::Result;

use crate::column::*;

pub(super) const BYTES: &str = "unhex(hex({}))";

pub(super) fn column(native: &str) -> Result<Column> {
    match depth_of(native, ['<', '>']) > MOST_LEVELS {
        true => Err(too_deep("a column")),
        false => Ok(shallow_column(native)),
    }
}

fn shallow_column(native: &str) -> Column {
    let Some(field) = field(native) else {
        return match native.contains('<') {
            // A cast would not tell ["a, b"] from ["a", "b"].
            true => Column::text(&format!("to_json({{}}, {ALL_DIGITS})"), BYTES).unknown(),
            false if native.eq_ignore_ascii_case("variant") => Column::json("to_json({})", BYTES),
            false => Column::text("cast({} as string)", BYTES).unknown(),
        };
    };
    let (column, upper) = (Column::new(field.clone()), native.to_uppercase());
    match column.kind() {
        Type::Text if upper.starts_with("CHAR") => Column::text("rtrim({})", BYTES),
        Type::Text => Column::text("{}", BYTES).plain_text(),
        Type::Integer | Type::Decimal => column.identified(number_family(&field), "{}"),
        Type::Float => column.identified(upper, "{}").in_order_if("not isnan({})"),
        // Maps cannot be compared, and a collation reaches inside.
        Type::List | Type::Struct | Type::Map
            if upper.contains("MAP<") || upper.contains("COLLATE") =>
        {
            column
        }
        Type::List | Type::Struct => column.spelled(native, "{}"),
        Type::Untyped => column,
        _ => column.identified(upper, "{}"),
    }
}

const ALL_DIGITS: &str = "map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX', \
    'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS', 'ignoreNullFields', 'false')";

/// `None` for a type that is not known, at any depth.
fn field(text: &str) -> Option<Field> {
    let text = text.trim();
    let (name, rest) = text.split_at(text.find(['<', '(', ' ']).unwrap_or(text.len()));
    let inner = || items(rest.strip_prefix(['<', '('])?);
    Some(match name.to_uppercase().as_str() {
        "BOOLEAN" => of(DataType::Boolean),
        "TINYINT" | "SMALLINT" | "INT" | "INTEGER" | "BIGINT" => of(DataType::Int64),
        "FLOAT" => of(DataType::Float32),
        "DOUBLE" => of(DataType::Float64),
        "DECIMAL" if !text.ends_with(']') => match inner()?[..] {
            [precision, scale] => {
                of(DataType::Decimal128(precision.parse().ok()?, scale.parse().ok()?))
            }
            _ => return None,
        },
        "STRING" | "VARCHAR" | "CHAR" => of(DataType::Utf8),
        "BINARY" => of(DataType::Binary),
        "DATE" => of(DataType::Date32),
        "TIMESTAMP" => timestamp(true),
        "TIMESTAMP_NTZ" => timestamp(false),
        "INTERVAL"
            if rest.to_uppercase().contains("YEAR") || rest.to_uppercase().contains("MONTH") =>
        {
            written(Type::Interval)
        }
        "INTERVAL" if !rest.is_empty() => of(DataType::Duration(TimeUnit::Microsecond)),
        "VOID" => of(DataType::Null),
        "ARRAY" => list(field(inner()?.first()?)?),
        "MAP" => match inner()?[..] {
            [key, value] => map(field(key)?, field(value)?),
            _ => return None,
        },
        "STRUCT" if rest.starts_with('<') => {
            record(inner()?.into_iter().map(member).collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

/// From `name: TYPE`, where the name may be in backticks.
fn member(text: &str) -> Option<Field> {
    let (name, of_type) = match text.strip_prefix('`') {
        Some(quoted) => quoted.split_once("`:")?,
        None => text.split_once(':')?,
    };
    Some(field(of_type)?.with_name(name.replace("``", "`")))
}

/// What lies between the commas, up to the bracket that closes the one before `text`.
fn items(text: &str) -> Option<Vec<&str>> {
    let (mut items, mut start, mut depth, mut quote) = (Vec::new(), 0, 0, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character, depth) {
            (Some('\''), '\\', _) => _ = characters.next(),
            (Some(open), ..) => quote = Some(open).filter(|&open| open != character),
            (_, '`' | '\'', _) => quote = Some(character),
            (_, '<' | '(', _) => depth += 1,
            (_, '>' | ')', 1..) => depth -= 1,
            (_, ',' | '>' | ')', 0) => {
                items.push(text[start..at].trim());
                start = at + 1;
                if character != ',' {
                    return Some(items);
                }
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The emulator has DuckDB's names, so these are tried nowhere else.
    #[test]
    fn nested_types_are_read_from_their_text() {
        let text = "ARRAY<STRUCT<id: BIGINT NOT NULL, `a, b`: MAP<STRING, DECIMAL(38,2)> COMMENT 'it\\'s x, y>', at: TIMESTAMP_NTZ>>";
        let members = vec![
            of(DataType::Int64).with_name("id"),
            map(of(DataType::Utf8), of(DataType::Decimal128(38, 2))).with_name("a, b"),
            timestamp(false).with_name("at"),
        ];
        assert_eq!(field(text), Some(list(record(members))));
        assert_eq!(shallow_column("VARIANT").kind(), Type::Json);
        assert_eq!(shallow_column("INTERVAL DAY TO SECOND").kind(), Type::Interval);
        for unknown in [
            "ARRAY<VARIANT>",
            "GEOGRAPHY(4326)",
            "STRUCT<",
            "STRUCT<a: INT, b: INT",
            "DECIMAL(x,y)",
        ] {
            assert!(shallow_column(unknown).caveat.is_some(), "{unknown}");
        }
        let deep = format!("{}INT{}", "ARRAY<".repeat(100_000), ">".repeat(100_000));
        assert!(column(&deep).is_err_and(|error| error.to_string().contains("levels deep")));
    }
}
