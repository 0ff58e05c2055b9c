//! One call of a tool: the same checks, queue and rows as the routes have.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use diffgate_diff::Problem;
use diffgate_diff::request::{RowKind, parse};
use diffgate_jobs::{Caller, Job, JobState, Jobs, Life, Submission, blocking};
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::answers;
use super::tools::{Name, OF_SCHEMAS};
use crate::App;
use crate::params::{DEFAULT_PAGE_SIZE, LARGEST_PAGE_SIZE};
use crate::routes::connections::list_connections;
use crate::routes::rows::Wanted;

/// Many clients give up on a call after a minute.
pub(super) const USUAL_WAIT_SECONDS: u64 = 50;
pub(super) const LONGEST_WAIT_SECONDS: u64 = 3600;
const PROGRESS_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Call<'c> {
    pub app: &'c App,
    pub caller: &'c Arc<Caller>,
    pub context: &'c RequestContext<RoleServer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoArguments {}

#[derive(Deserialize)]
struct Waiting {
    wait_seconds: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WhichJob {
    job_id: Uuid,
    wait_seconds: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WhichRows {
    job_id: Uuid,
    kind: RowKind,
    column: Option<String>,
    page_size: Option<u64>,
    cursor: Option<String>,
}

impl Call<'_> {
    pub async fn make(
        &self,
        tool: Name,
        mut arguments: Map<String, Value>,
    ) -> Result<CallToolResult, Problem> {
        tool.check_access(self.caller)?;
        match tool {
            Name::DiffTables => self.result_of(self.run(arguments).await?).await,
            Name::CompareSchemas => {
                let is_foreign =
                    |name: &&String| !OF_SCHEMAS.contains(&&***name) && *name != "wait_seconds";
                if let Some(name) = arguments.keys().find(is_foreign) {
                    let pointer = format!("/{}", diffgate_diff::pointer_step(name));
                    return Err(Problem::field(
                        pointer,
                        format!("this tool takes only {}", OF_SCHEMAS.join(", ")),
                    ));
                }
                arguments.insert("mode".into(), "schema".into());
                let job = self.run(arguments).await?;
                match &job.result {
                    Some(result) => Ok(answers::of_schemas(job.state.id, result)),
                    None => answers::of_a_job_with_no_result(job),
                }
            }
            Name::ListDbConnections => {
                let NoArguments {} = read(&arguments)?;
                let list =
                    list_connections(State(self.app.clone()), Extension(self.caller.clone())).await;
                Ok(CallToolResult::structured(json!(list.0)))
            }
            Name::GetDiff => {
                let WhichJob { job_id, wait_seconds } = read(&arguments)?;
                self.result_of(self.wait_for(job_id, wait_seconds).await?).await
            }
            Name::GetDiffRows => self.rows(read(&arguments)?).await,
        }
    }

    async fn run(&self, mut arguments: Map<String, Value>) -> Result<Job, Problem> {
        let Waiting { wait_seconds } =
            read(&Map::from_iter(arguments.shift_remove_entry("wait_seconds")))?;
        let body = Value::from(arguments).to_string().into();
        let (jobs, caller) = (self.app.jobs.clone(), self.caller.clone());
        // A task of its own, so that a job which is queued as its call ends is cancelled too.
        let submitted = tokio::spawn(async move {
            let submission = Submission { caller: caller.clone(), body, idempotency_key: None };
            let id = jobs.clone().submit(submission, None).await?.id;
            Ok::<_, Problem>(Unannounced { jobs, caller, id, is_announced: false })
        });
        let mut own = submitted.await.map_err(|_| diffgate_jobs::crashed())??;
        let job = self.wait_for(own.id, wait_seconds).await?;
        own.is_announced = true;
        Ok(job)
    }

    /// The job once it has ended, or as it stands after so many `seconds`.
    async fn wait_for(&self, id: Uuid, seconds: Option<u64>) -> Result<Job, Problem> {
        let seconds = seconds.unwrap_or(USUAL_WAIT_SECONDS).min(LONGEST_WAIT_SECONDS);
        let (deadline, mut percent) = (Instant::now() + Duration::from_secs(seconds), 0.0);
        loop {
            let patience = deadline.saturating_duration_since(Instant::now()).min(PROGRESS_EVERY);
            let job = self.app.jobs.get(self.caller, id, patience).await?;
            if job.state.status.has_ended()
                || Instant::now() >= deadline
                || self.app.jobs.life() == Life::Stopped
            {
                return Ok(job);
            }
            // The protocol wants each report to be higher than the last.
            percent = f64::max(percent + 0.001, 100.0 * job.state.progress.fraction);
            self.report(&job.state, percent).await;
        }
    }

    async fn report(&self, JobState { id, progress, .. }: &JobState, percent: f64) {
        if let Some(token) = self.context.meta.get_progress_token() {
            let (phase, a, b) = (json!(progress.phase), progress.rows_a, progress.rows_b);
            let message = format!(
                "Job {id}: {}, with {a} rows of A and {b} of B read",
                phase.as_str().unwrap_or_default()
            );
            let note = ProgressNotificationParam::new(token, percent)
                .with_total(100.0)
                .with_message(message);
            // If the client has gone, the call is about to be cancelled.
            let _ = self.context.peer.notify_progress(note).await;
        }
    }

    async fn result_of(&self, job: Job) -> Result<CallToolResult, Problem> {
        if job.result.is_none() {
            return answers::of_a_job_with_no_result(job);
        }
        let (JobState { id, .. }, stored) = self.app.jobs.rows_of(job).await?;
        let room = self.app.reserve(stored.bytes_to_read()).await?;
        blocking(move || {
            let _room = room;
            answers::of_a_result(id, &stored)
        })
        .await
    }

    async fn rows(&self, which: WhichRows) -> Result<CallToolResult, Problem> {
        let size = which.page_size.unwrap_or(DEFAULT_PAGE_SIZE).clamp(1, LARGEST_PAGE_SIZE);
        let stored = self.app.jobs.stored_rows(self.caller, which.job_id).await?;
        let place = Wanted::new(which.kind, which.column)?.place(&stored, which.cursor)?;
        let room = self.app.reserve(stored.bytes_for_a_page(size)).await?;
        blocking(move || {
            let _room = room;
            answers::of_a_page(&stored, &place, size)
        })
        .await
    }
}

fn read<T: DeserializeOwned>(arguments: &Map<String, Value>) -> Result<T, Problem> {
    parse(json!(arguments).to_string().as_bytes())
}

/// A job whose id its caller has not been given. It is cancelled with its call.
struct Unannounced {
    jobs: Arc<Jobs>,
    caller: Arc<Caller>,
    id: Uuid,
    is_announced: bool,
}

impl Drop for Unannounced {
    fn drop(&mut self) {
        if !self.is_announced {
            let (jobs, caller, id) = (self.jobs.clone(), self.caller.clone(), self.id);
            tokio::spawn(async move { jobs.cancel(&caller, id).await });
        }
    }
}
