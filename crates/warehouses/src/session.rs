//! What each kind of warehouse must be able to do.

use std::fmt::Display;
use std::time::Duration;

use arrow_array::ArrayRef;
use diffgate_engine::Definition;
pub(crate) use diffgate_network::http::{PATIENCE, unauthorized, unavailable};
use diffgate_support::{Error, ErrorKind, Result, Watch};
use tokio::runtime::Handle;

use crate::catalog::{SchemaName, TableName};
use crate::column::Column;
use crate::sql::Dialect;
use crate::{Omission, Subject};

/// The size that a connector aims its batches at.
pub(crate) const BATCH_BYTES: usize = 1 << 20;

pub(crate) trait Connector: Send + Sync {
    fn connect(&self, runtime: &Handle) -> Result<Box<dyn Session>>;

    /// Where the settings choose another than that of its kind.
    fn dialect(&self) -> Option<&'static Dialect> {
        None
    }
}

/// Takes the next rows, a column to an array.
pub(crate) type Each<'a> = &'a mut dyn FnMut(Vec<ArrayRef>) -> Result<()>;

pub(crate) struct Description {
    pub columns: Vec<Column>,
    /// What reading those columns would not show.
    pub omissions: Vec<Omission>,
}

/// Runs one statement at a time, and where the warehouse has a way, only so that it cannot write.
pub(crate) trait Session: Send {
    /// Reads no row.
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description>;

    /// Succeeds only if the warehouse has said that no row is left.
    ///
    /// The arrays may be of any type that [`conform`](crate::conform) can bring to their columns'.
    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()>;

    /// With its views. A schema that is not there is an error.
    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>>;

    /// `None` if its catalog does not say.
    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>>;

    /// A primary key that holds for every row.
    fn enforced_key(&mut self, _call: Call, _table: &str) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// Shows that the warehouse answers, and takes the credentials.
    fn check(&mut self, call: Call) -> Result<()> {
        self.fetch(call, "select 1 as one", &mut |_| Ok(()))
    }

    /// Whether a session that has lain in the pool still works.
    fn is_alive(&mut self, _call: Call) -> bool {
        true
    }

    /// Stops whatever a failed call has left running in the warehouse. The session is then dropped.
    fn abandon(&mut self, _runtime: &Handle) {}
}

/// The job on whose behalf a session works.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub runtime: &'a Handle,
    pub watch: &'a Watch,
}

impl Call<'_> {
    /// Does `work` on this thread until it ends, or the job is cancelled.
    pub fn wait<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        diffgate_network::wait(self.runtime, self.watch, work)?
    }
}

/// For what a healthy warehouse does at once.
pub(crate) async fn promptly<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    within(PATIENCE, work).await
}

pub(crate) async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let late = |_| Err(unavailable(format!("no answer in {} s", patience.as_secs())));
    tokio::time::timeout(patience, work).await.unwrap_or_else(late)
}

pub(crate) fn not_found(message: impl Display) -> Error {
    ErrorKind::SourceNotFound.error("the warehouse has no such table").quoting(message)
}

pub(crate) fn no_such_schema() -> Error {
    ErrorKind::SourceNotFound.error("the warehouse has no such schema. Name another in `schema`")
}

pub(crate) fn exhausted(message: impl Display) -> Error {
    ErrorKind::ResourceExhausted
        .error("the statement is past a limit of the warehouse")
        .quoting(message)
}

/// For any other failure of a statement.
pub(crate) fn failed(message: impl Display) -> Error {
    ErrorKind::SourceUnreadable.error("the statement failed").quoting(message)
}

/// The warehouse's own words, under the kind of error that its SQLSTATE stands for.
pub(crate) fn by_sql_state(state: &str, message: &str) -> Error {
    match (state, state.get(..2).unwrap_or_default()) {
        ("42P01" | "42S02" | "3F000", _) => not_found(message),
        // A full disk, a lack of memory, or a limit of the configuration or of the program.
        ("53100" | "53200" | "53400" | "HY001", _) | (_, "54") => exhausted(message),
        ("57014", _) if message.contains("statement timeout") => exhausted(message),
        (_, "28") => unauthorized(message),
        // A lost link, a rollback, a lack of resources, a shutdown, or a kill.
        (_, "08" | "40" | "53" | "57" | "70") => unavailable(message),
        _ => failed(message),
    }
}

/// For an answer that ends with another number of rows than it promised.
pub(crate) fn check_count(sent: u64, promised: Option<u64>) -> Result<()> {
    match promised {
        Some(promised) if promised == sent => Ok(()),
        Some(promised) => Err(unavailable(format!("it sent {sent} of {promised} rows"))),
        None => Err(unavailable("it did not say how many rows there are")),
    }
}
