//! Tracks: as callers read and change them, and as a running job reads and adds to them.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use diffgate_diff::request::RunName;
use diffgate_diff::result::Verdict;
use diffgate_diff::{Code, Problem, Run, Tracks};
use diffgate_files::KeptFolder;
use diffgate_network::wait;
use diffgate_support::{ErrorKind, Watch};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::queue::{Attempt, KeptRun};
use crate::store::{FolderKind, Quota};
use crate::{Caller, Jobs, detached};

/// The kept runs of one source.
#[derive(Debug, Serialize, ToSchema)]
pub struct Track {
    #[schema(examples("orders"))]
    pub name: String,
    /// How many of its newest runs are kept. So is `last_passed`.
    pub keep: u64,
    /// The newest run that has passed, warned or been accepted. `last_passed` compares with it.
    pub last_passed: Option<u64>,
    /// How many of its jobs have failed since its newest run was made. They leave no run.
    pub failed_since_last_run: u64,
    /// Newest first. In a list of tracks, only the newest.
    pub runs: Vec<TrackRun>,
}

/// A snapshot of a track's source.
#[derive(Debug, Serialize, ToSchema)]
pub struct TrackRun {
    /// Counted from 1.
    pub run: u64,
    /// The job that made it, which may have expired since.
    pub job_id: Uuid,
    pub row_count: u64,
    pub verdict: Verdict,
    /// Whether it counts as passed, whatever its verdict.
    pub accepted: bool,
    pub created_at: DateTime<Utc>,
}

impl Jobs {
    /// In the order of their names.
    pub async fn tracks(
        &self,
        caller: &Caller,
        after: &str,
        most: u32,
    ) -> Result<Vec<Track>, Problem> {
        Ok(self.queue.tracks(caller, after, most).await?)
    }

    pub async fn track(&self, caller: &Caller, name: &str) -> Result<Track, Problem> {
        Ok(self.queue.track(caller, name).await?.ok_or_else(|| no_such_track(name))?.0)
    }

    pub async fn accept_run(
        &self,
        caller: &Caller,
        name: &str,
        run: u64,
        is_accepted: bool,
    ) -> Result<TrackRun, Problem> {
        self.track(caller, name).await?;
        self.queue.accept_run(name, run, is_accepted).await?.ok_or_else(|| {
            Code::RunNotFound.problem(format!(
                "the track {name:?} has no run {run}. `GET /tracks/{name}` lists those that are kept"
            ))
        })
    }

    /// Cancels the track's jobs that have not ended.
    pub async fn delete_track(
        self: Arc<Self>,
        caller: &Caller,
        name: String,
    ) -> Result<(), Problem> {
        let (_, owner) =
            self.queue.track(caller, &name).await?.ok_or_else(|| no_such_track(&name))?;
        caller.must_own(&owner, "delete it")?;
        detached(async move {
            self.disks.make_room_if_full();
            self.queue.delete_track(&name).await?;
            self.queue.events.sweepable.notify_one();
            Ok(())
        })
        .await
    }
}

fn no_such_track(name: &str) -> Problem {
    Code::NotFound.problem(format!("there is no track {name:?}. `GET /tracks` lists them"))
}

pub(crate) struct TracksOfAttempt<'j> {
    pub jobs: &'j Jobs,
    pub attempt: Attempt,
    pub quota: &'j Quota,
    pub watch: &'j Watch,
}

impl Tracks for TracksOfAttempt<'_> {
    fn find(&self, track: &str, run: RunName) -> diffgate_support::Result<Option<Run>> {
        let found = self.jobs.queue.find_run(self.attempt, track, run);
        let found = wait(&self.kept()?.runtime, self.watch, found)?.map_err(|fault| {
            tracing::error!(%fault, "the job database failed");
            ErrorKind::Unavailable
                .error("the job database failed, and the server's log says why. Try again")
        })?;
        Ok(found.map(|KeptRun { number, attempt, snapshot }| {
            let folder = self.jobs.store.folder(attempt, FolderKind::Snapshot).0;
            Run { track: track.to_owned(), number, snapshot, folder }
        }))
    }

    fn keep(&self, name: &str, bytes: Vec<u8>) -> diffgate_support::Result<()> {
        self.quota.spend(bytes.len(), FolderKind::Snapshot)?;
        self.jobs.store.folder(self.attempt, FolderKind::Snapshot).put(name, bytes, self.watch)
    }

    fn kept(&self) -> diffgate_support::Result<KeptFolder> {
        Ok(self.jobs.store.folder(self.attempt, FolderKind::Snapshot).0)
    }
}
