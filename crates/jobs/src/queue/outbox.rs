//! Webhook messages, from the transaction that ends their job until they have been delivered.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use sqlx::{AssertSqlSafe, FromRow};
use uuid::Uuid;

use super::read::{self, JobRow};
use super::{JobKind, Queue, Result, Tx, name_of};

#[derive(FromRow)]
pub(crate) struct Message {
    pub id: String,
    pub hook: String,
    #[sqlx(rename = "job_id")]
    pub job: String,
    pub payload: String,
    /// With the one in hand.
    pub attempts: i64,
}

impl Tx<'_> {
    /// Tells each webhook of the `job`, which has just ended. `data` is how a list shows it.
    pub(super) async fn post(
        &mut self,
        kind: JobKind,
        job: &JobRow,
        data: impl Serialize,
    ) -> Result<()> {
        for hook in read::document::<Vec<String>>(&job.notify)?.unwrap_or_default() {
            let event = format!("{}.{}", name_of(kind), job.status);
            let payload =
                json!({"type": event, "timestamp": read::time(job.finished_at), "data": data});
            let query = sqlx::query(
                "insert into outbox (id, hook, job_id, payload, due_at) values ($1, $2, $3, $4, $5)",
            )
            .bind(format!("msg_{}", Uuid::now_v7().simple()))
            .bind(hook)
            .bind(&job.id)
            .bind(payload.to_string())
            .bind(self.now);
            self.has_messages = self.run(query).await?;
        }
        Ok(())
    }
}

impl Queue {
    /// They are due `again` unless they are settled first.
    pub async fn due_messages(&self, most: usize, again: Duration) -> Result<Vec<Message>> {
        let mut tx = self.begin().await?;
        let due = sqlx::query_as(AssertSqlSafe(format!(
            "update outbox set due_at = $1, attempts = attempts + 1
             where id in (select id from outbox where due_at <= $2 order by due_at limit $3 {})
             returning id, hook, job_id, payload, attempts",
            self.database.skipping_locked()
        )))
        .bind(tx.after(again))
        .bind(tx.now)
        .bind(most as i64)
        .fetch_all(tx.link())
        .await?;
        tx.commit().await.map(|()| due)
    }

    /// Removes the message, unless it is to be sent `again`.
    pub async fn settle_message(&self, message: &Message, again: Option<Duration>) -> Result<()> {
        let mut tx = self.begin().await?;
        let query = match again {
            Some(pause) => {
                sqlx::query("update outbox set due_at = $1 where id = $2").bind(tx.after(pause))
            }
            None => sqlx::query("delete from outbox where id = $1"),
        };
        tx.run(query.bind(&message.id)).await?;
        tx.commit().await
    }
}
