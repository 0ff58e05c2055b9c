//! The HTTP routes, and the OpenAPI document that is generated from them.
//!
//! [`serve`] answers calls for a [`Jobs`], under [`Settings`] whose [`AccessRules`] say who may call.
//! [`openapi`] gives the document. A route is registered together with its description, so the
//! document cannot miss one.

mod access;
mod answer;
mod body;
mod dashboard;
mod listen;
mod listing;
mod observe;
mod params;
mod routes;
mod submission;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::{from_fn_with_state, map_request_with_state, map_response};
use axum::response::IntoResponse;
use axum::{Extension, Router};
use diffgate_diff::{Code, Problem};
use diffgate_jobs::{Caller, Jobs, Life};
use diffgate_support::{Reservation, Use};
use tokio::net::TcpListener;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use access::{AccessRules, KeyConfig};

use self::answer::{PROBLEM_JSON, Refusal};
use self::observe::CallMetrics;
use self::routes::{connections, ctes, diffs, exports, reports, rows, service, suites, tracks};

pub struct Settings {
    pub access: AccessRules,
    pub max_body_bytes: usize,
    /// How long a client may stall.
    pub client_timeout: Duration,
}

pub enum Routes {
    All,
    /// With the metrics, for a worker.
    Probes,
}

#[derive(Clone)]
struct App {
    jobs: Arc<Jobs>,
    settings: Arc<Settings>,
    calls: CallMetrics,
}

impl App {
    /// Waits until the pool has `bytes` for a call, for as long as a client may stall.
    async fn reserve(&self, bytes: usize) -> Result<Reservation, Problem> {
        let account = self.jobs.differ().memory.account();
        let room =
            tokio::time::timeout(self.settings.client_timeout, account.reserve(Use::Calls, bytes));
        room.await.map_err(|_| {
            Code::Unavailable.problem("the server has no memory to spare for this call. Try again, or raise its `--memory`")
        })
    }
}

type Who = Extension<Arc<Caller>>;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "diffgate",
        description = "Says exactly what changed between two tables. Post a job, wait for it, then \
            read its verdict and its rows. A server that has keys takes one as a bearer token.\n\nLater releases may add fields, codes and enum values \
            to responses, and clients must tolerate them."
    ),
    tags(
        (name = "diffs", description = "Jobs: submit, watch, cancel and delete them."),
        (name = "rows", description = "The rows that differ, of a job that has succeeded."),
        (name = "suites", description = "Many tables under one verdict: two schemas, two folders, or two states of a dbt project."),
        (name = "tracks", description = "A source that is overwritten in place, compared with its earlier runs."),
        (name = "service", description = "What the server can read, and whether it is well.")
    ),
    security((), ("key" = [])),
    components(schemas(Problem, diffgate_jobs::ExportFormat, exports::ExportKind, exports::Target, reports::ReportFormat))
)]
struct Document;

/// Answers calls until `jobs` has stopped.
pub async fn serve(listener: TcpListener, routes: Routes, jobs: Arc<Jobs>, settings: Settings) {
    let (patience, app) = (
        settings.client_timeout,
        App { jobs: jobs.clone(), settings: Arc::new(settings), calls: CallMetrics::new() },
    );
    listen::serve(listener, router(routes, app), patience, jobs.reached(Life::Stopped)).await;
}

/// The OpenAPI document, as it is committed.
pub fn openapi() -> serde_json::Result<String> {
    Ok(document().to_pretty_json()? + "\n")
}

fn router(routes: Routes, app: App) -> Router {
    let (keyed, open): (Router<App>, Router<App>) = match routes {
        Routes::Probes => (metrics().into(), probes().into()),
        Routes::All => {
            // By default the page would send its address to a validator on the internet.
            let docs = SwaggerUi::new("/docs").url("/openapi.json", document());
            let docs = docs.config(Config::default().validator_url("none"));
            (keyed_routes().into(), Router::from(probes()).merge(docs).merge(dashboard::routes()))
        }
    };
    let keyed = keyed.route_layer(map_request_with_state(app.clone(), access::identify));
    let no_sniffing = HeaderValue::from_static("nosniff");
    let layers = ServiceBuilder::new()
        .layer(from_fn_with_state(app.clone(), observe::observe))
        .layer(SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, no_sniffing))
        .layer(CatchPanicLayer::custom(|_| Refusal(diffgate_jobs::crashed()).into_response()))
        .layer(map_request_with_state(app.clone(), access::keep_pages_out));
    let router = keyed
        .merge(open)
        .fallback(no_such_route)
        .layer(map_response(answer::bare_errors_as_problems));
    app.settings.access.cors().into_iter().fold(router, Router::layer).layer(layers).with_state(app)
}

fn keyed_routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(diffs::submit_diff, diffs::list_diffs))
        .routes(routes!(diffs::get_diff, diffs::delete_diff))
        .routes(routes!(diffs::cancel_diff))
        .routes(routes!(ctes::submit_cte_diff))
        .routes(routes!(rows::get_result))
        .routes(routes!(rows::get_rows))
        .routes(routes!(rows::find_row))
        .routes(routes!(exports::export_rows))
        .routes(routes!(reports::get_report))
        .routes(routes!(suites::submit_suite, suites::list_suites))
        .routes(routes!(suites::get_suite, suites::delete_suite))
        .routes(routes!(suites::cancel_suite))
        .routes(routes!(suites::list_suite_tables))
        .routes(routes!(reports::get_suite_report))
        .routes(routes!(tracks::list_tracks))
        .routes(routes!(tracks::get_track, tracks::delete_track))
        .routes(routes!(tracks::submit_run))
        .routes(routes!(tracks::accept_run))
        .routes(routes!(connections::list_connections))
        .routes(routes!(connections::check_connection))
        .routes(routes!(service::list_stores))
        .merge(metrics())
}

fn metrics() -> OpenApiRouter<App> {
    OpenApiRouter::default().routes(routes!(service::metrics))
}

fn probes() -> OpenApiRouter<App> {
    OpenApiRouter::default().routes(routes!(service::healthz)).routes(routes!(service::readyz))
}

fn document() -> utoipa::openapi::OpenApi {
    let mut document = keyed_routes().merge(probes()).into_openapi();
    document.info.license = None;
    let key = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", key);
    describe_problems(&mut document);
    document
}

/// Gives every error response, and any that a route does not name, the body that they all have.
fn describe_problems(document: &mut utoipa::openapi::OpenApi) {
    let paths = document.paths.paths.values_mut();
    for operation in paths.flat_map(|it| [&mut it.get, &mut it.post, &mut it.delete]).flatten() {
        let responses = &mut operation.responses.responses;
        let other = ResponseBuilder::new().description("Any other failure, such as 401 `unauthorized`, 403 `forbidden` or 503 `unavailable`.").build();
        responses.insert("default".into(), other.into());
        for (status, response) in responses {
            if let utoipa::openapi::RefOr::T(response) = response
                && !status.starts_with(['2', '3'])
            {
                let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem")));
                response.content.insert(PROBLEM_JSON.into(), problem.build().into());
            }
        }
    }
}

async fn no_such_route(method: Method, uri: Uri) -> Refusal {
    let path = uri.path();
    Refusal(Code::NotFound.problem(format!("there is no route {method} {path}. /docs lists them")))
}
