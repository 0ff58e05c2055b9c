//! One side on a connection: described, narrowed in SQL as far as that is exact, and read.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_schema::{DataType, SchemaRef};
use diffgate_engine::*;
use diffgate_support::{ErrorKind, Result, Watch};

use crate::column::{Column, of};
use crate::pushdown::Rest;
use crate::spool::SpoolWriter;
use crate::{Omission, Reading, Source, conform, sql};

/// Fewer leftovers on a side seldom show a cluster, and are not worth a further scan.
const LEAST_TO_SAMPLE_FOR: u64 = 5;

/// A few more than the engine keeps.
pub(crate) const SAMPLE_ROWS: u64 = 2200;

/// A source whose columns are known.
pub struct Relation {
    pub source: Source,
    /// Of a table, if it was asked for.
    pub definition: Option<Definition>,
    pub(crate) columns: Vec<Column>,
    pub(crate) schema: SchemaRef,
    pub(crate) omissions: Vec<Omission>,
    /// Those that `select *` does not show, and that are here since the request names them.
    pub pseudo_columns: Vec<String>,
}

/// How far the values of one column reach.
#[derive(Default)]
pub struct Span {
    pub rows: u64,
    pub nulls: u64,
    /// The least and the greatest, as a filter takes them. `None` if all are NULL.
    pub ends: Option<[String; 2]>,
}

/// The part of a side's shaping that goes into the SQL.
pub(crate) struct Narrowed {
    subject: String,
    conditions: Vec<String>,
    /// Ascending: the chosen columns, and those that the engine must filter by.
    pub columns: Vec<usize>,
    /// The conditions that SQL cannot test exactly as the engine does.
    pub left_to_the_engine: Vec<Condition>,
}

impl Narrowed {
    /// All that follows `from`, with one more `condition` if there is one.
    pub fn and(&self, condition: Option<&str>) -> String {
        let conditions =
            Vec::from_iter(self.conditions.iter().map(String::as_str).chain(condition));
        match conditions.is_empty() {
            true => self.subject.clone(),
            false => format!("{} where {}", self.subject, conditions.join(" and ")),
        }
    }
}

impl Relation {
    /// Its columns, with no rows.
    pub fn outline(&self) -> Arc<dyn Table> {
        Arc::new(MemoryTable::new(self.schema.clone(), Vec::new()))
    }

    /// Fails if `side`, made of the outline, is shaped or ordered in a way that it cannot be.
    pub fn check(&self, side: &Side) -> Result<()> {
        side.tests().and(self.order()).map(drop)
    }

    /// Gives `side`, made of the outline, its rows, and says how many.
    pub fn read(&self, side: &Side, id: SideId, job: Reading) -> Result<(Side, u64)> {
        let narrowed = self.narrow(side, job.rules)?;
        let most = job.rules.max_input_rows.filter(|_| narrowed.left_to_the_engine.is_empty());
        let mut spool = self.empty_spool(&narrowed, job)?;
        self.fill(&mut spool, &(narrowed.and(None) + &self.order()?), job, |rows| {
            check_size(job.resources.watch.add_rows(id, rows), most)
        })?;
        let (rows, filter) = (spool.rows, narrowed.left_to_the_engine);
        Ok((Side { table: spool.finish()?, filter, ..side.clone() }, rows))
    }

    /// Of the whole relation, whatever its filter.
    pub fn span(&self, column: &str, field: &str, watch: &Watch) -> Result<Span> {
        let at = self.find(column, field)?;
        let end = |of| sql::fill(&self.columns[at].read, &self.sql_of(at, of));
        let filled = self.sql_of(at, "count({})");
        let select = format!(
            "select count(*) as c0, {filled} as c1, {} as c2, {} as c3 from {}",
            end("min({})"),
            end("max({})"),
            self.source.subject.sql()
        );
        let (count, own) = (of(DataType::UInt64), &self.columns[at].field);
        let (fields, mut span) =
            ([&count, &count, own, own].map(|it| it.clone().into()), Span::default());
        self.source.fetch(watch, &select, &mut |arrays| {
            let arrays = conform::all(&arrays, &fields)?;
            if !arrays[0].is_empty() {
                let [rows, filled_rows] =
                    [0, 1].map(|at| arrays[at].as_primitive::<UInt64Type>().value(0));
                let end = |at: usize| Cell::at(&arrays[at], own, 0).to_text().into_owned();
                span = Span {
                    rows,
                    nulls: rows - filled_rows,
                    ends: (filled_rows > 0).then(|| [2, 3].map(end)),
                };
            }
            Ok(())
        })?;
        Ok(span)
    }

    /// `whole` with only the rows that are `left` of all its `rows`, and a sample of those.
    pub(crate) fn rest(
        &self,
        whole: &Side,
        narrowed: &Narrowed,
        left: SpoolWriter,
        rows: u64,
        job: Reading,
    ) -> Result<Rest> {
        let with = |spool: SpoolWriter| -> Result<Side> {
            Ok(Side { table: spool.finish()?, filter: Vec::new(), ..whole.clone() })
        };
        let (rows_fetched, mut side, mut why_unsampled) = (left.rows, with(left)?, None);
        match self.source.connection.dialect.random {
            _ if rows_fetched < LEAST_TO_SAMPLE_FOR || job.rules.counts_only => {}
            _ if self.source.subject.is_a_query() => {
                why_unsampled = Some("would run the query again")
            }
            None => why_unsampled = Some("would be billed as a whole scan"),
            Some(random) => {
                let is_drawn = format!("{random} < {:.15}", SAMPLE_ROWS as f64 / rows as f64);
                // The limit is for a table that has grown since it was counted.
                let from = format!("{} limit {}", narrowed.and(Some(&is_drawn)), 2 * SAMPLE_ROWS);
                let mut sample = self.empty_spool(narrowed, job)?;
                self.fill(&mut sample, &from, job, |_| Ok(()))?;
                side.sample = Some(Box::new(with(sample)?));
            }
        }
        Ok(Rest { side, rows_fetched, why_unsampled, room: None })
    }

