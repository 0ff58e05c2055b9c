//! The job database: every change to a job is one durable transaction here.

mod attempts;
mod read;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use diffgate_diff::{Code, Problem};
use serde::Serialize;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Sqlite, SqlitePool, Transaction};
use uuid::Uuid;

pub(crate) use attempts::{Attempt, Ending};

use crate::{Settings, Submitted};

pub(crate) struct Queue {
    readers: SqlitePool,
    /// One connection, so that writers wait their turn here and not in SQLite's sleep loop.
    writer: SqlitePool,
    settings: Settings,
    /// Held for as long as the process lives: recovery takes every running job for a lost one.
    _lock: File,
}

pub(crate) struct NewJob {
    pub body: String,
    pub request: String,
    pub labels: std::collections::BTreeMap<String, String>,
    /// The caller's key, and the digest of the body.
    pub idempotency: Option<(String, Vec<u8>)>,
}

/// A failure of the database itself.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sql(#[from] sqlx::Error),
    #[error("a stored document is corrupt: {0}")]
    Document(#[from] serde_json::Error),
}

type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Problem {
        tracing::error!(%fault, "the job database failed");
        match fault {
            Fault::Sql(_) => Code::Unavailable
                .problem("the job database failed, and the server's log says why. Try again"),
            Fault::Document(_) => Code::Internal.problem(fault.to_string()),
        }
    }
}

impl Queue {
    pub async fn open(data_dir: &Path, settings: Settings) -> Result<Queue, String> {
        let lock = File::create(data_dir.join("lock")).map_err(|error| error.to_string())?;
        lock.try_lock().map_err(
            |_| "another diffgate server is using it. Stop that one, or choose another --data-dir",
        )?;
        let options = SqliteConnectOptions::new()
            .filename(data_dir.join("jobs.sqlite"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(30));
        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        let writer = pool(1).connect_with(options.clone()).await.map_err(|it| it.to_string())?;
        sqlx::migrate!("migrations/sqlite").run(&writer).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::VersionMissing(_) => {
                "a later release of diffgate has used it. Run that release".to_owned()
            }
            other => other.to_string(),
        })?;
        let readers = pool(4).connect_lazy_with(options);
        Ok(Queue { readers, writer, settings, _lock: lock })
    }

    /// `None` if the job's idempotency key is held by a job with another body.
    pub async fn insert(&self, job: NewJob) -> Result<Option<Submitted>> {
        let mut tx = self.begin().await?;
        let (key, digest) = job.idempotency.unzip();
        if key.is_some() {
            let earlier: Option<(String, Vec<u8>)> =
                sqlx::query_as("select id, body_sha256 from jobs where idempotency_key = ?")
                    .bind(&key)
                    .fetch_optional(&mut *tx)
                    .await?;
            if let Some((id, earlier_digest)) = earlier {
                let earlier = Submitted { id: read::word(&id)?, is_new: false };
                return Ok((Some(earlier_digest) == digest).then_some(earlier));
            }
        }
        let id = Uuid::now_v7();
        sqlx::query(
            "insert into jobs (id, status, created_at, idempotency_key, body_sha256, labels)
             values (?, 'queued', ?, ?, ?, ?)",
        )
        .bind(id.to_string())
        .bind(self.now())
        .bind(key)
        .bind(digest)
        .bind(serde_json::to_string(&job.labels)?)
        .execute(&mut *tx)
        .await?;
        sqlx::query("insert into job_documents (job_id, request, body) values (?, ?, ?)")
            .bind(id.to_string())
            .bind(job.request)
            .bind(job.body)
            .execute(&mut *tx)
            .await?;
        for (name, value) in &job.labels {
            sqlx::query("insert or ignore into job_labels (label, job_id) values (?, ?)")
                .bind(format!("{name}:{value}"))
                .bind(id.to_string())
                .execute(&mut *tx)
                .await?;
        }
        tx.commit().await?;
        Ok(Some(Submitted { id, is_new: true }))
    }

    /// Leaves a job that has ended as it is.
    pub async fn cancel(&self, id: Uuid) -> Result<()> {
        let mut tx = self.begin().await?;
        self.end(&mut tx, id, None, &Ending::Cancelled).await?;
        Ok(tx.commit().await?)
    }

    /// Returns whether there was such a job. Its rows are left for the sweep.
    pub async fn delete(&self, id: Uuid) -> Result<bool> {
        let mut tx = self.begin().await?;
        sqlx::query(
            "insert or ignore into unpublished (job_id, attempt)
             select id, attempts from jobs where id = ? and status = 'succeeded'",
        )
        .bind(id.to_string())
        .execute(&mut *tx)
        .await?;
        let deleted = sqlx::query("delete from jobs where id = ?")
            .bind(id.to_string())
            .execute(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(deleted.rows_affected() > 0)
    }

    async fn begin(&self) -> Result<Transaction<'static, Sqlite>> {
        Ok(self.writer.begin_with("begin immediate").await?)
    }

    fn now(&self) -> i64 {
        (self.settings.clock)().timestamp_millis()
    }
}

/// The name by which the API, and so the database, knows a status or a verdict.
fn name_of(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}
