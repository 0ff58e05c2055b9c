//! The stored rows of a job: with the result, in pages, or as a file.

use axum::Extension;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderName, header};
use axum::response::{IntoResponse, Response};
use diffgate_diff::result::{FullResult, RowItem};
use diffgate_diff::{Code, Problem};
use diffgate_engine::Kind;
use diffgate_jobs::{Export, ExportFormat, Selection, StoredRows};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::answer::{Answer, streamed};
use crate::params::{JobId, Query, foreign_cursor, invalid};
use crate::{App, Who};

const ROWS_IN_A_RESULT: u64 = 1000;

pub(crate) const TOTAL_COUNT: HeaderName = HeaderName::from_static("diffgate-total-count");
pub(crate) const STORED_COUNT: HeaderName = HeaderName::from_static("diffgate-stored-count");

/// Removed, added or changed rows.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RowKind {
    OnlyInA,
    OnlyInB,
    Changed,
}

/// A page of stored rows, in A's order (`only_in_b`: in B's).
#[derive(Serialize, ToSchema)]
pub(crate) struct RowPage {
    kind: RowKind,
    items: Vec<RowItem>,
    /// Only null ends the list: a page of long cells can be short.
    next_cursor: Option<String>,
    /// The exact count.
    total_count: u64,
    /// The rows on all pages.
    stored_count: u64,
    /// Whether the job's `limit` left some out.
    truncated: bool,
}

/// Get a result with its first rows
///
/// The job's `result`, and the first 1,000 stored rows of each kind.
#[utoipa::path(
    get, path = "/diffs/{id}/result", tag = "rows",
    params(("id" = Uuid, Path, description = "The job's id.")),
    responses(
        (status = 200, description = "The result.", body = FullResult),
        (status = 404, description = "`not_found`: there is no such job."),
        (status = 409, description = "`result_not_ready`: the job has not succeeded."),
    )
)]
pub(crate) async fn get_result(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
) -> Answer<Response> {
    let stored = app.jobs.stored_rows(&caller, id).await?;
    json(&app, stored.bytes_to_read(), move |out| {
        let full = FullResult::new(&stored.result, stored.layout(), &stored, ROWS_IN_A_RESULT);
        Ok(serde_json::to_writer(out, &full))
    })
    .await
}

