//! Telling a lost link from a slow query. Both are silent, so a second link asks the server.

use std::cell::Cell;
use std::time::Duration;

use diffgate_support::Result;
use sqlx::{ConnectOptions, Connection};
use tokio::time::{sleep, timeout};

use crate::session::{PATIENCE, unavailable};

const LOOK_EVERY: Duration = Duration::from_secs(10);
/// Rows may be on their way just as the query ends, so one bad answer is not enough.
const BAD_ANSWERS: u32 = 2;
/// Behind a balancer, it takes a few new links to reach the same server again.
const MOST_LINKS: usize = 8;

/// What a server says when it is asked about a session.
pub(crate) struct Standing {
    /// Tells the server from any other at its address.
    pub server: String,
    /// Whether the session runs a statement, and is not stuck in sending its rows.
    pub is_at_work: bool,
}

/// Watches the link of one session.
pub(crate) struct Lookout<'s, O> {
    options: &'s O,
    server: &'s str,
    has_heard: Cell<bool>,
}

impl<'s, O: ConnectOptions<Connection: Sized>> Lookout<'s, O> {
    pub fn new(options: &'s O, server: &'s str) -> Lookout<'s, O> {
        Lookout { options, server, has_heard: Cell::new(false) }
    }

    /// To be called for each message that arrives.
    #[inline]
    pub fn heard(&self) {
        self.has_heard.set(true);
    }

    /// Does `work` for as long as messages arrive, or `ask` shows that the server is still at it.
    pub async fn over<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        ask: impl AsyncFn(&mut O::Connection) -> sqlx::Result<Standing>,
    ) -> Result<T> {
        let lost = async {
            let mut bad_answers = 0;
            while bad_answers < BAD_ANSWERS {
                sleep(LOOK_EVERY).await;
                let is_well =
                    self.has_heard.take() || self.may_go_on(&ask).await || self.has_heard.take();
                bad_answers = if is_well { 0 } else { bad_answers + 1 };
            }
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = lost => Err(unavailable("its link went silent, and the query no longer runs")),
        }
    }

    async fn may_go_on(
        &self,
        ask: impl AsyncFn(&mut O::Connection) -> sqlx::Result<Standing>,
    ) -> bool {
        let inquiry = async {
            for _ in 0..MOST_LINKS {
                let mut link = self.options.connect().await?;
                let Standing { server, is_at_work } = ask(&mut link).await?;
                link.close().await?;
                if server == self.server {
                    return Ok(is_at_work);
                }
            }
            Ok(false)
        };
        match timeout(PATIENCE, inquiry).await {
            Ok(Ok(is_at_work)) => is_at_work,
            // A server that refuses a second link, or the question, is at least there.
            Ok(Err(sqlx::Error::Database(_))) => true,
            Ok(Err(_)) | Err(_) => false,
        }
    }
}
