//! A request's side as a source that can be opened.

use std::collections::HashSet;
use std::sync::Arc;

use diffgate_engine::{self as engine, Notation};
use diffgate_files::{Catalog, Commit, Location, Uploads};
use serde_json::Value as Json;

use super::excuses::instant;
use super::{Checked, Faults, Rejected, track};
use crate::request::*;
use crate::source::{Files, InACatalog, Inline, PlannedSide, Shape, Source, TrackRun};
use crate::{Code, Differ, Problem};

/// A list for `in` is parsed into a tree of values, many times its own size.
const LONGEST_VALUE: usize = 1 << 20;

const NO_PATH: &str = "must have 1 to 4,096 bytes, none of them NUL";

/// The ways in which a request may give one side.
pub(super) struct Forms<'r> {
    pub name: &'static str,
    pub whole: &'r Option<Side>,
    pub path: &'r Option<String>,
    pub table: &'r Option<String>,
    pub database: &'r Option<DatabaseTable>,
}

pub(super) fn check(
    differ: &Differ,
    Forms { name, whole, path, table, database }: Forms,
    is_rendered: bool,
    faults: &mut Faults,
) -> Checked<PlannedSide> {
    let mut at = format!("/{name}");
    let mut path_at = format!("{at}/path");
    let side = match (whole, path, table, database) {
        (Some(side), None, None, None) => side,
        (None, Some(_), _, None) => {
            path_at = format!("/path_{name}");
            &Side { path: path.clone(), table: table.clone(), ..Side::default() }
        }
        (None, None, None, Some(DatabaseTable { connection, table })) => {
            at += "_db";
            &Side {
                connection: Some(connection.clone()),
                table: Some(table.clone()),
                ..Side::default()
            }
        }
        (None, None, _, None) => {
            return Err(
                faults.reject(at, format!("this side is missing. Give `{name}` or `path_{name}`"))
            );
        }
        _ => {
            let other = match database {
                Some(_) => format!("`{name}_db`"),
                None => format!("`path_{name}` or `table_{name}`"),
            };
            return Err(faults.reject(at, format!("{other} gives this side too. Keep one form")));
        }
    };
    let (shape, options) = (shape(side, &at, faults), super::read::check(side, &at, faults));
    let misplaced = [
        (side.connection.is_none() && side.query.is_some(), "`query` needs a `connection`"),
        (side.connection.is_none() && side.order_by.is_some(), "`order_by` needs a `connection`"),
        (side.query.is_none() && side.cte.is_some(), "`cte` needs a `query`"),
        (side.version.is_some() && side.as_of.is_some(), "give `version` or `as_of`, not both"),
        (
            (side.version.is_some() || side.as_of.is_some())
                && side.path.is_none()
                && side.catalog.is_none(),
            "`version` and `as_of` need a `path` or a `catalog`",
        ),
        (side.track.is_some() != side.run.is_some(), "give `track` and `run` together"),
    ];
    if let Some((_, why)) = misplaced.iter().find(|(is_wrong, _)| *is_wrong) {
        return Err(faults.reject(at, *why));
    }

    let commit = commit(side).map_err(|why| faults.reject(format!("{at}/as_of"), why))?;
    let source: Box<dyn Source> = match (&side.path, &side.connection, &side.columns, &side.rows) {
        (None, None, None, None)
            if side.upload.is_some() && side.catalog.is_none() && side.track.is_none() =>
        {
            let uploads = side.upload.clone().ok_or(Rejected::AtFault)?;
            let location = differ.locate_uploads(uploads, &at).map_err(Rejected::NotAllowed)?;
            Box::new(Files { location, options, commit })
        }
        _ if side.upload.is_some() => {
            return Err(faults.reject(at, "an `upload` goes with no other source"));
        }
        (None, None, None, None) if side.catalog.is_some() && side.track.is_none() => {
            let table = side.table.clone().filter(|it| is_a_table_of_a_catalog(it));
            let table = table
                .ok_or_else(|| faults.reject(format!("{at}/table"), "must be NAMESPACE.TABLE"))?;
            let catalog = differ
                .catalog(side.catalog.as_deref().unwrap_or_default(), &at)
                .map_err(Rejected::NotAllowed)?;
            Box::new(InACatalog { catalog, table, commit })
        }
        _ if side.catalog.is_some() => {
            return Err(
                faults.reject(at, "a `catalog` goes with a `table`, and with no other source")
            );
        }
        (None, None, None, None) if side.track.is_some() => {
            let (track, run) = side.track.clone().zip(side.run).ok_or(Rejected::AtFault)?;
            track::check_name(&track).map_err(|why| faults.reject(at + "/track", why))?;
            Box::new(TrackRun { track, run, may_be_missing: false })
        }
        _ if side.track.is_some() => {
            return Err(faults
                .reject(at, "a `track` goes with no `path`, `connection`, `columns` or `rows`"));
        }
        (Some(path), None, None, None) if !is_a_path(path) => {
            return Err(faults.reject(path_at, NO_PATH));
        }
        (Some(path), None, None, None) => {
            let location = differ.locate(path, &path_at).map_err(Rejected::NotAllowed)?;
            Box::new(Files { location, options, commit })
        }
        (None, Some(name), None, None) => {
            Box::new(super::connection::check(differ, name, side, is_rendered, &at, faults)?)
        }
        (None, None, Some(columns), Some(rows)) => {
            let inline = Inline::new(columns, rows);
            Box::new(inline.map_err(|it| faults.reject(at + &it.pointer, it.detail))?)
        }
        _ => {
            return Err(faults.reject(
                at,
                "give one of a `path`, an `upload`, a `connection`, a `catalog`, a `track`, or `columns` and `rows`",
            ));
        }
    };
    Ok(PlannedSide { source, shape })
}

