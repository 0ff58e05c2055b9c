//! The flags of `diffgate diff`, which only spell out a request.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Number, Value, json};

use super::export::ExportFiles;
use super::sides::Fields;
use crate::report_file::ReportFiles;
use crate::{alone, remote};

const ROWS_IN_A_TABLE: u64 = 20;
const ROWS_IN_JSON: u64 = 1000;

#[derive(clap::Args)]
pub struct Flags {
    /// The earlier or expected side: a file, a folder or a glob, local or under a configured store, CONNECTION:TABLE,
    /// or DUCKDB_FILE:TABLE. A Delta or Iceberg table, also as CATALOG:TABLE, may end in @VERSION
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
    pub exports: ExportFiles,
    #[command(flatten)]
    pub remote: remote::Flags,
    #[command(flatten)]
    pub alone: alone::Flags,
}

impl Flags {
    pub fn on_is_auto(&self) -> bool {
        self.on.as_ref().is_some_and(|names| names == &["auto"])
    }

    pub fn sides(&self) -> Vec<&str> {
        self.a.iter().chain(&self.b).map(String::as_str).collect()
    }

    /// With the most rows to print of each kind. `place` adds the fields of the side that an argument names.
    pub fn request(
        &self,
        place: impl FnMut(&str, &mut Fields) -> Result<()>,
    ) -> Result<(Value, u64)> {
        let mut request = alone::request_fields(&self.request)?;
        self.place_sides(place, &mut request)?;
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
        let usual = if self.alone.json { ROWS_IN_JSON } else { ROWS_IN_A_TABLE };
        let limit = request.entry("limit").or_insert(usual.into());
        let printed =
            Some(limit.as_u64().unwrap_or(usual)).filter(|&it| it > 0).unwrap_or(u64::MAX);
        if self.exports.are_wanted() {
            *limit = 0.into();
            let stores_none = request.get("store_rows").is_some_and(|it| it == false);
            ensure!(!stores_none, "--export needs the rows. Leave `store_rows` out");
        }
        Ok((request.into(), printed))
    }

    /// The arguments go, in order, to the sides that have no source yet.
    fn place_sides(
        &self,
        mut place: impl FnMut(&str, &mut Fields) -> Result<()>,
        request: &mut Fields,
    ) -> Result<()> {
        let mut paths = self.a.iter().chain(&self.b);
        for (name, database) in [("a", &None), ("b", &self.diff_db)] {
            let side = request.entry(name).or_insert(json!({})).as_object_mut();
            let side = side.filter(|side| !side.contains_key("path"));
            let side = side
                .with_context(|| format!("--request: `{name}` must be an object with no `path`"))?;
            match (
                database,
                ["connection", "catalog", "track", "upload", "rows"]
                    .iter()
                    .any(|it| side.contains_key(*it)),
            ) {
                (Some(_), true) => bail!("--diff-db and --request both give side B. Keep one"),
                (Some((connection, table)), false) => side.extend([
                    ("connection".into(), json!(connection)),
                    ("table".into(), json!(table)),
                ]),
                (None, true) => {}
                (None, false) => {
                    let path = paths.next().context("give two paths, or one and --diff-db")?;
                    place(path, side)?;
                }
            }
        }
        match paths.next() {
            Some(path) => bail!("{path} would be a third side. Leave it out"),
            None => Ok(()),
        }
    }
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
