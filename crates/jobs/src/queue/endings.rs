//! How a job ends, and how it goes.

use diffgate_diff::{DiffResult, Problem};
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::kinds::{IS_KNOWN, JobKind};
use super::read::{self, JOB_COLUMNS, JobRow};
use super::{Attempt, NewRun, Queue, Result, Tx, name_of, sources};
use crate::Status;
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
        let (status, success, error) = match ending {
            Ending::Succeeded(success) => (Status::Succeeded, Some(&**success), None),
            Ending::Failed(problem) => (Status::Failed, None, Some(problem)),
            Ending::Cancelled => (Status::Cancelled, None, None),
        };
        if let Some(run) = success.and_then(|it| it.run.as_ref()) {
            self.lock_track(&run.track).await?;
        }
        let result = success.map(|it| &it.result);
        let ended: Option<JobRow> = sqlx::query_as(AssertSqlSafe(format!(
            "update jobs set status = $1, verdict = $2, totals = $3, error = $4,
                 finished_at = $5, expires_at = $6, progress = null,
                 idempotency_key = case when $1 = 'succeeded' then idempotency_key end
             where id = $7 and case when $8 is null then status in ('queued', 'running')
                                    else status = 'running' and attempts = $8 end
             returning {JOB_COLUMNS}",
        )))
        .bind(name_of(status))
        .bind(result.map(|it| name_of(it.gate.verdict)))
        .bind(result.map(|it| serde_json::to_string(&it.totals)).transpose()?)
        .bind(error.map(serde_json::to_string).transpose()?)
        .bind(self.now)
        .bind(self.after(self.queue.settings.retention))
        .bind(name_of(job))
        .bind(attempt.map(i64::from))
        .fetch_optional(self.link())
        .await?;
        let Some(row) = ended else { return Ok(false) };
        let mut ended = row.summary()?;

        let documents = sqlx::query(
            "update job_documents set body = null, result = $1, manifest = $2 where job_id = $3",
        )
        .bind(result.map(serde_json::to_string).transpose()?)
        .bind(success.map(|it| serde_json::to_string(&it.manifest)).transpose()?)
        .bind(name_of(job));
        self.run(documents).await?;
        if let Some(Success { result, run, .. }) = success {
            let attempt = Attempt { job, number: ended.state.attempts };
            self.publish(attempt, FolderKind::Rows).await?;
            if let Some(run) = run {
                let sources = sources::decode(&row.sources);
                ended.state.run =
                    Some(self.add_run(attempt, run, result.gate.verdict, &sources).await?);
            }
        }
        for hook in read::document::<Vec<String>>(&row.notify)?.unwrap_or_default() {
            self.post(&hook, &ended).await?;
        }
        self.events.push(Event::Ended(job));
        if let Some(parent) = &row.parent_id {
            self.child_has_ended(parent, ended.state.verdict).await?;
        }
        self.ended.push(ended);
        Ok(true)
    }

    async fn delete(&mut self, id: &str) -> Result<()> {
        let query =
            sqlx::query_as("delete from jobs where id = $1 returning kind, status, attempts");
        let deleted: Option<(String, String, i64)> =
            query.bind(id).fetch_optional(self.link()).await?;
        match deleted {
            Some((kind, status, number))
                if kind == name_of(JobKind::Diff) && status == "succeeded" =>
            {
                self.loosen(Attempt::new(id, number)?, FolderKind::Rows).await
            }
            _ => Ok(()),
        }
    }
}
