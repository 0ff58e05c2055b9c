//! `diffgate suite` and `diffgate dbt`: many tables, here one after the other, or on a server.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use diffgate_diff::Code;
use diffgate_diff::report::Remark;
use diffgate_diff::result::Verdict;
use diffgate_suites::report::{self, Report};
use diffgate_suites::{
    Counts, Outcome, Plan, PlannedTable, Planner, Record, SuiteRequest, SuiteTable, Tally,
};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;

use crate::alone::{self, Alone, Named, print_json};
use crate::print;
use crate::remote::{self, Ended, Remote};
use crate::report_file::{Format, ReportFiles};

#[derive(clap::Args)]
#[group(skip)]
pub struct SuiteFlags {
    /// The earlier or expected tables: a folder, a workbook, a SQLite or DuckDB file, CONNECTION:[SCHEMA] or CATALOG:NAMESPACE
    a: String,
    /// The later or actual tables
    b: String,
    #[command(flatten)]
    shared: SharedFlags,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct DbtFlags {
    /// The manifest.json from before the change
    #[arg(long, value_name = "MANIFEST")]
    base: String,
    /// The one from after it
    #[arg(long, value_name = "MANIFEST")]
    head: String,
    /// The configured connection on which both have been built
    #[arg(long, value_name = "NAME")]
    connection: String,
    #[command(flatten)]
    shared: SharedFlags,
}

#[derive(clap::Args)]
#[group(skip)]
struct SharedFlags {
    /// Only the tables that match one of these, such as 'dim_*,orders'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    include: Option<Vec<String>>,
    /// Not the tables that match one of these
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    exclude: Option<Vec<String>>,
    /// Which differences to allow in each table, such as '{"warn": {"changed": "any"}}' [default: none]
    #[arg(long, value_name = "JSON", value_parser = alone::json)]
    gate: Option<Value>,
    /// Any other fields of a suite, such as '{"options": {"ignore_columns": ["loaded_at"]}}', or @FILE
    #[arg(long, value_name = "JSON")]
    request: Option<String>,
    #[command(flatten)]
    reports: ReportFiles,
    #[command(flatten)]
    remote: remote::Flags,
    #[command(flatten)]
    alone: alone::Flags,
}

#[derive(Serialize)]
struct Findings<'f> {
    verdict: Verdict,
    summary: String,
    counts: &'f Counts,
    /// The worst first.
    tables: Vec<&'f SuiteTable>,
}

pub fn run(flags: SuiteFlags, runtime: &Handle) -> Result<ExitCode> {
    let SuiteFlags { a, b, shared } = &flags;
    let named = |named: Option<Named>, text: &str| {
        let unknown = || text.strip_suffix(':').map(|name| ("connection", name, ""));
        let (field, name, schema) = named.or_else(unknown)?;
        Some(json!({field: name, "schema": Some(schema).filter(|it| !it.is_empty())}))
    };
    if let Some(url) = &shared.remote.server {
        return shared.on_a_server(url, runtime, |remote| {
            let mut side = |text| match named(remote.in_a_named_source(text), text) {
                Some(side) => Ok(side),
                None => remote.place(text).map(|(field, value)| json!({field: value})),
            };
            Ok(vec![("a", side(a)?), ("b", side(b)?)])
        });
    }
    shared.alone.run(runtime, &[a, b], |alone| {
        let side =
            |text| named(alone.in_a_named_source(text), text).unwrap_or(json!({"path": text}));
        shared.here(alone, vec![("a", side(a)), ("b", side(b))])
    })
}

pub fn run_dbt(flags: DbtFlags, runtime: &Handle) -> Result<ExitCode> {
    let DbtFlags { base, head, connection, shared } = &flags;
    let states =
        |base, head| vec![("dbt", json!({"connection": connection, "base": base, "head": head}))];
    if let Some(url) = &shared.remote.server {
        return shared.on_a_server(url, runtime, |remote| {
            let mut manifest =
                |path| remote.place(path).map(|(field, value)| json!({field: value}));
            let (of_base, mut of_head) = (manifest(base)?, manifest(head)?);
            let results = Path::new(head).with_file_name("run_results.json");
            if of_head["upload"].is_string() && results.is_file() {
                of_head["run_results"] = remote.place(&results.to_string_lossy())?.1;
            }
            Ok(states(of_base, of_head))
        });
    }
    shared.alone.run(runtime, &[], |alone| {
        shared.here(alone, states(json!({"path": base}), json!({"path": head})))
    })
}

