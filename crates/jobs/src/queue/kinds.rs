//! The kinds of job, and parents that end with their children.
//!
//! A later release may add kinds to a queue that this one still works on. So every statement that
//! picks jobs names the kinds that it means, and the others are left as they are.

use diffgate_diff::result::Verdict;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Result, Tx, name_of, read};
use crate::events::Event;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JobKind {
    /// A worker runs it, and callers see it under `/diffs`.
    #[default]
    Diff,
    /// A worker lists its tables. It then stays `running`, as the parent of their diffs.
    Suite,
    /// The parent of the diffs that one call has made. It is `running` from the start, with no
    /// worker and no lease, and its verdict is the worst of theirs.
    Group,
}

/// Conditions for SQL.
pub(super) const IS_FOR_A_WORKER: &str = "kind in ('diff', 'suite')";
pub(super) const IS_KNOWN: &str = "kind in ('diff', 'suite', 'group')";

impl Tx<'_> {
    /// `children` must be added in the same transaction.
    pub(super) async fn add_group(&mut self, id: Uuid, owner: &str, children: usize) -> Result<()> {
        let group = sqlx::query(
            "insert into jobs (id, kind, status, created_at, labels, owner, sources, turn, open_children)
             values ($1, $2, 'running', $3, '{}', $4, '', 0, $5)",
        );
        let group =
            group.bind(name_of(id)).bind(name_of(JobKind::Group)).bind(self.now).bind(owner);
        self.run(group.bind(children as i64)).await.map(drop)
    }

    /// Counts a job of a group as ended. One with no verdict fails the group.
    pub(super) async fn member_has_ended(
        &mut self,
        parent: &str,
        verdict: Option<Verdict>,
    ) -> Result<()> {
        let count = sqlx::query(
            "update jobs set open_children = open_children - 1, verdict = case
                 when 'fail' in (verdict, $2) then 'fail' when 'warn' in (verdict, $2) then 'warn' else 'pass' end
             where id = $1",
        );
        self.run(count.bind(parent).bind(name_of(verdict.unwrap_or(Verdict::Fail)))).await?;

        let end = sqlx::query(
            "update jobs set status = 'succeeded', finished_at = $2, expires_at = $3
             where id = $1 and kind = 'group' and open_children = 0",
        );
        let expires_at = self.after(self.queue.settings.retention);
        if self.run(end.bind(parent).bind(self.now).bind(expires_at)).await? {
            self.events.push(Event::Ended(read::word(parent)?));
        }
        Ok(())
    }
}
