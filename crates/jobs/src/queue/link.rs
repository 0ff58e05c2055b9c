//! A link to the job database, on which no statement waits for ever.
//!
//! sqlx has no deadlines and no keepalive, so a link that goes silent would hold its caller for a
//! quarter of an hour. The queue's statements can reach the database only through this.

use std::fmt;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use sqlx::any::{AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo};
use sqlx::{Any, AnyConnection, Either, Execute, Executor, Result, SqlStr};

use super::database::Database;

pub(super) struct Link<'l> {
    pub database: &'l Database,
    pub inner: &'l mut AnyConnection,
    pub patience: Duration,
}

impl fmt::Debug for Link<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Link")
    }
}

impl<'c> Executor<'c> for Link<'c> {
    type Database = Any;

    fn fetch_many<'e, 'q: 'e, Q>(
        self,
        query: Q,
    ) -> BoxStream<'e, Result<Either<AnyQueryResult, AnyRow>>>
    where
        'c: 'e,
        Q: 'q + Execute<'q, Any>,
    {
        let all = self.inner.fetch_many(query).try_collect::<Vec<_>>();
        let all = self.database.within(self.patience, all);
        all.map_ok(|items| stream::iter(items).map(Ok)).try_flatten_stream().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, Q>(self, query: Q) -> BoxFuture<'e, Result<Option<AnyRow>>>
    where
        'c: 'e,
        Q: 'q + Execute<'q, Any>,
    {
        self.database.within(self.patience, self.inner.fetch_optional(query)).boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [AnyTypeInfo],
    ) -> BoxFuture<'e, Result<AnyStatement>>
    where
        'c: 'e,
    {
        self.database.within(self.patience, self.inner.prepare_with(sql, parameters)).boxed()
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, Result<sqlx::Describe<Any>>>
    where
        'c: 'e,
    {
        self.database.within(self.patience, self.inner.describe(sql)).boxed()
    }
}
