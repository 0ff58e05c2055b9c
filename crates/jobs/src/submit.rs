//! From a request's body to queued jobs.

use std::sync::Arc;

use bytes::Bytes;
use diffgate_diff::request::CteRequest;
use diffgate_diff::{Code, DiffRequest, Mark, Order, PlannedJob, Problem};
use diffgate_engine::Watch;
use serde::Serialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::access::Sources;
use crate::queue::{Idempotency, NewJob};
use crate::{Caller, Jobs, blocking, detached};

pub struct Submission {
    pub caller: Arc<Caller>,
    pub body: Bytes,
    pub idempotency_key: Option<String>,
}

pub struct Submitted {
    pub id: Uuid,
    /// False for the job that an earlier submit with the same idempotency key made.
    pub is_new: bool,
}

/// What changed between two versions of a model, and the jobs that compare their rows.
#[derive(Serialize, ToSchema)]
pub struct CteDiff {
    /// B's in order, then the removed ones.
    pub ctes: Vec<Cte>,
    /// Whether the text before `with` differs.
    pub preamble_changed: bool,
    /// The job that compares the whole model. Null without a `connection`.
    pub model_job_id: Option<Uuid>,
    /// What both versions read alike, so that a change to it is not seen. Null without a `connection`.
    #[schema(examples("the upstream tables on warehouse, as they are now"))]
    pub held_fixed: Option<String>,
}

/// One CTE of a model.
#[derive(Serialize, ToSchema)]
pub struct Cte {
    pub name: String,
    pub mark: Mark,
    /// The job that compares its rows, if it has one.
    pub job_id: Option<Uuid>,
}

impl Jobs {
    /// Checks a diff, or the next run of a `track`, and stores it as a queued job.
    pub async fn submit(
        self: Arc<Self>,
        submission: Submission,
        track: Option<String>,
    ) -> Result<Submitted, Problem> {
        let (jobs, caller) = (self.clone(), submission.caller.clone());
        let job = blocking(move || {
            let request = DiffRequest::parse(&submission.body)?;
            let order = Order { request, track, is_rendered: false };
            let route = order.track.as_ref().map(|track| format!("tracks/{track}"));
            let mut job = jobs.new_job(&submission.caller, order, None, "")?;
            job.idempotency = submission.idempotency(route, &job.body);
            Ok(job)
        });
        Ok(self.enqueue(caller, vec![job.await?]).await?.remove(0))
    }

    /// Marks the CTEs, and queues all their jobs or none.
    pub async fn submit_ctes(self: Arc<Self>, submission: Submission) -> Result<CteDiff, Problem> {
        let (jobs, watch) = (self.clone(), CancelOnDrop(Arc::default()));
        let (for_dbt, caller) = (watch.0.clone(), submission.caller.clone());
        let (plan, new_jobs) = blocking(move || {
            let request = CteRequest::parse(&submission.body)?;
            // Before dbt runs the caller's Jinja.
            request.connection.iter().try_for_each(|name| submission.caller.must_hold(name))?;
            let (mut plan, body) = (jobs.differ.plan_ctes(&request, &for_dbt)?, written(&request)?);
            let of_ctes =
                plan.ctes.iter_mut().map(|cte| (format!("/ctes/{}", cte.name), cte.job.take()));
            let planned = [("/model".to_owned(), plan.model.take())].into_iter().chain(of_ctes);
            let new_jobs = planned.enumerate().map(|(nth, (pointer, planned))| {
                let Some(PlannedJob { order, shown }) = planned else { return Ok(None) };
                let idempotency = submission.idempotency(Some(format!("cte-diffs/{nth}")), &body);
                Ok(Some(NewJob {
                    idempotency,
                    ..jobs.new_job(&submission.caller, order, Some(shown), &pointer)?
                }))
            });
            let new_jobs = new_jobs.collect::<Result<Vec<_>, Problem>>()?;
            Ok((plan, new_jobs))
        })
        .await?;

        let has_a_job = Vec::from_iter(new_jobs.iter().map(Option::is_some));
        let mut queued =
            self.enqueue(caller, new_jobs.into_iter().flatten().collect()).await?.into_iter();
        let mut ids = has_a_job.into_iter().map(|has| Some(has.then(|| queued.next())??.id));
        let model_job_id = ids.next().flatten();
        let ctes = plan.ctes.into_iter().zip(ids);
        let ctes = ctes.map(|(cte, job_id)| Cte { name: cte.name, mark: cte.mark, job_id });
        Ok(CteDiff {
            ctes: ctes.collect(),
            preamble_changed: plan.preamble_changed,
            model_job_id,
            held_fixed: plan.held_fixed,
        })
    }

    /// `at` points to the request in the caller's body.
    fn new_job(
        &self,
        caller: &Caller,
        order: Order,
        shown: Option<DiffRequest>,
        at: &str,
    ) -> Result<NewJob, Problem> {
        let reads = self.differ.prepare(&order)?.reads();
        reads.sources.iter().try_for_each(|name| caller.must_hold(name))?;
        let Order { request, track, is_rendered } = order;
        for (nth, hook) in request.notify.iter().flatten().enumerate() {
            self.webhooks
                .check(hook)
                .map_err(|why| Problem::field(format!("{at}/notify/{nth}"), why))?;
        }
        let most = self.settings.timeout.as_secs();
        if request.timeout_seconds.is_some_and(|seconds| seconds > most) {
            let detail = format!("this server allows at most {most}");
            return Err(Problem::field(format!("{at}/timeout_seconds"), detail));
        }
        Ok(NewJob {
            body: written(&request)?,
            labels: request.labels.clone().unwrap_or_default(),
            keep: request.keep,
            notify: request.notify.iter().flatten().cloned().collect(),
            request: written(&shown.unwrap_or(request).without_cells())?,
            sources: Sources::named(&reads.sources),
            reads_tracks: reads.tracks,
            track,
            is_rendered,
            idempotency: None,
        })
    }

    async fn enqueue(
        self: Arc<Self>,
        caller: Arc<Caller>,
        jobs: Vec<NewJob>,
    ) -> Result<Vec<Submitted>, Problem> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        detached(async move { self.queue.insert(&caller, jobs).await }).await
    }
}

impl Submission {
    /// A key counts for its caller and its route. No header holds a line end, so none can pass for another.
    fn idempotency(&self, route: Option<String>, body: &str) -> Option<Idempotency> {
        let key = self.idempotency_key.clone()?;
        let caller =
            Some(&self.caller.name).filter(|it| !it.is_empty()).map(|it| format!("keys/{it:?}"));
        let key = Vec::from_iter(caller.into_iter().chain(route).chain([key])).join("\n");
        Some(Idempotency { key, body_sha256: Sha256::digest(body).to_vec() })
    }
}

/// Written anew, so that the order of the fields makes no other body of it.
fn written(request: &impl Serialize) -> Result<String, Problem> {
    serde_json::to_string(request).map_err(|error| Code::Internal.problem(error.to_string()))
}

/// Stops dbt if the caller hangs up.
struct CancelOnDrop(Arc<Watch>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
