//! What several kinds of warehouse share on the wire.

pub(crate) mod adbc;
pub(crate) mod http;
pub(crate) mod json;
pub(crate) mod oauth;
pub(crate) mod silence;
pub(crate) mod sqlx;
