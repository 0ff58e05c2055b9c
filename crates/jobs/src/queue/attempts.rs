//! The life of an attempt: claimed, then ended, handed back or lost.
//!
//! Every write names its attempt, so one that has been cancelled or replaced changes nothing.

use diffgate_diff::{Code, DiffResult, Problem};
use sqlx::SqliteConnection;
use uuid::Uuid;

use super::{Queue, Result, name_of, read};
use crate::Status;
use crate::rows::Manifest;

/// A job that takes its process down with it must not do so for ever.
const MOST_LOST_ATTEMPTS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Attempt {
    pub job: Uuid,
    pub number: u32,
}

pub(crate) enum Ending {
    Succeeded(Box<(DiffResult, Manifest)>),
    Failed(Problem),
    Cancelled,
}

impl Queue {
    /// Starts the oldest queued job.
    pub async fn claim(&self) -> Result<Option<Attempt>> {
        let mut tx = self.begin().await?;
        let claimed: Option<(String, u32)> = sqlx::query_as(
            "update jobs set status = 'running', attempts = attempts + 1, started_at = ?
             where id = (select id from jobs where status = 'queued' order by id limit 1)
             returning id, attempts",
        )
        .bind(self.now())
        .fetch_optional(&mut *tx)
        .await?;
        let Some((id, number)) = claimed else { return Ok(None) };
        sqlx::query("insert into unpublished (job_id, attempt) values (?, ?)")
            .bind(&id)
            .bind(number)
            .execute(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(Some(Attempt { job: read::word(&id)?, number }))
    }

    /// The whole request. `None` if the job has been cancelled or deleted since the claim.
    pub async fn body(&self, attempt: Attempt) -> Result<Option<String>> {
        let query = sqlx::query_scalar("select body from job_documents where job_id = ?");
        Ok(query.bind(attempt.job.to_string()).fetch_optional(&self.readers).await?.flatten())
    }

    pub async fn finish(&self, attempt: Attempt, ending: &Ending) -> Result<()> {
        let mut tx = self.begin().await?;
        self.end(&mut tx, attempt.job, Some(attempt.number), ending).await?;
        Ok(tx.commit().await?)
    }

    /// Queues the job again, with no mark against it.
    pub async fn hand_back(&self, attempt: Attempt) -> Result<()> {
        sqlx::query(
            "update jobs set status = 'queued', started_at = null
             where id = ? and attempts = ? and status = 'running'",
        )
        .bind(attempt.job.to_string())
        .bind(attempt.number)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Queues again the jobs that were running when the last process died.
    pub async fn recover(&self) -> Result<()> {
        let mut tx = self.begin().await?;
        let lost: Vec<(String, u32)> = sqlx::query_as(
            "update jobs set status = 'queued', started_at = null, lost_attempts = lost_attempts + 1
             where status = 'running' returning id, lost_attempts",
        )
        .fetch_all(&mut *tx)
        .await?;
        for (id, times) in lost.iter().filter(|(_, times)| *times >= MOST_LOST_ATTEMPTS) {
            let problem = Code::WorkerLost.problem(format!(
                "the server died {times} times while it ran this job. Check its log, and that \
                 --memory is within what the machine allows"
            ));
            self.end(&mut tx, read::word(id)?, None, &Ending::Failed(problem)).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Attempts that will never publish their rows.
    pub async fn abandoned(&self) -> Result<Vec<Attempt>> {
        let rows: Vec<(String, u32)> = sqlx::query_as(
            "select job_id, attempt from unpublished where not exists
             (select 1 from jobs where id = job_id and attempts = attempt and status = 'running')",
        )
        .fetch_all(&self.readers)
        .await?;
        rows.into_iter().map(|(id, number)| Ok(Attempt { job: read::word(&id)?, number })).collect()
    }

    /// For an abandoned attempt whose rows are gone.
    pub async fn forget(&self, attempt: Attempt) -> Result<()> {
        strike_off(&mut *self.writer.acquire().await?, attempt).await
    }

    /// Ends a job that has not ended: in any state, or else only while `attempt` runs.
    pub(super) async fn end(
        &self,
        tx: &mut SqliteConnection,
        job: Uuid,
        attempt: Option<u32>,
        ending: &Ending,
    ) -> Result<()> {
        let (status, published, error) = match ending {
            Ending::Succeeded(published) => (Status::Succeeded, Some(&**published), None),
            Ending::Failed(problem) => (Status::Failed, None, Some(problem)),
            Ending::Cancelled => (Status::Cancelled, None, None),
        };
        let (result, manifest) = published.map(|(result, manifest)| (result, manifest)).unzip();
        let now = self.now();
        let ended: Option<u32> = sqlx::query_scalar(
            "update jobs set status = ?1, verdict = ?2, totals = ?3, error = ?4,
                 finished_at = ?5, expires_at = ?6,
                 idempotency_key = case when ?1 = 'succeeded' then idempotency_key end
             where id = ?7 and case when ?8 is null then status in ('queued', 'running')
                                    else status = 'running' and attempts = ?8 end
             returning attempts",
        )
        .bind(name_of(status))
        .bind(result.map(|it| name_of(it.gate.verdict)))
        .bind(result.map(|it| serde_json::to_string(&it.totals)).transpose()?)
        .bind(error.map(serde_json::to_string).transpose()?)
        .bind(now)
        .bind(now.saturating_add(self.settings.retention.as_millis() as i64))
        .bind(job.to_string())
        .bind(attempt)
        .fetch_optional(&mut *tx)
        .await?;
        let Some(number) = ended else { return Ok(()) };

        sqlx::query(
            "update job_documents set body = null, result = ?, manifest = ? where job_id = ?",
        )
        .bind(result.map(serde_json::to_string).transpose()?)
        .bind(manifest.map(serde_json::to_string).transpose()?)
        .bind(job.to_string())
        .execute(&mut *tx)
        .await?;
        if status == Status::Succeeded {
            strike_off(tx, Attempt { job, number }).await?;
        }
        Ok(())
    }
}

async fn strike_off(connection: &mut SqliteConnection, attempt: Attempt) -> Result<()> {
    sqlx::query("delete from unpublished where job_id = ? and attempt = ?")
        .bind(attempt.job.to_string())
        .bind(attempt.number)
        .execute(connection)
        .await?;
    Ok(())
}
