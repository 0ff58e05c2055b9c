//! Questions about untyped columns that only a whole column can answer.
//!
//! Which day order and decimal mark does it use? Does a key column spell one value in two ways?
//! Answering takes a pass over the column, so it is done only when some cell raises the question.

use bytemuck::{Pod, Zeroable};

use super::ledger::Ledger;
use super::scope::Scope;
use crate::batch::Batch;
use crate::context::Context;
use crate::fingerprint::Hasher;
use crate::kernels::{self, Cells};
use crate::plan::{Column, Hashing, Pair, Plan, columns_of};
use crate::storage::{BUCKETS, Record, Sorter, plain_record};
use crate::value::{Evidence, Form, Lens};
use crate::view::View;
use crate::{A, B, DecimalMark, ErrorKind, Notation, Result, SideId, Type, Warning};

#[derive(PartialEq)]
pub(crate) enum Finding {
    MatchesStand,
    MatchAgain,
}

/// Later surveys wait for a cell to raise the question. No cell may, if a filter hides it, if the
/// caller has set the sides' notations apart, or if `1.234` passes for a plain number.
pub(crate) fn before_matching(
    context: Context,
    views: &[View; 2],
    plan: &mut Plan,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let filtered = views.iter().any(View::hides_evidence);
    let set_apart = views[A].notation != views[B].notation || views[A].notation.decimal.is_some();
    let may_group_with_points =
        views.iter().any(|view| view.customary_decimal == Some(DecimalMark::Comma));
    let doubtful = plan.positions(|pair| {
        let is_doubtful = match pair.form {
            Form::Spelled { .. } => set_apart,
            Form::Exact { .. } | Form::Float(_) => may_group_with_points,
            _ => false,
        };
        pair.awaits_survey() && (filtered || is_doubtful)
    });
    learn_notations(context, views, plan, &doubtful)?;
    let keys = plan.positions(|pair| pair.is_key && pair.hashing == Hashing::TextAndValue);
    learn_spellings(context, views, plan, &keys, warnings)
}

/// Surveys the untyped columns that are read as a type, all in one pass.
pub(crate) fn against_types(context: Context, views: &[View; 2], plan: &mut Plan) -> Result<()> {
    let typed = plan.positions(|pair| pair.awaits_survey() && !pair.is_spelled());
    learn_notations(context, views, plan, &typed)
}

/// What each column of one side shows, whatever its filter says.
pub(crate) fn of_columns(context: Context, view: &View) -> Result<Vec<Notation>> {
    let fields = view.schema.fields();
    let mut untyped = view.all_columns();
    untyped.retain(|&column| Type::of(&fields[column]) == Some(Type::Untyped));
    let parts = Vec::from_iter((0..view.parts()).filter(|_| !untyped.is_empty()));
    let by_thread = context.spread(&parts, |parts| {
        let mut evidence = vec![Evidence::default(); fields.len()];
        for &part in parts {
            view.scan_unfiltered(part, &untyped, &mut |batch: Batch| {
                for &column in &untyped {
                    let field = &fields[column];
                    let form = Form::between(field, field);
                    let (array, lens) = (batch.column(column), Lens::new(&form));
                    evidence[column] |= kernels::examine(Cells { array, field, lens });
                }
                Ok(())
            })?;
        }
        Ok(evidence)
    })?;
    let of_column =
        |at| by_thread.iter().fold(Evidence::default(), |all, one: &Vec<_>| all | one[at]);
    Ok((0..fields.len()).map(|at| view.notation_of(at).or(of_column(at).notation())).collect())
}

/// Checks that matching untyped columns by their text was right.
///
/// The leftovers suffice to tell. A cell that shows a notation which the other side lacks cannot
/// have cancelled, and neither can a key that the other side spells differently.
pub(crate) fn after_matching(
    context: Context,
    views: &[View; 2],
    plan: &mut Plan,
    ledger: &Ledger,
    warnings: &mut Vec<Warning>,
) -> Result<Finding> {
    let by_text = plan.positions(|pair| pair.hashing == Hashing::Text && !pair.spellings_known);
    let leftovers = Scope::Picked(ledger.to_survey());
    let evidence = examine(context, views, plan, &by_text, leftovers)?;
    let showing = |wanted: fn(&Pair, Evidence) -> bool, plan: &Plan| -> Vec<usize> {
        let all = by_text.iter().zip(&evidence);
        all.filter(|&(&at, &[a, b])| wanted(&plan.pairs[at], a | b)).map(|(&at, _)| at).collect()
    };

    let doubtful =
        showing(|pair, evidence| pair.awaits_survey() && evidence.hints_at_a_notation(), plan);
    learn_notations(context, views, plan, &doubtful)?;

    let varied = showing(
        |pair, evidence| {
            pair.is_key
                && (evidence.intersects(Evidence::VARIED_SPELLING)
                    || evidence.hints_at_a_notation())
        },
        plan,
    );
    let found = spellings(context, views, plan, &varied, leftovers)?;
    let respelled: Vec<usize> = (varied.into_iter().zip(found))
        .filter(|(at, found)| found.across_sides || plan.pairs[*at].hashing != Hashing::Text)
        .map(|(at, _)| at)
        .collect();
    // Whether two spellings are one value can rest on evidence in rows that have cancelled.
    let unsurveyed: Vec<usize> =
        respelled.iter().copied().filter(|&at| !plan.pairs[at].surveyed).collect();
    learn_notations(context, views, plan, &unsurveyed)?;
    learn_spellings(context, views, plan, &respelled, warnings)?;

    let stand = by_text.iter().all(|&at| plan.pairs[at].hashing == Hashing::Text);
    Ok(if stand { Finding::MatchesStand } else { Finding::MatchAgain })
}

