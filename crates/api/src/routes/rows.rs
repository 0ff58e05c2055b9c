//! The stored rows of a job: with the result, in pages, or by their key.

use axum::Extension;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use diffgate_diff::request::RowKind;
use diffgate_diff::result::{FullResult, RowItem};
use diffgate_diff::{Code, Problem};
use diffgate_engine::Kind;
use diffgate_jobs::{Lookup, Selection, StoredRows};
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::{Answer, streamed};
use crate::params::{JobId, Query, foreign_cursor, invalid};
use crate::{App, Who};

pub(crate) const ROWS_IN_A_RESULT: u64 = 1000;

/// A page of stored rows, in A's order (`only_in_b`: in B's). Excused rows come after the others.
#[derive(Serialize, ToSchema)]
pub(crate) struct RowPage {
    pub kind: RowKind,
    pub items: Vec<RowItem>,
    /// Only null ends the list: a page of long cells can be short.
    pub next_cursor: Option<String>,
    /// The exact count.
    pub total_count: u64,
    /// The rows on all pages.
    pub stored_count: u64,
    /// Whether the job's `limit` left some out.
    pub truncated: bool,
}

/// What has become of one key.
#[derive(Serialize, ToSchema)]
pub(crate) struct FoundRow {
    state: KeyState,
    /// Null unless the state is a kind of row. Of a repeated key, the first that is stored.
    item: Option<RowItem>,
}

/// A kind of row; `unchanged_or_absent`; or `not_stored`, where the job did not store all differing
/// rows, and so cannot tell.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum KeyState {
    OnlyInA,
    OnlyInB,
    Changed,
    UnchangedOrAbsent,
    NotStored,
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
    let place = wanted.place(&stored, query.optional("cursor")?)?;
    json(&app, stored.bytes_for_a_page(size), move |out| {
        Ok(serde_json::to_writer(out, &place.page(&stored, size)?))
    })
    .await
}

/// Look up a key
///
/// A value is read as the key's column was: `7` finds `7.0` in a column of numbers, but not in one
/// of text. An empty one finds NULL. The key is never logged.
#[utoipa::path(
    get, path = "/diffs/{id}/rows/find", tag = "rows",
    params(
        ("id" = Uuid, Path, description = "The job's id."),
        ("key" = Vec<String>, Query, description = "Once for each column of the result's `keys.columns`, in that order."),
    ),
    responses(
        (status = 200, description = "What has become of the key.", body = FoundRow),
        (status = 404, description = "`not_found`: there is no such job."),
        (status = 409, description = "`result_not_ready`: the job has not succeeded."),
        (status = 422, description = "`invalid_request`: a parameter is wrong, the job has no key, or its key is redacted."),
    )
)]
pub(crate) async fn find_row(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Response> {
    let key: Vec<String> = Query::new(query, &["key"])?.all("key")?;
    let stored = app.jobs.stored_rows(&caller, id).await?;
    stored.check_lookup(key.len())?;
    json(&app, stored.bytes_to_find(), move |out| {
        let (state, item) = match stored.find(&key)? {
            Lookup::Found(Kind::OnlyInA, item) => (KeyState::OnlyInA, Some(*item)),
            Lookup::Found(Kind::OnlyInB, item) => (KeyState::OnlyInB, Some(*item)),
            Lookup::Found(Kind::Changed, item) => (KeyState::Changed, Some(*item)),
            Lookup::UnchangedOrAbsent => (KeyState::UnchangedOrAbsent, None),
            Lookup::NotStored => (KeyState::NotStored, None),
        };
        Ok(serde_json::to_writer(out, &FoundRow { state, item }))
    })
    .await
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

/// The rows that a caller asks for.
pub(crate) struct Wanted {
    kind: RowKind,
    column: Option<String>,
}

/// Where a page starts. A cursor is an offset, behind the name of the list that it is good for.
pub(crate) struct Place {
    kind: RowKind,
    rows: Selection,
    list: String,
    pub offset: u64,
}

impl Wanted {
    pub fn of(query: &Query) -> Result<Wanted, Problem> {
        let missing = || invalid("kind", "give `only_in_a`, `only_in_b` or `changed`");
        Wanted::new(query.optional("kind")?.ok_or_else(missing)?, query.optional("column")?)
    }

    pub fn new(kind: RowKind, column: Option<String>) -> Result<Wanted, Problem> {
        match (kind, &column) {
            (RowKind::Changed, _) | (_, None) => Ok(Wanted { kind, column }),
            _ => Err(invalid("column", "goes only with `kind=changed`")),
        }
    }

    pub fn among(&self, stored: &StoredRows) -> Result<Selection, Problem> {
        let column = self.column.as_ref().map(|name| stored.compared_column(name)).transpose()?;
        Ok(Selection { kind: self.kind.into(), column })
    }

    pub fn place(&self, stored: &StoredRows, cursor: Option<String>) -> Result<Place, Problem> {
        let rows @ Selection { kind, column } = self.among(stored)?;
        let list =
            format!("{}{}-", kind as u8, column.map(|at| format!(".{at}")).unwrap_or_default());
        let offset = cursor.map_or(Some(0), |it| it.strip_prefix(&list)?.parse().ok());
        Ok(Place { kind: self.kind, rows, list, offset: offset.ok_or_else(foreign_cursor)? })
    }
}

impl Place {
    pub fn page(&self, stored: &StoredRows, size: u64) -> Result<RowPage, Problem> {
        let Place { kind, rows, ref list, offset } = *self;
        let items = stored.page(rows, offset, size)?;
        let (total_count, stored_count) = (stored.total_count(rows), stored.stored_count(rows));
        let next = offset.saturating_add(items.len() as u64);
        let next_cursor = (next < stored_count).then(|| format!("{list}{next}"));
        let truncated = stored_count < total_count;
        Ok(RowPage { kind, items, next_cursor, total_count, stored_count, truncated })
    }
}
