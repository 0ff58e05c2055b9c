//! One comparison, from two sides to a report.

use crate::clusters::{Inquiry, Specimens};
use crate::context::Context;
use crate::excuses::Excuses;
use crate::keys::{self, KeyColumn, Search};
use crate::pairing::Pairing;
use crate::plan::{Pair, Plan};
use crate::redact::Redaction;
use crate::segments::Segments;
use crate::stages::ledger::Ledger;
use crate::stages::list::{Showing, Wanted};
use crate::stages::review::{self, Brief};
use crate::stages::shared::Shared;
use crate::stages::survey::{self, Finding};
use crate::stages::{cancel, contest, crowd, judge, keep, list, repeats, scan};
use crate::view::{View, row_id};
use crate::*;

pub(crate) fn run(
    context: Context,
    sides: [Side; 2],
    cancelled: Option<&Cancelled>,
    rules: &Rules,
    sink: &mut dyn Sink,
) -> Result<Report> {
    let mut warnings = Vec::new();
    let mut view = |id: SideId| {
        View::new(context, id, sides[id].clone(), rules.null_equals_empty, &mut warnings)
    };
    let views = [view(A)?, view(B)?];
    let schemas = views.each_ref().map(|view| view.schema.clone());
    let pairing = &Pairing::new(&schemas, rules.match_columns, &rules.ignore_columns)?;
    warnings.extend(lineage::warning(pairing.columns.iter().map(|it| pairing.fields(it))));
    let redaction = &Redaction::new(&rules.redact, pairing, &schemas)?;
    let report = Report {
        schemas: redaction.schemas.clone(),
        redacted: redaction.names(),
        schema: pairing.schema_diff(),
        counts: None,
        explanations: Vec::new(),
        examined_rows: 0,
        clusters: Vec::new(),
        segments: None,
        excused: None,
        suggested_key: None,
        repeated_keys: Vec::new(),
        key_readings: Vec::new(),
        own_names: views.each_ref().map(|view| view.own_names.clone()),
        warnings,
        notations: Default::default(),
    };
    let mut comparison =
        Comparison { context, sides: &sides, views, cancelled, rules, pairing, redaction, report };
    let matched = match rules.finds_the_key() {
        true => comparison.match_by_the_best_key()?,
        false => comparison.match_rows(rules.mode.clone())?,
    };
    matched.map_or(Ok(()), |matched| comparison.report_on(matched, sink))?;
    Ok(comparison.report)
}

struct Comparison<'a, 'c> {
    context: Context<'c>,
    sides: &'a [Side; 2],
    views: [View<'c>; 2],
    cancelled: Option<&'a Cancelled>,
    rules: &'a Rules,
    pairing: &'a Pairing<'a>,
    redaction: &'a Redaction,
    report: Report,
}

/// All rows, matched in one way.
struct Matched<'c> {
    plan: Plan,
    ledger: Ledger<'c>,
    specimens: [Specimens; 2],
    shared: Shared,
    warnings: Vec<Warning>,
}

