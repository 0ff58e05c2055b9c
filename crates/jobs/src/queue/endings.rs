//! How a job ends, and how it goes.

use std::collections::BTreeSet;

use diffgate_diff::result::Verdict;
use diffgate_diff::{DiffResult, Fitted, Problem};
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::kinds::{IS_KNOWN, JobKind};
use super::read::{self, JOB_COLUMNS, JobRow};
use super::{Attempt, NewRun, Queue, Result, Tx, name_of, sources};
use crate::Status;
use crate::access::Sources;
use crate::events::Event;
use crate::rows::Manifest;
use crate::store::FolderKind;

pub(crate) enum Ending {
    Succeeded(Box<Success>),
    Failed(Problem),
    Cancelled,
}

pub(crate) struct Success {
    pub result: DiffResult,
    pub manifest: Manifest,
    pub run: Option<NewRun>,
    pub fitted: Option<Fitted>,
    pub stores_reached: BTreeSet<String>,
}

/// What the row of an ended job says.
pub(super) struct LastState<'e> {
    pub status: Status,
    pub verdict: Option<Verdict>,
    /// `None` leaves them as they are.
    pub totals: Option<String>,
    pub error: Option<&'e Problem>,
}

impl Ending {
    pub(super) fn status(&self) -> Status {
        match self {
            Ending::Succeeded(_) => Status::Succeeded,
            Ending::Failed(_) => Status::Failed,
            Ending::Cancelled => Status::Cancelled,
        }
    }

    pub(super) fn error(&self) -> Option<&Problem> {
        if let Ending::Failed(problem) = self { Some(problem) } else { None }
    }
}

impl Queue {
    /// Leaves a job that has ended as it is.
    pub async fn cancel(&self, id: Uuid) -> Result<()> {
        let mut tx = self.begin().await?;
        tx.end(id, None, &Ending::Cancelled).await?;
        tx.commit().await
    }

    /// Its rows are left for the sweep.
    pub async fn delete(&self, id: Uuid) -> Result<()> {
        let mut tx = self.begin().await?;
        tx.end(id, None, &Ending::Cancelled).await?;
        tx.delete(&name_of(id)).await?;
        tx.commit().await
    }

    /// Few enough that other writers are not kept waiting. Returns how many.
    pub async fn delete_some_expired(&self) -> Result<usize> {
        let mut tx = self.begin().await?;
        let locking = self.database.skipping_locked();
        let query = format!(
            "select id from jobs where expires_at <= $1 and {IS_KNOWN} order by expires_at limit 100 {locking}"
        );
        let expired: Vec<String> =
            sqlx::query_scalar(AssertSqlSafe(query)).bind(tx.now).fetch_all(tx.link()).await?;
        for id in &expired {
            tx.delete(id).await?;
        }
        tx.commit().await.map(|()| expired.len())
    }
}

