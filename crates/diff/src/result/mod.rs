//! A result as callers read it. The doc comments here are the API's own description.
//!
//! Results are stored in this shape, so a new field needs a default and no field may go.

mod changes;
mod clusters;
mod declared;
mod full;
mod gate;
mod inputs;
mod layout;
mod rows;
mod segments;
mod summary;

use diffgate_engine::{self as engine, A, B, Counts, Kind, Report, Rules, SchemaDiff, Type};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use changes::*;
pub use clusters::{Cluster, Criterion};
pub use declared::DeclaredMismatch;
pub use full::{FullResult, Listing};
pub use gate::*;
pub use inputs::*;
pub use layout::Layout;
pub use rows::RowItem;
pub use segments::{RepeatedKey, Segment};

use crate::request::Mode;

/// What a diff found. Every count is exact, however few rows are stored.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DiffResult {
    #[serde(flatten)]
    pub totals: Totals,
    pub schema: SchemaComparison,
    /// `join` only.
    pub keys: Option<KeyCounts>,
    /// In `join` and `ordered`, every compared column but the keys, in A's order.
    pub columns: Vec<ColumnChanges>,
    /// The changed rows behind `causes`, `top_changes` and `largest_difference`: all of them, or
    /// 10,000 that are spread over all. Null in a result of the first release, which took the first.
    #[serde(default)]
    pub examined_count: Option<u64>,
    /// The few places in which differences gather. Empty if they are scattered, or too few to tell.
    #[serde(default)]
    pub clusters: Vec<Cluster>,
    /// With `segment_by`: the first 1,000, the most differing first.
    #[serde(default)]
    pub segments: Option<Vec<Segment>>,
    /// How many there are, listed or not.
    #[serde(default)]
    pub segment_count: Option<u64>,
    /// For a `set` with rows only in A and only in B: a key, with which those may pair as changed.
    #[serde(default)]
    pub suggested_on: Option<Vec<String>>,
    pub warnings: Vec<Warning>,
    pub gate: GateResult,
    pub inputs: Inputs,
    pub strategy: Strategy,
}

/// The outcome and the counts. The counts are null when no rows were compared.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub mode: Mode,
    pub outcome: Outcome,
    /// One line, for people.
    #[schema(examples("+3 added, -1 removed, ~2 changed, 10 unchanged"))]
    pub summary: String,
    pub row_count_a: Option<u64>,
    pub row_count_b: Option<u64>,
    /// Removed rows.
    pub only_in_a_count: Option<u64>,
    /// Added rows.
    pub only_in_b_count: Option<u64>,
    pub changed_count: Option<u64>,
    /// Includes rows whose differences are all within tolerance.
    pub unchanged_count: Option<u64>,
    /// Cells, keys aside, that differ but passed a tolerance, `ignore_case` or `ignore_spaces`.
    pub within_tolerance_count: Option<u64>,
    /// `set` only: the distinct rows that are on both sides.
    pub shared_keys: Option<u64>,
    /// With `accept` or `in_flight`: the differing rows that are accepted.
    #[serde(default)]
    pub accepted_count: Option<u64>,
    /// Likewise, the others that are in flight.
    #[serde(default)]
    pub in_flight_count: Option<u64>,
}

/// The first of these that holds:
///
/// - `baseline`: a track has no run to compare with, and only `row_count_b` is set.
/// - `not_comparable`: the schemas differ, and no rows were compared.
/// - `different`: some row is added, removed or changed; in `schema` mode, the schemas differ.
/// - `duplicates_only`: under `distinct`, only the numbers of copies differ.
/// - `schema_only`: the compared columns agree, and the schemas do not.
/// - `identical`; in `schema` mode, `same_schema`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Baseline,
    NotComparable,
    Different,
    DuplicatesOnly,
    SchemaOnly,
    Identical,
    SameSchema,
}

/// The columns of both sides, less the ignored ones. A pair goes by A's name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SchemaComparison {
    pub identical: bool,
    /// Pairs whose types agree.
    pub common: Vec<Column>,
    pub only_in_a: Vec<Column>,
    pub only_in_b: Vec<Column>,
    pub type_mismatches: Vec<TypeMismatch>,
    /// Left out unless declarations were compared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_mismatches: Option<Vec<DeclaredMismatch>>,
}

/// A column's name and type.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Column {
    pub name: String,
    /// `integer`, `decimal`, `float`, `text`, `boolean`, `date`, `time`, `timestamp`,
    /// `timestamptz`, `interval`, `binary`, `uuid`, `json`, `list`, `struct`, `map` or `untyped`.
    pub r#type: String,
}

/// A pair of columns with different types. Their cells are still compared by value.
///
/// Where the difference lies inside, each type spells it out, as in `struct<x: integer>`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TypeMismatch {
    pub name: String,
    pub a: String,
    pub b: String,
}

/// The key, the rows beyond the first of their key, and the rows with a NULL in their key.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct KeyCounts {
    /// Under A's names. Empty in a result of the first release.
    #[serde(default)]
    pub columns: Vec<String>,
    pub duplicates_a: u64,
    pub duplicates_b: u64,
    pub nulls_a: u64,
    pub nulls_b: u64,
    /// If the gate limits `duplicate_keys`: the first ten of each side. None if the key is redacted,
    /// and none that a warehouse has cancelled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeated: Vec<RepeatedKey>,
}

/// Something about the data that a reader of the counts should know.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    #[schema(examples("duplicate_keys"))]
    pub code: String,
    pub detail: String,
}

/// Where equal rows were cancelled: here, in the one warehouse that has both sides, or by checksums.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Local,
    Pushdown,
    Checksums,
}

