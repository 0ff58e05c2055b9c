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
use diffgate_support::{Result, parallel};

use self::statement::{SIGNS, Statement, TOTALS};
use crate::conform;
use crate::relation::{Narrowed, Reading, Relation};
use crate::spool::SpoolWriter;

/// PostgreSQL takes 1,664 columns in a `select`.
const MOST_SLOTS: usize = 1500;

/// Fewer leftovers on a side seldom show a cluster, and are not worth a further scan.
const LEAST_TO_SAMPLE_FOR: u64 = 5;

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

/// The rows that the warehouse did not cancel.
pub struct Leftovers {
    pub sides: [Side; 2],
    pub rows: [u64; 2],
    pub totals: Totals,
    /// Why a side that has leftovers lacks its sample.
    pub why_unsampled: Option<&'static str>,
}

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
        if rules.finds_the_key() {
            return Ok(Err("`on` is `auto`, and a key is found by reading every row".into()));
        } else if !rules.segment_by.is_empty() {
            return Ok(Err("`segment_by` counts the equal rows too".into()));
        }
        let narrowed =
            [relations[A].narrow(&sides[A], rules)?, relations[B].narrow(&sides[B], rules)?];
        if let Some(condition) = narrowed.iter().flat_map(|it| &it.left_to_the_engine).next() {
            let column = &condition.column;
            return Ok(Err(format!("the filter on {column:?} cannot be tested exactly in SQL")));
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

    pub fn run(self, job: Reading) -> Result<Leftovers> {
        let spool = |side: SideId| {
            let columns = self.narrowed[side].columns.clone();
            SpoolWriter::new(&job.resources.spill, self.relations[side].schema.clone(), columns)
        };
        let (mut spools, mut totals) = ([spool(A)?, spool(B)?], None);
        let count = Arc::new(Field::new("count", DataType::Int64, true));
        let mut fields = vec![count.clone()];
        fields.extend(self.fields.iter().cloned().chain(std::iter::repeat_n(count, TOTALS)));

        let room = job.room_to_fetch()?;
        let has_a_query = self.relations.iter().any(|it| it.source.subject.is_a_query());
        let connection = &self.relations[A].source.connection;
        let unique =
            connection.with_session(&job.resources.watch, has_a_query, |session, call| {
                let mut key_of = |side: SideId| -> Result<_> {
                    let Some(table) = self.relations[side].source.subject.table_name() else {
                        return Ok(None);
                    };
                    Ok(session
                        .enforced_key(call, table)?
                        .and_then(|key| self.slots_of_key(side, &key)))
                };
                let (a, b) = (key_of(A)?, key_of(B)?);
                let unique = a.filter(|a| Some(a) == b.as_ref());
                let select = self.statement.sql(self.fields.len(), unique.as_deref());
                session.fetch(call, &select, &mut |arrays| {
                    job.resources.watch.check()?;
                    self.sort_out(&conform::all(&arrays, &fields)?, &mut spools, &mut totals, job)
                })?;
                Ok(unique)
            })?;

        drop(room);

        let mut totals = totals.ok_or_else(|| crate::session::unavailable("it gave no totals"))?;
        let rows = spools.each_ref().map(|spool| spool.rows);
        if let Some(unique) = unique {
            totals.shared_keys = totals.rows[A].saturating_sub(rows[A]);
            let key = self.pairs.iter().zip(&self.identities).filter(|(_, it)| unique.contains(it));
            totals.primary_key = Some(key.map(|(pair, _)| pair.name.clone()).collect());
        }
        for side in [A, B] {
            check_size(totals.rows[side], job.rules.max_input_rows).map_err(|it| it.at(side))?;
        }
        let samples = parallel::map(&job.resources.watch, vec![A, B], 2, |side| {
            let is_wanted = rows[side] >= LEAST_TO_SAMPLE_FOR && !job.rules.counts_only;
            let sample =
                || self.relations[side].sample(&self.narrowed[side], totals.rows[side], job);
            is_wanted.then(sample).transpose()
        })?;
        let [a, b] = spools;
        let side = |side: SideId, spool: SpoolWriter| -> Result<Side> {
            let sample = samples[side as usize].clone().and_then(Result::ok);
            Ok(Side {
                table: spool.finish()?,
                sample,
                filter: Vec::new(),
                ..self.sides[side].clone()
            })
        };
        let why_unsampled = samples.iter().flatten().find_map(|it| it.as_ref().err()).copied();
        Ok(Leftovers { sides: [side(A, a)?, side(B, b)?], rows, totals, why_unsampled })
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
        for ComparedPair { name, columns, is_key, is_loosened } in self.pairs {
            let [Some(a), Some(b)] = *columns else {
                return Err(format!("{name:?} is on one side only, so no rows cancel"));
            };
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
        match self.statement.slots.len() {
            ..=MOST_SLOTS if !self.pairs.is_empty() => Ok(()),
            _ => Err("there are too many columns for one query, or none".into()),
        }
    }

    /// The identities of a primary key's columns, if rows are matched by all of them.
    fn slots_of_key(&self, side: SideId, key: &[String]) -> Option<Vec<usize>> {
        let slot_of = |name: &String| {
            let is_named = |at: usize| self.relations[side].columns[at].field.name() == name;
            let is_it =
                |pair: &ComparedPair| pair.is_key && pair.columns[side].is_some_and(is_named);
            Some(self.identities[self.pairs.iter().position(is_it)?])
        };
        let mut slots = key.iter().map(slot_of).collect::<Option<Vec<_>>>()?;
        slots.sort_unstable();
        Some(slots)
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
