//! Submitting, watching, cancelling and deleting jobs.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use diffgate_diff::DiffRequest;
use diffgate_jobs::{Job, JobSummary};
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::Answer;
use crate::listing::{ListParameters, Wanted};
use crate::params::{JobId, patience};
use crate::submission::{PollHeaders, Submit, SubmitHeaders, polled};
use crate::{App, Who};

/// A page of jobs, newest first.
#[derive(Serialize, ToSchema)]
pub(crate) struct JobPage {
    items: Vec<JobSummary>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// Submit a diff
///
/// Checks the request, stores it and queues it. What only the data can show fails the job instead.
#[utoipa::path(
    post, path = "/diffs", tag = "diffs",
    request_body = DiffRequest,
    params(SubmitHeaders),
    responses(
        (status = 202, description = "The job is on disk, and will run.", body = Job,
            headers(("Location" = String, description = "The job's route."))),
        (status = 200, description = "The job has ended, within the wait or under an earlier submit.", body = Job),
        (status = 400, description = "`malformed_request`: the body is not JSON."),
        (status = 403, description = "`source_not_allowed`: a path lies outside the root and the stores, or the key does not hold a source."),
        (status = 413, description = "`too_large`: the body is over the server's limit."),
        (status = 422, description = "`invalid_request`, `unknown_connection` or `idempotency_key_reused`."),
        (status = 429, description = "`queue_full`: the key has too many jobs waiting.",
            headers(("Retry-After" = u32, description = "Seconds until it is worth trying again."))),
    )
)]
pub(crate) async fn submit_diff(State(app): State<App>, submit: Submit) -> Answer<Response> {
    submit.answer(&app, None).await
}

/// List jobs
///
/// Newest first, with counts and verdicts, but with no request and no cell's value.
#[utoipa::path(
    get, path = "/diffs", tag = "diffs",
    params(ListParameters),
    responses(
        (status = 200, description = "A page of jobs.", body = JobPage),
        (status = 422, description = "`invalid_request`: a parameter is unknown or wrong."),
    )
)]
pub(crate) async fn list_diffs(
    State(app): State<App>,
    Extension(caller): Who,
    wanted: Wanted,
) -> Answer<Json<JobPage>> {
    let mut items = app.jobs.list(&caller, &wanted.filter, wanted.most()).await?;
    let next_cursor = wanted.cut(&mut items, |job| job.state.id);
    Ok(Json(JobPage { items, next_cursor }))
}

/// Get a job
///
/// Answers 200 whatever the job's status, with live progress while it runs.
#[utoipa::path(
    get, path = "/diffs/{id}", tag = "diffs",
    params(
        ("id" = Uuid, Path, description = "The job's id."),
        PollHeaders,
    ),
    responses(
        (status = 200, description = "The job.", body = Job, headers(
            ("ETag" = String, description = "Changes whenever the job does."),
            ("Retry-After" = u32, description = "Seconds until it is worth asking again. Absent once the job has ended."),
        )),
        (status = 304, description = "The job is as it was."),
        (status = 404, description = "`not_found`: the job never was, has expired or has been deleted."),
    )
)]
pub(crate) async fn get_diff(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    headers: HeaderMap,
) -> Answer<Response> {
    let job = app.jobs.get(&caller, id, patience(&headers)).await?;
    polled(&job, job.state.status, &headers)
}

/// Cancel a job
///
/// A job that has ended stays as it is.
#[utoipa::path(
    post, path = "/diffs/{id}/cancel", tag = "diffs",
    params(("id" = Uuid, Path, description = "The job's id.")),
    responses(
        (status = 200, description = "The job, which has now ended.", body = Job),
        (status = 404, description = "`not_found`: there is no such job."),
    )
)]
pub(crate) async fn cancel_diff(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
) -> Answer<Json<Job>> {
    Ok(Json(app.jobs.cancel(&caller, id).await?))
}

/// Delete a job
///
/// Cancels it, and removes it with its rows.
#[utoipa::path(
    delete, path = "/diffs/{id}", tag = "diffs",
    params(("id" = Uuid, Path, description = "The job's id.")),
    responses(
        (status = 204, description = "The job is gone."),
        (status = 404, description = "`not_found`: there is no such job."),
    )
)]
pub(crate) async fn delete_diff(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
) -> Answer<StatusCode> {
    app.jobs.delete(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
