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
use crate::{A, B, Condition, Counts, Kind, Result, SideId, Type};

/// Fewer rows of a kind could gather by chance, wherever they are.
const LEAST_ROWS: usize = 3;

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

/// Whether enough rows differ, of some kind that is examined in this side.
pub(crate) fn may_be_found(counts: &Counts, side: SideId) -> bool {
    counts.only_in[side].max(if side == A { counts.changed } else { 0 }) >= LEAST_ROWS as u64
}

/// A search for clusters, from when it is known which rows and columns it must read.
pub(crate) struct Inquiry<'a, 'c> {
    counts: &'a Counts,
    empty_is_null: bool,
    /// The differing rows to examine. A tag is a kind.
    pub picks: [Picks<'c>; 2],
    sides: [Vec<Sampled<'a>>; 2],
}

/// One column of one side, with its cells.
struct Sampled<'a> {
    column: &'a Column,
    of_the_table: Vec<Spot>,
    /// For each kind.
    differing: [Vec<Spot>; 3],
}

impl<'a, 'c> Inquiry<'a, 'c> {
    pub fn new(
        context: Context<'c>,
        views: &[View; 2],
        plan: &'a Plan,
        ledger: &Ledger,
        counts: &'a Counts,
        specimens: &[Specimens; 2],
    ) -> Result<Inquiry<'a, 'c>> {
        let samples = ledger.samples.lock();
        let mut rows =
            Kind::ALL.map(|it| samples[it as usize].lowest(specimens[it.side()].most_rows / 2));
        rows.iter_mut().filter(|rows| rows.len() < LEAST_ROWS).for_each(Vec::clear);
        let empty_is_null = plan.pairs.first().is_some_and(|pair| pair.lens(A).empty_is_null);
        let sides = [A, B].map(|side| {
            let is_wanted =
                Kind::ALL.iter().any(|&it| it.side() == side && !rows[it as usize].is_empty());
            let cells = if is_wanted { specimens[side].take() } else { Vec::new() };
            // The plan knows more of a column's notation than it did before the scan.
            let planned = plan.pairs.iter().filter_map(|pair| pair.columns[side].as_ref());
            let columns = (specimens[side].columns.iter())
                .filter_map(|column| planned.clone().find(|it| it.index == column.index));
            let sampled = (columns.zip(cells)).map(|(column, of_the_table)| Sampled {
                column,
                of_the_table,
                differing: Default::default(),
            });
            Vec::from_iter(
                sampled.filter(|it| it.is_worth_reading(counts.rows[side], empty_is_null)),
            )
        });
        let kinds =
            Kind::ALL.into_iter().zip(rows).filter(|(kind, _)| !sides[kind.side()].is_empty());
        let picks = kinds.flat_map(|(kind, rows)| {
            rows.into_iter().map(move |[row, _]| (kind.side(), Pick { row, tag: kind as u64 }))
        });
        Ok(Inquiry { counts, empty_is_null, picks: picks_of(context, views, picks)?, sides })
    }

    pub fn columns(&self) -> [Vec<usize>; 2] {
        self.sides.each_ref().map(|side| side.iter().map(|it| it.column.index).collect())
    }

    /// Those of changed rows come first.
    pub fn finish(mut self, context: Context, views: &[View; 2]) -> Result<Vec<Cluster>> {
        let (columns, sides) = (self.columns(), self.sides.each_mut().map(Mutex::new));
        context.spread(filled_buckets(&self.picks), |buckets| {
            for BucketId { side, bucket } in buckets {
                fetch(&views[side], &self.picks[side], bucket, &columns[side], |picks, batch| {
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
        let is_examined = |&kind: &Kind| self.examined(kind) > 0;
        let by_thread =
            context.spread(Vec::from_iter(Kind::ALL.into_iter().filter(is_examined)), |kinds| {
                Ok(Vec::from_iter(kinds.flat_map(|kind| self.of_a_kind(kind, &views[kind.side()]))))
            })?;
        let mut clusters = by_thread.concat();
        clusters.sort_by_key(|it| (it.kind != Kind::Changed, it.kind.side()));
        Ok(clusters)
    }

    fn examined(&self, kind: Kind) -> usize {
        self.sides[kind.side()].first().map_or(0, |it| it.differing[kind as usize].len())
    }

    fn of_a_kind(&self, kind: Kind, view: &View) -> Vec<Cluster> {
        let (sampled, rows) = (&self.sides[view.side], self.counts.rows[view.side]);
        let (examined, of_the_table) = (self.examined(kind), sampled[0].of_the_table.len());
        let features =
            sampled.iter().map(|it| it.feature(&it.differing[kind as usize], self.empty_is_null));
        let features = Vec::from_iter(features);
        let count = if kind == Kind::Changed {
            self.counts.changed
        } else {
            self.counts.only_in[view.side]
        };

        let found =
            search::clusters(&Vec::from_iter(features.iter().map(|it| &it.coded)), examined);
        let clusters = found.into_iter().map(|mut tests| {
            tests.sort_by_key(|&(at, _)| sampled[at].column.index);
            let mut filter = Vec::new();
            for (at, test) in &mut tests {
                let (name, conditions) = (&view.own_names[sampled[*at].column.index], &mut filter);
                *test = features[*at].write_filter(name, *test, conditions);
            }
            let passes =
                |&row: &usize| tests.iter().all(|&(at, it)| features[at].coded.passes(it, row));
            let inside = (0..examined).filter(passes).count();
            let in_the_table = (examined..examined + of_the_table).filter(passes).count();
            let (base_share, is_base_sampled) =
                (in_the_table as f64 / of_the_table as f64, (of_the_table as u64) < rows);
            // The differing rows are in the table too, though its sample may have none of them.
            let at_least = inside as f64 / examined as f64 * count as f64 / rows as f64;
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
}

impl Sampled<'_> {
    fn feature<'s>(&'s self, differing: &'s [Spot], empty_is_null: bool) -> Feature<'s> {
        let Column { field, notation, .. } = self.column;
        Feature::new(differing.iter().chain(&self.of_the_table), field, *notation, empty_is_null)
    }

    /// Free text is the dearest column of a large table to read again, and names no cluster.
    fn is_worth_reading(&self, rows: u64, empty_is_null: bool) -> bool {
        let may_be_text =
            matches!(Type::of(&self.column.field), Some(Type::Text | Type::Uuid | Type::Untyped));
        let is_sampled = (self.of_the_table.len() as u64) < rows;
        let is_free_text =
            may_be_text && is_sampled && self.feature(&[], empty_is_null).never_repeats();
        !self.of_the_table.is_empty() && !is_free_text
    }
}
