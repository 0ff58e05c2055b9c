//! A result in a few lines, for a report of many.

use serde::{Deserialize, Serialize};

use super::cells::Change;
use super::{Report, compared, shortened};

const MOST_OF_A_KIND: usize = 5;
const LONGEST: usize = 400;

/// A label of ours, and words that hold callers' text. A suite stores them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remark {
    pub label: String,
    pub words: String,
}

/// The key, what changed and where, and all that narrowed the comparison. It says nothing of the gate.
pub fn brief(report: &Report) -> Vec<Remark> {
    let (result, mut remarks) = (report.result, Vec::new());
    let mut add = |label: &str, all: Vec<String>| {
        let more =
            all.len().checked_sub(MOST_OF_A_KIND + 1).map(|more| format!("and {} more", more + 1));
        let shown = all.into_iter().take(MOST_OF_A_KIND).chain(more);
        remarks.extend(
            shown.map(|words| Remark {
                label: label.into(),
                words: shortened(&words, LONGEST).into(),
            }),
        );
    };
    add("Key", vec![compared::key(report)]);
    let columns = report.changed_columns().into_iter().map(|column| {
        let top = (column.top_changes.first())
            .map(|it| format!(", such as {}", Change::in_words([&it.a, &it.b], 40, str::to_owned)));
        let causes =
            String::from_iter(column.causes_in_words().map(|(_, words)| format!(" {words}")));
        let rows = if column.changed_count == 1 { "row" } else { "rows" };
        format!(
            "{} in {} {rows}{}.{causes}",
            column.name,
            column.changed_count,
            top.unwrap_or_default()
        )
    });
    add("Changed", columns.collect());
    add("Where", result.clusters.iter().map(|it| it.detail.clone()).collect());
    // Where the rows were compared changes no finding.
    let warnings = report.warnings().into_iter().filter(|it| it.code != "not_pushed_down");
    add("Warning", warnings.map(|it| it.detail.clone()).collect());
    for (label, words) in compared::telling_lines(report)
        .filter(|(label, _)| !["Table", "Key", "Gate"].contains(label))
    {
        add(label, vec![words]);
    }
    // The summary has shown what breaks the others.
    let is_unseen = |rule: &str| ["min_rows", "duplicate_keys", "null_keys"].contains(&rule);
    let unseen =
        report.violations().into_iter().filter(|it| it.segment.is_some() || is_unseen(&it.rule));
    add("Gate", unseen.map(|it| it.detail.clone()).collect());
    remarks
}
