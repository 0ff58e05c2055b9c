//! Time zones, from the copy of the IANA database that `jiff` builds in. So every worker has the
//! same rules, whatever its system holds.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::time::NANOS_PER_SECOND;

/// Those with one meaning, and their minutes east of UTC. `CST`, `PST`, `IST` and `BST` have several.
#[rustfmt::skip]
const ABBREVIATIONS: [(&str, i64); 23] = [
    ("HST", -600), ("AKST", -540), ("AKDT", -480), ("PDT", -420), ("MST", -420), ("MDT", -360),
    ("EST", -300), ("EDT", -240), ("WET", 0), ("WEST", 60), ("CET", 60), ("CEST", 120),
    ("EET", 120), ("SAST", 120), ("EEST", 180), ("HKT", 480), ("JST", 540), ("ACST", 570),
    ("AEST", 600), ("ACDT", 630), ("AEDT", 660), ("NZST", 720), ("NZDT", 780),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Zone(TimeZone);

impl Zone {
    /// By an IANA name such as `Europe/Berlin`, in any letter case. Old ones like `CET` are offsets too.
    pub fn named(name: &str) -> Option<Zone> {
        let is_a_name = name.contains('/') || name.eq_ignore_ascii_case("UTC");
        TimeZone::get(name).ok().filter(|zone| is_a_name && !zone.is_unknown()).map(Zone)
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// When the zone's clocks showed a `local` time: the first time if they did so twice, and
    /// `None` if they skipped it. Both are nanoseconds since 1970.
    pub(crate) fn instant_of(&self, local: i128) -> Option<i128> {
        let [first, last] = [Timestamp::MIN, Timestamp::MAX].map(|it| it.as_second().into());
        let seconds = local.div_euclid(NANOS_PER_SECOND.into()).clamp(first, last);
        let civil = Offset::UTC.to_datetime(Timestamp::from_second(seconds as i64).ok()?);
        match self.0.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Fold { before: offset, .. } => {
                Some(local - i128::from(offset.seconds()) * i128::from(NANOS_PER_SECOND))
            }
            AmbiguousOffset::Gap { .. } => None,
        }
    }
}

/// In seconds.
pub(super) fn offset_abbreviated_as(word: &[u8]) -> Option<i64> {
    ABBREVIATIONS.iter().find(|(it, _)| it.as_bytes() == word).map(|(_, minutes)| minutes * 60)
}
