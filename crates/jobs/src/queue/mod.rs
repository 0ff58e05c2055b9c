//! The job database: every change to a job is one durable transaction here.
//!
//! The SQL is the same for SQLite and PostgreSQL. It carries only 64-bit integers, text and bytes.

mod attempts;
mod database;
mod endings;
mod folders;
mod insert;
mod kinds;
mod link;
mod outbox;
mod read;
mod sources;
mod suite_reads;
mod suites;
mod tracks;
mod uploads;

use std::path::Path;
use std::time::Duration;

use chrono::Utc;
use diffgate_diff::{Code, Problem};
use secrecy::ExposeSecret;
use serde::Serialize;
use sqlx::any::AnyArguments;
use sqlx::{Any, Transaction};

pub(crate) use attempts::{Attempt, Body, Claimed, Company};
pub use database::check_database;
pub(crate) use endings::{Ending, Success};
pub(crate) use insert::{Grouping, Idempotency, Inserted, NewJob};
pub(crate) use kinds::JobKind;
pub(crate) use outbox::Message;
pub(crate) use suites::{FutureJob, ListedTable, Listing};
pub(crate) use tracks::{KeptRun, NewRun};

use self::database::Database;
use self::link::Link;
use crate::events::{Event, Events};
use crate::metrics::Metrics;
use crate::{JobSummary, Settings, SuiteSummary};

type Query<'q> = sqlx::query::Query<'q, Any, AnyArguments>;

pub(crate) struct Queue {
    database: Database,
    settings: Settings,
    pub events: Events,
    pub metrics: Metrics,
}

/// A transaction that writes. What it has done is announced once it has been committed.
struct Tx<'q> {
    queue: &'q Queue,
    inner: Transaction<'static, Any>,
    /// Milliseconds since 1970, by the database's clock.
    now: i64,
    events: Vec<Event>,
    has_messages: bool,
    ended: Vec<JobSummary>,
    ended_suites: Vec<SuiteSummary>,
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

impl Fault {
    /// Whether the same statement may succeed later. If not, it is the statement that is refused.
    pub fn may_pass(&self) -> bool {
        use sqlx::Error::*;
        let error = match self {
            Fault::Sql(Database(error)) => error,
            Fault::Sql(
                Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed,
            ) => return true,
            Fault::Sql(_) | Fault::Document(_) => return false,
        };
        let code = error.code().unwrap_or_default();
        match code.len() {
            // PostgreSQL's classes for a link, a standby, a login, a conflict, a lock and a restart.
            5 => ["08", "25", "28", "3D", "40", "53", "55", "57", "58"]
                .iter()
                .any(|it| code.starts_with(it)),
            // SQLite's codes for a lock, its memory and its files.
            _ => code.parse::<u32>().is_ok_and(|code| matches!(code & 0xff, 5..=8 | 10 | 13..=15)),
        }
    }
}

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
        let url = settings.database_url.as_ref().map(|url| url.expose_secret().to_owned());
        Ok(Queue {
            database: Database::open(data_dir, url).await?,
            settings,
            events: Events::new(),
            metrics: Metrics::new().map_err(|error| error.to_string())?,
        })
    }

    pub async fn hear_other_processes(&self) {
        while let Err(fault) = self.database.hear_other_processes(&self.events).await {
            tracing::error!(%fault, "cannot hear from other processes");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Fails unless the database takes writes.
    pub async fn ping(&self) -> Result<()> {
        let mut tx = self.begin().await?;
        sqlx::query("delete from outbox where id = ''").execute(tx.link()).await?;
        tx.commit().await
    }

    async fn begin(&self) -> Result<Tx<'_>> {
        let (inner, its_time) = self.database.begin().await?;
        let injected = self.settings.clock.as_ref().map(|clock| clock().timestamp_millis());
        let now = injected.or(its_time).unwrap_or_else(|| Utc::now().timestamp_millis());
        Ok(Tx {
            queue: self,
            inner,
            now,
            events: Vec::new(),
            has_messages: false,
            ended: Vec::new(),
            ended_suites: Vec::new(),
        })
    }

    /// Returns whether it changed a row.
    async fn write(&self, query: Query<'_>) -> Result<bool> {
        let mut tx = self.begin().await?;
        let has_changed = tx.run(query).await?;
        tx.commit().await.map(|()| has_changed)
    }
}

impl Tx<'_> {
    fn link(&mut self) -> Link<'_> {
        self.queue.database.writing(&mut self.inner)
    }

    /// Returns whether it changed a row.
    async fn run(&mut self, query: Query<'_>) -> Result<bool> {
        Ok(query.execute(self.link()).await?.rows_affected() > 0)
    }

    fn after(&self, duration: Duration) -> i64 {
        self.now.saturating_add(duration.as_millis() as i64)
    }

    async fn commit(mut self) -> Result<()> {
        let mut events = self.events;
        events.dedup();
        for &event in &events {
            self.queue.database.tell_other_processes(&mut self.inner, event).await?;
        }
        self.queue.database.commit(self.inner).await?;
        for job in &self.ended {
            self.queue.metrics.count_ending(job);
            // An error's detail can quote the caller's data, and a summary the columns' names.
            let (verdict, code) = (job.state.verdict.map(name_of), job.error_code.map(name_of));
            tracing::info!(job = %job.state.id, verdict, code, "{}", name_of(job.state.status));
        }
        for SuiteSummary { state, error_code, .. } in &self.ended_suites {
            self.queue.metrics.count_suite(state);
            let (verdict, code) = (state.verdict.map(name_of), error_code.map(name_of));
            tracing::info!(suite = %state.id, verdict, code, "{}", name_of(state.status));
        }
        events.into_iter().for_each(|event| self.queue.events.announce(event));
        if self.has_messages {
            self.queue.events.deliverable.notify_one();
        }
        Ok(())
    }
}

/// The name by which the API, and so the database, knows an id, a status or a verdict.
pub(crate) fn name_of(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}
