//! The one place that decides what becomes of all that the readers have set aside or guessed.
//!
//! Readers report facts. Each is harmless, a warning, a warning that the source hides data, or the
//! reason to refuse the job. The matches here have no catch-all, so a new fact needs a decision.

mod first_rows;

use diffgate_engine::{Mode, Outline, Rules, Warning};
use diffgate_files::{self as files, LeftOut, Omitted};
use diffgate_support::{ErrorKind, Result};
use diffgate_warehouses::{self as warehouses, SessionProperty};

pub(crate) use first_rows::FirstRows;

use crate::source::OpenSide;

/// The code of the warnings that the gate counts.
pub(crate) const PARTLY_HIDDEN: &str = "partly_hidden";

/// A fact that a source reports.
pub(crate) enum SetAside {
    ByFiles(Omitted),
    ByAWarehouse(warehouses::Omission),
    /// What a run's source was hiding, which its snapshot lacks too.
    WhenKept {
        run: String,
        warning: String,
    },
    /// A run has kept `""` as NULL.
    EmptyText {
        run: String,
    },
}

enum Decision {
    Harmless,
    Warn(&'static str, String),
    PartlyHidden(String),
    Refuse(String),
}

/// Decides what needs both sides but no row, so that a refusal comes at once.
pub(crate) fn before_reading(
    sides: [&OpenSide; 2],
    outline: &Outline,
    rules: &Rules,
) -> Result<Vec<Warning>> {
    enact(first_rows::decide(sides, outline, rules))
}

/// Decides the rest, for one side. Some facts are known only once its rows have been read.
pub(crate) fn after_reading(side: &OpenSide, rules: &Rules) -> Result<Vec<Warning>> {
    let decisions = side.source.set_aside().into_iter().map(|fact| match fact {
        SetAside::ByFiles(omitted) => of_files(&omitted),
        SetAside::ByAWarehouse(omission) => of_a_warehouse(omission, side, rules),
        SetAside::WhenKept { run, warning } => {
            Decision::PartlyHidden(format!("{run} was kept with this warning: {warning}"))
        }
        SetAside::EmptyText { run } => Decision::Warn(
            "empty_kept_as_null",
            format!(
                "{run} was kept without `\"null_equals_empty\": false`, so its empty text is NULL."
            ),
        ),
    });
    enact(decisions).map_err(|error| error.at(side.id))
}

fn enact(decisions: impl IntoIterator<Item = Decision>) -> Result<Vec<Warning>> {
    let warnings = decisions.into_iter().filter_map(|decision| match decision {
        Decision::Harmless => None,
        Decision::Warn(code, detail) => Some(Ok(Warning { code, detail })),
        Decision::PartlyHidden(detail) => Some(Ok(Warning { code: PARTLY_HIDDEN, detail })),
        Decision::Refuse(detail) => {
            Some(Err(ErrorKind::AmbiguousInput.error(format_args!("{detail}"))))
        }
    });
    warnings.collect()
}

fn of_files(omitted: &Omitted) -> Decision {
    use Decision::*;
    use files::Omission::*;
    let (place, count) = (place_of(omitted), omitted.count);
    let counted = |what: &str| format!("{place}: {what}: {count}.");
    match &omitted.what {
        BlankColumns | RowIndex | File(LeftOut::Empty) => Harmless,
        // Both sides bear on these, so `first_rows` has decided.
        GuessedHeader(_) | UpperHeader { .. } => Harmless,
        EmptyRows => Warn("empty_rows", counted("rows skipped because every cell is empty")),
        ShortRows => Warn("short_rows", counted("rows padded with NULL for lack of cells")),
        TitleRows => {
            Warn("title_rows", counted("rows skipped as a title, which `read.skip_rows` overrules"))
        }
        GuessedEncoding => {
            Warn("encoding", counted("files read as Windows-1252, which `read.encoding` overrules"))
        }
        MissingColumns(names) => Warn(
            "missing_columns",
            format!("{place}: columns that other files have are read as NULL: {names:?}."),
        ),
        OneRecord { pointer } => Warn(
            "one_record",
            format!(
                "{place}: the file is one record, and so one row. If its rows are the array at \
                 {pointer:?}, set `read.records` to that."
            ),
        ),
        UncalculatedFormulas => Warn(
            "uncalculated_formulas",
            counted("formulas that have no value, and were compared as their text"),
        ),
        LegacyTimestamps => Warn(
            "legacy_calendar",
            format!(
                "{place}: timestamps before 1900 are in Spark's legacy calendar. They were moved \
                 to today's as if written in UTC, and may be off by a zone's old offset."
            ),
        ),
        File(LeftOut::SideFile) => {
            Warn("files_left_out", counted("files left out because they describe other files"))
        }
        File(LeftOut::Uncommitted) => Warn(
            "files_left_out",
            counted(
                "files left out because their writer has not committed them, or has withdrawn them",
            ),
        ),
        File(LeftOut::Underscore) => Warn(
            "files_left_out",
            counted("files left out because their names or their folders' start with `_`"),
        ),
        RoundedTimes => PartlyHidden(counted("times that were rounded to the millisecond")),
        UnfitIndex => PartlyHidden(counted(
            "files whose pandas index was left out, because it has not one value for each row",
        )),
        MissingFiles => PartlyHidden(counted("files that it lists, and that are not there")),
        RuledOutUnseen { column } => PartlyHidden(counted(&format!(
            "files ruled out by their folders' names, though files hold the column {column:?} themselves"
        ))),
        GluedLines { first_line } => Refuse(format!(
            "{place}: line {first_line}: quotes join several lines into one row, but each line has \
             the cells of a whole row. Set `read.quote` to \"\" if the file has no quoting, or \
             to its quote if it has"
        )),
    }
}

fn of_a_warehouse(omission: warehouses::Omission, side: &OpenSide, rules: &Rules) -> Decision {
    use Decision::*;
    use warehouses::Omission::*;
    let (label, reads_rows) = (side.id, rules.mode != Mode::Schema);
    let setting = |SessionProperty { name, value }| {
        format!("Set `\"{name}\" = \"{value}\"` under the connection's `session`.")
    };
    match omission {
        RowSecurity { .. } | RoundedTimes { .. } if !reads_rows => Harmless,
        ReadAsText { column, .. } if !side.reads(&column) => Harmless,
        RoundedTimes { column, .. } if !side.reads(&column) || side.ignores(&column, rules) => {
            Harmless
        }
        // The request has named the only columns that count.
        UnmappedColumns { .. } if side.has_a_selection() => Harmless,
        ReadAsText { column, native, how } => Warn(
            "read_as_text",
            format!(
                "The column {column:?} of {label} has the type {native}, and is compared {how}."
            ),
        ),
        RowSecurity { message } => PartlyHidden(format!(
            "Row-level security may hide rows of {label} ({message}). Connect with a role that \
             has BYPASSRLS."
        )),
        RoundedTimes { column, digits, property } => PartlyHidden(format!(
            "Trino shows {digits} digits of a second in the column {column:?} of {label}, and its \
             files may hold more. {}",
            property.map_or("No setting shows them.".into(), setting)
        )),
        UnmappedColumns { names, property } => PartlyHidden(format!(
            "Trino hides columns of {label} whose types it does not map: {names:?}. {}",
            setting(property)
        )),
    }
}

fn place_of(Omitted { path, files, .. }: &Omitted) -> String {
    if *files == 1 { path.clone() } else { format!("{path} and {} more", files - 1) }
}
