//! How each column changed, and why.

use diffgate_engine::{self as engine, A, B, ColumnCounts, Explanation, ReadOption, Remedy};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value as Json, json};
use utoipa::ToSchema;

use crate::request::DecimalMark;
use crate::source::OpenSide;

/// How one column's cells differ in the paired rows.
///
/// The counts are exact. The rest describes the changed rows that `examined_count` counts, and is
/// left out under `redact` and `store_rows: false`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ColumnChanges {
    pub name: String,
    pub changed_count: u64,
    /// Changed cells that are NULL in B.
    pub became_null: u64,
    /// Changed cells that are NULL in A.
    pub was_null: u64,
    pub within_tolerance_count: u64,
    /// Cells that are two spellings of one value, such as `1.0` and `1`.
    pub respelled_count: u64,
    /// Up to five, the commonest first.
    #[serde(default)]
    pub top_changes: Vec<TopChange>,
    /// Between two numbers.
    #[schema(value_type = Option<f64>)]
    pub largest_difference: Option<Number>,
    /// The first of `causes`, if it fits at least nine in ten of the examined changes.
    pub cause: Option<Cause>,
    /// Up to three that each explain a tenth or more, the most first. No change counts twice.
    #[serde(default)]
    pub causes: Vec<Cause>,
}

/// An old and a new value. One of over 200 bytes is cut, with `…` at each cut end.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TopChange {
    pub a: Json,
    pub b: Json,
    pub count: u64,
}

/// A pattern that fits some of a column's examined changes.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub kind: CauseKind,
    pub explained: u64,
    pub examined: u64,
    /// One sentence.
    #[schema(examples("B is rounded to 2 decimal places."))]
    pub detail: String,
    /// Fields of a request under which the explained changes would be none.
    #[schema(value_type = Option<Object>, examples(json!({"column_rules": {"price": {"tolerance": 0.005}}})))]
    pub option: Option<Json>,
    /// One sentence, if the `option` would allow much more than this pattern.
    #[serde(default)]
    pub caution: Option<String>,
}

/// Later releases may add kinds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    ConstantOffset,
    ConstantFactor,
    TimeZoneShift,
    Rounding,
    LostTimePrecision,
    TruncatedText,
    LostLeadingZeros,
    LetterCase,
    Spaces,
    GarbledEncoding,
    BecameNull,
    Unreadable,
}

impl ColumnChanges {
    pub(super) fn new((counts, explanation): (&ColumnCounts, &Explanation)) -> ColumnChanges {
        let Explanation { top_changes, largest_difference, causes } = explanation.clone();
        let causes = Vec::from_iter(causes.into_iter().map(|it| Cause::new(it, &counts.name)));
        ColumnChanges {
            name: counts.name.clone(),
            changed_count: counts.changed,
            became_null: counts.became_null,
            was_null: counts.was_null,
            within_tolerance_count: counts.within_tolerance,
            respelled_count: counts.respelled,
            top_changes: top_changes
                .into_iter()
                .map(|([a, b], count)| TopChange { a, b, count })
                .collect(),
            largest_difference,
            cause: causes.first().filter(|it| it.explained * 10 >= it.examined * 9).cloned(),
            causes,
        }
    }

    /// Makes each `read` option such as its side takes, and as keeps the other columns equal.
    pub(crate) fn suit(&mut self, sides: [&OpenSide; 2]) {
        for cause in self.causes.iter_mut().chain(&mut self.cause) {
            cause.option = cause.option.take().and_then(|option| suited(option, sides));
        }
    }

    /// Each cause, in words that say how much of the column it explains.
    pub fn causes_in_words(&self) -> impl Iterator<Item = (&Cause, String)> {
        // A result of the first release has only `cause`.
        let causes = if self.causes.is_empty() { self.cause.as_slice() } else { &self.causes };
        causes.iter().map(|cause @ Cause { explained, examined, detail, .. }| {
            let words = match (explained == examined, *examined == self.changed_count) {
                (true, true) => detail.clone(),
                (false, true) => format!("{detail} That fits {explained} of {examined} changes."),
                (_, false) => format!(
                    "{detail} That fits {explained} of the {examined} changes that were examined, \
                     out of {}.",
                    self.changed_count
                ),
            };
            (cause, words)
        })
    }
}

