//! What only the dashboard asks for. It ships with the server, so these routes are no part of the
//! API and may change in any release. They take keys as all others do.

use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::routing::get;
use axum::{Extension, Json, Router};
use diffgate_diff::report::RowTable;
use diffgate_diff::result::RowItem;
use diffgate_diff::{Code, Problem};
use diffgate_engine::Kind;
use diffgate_files::{Holds, Location, Workspace};
use diffgate_jobs::{Access, Caller, Lookup, StoredRows, blocking};
use diffgate_support::{Resources, Watch};
use diffgate_warehouses::SchemaName;
use serde::Serialize;
use serde_json::{Value, json};

use crate::access::must_submit;
use crate::answer::Answer;
use crate::params::{JobId, Query, invalid};
use crate::routes::rows::{RowPage, Wanted};
use crate::{App, Who};

const MOST_CHOICES: usize = 1000;
const LONGEST_LISTING: Duration = Duration::from_mins(1);

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/dashboard/caller", get(caller))
        .route("/dashboard/choices", get(choices))
        .route("/dashboard/jobs/{id}/rights", get(rights))
        .route("/dashboard/diffs/{id}/rows", get(rows))
        .route("/dashboard/diffs/{id}/find", get(find))
}

async fn caller(Extension(caller): Who) -> Json<Value> {
    Json(json!({"name": caller.name, "may_submit": caller.access > Access::Read}))
}

/// What the caller may do to a job or a suite.
async fn rights(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
) -> Answer<Json<Value>> {
    Ok(Json(json!({"may_cancel": app.jobs.may_cancel(&caller, id).await?})))
}

/// As `GET /diffs/{id}/rows`, with the report's table in place of the items.
async fn rows(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Json<Value>> {
    let query = Query::new(query, &["kind", "column", "page_size", "cursor"])?;
    let (wanted, size, column) =
        (Wanted::of(&query)?, query.page_size()?, query.optional::<String>("column")?);
    let stored = app.jobs.stored_rows(&caller, id).await?;
    let place = wanted.place(&stored, query.optional("cursor")?)?;
    let room = app.reserve(3 * stored.bytes_for_a_page(size)).await?;
    Ok(Json(
        blocking(move || {
            let _room = room;
            let RowPage { kind, items, next_cursor, total_count, stored_count, truncated } =
                place.page(&stored, size)?;
            Ok(json!({
                "html": table(&stored, kind.into(), &items, column.as_deref()),
                "rows_before": place.offset, "rows": items.len(), "next_cursor": next_cursor,
                "total_count": total_count, "stored_count": stored_count, "truncated": truncated,
            }))
        })
        .await?,
    ))
}

/// As `GET /diffs/{id}/rows/find`, with the report's table in place of the item.
async fn find(
    State(app): State<App>,
    Extension(caller): Who,
    JobId(id): JobId,
    RawQuery(query): RawQuery,
) -> Answer<Json<Value>> {
    let key: Vec<String> = Query::new(query, &["key"])?.all("key")?;
    let stored = app.jobs.stored_rows(&caller, id).await?;
    stored.check_lookup(key.len())?;
    let room = app.reserve(stored.bytes_to_find()).await?;
    Ok(Json(
        blocking(move || {
            let _room = room;
            Ok(match stored.find(&key)? {
                Lookup::Found(kind, item) => {
                    json!({"state": kind.name(), "html": table(&stored, kind, &[*item], None)})
                }
                Lookup::UnchangedOrAbsent => json!({"state": "unchanged_or_absent"}),
                Lookup::NotStored => json!({"state": "not_stored"}),
            })
        })
        .await?,
    ))
}

fn table(stored: &StoredRows, kind: Kind, rows: &[RowItem], first: Option<&str>) -> String {
    RowTable { result: &stored.result, layout: stored.layout(), kind, rows, first }
        .html()
        .into_string()
}

/// Something that a side may name.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    /// A folder's ends with a slash.
    Path(String),
    Table(String),
}

