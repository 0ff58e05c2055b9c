//! A suite for people: in a terminal, as one HTML file, or as Markdown.
//!
//! A dbt suite reads as a review. It says what changed, and of its gate only whether that allows it.

mod html;
mod markdown;
mod text;

use diffgate_diff::report::{Remark, old_then_new, shortened, word};
use diffgate_diff::result::Verdict;

pub use html::html;
pub use markdown::markdown;
pub use text::text;

use crate::{Change, Lineage, Record, State, SuiteRequest, SuiteSide, Tally};

/// The tables whose remarks a report shows.
pub const MOST_DETAILED: usize = 500;
const LONGEST_LINE: usize = 1000;

pub struct Report<'r> {
    /// It must be [`SuiteRequest::without_cells`].
    request: &'r SuiteRequest,
    tally: &'r Tally,
    /// The worst first.
    entries: Vec<Entry>,
    excluded: &'r [String],
}

struct Entry {
    record: Record,
    remarks: Vec<Remark>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Findings,
    Skipped,
    Matches,
}

impl<'r> Report<'r> {
    pub fn new(
        request: &'r SuiteRequest,
        tally: &'r Tally,
        tables: Vec<(Record, Vec<Remark>)>,
        excluded: &'r [String],
    ) -> Report<'r> {
        let lineage = Lineage::new(tables.iter().map(|(record, _)| record));
        let mut entries = Vec::from_iter(tables.into_iter().map(|(mut record, of_its_job)| {
            lineage.complete(&mut record.table);
            Entry { remarks: origins(&record).chain(of_its_job).collect(), record }
        }));
        entries.sort_by_cached_key(|entry| entry.record.standing());
        Report { request, tally, entries, excluded }
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.entries.iter().map(|entry| &entry.record)
    }

    /// Each that has tables, under its title.
    fn sections(&self) -> impl Iterator<Item = (Section, &'static str, Vec<&Entry>)> {
        let findings = if self.tally.is_of_dbt { "Changes" } else { "Differences" };
        let titles = [
            (Section::Findings, findings),
            (Section::Skipped, "Skipped"),
            (Section::Matches, "Matches"),
        ];
        let entries =
            |section| Vec::from_iter(self.entries.iter().filter(|it| it.section() == section));
        titles
            .into_iter()
            .map(move |(section, title)| (section, title, entries(section)))
            .filter(|it| !it.2.is_empty())
    }

    fn verdict(&self) -> String {
        let of = |verdict| self.records().filter(|it| it.verdict == Some(verdict)).count();
        match self.tally.verdict() {
            verdict if !self.tally.is_of_dbt => format!("Verdict: {}.", word(verdict)),
            Verdict::Pass if self.entries.is_empty() => {
                "The gate allows this. A variable with another value would not have been seen."
                    .into()
            }
            Verdict::Pass => "The gate allows this.".into(),
            Verdict::Warn => format!("The gate allows this, and warns of {}.", of(Verdict::Warn)),
            Verdict::Fail if of(Verdict::Fail) == 0 => {
                "The gate does not allow an empty suite.".into()
            }
            Verdict::Fail => format!("The gate does not allow {} of these.", of(Verdict::Fail)),
        }
    }

    /// The section "Compared".
    fn scope(&self) -> Vec<Remark> {
        let SuiteRequest { a, b, dbt, include, exclude, options, tables, missing, .. } =
            self.request;
        let state = |path: &Option<String>| {
            Some(format!(
                "{}, on {}",
                path.as_deref().unwrap_or("an upload"),
                dbt.as_ref()?.connection
            ))
        };
        let json = |value| serde_json::to_string(value).ok();
        let more =
            (self.tally.excluded as usize).checked_sub(self.excluded.len()).filter(|&it| it > 0);
        let excluded = Vec::from_iter(
            self.excluded.iter().cloned().chain(more.map(|it| format!("and {it} more"))),
        );
        let lines = [
            ("A", a.as_ref().map(place)),
            ("B", b.as_ref().map(place)),
            ("Base", dbt.as_ref().and_then(|it| state(&it.base.path))),
            ("Head", dbt.as_ref().and_then(|it| state(&it.head.path))),
            ("Include", include.as_ref().map(|it| it.join(", "))),
            ("Exclude", exclude.as_ref().map(|it| it.join(", "))),
            (
                "Left out",
                (!excluded.is_empty())
                    .then(|| format!("{} in all: {}", self.tally.excluded, excluded.join(", "))),
            ),
            ("Options", options.as_ref().and_then(json)),
            (
                "With their own",
                tables.as_ref().map(|it| Vec::from_iter(it.keys().cloned()).join(", ")),
            ),
            ("On one side only", missing.as_ref().and_then(|it| serde_json::to_string(it).ok())),
        ];
        lines
            .into_iter()
            .filter_map(|(label, words)| Some(remark(label, &words.filter(|it| !it.is_empty())?)))
            .collect()
    }

    /// One word for where the table stands.
    fn mark(&self, Entry { record, .. }: &Entry) -> &'static str {
        match (record.table.state, self.tally.is_of_dbt) {
            (State::Error, _) => "Error",
            (State::Skipped, _) => "Skipped",
            (State::Pending, _) => "Pending",
            (State::OnlyInA, false) => "Missing",
            (State::OnlyInB, false) => "Only in B",
            (State::OnlyInA, true) => "Removed",
            (State::OnlyInB, true) => "New",
            (State::Pass, true) if record.matches => "Same",
            (_, true) if record.matches => "Caveat",
            (_, true) => "Changed",
            (_, false) => word(record.verdict.unwrap_or_default()),
        }
    }
}

impl Entry {
    fn section(&self) -> Section {
        match self.record.table.state {
            State::Skipped => Section::Skipped,
            State::Pass if self.record.matches => Section::Matches,
            _ => Section::Findings,
        }
    }

    /// With B's, where that is another.
    fn name(&self) -> String {
        let table = &self.record.table;
        let other = table.name_b.as_ref().filter(|it| **it != table.name);
        other.map_or_else(|| table.name.clone(), |other| old_then_new(&table.name, other))
    }
}

/// Why a dbt model is in the suite.
fn origins(record: &Record) -> impl Iterator<Item = Remark> + use<> {
    let inherited =
        record.table.inherited_from.as_ref().filter(|it| !it.is_empty()).map(|it| it.join(", "));
    let is_unexplained = record.table.change == Some(Change::Downstream)
        && inherited.is_none()
        && record.differing_rows > Some(0);
    let remarks = [
        record.edits.as_ref().map(|words| remark("Edited", words)),
        inherited.map(|names| {
            remark(if record.matches { "Unaffected by" } else { "Inherited from" }, &names)
        }),
        is_unexplained.then(|| {
            remark("Not edited", "no table that was compared upstream differs, so a source may")
        }),
        (record.may_be_stale && record.differing_rows.is_some()).then(|| {
            remark("Warning", "dbt's last command did not build it, so these rows may be older.")
        }),
    ];
    remarks.into_iter().flatten()
}

fn remark(label: &str, words: &str) -> Remark {
    Remark { label: label.into(), words: shortened(words, LONGEST_LINE).into() }
}

fn place(SuiteSide { connection, catalog, schema, path, .. }: &SuiteSide) -> String {
    let schema = schema.as_ref().map(|it| format!("{it} on ")).unwrap_or_default();
    schema + path.as_ref().or(connection.as_ref()).or(catalog.as_ref()).map_or("an upload", |it| it)
}
