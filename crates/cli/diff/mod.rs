//! `diffgate diff`: one job, with no server.

mod flags;

use std::process::ExitCode;

use anyhow::Result;
use diffgate_diff::report::{self, Report};
use diffgate_diff::result::{FullResult, RowItem};
use diffgate_diff::{DiffOutput, Order};
use diffgate_engine::Kind;
use tokio::runtime::Handle;

pub use flags::Flags;

use crate::alone::{exit_status, print_json};
use crate::print;
use crate::report_file::Format;

/// Of each kind, as in a server's reports.
const ROWS_IN_A_FILE: usize = 100;

pub fn run(flags: Flags, runtime: &Handle) -> Result<ExitCode> {
    flags.alone.run(runtime, |alone| {
        flags.reports.begin()?;
        let order = Order {
            request: flags.request(alone)?,
            auto_may_be_a_column: flags.on_is_auto(),
            ..Order::default()
        };
        let (DiffOutput { result, layout, .. }, rows) = alone.compare(&order)?;
        let (request, result, layout) = (&order.request.without_cells(), &result, &layout);
        let report = |most: usize| {
            let rows = Kind::ALL.map(|kind| {
                let of_kind = rows.iter().filter(|rows| rows.kind == kind);
                let items = of_kind
                    .flat_map(|rows| (0..rows.count()).map(|row| RowItem::new(layout, rows, row)));
                items.take(most).collect()
            });
            Report { request, result, layout, rows }
        };
        flags.reports.write(|format| match format {
            Format::Html => report::html(&report(ROWS_IN_A_FILE), &[]),
            Format::Markdown => report::markdown(&report(ROWS_IN_A_FILE)),
        })?;
        match flags.alone.json {
            true => print_json(&FullResult::new(result, layout, &rows, u64::MAX))?,
            false => print(|out| out.write_all(report::text(&report(usize::MAX)).as_bytes()))?,
        }
        Ok(exit_status(result.gate.verdict))
    })
}
