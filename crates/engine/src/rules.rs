//! What to compare and how. Names in here are as the caller wrote them.

use std::sync::Arc;

use bigdecimal::{BigDecimal, Signed, Zero};

use crate::Rereading;
use crate::value::{DecimalMark, Fold, Notation, parse_json_number};
use crate::{ErrorKind, Picked, Result, Table};

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub mode: Mode,
    pub leniency: Leniency,
    pub column_rules: Vec<(String, Leniency)>,
    pub ignore_columns: Vec<String>,
    pub types: Vec<(String, Declared)>,
    pub null_equals_empty: bool,
    pub match_columns: MatchColumns,
    pub on_schema_mismatch: OnSchemaMismatch,
    /// Columns that are compared, but whose values are not shown.
    pub redact: Vec<String>,
    /// Whether no value at all may be shown, so that no row is listed and no change explained.
    pub counts_only: bool,
    pub accept: Arc<[Acceptance]>,
    pub in_flight: Option<InFlight>,
    /// Rows are also counted for each combination of these columns' values.
    pub segment_by: Vec<String>,
    /// Columns whose changes the caller limits. Each segment counts them, and none is taken for a key.
    pub limited_columns: Vec<String>,
    /// Whether the report names the first keys that repeat, which takes another read of the keys.
    pub names_repeated_keys: bool,
    /// Rows to send to the sink, of each kind. `None` is all.
    pub limit: Option<u64>,
    pub max_input_rows: Option<u64>,
}

impl Rules {
    /// Every column that the caller has named in them.
    pub fn named_columns(&self) -> impl Iterator<Item = &String> {
        // Every field is named, so that a new option does not compile until it is answered for.
        let Rules {
            mode,
            column_rules,
            ignore_columns,
            types,
            redact,
            accept,
            in_flight,
            segment_by,
            limited_columns: _,
            names_repeated_keys: _,
            leniency: _,
            null_equals_empty: _,
            match_columns: _,
            on_schema_mismatch: _,
            counts_only: _,
            limit: _,
            max_input_rows: _,
        } = self;
        let keys = if let Mode::Join(keys) = mode { &keys[..] } else { &[] };
        (keys.iter().chain(ignore_columns).chain(redact).chain(segment_by))
            .chain(accept.iter().flat_map(|it| it.columns.iter().flatten()))
            .chain(in_flight.iter().map(|it| &it.column))
            .chain(column_rules.iter().map(|(name, _)| name))
            .chain(types.iter().map(|(name, _)| name))
    }

    pub fn excuses_rows(&self) -> bool {
        !self.accept.is_empty() || self.in_flight.is_some()
    }

    pub fn finds_the_key(&self) -> bool {
        matches!(&self.mode, Mode::Join(keys) if keys.is_empty())
    }

    /// Whether some values must appear nowhere, not even in an error.
    pub fn hides_cells(&self) -> bool {
        self.counts_only || !self.redact.is_empty()
    }
}

/// Fails if a side has more `rows` than [`Rules::max_input_rows`].
pub fn check_size(rows: u64, most: Option<u64>) -> Result<()> {
    match most {
        Some(most) if rows > most => Err(ErrorKind::TooManyRows.error(format_args!(
            "it has more than {most} rows, the server's `max_input_rows`. Narrow it with `filter`, \
             or set `unlimited` if the server allows that"
        ))),
        _ => Ok(()),
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Set,
    DistinctSet,
    Ordered,
    /// By these columns. With none, the engine finds them.
    Join(Vec<String>),
    Schema,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MatchColumns {
    #[default]
    Name,
    /// Also without regard to spaces, `_` and `-`.
    Loose,
    Position,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnSchemaMismatch {
    #[default]
    CompareShared,
    Refuse,
    Differ,
}

/// What to read an untyped column as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Text,
    Number,
    Boolean,
    Instant,
}

/// The differences that do not count as changes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Leniency {
    pub absolute: Tolerance,
    pub percent: Tolerance,
    pub seconds: Tolerance,
    pub fold: Fold,
}

impl Leniency {
    pub(crate) fn is_strict(&self) -> bool {
        *self == Leniency::default()
    }
}

/// An exact decimal, never negative.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tolerance(pub(crate) BigDecimal);

impl Tolerance {
    /// Reads a JSON number. `None` if it is negative or absurdly large or small.
    pub fn parse(number: &str) -> Option<Tolerance> {
        parse_json_number(number).filter(|limit| !limit.is_negative()).map(Tolerance)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }
}

/// Known differences in the rows of some keys.
#[derive(Debug, Clone)]
pub struct Acceptance {
    /// A JSON array of keys, each an array with one value for each key column. It is kept as text,
    /// since a tree of values would take thirty times the room.
    pub keys: String,
    /// The columns that may change. `None` is all.
    pub columns: Option<Vec<String>>,
    /// For each side, whether the rows may be only there.
    pub only_in: [bool; 2],
    pub reason: Option<String>,
    pub has_expired: bool,
}

/// Rows that are too young to have arrived on both sides.
#[derive(Debug, Clone)]
pub struct InFlight {
    pub column: String,
    /// Nanoseconds since 1970.
    pub since: i128,
}

/// A table, and what to do to it before comparing: filter, then select or exclude, then rename.
#[derive(Clone)]
pub struct Side {
    pub table: Arc<dyn Table>,
    /// Where only some of its rows are left: others, drawn at random from all.
    pub sample: Option<Box<Side>>,
    pub filter: Vec<Condition>,
    /// Of the rows that pass the filter, those to compare. `None` is all.
    pub picked: Option<Arc<Picked>>,
    pub select: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub rename: Vec<(String, String)>,
    /// What the caller has said about untyped cells. The rest is inferred, column by column.
    pub notation: Notation,
    /// For each of the table's columns, what rows that are no longer there have shown. May be empty.
    pub column_notations: Vec<Notation>,
    /// The mark that goes with the file's delimiter, for a column that has only the likes of `1.234`.
    pub customary_decimal: Option<DecimalMark>,
    pub rereading: Rereading,
}

impl Side {
    pub fn whole(table: Arc<dyn Table>) -> Side {
        Side {
            table,
            sample: None,
            picked: None,
            filter: Vec::new(),
            select: None,
            exclude: Vec::new(),
            rename: Vec::new(),
            notation: Notation::default(),
            column_notations: Vec::new(),
            customary_decimal: None,
            rereading: Rereading::default(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub column: String,
    pub operator: Operator,
    /// One value for a comparison, any number for `In` and `NotIn`, and none for the NULL tests.
    pub values: Vec<serde_json::Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    IsNull,
    NotNull,
}
