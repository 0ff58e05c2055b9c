//! Spelling a repair's column so that a loader reads it as the diff did.

use std::sync::Arc;

use arrow_array::StringArray;
use arrow_schema::DataType;
use diffgate_engine::{Annotation, Cell, Notation, Type, plainly_spelled};

use super::ExportFormat;
use super::export::{Column, own_column};

pub(super) struct Loading {
    /// The column's type in its own side, and in the side that it is loaded into.
    pub from: Type,
    pub to: Type,
    pub notation: Option<Notation>,
    pub format: ExportFormat,
}

pub(super) fn for_loading(
    column: Column,
    Loading { from, to, notation, format }: Loading,
) -> Column {
    use Type::*;
    let is_in_lines = !matches!(format, ExportFormat::Parquet);
    // A database takes no `3.0` for an integer, and drops an offset that its type has no room for.
    let is_respelled = match (from, to) {
        (Untyped | Text, Integer | Decimal | Float | Date | Timestamp | Timestamptz) => true,
        (Float | Decimal, Integer) => is_in_lines,
        _ => notation.is_some(),
    };
    let holds_bytes = |of: &DataType| {
        matches!(of, DataType::Binary | DataType::LargeBinary | DataType::BinaryView)
    };
    match column.0.data_type() {
        _ if is_respelled => as_text(&column, |cell| {
            let text = cell.to_text();
            plainly_spelled(&text, notation.unwrap_or_default())
                .unwrap_or_else(|| text.into_owned())
        }),
        // As a string, a document would be loaded as that string.
        _ if is_in_lines && to.is_nested() && Type::of(&column.0) == Some(Text) => {
            (Annotation::Json.put_on(column.0), column.1)
        }
        _ if is_in_lines && from == Binary => {
            as_text(&column, |cell| with_marked_bytes(cell).to_text().into_owned())
        }
        DataType::List(item) if is_in_lines && holds_bytes(item.data_type()) => {
            let (field, array) =
                as_text(&column, |cell| with_marked_bytes(cell).to_json().to_string());
            (Annotation::Json.put_on(field), array)
        }
        _ => column,
    }
}

/// A loader would take bare hex for the bytes themselves.
fn with_marked_bytes<'a>(cell: &Cell<'a>) -> Cell<'a> {
    match cell {
        Cell::Binary(_) => Cell::Text(format!("\\x{}", cell.to_text()).into()),
        Cell::List(items) => Cell::List(items.iter().map(with_marked_bytes).collect()),
        other => other.clone(),
    }
}

pub(super) fn as_text((field, array): &Column, spell: impl Fn(&Cell) -> String) -> Column {
    let cells = (0..array.len()).map(|row| match Cell::at(array, field, row) {
        Cell::Null => None,
        Cell::Json(json) if json.starts_with('"') => {
            serde_json::from_str(json).ok().map(Cell::Text)
        }
        cell => Some(cell),
    });
    let texts = StringArray::from_iter(cells.map(|cell| cell.as_ref().map(&spell)));
    own_column("", Arc::new(texts), true)
}
