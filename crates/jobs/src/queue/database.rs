//! All that differs between SQLite and PostgreSQL.

use std::io;
use std::path::Path;
use std::time::Duration;

use diffgate_network::postgres::{Address, Target};
use parking_lot::RwLock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgListener;
use sqlx::{Any, AnyConnection, AnyPool, ConnectOptions, Connection, Transaction};
use tokio::time::{Instant, timeout};

use super::Result;
use super::link::Link;
use crate::events::{Event, Events};

const SQLITE_FILE: &str = "jobs.sqlite";
const SQLITE_SESSION: &str = "pragma busy_timeout = 30000; pragma journal_mode = wal; \
    pragma synchronous = full; pragma secure_delete = on";
/// A process that stalls in a transaction loses its locks well before its leases. A standby refuses
/// the last statement, so no pool keeps a link to one.
const POSTGRES_SESSION: &str = "set idle_in_transaction_session_timeout = '10s'; \
    set statement_timeout = '30s'; set default_transaction_isolation = 'read committed'; set jit = off; \
    begin read write; commit";
const POSTGRES_CONNECTIONS: u32 = 8;
const CHANNEL: &str = "diffgate";
const PATIENCE: Duration = Duration::from_secs(5);
const SQLITE_POLL: Duration = Duration::from_millis(100);

/// A heartbeat that is lost in this time still leaves room for the next within a lease.
const POSTGRES_WRITE_PATIENCE: Duration = Duration::from_secs(15);
/// A little more than the database's own timeouts.
const LONGEST_PATIENCE: Duration = Duration::from_secs(35);
/// One outage fails many statements, which need only one set of new links between them.
const LEAST_POOL_AGE: Duration = Duration::from_secs(5);

pub(super) struct Database {
    pools: RwLock<Pools>,
    options: Options,
    postgres_url: Option<String>,
}

struct Options {
    of_the_driver: AnyConnectOptions,
    connect_timeout: Option<Duration>,
}

struct Pools {
    readers: AnyPool,
    /// On SQLite one connection, so that writers wait their turn here and not in its sleep loop.
    writers: AnyPool,
    made_at: Instant,
}

/// A connection for statements that only read.
pub(super) struct Reader<'d> {
    database: &'d Database,
    inner: PoolConnection<Any>,
}

impl Reader<'_> {
    pub fn link(&mut self) -> Link<'_> {
        Link { database: self.database, inner: &mut self.inner, patience: LONGEST_PATIENCE }
    }
}

impl Pools {
    /// They connect when they are first used.
    fn new(options: &Options, is_postgres: bool) -> Pools {
        let pool = |size, session: &'static str| {
            AnyPoolOptions::new().max_connections(size).test_before_acquire(false).after_connect(
                move |link, _| {
                    Box::pin(async move { sqlx::raw_sql(session).execute(link).await.map(drop) })
                },
            )
        };
        let of_postgres = || {
            // The server may have restarted while the connection was idle.
            pool(POSTGRES_CONNECTIONS, POSTGRES_SESSION)
                .acquire_timeout(options.connect_timeout.unwrap_or(PATIENCE))
                .before_acquire(|link, it| {
                    Box::pin(
                        async move { Ok(it.idle_for.as_secs() == 0 || link.ping().await.is_ok()) },
                    )
                })
        };
        let pools = match is_postgres {
            true => [of_postgres(), of_postgres()],
            false => [4, 1].map(|size| pool(size, SQLITE_SESSION)),
        };
        let [readers, writers] =
            pools.map(|pool| pool.connect_lazy_with(options.of_the_driver.clone()));
        Pools { readers, writers, made_at: Instant::now() }
    }
}

impl Database {
    /// Processes that open one SQLite file must do so in turn. PostgreSQL has a lock for migrations.
    pub async fn open(data_dir: &Path, postgres_url: Option<String>) -> Result<Database, String> {
        let options = options(data_dir, postgres_url.as_deref())?;
        let mut migrations = match postgres_url {
            Some(_) => sqlx::migrate!("migrations/postgres"),
            None => sqlx::migrate!("migrations/sqlite"),
        };
        let mut link = connect(&options).await?;
        refuse_foreign_tables(&mut link, postgres_url.is_some()).await?;
        if postgres_url.is_none() {
            sqlx::raw_sql(SQLITE_SESSION).execute(&mut link).await.map_err(unusable)?;
        }
        // Those of a later release have only added, so this one can work beside it.
        migrations.set_ignore_missing(true);
        migrations.run_direct(None, &mut link, false).await.map_err(unusable)?;
        link.close().await.map_err(unusable)?;
        let postgres_url = postgres_url.map(|_| options.of_the_driver.database_url.to_string());
        let pools = RwLock::new(Pools::new(&options, postgres_url.is_some()));
        Ok(Database { pools, options, postgres_url })
    }

