//! Snowflake, through its ADBC driver, which pages, retries, renews its session and cancels.

mod login;
mod types;

use std::io::Write;
use std::path::{Path, PathBuf};

use adbc_core::options::OptionStatement;
use adbc_core::{Optionable, Statement};
use adbc_driver_manager::ManagedConnection;
use arrow_array::RecordBatchReader;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_schema::DataType;
use diffgate_engine::Definition;
use diffgate_support::{Error, ErrorKind, Result};
use tokio::runtime::Handle;

use self::login::{Login, PREFIX};
use super::{Configured, Kind};
use crate::catalog::{self, SchemaName, TableName};
use crate::column::of;
use crate::protocols::adbc::{self, Library};
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, STANDARD, Subject};
use crate::{checksums, conform};
use diffgate_models::Syntax;
use diffgate_support::no_room;

pub(super) const KIND: Kind = Kind {
    name: "snowflake",
    dialect: &Dialect {
        lexer: &sqlparser::dialect::SnowflakeDialect {},
        syntax: Syntax { fold: Some(str::to_uppercase), ..Syntax::LIKE_SNOWFLAKE },
        fold: str::to_ascii_uppercase,
        bytes: types::BYTES,
        recipe: Some(&checksums::SNOWFLAKE),
        bytes_literal: "to_binary('{}', 'HEX')",
        timestamp_literals: ["cast('{}' as timestamp_ntz)", "cast('{}+00:00' as timestamp_tz)"],
        random: Some("uniform(0, 999999999, random()) / 1e9"),
        ..STANDARD
    },
    configure,
};

/// Unless this variable is `true` as the process starts, the driver calls the clouds' metadata
/// addresses to find out where it runs. It does not see one that is set later.
pub const SNOWFLAKE_SWITCH: &str = "SNOWFLAKE_DISABLE_PLATFORM_DETECTION";

const COUNT_THE_LAST_RESULT: &str = "select count(*) from table(result_scan(last_query_id()))";

/// `TO_JSON` prints what lies inside a VARIANT by these formats, which by default stop at the
/// millisecond. An account may also have set its own.
const SESSION_PARAMETERS: [(&str, &str); 12] = [
    ("timezone", "UTC"),
    ("rows_per_resultset", "0"),
    ("client_result_chunk_size", "48"),
    ("binary_output_format", "HEX"),
    ("geography_output_format", "GeoJSON"),
    ("geometry_output_format", "GeoJSON"),
    ("date_output_format", "YYYY-MM-DD"),
    ("time_output_format", "HH24:MI:SS.FF9"),
    ("timestamp_ntz_output_format", "YYYY-MM-DD HH24:MI:SS.FF9"),
    ("timestamp_ltz_output_format", WITH_A_ZONE),
    ("timestamp_tz_output_format", WITH_A_ZONE),
    ("timestamp_output_format", WITH_A_ZONE),
];
const WITH_A_ZONE: &str = "YYYY-MM-DD HH24:MI:SS.FF9 TZHTZM";

struct Snowflake {
    library: Library,
    options: Vec<(String, String)>,
    login: Login,
    spill_dir: PathBuf,
}

fn configure(settings: &mut Settings, spill_dir: &Path) -> Configured {
    let library = Library::new(
        settings.take("driver").unwrap_or("snowflake".into()),
        None,
        "Install it with `pip install dbc` and `dbc install snowflake`",
    );
    let mut options = vec![("username".to_owned(), settings.require("user")?)];
    let mut own = vec![("account", Some(settings.require("account")?))];
    for (option, setting) in
        [("db", "database"), ("schema", "schema"), ("warehouse", "warehouse"), ("role", "role")]
    {
        own.push((option, settings.take(setting)));
    }
    if let Some(url) = settings.endpoint()? {
        own.push(("uri.protocol", Some(url.scheme().to_owned())));
        own.push(("uri.host", url.host_str().map(str::to_owned)));
        own.push(("uri.port", url.port_or_known_default().map(|port| port.to_string())));
    }
    let (login, patience) =
        (Login::new(settings)?, format!("{}s", settings.patience()?.as_secs().max(1)));
    let fixed = [
        ("client_option.app_name", "diffgate"),
        ("client_option.disable_telemetry", "true"),
        ("client_option.use_high_precision", "true"),
        ("client_option.login_timeout", "15s"),
        ("client_option.request_timeout", &patience),
    ];
    own.extend(fixed.map(|(name, value)| (name, Some(value.into()))));
    options.extend(own.into_iter().filter_map(|(name, it)| Some((format!("{PREFIX}{name}"), it?))));
    // Any other option is a parameter of the session.
    options.extend(SESSION_PARAMETERS.map(|(name, value)| (name.into(), value.into())));
    Ok(Box::new(Snowflake { library, options, login, spill_dir: spill_dir.to_owned() }))
}

