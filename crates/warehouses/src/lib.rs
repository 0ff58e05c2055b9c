//! Named connections to databases and warehouses, read as tables of Arrow batches.
//!
//! - A [`Connection`] is a pool of sessions with one warehouse.
//! - A [`SchemaName`] says which of its tables to list.
//! - A [`Subject`] is a table or a query on it, and a [`Source`] adds the order to read it in.
//! - Described, that is a [`Relation`], which is read whole into a spill file.
//! - A [`Pushdown`] has the warehouse cancel two relations' equal rows, and gives the [`Leftovers`].
//! - [`Checksums`] do the same for two sides that lie apart, of which one may be a file.
//!
//! Each module of `kinds` says how its warehouse spells SQL and carries its types over without loss.
//! Whether two values are the same stays the engine's business. What a warehouse is known to keep
//! back is reported as an [`Omission`].
//!
//! Calls block, so they must run off the async runtime's threads.

mod catalog;
mod checksums;
mod column;
mod conform;
mod connection;
mod kinds;
mod omission;
mod protocols;
mod pushdown;
mod reading;
mod relation;
mod session;
mod settings;
mod source;
mod spool;
mod sql;

pub use catalog::SchemaName;
pub use checksums::Checksums;
pub use connection::{Connection, Connections};
pub use kinds::SNOWFLAKE_SWITCH;
pub use omission::{Omission, SessionProperty};
pub use pushdown::{Leftovers, Pushdown, Rest};
pub use reading::Reading;
pub use relation::{Relation, Span};
pub use settings::ConnectionConfig;
pub use source::{Named, Source};
pub use sql::Subject;
