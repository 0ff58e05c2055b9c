//! From two versions of a model to each CTE's change, and the diffs that show what it does to rows.

use diffgate_engine::{A, B, SideId};
use diffgate_models::{Change, CtePair, Model, Syntax, changes};
use diffgate_support::{Watch, parallel};
use diffgate_warehouses::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::problem::pointer_step;
use crate::request::{CteRequest, Duplicates, Mode, OnSchemaMismatch, Side};
use crate::validate::connection::{may_run, named};
use crate::{Code, DiffRequest, Differ, FieldError, Order, Problem};

const FIELDS: [&str; 2] = ["/sql_a", "/sql_b"];
const MOST_JOBS: usize = 256;
/// Each job holds both versions.
const MOST_SQL_IN_JOBS: usize = 32 << 20;

pub struct CtePlan {
    /// B's in order, then the removed ones.
    pub ctes: Vec<PlannedCte>,
    pub preamble_changed: bool,
    pub model: Option<PlannedJob>,
    /// What both versions share in those jobs, so that a change to it goes unseen.
    pub held_fixed: Option<String>,
}

pub struct PlannedCte {
    pub name: String,
    pub change: CteChange,
    pub job: Option<PlannedJob>,
}

/// It has been checked.
pub struct PlannedJob {
    pub order: Order,
    /// The same with the caller's own SQL, since Jinja can render a secret.
    pub shown: DiffRequest,
}

/// - `changed`: the bodies or the column lists differ, white space aside.
/// - `reads_changed`: the text is the same, but it reads a CTE that is not `unchanged`, or holds
///   Jinja whose setting changed.
/// - `new`, `removed`: it is only in B, or only in A.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Mark)]
pub enum CteChange {
    Unchanged,
    Changed,
    ReadsChanged,
    New,
    Removed,
}

/// What all the jobs of one request share.
struct Versions<'r> {
    differ: &'r Differ,
    connection: &'r Connection,
    written: [&'r str; 2],
    /// `None` where there is no Jinja.
    rendered: [Option<String>; 2],
}

impl Differ {
    /// Blocks while dbt renders, which it does once for each version.
    pub fn plan_ctes(&self, request: &CteRequest, watch: &Watch) -> Result<CtePlan, Problem> {
        let connection = request.connection.as_ref();
        let connection =
            connection.map(|it| named(&self.connections, it, "/connection")).transpose()?;
        let written = [request.sql_a.as_str(), request.sql_b.as_str()];
        let [a, b] = split(written, connection.map(|it| self.projects.syntax(it)))?;
        let pairs = changes(&a, &b);
        let mut plan = CtePlan {
            ctes: pairs.iter().map(PlannedCte::new).collect(),
            preamble_changed: a.preamble != b.preamble,
            model: None,
            held_fixed: None,
        };
        let Some(connection) = connection else {
            return match request.ctes.is_some() || request.model.is_some() {
                true => Err(Problem::field("/connection", "`ctes` and `model` need one to run on")),
                false => Ok(plan),
            };
        };
        let wanted = wanted(request, [&a, &b], &pairs)?;
        let versions = Versions::render(self, connection, written, watch)?;
        let queries = [A, B].map(|side| versions.query(side));
        if wanted.len() > MOST_JOBS || wanted.len() * queries.concat().len() > MOST_SQL_IN_JOBS {
            return Err(Problem::field("/ctes", "this would be too many jobs. Pick fewer CTEs"));
        }

        let rendered = split(queries, Some(self.projects.syntax(connection)))?;
        for Wanted { place: at, options, pointer } in wanted {
            let names = pairs[at].ctes.map(|cte| cte.map(|it| &*it.written_name));
            // A branch of Jinja can leave a CTE out.
            let is_there =
                |side: SideId| names[side].is_some_and(|it| rendered[side].find(it).is_some());
            if options.is_some() || (is_there(A) && is_there(B)) {
                let mut job = versions.job(options, names, &pointer)?;
                for request in [&mut job.order.request, &mut job.shown] {
                    let labels = request.labels.get_or_insert_default();
                    labels
                        .entry("cte".into())
                        .or_insert(pairs[at].name.chars().take(200).collect());
                }
                plan.ctes[at].job = Some(job);
            }
        }
        plan.model = Some(versions.job(request.model.as_ref(), [None; 2], "/model")?);
        plan.held_fixed = Some(versions.held_fixed());
        Ok(plan)
    }
}

fn split<'t>(texts: [&'t str; 2], syntax: Option<Syntax>) -> Result<[Model<'t>; 2], Problem> {
    let split = |side: SideId| {
        Model::split(texts[side], syntax).map_err(|why| Problem::field(FIELDS[side], why))
    };
    Ok([split(A)?, split(B)?])
}

/// A CTE that is to have a job.
struct Wanted<'r> {
    /// Among the pairs of CTEs.
    place: usize,
    /// `None` unless the caller has picked it.
    options: Option<&'r DiffRequest>,
    /// To those options, in the caller's body.
    pointer: String,
}

