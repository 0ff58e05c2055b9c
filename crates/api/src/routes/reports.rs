//! A job's result, for people.

use std::sync::LazyLock;

use axum::Extension;
use axum::extract::{RawQuery, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use diffgate_diff::DiffRequest;
use diffgate_diff::report::{self, Report};
use diffgate_engine::Kind;
use diffgate_jobs::{JobState, blocking};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::answer::Answer;
use crate::params::{JobId, Query};
use crate::{App, Who};

const ROWS: u64 = 100;

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = STANDARD.encode(Sha256::digest(report::STYLE));
    format!("default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'")
});

/// One HTML file, or Markdown that fits in a pull request's comment.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReportFormat {
    Html,
    Markdown,
}

/// Get a report
///
/// The verdict, the broken rules, what was compared, the changes by column with their causes, and
/// the first rows.
#[utoipa::path(
    get, path = "/diffs/{id}/report", tag = "rows",
    params(
        ("id" = Uuid, Path, description = "The job's id."),
        ("format" = Option<ReportFormat>, Query, description = "Default: `html`."),
    ),
    responses(
        (status = 200, description = "The report.", content((String = "text/html"), (String = "text/markdown"))),
        (status = 404, description = "`not_found`: there is no such job."),
        (status = 409, description = "`result_not_ready`: the job has not succeeded."),
        (status = 422, description = "`invalid_request`: a parameter is wrong."),
    )
)]
pub(crate) async fn get_report(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Response> {
    let format = Query::new(query, &["format"])?.optional("format")?.unwrap_or(ReportFormat::Html);
    let stored = app.jobs.stored_rows(&caller, id).await?;
    let room = app.reserve(stored.bytes_for_a_page(3 * ROWS)).await?;
    let (content_type, body) = blocking(move || {
        let _room = room;
        let [a, b, changed] = Kind::ALL.map(|kind| stored.page(kind.into(), 0, ROWS));
        let request = &DiffRequest::parse(stored.request.get().as_bytes())?;
        let report = Report {
            request,
            result: &stored.result,
            layout: stored.layout(),
            rows: [a?, b?, changed?],
        };
        Ok(match format {
            ReportFormat::Html => {
                ("text/html; charset=utf-8", report::html(&report, &facts(&stored.job), &POLICY))
            }
            ReportFormat::Markdown => ("text/markdown; charset=utf-8", report::markdown(&report)),
        })
    })
    .await?;
    Ok(([(CONTENT_TYPE, content_type), (CONTENT_SECURITY_POLICY, &POLICY)], body).into_response())
}

fn facts(job: &JobState) -> Vec<(String, String)> {
    let run =
        job.track.as_ref().zip(job.run).map(|(track, run)| ("Run", format!("{run} of {track}")));
    let ended = job.finished_at.map(|at| ("Ended", format!("{} UTC", &at.to_string()[..19])));
    let own = run.into_iter().chain(ended).chain([("Job", job.id.to_string())]);
    own.map(|(name, value)| (name.to_owned(), value)).chain(job.labels.clone()).collect()
}
