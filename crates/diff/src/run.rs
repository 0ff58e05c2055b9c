//! Running a diff: open both sides, keep or fetch their rows, compare them, and judge the result.

use diffgate_engine::*;
use diffgate_files::Workspace;
use diffgate_support::{ErrorKind, Resources, Result, parallel};
use diffgate_warehouses::Reading;

use crate::request::{Gate, Pushdown};
use crate::result::{Inputs, Strategy};
use crate::source::{OpenSide, PlannedSide, Surroundings, columns_not_kept, fetch, settle_nulls};
use crate::{
    Diff, DiffResult, Differ, Layout, Problem, Snapshot, Tracks, omissions, partition_hint, privacy,
};

/// All that a diff gives beside its rows.
pub struct DiffOutput {
    pub result: DiffResult,
    /// Describes the rows that went to the sink.
    pub layout: Layout,
    /// Of side B, if that is to be a track's next run.
    pub snapshot: Option<Snapshot>,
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
        let Diff { sides, rules, null_equals_empty, pushdown, mut gate, keeps_b, .. } = diff;
        let surroundings = Surroundings { workspace: &Workspace::new(resources.clone()), tracks };
        let (engine, warnings) = (&self.engine, Vec::new());
        let mut job = Job {
            engine,
            surroundings,
            rules,
            sides: Vec::new(),
            warnings,
            snapshot: None,
            totals: None,
        };
        let steps = |job: &mut Job| {
            job.open(sides, null_equals_empty, diff.is_rendered)?;
            let report = job.with_sure_columns(keeps_b, |job| {
                let outline = job.check(&mut gate, diff.auto_may_be_a_column)?;
                job.get_rows(&outline, keeps_b, pushdown)?;
                job.compare(sink)
            })?;
            job.conclude(&report, &gate)
        };
        let mut output = steps(&mut job).map_err(|error| privacy::problem_of(&job.rules, error))?;
        privacy::make_discreet(&job.rules, &mut output.result);
        Ok(output)
    }
}

/// A diff under way. Each step fills in more of it.
struct Job<'j> {
    engine: &'j Engine,
    surroundings: Surroundings<'j>,
    /// The request's, completed with what the sides show.
    rules: Rules,
    /// A baseline has only side B.
    sides: Vec<OpenSide>,
    warnings: Vec<Warning>,
    snapshot: Option<Snapshot>,
    /// If a pushdown has left only the rows that differ.
    totals: Option<Totals>,
}

impl Job<'_> {
    /// Pins both sides, settles how empty cells are read, and opens them.
    fn open(
        &mut self,
        [a, b]: [PlannedSide; 2],
        null_equals_empty: Option<bool>,
        is_rendered: bool,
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
        keeps_b: bool,
        mut steps: impl FnMut(&mut Job) -> Result<Report>,
    ) -> Result<Report> {
        // A run is not kept twice, and a warehouse is not asked twice.
        if keeps_b || self.sides.iter().any(|side| side.source.relation().is_some()) {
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
    fn check(&mut self, gate: &mut Gate, auto_may_be_a_column: bool) -> Result<Outline> {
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
        if auto_may_be_a_column
            && self.rules.finds_the_key()
            && names().any(|it| loosely_equal(it, "auto"))
        {
            self.rules.mode = Mode::Join(vec!["auto".into()]);
            outline = self.outline()?;
        }
        self.warnings.extend(partition_hint::warnings(self.both(), &self.rules));
        gate.go_by_the_names_of_a(&outline.schema.paired_names);
        self.rules.limited_columns = gate.limited_columns().cloned().collect();
        if let Some(pairs) = &outline.pairs {
            let compared = pairs.iter().filter(|pair| !pair.is_key);
            gate.column_limits(&Vec::from_iter(compared.map(|pair| &*pair.name)))?;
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
    fn get_rows(&mut self, outline: &Outline, keeps_b: bool, pushdown: Pushdown) -> Result<()> {
        let workspace = self.surroundings.workspace;
        if outline.pairs.is_some() || keeps_b {
            settle_nulls(&mut self.sides, workspace)?;
        }
        let reading = Reading { resources: &workspace.resources, rules: &self.rules };
        match (&mut self.sides[..], &outline.pairs) {
            ([.., b], _) if keeps_b => {
                self.snapshot = Some(b.keep(self.engine, self.surroundings, reading)?)
            }
            (sides, Some(pairs)) => {
                self.totals = fetch(sides, pairs, pushdown, reading, &mut self.warnings)?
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
            self.engine.compare(sides, self.totals.as_ref(), rules, resources, sink)?;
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
    fn conclude(&mut self, report: &Report, gate: &Gate) -> Result<DiffOutput> {
        let [a, b] = self.both();
        let inputs = Inputs {
            a: (!self.is_a_baseline()).then(|| a.describe(&report.notations[A])),
            b: b.describe(&report.notations[B]),
        };
        let strategy = if self.totals.is_some() { Strategy::Pushdown } else { Strategy::Local };
        let mut result = DiffResult::new(&self.rules, report, inputs, strategy);
        if let Some(snapshot) = self.snapshot.as_ref().filter(|_| self.is_a_baseline()) {
            result.make_a_baseline(snapshot.rows);
        }
        result.gate = gate.judge(&result, report, &self.rules)?;
        let layout = Layout::new(report, [a, b].map(|side| !side.source.has_an_order()));
        Ok(DiffOutput { result, layout, snapshot: self.snapshot.take() })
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
