//! From an argument to the fields of its side. A path that exists wins over any other reading.

use std::path::Path;

use anyhow::{Result, bail};
use diffgate_files::looks_like_files;
use serde_json::{Map, Value};

use crate::alone::{Alone, Named};
use crate::duckdb_file;
use crate::remote::Remote;

pub type Fields = Map<String, Value>;

/// `side` has what `--request` says of it.
pub fn here(alone: &Alone, text: &str, side: &mut Fields) -> Result<()> {
    let is_local_table = |table: &str| Path::new(table).exists();
    let (text, version) = with_a_version(text, alone.in_a_named_source(text), is_local_table);
    side.extend(version);
    match alone.in_a_named_source(text) {
        Some((field, name, "")) if duckdb_file::split(text).is_some() => {
            if !side.contains_key("table") && !side.contains_key("query") {
                let connection = alone.differ.connections.get(name).map_err(anyhow::Error::msg)?;
                let table = duckdb_file::only_table(connection, text, &alone.next_watch())?;
                side.insert("table".into(), table.into());
            }
            side.insert(field.into(), name.into());
        }
        Some(named) => side.extend(fields_of(named)),
        None => drop(side.insert("path".into(), text.into())),
    }
    Ok(())
}

pub fn on_a_server(remote: &mut Remote, text: &str, side: &mut Fields) -> Result<()> {
    if duckdb_file::split(text).is_some() {
        bail!("{text}: a server reads DuckDB only through its own connections. Leave --server out");
    }
    let (text, version) =
        with_a_version(text, remote.in_a_named_source(text), |_| !looks_like_files(text));
    side.extend(version);
    match remote.in_a_named_source(text) {
        Some(named) => side.extend(fields_of(named)),
        None => {
            let (field, value) = remote.place(text)?;
            side.insert(field.into(), value);
        }
    }
    Ok(())
}

fn fields_of((field, name, table): Named) -> [(String, Value); 2] {
    [(field.into(), name.into()), ("table".into(), table.into())]
}

/// The text before any `@VERSION`, and the field for that. `is_a_table` is asked of a path that is no URL.
fn with_a_version<'t>(
    text: &'t str,
    named: Option<Named>,
    is_a_table: impl Fn(&str) -> bool,
) -> (&'t str, Option<(String, Value)>) {
    let is_a_version = |(table, version): &(&str, &str)| match named {
        Some((field, ..)) => field == "catalog",
        // The `@` of an Azure address has a path after it, and that of a file's name has an extension.
        None if table.contains("://") => !version.contains('/') && !looks_like_files(text),
        None => !Path::new(text).exists() && is_a_table(table),
    };
    match text.rsplit_once('@').filter(is_a_version) {
        Some((table, it)) => {
            (table, Some((if is_a_time(it) { "as_of" } else { "version" }.into(), it.into())))
        }
        None => (text, None),
    }
}

/// Whether it starts as `2026-12-24T` does. A day alone may be a tag.
fn is_a_time(version: &str) -> bool {
    version.starts_with(|it: char| it.is_ascii_digit())
        && version.get(10..11) == Some("T")
        && version.contains(':')
}
