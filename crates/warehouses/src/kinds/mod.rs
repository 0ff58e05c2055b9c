//! The kinds of warehouse. A new one is a module here, and a line in the list.

mod adbc;
mod bigquery;
mod databricks;
mod duckdb;
mod mysql;
mod postgres;
mod snowflake;
mod trino;

use std::path::Path;

pub use snowflake::SNOWFLAKE_SWITCH;

use crate::session::Connector;
use crate::settings::Settings;
use crate::sql::Dialect;

pub(crate) struct Kind {
    pub name: &'static str,
    pub dialect: &'static Dialect,
    /// Also given the folder that it may spill to.
    pub configure: fn(&mut Settings, &Path) -> Configured,
}

type Configured = Result<Box<dyn Connector>, String>;

static KINDS: [Kind; 8] = [
    postgres::KIND,
    mysql::KIND,
    duckdb::KIND,
    trino::KIND,
    snowflake::KIND,
    bigquery::KIND,
    databricks::KIND,
    adbc::KIND,
];

pub(crate) fn named(name: &str) -> Result<&'static Kind, String> {
    KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| {
        format!("`kind` must be one of {}", KINDS.each_ref().map(|kind| kind.name).join(", "))
    })
}
