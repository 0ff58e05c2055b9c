//! Suites: submitting, listing their tables, and reading them back. `queue/suites.rs` sees them to their end.

mod shown;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use diffgate_diff::report::Remark;
use diffgate_diff::{Problem, Reads};
use diffgate_suites::report::MOST_DETAILED;
use diffgate_suites::{
    Lineage, Outcome, Plan, PlannedTable, Planner, Record, State, SuiteRequest, SuiteTable,
};
use diffgate_support::{Reservation, Resources};
use tokio::time::Instant;
use uuid::Uuid;

pub use shown::*;

use crate::access::Sources;
use crate::queue::{FutureJob, Grouping, JobKind, ListedTable, Listing, NewJob};
use crate::submit::written;
use crate::{
    Caller, JobFilter, Jobs, Status, Submission, Submitted, blocking, not_found, not_ready,
};

/// All that a report is made of, beside the suite itself.
pub struct SuiteFindings {
    /// The worst first. Only those that a report shows in full have their remarks.
    pub tables: Vec<(Record, Vec<Remark>)>,
    pub excluded: Vec<String>,
}

impl Jobs {
    /// Checks a suite, and stores it as queued. A worker will list its tables.
    pub async fn submit_suite(
        self: Arc<Self>,
        submission: Submission,
    ) -> Result<Submitted, Problem> {
        let (jobs, caller) = (self.clone(), submission.caller.clone());
        let suite = blocking(move || jobs.new_suite(&submission)).await?;
        Ok(self.enqueue(caller, vec![suite], Grouping::Apart).await?.jobs.remove(0))
    }

    /// The suite once it has ended, or as it stands after `patience`.
    pub async fn suite(
        &self,
        caller: &Caller,
        id: Uuid,
        patience: Duration,
    ) -> Result<Suite, Problem> {
        let get = async || {
            self.queue.suite(caller, id).await?.ok_or_else(|| not_found(JobKind::Suite, id))
        };
        let (deadline, suite) = (Instant::now() + patience, get().await?);
        if suite.state.status.has_ended() || patience.is_zero() {
            return Ok(suite);
        }
        self.wait_until_ended(id, deadline).await?;
        get().await
    }

    /// Newest first.
    pub async fn suites(
        &self,
        caller: &Caller,
        filter: &JobFilter,
        most: u32,
    ) -> Result<Vec<SuiteSummary>, Problem> {
        Ok(self.queue.suites(caller, filter, most).await?)
    }

    /// With the jobs of its tables. Leaves a suite that has ended as it is.
    pub async fn cancel_suite(
        self: Arc<Self>,
        caller: &Caller,
        id: Uuid,
    ) -> Result<Suite, Problem> {
        self.clone().cancel_any(caller, JobKind::Suite, id).await?;
        self.suite(caller, id, Duration::ZERO).await
    }

    /// With the jobs of its tables.
    pub async fn delete_suite(self: Arc<Self>, caller: &Caller, id: Uuid) -> Result<(), Problem> {
        self.delete_any(caller, JobKind::Suite, id).await
    }

    /// Up to `most` tables, the worst first, and where the next page starts.
    pub async fn suite_tables(
        &self,
        suite: &SuiteState,
        after: &TableCursor,
        most: u64,
    ) -> Result<(Vec<SuiteTable>, Option<TableCursor>), Problem> {
        let mut page = self.queue.tables(suite.id, after, most + 1).await?;
        let is_the_last = page.len() as u64 <= most;
        page.truncate(most as usize);
        let next = page.last().filter(|_| !is_the_last).map(|(cursor, _)| cursor.clone());
        let all = if suite.tally.is_of_dbt { self.records(suite).await? } else { Vec::new() };
        let lineage = Lineage::new(all.iter());
        let tables = page.into_iter().map(|(_, mut record)| {
            if suite.status.has_ended() && record.table.state == State::Pending {
                record.conclude(Outcome::Cancelled);
            }
            lineage.complete(&mut record.table);
            record.table
        });
        Ok((tables.collect(), next))
    }

    /// Fails with `result_not_ready` unless the suite has succeeded.
    pub async fn suite_findings(&self, suite: &SuiteState) -> Result<SuiteFindings, Problem> {
        if suite.status != Status::Succeeded {
            return Err(not_ready(JobKind::Suite, suite.id, suite.status));
        }
        let (records, remarks) =
            (self.records(suite).await?, self.queue.remarks(suite.id, MOST_DETAILED).await?);
        let tables = records
            .into_iter()
            .zip(remarks.into_iter().chain(std::iter::repeat_with(Vec::new)))
            .collect();
        // Read last, so that a suite that is deleted meanwhile gets no report of what was left of it.
        let excluded = self
            .queue
            .excluded(suite.id)
            .await?
            .ok_or_else(|| not_found(JobKind::Suite, suite.id))?;
        Ok(SuiteFindings { tables, excluded })
    }

    /// A worker's part in a suite. The reservation covers the listing.
    pub(crate) fn list_tables(
        &self,
        id: Uuid,
        request: &SuiteRequest,
        held: Option<BTreeSet<String>>,
        resources: &Resources,
    ) -> Result<(Listing, Reservation), Problem> {
        let Plan { tables, tally, excluded, at_once, room } =
            Planner::new(&self.differ, request)?.for_a_key_that_holds(held).plan(resources)?;
        let listed = |PlannedTable { record, order }| {
            let order =
                order.map(|it| it.into_order(Some((id, &record.table.name)))).transpose()?;
            let job = order.map(|order| {
                Ok::<_, Problem>(FutureJob {
                    body: written(&order.request)?,
                    labels: order.request.labels.clone().unwrap_or_default(),
                    fitting: written(&order.fitting)?,
                    request: written(&order.request.without_cells())?,
                })
            });
            Ok(ListedTable { record, job: job.transpose()? })
        };
        let tables = tables.into_iter().map(listed).collect::<Result<_, Problem>>()?;
        Ok((Listing { tables, tally, excluded, at_once }, room))
    }

    fn new_suite(&self, submission: &Submission) -> Result<NewJob, Problem> {
        let request = SuiteRequest::parse(&submission.body)?;
        let planner = Planner::new(&self.differ, &request)?;
        let Reads { sources: names, uploads, .. } = planner.reads();
        names.iter().try_for_each(|name| submission.caller.must_hold(name))?;
        self.check_timeout(planner.longest_timeout, "/options")?;
        let body = written(&request)?;
        Ok(NewJob {
            kind: JobKind::Suite,
            labels: request.labels.clone().unwrap_or_default(),
            notify: self.checked_hooks(&request.notify, "")?,
            sources: Sources { names, has_unknown_ones: false },
            uploads,
            idempotency: submission.idempotency(Some("suites".into()), &body),
            request: written(&request.without_cells()?)?,
            body,
            ..NewJob::default()
        })
    }

    async fn records(&self, suite: &SuiteState) -> Result<Vec<Record>, Problem> {
        let all = self.queue.tables(suite.id, &TableCursor::default(), suite.table_count()).await?;
        Ok(all.into_iter().map(|(_, record)| record).collect())
    }
}
