//! The record of uploads: whose they are, what they count for, and when they may go.

use std::time::Duration;

use chrono::{DateTime, Utc};
use diffgate_diff::{Code, Problem};
use uuid::Uuid;

use super::{Fault, NewJob, Queue, Result, Tx, name_of, read};
use crate::Caller;

const KEPT_FOR: Duration = Duration::from_hours(24);
/// If its process dies, an upload that was arriving is removed after this long.
const LEASE: Duration = Duration::from_mins(15);
/// So that no sweep takes one whose job is being committed.
const REPRIEVE: Duration = Duration::from_mins(1);

impl Queue {
    /// Counts so many `bytes` of an upload that is arriving against its owner's quota.
    pub async fn make_room_for_upload(
        &self,
        id: Uuid,
        owner: &str,
        bytes: u64,
    ) -> Result<(), Problem> {
        let (mut tx, most) = (self.begin().await?, self.settings.max_upload_bytes);
        self.database.lock_name(&mut tx.inner, &format!("uploads of {owner}")).await?;
        let others = sqlx::query_scalar(
            "select cast(coalesce(sum(bytes), 0) as bigint) from uploads where owner = $1 and id <> $2",
        );
        let others = others.bind(owner).bind(name_of(id)).fetch_one(tx.link()).await;
        let held: i64 = others.map_err(Fault::from)?;
        if bytes.saturating_add(held as u64) > most {
            return Err(Code::TooLarge.problem(format!(
                "a key's uploads may take {most} bytes together, and its others take {held}. Delete some, \
                 pack the file, or have `max_upload` raised"
            )));
        }
        let record = sqlx::query(
            "insert into uploads (id, owner, bytes, expires_at) values ($1, $2, $3, $4)
             on conflict (id) do update set bytes = $3, expires_at = $4",
        );
        tx.run(record.bind(name_of(id)).bind(owner).bind(bytes as i64).bind(tx.after(LEASE)))
            .await?;
        Ok(tx.commit().await?)
    }

    /// Gives its expiry, unless its lease has run out.
    pub async fn publish_upload(&self, id: Uuid) -> Result<Option<DateTime<Utc>>> {
        let mut tx = self.begin().await?;
        let expires_at = tx.after(KEPT_FOR);
        let publish = sqlx::query(
            "update uploads set is_whole = 1, expires_at = $2 where id = $1 and expires_at > $3",
        );
        let is_held = tx.run(publish.bind(name_of(id)).bind(expires_at).bind(tx.now)).await?;
        tx.commit().await.map(|()| read::time(Some(expires_at)).filter(|_| is_held))
    }

    /// Fails unless the caller may use it. No sweep takes it in the next minute.
    pub async fn hold_upload(&self, caller: &Caller, id: Uuid) -> Result<(), Problem> {
        let mut tx = self.begin().await?;
        tx.take_upload(caller, id)
            .await?
            .ok_or_else(|| Code::SourceNotFound.problem(no_such_upload(id)))?;
        Ok(tx.commit().await?)
    }

    /// No new job can use it from now on.
    pub async fn expire_upload(&self, caller: &Caller, id: Uuid) -> Result<(), Problem> {
        let mut tx = self.begin().await?;
        tx.take_upload(caller, id)
            .await?
            .ok_or_else(|| Code::NotFound.problem(no_such_upload(id)))?;
        tx.run(sqlx::query("update uploads set expires_at = 0 where id = $1").bind(name_of(id)))
            .await?;
        Ok(tx.commit().await?)
    }

    /// Those that have expired, and that no job still needs: one, or all.
    pub async fn needless_uploads(&self, only: Option<Uuid>) -> Result<Vec<Uuid>> {
        let mut tx = self.begin().await?;
        let query = sqlx::query_scalar(
            "update uploads set is_whole = 0 where expires_at <= $1 and id = coalesce($2, id) and not exists
                 (select 1 from job_uploads join jobs on jobs.id = job_id
                  where upload_id = uploads.id and status in ('queued', 'running'))
             returning id",
        );
        let ids: Vec<String> =
            query.bind(tx.now).bind(only.map(name_of)).fetch_all(tx.link()).await?;
        tx.commit().await?;
        ids.iter().map(|id| read::word(id)).collect()
    }

    /// For one whose files are gone.
    pub async fn forget_upload(&self, id: Uuid) -> Result<()> {
        self.write(sqlx::query("delete from uploads where id = $1").bind(name_of(id)))
            .await
            .map(drop)
    }
}

impl Tx<'_> {
    /// From then on, only those who may use the job's uploads may see it.
    pub(super) async fn join_uploads(
        &mut self,
        caller: &Caller,
        job: &mut NewJob,
    ) -> Result<(), Problem> {
        for &id in &job.uploads {
            let owner = self.take_upload(caller, id).await?;
            job.sources.add_uploads_of(
                &owner.ok_or_else(|| Code::SourceNotFound.problem(no_such_upload(id)))?,
            );
        }
        Ok(())
    }

    pub(super) async fn keep_upload_for(&mut self, upload: Uuid, job: Uuid) -> Result<()> {
        let query = sqlx::query("insert into job_uploads (upload_id, job_id) values ($1, $2)");
        self.run(query.bind(name_of(upload)).bind(name_of(job))).await.map(drop)
    }

    /// Locks one that the caller may use, and gives its owner.
    async fn take_upload(&mut self, caller: &Caller, id: Uuid) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "update uploads set expires_at = case when expires_at < $3 then $3 else expires_at end
             where id = $1 and is_whole = 1 and expires_at > $2 returning owner",
        );
        let query = query.bind(name_of(id)).bind(self.now).bind(self.after(REPRIEVE));
        let owner: Option<String> = query.fetch_optional(self.link()).await?;
        Ok(owner.filter(|it| caller.may_use_uploads_of(it)))
    }
}

fn no_such_upload(id: Uuid) -> String {
    format!("this key has no upload {id}. It may have expired or been deleted")
}
