//! A worker: takes one queued job after another, and sees each to its end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use diffgate_diff::request::parse;
use diffgate_diff::{Code, DiffOutput, DiffRequest, Order, Problem};
use diffgate_suites::SuiteRequest;
use diffgate_support::{Reservation, Resources, Use, Watch};
use tokio::sync::RwLockWriteGuard;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use crate::events::Endings;
use crate::queue::{
    Attempt, Body, Claimed, Company, Ending, Fault, JobKind, Listing, NewRun, Success,
};
use crate::rows::RowWriter;
use crate::store::{FolderKind, FolderName, Quota};
use crate::tracks::TracksOfAttempt;
use crate::{Jobs, Life, Progress, blocking};

const PAUSE_AFTER_A_FAULT: Duration = Duration::from_secs(1);
/// No event tells of a lease that has run out, or of a retry that has come due.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const BEATS_IN_A_LEASE: u32 = 12;
/// For removing a failed attempt's files, and for its threads to stop. One that is stuck in a driver
/// keeps its memory, but not the worker.
const CLEAN_UP_PATIENCE: Duration = Duration::from_secs(5);
/// A request is copied by the database's driver, then parsed, and its inline rows become a table.
const MEMORY_PER_BODY_BYTE: usize = 5;

enum Task {
    Compare(Box<Order>),
    /// The tables of a suite.
    List {
        request: Box<SuiteRequest>,
        held: Option<BTreeSet<String>>,
    },
}

/// What a task has made, before it is published.
enum Product {
    Compared(Ending),
    Listed { listing: Listing, _room: Reservation },
}

pub(crate) async fn work(jobs: Arc<Jobs>) {
    while *jobs.life.borrow() == Life::Serving {
        match take_one(&jobs).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(fault) => tracing::error!(%fault, "the job database failed"),
        }
        tokio::select! {
            _ = timeout(LOOK_EVERY, jobs.queue.events.claimable.notified()) => {}
            () = jobs.reached(Life::Draining) => {}
        }
    }
}

/// Returns whether there was a job to take.
async fn take_one(jobs: &Arc<Jobs>) -> Result<bool, Fault> {
    // Another process may have the memory that this one lacks.
    if jobs.differ.memory.is_crowded() {
        return Ok(false);
    }
    let (mut all_seats, mut _seat) = (jobs.seats.try_write().ok(), None);
    if all_seats.is_none() {
        _seat = tokio::select! {
            biased;
            () = jobs.reached(Life::Draining) => return Ok(false),
            seat = jobs.seats.read() => Some(seat),
        };
    }
    let company = if all_seats.is_some() { Company::Alone } else { Company::OtherJobs };
    let Some(claimed) = jobs.queue.claim(company).await? else { return Ok(false) };
    if !claimed.is_a_last_chance {
        _seat = _seat.or(all_seats.take().map(RwLockWriteGuard::downgrade));
    }
    jobs.queue.events.claimable.notify_one();
    let Attempt { job, number } = claimed.attempt;
    attend(jobs, claimed).instrument(tracing::info_span!("attempt", %job, number)).await;
    Ok(true)
}

async fn attend(jobs: &Arc<Jobs>, claimed: Claimed) {
    tracing::info!("started");
    let (attempt, watch) = (claimed.attempt, Arc::new(Watch::default()));
    jobs.running.lock().insert(attempt, watch.clone());
    // The endings are heard before the body is read, so that no cancel can fall between the two. The
    // lease has a task of its own, so that no heartbeat is dropped in the middle of its transaction.
    let lease = keep_the_lease(jobs.clone(), attempt, watch.clone(), jobs.queue.events.endings());
    let lease = tokio::spawn(lease.in_current_span());
    let is_published = see_through(jobs, &claimed, jobs.differ.resources(watch), lease).await;
    jobs.running.lock().remove(&attempt);
    for kind in claimed.writes().into_iter().filter(|_| !is_published) {
        let _ = persist(jobs, || jobs.queue.abandon(FolderName { attempt, kind })).await;
    }
    if !is_published || claimed.track.is_some() {
        jobs.queue.events.sweepable.notify_one();
    }
}

