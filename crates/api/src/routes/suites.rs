//! Submitting, watching, cancelling and deleting suites, and paging through their tables.

use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use diffgate_jobs::{Suite, SuiteSummary};
use diffgate_suites::{SuiteRequest, SuiteTable};
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::Answer;
use crate::listing::{ListParameters, Wanted};
use crate::params::{JobId, Query, foreign_cursor, patience};
use crate::submission::{PollHeaders, Submit, SubmitHeaders, polled};
use crate::{App, Who};

/// What one takes while it is read, parsed and written out.
pub(crate) const BYTES_PER_TABLE: usize = 4 << 10;

/// A page of suites, newest first.
#[derive(Serialize, ToSchema)]
pub(crate) struct SuitePage {
    items: Vec<SuiteSummary>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// A page of a suite's tables, the worst first.
#[derive(Serialize, ToSchema)]
pub(crate) struct TablePage {
    items: Vec<SuiteTable>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// Submit a suite
///
/// Checks the request, stores it and queues it. A worker then lists the tables, and each that both
/// sides have gets an ordinary job.
#[utoipa::path(
    post, path = "/suites", tag = "suites",
    request_body = SuiteRequest,
    params(SubmitHeaders),
    responses(
        (status = 202, description = "The suite is on disk, and will run.", body = Suite,
            headers(("Location" = String, description = "The suite's route."))),
        (status = 200, description = "The suite has ended, within the wait or under an earlier submit.", body = Suite),
        (status = 400, description = "`malformed_request`: the body is not JSON."),
        (status = 403, description = "`source_not_allowed`: the key may not read a side."),
        (status = 422, description = "`invalid_request`, `unknown_connection` or `idempotency_key_reused`."),
        (status = 429, description = "`queue_full`: the key has too many jobs and suites waiting."),
    )
)]
pub(crate) async fn submit_suite(State(app): State<App>, submit: Submit) -> Answer<Response> {
    submit.answer_with_a_suite(&app).await
}

/// List suites
///
/// Newest first, with counts and verdicts, but with no request.
#[utoipa::path(
    get, path = "/suites", tag = "suites",
    params(ListParameters),
    responses(
        (status = 200, description = "A page of suites.", body = SuitePage),
        (status = 422, description = "`invalid_request`: a parameter is unknown or wrong."),
    )
)]
pub(crate) async fn list_suites(
    State(app): State<App>,
    Extension(caller): Who,
    wanted: Wanted,
) -> Answer<Json<SuitePage>> {
    let mut items = app.jobs.suites(&caller, &wanted.filter, wanted.most()).await?;
    let next_cursor = wanted.cut(&mut items, |suite| suite.state.id);
    Ok(Json(SuitePage { items, next_cursor }))
}

/// Get a suite
///
/// Answers 200 whatever its status, with the counts so far.
#[utoipa::path(
    get, path = "/suites/{id}", tag = "suites",
    params(("id" = Uuid, Path, description = "The suite's id."), PollHeaders),
    responses(
        (status = 200, description = "The suite.", body = Suite,
            headers(("ETag" = String, description = "Changes whenever the suite does."))),
        (status = 304, description = "The suite is as it was."),
        (status = 404, description = "`not_found`: the suite never was, has expired or has been deleted."),
    )
)]
pub(crate) async fn get_suite(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    headers: HeaderMap,
) -> Answer<Response> {
    let suite = app.jobs.suite(&caller, id, patience(&headers)).await?;
    polled(&suite, suite.state.status, &headers)
}

/// Page through a suite's tables
///
/// The worst first. A table moves when its job ends, so the pages hold each table once only after
/// the suite has ended.
#[utoipa::path(
    get, path = "/suites/{id}/tables", tag = "suites",
    params(
        ("id" = Uuid, Path, description = "The suite's id."),
        ("page_size" = Option<u32>, Query, description = "100 by default, and at most 1,000."),
        ("cursor" = Option<String>, Query, description = "The last page's `next_cursor`."),
    ),
    responses(
        (status = 200, description = "A page of tables. There are none until they have been listed.", body = TablePage),
        (status = 404, description = "`not_found`: there is no such suite."),
        (status = 422, description = "`invalid_request`: a parameter is unknown or wrong."),
    )
)]
pub(crate) async fn list_suite_tables(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Json<TablePage>> {
    let query = Query::new(query, &["page_size", "cursor"])?;
    let after = query.optional::<String>("cursor")?.map(|it| it.parse()).transpose();
    let (after, size) =
        (after.map_err(|()| foreign_cursor())?.unwrap_or_default(), query.page_size()?);
    let suite = app.jobs.suite(&caller, id, Duration::ZERO).await?.state;
    // What a model has inherited takes all the others to tell.
    let read =
        if suite.tally.is_of_dbt { suite.table_count() } else { suite.table_count().min(size) };
    let _room = app.reserve(read as usize * BYTES_PER_TABLE).await?;
    let (items, next) = app.jobs.suite_tables(&suite, &after, size).await?;
    Ok(Json(TablePage { items, next_cursor: next.map(|it| it.to_string()) }))
}

/// Cancel a suite
///
/// Its tables that have been compared stay as they are, and the others count as errors.
#[utoipa::path(
    post, path = "/suites/{id}/cancel", tag = "suites",
    params(("id" = Uuid, Path, description = "The suite's id.")),
    responses(
        (status = 200, description = "The suite, which has now ended.", body = Suite),
        (status = 404, description = "`not_found`: there is no such suite."),
    )
)]
pub(crate) async fn cancel_suite(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
) -> Answer<Json<Suite>> {
    Ok(Json(app.jobs.cancel_suite(&caller, id).await?))
}

/// Delete a suite
///
/// Cancels it, and removes it with its tables' jobs and their rows.
#[utoipa::path(
    delete, path = "/suites/{id}", tag = "suites",
    params(("id" = Uuid, Path, description = "The suite's id.")),
    responses(
        (status = 204, description = "The suite is gone."),
        (status = 404, description = "`not_found`: there is no such suite."),
    )
)]
pub(crate) async fn delete_suite(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
) -> Answer<StatusCode> {
    app.jobs.delete_suite(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