impl Tx<'_> {
    /// Ends a job that has not ended: in any state, or else only while `attempt` runs.
    pub(super) async fn end(
        &mut self,
        job: Uuid,
        attempt: Option<u32>,
        ending: &Ending,
    ) -> Result<bool> {
        match self.lock_the_suite_of(job).await? {
            Some(suite) if suite == job => self.stop_suite(suite, attempt, ending).await,
            _ => self.end_diff(job, attempt, ending).await,
        }
    }

    /// Its suite, if it has one, must have been locked.
    pub(super) async fn end_diff(
        &mut self,
        job: Uuid,
        attempt: Option<u32>,
        ending: &Ending,
    ) -> Result<bool> {
        let success = match ending {
            Ending::Succeeded(success) => Some(&**success),
            Ending::Failed(_) | Ending::Cancelled => None,
        };
        if let Some(run) = success.and_then(|it| it.run.as_ref()) {
            self.lock_track(&run.track).await?;
        }
        let result = success.map(|it| &it.result);
        let totals = result.map(|it| serde_json::to_string(&it.totals)).transpose()?;
        let last = LastState {
            status: ending.status(),
            verdict: result.map(|it| it.gate.verdict),
            totals,
            error: ending.error(),
        };
        let Some(row) = self.record_the_end(job, attempt, last).await? else { return Ok(false) };
        let mut ended = row.summary()?;

        let documents = sqlx::query(
            "update job_documents set body = null, fitting = null, result = $1, manifest = $2, request = coalesce($3, request)
             where job_id = $4",
        )
        .bind(result.map(serde_json::to_string).transpose()?)
        .bind(success.map(|it| serde_json::to_string(&it.manifest)).transpose()?)
        .bind(success.and_then(|it| it.fitted.as_ref()).map(|it| serde_json::to_string(&it.request)).transpose()?)
        .bind(name_of(job));
        self.run(documents).await?;
        if let Some(Success { result, run, stores_reached, .. }) = success {
            // Whoever sees its rows, also in its suite or its track, must hold all that they came from.
            let reached = Sources { names: stores_reached.clone(), has_unknown_ones: false };
            let (named, sources) =
                (sources::decode(&row.sources), sources::decode(&row.sources).with(&reached));
            let suite = row.parent_id.as_ref().filter(|_| row.place.is_some());
            for id in [&row.id].into_iter().chain(suite).filter(|_| sources != named) {
                self.widen_job(id, &reached).await?;
            }
            let attempt = Attempt { job, number: ended.state.attempts };
            self.publish(attempt, FolderKind::Rows).await?;
            if let Some(run) = run {
                ended.state.run =
                    Some(self.add_run(attempt, run, result.gate.verdict, &sources).await?);
            }
        }
        self.post(JobKind::Diff, &row, &ended).await?;
        match (&row.parent_id, row.place) {
            (Some(suite), Some(place)) => {
                self.table_has_ended(read::word(suite)?, place, ending).await?
            }
            (Some(group), None) => self.member_has_ended(group, ended.state.verdict).await?,
            (None, _) => {}
        }
        self.ended.push(ended);
        Ok(true)
    }

    /// Gives the job's row as it is now, unless it had ended or the `attempt` had lost it.
    pub(super) async fn record_the_end(
        &mut self,
        job: Uuid,
        attempt: Option<u32>,
        last: LastState<'_>,
    ) -> Result<Option<JobRow>> {
        let ended: Option<JobRow> = sqlx::query_as(AssertSqlSafe(format!(
            "update jobs set status = $1, verdict = $2, totals = coalesce($3, totals), error = $4,
                 finished_at = $5, expires_at = $6, progress = null,
                 idempotency_key = case when $1 = 'succeeded' then idempotency_key end
             where id = $7 and case when $8 is null then status in ('queued', 'running')
                                    else status = 'running' and attempts = $8 end
             returning {JOB_COLUMNS}",
        )))
        .bind(name_of(last.status))
        .bind(last.verdict.map(name_of))
        .bind(last.totals)
        .bind(last.error.map(serde_json::to_string).transpose()?)
        .bind(self.now)
        .bind(self.after(self.queue.settings.retention))
        .bind(name_of(job))
        .bind(attempt.map(i64::from))
        .fetch_optional(self.link())
        .await?;
        self.events.extend(ended.as_ref().map(|_| Event::Ended(job)));
        Ok(ended)
    }

    async fn widen_job(&mut self, id: &str, more: &Sources) -> Result<()> {
        let query = sqlx::query_scalar("select sources from jobs where id = $1").bind(id);
        let own: String = query.fetch_one(self.link()).await?;
        let all = sources::encode(&sources::decode(&own).with(more));
        self.run(sqlx::query("update jobs set sources = $1 where id = $2").bind(all).bind(id))
            .await
            .map(drop)
    }

    async fn delete(&mut self, id: &str) -> Result<()> {
        let query =
            sqlx::query_as("delete from jobs where id = $1 returning kind, status, attempts");
        let deleted: Option<(String, String, i64)> =
            query.bind(id).fetch_optional(self.link()).await?;
        let Some((kind, status, number)) = deleted else { return Ok(()) };
        match read::word(&kind)? {
            JobKind::Diff if status == "succeeded" => {
                self.loosen(Attempt::new(id, number)?, FolderKind::Rows).await
            }
            JobKind::Suite => self.delete_the_jobs_of(id).await,
            JobKind::Diff | JobKind::Group => Ok(()),
        }
    }
}
