//! Tracks and their runs.
//!
//! A transaction that changes a track takes the track's row first, and only then those of its jobs.

use chrono::DateTime;
use diffgate_diff::Snapshot;
use diffgate_diff::request::RunName;
use diffgate_diff::result::Verdict;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row};

use super::read::{self, Conditions};
use super::{Attempt, Ending, Queue, Result, Tx, name_of, sources};
use crate::access::Sources;
use crate::store::FolderKind;
use crate::{Caller, Track, TrackRun};

pub(crate) struct NewRun {
    pub track: String,
    pub snapshot: Snapshot,
    /// From now on.
    pub keep: Option<u64>,
}

pub(crate) struct KeptRun {
    pub number: u64,
    pub attempt: Attempt,
    pub snapshot: Snapshot,
}

/// A job's place in line, and its track as that stands.
pub(super) struct Ticket {
    pub number: i64,
    pub owner: String,
    pub keep: u64,
    pub sources: Sources,
}

/// Those that make a [`TrackRun`].
const RUN_COLUMNS: &str = "run, job_id, row_count, verdict, accepted, created_at";

/// Those that make a [`Track`].
const TRACK_COLUMNS: &str = "name, keep,
    (select max(run) from runs where track = name and (verdict <> 'fail' or accepted = 1)) as last_passed,
    (select count(*) from jobs where jobs.track = name and status = 'failed'
        and id > coalesce((select job_id from runs where track = name and run = last_run), '')) as failed";

#[derive(FromRow)]
struct FoundRun {
    run: i64,
    job_id: String,
    attempt: i64,
    snapshot: String,
    /// Its track's.
    sources: String,
}

impl Queue {
    /// From then on, only those who may see the track may see the `reader`'s job.
    pub async fn find_run(
        &self,
        reader: Attempt,
        track: &str,
        run: RunName,
    ) -> Result<Option<KeptRun>> {
        let number = if let RunName::Number(number) = run { Some(clamped(number)) } else { None };
        let mut tx = self.begin().await?;
        let found: Option<FoundRun> = sqlx::query_as(
            "select run, job_id, attempt, snapshot, sources from runs join tracks on name = track
             where track = $1 and run = coalesce($2, run) and ($3 = 0 or verdict <> 'fail' or accepted = 1)
             order by run desc limit 1",
        )
        .bind(track)
        .bind(number)
        .bind(i64::from(run == RunName::LastPassed))
        .fetch_optional(tx.link())
        .await?;
        let Some(FoundRun { run: number, job_id: job, attempt, snapshot, sources }) = found else {
            return Ok(None);
        };
        let widen = reader.query(
            "update jobs set sources = sources || $3 where id = $1 and attempts = $2 and sources <> $3",
        );
        tx.run(widen.bind(sources)).await?;
        tx.commit().await?;
        let (attempt, snapshot) = (Attempt::new(&job, attempt)?, serde_json::from_str(&snapshot)?);
        Ok(Some(KeptRun { number: number as u64, attempt, snapshot }))
    }

    /// In the order of their names, each with its newest run only.
    pub async fn tracks(&self, caller: &Caller, after: &str, most: u32) -> Result<Vec<Track>> {
        let mut only = Conditions::visible_to(caller);
        only.add("name > {}", after.to_owned());
        let select = format!(
            "select {TRACK_COLUMNS}, {RUN_COLUMNS} from tracks left join runs on track = name and run = last_run"
        );
        self.rows(&select, only, "name", most).await?.chunks(1).map(track).collect()
    }

    /// With its owner.
    pub async fn track(&self, caller: &Caller, name: &str) -> Result<Option<(Track, String)>> {
        let query = sqlx::query(AssertSqlSafe(format!(
            "select {TRACK_COLUMNS}, owner, sources, {RUN_COLUMNS} from tracks left join runs on track = name
             where name = $1 order by run desc",
        )));
        let rows = query.bind(name).fetch_all(self.database.reader().await?.link()).await?;
        match rows.first() {
            Some(row) if caller.sees(&sources::decode(row.try_get("sources")?)) => {
                Ok(Some((track(&rows)?, row.try_get("owner")?)))
            }
            _ => Ok(None),
        }
    }

    pub async fn accept_run(
        &self,
        track: &str,
        number: u64,
        is_accepted: bool,
    ) -> Result<Option<TrackRun>> {
        let mut tx = self.begin().await?;
        tx.lock_track(track).await?;
        let query = sqlx::query(AssertSqlSafe(format!(
            "update runs set accepted = $3 where track = $1 and run = $2 returning {RUN_COLUMNS}"
        )));
        let row = query
            .bind(track)
            .bind(clamped(number))
            .bind(i64::from(is_accepted))
            .fetch_optional(tx.link())
            .await?;
        tx.commit().await?;
        row.map_or(Ok(None), |row| run(&row))
    }

    /// Cancels its jobs that have not ended.
    pub async fn delete_track(&self, name: &str) -> Result<()> {
        let mut tx = self.begin().await?;
        tx.lock_track(name).await?;
        let query = sqlx::query_scalar(
            "select id from jobs where track = $1 and status in ('queued', 'running')",
        );
        let pending: Vec<String> = query.bind(name).fetch_all(tx.link()).await?;
        for job in pending {
            tx.end(read::word(&job)?, None, &Ending::Cancelled).await?;
        }
        tx.remove_runs(name, i64::MAX, 0).await?;
        tx.run(sqlx::query("delete from tracks where name = $1").bind(name)).await?;
        tx.commit().await
    }
}

