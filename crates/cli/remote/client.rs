//! Calls to a server, which block. They are repeated while it is away, and end with a signal.

use std::cell::RefCell;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use diffgate_diff::{Code, Problem};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::runtime::Handle;

use crate::signals::Signals;

pub const TOKEN_VARIABLE: &str = "DIFFGATE_TOKEN";

const RETRY_FOR: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// For an answer to start, unless a file is sent, and for each of its chunks.
const PATIENCE: Duration = Duration::from_secs(120);
/// 502 and 504 are how a proxy says that the server is away.
const PASSING: [u16; 4] = [429, 502, 503, 504];

pub struct Client {
    pub url: String,
    http: reqwest::Client,
    runtime: Handle,
    signals: RefCell<Signals>,
    retry_for: Duration,
}

impl Client {
    /// It repeats no call until it is made [`Client::patient`], so a wrong address is told at once.
    pub fn new(url: &str, runtime: &Handle) -> Result<Client> {
        let is_sound = |it: &Url| {
            ["http", "https"].contains(&it.scheme())
                && !it.authority().contains('@')
                && !url.contains(['?', '#'])
        };
        ensure!(
            Url::parse(url).is_ok_and(|it| is_sound(&it)),
            "--server: give a URL such as http://localhost:8080, and put any key in {TOKEN_VARIABLE}"
        );
        let mut headers = HeaderMap::new();
        if let Ok(token) = std::env::var(TOKEN_VARIABLE) {
            let mut value = HeaderValue::try_from(format!("Bearer {}", token.trim()))
                .map_err(|_| anyhow!("{TOKEN_VARIABLE} must be printable ASCII"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        diffgate_network::install_tls();
        let mut http =
            reqwest::Client::builder().default_headers(headers).connect_timeout(CONNECT_PATIENCE);
        // Plain HTTP needs no certificates, and a machine may have none.
        if url.starts_with("http:") {
            http = http.tls_certs_only([]);
        }
        let http = http.redirect(reqwest::redirect::Policy::none()).build()?;
        let signals = runtime.block_on(async { Signals::new() })?.into();
        let url = url.trim_end_matches('/').to_owned();
        Ok(Client { url, http, runtime: runtime.clone(), signals, retry_for: Duration::ZERO })
    }

    pub fn patient(self) -> Client {
        Client { retry_for: RETRY_FOR, ..self }
    }

    pub fn get(&self, route: &str) -> Result<Value> {
        self.json(Method::GET, route, Ok)
    }

    /// `finish` adds to the call, anew for each try.
    pub fn json(
        &self,
        method: Method,
        route: &str,
        finish: impl Fn(RequestBuilder) -> Result<RequestBuilder>,
    ) -> Result<Value> {
        let mut body = Vec::new();
        self.until_a_signal(async {
            copy(self.send(method, route, finish).await?, &mut body).await
        })?;
        serde_json::from_slice(&body)
            .with_context(|| format!("the answer from {} is not diffgate's", self.url))
    }

    pub fn download(&self, route: &str, out: &mut dyn Write) -> Result<()> {
        self.until_a_signal(async { copy(self.send(Method::GET, route, Ok).await?, out).await })
    }

    /// For cleaning up, where only a link that is down is a failure.
    pub fn once(&self, method: Method, route: &str) -> Result<()> {
        let call =
            self.http.request(method, format!("{}{route}", self.url)).timeout(CONNECT_PATIENCE);
        self.until_a_signal(async { Ok(call.send().await.map(drop)?) })
    }

    fn until_a_signal<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let signals = &mut *self.signals.borrow_mut();
        self.runtime.block_on(async {
            tokio::select! {
                outcome = work => outcome,
                () = signals.next() => bail!(Code::Cancelled.problem("stopped by a signal")),
            }
        })
    }

    async fn send(
        &self,
        method: Method,
        route: &str,
        finish: impl Fn(RequestBuilder) -> Result<RequestBuilder>,
    ) -> Result<Response> {
        let (mut first_failure, mut pause) = (None, Duration::from_millis(250));
        loop {
            let call = finish(self.http.request(method.clone(), format!("{}{route}", self.url)))?
                .build()?;
            // A pipe has no length, and cannot be sent a second time.
            let is_a_file = call.body().is_some_and(|it| it.as_bytes().is_none());
            let can_repeat = !is_a_file || call.headers().contains_key("content-length");
            let patience = if is_a_file { Duration::MAX } else { PATIENCE };
            let (error, may_pass) =
                match tokio::time::timeout(patience, self.http.execute(call)).await {
                    Ok(Ok(answer)) if answer.status().is_success() => return Ok(answer),
                    Ok(Ok(answer)) => {
                        let may_pass = PASSING.contains(&answer.status().as_u16());
                        (self.refusal(answer).await, may_pass)
                    }
                    Ok(Err(error)) => (self.no_answer(&diffgate_network::root_cause(&error)), true),
                    Err(late) => (self.no_answer(&late), true),
                };
            if !may_pass
                || !can_repeat
                || first_failure.get_or_insert_with(Instant::now).elapsed() >= self.retry_for
            {
                return Err(error.into());
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    async fn refusal(&self, answer: Response) -> Problem {
        let status = answer.status();
        match answer.json::<Problem>().await {
            Ok(problem) if problem.code == Code::Unauthorized => problem.code.problem(format!(
                "the server wants a key that it knows. Put its token in {TOKEN_VARIABLE}"
            )),
            Ok(problem) => problem,
            Err(_) => {
                Code::Unavailable.problem(format!("{} answered {status}. Check the URL", self.url))
            }
        }
    }

    fn no_answer(&self, why: &dyn std::fmt::Display) -> Problem {
        // `openssl req -x509` makes such a certificate unless it is told otherwise.
        let fix = match why.to_string().contains("CaUsedAsEndEntity") {
            true => {
                ". Its certificate is an authority's. Make one with `basicConstraints=CA:FALSE`"
            }
            false => "",
        };
        Code::Unavailable.problem(format!("no answer from {}: {why}{fix}", self.url))
    }
}

async fn copy(mut answer: Response, out: &mut dyn Write) -> Result<()> {
    while let Some(chunk) =
        tokio::time::timeout(PATIENCE, answer.chunk()).await?.context("the answer broke off")?
    {
        out.write_all(&chunk)?;
    }
    Ok(())
}
