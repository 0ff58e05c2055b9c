//! The handlers. Their doc comments are the API's own description.

pub(crate) mod connections;
pub(crate) mod ctes;
pub(crate) mod diffs;
pub(crate) mod exports;
pub(crate) mod reports;
pub(crate) mod rows;
pub(crate) mod service;
pub(crate) mod suites;
pub(crate) mod tracks;
pub(crate) mod uploads;
