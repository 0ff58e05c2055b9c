//! A side on a connection as the request gives it, and finding out its columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::{DataType, Schema};
use diffgate_engine::{Definition, loosely_equal};
use diffgate_support::{Error, ErrorKind, Result, Watch};

use crate::column::{Column, of};
use crate::session::{Description, Each};
use crate::{Connection, Relation, Subject};

pub struct Source {
    pub connection: Arc<Connection>,
    pub subject: Subject,
    pub order_by: Vec<String>,
}

/// The columns that a request names on one side.
#[derive(Default)]
pub struct Named<'a> {
    pub selected: Option<&'a [String]>,
    pub filtered: Vec<&'a String>,
}

impl Source {
    pub fn describe(
        self,
        named: &Named,
        with_its_definition: bool,
        watch: &Watch,
    ) -> Result<Relation> {
        let Description { mut columns, omissions } = match self.description(&self.subject, watch) {
            Err(error) if error.kind == ErrorKind::SourceUnreadable && named.selected.is_some() => {
                self.description_of_some(named, watch)?.ok_or(error)?
            }
            whole => whole?,
        };
        let mut names = HashSet::new();
        if let Some(name) = columns.iter().map(|it| it.field.name()).find(|it| !names.insert(*it)) {
            let detail = format_args!("two columns are called {name:?}. Give one an alias");
            return Err(ErrorKind::SourceUnreadable.error(detail));
        }
        self.check_for_unnamed(&columns, watch)?;

        let mut pseudo = (self.connection.dialect.pseudo_columns)();
        pseudo.retain(|it| {
            !self.subject.is_a_query()
                && named.all().any(|name| loosely_equal(name, it.field.name()))
        });
        pseudo.retain(|it| !names.contains(it.field.name()));
        let pseudo_columns = pseudo.iter().map(|it| it.field.name().clone()).collect();
        columns.append(&mut pseudo);

        let definition = if with_its_definition { self.definition(watch)? } else { None };
        let schema =
            Arc::new(Schema::new(Vec::from_iter(columns.iter().map(|it| it.field.clone()))));
        Ok(Relation { source: self, definition, columns, schema, omissions, pseudo_columns })
    }

    /// Runs a `select` that reads the subject.
    pub(crate) fn fetch(&self, watch: &Watch, select: &str, each: Each) -> Result<()> {
        self.connection.with_session(watch, self.subject.is_a_query(), |session, call| {
            session.fetch(call, &self.subject.statement(select), each)
        })
    }

    fn description(&self, subject: &Subject, watch: &Watch) -> Result<Description> {
        self.connection.with_session(watch, subject.is_a_query(), |session, call| {
            session.describe(call, subject)
        })
    }

    fn definition(&self, watch: &Watch) -> Result<Option<Definition>> {
        let Some(table) = &self.subject.table else { return Ok(None) };
        self.connection.with_session(watch, false, |session, call| session.definition(call, table))
    }

    /// For a role that may read only some columns of a table. The others keep their names, so that
    /// a misspelled one is told from them.
    fn description_of_some(&self, named: &Named, watch: &Watch) -> Result<Option<Description>> {
        let Ok(Some(Definition { columns: all, .. })) = self.definition(watch) else {
            return Ok(None);
        };
        let is_named =
            |name: &&str| named.all().chain(&self.order_by).any(|it| loosely_equal(it, name));
        let wanted = Vec::from_iter(all.iter().map(|it| it.name.as_str()).filter(is_named));
        if wanted.is_empty() {
            return Ok(None);
        }
        let mut some =
            self.description(&self.subject.with_only(&wanted, self.connection.dialect), watch)?;
        let others = all.iter().filter(|it| !wanted.contains(&it.name.as_str()));
        some.columns
            .extend(others.map(|it| Column::new(of(DataType::Null)).named(&it.name, &it.sql_type)));
        Ok(Some(some))
    }

    /// Some warehouses show a name for an expression that has none, and then do not know it.
    fn check_for_unnamed(&self, columns: &[Column], watch: &Watch) -> Result<()> {
        let dialect = self.connection.dialect;
        let is_made_up =
            |it: &Column| self.subject.is_a_query() && (dialect.is_a_made_up_name)(it.field.name());
        for (nth, column) in (1..).zip(columns).filter(|(_, it)| is_made_up(it)) {
            let tried =
                self.description(&self.subject.with_only(&[column.field.name()], dialect), watch);
            tried.map_err(|error| {
                if error.kind == ErrorKind::SourceUnreadable { unnamed(nth) } else { error }
            })?;
        }
        Ok(())
    }
}

impl Named<'_> {
    fn all(&self) -> impl Iterator<Item = &String> {
        self.selected.into_iter().flatten().chain(self.filtered.iter().copied())
    }
}

fn unnamed(nth: usize) -> Error {
    ErrorKind::SourceUnreadable.error(format_args!(
        "column {nth} of the query has no name. Give it one, as in `count(*) as n`"
    ))
}
