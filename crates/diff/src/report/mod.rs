//! A result for people: in a terminal, as one HTML file, or as Markdown.
//!
//! Names and cells are the callers' text, and stay text in each.

mod brief;
mod cells;
mod compared;
mod html;
mod markdown;
pub mod markup;
mod table;
mod text;

use std::cmp::Reverse;

use diffgate_engine::{EXAMINED_ROWS, Kind};

pub use brief::{Remark, brief};
pub use cells::{old_then_new, printable};
pub use html::{POLICY, STYLE, html, page};
pub use markdown::markdown;
pub use table::RowTable;
pub use text::{shortened, text};

use crate::omissions::PARTLY_HIDDEN;
use crate::result::{
    ColumnChanges, Input, RepeatedKey, RowItem, Segment, Verdict, Violation, Warning,
};
use crate::{DiffRequest, DiffResult, Layout};

const TITLES: [&str; 3] = ["Removed (only in A)", "Added (only in B)", "Changed"];

pub struct Report<'a> {
    /// It must be [`DiffRequest::without_cells`].
    pub request: &'a DiffRequest,
    pub result: &'a DiffResult,
    pub layout: &'a Layout,
    /// The first of each kind.
    pub rows: [Vec<RowItem>; 3],
}

impl<'a> Report<'a> {
    /// For a report that shows no row.
    pub fn without_rows(
        request: &'a DiffRequest,
        result: &'a DiffResult,
        layout: &'a Layout,
    ) -> Report<'a> {
        Report { request, result, layout, rows: Default::default() }
    }

    /// Each kind that has rows: a title that counts them, and up to `most` of them.
    fn kinds(&self, most: usize) -> impl Iterator<Item = (Kind, String, &[RowItem])> {
        Kind::ALL.into_iter().filter_map(move |kind| {
            let (rows, title) = (&self.rows[kind as usize], TITLES[kind as usize]);
            let rows = &rows[..rows.len().min(most)];
            let title = match (self.result.totals.count(kind), rows.len() as u64) {
                (0, _) => return None,
                (total, shown) if shown == total || shown == 0 => format!("{title}: {total}"),
                (total, shown) => format!("{title}: the first {shown} of {total}"),
            };
            Some((kind, title, rows))
        })
    }

    /// Failures first, which a result of the first release does not have them.
    fn violations(&self) -> Vec<&Violation> {
        let mut violations = Vec::from_iter(&self.result.gate.violations);
        violations.sort_by_key(|it| Reverse(it.level));
        violations
    }

    /// Those that bear on the verdict first, for a report that cannot hold them all.
    fn warnings(&self) -> Vec<&Warning> {
        let mut warnings = Vec::from_iter(&self.result.warnings);
        warnings.sort_by_key(|it| it.code != PARTLY_HIDDEN);
        warnings
    }

    /// A sentence, unless the causes and examples rest on all changed rows.
    fn sample_note(&self) -> Option<String> {
        let changed = self.result.totals.count(Kind::Changed);
        let rows = match self.result.examined_count {
            _ if self.result.columns.iter().all(|it| it.top_changes.is_empty()) => return None,
            Some(examined) if examined < changed => format!("{examined} rows spread over all"),
            None if EXAMINED_ROWS < changed => format!("the first {EXAMINED_ROWS} of"),
            _ => return None,
        };
        Some(format!(
            "Causes, examples and largest differences come from {rows} {changed} changed rows."
        ))
    }

    /// A sentence for a set that a key would say more about.
    fn suggestion(&self) -> Option<String> {
        let key = serde_json::json!(self.result.suggested_on.as_ref()?);
        Some(format!("To pair removed rows with added ones, match them by a key: \"on\": {key}"))
    }

    /// A line for each of those that the result names, if it names any.
    fn repeated_keys(&self) -> Option<Vec<String>> {
        let repeated = self.result.keys.iter().flat_map(|keys| &keys.repeated);
        Some(Vec::from_iter(repeated.map(RepeatedKey::in_words))).filter(|lines| !lines.is_empty())
    }

    /// A title that counts the segments, and up to `most` of those that differ.
    fn segments(&self, most: usize) -> Option<(String, Vec<&Segment>)> {
        let differing = self.result.segments.as_ref()?.iter().filter(|it| it.differing_count() > 0);
        let (shown, all) =
            (Vec::from_iter(differing.clone().take(most)), self.result.segment_count?);
        let title = match differing.count() {
            count if count > most => format!("Segments: the {most} of {all} that differ most"),
            count => format!("Segments that differ: {count} of {all}"),
        };
        Some((title, shown))
    }

    /// The most changed first.
    fn changed_columns(&self) -> Vec<&ColumnChanges> {
        let mut columns =
            Vec::from_iter(self.result.columns.iter().filter(|it| it.changed_count > 0));
        columns.sort_by_key(|it| Reverse(it.changed_count));
        columns
    }

    /// Each column that differs, and how.
    fn schema_differences(&self) -> Vec<(&str, String)> {
        let schema = &self.result.schema;
        let sides = [("A", &schema.only_in_a), ("B", &schema.only_in_b)].into_iter();
        let single = sides.flat_map(|(side, columns)| {
            columns.iter().map(move |it| (&*it.name, format!("{}, only in {side}", it.r#type)))
        });
        let retyped = schema
            .type_mismatches
            .iter()
            .map(|it| (&*it.name, format!("{} in A, {} in B", it.a, it.b)));
        let declared =
            schema.declared_mismatches.iter().flatten().map(|it| (&*it.name, it.in_words()));
        single.chain(retyped).chain(declared).collect()
    }

    fn sides(&self) -> impl Iterator<Item = (&'static str, String)> {
        let inputs = &self.result.inputs;
        inputs.a.iter().map(|a| ("A", place(a))).chain([("B", place(&inputs.b))])
    }
}

const SEGMENT_HEADINGS: [&str; 5] = ["rows in A", "rows in B", "removed", "added", "changed"];

/// What goes under the [`SEGMENT_HEADINGS`].
fn counts_of(it: &Segment) -> [u64; 5] {
    [it.row_count_a, it.row_count_b, it.only_in_a_count, it.only_in_b_count, it.changed_count]
}

fn place(input: &Input) -> String {
    if let Some((table, version)) =
        input.table.as_ref().zip(input.version.as_ref().filter(|it| !it.is_null()))
    {
        let catalog = input.catalog.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
        return format!("{table}{catalog} at version {}", version.to_string().trim_matches('"'));
    }
    match (&input.connection, input.track.as_ref().zip(input.run), input.files.first()) {
        (Some(connection), ..) => {
            format!("{} on {connection}", input.table.as_deref().unwrap_or("a query"))
        }
        (_, Some((track, run)), _) => format!("run {run} of {track}"),
        (.., Some(file)) if input.file_count > 1 => {
            format!("{} and {} more", file.path, input.file_count - 1)
        }
        (.., Some(file)) => match &input.table {
            Some(table) => format!("{table} in {}", file.path),
            None => file.path.clone(),
        },
        _ => input.table.clone().unwrap_or("rows in the request".into()),
    }
}

pub fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "Pass",
        Verdict::Warn => "Warn",
        Verdict::Fail => "Fail",
    }
}
