//! A report for a terminal. It ends with the verdict and the worst tables, which stay in sight.

use diffgate_diff::report::{Remark, printable, word};

use super::{Report, Section};

pub fn text(report: &Report) -> String {
    let remark =
        |it: &Remark| format!("    {:17} {}\n", format!("{}:", it.label), printable(&it.words));
    let mut out = format!("Compared\n{}", String::from_iter(report.scope().iter().map(remark)));
    for (section, title, entries) in Vec::from_iter(report.sections()).into_iter().rev() {
        out += &format!("\n{title}\n");
        for entry in entries {
            let (mark, summary) = (report.mark(entry), &entry.record.table.summary);
            out += &format!("  {mark}  {}\n", printable(&format!("{}: {summary}", entry.name())));
            out.extend(
                entry
                    .remarks
                    .iter()
                    .filter(|it| section != Section::Matches || it.label != "Key")
                    .map(remark),
            );
        }
    }
    let lead = match report.tally.is_of_dbt {
        true => format!("{}. {}", report.tally.summary(), report.verdict()),
        false => {
            format!("{}: {}", word(report.tally.verdict()).to_uppercase(), report.tally.summary())
        }
    };
    format!("{out}\n{lead}\n")
}
