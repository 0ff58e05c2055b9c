//! Running a diff: open both sides, keep or fetch their rows, compare them, and judge the result.

use std::sync::Arc;

use diffgate_engine::*;
use diffgate_files::Workspace;
use diffgate_warehouses::Job;

use crate::result::{Inputs, Strategy, uneven_copies};
use crate::source::{Opened, Pinned, columns_not_kept, settle_nulls, warehouse};
use crate::{Diff, DiffResult, Differ, Layout, Problem, Snapshot, Tracks, omissions, privacy};

pub struct Ran {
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
        mut diff: Diff,
        watch: &Arc<Watch>,
        tracks: &dyn Tracks,
        sink: &mut dyn Sink,
    ) -> Result<Ran, Problem> {
        let mut rules = std::mem::take(&mut diff.rules);
        let ran = self.run_by(&mut rules, diff, watch, tracks, sink);
        let mut ran = ran.map_err(|error| privacy::discreet_error(&rules, error))?;
        privacy::make_discreet(&rules, &mut ran.result);
        Ok(ran)
    }

    /// Completes `rules` with what the sides show.
    fn run_by(
        &self,
        rules: &mut Rules,
        diff: Diff,
        watch: &Arc<Watch>,
        tracks: &dyn Tracks,
        sink: &mut dyn Sink,
    ) -> Result<Ran> {
        let Diff { sources: [a, b], gate, .. } = diff;
        let workspace = Workspace::new(watch.clone(), self.spill_dir.clone(), self.memory);
        let pinned = workspace
            .each(vec![(A, a), (B, b)], 2, |(side, it)| it.pin(side, tracks, &workspace))?;
        let pinned = Vec::from_iter(pinned.into_iter().flatten());
        let is_rendered = diff.is_rendered || pinned.iter().any(|it| it.is_rendered);
        let mut warnings = Vec::from_iter(is_rendered.then(rendered_by_dbt));
        rules.null_equals_empty =
            diff.null_equals_empty.unwrap_or(pinned.iter().any(Pinned::writes_null_as_empty));
        let mut opened =
            workspace.each(pinned, 2, |it| it.open(rules.null_equals_empty, &workspace))?;
        let named = rules.redact.clone();
        for side in &opened {
            rules.redact.extend(side.redacted(&named)?);
        }
        for (name, warning) in columns_not_kept(&opened, rules)? {
            rules.ignore_columns.push(name);
            warnings.push(warning);
        }
        let rules = &*rules;

        // A baseline has one side, which stands for both.
        let (is_a_baseline, last) = (opened.len() == 1, opened.len() - 1);
        let sides = |opened: &[Opened]| [0, last].map(|at| opened[at].side.clone());
        // A misspelled name is told before any row is read.
        let outline = outline(&sides(&opened), rules)?;
        if let Some(pairs) = &outline.pairs {
            let compared = pairs.iter().filter(|pair| !pair.is_key);
            gate.column_limits(&Vec::from_iter(compared.map(|pair| &*pair.name)))?;
        }
        if rules.mode == Mode::Ordered && !opened.iter().all(Opened::has_an_order) {
            return Err(ErrorKind::InvalidRequest
                .error("`ordered` needs a run that was kept with `order_by`"));
        }

        warnings.extend(omissions::before_reading(&opened, &outline, rules)?);
        if outline.pairs.is_some() || diff.keeps_b {
            settle_nulls(&mut opened, &workspace)?;
        }

        let job = Job { watch, spill_dir: &self.spill_dir, rules };
        let (mut snapshot, mut totals) = (None, None);
        if diff.keeps_b {
            snapshot = Some(opened[last].keep(&self.engine, tracks, &workspace, job)?);
        } else if let Some(pairs) = &outline.pairs {
            totals = warehouse::fetch(
                &mut opened,
                pairs,
                diff.pushdown,
                &workspace,
                job,
                &mut warnings,
            )?;
        }
        let applied = match is_a_baseline {
            true => &Rules { mode: Mode::Schema, ..rules.clone() },
            false => rules,
        };
        let mut report =
            self.engine.compare(sides(&opened), totals.as_ref(), applied, watch, sink)?;
        for side in &opened {
            let own = [omissions::after_reading(side, rules)?, side.warnings()].concat();
            if let Some(snapshot) = snapshot.as_mut().filter(|_| side.number == B) {
                let hidden = own.iter().filter(|it| it.code == omissions::PARTLY_HIDDEN);
                snapshot.hidden = hidden.map(|it| it.detail.clone()).collect();
            }
            report.warnings.extend(own);
        }
        report.warnings.extend(warnings);

        let inputs = Inputs {
            a: (!is_a_baseline).then(|| opened[A].describe(&report.dialects[A])),
            b: opened[last].describe(&report.dialects[B]),
        };
        let strategy = if totals.is_some() { Strategy::Pushdown } else { Strategy::Local };
        let mut result = DiffResult::new(&rules.mode, &report, inputs, strategy);
        if let Some(snapshot) = &mut snapshot {
            snapshot.redacted = report.redacted[B].clone();
            if is_a_baseline {
                result.make_a_baseline(snapshot.rows);
            }
        }
        result.gate = gate.judge(&result, uneven_copies(&rules.mode, report.counts.as_ref()))?;
        let layout = Layout::new(&report, [0, last].map(|at| !opened[at].has_an_order()));
        Ok(Ran { result, layout, snapshot })
    }
}

fn rendered_by_dbt() -> Warning {
    let detail = "dbt rendered the Jinja in the connection's own project, so both sides have that \
        project's macros, variables and models as they are now. A change to those is not seen.";
    Warning { code: "rendered_by_dbt", detail: detail.into() }
}
