//! A request's `accept` and `in_flight` as the engine's rules. No fault quotes a key.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use diffgate_engine::{self as engine, Mode, Rules};
use serde_json::value::RawValue;

use super::Faults;
use crate::request::{Acceptance, DiffRequest, InFlight, RowKind};

const MOST_ENTRIES: usize = 100_000;
const MOST_KEYS: usize = 1_000_000;
const LONGEST_REASON: usize = 1000;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub(super) fn check(
    request: &DiffRequest,
    now: DateTime<Utc>,
    rules: &mut Rules,
    faults: &mut Faults,
) {
    let (entries, now) = (request.accept.as_deref().unwrap_or_default(), nanos(now));
    let Mode::Join(key) = &rules.mode else {
        let given = [("/accept", !entries.is_empty()), ("/in_flight", request.in_flight.is_some())];
        return faults.refuse(given, "rows are excused only where they have a key. Give `on`");
    };
    rules.in_flight = request.in_flight.as_ref().map(|it| in_flight(it, now, faults));
    if rules.finds_the_key() && !entries.is_empty() {
        let why =
            "its keys need their columns named. Give `on` as a result's `keys.columns` has it";
        return faults.add("/accept", why);
    } else if entries.len() > MOST_ENTRIES {
        return faults.add("/accept", format!("must have at most {MOST_ENTRIES} entries"));
    }
    let mut keys = 0;
    let accepted = entries.iter().enumerate().map(|(index, entry)| {
        let at = format!("/accept/{index}");
        keys += count_keys(entry.keys.as_deref(), key.len(), &at, faults);
        acceptance(entry, now, &at, faults)
    });
    rules.accept = accepted.collect();
    if keys > MOST_KEYS {
        faults.add("/accept", format!("must have at most {MOST_KEYS} keys in all"));
    }
}

fn count_keys(keys: Option<&RawValue>, width: usize, at: &str, faults: &mut Faults) -> usize {
    fn items(array: &RawValue) -> Option<Vec<&RawValue>> {
        serde_json::from_str(array.get()).ok()
    }
    let form = format!("an array with one value for each column of `on` ({width})");
    let Some(keys) = keys.and_then(items) else {
        faults.add(format!("{at}/keys"), format!("must be an array of keys, each {form}"));
        return 0;
    };
    if let Some(nth) = keys.iter().position(|key| items(key).is_none_or(|it| it.len() != width)) {
        faults.add(format!("{at}/keys/{nth}"), format!("must be {form}"));
    }
    keys.len()
}

fn acceptance(entry: &Acceptance, now: i128, at: &str, faults: &mut Faults) -> engine::Acceptance {
    let Acceptance { keys, columns, kinds, reason, expires } = entry;
    if reason.as_ref().is_some_and(|it| it.len() > LONGEST_REASON) {
        faults.add(format!("{at}/reason"), format!("must have at most {LONGEST_REASON} bytes"));
    }
    let expires = expires.as_ref().map(|text| time(text, format!("{at}/expires"), faults));
    let covers = |kind: RowKind| kinds.as_ref().is_some_and(|kinds| kinds.contains(&kind));
    engine::Acceptance {
        keys: keys.as_ref().map(|it| it.get().to_owned()).unwrap_or_default(),
        columns: columns.clone(),
        only_in: [RowKind::OnlyInA, RowKind::OnlyInB].map(covers),
        reason: reason.clone(),
        has_expired: expires.is_some_and(|expires| expires <= now),
    }
}

fn in_flight(given: &InFlight, now: i128, faults: &mut Faults) -> engine::InFlight {
    let since = match (&given.since, given.seconds) {
        (Some(text), None) => time(text, "/in_flight/since".into(), faults),
        (None, Some(seconds)) => now - i128::from(seconds) * NANOS_PER_SECOND,
        _ => {
            faults.add("/in_flight", "give one of `since` and `seconds`");
            now
        }
    };
    engine::InFlight { column: given.column.clone(), since }
}

fn time(text: &str, pointer: String, faults: &mut Faults) -> i128 {
    instant(text).map(nanos).unwrap_or_else(|| {
        faults.add(pointer, "must be a date or a time, such as 2026-12-23 or 2026-12-23T11:45:00Z");
        0
    })
}

/// A date is its midnight, and a time with no zone is in UTC.
pub(crate) fn instant(text: &str) -> Option<DateTime<Utc>> {
    let text = text.replacen(' ', "T", 1);
    let midnight = |day: NaiveDate| day.and_time(NaiveTime::MIN);
    let unzoned = || text.parse::<NaiveDateTime>().or_else(|_| text.parse().map(midnight));
    text.parse().or_else(|_| unzoned().map(|time| time.and_utc())).ok()
}

fn nanos(time: DateTime<Utc>) -> i128 {
    i128::from(time.timestamp()) * NANOS_PER_SECOND + i128::from(time.timestamp_subsec_nanos())
}
