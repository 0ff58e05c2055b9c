//! An id, a line of the log and a measurement for each call.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, TextEncoder};
use tracing::{Instrument, field};
use uuid::Uuid;

use crate::App;

pub(crate) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

#[derive(Clone)]
pub(crate) struct CallMetrics {
    seconds: HistogramVec,
}

impl CallMetrics {
    pub fn new() -> CallMetrics {
        let options =
            HistogramOpts::new("diffgate_http_request_seconds", "Until the answer's headers.");
        let seconds = HistogramVec::new(options, &["method", "route", "status"]);
        CallMetrics { seconds: seconds.expect("the names are valid") }
    }

    /// In Prometheus's text format. Before the first call there is nothing to tell.
    pub fn text(&self) -> String {
        TextEncoder.encode_to_string(&self.seconds.collect()).unwrap_or_default()
    }
}

/// The caller's own text reaches neither the log nor a metric's labels, but for an id that is plain.
pub(crate) async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_plain = |id: &&str| {
        (1..=128).contains(&id.len())
            && id.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.:".contains(&it))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|it| it.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(|| Uuid::now_v7().simple().to_string(), str::to_owned);
    let method =
        ["GET", "POST", "DELETE", "HEAD", "OPTIONS"].into_iter().find(|it| request.method() == *it);
    let (method, route) =
        (method.unwrap_or("other"), request.extensions().get::<MatchedPath>().cloned());
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let job = request
        .uri()
        .path()
        .split('/')
        .nth(2)
        .and_then(|it| it.parse::<Uuid>().ok())
        .map(field::display);

    let (span, start) =
        (tracing::info_span!("request", request_id = id, key = field::Empty), Instant::now());
    let mut response = next.run(request).instrument(span.clone()).await;
    let (status, took) = (response.status(), start.elapsed());
    app.calls
        .seconds
        .with_label_values(&[method, route, status.as_str()])
        .observe(took.as_secs_f64());
    let ms = took.as_millis() as u64;
    // Polls and probes that go well would drown the rest.
    match status.as_u16() {
        status @ ..400 if method == "GET" => {
            tracing::debug!(parent: &span, job, status, ms, "{method} {route}")
        }
        status => tracing::info!(parent: &span, job, status, ms, "{method} {route}"),
    }
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
}