    pub(crate) fn empty_spool(&self, narrowed: &Narrowed, job: Reading) -> Result<SpoolWriter> {
        SpoolWriter::new(&job.resources.spill, self.schema.clone(), narrowed.columns.clone())
    }

    /// Selects the spool's columns `from` somewhere, and tells `count` of the rows as they come.
    pub(crate) fn fill(
        &self,
        spool: &mut SpoolWriter,
        from: &str,
        job: Reading,
        count: impl Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let reads = spool.columns().iter().map(|&at| format!("{} as c{at}", self.read_of(at)));
        // Rows must be counted even where no column is wanted.
        let reads = if reads.len() == 0 { vec!["1 as one".into()] } else { reads.collect() };
        let _room = job.room_to_fetch()?;
        let select = format!("select {} from {from}", reads.join(", "));
        self.source.fetch(&job.resources.watch, &select, &mut |mut arrays| {
            job.resources.watch.check()?;
            let rows = arrays.first().map_or(0, |array| array.len());
            count(rows)?;
            arrays.truncate(spool.fields().len());
            spool.push(conform::all(&arrays, spool.fields())?, rows)
        })
    }

    /// The places among `pairs` of a primary key that holds for every row, if rows are matched by
    /// all of it. They ascend.
    pub(crate) fn enforced_key(
        &self,
        side: SideId,
        pairs: &[ComparedPair],
        watch: &Watch,
    ) -> Result<Option<Vec<usize>>> {
        let Source { connection, subject, .. } = &self.source;
        let Some(table) = subject.table_name() else { return Ok(None) };
        let key = connection
            .with_session(watch, false, |session, call| session.enforced_key(call, table))?;
        let place_of = |name: String| {
            let is_named = |at: usize| *self.columns[at].field.name() == name;
            pairs.iter().position(|pair| pair.is_key && pair.columns[side].is_some_and(is_named))
        };
        let places = key.and_then(|key| key.into_iter().map(place_of).collect::<Option<Vec<_>>>());
        Ok(places.map(|mut places| {
            places.sort_unstable();
            places
        }))
    }

    pub fn omissions(&self) -> Vec<Omission> {
        let as_text = self.columns.iter().filter_map(|Column { field, native, caveat, .. }| {
            let (column, native) = (field.name().clone(), native.clone());
            Some(Omission::ReadAsText { column, native, how: (*caveat)? })
        });
        as_text.chain(self.omissions.clone()).collect()
    }

    pub(crate) fn narrow(&self, side: &Side, rules: &Rules) -> Result<Narrowed> {
        let (mut columns, mut conditions, mut left) = (side.chosen_columns()?, vec![], vec![]);
        for (test, condition) in side.tests()?.iter().zip(&side.filter) {
            let (dialect, column) = (self.source.connection.dialect, &self.columns[test.column]);
            match sql::condition(dialect, column, test, rules.null_equals_empty) {
                Some(sql) => conditions.push(sql),
                None => {
                    columns.push(test.column);
                    left.push(condition.clone());
                }
            }
        }
        columns.sort_unstable();
        columns.dedup();
        let subject = self.source.subject.sql().to_owned();
        Ok(Narrowed { subject, conditions, columns, left_to_the_engine: left })
    }

    pub(crate) fn sql_of(&self, column: usize, template: &str) -> String {
        self.source.connection.dialect.on(&self.columns[column], template)
    }

    pub(crate) fn read_of(&self, column: usize) -> String {
        self.sql_of(column, &self.columns[column].read)
    }

    fn find(&self, column: &str, field: &str) -> Result<usize> {
        find_column(
            column,
            field,
            self.columns.iter().map(|it| it.field.name().as_str()).enumerate(),
        )
    }

    /// The same on every warehouse: ascending, text by its bytes, and NULL last.
    fn order(&self) -> Result<String> {
        let dialect = self.source.connection.dialect;
        if !dialect.is_known && !self.source.order_by.is_empty() {
            return Err(ErrorKind::InvalidRequest.error(
                "`order_by` needs a kind of connection whose collations are known. Match rows by `on`",
            ));
        }
        let term = |name: &String| {
            let at = self.find(name, "order_by")?;
            let key = match self.columns[at].kind() {
                Type::Text => sql::fill(dialect.bytes, &self.read_of(at)),
                _ => self.sql_of(at, "{}"),
            };
            Ok(sql::fill(dialect.nulls_last, &key))
        };
        let terms = self.source.order_by.iter().map(term).collect::<Result<Vec<_>>>()?;
        Ok(if terms.is_empty() { String::new() } else { format!(" order by {}", terms.join(", ")) })
    }
}
