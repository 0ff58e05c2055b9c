//! The steps of a comparison. They talk to each other only through the [`ledger::Ledger`].

pub mod cancel;
pub mod contest;
pub mod fetch;
mod gather;
pub mod judge;
pub mod ledger;
pub mod list;
pub mod scan;
mod schedule;
pub mod survey;
