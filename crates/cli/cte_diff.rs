//! `diffgate cte-diff`: which CTEs of a model changed, and which is the first to change the data.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use diffgate_diff::report::printable;
use diffgate_diff::request::CteRequest;
use diffgate_diff::result::{Outcome, Verdict};
use diffgate_diff::{Code, CteChange, DiffResult, PlannedJob, Problem};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use unicode_width::UnicodeWidthStr;

use crate::alone::{self, Alone, print_json};
use crate::print;

#[derive(clap::Args)]
pub struct Flags {
    /// The earlier version of a SQL or dbt model
    old: PathBuf,
    /// The later version
    new: PathBuf,
    /// Also compare the rows, on this configured connection
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
    /// The `ctes` and `model` of a request, such as '{"model": {"on": ["id"]}}', or @FILE
    #[arg(long, value_name = "JSON")]
    request: Option<String>,
    #[command(flatten)]
    alone: alone::Flags,
}

#[derive(Serialize)]
struct Findings {
    ctes: Vec<Cte>,
    preamble_changed: bool,
    model: Option<Compared>,
    first_difference: Option<String>,
    held_fixed: Option<String>,
}

#[derive(Serialize)]
struct Cte {
    name: String,
    mark: CteChange,
    #[serde(flatten)]
    compared: Option<Compared>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Compared {
    Result(Box<DiffResult>),
    Error(Problem),
}

pub fn run(flags: Flags, runtime: &Handle) -> Result<ExitCode> {
    flags.alone.run(runtime, &[], |alone| {
        let plan = alone.differ.plan_ctes(&flags.request()?, &alone.next_watch())?;
        let mut ctes = Vec::new();
        for cte in plan.ctes {
            ctes.push(Cte { name: cte.name, mark: cte.change, compared: compare(alone, cte.job)? });
        }
        let first = ctes.iter().find(|cte| cte.compared.as_ref().is_some_and(Compared::differs));
        let findings = Findings {
            first_difference: first.map(|cte| cte.name.clone()),
            model: compare(alone, plan.model)?,
            preamble_changed: plan.preamble_changed,
            held_fixed: plan.held_fixed,
            ctes,
        };
        match flags.alone.json {
            true => print_json(&findings)?,
            false => print(|out| findings.write(out))?,
        }
        Ok(ExitCode::from(findings.exit_status()))
    })
}

impl Flags {
    fn request(&self) -> Result<CteRequest> {
        let mut request = alone::request_fields(&self.request)?;
        for (name, path) in [("sql_a", &self.old), ("sql_b", &self.new)] {
            request.insert(name.into(), json!(alone::read_text(path)?));
        }
        request.extend(self.connection.as_ref().map(|name| ("connection".into(), json!(name))));
        let request = CteRequest::parse(&serde_json::to_vec(&request)?)?;
        request
            .ctes
            .iter()
            .flat_map(|it| it.values())
            .chain(&request.model)
            .try_for_each(alone::check)?;
        Ok(request)
    }
}

/// One CTE that cannot run does not hide the others.
fn compare(alone: &Alone, job: Option<PlannedJob>) -> Result<Option<Compared>, Problem> {
    let Some(mut job) = job else { return Ok(None) };
    // No row is printed.
    job.order.request.limit = Some(1);
    match alone.compare(&job.order) {
        Ok((ran, _)) => Ok(Some(Compared::Result(Box::new(ran.result)))),
        Err(problem) if problem.code == Code::Cancelled => Err(problem),
        Err(problem) => Ok(Some(Compared::Error(problem))),
    }
}

impl Compared {
    fn differs(&self) -> bool {
        let is_same = |outcome| matches!(outcome, Outcome::Identical | Outcome::SameSchema);
        matches!(self, Compared::Result(result) if !is_same(result.totals.outcome))
    }

    fn summary(&self) -> String {
        printable(&match self {
            Compared::Result(result) => result.totals.summary.clone(),
            Compared::Error(problem) => problem.to_string(),
        })
    }
}

impl Findings {
    fn compared(&self) -> impl Iterator<Item = &Compared> {
        self.ctes.iter().filter_map(|cte| cte.compared.as_ref()).chain(&self.model)
    }

    fn exit_status(&self) -> u8 {
        let status = |compared: &Compared| match compared {
            Compared::Result(result) => u8::from(result.gate.verdict == Verdict::Fail),
            Compared::Error(_) => 2,
        };
        self.compared().map(status).max().unwrap_or(0)
    }

    fn write(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let lines = self
            .ctes
            .iter()
            .map(|cte| (printable(&cte.name), json!(cte.mark), cte.compared.as_ref()));
        let model = self.model.as_ref().map(|it| ("(the model)".to_owned(), Value::Null, Some(it)));
        let lines = Vec::from_iter(lines.chain(model));
        let widest = lines.iter().map(|(name, ..)| name.width()).max().unwrap_or(0);
        for (name, mark, compared) in &lines {
            let (gap, mark) =
                (" ".repeat(widest - name.width()), mark.as_str().unwrap_or_default());
            let summary = compared.map(Compared::summary).unwrap_or_default();
            writeln!(out, "{}", format!("{name}{gap}  {mark:13}  {summary}").trim_end())?;
        }
        if self.ctes.is_empty() {
            writeln!(out, "Neither version has a CTE.")?;
        }
        if self.preamble_changed {
            writeln!(out, "The text before `with` changed.")?;
        }
        if let Some(Compared::Result(model)) = &self.model {
            // This view shows no suggested key and no clusters, so it does not miss them.
            for warning in model.warnings.iter().filter(|it| it.code != "not_searched") {
                writeln!(out, "{}", printable(&warning.detail))?;
            }
        }
        let finding = match (&self.first_difference, &self.model) {
            (Some(name), _) => format!("The first CTE whose rows differ: {}", printable(name)),
            (None, None) => return writeln!(out, "Add --connection to compare the rows."),
            _ if self.exit_status() == 2 => return Ok(()),
            (None, Some(model)) if model.differs() => {
                "The model's rows differ, but those of no compared CTE do".into()
            }
            (None, Some(_)) => "No rows differ because of the model's own SQL".into(),
        };
        writeln!(out, "{finding}. Held fixed: {}.", self.held_fixed.as_deref().unwrap_or_default())
    }
}
