//! The HTTP routes, the MCP tools, and the OpenAPI document that is generated from the routes.
//!
//! [`serve`] answers calls for a [`Jobs`], under [`Settings`] whose [`AccessRules`] say who may call.
//! [`openapi`] gives the document. A route is registered together with its description, so the
//! document cannot miss one. Agents get the same jobs as MCP tools, also with [`serve_mcp_on_stdio`].

mod access;
mod answer;
mod body;
mod dashboard;
mod document;
mod listen;
mod listing;
mod mcp;
mod observe;
mod params;
mod prefix;
mod routes;
mod submission;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::{from_fn, from_fn_with_state, map_request_with_state, map_response};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Router};
use diffgate_diff::{Code, Problem};
use diffgate_jobs::{Caller, Jobs, Life};
use diffgate_support::{Reservation, Use};
use tokio::net::TcpListener;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use access::{AccessRules, KeyConfig};
pub use listen::Tls;
pub use mcp::over_stdio as serve_mcp_on_stdio;

use self::answer::Refusal;
use self::document::{Document, document};
use self::observe::CallMetrics;
use self::routes::{
    connections, ctes, diffs, exports, reports, rows, service, suites, tracks, uploads,
};

pub struct Settings {
    pub access: AccessRules,
    pub max_body_bytes: usize,
    /// How long a client may stall.
    pub client_timeout: Duration,
    /// For the API. A worker's probes are always plain.
    pub tls: Option<Tls>,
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
    fn new(jobs: Arc<Jobs>, settings: Settings) -> App {
        App { jobs, settings: Arc::new(settings), calls: CallMetrics::new() }
    }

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

/// Answers calls until `jobs` has stopped.
pub async fn serve(listener: TcpListener, routes: Routes, jobs: Arc<Jobs>, settings: Settings) {
    let tls = settings.tls.clone().filter(|_| matches!(routes, Routes::All));
    let (patience, app) = (settings.client_timeout, App::new(jobs.clone(), settings));
    listen::serve(listener, tls, router(routes, app), patience, jobs.reached(Life::Stopped)).await;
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
            let docs = SwaggerUi::new("/docs")
                .config(Config::from("../openapi.json").validator_url("none"));
            let keyed = Router::from(keyed_routes()).route(mcp::ROUTE, post(mcp::over_http));
            let open =
                Router::from(probes()).route("/openapi.json", get(prefix::openapi)).merge(docs);
            (keyed.merge(dashboard::calls::routes()), open.merge(dashboard::routes()))
        }
    };
    let keyed = keyed.route_layer(map_request_with_state(app.clone(), access::identify));
    let no_sniffing = HeaderValue::from_static("nosniff");
    let layers = ServiceBuilder::new()
        .layer(from_fn_with_state(app.clone(), observe::observe))
        .layer(SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, no_sniffing))
        .layer(from_fn(prefix::restore_in_location))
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
        .routes(routes!(tracks::accept_run, tracks::unaccept_run))
        .routes(routes!(uploads::upload_file))
        .routes(routes!(uploads::delete_upload))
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

async fn no_such_route(method: Method, uri: Uri) -> Refusal {
    let path = uri.path();
    Refusal(Code::NotFound.problem(format!("there is no route {method} {path}. /docs lists them")))
}
