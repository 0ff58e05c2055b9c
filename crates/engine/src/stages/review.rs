//! Sees every differing row, if the rules excuse some or count them by segment, and then lists it.

use parking_lot::Mutex;

use super::abreast::{self, Keys, Visitor};
use super::fetch::{BucketId, Piece, Stream, fetch, filled_buckets};
use super::ledger::{Ledger, LedgerWriter, List, Pick};
use super::verdicts::Judge;
use crate::batch::Batch;
use crate::context::Context;
use crate::excuses::{self, Excuse, Excuses};
use crate::pairing::Pairing;
use crate::plan::{Pair, Plan, columns_of};
use crate::redact::Redaction;
use crate::segments::{self, Segments};
use crate::view::View;
use crate::{A, B, Excused, Kind, Result, Rules, SideId};

/// The columns that the rules name for a review.
pub(crate) struct Brief {
    /// For each acceptance, the columns that may change, as positions among the plan's values.
    pub accepted_columns: Vec<Option<Vec<u32>>>,
    pub time: Option<Pair>,
    pub segment_by: Vec<Pair>,
    /// For each of the rules' `limited_columns`, its position likewise.
    pub limited_columns: Vec<Option<usize>>,
}

impl Brief {
    pub fn new(
        pairing: &Pairing,
        views: &[View; 2],
        plan: &Plan,
        rules: &Rules,
        redaction: &Redaction,
    ) -> Result<Brief> {
        let pair = |name: &str, field: &str| -> Result<Pair> {
            Ok(plan.pair_at(pairing.find(name, field)?, pairing, views, rules))
        };
        // A key or an ignored column never changes, and needs no acceptance.
        let accepted = |names: &Vec<String>| -> Result<Vec<u32>> {
            let found = names.iter().map(|name| pairing.find(name, "accept"));
            let found = found.collect::<Result<Vec<_>>>()?.into_iter();
            Ok(found.filter_map(|at| Some(plan.among_values(at)? as u32)).collect())
        };
        let limited = |name: &String| plan.among_values(pairing.find(name, "gate").ok()?);
        Ok(Brief {
            accepted_columns: (rules.accept.iter())
                .map(|it| it.columns.as_ref().map(accepted).transpose())
                .collect::<Result<_>>()?,
            time: (rules.in_flight.as_ref())
                .map(|it| excuses::check_time(pair(&it.column, "in_flight")?))
                .transpose()?,
            segment_by: (rules.segment_by.iter())
                .map(|name| segments::check_column(pair(name, "segment_by")?, redaction))
                .collect::<Result<_>>()?,
            limited_columns: rules.limited_columns.iter().map(limited).collect(),
        })
    }
}

pub(crate) fn differing_rows(
    context: Context,
    views: &[View; 2],
    plan: &Plan,
    ledger: &Ledger,
    excuses: Option<&Excuses>,
    segments: Option<&Segments>,
) -> Result<Excused> {
    let Some(unreviewed) = &ledger.unreviewed else { return Ok(Excused::default()) };
    let counts = ledger.counts().columns;
    let changed = Vec::from_iter((0..counts.len()).filter(|&at| counts[at].changed > 0));
    let changed_pairs = || changed.iter().map(|&at| &plan.values()[at]);
    let judge = Judge::new(changed_pairs())?;
    let total = Mutex::new(Excused { by_column: vec![0; counts.len()], ..Excused::default() });
    let new_reviewer = || Reviewer {
        excuses,
        segments,
        judge: judge.clone(),
        changed: &changed,
        total: &total,
        ledger_writer: ledger.writer(views),
    };
    let columns = |kind: Kind, side: SideId| {
        let of_excuses = excuses.into_iter().flat_map(|it| it.reads(side == kind.side()));
        let of_segments = segments.iter().filter(|_| side == kind.side()).flat_map(|it| it.pairs);
        let of_changes = changed_pairs().filter(|_| kind == Kind::Changed);
        let mut columns = columns_of(of_excuses.chain(of_segments).chain(of_changes), side);
        columns.sort_unstable();
        columns.dedup();
        columns
    };

    context.spread(filled_buckets(&unreviewed.only_in), |buckets| {
        let mut reviewer = new_reviewer();
        for BucketId { side, bucket } in buckets {
            let (kind, picks) = (Kind::only_in(side), &unreviewed.only_in[side]);
            fetch(&views[side], picks, bucket, &columns(kind, side), |picks, batch| {
                reviewer.review(kind, picks, [A, B].map(|it| (it == side).then_some(&batch)), &[])
            })?;
        }
        reviewer.finish()
    })?;
    let pairs = Keys { of_a: None, of_b: &unreviewed.changed };
    let columns = [A, B].map(|side| columns(Kind::Changed, side));
    abreast::read(context, views, ledger, pairs, columns, new_reviewer)?;
    Ok(total.into_inner())
}

/// One thread of the review.
struct Reviewer<'a, 'c> {
    excuses: Option<&'a Excuses<'a>>,
    segments: Option<&'a Segments<'a>>,
    judge: Judge<'a>,
    /// The judge's columns, by their positions among the plan's values.
    changed: &'a [usize],
    total: &'a Mutex<Excused>,
    ledger_writer: LedgerWriter<'a, 'c>,
}

impl Reviewer<'_, '_> {
    /// `picks` are the rows as they are listed.
    fn review(
        &mut self,
        kind: Kind,
        picks: &[Pick],
        batches: [Option<&Batch>; 2],
        changed_columns: &[Vec<u32>],
    ) -> Result<()> {
        let excuses = match self.excuses {
            Some(excuses) => excuses.of(kind, batches, changed_columns),
            None => vec![None; picks.len()],
        };
        let changes_of = |row: usize| changed_columns.get(row).map_or(&[][..], Vec::as_slice);
        if let Some((segments, batch)) = self.segments.zip(batches[kind.side()]) {
            let unexcused_changes = |row: usize| excuses[row].is_none().then(|| changes_of(row));
            segments.count_differing(kind, picks, batch, unexcused_changes)?;
        }
        let mut total = self.total.lock();
        for (row, excuse) in excuses.iter().enumerate() {
            match excuse {
                Some(Excuse::Accepted(_)) => total.accepted += 1,
                Some(Excuse::InFlight) => total.in_flight += 1,
                None => continue,
            }
            total.by_kind[kind as usize] += 1;
            changes_of(row).iter().for_each(|&column| total.by_column[column as usize] += 1);
        }
        drop(total);
        picks.iter().zip(&excuses).try_for_each(|(&pick, excuse)| {
            self.ledger_writer.list(List { kind, is_excused: excuse.is_some() }, pick)
        })
    }
}

impl Visitor for Reviewer<'_, '_> {
    fn visit(&mut self, a: &mut Stream, b: &mut Stream) -> Result<()> {
        abreast::each_piece_of_pairs(a, b, |[Piece { batch: a, .. }, Piece { picks, batch: b }]| {
            let changed = self.judge.changed_columns([&a, &b], |nth| self.changed[nth])?;
            let picks = Vec::from_iter(picks.iter().map(|it| Pick { row: it.tag, tag: it.row }));
            self.review(Kind::Changed, &picks, [Some(&a), Some(&b)], &changed)
        })
    }

    fn finish(self) -> Result<()> {
        self.ledger_writer.finish()
    }
}
