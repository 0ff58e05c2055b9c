//! All that differs between SQLite and PostgreSQL.

use std::path::Path;
use std::time::Duration;

use diffgate_warehouses::POSTGRES_PARAMETERS;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::MigrateError;
use sqlx::postgres::PgListener;
use sqlx::{Any, AnyConnection, AnyPool, ConnectOptions, Connection, Transaction};

use super::Result;
use crate::events::{Event, Events};

const SQLITE_SESSION: &str = "pragma busy_timeout = 30000; pragma journal_mode = wal; \
    pragma synchronous = full; pragma secure_delete = on";
/// A process that stalls in a transaction loses its locks well before its leases.
const POSTGRES_SESSION: &str = "set idle_in_transaction_session_timeout = '10s'; \
    set statement_timeout = '30s'; set default_transaction_isolation = 'read committed'; set jit = off";
const POSTGRES_CONNECTIONS: u32 = 8;
const CHANNEL: &str = "diffgate";
const PATIENCE: Duration = Duration::from_secs(5);
const SQLITE_POLL: Duration = Duration::from_millis(100);

pub(super) struct Database {
    pub readers: AnyPool,
    /// On SQLite one connection, so that writers wait their turn here and not in its sleep loop.
    writers: AnyPool,
    postgres_url: Option<String>,
}

impl Database {
    /// Processes that open one SQLite file must do so in turn. PostgreSQL has a lock for migrations.
    pub async fn open(data_dir: &Path, postgres_url: Option<String>) -> Result<Database, String> {
        let options = options(data_dir, postgres_url.as_deref())?;
        let migrations = match postgres_url {
            Some(_) => sqlx::migrate!("migrations/postgres"),
            None => sqlx::migrate!("migrations/sqlite"),
        };
        let mut link = connect(&options).await?;
        if postgres_url.is_none() {
            sqlx::raw_sql(SQLITE_SESSION).execute(&mut link).await.map_err(unusable)?;
        }
        migrations.run_direct(None, &mut link, false).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => {
                unusable("a later release has used it. Run that release")
            }
            other => unusable(other),
        })?;
        link.close().await.map_err(unusable)?;

        let pool = |size, session: &'static str| {
            AnyPoolOptions::new().max_connections(size).test_before_acquire(false).after_connect(
                move |link, _| {
                    Box::pin(async move { sqlx::raw_sql(session).execute(link).await.map(drop) })
                },
            )
        };
        let [readers, writers] = match postgres_url {
            None => {
                [4, 1].map(|size| pool(size, SQLITE_SESSION).connect_lazy_with(options.clone()))
            }
            Some(_) => [(); 2].map(|()| {
                let pool = pool(POSTGRES_CONNECTIONS, POSTGRES_SESSION).acquire_timeout(PATIENCE);
                // The server may have restarted while the connection was idle.
                let pool = pool.before_acquire(|link, it| {
                    Box::pin(
                        async move { Ok(it.idle_for.as_secs() == 0 || link.ping().await.is_ok()) },
                    )
                });
                pool.connect_lazy_with(options.clone())
            }),
        };
        Ok(Database { readers, writers, postgres_url })
    }

    /// With the database's time, if it has a clock of its own.
    pub async fn begin(&self) -> Result<(Transaction<'static, Any>, Option<i64>)> {
        if self.postgres_url.is_none() {
            return Ok((self.writers.begin_with("begin immediate").await?, None));
        }
        let mut tx = self.writers.begin().await?;
        let now = sqlx::query_scalar("select floor(extract(epoch from now()) * 1000)::bigint");
        let now = now.fetch_one(&mut *tx).await?;
        Ok((tx, Some(now)))
    }

    /// Ends a `select` of rows to change. In SQLite, a writer has the whole database to itself.
    pub fn skipping_locked(&self) -> &'static str {
        if self.postgres_url.is_some() { "for update skip locked" } else { "" }
    }

    /// Follows a table's name. SQLite has no statistics, and would sort the whole queue.
    pub fn indexed_by(&self, index: &str) -> String {
        if self.postgres_url.is_some() { String::new() } else { format!("indexed by {index}") }
    }

    /// Holds others who name the same until the transaction ends.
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
            let mut seen = None;
            loop {
                let version: i64 =
                    sqlx::query_scalar("pragma data_version").fetch_one(&self.writers).await?;
                if seen.replace(version) != Some(version) {
                    events.announce(Event::Missed);
                }
                tokio::time::sleep(SQLITE_POLL).await;
            }
        };
        let mut listener = PgListener::connect(url).await?;
        listener.listen(CHANNEL).await?;
        events.announce(Event::Missed);
        loop {
            let heard = listener.try_recv().await?;
            events.announce(heard.map_or(Event::Missed, |it| Event::from_payload(it.payload())));
        }
    }

    async fn on_postgres(
        &self,
        tx: &mut AnyConnection,
        sql: &'static str,
        value: &str,
    ) -> Result<()> {
        if self.postgres_url.is_some() {
            sqlx::query(sql).bind(value).execute(tx).await?;
        }
        Ok(())
    }
}

/// Connects, and changes nothing.
pub async fn check_database(postgres_url: &str) -> Result<(), String> {
    let mut link = connect(&options(Path::new(""), Some(postgres_url))?).await?;
    let is_fit = "select (current_setting('transaction_read_only') = 'off' and coalesce(
        has_table_privilege(to_regclass('jobs'), 'insert'), has_schema_privilege(current_schema, 'create'), false))::int::bigint";
    match sqlx::query_scalar(is_fit).fetch_one(&mut link).await.map_err(unusable)? {
        1_i64 => Ok(()),
        _ => Err(unusable("it is read-only, or this role may not create tables in its schema")),
    }
}

fn options(data_dir: &Path, postgres_url: Option<&str>) -> Result<AnyConnectOptions, String> {
    const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
    sqlx::any::install_default_drivers();
    let url = match postgres_url {
        Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
            url.into()
        }
        Some(_) => String::new(),
        None => {
            let file = std::path::absolute(data_dir.join("jobs.sqlite")).map_err(unusable)?;
            format!(
                "sqlite://{}?mode=rwc",
                percent_encode(file.as_os_str().as_encoded_bytes(), IN_A_PATH)
            )
        }
    };
    let options: AnyConnectOptions = url.parse().map_err(|_| {
        "`database_url` must be like postgres://user:password@host:5432/database, with the password percent-encoded"
    })?;
    let is_known = |name: &str| postgres_url.is_none() || POSTGRES_PARAMETERS.contains(&name);
    match options.database_url.query_pairs().all(|(name, _)| is_known(&name)) {
        true => Ok(options.disable_statement_logging()),
        false => Err(format!(
            "`database_url` can have only the parameters {}",
            POSTGRES_PARAMETERS.join(", ")
        )),
    }
}

async fn connect(options: &AnyConnectOptions) -> Result<AnyConnection, String> {
    let link = tokio::time::timeout(PATIENCE * 6, options.connect()).await;
    link.map_err(|_| unusable("it does not answer"))?.map_err(unusable)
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
