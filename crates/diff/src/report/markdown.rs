//! A report that fits in a pull request's comment.
//!
//! Callers' text goes only into code, where no markup, link or mention is live.

use super::text::{grid, grid_of_segments, lines_of, printable, shortened};
use super::{Report, compared, word};

/// GitHub takes 65,536 characters.
const LONGEST: usize = 60_000;
const MOST_ITEMS: usize = 15;
const MOST_ROWS: usize = 10;
const MOST_LINES: usize = 30;
const WIDEST_LINE: usize = 200;

pub fn markdown(report: &Report) -> String {
    let result = report.result;
    let mut blocks = vec![
        format!("### diffgate: {}", word(result.gate.verdict)),
        plain_or_code(&result.totals.summary),
    ];
    blocks
        .extend(list("", report.sides().map(|(side, place)| format!("{side}: {}", code(&place)))));
    let violations = report.violations().into_iter();
    blocks.extend(list(
        "Broken rules",
        violations.map(|it| {
            format!("{} ({}): {}", word(it.level), code(&it.rule), plain_or_code(&it.detail))
        }),
    ));
    blocks.extend(list("Where", result.clusters.iter().map(|it| plain_or_whole_code(&it.detail))));
    blocks.extend(report.suggestion().map(|words| code(&words)));
    blocks.extend(report.segments(MOST_ROWS).map(|(title, segments)| {
        format!(
            "**{title}**{}",
            grid_of_segments(&segments).map(|it| fenced(&it)).unwrap_or_default()
        )
    }));
    let compared = compared::lines(report).into_iter();
    blocks.extend(list(
        "Compared",
        compared.map(|(label, words)| format!("{label}: {}", plain_or_whole_code(&words))),
    ));
    blocks.extend(list(
        "Warnings",
        report.warnings().into_iter().map(|it| plain_or_code(&it.detail)),
    ));
    let differences = report.schema_differences().into_iter();
    let differences =
        differences.map(|(name, how)| format!("{}: {}", code(name), plain_or_code(&how)));
    blocks.extend(list("Schema", differences));
    let columns = report.changed_columns().into_iter().map(|column| {
        let causes = Vec::from_iter(column.causes_in_words().map(|(_, words)| words)).join(" ");
        let top = column.top_changes.first().map(|it| {
            format!(", such as {} → {}", code(&it.a.to_string()), code(&it.b.to_string()))
        });
        let (top, stop) = (top.unwrap_or_default(), if causes.is_empty() { "" } else { ". " });
        format!("{}: {}{top}{stop}{causes}", code(&column.name), column.changed_count)
    });
    let note = report.sample_note().map(|note| format!("\n\n{note}")).unwrap_or_default();
    blocks.extend(list("Changes by column", columns).map(|columns| columns + &note));
    for (kind, title, rows) in report.kinds(MOST_ROWS) {
        let table = (!rows.is_empty()).then(|| fenced(&grid(&lines_of(report.layout, kind, rows))));
        blocks.push(format!("**{title}**{}", table.unwrap_or_default()));
    }

    let mut page = String::new();
    for block in blocks {
        if page.len() + block.len() > LONGEST {
            return page + "The rest is in the HTML report.\n";
        }
        page += &(block + "\n\n");
    }
    page.pop();
    page
}

fn list(title: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let mut items = items.map(|item| format!("- {item}"));
    let mut lines = Vec::from_iter(items.by_ref().take(MOST_ITEMS));
    lines.extend(
        Some(items.count()).filter(|&more| more > 0).map(|more| format!("- and {more} more")),
    );
    let title = if title.is_empty() { String::new() } else { format!("**{title}**\n\n") };
    (!lines.is_empty()).then(|| title + &lines.join("\n"))
}

/// Plain only where it is sure to be nothing but words.
fn plain_or_code(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { code(text) }
}

/// For text that has been cut to size already, in places that keep its sense.
fn plain_or_whole_code(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { whole_code(text) }
}

fn is_plain(text: &str) -> bool {
    let is_a_word = |word: &str| {
        let core = word
            .trim_start_matches(['(', '+', '-'])
            .trim_end_matches([')', '.', ',', ':', ';', '%']);
        core.chars().all(|it| it.is_ascii_alphanumeric())
    };
    // One tilde strikes nothing through, and a summary has one.
    text.len() < 500 && text.replacen(" ~", " ", 1).split(' ').all(is_a_word)
}

fn code(text: &str) -> String {
    whole_code(&shortened(text, 300))
}

fn whole_code(text: &str) -> String {
    let text = printable(text);
    let (ticks, gap) =
        (fence(&text, 1), if text.is_empty() || text.contains('`') { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

fn fenced(table: &str) -> String {
    let mut lines = table.lines().map(|line| shortened(line, WIDEST_LINE));
    let mut shown = Vec::from_iter(lines.by_ref().take(MOST_LINES));
    shown.extend(lines.next().map(|_| "  …".into()));
    let ticks = fence(table, 3);
    format!("\n\n{ticks}text\n{}\n{ticks}", shown.join("\n"))
}

/// Longer than any run of backticks in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