/// What lies in a folder or a workbook at `path`, in an `upload`, or in the `schema` of a `connection` or a `catalog`.
async fn choices(
    State(app): State<App>,
    Extension(caller): Who,
    RawQuery(query): RawQuery,
) -> Answer<Json<Value>> {
    // A suite would show the same names, and only such a key may start one.
    must_submit(&caller)?;
    let query = Query::new(query, &["path", "upload", "connection", "catalog", "schema"])?;
    let upload = match query.optional("upload")? {
        Some(id) => Some(app.jobs.locate_upload(&caller, id).await?),
        None => None,
    };
    let differ = app.jobs.differ();
    let resources = Resources {
        watch: Default::default(),
        memory: differ.memory.account(),
        spill: differ.spill.clone(),
    };
    let _stop = StopOnDrop(resources.watch.clone());
    let listed = tokio::time::timeout(
        LONGEST_LISTING,
        blocking(move || list(&app, &caller, &query, upload, resources)),
    );
    let mut items =
        listed.await.map_err(|_| Code::Timeout.problem("the listing took over a minute"))??;
    let is_cut = items.len() > MOST_CHOICES;
    items.truncate(MOST_CHOICES);
    Ok(Json(json!({"items": items, "truncated": is_cut})))
}

fn list(
    app: &App,
    caller: &Caller,
    query: &Query,
    upload: Option<Location>,
    resources: Resources,
) -> Result<Vec<Choice>, Problem> {
    let (differ, schema) =
        (app.jobs.differ(), query.optional::<String>("schema")?.filter(|it| !it.is_empty()));
    let sorted = |mut names: Vec<String>, qualified: &dyn Fn(&str) -> String| {
        names.sort();
        Ok(names.iter().map(|name| Choice::Table(qualified(name))).collect())
    };
    if let Some(name) = query.optional::<String>("connection")? {
        caller.must_hold(&name)?;
        let connection = differ.connections.get(&name).map_err(|why| invalid("connection", why))?;
        let schema = schema.map(|it| SchemaName::new(connection, &it)).transpose();
        let schema = schema.map_err(|why| invalid("schema", why))?.unwrap_or_default();
        let names = connection.tables(&schema, &resources.watch).map_err(Problem::in_full)?;
        return sorted(names, &|name| schema.qualify(connection, name));
    } else if let Some(name) = query.optional::<String>("catalog")? {
        caller.must_hold(&name)?;
        let catalog = differ.catalogs.get(&name).map_err(|why| invalid("catalog", why))?;
        let namespace = schema.ok_or_else(|| invalid("schema", "name a namespace"))?;
        let names = catalog.tables(&namespace, &resources.watch).map_err(Problem::in_full)?;
        return sorted(names, &|name| format!("{namespace}.{name}"));
    }
    let path = query.optional::<String>("path")?.filter(|it| !it.is_empty()).unwrap_or(".".into());
    let location = upload.map_or_else(|| differ.stores.locate(&path), Ok)?;
    location.stores.iter().try_for_each(|name| caller.must_hold(name))?;
    let entries = location.entries(&Workspace::new(resources)).map_err(Problem::in_full)?;
    let mut choices = Vec::from_iter(entries.into_iter().filter_map(|entry| match entry.holds {
        Holds::Path(path) => Some(Choice::Path(path.trim_start_matches("./").to_owned())),
        Holds::Table => Some(Choice::Table(entry.name)),
        Holds::Uploads(_) | Holds::Nothing(_) => None,
    }));
    // Sheets keep their order.
    choices.sort_by_cached_key(|choice| {
        if let Choice::Path(path) = choice { Some(path.clone()) } else { None }
    });
    Ok(choices)
}

/// A listing ends with the call that wanted it.
struct StopOnDrop(std::sync::Arc<Watch>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
