//! What a request for a track's next run says of its two sides.

use super::side::{self, Forms};
use super::{Checked, Faults, Rejected};
use crate::request::RunName;
use crate::source::{PlannedSide, Shape, TrackRun};
use crate::{DiffRequest, Differ};

const LONGEST_NAME: usize = 200;
const MOST_KEPT: u64 = 1000;

/// A name is one step of a route, so it needs no escaping there.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "_.-:".contains(it));
    match is_plain && (1..=LONGEST_NAME).contains(&name.len()) && !name.starts_with('.') {
        true => Ok(()),
        false => Err(format!(
            "a track's name has 1 to {LONGEST_NAME} letters, digits, `_`, `-`, `:` and `.`, and \
             does not start with `.`"
        )),
    }
}

pub(super) fn sides(
    differ: &Differ,
    track: &str,
    request: &DiffRequest,
    faults: &mut Faults,
) -> [Checked<PlannedSide>; 2] {
    if let Err(why) = check_name(track) {
        faults.add("", why);
    }
    let DiffRequest { a, b, path_a, path_b, table_a, table_b, b_db, source, .. } = request;
    let sides = [
        ("/a", a.is_some()),
        ("/b", b.is_some()),
        ("/path_a", path_a.is_some()),
        ("/path_b", path_b.is_some()),
        ("/table_a", table_a.is_some()),
        ("/table_b", table_b.is_some()),
        ("/b_db", b_db.is_some()),
    ];
    faults.refuse(sides, "a track's run has one `source`, in place of two sides");
    if request.keep.is_some_and(|keep| !(1..=MOST_KEPT).contains(&keep)) {
        faults.add("/keep", format!("must be from 1 to {MOST_KEPT}"));
    }
    if request.store_rows == Some(false) {
        faults.add(
            "/store_rows",
            "a track's run stores every row. Use `redact`, or `exclude` columns",
        );
    }
    if source.is_none() {
        let missing =
            faults.reject("/source", r#"is missing. Give a side, such as {"path": "orders.csv"}"#);
        return [Err(Rejected::AtFault), Err(missing)];
    }

    // With a gate, retrying a bad load must not turn it green.
    let usual = if request.gate.is_some() { RunName::LastPassed } else { RunName::Previous };
    let earlier = TrackRun {
        track: track.to_owned(),
        run: request.against.unwrap_or(usual),
        may_be_missing: request.against.is_none(),
    };
    let forms = Forms { name: "source", whole: source, path: &None, table: &None, database: &None };
    [
        Ok(PlannedSide { source: Box::new(earlier), shape: Shape::default() }),
        side::check(differ, forms, false, faults),
    ]
}
