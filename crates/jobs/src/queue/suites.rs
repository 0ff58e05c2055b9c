//! A suite from its listing to its end.
//!
//! Only a few of its tables have a job at a time. The transaction that ends one also records its
//! outcome and queues the next, or ends the suite. So each table is counted once, whatever dies.

use std::collections::BTreeMap;

use diffgate_suites::{Outcome, Record, Tally};
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, FromRow};
use uuid::Uuid;

use super::endings::LastState;
use super::{Attempt, Ending, JobKind, NewJob, Queue, Result, Tx, name_of, read, sources};
use crate::Status;

const TABLES_IN_A_STATEMENT: usize = 200;

/// What a worker has found.
pub(crate) struct Listing {
    pub tables: Vec<ListedTable>,
    pub tally: Tally,
    pub excluded: Vec<String>,
    pub at_once: u16,
}

pub(crate) struct ListedTable {
    pub record: Record,
    pub job: Option<FutureJob>,
}

/// What sets one table's [`NewJob`] apart. It is stored, so no field may go.
#[derive(Serialize, Deserialize)]
pub(crate) struct FutureJob {
    pub body: String,
    pub request: String,
    pub labels: BTreeMap<String, String>,
    pub fitting: String,
}

#[derive(FromRow)]
struct Waiting {
    place: i64,
    record: String,
    future_job: String,
    owner: String,
    sources: String,
    held: Option<String>,
}

impl Queue {
    /// Takes the suite from its worker, and queues its first tables. Returns whether it was still the attempt's.
    pub async fn publish_tables(&self, attempt: Attempt, listing: &Listing) -> Result<bool> {
        let (mut tx, suite) = (self.begin().await?, attempt.job);
        // Under a number that no worker has, and with a lease that never runs out.
        let take = attempt.query(
            "update jobs set attempts = attempts + 1, lease_until = $3, progress = null, totals = $4, open_children = $5
             where id = $1 and attempts = $2 and status = 'running'",
        );
        let take = take.bind(i64::MAX).bind(serde_json::to_string(&listing.tally)?);
        if !tx.run(take.bind(listing.tally.counts.pending as i64)).await? {
            return Ok(false);
        }
        let documents =
            sqlx::query("update job_documents set body = null, result = $1 where job_id = $2");
        tx.run(documents.bind(serde_json::to_string(&listing.excluded)?).bind(name_of(suite)))
            .await?;
        for (first, tables) in
            (0..).step_by(TABLES_IN_A_STATEMENT).zip(listing.tables.chunks(TABLES_IN_A_STATEMENT))
        {
            tx.add_tables(suite, first, tables).await?;
        }
        tx.go_on(suite, &listing.tally, listing.at_once).await?;
        tx.commit().await.map(|()| true)
    }
}

