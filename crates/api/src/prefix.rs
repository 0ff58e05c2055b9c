//! Behind a proxy that strips a path prefix, the addresses that the server gives must have it again.

use axum::Json;
use axum::extract::Request;
use axum::http::header::{LOCATION, VARY};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use utoipa::openapi::Server;

use crate::document::document;

const HEADER: &str = "x-forwarded-prefix";

pub(crate) async fn restore_in_location(request: Request, next: Next) -> Response {
    let prefix = of(request.headers()).map(str::to_owned);
    let mut response = next.run(request).await;
    if let Some((prefix, location)) = prefix.zip(response.headers_mut().get_mut(LOCATION))
        && let Ok(whole) =
            HeaderValue::from_bytes(&[prefix.as_bytes(), location.as_bytes()].concat())
    {
        *location = whole;
    }
    response
}

pub(crate) async fn openapi(headers: HeaderMap) -> impl IntoResponse {
    let mut document = document();
    document.servers = of(&headers).map(|prefix| vec![Server::new(prefix)]);
    ([(VARY, HEADER)], Json(document))
}

/// Only a plain path, so that it cannot lead to another host.
fn of(headers: &HeaderMap) -> Option<&str> {
    let prefix = headers.get(HEADER)?.to_str().ok()?.trim_end_matches('/');
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/-_.~%".contains(it);
    (prefix.starts_with('/') && !prefix.starts_with("//") && prefix.chars().all(is_plain))
        .then_some(prefix)
}
