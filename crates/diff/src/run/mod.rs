//! Running a diff: open both sides, keep or fetch their rows, compare them, and judge the result.

mod fit;

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::*;
use diffgate_files::Workspace;
use diffgate_support::{ErrorKind, Resources, Result, parallel};
use diffgate_warehouses::Reading;

use self::fit::Fit;
use crate::request::Gate;
use crate::result::{DeclaredMismatch, Inputs, Strategy};
use crate::source::{
    OpenSide, PlannedSide, Shortcuts, Surroundings, columns_not_kept, fetch, settle_nulls,
};
use crate::{
    Diff, DiffResult, Differ, Fitted, Layout, NoTracks, Problem, Snapshot, Tracks, omissions,
    partition_hint, privacy,
};

/// All that a diff gives beside its rows.
pub struct DiffOutput {
    pub result: DiffResult,
    /// Describes the rows that went to the sink.
    pub layout: Layout,
    /// Of side B, if that is to be a track's next run.
    pub snapshot: Option<Snapshot>,
    /// If the order had a fitting.
    pub fitted: Option<Fitted>,
    /// The stores to which a table's log has led.
    pub stores_reached: BTreeSet<String>,
}

impl Differ {
    /// Blocks until the diff ends. The differing rows go to `sink`.
    pub fn run(
        &self,
        diff: Diff,
        resources: &Resources,
        tracks: &dyn Tracks,
        sink: &mut dyn Sink,
    ) -> Result<DiffOutput, Problem> {
        let (workspace, held) = (&Workspace::new(resources.clone()), diff.held.clone());
        let (mut job, opening) = Job::new(self, diff, workspace, tracks, held.as_ref());
        let steps = |job: &mut Job| {
            job.open(opening)?;
            let report = job.with_sure_columns(|job| {
                job.fit()?;
                let outline = job.check()?;
                job.get_rows(&outline)?;
                job.compare(sink).or_else(|error| job.compare_without_a_key(error, sink))
            })?;
            job.conclude(&report)
        };
        let mut output = steps(&mut job).map_err(|error| privacy::problem_of(&job.rules, error))?;
        privacy::make_discreet(&job.rules, &mut output.result);
        Ok(output)
    }

    /// Opens the sides, and gives the names of all their columns.
    pub fn column_names(&self, diff: Diff, resources: &Resources) -> Result<Vec<String>, Problem> {
        let (workspace, held) = (&Workspace::new(resources.clone()), diff.held.clone());
        let (mut job, opening) = Job::new(self, diff, workspace, &NoTracks, held.as_ref());
        let opened = job.open(opening).and_then(|()| job.confirm_columns());
        opened.map_err(|error| privacy::problem_of(&job.rules, error))?;
        Ok(job.sides.iter().flat_map(OpenSide::column_names).collect())
    }
}

/// What only the first step needs of a diff.
struct Opening {
    sides: [PlannedSide; 2],
    null_equals_empty: Option<bool>,
    is_rendered: bool,
}

/// A diff under way. Each step fills in more of it.
struct Job<'j> {
    differ: &'j Differ,
    surroundings: Surroundings<'j>,
    /// The request's, completed with what the sides show.
    rules: Rules,
    gate: Gate,
    shortcuts: Shortcuts,
    compares_definitions: bool,
    keeps_b: bool,
    auto_may_be_a_column: bool,
    /// For a table of a suite.
    fit: Option<Box<Fit>>,
    /// A baseline has only side B.
    sides: Vec<OpenSide>,
    warnings: Vec<Warning>,
    snapshot: Option<Snapshot>,
    /// If the warehouses have left only some rows.
    cancelled: Option<Cancelled>,
}

impl<'j> Job<'j> {
    fn new(
        differ: &'j Differ,
        diff: Diff,
        workspace: &'j Arc<Workspace>,
        tracks: &'j dyn Tracks,
        held: Option<&'j BTreeSet<String>>,
    ) -> (Job<'j>, Opening) {
        let Diff { sides, null_equals_empty, is_rendered, .. } = diff;
        let wants_definitions = diff.compares_definitions || diff.unfitted.is_some();
        let job = Job {
            differ,
            surroundings: Surroundings {
                workspace,
                tracks,
                stores: &differ.stores,
                held,
                wants_definitions,
            },
            rules: diff.rules,
            gate: diff.gate,
            shortcuts: diff.shortcuts,
            compares_definitions: diff.compares_definitions,
            keeps_b: diff.keeps_b,
            auto_may_be_a_column: diff.auto_may_be_a_column,
            fit: diff.unfitted.map(|it| Box::new(Fit::new(*it))),
            sides: Vec::new(),
            warnings: Vec::new(),
            snapshot: None,
            cancelled: None,
        };
        (job, Opening { sides, null_equals_empty, is_rendered })
    }

