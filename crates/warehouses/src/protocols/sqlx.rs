//! PostgreSQL and MySQL, through sqlx.

use std::time::Duration;

use diffgate_support::{Error, ErrorKind, Result};
use sqlx::{ConnectOptions, Connection};
use tokio::runtime::Handle;

use crate::session::{Call, PATIENCE, by_sql_state, failed, promptly, unavailable, within};

pub(crate) fn connect<O>(options: &O, runtime: &Handle) -> Result<O::Connection>
where
    O: ConnectOptions<Connection: Sized>,
{
    connect_within(PATIENCE, options, runtime)
}

pub(crate) fn connect_within<O>(
    patience: Duration,
    options: &O,
    runtime: &Handle,
) -> Result<O::Connection>
where
    O: ConnectOptions<Connection: Sized>,
{
    runtime.block_on(within(patience, async { options.connect().await.map_err(explained) }))
}

pub(crate) fn answers(link: &mut impl Connection, call: Call) -> bool {
    call.wait(promptly(async { link.ping().await.map_err(explained) })).is_ok()
}

pub(crate) fn explained(error: sqlx::Error) -> Error {
    let is_of_tls =
        |error: &std::io::Error| error.get_ref().is_some_and(|it| it.is::<rustls::Error>());
    match error {
        sqlx::Error::Database(it) => by_sql_state(&it.code().unwrap_or_default(), it.message()),
        // The driver's own words are on how to compile it.
        sqlx::Error::Configuration(it) if it.to_string().contains("RSA auth backend") => ErrorKind::SourceUnreadable.error(
            "this user's login sends its password, which is done only over TLS. Set `ssl-mode=REQUIRED` \
             or `VERIFY_IDENTITY` in the `url`, and give the server a certificate",
        ),
        sqlx::Error::Io(it) if !is_of_tls(&it) => unavailable(it),
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Configuration(_) => {
            ErrorKind::SourceUnreadable
                .error("it cannot be reached. Check the connection's `url`")
                .quoting(error)
        }
        other => failed(other),
    }
}
