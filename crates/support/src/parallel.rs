//! Spreading work over threads. The calling thread always takes part, so the work gets done even
//! if no other can be had.
//!
//! Of several failures, that of the earliest task is given, so that it is always the same one.

use std::cell::{Cell, RefCell};
use std::iter::Enumerate;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use parking_lot::Mutex;

use crate::{Error, ErrorKind, Result, Watch};

/// The stack of a thread that handles cells, which are walked by recursion. Only the part that is
/// used takes memory.
pub const STACK_BYTES: usize = 16 << 20;

/// Does `work` on each item, up to `threads` at a time. The results are in the items' order.
pub fn map<T: Send, R: Send>(
    watch: &Watch,
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let spare = Cell::new(threads.saturating_sub(1));
    let recruit = || spare.get().checked_sub(1).map(|left| spare.set(left));
    let by_thread = spread(watch, items.into_iter().enumerate(), recruit, |tasks| {
        tasks.map(|(nth, item)| Ok((nth, work(item)?))).collect::<Result<Vec<_>>>()
    })?;
    let mut done = Vec::from_iter(by_thread.into_iter().flatten());
    done.sort_by_key(|(nth, _)| *nth);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

/// Runs `worker` once on each of several threads, which all draw from the same `tasks`.
///
/// `recruit` is asked before each of this thread's tasks. Whatever it gives starts one more thread,
/// which holds that until it ends. It is asked only while the tasks' `size_hint` says that more wait.
pub fn spread<I: Iterator + Send, Permit: Send, R: Send>(
    watch: &Watch,
    tasks: I,
    recruit: impl Fn() -> Option<Permit>,
    worker: impl Fn(&mut Tasks<I>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (queue, has_failed) = (Mutex::new(tasks.enumerate()), AtomicBool::new(false));
    let work = |before_each: &dyn Fn()| {
        let mut tasks =
            Tasks { watch, queue: &queue, has_failed: &has_failed, before_each, last: 0 };
        worker(&mut tasks).map_err(|error| {
            has_failed.store(true, Relaxed);
            Failure { task: tasks.last, error }
        })
    };
    let outcomes: Vec<Result<R, Failure>> = thread::scope(|scope| {
        let helpers = RefCell::new(Vec::new());
        let start = |permit: Permit| {
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let _permit = permit;
                work(&|| {})
            })
        };
        let own = work(&|| {
            let mut helpers = helpers.borrow_mut();
            let waiting = || queue.lock().size_hint().0;
            while helpers.len() < waiting()
                && let Some(Ok(helper)) = recruit().map(start)
            {
                helpers.push(helper);
            }
        });
        let panicked =
            |_| Err(Failure { task: 0, error: ErrorKind::Internal.error("a thread panicked") });
        let others = helpers.into_inner().into_iter().map(|it| it.join().unwrap_or_else(panicked));
        others.chain([own]).collect()
    });
    watch.check()?;
    match outcomes.iter().filter_map(|it| it.as_ref().err()).min_by_key(|failure| failure.task) {
        Some(failure) => Err(failure.error.clone()),
        None => Ok(outcomes.into_iter().flatten().collect()),
    }
}

struct Failure {
    task: usize,
    error: Error,
}

/// One thread's draw on the shared tasks. It ends early on a failure or a cancellation.
pub struct Tasks<'a, I> {
    watch: &'a Watch,
    queue: &'a Mutex<Enumerate<I>>,
    has_failed: &'a AtomicBool,
    before_each: &'a dyn Fn(),
    last: usize,
}

impl<I: Iterator> Iterator for Tasks<'_, I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if self.has_failed.load(Relaxed) || self.watch.check().is_err() {
            return None;
        }
        let (nth, task) = self.queue.lock().next()?;
        self.last = nth;
        (self.before_each)();
        Some(task)
    }
}
