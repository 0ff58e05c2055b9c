//! Two sides in different places, cancelled by checksums so that equal rows never travel.
//!
//! Each side sorts its rows into buckets by a hash of the key, and gives each bucket's count and the
//! sums of its rows' hashes. A bucket that is the same on both sides holds the same rows. `search`
//! splits the others for as long as that pays, and the engine then judges all their rows.
//!
//! A row is hashed as text, which `styles` chooses and `recipes` writes in each kind of SQL. If two
//! sides write equal cells differently, those rows only travel. A key's rows share a bucket, so each
//! key is seen by one statement, at one moment.

mod local;
mod recipes;
mod salt;
mod search;
mod statement;
mod styles;

use std::sync::OnceLock;

use diffgate_engine::*;
use diffgate_support::Result;

pub(crate) use self::recipes::*;

use self::local::Hashes;
use self::salt::Salt;
use self::search::{Search, Share, Sums, Suspects};
use self::statement::Statement;
use crate::pushdown::{self, Leftovers};
use crate::{Reading, Relation};

pub struct Checksums<'a> {
    sides: &'a [Side; 2],
    pairs: &'a [ComparedPair],
    salt: Salt,
    styles: Vec<styles::Written>,
    /// `None` for a side whose rows are at hand.
    statements: [Option<Statement<'a>>; 2],
    hashes: OnceLock<Result<Hashes>>,
}

impl<'a> Checksums<'a> {
    /// For a set or a join of `sides`. Those on connections are made of their relations' outlines.
    ///
    /// The inner error says why the sides cannot be hashed alike.
    pub fn plan(
        relations: [Option<&'a Relation>; 2],
        sides: &'a [Side; 2],
        pairs: &'a [ComparedPair],
        rules: &Rules,
    ) -> Result<Result<Checksums<'a>, String>> {
        let narrow = |it: SideId| relations[it].map(|of| of.narrow(&sides[it], rules)).transpose();
        let narrowed = [narrow(A)?, narrow(B)?];
        let styles = pushdown::check(rules, pairs, narrowed.iter().flatten()).and_then(|()| {
            pairs.iter().map(|pair| styles::choose(pair, relations, rules)).collect()
        });
        let (styles, salt): (Vec<_>, _) = match styles {
            Ok(styles) => (styles, Salt::new()?),
            Err(why) => return Ok(Err(why)),
        };
        let [a, b] = narrowed;
        let statements = [(A, a), (B, b)].map(|(side, narrowed)| {
            Statement::new(side, relations[side]?, narrowed?, &styles, &salt)
        });
        Ok(Ok(Checksums { sides, pairs, salt, styles, statements, hashes: OnceLock::new() }))
    }

    /// `None` if so many rows differ that reading both sides costs less.
    pub fn run(self, job: Reading) -> Result<Option<Leftovers>> {
        let unique = job.on_both_sides(|side| self.unique_key(side, job))?;
        // The rows of an equal bucket are the same on both sides, so one side can count their keys.
        let counter = [A, B].into_iter().find(|&side| self.statements[side].is_some());
        let has_unique_keys = unique.iter().any(Option::is_some);
        let sums = |side: SideId, share: &Share| -> Result<Vec<Sums>> {
            match &self.statements[side] {
                Some(it) => it.sums(share, Some(side) == counter, has_unique_keys, job),
                None => self.hashes(side, job)?.sums(share, &job.resources.watch),
            }
        };
        let Some(Search { equal, suspects }) = search::run(self.pairs.len(), job, &sums)? else {
            return Ok(None);
        };

        let sides = job.on_both_sides(|side| self.rest(side, &suspects, equal.rows, job))?;
        let [key_of_a, key_of_b] = unique;
        let primary_key = key_of_a.filter(|it| Some(it) == key_of_b.as_ref());
        Ok(Some(Leftovers {
            sides,
            cancelled: Cancelled::Keys(EqualKeys { primary_key, ..equal }),
        }))
    }

    /// The names of the key's columns that are a primary key on this side.
    fn unique_key(&self, side: SideId, job: Reading) -> Result<Option<Vec<String>>> {
        let Some(Statement { relation, .. }) = &self.statements[side] else { return Ok(None) };
        let key = relation.enforced_key(side, self.pairs, &job.resources.watch)?;
        let key = key.filter(|key| key.iter().all(|&at| !self.styles[at].merges_cells));
        Ok(key.map(|key| key.into_iter().map(|at| self.pairs[at].name.clone()).collect()))
    }

    fn hashes(&self, side: SideId, job: Reading) -> Result<&Hashes> {
        let hashes = || Hashes::of(self.sides, side, &self.styles, &self.salt, job);
        self.hashes.get_or_init(hashes).as_ref().map_err(Clone::clone)
    }

    /// The side with only the rows of the `suspects`.
    fn rest(
        &self,
        side: SideId,
        suspects: &Suspects,
        equal_rows: u64,
        job: Reading,
    ) -> Result<pushdown::Rest> {
        let whole = &self.sides[side];
        let Some(statement) = &self.statements[side] else {
            let hashes = self.hashes(side, job)?;
            check_size(hashes.rows(), job.rules.max_input_rows).map_err(|error| error.at(side))?;
            return hashes.rest(whole, suspects, job);
        };
        let Statement { relation, narrowed, .. } = statement;
        let mut spool = relation.empty_spool(narrowed, job)?;
        for listed in suspects.buckets.chunks(search::MOST_LISTED) {
            let from = narrowed.and(statement.is_among(listed, suspects.modulus).as_deref());
            relation.fill(&mut spool, &from, job, |rows| {
                job.resources.watch.add_rows(side, rows);
                Ok(())
            })?;
        }
        let all_rows = equal_rows + spool.rows;
        check_size(all_rows, job.rules.max_input_rows).map_err(|error| error.at(side))?;
        relation.rest(whole, narrowed, spool, all_rows, job)
    }
}
