//! Two sides on one connection, cancelled by the warehouse in one query.
//!
//! Only the rows that find no equal travel, with the totals. The engine judges those as it would
//! have, so the answer is the local one. That holds as long as the SQL cancels no rows that the
//! engine would call different, and groups keys just as the engine does. Where it might not,
//! planning says why.

mod statement;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::filter::filter;
use diffgate_engine::*;
use diffgate_support::{Reservation, Result};

use self::statement::{SIGNS, Statement, TOTALS};
use crate::relation::{Narrowed, Relation};
use crate::spool::SpoolWriter;
use crate::sql::Pays;
use crate::{Reading, conform};

/// PostgreSQL takes 1,664 columns in a `select`.
const MOST_SLOTS: usize = 1500;

pub struct Pushdown<'a> {
    relations: [&'a Relation; 2],
    sides: &'a [Side; 2],
    pairs: &'a [ComparedPair],
    narrowed: [Narrowed; 2],
    statement: Statement,
    /// For each of a side's columns, the slot that it travels in.
    slots: [Vec<usize>; 2],
    /// What travels in each of those slots.
    fields: Vec<FieldRef>,
    /// For each pair, the slot of its identity.
    identities: Vec<usize>,
}

/// The rows that the warehouses did not cancel.
pub struct Leftovers {
    pub sides: [Rest; 2],
    pub cancelled: Cancelled,
}

/// Those of one side.
pub struct Rest {
    pub side: Side,
    pub rows_fetched: u64,
    /// Why it lacks its sample, if it should have one.
    pub why_unsampled: Option<&'static str>,
    /// To be held for as long as the side.
    pub room: Option<Reservation>,
}

/// Says what needs the equal rows here, however they would be cancelled.
pub(crate) fn check<'n>(
    rules: &Rules,
    pairs: &[ComparedPair],
    narrowed: impl Iterator<Item = &'n Narrowed>,
) -> Result<(), String> {
    if rules.finds_the_key() {
        Err("the key is still to be found, as under `\"on\": \"auto\"` or where a suite's table declares none, \
             and that takes every row".into())
    } else if !rules.segment_by.is_empty() {
        Err("`segment_by` counts the equal rows too".into())
    } else if let Some(it) = narrowed.flat_map(|it| &it.left_to_the_engine).next() {
        Err(format!("the filter on {:?} cannot be tested exactly in SQL", it.column))
    } else if let Some(pair) = pairs.iter().find(|pair| pair.columns.contains(&None)) {
        Err(format!("{:?} is on one side only, so no rows cancel", pair.name))
    } else if pairs.is_empty() || pairs.len() > MOST_SLOTS {
        Err(TOO_WIDE.into())
    } else {
        Ok(())
    }
}

const TOO_WIDE: &str = "there are too many columns for one query, or none";

impl<'a> Pushdown<'a> {
    /// For a set or a join of `sides`, which are made of the relations' outlines.
    ///
    /// The inner error says why the warehouse might give another answer than the engine.
    pub fn plan(
        relations: [&'a Relation; 2],
        sides: &'a [Side; 2],
        pairs: &'a [ComparedPair],
        rules: &Rules,
    ) -> Result<Result<Pushdown<'a>, String>> {
        let narrowed =
            [relations[A].narrow(&sides[A], rules)?, relations[B].narrow(&sides[B], rules)?];
        if let Err(why) = check(rules, pairs, narrowed.iter()) {
            return Ok(Err(why));
        } else if relations.iter().any(|it| it.source.subject.has_a_prelude()) {
            return Ok(Err(
                "`with recursive` must start a statement, and so cannot join another".into()
            ));
        }
        let mut plan = Pushdown {
            statement: Statement::new(relations, &narrowed, rules.mode == Mode::DistinctSet),
            relations,
            sides,
            pairs,
            narrowed,
            slots: Default::default(),
            fields: Vec::new(),
            identities: Vec::new(),
        };
        plan.place_values();
        Ok(plan.place_identities().map(|()| plan))
    }

