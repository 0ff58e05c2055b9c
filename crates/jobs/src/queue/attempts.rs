//! The life of an attempt: claimed, kept alive, then ended, retried, handed back or lost.
//!
//! Every write names its attempt, so one that has been cancelled or replaced changes nothing.

use std::time::Duration;

use diffgate_diff::Code;
use sqlx::{AssertSqlSafe, FromRow};
use uuid::Uuid;

use super::kinds::{IS_FOR_A_WORKER, JobKind};
use super::{Ending, Query, Queue, Result, Tx, name_of, read};
use crate::Progress;
use crate::events::Event;
use crate::store::FolderKind;

/// Seconds before a retry, by the number of failures before it.
const PAUSES: [u64; 4] = [3, 15, 60, 300];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Attempt {
    pub job: Uuid,
    pub number: u32,
}

pub(crate) struct Claimed {
    pub attempt: Attempt,
    pub kind: JobKind,
    pub track: Option<String>,
    pub body_bytes: usize,
    /// Whether a process has died under the job, and it fails if this one does too.
    pub is_a_last_chance: bool,
}

/// What a worker runs.
#[derive(FromRow)]
pub(crate) struct Body {
    pub request: String,
    /// 1 if dbt has rendered it.
    pub is_rendered: i64,
    pub fitting: Option<String>,
    pub held: Option<String>,
}

/// What else the claiming process runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Company {
    Alone,
    OtherJobs,
}

#[derive(FromRow)]
struct ClaimedRow {
    id: String,
    kind: String,
    attempts: i64,
    track: Option<String>,
    body_bytes: Option<i64>,
    is_a_last_chance: i64,
}

impl Queue {
    /// Takes back the jobs whose leases have run out, and starts the next that is due.
    ///
    /// A job that kills its process takes those beside it along. So that none of them fails for that,
    /// a last chance runs alone. While one is next, a busy process takes nothing, and so becomes idle.
    pub async fn claim(&self, company: Company) -> Result<Option<Claimed>> {
        let mut tx = self.begin().await?;
        tx.take_back(tx.now).await?;
        let is_a_last_chance = "case when lost_attempts > 0 and lost_attempts + failed_attempts + 1 >= $3 then 1 else 0 end";
        let row: Option<ClaimedRow> = sqlx::query_as(AssertSqlSafe(format!(
            "update jobs set status = 'running', attempts = attempts + 1, started_at = $1, lease_until = $2
             where {is_a_last_chance} <= $4 and id = (
                 select id from jobs job {by_turn}
                 where status = 'queued' and not_before <= $1 and {IS_FOR_A_WORKER}
                   and (track is null or not exists (
                       select 1 from jobs where track = job.track and ticket < job.ticket
                         and status in ('queued', 'running')))
                 order by turn, id limit 1 {skipping_locked})
             returning id, kind, attempts, track, {is_a_last_chance} as is_a_last_chance,
                 (select cast(octet_length(body) as bigint) from job_documents where job_id = jobs.id) as body_bytes",
            by_turn = self.database.indexed_by("jobs_by_turn"),
            skipping_locked = self.database.skipping_locked(),
        )))
        .bind(tx.now)
        .bind(tx.after(self.settings.lease))
        .bind(i64::from(self.settings.max_attempts))
        .bind(i64::from(company == Company::Alone))
        .fetch_optional(tx.link())
        .await?;
        let Some(row) = row else { return tx.commit().await.map(|()| None) };
        let claimed = Claimed {
            attempt: Attempt::new(&row.id, row.attempts)?,
            kind: read::word(&row.kind)?,
            track: row.track,
            body_bytes: row.body_bytes.unwrap_or(0) as usize,
            is_a_last_chance: row.is_a_last_chance == 1,
        };
        for kind in claimed.writes() {
            tx.loosen(claimed.attempt, kind).await?;
        }
        tx.commit().await.map(|()| Some(claimed))
    }

    /// `None` if the job has ended since the claim.
    pub async fn body(&self, attempt: Attempt) -> Result<Option<Body>> {
        let query = sqlx::query_as(
            "select body as request, is_rendered, fitting, held from job_documents where job_id = $1 and body is not null",
        );
        let query = query.bind(name_of(attempt.job));
        Ok(query.fetch_optional(self.database.reader().await?.link()).await?)
    }

    /// Returns whether the job is still the attempt's.
    pub async fn heartbeat(&self, attempt: Attempt, progress: &Progress) -> Result<bool> {
        let mut tx = self.begin().await?;
        let beat = attempt.query(
            "update jobs set lease_until = $3, progress = $4 where id = $1 and attempts = $2 and status = 'running'",
        );
        let is_held = tx
            .run(beat.bind(tx.after(self.settings.lease)).bind(serde_json::to_string(progress)?))
            .await?;
        tx.commit().await.map(|()| is_held)
    }

