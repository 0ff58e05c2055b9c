//! Finding a key: the fewest columns that are unique and never NULL, and that match the most rows.
//!
//! The first rows rule out most sets of columns. The likeliest of the rest is tried on every row,
//! which reads only its own columns. Equal rows match under any key, so its rivals need be tried
//! only on the rows that did not cancel.

mod candidates;
mod first_rows;
mod reading;
mod trial;

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

pub use reading::KeyReading;
pub(crate) use reading::{KeyColumn, digests};

use self::candidates::{Candidates, ColumnSet, MOST_KEY_COLUMNS, members};
use self::first_rows::{FirstRows, is_named_like_a_key};
use self::trial::{MOST_SETS, Outcome, Trial};
use crate::context::Context;
use crate::fingerprint::Hasher;
use crate::plan::{Pair, columns_of};
use crate::stages::fetch::{BucketId, fetch, filled_buckets, picks_of};
use crate::stages::ledger::{Ledger, Pick};
use crate::stages::scope::Scope;
use crate::view::View;
use crate::*;

/// The sets that are tried on every row at once: at first, and once those have failed.
const FIRST_TRIED: usize = 3;
const LATER_TRIED: usize = 8;
const MOST_ROUNDS: usize = 24;

/// Rivals are tried on about so many values, all together.
const RIVALS_VALUES: u64 = 2_000_000;

/// A key that is only suggested must not cost a large diff much, so there only the first rows are tried.
const LARGE_SIDE_ROWS: u64 = 1_000_000;
const FIRST_ROWS: u64 = 200_000;

pub(crate) struct Search<'c> {
    context: Context<'c>,
    /// The columns that the bits of a set stand for.
    pairs: Vec<Pair>,
    candidates: Candidates,
    max_rows: Option<u64>,
    /// Whether some sets have gone untried.
    is_partial: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Found(ColumnSet);

/// For a set that has been matched: the key that a join could go by.
pub(crate) fn suggest(
    context: Context,
    views: &mut [View; 2],
    pairs: Vec<Pair>,
    ledger: &Ledger,
) -> Result<Option<Vec<String>>> {
    let counts = ledger.counts();
    if counts.only_in.contains(&0) || counts.duplicate_keys != [0, 0] {
        return Ok(None);
    }
    let mut search = Search::new(context, views, pairs, None)?;
    let is_small = counts.rows.iter().all(|&rows| rows <= LARGE_SIDE_ROWS);
    let tried = if is_small { LARGE_SIDE_ROWS } else { FIRST_ROWS };
    let first = [A, B].map(|side| ledger.numbering.parts_before(side, tried));
    // The search may ask for any row, and only the leftovers are kept.
    let kept = views.each_mut().map(|view| std::mem::take(&mut view.kept));
    let found = search.first_key(views, first)?;
    views.iter_mut().zip(kept).for_each(|(view, kept)| view.kept = kept);
    let Some(mut key) = found else { return Ok(None) };
    if is_small {
        key = search.better_key(views, key, ledger)?.unwrap_or(key);
    }
    Ok(Some(search.names(key)))
}