    /// Gives up on `work` after `patience`.
    ///
    /// If a link to PostgreSQL has gone silent or leads to a standby, as in a failover, the others
    /// most likely have too. So later statements get new ones.
    pub async fn within<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        const READ_ONLY: &str = "25006";
        let late =
            |_| Err(io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time").into());
        let outcome = timeout(patience, work).await.unwrap_or_else(late);
        let is_lost = match &outcome {
            Err(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => true,
            Err(sqlx::Error::Database(error)) => error.code().as_deref() == Some(READ_ONLY),
            _ => false,
        };
        if is_lost && self.postgres_url.is_some() {
            let mut pools = self.pools.write();
            if pools.made_at.elapsed() >= LEAST_POOL_AGE {
                *pools = Pools::new(&self.options, true);
            }
        }
        outcome
    }

    pub async fn reader(&self) -> Result<Reader<'_>> {
        let readers = self.pools.read().readers.clone();
        Ok(Reader {
            database: self,
            inner: self.within(LONGEST_PATIENCE, readers.acquire()).await?,
        })
    }

    pub fn writing<'l>(&'l self, inner: &'l mut AnyConnection) -> Link<'l> {
        Link { database: self, inner, patience: self.write_patience() }
    }

    /// With the database's time, if it has a clock of its own.
    pub async fn begin(&self) -> Result<(Transaction<'static, Any>, Option<i64>)> {
        let writers = self.pools.read().writers.clone();
        if self.postgres_url.is_none() {
            return Ok((
                self.within(LONGEST_PATIENCE, writers.begin_with("begin immediate")).await?,
                None,
            ));
        }
        let mut tx = self.within(self.write_patience(), writers.begin()).await?;
        let now = sqlx::query_scalar("select floor(extract(epoch from now()) * 1000)::bigint");
        let now = now.fetch_one(self.writing(&mut tx)).await?;
        Ok((tx, Some(now)))
    }

    pub async fn commit(&self, tx: Transaction<'static, Any>) -> Result<()> {
        Ok(self.within(self.write_patience(), tx.commit()).await?)
    }

    fn write_patience(&self) -> Duration {
        if self.postgres_url.is_some() { POSTGRES_WRITE_PATIENCE } else { LONGEST_PATIENCE }
    }

    /// Ends a `select` of rows to change. In SQLite, a writer has the whole database to itself.
    pub fn skipping_locked(&self) -> &'static str {
        if self.postgres_url.is_some() { "for update skip locked" } else { "" }
    }

    /// Follows a table's name. SQLite has no statistics, and would sort the whole queue.
    pub fn indexed_by(&self, index: &str) -> String {
        if self.postgres_url.is_some() { String::new() } else { format!("indexed by {index}") }
    }

    /// Others who lock the same name wait until the transaction ends.
    pub async fn lock_name(&self, tx: &mut AnyConnection, name: &str) -> Result<()> {
        self.on_postgres(tx, "select pg_advisory_xact_lock(hashtextextended($1, 0))", name).await
    }

    /// PostgreSQL's text cannot hold a NUL.
    pub fn storable(&self, text: String) -> String {
        if self.postgres_url.is_some() { text.replace('\0', "\u{2400}") } else { text }
    }

    /// They hear it at the commit.
    pub async fn tell_other_processes(&self, tx: &mut AnyConnection, event: Event) -> Result<()> {
        self.on_postgres(tx, "select pg_notify('diffgate', $1)", &event.payload()).await
    }

    /// Returns only with a fault.
    pub async fn hear_other_processes(&self, events: &Events) -> Result<()> {
        let Some(url) = &self.postgres_url else {
            // It changes when another connection commits, and this process has only one that writes.
            let (mut seen, writers) = (None, self.pools.read().writers.clone());
            loop {
                let version = sqlx::query_scalar("pragma data_version").fetch_one(&writers);
                let version: i64 = self.within(LONGEST_PATIENCE, version).await?;
                if seen.replace(version) != Some(version) {
                    events.announce(Event::Missed);
                }
                tokio::time::sleep(SQLITE_POLL).await;
            }
        };
        let mut listener = self.within(PATIENCE, PgListener::connect(url)).await?;
        self.within(PATIENCE, listener.listen(CHANNEL)).await?;
        events.announce(Event::Missed);
        loop {
            // A lost link is as silent as an idle queue.
            match timeout(POSTGRES_WRITE_PATIENCE, listener.try_recv()).await {
                Ok(heard) => events
                    .announce(heard?.map_or(Event::Missed, |it| Event::from_payload(it.payload()))),
                Err(_) => {
                    self.within(PATIENCE, sqlx::query("select 1").execute(&mut listener)).await?;
                }
            }
        }
    }

    async fn on_postgres(
        &self,
        tx: &mut AnyConnection,
        sql: &'static str,
        value: &str,
    ) -> Result<()> {
        if self.postgres_url.is_some() {
            sqlx::query(sql).bind(value).execute(self.writing(tx)).await?;
        }
        Ok(())
    }
}

