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
    rows_with_no_time: [u64; 2],
}

impl SharedRange {
    /// Adds the range to both filters. `None` if the sides are to be compared whole.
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
        // Building only a part cannot make more of those, and no range would hold them.
        if spans[B].nulls > spans[A].nulls {
            return Ok(None);
        }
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
            let [a, b] = spans.each_ref().map(|span| span.rows);
            fault(&format!("and the sides share no range of that, so nothing was compared. A has {a} rows, and B {b}"))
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
        let (rows, rows_with_no_time) =
            (spans.each_ref().map(|it| it.rows), spans.map(|it| it.nulls));
        Ok(Some(SharedRange { column: column.to_owned(), rows, rows_with_no_time }))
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
        let timeless = match self.rows_with_no_time {
            [0, 0] => String::new(),
            [a, b] => format!(" Of those, {a} and {b} have no time."),
        };
        let detail = format!(
            "Only the range of {:?} that both sides have was compared. Rows left out: {a} in A, {b} in B.{timeless}",
            self.column
        );
        Warning { code: PARTLY_HIDDEN, detail }
    }
}
