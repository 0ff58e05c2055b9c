//! Calls to a warehouse's or a catalog's HTTP API, made again while a failure may pass.

use std::fmt::Display;
use std::time::{Duration, Instant};

use bytes::Bytes;
use diffgate_support::{Error, ErrorKind, Result};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, redirect};
use serde::Deserialize;

use crate::oauth::Exchange;

/// For a connection, or an answer that needs no work.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// Every call gets so many, which take about three seconds.
const LEAST_TRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Every API here answers a call within seconds, though its query goes on. So a longer silence is
/// that of a lost link, and the call is made again.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// Several times the largest page of any of the APIs.
const LONGEST_BODY: usize = 128 << 20;

pub struct Api {
    pub client: Client,
    base: Url,
    credentials: Credentials,
    /// For a refusal that is neither of the credentials nor for the moment, given its body.
    explain: fn(StatusCode, &[u8]) -> Error,
    /// For how long a busy server is called again, and any server once a query is under way.
    patience: Duration,
}

pub enum Credentials {
    None,
    Basic { user: String, password: String },
    Bearer(String),
    Exchanged(Box<Exchange>),
}

pub fn client() -> Result<Client, String> {
    crate::install_tls();
    let client = (Client::builder().redirect(redirect::Policy::none()))
        // Google compresses its answers only for an agent that has this word.
        .user_agent(concat!("diffgate/", env!("CARGO_PKG_VERSION"), " (gzip)"))
        .connect_timeout(PATIENCE)
        .read_timeout(LONGEST_SILENCE);
    client.build().map_err(|error| broken(error).in_full())
}

impl Api {
    pub fn new(
        base: Url,
        credentials: Credentials,
        explain: fn(StatusCode, &[u8]) -> Error,
    ) -> Result<Api, String> {
        Ok(Api { client: client()?, base, credentials, explain, patience: Duration::ZERO })
    }

    pub fn with_patience(self, patience: Duration) -> Api {
        Api { patience, ..self }
    }

    /// For a call on behalf of a query that runs, and that would be billed again if it were given up.
    pub fn tries_under_way(&self) -> Tries {
        Tries { is_under_way: true, ..Tries::new(self.patience) }
    }

