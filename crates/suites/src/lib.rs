//! Many tables under one verdict: two schemas, two folders, or two states of a dbt project.
//!
//! - A [`SuiteRequest`] is what the caller wrote. [`Planner::new`] checks it, and opens nothing.
//! - [`Planner::plan`] lists and pairs the tables. The [`Plan`] has a [`Record`] for each, and a
//!   [`TableOrder`] for those that are to be compared.
//! - Whoever runs an order gives its [`Outcome`] to the record, and that to the [`Tally`].
//! - A [`report::Report`] puts them all in words.
//!
//! This crate runs no diff and keeps nothing, so a queue and the command line can both use it.

mod columns;
mod dbt;
mod lineage;
mod listing;
mod options;
mod plan;
mod planner;
pub mod report;
mod request;
mod table;
mod tally;

pub use lineage::Lineage;
pub use plan::{Plan, PlannedTable, TableOrder};
pub use planner::Planner;
pub use request::*;
pub use table::*;
pub use tally::{Counts, Tally};
