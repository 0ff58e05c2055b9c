//! The steps of a comparison. They talk to each other only through the [`ledger::Ledger`].

mod abreast;
pub mod cancel;
pub mod contest;
pub mod crowd;
pub mod fetch;
mod gather;
pub mod judge;
pub mod keep;
pub mod ledger;
pub mod list;
mod lockstep;
mod order;
pub mod repeats;
pub mod review;
pub mod scan;
pub mod schedule;
pub mod scope;
pub mod shared;
pub mod survey;
mod trees;
mod verdicts;
