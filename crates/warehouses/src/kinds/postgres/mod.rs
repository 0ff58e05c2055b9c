//! PostgreSQL, read by binary `COPY` in a read-only transaction.

mod copy;
mod queries;
mod types;

use std::time::Duration;

use diffgate_engine::Definition;
use diffgate_network::postgres::{Address, Target};
use diffgate_support::{ErrorKind, Result};
use futures_util::TryStreamExt;
use sqlx::postgres::{PgColumn, PgConnectOptions, PgConnection};
use sqlx::{
    AssertSqlSafe, Column as _, ConnectOptions, Executor, FromRow, Row, SqlSafeStr, Statement,
};
use tokio::runtime::Handle;
use tokio::time::timeout;

use self::types::PgType;
use super::{Configured, Kind};
use crate::catalog::{self, SchemaName, TableName};
use crate::protocols::silence::{Lookout, Standing};
use crate::protocols::sqlx::{answers, connect, connect_within, explained};
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, Pays, Reuse, STANDARD, Subject};
use crate::{Omission, checksums};
use diffgate_models::Syntax;

pub(super) const KIND: Kind = Kind {
    name: "postgres",
    dialect: &Dialect {
        lexer: &sqlparser::dialect::PostgreSqlDialect {},
        syntax: Syntax { fold: Some(str::to_ascii_lowercase), ..Syntax::STANDARD },
        fold: str::to_ascii_lowercase,
        bytes: "convert_to({}, 'UTF8')",
        bytes_literal: "decode('{}', 'hex')",
        double_literal: "float8 '{}'",
        reuse: Reuse::UnlessQueried,
        pushdown_pays: Pays::ByPrimaryKeys,
        recipe: Some(&checksums::POSTGRES),
        ..STANDARD
    },
    configure: |settings, _| configure(settings),
};

/// The moment at which a server started tells it from its standbys.
macro_rules! server {
    () => {
        "floor(extract(epoch from pg_postmaster_start_time()) * 1000)::int8::text"
    };
}

/// The settings are those that the text of a value, or the reading of a query, depends on.
/// Compiling a wide comparison takes longer than it saves. Behind a pooler, a session that failed may
/// have left its statements.
const BEGIN: &str = concat!(
    "begin read only; deallocate all; set local standard_conforming_strings = on; \
    set local timezone = 'UTC'; set local datestyle = 'ISO'; set local intervalstyle = 'postgres'; \
    set local extra_float_digits = 3; set local bytea_output = 'hex'; set local jit = off; \
    select pg_backend_pid(), ",
    server!()
);

/// Of a backend. A role may be allowed to see that it is there, and not its state.
fn standing(pid: i32) -> AssertSqlSafe<String> {
    AssertSqlSafe(format!(
        "select {}, exists (select from pg_catalog.pg_stat_activity where pid = {pid} \
         and coalesce(state, '') not like 'idle%' and wait_event is distinct from 'ClientWrite')",
        server!()
    ))
}

/// A pooler may make a transaction wait for a server.
const LONGEST_BEGIN: Duration = Duration::from_secs(60);

struct Server {
    options: PgConnectOptions,
    connect_timeout: Duration,
    target: Target,
}

fn configure(settings: &mut Settings) -> Configured {
    let url = settings.database_url(&["postgres", "postgresql"])?;
    let Address { url, connect_timeout, target } =
        Address::new(&url).map_err(|why| format!("`url`: {why}"))?;
    let mut options =
        PgConnectOptions::from_url(&url).map_err(|error| format!("`url`: {error}"))?;
    if options.get_application_name().is_none() {
        options = options.application_name("diffgate");
    }
    // A kept statement would outlive a change to its table. PgBouncer refuses the float digits at login.
    let options =
        options.statement_cache_capacity(0).extra_float_digits(None).disable_statement_logging();
    Ok(Box::new(Server { options, connect_timeout: connect_timeout.unwrap_or(PATIENCE), target }))
}

impl Connector for Server {
    fn connect(&self, runtime: &Handle) -> Result<Box<dyn Session>> {
        let mut link = connect_within(self.connect_timeout, &self.options, runtime)?;
        if let Some(test) = self.target.test() {
            let is_it =
                async { sqlx::raw_sql(test).fetch_one(&mut link).await?.try_get::<bool, _>(0) };
            if !runtime.block_on(promptly(async { is_it.await.map_err(explained) }))? {
                return Err(ErrorKind::SourceUnavailable
                    .error("the server is not what `target_session_attrs` asks for"));
            }
        }
        Ok(Box::new(Postgres { link, options: self.options.clone(), backend: None }))
    }
}

/// Outside a transaction it prepares no statement, which a pooler would leave to its next client.
struct Postgres {
    link: PgConnection,
    options: PgConnectOptions,
    /// The process that runs the open transaction.
    backend: Option<i32>,
}

