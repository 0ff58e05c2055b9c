//! A result as text for a terminal: the rows that differ, then the summary and the verdict.

use std::borrow::Cow;

use diffgate_engine::{Kind, SideId};
use serde_json::{Map, Value};
use unicode_width::UnicodeWidthStr;

use super::cells::{Change, printable};
use super::{Report, SEGMENT_HEADINGS, compared, counts_of, word};
use crate::Layout;
use crate::result::{RowItem, Segment, Violation};

const WIDEST_CELL: usize = 40;

const MOST_SEGMENTS: usize = 10;

type Line = Vec<String>;

pub fn text(report: &Report) -> String {
    let (result, mut out) = (report.result, String::new());
    let mut line = |text: String| out += &(text + "\n");
    for (kind, title, rows) in report.kinds(usize::MAX) {
        line(title);
        line(if rows.is_empty() {
            String::new()
        } else {
            grid(&lines_of(report.layout, kind, rows))
        });
    }
    let columns = report.changed_columns();
    if !columns.is_empty() {
        let counts = columns.iter().map(|it| vec![quoted(&it.name), it.changed_count.to_string()]);
        line("Changes by column".into());
        line(grid(&Vec::from_iter(
            [vec!["column".into(), "rows".into()]].into_iter().chain(counts),
        )));
    }
    for column in &columns {
        for (cause, words) in column.causes_in_words() {
            let option = cause
                .option
                .iter()
                .map(|it| format!("To allow it: {}", printable(&it.to_string())));
            let sentences = [words].into_iter().chain(option).chain(cause.caution.clone());
            line(format!(
                "Cause ({}): {}",
                quoted(&column.name),
                Vec::from_iter(sentences).join(" ")
            ));
        }
    }
    report.sample_note().into_iter().for_each(&mut line);
    if columns.iter().any(|it| it.causes_in_words().next().is_some()) {
        line(String::new());
    }
    if let Some((title, segments)) = report.segments(MOST_SEGMENTS) {
        line(title);
        line(grid_of_segments(&segments).unwrap_or_default());
    }
    if let Some(repeated) = report.repeated_keys() {
        line("Repeated keys".into());
        repeated.iter().for_each(|words| line(format!("  {}", printable(words))));
        line(String::new());
    }
    if !result.clusters.is_empty() {
        line("Where".into());
        result.clusters.iter().for_each(|it| line(format!("  {}", printable(&it.detail))));
        line(String::new());
    }
    report.suggestion().into_iter().for_each(|words| line(printable(&words) + "\n"));
    line("Compared".into());
    for (label, words) in compared::lines(report) {
        line(format!("  {:15} {}", format!("{label}:"), printable(&words)));
    }
    line(String::new());
    for Violation { rule, level, detail, .. } in report.violations() {
        line(format!("{} ({}): {}", word(*level), printable(rule), printable(detail)));
    }
    for warning in &result.warnings {
        line(format!("Warning ({}): {}", warning.code, printable(&warning.detail)));
    }
    line(format!("{}: {}", word(result.gate.verdict).to_uppercase(), result.totals.summary));
    out
}

/// The first is the header.
pub(super) fn lines_of(layout: &Layout, kind: Kind, rows: &[RowItem]) -> Vec<Line> {
    let mut lines = match kind {
        Kind::OnlyInA | Kind::OnlyInB => whole_rows(layout, kind.side(), rows),
        Kind::Changed => changed_cells(layout, rows),
    };
    if rows.iter().any(|row| row.excused.is_some()) {
        let excuses = rows.iter().flat_map(|row| {
            let lines = row.changed_columns.as_ref().map_or(1, Vec::len);
            std::iter::repeat_n(printable(row.excused.as_deref().unwrap_or_default()), lines)
        });
        lines
            .iter_mut()
            .zip(["excused".into()].into_iter().chain(excuses))
            .for_each(|(line, it)| line.push(it));
    }
    lines
}

/// `None` if there are none.
pub(super) fn grid_of_segments(segments: &[&Segment]) -> Option<String> {
    let names = segments.first()?.values.keys().map(|name| quoted(name));
    let header = names.chain(SEGMENT_HEADINGS.map(String::from)).collect();
    let lines = segments.iter().map(|segment| {
        segment
            .values
            .values()
            .map(cell)
            .chain(counts_of(segment).map(|it| it.to_string()))
            .collect()
    });
    Some(grid(&Vec::from_iter([header].into_iter().chain(lines))))
}

