//! Where the differing rows gather, far beyond their share of the table.
//!
//! The scan draws [`Specimens`] of each side. A sample of each kind of differing row is read in the
//! same columns, and `search` sets the two against each other.

mod feature;
mod search;
mod specimens;

#[cfg(test)]
mod tests;

use parking_lot::Mutex;

pub(crate) use specimens::Specimens;

use self::feature::Feature;
use self::specimens::Spot;
use crate::context::Context;
use crate::plan::{Column, Plan};
use crate::stages::fetch::{BucketId, fetch, filled_buckets, picks_of};
use crate::stages::ledger::{Ledger, Pick, Picks};
use crate::view::View;
use crate::{A, B, Condition, Counts, Kind, Result, SideId};

/// Fewer rows of a kind could gather by chance, wherever they are.
const LEAST_ROWS: u64 = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    pub kind: Kind,
    /// On one or two columns of the kind's side, under their names in its table.
    pub filter: Vec<Condition>,
    /// Those of the kind's rows that were examined, and how many of them are inside.
    pub examined: u64,
    pub inside: u64,
    /// The part of all the side's rows that is inside.
    pub base_share: f64,
    pub is_base_sampled: bool,
}

/// The differing rows to examine. A tag is a kind.
pub(crate) fn pick<'c>(
    context: Context<'c>,
    views: &[View; 2],
    ledger: &Ledger,
    specimens: &[Specimens; 2],
) -> Result<[Picks<'c>; 2]> {
    let samples = ledger.samples.lock();
    let picks = Kind::ALL.into_iter().flat_map(|kind| {
        let (side, tag) = (kind.side(), kind as u64);
        let mut rows = samples[kind as usize].lowest(specimens[side].most_rows / 2);
        if (rows.len() as u64) < LEAST_ROWS || specimens[side].columns.is_empty() {
            rows.clear();
        }
        rows.into_iter().map(move |[row, _]| (side, Pick { row, tag }))
    });
    picks_of(context, views, picks)
}

/// One column of one side, with its cells.
struct Sampled<'a> {
    column: &'a Column,
    of_the_table: Vec<Spot>,
    /// For each kind.
    differing: [Vec<Spot>; 3],
}

pub(crate) fn find(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    counts: &Counts,
    specimens: &[Specimens; 2],
    picks: &[Picks; 2],
) -> Result<Vec<Cluster>> {
    let buckets = filled_buckets(picks);
    let sides = [A, B].map(|side| {
        let is_wanted = buckets.iter().any(|bucket| bucket.side == side);
        let cells = if is_wanted { specimens[side].take() } else { Vec::new() };
        // The plan knows more of a column's notation than it did before the scan.
        let planned = plan.pairs.iter().filter_map(|pair| pair.columns[side].as_ref());
        let columns = specimens[side].columns.iter();
        let columns =
            columns.filter_map(|column| planned.clone().find(|it| it.index == column.index));
        let sampled = (columns.zip(cells)).map(|(column, of_the_table)| Sampled {
            column,
            of_the_table,
            differing: Default::default(),
        });
        Vec::from_iter(sampled.filter(|it| it.is_worth_reading(plan, counts.rows[side])))
    });
    let columns = sides.each_ref().map(|it| Vec::from_iter(it.iter().map(|it| it.column.index)));
    let sides = sides.map(Mutex::new);
    context.spread(buckets, |buckets| {
        for BucketId { side, bucket } in buckets.filter(|it| !columns[it.side].is_empty()) {
            fetch(&views[side], &picks[side], bucket, &columns[side], |picks, batch| {
                for Sampled { column, differing, .. } in sides[side].lock().iter_mut() {
                    for (row, pick) in picks.iter().enumerate() {
                        differing[pick.tag as usize].push(Spot::at(&batch, column, row));
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    })?;

    let sides = sides.map(Mutex::into_inner);
    let by_thread = context.spread([Kind::Changed, Kind::OnlyInA, Kind::OnlyInB], |kinds| {
        let of =
            |kind: Kind| of_a_kind(kind, &sides[kind.side()], &views[kind.side()], plan, counts);
        Ok(Vec::from_iter(kinds.flat_map(of)))
    })?;
    let mut clusters = by_thread.concat();
    clusters.sort_by_key(|it| (it.kind != Kind::Changed, it.kind.side()));
    Ok(clusters)
}

impl Sampled<'_> {
    fn feature<'s>(&'s self, plan: &Plan, differing: &'s [Spot]) -> Feature<'s> {
        let (Column { field, notation, .. }, spots) = (self.column, &self.of_the_table);
        let empty_is_null = plan.pairs[0].lens(A).empty_is_null;
        Feature::new(differing.iter().chain(spots), field, *notation, empty_is_null)
    }

    fn is_worth_reading(&self, plan: &Plan, rows: u64) -> bool {
        let is_text = |spot: &Spot| !matches!(spot, Spot::Cell(cell) if !matches!(cell, crate::Cell::Text(_)));
        self.of_the_table.len() as u64 == rows
            || !self.of_the_table.iter().all(is_text)
            || !self.feature(plan, &[]).never_repeats()
    }
}

fn of_a_kind(
    kind: Kind,
    sampled: &[Sampled],
    view: &View,
    plan: &Plan,
    counts: &Counts,
) -> Vec<Cluster> {
    let Some(first) = sampled.first().filter(|it| !it.differing[kind as usize].is_empty()) else {
        return Vec::new();
    };
    let (examined, of_the_table) = (first.differing[kind as usize].len(), first.of_the_table.len());
    let features =
        Vec::from_iter(sampled.iter().map(|it| it.feature(plan, &it.differing[kind as usize])));
    let side: SideId = kind.side();
    let count = if kind == Kind::Changed { counts.changed } else { counts.only_in[side] };

    let found = search::clusters(&Vec::from_iter(features.iter().map(|it| &it.coded)), examined);
    let clusters = found.into_iter().map(|mut tests| {
        tests.sort_by_key(|&(at, _)| sampled[at].column.index);
        let mut filter = Vec::new();
        for (at, test) in &mut tests {
            let conditions;
            (*test, conditions) =
                features[*at].filter(&view.own_names[sampled[*at].column.index], *test);
            filter.extend(conditions);
        }
        let passes =
            |&row: &usize| tests.iter().all(|&(at, it)| features[at].coded.passes(it, row));
        let inside = (0..examined).filter(passes).count();
        let in_the_table = (examined..examined + of_the_table).filter(passes).count();
        let is_base_sampled = (of_the_table as u64) < counts.rows[side];
        // The differing rows are in the table too, though its sample may have none of them.
        let at_least = inside as f64 / examined as f64 * count as f64 / counts.rows[side] as f64;
        let base_share = in_the_table as f64 / of_the_table as f64;
        Cluster {
            kind,
            filter,
            examined: examined as u64,
            inside: inside as u64,
            base_share: if is_base_sampled { base_share.max(at_least) } else { base_share },
            is_base_sampled,
        }
    });
    clusters.collect()
}
