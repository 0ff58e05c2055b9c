//! One comparison, from two sides to a report.

use crate::context::Context;
use crate::pairing::Pairing;
use crate::plan::Plan;
use crate::redact::Redacting;
use crate::stages::ledger::Ledger;
use crate::stages::list::Explained;
use crate::stages::survey::{self, Finding};
use crate::stages::{cancel, contest, crowd, judge, keep, list, scan};
use crate::view::View;
use crate::*;

pub(crate) fn run(
    context: Context,
    [a, b]: [Side; 2],
    totals: Option<&Totals>,
    rules: &Rules,
    sink: &mut dyn Sink,
) -> Result<Report> {
    let mut warnings = Vec::new();
    let mut view = |id, side| View::new(context, id, side, rules.null_equals_empty, &mut warnings);
    let mut views = [view(A, a)?, view(B, b)?];
    let schemas = views.each_ref().map(|view| view.schema.clone());
    let pairing = Pairing::new(&schemas, rules.match_columns, &rules.ignore_columns)?;
    let mut schema = pairing.schema_diff();
    let sink = &mut Redacting::new(&rules.redact, &pairing, &schemas, sink)?;

    let (mut counts, mut explained, mut notations) =
        (None, Explained::default(), Default::default());
    if let Some(mut plan) = Plan::new(&pairing, &schema, &views, rules, &mut warnings)? {
        let mut found;
        (found, explained) =
            compare_rows(context, &mut views, &mut plan, rules, sink, &mut warnings)?;
        if let Some(totals) = totals {
            found = totals.complete(found, &plan.mode)?;
        }
        warn_of(&found, &plan, &mut warnings);
        if matches!(plan.mode, Mode::Join(_)) {
            schema.keys = plan.keys().iter().map(|key| key.name.clone()).collect();
        }
        (counts, notations) = (Some(found), survey::notations(&plan));
    }
    Ok(Report {
        schemas: sink.schemas.clone(),
        redacted: sink.names(),
        schema,
        counts,
        explanations: explained.columns,
        examined_rows: explained.rows,
        warnings,
        notations,
    })
}

fn compare_rows<'c>(
    context: Context<'c>,
    views: &mut [View<'c>; 2],
    plan: &mut Plan,
    rules: &Rules,
    sink: &mut Redacting,
    warnings: &mut Vec<Warning>,
) -> Result<(Counts, Explained)> {
    // Untyped columns are first read in the commonest way, which costs nothing to assume. Where
    // cells speak against that, their columns are surveyed, and the rows may be matched again.
    // Each round surveys at least one more column.
    survey::before_matching(context, views, plan, warnings)?;
    let ledger = loop {
        context.watch.enter(Phase::Reading);
        let Some(scanned) = scan::fingerprint(context, views, plan, rules.max_input_rows)? else {
            survey::against_types(context, views, plan)?;
            continue;
        };
        scanned.keeper.hand_over(views)?;

        context.watch.enter(Phase::Matching);
        let ledger = Ledger::new(context, plan, rules, scanned.null_keys, scanned.numbering);
        cancel::equal_rows(context, views, plan, scanned.entries, &ledger)?;

        context.watch.enter(Phase::Examining);
        keep::leftovers(context, views, &ledger)?;
        if survey::after_matching(context, views, plan, &ledger, warnings)? == Finding::MatchesStand
        {
            contest::settle(context, views, plan, &ledger)?;
            crowd::pair_up(context, views, plan, &ledger)?;
            judge::pairs(context, views, plan, &ledger)?;
            if survey::after_judging(context, views, plan, &ledger)? == Finding::MatchesStand {
                break ledger;
            }
        }
        views.iter_mut().for_each(|view| view.kept.clear());
    };

    context.watch.enter(Phase::Listing);
    let explained = list::first_rows(context, views, plan, &ledger, sink)?;
    Ok((ledger.counts(), explained))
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