impl Cause {
    fn new(
        engine::Cause { kind, explained, examined, sentence, remedy }: engine::Cause,
        column: &str,
    ) -> Cause {
        let rule = |name: &str, value: Json| json!({"column_rules": {column: {name: value}}});
        let is_a_tolerance =
            matches!(remedy, Some(Remedy::Tolerance(_) | Remedy::TimeTolerance(_)));
        let option = remedy.map(|remedy| match remedy {
            Remedy::Tolerance(number) => rule("tolerance", number.into()),
            Remedy::TimeTolerance(seconds) => rule("time_tolerance_seconds", seconds.into()),
            Remedy::IgnoreCase => rule("ignore_case", true.into()),
            Remedy::IgnoreSpaces => rule("ignore_spaces", true.into()),
            Remedy::ReadAsNumber => json!({"types": {column: "number"}}),
            Remedy::Read(side, option) => json!({(["a", "b"][side]): {"read": as_read(option)}}),
        });
        let kind = match kind {
            engine::CauseKind::ConstantOffset => CauseKind::ConstantOffset,
            engine::CauseKind::ConstantFactor => CauseKind::ConstantFactor,
            engine::CauseKind::TimeZoneShift => CauseKind::TimeZoneShift,
            engine::CauseKind::Rounding => CauseKind::Rounding,
            engine::CauseKind::LostTimePrecision => CauseKind::LostTimePrecision,
            engine::CauseKind::TruncatedText => CauseKind::TruncatedText,
            engine::CauseKind::LostLeadingZeros => CauseKind::LostLeadingZeros,
            engine::CauseKind::LetterCase => CauseKind::LetterCase,
            engine::CauseKind::Spaces => CauseKind::Spaces,
            engine::CauseKind::GarbledEncoding => CauseKind::GarbledEncoding,
            engine::CauseKind::BecameNull => CauseKind::BecameNull,
            engine::CauseKind::Unreadable => CauseKind::Unreadable,
        };
        let is_a_shift = matches!(kind, CauseKind::TimeZoneShift | CauseKind::ConstantOffset);
        let caution = (is_a_shift && is_a_tolerance).then(|| {
            "That tolerance also hides any other error of up to that size, in either direction."
                .into()
        });
        Cause { kind, explained, examined, detail: sentence, option, caution }
    }
}

fn as_read(option: ReadOption) -> Json {
    match option {
        ReadOption::Format(column, format) => json!({"formats": {column: format.to_string()}}),
        ReadOption::NullValue(text) => json!({"null_values": [text]}),
        ReadOption::Backslashes => json!({"backslashes": true}),
        ReadOption::DayFirst(is_first) => json!({"day_first": is_first}),
        ReadOption::Decimal(mark) => json!({"decimal": DecimalMark::from(mark)}),
        ReadOption::TimeZone(zone) => json!({"time_zone": zone.name()}),
    }
}

fn suited(mut option: Json, sides: [&OpenSide; 2]) -> Option<Json> {
    const NAMES: [&str; 2] = ["a", "b"];
    let Some(side) = [A, B].into_iter().find(|&side| option.get(NAMES[side]).is_some()) else {
        return Some(option);
    };
    let read = &mut option[NAMES[side]]["read"];
    if read.get("backslashes").is_some() {
        sides[side].null_values()?;
    } else if let Some(Json::Array(new)) = read.get_mut("null_values") {
        // One that is known already is text here because of its quotes.
        let known = sides[side].null_values().filter(|all| all.iter().all(|it| new[0] != **it))?;
        new.extend(known.iter().map(|it| json!(it)));
    } else if read.get("time_zone").is_some() && sides[side.other()].has_unplaced_times() {
        // Times with no zone on either side are equal as they stand, and must move together.
        option[NAMES[side.other()]] = option[NAMES[side]].clone();
    }
    Some(option)
}