fn wanted<'r>(
    request: &'r CteRequest,
    models: [&Model; 2],
    pairs: &[CtePair],
) -> Result<Vec<Wanted<'r>>, Problem> {
    let Some(picked) = &request.ctes else {
        let differs =
            |at: &usize| matches!(pairs[*at].change, Change::Changed | Change::ReadsChanged);
        return Ok((0..pairs.len())
            .filter(differs)
            .map(|place| Wanted { place, options: None, pointer: String::new() })
            .collect());
    };
    let mut wanted: Vec<Wanted> = Vec::new();
    for (name, options) in picked {
        let pointer = format!("/ctes/{}", pointer_step(name));
        let fault = |why: String| Problem::field(&pointer, why);
        let cte =
            models[B].find(name).ok_or_else(|| fault(format!("B {}", models[B].lacks(name))))?;
        let is_it = |it: &CtePair| {
            it.ctes[A].is_some() && it.ctes[B].is_some_and(|it| std::ptr::eq(it, cte))
        };
        let at = pairs.iter().position(is_it);
        let at = at.ok_or_else(|| fault(format!("A {}", models[A].lacks(name))))?;
        if wanted.iter().any(|earlier| earlier.place == at) {
            return Err(fault("names a CTE that is picked already".into()));
        }
        wanted.push(Wanted { place: at, options: Some(options), pointer });
    }
    Ok(wanted)
}

impl<'r> Versions<'r> {
    fn render(
        differ: &'r Differ,
        connection: &'r Connection,
        written: [&'r str; 2],
        watch: &Watch,
    ) -> Result<Versions<'r>, Problem> {
        let holds_jinja =
            written.map(|text| Model::holds_jinja(text, &differ.projects.syntax(connection)));
        [A, B]
            .into_iter()
            .try_for_each(|it| may_run(differ, connection, holds_jinja[it], FIELDS[it]))?;
        let rendered = parallel::map(watch, vec![A, B], 2, |side| {
            let rendered =
                holds_jinja[side].then(|| differ.projects.render(connection, written[side], watch));
            rendered.transpose().map_err(|error| error.at(format_args!("`{}`", &FIELDS[side][1..])))
        });
        // dbt may run no query, so what it says holds no cell.
        let rendered = rendered.map_err(Problem::in_full)?.try_into().unwrap_or_default();
        Ok(Versions { differ, connection, written, rendered })
    }

    fn held_fixed(&self) -> String {
        let of_dbt = match self.rendered.iter().any(Option::is_some) {
            true => ", and the dbt project's macros and variables",
            false => "",
        };
        format!("the upstream tables on {}{of_dbt}, as they are now", self.connection.name)
    }

    fn query(&self, side: SideId) -> &str {
        self.rendered[side].as_deref().unwrap_or(self.written[side])
    }

    /// `at` points to the caller's `options`.
    fn job(
        &self,
        options: Option<&DiffRequest>,
        ctes: [Option<&str>; 2],
        at: &str,
    ) -> Result<PlannedJob, Problem> {
        let mut shown = options.cloned().unwrap_or_default();
        for (side, given) in [(A, &mut shown.a), (B, &mut shown.b)] {
            let given = given.get_or_insert_default();
            if given.connection.is_some() || given.query.is_some() || given.cte.is_some() {
                let pointer = format!("{at}/{}", ["a", "b"][side]);
                return Err(Problem::field(pointer, "may shape the side, but not name its source"));
            }
            *given = Side {
                connection: Some(self.connection.name.clone()),
                query: Some(self.written[side].to_owned()),
                cte: ctes[side].map(str::to_owned),
                ..std::mem::take(given)
            };
        }
        if shown.on.is_none() && *shown.mode.get_or_insert(Mode::Set) == Mode::Set {
            shown.duplicates.get_or_insert(Duplicates::Distinct);
        }
        shown.on_schema_mismatch.get_or_insert(OnSchemaMismatch::Differ);

        let mut request = shown.clone();
        for (side, given) in
            [A, B].into_iter().zip([&mut request.a, &mut request.b].into_iter().flatten())
        {
            given.query = Some(self.query(side).to_owned());
        }
        let order = Order {
            request,
            is_rendered: self.rendered.iter().any(Option::is_some),
            ..Order::default()
        };
        self.differ.prepare(&order).map_err(|problem| relocated(problem, at))?;
        Ok(PlannedJob { order, shown })
    }
}

/// Points a job's faults at the fields that the caller wrote.
fn relocated(problem: Problem, at: &str) -> Problem {
    let relocate = |FieldError { pointer, detail }| {
        let side = ["/a/query", "/b/query"].iter().position(|it| *it == pointer);
        FieldError {
            pointer: side.map_or(format!("{at}{pointer}"), |it| FIELDS[it].into()),
            detail,
        }
    };
    match problem.errors.is_empty() {
        true => problem,
        false => Code::of_fields(problem.code, problem.errors.into_iter().map(relocate).collect()),
    }
}

impl PlannedCte {
    fn new(pair: &CtePair) -> PlannedCte {
        PlannedCte { name: pair.name.to_owned(), change: pair.change.into(), job: None }
    }
}

impl From<Change> for CteChange {
    fn from(change: Change) -> CteChange {
        match change {
            Change::Unchanged => CteChange::Unchanged,
            Change::Changed => CteChange::Changed,
            Change::ReadsChanged => CteChange::ReadsChanged,
            Change::New => CteChange::New,
            Change::Removed => CteChange::Removed,
        }
    }
}
