//! What a comparison gives back: counts in a report, and rows through a sink.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::value::Notation;
use crate::{Cluster, Explanation, KeyReading, Result, Segment, SideId, Type};

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// The columns of each side's rows in the sink.
    pub schemas: [SchemaRef; 2],
    /// Those among them whose values are not shown.
    pub redacted: [Vec<String>; 2],
    pub schema: SchemaDiff,
    /// `None` when no rows were compared.
    pub counts: Option<Counts>,
    /// One for each of the counts' columns.
    pub explanations: Vec<Explanation>,
    /// The changed rows on which those rest.
    pub examined_rows: u64,
    pub clusters: Vec<Cluster>,
    /// All of them, the most differing first. `None` unless the rules ask for them.
    pub segments: Option<Vec<Segment>>,
    /// `None` unless the rules excuse rows.
    pub excused: Option<Excused>,
    /// For a set: columns that would serve as a key.
    pub suggested_key: Option<Vec<String>>,
    /// The first of each side, if the rules ask for them and may show them.
    pub repeated_keys: Vec<RepeatedKey>,
    /// For each key column of a join.
    pub key_readings: Vec<KeyReading>,
    /// For each side, what its table calls the columns of its schema.
    pub own_names: [Vec<String>; 2],
    pub warnings: Vec<Warning>,
    /// For each side, the untyped columns that were read under a day order or decimal mark.
    pub notations: [Vec<(String, Notation)>; 2],
}

#[derive(Debug, Clone, PartialEq)]
pub struct RepeatedKey {
    pub side: SideId,
    /// One for each key column, as its first row has them.
    pub values: Vec<serde_json::Value>,
    pub rows: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SchemaDiff {
    /// Pairs whose types agree.
    pub common: Vec<(String, Type)>,
    pub only_in: [Vec<(String, Type)>; 2],
    /// With each side's type in words.
    pub type_mismatches: Vec<(String, [String; 2])>,
    /// Each pair's name on both sides, ignored pairs included.
    pub paired_names: Vec<[String; 2]>,
    /// The key columns, under A's names.
    pub keys: Vec<String>,
}

impl SchemaDiff {
    pub fn is_identical(&self) -> bool {
        self.only_in.iter().all(Vec::is_empty) && self.type_mismatches.is_empty()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts {
    pub rows: [u64; 2],
    pub only_in: [u64; 2],
    pub changed: u64,
    pub unchanged: u64,
    /// Keys found on both sides. In a set, the key is the whole row.
    pub shared_keys: u64,
    /// Shared keys of which the sides hold different numbers.
    pub uneven_keys: u64,
    /// Rows beyond the first of their key.
    pub duplicate_keys: [u64; 2],
    /// Rows with a NULL in their key.
    pub null_keys: [u64; 2],
    /// Every compared column but the keys.
    pub columns: Vec<ColumnCounts>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnCounts {
    pub name: String,
    pub changed: u64,
    pub became_null: u64,
    pub was_null: u64,
    pub within_tolerance: u64,
    pub respelled: u64,
}

/// The differing rows that the rules excuse. They are in the [`Counts`] too.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excused {
    pub accepted: u64,
    /// A row that is also accepted counts only there.
    pub in_flight: u64,
    pub by_kind: [u64; 3],
    /// For each of the counts' columns, the excused rows in which it changed.
    pub by_column: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    pub code: &'static str,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    OnlyInA,
    OnlyInB,
    Changed,
}

impl Kind {
    pub const ALL: [Kind; 3] = [Kind::OnlyInA, Kind::OnlyInB, Kind::Changed];

    pub fn only_in(side: SideId) -> Kind {
        [Kind::OnlyInA, Kind::OnlyInB][side]
    }

    /// Stored results go by these names, so they never change.
    pub fn name(self) -> &'static str {
        match self {
            Kind::OnlyInA => "only_in_a",
            Kind::OnlyInB => "only_in_b",
            Kind::Changed => "changed",
        }
    }

    /// The side in whose order such rows are listed, and whose values stand for them.
    pub fn side(self) -> SideId {
        if self == Kind::OnlyInB { SideId::B } else { SideId::A }
    }

    pub fn has(self, side: SideId) -> bool {
        self == Kind::Changed || self == Kind::only_in(side)
    }
}

/// Takes the listed rows, one kind after the other: those that are not excused in the order of the
/// kind's side, and then those that are.
pub trait Sink {
    fn push(&mut self, rows: Rows) -> Result<()>;

    /// Comes after the last rows, while the comparison still has its memory.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Sink for Vec<Rows> {
    fn push(&mut self, rows: Rows) -> Result<()> {
        Vec::push(self, rows);
        Ok(())
    }
}

/// Some rows of one kind, of which all are excused or none. For changed rows, the two sides line up.
#[derive(Debug, Clone, PartialEq)]
pub struct Rows {
    pub kind: Kind,
    pub sides: [Option<NumberedRows>; 2],
    /// For each changed row, its changed columns as positions in [`Counts::columns`].
    pub changed_columns: Vec<Vec<u32>>,
    /// For each excused row, why it is.
    pub excuses: Vec<String>,
    /// In a join whose key is not redacted, each row's [`KeyReading::digest`].
    pub key_digests: Vec<u64>,
}

impl Rows {
    /// With no sides yet.
    pub fn of(kind: Kind) -> Rows {
        let (sides, changed_columns, excuses, key_digests) = Default::default();
        Rows { kind, sides, changed_columns, excuses, key_digests }
    }

    pub fn count(&self) -> usize {
        self.sides.iter().flatten().next().map_or(0, |side| side.numbers.len())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct NumberedRows {
    /// Each row's place in its side, from 0, after the filter.
    pub numbers: Vec<u64>,
    pub batch: RecordBatch,
}