impl SharedFlags {
    fn on_a_server(
        &self,
        url: &str,
        runtime: &Handle,
        sides: impl FnOnce(&mut Remote) -> Result<Vec<(&'static str, Value)>>,
    ) -> Result<ExitCode> {
        self.alone.told(self.reports.begin().and_then(|()| {
            let mut remote = Remote::connect(url, runtime)?;
            let request = self.request(sides(&mut remote)?)?;
            let suite = remote.run("suites", &json!(request))?;
            let json = self.alone.json.then(|| findings_of(&remote, &suite)).transpose()?;
            remote.conclude(&suite, &self.reports, json)
        }))
    }

    fn here(&self, alone: &Alone, sides: Vec<(&str, Value)>) -> Result<ExitCode> {
        self.reports.begin()?;
        let request = self.request(sides)?;
        let planner = Planner::new(&alone.differ, &request)?;
        if request.labels.is_some() || request.notify.is_some() || planner.longest_timeout.is_some()
        {
            bail!(
                "--request: `labels`, `notify` and `timeout_seconds` are for a server. Leave them out, or give --server"
            );
        }
        let Plan { tables, mut tally, excluded, .. } =
            planner.plan(&alone.differ.resources(alone.next_watch()))?;
        let tables = tables
            .into_iter()
            .map(|table| compare(alone, table, &mut tally))
            .collect::<Result<_>>()?;

        let shown = request.without_cells()?;
        let report = Report::new(&shown, &tally, tables, &excluded);
        self.reports.write(|format| match format {
            Format::Html => report::html(&report, &[]),
            Format::Markdown => report::markdown(&report),
        })?;
        let (verdict, tables) = (tally.verdict(), report.records().map(|it| &it.table).collect());
        match self.alone.json {
            true => print_json(&Findings {
                verdict,
                summary: tally.summary(),
                counts: &tally.counts,
                tables,
            })?,
            false => print(|out| out.write_all(report::text(&report).as_bytes()))?,
        }
        Ok(alone::exit_status(verdict))
    }

    fn request(&self, sides: Vec<(&str, Value)>) -> Result<SuiteRequest> {
        let mut request = alone::request_fields(&self.request)?;
        for (name, side) in sides {
            if request.insert(name.into(), side).is_some() {
                bail!(
                    "--request: the command gives `{name}` already. Options for one side go under `options`"
                );
            }
        }
        for (name, patterns) in [("include", &self.include), ("exclude", &self.exclude)] {
            request.extend(patterns.as_ref().map(|it| (name.into(), json!(it))));
        }
        if let Some(gate) = &self.gate {
            let options = request.entry("options").or_insert(Map::new().into()).as_object_mut();
            options
                .context("--request: `options` must be an object")?
                .insert("gate".into(), gate.clone());
        }
        Ok(SuiteRequest::parse(&serde_json::to_vec(&request)?)?)
    }
}

/// As [`Findings`].
fn findings_of(remote: &Remote, Ended { route, document, .. }: &Ended) -> Result<Value> {
    let (mut tables, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page = remote.get(&format!("{route}/tables?page_size=1000{cursor}"))?;
        tables.extend(page["items"].as_array().into_iter().flatten().cloned());
        after = page["next_cursor"].as_str().map(|it| format!("&cursor={it}"));
    }
    let fields = ["verdict", "summary", "counts"].map(|it| (it, document[it].clone()));
    Ok(fields.into_iter().chain([("tables", tables.into())]).collect())
}

fn compare(
    alone: &Alone,
    PlannedTable { mut record, order }: PlannedTable,
    tally: &mut Tally,
) -> Result<(Record, Vec<Remark>)> {
    let Some(order) = order else { return Ok((record, Vec::new())) };
    let remarks = match alone.compare(&order.into_order(None)?) {
        Ok((it, _)) => record.conclude(Outcome::Compared {
            result: &it.result,
            layout: &it.layout,
            fitted: it.fitted.as_ref(),
        }),
        Err(problem) if problem.code == Code::Cancelled => return Err(problem.into()),
        Err(problem) => record.conclude(Outcome::Failed(&problem)),
    };
    tally.settle(&record);
    Ok((record, remarks))
}
