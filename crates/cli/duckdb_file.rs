//! A local DuckDB file as a side, which gets a connection of its own.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use diffgate_diff::Problem;
use diffgate_support::Watch;
use diffgate_warehouses::{Connection, ConnectionConfig, SchemaName};
use serde_json::json;

/// Of `FILE` or `FILE:REST`, both parts, if that file is DuckDB's.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let parts = if Path::new(text).exists() { (text, "") } else { text.rsplit_once(':')? };
    let mut head = [0; 12];
    // Reading from a pipe would take what the job needs.
    let file = Some(Path::new(parts.0)).filter(|it| it.is_file())?;
    std::fs::File::open(file).ok()?.read_exact(&mut head).ok()?;
    head.ends_with(b"DUCK").then_some(parts)
}

/// Adds a connection for each such file among the `arguments`, and gives their names by file.
pub fn connect(
    arguments: &[&str],
    connections: &mut BTreeMap<String, ConnectionConfig>,
) -> Result<BTreeMap<String, String>> {
    let mut names = BTreeMap::new();
    for (file, _) in arguments.iter().filter_map(|it| split(it)) {
        if !names.contains_key(file) {
            let mut name = file.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            while connections.contains_key(&name) {
                name.push('_');
            }
            let config = json!({"kind": "duckdb", "path": file, "allow_sql": true});
            connections.insert(name.clone(), serde_json::from_value(config)?);
            names.insert(file.to_owned(), name);
        }
    }
    Ok(names)
}

/// Quoted, as a side names it.
pub fn only_table(connection: &Connection, file: &str, watch: &Watch) -> Result<String> {
    let schema = SchemaName::default();
    match &connection.tables(&schema, watch).map_err(Problem::in_full)?[..] {
        [only] => Ok(schema.qualify(connection, only)),
        tables => bail!("{file} has the tables {tables:?}. Name one, as in {file}:TABLE"),
    }
}