fn whole_rows(layout: &Layout, side: SideId, items: &[RowItem]) -> Vec<Line> {
    let names = layout.columns[side].iter().map(|column| quoted(&column.name));
    let rows = items.iter().map(|item| {
        let number = item.row_a.or(item.row_b).map(|it| it.to_string()).unwrap_or_default();
        [number]
            .into_iter()
            .chain(item.a.iter().chain(&item.b).flat_map(Map::values).map(cell))
            .collect()
    });
    [["row".to_owned()].into_iter().chain(names).collect()].into_iter().chain(rows).collect()
}

/// One line for each changed cell.
fn changed_cells(layout: &Layout, items: &[RowItem]) -> Vec<Line> {
    let mut header: Line = layout.keys.iter().map(|name| quoted(name)).collect();
    if header.is_empty() {
        header.push("row".into());
    }
    header.extend(["column", "A", "B"].map(String::from));
    let mut lines = vec![header];
    for item in items {
        let mut place: Line = match &item.key {
            Some(key) => key.values().map(cell).collect(),
            None => vec![item.row_a.unwrap_or_default().to_string()],
        };
        for name in item.changed_columns.iter().flatten() {
            let [a, b] = changed([&item.a, &item.b].map(|side| side.as_ref()?.get(name)));
            let blank = vec![String::new(); place.len()];
            lines.push([std::mem::replace(&mut place, blank), vec![quoted(name), a, b]].concat());
        }
    }
    lines
}

fn changed(cells: [Option<&Value>; 2]) -> [String; 2] {
    let [Some(a), Some(b)] = cells.map(|cell| cell.filter(|it| !it.is_null())) else {
        return cells.map(|it| it.map_or("(no column)".into(), cell));
    };
    let change = Change::new([a, b]);
    let aside = change.aside();
    // Less the dots at either end, the quotes, and the code points of one letter.
    let room = WIDEST_CELL - 4 - if aside.is_empty() { 0 } else { 18 };
    let [a, b] = change.shown(room).map(|it| in_quotes_if_needed(it.into_text()));
    [a, b + &aside]
}

pub(super) fn grid(lines: &[Line]) -> String {
    let (mut out, mut widths) = (String::new(), vec![0; lines[0].len()]);
    for line in lines {
        widths.iter_mut().zip(line).for_each(|(width, it)| *width = fitted(it).width().max(*width));
    }
    let rule: Line = widths.iter().map(|&width| "-".repeat(width.min(WIDEST_CELL))).collect();
    for line in lines[..1].iter().chain([&rule]).chain(&lines[1..]) {
        let padded = line.iter().map(|it| fitted(it)).zip(&widths);
        let padded = padded
            .map(|(it, width)| format!("  {it}{}", " ".repeat(width.saturating_sub(it.width()))));
        out += padded.collect::<String>().trim_end();
        out.push('\n');
    }
    out
}

/// Without its middle if it is too long, since URLs, paths and ids mostly differ at their ends.
fn fitted(cell: &str) -> Cow<'_, str> {
    const END: usize = 12;
    match cell.chars().nth(WIDEST_CELL).and(cell.char_indices().nth_back(END - 1)) {
        Some((end, _)) => (shortened(cell, WIDEST_CELL - END).into_owned() + &cell[end..]).into(),
        None => cell.into(),
    }
}

pub fn shortened(text: &str, characters: usize) -> Cow<'_, str> {
    match text.chars().nth(characters) {
        Some(_) => text.chars().take(characters - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::String(string) => quoted(string),
        other => printable(&other.to_string()),
    }
}

fn quoted(text: &str) -> String {
    in_quotes_if_needed(printable(text))
}

/// Where it could otherwise pass for NULL, or for the same text with other spaces.
fn in_quotes_if_needed(text: String) -> String {
    if text.is_empty() || text == "NULL" || text != text.trim() {
        format!("\"{text}\"")
    } else {
        text
    }
}
