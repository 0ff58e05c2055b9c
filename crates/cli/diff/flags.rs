//! The flags of `diffgate diff`, which only spell out a request.

use std::path::Path;

use anyhow::{Context, Result, bail};
use diffgate_diff::DiffRequest;
use serde_json::{Map, Number, Value, json};

use crate::alone::{self, Alone};
use crate::report_file::ReportFiles;

const ROWS_IN_A_TABLE: u64 = 20;

#[derive(clap::Args)]
pub struct Flags {
    /// The earlier or expected side: a file, a folder or a glob, local or under a configured store, or CONNECTION:TABLE.
    /// A Delta or Iceberg table, also as CATALOG:TABLE, may end in @VERSION
    a: Option<String>,
    /// The later or actual side. A side that --diff-db or --request gives is left out here
    b: Option<String>,
    /// In place of B, a table on a configured connection
    #[arg(long, value_name = "CONNECTION:TABLE", value_parser = database_table)]
    diff_db: Option<(String, String)>,
    /// Match rows by these key columns. `auto` finds them, unless a column has that name
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    on: Option<Vec<String>>,
    /// [default: join with --on, else set]
    #[arg(long, value_parser = ["set", "ordered", "join", "schema"])]
    mode: Option<String>,
    /// Numbers at most this far apart are the same
    #[arg(long, value_name = "NUMBER", value_parser = number)]
    tolerance: Option<Number>,
    /// So are numbers within this percentage of the larger one
    #[arg(long, value_name = "NUMBER", value_parser = number)]
    tolerance_pct: Option<Number>,
    /// So are dates and times this close
    #[arg(long, value_name = "NUMBER", value_parser = number)]
    time_tolerance_seconds: Option<Number>,
    /// Compare text without regard to letter case
    #[arg(long)]
    ignore_case: bool,
    /// Trim text, and count a run of white space as one space
    #[arg(long)]
    ignore_spaces: bool,
    /// Show these columns, but do not compare them
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore_columns: Option<Vec<String>>,
    /// Which differences to allow, such as '{"fail": {"only_in_b": "any"}}' [default: none]
    #[arg(long, value_name = "JSON", value_parser = alone::json)]
    gate: Option<Value>,
    /// Rows to print of each kind; 0 is all [default: 20, or 1000 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Any other fields of a request, such as '{"b": {"exclude": ["loaded_at"]}}', or @FILE
    #[arg(long, value_name = "JSON")]
    request: Option<String>,
    #[command(flatten)]
    pub reports: ReportFiles,
    #[command(flatten)]
    pub alone: alone::Flags,
}

impl Flags {
    pub fn on_is_auto(&self) -> bool {
        self.on.as_ref().is_some_and(|names| names == &["auto"])
    }

    pub fn request(&self, alone: &Alone) -> Result<DiffRequest> {
        let mut request = alone::request_fields(&self.request)?;
        self.place_sides(alone, &mut request)?;
        let given = [
            ("on", if self.on_is_auto() { json!("auto") } else { json!(self.on) }),
            ("mode", json!(self.mode)),
            ("tolerance", json!(self.tolerance)),
            ("tolerance_pct", json!(self.tolerance_pct)),
            ("time_tolerance_seconds", json!(self.time_tolerance_seconds)),
            ("ignore_case", json!(self.ignore_case.then_some(true))),
            ("ignore_spaces", json!(self.ignore_spaces.then_some(true))),
            ("ignore_columns", json!(self.ignore_columns)),
            ("gate", json!(self.gate)),
            ("limit", json!(self.limit)),
        ];
        request.extend(
            given.into_iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name.into(), it)),
        );
        if !self.alone.json {
            request.entry("limit").or_insert(json!(ROWS_IN_A_TABLE));
        }
        let request = DiffRequest::parse(&serde_json::to_vec(&request)?)?;
        alone::check(&request)?;
        Ok(request)
    }

    /// The paths go, in order, to the sides that are on no connection.
    fn place_sides(&self, alone: &Alone, request: &mut Map<String, Value>) -> Result<()> {
        let mut paths = self.a.iter().chain(&self.b);
        for (name, database) in [("a", &None), ("b", &self.diff_db)] {
            let side = request.entry(name).or_insert(json!({})).as_object_mut();
            let side = side.filter(|side| !side.contains_key("path"));
            let side = side
                .with_context(|| format!("--request: `{name}` must be an object with no `path`"))?;
            match (
                database,
                ["connection", "catalog", "track"].iter().any(|it| side.contains_key(*it)),
            ) {
                (Some(_), true) => bail!("--diff-db and --request both give side B. Keep one"),
                (Some((connection, table)), false) => side.extend([
                    ("connection".into(), json!(connection)),
                    ("table".into(), json!(table)),
                ]),
                (None, true) => {}
                (None, false) => {
                    let path = paths.next().context("give two paths, or one and --diff-db")?;
                    side.extend(source(alone, path));
                }
            }
        }
        match paths.next() {
            Some(path) => bail!("{path} would be a third side. Leave it out"),
            None => Ok(()),
        }
    }
}

/// The fields of the side that an argument names. A path that exists wins over any other reading.
fn source(alone: &Alone, text: &str) -> Vec<(String, Value)> {
    let fields = |(text, version): (&str, Option<&str>)| {
        let named = match alone.in_a_named_source(text) {
            Some((field, name, table)) => vec![(field, name), ("table", table)],
            None => vec![("path", text)],
        };
        let version = version.map(|it| (if is_a_time(it) { "as_of" } else { "version" }, it));
        named
            .into_iter()
            .chain(version)
            .map(|(field, value)| (field.into(), json!(value)))
            .collect()
    };
    let is_a_version = |(table, version): &(&str, &str)| match alone.in_a_named_source(text) {
        Some((field, ..)) => field == "catalog",
        // The `@` of an Azure address has a path after it, and that of a file's name has an extension.
        None if table.contains("://") => {
            !version.contains('/')
                && !alone.differ.stores.locate(text).is_ok_and(|it| it.looks_like_files())
        }
        None => !Path::new(text).exists() && Path::new(table).exists(),
    };
    fields(
        text.rsplit_once('@')
            .filter(is_a_version)
            .map_or((text, None), |(table, version)| (table, Some(version))),
    )
}

/// Whether it starts as `2026-12-24T` does. A day alone may be a tag.
fn is_a_time(version: &str) -> bool {
    version.starts_with(|it: char| it.is_ascii_digit())
        && version.get(10..11) == Some("T")
        && version.contains(':')
}

fn database_table(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once(':')
        .ok_or("give a connection and a table, as in warehouse:public.orders")?;
    Ok((parts.0.into(), parts.1.into()))
}

fn number(text: &str) -> Result<Number, &'static str> {
    let with_a_digit_first =
        if text.starts_with('.') { format!("0{text}") } else { text.to_owned() };
    with_a_digit_first.parse().map_err(|_| "give a number such as 0.01")
}
