//! What several kinds of warehouse share on the wire.

pub(crate) mod adbc;
pub(crate) mod json;
pub(crate) mod silence;
pub(crate) mod sqlx;