    /// Pins both sides, settles how empty cells are read, and opens them.
    fn open(
        &mut self,
        Opening { sides: [a, b], null_equals_empty, is_rendered }: Opening,
    ) -> Result<()> {
        let (surroundings, workspace) = (self.surroundings, self.surroundings.workspace);
        let pinned = parallel::map(workspace.watch(), vec![(A, a), (B, b)], 2, |(id, side)| {
            side.pin(id, surroundings)
        })?;
        let pinned = Vec::from_iter(pinned.into_iter().flatten());
        if is_rendered || pinned.iter().any(|side| side.source.is_rendered()) {
            self.warnings.push(rendered_by_dbt());
        }
        let empty_is_null =
            null_equals_empty.unwrap_or(pinned.iter().any(|side| side.source.is_a_grid()));
        self.rules.null_equals_empty = empty_is_null;
        self.sides = parallel::map(workspace.watch(), pinned, 2, |side| {
            side.open(empty_is_null, workspace)
        })?;
        Ok(())
    }

    /// A large JSON file is taken to have the columns that it starts with. Reading all its rows proves
    /// that, and the sink gets none before. If `steps` end with no such proof, they are taken again.
    fn with_sure_columns(
        &mut self,
        mut steps: impl FnMut(&mut Job) -> Result<Report>,
    ) -> Result<Report> {
        // A run is not kept twice, and a warehouse is not asked twice.
        if self.keeps_b || self.sides.iter().any(|side| side.source.relation().is_some()) {
            self.confirm_columns()?;
        }
        let before = (self.rules.clone(), self.warnings.clone());
        let outcome = steps(self);
        if !self.confirm_columns()? {
            return outcome;
        }
        (self.rules, self.warnings) = before;
        self.sides.iter_mut().for_each(|side| side.warnings.clear());
        steps(self)
    }

    /// Whether the table of either side has been replaced.
    fn confirm_columns(&mut self) -> Result<bool> {
        let workspace = self.surroundings.workspace;
        let unsure = Vec::from_iter(self.sides.iter_mut().filter(|it| it.source.guesses_columns()));
        // A job that has failed may be stopped, and must keep its own error.
        if unsure.is_empty() {
            return Ok(false);
        }
        let replaced =
            parallel::map(workspace.watch(), unsure, 2, |it| it.confirm_columns(workspace))?;
        Ok(replaced.contains(&true))
    }

    /// Finds all that is wrong before any row is read, such as a misspelled name.
    fn check(&mut self) -> Result<Outline> {
        self.sides.iter().try_for_each(OpenSide::check)?;
        let named = self.rules.redact.clone();
        for side in &self.sides {
            self.rules.redact.extend(side.redacted(&named)?);
        }
        for (name, warning) in columns_not_kept(&self.sides, &self.rules)? {
            self.rules.ignore_columns.push(name);
            self.warnings.push(warning);
        }
        let mut outline = self.outline()?;
        let names = || outline.schema.paired_names.iter().flatten();
        if self.auto_may_be_a_column
            && self.rules.finds_the_key()
            && names().any(|it| loosely_equal(it, "auto"))
        {
            self.rules.mode = Mode::Join(vec!["auto".into()]);
            outline = self.outline()?;
        }
        self.warnings.extend(partition_hint::warnings(self.both(), &self.rules));
        self.gate.go_by_the_names_of_a(&outline.schema.paired_names);
        self.rules.names_repeated_keys = self.gate.limits_repeated_keys();
        self.rules.limited_columns = self.gate.limited_columns().cloned().collect();
        if let Some(pairs) = &outline.pairs {
            let compared = pairs.iter().filter(|pair| !pair.is_key);
            self.gate.column_limits(&Vec::from_iter(compared.map(|pair| &*pair.name)))?;
        }
        if self.rules.mode == Mode::Ordered && !self.sides.iter().all(|it| it.source.has_an_order())
        {
            return Err(ErrorKind::InvalidRequest
                .error("`ordered` needs a run that was kept with `order_by`"));
        }
        self.warnings.extend(omissions::before_reading(self.both(), &outline, &self.rules)?);
        Ok(outline)
    }

    /// A column that is not found may be one that a path has left out, and then the error says so.
    fn outline(&self) -> Result<Outline> {
        outline(&self.for_the_engine(), &self.rules).map_err(
            |error| match partition_hint::warnings(self.both(), &self.rules).first() {
                Some(Warning { detail, .. }) if error.kind == ErrorKind::ColumnNotFound => {
                    error.kind.error(format_args!("{error}. {}", detail.trim_end_matches('.')))
                }
                _ => error,
            },
        )
    }

