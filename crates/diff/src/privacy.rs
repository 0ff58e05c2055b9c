//! What `redact` and `store_rows` keep out of a job, beyond the rows that the engine lists.

use diffgate_engine::{REDACTED, Rules, bare_name};
use diffgate_support::Error;
use serde_json::value::to_raw_value;

use crate::request::{MatchColumns, Side};
use crate::{DiffRequest, DiffResult, Problem};

impl DiffRequest {
    /// The request as a job shows it: with no inline rows, no value that a redacted column is filtered
    /// by, and no accepted key that may be redacted.
    pub fn without_cells(mut self) -> DiffRequest {
        let redacted = self.redact.clone().unwrap_or_default();
        // Which columns are one pair, and which a run has redacted, shows only once a job runs.
        let reads_a_run = self.source.is_some()
            || [&self.a, &self.b].into_iter().flatten().any(|it| it.track.is_some());
        if !redacted.is_empty() || reads_a_run || self.store_rows == Some(false) {
            self.accept.iter_mut().flatten().for_each(|entry| entry.keys = None);
        }
        let may_be_any =
            !redacted.is_empty() && matches!(self.match_columns, Some(MatchColumns::Position));
        for side in [&mut self.a, &mut self.b, &mut self.source].into_iter().flatten() {
            let names = with_old_names(&redacted, side);
            side.rows = None;
            for condition in side.filter.iter_mut().flatten().filter(|it| it.value.is_some()) {
                if may_be_any
                    || names.iter().any(|name| bare_name(name) == bare_name(&condition.column))
                {
                    condition.value = to_raw_value(REDACTED).ok();
                }
            }
        }
        self
    }
}

fn with_old_names(names: &[String], side: &Side) -> Vec<String> {
    let renamed = side.rename.iter().flatten();
    let renamed =
        renamed.filter(|(_, new)| names.iter().any(|name| bare_name(name) == bare_name(new)));
    names.iter().chain(renamed.map(|(old, _)| old)).cloned().collect()
}

/// A reader's or a warehouse's own words can quote any cell, whatever the kind of error.
pub(crate) fn problem_of(rules: &Rules, error: Error) -> Problem {
    if !rules.hides_cells() {
        return Problem::in_full(error);
    }
    let withheld = match error.foreign_text() {
        "" => "",
        _ => {
            ". The reason could quote a cell, so it is told only without `redact` and `store_rows`"
        }
    };
    Problem { detail: without_partitions(&error.to_string()) + withheld, ..error.into() }
}

pub(crate) fn make_discreet(rules: &Rules, result: &mut DiffResult) {
    if rules.hides_cells() {
        let inputs = result.inputs.a.iter_mut().chain([&mut result.inputs.b]);
        let paths = inputs.flat_map(|it| &mut it.files).map(|file| &mut file.path);
        for text in paths.chain(result.warnings.iter_mut().map(|it| &mut it.detail)) {
            *text = without_partitions(text);
        }
    }
}

/// A folder named `column=value` holds a cell in its name, whatever the column is renamed to.
fn without_partitions(text: &str) -> String {
    let step = |step: &str| match step.split_once('=').filter(|_| step.ends_with('/')) {
        Some((column, _)) => format!("{column}={REDACTED}/"),
        None => step.to_owned(),
    };
    text.split_inclusive('/').map(step).collect()
}
