//! Who may call. The server listens on loopback, and this keeps web pages from reaching it there.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use diffgate_diff::Code;

use crate::answer::Answer;

pub(crate) async fn from_this_machine(request: Request) -> Answer<Request> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let (host, origin) = (header(HOST), header(ORIGIN));
    // A foreign name that resolves to loopback is how a page gets round the same-origin policy.
    if !host.is_none_or(is_loopback) {
        let detail =
            "this server answers only to localhost, 127.0.0.1 or [::1]. Call it by one of those";
        return Err(Code::Forbidden.problem(detail).into());
    }
    if origin.is_some_and(|origin| host.is_none() || origin.strip_prefix("http://") != host) {
        let detail = "this server takes no calls from pages of another origin";
        return Err(Code::Forbidden.problem(detail).into());
    }
    Ok(request)
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
