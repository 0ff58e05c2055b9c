//! `diffgate diff`: one job, here or on a server.

mod export;
mod flags;
mod sides;

use std::process::ExitCode;

use anyhow::Result;
use diffgate_diff::report::{self, Report};
use diffgate_diff::result::{FullResult, Listing, RowItem};
use diffgate_diff::{DiffOutput, DiffRequest, DiffResult, Layout, Order, Problem};
use diffgate_engine::Kind;
use diffgate_jobs::{Content, Export};
use serde_json::{Value, json};
use tokio::runtime::Handle;

pub use flags::Flags;

use crate::alone::{self, Alone, exit_status, print_json};
use crate::print;
use crate::remote::Remote;
use crate::report_file::Format;

/// Of each kind, as in a server's reports.
const ROWS_IN_A_FILE: u64 = 100;

pub fn run(flags: Flags, runtime: &Handle) -> Result<ExitCode> {
    let begin = || flags.reports.begin().and_then(|()| flags.exports.begin(&flags.sides()));
    match &flags.remote.server {
        Some(url) => flags
            .alone
            .told(begin().and_then(|()| on_a_server(&flags, Remote::connect(url, runtime)?))),
        None => flags
            .alone
            .run(runtime, &flags.sides(), |alone| begin().and_then(|()| here(&flags, alone))),
    }
}

fn here(flags: &Flags, alone: &mut Alone) -> Result<ExitCode> {
    let (request, printed) = flags.request(|text, side| sides::here(alone, text, side))?;
    let request = DiffRequest::parse(request.to_string().as_bytes())?;
    alone::check(&request)?;
    let order = Order { request, auto_may_be_a_column: flags.on_is_auto(), ..Order::default() };
    if !flags.exports.are_wanted() {
        let (DiffOutput { result, layout, .. }, rows) = alone.compare(&order)?;
        return show(flags, &order.request.without_cells(), &result, &layout, &rows, printed);
    }
    let folder = crate::private_folder()?;
    let stored = alone.compare_and_store(&order, folder.path())?;
    flags.exports.write(|kind, out| {
        let export = Export {
            content: Content::Rows(kind.into()),
            format: flags.exports.format(),
            guard: true,
        };
        Ok(stored.export(export, out).map_err(Problem::from)?)
    })?;
    show(flags, &order.request.without_cells(), &stored.result, stored.layout(), &stored, printed)
}

fn show(
    flags: &Flags,
    request: &DiffRequest,
    result: &DiffResult,
    layout: &Layout,
    listing: &dyn Listing,
    printed: u64,
) -> Result<ExitCode> {
    let report = |most: u64| {
        let [a, b, changed] = Kind::ALL.map(|kind| {
            let mut items = Vec::new();
            for rows in listing.first(kind, most) {
                let (rows, room) = (rows?, most as usize - items.len());
                items.extend(
                    (0..rows.count()).take(room).map(|row| RowItem::new(layout, &rows, row)),
                );
            }
            Ok::<_, Problem>(items)
        });
        Ok::<_, Problem>(Report { request, result, layout, rows: [a?, b?, changed?] })
    };
    flags.reports.try_write(|format| match format {
        Format::Html => Ok(report::html(&report(ROWS_IN_A_FILE)?, &[])),
        Format::Markdown => Ok(report::markdown(&report(ROWS_IN_A_FILE)?)),
    })?;
    if flags.alone.json {
        print_json(&FullResult::new(result, layout, listing, printed))?;
    } else {
        let text = report::text(&report(printed)?);
        print(|out| out.write_all(text.as_bytes()))?;
    }
    Ok(exit_status(result.gate.verdict))
}

fn on_a_server(flags: &Flags, mut remote: Remote) -> Result<ExitCode> {
    let (mut request, _) =
        flags.request(|text, side| sides::on_a_server(&mut remote, text, side))?;
    if flags.on_is_auto() && has_a_column_named_auto(&mut remote, &request)? {
        request["on"] = json!(["auto"]);
    }
    let job = remote.run("diffs", &request)?;
    flags.exports.write(|kind, out| {
        let (kind, format) = (kind.name(), flags.exports.format().extension());
        remote.download(
            &format!("{}/export?kind={kind}&format={format}&complete=true", job.route),
            out,
        )
    })?;
    let json =
        flags.alone.json.then(|| remote.get(&format!("{}/result", job.route))).transpose()?;
    remote.conclude(&job, &flags.reports, json)
}

/// To the API, `"auto"` is never a name.
fn has_a_column_named_auto(remote: &mut Remote, request: &Value) -> Result<bool> {
    let kept = ["a", "b", "match_columns", "redact"].map(|field| (field, request[field].clone()));
    let job = remote
        .run("diffs", &Value::from_iter(kept.into_iter().chain([("mode", "schema".into())])))?;
    remote.discard(&job);
    let schema = &job.document["result"]["schema"];
    let pairs =
        ["common", "type_mismatches"].into_iter().filter_map(|it| schema[it].as_array()).flatten();
    Ok(pairs
        .filter_map(|it| it["name"].as_str())
        .any(|name| name.trim().eq_ignore_ascii_case("auto")))
}