/// Returns whether the job succeeded.
async fn see_through(
    jobs: &Arc<Jobs>,
    claimed: &Claimed,
    resources: Resources,
    mut lease: JoinHandle<()>,
) -> bool {
    let (attempt, watch) = (claimed.attempt, resources.watch.clone());
    let loaded = tokio::select! {
        loaded = load(jobs, claimed, &resources) => loaded,
        why = interruption(jobs, &mut lease) => {
            give_up(jobs, attempt, why).await;
            return false;
        }
    };
    let (task, room) = match loaded {
        Ok(loaded) => loaded,
        Err(problem) => return finish(jobs, claimed, Err(problem)).await,
    };
    let own_limit =
        if let Task::Compare(order) = &task { order.request.timeout_seconds } else { None };
    let limit = own_limit.map_or(jobs.settings.timeout, Duration::from_secs);
    let mut running = Box::pin(blocking({
        let jobs = jobs.clone();
        move || {
            let _room = room;
            match task {
                Task::Compare(order) => compare(&jobs, attempt, *order, &resources),
                Task::List { request, held } => {
                    let (listing, _room) =
                        jobs.list_tables(attempt.job, &request, held, &resources)?;
                    Ok(Product::Listed { listing, _room })
                }
            }
        }
    }));
    let why = tokio::select! {
        biased;
        outcome = &mut running => return finish(jobs, claimed, outcome).await,
        why = interruption(jobs, &mut lease) => why,
        () = sleep(limit) => Interruption::Timeout(limit),
    };
    watch.cancel();
    give_up(jobs, attempt, why).await;
    let _ = timeout(CLEAN_UP_PATIENCE, running).await;
    false
}

/// Why an attempt ends before its task does.
enum Interruption {
    /// The job has been cancelled, or given to another worker.
    NoLongerHeld,
    Timeout(Duration),
    Stopping,
}

async fn interruption(jobs: &Jobs, lease: &mut JoinHandle<()>) -> Interruption {
    tokio::select! {
        _ = lease => Interruption::NoLongerHeld,
        () = jobs.reached(Life::Stopped) => Interruption::Stopping,
    }
}

async fn give_up(jobs: &Jobs, attempt: Attempt, why: Interruption) {
    match why {
        Interruption::NoLongerHeld => {}
        Interruption::Stopping => drop(persist(jobs, || jobs.queue.hand_back(attempt)).await),
        Interruption::Timeout(limit) => {
            let problem = Code::Timeout.problem(format!(
                "the job ran for more than its limit of {} s. Raise the limit, or compare less",
                limit.as_secs()
            ));
            fail(jobs, attempt, problem).await
        }
    }
}

/// The job's request, with the memory that it takes.
async fn load(
    jobs: &Jobs,
    claimed: &Claimed,
    resources: &Resources,
) -> Result<(Task, Reservation), Problem> {
    let room =
        resources.memory.reserve(Use::Requests, claimed.body_bytes * MEMORY_PER_BODY_BYTE).await;
    let body = persist(jobs, || jobs.queue.body(claimed.attempt)).await?;
    let Body { request, is_rendered, fitting, held } =
        body.ok_or_else(|| Code::Cancelled.problem("the job has ended"))?;
    let (kind, track) = (claimed.kind, claimed.track.clone());
    let task = blocking(move || {
        let held = held.map(|it| serde_json::from_str(&it)).transpose().map_err(Fault::from)?;
        if kind == JobKind::Suite {
            return Ok(Task::List {
                request: Box::new(SuiteRequest::parse(request.as_bytes())?),
                held,
            });
        }
        let fitting = fitting.map(|it| parse(it.as_bytes())).transpose()?;
        let (request, is_rendered) = (DiffRequest::parse(request.as_bytes())?, is_rendered == 1);
        Ok(Task::Compare(Box::new(Order {
            request,
            track,
            is_rendered,
            fitting,
            held,
            ..Order::default()
        })))
    });
    Ok((task.await?, room))
}

