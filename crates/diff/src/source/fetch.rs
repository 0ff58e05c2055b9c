//! Giving the sides on warehouses their rows: all of them, or those that a pushdown leaves.

use std::sync::OnceLock;

use diffgate_engine::{ComparedPair, Mode, Totals, Warning};
use diffgate_support::{Error, ErrorKind, parallel};
use diffgate_warehouses::{self as warehouses, Leftovers, Reading};

use super::OpenSide;
use crate::request::Pushdown;

/// Gives the totals if the sides are now leftovers.
pub(crate) fn fetch(
    sides: &mut [OpenSide],
    pairs: &[ComparedPair],
    pushdown: Pushdown,
    job: Reading,
    warnings: &mut Vec<Warning>,
) -> Result<Option<Totals>, Error> {
    let (outlines, relations) =
        ([0, 1].map(|at| sides[at].side.clone()), [0, 1].map(|at| sides[at].source.relation()));
    if relations.iter().all(Option::is_none) {
        return Ok(None);
    }
    if let ([Some(a), Some(b)], Pushdown::Auto | Pushdown::Always) = (relations, pushdown) {
        match warehouses::Pushdown::plan([a, b], &outlines, pairs, job.rules)? {
            Ok(plan) => {
                let Leftovers { sides: leftovers, rows, totals, why_unsampled } = plan.run(job)?;
                let lacks_a_key = matches!(job.rules.mode, Mode::Set | Mode::DistinctSet)
                    && !rows.contains(&0)
                    && totals.primary_key.is_none();
                warnings.extend(not_searched(why_unsampled, lacks_a_key));
                for (open, fetched) in sides.iter_mut().zip(leftovers.into_iter().zip(rows)) {
                    (open.side, open.rows_fetched) = fetched;
                }
                return Ok(Some(totals));
            }
            Err(why) if pushdown == Pushdown::Always => {
                let detail = format_args!("{why}. Leave that out, or set `pushdown` to `auto`");
                return Err(ErrorKind::PushdownUnsupported.error(detail));
            }
            Err(why) => warnings.push(Warning {
                code: "not_pushed_down",
                detail: format!("Both sides were read whole, because {why}."),
            }),
        }
    }
    read_both(sides, job)?;
    Ok(None)
}

/// What a pushdown has kept the engine from looking for.
fn not_searched(why_unsampled: Option<&str>, lacks_a_key: bool) -> Option<Warning> {
    let clusters = why_unsampled.map(|why| format!("clusters, as a sample of the rest {why}"));
    let key = lacks_a_key.then(|| "`suggested_on`, as no primary key is declared".to_owned());
    let lacking = Vec::from_iter(clusters.into_iter().chain(key)).join("; and no ");
    let detail = format!(
        "The warehouse sent only the rows that differ. So the result has no {lacking}. Set \
         `pushdown` to `never` for more."
    );
    (!lacking.is_empty()).then_some(Warning { code: "not_searched", detail })
}

/// If one side fails, the other's query is stopped, and the error is the first one.
fn read_both(sides: &mut [OpenSide], job: Reading) -> Result<(), Error> {
    let first = OnceLock::new();
    let read = parallel::map(&job.resources.watch, sides.iter_mut().collect(), 2, |it| {
        it.fetch_whole(job).inspect_err(|error| {
            first.get_or_init(|| error.clone());
            job.resources.watch.stop();
        })
    });
    read.map(drop).map_err(|error| first.into_inner().unwrap_or(error))
}

impl OpenSide {
    pub(super) fn fetch_whole(&mut self, job: Reading) -> Result<(), Error> {
        if let Some(relation) = self.source.relation() {
            let read = relation.read(&self.side, self.id, job);
            (self.side, self.rows_fetched) = read.map_err(|error| error.at(self.id))?;
        }
        Ok(())
    }
}
