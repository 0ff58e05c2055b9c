//! From a request's body to queued jobs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use diffgate_diff::request::CteRequest;
use diffgate_diff::{
    Code, CteChange, CtePlan, DiffRequest, Order, PlannedCte, PlannedJob, Problem,
};
use diffgate_support::Watch;
use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::access::Sources;
use crate::queue::{Grouping, Idempotency, Inserted, NewJob};
use crate::{Caller, Jobs, blocking, detached};

/// A call that is to make jobs.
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
    pub mark: CteChange,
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
            let order = Order { request, track, ..Order::default() };
            let route = order.track.as_ref().map(|track| format!("tracks/{track}"));
            let mut job = jobs.new_job(&submission.caller, order, None, "")?;
            job.idempotency = submission.idempotency(route, &job.body);
            Ok(job)
        });
        Ok(self.enqueue(caller, vec![job.await?], Grouping::Apart).await?.jobs.remove(0))
    }

    /// Finds the CTEs' changes, and queues all their jobs or none. It waits for those up to `patience`.
    pub async fn submit_ctes(
        self: Arc<Self>,
        submission: Submission,
        patience: Duration,
    ) -> Result<CteDiff, Problem> {
        let (jobs, watch) = (self.clone(), CancelOnDrop(Arc::default()));
        let (for_dbt, caller) = (watch.0.clone(), submission.caller.clone());
        let (mut diff, new_jobs) = blocking(move || jobs.plan_ctes(&submission, &for_dbt)).await?;
        let (subjects, new_jobs): (Vec<_>, _) = new_jobs.into_iter().unzip();
        let Inserted { jobs, parent } =
            self.clone().enqueue(caller, new_jobs, Grouping::UnderAParent).await?;
        for (subject, job) in subjects.into_iter().zip(&jobs) {
            match subject {
                Compares::TheModel => diff.model_job_id = Some(job.id),
                Compares::Cte(place) => diff.ctes[place].job_id = Some(job.id),
            }
        }
        // A job that an earlier call has made belongs to that call's parent.
        let earlier = jobs.iter().filter(|job| !job.is_new).map(|job| job.id);
        let deadline = Instant::now() + patience;
        for id in parent.into_iter().chain(earlier) {
            // The jobs are queued, so the caller needs their ids whatever becomes of the wait.
            let _ = self.wait_until_ended(id, deadline).await;
        }
        Ok(diff)
    }

    /// The answer, still without ids, and the jobs that it is to have. Blocks while dbt renders.
    fn plan_ctes(
        &self,
        submission: &Submission,
        watch: &Watch,
    ) -> Result<(CteDiff, Vec<(Compares, NewJob)>), Problem> {
        let (request, caller) = (CteRequest::parse(&submission.body)?, &submission.caller);
        // The check comes before dbt runs the caller's Jinja.
        request.connection.iter().try_for_each(|name| caller.must_hold(name))?;
        let CtePlan { ctes, preamble_changed, model, held_fixed } =
            self.differ.plan_ctes(&request, watch)?;
        let (body, mut new_jobs) = (written(&request)?, Vec::new());
        let mut add = |subject: Compares, pointer: &str, PlannedJob { order, shown }| {
            let idempotency = submission.idempotency(Some(subject.route()), &body);
            let job = self.new_job(caller, order, Some(shown), pointer)?;
            new_jobs.push((subject, NewJob { idempotency, ..job }));
            Ok::<_, Problem>(())
        };
        model.into_iter().try_for_each(|job| add(Compares::TheModel, "/model", job))?;
        let mut diff =
            CteDiff { ctes: Vec::new(), preamble_changed, model_job_id: None, held_fixed };
        for (place, PlannedCte { name, change, job }) in ctes.into_iter().enumerate() {
            job.into_iter()
                .try_for_each(|job| add(Compares::Cte(place), &format!("/ctes/{name}"), job))?;
            diff.ctes.push(Cte { name, mark: change, job_id: None });
        }
        Ok((diff, new_jobs))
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
        let Order { request, track, is_rendered, .. } = order;
        let notify = self.checked_hooks(&request.notify, at)?;
        self.check_timeout(request.timeout_seconds, at)?;
        Ok(NewJob {
            body: written(&request)?,
            labels: request.labels.clone().unwrap_or_default(),
            keep: request.keep,
            notify,
            request: written(&shown.unwrap_or(request).without_cells())?,
            sources: Sources { names: reads.sources, has_unknown_ones: false },
            reads_tracks: reads.tracks,
            uploads: reads.uploads,
            track,
            is_rendered,
            ..NewJob::default()
        })
    }

    pub(crate) fn checked_hooks(
        &self,
        notify: &Option<Vec<String>>,
        at: &str,
    ) -> Result<BTreeSet<String>, Problem> {
        let checked = |(nth, hook): (usize, &String)| {
            let known = self.webhooks.check(hook).map(|()| hook.clone());
            known.map_err(|why| Problem::field(format!("{at}/notify/{nth}"), why))
        };
        notify.iter().flatten().enumerate().map(checked).collect()
    }

    pub(crate) fn check_timeout(&self, seconds: Option<u64>, at: &str) -> Result<(), Problem> {
        let most = self.settings.timeout.as_secs();
        if seconds > Some(most) {
            let detail = format!("this server allows at most {most}");
            return Err(Problem::field(format!("{at}/timeout_seconds"), detail));
        }
        Ok(())
    }

    pub(crate) async fn enqueue(
        self: Arc<Self>,
        caller: Arc<Caller>,
        jobs: Vec<NewJob>,
        grouping: Grouping,
    ) -> Result<Inserted, Problem> {
        if jobs.is_empty() {
            return Ok(Inserted::default());
        }
        detached(async move { self.queue.insert(&caller, jobs, grouping).await }).await
    }
}

/// What one job of a CTE diff compares.
enum Compares {
    TheModel,
    /// By its place among the CTEs.
    Cte(usize),
}

impl Compares {
    /// Sets the job's idempotency key apart from those of the others. It is stored, so it never changes.
    fn route(&self) -> String {
        match self {
            Compares::TheModel => "cte-diffs/0".to_owned(),
            Compares::Cte(place) => format!("cte-diffs/{}", place + 1),
        }
    }
}

impl Submission {
    /// A key counts for its caller and its route. No header holds a line end, so none can pass for another.
    pub(crate) fn idempotency(&self, route: Option<String>, body: &str) -> Option<Idempotency> {
        let key = self.idempotency_key.clone()?;
        let caller =
            Some(&self.caller.name).filter(|it| !it.is_empty()).map(|it| format!("keys/{it:?}"));
        let key = Vec::from_iter(caller.into_iter().chain(route).chain([key])).join("\n");
        Some(Idempotency { key, body_sha256: Sha256::digest(body).to_vec() })
    }
}

/// Written anew, so that the order of the fields makes no other body of it.
pub(crate) fn written(request: &impl Serialize) -> Result<String, Problem> {
    serde_json::to_string(request).map_err(|error| Code::Internal.problem(error.to_string()))
}

/// Stops dbt if the caller hangs up.
struct CancelOnDrop(Arc<Watch>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