/// Returns once the job is no longer the attempt's, or its worker has let go of it.
async fn keep_the_lease(
    jobs: Arc<Jobs>,
    attempt: Attempt,
    watch: Arc<Watch>,
    mut endings: Endings,
) {
    let period = jobs.settings.lease / BEATS_IN_A_LEASE;
    let mut beats = tokio::time::interval_at(tokio::time::Instant::now() + period, period);
    beats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    while jobs.running.lock().contains_key(&attempt) {
        let is_held = tokio::select! {
            _ = beats.tick() => jobs.queue.heartbeat(attempt, &Progress::live(&watch)).await,
            () = endings.of(attempt.job) => jobs.queue.is_running(attempt).await,
        };
        match is_held {
            Ok(true) => {}
            Ok(false) => return,
            // The work goes on: if the lease runs out meanwhile, it cannot be published.
            Err(fault) => tracing::error!(%fault, "the job database failed"),
        }
    }
}

fn compare(
    jobs: &Jobs,
    attempt: Attempt,
    order: Order,
    resources: &Resources,
) -> Result<Product, Problem> {
    let diff = jobs.differ.prepare(&order)?;
    let (track, keep) = (order.track, order.request.keep);
    drop(order.request);
    let (quota, watch) = (&Quota::new(jobs.settings.max_stored_bytes), &*resources.watch);
    let mut writer = RowWriter::new(jobs.store.folder(attempt, FolderKind::Rows), quota, watch);
    let tracks = TracksOfAttempt { jobs, attempt, quota, watch };
    let DiffOutput { result, layout, snapshot, fitted, stores_reached } =
        jobs.differ.run(diff, resources, &tracks, &mut writer)?;
    let run = track.zip(snapshot).map(|(track, snapshot)| NewRun { track, snapshot, keep });
    let success = Success { result, manifest: writer.finish(layout), run, fitted, stores_reached };
    Ok(Product::Compared(Ending::Succeeded(Box::new(success))))
}

/// Returns whether a success has been published. One that the database refuses fails the job.
async fn finish(jobs: &Jobs, claimed: &Claimed, outcome: Result<Product, Problem>) -> bool {
    let problem = match outcome {
        Ok(product) => match persist(jobs, || publish(jobs, claimed.attempt, &product)).await {
            Ok(was_held) => return was_held,
            // The process is stopping. The commit may have gone through, and if not, the lease runs out.
            Err(fault) if fault.may_pass() => return false,
            Err(_) => Code::Internal
                .problem("the job database refused the result, and the server's log says why"),
        },
        Err(problem) => problem,
    };
    for kind in claimed.writes() {
        // The files may have filled the disk that the failure is recorded on. The sweep retries.
        let folder = FolderName { attempt: claimed.attempt, kind };
        let _ = timeout(CLEAN_UP_PATIENCE, jobs.store.empty(folder)).await;
    }
    fail(jobs, claimed.attempt, problem).await;
    false
}

async fn publish(jobs: &Jobs, attempt: Attempt, product: &Product) -> Result<bool, Fault> {
    match product {
        Product::Compared(ending) => jobs.queue.finish(attempt, ending).await,
        Product::Listed { listing, .. } => jobs.queue.publish_tables(attempt, listing).await,
    }
}

/// If even this cannot be recorded, the lease runs out.
async fn fail(jobs: &Jobs, attempt: Attempt, problem: Problem) {
    let ending = Ending::Failed(problem);
    let _ = persist(jobs, || jobs.queue.finish(attempt, &ending)).await;
}

/// Tries again while the fault may pass, and the process goes on.
async fn persist<T, F>(jobs: &Jobs, step: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    loop {
        let fault = match step().await {
            Ok(done) => return Ok(done),
            Err(fault) => fault,
        };
        tracing::error!(%fault, "the job database failed");
        if !fault.may_pass() {
            return Err(fault);
        }
        tokio::select! {
            () = sleep(PAUSE_AFTER_A_FAULT) => {}
            () = jobs.reached(Life::Stopped) => return Err(fault),
        }
    }
}
