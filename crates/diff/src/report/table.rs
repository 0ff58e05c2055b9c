//! Rows and cells as HTML, for the report and for the dashboard.

use std::collections::HashSet;

use diffgate_engine::{A, B, Kind};
use maud::{Markup, html};
use serde_json::{Map, Value as Json};

use super::cells::{Change, Run, Shown, written};
use crate::result::RowItem;
use crate::{DiffResult, Layout};

/// A longer one can be opened.
const LONGEST_CELL: usize = 160;

/// Some stored rows of one kind.
pub struct RowTable<'a> {
    pub result: &'a DiffResult,
    pub layout: &'a Layout,
    pub kind: Kind,
    pub rows: &'a [RowItem],
    /// The column that the rows were picked by.
    pub first: Option<&'a str>,
}

impl RowTable<'_> {
    pub fn html(&self) -> Markup {
        let (names, is_key) = (self.names(), |name: &String| self.layout.keys.contains(name));
        let has_excuses = self.rows.iter().any(|row| row.excused.is_some());
        // Any other pair of cells that has not changed is one value, however each side spells it.
        let strict = self.result.columns.iter().filter(|it| it.within_tolerance_count == 0);
        let strict =
            HashSet::<&String>::from_iter(strict.map(|it| &it.name).chain(&self.layout.keys));
        html! {
            table.rows {
                thead { tr {
                    th.number scope="col" { "row" }
                    @for &name in &names { th.key[is_key(name)] scope="col" { (text(name)) } }
                    @if has_excuses { th scope="col" { "excused" } }
                } }
                tbody { @for row in self.rows { tr.excused[row.excused.is_some()] {
                    td.number { @if let Some(number) = row.row_a.or(row.row_b) { (number) } }
                    @for &name in &names {
                        @let [a, b] = [&row.a, &row.b].map(|side| cell_of(side, name));
                        @if row.changed_columns.iter().flatten().any(|it| it == name) {
                            td.changed { (changed([a, b])) (whole([a, b])) }
                        } @else if !strict.contains(name) && a.zip(b).is_some_and(|(a, b)| written(a) != written(b)) {
                            td.overlooked title="This difference does not count: it is tolerated or ignored" {
                                (apart([a, b], " ≈ ")) (whole([a, b]))
                            }
                        } @else {
                            td.key[is_key(name)] { (cell(a.or(b))) (whole([a.or(b)])) }
                        }
                    }
                    @if has_excuses { td.excused { @if let Some(why) = &row.excused { (text(why)) } } }
                } } }
            }
        }
    }

    /// In a wide table, the key and what has changed must not lie off the screen.
    fn names(&self) -> Vec<&String> {
        let sides = [A, B].into_iter().filter(|&side| self.kind.has(side));
        let (mut names, mut seen) = (
            Vec::from_iter(sides.flat_map(|side| &self.layout.columns[side]).map(|it| &it.name)),
            HashSet::new(),
        );
        names.retain(|&name| seen.insert(name));
        let changed =
            HashSet::<_>::from_iter(self.rows.iter().flat_map(|it| &it.changed_columns).flatten());
        names.sort_by_cached_key(|&name| {
            (!self.layout.keys.contains(name), self.first != Some(name), !changed.contains(name))
        });
        names
    }
}

fn cell_of<'r>(side: &'r Option<Map<String, Json>>, name: &str) -> Option<&'r Json> {
    side.as_ref()?.get(name)
}

pub(super) fn changed(cells: [Option<&Json>; 2]) -> Markup {
    let ([a, b], code_points) = told_apart(cells);
    html! { del { (a) } " → " ins { (b) } @if let Some(points) = code_points { " " small { (points) } } }
}

fn apart(cells: [Option<&Json>; 2], between: &str) -> Markup {
    let ([a, b], _) = told_apart(cells);
    html! { (a) (between) (b) }
}

fn told_apart(cells: [Option<&Json>; 2]) -> ([Markup; 2], Option<String>) {
    match cells.map(|cell| cell.filter(|it| !it.is_null())) {
        [Some(a), Some(b)] => {
            let change = Change::new([a, b]);
            (change.shown(LONGEST_CELL).map(|it| runs(&it)), change.code_points())
        }
        _ => (cells.map(cell), None),
    }
}

/// For cells that have been cut.
fn whole<const N: usize>(cells: [Option<&Json>; N]) -> Markup {
    let texts = Vec::from_iter(cells.into_iter().flatten().map(written));
    html! {
        @if texts.iter().any(|text| text.chars().nth(LONGEST_CELL).is_some()) {
            details.whole { summary { "Show all" } @for text in &texts { p { (runs(&Shown::start_of(text, usize::MAX))) } } }
        }
    }
}

pub(super) fn cell(value: Option<&Json>) -> Markup {
    match value {
        None => html! { i.absent { "no column" } },
        Some(Json::Null) => html! { i.null { "NULL" } },
        Some(other) => text(&written(other)),
    }
}

pub(super) fn text(text: &str) -> Markup {
    runs(&Shown::start_of(text, LONGEST_CELL))
}

/// Each cell has its own direction, so that Arabic or Hebrew cannot turn an arrow beside it around.
fn runs(Shown(runs): &Shown) -> Markup {
    let spaces = |run: &str| html! { @if !run.is_empty() { span.spaces { (run) } } };
    let run = |at: usize, Run { text, is_spelled_out }: &Run| {
        let rest = if at == 0 { text.trim_start() } else { text };
        let core = if at + 1 == runs.len() { rest.trim_end() } else { rest };
        html! {
            @if *is_spelled_out { span.unseen dir="ltr" { (text) } }
            @else { (spaces(&text[..text.len() - rest.len()])) (core) (spaces(&rest[core.len()..])) }
        }
    };
    html! {
        @if runs.is_empty() { i.empty { "empty" } }
        @else { bdi { @for (at, it) in runs.iter().enumerate() { (run(at, it)) } } }
    }
}
