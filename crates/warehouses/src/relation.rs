//! One side on a connection: described, narrowed in SQL as far as that is exact, and read.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_schema::{DataType, Schema, SchemaRef};
use diffgate_engine::*;
use diffgate_support::{ErrorKind, Reservation, Resources, Result, Use, Watch};

use crate::column::{Column, of};
use crate::session::Description;
use crate::spool::SpoolWriter;
use crate::sql::{self, Subject};
use crate::{Connection, Omission, conform};

/// A few more than the engine keeps.
const SAMPLE_ROWS: u64 = 2200;

/// A side as the request gives it.
pub struct Source {
    pub connection: Arc<Connection>,
    pub subject: Subject,
    pub order_by: Vec<String>,
}

/// What reading needs to know of its job.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub resources: &'a Resources,
    pub rules: &'a Rules,
}

/// A source whose columns are known.
pub struct Relation {
    pub source: Source,
    /// Of a table, if it was asked for.
    pub definition: Option<Definition>,
    pub(crate) columns: Vec<Column>,
    pub(crate) schema: SchemaRef,
    omissions: Vec<Omission>,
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
    /// All that follows `from`.
    pub from: String,
    /// Ascending: the chosen columns, and those that the engine must filter by.
    pub columns: Vec<usize>,
    /// The conditions that SQL cannot test exactly as the engine does.
    pub left_to_the_engine: Vec<Condition>,
}

impl Reading<'_> {
    /// For a page of the answer, its batch and a part of the spool. It must be taken before the
    /// session, so that no job waits for memory while it holds one.
    pub(crate) fn room_to_fetch(&self) -> Result<Reservation> {
        self.resources.reserve(Use::Opening, 12 << 20)
    }
}

impl Source {
    pub fn describe(self, with_its_definition: bool, watch: &Watch) -> Result<Relation> {
        let Source { connection, subject, .. } = &self;
        let (Description { columns, omissions }, definition) =
            connection.with_session(watch, subject.is_a_query(), |session, call| {
                let description = session.describe(call, subject)?;
                let table = subject.table.as_ref().filter(|_| with_its_definition);
                let definition = table.map(|table| session.definition(call, table)).transpose()?;
                Ok((description, definition.flatten()))
            })?;
        let mut names = HashSet::new();
        if let Some(name) = columns.iter().map(|it| it.field.name()).find(|it| !names.insert(*it)) {
            let detail = format_args!("two columns are called {name:?}. Give one an alias");
            return Err(ErrorKind::SourceUnreadable.error(detail));
        }
        let fields = Vec::from_iter(columns.iter().map(|column| column.field.clone()));
        let schema = Arc::new(Schema::new(fields));
        Ok(Relation { source: self, definition, columns, schema, omissions })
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
        let spool = self.spool(&narrowed, &self.order()?, job, |rows| {
            check_size(job.resources.watch.add_rows(id, rows), most)
        })?;
        let (rows, filter) = (spool.rows, narrowed.left_to_the_engine);
        Ok((Side { table: spool.finish()?, filter, ..side.clone() }, rows))
    }

    /// Of the whole relation, whatever its filter.
    pub fn span(&self, column: &str, field: &str, watch: &Watch) -> Result<Span> {
        let at = self.find(column, field)?;
        let end = |of| sql::fill(&self.columns[at].read, &self.sql_of(at, of));
        let (Source { connection, subject, .. }, filled) =
            (&self.source, self.sql_of(at, "count({})"));
        let select = format!(
            "select count(*) as c0, {filled} as c1, {} as c2, {} as c3 from {}",
            end("min({})"),
            end("max({})"),
            subject.sql()
        );
        let (count, own) = (of(DataType::UInt64), &self.columns[at].field);
        let (fields, mut span) =
            ([&count, &count, own, own].map(|it| it.clone().into()), Span::default());
        connection.with_session(watch, subject.is_a_query(), |session, call| {
            session.fetch(call, &select, &mut |arrays| {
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
            })
        })?;
        Ok(span)
    }

    /// About [`SAMPLE_ROWS`] of its so many `rows`, drawn at random. The inner error says why not.
    pub(crate) fn sample(
        &self,
        narrowed: &Narrowed,
        rows: u64,
        job: Reading,
    ) -> Result<Result<Arc<dyn Table>, &'static str>> {
        let random = match self.source.connection.dialect.random {
            _ if self.source.subject.is_a_query() => return Ok(Err("would run the query again")),
            None => return Ok(Err("would be billed as a whole scan")),
            Some(random) => random,
        };
        let share = SAMPLE_ROWS as f64 / rows as f64;
        let joint = if narrowed.from == self.source.subject.sql() { "where" } else { "and" };
        // The limit is for a table that has grown since it was counted.
        let ending = format!(" {joint} {random} < {share:.15} limit {}", 2 * SAMPLE_ROWS);
        self.spool(narrowed, &ending, job, |_| Ok(()))?.finish().map(Ok)
    }

    /// Runs the `select` of its columns with an `ending`, and tells `count` of the rows as they come.
    fn spool(
        &self,
        Narrowed { from, columns, .. }: &Narrowed,
        ending: &str,
        job: Reading,
        count: impl Fn(usize) -> Result<()>,
    ) -> Result<SpoolWriter> {
        let reads = columns.iter().map(|&at| format!("{} as c{at}", self.read_of(at)));
        // Rows must be counted even where no column is wanted.
        let reads = if columns.is_empty() { vec!["1 as one".into()] } else { reads.collect() };
        let select = format!("select {} from {from}{ending}", reads.join(", "));

        let mut spool =
            SpoolWriter::new(&job.resources.spill, self.schema.clone(), columns.clone())?;
        let _room = job.room_to_fetch()?;
        let Source { connection, subject, .. } = &self.source;
        connection.with_session(&job.resources.watch, subject.is_a_query(), |session, call| {
            session.fetch(call, &select, &mut |mut arrays| {
                job.resources.watch.check()?;
                let rows = arrays.first().map_or(0, |array| array.len());
                count(rows)?;
                arrays.truncate(spool.fields().len());
                spool.push(conform::all(&arrays, spool.fields())?, rows)
            })
        })?;
        Ok(spool)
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
        let mut from = self.source.subject.sql().to_owned();
        if !conditions.is_empty() {
            from = format!("{from} where {}", conditions.join(" and "));
        }
        Ok(Narrowed { from, columns, left_to_the_engine: left })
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
