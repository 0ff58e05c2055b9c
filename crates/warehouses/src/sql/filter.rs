//! A filter's condition as SQL, where that passes exactly the rows that the engine would pass.

use arrow_schema::DataType;
use bigdecimal::{BigDecimal, ToPrimitive};
use chrono::{DateTime, Datelike, NaiveTime};
use diffgate_engine::{Annotation, Cell, Operator, Test, Type};

use super::{Dialect, fill};
use crate::column::Column;

/// Some warehouses take no longer list.
const MOST_OPERANDS: usize = 10_000;

/// `None` leaves the condition to the engine.
pub(crate) fn condition(
    dialect: &Dialect,
    column: &Column,
    test: &Test,
    empty_is_null: bool,
) -> Option<String> {
    if !dialect.is_known {
        return None;
    }
    let (read, kind) = (dialect.on(column, &column.read), column.kind());
    let bytes = || fill(dialect.bytes, &read);
    let text_literal =
        |text: &str| fill(dialect.bytes_literal, &Cell::Binary(text.as_bytes().into()).to_text());
    let is_there = match kind {
        Type::Text if empty_is_null => {
            format!("coalesce({} <> {}, false)", bytes(), text_literal(""))
        }
        Type::Binary if empty_is_null => return None,
        _ => format!("({read}) is not null"),
    };
    let is_by_order = match test.operator {
        Operator::IsNull => return Some(format!("not ({is_there})")),
        Operator::NotNull => return Some(is_there),
        Operator::NotIn if test.operands.is_empty() => return Some(is_there),
        _ if test.operands.len() > MOST_OPERANDS => return None,
        Operator::Equal | Operator::NotEqual | Operator::In | Operator::NotIn => false,
        _ => true,
    };
    let compare = |subject: &str, spell: &dyn Fn(&Cell) -> Option<String>| {
        let literals = test.operands.iter().map(|operand| spell(operand.as_ref()?));
        let literals = literals.collect::<Option<Vec<_>>>()?.join(", ");
        Some(match sign(test.operator) {
            Some(sign) => format!("{subject} {sign} {literals}"),
            None if literals.is_empty() => "1 = 0".to_owned(),
            None if test.operator == Operator::NotIn => format!("{subject} not in ({literals})"),
            None => format!("{subject} in ({literals})"),
        })
    };

    let mut all = Vec::new();
    match kind {
        Type::Text => {
            all.push(compare(&bytes(), &|text| Some(text_literal(&text.to_text())))?);
            all.extend(empty_is_null.then_some(is_there));
            // Any collation finds at least the same bytes, and can use an index to.
            if column.is_plain_text && matches!(test.operator, Operator::Equal | Operator::In) {
                all.extend(compare(&dialect.on(column, "{}"), &harmless));
            }
        }
        Type::Boolean | Type::Uuid if is_by_order => return None,
        Type::Float => all.push(compare(&read, &|it| literal(dialect, column, it))?),
        _ => {
            let subject = dialect.on(column, &column.identity.as_ref()?.sql);
            all.push(compare(&subject, &|it| literal(dialect, column, it))?);
        }
    }
    all.extend(column.in_order.filter(|_| is_by_order).map(|it| dialect.on(column, it)));
    Some(all.join(" and "))
}

fn sign(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::Equal => "=",
        Operator::NotEqual => "<>",
        Operator::Less => "<",
        Operator::LessOrEqual => "<=",
        Operator::Greater => ">",
        Operator::GreaterOrEqual => ">=",
        Operator::In | Operator::NotIn | Operator::IsNull | Operator::NotNull => return None,
    })
}

/// Text that needs no escape in any dialect, character set or session mode.
fn harmless(text: &Cell) -> Option<String> {
    let text = text.to_text();
    let is_harmless = |it: char| it.is_ascii_alphanumeric() || " _-.,:/@+=".contains(it);
    text.chars().all(is_harmless).then(|| format!("'{text}'"))
}

/// `None` for a value that the column's type does not hold, which a warehouse may round.
fn literal(dialect: &Dialect, column: &Column, operand: &Cell) -> Option<String> {
    match (column.kind(), operand) {
        (Type::Boolean, Cell::Boolean(value)) => Some(value.to_string()),
        (Type::Integer | Type::Decimal, Cell::Number(number)) => exact(dialect, column, number),
        (Type::Float, Cell::Number(number)) if column.field.data_type() == &DataType::Float64 => {
            let shortest = format!("{:e}", number.to_string().parse::<f64>().ok()?);
            (shortest.parse::<BigDecimal>().ok()? == *number)
                .then(|| fill(dialect.double_literal, &shortest))
        }
        (Type::Uuid, Cell::Binary(bytes)) => {
            Some(format!("uuid '{}'", uuid::Uuid::from_slice(bytes).ok()?))
        }
        (kind, Cell::Timestamp { nanos, .. }) if nanos % 1000 == 0 => {
            let time = DateTime::from_timestamp_micros((nanos / 1000).try_into().ok()?)?;
            let time = Some(time.naive_utc()).filter(|it| (1..=9999).contains(&it.year()))?;
            let template = match kind {
                Type::Date if time.time() == NaiveTime::MIN => {
                    return Some(format!("date '{}'", time.date()));
                }
                Type::Timestamp => dialect.timestamp_literals[0],
                Type::Timestamptz => dialect.timestamp_literals[1],
                _ => return None,
            };
            Some(fill(template, &time.to_string()))
        }
        _ => None,
    }
}

fn exact(dialect: &Dialect, column: &Column, number: &BigDecimal) -> Option<String> {
    let number = number.normalized();
    let (places, whole) = match *column.field.data_type() {
        DataType::Decimal128(precision, scale) => {
            (scale.into(), i64::from(precision) - i64::from(scale))
        }
        // What the narrowest of those columns holds, which is BigQuery's NUMERIC.
        _ if Annotation::of(&column.field) == Some(Annotation::Written(Type::Decimal)) => (9, 29),
        _ => (0, 20),
    };
    let (digits, scale) = (number.digits() as i64, number.fractional_digit_count());
    // Past 37 digits, a literal may be read as a float.
    if scale > places || digits - scale > whole || digits.max(scale).max(digits - scale) > 37 {
        return None;
    }
    Some(match number.to_i64() {
        Some(integer) if scale <= 0 => integer.to_string(),
        _ => fill(dialect.decimal_literal, &number.to_plain_string()),
    })
}
