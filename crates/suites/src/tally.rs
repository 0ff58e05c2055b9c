//! A suite's counts, its verdict and its one line. A tally is stored, so no field may go.

use diffgate_diff::result::Verdict;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Record, State};

/// A suite's tables, by their states.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = SuiteCounts)]
pub struct Counts {
    pub pass: u64,
    pub warn: u64,
    pub fail: u64,
    pub error: u64,
    pub only_in_a: u64,
    pub only_in_b: u64,
    pub skipped: u64,
    pub pending: u64,
}

impl Counts {
    pub fn by_state(&self) -> [(State, u64); 8] {
        [
            (State::Pass, self.pass),
            (State::Warn, self.warn),
            (State::Fail, self.fail),
            (State::Error, self.error),
            (State::OnlyInA, self.only_in_a),
            (State::OnlyInB, self.only_in_b),
            (State::Skipped, self.skipped),
            (State::Pending, self.pending),
        ]
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub counts: Counts,
    worst: Option<Verdict>,
    /// Those that pass though they differ, and those that do not though they match.
    within_limits: u64,
    with_a_caveat: u64,
    /// Those that `include` or `exclude` has left out.
    pub excluded: u64,
    pub is_of_dbt: bool,
    /// Whether finding nothing to compare is an answer, and not a fault.
    may_be_empty: bool,
}

impl Tally {
    pub(crate) fn new(is_of_dbt: bool, may_be_empty: bool, excluded: u64) -> Tally {
        Tally { is_of_dbt, may_be_empty, excluded, ..Tally::default() }
    }

    pub(crate) fn add(&mut self, record: &Record) {
        let (counts, state) = (&mut self.counts, record.table.state);
        *match state {
            State::Pass => &mut counts.pass,
            State::Warn => &mut counts.warn,
            State::Fail => &mut counts.fail,
            State::Error => &mut counts.error,
            State::OnlyInA => &mut counts.only_in_a,
            State::OnlyInB => &mut counts.only_in_b,
            State::Skipped => &mut counts.skipped,
            State::Pending => &mut counts.pending,
        } += 1;
        self.within_limits += u64::from(state == State::Pass && !record.matches);
        self.with_a_caveat += u64::from(state != State::Pass && record.matches);
        self.worst = self.worst.max(record.verdict);
    }

    /// For a table that was pending, and has been concluded.
    pub fn settle(&mut self, record: &Record) {
        self.counts.pending = self.counts.pending.saturating_sub(1);
        self.add(record);
    }

    /// For a suite that was cancelled, whose pending tables will never be compared.
    pub fn give_up(&mut self) {
        self.counts.error += std::mem::take(&mut self.counts.pending);
    }

    /// Once no table is pending.
    pub fn verdict(&self) -> Verdict {
        match self.has_compared_any() || self.may_be_empty {
            true => self.worst.unwrap_or(Verdict::Pass),
            false => Verdict::Fail,
        }
    }

    /// Such as "6 match, 4 differ, 1 missing".
    pub fn summary(&self) -> String {
        let Counts { pass, warn, fail, error, only_in_a, only_in_b, skipped, pending } =
            self.counts;
        let [lost, gained] =
            if self.is_of_dbt { ["removed", "new"] } else { ["missing", "only in B"] };
        let parts = [
            (pass - self.within_limits, "match"),
            (self.with_a_caveat, "match with a caveat"),
            (warn + fail - self.with_a_caveat, "differ"),
            (self.within_limits, "differ within limits"),
            (only_in_a, lost),
            (only_in_b, gained),
            (error, "could not be compared"),
            (skipped, "skipped"),
            (pending, "pending"),
        ];
        let parts = Vec::from_iter(
            parts.iter().filter(|it| it.0 > 0).map(|(count, words)| format!("{count} {words}")),
        );
        match parts.join(", ") {
            line if line.is_empty() && self.excluded > 0 => {
                format!("No table is left: {} excluded", self.excluded)
            }
            line if line.is_empty() && self.may_be_empty => "No model was modified".into(),
            line if line.is_empty() => "No table was found".into(),
            line if self.has_compared_any() || self.may_be_empty || pending + error > 0 => line,
            line => line + ". No table was compared",
        }
    }

    fn has_compared_any(&self) -> bool {
        self.counts.pass + self.counts.warn + self.counts.fail > 0
    }
}
