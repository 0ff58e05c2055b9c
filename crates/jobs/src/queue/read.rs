//! Reading jobs back. A job that a caller may not see is not there.

use chrono::{DateTime, Utc};
use diffgate_diff::Problem;
use diffgate_diff::result::Totals;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row};
use uuid::{NoContext, Timestamp, Uuid};

use super::{JobKind, Queue, Result, name_of, sources};
use crate::access::UPLOADS_OF;
use crate::rows::Manifest;
use crate::{Caller, Job, JobFilter, JobState, JobSummary, Progress, Status};

#[derive(FromRow)]
pub(crate) struct Backlog {
    pub queued: i64,
    pub running: i64,
    pub open_suites: i64,
    pub oldest_millis: i64,
    pub undelivered: i64,
}

/// Those of [`JobRow`]. PostgreSQL would refuse a prepared `*` once a migration has added a column.
pub(super) const JOB_COLUMNS: &str = "id, status, verdict, labels, track, run, attempts, created_at, \
    started_at, finished_at, expires_at, progress, totals, error, owner, sources, notify, parent_id, place, subject";

/// A row of `jobs`. Times are milliseconds since 1970, and documents are JSON.
#[derive(FromRow)]
pub(super) struct JobRow {
    pub id: String,
    pub status: String,
    pub verdict: Option<String>,
    pub labels: String,
    track: Option<String>,
    run: Option<i64>,
    attempts: i64,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub finished_at: Option<i64>,
    pub expires_at: Option<i64>,
    progress: Option<String>,
    pub totals: Option<String>,
    pub error: Option<String>,
    pub owner: String,
    pub sources: String,
    pub notify: Option<String>,
    pub parent_id: Option<String>,
    pub place: Option<i64>,
    pub subject: Option<String>,
}

impl Queue {
    pub async fn get(&self, caller: &Caller, id: Uuid) -> Result<Option<Job>> {
        let select = format!(
            "select {JOB_COLUMNS}, request, result from jobs join job_documents on job_id = id"
        );
        let Some((job, row)) = self.visible(caller, JobKind::Diff, &select, id).await? else {
            return Ok(None);
        };
        Ok(Some(Job {
            state: job.summary()?.state,
            request: RawValue::from_string(row.try_get("request")?)?,
            error: document(&job.error)?,
            result: document(&row.try_get("result")?)?,
        }))
    }

    pub async fn owner(&self, caller: &Caller, kind: JobKind, id: Uuid) -> Result<Option<String>> {
        let found =
            self.visible(caller, kind, &format!("select {JOB_COLUMNS} from jobs"), id).await?;
        Ok(found.map(|(job, _)| job.owner))
    }

    /// Of a job of any kind. One that is not there has ended too.
    pub async fn has_ended(&self, id: Uuid) -> Result<bool> {
        let query =
            sqlx::query("select id from jobs where id = $1 and status in ('queued', 'running')");
        Ok(query
            .bind(name_of(id))
            .fetch_optional(self.database.reader().await?.link())
            .await?
            .is_none())
    }

    /// A job has one once it has succeeded.
    pub async fn manifest(&self, id: Uuid) -> Result<Option<Manifest>> {
        let query = sqlx::query("select manifest from job_documents where job_id = $1");
        let row =
            query.bind(name_of(id)).fetch_optional(self.database.reader().await?.link()).await?;
        row.map_or(Ok(None), |row| document(&row.try_get("manifest")?))
    }

    pub async fn list(
        &self,
        caller: &Caller,
        filter: &JobFilter,
        most: u32,
    ) -> Result<Vec<JobSummary>> {
        self.newest(caller, JobKind::Diff, filter, most)
            .await?
            .iter()
            .map(JobRow::summary)
            .collect()
    }

    pub(super) async fn newest(
        &self,
        caller: &Caller,
        kind: JobKind,
        filter: &JobFilter,
        most: u32,
    ) -> Result<Vec<JobRow>> {
        let mut only = Conditions::visible_to(caller);
        only.sql += &format!(" and kind = '{}'", name_of(kind));
        only.one_of("jobs.id", filter.ids.iter().map(name_of));
        only.one_of("status", filter.statuses.iter().map(name_of));
        only.one_of("verdict", filter.verdicts.iter().map(name_of));
        if let Some(track) = &filter.track {
            only.add("track = {}", track.clone());
        }
        if filter.is_failing {
            only.sql += " and (status = 'failed' or verdict = 'fail')";
        }
        // The first label's index gives the order, so that a page costs the same however many have it.
        let (from, id) = match filter.labels.is_empty() {
            true => ("jobs", "id"),
            false => ("job_labels first cross join jobs", "first.job_id"),
        };
        for (nth, label) in filter.labels.iter().enumerate() {
            let sql = match nth {
                0 => "first.label = {} and first.job_id = id",
                _ => "exists (select 1 from job_labels where label = {} and job_id = id)",
            };
            only.add(sql, self.database.storable(label.clone()));
        }
        if let Some(time) = filter.created_after {
            only.add("created_at > cast({} as bigint)", time.timestamp_millis().to_string());
            // An id starts with its job's time, so older jobs need not be looked at.
            let seconds = (time.timestamp() - 60).clamp(0, 1 << 37) as u64;
            only.add(
                &format!("{id} > {{}}"),
                name_of(Uuid::new_v7(Timestamp::from_unix(NoContext, seconds, 0))),
            );
        }
        if let Some(last) = filter.older_than {
            only.add(&format!("{id} < {{}}"), name_of(last));
        }
        let (select, order) = (format!("select {JOB_COLUMNS} from {from}"), format!("{id} desc"));
        self.rows(&select, only, &order, most)
            .await?
            .iter()
            .map(|row| Ok(JobRow::from_row(row)?))
            .collect()
    }

