//! The record of folders in the result store that nothing points to.
//!
//! A folder is on it before its first file is written, and comes off in the transaction that
//! publishes it. So a sweep finds every orphan without listing the store.

use sqlx::FromRow;
use uuid::Uuid;

use super::{Attempt, Query, Queue, Result, Tx, name_of, read};
use crate::store::{FolderKind, FolderName};

/// A worker that has lost its job may go on writing for a while, so a folder is emptied twice.
const GRACE_MILLIS: i64 = 15 * 60_000;
/// A transaction's time is that of its start, and what it sees can be later by this much.
const LONGEST_TRANSACTION_MILLIS: i64 = 60_000;

const STRIKE_OFF: &str =
    "delete from loose_folders where job_id = $1 and attempt = $2 and holds = $3";

pub(crate) struct LooseFolder {
    pub name: FolderName,
    pub is_past_its_grace: bool,
}

#[derive(FromRow)]
struct LooseRow {
    job_id: String,
    attempt: i64,
    holds: String,
    found_at: i64,
}

impl Queue {
    /// Those that are due to be emptied: of one job, or of all.
    ///
    /// A job can read a pruned snapshot only if it started before a sweep found that loose. So the
    /// snapshot stays until all such jobs have ended.
    pub async fn loose_folders(&self, of_job: Option<Uuid>) -> Result<Vec<LooseFolder>> {
        let mut tx = self.begin().await?;
        let find = sqlx::query(
            "update loose_folders set found_at = $1 where found_at is null and not exists
             (select 1 from jobs where id = job_id and attempts = attempt and status = 'running')",
        );
        tx.run(find.bind(tx.now)).await?;
        let grace_ends = tx.now - GRACE_MILLIS;
        let rows: Vec<LooseRow> = sqlx::query_as(
            "select job_id, attempt, holds, found_at from loose_folders
             where found_at is not null and (is_emptied = 0 or found_at <= $1)
               and job_id = coalesce($2, job_id) and holds in ('rows', 'snapshot')
               and (holds = 'rows' or not exists
                    (select 1 from jobs where status = 'running' and started_at <= found_at + $3))",
        )
        .bind(grace_ends)
        .bind(of_job.map(name_of))
        .bind(LONGEST_TRANSACTION_MILLIS)
        .fetch_all(tx.link())
        .await?;
        tx.commit().await?;
        let folder = |LooseRow { job_id, attempt, holds, found_at }| {
            let name =
                FolderName { attempt: Attempt::new(&job_id, attempt)?, kind: read::word(&holds)? };
            Ok(LooseFolder { name, is_past_its_grace: found_at <= grace_ends })
        };
        rows.into_iter().map(folder).collect()
    }

    pub async fn note_emptied(&self, folder: &LooseFolder) -> Result<()> {
        let sql = match folder.is_past_its_grace {
            true => STRIKE_OFF,
            false => {
                "update loose_folders set is_emptied = 1 where job_id = $1 and attempt = $2 and holds = $3"
            }
        };
        self.write(about(folder.name, sql)).await.map(drop)
    }

    /// For an attempt that has stopped writing, and whose files a sweep may have missed.
    pub async fn abandon(&self, name: FolderName) -> Result<()> {
        let sql = "insert into loose_folders (job_id, attempt, holds) select $1, $2, $3
            where not exists (select 1 from jobs where id = $1 and attempts = $2 and status in ('running', 'succeeded'))
              and not exists (select 1 from runs where job_id = $1 and attempt = $2)
            on conflict (job_id, attempt, holds) do update set is_emptied = 0";
        self.write(about(name, sql)).await.map(drop)
    }
}

impl Tx<'_> {
    pub(super) async fn loosen(&mut self, attempt: Attempt, kind: FolderKind) -> Result<()> {
        let sql = "insert into loose_folders (job_id, attempt, holds) values ($1, $2, $3) on conflict do nothing";
        self.run(about(FolderName { attempt, kind }, sql)).await.map(drop)
    }

    pub(super) async fn publish(&mut self, attempt: Attempt, kind: FolderKind) -> Result<()> {
        self.run(about(FolderName { attempt, kind }, STRIKE_OFF)).await.map(drop)
    }
}

fn about<'q>(name: FolderName, sql: &'static str) -> Query<'q> {
    name.attempt.query(sql).bind(name_of(name.kind))
}
