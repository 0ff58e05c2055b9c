//! Who may call: with keys, those who hold one, and with none, programs on this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method, header};
use diffgate_diff::{Code, Problem};
use diffgate_jobs::{Access, Caller};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::App;
use crate::answer::Answer;
use crate::observe::REQUEST_ID;
use crate::routes::exports::{STORED_COUNT, TOTAL_COUNT};

/// A `[keys.NAME]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyConfig {
    token: Option<SecretString>,
    token_sha256: Option<String>,
    access: Option<Access>,
    sources: Option<BTreeSet<String>>,
}

impl KeyConfig {
    /// Whether its token is short enough to be guessed. That cannot be told from a digest.
    pub fn is_weak(&self) -> bool {
        self.token.as_ref().is_some_and(|token| token.expose_secret().len() < 20)
    }
}

/// The keys that may call, and the origins of the pages that may.
pub struct AccessRules {
    keys: Vec<([u8; 32], Arc<Caller>)>,
    origins: Vec<HeaderValue>,
}

impl AccessRules {
    /// `sources` are the names of all stores and connections.
    pub fn new(
        keys: &BTreeMap<String, KeyConfig>,
        origins: &[String],
        sources: &[String],
    ) -> Result<AccessRules, String> {
        let origins =
            origins.iter().map(|it| origin(it, !keys.is_empty())).collect::<Result<_, _>>();
        let mut access = AccessRules {
            keys: Vec::new(),
            origins: origins.map_err(|why| format!("`cors_origins`: {why}"))?,
        };
        for (name, key) in keys {
            access.add(name, key, sources).map_err(|why| format!("`keys.{name}`: {why}"))?;
        }
        Ok(access)
    }

    fn add(&mut self, name: &str, key: &KeyConfig, sources: &[String]) -> Result<(), String> {
        let digest: [u8; 32] =
            match (key.token.as_ref().map(ExposeSecret::expose_secret), &key.token_sha256) {
                (Some(token), None)
                    if !token.is_empty() && token.bytes().all(|it| it.is_ascii_graphic()) =>
                {
                    Sha256::digest(token).into()
                }
                (Some(_), None) => {
                    return Err("`token` is empty, or has a space or a line end in it".into());
                }
                (None, Some(digits)) => hex::FromHex::from_hex(digits)
                    .or(Err("`token_sha256` must be 64 hex digits"))?,
                _ => return Err("give either `token` or `token_sha256`".into()),
            };
        if name.is_empty() || digest[..] == Sha256::digest("")[..] {
            return Err("a key needs a name, and a token that is not empty".into());
        } else if let Some((_, other)) = self.keys.iter().find(|(held, _)| *held == digest) {
            return Err(format!(
                "it has the token of `keys.{}`. Give each key its own",
                other.name
            ));
        } else if let Some(unknown) = key.sources.iter().flatten().find(|it| !sources.contains(it))
        {
            return Err(format!(
                "{unknown:?} is no store and no connection. Use some of {sources:?}"
            ));
        }
        let access = key.access.unwrap_or(Access::Submit);
        self.keys.push((
            digest,
            Arc::new(Caller { name: name.into(), access, sources: key.sources.clone() }),
        ));
        Ok(())
    }

    /// Takes as long whichever key it is, and however near a wrong token comes.
    fn holder_of(&self, token: &str) -> Option<&Arc<Caller>> {
        let digest = Sha256::digest(token);
        self.keys.iter().fold(None, |found, (held, caller)| {
            if held.ct_eq(&digest[..]).into() { Some(caller) } else { found }
        })
    }

    pub(crate) fn cors(&self) -> Option<CorsLayer> {
        let origins = match self.origins.iter().any(|it| it == "*") {
            true => AllowOrigin::any(),
            false => AllowOrigin::list(self.origins.clone()),
        };
        let shown: [HeaderName; 7] = [
            header::LOCATION,
            header::ETAG,
            header::RETRY_AFTER,
            header::CONTENT_DISPOSITION,
            REQUEST_ID,
            TOTAL_COUNT,
            STORED_COUNT,
        ];
        let layer =
            (CorsLayer::new().allow_origin(origins).allow_headers(AllowHeaders::mirror_request()))
                .allow_methods([Method::GET, Method::POST, Method::DELETE])
                .expose_headers(shown)
                .max_age(Duration::from_hours(1));
        (!self.origins.is_empty()).then_some(layer)
    }
}

/// Gives the route its [`Caller`].
pub(crate) async fn identify(State(app): State<App>, mut request: Request) -> Answer<Request> {
    let access = &app.settings.access;
    let caller = if access.keys.is_empty() {
        Arc::new(Caller::LOCAL)
    } else {
        let given = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
        let token = given
            .and_then(|it| it.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let (_, token) = token.ok_or_else(|| {
            Code::Unauthorized.problem("send a key, as `Authorization: Bearer TOKEN`")
        })?;
        let caller = access.holder_of(token.trim());
        let caller = caller
            .ok_or_else(|| Code::Unauthorized.problem("this server has no key with that token"))?;
        tracing::Span::current().record("key", &caller.name);
        caller.clone()
    };
    // MCP posts every message, and its tools check for themselves.
    if !request.method().is_safe() && request.uri().path() != crate::mcp::ROUTE {
        must_submit(&caller)?;
    }
    request.extensions_mut().insert(caller);
    Ok(request)
}

pub(crate) fn must_submit(caller: &Caller) -> Result<(), Problem> {
    let refusal =
        || Code::Forbidden.problem("this key may only read. Use one with `submit` access");
    (caller.access > Access::Read).then_some(()).ok_or_else(refusal)
}

/// With no keys the server listens on loopback, and this keeps web pages from reaching it there.
pub(crate) async fn keep_pages_out(State(app): State<App>, request: Request) -> Answer<Request> {
    let access = &app.settings.access;
    let value = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let (host, origin) = (value(header::HOST), value(header::ORIGIN));
    let is_own =
        |origin: &str| host.is_some() && origin.split_once("://").map(|(_, it)| it) == host;
    let detail = match origin {
        _ if !access.keys.is_empty() => return Ok(request),
        // A foreign name that resolves to loopback is how a page gets round the same-origin policy.
        _ if !host.is_none_or(is_loopback) => {
            "this server has no keys, so it answers only to localhost, 127.0.0.1 or [::1]"
        }
        Some(origin) if !is_own(origin) && !access.origins.iter().any(|it| it == origin) => {
            "this server takes no calls from pages of another origin, unless `cors_origins` has it"
        }
        _ => return Ok(request),
    };
    Err(Code::Forbidden.problem(detail).into())
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn origin(text: &str, has_keys: bool) -> Result<HeaderValue, String> {
    let host = text.strip_prefix("https://").or(text.strip_prefix("http://"));
    let is_sound =
        host.is_some_and(|it| it.parse::<Authority>().is_ok() && !it.contains(['*', '@']));
    match text.to_ascii_lowercase().parse() {
        Ok(origin) if is_sound || text == "*" && has_keys => Ok(origin),
        _ if text == "*" => Err("with no keys, `*` would open the server to every web page".into()),
        _ => Err(format!("{text:?} is not like https://dashboards.example.com, with no path")),
    }
}
