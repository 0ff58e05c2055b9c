//! MySQL and MariaDB, read as text in a read-only transaction.

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, BinaryBuilder};
use arrow_schema::DataType;
use diffgate_engine::{Definition, Type, as_recovered};
use diffgate_support::Result;
use futures_util::TryStreamExt;
use sqlx::mysql::{
    MySql, MySqlColumn, MySqlConnectOptions, MySqlConnection, MySqlRow, MySqlTypeInfo,
};
use sqlx::{
    AssertSqlSafe, Column as _, ConnectOptions, Executor, Row, SqlSafeStr, Statement, TypeInfo,
};
use tokio::runtime::Handle;

use super::{Configured, Kind};
use crate::catalog::{self, SchemaName, TableName};
use crate::checksums;
use crate::column::*;
use crate::protocols::silence::{Lookout, Standing};
use crate::protocols::sqlx::{answers, connect, explained};
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{ALIAS, Dialect, Pays, Reuse, STANDARD, Subject};
use diffgate_models::Syntax;

const DIALECT: Dialect = Dialect {
    lexer: &sqlparser::dialect::MySqlDialect {},
    syntax: Syntax::LIKE_MYSQL,
    quote: '`',
    bytes: "cast({} as binary)",
    double_literal: "{}",
    timestamp_literals: ["timestamp '{}'"; 2],
    as_bigint: "cast({} as signed)",
    nulls_last: "{} is null, {}",
    random: Some("rand()"),
    reuse: Reuse::UnlessQueried,
    // Its window functions take twenty times the CPU of sending the rows.
    pushdown_pays: Pays::Never,
    recipe: Some(&checksums::MYSQL),
    ..STANDARD
};

pub(super) const KIND: Kind =
    Kind { name: "mysql", dialect: &DIALECT, configure: |settings, _| configure(settings) };

/// Other modes change what quotes mean, pad CHAR or drop zero dates. A server may limit every
/// `select`, and would say nothing of the rows that it left out.
const SET_UP: &str = "set sql_mode = 'ALLOW_INVALID_DATES', sql_select_limit = 18446744073709551615, \
    sql_auto_is_null = 0; set session transaction read only; select connection_id(), \
    concat(@@hostname, ':', @@port)";

/// Of the session `?`, with the server as above.
const STANDING: &str = "select concat(@@hostname, ':', @@port), count(*) \
    from information_schema.processlist where id = ? and command <> 'Sleep' \
    and coalesce(state, '') not in ('Writing to net', 'Sending to client')";

/// A sort looks at only the start of a long value.
const DIGEST: &str = "unhex(sha2({}, 256))";
const AS_TEXT: &str = "convert({} using utf8mb4)";