impl Tx<'_> {
    /// Prunes the track, and returns the run's number.
    pub(super) async fn add_run(
        &mut self,
        attempt: Attempt,
        run: &NewRun,
        verdict: Verdict,
        sources: &Sources,
    ) -> Result<u64> {
        let (number, keep): (i64, i64) = sqlx::query_as(
            "update tracks set last_run = last_run + 1, keep = coalesce($2, keep) where name = $1
             returning last_run, keep",
        )
        .bind(&run.track)
        .bind(run.keep.map(clamped))
        .fetch_one(self.link())
        .await?;
        self.widen_track(&run.track, sources).await?;
        let insert = attempt.query(
            "insert into runs (job_id, attempt, track, run, row_count, verdict, created_at, snapshot)
             values ($1, $2, $3, $4, $5, $6, $7, $8)",
        );
        let insert = (insert.bind(&run.track).bind(number).bind(clamped(run.snapshot.rows)))
            .bind(name_of(verdict))
            .bind(self.now)
            .bind(serde_json::to_string(&run.snapshot)?);
        self.run(insert).await?;
        self.run(
            attempt.query("update jobs set run = $3 where id = $1 and attempts = $2").bind(number),
        )
        .await?;
        self.publish(attempt, FolderKind::Snapshot).await?;

        let query = sqlx::query_scalar(
            "select coalesce(max(run), 0) from runs where track = $1 and (verdict <> 'fail' or accepted = 1)",
        );
        let last_passed = query.bind(&run.track).fetch_one(self.link()).await?;
        self.remove_runs(&run.track, number - keep, last_passed).await.map(|()| number as u64)
    }

    /// Makes the track if it is new.
    pub(super) async fn draw_ticket(&mut self, track: &str, owner: &str) -> Result<Ticket> {
        let query = sqlx::query_as(
            "insert into tracks (name, owner, sources, last_ticket) values ($1, $2, '', 1)
             on conflict (name) do update set last_ticket = tracks.last_ticket + 1
             returning last_ticket, owner, keep, sources",
        );
        let (number, owner, keep, sources): (_, _, i64, String) =
            query.bind(track).bind(owner).fetch_one(self.link()).await?;
        Ok(Ticket { number, owner, keep: keep as u64, sources: sources::decode(&sources) })
    }

    pub(super) async fn lock_track(&mut self, track: &str) -> Result<()> {
        self.run(sqlx::query("update tracks set keep = keep where name = $1").bind(track))
            .await
            .map(drop)
    }

    /// Those of all the jobs that it has had.
    pub(super) async fn sources_of_track(&mut self, track: &str) -> Result<Sources> {
        let query = sqlx::query_scalar("select sources from tracks where name = $1");
        let column: Option<String> = query.bind(track).fetch_optional(self.link()).await?;
        Ok(sources::decode(&column.unwrap_or_default()))
    }

    /// For a track that is locked.
    pub(super) async fn widen_track(&mut self, track: &str, more: &Sources) -> Result<()> {
        let all = sources::encode(&self.sources_of_track(track).await?.with(more));
        self.run(
            sqlx::query("update tracks set sources = $2 where name = $1").bind(track).bind(all),
        )
        .await
        .map(drop)
    }

    async fn remove_runs(&mut self, track: &str, up_to: i64, but: i64) -> Result<()> {
        let query = sqlx::query_as(
            "delete from runs where track = $1 and run <= $2 and run <> $3 returning job_id, attempt",
        );
        let removed: Vec<(String, i64)> =
            query.bind(track).bind(up_to).bind(but).fetch_all(self.link()).await?;
        for (job, attempt) in removed {
            self.loosen(Attempt::new(&job, attempt)?, FolderKind::Snapshot).await?;
        }
        Ok(())
    }
}

/// From one row for each of its runs, or one row with none.
fn track(rows: &[AnyRow]) -> Result<Track> {
    Ok(Track {
        name: rows[0].try_get("name")?,
        keep: rows[0].try_get::<i64, _>("keep")? as u64,
        last_passed: rows[0].try_get::<Option<i64>, _>("last_passed")?.map(|run| run as u64),
        failed_since_last_run: rows[0].try_get::<i64, _>("failed")? as u64,
        runs: rows.iter().filter_map(|row| run(row).transpose()).collect::<Result<_>>()?,
    })
}

fn run(row: &AnyRow) -> Result<Option<TrackRun>> {
    let Some(number) = row.try_get::<Option<i64>, _>("run")? else { return Ok(None) };
    Ok(Some(TrackRun {
        run: number as u64,
        job_id: read::word(row.try_get("job_id")?)?,
        row_count: row.try_get::<i64, _>("row_count")? as u64,
        verdict: read::word(row.try_get("verdict")?)?,
        accepted: row.try_get::<i64, _>("accepted")? == 1,
        created_at: DateTime::from_timestamp_millis(row.try_get("created_at")?).unwrap_or_default(),
    }))
}

fn clamped(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
