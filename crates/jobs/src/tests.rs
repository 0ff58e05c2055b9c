//! What needs an injected clock, or a look behind the API. Each test runs on both databases.

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use chrono::{DateTime, TimeDelta};
use diffgate_engine::Engine;
use diffgate_files::Stores;
use diffgate_support::{MemoryPool, SpillDir};
use futures_util::StreamExt;
use object_store::memory::InMemory;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::*;
use crate::queue::{Company, Ending, Grouping, Inserted, NewJob};

const LONG: Duration = Duration::from_secs(60);
const ANYONE: &Caller = &Caller::LOCAL;

macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                super::$test(Default::default()).await
            }
        )*}
        mod postgres {$(
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL: use tests/run"]
            async fn $test() {
                super::$test(super::on_a_new_database().await).await
            }
        )*}
    };
}

on_both_databases!(
    a_job_expires_with_its_rows,
    a_job_that_stores_too_much_fails,
    a_lease_lasts_while_its_worker_beats,
    a_lost_attempt_can_end_nothing_and_its_rows_are_swept,
    attempts_are_capped_in_the_claim,
    a_retryable_error_backs_off_and_another_fails_at_once,
    racing_claims_get_each_job_once,
    owners_take_turns,
    a_full_queue_refuses_only_its_own_key,
    a_message_is_due_until_it_is_settled,
    a_pruned_run_stays_for_the_jobs_that_may_be_reading_it,
    a_parent_ends_with_the_last_of_its_children,
    an_upload_lasts_a_day_and_as_long_as_its_job,
    an_upload_whose_process_died_is_swept,
);

async fn on_a_new_database() -> Settings {
    let variable = |name| std::env::var(name).unwrap();
    let (password, port) = (variable("TEST_PASSWORD"), variable("TEST_POSTGRES_PORT"));
    let server = format!("postgres://diffgate:{password}@127.0.0.1:{port}");
    let name = format!("jobs_{}", Uuid::now_v7().simple());
    let mut link = PgConnection::connect(&format!("{server}/postgres")).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("create database {name}")))
        .execute(&mut link)
        .await
        .unwrap();
    Settings { database_url: Some(format!("{server}/{name}").into()), ..Settings::default() }
}

struct Fixture {
    jobs: Arc<Jobs>,
    results: Arc<InMemory>,
    seconds: Arc<AtomicI64>,
    _dir: TempDir,
}

impl Fixture {
    async fn new(mut settings: Settings) -> Fixture {
        let (dir, results) = (tempfile::tempdir().unwrap(), Arc::new(InMemory::new()));
        let differ = Differ {
            engine: Engine::new(NonZeroUsize::MIN, 1, 64 << 20),
            stores: Stores::confined(dir.path(), &Default::default()).unwrap(),
            catalogs: Default::default(),
            connections: Default::default(),
            projects: Default::default(),
            spill: SpillDir::new(dir.path().to_owned()),
            memory: MemoryPool::new(256 << 20),
            max_input_rows: None,
            allow_unlimited: true,
        };
        let seconds = Arc::new(AtomicI64::new(0));
        let now = seconds.clone();
        settings.clock =
            Some(Arc::new(move || DateTime::UNIX_EPOCH + TimeDelta::seconds(now.load(Relaxed))));
        let hook = serde_json::from_value(json!({"url": "http://127.0.0.1", "secret": "c2VjcmV0"}));
        settings.webhooks.insert("alerts".into(), hook.unwrap());
        let jobs = Jobs::open(
            dir.path(),
            differ,
            OwnStore { objects: results.clone(), folder: None },
            settings,
        )
        .await
        .unwrap();
        Fixture { jobs, results, seconds, _dir: dir }
    }

    fn pass(&self, seconds: i64) {
        self.seconds.fetch_add(seconds, Relaxed);
    }

    async fn post(&self, owner: &str, body: Value, track: Option<&str>) -> Result<Uuid, Problem> {
        let caller = Arc::new(Caller { name: owner.into(), ..Caller::LOCAL });
        let submission =
            Submission { caller, body: body.to_string().into(), idempotency_key: None };
        Ok(self.jobs.clone().submit(submission, track.map(str::to_owned)).await?.id)
    }