impl<'c> Comparison<'_, 'c> {
    /// `None` if the schemas are not to be compared.
    fn plan(&self, mode: Mode, warnings: &mut Vec<Warning>) -> Result<Option<Plan>> {
        let rules = Rules { mode, ..self.rules.clone() };
        Plan::new(self.pairing, &self.report.schema, &self.views, &rules, warnings)
    }

    fn match_rows(&mut self, mode: Mode) -> Result<Option<Matched<'c>>> {
        let mut warnings = Vec::new();
        let Some(mut plan) = self.plan(mode, &mut warnings)? else { return Ok(None) };
        let (context, rules) = (self.context, self.rules);
        // Untyped columns are first read in the commonest way, which costs nothing to assume. Where
        // cells speak against that, their columns are surveyed, and the rows may be matched again.
        // Each round surveys at least one more column.
        survey::before_matching(context, &self.views, &mut plan, &mut warnings)?;
        let mut shared = Shared::find(&self.views, &plan);
        loop {
            let is_whole = self.cancelled.is_none();
            let specimens = self.views.each_ref().map(|view| self.specimens(view, &plan, is_whole));
            let views = &mut self.views;
            views.iter_mut().for_each(|view| view.kept.clear());

            context.watch.enter(Phase::Reading);
            let scanned = scan::fingerprint(
                context,
                views,
                &plan,
                rules.max_input_rows,
                &specimens,
                &mut shared,
            )?;
            let Some(scanned) = scanned else {
                survey::against_types(context, views, &mut plan)?;
                continue;
            };
            scanned.keeper.hand_over(views)?;

            context.watch.enter(Phase::Matching);
            let ledger = Ledger::new(context, &plan, rules, scanned.null_keys, scanned.numbering);
            let has_split_a_key =
                cancel::equal_rows(context, views, &plan, scanned.entries, &ledger)?;
            // The earliest copies of a row must pair, and a shared one may have taken their turn.
            if has_split_a_key && !shared.is_empty() {
                shared = Shared::default();
                continue;
            }

            context.watch.enter(Phase::Examining);
            keep::leftovers(context, views, &ledger)?;
            let finding =
                survey::after_matching(context, views, &mut plan, &ledger, &mut warnings)?;
            if finding == Finding::MatchesStand {
                contest::settle(context, views, &plan, &ledger)?;
                crowd::pair_up(context, views, &plan, &ledger)?;
                judge::pairs(context, views, &plan, &ledger)?;
                if survey::after_judging(context, views, &mut plan, &ledger)?
                    == Finding::MatchesStand
                {
                    return Ok(Some(Matched { plan, ledger, specimens, shared, warnings }));
                }
            }
        }
    }

    fn match_by_the_best_key(&mut self) -> Result<Option<Matched<'c>>> {
        // In a set, every column is hashed as it would be in a key.
        let Some(plan) = self.plan(Mode::Set, &mut Vec::new())? else { return Ok(None) };
        let (context, pairs) =
            (Context { shows_progress: false, ..self.context }, self.possible_keys(&plan));
        context.watch.enter(Phase::Reading);
        let mut search = Search::new(context, &self.views, pairs, self.rules.max_input_rows)?;
        let key = search.any_key(&self.views)?;
        let Some(matched) = self.match_rows(Mode::Join(search.names(key)))? else {
            return Ok(None);
        };
        let Some(better) = search.better_key(&self.views, key, &matched.ledger)? else {
            return Ok(Some(matched));
        };
        drop(matched);
        self.match_rows(Mode::Join(search.names(better)))
    }

    fn possible_keys(&self, plan: &Plan) -> Vec<Pair> {
        let limited =
            self.rules.limited_columns.iter().flat_map(|name| self.pairing.find(name, "gate"));
        let limited =
            Vec::from_iter(limited.map(|at| self.pairing.name(&self.pairing.columns[at])));
        let is_free = |pair: &&Pair| !self.redaction.hides(pair) && !limited.contains(&&*pair.name);
        plan.pairs.iter().filter(is_free).cloned().collect()
    }

    /// With no column unless the view's rows stand for its `whole` side.
    fn specimens(&self, view: &View, plan: &Plan, whole: bool) -> Specimens {
        let is_shown =
            |pair: &&Pair| whole && !self.rules.counts_only && !self.redaction.hides(pair);
        let shown = plan.pairs.iter().filter(is_shown);
        Specimens::new(view, shown.filter_map(|pair| pair.columns[view.side].as_ref()))
    }

    /// Those of the sample that a source has sent beside its leftovers.
    fn specimens_of_a_sample(&self, side: SideId, plan: &Plan) -> Result<Option<Specimens>> {
        let Some(sample) = self.sides[side].sample.clone() else { return Ok(None) };
        let empty_is_null = self.rules.null_equals_empty;
        let view = View::new(self.context, side, *sample, empty_is_null, &mut Vec::new())?;
        let specimens = self.specimens(&view, plan, true);
        for part in 0..view.parts() {
            let mut first = row_id(part, 0);
            view.read_whole(part, |batch| {
                specimens.offer(first, &batch);
                first += batch.rows as u64;
                Ok(())
            })?;
        }
        Ok(Some(specimens))
    }

    fn report_on(&mut self, matched: Matched<'c>, sink: &mut dyn Sink) -> Result<()> {
        let Matched { plan, ledger, mut specimens, shared, mut warnings } = matched;
        let (context, rules, redaction) = (self.context, self.rules, self.redaction);
        let quietly = Context { shows_progress: false, ..context };
        let counts = match self.cancelled {
            Some(cancelled) => cancelled.complete(ledger.counts(), &plan.mode)?,
            None => ledger.counts(),
        };
        warn_of(&counts, &plan, &mut warnings);
        match plan.mode {
            Mode::Join(_) => {
                let keys =
                    plan.keys().iter().map(|key| (key.name.clone(), KeyColumn::new(key).reading));
                (self.report.schema.keys, self.report.key_readings) = keys.unzip();
                let may_show =
                    !rules.counts_only && !plan.keys().iter().any(|key| redaction.hides(key));
                for side in [A, B].into_iter().filter(|_| rules.names_repeated_keys && may_show) {
                    if counts.duplicate_keys[side] > 0 {
                        // The rows that are kept are only those that differ.
                        let kept = std::mem::take(&mut self.views[side].kept);
                        self.report.repeated_keys.extend(repeats::first_of(
                            quietly,
                            &self.views[side],
                            &plan,
                        )?);
                        self.views[side].kept = kept;
                    }
                }
            }
            Mode::Set | Mode::DistinctSet if !counts.only_in.contains(&0) => {
                self.report.suggested_key = self.suggest_a_key(quietly, &plan, &ledger)?;
            }
            _ => {}
        }

        let brief = Brief::new(self.pairing, &self.views, &plan, rules, redaction)?;
        let excuses =
            rules.excuses_rows().then(|| Excuses::new(context.storage, &plan, &brief, rules));
        let excuses = excuses.transpose()?;
        let segments = (!rules.segment_by.is_empty())
            .then(|| Segments::of_all_rows(quietly, &self.views, &brief, &plan.mode, &counts))
            .transpose()?;
        let (excuses, views) = (excuses.as_ref(), &self.views);
        let excused =
            review::differing_rows(quietly, views, &plan, &ledger, excuses, segments.as_ref())?;
        warnings.extend(excuses.into_iter().flat_map(Excuses::warnings));
        self.report.excused = excuses.map(|_| excused);
        self.report.segments = segments.map(Segments::finish);

        context.watch.enter(Phase::Listing);
        for side in [A, B] {
            if let Some(sampled) = self.specimens_of_a_sample(side, &plan)? {
                specimens[side] = sampled;
            }
            if clusters::may_be_found(&counts, side) {
                shared.draw(quietly, &self.views[side], &specimens[side])?;
            }
        }
        let (views, report) = (&mut self.views, &mut self.report);
        let inquiry = Inquiry::new(context, views, &plan, &ledger, &counts, &specimens)?;
        let later = Wanted { picks: &inquiry.picks, columns: inquiry.columns() };
        let showing = Showing { redaction, excuses };
        let explained = list::first_rows(context, views, &plan, &ledger, later, showing, sink)?;
        (report.explanations, report.examined_rows) = (explained.columns, explained.rows);
        report.clusters = inquiry.finish(quietly, views)?;
        (report.counts, report.notations) = (Some(counts), survey::notations(&plan));
        report.warnings.append(&mut warnings);
        Ok(())
    }

    fn suggest_a_key(
        &mut self,
        context: Context,
        plan: &Plan,
        ledger: &Ledger,
    ) -> Result<Option<Vec<String>>> {
        let pairs = self.possible_keys(plan);
        let Some(cancelled) = self.cancelled else {
            return keys::suggest(context, &mut self.views, pairs, ledger);
        };
        let is_possible = |name: &String| pairs.iter().any(|pair| pair.name == *name);
        Ok(cancelled.primary_key().cloned().filter(|names| names.iter().all(is_possible)))
    }
}

fn warn_of(counts: &Counts, plan: &Plan, warnings: &mut Vec<Warning>) {
    let mut warn = |code, detail| warnings.push(Warning { code, detail });
    for side in [A, B].into_iter().filter(|&side| counts.rows[side] == 0) {
        warn("empty_side", format!("There are no rows on {}.", side));
    }
    if matches!(plan.mode, Mode::Join(_)) {
        if let [a, b] = counts.duplicate_keys
            && a + b > 0
        {
            warn("duplicate_keys", format!("Rows that repeat an earlier key: {a} in A, {b} in B."));
        }
        if let [a, b] = counts.null_keys
            && a + b > 0
        {
            warn("null_keys", format!("Rows with a NULL in their key: {a} in A, {b} in B."));
        }
    }
    let respelled = counts.columns.iter().filter(|column| column.respelled > 0);
    warnings.extend(respelled.map(|column| survey::respelled(&column.name)));
}