fn configure(settings: &mut Settings) -> Configured {
    let parameters = ["sslmode", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket"];
    let url = settings.database_url(&["mysql", "mariadb"])?;
    // The driver would skip a parameter that it does not know, such as a misspelled `sslmode`.
    if url.query_pairs().any(|(name, _)| !parameters.contains(&&*name)) {
        return Err(format!("`url` can have only the parameters {}", parameters.join(", ")));
    }
    let options = MySqlConnectOptions::from_url(&url).map_err(|error| format!("`url`: {error}"))?;
    Ok(Box::new(options.statement_cache_capacity(0).disable_statement_logging()))
}

impl Connector for MySqlConnectOptions {
    fn connect(&self, runtime: &Handle) -> Result<Box<dyn Session>> {
        let mut link = connect(self, runtime)?;
        let (id, server) = runtime.block_on(promptly(async {
            let row = sqlx::raw_sql(SET_UP).fetch_one(&mut link).await;
            row.and_then(|row| Ok((row.try_get_unchecked(0)?, row.try_get_unchecked(1)?)))
                .map_err(explained)
        }))?;
        Ok(Box::new(MySqlSession { link, options: self.clone(), id, server }))
    }
}

struct MySqlSession {
    link: MySqlConnection,
    options: MySqlConnectOptions,
    id: u64,
    server: String,
}

impl MySqlSession {
    /// Does `work`, unless its link is lost.
    fn watched<T>(
        &mut self,
        call: Call,
        work: impl AsyncFnOnce(&mut MySqlSession, &Lookout<MySqlConnectOptions>) -> Result<T>,
    ) -> Result<T> {
        let (options, id, server) = (self.options.clone(), self.id, self.server.clone());
        let ask = async |other: &mut MySqlConnection| {
            let row = sqlx::query(STANDING).bind(id).fetch_one(other).await?;
            Ok(Standing {
                server: row.try_get_unchecked(0)?,
                is_at_work: row.try_get::<i64, _>(1)? > 0,
            })
        };
        let lookout = Lookout::new(&options, &server);
        call.wait(lookout.over(work(self, &lookout), ask))
    }

    /// Preparing fails for more than one statement, which a plain query would go on to run.
    async fn prepare(&mut self, select: &str) -> Result<Vec<MySqlColumn>> {
        let prepared = self.link.prepare(AssertSqlSafe(select).into_sql_str()).await;
        Ok(prepared.map_err(explained)?.columns().to_vec())
    }

    /// Those that `select *` leaves out, in quotes. A query has only the columns that it selects.
    async fn invisible_columns(&mut self, subject: &Subject) -> Result<Vec<String>> {
        let Some(table) = subject.table_name().filter(|_| subject.only.is_none()) else {
            return Ok(Vec::new());
        };
        let show = format!("show columns from {table} where extra like '%invisible%'");
        let rows = sqlx::raw_sql(AssertSqlSafe(show)).fetch_all(&mut self.link).await;
        let name = |row: &MySqlRow| row.try_get_unchecked(0).map(|name| DIALECT.quoted(name));
        rows.and_then(|rows| rows.iter().map(name).collect()).map_err(explained)
    }

    /// The driver keeps a decimal's scale to itself, but a zero of the same type shows it.
    async fn scales(&mut self, select: &str, decimals: &[&str]) -> Result<Vec<usize>> {
        if decimals.is_empty() {
            return Ok(Vec::new());
        }
        let zero = |name: &&str| format!("coalesce({ALIAS}.{}, 0)", DIALECT.quoted(name));
        let zeros = Vec::from_iter(decimals.iter().map(zero)).join(", ");
        let probe =
            format!("select {zeros} from (select 1) one left join ({select}) {ALIAS} on true");
        self.prepare(&probe).await?;
        let row = sqlx::raw_sql(AssertSqlSafe(probe))
            .fetch_one(&mut self.link)
            .await
            .map_err(explained)?;
        let scale = |zero: &str| zero.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        (0..decimals.len())
            .map(|at| row.try_get_unchecked(at).map(scale).map_err(explained))
            .collect()
    }
}

impl Session for MySqlSession {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        self.watched(call, async |session, _| {
            let mut select = subject.select_no_rows();
            let mut columns = session.prepare(&select).await?;
            let (shown, invisible) = (columns.len(), session.invisible_columns(subject).await?);
            if !invisible.is_empty() {
                // They come last, so that the others keep their positions.
                select = subject.select_no_rows_of(&format!("*, {}", invisible.join(", ")));
                columns = session.prepare(&select).await?;
            }
            let is_decimal = |it: &&MySqlColumn| it.type_info().name() == "DECIMAL";
            let decimals = Vec::from_iter(columns.iter().filter(is_decimal).map(|it| it.name()));
            let mut scales = session.scales(&select, &decimals).await?.into_iter();
            let described = columns.iter().map(|it| {
                let native = it.type_info().name().to_lowercase();
                match is_decimal(&it).then(|| scales.next()).flatten() {
                    Some(0) => {
                        Column::plain(written(Type::Integer), "integer").named(it.name(), native)
                    }
                    Some(scale) => {
                        let native = format!("decimal({scale})");
                        Column::plain(written(Type::Decimal), &native).named(it.name(), native)
                    }
                    None => column(it.type_info()).named(it.name(), native),
                }
            });
            let flagged = described.enumerate().map(|(at, column)| match at < shown {
                true => column,
                false => Column { field: as_recovered(column.field), ..column },
            });
            Ok(Description { columns: flagged.collect(), omissions: Vec::new() })
        })
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        let list = format!(
            "show full tables {} where table_type <> 'SEQUENCE'",
            schema.after("from", &DIALECT)
        );
        catalog::names(self, call, &list, 0)
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        let whole_seconds =
            [("datetime", "datetime(0)"), ("timestamp", "timestamp(0)"), ("time", "time(0)")];
        let mut columns =
            catalog::texts(self, call, &format!("show columns from {}", table.quoted), [0, 1, 2])?;
        // A view's NOT NULL is only inferred, and no other database's view has one.
        let (schema, name) = (
            table.within.is("table_schema", "database()", &DIALECT),
            DIALECT.equals("table_name", &table.name),
        );
        let view =
            format!("select table_name from information_schema.views where {schema} and {name}");
        if !catalog::names(self, call, &view, 0)?.is_empty() {
            columns.iter_mut().for_each(|[.., nullable]| *nullable = "YES".into());
        }
        let key = self.enforced_key(call, &table.quoted)?.unwrap_or_default();
        Ok(catalog::definition(columns, Some(key), &whole_seconds))
    }

    /// `show columns` would also pass a unique index off as the key.
    fn enforced_key(&mut self, call: Call, table: &str) -> Result<Option<Vec<String>>> {
        let key = catalog::names(
            self,
            call,
            &format!("show keys from {table} where key_name = 'PRIMARY'"),
            4,
        )?;
        Ok(Some(key).filter(|key| !key.is_empty()))
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        self.watched(call, async |session, lookout| {
            let width = session.prepare(select).await?.len();
            let mut columns =
                Vec::from_iter((0..width).map(|_| BinaryBuilder::with_capacity(0, 0)));
            let take = |columns: &mut [BinaryBuilder]| -> Vec<ArrayRef> {
                columns.iter_mut().map(ArrayBuilder::finish).collect()
            };
            let (mut rows, mut bytes) =
                (sqlx::raw_sql(AssertSqlSafe(select)).fetch(&mut session.link), 0);
            while let Some(row) = rows.try_next().await.map_err(explained)? {
                lookout.heard();
                for (at, column) in columns.iter_mut().enumerate() {
                    let cell: Option<&[u8]> = row.try_get_unchecked(at).map_err(explained)?;
                    bytes += 8 + cell.map_or(0, <[u8]>::len);
                    column.append_option(cell);
                }
                if bytes >= BATCH_BYTES {
                    each(take(&mut columns))?;
                    bytes = 0;
                }
            }
            each(take(&mut columns))
        })
    }

    fn is_alive(&mut self, call: Call) -> bool {
        answers(&mut self.link, call)
    }

    fn abandon(&mut self, runtime: &Handle) {
        if let Ok(mut other) = connect(&self.options, runtime) {
            let kill = sqlx::raw_sql(AssertSqlSafe(format!("kill {}", self.id)));
            let _ = runtime
                .block_on(promptly(async { kill.execute(&mut other).await.map_err(explained) }));
        }
    }
}

