//! One table of a suite, from its listing to its outcome. Records are stored, so no field may go.

use diffgate_diff::report::{self, Remark, Report};
use diffgate_diff::request::Level;
use diffgate_diff::result::{self, Verdict};
use diffgate_diff::{Code, CteChange, DiffResult, Fitted, Layout, Problem};
use diffgate_engine::Kind;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

const LONGEST_SUMMARY: usize = 1000;

/// Where one table of a suite stands.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct SuiteTable {
    /// In A, or else in B.
    pub name: String,
    /// Null if B does not have it.
    pub name_b: Option<String>,
    pub state: State,
    /// The key by which its rows were matched, if there was one.
    pub on: Option<Vec<String>>,
    /// One line: its job's `summary`, or why it was not compared.
    pub summary: String,
    /// The options that did not apply, because it has no key.
    pub dropped: Vec<String>,
    /// Null until its job is queued, and for a table that has none.
    pub job_id: Option<Uuid>,
    /// With `dbt`. Null for a model that is only there because `include` names it.
    pub change: Option<Change>,
    /// With `dbt`: the tables upstream whose rows differ, the nearest first.
    pub inherited_from: Option<Vec<String>>,
    /// For a modified model in SQL, unless it cannot be split into CTEs.
    pub ctes: Option<Vec<MarkedCte>>,
}

/// The verdict of a table's job, or why there is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TableState)]
pub enum State {
    Pass,
    Warn,
    Fail,
    Error,
    OnlyInA,
    OnlyInB,
    Skipped,
    #[default]
    Pending,
}

/// How a dbt model differs between the manifests. A `downstream` one is the same, but reads one that is not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ModelChange)]
pub enum Change {
    Modified,
    Downstream,
    New,
    Removed,
}

/// One CTE of a modified model. One that calls a changed macro is `changed`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MarkedCte {
    pub name: String,
    pub mark: CteChange,
}

/// All that a suite keeps of a table, but its remarks.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub table: SuiteTable,
    /// What it does to the suite's.
    pub verdict: Option<Verdict>,
    /// Whether its job found no difference at all.
    pub matches: bool,
    /// `None` unless its rows were compared.
    pub differing_rows: Option<u64>,
    /// With dbt: what was edited in it, in words, and the tables of the suite that it reads.
    pub edits: Option<String>,
    pub parents: Vec<String>,
    /// With dbt: whether its relation was not built by dbt's last command.
    pub may_be_stale: bool,
}

/// How a table's job has ended.
pub enum Outcome<'o> {
    Compared { result: &'o DiffResult, layout: &'o Layout, fitted: Option<&'o Fitted> },
    Failed(&'o Problem),
    Cancelled,
}

impl Record {
    pub(crate) fn new(name: &str, name_b: Option<&str>) -> Record {
        let table = SuiteTable {
            name: name.to_owned(),
            name_b: name_b.map(str::to_owned),
            summary: "Not compared yet".into(),
            ..SuiteTable::default()
        };
        Record { table, ..Record::default() }
    }

    /// Gives what a report says of the table beyond its summary.
    pub fn conclude(&mut self, outcome: Outcome) -> Vec<Remark> {
        match outcome {
            Outcome::Compared { result, layout, fitted } => {
                return self.take_the_result(result, layout, fitted);
            }
            Outcome::Failed(problem) => self.fail(&self.in_words(problem)),
            Outcome::Cancelled => self.fail("Cancelled before it was compared"),
        }
        Vec::new()
    }

    /// Text by which tables sort: the worst first, and of those the edited and the most changed.
    pub fn standing(&self) -> String {
        let rank = match (self.table.state, self.verdict) {
            (State::Error, _) => 0,
            (State::OnlyInA, Some(Verdict::Fail)) => 1,
            (State::Fail, _) => 2,
            (_, Some(Verdict::Fail)) => 3,
            (_, Some(Verdict::Warn)) => 4,
            (State::Pending, _) => 5,
            (State::Skipped, _) => 8,
            _ => 6 + u8::from(self.matches),
        };
        let is_inherited = u8::from(self.table.change == Some(Change::Downstream));
        format!("{rank}{is_inherited}{:016x}", !self.differing_rows.unwrap_or(0))
    }

    pub(crate) fn fail(&mut self, why: &str) {
        self.settle(State::Error, Some(Verdict::Fail), why);
    }

    pub(crate) fn skip(&mut self, why: &str) {
        self.settle(State::Skipped, None, why);
    }

    /// For a table that one side lacks.
    pub(crate) fn leave_single(&mut self, state: State, level: Option<Level>, summary: &str) {
        let verdict = match level.unwrap_or_default() {
            Level::Fail => Verdict::Fail,
            Level::Warn => Verdict::Warn,
            Level::Ignore => Verdict::Pass,
        };
        self.settle(state, Some(verdict), summary);
    }

    pub(crate) fn in_words(&self, problem: &Problem) -> String {
        let is_a_model = self.table.inherited_from.is_some();
        match problem.code {
            Code::SourceNotFound if is_a_model => {
                format!("Not built: {}", problem.detail)
            }
            _ => problem.to_string(),
        }
    }

    fn take_the_result(
        &mut self,
        result: &DiffResult,
        layout: &Layout,
        fitted: Option<&Fitted>,
    ) -> Vec<Remark> {
        let (totals, mut verdict) = (&result.totals, result.gate.verdict);
        // A clone or an earlier build matches, whatever the model now does.
        if self.may_be_stale && self.table.change.is_some() {
            verdict = verdict.max(Verdict::Warn);
        }
        let state = match verdict {
            Verdict::Pass => State::Pass,
            Verdict::Warn => State::Warn,
            Verdict::Fail => State::Fail,
        };
        self.settle(state, Some(verdict), &totals.summary);
        self.matches =
            matches!(totals.outcome, result::Outcome::Identical | result::Outcome::SameSchema);
        self.differing_rows =
            totals.row_count_a.map(|_| Kind::ALL.map(|kind| totals.count(kind)).iter().sum());
        self.table.on = result.keys.as_ref().map(|keys| keys.columns.clone());
        let Some(fitted) = fitted else { return Vec::new() };
        self.table.dropped = fitted.dropped.clone();
        report::brief(&Report::without_rows(&fitted.request, result, layout))
    }

    fn settle(&mut self, state: State, verdict: Option<Verdict>, summary: &str) {
        (self.table.state, self.verdict) = (state, verdict);
        self.table.summary = report::shortened(summary, LONGEST_SUMMARY).into();
    }
}
