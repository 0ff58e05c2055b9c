//! Listed rows as JSON, with very long cells cut.

use arrow_array::RecordBatch;
use diffgate_engine::{A, B, Cell, Kind, Rows};
use serde::Serialize;
use serde_json::{Map, Value as Json};
use utoipa::ToSchema;

use super::Layout;

const LONGEST_CELL: usize = 65_536;

/// A removed, added or changed row. What does not apply to it is null.
///
/// Integers and floats are numbers. Integers past 2^53, decimals, NaN and infinities are strings,
/// times are ISO 8601, and binary is hex. CSV cells are strings as written, or null when empty.
#[derive(Debug, Serialize, ToSchema)]
#[schema(examples(json!({
    "row_a": 1, "row_b": 1, "key": {"id": 2},
    "a": {"id": 2, "status": "pending"}, "b": {"id": 2, "status": "shipped"},
    "changed_columns": ["status"], "cell_truncated": false
})))]
pub struct RowItem {
    /// The row's place among A's data rows, from 0, after the filter. Null on a connection, unless
    /// the side has an `order_by`.
    pub row_a: Option<u64>,
    pub row_b: Option<u64>,
    /// In `join`, the key's cells by column name.
    #[schema(value_type = Option<Object>)]
    pub key: Option<Map<String, Json>>,
    /// A's cells by column name.
    #[schema(value_type = Option<Object>)]
    pub a: Option<Map<String, Json>>,
    /// B's cells by column name. A pair of columns goes by A's name.
    #[schema(value_type = Option<Object>)]
    pub b: Option<Map<String, Json>>,
    pub changed_columns: Option<Vec<String>>,
    /// Only if the gate does not count it: `in_flight`, or `accepted` and any reason after a colon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excused: Option<String>,
    /// Whether a cell over 65,536 bytes was cut. It is compared and exported whole.
    pub cell_truncated: bool,
}

impl RowItem {
    pub fn new(layout: &Layout, rows: &Rows, row: usize) -> RowItem {
        let mut cell_truncated = false;
        let [a, b] = [A, B].map(|side| {
            let cells = shown(&rows.sides[side].as_ref()?.batch, row, &mut cell_truncated);
            let names = layout.columns[side].iter().map(|column| column.name.clone());
            Some(names.zip(cells).collect::<Map<_, _>>())
        });
        let key = a.as_ref().or(b.as_ref()).filter(|_| !layout.keys.is_empty()).map(|cells| {
            let cell = |name: &String| (name.clone(), cells.get(name).cloned().unwrap_or_default());
            layout.keys.iter().map(cell).collect()
        });
        let [row_a, row_b] = layout.row_numbers(rows, row);
        let changed_columns =
            (rows.kind == Kind::Changed).then(|| layout.changed_names(&rows.changed_columns[row]));
        let excused = rows.excuses.get(row).cloned();
        RowItem { row_a, row_b, key, a, b, changed_columns, excused, cell_truncated }
    }

    /// About how many bytes of memory the item takes.
    pub fn weight(&self) -> usize {
        fn of(json: &Json) -> usize {
            match json {
                Json::String(text) => size_of::<Json>() + text.len(),
                Json::Array(items) => size_of::<Json>() + items.iter().map(of).sum::<usize>(),
                Json::Object(members) => of_members(members),
                _ => size_of::<Json>(),
            }
        }
        fn of_members(members: &Map<String, Json>) -> usize {
            members.iter().map(|(name, value)| name.len() + of(value)).sum()
        }
        [&self.a, &self.b].into_iter().flatten().map(of_members).sum()
    }
}

/// One row's cells. Sets `was_cut` if any is too long to show whole.
pub(super) fn shown(batch: &RecordBatch, row: usize, was_cut: &mut bool) -> Vec<Json> {
    let cells = (batch.columns().iter().zip(batch.schema_ref().fields()))
        .map(|(array, field)| Cell::at(array, field, row));
    cells
        .map(|cell| match cut(&cell) {
            Some(start) => {
                *was_cut = true;
                Json::String(start)
            }
            None => cell.to_json(),
        })
        .collect()
}

/// The start of a cell's text, if it is too long.
fn cut(cell: &Cell) -> Option<String> {
    let start = |text: &str| {
        (text.len() > LONGEST_CELL).then(|| text[..text.floor_char_boundary(LONGEST_CELL)].into())
    };
    match cell {
        Cell::Binary(bytes) => (bytes.len() > LONGEST_CELL)
            .then(|| Cell::Binary(bytes[..LONGEST_CELL].into()).to_text().into()),
        Cell::Json(document) if document.len() > LONGEST_CELL => match cell.to_json() {
            Json::String(text) => start(&text),
            _ => start(document),
        },
        Cell::Text(_) | Cell::List(_) | Cell::Object(_) => start(&cell.to_text()),
        _ => None,
    }
}
