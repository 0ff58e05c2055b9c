//! Drivers from their makers, loaded when they are first needed.

use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::sync::mpsc::channel;
use std::time::Duration;

use adbc_core::error::Status;
use adbc_core::options::{AdbcVersion, OptionDatabase};
use adbc_core::{Connection, Database, Driver, LOAD_FLAG_DEFAULT, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedDriver, ManagedStatement};
use arrow_array::RecordBatchReader;
use arrow_schema::ArrowError;
use diffgate_support::{Error, ErrorKind, Result};
use parking_lot::Mutex;

use crate::session::{Call, Each, by_sql_state, not_found, unauthorized, unavailable};

const CANCEL_AGAIN: Duration = Duration::from_millis(50);

pub(crate) struct Library {
    /// A path, or the name of an installed driver.
    name: String,
    /// `None` for the one that its manifest or its name gives.
    entry_point: Option<String>,
    how_to_get_it: &'static str,
    loaded: Mutex<Option<ManagedDriver>>,
}

impl Library {
    pub fn new(name: String, entry_point: Option<String>, how_to_get_it: &'static str) -> Library {
        Library { name, entry_point, how_to_get_it, loaded: Mutex::new(None) }
    }

    pub fn connect<'o>(
        &self,
        options: impl IntoIterator<Item = (&'o str, &'o str)>,
    ) -> Result<ManagedConnection> {
        let options = options.into_iter().map(|(name, it)| (OptionDatabase::from(name), it.into()));
        let database = self.driver()?.new_database_with_opts(options).map_err(explained)?;
        database.new_connection().map_err(explained)
    }

    fn driver(&self) -> Result<ManagedDriver> {
        let mut loaded = self.loaded.lock();
        if let Some(driver) = &*loaded {
            return Ok(driver.clone());
        }
        let Library { name, entry_point, how_to_get_it, .. } = self;
        let version = AdbcVersion::V110;
        let driver = ManagedDriver::load_from_name(
            name,
            entry_point.as_deref().map(str::as_bytes),
            version,
            LOAD_FLAG_DEFAULT,
            None,
        );
        let driver = driver.map_err(|error| {
            ErrorKind::SourceUnreadable
                .error(format_args!(
                    "the ADBC driver {name:?} cannot be loaded. {how_to_get_it}, or set the \
                 connection's `driver` to its path"
                ))
                .quoting(error.message)
        })?;
        // A driver has threads of its own, so it must never be unloaded.
        std::mem::forget(driver.clone());
        Ok(loaded.insert(driver).clone())
    }
}

/// Does `work` with a statement, which is interrupted if the job is cancelled meanwhile.
pub(crate) fn with_statement<T>(
    link: &mut ManagedConnection,
    call: Call,
    sql: &str,
    work: impl FnOnce(&mut ManagedStatement) -> Result<T>,
) -> Result<T> {
    let mut statement = link.new_statement().map_err(explained)?;
    statement.set_sql_query(sql).map_err(explained)?;
    // Some drivers heed only the one, and some only the other.
    let handles = [statement.get_cancel_handle(), link.get_cancel_handle()];
    std::thread::scope(|scope| {
        let (_working, ended) = channel::<()>();
        let interrupt = move || {
            let has_ended = |patience| (ended.recv_timeout(patience) != Err(Timeout)).then_some(());
            // A driver can miss a cancel that comes just before its statement starts.
            while call.watch.wait(has_ended).is_err() && has_ended(CANCEL_AGAIN).is_none() {
                handles.iter().for_each(|handle| drop(handle.try_cancel()));
            }
        };
        let spawned = std::thread::Builder::new().spawn_scoped(scope, interrupt);
        spawned.map_err(|error| {
            ErrorKind::ResourceExhausted.error("no thread can be started").quoting(error)
        })?;
        work(&mut statement)
    })
}

/// `mid_stream` explains a failure after the first rows, of which only the text arrives.
pub(crate) fn stream(
    rows: Box<dyn RecordBatchReader + Send>,
    each: Each,
    mid_stream: impl Fn(String) -> Error,
) -> Result<()> {
    for batch in rows {
        let batch = batch.map_err(|error| match error {
            ArrowError::CDataInterface(message) => mid_stream(message),
            other => mid_stream(other.to_string()),
        });
        each(batch?.columns().to_vec())?;
    }
    Ok(())
}

pub(crate) fn explained(error: adbc_core::error::Error) -> Error {
    let state = String::from_iter(error.sqlstate.map(|it| char::from(it as u8)));
    match error.status {
        Status::NotFound => not_found(error.message),
        Status::Unauthenticated | Status::Unauthorized => unauthorized(error.message),
        Status::IO | Status::Timeout | Status::Cancelled => unavailable(error.message),
        _ => by_sql_state(&state, &error.message),
    }
}
