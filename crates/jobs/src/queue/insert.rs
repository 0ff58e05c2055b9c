//! Adding jobs to the queue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use diffgate_diff::{Code, Problem};
use sqlx::AssertSqlSafe;
use uuid::{ContextV7, Timestamp, Uuid};

use super::{JobKind, Queue, Result, Tx, name_of, read, sources};
use crate::access::Sources;
use crate::events::Event;
use crate::{Caller, Submitted};

/// Keeps the ids of one millisecond in order.
static IDS: Mutex<ContextV7> = Mutex::new(ContextV7::new());

#[derive(Default)]
pub(crate) struct NewJob {
    pub kind: JobKind,
    /// What a worker runs, and what the job shows.
    pub body: String,
    pub request: String,
    pub labels: BTreeMap<String, String>,
    pub notify: BTreeSet<String>,
    pub sources: Sources,
    /// Those of its caller, as JSON.
    pub held: Option<String>,
    /// The track whose run it makes, and those whose runs it reads.
    pub track: Option<String>,
    pub reads_tracks: BTreeSet<String>,
    pub uploads: BTreeSet<Uuid>,
    pub keep: Option<u64>,
    pub is_rendered: bool,
    /// For a table of a suite.
    pub fitting: Option<String>,
    pub idempotency: Option<Idempotency>,
}

pub(crate) struct Idempotency {
    pub key: String,
    pub body_sha256: Vec<u8>,
}

/// Whether new jobs get a parent, which ends with the last of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grouping {
    Apart,
    UnderAParent,
}

#[derive(Default)]
pub(crate) struct Inserted {
    /// One for each job, in their order.
    pub jobs: Vec<Submitted>,
    /// That of the new ones, if there are any.
    pub parent: Option<Uuid>,
}

/// Where a new job stands among the others.
struct Position {
    /// In its track's line.
    ticket: Option<i64>,
    /// In the queue.
    turn: i64,
    parent: Option<Uuid>,
    /// Among the tables of that parent, if it is a suite.
    place: Option<i64>,
}

impl Queue {
    /// Takes all the jobs, or refuses all.
    pub async fn insert(
        &self,
        caller: &Caller,
        jobs: Vec<NewJob>,
        grouping: Grouping,
    ) -> Result<Inserted, Problem> {
        let (mut tx, mut submitted) = (self.begin().await?, Vec::new());
        let parent = (grouping == Grouping::UnderAParent).then(|| tx.new_id());
        for mut job in jobs {
            submitted.push(match tx.earlier(job.idempotency.as_ref()).await? {
                Some((id, true)) => Submitted { id, is_new: false },
                Some((_, false)) => {
                    return Err(Code::IdempotencyKeyReused.problem(
                        "this Idempotency-Key belongs to a job with another body. Use a new key",
                    ));
                }
                None => {
                    job.held = caller.sources.as_ref().map(crate::submit::written).transpose()?;
                    tx.join_uploads(caller, &mut job).await?;
                    let ticket = tx.join_tracks(caller, &mut job).await?;
                    let turn = tx.next_turn(&caller.name).await?.ok_or_else(|| {
                        let most = self.settings.max_queued;
                        Code::QueueFull.problem(format!(
                            "a key may have {most} jobs waiting, and this one has. Try again later"
                        ))
                    })?;
                    let position = Position { ticket, turn, parent, place: None };
                    let id = tx.insert(&caller.name, job, position).await?;
                    Submitted { id, is_new: true }
                }
            });
        }
        let new = Vec::from_iter(submitted.iter().filter(|job| job.is_new).map(|job| job.id));
        let parent = parent.filter(|_| !new.is_empty());
        if let Some(parent) = parent {
            tx.add_group(parent, &caller.name, new.len()).await?;
        }
        tx.commit().await?;
        new.iter().for_each(|job| tracing::info!(%job, "queued"));
        Ok(Inserted { jobs: submitted, parent })
    }
}

