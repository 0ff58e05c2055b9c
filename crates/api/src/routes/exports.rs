//! The stored rows of a job as a file.

use axum::Extension;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use diffgate_diff::{Code, Problem};
use diffgate_engine::{A, B, SideId};
use diffgate_jobs::{Content, Export, ExportFormat};
use serde::Deserialize;
use utoipa::ToSchema;

use super::rows::Wanted;
use crate::answer::{Answer, streamed};
use crate::document::Binary;
use crate::params::{JobId, Query, invalid};
use crate::{App, Who};

pub(crate) const TOTAL_COUNT: HeaderName = HeaderName::from_static("diffgate-total-count");
pub(crate) const STORED_COUNT: HeaderName = HeaderName::from_static("diffgate-stored-count");
/// Generated clients know no other type as bytes.
const BYTES: &str = "application/octet-stream";

/// A kind of row, or a `repair`.
#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ExportKind {
    OnlyInA,
    OnlyInB,
    Changed,
    Repair,
}

/// The side that a repair is to be applied to.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    A,
    B,
}

enum Asked {
    Rows(Wanted),
    Repair(SideId),
}

/// Export rows
///
/// All stored rows of one kind, streamed, with no cell cut. Removed and added rows have their
/// side's columns. Changed rows have `row_a`, `row_b` and `changed_columns`, then A's columns as
/// `a_NAME` and B's as `b_NAME`.
///
/// A job stores only `limit` rows of each kind. If that cut these rows, the file's name says so, as
/// in `changed-first-1000-of-61997.csv`.
///
/// A `repair` has the rows that would make the `target` equal to the other side: `_op`, which is
/// `delete`, `update` or `insert`, and the columns that both sides have, under the target's names.
/// It leaves excused rows out, and is never cut. diffgate itself writes to no source.
#[utoipa::path(
    get, path = "/diffs/{id}/export", tag = "rows",
    params(
        ("id" = Uuid, Path, description = "The job's id."),
        ("kind" = ExportKind, Query, description = "Which rows."),
        ("target" = Option<Target>, Query, description = "With `kind=repair`, which needs it."),
        ("format" = Option<ExportFormat>, Query, description = "Default: `parquet`."),
        ("column" = Option<String>, Query,
            description = "With `kind=changed`: only rows in which this column changed. Both counts are then the column's."),
        ("complete" = Option<bool>, Query, description = "True refuses a file that `limit` has cut."),
        ("guard" = Option<bool>, Query,
            description = "False gives CSV with no `'` before formulas, for loading back. The other formats have none."),
    ),
    responses(
        (status = 200, description = "The file. It has its format's own type, unless `Accept` is `application/octet-stream`.", content(
            (inline(Binary) = "application/octet-stream"), (inline(Binary) = "application/vnd.apache.parquet"),
            (String = "text/csv"), (String = "application/jsonl"),
        ), headers(
            ("Diffgate-Total-Count" = u64, description = "The exact count of such rows."),
            ("Diffgate-Stored-Count" = u64, description = "Those of them that are in the file."),
        )),
        (status = 404, description = "`not_found`: there is no such job."),
        (status = 409, description = "`result_not_ready`: the job has not succeeded. `rows_truncated`: the file would not be `complete`, or a repair would lack rows. `not_repairable`: columns are redacted, or keys are repeated."),
        (status = 422, description = "`invalid_request` or `column_not_found`: a parameter is wrong."),
    )
)]
pub(crate) async fn export_rows(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Answer<Response> {
    let query = Query::new(query, &["kind", "target", "format", "column", "complete", "guard"])?;
    let (asked, complete, guard) = (asked(&query)?, query.flag("complete")?, query.flag("guard")?);
    let format = query.optional("format")?.unwrap_or(ExportFormat::Parquet);
    let content_type = match format {
        _ if headers.get(header::ACCEPT).is_some_and(|it| it == BYTES) => BYTES,
        ExportFormat::Parquet => "application/vnd.apache.parquet",
        ExportFormat::Csv => "text/csv; charset=utf-8",
        ExportFormat::Jsonl => "application/jsonl",
    };
    let stored = app.jobs.stored_rows(&caller, id).await?;
    let (content, total, kept, kind) = match asked {
        Asked::Rows(wanted) => {
            let rows = wanted.among(&stored)?;
            (
                Content::Rows(rows),
                stored.total_count(rows),
                stored.stored_count(rows),
                rows.kind.name(),
            )
        }
        Asked::Repair(target) => {
            let rows = stored.count_a_repair()?;
            (Content::Repair(target), rows, rows, ["repair-of-a", "repair-of-b"][target])
        }
    };
    let name = match kept < total {
        true if complete == Some(true) => {
            let detail = format!(
                "the job stored {kept} of these {total} rows. Run it again with `\"limit\": 0`, \
                 and without `store_rows`"
            );
            return Err(Code::RowsTruncated.problem(detail).into());
        }
        true => format!("{kind}-first-{kept}-of-{total}"),
        false => format!("{id}-{kind}"),
    };
    let export = Export { content, format, guard: guard.unwrap_or(true) };
    let file = streamed(&app, stored.bytes_to_export(&export), content_type, move |out| {
        Ok(stored.export(export, out)?)
    })
    .await?;
    let headers = [
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}.{}\"", format.extension()),
        ),
        (TOTAL_COUNT, total.to_string()),
        (STORED_COUNT, kept.to_string()),
    ];
    Ok((headers, file).into_response())
}

fn asked(query: &Query) -> Result<Asked, Problem> {
    let missing = || invalid("kind", "give `only_in_a`, `only_in_b`, `changed` or `repair`");
    let is_a_repair =
        query.optional::<ExportKind>("kind")?.ok_or_else(missing)? == ExportKind::Repair;
    match (is_a_repair, query.optional("target")?) {
        (false, None) => Wanted::of(query).map(Asked::Rows),
        (false, Some(_)) => Err(invalid("target", "goes only with `kind=repair`")),
        (true, _) if query.optional::<String>("column")?.is_some() => {
            Err(invalid("column", "goes only with `kind=changed`"))
        }
        (true, None) => Err(invalid("target", "give the side to repair, `a` or `b`")),
        (true, Some(Target::A)) => Ok(Asked::Repair(A)),
        (true, Some(Target::B)) => Ok(Asked::Repair(B)),
    }
}
