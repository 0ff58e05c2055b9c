//! `diffgate diff`: one job, with no server.

mod flags;

use std::process::ExitCode;

use anyhow::Result;
use diffgate_diff::report::{self, Report};
use diffgate_diff::result::{FullResult, RowItem, Verdict};
use diffgate_diff::{DiffOutput, Order};
use diffgate_engine::Kind;
use tokio::runtime::Handle;

pub use flags::Flags;

use crate::alone::print_json;
use crate::print;

pub fn run(flags: Flags, runtime: &Handle) -> Result<ExitCode> {
    flags.alone.run(runtime, |alone| {
        let order = Order {
            request: flags.request()?,
            auto_may_be_a_column: flags.on_is_auto(),
            ..Order::default()
        };
        let (DiffOutput { result, layout, .. }, rows) = alone.compare(&order)?;
        match flags.alone.json {
            true => print_json(&FullResult::new(&result, &layout, &rows, u64::MAX))?,
            false => {
                let rows = Kind::ALL.map(|kind| {
                    let of_kind = rows.iter().filter(|rows| rows.kind == kind);
                    of_kind
                        .flat_map(|rows| {
                            (0..rows.count()).map(|row| RowItem::new(&layout, rows, row))
                        })
                        .collect()
                });
                let request = &order.request.without_cells();
                let text =
                    report::text(&Report { request, result: &result, layout: &layout, rows });
                print(|out| out.write_all(text.as_bytes()))?
            }
        }
        Ok(ExitCode::from(u8::from(result.gate.verdict == Verdict::Fail)))
    })
}