impl<'c> Search<'c> {
    /// Each of `pairs` must be hashed as a key is.
    pub fn new(
        context: Context<'c>,
        views: &[View; 2],
        mut pairs: Vec<Pair>,
        max_rows: Option<u64>,
    ) -> Result<Search<'c>> {
        pairs.retain(|pair| pair.types().iter().all(|it| it.is_some_and(|it| !it.is_nested())));
        let FirstRows { pairs, hashes, has_left_columns_out } =
            FirstRows::read(context, views, pairs)?;
        let candidates = Candidates::new(hashes);
        Ok(Search { context, pairs, candidates, max_rows, is_partial: has_left_columns_out })
    }

    /// In A's order.
    pub fn names(&self, Found(key): Found) -> Vec<String> {
        let mut pairs = Vec::from_iter(members(key).map(|at| &self.pairs[at]));
        pairs.sort_by_key(|pair| pair.columns[A].as_ref().map(|column| column.index));
        pairs.into_iter().map(|pair| pair.name.clone()).collect()
    }

    /// The likeliest of the smallest keys.
    pub fn any_key(&mut self, views: &[View; 2]) -> Result<Found> {
        self.first_key(views, [usize::MAX; 2])?.ok_or_else(|| {
            let among = if self.is_partial { ", among the likeliest of very many," } else { "" };
            ErrorKind::NoKey.error(format_args!(
                "`on` is `auto`, but no {MOST_KEY_COLUMNS} or fewer columns{among} are unique and \
                 not NULL on every row of both sides. Name the key, which may then repeat, or \
                 leave `on` out to compare whole rows"
            ))
        })
    }

    /// Going by so many of each side's `parts`.
    fn first_key(&mut self, views: &[View; 2], parts: [usize; 2]) -> Result<Option<Found>> {
        let mut sets = self.candidates.smallest(FIRST_TRIED);
        let is_likely =
            |&set: &ColumnSet| members(set).all(|at| is_named_like_a_key(&self.pairs[at]));
        sets.truncate(sets.iter().position(is_likely).map_or(FIRST_TRIED, |at| at + 1));
        for _ in 0..MOST_ROUNDS {
            let outcomes = self.trial(views, Scope::First(parts)).of(&sets)?;
            if let Some(at) = outcomes.iter().position(Outcome::is_a_key) {
                return Ok(Some(Found(sets[at])));
            }
            self.learn(views, &outcomes)?;
            // Most false keys repeat early, so many are tried on a few parts before any on all.
            let few = [A, B].map(|side| parts[side].min(views[side].parts()) / 16);
            let many = self.candidates.smallest(MOST_SETS);
            if many.is_empty() {
                return Ok(None);
            } else if many.len() > FIRST_TRIED {
                self.learn(views, &self.trial(views, Scope::First(few)).of(&many)?)?;
            }
            sets = self.candidates.smallest(LATER_TRIED);
        }
        self.is_partial = true;
        Ok(None)
    }

    /// One of the same size that matches more rows. `ledger` has the rows that did not cancel.
    pub fn better_key(
        &mut self,
        views: &[View; 2],
        Found(key): Found,
        ledger: &Ledger,
    ) -> Result<Option<Found>> {
        let (counts, mut sets) = (ledger.counts(), vec![key]);
        if counts.only_in.contains(&0) {
            return Ok(None);
        }
        let is_a_rival = |&set: &ColumnSet| set != key && set.count_ones() == key.count_ones();
        sets.extend(self.candidates.smallest(MOST_SETS - 1).into_iter().filter(is_a_rival));
        if sets.len() == 1 {
            return Ok(None);
        }
        let (scope, rows) = match ledger.has_few_leftovers() {
            true => (Scope::Picked(&ledger.leftovers), ledger.leftover_count()),
            false => (Scope::Filtered, counts.rows[A] + counts.rows[B]),
        };
        let thinning = (rows * sets.len() as u64 / RIVALS_VALUES).next_power_of_two().min(1 << 16);
        let outcomes = Trial { thinning, ..self.trial(views, scope) }.of(&sets)?;

        // A join may have matched more than the trial, which knows of no other spellings.
        let to_beat = outcomes[0].unmatched.min(counts.only_in[A].div_ceil(thinning));
        let chance = if thinning == 1 { 0 } else { 4 * (2 * to_beat).isqrt() };
        let rivals = sets.into_iter().zip(outcomes).skip(1);
        let mut better = Vec::from_iter(
            rivals.filter(|(_, it)| it.is_a_key() && it.unmatched + chance < to_beat),
        );
        better.sort_by_key(|(_, outcome)| outcome.unmatched);
        for (set, _) in better {
            if self.trial(views, Scope::Filtered).of(&[set])?[0].is_a_key() {
                return Ok(Some(Found(set)));
            }
        }
        Ok(None)
    }

    fn trial<'a>(&'a self, views: &'a [View; 2], scope: Scope<'a, 'a>) -> Trial<'a, 'a> {
        let Search { context, max_rows, .. } = *self;
        Trial { context, views, pairs: &self.pairs, scope, thinning: 1, max_rows }
    }

    /// Reads the rows that have repeated a set, since they may rule out many more.
    fn learn(&mut self, views: &[View; 2], outcomes: &[Outcome]) -> Result<()> {
        outcomes.iter().for_each(|it| self.candidates.rule_out_columns(it.with_nulls));
        let repeats = || outcomes.iter().filter_map(|outcome| outcome.repeat);
        let rows =
            BTreeSet::from_iter(repeats().flat_map(|(side, rows)| rows.map(|row| (side, row))));
        let picks = rows.into_iter().map(|(side, row)| (side, Pick { row, tag: 0 }));
        let picks = picks_of(self.context, views, picks)?;
        let (hashers, hashes) =
            (Hasher::all(&self.pairs)?, Mutex::new(BTreeMap::<_, Vec<_>>::new()));
        self.context.spread(filled_buckets(&picks), |buckets| {
            let (mut hashers, mut terms) = (hashers.clone(), Vec::new());
            for BucketId { side, bucket } in buckets {
                let columns = columns_of(&self.pairs, side);
                fetch(&views[side], &picks[side], bucket, &columns, |picks, batch| {
                    let mut hashes = hashes.lock();
                    for hasher in &mut hashers {
                        hasher.hash(side, &batch, &mut terms);
                        for (pick, term) in picks.iter().zip(&terms) {
                            hashes.entry((side, pick.row)).or_default().push(term.high);
                        }
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })?;
        let hashes = hashes.into_inner();
        for (side, rows) in repeats() {
            let [this, that] = rows.map(|row| &hashes[&(side, row)]);
            self.candidates.add_witness(this.iter().zip(that).map(|(&this, &that)| [this, that]));
        }
        Ok(())
    }
}
