//! Giving a zone to the times that have none.

use arrow_schema::Field;

use crate::value::{Cell, ENDLESS, Evidence, Moment, as_written};
use crate::{Annotation, Type, Zone};

/// Flags a column whose times have been placed. Written into snapshots, so it never changes.
pub(super) const PLACED_KEY: &str = "diffgate.placed";

/// How one column's times are placed in a zone.
pub(super) struct Local {
    zone: Zone,
    /// Whether a date alone is a midnight, as a sheet writes one, and not just a day.
    dates_are_times: bool,
}

impl Local {
    /// With the annotation that the column then needs. `None` if its cells are not met as times.
    pub fn between(
        own: &Field,
        other: Option<&Field>,
        zone: &Zone,
    ) -> Option<(Option<Annotation>, Local)> {
        use Type::*;
        let other = other.and_then(Type::of);
        let annotation = match (Type::of(own)?, other) {
            _ if own.metadata().contains_key(PLACED_KEY) => return None,
            // A date has no zone to be met in.
            (_, Some(Date)) => return None,
            (Timestamp, Some(Timestamptz)) => Some(Annotation::Written(Timestamptz)),
            (Timestamp, _) => Some(Annotation::Written(Timestamp)),
            (Untyped | Text, Some(Timestamp | Timestamptz)) | (Untyped, Some(Untyped) | None) => {
                own.data_type().is_null().then_some(Annotation::LooseText)
            }
            _ => return None,
        };
        let dates_are_times = matches!(other, Some(Timestamp | Timestamptz));
        Some((annotation, Local { zone: zone.clone(), dates_are_times }))
    }

    /// `None` for a cell that is no time, or has a zone.
    pub fn placed(&self, cell: &Cell) -> Option<String> {
        match *cell {
            Cell::Timestamp { nanos, .. } if nanos.abs() < ENDLESS => match self
                .zone
                .instant_of(nanos)
            {
                Some(nanos) => Some(Cell::Timestamp { nanos, zoned: true }.to_text().into_owned()),
                // No instant is read from this, so it equals only itself.
                None => self.with_the_name(&cell.to_text()),
            },
            Cell::Text(ref text) => self.with_the_name(text),
            Cell::Json(json) if json.starts_with('"') => self
                .with_the_name(&as_written(json))
                .map(|it| serde_json::Value::from(it).to_string()),
            _ => None,
        }
    }

    /// The text is left for its column's day order to read.
    fn with_the_name(&self, text: &str) -> Option<String> {
        let text = text.trim();
        let moment = moment_in(text).filter(|it| !it.has_a_zone())?;
        // Where no time is due, digits alone are a number.
        let is_a_number = text.bytes().all(|byte| byte.is_ascii_digit());
        let midnight = match moment.has_a_time() {
            true if self.dates_are_times || !is_a_number => "",
            false if self.dates_are_times => " 00:00",
            _ => return None,
        };
        let (text, era) = text.split_at(text.strip_suffix(" BC").unwrap_or(text).len());
        Some(format!("{text}{midnight} {}{era}", self.zone.name()))
    }
}

fn moment_in(text: &str) -> Option<Moment> {
    Moment::read(text, Some(true), &mut Evidence::default())
}

pub(super) fn is_a_moment(text: &str) -> bool {
    moment_in(text).is_some()
}

pub(crate) fn lacks_a_zone(cell: &Cell) -> bool {
    match cell {
        Cell::Timestamp { zoned, .. } => !zoned,
        _ => super::text_of(cell).and_then(|it| moment_in(&it)).is_some_and(|it| !it.has_a_zone()),
    }
}
