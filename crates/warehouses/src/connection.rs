//! A named connection: its pool of sessions, and the one gate that all its errors leave by.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use diffgate_support::{Error, ErrorKind, Result, Watch};
use tokio::runtime::Handle;

use crate::kinds;
use crate::session::{Call, Connector, Session, unavailable};
use crate::settings::{ConnectionConfig, Settings};
use crate::sql::{Dialect, Pays, Reuse};
use diffgate_models::Syntax;

const DEFAULT_SESSIONS: u16 = 4;
const LONGEST_CHECK: Duration = Duration::from_mins(1);

/// A warehouse's message can quote a whole statement.
const LONGEST_MESSAGE: usize = 2000;

#[derive(Default)]
pub struct Connections(BTreeMap<String, Arc<Connection>>);

pub struct Connection {
    pub name: String,
    pub kind: &'static str,
    /// Whether callers may send queries, and not only name tables.
    pub allow_sql: bool,
    /// Whether `auto` compares it with other sides by checksums.
    pub checksums: bool,
    pub max_connections: u16,
    /// Those that hold its secrets or its data, which callers must not read as files.
    pub private_files: Vec<String>,
    pub(crate) dialect: &'static Dialect,
    pool: Pool<Opener>,
    runtime: Handle,
    secrets: Vec<String>,
}

impl Connections {
    /// Needs a runtime, and connects to nothing yet. Drivers may spill to `spill_dir`.
    pub fn new(
        configs: &BTreeMap<String, ConnectionConfig>,
        spill_dir: &Path,
    ) -> Result<Connections, String> {
        let connection = |(name, config): (&String, &ConnectionConfig)| {
            let connection = Connection::new(name, config, spill_dir);
            let connection = connection.map_err(|why| format!("`connections.{name}`: {why}"))?;
            Ok((name.clone(), Arc::new(connection)))
        };
        configs.iter().map(connection).collect::<Result<_, _>>().map(Connections)
    }

    pub fn get(&self, name: &str) -> Result<&Arc<Connection>, String> {
        // Their names are not for every caller.
        self.0.get(name).ok_or_else(|| match self.0.is_empty() {
            true => "no connection is configured. Add one under `[connections]`, in the file given to `--config`".into(),
            false => {
                "there is no such connection. `GET /connections` lists those under `[connections]`"
                    .into()
            }
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Connection>> {
        self.0.values()
    }
}

impl Connection {
    fn new(name: &str, config: &ConnectionConfig, spill_dir: &Path) -> Result<Connection, String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
        if name.is_empty() || !name.chars().all(is_plain) {
            return Err("a name can have only letters, digits, `_` and `-`".into());
        }
        let (kind, mut settings) = (kinds::named(&config.kind)?, Settings::new(config));
        let connector: Arc<dyn Connector> = (kind.configure)(&mut settings, spill_dir)?.into();
        let dialect = connector.dialect().unwrap_or(kind.dialect);
        if config.checksums && dialect.recipe.is_none() {
            return Err("`checksums` needs a kind whose SQL is known".into());
        }
        let max_connections = config.max_connections.map_or(DEFAULT_SESSIONS, u16::from);
        let pool = Pool::builder(Opener(connector)).max_size(max_connections.into());
        Ok(Connection {
            name: name.to_owned(),
            kind: kind.name,
            allow_sql: config.allow_sql,
            max_connections,
            private_files: std::mem::take(&mut settings.files),
            checksums: config.checksums,
            dialect,
            pool: pool.build().map_err(|error| error.to_string())?,
            runtime: Handle::current(),
            secrets: settings.finish()?,
        })
    }

    /// Connects, and runs a query. Unlike all else here, this does not block.
    pub async fn check(self: Arc<Self>) -> Result<()> {
        let watch = Arc::new(Watch::default());
        let watched = watch.clone();
        let checked = tokio::task::spawn_blocking(move || {
            self.with_session(&watched, false, |session, call| session.check(call))
        });
        // A task of its own keeps the time, so that a caller who goes away leaves nothing waiting.
        tokio::spawn(async move {
            tokio::time::sleep(LONGEST_CHECK).await;
            watch.cancel();
        });
        checked.await.map_err(|_| lost_session())?.map_err(|error| match error.kind {
            ErrorKind::Cancelled => {
                unavailable("a minute passed, in which jobs may have held every session")
            }
            _ => error,
        })
    }

    /// Whether it can be asked for more than its rows.
    pub fn can_push_down(&self) -> bool {
        self.dialect.is_known
    }

    /// Whether a pushdown can cost it less than sending both sides.
    pub fn may_gain_by_pushdown(&self) -> bool {
        self.dialect.pushdown_pays != Pays::Never
    }

    /// That of its SQL, for the scanner of CTEs.
    pub fn syntax(&self) -> Syntax {
        self.dialect.syntax
    }

    /// `error` as one of this connection's: under its name, and with none of its secrets.
    pub fn own_error(&self, error: Error) -> Error {
        let error = self.secrets.iter().fold(error, |error, secret| error.without_secret(secret));
        error.at(format_args!("connection {:?}", self.name))
    }

    /// No one asks for a session while holding one, so a pool of any size cannot deadlock.
    pub(crate) fn with_session<T>(
        &self,
        watch: &Watch,
        runs_callers_sql: bool,
        work: impl FnOnce(&mut dyn Session, Call) -> Result<T>,
    ) -> Result<T> {
        let call = Call { runtime: &self.runtime, watch };
        let done = self.lease(call).and_then(|mut lease| {
            // Out of its lease, so that a panic cannot put it back in the pool.
            let mut session = lease.take().ok_or_else(lost_session)?;
            // An interrupted driver may report anything, even the end of the rows.
            let done = work(&mut *session, call);
            let done = watch.check().and(done);
            let is_clean = match self.dialect.reuse {
                Reuse::Always => true,
                Reuse::UnlessQueried => !runs_callers_sql,
                Reuse::Never => false,
            };
            match &done {
                Ok(_) if is_clean => *lease = Some(session),
                Ok(_) => {}
                Err(_) => session.abandon(&self.runtime),
            }
            done
        });
        done.map_err(|error| {
            let error = self.own_error(error);
            let said = error.foreign_text();
            let start = said[..said.floor_char_boundary(LONGEST_MESSAGE)].to_owned();
            error.quoting(start)
        })
    }

    fn lease(&self, call: Call) -> Result<Object<Opener>> {
        loop {
            let mut lease = call.wait(async {
                self.pool.get().await.map_err(|error| match error {
                    PoolError::Backend(error) => error,
                    _ => lost_session(),
                })
            })?;
            let is_new = Object::metrics(&lease).recycled.is_none();
            if lease.as_mut().as_mut().is_some_and(|it| is_new || it.is_alive(call)) {
                return Ok(lease);
            }
            *lease = None;
        }
    }
}

fn lost_session() -> Error {
    ErrorKind::Internal.error("the pool lost a session")
}

struct Opener(Arc<dyn Connector>);

impl Manager for Opener {
    /// `None` once it has been closed.
    type Type = Option<Box<dyn Session>>;
    type Error = Error;

    async fn create(&self) -> Result<Self::Type> {
        let connector = self.0.clone();
        let opened = tokio::task::spawn_blocking(move || connector.connect(&Handle::current()));
        opened.await.map_err(|_| lost_session())?.map(Some)
    }

    /// A ping blocks, so it is left to the thread that takes the session.
    async fn recycle(&self, session: &mut Self::Type, _: &Metrics) -> RecycleResult<Error> {
        session.as_ref().map(drop).ok_or(RecycleError::message("closed"))
    }
}
