//! The text of SQL and dbt models. It reads no table, and knows no connection.
//!
//! - A [`Model`] is a query split into its CTEs, under one warehouse's [`Syntax`].
//! - [`changes`] pairs the CTEs of two versions, and gives each its [`Change`].
//! - [`Dbt`] renders Jinja by running dbt itself.
//! - A [`Manifest`] is a whole dbt project, and two of them give a [`NodePair`] for each model.

mod dbt;
mod manifest;
mod scanner;

pub use dbt::{Dbt, DbtConfig};
pub use manifest::{
    Build, Edits, Manifest, ManifestHeader, ModelChange, Node, NodePair, RunResults,
};
pub use scanner::{Change, Cte, CtePair, Model, Syntax, changes, changes_under};
