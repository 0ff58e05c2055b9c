//! For each pair of columns, a text that both sides can write, and that only equal cells share.

use arrow_schema::DataType;
use diffgate_engine::{A, Annotation, B, ComparedPair, Ground, Rules, SideId, Style, Type};

use super::recipes::Recipe;
use super::salt::{Frame, Salt};
use crate::column::Column;
use crate::relation::Relation;
use crate::sql::fill;

/// How one pair of columns is written.
pub(super) struct Written {
    pub style: Style,
    pub is_key: bool,
    pub empty_is_null: bool,
    /// For each side on a connection.
    pub sql: [Option<CellSql>; 2],
    /// Whether cells that a primary key tells apart may be written alike.
    pub merges_cells: bool,
}

pub(super) struct CellSql {
    pub is_null: String,
    pub text: String,
}

/// A style, and whether all the equal cells of one column get the same text in it.
type Choice = (Style, bool);

impl Written {
    pub fn frame(&self, salt: &Salt) -> Frame {
        salt.frame(matches!(self.style, Style::Text | Style::Json | Style::Hex), self.empty_is_null)
    }
}

/// The error says why there is none.
pub(super) fn choose(
    pair: &ComparedPair,
    relations: [Option<&Relation>; 2],
    rules: &Rules,
) -> Result<Written, String> {
    let name = &pair.name;
    let on = |side: SideId| Some((relations[side]?, pair.columns[side]?));
    let columns = Vec::from_iter([A, B].into_iter().filter_map(on).map(|(it, at)| &it.columns[at]));
    let types = Vec::from_iter(columns.iter().map(|it| it.native.as_str())).join(" and ");
    let is_declared = rules.types.iter().any(|(it, _)| diffgate_engine::loosely_equal(it, name));
    let against = match (columns.len(), is_declared) {
        (1, true) => ", against the type that `types` gives the file's column",
        (1, false) => ", against the file's column",
        _ => "",
    };
    let no_form = || format!("the sides cannot write {name:?} ({types}{against}) in one exact way");

    let kinds = relations.map(|it| it.map(|it| it.source.connection.kind));
    let (style, is_exact) = (common_style(pair.ground, &columns))
        .or_else(|| style_of_one_kind(&columns).filter(|_| kinds[A] == kinds[B]))
        .filter(|_| columns.iter().all(|it| it.identity.is_some()))
        .ok_or_else(no_form)?;
    let has_text = columns.iter().any(|it| it.kind() == Type::Text);
    // A key's rows must share a bucket, or its copies would be miscounted.
    if pair.is_key && !is_exact {
        return Err(format!("rows are matched by {name:?}, and SQL cannot group {types} exactly"));
    } else if pair.is_key && pair.is_folded && has_text {
        return Err(format!("rows are matched by {name:?} under `ignore_case` or `ignore_spaces`"));
    }

    let sql = |side: SideId| {
        let Some((relation, at)) = on(side) else { return Ok(None) };
        let connection = &relation.source.connection;
        let recipe = (connection.dialect.recipe).ok_or_else(no_form)?;
        let text = in_sql(style, &relation.columns[at], recipe).ok_or_else(no_form)?;
        let is_null = format!("({}) is null", relation.read_of(at));
        Ok::<_, String>(Some(CellSql { is_null, text: relation.sql_of(at, &text) }))
    };
    Ok(Written {
        style,
        is_key: pair.is_key,
        empty_is_null: rules.null_equals_empty
            && !matches!(pair.ground, Ground::None | Ground::Other),
        sql: [sql(A)?, sql(B)?],
        merges_cells: pair.ground == Ground::Uuid && has_text,
    })
}

/// `columns` are those on connections. The engine can write a file's in any style.
fn common_style(ground: Ground, columns: &[&Column]) -> Option<Choice> {
    use Type::*;
    let all = |types: &[Type]| columns.iter().all(|it| types.contains(&it.kind()));
    let has_a_double = columns.iter().any(|it| it.field.data_type() == &DataType::Float64);
    Some(match ground {
        Ground::Number if all(&[Integer, Decimal, Boolean]) => (Style::Number, true),
        Ground::Double if all(&[Float]) => (Style::FloatBits, true),
        // Among singles, a double is 0.1 by its own bits and also by those of the single.
        Ground::Single if all(&[Float]) => (Style::FloatBits, !has_a_double),
        // A float has a shortest decimal, and an exact one.
        Ground::Single | Ground::Double if all(&[Integer, Decimal]) => (Style::Number, false),
        Ground::Instant if all(&[Date]) => (Style::Date, true),
        Ground::Instant if all(&[Date, Timestamp, Timestamptz]) => (Style::Timestamp, true),
        Ground::Time if all(&[Time]) => (Style::Time, true),
        Ground::Text if all(&[Text]) => (Style::Text, true),
        Ground::Binary if all(&[Binary]) => (Style::Hex, true),
        Ground::Uuid if all(&[Uuid, Text]) => (Style::Hex, true),
        Ground::None if all(&[Uuid, Binary]) => (Style::Hex, true),
        Ground::Json if all(&[Json, Text]) => (Style::Json, false),
        _ => return None,
    })
}

/// Two warehouses of one kind print an interval or a nested cell alike, if its type is the same.
fn style_of_one_kind(columns: &[&Column]) -> Option<Choice> {
    let [a, b] = columns else { return None };
    let (of_a, of_b) = (a.identity.as_ref()?, b.identity.as_ref()?);
    let is_alike = of_a.family == of_b.family && a.field.data_type() == b.field.data_type();
    (is_alike && matches!(a.kind(), Type::Interval | Type::List | Type::Struct | Type::Map))
        .then_some((Style::Text, of_a.is_exact))
}

/// With `{}` for the column, which is not NULL.
fn in_sql(style: Style, column: &Column, recipe: &Recipe) -> Option<String> {
    let of_the_read = |template: &str| fill(template, &column.read);
    Some(match (column.kind(), style) {
        // MySQL's can hold 2.
        (Type::Boolean, _) if Annotation::of(&column.field).is_none() => {
            of_the_read("case when {} then '1' else '0' end")
        }
        (Type::Boolean | Type::Integer, _) => of_the_read(recipe.integer),
        (Type::Decimal, _) => of_the_read(recipe.decimal),
        (Type::Float, _) => of_the_read(&recipe.float.bits()),
        (Type::Date, Style::Timestamp) => {
            let date = of_the_read(recipe.date);
            // MySQL's zero date is not the midnight of one.
            let is_a_day = column.in_order.unwrap_or("true");
            format!("concat({date}, case when {is_a_day} then ' 00:00:00' else '' end)")
        }
        (Type::Date, _) => of_the_read(recipe.date),
        (Type::Timestamp, _) => of_the_read(recipe.timestamp),
        (Type::Timestamptz, _) => of_the_read(recipe.timestamptz),
        (Type::Time, _) => of_the_read(recipe.time),
        (Type::Binary, _) => of_the_read(recipe.bytes),
        (Type::Uuid, _) => format!("replace({}, '-', '')", of_the_read(recipe.uuid)),
        // Only what the engine reads as a UUID becomes 32 hex digits.
        (Type::Text, Style::Hex) => fill(
            "lower(case when {} like '________-____-____-____-____________' \
             then replace({}, '-', '') else {} end)",
            &of_the_read(recipe.text),
        ),
        (Type::Text | Type::Json, _) => of_the_read(recipe.text),
        _ => fill(recipe.identity?, &column.identity.as_ref()?.sql),
    })
}