    /// Each step is one segment of the path, whatever it holds.
    pub fn url(&self, steps: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(steps);
        }
        url
    }

    /// A link that the warehouse gave. It may lead to another host, but not out of TLS.
    pub fn link(&self, link: &str) -> Result<Url> {
        let is_safe = |url: &Url| [self.base.scheme(), "https"].contains(&url.scheme());
        Url::parse(link).ok().filter(is_safe).ok_or_else(|| {
            ErrorKind::SourceUnreadable.error(
                "the warehouse gave a link that is not https. If it is behind a proxy, have it heed \
                 the forwarded headers",
            )
        })
    }

    /// The body of a successful answer, with the credentials sent.
    pub async fn call(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Bytes> {
        self.call_with(Tries::new(self.patience), request).await
    }

    /// As `call`, for a query that is under way.
    pub async fn follow(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Bytes> {
        self.call_with(self.tries_under_way(), request).await
    }

    async fn call_with(
        &self,
        mut tries: Tries,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Bytes> {
        let mut refused = None;
        loop {
            let (request, token) = match (request(&self.client), &self.credentials) {
                (request, Credentials::None) => (request, None),
                (request, Credentials::Basic { user, password }) => {
                    (request.basic_auth(user, Some(password)), None)
                }
                (request, Credentials::Bearer(token)) => (request.bearer_auth(token), None),
                (request, Credentials::Exchanged(exchange)) => {
                    match exchange.token(&self.client, refused.as_deref()).await {
                        Ok(token) => (request.bearer_auth(&token), Some(token)),
                        Err(error) if tries.is_under_way => {
                            tries.dropped(error).await?;
                            continue;
                        }
                        Err(error) => return Err(error),
                    }
                }
            };
            let Some((status, body)) = tries.whole(request).await? else { continue };
            match (status, token) {
                // Trino's manual says that a balancer may give this, and that it must be asked again.
                (StatusCode::OK, _) if body.is_empty() => {
                    tries.pause(unavailable("an empty answer"), true, None).await?
                }
                _ if status.is_success() => return Ok(body),
                // It may have been revoked, or our clock may be slow.
                (StatusCode::UNAUTHORIZED, Some(token)) if refused.is_none() => {
                    refused = Some(token)
                }
                (StatusCode::UNAUTHORIZED, _) => return Err(unauthorized(status)),
                (_, token) => {
                    let mut error = (self.explain)(status, &body);
                    if let Some(token) = token {
                        error = error.without_secret(&token);
                    }
                    // BigQuery throttles with a 403. Other refusals are of a query that has failed for good.
                    let may_last = status.is_server_error() || status == StatusCode::FORBIDDEN;
                    tries.pause(error, may_last, None).await?
                }
            }
        }
    }
}

/// The tries of one call.
pub struct Tries {
    made: u32,
    since: Instant,
    patience: Duration,
    is_under_way: bool,
}

impl Tries {
    pub fn new(patience: Duration) -> Tries {
        Tries { made: 0, since: Instant::now(), patience, is_under_way: false }
    }

    /// `None`, after a pause, if the request is to be made again.
    pub async fn send(&mut self, request: RequestBuilder) -> Result<Option<Response>> {
        match request.send().await {
            Ok(answer) if matches!(answer.status().as_u16(), 429 | 502..=504) => {
                let seconds = answer.headers().get(RETRY_AFTER);
                let wanted =
                    seconds.and_then(|it| it.to_str().ok()?.parse().ok()).map(Duration::from_secs);
                self.pause(unavailable(answer.status()), true, wanted).await.map(|()| None)
            }
            Ok(answer) => Ok(Some(answer)),
            Err(error) => self.dropped(broken(error)).await.map(|()| None),
        }
    }

    /// As `send`, and also tries again if the body is cut.
    pub async fn whole(&mut self, request: RequestBuilder) -> Result<Option<(StatusCode, Bytes)>> {
        let Some(mut answer) = self.send(request).await? else { return Ok(None) };
        let mut body = Vec::new();
        while body.len() <= LONGEST_BODY {
            match answer.chunk().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) => return Ok(Some((answer.status(), body.into()))),
                Err(error) => return self.dropped(broken(error)).await.map(|()| None),
            }
        }
        Err(ErrorKind::SourceUnreadable.error("a page of the answer is over 128 MiB, the limit"))
    }

    /// For a call that got no whole answer. Before a query runs, a wrong address should show at once.
    pub async fn dropped(&mut self, error: Error) -> Result<()> {
        self.pause(error, self.is_under_way, None).await
    }

    /// Gives `error` once there have been enough tries: a few, or for a fault that `may_last`, all
    /// that its patience allows.
    async fn pause(
        &mut self,
        error: Error,
        may_last: bool,
        wanted: Option<Duration>,
    ) -> Result<()> {
        self.made += 1;
        let goes_on = self.made < LEAST_TRIES || may_last && self.since.elapsed() < self.patience;
        if !goes_on || error.kind != ErrorKind::SourceUnavailable {
            return Err(error);
        }
        let pause = wanted.unwrap_or(FIRST_PAUSE * (1 << (self.made - 1).min(7)));
        tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
        Ok(())
    }
}

/// Names the root cause alone, since a URL can hold a signature.
pub fn broken(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let cause = crate::root_cause(&error);
    match error.is_builder() || cause.contains("certificate") {
        true => ErrorKind::SourceUnreadable
            .error("it cannot be called. Check its settings")
            .quoting(cause),
        false => unavailable(cause),
    }
}

/// Serde's complaint could quote the body.
pub fn parsed<'b, T: Deserialize<'b>>(body: &'b [u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|_| unavailable("its answer is not in the API's form"))
}

pub fn unavailable(cause: impl Display) -> Error {
    ErrorKind::SourceUnavailable
        .error("its server did not answer as it should. Try again")
        .quoting(cause)
}

pub fn unauthorized(cause: impl Display) -> Error {
    ErrorKind::SourceUnreadable
        .error("its server refused the credentials. Check them and their rights")
        .quoting(cause)
}