fn commit(Side { version, as_of, .. }: &Side) -> Result<Commit, &'static str> {
    let named = version.as_ref().map(|version| match version {
        TableVersion::Number(number) => number.to_string(),
        TableVersion::Text(text) => text.clone(),
    });
    match (named, as_of) {
        (Some(name), _) => Ok(name
            .strip_prefix('-')
            .and_then(|it| it.parse().ok())
            .map_or(Commit::Named(name), Commit::Back)),
        (None, Some(time)) => {
            instant(time).map(Commit::AsOf).ok_or("must be a time such as 2026-12-24T06:00:00Z")
        }
        (None, None) => Ok(Commit::Newest),
    }
}

fn is_a_table_of_a_catalog(name: &str) -> bool {
    is_a_path(name) && name.contains('.') && name.split('.').all(|level| !level.is_empty())
}

impl Differ {
    /// For the side that stands `at` a place in the caller's body.
    pub fn catalog(&self, name: &str, at: &str) -> Result<Arc<Catalog>, Problem> {
        self.catalogs
            .get(name)
            .cloned()
            .map_err(|why| Code::UnknownConnection.of_field(format!("{at}/catalog"), why))
    }

    /// For the side that stands `at` a place in the caller's body.
    pub fn locate_uploads(&self, ids: UploadIds, at: &str) -> Result<Location, Problem> {
        let (uploads, at) = (Uploads::from(ids), format!("{at}/upload"));
        if !(1..=Uploads::MOST).contains(&uploads.ids().len()) {
            return Err(Problem::field(at, "a list must have 1 to 10,000 ids"));
        }
        let location = self.stores.locate_uploads(uploads);
        location.ok_or_else(|| Problem::field(at, "only a server has uploads. Give a path"))
    }

    /// For a path that stands `at` a place in the caller's body.
    pub fn locate(&self, path: &str, at: &str) -> Result<Location, Problem> {
        if !is_a_path(path) {
            return Err(Problem::field(at, NO_PATH));
        }
        self.stores
            .locate(path)
            .map_err(|error| Code::SourceNotAllowed.of_field(at, error.to_string()))
    }
}

fn is_a_path(text: &str) -> bool {
    (1..=4096).contains(&text.len()) && !text.contains('\0')
}

fn shape(side: &Side, at: &str, faults: &mut Faults) -> Shape {
    let exclude = side.exclude.clone().unwrap_or_default();
    match &side.select {
        Some(_) if !exclude.is_empty() => faults.add(at, "give `select` or `exclude`, not both"),
        Some(select) if select.is_empty() => {
            faults.add(format!("{at}/select"), "must name at least one column");
        }
        Some(select) if HashSet::<&String>::from_iter(select).len() < select.len() => {
            faults.add(format!("{at}/select"), "must name each column once");
        }
        _ => {}
    }
    let filter = side.filter.iter().flatten().enumerate().filter_map(|(index, given)| {
        condition(given).map_err(|why| faults.add(format!("{at}/filter/{index}/value"), why)).ok()
    });
    let read = side.read.as_ref();
    Shape {
        filter: filter.collect(),
        rereading: super::read::rereading(side, at, faults),
        select: side.select.clone(),
        exclude,
        rename: side.rename.clone().into_iter().flatten().collect(),
        notation: Notation {
            day_first: read.and_then(|read| read.day_first),
            decimal: read.and_then(|read| read.decimal).map(Into::into),
        },
    }
}

fn condition(given: &Condition) -> Result<engine::Condition, String> {
    let value = match given.value.as_ref().map(|value| value.get()) {
        Some(text) if text.len() > LONGEST_VALUE => return Err("must be at most 1 MiB".into()),
        Some(text) => serde_json::from_str(text).map_err(|error| error.to_string())?,
        None => Json::Null,
    };
    let values = match (given.op, value) {
        (Operator::IsNull | Operator::NotNull, Json::Null) => Vec::new(),
        (Operator::IsNull | Operator::NotNull, _) => {
            return Err("a NULL test takes no value".into());
        }
        (Operator::In | Operator::NotIn, Json::Array(values)) => values,
        (Operator::In, _) => return Err("`in` takes an array of values".into()),
        (Operator::NotIn, _) => return Err("`not_in` takes an array of values".into()),
        (_, value) => vec![value],
    };
    if values.iter().any(Json::is_null) {
        return Err("give a value. To test for NULL, use `is_null` or `not_null`".into());
    }
    if values.iter().any(|value| value.is_array() || value.is_object()) {
        return Err("a value must be a string, a number or a boolean. For several, use `in`".into());
    }
    Ok(engine::Condition { column: given.column.clone(), operator: given.op.into(), values })
}