    pub async fn backlog(&self) -> Result<Backlog> {
        let mut tx = self.begin().await?;
        let query = sqlx::query_as(
            "select count(*) as queued, coalesce($1 - min(created_at), 0) as oldest_millis,
                    (select count(*) from outbox) as undelivered,
                    (select count(*) from jobs where status = 'running' and open_children = 0) as running,
                    (select count(*) from jobs where kind = 'suite' and status in ('queued', 'running')) as open_suites
             from jobs where status = 'queued'",
        );
        let backlog = query.bind(tx.now).fetch_one(tx.link()).await?;
        tx.commit().await.map(|()| backlog)
    }

    /// The job `id`, with the whole row that `select` gives for it.
    pub(super) async fn visible(
        &self,
        caller: &Caller,
        kind: JobKind,
        select: &str,
        id: Uuid,
    ) -> Result<Option<(JobRow, AnyRow)>> {
        let query = sqlx::query(AssertSqlSafe(format!("{select} where id = $1 and kind = $2")));
        let row = query
            .bind(name_of(id))
            .bind(name_of(kind))
            .fetch_optional(self.database.reader().await?.link())
            .await?;
        let Some(row) = row else { return Ok(None) };
        let job = JobRow::from_row(&row)?;
        Ok(caller.sees(&sources::decode(&job.sources)).then_some((job, row)))
    }

    pub(super) async fn rows(
        &self,
        select: &str,
        only: Conditions,
        order: &str,
        most: u32,
    ) -> Result<Vec<AnyRow>> {
        let sql = format!("{select} where true{} order by {order} limit {most}", only.sql);
        // The best plan depends on the values, so PostgreSQL must not keep one.
        let query = sqlx::query(AssertSqlSafe(sql)).persistent(false);
        Ok(only
            .values
            .into_iter()
            .fold(query, |query, it| query.bind(it))
            .fetch_all(self.database.reader().await?.link())
            .await?)
    }
}

/// A `where` clause with its values.
#[derive(Default)]
pub(super) struct Conditions {
    sql: String,
    values: Vec<String>,
}

impl Conditions {
    pub fn visible_to(caller: &Caller) -> Conditions {
        let mut only = Conditions::default();
        if caller.sees_everything() {
            return only;
        }
        let own_uploads = format!("{UPLOADS_OF}{}", caller.name);
        let held = caller.sources.iter().flatten().chain([&own_uploads]);
        let left = held.fold("sources".to_owned(), |left, name| {
            format!("replace({left}, {}, '')", only.bind(sources::encode_name(name)))
        });
        only.sql = match caller.sources {
            Some(_) => format!(" and {left} = ''"),
            None => {
                let of_any_key = only.bind(sources::encode_name(UPLOADS_OF).replace('>', ""));
                format!(" and replace({left}, {of_any_key}, '') = {left}")
            }
        };
        only
    }

    /// `{}` in `sql` stands for the value.
    pub fn add(&mut self, sql: &str, value: String) {
        let sql = sql.replace("{}", &self.bind(value));
        self.sql += &format!(" and {sql}");
    }

    /// With no values, the condition is true of any row.
    fn one_of(&mut self, column: &str, values: impl Iterator<Item = String>) {
        let places = Vec::from_iter(values.map(|value| self.bind(value)));
        if !places.is_empty() {
            self.sql += &format!(" and {column} in ({})", places.join(", "));
        }
    }

    fn bind(&mut self, value: String) -> String {
        self.values.push(value);
        format!("${}", self.values.len())
    }
}

impl JobRow {
    pub fn summary(&self) -> Result<JobSummary> {
        let (status, totals): (Status, Option<Totals>) =
            (word(&self.status)?, document(&self.totals)?);
        let state = JobState {
            id: word(&self.id)?,
            status,
            verdict: self.verdict.as_deref().map(word).transpose()?,
            labels: serde_json::from_str(&self.labels)?,
            track: self.track.clone(),
            run: self.run.map(|run| run as u64),
            attempts: self.attempts as u32,
            created_at: time(Some(self.created_at)).unwrap_or_default(),
            started_at: time(self.started_at),
            finished_at: time(self.finished_at),
            expires_at: time(self.expires_at),
            // A later release's worker may be in a phase that this one does not know.
            progress: document(&self.progress)
                .ok()
                .flatten()
                .unwrap_or_else(|| Progress::at_rest(status, totals.as_ref())),
        };
        let error_code = document(&self.error)?.map(|problem: Problem| problem.code);
        Ok(JobSummary { state, subject: self.subject.clone(), error_code, result: totals })
    }
}

pub(super) fn time(millis: Option<i64>) -> Option<DateTime<Utc>> {
    millis.and_then(DateTime::from_timestamp_millis)
}

pub(super) fn document<T: DeserializeOwned>(json: &Option<String>) -> Result<Option<T>> {
    Ok(json.as_deref().map(serde_json::from_str).transpose()?)
}

/// The opposite of [`name_of`].
pub(super) fn word<T: DeserializeOwned>(name: &str) -> Result<T> {
    Ok(serde_json::from_value(name.into())?)
}