    pub async fn is_running(&self, attempt: Attempt) -> Result<bool> {
        let query = attempt
            .query("select id from jobs where id = $1 and attempts = $2 and status = 'running'");
        Ok(query.fetch_optional(self.database.reader().await?.link()).await?.is_some())
    }

    /// Ends the job, or queues it for a retry. Returns whether it was still the attempt's.
    pub async fn finish(&self, attempt: Attempt, ending: &Ending) -> Result<bool> {
        let mut tx = self.begin().await?;
        let was_held = match ending {
            Ending::Failed(problem)
                if problem.retryable && tx.retry(attempt, problem.code).await? =>
            {
                true
            }
            _ => tx.end(attempt.job, Some(attempt.number), ending).await?,
        };
        tx.commit().await.map(|()| was_held)
    }

    /// Queues the job again, with no mark against it.
    pub async fn hand_back(&self, attempt: Attempt) -> Result<()> {
        let mut tx = self.begin().await?;
        let query = attempt.query(
            "update jobs set status = 'queued', started_at = null, progress = null
             where id = $1 and attempts = $2 and status = 'running'",
        );
        if tx.run(query).await? {
            tx.events.push(Event::Queued);
        }
        tracing::info!("handed back");
        tx.commit().await
    }

    /// For a process that is sure that no other is alive, and so need not wait for leases to run out.
    pub async fn recover(&self) -> Result<()> {
        let mut tx = self.begin().await?;
        tx.take_back(i64::MAX).await?;
        tx.commit().await
    }
}

impl Tx<'_> {
    async fn take_back(&mut self, leased_until: i64) -> Result<()> {
        let lost: Vec<(String, i64, i64)> = sqlx::query_as(AssertSqlSafe(format!(
            "update jobs set status = 'queued', started_at = null, progress = null, lost_attempts = lost_attempts + 1
             where id in (select id from jobs where status = 'running' and {IS_FOR_A_WORKER} and lease_until < $1 {})
             returning id, lost_attempts, failed_attempts",
            self.queue.database.skipping_locked()
        )))
        .bind(leased_until)
        .fetch_all(self.link())
        .await?;
        for (id, lost, failed) in lost {
            let job = read::word(&id)?;
            if lost + failed < self.queue.settings.max_attempts.into() {
                self.note_retry(job, Code::WorkerLost);
                continue;
            }
            let problem = Code::WorkerLost.problem(format!(
                "its worker died or stalled in {lost} of the job's attempts. Check the workers' logs, \
                 and that --memory is within what their machines allow"
            ));
            self.end(job, None, &Ending::Failed(problem)).await?;
        }
        Ok(())
    }

    /// Returns false if the job has no attempt left.
    async fn retry(&mut self, attempt: Attempt, code: Code) -> Result<bool> {
        let query = attempt.query(
            "update jobs set status = 'queued', started_at = null, progress = null, failed_attempts = failed_attempts + 1
             where id = $1 and attempts = $2 and status = 'running' and lost_attempts + failed_attempts + 1 < $3
             returning failed_attempts",
        );
        let query = query.bind(i64::from(self.queue.settings.max_attempts));
        let Some(row) = query.fetch_optional(self.link()).await? else { return Ok(false) };
        let failures = sqlx::Row::try_get::<i64, _>(&row, 0)? as usize;
        let due = self.after(Duration::from_secs(PAUSES[failures.min(PAUSES.len()) - 1]));
        self.note_retry(attempt.job, code);
        self.run(
            attempt
                .query("update jobs set not_before = $3 where id = $1 and attempts = $2")
                .bind(due),
        )
        .await
    }

    fn note_retry(&mut self, job: Uuid, code: Code) {
        self.events.push(Event::Queued);
        self.queue.metrics.retries.with_label_values(&[code.name()]).inc();
        tracing::warn!(%job, code = code.name(), "queued again");
    }
}

impl Attempt {
    pub(super) fn new(job: &str, number: i64) -> Result<Attempt> {
        Ok(Attempt { job: read::word(job)?, number: number as u32 })
    }

    /// With the job as `$1`, and the attempt as `$2`.
    pub(super) fn query<'q>(self, sql: &'static str) -> Query<'q> {
        sqlx::query(sql).bind(name_of(self.job)).bind(i64::from(self.number))
    }
}

impl Claimed {
    /// Its folders in the result store.
    pub fn writes(&self) -> Vec<FolderKind> {
        let rows = (self.kind == JobKind::Diff).then_some(FolderKind::Rows);
        rows.into_iter().chain(self.track.as_ref().map(|_| FolderKind::Snapshot)).collect()
    }
}