impl Connector for Snowflake {
    fn connect(&self, runtime: &Handle) -> Result<Box<dyn Session>> {
        if !std::env::var(SNOWFLAKE_SWITCH).is_ok_and(|it| it == "true") {
            let detail =
                format_args!("start diffgate with {SNOWFLAKE_SWITCH}=true in its environment");
            return Err(ErrorKind::SourceUnreadable.error(detail));
        }
        // The driver would log each error, with the cells that it quotes. Only a file can stop that.
        let folder = tempfile::tempdir_in(&self.spill_dir).map_err(no_room)?;
        let mut quiet = tempfile::NamedTempFile::new_in(&folder).map_err(no_room)?;
        let log_path = folder.path().to_string_lossy();
        let logging = serde_json::json!({"common": {"log_level": "OFF", "log_path": log_path}});
        quiet.write_all(logging.to_string().as_bytes()).map_err(no_room)?;
        let quiet = quiet.path().to_string_lossy();
        let token = self.login.token(runtime)?;
        let options = (self.options.iter().chain(&self.login.options))
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain([("adbc.snowflake.sql.client_option.config_file", &*quiet)])
            .chain(
                token
                    .as_deref()
                    .map(|token| ("adbc.snowflake.sql.client_option.auth_token", token)),
            );
        let link = self.library.connect(options).map_err(|error| {
            token.iter().fold(by_its_words(error), |error, token| error.without_secret(token))
        })?;
        Ok(Box::new(SnowflakeSession(link)))
    }
}

struct SnowflakeSession(ManagedConnection);

impl SnowflakeSession {
    /// A geography is described as an object. Unlike one, it cannot be made a variant.
    fn are_objects(&mut self, call: Call, subject: &Subject, names: &[&String]) -> Result<bool> {
        let variants =
            names.iter().map(|name| format!("to_variant({})", KIND.dialect.quoted(name)));
        let select = subject.select_no_rows_of(&Vec::from_iter(variants).join(", "));
        match self.stream(call, &select, &mut |_| Ok(())) {
            Err(error) if error.kind == ErrorKind::SourceUnreadable => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn stream(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        adbc::with_statement(&mut self.0, call, select, |statement| {
            // By default it reads ahead by ten chunks, of up to a hundred batches each.
            for (name, most) in
                [("adbc.snowflake.rpc.prefetch_concurrency", 2), ("adbc.rpc.result_queue_size", 4)]
            {
                statement
                    .set_option(OptionStatement::from(name), most.into())
                    .map_err(explained)?;
            }
            let rows = statement.execute().map_err(explained)?;
            adbc::stream(rows, each, |message| unavailable(unsigned(&message)))
        })
    }
}

impl Session for SnowflakeSession {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let schema = adbc::with_statement(&mut self.0, call, &subject.select_no_rows(), |it| {
            Ok(it.execute().map_err(explained)?.schema())
        })?;
        let objects = schema.fields().iter().filter(|it| types::native(it) == "object");
        let objects = Vec::from_iter(objects.map(|field| field.name()));
        let has_a_geography = !objects.is_empty() && !self.are_objects(call, subject, &objects)?;
        let mut columns = Vec::new();
        for field in schema.fields() {
            let mut native = types::native(field);
            if has_a_geography
                && native == "object"
                && !self.are_objects(call, subject, &[field.name()])?
            {
                native = "geography".into();
            }
            columns.push(types::column(&native, field).named(field.name(), native));
        }
        Ok(Description { columns, omissions: Vec::new() })
    }

    /// The driver can take a download that broke off for the end of the rows.
    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        let (mut sent, mut promised) = (0, None);
        self.stream(call, select, &mut |arrays| {
            sent += arrays.first().map_or(0, |array| array.len() as u64);
            each(arrays)
        })?;
        self.stream(call, COUNT_THE_LAST_RESULT, &mut |arrays| {
            let counts = conform::all(&arrays, &[of(DataType::UInt64).into()])?;
            promised = promised.or(counts[0].as_primitive::<UInt64Type>().iter().flatten().next());
            Ok(())
        })?;
        check_count(sent, promised)
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        catalog::tables_of_a_join(catalog::names(
            self,
            call,
            &schema.join_to_tables(KIND.dialect),
            0,
        )?)
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        let columns =
            catalog::texts(self, call, &format!("describe table {}", table.quoted), [0, 1, 3])?;
        let key =
            catalog::names(self, call, &format!("show primary keys in table {}", table.quoted), 4)?;
        // A column that is given no length has the greatest.
        let respellings =
            [("float", "double"), ("varchar(16777216)", "text"), ("binary(8388608)", "blob")];
        Ok(catalog::definition(columns, Some(key), &respellings))
    }

    fn is_alive(&mut self, call: Call) -> bool {
        self.stream(call, "select 1", &mut |_| Ok(())).is_ok()
    }
}

fn explained(mut error: adbc_core::error::Error) -> Error {
    error.message = unsigned(&error.message);
    by_its_words(adbc::explained(error))
}

/// A chunk's address is signed.
fn unsigned(message: &str) -> String {
    let unsigned = |word| match str::split_once(word, '?') {
        Some((address, _)) if address.contains("://") => address,
        _ => word,
    };
    Vec::from_iter(message.split(' ').map(unsigned)).join(" ")
}

/// The driver gives most failures one status.
fn by_its_words(error: Error) -> Error {
    const OF_THE_NETWORK: [&str; 6] =
        ["dial tcp", "timeout after", "connection reset", "EOF", "deadline exceeded", "HTTP: 5"];
    let (detail, is_unsorted) = (error.foreign_text(), error.kind == ErrorKind::SourceUnreadable);
    if detail.contains("390") && detail.contains("(08004)") {
        unauthorized(detail)
    } else if is_unsorted && detail.contains("(02000)") {
        not_found(detail)
    } else if is_unsorted && OF_THE_NETWORK.iter().any(|words| detail.contains(words)) {
        unavailable(detail)
    } else {
        error
    }
}
