//! A report that fits in a pull request's comment. Tables that it has no room for are named, or counted.

use diffgate_diff::report::Remark;
use diffgate_diff::report::markup::{LONGEST_COMMENT, code, plain_or_whole_code};

use super::{Entry, Report, Section};

/// Of the names that end one section.
const LONGEST_LIST: usize = 6000;
const MOST_MATCHES_IN_FULL: usize = 20;

pub fn markdown(report: &Report) -> String {
    let mut page = format!("### diffgate: {}\n\n{}\n", report.tally.summary(), report.verdict());
    let scope = format!(
        "\n**Compared**\n\n{}",
        String::from_iter(report.scope().iter().map(|it| item("", it)))
    );
    let longest = LONGEST_COMMENT.saturating_sub(scope.len() + 3 * (LONGEST_LIST + 500));
    for (section, title, entries) in report.sections() {
        page += &format!("\n**{title}**\n\n");
        let most = if section == Section::Matches && entries.len() > MOST_MATCHES_IN_FULL {
            0
        } else {
            usize::MAX
        };
        let mut shown = 0;
        for in_full in entries.iter().take(most).map(|entry| in_full(report, section, entry)) {
            if page.len() + in_full.len() > longest {
                break;
            }
            (page, shown) = (page + &in_full, shown + 1);
        }
        page += &names(report, section, &entries[shown..]);
    }
    page + &scope
}

fn in_full(report: &Report, section: Section, entry: &Entry) -> String {
    let mark = if section == Section::Findings {
        format!("**{}** ", report.mark(entry))
    } else {
        String::new()
    };
    let remarks =
        entry.remarks.iter().filter(|it| section != Section::Matches || it.label != "Key");
    let (name, summary) = (code(&entry.name()), plain_or_whole_code(&entry.record.table.summary));
    format!("- {mark}{name}: {summary}\n{}", String::from_iter(remarks.map(|it| item("  ", it))))
}

fn item(indent: &str, Remark { label, words }: &Remark) -> String {
    format!("{indent}- {label}: {}\n", plain_or_whole_code(words))
}

fn names(report: &Report, section: Section, entries: &[&Entry]) -> String {
    let (mut names, mut bytes) = (Vec::new(), 0);
    for entry in entries {
        let mark = if section == Section::Findings {
            format!(" ({})", report.mark(entry))
        } else {
            String::new()
        };
        let name = code(&entry.record.table.name) + &mark;
        bytes += name.len() + 2;
        if bytes > LONGEST_LIST {
            names.push(format!(
                "and {} more, which the HTML report lists",
                entries.len() - names.len()
            ));
            break;
        }
        names.push(name);
    }
    if names.is_empty() { String::new() } else { format!("- {}\n", names.join(", ")) }
}