impl DiffResult {
    /// Its gate fails until it has been judged.
    pub(crate) fn new(
        rules: &Rules,
        report: &Report,
        declared: Option<Vec<DeclaredMismatch>>,
        inputs: Inputs,
        strategy: Strategy,
    ) -> DiffResult {
        let schema = SchemaComparison::new(&report.schema, declared);
        let (totals, counts) = (Totals::new(&rules.mode, report, &schema), report.counts.as_ref());
        let keys = counts.filter(|_| totals.mode == Mode::Join).map(|counts| KeyCounts {
            columns: report.schema.keys.clone(),
            duplicates_a: counts.duplicate_keys[A],
            duplicates_b: counts.duplicate_keys[B],
            nulls_a: counts.null_keys[A],
            nulls_b: counts.null_keys[B],
            repeated: report
                .repeated_keys
                .iter()
                .map(|it| RepeatedKey::new(&report.schema.keys, it))
                .collect(),
        });
        let columns = counts.iter().flat_map(|counts| &counts.columns).zip(&report.explanations);
        let listed = |all: &Vec<engine::Segment>| {
            let first = all.iter().take(segments::MOST_LISTED);
            first.map(|it| Segment::new(&rules.segment_by, it)).collect()
        };
        DiffResult {
            clusters: report
                .clusters
                .iter()
                .map(|it| Cluster::new(it, totals.count(it.kind)))
                .collect(),
            segments: report.segments.as_ref().map(listed),
            segment_count: report.segments.as_ref().map(|all| all.len() as u64),
            suggested_on: report.suggested_key.clone(),
            schema,
            keys,
            columns: columns.map(ColumnChanges::new).collect(),
            examined_count: Some(report.examined_rows),
            warnings: report.warnings.iter().map(Into::into).collect(),
            gate: GateResult::default(),
            inputs,
            strategy,
            totals,
        }
    }

    /// For the result of comparing a first run's columns with themselves.
    pub(crate) fn make_a_baseline(&mut self, rows: u64) {
        self.totals.outcome = Outcome::Baseline;
        self.totals.summary = format!("Baseline of {rows} row{}", if rows == 1 { "" } else { "s" });
        self.totals.row_count_b = Some(rows);
    }
}

impl From<&engine::Warning> for Warning {
    fn from(warning: &engine::Warning) -> Warning {
        Warning { code: warning.code.into(), detail: warning.detail.clone() }
    }
}

impl Totals {
    /// The exact number of rows of a kind.
    pub fn count(&self, kind: Kind) -> u64 {
        let count = match kind {
            Kind::OnlyInA => self.only_in_a_count,
            Kind::OnlyInB => self.only_in_b_count,
            Kind::Changed => self.changed_count,
        };
        count.unwrap_or(0)
    }

    fn new(
        rule: &engine::Mode,
        Report { counts, excused, .. }: &Report,
        schema: &SchemaComparison,
    ) -> Totals {
        let mode = match rule {
            engine::Mode::Set | engine::Mode::DistinctSet => Mode::Set,
            engine::Mode::Ordered => Mode::Ordered,
            engine::Mode::Join(_) => Mode::Join,
            engine::Mode::Schema => Mode::Schema,
        };
        let counts = counts.as_ref();
        let outcome = match counts {
            None if mode != Mode::Schema => Outcome::NotComparable,
            None if schema.identical => Outcome::SameSchema,
            None => Outcome::Different,
            Some(it) if it.only_in != [0, 0] || it.changed > 0 => Outcome::Different,
            Some(_) if uneven_copies(rule, counts) > 0 => Outcome::DuplicatesOnly,
            Some(_) if schema.identical => Outcome::Identical,
            Some(_) => Outcome::SchemaOnly,
        };
        Totals {
            mode,
            outcome,
            summary: summary::line(outcome, counts, excused.as_ref(), schema),
            row_count_a: counts.map(|it| it.rows[A]),
            row_count_b: counts.map(|it| it.rows[B]),
            only_in_a_count: counts.map(|it| it.only_in[A]),
            only_in_b_count: counts.map(|it| it.only_in[B]),
            changed_count: counts.map(|it| it.changed),
            unchanged_count: counts.map(|it| it.unchanged),
            within_tolerance_count: counts
                .map(|it| it.columns.iter().map(|column| column.within_tolerance).sum()),
            shared_keys: counts.filter(|_| mode == Mode::Set).map(|it| it.shared_keys),
            accepted_count: excused.as_ref().map(|it| it.accepted),
            in_flight_count: excused.as_ref().map(|it| it.in_flight),
        }
    }
}

/// Rows whose copies differ in number, where no other count shows them.
fn uneven_copies(mode: &engine::Mode, counts: Option<&Counts>) -> u64 {
    counts.filter(|_| *mode == engine::Mode::DistinctSet).map_or(0, |counts| counts.uneven_keys)
}

impl SchemaComparison {
    fn new(schema: &SchemaDiff, declared: Option<Vec<DeclaredMismatch>>) -> SchemaComparison {
        let columns = |columns: &[(String, Type)]| {
            let column =
                |(name, of): &(String, Type)| Column { name: name.clone(), r#type: of.to_string() };
            columns.iter().map(column).collect()
        };
        let mismatch = |(name, [a, b]): &(String, [String; 2])| TypeMismatch {
            name: name.clone(),
            a: a.clone(),
            b: b.clone(),
        };
        SchemaComparison {
            identical: schema.is_identical() && declared.as_ref().is_none_or(Vec::is_empty),
            declared_mismatches: declared,
            common: columns(&schema.common),
            only_in_a: columns(&schema.only_in[A]),
            only_in_b: columns(&schema.only_in[B]),
            type_mismatches: schema.type_mismatches.iter().map(mismatch).collect(),
        }
    }
}