/// Page through rows
#[utoipa::path(
    get, path = "/diffs/{id}/rows", tag = "rows",
    description = "All stored rows of one kind. A late page costs what the first does.",
    params(
        ("id" = Uuid, Path, description = "The job's id."),
        ("kind" = RowKind, Query, description = "Which rows."),
        ("column" = Option<String>, Query,
            description = "With `kind=changed`: only rows in which this column changed. Both counts are then the column's."),
        ("page_size" = Option<u32>, Query, description = "100 by default, and at most 1,000."),
        ("cursor" = Option<String>, Query, description = "The last page's `next_cursor`."),
    ),
    responses(
        (status = 200, description = "A page of rows.", body = RowPage),
        (status = 404, description = "`not_found`: there is no such job."),
        (status = 409, description = "`result_not_ready`: the job has not succeeded."),
        (status = 422, description = "`invalid_request` or `column_not_found`: a parameter is wrong."),
    )
)]
pub(crate) async fn get_rows(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Response> {
    let query = Query::new(query, &["kind", "column", "page_size", "cursor"])?;
    let (wanted, size) = (Wanted::of(&query)?, query.page_size()?);
    let stored = app.jobs.stored_rows(&caller, id).await?;
    let rows @ Selection { kind, column } = wanted.among(&stored)?;

    // A cursor is an offset, behind the name of the list that it is good for.
    let list = format!("{}{}-", kind as u8, column.map(|at| format!(".{at}")).unwrap_or_default());
    let offset = match query.optional::<String>("cursor")? {
        Some(cursor) => cursor.strip_prefix(&list).and_then(|it| it.parse().ok()),
        None => Some(0),
    };
    let offset: u64 = offset.ok_or_else(foreign_cursor)?;

    json(&app, stored.bytes_for_a_page(size), move |out| {
        let items = stored.page(rows, offset, size)?;
        let (total_count, stored_count) = (stored.total_count(rows), stored.stored_count(rows));
        let next = offset.saturating_add(items.len() as u64);
        let next_cursor = (next < stored_count).then(|| format!("{list}{next}"));
        let truncated = stored_count < total_count;
        let page =
            RowPage { kind: wanted.kind, items, next_cursor, total_count, stored_count, truncated };
        Ok(serde_json::to_writer(out, &page))
    })
    .await
}

/// Export rows
///
/// All stored rows of one kind, streamed, with no cell cut. Removed and added rows have their
/// side's columns. Changed rows have `row_a`, `row_b` and `changed_columns`, then A's columns as
/// `a_NAME` and B's as `b_NAME`.
///
/// A job stores only `limit` rows of each kind. If that cut these rows, the file's name says so, as
/// in `changed-first-1000-of-61997.csv`.
#[utoipa::path(
    get, path = "/diffs/{id}/export", tag = "rows",
    params(
        ("id" = Uuid, Path, description = "The job's id."),
        ("kind" = RowKind, Query, description = "Which rows."),
        ("format" = Option<ExportFormat>, Query, description = "Default: `parquet`."),
        ("column" = Option<String>, Query,
            description = "With `kind=changed`: only rows in which this column changed. Both counts are then the column's."),
        ("complete" = Option<bool>, Query, description = "True refuses a file that `limit` has cut."),
        ("guard" = Option<bool>, Query,
            description = "False gives CSV with no `'` before formulas, for loading back. The other formats have none."),
    ),
    responses(
        (status = 200, description = "The file.", content(
            ("application/vnd.apache.parquet"), (String = "text/csv"), (String = "application/jsonl"),
        ), headers(
            ("Diffgate-Total-Count" = u64, description = "The exact count of such rows."),
            ("Diffgate-Stored-Count" = u64, description = "Those of them that are in the file."),
        )),
        (status = 404, description = "`not_found`: there is no such job."),
        (status = 409, description = "`result_not_ready`: the job has not succeeded. `rows_truncated`: the file would not be `complete`."),
        (status = 422, description = "`invalid_request` or `column_not_found`: a parameter is wrong."),
    )
)]
pub(crate) async fn export_rows(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Response> {
    let query = Query::new(query, &["kind", "format", "column", "complete", "guard"])?;
    let (wanted, complete, guard) =
        (Wanted::of(&query)?, query.flag("complete")?, query.flag("guard")?);
    let format = query.optional("format")?.unwrap_or(ExportFormat::Parquet);
    let (extension, content_type) = match format {
        ExportFormat::Parquet => ("parquet", "application/vnd.apache.parquet"),
        ExportFormat::Csv => ("csv", "text/csv; charset=utf-8"),
        ExportFormat::Jsonl => ("jsonl", "application/jsonl"),
    };
    let stored = app.jobs.stored_rows(&caller, id).await?;
    let rows = wanted.among(&stored)?;
    let (total, kept, kind) =
        (stored.total_count(rows), stored.stored_count(rows), rows.kind.name());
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
    let export = Export { rows, format, guard: guard.unwrap_or(true) };
    let file = streamed(&app, stored.bytes_to_export(&export), content_type, move |out| {
        Ok(stored.export(export, out)?)
    })
    .await?;
    let headers = [
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.{extension}\"")),
        (TOTAL_COUNT, total.to_string()),
        (STORED_COUNT, kept.to_string()),
    ];
    Ok((headers, file).into_response())
}

async fn json(
    app: &App,
    bytes: usize,
    write: impl FnOnce(&mut dyn std::io::Write) -> Result<serde_json::Result<()>, Problem>
    + Send
    + 'static,
) -> Answer<Response> {
    let failed = |error: serde_json::Error| Code::Internal.problem(error.to_string());
    streamed(app, bytes, "application/json", move |out| write(out)?.map_err(failed)).await
}

/// The rows that a query asks for.
struct Wanted {
    kind: RowKind,
    column: Option<String>,
}

impl Wanted {
    fn of(query: &Query) -> Result<Wanted, Problem> {
        let missing = || invalid("kind", "give `only_in_a`, `only_in_b` or `changed`");
        let (kind, column) =
            (query.optional("kind")?.ok_or_else(missing)?, query.optional("column")?);
        match (kind, &column) {
            (RowKind::Changed, _) | (_, None) => Ok(Wanted { kind, column }),
            _ => Err(invalid("column", "goes only with `kind=changed`")),
        }
    }

    fn among(&self, stored: &StoredRows) -> Result<Selection, Problem> {
        let column = self.column.as_ref().map(|name| stored.compared_column(name)).transpose()?;
        Ok(Selection { kind: self.kind.into(), column })
    }
}

impl From<RowKind> for Kind {
    fn from(kind: RowKind) -> Kind {
        match kind {
            RowKind::OnlyInA => Kind::OnlyInA,
            RowKind::OnlyInB => Kind::OnlyInB,
            RowKind::Changed => Kind::Changed,
        }
    }
}