    /// A job in which one row is removed.
    async fn submit_as(&self, owner: &str) -> Result<Uuid, Problem> {
        let side = |rows| json!({"columns": ["x"], "rows": rows});
        self.post(
            owner,
            json!({"a": side(json!([[1]])), "b": side(json!([])), "notify": ["alerts"]}),
            None,
        )
        .await
    }

    async fn submit(&self) -> Uuid {
        self.submit_as("").await.unwrap()
    }

    async fn claim(&self) -> Option<Attempt> {
        Some(self.jobs.queue.claim(Company::Alone).await.unwrap()?.attempt)
    }

    async fn fail(&self, attempt: Attempt, code: Code) -> bool {
        self.jobs.queue.finish(attempt, &Ending::Failed(code.problem(""))).await.unwrap()
    }

    async fn job(&self, id: Uuid) -> Job {
        self.jobs.get(ANYONE, id, Duration::ZERO).await.unwrap()
    }

    async fn run_one(&self) -> Job {
        tokio::spawn(worker::work(self.jobs.clone()));
        self.jobs.get(ANYONE, self.submit().await, LONG).await.unwrap()
    }

    /// Makes the next run of a track that keeps one.
    async fn run_track(&self) {
        let body = json!({"source": {"columns": ["x"], "rows": [[1]]}, "keep": 1});
        let id = self.post("", body, Some("t")).await.unwrap();
        assert!(self.jobs.get(ANYONE, id, LONG).await.unwrap().state.run.is_some());
    }

    async fn objects_after_a_sweep(&self) -> usize {
        sweep::sweep(&self.jobs).await;
        self.results.list(None).count().await
    }
}

async fn a_job_expires_with_its_rows(settings: Settings) {
    let it = Fixture::new(settings).await;
    let job = it.run_one().await.state;
    assert_eq!(job.expires_at.unwrap().to_string(), "1970-01-31 00:00:00 UTC");

    it.pass(30 * 86_400 - 1);
    assert_eq!(it.objects_after_a_sweep().await, 1);
    assert!(it.jobs.stored_rows(ANYONE, job.id).await.is_ok());

    it.pass(1);
    assert_eq!(it.objects_after_a_sweep().await, 0);
    assert_eq!(it.jobs.get(ANYONE, job.id, LONG).await.unwrap_err().code, Code::NotFound);
}

async fn a_job_that_stores_too_much_fails(settings: Settings) {
    let it = Fixture::new(Settings { max_stored_bytes: 10, ..settings }).await;
    assert_eq!(it.run_one().await.error.unwrap().code, Code::ResourceExhausted);
    assert_eq!(it.objects_after_a_sweep().await, 0);
}

async fn a_lease_lasts_while_its_worker_beats(settings: Settings) {
    let it = Fixture::new(settings).await;
    let (id, attempt) = (it.submit().await, it.claim().await.unwrap());
    let progress = Progress { phase: Phase::Reading, rows_a: 7, rows_b: 0, fraction: 0.5 };
    for _ in 0..3 {
        it.pass(25);
        assert_eq!(it.claim().await, None);
        assert!(it.jobs.queue.heartbeat(attempt, &progress).await.unwrap());
    }
    assert_eq!(it.job(id).await.state.progress.rows_a, 7);
    it.pass(26);
    assert_eq!(it.claim().await, Some(Attempt { job: id, number: 2 }));
    assert!(!it.jobs.queue.heartbeat(attempt, &progress).await.unwrap());
}

