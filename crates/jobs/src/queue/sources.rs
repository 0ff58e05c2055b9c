//! The column `sources`, of jobs and of tracks: the stores and connections that they read.
//!
//! It holds each name percent-encoded and in angle brackets, as in `<lake><warehouse>`. That lets
//! plain SQL test it on both databases: a caller holds all the sources just if nothing is left once
//! its own names have been taken out. Rows from before there were keys hold `?`, which no name takes out.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::access::Sources;

const UNKNOWN: &str = "?";

pub(super) fn encode(sources: &Sources) -> String {
    let unknown = sources.has_unknown_ones.then(|| UNKNOWN.to_owned());
    sources.names.iter().map(|name| encode_name(name)).chain(unknown).collect()
}

pub(super) fn encode_name(name: &str) -> String {
    format!("<{}>", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

pub(super) fn decode(column: &str) -> Sources {
    let names = column.split('<').filter_map(|rest| Some(rest.split_once('>')?.0));
    Sources {
        names: names
            .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned())
            .collect(),
        has_unknown_ones: column.contains(UNKNOWN),
    }
}
