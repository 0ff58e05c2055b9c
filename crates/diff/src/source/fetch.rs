//! Giving the sides on warehouses their rows: all of them, or those that the warehouses leave.

use diffgate_engine::{
    Cancelled, ComparedPair, Condition, Mode, Side, Type, Warning, loosely_equal,
};
use diffgate_support::{ErrorKind, Phase, Result};
use diffgate_warehouses::{self as warehouses, Checksums, Leftovers, Reading, Rest};

use super::OpenSide;

/// The ways to cancel equal rows that a request and its connections allow. They are tried in turn.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shortcuts {
    pub pushdown: bool,
    pub checksums: bool,
    /// Whether the caller has asked for that way, and so would rather fail than read both sides.
    pub is_demanded: bool,
}

enum Tried {
    Done(Box<Leftovers>),
    /// With why, where the caller should know.
    NotTaken(Option<String>),
}

/// Gives what has been cancelled, if the sides are now leftovers.
pub(crate) fn fetch(
    sides: &mut [OpenSide],
    pairs: &[ComparedPair],
    shortcuts: Shortcuts,
    job: Reading,
    warnings: &mut Vec<Warning>,
) -> Result<Option<Cancelled>> {
    let [a, b] = sides else { return Ok(None) };
    if a.source.relation().or(b.source.relation()).is_none() {
        return Ok(None);
    }
    let may_fall_back = Reading { may_fall_back: !shortcuts.is_demanded, ..job };
    let why = match try_shortcuts([a, b], pairs, shortcuts, may_fall_back)? {
        Tried::NotTaken(why) => why,
        Tried::Done(leftovers) => {
            warnings.extend(not_searched(&leftovers, &job.rules.mode));
            for (open, Rest { side, rows_fetched, room, .. }) in
                [a, b].into_iter().zip(leftovers.sides)
            {
                (open.side, open.rows_fetched, open.room) = (side, rows_fetched, room);
            }
            return Ok(Some(leftovers.cancelled));
        }
    };
    warnings.extend(why.map(|why| Warning {
        code: "not_pushed_down",
        detail: format!("Both sides were read whole, because {why}."),
    }));
    job.resources.watch.enter(Phase::Reading);
    job.with_both([a, b], |_, side| side.fetch_whole(job)).map(|_| None)
}

fn try_shortcuts(
    sides: [&OpenSide; 2],
    pairs: &[ComparedPair],
    Shortcuts { pushdown, checksums, is_demanded }: Shortcuts,
    job: Reading,
) -> Result<Tried> {
    let (outlines, relations) =
        (sides.map(|it| it.side.clone()), sides.map(|it| it.source.relation()));
    let settle =
        |planned: Result<Result<Option<Leftovers>>, String>, if_none: Option<&str>| match planned {
            Ok(Ok(Some(leftovers))) => Ok(Tried::Done(Box::new(leftovers))),
            Ok(Ok(None)) => Ok(Tried::NotTaken(if_none.map(str::to_owned))),
            Ok(Err(error)) if job.gets_over(&error) => {
                let said =
                    if job.rules.hides_cells() { error.to_string() } else { error.in_full() };
                Ok(Tried::NotTaken(Some(format!("cancelling equal rows in SQL failed: {said}"))))
            }
            Ok(Err(error)) => Err(error),
            Err(why) if is_demanded => Err(ErrorKind::PushdownUnsupported
                .error(format_args!("{why}. Leave that out, or set `pushdown` to `auto`"))),
            Err(why) => Ok(Tried::NotTaken(Some(why))),
        };
    if (pushdown || checksums) && outlines.iter().any(|side| !side.rereading.is_empty()) {
        return settle(Err("a side has `read.formats` or `read.time_zone`".into()), None);
    }
    let mut tried = Tried::NotTaken(None);
    if let ([Some(a), Some(b)], true) = (relations, pushdown) {
        let plan = warehouses::Pushdown::plan([a, b], &outlines, pairs, job.rules)?;
        tried = settle(plan.map(|plan| plan.run(!is_demanded, job)), None)?;
    }
    if checksums && matches!(tried, Tried::NotTaken(_)) {
        let plan = Checksums::plan(relations, &outlines, pairs, job.rules)?;
        let why = "the checksums showed too many differing rows to pick them out";
        tried = settle(plan.map(|plan| plan.run(job)), Some(why))?;
    }
    Ok(tried)
}

/// What the engine cannot look for without the equal rows.
fn not_searched(Leftovers { sides, cancelled }: &Leftovers, mode: &Mode) -> Option<Warning> {
    let why_unsampled = sides.iter().find_map(|it| it.why_unsampled);
    let clusters = why_unsampled.map(|why| format!("clusters, as a sample of the rest {why}"));
    let lacks_a_key = matches!(mode, Mode::Set | Mode::DistinctSet)
        && sides.iter().all(|it| it.rows_fetched > 0 || it.side.picked.is_some())
        && cancelled.primary_key().is_none();
    let key = lacks_a_key.then(|| "`suggested_on`, as no primary key is declared".to_owned());
    let lacking = Vec::from_iter(clusters.into_iter().chain(key)).join("; and no ");
    let detail = format!(
        "The warehouse sent only the rows that differ. So the result has no {lacking}. Set \
         `pushdown` to `never` for more."
    );
    (!lacking.is_empty()).then_some(Warning { code: "not_searched", detail })
}

impl OpenSide {
    pub(super) fn fetch_whole(&mut self, job: Reading) -> Result<()> {
        if let Some(relation) = self.source.relation() {
            let (later, filter): (Vec<_>, _) =
                self.side.filter.iter().cloned().partition(|it| self.must_reread_for(it));
            if let Some(Condition { column, .. }) =
                later.iter().find(|it| !self.fetches(&it.column))
            {
                let detail = format_args!(
                    "`filter` tests {column:?} as `read` changes it, so it must be fetched. Keep it in \
                     `select`, and name it in `ignore_columns`"
                );
                return Err(ErrorKind::InvalidRequest.error(detail).at(self.id));
            }
            let read = relation.read(&Side { filter, ..self.side.clone() }, self.id, job);
            (self.side, self.rows_fetched) = read.map_err(|error| error.at(self.id))?;
            self.side.filter.extend(later);
        }
        Ok(())
    }

    /// Whether a condition is about other cells than those that the warehouse has.
    fn must_reread_for(&self, condition: &Condition) -> bool {
        let schema = self.side.table.schema();
        let field = schema.fields().iter().find(|it| loosely_equal(it.name(), &condition.column));
        self.side.rereading.bears_on(condition)
            && !matches!(field.and_then(|it| Type::of(it)), Some(Type::Date | Type::Timestamptz))
    }

    fn fetches(&self, column: &str) -> bool {
        self.column_names().iter().any(|it| loosely_equal(it, column) && self.reads(it))
    }
}
