//! A result with its first rows. They are read as they are serialized, so none pile up in memory.

use std::cell::Cell;
use std::rc::Rc;

use diffgate_engine::{A, B, Kind, Rows, SideId};
use diffgate_support::Result;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use utoipa::ToSchema;

use super::{Column, DiffResult, Layout, rows};
use crate::request::Mode;

/// The rows that a diff listed, wherever they are kept.
pub trait Listing {
    fn count(&self, kind: Kind) -> u64;

    /// The first `count` rows of a kind, or a few more.
    fn first(&self, kind: Kind, count: u64) -> Box<dyn Iterator<Item = Result<Rows>> + '_>;
}

impl Listing for Vec<Rows> {
    fn count(&self, kind: Kind) -> u64 {
        self.iter().filter(|rows| rows.kind == kind).map(|rows| rows.count() as u64).sum()
    }

    fn first(&self, kind: Kind, _: u64) -> Box<dyn Iterator<Item = Result<Rows>> + '_> {
        Box::new(self.iter().filter(move |rows| rows.kind == kind).cloned().map(Ok))
    }
}

/// A result, and the first stored rows of each kind. Unchanged rows are never returned.
#[derive(Serialize, ToSchema)]
pub struct FullResult<'a> {
    #[serde(flatten)]
    result: &'a DiffResult,
    only_in_a: TablePayload<'a>,
    only_in_b: TablePayload<'a>,
    /// In `join` and `ordered`: the changed rows as they are in A.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_a: Option<TablePayload<'a>>,
    /// The same rows as they are in B.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_b: Option<TablePayload<'a>>,
    /// The same rows' places and changed columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Change>>)]
    changed: Option<Lazy<'a, Change>>,
}

/// Rows of one side.
#[derive(Serialize, ToSchema)]
struct TablePayload<'a> {
    schema: &'a [Column],
    /// Cells are written as in `RowItem`.
    #[schema(value_type = Vec<Vec<Value>>)]
    rows: Lazy<'a, Vec<Json>>,
    /// With `accept` or `in_flight`: for each row, why it is excused, as in `RowItem`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Option<String>>>)]
    excused: Option<Lazy<'a, Option<String>>>,
    /// The rows returned.
    row_count: u64,
    /// The exact count.
    total_rows_available: u64,
    /// Whether those two differ.
    truncated: bool,
    /// Whether a cell over 65,536 bytes was cut.
    // Set while `rows` is written, so it must come after it.
    #[schema(value_type = bool)]
    #[serde(serialize_with = "flag")]
    cell_truncated: Rc<Cell<bool>>,
}

/// Where a changed row is on each side, from 0 and after the filter, and what changed in it.
#[derive(Serialize, ToSchema)]
struct Change {
    row_a: Option<u64>,
    row_b: Option<u64>,
    changed_columns: Vec<String>,
}

impl<'a> FullResult<'a> {
    /// With at most `most_rows` of each kind.
    pub fn new(
        result: &'a DiffResult,
        layout: &'a Layout,
        listing: &'a dyn Listing,
        most_rows: u64,
    ) -> FullResult<'a> {
        let count = |kind| listing.count(kind).min(most_rows);
        let table = |kind, side: SideId| {
            let cell_truncated = Rc::new(Cell::new(false));
            let any_cut = cell_truncated.clone();
            let item = Box::new(move |rows: &Rows, row| {
                let mut was_cut = any_cut.get();
                let side = rows.sides[side].as_ref();
                let cells = side.map(|side| rows::shown(&side.batch, row, &mut was_cut));
                any_cut.set(was_cut);
                cells.unwrap_or_default()
            });
            let excuse = Box::new(|rows: &Rows, row: usize| rows.excuses.get(row).cloned());
            let has_excuses = layout.excused.is_some();
            TablePayload {
                excused: has_excuses.then(|| Lazy {
                    listing,
                    kind,
                    count: count(kind),
                    item: excuse,
                }),
                schema: &layout.columns[side],
                rows: Lazy { listing, kind, count: count(kind), item },
                row_count: count(kind),
                total_rows_available: result.totals.count(kind),
                truncated: count(kind) < result.totals.count(kind),
                cell_truncated,
            }
        };
        let change = Box::new(|rows: &Rows, row: usize| {
            let [row_a, row_b] = layout.row_numbers(rows, row);
            Change {
                row_a,
                row_b,
                changed_columns: layout.changed_names(&rows.changed_columns[row]),
            }
        });
        let (kind, pairs_rows) =
            (Kind::Changed, matches!(result.totals.mode, Mode::Join | Mode::Ordered));
        FullResult {
            result,
            only_in_a: table(Kind::OnlyInA, A),
            only_in_b: table(Kind::OnlyInB, B),
            changed_a: pairs_rows.then(|| table(kind, A)),
            changed_b: pairs_rows.then(|| table(kind, B)),
            changed: pairs_rows.then(|| Lazy { listing, kind, count: count(kind), item: change }),
        }
    }
}

type MakeItem<'a, T> = Box<dyn Fn(&Rows, usize) -> T + 'a>;

/// An array with one item for each of the first `count` rows.
struct Lazy<'a, T> {
    listing: &'a dyn Listing,
    kind: Kind,
    count: u64,
    item: MakeItem<'a, T>,
}

impl<T: Serialize> Serialize for Lazy<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut array = serializer.serialize_seq(None)?;
        let mut due = self.count as usize;
        for rows in self.listing.first(self.kind, self.count) {
            let rows = rows.map_err(S::Error::custom)?;
            for row in 0..rows.count().min(due) {
                array.serialize_element(&(self.item)(&rows, row))?;
                due -= 1;
            }
        }
        array.end()
    }
}

fn flag<S: Serializer>(flag: &Rc<Cell<bool>>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(flag.get())
}
