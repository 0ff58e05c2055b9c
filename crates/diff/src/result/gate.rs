//! The verdict: whether the differences are acceptable.

use diffgate_engine::{A, B, Kind, SchemaDiff};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Outcome, Totals};

/// Every difference fails the gate, and two empty sides warn.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GateResult {
    /// The worst level among the violations.
    pub verdict: Verdict,
    pub violations: Vec<Violation>,
}

/// Whether a pipeline may go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
}

/// A broken rule.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Violation {
    /// `only_in_a`, `only_in_b`, `changed`, `copies`, `schema.only_in_a`, `schema.only_in_b`,
    /// `schema.types`, `not_comparable` or `min_rows`.
    pub rule: String,
    /// `warn` or `fail`.
    pub level: Verdict,
    pub limit: u64,
    /// A count of rows, or for a `schema` rule of columns.
    pub actual: u64,
}

impl GateResult {
    pub(super) fn strict(totals: &Totals, schema: &SchemaDiff, uneven_copies: u64) -> GateResult {
        let differences = [
            ("not_comparable", u64::from(totals.outcome == Outcome::NotComparable)),
            ("only_in_a", totals.count(Kind::OnlyInA)),
            ("only_in_b", totals.count(Kind::OnlyInB)),
            ("changed", totals.count(Kind::Changed)),
            ("copies", uneven_copies),
            ("schema.only_in_a", schema.only_in[A].len() as u64),
            ("schema.only_in_b", schema.only_in[B].len() as u64),
            ("schema.types", schema.type_mismatches.len() as u64),
        ];
        let violation = |rule: &str, level, limit, actual| Violation {
            rule: rule.into(),
            level,
            limit,
            actual,
        };
        let mut violations: Vec<_> = (differences.into_iter())
            .filter(|&(_, actual)| actual > 0)
            .map(|(rule, actual)| violation(rule, Verdict::Fail, 0, actual))
            .collect();
        if [totals.row_count_a, totals.row_count_b] == [Some(0); 2] {
            violations.push(violation("min_rows", Verdict::Warn, 1, 0));
        }
        let verdict = violations.iter().map(|it| it.level).max().unwrap_or(Verdict::Pass);
        GateResult { verdict, violations }
    }
}
