//! The rows that a pass over some columns reads, cut into tasks.

use super::fetch::{BucketId, fetch, filled_buckets};
use super::ledger::Picks;
use super::schedule::all_parts;
use crate::batch::Batch;
use crate::view::{PartId, View};
use crate::{Result, SideId};

#[derive(Clone, Copy)]
pub(crate) enum Scope<'a, 'c> {
    Unfiltered,
    Filtered,
    /// The same, in so many of each side's first parts.
    First([usize; 2]),
    Picked(&'a [Picks<'c>; 2]),
}

/// What one thread reads of a scope at a time.
pub(crate) enum Task<'a, 'c> {
    Unfiltered(PartId),
    Filtered(PartId),
    Picked(&'a [Picks<'c>; 2], BucketId),
}

impl<'a, 'c> Scope<'a, 'c> {
    pub fn tasks(self, views: &[View; 2], columns: &[Vec<usize>; 2]) -> Vec<Task<'a, 'c>> {
        if columns.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let parts = || all_parts(views).into_iter();
        let mut tasks: Vec<_> = match self {
            Scope::Unfiltered => parts().map(Task::Unfiltered).collect(),
            Scope::Filtered => parts().map(Task::Filtered).collect(),
            Scope::First(counts) => {
                parts().filter(|id| id.part < counts[id.side]).map(Task::Filtered).collect()
            }
            Scope::Picked(picks) => {
                filled_buckets(picks).into_iter().map(|id| Task::Picked(picks, id)).collect()
            }
        };
        tasks.retain(|task| !columns[task.side()].is_empty());
        tasks
    }
}

impl Task<'_, '_> {
    pub fn side(&self) -> SideId {
        match self {
            Task::Unfiltered(id) | Task::Filtered(id) => id.side,
            Task::Picked(_, id) => id.side,
        }
    }

    pub fn read(
        &self,
        views: &[View; 2],
        columns: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let view = &views[self.side()];
        match *self {
            Task::Unfiltered(id) => view.scan_unfiltered(id.part, columns, each),
            Task::Filtered(id) => view.scan(id.part, columns, each),
            Task::Picked(picks, id) => {
                fetch(view, &picks[id.side], id.bucket, columns, |_, batch| each(batch))
            }
        }
    }
}
