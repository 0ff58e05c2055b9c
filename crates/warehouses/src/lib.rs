//! Named connections to databases and warehouses, read as tables of Arrow batches.
//!
//! A [`Source`] is a table or a query on a [`Connection`]. Described, it is a [`Relation`], which is
//! either read whole into a spool, or cancelled against another by the warehouse, in a [`Pushdown`].
//!
//! Each module of `kinds` says how its warehouse spells SQL and carries its types over without loss.
//! Whether two values are the same stays the engine's business. What a warehouse is known to keep
//! back is reported as an [`Omission`].
//!
//! Calls block, so they must run off the async runtime's threads.

mod column;
mod conform;
mod connection;
mod dbt;
mod kinds;
pub mod model;
mod omission;
mod protocols;
mod pushdown;
mod relation;
mod session;
mod settings;
mod spool;
mod sql;
mod template;

pub use connection::{Connection, Connections};
pub use kinds::{POSTGRES_PARAMETERS, SNOWFLAKE_SWITCH};
pub use omission::{Omission, SessionProperty};
pub use pushdown::{Leftovers, Pushdown};
pub use relation::{Job, Relation, Source};
pub use settings::ConnectionConfig;
pub use sql::Subject;
pub use template::Template;
