//! What persists, and when it runs: the queue, its workers, the stored rows, tracks and webhooks.
//!
//! - [`Jobs`] is the one entry: it takes a [`Submission`] from a [`Caller`], runs the workers, and
//!   gives back a [`Job`].
//! - [`StoredRows`] pages through a job's rows, or writes an [`Export`] of them.
//! - A [`Track`] has the runs of one source, and a [`Suite`] the jobs of many tables.
//! - An [`Upload`] is a caller's own file, kept for its jobs.
//!
//! A job is on disk before its caller hears of it. A worker writes the rows of an attempt durably,
//! and one transaction then publishes them with the result. Any number of processes may share a queue.

mod access;
mod alone;
mod data_folder;
mod disk;
mod events;
mod job;
mod metrics;
mod queue;
mod rows;
mod settings;
mod store;
mod subject;
mod submit;
mod suites;
mod sweep;
mod tracks;
mod uploads;
mod webhooks;
mod worker;

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use diffgate_diff::{Code, Differ, Problem};
use diffgate_files::OwnStore;
use diffgate_support::Watch;
use parking_lot::Mutex;
use tokio::sync::{RwLock, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::Instrument;
use uuid::Uuid;

pub use access::{Access, Caller};
pub use alone::compare_and_store;
pub use job::*;
pub use queue::check_database;
pub use rows::{Content, Export, ExportFormat, Lookup, Selection, StoredRows};
pub use settings::Settings;
pub use store::check_results;
pub use submit::{Cte, CteDiff, Submission, Submitted};
pub use suites::{Suite, SuiteFindings, SuiteState, SuiteSummary, TableCursor};
pub use tracks::{Track, TrackRun};
pub use uploads::{Arriving, UPLOAD_PART_BYTES, Upload};
pub use webhooks::{WebhookConfig, Webhooks};

use self::data_folder::Starting;
use self::disk::Disks;
use self::queue::{Attempt, JobKind, Queue};
use self::store::{FolderKind, ResultStore};

/// In case the event of an ending is lost.
const LOOK_EVERY: Duration = Duration::from_secs(5);
const DELETE_PATIENCE: Duration = Duration::from_secs(20);
const PROBE_PATIENCE: Duration = Duration::from_secs(2);

/// One process's part in a queue.
pub struct Jobs {
    differ: Differ,
    queue: Queue,
    store: ResultStore,
    webhooks: Webhooks,
    settings: Settings,
    running: Mutex<HashMap<Attempt, Arc<Watch>>>,
    /// Each running job holds a share of it, and one that must run alone holds it all.
    seats: RwLock<()>,
    disks: Disks,
    life: watch::Sender<Life>,
    _presence: std::fs::File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Life {
    Serving,
    /// No job is claimed, and those that run have a while to end.
    Draining,
    /// Jobs are handed back, and no caller is kept waiting.
    Stopped,
}

impl Jobs {
    /// Migrates the database if need be.
    pub async fn open(
        data_dir: &Path,
        mut differ: Differ,
        results: OwnStore,
        settings: Settings,
    ) -> Result<Arc<Jobs>, String> {
        differ.stores.find_uploads_in(&results);
        let webhooks = Webhooks::new(&settings.webhooks)?;
        let starting = Starting::in_turn(data_dir, differ.spill.path())
            .map_err(|error| format!("the data folder {}: {error}", data_dir.display()))?;
        let queue = Queue::open(data_dir, settings.clone()).await?;
        if starting.is_alone && settings.database_url.is_none() {
            queue.recover().await.map_err(|fault| fault.to_string())?;
        }
        Ok(Arc::new(Jobs {
            differ,
            queue,
            disks: Disks::new(data_dir, results.folder.clone()),
            store: ResultStore::new(results),
            webhooks,
            settings,
            running: Mutex::default(),
            seats: RwLock::new(()),
            life: watch::Sender::new(Life::Serving),
            _presence: starting.done(),
        }))
    }

    /// Works until told to [`Jobs::wind_down`], and then until its jobs have ended or gone back.
    pub async fn run(self: Arc<Self>, workers: usize) {
        let (mut chores, jobs) = (JoinSet::new(), self.clone());
        chores.spawn(sweep::keep_sweeping(self.clone()));
        chores.spawn(webhooks::keep_delivering(self.clone()));
        chores.spawn(async move { jobs.queue.hear_other_processes().await });
        let mut working: JoinSet<()> = (0..workers).map(|_| worker::work(self.clone())).collect();
        self.reached(Life::Draining).await;
        let drained = async { while working.join_next().await.is_some() {} };
        let _ = timeout(self.settings.drain, drained).await;
        self.life.send_replace(Life::Stopped);
        while working.join_next().await.is_some() {}
    }

    /// A second call cuts the draining short.
    pub fn wind_down(&self) {
        let next = |life| if life == Life::Serving { Life::Draining } else { Life::Stopped };
        self.life.send_modify(|life| *life = next(*life));
    }

    pub fn life(&self) -> Life {
        *self.life.borrow()
    }

    pub async fn reached(&self, stage: Life) {
        // Fails only without a sender, and `self` holds one.
        let _ = self.life.subscribe().wait_for(|&life| life >= stage).await;
    }

    pub fn differ(&self) -> &Differ {
        &self.differ
    }

    /// The job once it has ended, or as it stands after `patience`.
    pub async fn get(&self, caller: &Caller, id: Uuid, patience: Duration) -> Result<Job, Problem> {
        let (deadline, get) = (Instant::now() + patience, || self.queue.get(caller, id));
        let mut job = get().await?.ok_or_else(|| not_found(JobKind::Diff, id))?;
        if !job.state.status.has_ended() && !patience.is_zero() {
            self.wait_until_ended(id, deadline).await?;
            job = get().await?.ok_or_else(|| not_found(JobKind::Diff, id))?;
        }
        self.add_live_progress(&mut job.state);
        Ok(job)
    }

    /// Also returns at the `deadline`, and when the process stops.
    async fn wait_until_ended(&self, id: Uuid, deadline: Instant) -> Result<(), Problem> {
        let mut endings = self.queue.events.endings();
        while Instant::now() < deadline && !self.queue.has_ended(id).await? {
            tokio::select! {
                _ = timeout_at(deadline.min(Instant::now() + LOOK_EVERY), endings.of(id)) => {}
                () = self.reached(Life::Stopped) => break,
            }
        }
        Ok(())
    }

    pub async fn list(
        &self,
        caller: &Caller,
        filter: &JobFilter,
        most: u32,
    ) -> Result<Vec<JobSummary>, Problem> {
        let mut jobs = self.queue.list(caller, filter, most).await?;
        jobs.iter_mut().for_each(|job| self.add_live_progress(&mut job.state));
        Ok(jobs)
    }

    /// Leaves a job that has ended as it is.
    pub async fn cancel(self: Arc<Self>, caller: &Caller, id: Uuid) -> Result<Job, Problem> {
        self.clone().cancel_any(caller, JobKind::Diff, id).await?;
        self.get(caller, id, Duration::ZERO).await
    }

    pub async fn delete(self: Arc<Self>, caller: &Caller, id: Uuid) -> Result<(), Problem> {
        self.delete_any(caller, JobKind::Diff, id).await
    }

    /// Of a diff or a suite.
    pub async fn may_cancel(&self, caller: &Caller, id: Uuid) -> Result<bool, Problem> {
        for kind in [JobKind::Diff, JobKind::Suite] {
            if let Some(owner) = self.queue.owner(caller, kind, id).await? {
                return Ok(caller.access > Access::Read && caller.may_change_those_of(&owner));
            }
        }
        Ok(false)
    }

    async fn cancel_any(
        self: Arc<Self>,
        caller: &Caller,
        kind: JobKind,
        id: Uuid,
    ) -> Result<(), Problem> {
        self.must_own(caller, kind, id).await?;
        detached(async move { Ok(self.queue.cancel(id).await?) }).await
    }

    async fn delete_any(
        self: Arc<Self>,
        caller: &Caller,
        kind: JobKind,
        id: Uuid,
    ) -> Result<(), Problem> {
        self.must_own(caller, kind, id).await?;
        detached(async move {
            self.disks.make_room_if_full();
            self.queue.delete(id).await?;
            // A suite's folders go by the ids of its jobs. What is left after this, the sweep removes.
            let of_job = Some(id).filter(|_| kind == JobKind::Diff);
            let _ = timeout(DELETE_PATIENCE, sweep::empty_loose_folders(&self, of_job)).await;
            Ok(())
        })
        .await
    }

    /// Fails with `result_not_ready` unless the job has succeeded.
    pub async fn stored_rows(&self, caller: &Caller, id: Uuid) -> Result<StoredRows, Problem> {
        let job = self.get(caller, id, Duration::ZERO).await?;
        self.rows_of(job).await.map(|(_, rows)| rows)
    }

    /// The same for a job that is at hand, whose state it gives back.
    pub async fn rows_of(&self, job: Job) -> Result<(JobState, StoredRows), Problem> {
        let Job { state, request, result, .. } = job;
        let (id, kind) = (state.id, JobKind::Diff);
        let result = result.ok_or_else(|| not_ready(kind, id, state.status))?;
        let manifest = self.queue.manifest(id).await?.ok_or_else(|| not_found(kind, id))?;
        let attempt = Attempt { job: id, number: state.attempts };
        let folder = self.store.folder(attempt, FolderKind::Rows);
        Ok((state, StoredRows::new(folder, manifest, request, result)?))
    }

    /// Fails unless a job submitted now would be taken, and its rows stored.
    pub async fn check_ready(&self) -> Result<(), Problem> {
        let (database, results) = tokio::join!(
            timeout(PROBE_PATIENCE, self.queue.ping()),
            timeout(PROBE_PATIENCE, self.store.ping())
        );
        // Anyone may ask, so no reason is given.
        let detail = match (database, results) {
            _ if *self.life.borrow() != Life::Serving => "the process is stopping",
            _ if !self.disks.have_room() => {
                "the disk is full. Delete jobs or tracks, or free some of it"
            }
            (Ok(Ok(())), Ok(Ok(()))) => return Ok(()),
            (Ok(Ok(())), _) => "the result store does not answer. `diffgate check` says why",
            _ => "the job database does not answer. `diffgate check` says why",
        };
        Err(Code::Unavailable.problem(detail))
    }

    async fn must_own(&self, caller: &Caller, kind: JobKind, id: Uuid) -> Result<(), Problem> {
        let owner = self.queue.owner(caller, kind, id).await?.ok_or_else(|| not_found(kind, id))?;
        caller.must_own(&owner, "cancel or delete it")
    }

    /// What the database has is as old as the last heartbeat.
    fn add_live_progress(&self, job: &mut JobState) {
        let attempt = Attempt { job: job.id, number: job.attempts };
        if job.status == Status::Running
            && let Some(watch) = self.running.lock().get(&attempt)
        {
            job.progress = Progress::live(watch);
        }
    }
}

/// Runs `work` off the async runtime's threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(|_| crashed())?
}

/// Runs `work` to its end even if the caller hangs up, so that no commit goes unannounced.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, Problem> {
    tokio::spawn(work.in_current_span()).await.map_err(|_| crashed())?
}

/// What a caller is told of a panic.
pub fn crashed() -> Problem {
    Code::Internal.problem("diffgate failed unexpectedly. Please report it, with the server's log")
}

/// What callers call it, and its route.
fn names_of(kind: JobKind) -> (&'static str, &'static str) {
    if kind == JobKind::Suite { ("suite", "suites") } else { ("job", "diffs") }
}

fn not_found(kind: JobKind, id: Uuid) -> Problem {
    let (noun, _) = names_of(kind);
    Code::NotFound.problem(format!("there is no {noun} {id}. It may have expired or been deleted"))
}

fn not_ready(kind: JobKind, id: Uuid, status: Status) -> Problem {
    let (noun, route) = names_of(kind);
    let detail = match status.has_ended() {
        true => {
            format!("the {noun} did not succeed, so it has no result. `GET /{route}/{id}` says why")
        }
        false => format!("the {noun} has not ended. Wait for it at `GET /{route}/{id}`"),
    };
    Problem { retryable: !status.has_ended(), ..Code::ResultNotReady.problem(detail) }
}
