//! What every stage of a comparison works with: threads, storage and the caller's watch.

use std::cell::RefCell;
use std::iter::Enumerate;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use parking_lot::Mutex;

use crate::storage::Storage;
use crate::{Error, ErrorKind, Result, Watch};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub threads: NonZeroUsize,
    pub storage: &'a Storage,
    pub watch: &'a Watch,
    /// Whether the tasks of a `spread` are the whole of a phase.
    pub shows_progress: bool,
}

impl Context<'_> {
    /// For work on schemas and small tables: one thread, and no memory to speak of.
    pub fn with_no_room<T>(work: impl FnOnce(Context) -> T) -> T {
        let (threads, watch) = (NonZeroUsize::MIN, &Watch::default());
        let storage = &Storage::new(0, threads, 1, Default::default());
        work(Context { threads, storage, watch, shows_progress: false })
    }

    /// Runs `worker` on this thread and on all that are spare, each drawing from the same `tasks`.
    ///
    /// Of several failures, that of the earliest task is given, so that it is always the same one.
    pub fn spread<I: ExactSizeIterator + Send, R: Send>(
        self,
        tasks: impl IntoIterator<IntoIter = I>,
        worker: impl Fn(&mut Tasks<I>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (queue, failed) = (Mutex::new(tasks.into_iter().enumerate()), AtomicBool::new(false));
        let waiting = || queue.lock().len();
        let work = |recruit: &dyn Fn()| {
            let mut tasks =
                Tasks { context: self, queue: &queue, failed: &failed, recruit, last: 0 };
            worker(&mut tasks).map_err(|error| {
                failed.store(true, Relaxed);
                (tasks.last, error)
            })
        };
        let outcomes: Vec<Result<R, (usize, Error)>> = thread::scope(|scope| {
            // Tried before each task, since another comparison may have given its lanes back.
            let helpers = RefCell::new(Vec::new());
            let own = work(&|| {
                let mut helpers = helpers.borrow_mut();
                while helpers.len() < waiting()
                    && let Some(lane) = self.storage.borrow_lane()
                    && let Ok(helper) = thread::Builder::new()
                        .stack_size(crate::STACK_BYTES)
                        .spawn_scoped(scope, move || {
                            let _lane = lane;
                            work(&|| {})
                        })
                {
                    helpers.push(helper);
                }
            });
            let panicked = || (0, ErrorKind::Internal.error("a comparison thread panicked"));
            let others = helpers
                .into_inner()
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|_| Err(panicked())));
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
pub(crate) struct Tasks<'a, I> {
    context: Context<'a>,
    queue: &'a Mutex<Enumerate<I>>,
    failed: &'a AtomicBool,
    recruit: &'a dyn Fn(),
    last: usize,
}

impl<I: ExactSizeIterator> Iterator for Tasks<'_, I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if self.failed.load(Relaxed) || self.context.watch.check().is_err() {
            return None;
        }
        let mut queue = self.queue.lock();
        let (waiting, (nth, task)) = (queue.len(), queue.next()?);
        drop(queue);
        self.last = nth;
        (self.recruit)();
        if self.context.shows_progress {
            self.context.watch.advance(nth, nth + waiting);
        }
        Some(task)
    }
}