impl Tx<'_> {
    /// Gives the suite that `job` is, or is a table of. Whoever changes several of its rows locks this one first.
    pub(super) async fn lock_the_suite_of(&mut self, job: Uuid) -> Result<Option<Uuid>> {
        let lock = sqlx::query_scalar(
            "update jobs set open_children = open_children
             where kind = 'suite' and id = (select coalesce(parent_id, id) from jobs where id = $1) returning id",
        );
        let suite: Option<String> = lock.bind(name_of(job)).fetch_optional(self.link()).await?;
        suite.as_deref().map(read::word).transpose()
    }

    /// Does nothing if the suite has been cancelled.
    pub(super) async fn table_has_ended(
        &mut self,
        suite: Uuid,
        place: i64,
        ending: &Ending,
    ) -> Result<()> {
        let both = sqlx::query_as(
            "select totals, record from jobs join suite_tables tables on suite_id = id
             where id = $1 and status = 'running' and tables.place = $2",
        );
        let both: Option<(String, String)> =
            both.bind(name_of(suite)).bind(place).fetch_optional(self.link()).await?;
        let Some((tally, record)) = both else { return Ok(()) };
        let (mut tally, mut record): (Tally, Record) =
            (serde_json::from_str(&tally)?, serde_json::from_str(&record)?);
        let remarks = record.conclude(match ending {
            Ending::Succeeded(it) => Outcome::Compared {
                result: &it.result,
                layout: &it.manifest.layout,
                fitted: it.fitted.as_ref(),
            },
            Ending::Failed(problem) => Outcome::Failed(problem),
            Ending::Cancelled => Outcome::Cancelled,
        });
        tally.settle(&record);
        self.rewrite_table(suite, place, &record, Some(serde_json::to_string(&remarks)?)).await?;
        let count = sqlx::query(
            "update jobs set totals = $1, open_children = open_children - 1 where id = $2",
        );
        self.run(count.bind(serde_json::to_string(&tally)?).bind(name_of(suite))).await?;
        self.go_on(suite, &tally, 1).await
    }

    /// For one that fails or is cancelled. Returns false if it had ended, or the `attempt` had lost it.
    pub(super) async fn stop_suite(
        &mut self,
        suite: Uuid,
        attempt: Option<u32>,
        ending: &Ending,
    ) -> Result<bool> {
        let last = LastState {
            status: ending.status(),
            verdict: None,
            totals: None,
            error: ending.error(),
        };
        if !self.end_suite(suite, attempt, last).await? {
            return Ok(false);
        }
        let open = sqlx::query_scalar(
            "select id from jobs where parent_id = $1 and place is not null and status in ('queued', 'running')",
        );
        let open: Vec<String> = open.bind(name_of(suite)).fetch_all(self.link()).await?;
        for job in open {
            self.end_diff(read::word(&job)?, None, &Ending::Cancelled).await?;
        }
        for sql in [
            "update job_documents set body = null where job_id = $1",
            "update suite_tables set future_job = null where suite_id = $1 and future_job is not null",
        ] {
            self.run(sqlx::query(sql).bind(name_of(suite))).await?;
        }
        Ok(true)
    }

    /// They must have ended. Their rows are left for the sweep.
    pub(super) async fn delete_the_jobs_of(&mut self, suite: &str) -> Result<()> {
        for sql in [
            "insert into loose_folders (job_id, attempt, holds) select id, attempts, 'rows' from jobs
             where parent_id = $1 and place is not null and status = 'succeeded' on conflict do nothing",
            "delete from jobs where parent_id = $1 and place is not null",
        ] {
            self.run(sqlx::query(sql).bind(suite)).await?;
        }
        Ok(())
    }

    async fn add_tables(
        &mut self,
        suite: Uuid,
        first: usize,
        tables: &[ListedTable],
    ) -> Result<()> {
        let row = |nth: usize| {
            format!("($1, {}, ${}, ${}, ${})", first + nth, 3 * nth + 2, 3 * nth + 3, 3 * nth + 4)
        };
        let rows = Vec::from_iter((0..tables.len()).map(row)).join(", ");
        let sql = format!(
            "insert into suite_tables (suite_id, place, standing, record, future_job) values {rows}"
        );
        let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(false).bind(name_of(suite));
        for ListedTable { record, job } in tables {
            let job = job.as_ref().map(serde_json::to_string).transpose()?;
            query = query.bind(record.standing()).bind(serde_json::to_string(record)?).bind(job);
        }
        self.run(query).await.map(drop)
    }

    /// Queues the jobs of up to `more` tables, or ends the suite if none is pending.
    async fn go_on(&mut self, suite: Uuid, tally: &Tally, more: u16) -> Result<()> {
        if tally.counts.pending == 0 {
            let last = LastState {
                status: Status::Succeeded,
                verdict: Some(tally.verdict()),
                totals: None,
                error: None,
            };
            return self.end_suite(suite, None, last).await.map(drop);
        }
        let next = sqlx::query_as(AssertSqlSafe(format!(
            "select tables.place, record, future_job, owner, sources, held
             from suite_tables tables {} join jobs on id = suite_id join job_documents on job_id = id
             where suite_id = $1 and future_job is not null order by tables.place limit $2",
            self.queue.database.indexed_by("suite_tables_waiting"),
        )));
        let next: Vec<Waiting> =
            next.bind(name_of(suite)).bind(i64::from(more)).fetch_all(self.link()).await?;
        for Waiting { place, record, future_job, owner, sources, held } in next {
            let FutureJob { body, request, labels, fitting } = serde_json::from_str(&future_job)?;
            let sources = sources::decode(&sources);
            let job = NewJob {
                body,
                request,
                labels,
                sources,
                held,
                fitting: Some(fitting),
                ..NewJob::default()
            };
            let mut record: Record = serde_json::from_str(&record)?;
            record.table.job_id = Some(self.insert_for_a_table(&owner, job, suite, place).await?);
            self.rewrite_table(suite, place, &record, None).await?;
        }
        Ok(())
    }

    async fn rewrite_table(
        &mut self,
        suite: Uuid,
        place: i64,
        record: &Record,
        remarks: Option<String>,
    ) -> Result<()> {
        let query = sqlx::query(
            "update suite_tables set standing = $1, record = $2, remarks = $3, future_job = null
             where suite_id = $4 and place = $5",
        );
        let query =
            query.bind(record.standing()).bind(serde_json::to_string(record)?).bind(remarks);
        self.run(query.bind(name_of(suite)).bind(place)).await.map(drop)
    }

    async fn end_suite(
        &mut self,
        suite: Uuid,
        attempt: Option<u32>,
        last: LastState<'_>,
    ) -> Result<bool> {
        let Some(row) = self.record_the_end(suite, attempt, last).await? else { return Ok(false) };
        // Its tables lead to their jobs for as long as it is kept.
        let keep = sqlx::query(
            "update jobs set expires_at = $1 where parent_id = $2 and place is not null and expires_at is not null",
        );
        self.run(keep.bind(row.expires_at).bind(name_of(suite))).await?;
        let ended = row.suite_summary()?;
        self.post(JobKind::Suite, &row, &ended).await?;
        self.ended_suites.push(ended);
        Ok(true)
    }
}
