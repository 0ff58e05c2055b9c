//! The named connections to databases and warehouses.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use diffgate_diff::{Code, Problem};
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::{Answer, Refusal};
use crate::{App, Who};

/// The connections that a side may name.
#[derive(Serialize, ToSchema)]
pub(crate) struct ConnectionList {
    items: Vec<Connection>,
}

/// A database or a warehouse.
#[derive(Serialize, ToSchema)]
struct Connection {
    #[schema(examples("warehouse"))]
    name: String,
    /// `postgres`, `mysql`, `duckdb`, `trino`, `snowflake`, `bigquery`, `databricks` or `adbc`.
    #[schema(examples("postgres"))]
    kind: &'static str,
    /// Whether a side may give a `query`.
    allow_sql: bool,
    /// The most statements that run on it at once.
    max_connections: u16,
}

/// Whether a connection works.
#[derive(Serialize, ToSchema)]
pub(crate) struct ConnectionCheck {
    ok: bool,
    /// What a job would fail with.
    error: Option<Problem>,
}

/// List connections
///
/// The configured connections, with none of their addresses or secrets.
#[utoipa::path(
    get, path = "/connections", tag = "service",
    responses((status = 200, description = "The connections.", body = ConnectionList))
)]
pub(crate) async fn list_connections(
    State(app): State<App>,
    Extension(caller): Who,
) -> Json<ConnectionList> {
    let items =
        app.jobs.differ().connections.iter().filter(|it| caller.holds(&it.name)).map(|it| {
            Connection {
                name: it.name.clone(),
                kind: it.kind,
                allow_sql: it.allow_sql,
                max_connections: it.max_connections,
            }
        });
    Json(ConnectionList { items: items.collect() })
}

/// Check a connection
///
/// Connects and runs `select 1`, for at most a minute.
#[utoipa::path(
    post, path = "/connections/{name}/check", tag = "service",
    params(("name" = String, Path, description = "The connection's name.")),
    responses(
        (status = 200, description = "The check was made. `ok` says how it went.", body = ConnectionCheck),
        (status = 404, description = "`not_found`: there is no such connection."),
    )
)]
pub(crate) async fn check_connection(
    State(app): State<App>,
    Extension(caller): Who,
    Path(name): Path<String>,
) -> Answer<Json<ConnectionCheck>> {
    caller.must_hold(&name)?;
    let connection = app.jobs.differ().connections.get(&name);
    let connection = connection.map_err(|why| Refusal(Code::NotFound.problem(why)))?;
    let error = connection.clone().check().await.err().map(Problem::in_full);
    Ok(Json(ConnectionCheck { ok: error.is_none(), error }))
}
