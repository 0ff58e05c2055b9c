//! Comparing a table that one side has only in part, over the range of time that both have.

use diffgate_engine::{A, B, REDACTED, Warning, position_of};
use diffgate_support::{ErrorKind, Result, Watch};
use serde_json::value::to_raw_value;

use crate::DiffRequest;
use crate::omissions::PARTLY_HIDDEN;
use crate::request::{Condition, Mode, Operator};
use crate::result::Totals;
use crate::source::OpenSide;
use crate::validate::excuses::instant;

pub(crate) struct SharedRange {
    column: String,
    /// Before any filter.
    rows: [u64; 2],
}

impl SharedRange {
    /// Adds the range to both filters. `None` if the sides reach equally far, or one lacks the column.
    pub fn narrow(
        request: &mut DiffRequest,
        column: &str,
        sides: [&OpenSide; 2],
        watch: &Watch,
    ) -> Result<Option<SharedRange>> {
        let has_it = |side: &&OpenSide| {
            position_of(column, side.column_names().iter().map(String::as_str).enumerate())
                .is_some()
        };
        let [Some(a), Some(b)] = sides.map(|side| side.source.relation().filter(|_| has_it(&side)))
        else {
            return Ok(None);
        };
        if request.mode == Some(Mode::Schema) {
            return Ok(None);
        }
        let spans = [a.span(column, "event_time", watch)?, b.span(column, "event_time", watch)?];
        let fault = |what: &str| {
            ErrorKind::InvalidRequest.error(format_args!("its `event_time` is {column:?}, {what}"))
        };
        let range = |[first, last]: &[String; 2]| {
            instant(first).zip(instant(last)).ok_or_else(|| fault("which does not hold times only"))
        };
        let ranges = spans.each_ref().map(|span| span.ends.as_ref().map(range));
        if spans[A].ends == spans[B].ends
            || ranges[A] == ranges[B] && matches!(ranges[A], Some(Ok(_)))
        {
            return Ok(None);
        }
        let [a, b] = ranges.map(Option::transpose);
        let shared = a?.zip(b?).map(|(a, b)| (a.0.max(b.0), a.1.min(b.1)));
        let (first, last) = shared.filter(|(first, last)| first <= last).ok_or_else(|| {
            fault("and the sides share no range of that. Build rows of a time that the other side has")
        })?;
        let conditions =
            [(Operator::GreaterOrEqual, first), (Operator::LessOrEqual, last)].map(|(op, end)| {
                Condition {
                    column: column.to_owned(),
                    op,
                    value: to_raw_value(&end.naive_utc()).ok(),
                }
            });
        for side in request.a.iter_mut().chain(&mut request.b) {
            side.filter.get_or_insert_default().extend(conditions.clone());
        }
        Ok(Some(SharedRange { column: column.to_owned(), rows: spans.map(|it| it.rows) }))
    }

    /// The ends of a range are cells.
    pub fn hide_in(request: &mut DiffRequest) {
        for filter in request.a.iter_mut().chain(&mut request.b).flat_map(|it| &mut it.filter) {
            filter.iter_mut().rev().take(2).for_each(|end| end.value = to_raw_value(REDACTED).ok());
        }
    }

    pub fn warning(&self, totals: &Totals) -> Warning {
        let [a, b] = [(A, totals.row_count_a), (B, totals.row_count_b)]
            .map(|(side, compared)| self.rows[side].saturating_sub(compared.unwrap_or(0)));
        let detail = format!(
            "Only the range of {:?} that both sides have was compared. Rows left out: {a} in A, {b} in B.",
            self.column
        );
        Warning { code: PARTLY_HIDDEN, detail }
    }
}
