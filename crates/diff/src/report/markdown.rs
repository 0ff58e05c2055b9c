//! A report that fits in a pull request's comment.

use super::cells::Change;
use super::markup::{LONGEST_COMMENT, code, fence, plain_or_code, plain_or_whole_code};
use super::text::{grid, grid_of_segments, lines_of, shortened};
use super::{Report, compared, word};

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
    blocks.extend(list(
        "Repeated keys",
        report.repeated_keys().into_iter().flatten().map(|it| code(&it)),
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
        let top = (column.top_changes.first())
            .map(|it| format!(", such as {}", Change::in_words([&it.a, &it.b], WIDEST_LINE, code)));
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
        if page.len() + block.len() > LONGEST_COMMENT {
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

fn fenced(table: &str) -> String {
    let mut lines = table.lines().map(|line| shortened(line, WIDEST_LINE));
    let mut shown = Vec::from_iter(lines.by_ref().take(MOST_LINES));
    shown.extend(lines.next().map(|_| "  …".into()));
    let ticks = fence(table, 3);
    format!("\n\n{ticks}text\n{}\n{ticks}", shown.join("\n"))
}
