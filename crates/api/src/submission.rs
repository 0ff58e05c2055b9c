//! What the routes that make jobs share: how they read a call, and how they answer with a job.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use diffgate_diff::{Code, Problem};
use diffgate_jobs::{Caller, Job, Submission, crashed};
use diffgate_support::Reservation;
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
    #[param(rename = "Idempotency-Key", example = "orders-2026-12-24", nullable = false)]
    idempotency_key: Option<String>,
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

        // A plain submit is always a 202, however quick its job.
        let is_plain = submitted.is_new && self.patience.is_zero();
        let is_answered = job.state.status.has_ended() && !is_plain;
        let status = if is_answered { StatusCode::OK } else { StatusCode::ACCEPTED };
        let location = [(header::LOCATION, format!("/diffs/{}", submitted.id))];
        Ok((status, location, retry_after(&job), Json(job)).into_response())
    }
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    let key = headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes()));
    match key {
        None => Ok(None),
        Some(Ok(key)) if (1..=1024).contains(&key.len()) => Ok(Some(key.to_owned())),
        Some(_) => {
            Err(Code::InvalidRequest
                .problem("an Idempotency-Key must be 1 to 1,024 bytes of UTF-8"))
        }
    }
}

pub(crate) fn retry_after(job: &Job) -> AppendHeaders<Option<(header::HeaderName, &'static str)>> {
    AppendHeaders((!job.state.status.has_ended()).then_some((header::RETRY_AFTER, "1")))
}
