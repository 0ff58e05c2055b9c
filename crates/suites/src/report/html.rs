//! A report as one HTML file, with no script. The dashboard shows its `#findings` too.

use diffgate_diff::report::{Remark, page, printable, word};
use maud::{Markup, html};

use super::{Entry, MOST_DETAILED, Report};
use crate::State;

/// `facts` are names with their values.
pub fn html(report: &Report, facts: &[(String, String)]) -> String {
    let (summary, verdict) = (report.tally.summary(), word(report.tally.verdict()));
    // A change that is up for review is not shown as a failure.
    let tone = if report.tally.is_of_dbt { String::new() } else { verdict.to_lowercase() };
    let content = html! {
        div #findings {
            section.verdict.(tone) { h1 { (summary) } p { (report.verdict()) } }
            dl.facts { @for (name, value) in facts { div { dt { (printable(name)) } dd { (printable(value)) } } } }
            @if report.entries.len() > MOST_DETAILED {
                p { small { "The worst " (MOST_DETAILED) " tables have their details here. Those of the others are in their jobs." } }
            }
            @for (_, title, entries) in report.sections() {
                h2 { (title) }
                @for entry in entries { (table(report, entry)) }
            }
            h2 { "Compared" }
            (remarks(&report.scope()))
        }
    };
    page(&summary, content)
}

fn table(report: &Report, entry: &Entry) -> Markup {
    let (record, is_for_review) =
        (&entry.record, report.tally.is_of_dbt && entry.record.table.state != State::Error);
    let tone = match record.verdict.map(word) {
        Some(_) if is_for_review && !record.matches => "warn".to_owned(),
        verdict => verdict.unwrap_or_default().to_lowercase(),
    };
    html! {
        section.table.(tone) data-job=[record.table.job_id] {
            h3 {
                span.badge { (report.mark(entry)) } " " span.name { (printable(&entry.name())) } " "
                small { (printable(&record.table.summary)) }
            }
            @if !entry.remarks.is_empty() { (remarks(&entry.remarks)) }
        }
    }
}

fn remarks(all: &[Remark]) -> Markup {
    html! { dl.remarks { @for Remark { label, words } in all { dt { (label) } dd { (printable(words)) } } } }
}
