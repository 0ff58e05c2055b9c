//! A report as one HTML file, with no script. The dashboard shows its `#findings` too.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::cells::printable;
use super::table::{RowTable, cell, changed, text};
use super::{Report, SEGMENT_HEADINGS, compared, counts_of, word};
use crate::result::{ColumnChanges, Segment};

pub const STYLE: &str = include_str!("style.css");

/// For each kind.
const MOST_CELLS: usize = 10_000;
const MOST_SEGMENTS: usize = 100;

/// The Content-Security-Policy of a report, which allows only its own style.
pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = STANDARD.encode(Sha256::digest(STYLE));
    format!("default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'")
});

/// `facts` are names with their values.
pub fn html(report: &Report, facts: &[(String, String)]) -> String {
    let (result, widest) = (report.result, report.layout.columns.iter().map(Vec::len).max());
    let content = html! {
        div #findings { (findings(report, facts)) }
        @for (kind, title, rows) in report.kinds(1 + MOST_CELLS / widest.unwrap_or(0).max(1)) {
            h2 { (title) }
            @if !rows.is_empty() { div.scroll { (RowTable { result, layout: report.layout, kind, rows, first: None }.html()) } }
        }
    };
    page(&format!("{}: {}", word(result.gate.verdict), result.totals.summary), content)
}

/// A whole file.
pub fn page(title: &str, content: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(*POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body { main { (content) } }
        }
    };
    page.into_string()
}

fn findings(report: &Report, facts: &[(String, String)]) -> Markup {
    let (result, columns, differences) =
        (report.result, report.changed_columns(), report.schema_differences());
    let verdict = word(result.gate.verdict);
    html! {
        section.verdict.(verdict.to_lowercase()) {
            h1 { (badge(verdict)) " " (result.totals.summary) }
            @if !result.gate.violations.is_empty() {
                ul.rules { @for broken in report.violations() {
                    li { (badge(word(broken.level))) " " (broken.detail) " " code { (printable(&broken.rule)) } }
                } }
            }
        }
        dl.facts {
            @for (side, place) in report.sides() { div { dt { (side) } dd { (printable(&place)) } } }
            @for (name, value) in facts { div { dt { (printable(name)) } dd { (printable(value)) } } }
        }
        @if let Some(repeated) = report.repeated_keys() {
            h2 { "Repeated keys" }
            ul #repeated { @for words in repeated { li { (printable(&words)) } } }
        }
        @if !result.clusters.is_empty() {
            h2 { "Where" }
            ul #clusters { @for cluster in &result.clusters { li data-where=(serde_json::json!(cluster.r#where)) { (printable(&cluster.detail)) } } }
        }
        @if let Some(words) = report.suggestion() { p #suggestion { (printable(&words)) } }
        @if let Some((title, shown)) = report.segments(MOST_SEGMENTS) {
            h2 { (title) }
            @if !shown.is_empty() { div.scroll.short { (segments(&shown)) } }
        }
        h2 { "Compared" }
        dl #compared { @for (label, words) in compared::lines(report) { dt { (label) } dd { (printable(&words)) } } }
        @for warning in &result.warnings { p.warning { (warning.detail) " " code { (warning.code) } } }
        @if !differences.is_empty() {
            h2 { "Schema" }
            div.scroll.short { table #schema { @for (name, how) in differences { tr { th { (text(name)) } td { (printable(&how)) } } } } }
        }
        @if let Some(most) = columns.first().map(|it| it.changed_count) {
            h2 { "Changes by column" }
            div.scroll.short { table #columns { @for column in columns { (bar(column, most)) } } }
            @if let Some(note) = report.sample_note() { p #sample { small { (note) } } }
        }
    }
}

fn segments(shown: &[&Segment]) -> Markup {
    html! {
        table #segments {
            thead { tr {
                @for name in shown[0].values.keys() { th { (text(name)) } }
                @for heading in SEGMENT_HEADINGS { th.number { (heading) } }
            } }
            tbody { @for segment in shown { tr {
                @for value in segment.values.values() { td { (cell(Some(value))) } }
                @for count in counts_of(segment) { td.number { (count) } }
            } } }
        }
    }
}

fn badge(verdict: &str) -> Markup {
    html! { span.badge.(verdict.to_lowercase()) { (verdict) } }
}

fn bar(column: &ColumnChanges, most: u64) -> Markup {
    let width = (100.0 * column.changed_count as f64 / most as f64).max(1.0);
    html! {
        tr data-column=(column.name) {
            th { (text(&column.name)) }
            td.number { (column.changed_count) }
            td { svg.bar aria-hidden="true" { rect width=(format!("{width:.1}%")) height="100%" rx="2" {} } }
            td.why {
                @for (cause, words) in column.causes_in_words() {
                    p data-option=[&cause.option] {
                        strong { (words) }
                        @if let Some(option) = &cause.option { " To allow it: " code { (option) } }
                        @if let Some(caution) = &cause.caution { " " (caution) }
                    }
                }
                p {
                    @for change in column.top_changes.iter().take(3) {
                        span.change { (changed([Some(&change.a), Some(&change.b)])) @if change.count > 1 { small { " ×" (change.count) } } }
                    }
                    @if let Some(largest) = &column.largest_difference { small { "largest difference " (largest) } }
                }
            }
        }
    }
}
