//! `diffgate suite` and `diffgate dbt`: many tables, one after the other, with no server.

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

use crate::alone::{self, Alone, print_json};
use crate::print;
use crate::report_file::{Format, ReportFiles};

#[derive(clap::Args)]
#[group(skip)]
pub struct SuiteFlags {
    /// The earlier or expected tables: a folder, a workbook, a SQLite file, CONNECTION:[SCHEMA] or CATALOG:NAMESPACE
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
    flags.shared.alone.run(runtime, |alone| {
        let side = |text: &str| {
            let unknown = || text.strip_suffix(':').map(|name| ("connection", name, ""));
            match alone.in_a_named_source(text).or_else(unknown) {
                Some((field, name, schema)) => {
                    json!({field: name, "schema": Some(schema).filter(|it| !it.is_empty())})
                }
                None => json!({"path": text}),
            }
        };
        flags.shared.run(alone, vec![("a", side(&flags.a)), ("b", side(&flags.b))])
    })
}

pub fn run_dbt(flags: DbtFlags, runtime: &Handle) -> Result<ExitCode> {
    let states = json!({"connection": flags.connection, "base": {"path": flags.base}, "head": {"path": flags.head}});
    flags.shared.alone.run(runtime, |alone| flags.shared.run(alone, vec![("dbt", states)]))
}

impl SharedFlags {
    fn run(&self, alone: &Alone, sides: Vec<(&str, Value)>) -> Result<ExitCode> {
        self.reports.begin()?;
        let request = self.request(sides)?;
        let planner = Planner::new(&alone.differ, &request)?;
        if request.labels.is_some() || request.notify.is_some() || planner.longest_timeout.is_some()
        {
            bail!(
                "--request: `labels`, `notify` and `timeout_seconds` are for a server. Leave them out"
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
