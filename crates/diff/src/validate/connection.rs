//! What a request says of connections.

use std::sync::Arc;

use diffgate_engine::{A, B, Mode};
use diffgate_models::Model;
use diffgate_warehouses::{Connection, Connections, Subject};

use super::{Checked, Faults, Rejected};
use crate::jinja::subject_of;
use crate::request::{Pushdown, Side};
use crate::source::{OnAConnection, PlannedSide, Shortcuts, Statement};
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

/// Checks the sides against the mode, and says how their equal rows may be cancelled.
pub(super) fn shortcuts(
    sides: &[PlannedSide; 2],
    names: [&str; 2],
    mode: &Mode,
    keeps_b: bool,
    wanted: Pushdown,
) -> Result<Shortcuts, Problem> {
    let sides = sides.each_ref().map(|side| side.source.on_a_connection());
    let is_unordered =
        |side: &Option<&OnAConnection>| side.is_some_and(|it| it.order_by.is_empty());
    if let (Mode::Ordered, Some(side)) =
        (mode, [A, B].into_iter().find(|&it| is_unordered(&sides[it])))
    {
        let why = "a warehouse's rows have no order of their own, so `ordered` needs this";
        return Err(Problem::field(format!("/{}/order_by", names[side]), why));
    }
    let connections = Vec::from_iter(sides.iter().flatten().map(|it| &it.connection));
    let on_one = matches!(connections[..], [a, b] if Arc::ptr_eq(a, b));
    let obstacle = match wanted {
        _ if matches!(mode, Mode::Ordered | Mode::Schema) => Some("the mode `set` or `join`"),
        Pushdown::Always if !on_one => Some("both sides on one connection"),
        _ if connections.is_empty() => Some("a side on a connection"),
        _ if keeps_b => Some("a diff, since a track's run keeps every row"),
        _ if !connections.iter().all(|it| it.can_push_down()) => {
            Some("another kind of connection than `adbc`")
        }
        _ if sides.iter().flatten().any(|it| !it.order_by.is_empty()) => {
            Some("sides with no `order_by`, since numbering rows takes reading them all")
        }
        _ => None,
    };
    let unsupported = |name, obstacle| {
        Code::PushdownUnsupported.of_field("/pushdown", format!("`{name}` needs {obstacle}"))
    };
    let none = Shortcuts::default();
    match (wanted, obstacle) {
        (Pushdown::Always, Some(obstacle)) => Err(unsupported("always", obstacle)),
        (Pushdown::Checksums, Some(obstacle)) => Err(unsupported("checksums", obstacle)),
        (Pushdown::Never, _) | (Pushdown::Auto, Some(_)) => Ok(none),
        (Pushdown::Always, None) => Ok(Shortcuts { pushdown: true, is_demanded: true, ..none }),
        (Pushdown::Checksums, None) => Ok(Shortcuts { checksums: true, is_demanded: true, ..none }),
        (Pushdown::Auto, None) => Ok(Shortcuts {
            pushdown: on_one && connections[0].may_gain_by_pushdown(),
            checksums: connections.iter().any(|it| it.checksums),
            is_demanded: false,
        }),
    }
}
