//! A job's result, or a suite's, for people.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Extension;
use axum::extract::{RawQuery, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, Utc};
use diffgate_diff::report::{self, Report};
use diffgate_diff::{DiffRequest, Problem};
use diffgate_engine::Kind;
use diffgate_jobs::{Suite, SuiteFindings, blocking};
use diffgate_suites::{SuiteRequest, report as of_a_suite};
use serde::Deserialize;
use utoipa::ToSchema;

use super::suites::BYTES_PER_TABLE;
use crate::answer::Answer;
use crate::params::{JobId, Query};
use crate::{App, Who};

const ROWS: u64 = 100;
const BYTES_PER_DETAILED_TABLE: usize = 32 << 10;

/// One HTML file, Markdown that fits in a pull request's comment, or the text that the command line prints.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReportFormat {
    Html,
    Markdown,
    Text,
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
        (status = 200, description = "The report.", content((String = "text/html"), (String = "text/markdown"), (String = "text/plain"))),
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
    let format = ReportFormat::of(query)?;
    let job = app.jobs.get(&caller, id, Duration::ZERO).await?;
    let (job, stored) = app.jobs.rows_of(job).await?;
    let room = app.reserve(stored.bytes_for_a_page(3 * ROWS)).await?;
    let body = blocking(move || {
        let _room = room;
        let [a, b, changed] = Kind::ALL.map(|kind| stored.page(kind.into(), 0, ROWS));
        let request = &DiffRequest::parse(stored.request.get().as_bytes())?;
        let report = Report {
            request,
            result: &stored.result,
            layout: stored.layout(),
            rows: [a?, b?, changed?],
        };
        let run = job
            .track
            .as_ref()
            .zip(job.run)
            .map(|(track, run)| ("Run".into(), format!("{run} of {track}")));
        let facts = Vec::from_iter(run.into_iter().chain(facts(
            ("Job", job.id),
            job.finished_at,
            &job.labels,
        )));
        Ok(match format {
            ReportFormat::Html => report::html(&report, &facts),
            ReportFormat::Markdown => report::markdown(&report),
            ReportFormat::Text => report::text(&report),
        })
    });
    Ok(format.answer(body.await?))
}

/// Get a suite's report
///
/// Its counts, then its tables with the worst first, each with its key, causes and clusters. It also
/// lists what was skipped or left out.
#[utoipa::path(
    get, path = "/suites/{id}/report", tag = "suites",
    params(
        ("id" = Uuid, Path, description = "The suite's id."),
        ("format" = Option<ReportFormat>, Query, description = "Default: `html`."),
    ),
    responses(
        (status = 200, description = "The report.", content((String = "text/html"), (String = "text/markdown"), (String = "text/plain"))),
        (status = 404, description = "`not_found`: there is no such suite."),
        (status = 409, description = "`result_not_ready`: the suite has not succeeded."),
        (status = 422, description = "`invalid_request`: a parameter is wrong."),
    )
)]
pub(crate) async fn get_suite_report(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Response> {
    let format = ReportFormat::of(query)?;
    let Suite { state: suite, request, .. } = app.jobs.suite(&caller, id, Duration::ZERO).await?;
    let count = suite.table_count() as usize;
    let details = count.min(of_a_suite::MOST_DETAILED) * BYTES_PER_DETAILED_TABLE;
    let room = app.reserve(count * BYTES_PER_TABLE + details).await?;
    let SuiteFindings { tables, excluded } = app.jobs.suite_findings(&suite).await?;
    let body = blocking(move || {
        let (_room, request) = (room, SuiteRequest::parse(request.get().as_bytes())?);
        let report = of_a_suite::Report::new(&request, &suite.tally, tables, &excluded);
        Ok(match format {
            ReportFormat::Html => {
                of_a_suite::html(&report, &facts(("Suite", id), suite.finished_at, &suite.labels))
            }
            ReportFormat::Markdown => of_a_suite::markdown(&report),
            ReportFormat::Text => of_a_suite::text(&report),
        })
    });
    Ok(format.answer(body.await?))
}

impl ReportFormat {
    fn of(query: Option<String>) -> Result<ReportFormat, Problem> {
        Ok(Query::new(query, &["format"])?.optional("format")?.unwrap_or(ReportFormat::Html))
    }

    fn answer(self, body: String) -> Response {
        let content_type = match self {
            ReportFormat::Html => "text/html; charset=utf-8",
            ReportFormat::Markdown => "text/markdown; charset=utf-8",
            ReportFormat::Text => "text/plain; charset=utf-8",
        };
        ([(CONTENT_TYPE, content_type), (CONTENT_SECURITY_POLICY, &report::POLICY)], body)
            .into_response()
    }
}

fn facts(
    (noun, id): (&str, uuid::Uuid),
    ended: Option<DateTime<Utc>>,
    labels: &BTreeMap<String, String>,
) -> Vec<(String, String)> {
    let ended = ended.map(|at| ("Ended".to_owned(), format!("{} UTC", &at.to_string()[..19])));
    ended.into_iter().chain([(noun.to_owned(), id.to_string())]).chain(labels.clone()).collect()
}