/// The same check, for the cells of pairs that only the judge has seen.
pub(crate) fn after_judging(
    context: Context,
    views: &[View; 2],
    plan: &mut Plan,
    ledger: &Ledger,
) -> Result<Finding> {
    let shown = (plan.keys().len()..).zip(ledger.judged_evidence());
    let is_doubtful = |&(at, evidence): &(usize, Evidence)| {
        let pair = &plan.pairs[at];
        pair.hashing == Hashing::Text && pair.awaits_survey() && evidence.hints_at_a_notation()
    };
    let doubtful = Vec::from_iter(shown.filter(is_doubtful).map(|(at, _)| at));
    learn_notations(context, views, plan, &doubtful)?;
    Ok(if doubtful.is_empty() { Finding::MatchesStand } else { Finding::MatchAgain })
}

pub(crate) fn respelled(column: &str) -> Warning {
    let detail = format!(
        "Column {column:?} has values that the sides spell differently, and they were taken as \
         equal. Set its `types` entry to \"text\" to compare it as written."
    );
    Warning { code: "respelled", detail }
}

/// What the surveys have found, for the report.
pub(crate) fn notations(plan: &Plan) -> [Vec<(String, Notation)>; 2] {
    [A, B].map(|side| {
        let surveyed = plan.pairs.iter().filter(|pair| pair.surveyed);
        (surveyed.filter_map(|pair| pair.columns[side].as_ref()))
            .filter(|column| column.is_untyped() && column.notation != Notation::default())
            .map(|column| (column.field.name().clone(), column.notation))
            .collect()
    })
}

fn learn_notations(
    context: Context,
    views: &[View; 2],
    plan: &mut Plan,
    pairs: &[usize],
) -> Result<()> {
    let evidence = examine(context, views, plan, pairs, Scope::Unfiltered)?;
    for (&at, evidence) in pairs.iter().zip(evidence) {
        let pair = &mut plan.pairs[at];
        let is_against_a_type = !pair.is_spelled();
        let [Some(a), Some(b)] = &mut pair.columns else { continue };
        let own = [
            own_notation(&views[A], a, evidence[A], is_against_a_type)?,
            own_notation(&views[B], b, evidence[B], is_against_a_type)?,
        ];
        // A column that shows nothing follows its partner. A typed partner has nothing to show.
        (a.notation, b.notation) = (own[A].or(own[B]), own[B].or(own[A]));
        // A JSON number has a decimal point, whatever the strings beside it have.
        let json_disagrees = pair.form == Form::Spelled { json: true }
            && a.notation.decimal == Some(DecimalMark::Comma);
        if (a.notation != b.notation || json_disagrees) && pair.is_spelled() {
            pair.hashing = Hashing::TextAndValue;
        }
        pair.surveyed = true;
    }
    Ok(())
}

/// What the caller has said, or else what the cells show, or else what goes with the delimiter.
fn own_notation(
    view: &View,
    column: &Column,
    evidence: Evidence,
    is_against_a_type: bool,
) -> Result<Notation> {
    let notation = column.notation.or(evidence.notation());
    let is_open = notation.decimal.is_none() && evidence.has_only_likely_points();
    match view.customary_decimal.filter(|_| is_open) {
        decimal @ Some(DecimalMark::Point) => Ok(Notation { decimal, ..notation }),
        Some(DecimalMark::Comma) if is_against_a_type => {
            let detail = format_args!(
                "column {:?} has numbers like 1.234 and none that shows the decimal mark. Set \
                 `read.decimal`",
                column.field.name()
            );
            Err(ErrorKind::AmbiguousInput.error(detail).at(view.side))
        }
        _ => Ok(notation),
    }
}

