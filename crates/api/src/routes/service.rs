//! The stores, the probes and the metrics.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use diffgate_files::StoreSummary;
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::Answer;
use crate::{App, Who};

/// The places that paths may lie in.
#[derive(Serialize, ToSchema)]
pub(crate) struct StoreList {
    items: Vec<Store>,
}

/// A place that paths may lie in.
#[derive(Serialize, ToSchema)]
struct Store {
    /// The root, where relative paths start, is `local`.
    #[schema(examples("lake"))]
    name: String,
    /// `file`, `s3`, `gcs` or `azure`; or `catalog`, for an Iceberg catalog.
    #[schema(examples("s3"))]
    kind: &'static str,
    /// What a path must start with. Null for the root and for a catalog.
    #[schema(examples("s3://lake/exports/"))]
    url: Option<String>,
}

/// A probe's answer.
#[derive(Serialize, ToSchema)]
pub(crate) struct Health {
    #[schema(examples("ok"))]
    status: &'static str,
}

/// List stores
///
/// The root, and the configured stores and catalogs, with none of their secrets.
#[utoipa::path(
    get, path = "/stores", tag = "service",
    responses((status = 200, description = "The stores.", body = StoreList))
)]
pub(crate) async fn list_stores(State(app): State<App>, Extension(caller): Who) -> Json<StoreList> {
    let differ = app.jobs.differ();
    let stores = differ
        .stores
        .summaries()
        .into_iter()
        .map(|StoreSummary { name, kind, url }| Store { name, kind, url });
    let catalogs = differ.catalogs.iter().map(|it| Store {
        name: it.name.clone(),
        kind: "catalog",
        url: None,
    });
    Json(StoreList { items: stores.chain(catalogs).filter(|it| caller.holds(&it.name)).collect() })
}

/// Liveness
///
/// Answers for as long as the process does.
#[utoipa::path(
    get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, description = "The process is alive.", body = Health))
)]
pub(crate) async fn healthz() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Readiness
///
/// Asks the job database and the result store.
#[utoipa::path(
    get, path = "/readyz", tag = "service", security(()),
    responses(
        (status = 200, description = "The server takes jobs.", body = Health),
        (status = 503, description = "`unavailable`: one of them fails, the disk is full, or the server is stopping."),
    )
)]
pub(crate) async fn readyz(State(app): State<App>) -> Answer<Json<Health>> {
    app.jobs.check_ready().await?;
    Ok(Json(Health { status: "ok" }))
}

/// Metrics
///
/// For Prometheus. The queue's gauges are those of all processes, and the rest is this one's.
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = 200, description = "The metrics.", body = String, content_type = "text/plain"))
)]
pub(crate) async fn metrics(State(app): State<App>) -> Answer<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        app.jobs.metrics().await? + &app.calls.text(),
    ))
}
