//! What a request says of connections.

use std::sync::Arc;

use diffgate_engine::{A, B, Mode};
use diffgate_models::Model;
use diffgate_warehouses::{Connection, Connections, Subject};

use super::{Checked, Faults, Rejected};
use crate::jinja::subject_of;
use crate::request::{Pushdown, Side};
use crate::source::{OnAConnection, PlannedSide, Statement};
use crate::{Code, Differ, Problem};

pub(super) fn check(
    differ: &Differ,
    name: &str,
    side: &Side,
    is_rendered: bool,
    at: &str,
    faults: &mut Faults,
) -> Checked<OnAConnection> {
    let connection = named(&differ.connections, name, &format!("{at}/connection"));
    let connection = connection.map_err(Rejected::NotAllowed)?.clone();
    if side.order_by.as_ref().is_some_and(Vec::is_empty) {
        faults.add(format!("{at}/order_by"), "must name at least one column");
    }
    let statement = match (&side.table, &side.query) {
        (Some(table), None) => {
            let subject = Subject::table(&connection, table);
            Statement::Ready(subject.map_err(|why| faults.reject(format!("{at}/table"), why))?)
        }
        (None, Some(query)) => {
            let (at, syntax) = (format!("{at}/query"), differ.projects.syntax(&connection));
            let holds_jinja = !is_rendered && Model::holds_jinja(query, &syntax);
            may_run(differ, &connection, holds_jinja, &at).map_err(Rejected::NotAllowed)?;
            if holds_jinja {
                let projects = differ.projects.clone();
                Statement::Template { text: query.clone(), cte: side.cte.clone(), projects }
            } else {
                let subject = subject_of(&connection, query, side.cte.as_deref());
                Statement::Ready(subject.map_err(|why| faults.reject(at, why))?)
            }
        }
        _ => {
            return Err(
                faults.reject(at, "with a `connection`, give either a `table` or a `query`")
            );
        }
    };
    Ok(OnAConnection { connection, statement, order_by: side.order_by.clone().unwrap_or_default() })
}

pub(crate) fn named<'c>(
    connections: &'c Connections,
    name: &str,
    at: &str,
) -> Result<&'c Arc<Connection>, Problem> {
    connections.get(name).map_err(|why| Code::UnknownConnection.of_field(at, why))
}

/// Whether the connection takes a caller's query.
pub(crate) fn may_run(
    differ: &Differ,
    connection: &Connection,
    holds_jinja: bool,
    at: &str,
) -> Result<(), Problem> {
    let why = if !connection.allow_sql {
        "this connection takes no SQL. Name a table or a view, or have `allow_sql` set"
    } else if holds_jinja && !differ.projects.allow_jinja(connection) {
        "holds Jinja, which this connection does not render. Send compiled SQL, or have \
         `dbt.allow_jinja` set"
    } else {
        return Ok(());
    };
    Err(Code::SourceNotAllowed.of_field(at, why))
}

/// Checks the sides against the mode, and gives `never` where they cannot be pushed down.
pub(super) fn pushdown(
    sides: &[PlannedSide; 2],
    names: [&str; 2],
    mode: &Mode,
    wanted: Pushdown,
) -> Result<Pushdown, Problem> {
    let sides = sides.each_ref().map(|side| side.source.on_a_connection());
    let is_unordered =
        |side: &Option<&OnAConnection>| side.is_some_and(|it| it.order_by.is_empty());
    if let (Mode::Ordered, Some(side)) =
        (mode, [A, B].into_iter().find(|&it| is_unordered(&sides[it])))
    {
        let why = "a warehouse's rows have no order of their own, so `ordered` needs this";
        return Err(Problem::field(format!("/{}/order_by", names[side]), why));
    }
    let obstacle = match sides {
        _ if matches!(mode, Mode::Ordered | Mode::Schema) => "the mode `set` or `join`",
        [Some(a), Some(b)] if Arc::ptr_eq(&a.connection, &b.connection) => {
            if sides.iter().all(is_unordered) {
                return Ok(wanted);
            }
            "sides with no `order_by`, since numbering rows takes reading them all"
        }
        _ => "both sides on one connection",
    };
    match wanted {
        Pushdown::Always => {
            Err(Code::PushdownUnsupported
                .of_field("/pushdown", format!("`always` needs {obstacle}")))
        }
        _ => Ok(Pushdown::Never),
    }
}
