//! The dashboard's files, which hold no data. They call the API, and the few routes of `calls`.

pub(crate) mod calls;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::routing::get;

use crate::App;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! assets {
    ($($name:literal),*) => {
        [$((concat!("/assets/", $name), include_str!(concat!("../../assets/", $name)))),*]
    };
}

pub(crate) fn routes() -> Router<App> {
    let pages = [
        ("/", include_str!("../../assets/index.html")),
        ("/assets/report.css", diffgate_diff::report::STYLE),
    ];
    let assets = assets![
        "address.js",
        "api.js",
        "browse.js",
        "chart.js",
        "dashboard.css",
        "dom.js",
        "drop.js",
        "fields.js",
        "find.js",
        "form.js",
        "icon.svg",
        "job.js",
        "jobs.js",
        "key.js",
        "main.js",
        "outage.js",
        "outcome.js",
        "pager.js",
        "parts.js",
        "place.js",
        "problems.js",
        "request.js",
        "reruns.js",
        "rows.js",
        "side.js",
        "submit.js",
        "suites.js",
        "tracks.js",
        "update.js",
        "visit.js"
    ];
    pages.into_iter().chain(assets).fold(Router::new(), |router, (route, content)| {
        let content_type = match route.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        };
        let headers = [
            (CONTENT_TYPE, content_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (CACHE_CONTROL, "no-cache"),
            (REFERRER_POLICY, "no-referrer"),
        ];
        router.route(route, get((headers, content)))
    })
}