/// Switches keys over to matching by value, unless that would merge two keys of one side.
fn learn_spellings(
    context: Context,
    views: &[View; 2],
    plan: &mut Plan,
    keys: &[usize],
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    for (&at, found) in keys.iter().zip(spellings(context, views, plan, keys, Scope::Filtered)?) {
        let pair = &mut plan.pairs[at];
        pair.spellings_known = true;
        if found.within_a_side {
            let detail = format!(
                "Column {:?} spells one value in two ways on the same side, so rows were matched \
                 on its text.",
                pair.name
            );
            warnings.push(Warning { code: "compared_as_text", detail });
        } else if found.across_sides {
            pair.hashing = Hashing::Value;
            warnings.push(respelled(&pair.name));
        }
    }
    Ok(())
}

/// For each of `pairs`, what its untyped cells show on each side.
fn examine(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    pairs: &[usize],
    scope: Scope,
) -> Result<Vec<[Evidence; 2]>> {
    let pairs: Vec<&Pair> = pairs.iter().map(|&at| &plan.pairs[at]).collect();
    let untyped = |side: SideId| {
        let columns = pairs
            .iter()
            .enumerate()
            .filter_map(move |(at, it)| Some((at, it.columns[side].as_ref()?)));
        columns.filter(|(_, column)| column.is_untyped())
    };
    let columns = [A, B].map(|side| untyped(side).map(|(_, column)| column.index).collect());
    let mut all = vec![[Evidence::default(); 2]; pairs.len()];
    let by_thread = context.spread(&scope.tasks(views, &columns), |tasks| {
        let mut evidence = all.clone();
        for task in tasks {
            let side = task.side();
            task.read(views, &columns[side], &mut |batch| {
                for (at, column) in untyped(side) {
                    let lens = pairs[at].lenient_lens(side);
                    evidence[at][side] |= kernels::examine(column.cells(&batch, lens));
                }
                Ok(())
            })?;
        }
        Ok(evidence)
    })?;
    for evidence in by_thread {
        all.as_flattened_mut()
            .iter_mut()
            .zip(evidence.as_flattened())
            .for_each(|(all, one)| *all |= *one);
    }
    Ok(all)
}

/// Where two texts were found for one value.
#[derive(Clone, Copy, Default)]
struct Clashes {
    within_a_side: bool,
    across_sides: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Spelling {
    value: [u64; 2],
    pair: u32,
    side: u32,
    text: u64,
}

impl Record for Spelling {
    plain_record!();
}

fn spellings(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    pairs: &[usize],
    scope: Scope,
) -> Result<Vec<Clashes>> {
    let pairs = || pairs.iter().map(|&at| &plan.pairs[at]);
    let columns = [A, B].map(|side| columns_of(pairs(), side));
    let hashers = Hasher::all(pairs())?;
    let spellings = [Sorter::new(context)];
    context.spread(&scope.tasks(views, &columns), |tasks| {
        let (mut hashers, mut writer) = (hashers.clone(), spellings[0].writer());
        let (mut values, mut texts) = (Vec::new(), Vec::new());
        // Most columns repeat themselves, and a spelling need be written only once.
        let mut recent = vec![Spelling::default(); 1 << 14];
        for task in tasks {
            let side = task.side();
            task.read(views, &columns[side], &mut |batch| {
                for (pair, hasher) in (0..).zip(&mut hashers) {
                    hasher.hash_as(Hashing::Value, side, &batch, &mut values);
                    hasher.hash_as(Hashing::Text, side, &batch, &mut texts);
                    hasher.end_part();
                    for (value, text) in values.iter().zip(&texts) {
                        let (value, side) = ([value.high, value.low], side as u32);
                        let spelling = Spelling { value, pair, side, text: text.high };
                        let slot = value[0] as usize % recent.len();
                        if std::mem::replace(&mut recent[slot], spelling) != spelling {
                            writer.push((value[0] >> 32) as usize % BUCKETS, &spelling)?;
                        }
                    }
                }
                Ok(())
            })?;
        }
        writer.finish()
    })?;

    let clashes = parking_lot::Mutex::new(vec![Clashes::default(); hashers.len()]);
    context.spread(&Sorter::filled(&spellings), |buckets| {
        for &bucket in buckets {
            let mut sorted = spellings[0].drain(bucket)?;
            while let (Some(this), Some(next)) = (sorted.pop()?, sorted.peek()) {
                if (this.value, this.pair) == (next.value, next.pair) && this.text != next.text {
                    let found = &mut clashes.lock()[this.pair as usize];
                    found.within_a_side |= this.side == next.side;
                    found.across_sides |= this.side != next.side;
                }
            }
        }
        Ok(())
    })?;
    Ok(clashes.into_inner())
}