/// Connects, and changes nothing.
pub async fn check_database(data_dir: &Path, postgres_url: Option<&str>) -> Result<(), String> {
    if postgres_url.is_none() && !data_dir.join(SQLITE_FILE).exists() {
        return Ok(());
    }
    let mut link = connect(&options(data_dir, postgres_url)?).await?;
    refuse_foreign_tables(&mut link, postgres_url.is_some()).await?;
    if postgres_url.is_none() {
        return link.close().await.map_err(unusable);
    }
    let is_fit = "select (current_setting('transaction_read_only') = 'off' and coalesce(
        has_table_privilege(to_regclass('jobs'), 'insert'), has_schema_privilege(current_schema, 'create'), false))::int::bigint";
    match sqlx::query_scalar(is_fit).fetch_one(&mut link).await.map_err(unusable)? {
        1_i64 => Ok(()),
        _ => Err(unusable("it is read-only, or this role may not create tables in its schema")),
    }
}

async fn refuse_foreign_tables(link: &mut AnyConnection, is_postgres: bool) -> Result<(), String> {
    // The first migration makes all of these at once, with `job_documents`, which no one else has.
    const IN_POSTGRES: &str = "select relname::text from pg_class
        where relnamespace = (select oid from pg_namespace where nspname = current_schema)
        and relname in ('jobs', 'tracks', 'runs', 'outbox', 'uploads')
        and not exists (select from pg_class own where own.relname = 'job_documents' and own.relnamespace = pg_class.relnamespace)";
    // The record of migrations is the first table that a file of ours gets.
    const IN_SQLITE: &str = "select name from sqlite_schema where type = 'table'
        and not exists (select 1 from sqlite_schema where name = '_sqlx_migrations')";
    let (foreign, fix) = match is_postgres {
        true => (
            IN_POSTGRES,
            "Give diffgate a database of its own, or a schema with `options=-csearch_path=SCHEMA` in the URL",
        ),
        false => (IN_SQLITE, "Move jobs.sqlite away, or give diffgate a data folder of its own"),
    };
    match sqlx::query_scalar::<_, String>(foreign).fetch_optional(link).await.map_err(unusable)? {
        None => Ok(()),
        Some(table) => Err(unusable(format!("its table `{table}` is not diffgate's. {fix}"))),
    }
}

fn options(data_dir: &Path, postgres_url: Option<&str>) -> Result<Options, String> {
    const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
    sqlx::any::install_default_drivers();
    let url = match postgres_url {
        Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
            url.into()
        }
        Some(_) => String::new(),
        None => {
            let file = std::path::absolute(data_dir.join(SQLITE_FILE)).map_err(unusable)?;
            format!(
                "sqlite://{}?mode=rwc",
                percent_encode(file.as_os_str().as_encoded_bytes(), IN_A_PATH)
            )
        }
    };
    let mut options: AnyConnectOptions = url.parse().map_err(|_| {
        "`database_url` must be like postgres://user:password@host:5432/database, with the password percent-encoded"
    })?;
    let mut connect_timeout = None;
    if postgres_url.is_some() {
        let address =
            Address::new(&options.database_url).map_err(|why| format!("`database_url`: {why}"))?;
        // Every link is checked to be writable anyway.
        if matches!(address.target, Target::ReadOnly | Target::Standby) {
            return Err("`database_url`: `target_session_attrs` must allow the primary, since jobs are written".into());
        }
        (options.database_url, connect_timeout) = (address.url, address.connect_timeout);
    }
    Ok(Options { of_the_driver: options.disable_statement_logging(), connect_timeout })
}

async fn connect(options: &Options) -> Result<AnyConnection, String> {
    let link =
        timeout(options.connect_timeout.unwrap_or(PATIENCE * 6), options.of_the_driver.connect())
            .await;
    link.map_err(|_| unusable("it does not answer"))?.map_err(|error| match error.to_string() {
        why if why.contains("unsupported startup parameter") => unusable(
            "PgBouncer needs `ignore_startup_parameters = extra_float_digits`, and `pool_mode = session`",
        ),
        why => unusable(why),
    })
}

fn unusable(why: impl ToString) -> String {
    // The driver ends PostgreSQL's words with their line in its source code.
    let why = why.to_string();
    let why = match why.rsplit_once(" at line ") {
        Some((words, line)) if line.parse::<u32>().is_ok() => words,
        _ => &why,
    };
    format!("the job database cannot be used: {why}")
}