impl Postgres {
    fn read_only<T>(
        &mut self,
        call: Call,
        work: impl AsyncFnOnce(&mut PgConnection, &Lookout<PgConnectOptions>) -> Result<T>,
    ) -> Result<T> {
        let Postgres { link, options, backend } = self;
        call.wait(async {
            let begun = timeout(LONGEST_BEGIN, sqlx::raw_sql(BEGIN).fetch_all(&mut *link)).await;
            let begun = begun.map_err(unavailable)?.map_err(explained)?.pop();
            let begun = begun.ok_or_else(|| unavailable("it did not begin"))?;
            let (pid, server): (i32, String) = FromRow::from_row(&begun).map_err(explained)?;
            *backend = Some(pid);
            let lookout = Lookout::new(options, &server);
            let ask = async |other: &mut PgConnection| {
                let (server, is_at_work) =
                    FromRow::from_row(&sqlx::raw_sql(standing(pid)).fetch_one(other).await?)?;
                Ok(Standing { server, is_at_work })
            };
            let done = lookout.over(work(link, &lookout), ask).await?;
            *backend = None;
            let end = sqlx::raw_sql("deallocate all; rollback").execute(link);
            promptly(async { end.await.map(|_| done).map_err(explained) }).await
        })
    }
}

/// Preparing fails for more than one statement, which `COPY` would go on to run.
async fn prepare(link: &mut PgConnection, select: &str) -> Result<Vec<PgColumn>> {
    let prepared = link.prepare(AssertSqlSafe(select).into_sql_str()).await;
    Ok(prepared.map_err(explained)?.columns().to_vec())
}

/// With `row_security` off, a query fails if a policy would filter it, through any view.
///
/// `select` must have just been run, so that it is one statement and lacks no other right.
async fn row_security(link: &mut PgConnection, select: &str) -> Result<Option<Omission>> {
    const NOT_ALLOWED: &str = "42501";
    let probe = format!("savepoint probe; set local row_security = off; {select}");
    let omission = match sqlx::raw_sql(AssertSqlSafe(probe)).execute(&mut *link).await {
        Ok(_) => None,
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(NOT_ALLOWED) => {
            Some(Omission::RowSecurity { message: error.message().to_owned() })
        }
        Err(other) => return Err(explained(other)),
    };
    sqlx::raw_sql("rollback to probe").execute(link).await.map(|_| omission).map_err(explained)
}

impl Session for Postgres {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let select = subject.select_no_rows();
        self.read_only(call, async |link, _| {
            // The driver cannot prepare a statement that gives a type it has not heard of. It can
            // run one, but then shows its columns only with a row.
            let one_row = format!("from (select) one left join ({select}) t on true");
            prepare(link, &format!("select {one_row}")).await?;
            let row = sqlx::raw_sql(AssertSqlSafe(format!("select t.* {one_row}")));
            let row = row.fetch_one(&mut *link).await.map_err(explained)?;
            let columns = row.columns();
            let types = sqlx::query_as(types::LOOK_UP)
                .bind(Vec::from_iter(columns.iter().map(|it| it.type_info().oid())))
                .bind(Vec::from_iter(columns.iter().map(PgColumn::relation_id)))
                .bind(Vec::from_iter(columns.iter().map(PgColumn::relation_attribute_no)));
            let types: Vec<PgType> = types.fetch_all(&mut *link).await.map_err(explained)?;
            let described =
                columns.iter().zip(types).map(|(it, of)| of.column().named(it.name(), of.shown));
            let omissions = Vec::from_iter(row_security(link, &format!("select {one_row}")).await?);
            Ok(Description { columns: described.collect(), omissions })
        })
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        if let Some(catalog) = &schema.catalog {
            let is_this_one = KIND.dialect.equals("current_database()", catalog);
            let same =
                catalog::names(self, call, &format!("select ''::text where {is_this_one}"), 0)?;
            same.first().ok_or_else(no_such_schema)?;
        }
        self.read_only(call, async |link, _| {
            let names =
                sqlx::query_scalar(queries::TABLES).bind(&schema.schema).fetch_optional(link);
            names.await.map_err(explained)?.ok_or_else(no_such_schema)
        })
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        self.read_only(call, async |link, _| {
            let columns =
                sqlx::query_as(queries::COLUMNS).bind(&table.quoted).fetch_all(&mut *link);
            let columns: Vec<(String, String, String)> = columns.await.map_err(explained)?;
            let key = sqlx::query_scalar(queries::PRIMARY_KEY).bind(&table.quoted).fetch_all(link);
            let key = key.await.map_err(explained)?;
            Ok(catalog::definition(columns.into_iter().map(Into::into).collect(), Some(key), &[]))
        })
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        self.read_only(call, async |link, lookout| {
            let mut rows = copy::Rows::new(&prepare(link, select).await?)?;
            let copy = format!("copy ({select}\n) to stdout (format binary)");
            let mut messages = link.copy_out_raw(&copy).await.map_err(explained)?;
            while let Some(message) = messages.try_next().await.map_err(explained)? {
                lookout.heard();
                if rows.push(&message)? >= BATCH_BYTES {
                    each(rows.take())?;
                }
            }
            each(rows.take())
        })
    }

    fn enforced_key(&mut self, call: Call, table: &str) -> Result<Option<Vec<String>>> {
        self.read_only(call, async |link, _| {
            sqlx::query_scalar(queries::ENFORCED_KEY)
                .bind(table)
                .fetch_optional(link)
                .await
                .map_err(explained)
        })
    }

    fn is_alive(&mut self, call: Call) -> bool {
        answers(&mut self.link, call)
    }

    /// A backend notices a closed link only when it has something to send.
    fn abandon(&mut self, runtime: &Handle) {
        if let Some(backend) = self.backend
            && let Ok(mut other) = connect(&self.options, runtime)
        {
            let cancel =
                sqlx::raw_sql(AssertSqlSafe(format!("select pg_cancel_backend({backend})")));
            let _ = runtime
                .block_on(promptly(async { cancel.execute(&mut other).await.map_err(explained) }));
        }
    }
}
