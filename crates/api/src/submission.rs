//! What the routes that make jobs share: how they read a call, and how they answer with a job.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use diffgate_diff::{Code, Problem};
use diffgate_jobs::{Caller, Status, Submission, Submitted, crashed};
use diffgate_support::Reservation;
use serde::Serialize;
use utoipa::IntoParams;

use crate::App;
use crate::answer::{Answer, Refusal};
use crate::params::{Query, patience};

pub(crate) struct Submit {
    pub submission: Submission,
    pub patience: Duration,
    /// For the body, and what is made of it until its jobs are stored.
    room: Option<Reservation>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes them")]
pub(crate) struct SubmitHeaders {
    /// `wait=N` holds the answer until the job ends, for at most 60 seconds.
    #[param(rename = "Prefer", example = "wait=30", nullable = false)]
    prefer: Option<String>,
    /// The same key and body give the same job, until it fails, is cancelled or is deleted.
    #[param(rename = "Idempotency-Key", nullable = false)]
    idempotency_key: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes them")]
pub(crate) struct PollHeaders {
    /// `wait=N` holds the answer until the job ends, for at most 60 seconds.
    #[param(rename = "Prefer", example = "wait=30")]
    prefer: Option<String>,
    /// An earlier answer's `ETag`.
    #[param(rename = "If-None-Match")]
    if_none_match: Option<String>,
}

impl FromRequest<App> for Submit {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &App) -> Answer<Submit> {
        Query::new(request.uri().query().map(str::to_owned), &[])?;
        let (patience, key) = (patience(request.headers()), idempotency_key(request.headers()));
        let caller = request.extensions().get::<Arc<Caller>>().cloned().ok_or_else(crashed)?;
        let (body, room) = crate::body::read(request.into_body(), app).await?;
        Ok(Submit {
            submission: Submission { caller, body, idempotency_key: key? },
            patience,
            room,
        })
    }
}

impl Submit {
    /// Queues a diff, or the next run of a `track`.
    pub async fn answer(self, app: &App, track: Option<String>) -> Answer<Response> {
        let caller = self.submission.caller.clone();
        let submitted = app.jobs.clone().submit(self.submission, track).await?;
        drop(self.room);
        let job = app.jobs.get(&caller, submitted.id, self.patience).await?;
        Ok(receipt("diffs", &submitted, self.patience, job.state.status, job))
    }

    pub async fn answer_with_a_suite(self, app: &App) -> Answer<Response> {
        let caller = self.submission.caller.clone();
        let submitted = app.jobs.clone().submit_suite(self.submission).await?;
        drop(self.room);
        let suite = app.jobs.suite(&caller, submitted.id, self.patience).await?;
        Ok(receipt("suites", &submitted, self.patience, suite.state.status, suite))
    }
}

fn receipt(
    route: &str,
    submitted: &Submitted,
    patience: Duration,
    status: Status,
    body: impl Serialize,
) -> Response {
    // A plain submit is always a 202, however quick its job.
    let is_plain = submitted.is_new && patience.is_zero();
    let code = if status.has_ended() && !is_plain { StatusCode::OK } else { StatusCode::ACCEPTED };
    let location = [(header::LOCATION, format!("/{route}/{}", submitted.id))];
    (code, location, retry_after(status), Json(body)).into_response()
}

/// The answer to a poll, which has no body if the caller holds it already.
pub(crate) fn polled(
    body: &impl Serialize,
    status: Status,
    headers: &HeaderMap,
) -> Answer<Response> {
    let body =
        serde_json::to_vec(body).map_err(|error| Code::Internal.problem(error.to_string()))?;
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    let etag = format!("\"{:016x}\"", hasher.finish());

    let held = headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|it| it.to_str().ok());
    let is_held = (held.flat_map(|tags| tags.split(',')))
        .any(|tag| [etag.as_str(), "*"].contains(&tag.trim().trim_start_matches("W/")));
    let headers = [(header::ETAG, etag), (header::CACHE_CONTROL, "no-cache".to_owned())];
    Ok(match is_held {
        true => (StatusCode::NOT_MODIFIED, headers, retry_after(status)).into_response(),
        false => {
            let json = [(header::CONTENT_TYPE, "application/json")];
            (headers, retry_after(status), json, body).into_response()
        }
    })
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    let key =
        headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes()).map(unquoted));
    match key {
        None => Ok(None),
        Some(Ok(key)) if (1..=1024).contains(&key.len()) => Ok(Some(key)),
        Some(_) => {
            Err(Code::InvalidRequest
                .problem("an Idempotency-Key must be 1 to 1,024 bytes of UTF-8"))
        }
    }
}

/// The header's draft standard puts a key in quotes, and escapes it as JSON does.
fn unquoted(key: &str) -> String {
    serde_json::from_str(key).unwrap_or_else(|_| key.to_owned())
}

fn retry_after(status: Status) -> AppendHeaders<Option<(header::HeaderName, &'static str)>> {
    AppendHeaders((!status.has_ended()).then_some((header::RETRY_AFTER, "1")))
}