async fn a_lost_attempt_can_end_nothing_and_its_rows_are_swept(settings: Settings) {
    let it = Fixture::new(settings).await;
    let (id, lost) = (it.submit().await, it.claim().await.unwrap());
    let write = async || it.results.put(&format!("{id}/1/rows").into(), "".into()).await.unwrap();
    write().await;
    assert_eq!(it.objects_after_a_sweep().await, 1, "the attempt is still running");

    it.pass(26);
    it.claim().await.unwrap();
    assert!(!it.fail(lost, Code::Internal).await);
    assert_eq!(it.job(id).await.state.status, Status::Running);
    assert_eq!(it.objects_after_a_sweep().await, 0);

    // Its worker wakes, writes on, and dies.
    write().await;
    it.pass(15 * 60);
    assert_eq!(it.objects_after_a_sweep().await, 0);
}

async fn attempts_are_capped_in_the_claim(settings: Settings) {
    let it = Fixture::new(settings).await;
    let id = it.submit().await;
    for _ in 0..2 {
        assert!(!it.jobs.queue.claim(Company::OtherJobs).await.unwrap().unwrap().is_a_last_chance);
        it.pass(26);
    }
    assert!(it.jobs.queue.claim(Company::OtherJobs).await.unwrap().is_none());
    assert!(it.jobs.queue.claim(Company::Alone).await.unwrap().unwrap().is_a_last_chance);
    it.pass(26);
    assert_eq!(it.claim().await, None);
    assert_eq!(it.job(id).await.error.unwrap().code, Code::WorkerLost);
}

async fn a_retryable_error_backs_off_and_another_fails_at_once(settings: Settings) {
    let it = Fixture::new(settings).await;
    let (id, mut attempt) = (it.submit().await, it.claim().await.unwrap());
    for pause in [3, 15] {
        it.fail(attempt, Code::SourceUnavailable).await;
        it.pass(pause - 1);
        assert_eq!(it.claim().await, None);
        it.pass(1);
        attempt = it.claim().await.unwrap();
    }
    it.fail(attempt, Code::SourceUnavailable).await;
    assert_eq!(it.job(id).await.error.unwrap().code, Code::SourceUnavailable);

    let id = it.submit().await;
    it.fail(it.claim().await.unwrap(), Code::SourceNotFound).await;
    assert_eq!(it.job(id).await.state.status, Status::Failed);
}

async fn racing_claims_get_each_job_once(settings: Settings) {
    let (it, mut submitted) = (Fixture::new(settings).await, Vec::new());
    for _ in 0..40 {
        submitted.push(it.submit().await);
    }
    let claims = futures_util::future::join_all((0..50).map(|_| it.claim())).await;
    let mut claimed = Vec::from_iter(claims.into_iter().flatten().map(|attempt| attempt.job));
    claimed.sort();
    submitted.sort();
    assert_eq!(claimed, submitted);
}

async fn owners_take_turns(settings: Settings) {
    let (it, mut owners) = (Fixture::new(settings).await, HashMap::new());
    for owner in "aaaaabbc".matches(|_| true) {
        owners.insert(it.submit_as(owner).await.unwrap(), owner);
        it.pass(1);
    }
    let mut order = String::new();
    while let Some(attempt) = it.claim().await {
        order += owners[&attempt.job];
    }
    assert_eq!(order, "abcabaaa");
}

async fn a_full_queue_refuses_only_its_own_key(settings: Settings) {
    let it = Fixture::new(Settings { max_queued: 1, ..settings }).await;
    it.submit_as("a").await.unwrap();
    assert_eq!(it.submit_as("a").await.unwrap_err().code, Code::QueueFull);
    it.pass(1);
    it.submit_as("b").await.unwrap();
    it.claim().await.unwrap();
    it.submit_as("a").await.unwrap();
}

