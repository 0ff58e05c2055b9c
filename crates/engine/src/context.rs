//! What every stage of a comparison works with: threads, storage and the caller's watch.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use crate::storage::Storage;
use crate::{Error, ErrorKind, Result, Watch};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub threads: NonZeroUsize,
    pub storage: &'a Storage,
    pub watch: &'a Watch,
}

impl Context<'_> {
    /// Runs `worker` on every thread, each drawing from the same `tasks`.
    ///
    /// Of several failures, that of the earliest task is given, so that it is always the same one.
    pub fn spread<T: Sync, R: Send>(
        self,
        tasks: &[T],
        worker: impl Fn(&mut Tasks<T>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            let mut tasks =
                Tasks { tasks, next: &next, failed: &failed, watch: self.watch, last: 0 };
            worker(&mut tasks).map_err(|error| {
                failed.store(true, Relaxed);
                (tasks.last, error)
            })
        };
        let outcomes: Vec<Result<R, (usize, Error)>> = thread::scope(|scope| {
            // If the system has no thread to give, the ones that we have do the work.
            let helpers: Vec<_> = (1..self.threads.get().min(tasks.len()))
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
                .collect();
            let own = work();
            let panicked = || (0, ErrorKind::Internal.error("a comparison thread panicked"));
            let others =
                helpers.into_iter().map(|it| it.join().unwrap_or_else(|_| Err(panicked())));
            others.chain([own]).collect()
        });
        self.watch.check()?;
        match outcomes.iter().filter_map(|it| it.as_ref().err()).min_by_key(|(task, _)| task) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(outcomes.into_iter().flatten().collect()),
        }
    }
}

/// One thread's draw on the shared tasks. It ends early on a failure or a cancellation.
pub(crate) struct Tasks<'a, T> {
    tasks: &'a [T],
    next: &'a AtomicUsize,
    failed: &'a AtomicBool,
    watch: &'a Watch,
    last: usize,
}

impl<'a, T> Iterator for Tasks<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        if self.failed.load(Relaxed) || self.watch.check().is_err() {
            return None;
        }
        self.last = self.next.fetch_add(1, Relaxed);
        let task = self.tasks.get(self.last)?;
        self.watch.advance(self.last, self.tasks.len());
        Some(task)
    }
}
