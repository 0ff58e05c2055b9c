//! The text of SQL and dbt models. It reads no table, and knows no connection.
//!
//! - A [`Model`] is a query split into its CTEs, under one warehouse's [`Syntax`].
//! - [`changes`] pairs the CTEs of two versions, and gives each its [`Change`].
//! - [`Dbt`] renders Jinja by running dbt itself.

mod dbt;
mod scanner;

pub use dbt::{Dbt, DbtConfig};
pub use scanner::{Change, Cte, CtePair, Model, Syntax, changes};
