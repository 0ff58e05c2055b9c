//! What every stage of a comparison works with: threads, storage and the caller's watch.

use std::num::NonZeroUsize;

use diffgate_support::parallel::{self, Tasks};

use crate::storage::{Demand, Sizes, Storage};
use crate::{Resources, Result, Watch};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub threads: NonZeroUsize,
    pub storage: &'a Storage,
    pub watch: &'a Watch,
    /// Whether the tasks of a `spread` are the whole of a phase.
    pub shows_progress: bool,
}

impl<'a> Context<'a> {
    pub fn new(storage: &'a Storage, shows_progress: bool) -> Context<'a> {
        Context { threads: storage.threads(), storage, watch: storage.watch(), shows_progress }
    }

    /// For work on schemas and small tables: one thread, and no memory to speak of.
    pub fn with_no_room<T>(work: impl FnOnce(Context) -> Result<T>) -> Result<T> {
        let sizes = Sizes::new(0, NonZeroUsize::MIN, 1);
        work(Context::new(&Storage::new(&sizes, Demand::default(), &Resources::unpooled())?, false))
    }

    /// Runs `worker` on this thread and on all that can get a lane, each drawing from the same `tasks`.
    pub fn spread<I: Iterator + Send, R: Send>(
        self,
        tasks: impl IntoIterator<IntoIter = I>,
        worker: impl Fn(&mut Tasks<Counted<'a, I>>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (tasks, watch) = (tasks.into_iter(), self.shows_progress.then_some(self.watch));
        let tasks = Counted { drawn: 0, tasks, watch };
        parallel::spread(self.watch, tasks, || self.storage.borrow_lane(), worker)
    }
}

/// Tasks that move the job's progress on as they are drawn.
pub(crate) struct Counted<'a, I> {
    tasks: I,
    drawn: usize,
    watch: Option<&'a Watch>,
}

impl<I: Iterator> Iterator for Counted<'_, I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let task = self.tasks.next()?;
        let all = self.drawn + 1 + self.tasks.size_hint().0;
        self.watch.inspect(|watch| watch.advance(self.drawn, all));
        self.drawn += 1;
        Some(task)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.tasks.size_hint()
    }
}
