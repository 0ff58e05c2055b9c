//! A side that is a table or a query on a connection.

use std::sync::Arc;

use diffgate_engine::{Definition, Side};
use diffgate_files::Workspace;
use diffgate_support::{ErrorKind, Result};
use diffgate_warehouses::{self as warehouses, Connection, Named, Relation, Subject};

use super::{PinnedSource, Shape, Source, Surroundings};
use crate::jinja::subject_of;
use crate::omissions::SetAside;
use crate::result::Input;
use crate::{DbtProjects, Reads};

pub(crate) struct OnAConnection {
    pub connection: Arc<Connection>,
    pub statement: Statement,
    pub order_by: Vec<String>,
}

pub(crate) enum Statement {
    Ready(Subject),
    /// A query that is SQL only once dbt has rendered it.
    Template {
        text: String,
        cte: Option<String>,
        projects: DbtProjects,
    },
}

struct Described {
    relation: Relation,
    is_rendered: bool,
}

impl Source for OnAConnection {
    fn note_reads(&self, reads: &mut Reads) {
        reads.sources.insert(self.connection.name.clone());
    }

    fn pin(
        self: Box<Self>,
        shape: &Shape,
        surroundings: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>> {
        let (OnAConnection { connection, statement, order_by }, watch) =
            (*self, surroundings.workspace.watch());
        let is_rendered = matches!(statement, Statement::Template { .. });
        let subject = match statement {
            Statement::Ready(subject) => subject,
            Statement::Template { text, cte, projects } => {
                let sql = projects.render(&connection, &text, watch)?;
                subject_of(&connection, &sql, cte.as_deref()).map_err(|why| {
                    ErrorKind::InvalidRequest
                        .error(format_args!("the SQL that dbt rendered: {why}"))
                })?
            }
        };
        let source = warehouses::Source { connection, subject, order_by };
        let filtered = shape.filter.iter().map(|condition| &condition.column).collect();
        let named = Named { selected: shape.select.as_deref(), filtered };
        let relation = source.describe(&named, surroundings.wants_definitions, watch)?;
        Ok(Some(Box::new(Described { relation, is_rendered })))
    }

    fn on_a_connection(&self) -> Option<&OnAConnection> {
        Some(self)
    }
}

impl PinnedSource for Described {
    fn open(&mut self, _: bool, _: &Arc<Workspace>) -> Result<Side> {
        Ok(Side {
            exclude: self.relation.pseudo_columns.clone(),
            ..Side::whole(self.relation.outline())
        })
    }

    fn describe(&self) -> Input {
        let warehouses::Source { connection, subject, .. } = &self.relation.source;
        Input {
            connection: Some(connection.name.clone()),
            table: subject.table_name().map(str::to_owned),
            ..Input::new(connection.kind)
        }
    }

    fn set_aside(&self) -> Vec<SetAside> {
        self.relation.omissions().into_iter().map(SetAside::ByAWarehouse).collect()
    }

    fn has_an_order(&self) -> bool {
        !self.relation.source.order_by.is_empty()
    }

    fn is_rendered(&self) -> bool {
        self.is_rendered
    }

    fn definition(&self) -> Option<&Definition> {
        self.relation.definition.as_ref()
    }

    fn relation(&self) -> Option<&Relation> {
        Some(&self.relation)
    }
}