impl Tx<'_> {
    /// The job that holds the key, and whether it has the same body.
    async fn earlier(&mut self, of: Option<&Idempotency>) -> Result<Option<(Uuid, bool)>> {
        let Some(Idempotency { key, body_sha256 }) = of else { return Ok(None) };
        self.queue.database.lock_name(&mut self.inner, key).await?;
        let query = sqlx::query_as("select id, body_sha256 from jobs where idempotency_key = $1");
        let found: Option<(String, Vec<u8>)> = query.bind(key).fetch_optional(self.link()).await?;
        found.map(|(id, digest)| Ok((read::word(&id)?, digest == *body_sha256))).transpose()
    }

    /// Gives the job the sources of its tracks, and a ticket if it makes a run.
    async fn join_tracks(
        &mut self,
        caller: &Caller,
        job: &mut NewJob,
    ) -> Result<Option<i64>, Problem> {
        let ticket = match &job.track {
            Some(track) => Some(self.draw_ticket(track, &caller.name).await?),
            None => None,
        };
        for track in &job.reads_tracks {
            let sources = self.sources_of_track(track).await?;
            if !caller.sees(&sources) {
                let detail = format!("the track {track:?} has sources that this key may not read");
                return Err(Code::SourceNotAllowed.problem(detail));
            }
            job.sources = job.sources.with(&sources);
        }
        let Some((track, ticket)) = job.track.as_ref().zip(ticket) else { return Ok(None) };
        // The one removes runs, and the other can hide the track from its owner.
        if job.keep.is_some_and(|keep| keep < ticket.keep) || job.sources != ticket.sources {
            caller.must_own(
                &ticket.owner,
                "lower its `keep`, or give it another store or connection",
            )?;
            self.widen_track(track, &job.sources).await?;
        }
        Ok(Some(ticket.number))
    }

    /// After the owner's last job, or else beside the first of anyone's. `None` if the owner has too many.
    ///
    /// A suite that runs counts as waiting, since most of its tables do.
    async fn next_turn(&mut self, owner: &str) -> Result<Option<i64>> {
        let (waiting, turn): (i64, i64) = sqlx::query_as(AssertSqlSafe(format!(
            "select count(*) + (select count(*) from jobs where status = 'running' and kind = 'suite' and owner = $1), {}
             from jobs {} where status = 'queued' and place is null and owner = $1",
            self.turn_after_the_last(),
            self.queue.database.indexed_by("own_jobs_by_owner"),
        )))
        .bind(owner)
        .fetch_one(self.link())
        .await?;
        Ok((waiting < self.queue.settings.max_queued.into()).then_some(turn))
    }

    /// Queues the job of a suite's table. The tables of one owner take turns with its other jobs.
    pub(super) async fn insert_for_a_table(
        &mut self,
        owner: &str,
        job: NewJob,
        suite: Uuid,
        place: i64,
    ) -> Result<Uuid> {
        let turn = sqlx::query_scalar(AssertSqlSafe(format!(
            "select {} from jobs {} where status = 'queued' and place is not null and owner = $1",
            self.turn_after_the_last(),
            self.queue.database.indexed_by("table_jobs_by_owner"),
        )));
        let turn = turn.bind(owner).fetch_one(self.link()).await?;
        self.insert(
            owner,
            job,
            Position { ticket: None, turn, parent: Some(suite), place: Some(place) },
        )
        .await
    }

    fn turn_after_the_last(&self) -> String {
        let by_turn = self.queue.database.indexed_by("jobs_by_turn");
        format!(
            "coalesce(max(turn) + 1, (select min(turn) from jobs {by_turn} where status = 'queued'), 0)"
        )
    }

    fn new_id(&self) -> Uuid {
        let (seconds, nanos) = (self.now as u64 / 1000, (self.now % 1000) as u32 * 1_000_000);
        Uuid::new_v7(Timestamp::from_unix(&IDS, seconds, nanos))
    }

    async fn insert(&mut self, owner: &str, job: NewJob, position: Position) -> Result<Uuid> {
        let (id, Position { ticket, turn, parent, place }) = (self.new_id(), position);
        let (key, digest) = job.idempotency.map(|it| (it.key, it.body_sha256)).unzip();
        let row = sqlx::query(
            "insert into jobs (id, status, created_at, idempotency_key, body_sha256, labels, track,
                               ticket, owner, sources, turn, notify, parent_id, place, kind, subject)
             values ($1, 'queued', $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
        )
        .bind(name_of(id))
        .bind(self.now)
        .bind(key)
        .bind(digest)
        .bind(serde_json::to_string(&job.labels)?)
        .bind(job.track)
        .bind(ticket)
        .bind(owner)
        .bind(sources::encode(&job.sources))
        .bind(turn)
        .bind(serde_json::to_string(&job.notify)?)
        .bind(parent.map(name_of))
        .bind(place)
        .bind(name_of(job.kind))
.bind(crate::subject::of(&job.request).map(|it| self.queue.database.storable(it)));
        self.run(row).await?;
        self.events.push(Event::Queued);
        let documents = sqlx::query(
            "insert into job_documents (job_id, request, body, is_rendered, fitting, held) values ($1, $2, $3, $4, $5, $6)",
        );
        self.run(
            documents
                .bind(name_of(id))
                .bind(job.request)
                .bind(job.body)
                .bind(i64::from(job.is_rendered))
                .bind(job.fitting)
                .bind(job.held),
        )
        .await?;
        for upload in job.uploads {
            self.keep_upload_for(upload, id).await?;
        }
        for (name, value) in &job.labels {
            let label = self.queue.database.storable(format!("{name}:{value}"));
            let query = sqlx::query(
                "insert into job_labels (label, job_id) values ($1, $2) on conflict do nothing",
            );
            self.run(query.bind(label).bind(name_of(id))).await?;
        }
        Ok(id)
    }
}
