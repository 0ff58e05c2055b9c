//! Calls to a warehouse's or a catalog's HTTP API, made again while a failure may pass.

use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use diffgate_support::{Error, ErrorKind, Result};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, redirect};
use serde::Deserialize;

use crate::oauth::Exchange;

/// For a connection, or an answer that needs no work.
pub const PATIENCE: Duration = Duration::from_secs(15);
const TRIES: u32 = 6;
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
}

pub enum Credentials {
    None,
    Basic { user: String, password: String },
    Bearer(String),
    Exchanged(Box<Exchange>),
}

impl Api {
    pub fn new(
        base: Url,
        credentials: Credentials,
        explain: fn(StatusCode, &[u8]) -> Error,
    ) -> Result<Api, String> {
        let client = (Client::builder().redirect(redirect::Policy::none()))
            .user_agent(concat!("diffgate/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(PATIENCE)
            .read_timeout(LONGEST_SILENCE);
        let client = client.build().map_err(|error| broken(error).in_full())?;
        Ok(Api { client, base, credentials, explain })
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
        let (mut tries, mut refused) = (Tries::default(), None);
        loop {
            let (request, token) = match (request(&self.client), &self.credentials) {
                (request, Credentials::None) => (request, None),
                (request, Credentials::Basic { user, password }) => {
                    (request.basic_auth(user, Some(password)), None)
                }
                (request, Credentials::Bearer(token)) => (request.bearer_auth(token), None),
                (request, Credentials::Exchanged(exchange)) => {
                    let token = exchange.token(&self.client, refused.as_deref()).await?;
                    (request.bearer_auth(&token), Some(token))
                }
            };
            let Some((status, body)) = tries.whole(request).await? else { continue };
            match (status, token) {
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
                    match error.kind {
                        ErrorKind::SourceUnavailable => tries.pause(error, None).await?,
                        _ => return Err(error),
                    }
                }
            }
        }
    }
}

/// The tries of one call.
#[derive(Default)]
pub struct Tries(u32);

impl Tries {
    /// `None`, after a pause, if the request is to be made again.
    pub async fn send(&mut self, request: RequestBuilder) -> Result<Option<Response>> {
        let (error, wanted) = match request.send().await {
            Ok(answer) if matches!(answer.status().as_u16(), 429 | 502..=504) => {
                let seconds = answer.headers().get(RETRY_AFTER);
                let seconds = seconds.and_then(|it| it.to_str().ok()?.parse().ok());
                (unavailable(answer.status()), seconds.map(Duration::from_secs))
            }
            Ok(answer) => return Ok(Some(answer)),
            Err(error) => (broken(error), None),
        };
        self.pause(error, wanted).await.map(|()| None)
    }

    /// As `send`, and also tries again if the body is cut.
    pub async fn whole(&mut self, request: RequestBuilder) -> Result<Option<(StatusCode, Bytes)>> {
        let Some(mut answer) = self.send(request).await? else { return Ok(None) };
        let mut body = Vec::new();
        while body.len() <= LONGEST_BODY {
            match answer.chunk().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) => return Ok(Some((answer.status(), body.into()))),
                Err(error) => return self.pause(broken(error), None).await.map(|()| None),
            }
        }
        Err(ErrorKind::SourceUnreadable.error("a page of the answer is over 128 MiB, the limit"))
    }

    /// Gives `error` once there have been enough tries.
    async fn pause(&mut self, error: Error, wanted: Option<Duration>) -> Result<()> {
        self.0 += 1;
        if self.0 == TRIES || error.kind != ErrorKind::SourceUnavailable {
            return Err(error);
        }
        let pause = wanted.unwrap_or(FIRST_PAUSE * (1 << (self.0 - 1)));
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
