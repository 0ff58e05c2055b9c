//! Tracks: a source compared with its own earlier runs.

use axum::extract::{FromRequestParts, Path, RawPathParams, RawQuery, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use axum::{Extension, Json};
use diffgate_diff::{Code, DiffRequest, Problem, check_track_name};
use diffgate_jobs::{Job, Track, TrackRun};
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::{Answer, Refusal};
use crate::params::{Query, foreign_cursor};
use crate::submission::{Submit, SubmitHeaders};
use crate::{App, Who};

/// A page of tracks, in the order of their names.
#[derive(Serialize, ToSchema)]
pub(crate) struct TrackPage {
    items: Vec<Track>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

pub(crate) struct TrackName(pub String);

impl<S: Send + Sync> FromRequestParts<S> for TrackName {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<TrackName> {
        let params = RawPathParams::from_request_parts(parts, state).await.ok();
        let name = params.iter().flatten().next().map_or("", |(_, name)| name);
        check_track_name(name).map_err(|why| Code::InvalidRequest.problem(why))?;
        Ok(TrackName(name.to_owned()))
    }
}

/// Make a track's next run
///
/// The job keeps a snapshot of `source`, and compares it, as side B, with the run that `against`
/// names. A track's jobs run one at a time, in order, and one that fails leaves no run.
#[utoipa::path(
    post, path = "/tracks/{name}/runs", tag = "tracks",
    request_body(content = DiffRequest, example = json!({"source": {"columns": ["id", "total"], "rows": [[1, 120.5], [2, 80]]}, "on": ["id"]})),
    params(
        ("name" = String, Path, example = "orders",
            description = "Up to 200 letters, digits, `_`, `-`, `:` and `.`. A new name makes a track."),
        SubmitHeaders,
    ),
    responses(
        (status = 202, description = "The job is on disk, and will run.", body = Job,
            headers(("Location" = String, description = "The job's route."))),
        (status = 200, description = "The job has ended, within the wait or under an earlier submit.", body = Job),
        (status = 422, description = "`invalid_request`, `unknown_connection` or `idempotency_key_reused`."),
    )
)]
pub(crate) async fn submit_run(
    State(app): State<App>,
    TrackName(name): TrackName,
    submit: Submit,
) -> Answer<Response> {
    submit.answer(&app, Some(name)).await
}

/// List tracks
///
/// In the order of their names, each with its newest run.
#[utoipa::path(
    get, path = "/tracks", tag = "tracks",
    params(
        ("page_size" = Option<u32>, Query, description = "100 by default, and at most 1,000."),
        ("cursor" = Option<String>, Query, description = "The last page's `next_cursor`."),
    ),
    responses(
        (status = 200, description = "A page of tracks.", body = TrackPage),
        (status = 422, description = "`invalid_request`: a parameter is unknown or wrong."),
    )
)]
pub(crate) async fn list_tracks(
    State(app): State<App>,
    Extension(caller): Who,
    RawQuery(query): RawQuery,
) -> Answer<Json<TrackPage>> {
    let query = Query::new(query, &["page_size", "cursor"])?;
    let (size, after) = (query.page_size()? as usize, query.optional::<String>("cursor")?);
    after.iter().try_for_each(|name| check_track_name(name).map_err(|_| foreign_cursor()))?;
    let mut items = app.jobs.tracks(&caller, &after.unwrap_or_default(), size as u32 + 1).await?;
    let next_cursor = (items.len() > size).then(|| items[size - 1].name.clone());
    items.truncate(size);
    Ok(Json(TrackPage { items, next_cursor }))
}

/// Get a track
///
/// Its kept runs, newest first.
#[utoipa::path(
    get, path = "/tracks/{name}", tag = "tracks",
    params(("name" = String, Path, description = "The track's name.")),
    responses(
        (status = 200, description = "The track.", body = Track),
        (status = 404, description = "`not_found`: there is no such track."),
    )
)]
pub(crate) async fn get_track(
    State(app): State<App>,
    Extension(caller): Who,
    TrackName(name): TrackName,
) -> Answer<Json<Track>> {
    Ok(Json(app.jobs.track(&caller, &name).await?))
}

/// Delete a track
///
/// Removes its runs, and cancels its jobs that have not ended.
#[utoipa::path(
    delete, path = "/tracks/{name}", tag = "tracks",
    params(("name" = String, Path, description = "The track's name.")),
    responses(
        (status = 204, description = "The track is gone."),
        (status = 404, description = "`not_found`: there is no such track."),
    )
)]
pub(crate) async fn delete_track(
    State(app): State<App>,
    Extension(caller): Who,
    TrackName(name): TrackName,
) -> Answer<StatusCode> {
    app.jobs.delete_track(&caller, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Accept a run
///
/// From now on the run counts as passed, so that it can be `last_passed`. Its verdict stays.
#[utoipa::path(
    post, path = "/tracks/{name}/runs/{n}/accept", tag = "tracks",
    params(
        ("name" = String, Path, description = "The track's name."),
        ("n" = u64, Path, description = "The run's number."),
    ),
    responses(
        (status = 200, description = "The run.", body = TrackRun),
        (status = 404, description = "`not_found` or `run_not_found`: there is no such track, or run."),
    )
)]
pub(crate) async fn accept_run(
    State(app): State<App>,
    Extension(caller): Who,
    TrackName(name): TrackName,
    Path((_, run)): Path<(String, String)>,
) -> Answer<Json<TrackRun>> {
    Ok(Json(app.jobs.accept_run(&caller, &name, number(&run)?, true).await?))
}

/// Take back an acceptance
///
/// The run counts by its verdict again. An earlier run that has been pruned meanwhile does not come back.
#[utoipa::path(
    delete, path = "/tracks/{name}/runs/{n}/accept", tag = "tracks",
    params(
        ("name" = String, Path, description = "The track's name."),
        ("n" = u64, Path, description = "The run's number."),
    ),
    responses(
        (status = 200, description = "The run.", body = TrackRun),
        (status = 404, description = "`not_found` or `run_not_found`: there is no such track, or run."),
    )
)]
pub(crate) async fn unaccept_run(
    State(app): State<App>,
    Extension(caller): Who,
    TrackName(name): TrackName,
    Path((_, run)): Path<(String, String)>,
) -> Answer<Json<TrackRun>> {
    Ok(Json(app.jobs.accept_run(&caller, &name, number(&run)?, false).await?))
}

fn number(run: &str) -> Result<u64, Problem> {
    run.parse().map_err(|_| Code::RunNotFound.problem("name the run by its number"))
}