    /// `None`, with `only_if_it_pays`, if reading both sides costs the warehouse less.
    pub fn run(self, only_if_it_pays: bool, job: Reading) -> Result<Option<Leftovers>> {
        let (connection, watch) = (&self.relations[A].source.connection, &job.resources.watch);
        let key_of = |side: SideId| self.relations[side].enforced_key(side, self.pairs, watch);
        let key = match connection.dialect.pushdown_pays {
            Pays::ByPrimaryKeys => {
                key_of(A)?.zip(key_of(B)?).filter(|(a, b)| a == b).map(|it| it.0)
            }
            Pays::Always | Pays::Never => None,
        };
        if only_if_it_pays && key.is_none() && connection.dialect.pushdown_pays != Pays::Always {
            return Ok(None);
        }

        let spool = |side: SideId| self.relations[side].empty_spool(&self.narrowed[side], job);
        let (mut spools, mut totals) = ([spool(A)?, spool(B)?], None);
        let count = Arc::new(Field::new("count", DataType::Int64, true));
        let mut fields = vec![count.clone()];
        fields.extend(self.fields.iter().cloned().chain(std::iter::repeat_n(count, TOTALS)));

        let room = job.room_to_fetch()?;
        let has_a_query = self.relations.iter().any(|it| it.source.subject.is_a_query());
        let unique =
            key.as_ref().map(|key| Vec::from_iter(key.iter().map(|&at| self.identities[at])));
        let select = self.statement.sql(self.fields.len(), unique.as_deref());
        connection.with_session(watch, has_a_query, |session, call| {
            session.fetch(call, &select, &mut |arrays| {
                watch.check()?;
                self.sort_out(&conform::all(&arrays, &fields)?, &mut spools, &mut totals, job)
            })
        })?;
        drop(room);

        let mut totals = totals.ok_or_else(|| crate::session::unavailable("it gave no totals"))?;
        if let Some(key) = key {
            totals.shared_keys = totals.rows[A].saturating_sub(spools[A].rows);
            totals.primary_key = Some(key.iter().map(|&at| self.pairs[at].name.clone()).collect());
        }
        let sides = job.with_both(spools, |side, left| {
            check_size(totals.rows[side], job.rules.max_input_rows).map_err(|it| it.at(side))?;
            self.relations[side].rest(
                &self.sides[side],
                &self.narrowed[side],
                left,
                totals.rows[side],
                job,
            )
        })?;
        Ok(Some(Leftovers { sides, cancelled: Cancelled::Rows(totals) }))
    }

    /// Two columns share a slot only if a union would convert neither.
    fn place_values(&mut self) {
        let column = |side: SideId, at: usize| &self.relations[side].columns[at];
        let partner = |a: usize| {
            let b = self.pairs.iter().find(|pair| pair.columns[A] == Some(a))?.columns[B]?;
            let [of_a, of_b] = [column(A, a), column(B, b)]
                .map(|it| (&it.native, it.field.data_type(), Annotation::of(&it.field)));
            (of_a == of_b).then_some(b)
        };
        let mut slots =
            Vec::from_iter(self.narrowed[A].columns.iter().map(|&a| [Some(a), partner(a)]));
        for side in [A, B] {
            for &at in &self.narrowed[side].columns {
                let found = slots.iter().position(|slot| slot[side] == Some(at));
                self.slots[side].push(found.unwrap_or(slots.len()));
                slots.extend(found.is_none().then_some([None, Some(at)]));
            }
        }
        for slot in slots {
            let side = if slot[A].is_some() { A } else { B };
            self.fields.extend(slot[side].map(|at| Arc::new(column(side, at).field.clone())));
            self.statement.slots.push([A, B].map(|it| Some(self.relations[it].read_of(slot[it]?))));
        }
    }

    fn place_identities(&mut self) -> Result<(), String> {
        for ComparedPair { name, columns, is_key, is_loosened, .. } in self.pairs {
            let [Some(a), Some(b)] = *columns else { continue };
            let columns = [&self.relations[A].columns[a], &self.relations[B].columns[b]];
            let [native_a, native_b] = columns.map(|column| &column.native);
            let identities = match columns.map(|column| column.identity.as_ref()) {
                [Some(a), Some(b)] if a.family == b.family => [a, b],
                _ => {
                    return Err(format!(
                        "the warehouse's `=` is not exact for {name:?}, which is {native_a} in A \
                         and {native_b} in B"
                    ));
                }
            };
            if *is_key && *is_loosened {
                return Err(format!(
                    "rows are matched by {name:?} under `ignore_case`, `ignore_spaces` or \
                     `null_equals_empty`"
                ));
            } else if *is_key && !identities.iter().all(|it| it.is_exact) {
                return Err(format!(
                    "rows are matched by {name:?}, and SQL cannot group {native_a} exactly"
                ));
            }
            let sql = [(A, a), (B, b)]
                .map(|(side, at)| self.relations[side].sql_of(at, &identities[side].sql));
            self.identities.push(self.statement.compare(sql, *is_key));
        }
        if self.statement.slots.len() > MOST_SLOTS { Err(TOO_WIDE.into()) } else { Ok(()) }
    }

    /// Each row is one side's, or the totals.
    fn sort_out(
        &self,
        arrays: &[ArrayRef],
        spools: &mut [SpoolWriter; 2],
        totals: &mut Option<Totals>,
        job: Reading,
    ) -> Result<()> {
        let signs = arrays[0].as_primitive::<Int64Type>();
        let (values, counts) = arrays[1..].split_at(self.fields.len());
        for side in [A, B] {
            let is_its = BooleanArray::from_unary(signs, |sign| sign == SIGNS[side]);
            let its = self.slots[side].iter().map(|&slot| filter(&values[slot], &is_its));
            spools[side].push(its.collect::<Result<_, _>>()?, is_its.true_count())?;
            let read = job.resources.watch.add_rows(side, is_its.true_count());
            check_size(read, job.rules.max_input_rows).map_err(|error| error.at(side))?;
        }
        if let Some(row) = signs.iter().position(|sign| sign == Some(0)) {
            let count = |at: usize| counts[at].as_primitive::<Int64Type>().value(row) as u64;
            *totals = Some(statement::totals(std::array::from_fn(count)));
        }
        Ok(())
    }
}