fn column(of_type: &MySqlTypeInfo) -> Column {
    let integer = |data_type| Column::plain(of(data_type), "integer");
    let by_arithmetic = |column: Column, family, sql| column.read_as(sql).identified(family, sql);
    // A union would pad two columns' fractions alike, and `is null` can find a zero date.
    let temporal =
        |kind: Type| Column::plain(written(kind), kind.name()).read_as("cast({} as char)");
    let dated = |kind| temporal(kind).in_order_if("dayofyear({}) is not null");
    match of_type.name() {
        // TINYINT(1) can hold 2.
        "BOOLEAN" => Column::plain(written(Type::Boolean), "integer"),
        "BIGINT UNSIGNED" => integer(DataType::UInt64),
        "YEAR" => by_arithmetic(integer(DataType::Int64), "integer", "({} + 0)"),
        "BIT" => by_arithmetic(integer(DataType::UInt64), "integer", "cast({} as unsigned)"),
        name if name.contains("INT") => integer(DataType::Int64),
        // As it is, a FLOAT is sent with six digits.
        "FLOAT" => by_arithmetic(Column::new(of(DataType::Float32)), "float", "({} + 0e0)"),
        "DOUBLE" => by_arithmetic(Column::new(of(DataType::Float64)), "double", "({} + 0e0)"),
        "DATE" => dated(Type::Date),
        "DATETIME" => dated(Type::Timestamp),
        "TIMESTAMP" => dated(Type::Timestamptz),
        "TIME" => temporal(Type::Time),
        "JSON" => Column::json(AS_TEXT, DIGEST),
        "NULL" => Column::new(of(DataType::Null)),
        "ENUM" | "SET" => Column::text(AS_TEXT, DIGEST),
        _ if <str as sqlx::Type<MySql>>::compatible(of_type) => {
            Column::text(AS_TEXT, DIGEST).plain_text()
        }
        name if name.contains("BINARY") || name.contains("BLOB") => {
            Column::new(of(DataType::Binary))
                .read_as("cast({} as binary)")
                .identified("binary", DIGEST)
        }
        _ => Column::text("convert(hex({}) using utf8mb4)", DIGEST).unknown(),
    }
}
