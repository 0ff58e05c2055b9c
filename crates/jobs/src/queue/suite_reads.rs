//! Reading suites and their tables back.

use diffgate_diff::Problem;
use diffgate_diff::report::Remark;
use diffgate_suites::{Record, Tally};
use serde_json::value::RawValue;
use sqlx::{FromRow, Row};
use uuid::Uuid;

use super::read::{JOB_COLUMNS, JobRow, document, time, word};
use super::{JobKind, Queue, Result, name_of};
use crate::{Caller, JobFilter, Status, Suite, SuiteState, SuiteSummary, TableCursor};

#[derive(FromRow)]
struct TableRow {
    standing: String,
    place: i64,
    record: String,
}

impl Queue {
    pub async fn suite(&self, caller: &Caller, id: Uuid) -> Result<Option<Suite>> {
        let select =
            format!("select {JOB_COLUMNS}, request from jobs join job_documents on job_id = id");
        let Some((suite, row)) = self.visible(caller, JobKind::Suite, &select, id).await? else {
            return Ok(None);
        };
        Ok(Some(Suite {
            state: suite.suite_summary()?.state,
            request: RawValue::from_string(row.try_get("request")?)?,
            error: document(&suite.error)?,
        }))
    }

    pub async fn suites(
        &self,
        caller: &Caller,
        filter: &JobFilter,
        most: u32,
    ) -> Result<Vec<SuiteSummary>> {
        self.newest(caller, JobKind::Suite, filter, most)
            .await?
            .iter()
            .map(JobRow::suite_summary)
            .collect()
    }

    /// The worst first.
    pub async fn tables(
        &self,
        suite: Uuid,
        after: &TableCursor,
        most: u64,
    ) -> Result<Vec<(TableCursor, Record)>> {
        let query = sqlx::query_as(
            "select standing, place, record from suite_tables
             where suite_id = $1 and (standing, place) > ($2, $3) order by standing, place limit $4",
        );
        let query =
            query.bind(name_of(suite)).bind(&after.standing).bind(after.place).bind(most as i64);
        let rows: Vec<TableRow> = query.fetch_all(self.database.reader().await?.link()).await?;
        let table = |TableRow { standing, place, record }| {
            Ok((TableCursor { standing, place }, serde_json::from_str(&record)?))
        };
        rows.into_iter().map(table).collect()
    }

    /// Those of the `most` worst tables, in the order of [`Queue::tables`].
    pub async fn remarks(&self, suite: Uuid, most: usize) -> Result<Vec<Vec<Remark>>> {
        let query = sqlx::query_scalar(
            "select remarks from suite_tables where suite_id = $1 order by standing, place limit $2",
        );
        let query = query.bind(name_of(suite)).bind(most as i64);
        let all: Vec<Option<String>> =
            query.fetch_all(self.database.reader().await?.link()).await?;
        all.iter().map(|remarks| Ok(document(remarks)?.unwrap_or_default())).collect()
    }

    /// The first of the names that the suite's request has left out. `None` if the suite is gone.
    pub async fn excluded(&self, suite: Uuid) -> Result<Option<Vec<String>>> {
        let query = sqlx::query_scalar("select result from job_documents where job_id = $1");
        let found =
            query.bind(name_of(suite)).fetch_optional(self.database.reader().await?.link()).await?;
        document(&found.flatten())
    }
}

impl JobRow {
    pub fn suite_summary(&self) -> Result<SuiteSummary> {
        let (status, mut tally): (Status, Option<Tally>) =
            (word(&self.status)?, document(&self.totals)?);
        tally.iter_mut().filter(|_| status.has_ended()).for_each(Tally::give_up);
        let state = SuiteState {
            id: word(&self.id)?,
            status,
            verdict: self.verdict.as_deref().map(word).transpose()?,
            summary: tally.as_ref().map(Tally::summary),
            counts: tally.as_ref().map(|it| it.counts.clone()).unwrap_or_default(),
            labels: serde_json::from_str(&self.labels)?,
            created_at: time(Some(self.created_at)).unwrap_or_default(),
            started_at: time(self.started_at),
            finished_at: time(self.finished_at),
            expires_at: time(self.expires_at),
            tally: tally.unwrap_or_default(),
        };
        Ok(SuiteSummary {
            state,
            subject: self.subject.clone(),
            error_code: document(&self.error)?.map(|problem: Problem| problem.code),
        })
    }
}
