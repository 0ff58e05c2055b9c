//! Giving the sides on warehouses their rows: all of them, or those that a pushdown leaves.

use std::sync::OnceLock;

use diffgate_engine::{ComparedPair, Totals, Warning};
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
                let Leftovers { sides: leftovers, rows, totals } = plan.run(job)?;
                for (open, fetched) in sides.iter_mut().zip(leftovers.into_iter().zip(rows)) {
                    (open.side, open.rows_fetched) = fetched;
                }
                return Ok(Some(totals));
            }
            Err(why) if pushdown == Pushdown::Always => {
                let detail =
                    format_args!("{why}. Leave the column out, or set `pushdown` to `auto`");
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