    /// Keeps side B as a snapshot, or else fetches the sides that are on warehouses.
    fn get_rows(&mut self, outline: &Outline) -> Result<()> {
        let (workspace, keeps_b) = (self.surroundings.workspace, self.keeps_b);
        if outline.pairs.is_some() || keeps_b {
            settle_nulls(&mut self.sides, workspace)?;
        }
        let (engine, resources) = (&self.differ.engine, &workspace.resources);
        let reading = Reading { engine, resources, rules: &self.rules, may_fall_back: false };
        match (&mut self.sides[..], &outline.pairs) {
            ([.., b], _) if keeps_b => {
                self.snapshot = Some(b.keep(&self.differ.engine, self.surroundings, reading)?)
            }
            (sides, Some(pairs)) => {
                self.cancelled = fetch(sides, pairs, self.shortcuts, reading, &mut self.warnings)?
            }
            (_, None) => {}
        }
        Ok(())
    }

    /// Gives the engine's report, with the warnings of every step.
    fn compare(&mut self, sink: &mut dyn Sink) -> Result<Report> {
        let rules = match self.is_a_baseline() {
            true => &Rules { mode: Mode::Schema, ..self.rules.clone() },
            false => &self.rules,
        };
        let (sides, resources) = (self.for_the_engine(), &self.surroundings.workspace.resources);
        let mut report =
            self.differ.engine.compare(sides, self.cancelled.as_ref(), rules, resources, sink)?;
        for side in &self.sides {
            side.source.check_packing().map_err(|error| error.at(side.id))?;
            let own =
                [omissions::after_reading(side, &self.rules)?, side.warnings.clone()].concat();
            if let Some(snapshot) = self.snapshot.as_mut().filter(|_| side.id == B) {
                let hidden = own.iter().filter(|it| it.code == omissions::PARTLY_HIDDEN);
                snapshot.hidden = hidden.map(|it| it.detail.clone()).collect();
                snapshot.redacted = report.redacted[B].clone();
            }
            report.warnings.extend(own);
        }
        report.warnings.append(&mut self.warnings);
        Ok(report)
    }

    /// Makes the result of the report, and holds it to the gate.
    fn conclude(&mut self, report: &Report) -> Result<DiffOutput> {
        let [a, b] = self.both();
        let inputs = Inputs {
            a: (!self.is_a_baseline()).then(|| a.describe(&report.notations[A])),
            b: b.describe(&report.notations[B]),
        };
        let strategy = match self.cancelled {
            None => Strategy::Local,
            Some(Cancelled::Rows(_)) => Strategy::Pushdown,
            Some(Cancelled::Keys(_)) => Strategy::Checksums,
        };
        let (declared, undeclared) = self.compare_definitions(&report.schema)?;
        let mut result = DiffResult::new(&self.rules, report, declared, inputs, strategy);
        result.columns.iter_mut().for_each(|column| column.suit([a, b]));
        let of_fitting = self.fit.iter().flat_map(|fit| fit.warnings(&result.totals));
        let warnings = Vec::from_iter(undeclared.into_iter().chain(of_fitting));
        result.warnings.extend(warnings.iter().map(Into::into));
        if let Some(snapshot) = self.snapshot.as_ref().filter(|_| self.is_a_baseline()) {
            result.make_a_baseline(snapshot.rows);
        }
        result.gate = self.gate.judge(&result, report, &self.rules)?;
        let layout = Layout::new(report, [a, b].map(|side| !side.source.has_an_order()));
        let fitted = self.fit.take().map(|fit| fit.finish());
        let stores_reached =
            self.sides.iter().flat_map(|side| side.source.stores_reached()).collect();
        Ok(DiffOutput { result, layout, snapshot: self.snapshot.take(), fitted, stores_reached })
    }

    /// How the sides' definitions differ, or else a warning that one has none.
    fn compare_definitions(
        &self,
        schema: &SchemaDiff,
    ) -> Result<(Option<Vec<DeclaredMismatch>>, Option<Warning>)> {
        if !self.compares_definitions {
            return Ok((None, None));
        }
        let [a, b] = self.both();
        let lacking = match (a.definition()?, b.definition()?) {
            (Some(a), Some(b)) => {
                return Ok((Some(DeclaredMismatch::between([&a, &b], schema)), None));
            }
            (None, Some(_)) => "side A has none",
            (Some(_), None) => "side B has none",
            (None, None) => "neither side has any",
        };
        let detail = format!(
            "Declarations were not compared, because {lacking}. Only tables on a connection or in SQLite have them."
        );
        Ok((None, Some(Warning { code: "not_declared", detail })))
    }

    fn is_a_baseline(&self) -> bool {
        self.sides.len() == 1
    }

    /// A baseline's one side stands for both.
    fn both(&self) -> [&OpenSide; 2] {
        [&self.sides[0], &self.sides[self.sides.len() - 1]]
    }

    fn for_the_engine(&self) -> [Side; 2] {
        self.both().map(|open| open.side.clone())
    }
}

fn rendered_by_dbt() -> Warning {
    let detail = "dbt rendered the Jinja in the connection's own project, so both sides have that \
        project's macros, variables and models as they are now. A change to those is not seen.";
    Warning { code: "rendered_by_dbt", detail: detail.into() }
}
