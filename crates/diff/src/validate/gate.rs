//! A gate's rules that the mode cannot measure.

use diffgate_engine::{Mode, Rules};

use super::Faults;
use crate::request::Gate;

pub(super) fn check(gate: &Gate, Rules { mode, segment_by, .. }: &Rules, faults: &mut Faults) {
    let counts_rows = (*mode != Mode::Schema, "`schema` mode compares no rows. Leave it out");
    let pairs_rows = (
        matches!(mode, Mode::Join(_) | Mode::Ordered),
        "only `join` and `ordered` find changed rows. Match rows by key with `on`, or limit \
         `different`",
    );
    let has_keys = (matches!(mode, Mode::Join(_)), "only `join` has keys. Give `on`");
    let hides_copies = (
        *mode == Mode::DistinctSet,
        "applies only under `\"duplicates\": \"distinct\"`. Otherwise copies are rows like any other",
    );
    let mut check = |at: &str, is_given: bool, (is_measured, why): (bool, &str)| {
        if is_given && !is_measured {
            faults.add(format!("/gate/{at}"), why);
        }
    };
    for (level, limits) in [("fail", &gate.fail), ("warn", &gate.warn)] {
        let Some(limits) = limits else { continue };
        for (name, is_given, need) in [
            ("only_in_a", limits.only_in_a.is_some(), counts_rows),
            ("only_in_b", limits.only_in_b.is_some(), counts_rows),
            ("different", limits.different.is_some(), counts_rows),
            ("changed", limits.changed.is_some(), pairs_rows),
            ("columns", limits.columns.as_ref().is_some_and(|it| !it.is_empty()), pairs_rows),
            ("duplicate_keys", limits.duplicate_keys.is_some(), has_keys),
            ("null_keys", limits.null_keys.is_some(), has_keys),
        ] {
            check(&format!("{level}/{name}"), is_given, need);
        }
    }
    check("copies", gate.copies.is_some(), hides_copies);
    check("min_rows", gate.min_rows.is_some(), counts_rows);
    let has_segments = (!segment_by.is_empty(), "there are no segments. Give `segment_by`");
    check("per_segment", gate.per_segment == Some(true), has_segments);
}