async fn a_message_is_due_until_it_is_settled(settings: Settings) {
    let it = Fixture::new(settings).await;
    let (queue, due) =
        (&it.jobs.queue, async || it.jobs.queue.due_messages(9, LONG).await.unwrap());
    it.jobs.clone().delete(ANYONE, it.submit().await).await.unwrap();
    let first = due().await.remove(0);
    assert!(first.payload.starts_with(r#"{"type":"diff.cancelled""#), "{}", first.payload);
    assert!(due().await.is_empty());

    // Its sender has died.
    it.pass(60);
    let again = due().await.remove(0);
    assert_eq!((&again.id, again.attempts), (&first.id, 2));
    queue.settle_message(&again, None).await.unwrap();
    it.pass(60);
    assert!(due().await.is_empty());
}

async fn a_pruned_run_stays_for_the_jobs_that_may_be_reading_it(settings: Settings) {
    let it = Fixture::new(settings).await;
    let (reader, _) = (it.submit().await, it.claim().await);
    tokio::spawn(worker::work(it.jobs.clone()));
    it.run_track().await;
    it.run_track().await;
    assert_eq!(it.jobs.track(ANYONE, "t").await.unwrap().runs.len(), 1);
    assert_eq!(it.objects_after_a_sweep().await, 2);

    it.jobs.clone().cancel(ANYONE, reader).await.unwrap();
    assert_eq!(it.objects_after_a_sweep().await, 1);
}

async fn a_parent_ends_with_the_last_of_its_children(settings: Settings) {
    let it = Fixture::new(settings).await;
    let child = || NewJob { body: "{}".into(), request: "{}".into(), ..NewJob::default() };
    let inserted = it.jobs.queue.insert(ANYONE, vec![child(), child()], Grouping::UnderAParent);
    let Inserted { jobs, parent } = inserted.await.unwrap();
    let has_ended = async || it.jobs.queue.has_ended(parent.unwrap()).await.unwrap();

    // A retry does not count as an end, and the parent has no lease to lose meanwhile.
    let first = it.claim().await.unwrap();
    it.jobs.clone().cancel(ANYONE, jobs[1].id).await.unwrap();
    it.fail(first, Code::SourceUnavailable).await;
    it.pass(3600);
    let again = it.claim().await.unwrap();
    assert_eq!((again.job, it.claim().await, has_ended().await), (jobs[0].id, None, false));

    it.fail(again, Code::SourceNotFound).await;
    assert!(has_ended().await);
}

async fn an_upload_lasts_a_day_and_as_long_as_its_job(settings: Settings) {
    let it = Fixture::new(settings).await;
    let parts = futures_util::stream::iter([Ok("x\n1\n".into())]);
    let file =
        Arriving { caller: Arc::new(Caller::LOCAL), name: "t.csv".into(), length: None, parts };
    let upload = it.jobs.clone().upload(file).await.unwrap();
    assert_eq!(upload.expires_at.to_string(), "1970-01-02 00:00:00 UTC");
    let request = json!({"a": {"upload": upload.id}, "b": {"upload": upload.id}});

    it.pass(86_000);
    let job = it.post("", request.clone(), None).await.unwrap();
    it.pass(400);
    assert_eq!(it.post("", request, None).await.unwrap_err().code, Code::SourceNotFound);
    assert_eq!(it.objects_after_a_sweep().await, 2);

    tokio::spawn(worker::work(it.jobs.clone()));
    let result = it.jobs.get(ANYONE, job, LONG).await.unwrap().result.unwrap();
    assert_eq!(result.totals.unchanged_count, Some(1));
    assert_eq!(it.objects_after_a_sweep().await, 0);
}

async fn an_upload_whose_process_died_is_swept(settings: Settings) {
    let (it, id) =
        (Fixture::new(Settings { max_upload_bytes: 10, ..settings }).await, Uuid::now_v7());
    let queue = &it.jobs.queue;
    queue.make_room_for_upload(id, "", 10).await.unwrap();
    it.results.put(&diffgate_files::UploadKeys::of(id).bytes, "x".into()).await.unwrap();
    assert_eq!(
        queue.make_room_for_upload(Uuid::nil(), "", 1).await.unwrap_err().code,
        Code::TooLarge
    );

    it.pass(15 * 60 - 1);
    assert_eq!(it.objects_after_a_sweep().await, 1);
    it.pass(1);
    assert_eq!(it.objects_after_a_sweep().await, 0);
    assert_eq!(queue.publish_upload(id).await.unwrap(), None);
    queue.make_room_for_upload(Uuid::nil(), "", 10).await.unwrap();
}
