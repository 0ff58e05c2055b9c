//! A DuckDB file, opened read-only and shut off from all other files.

use std::path::{Path, PathBuf};

use adbc_core::Statement;
use adbc_driver_manager::ManagedConnection;
use arrow_array::RecordBatchReader;
use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use diffgate_engine::{Definition, Type};
use diffgate_support::{Error, ErrorKind, Result, Watch};
use tempfile::TempDir;
use tokio::runtime::Handle;

use super::{Configured, Kind};
use crate::catalog::{self, SchemaName, TableName};
use crate::checksums;
use crate::column::*;
use crate::protocols::adbc::{self, Library, explained};
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, Reuse, STANDARD, Subject};
use diffgate_support::no_room;

pub(super) const KIND: Kind = Kind {
    name: "duckdb",
    dialect: &Dialect {
        lexer: &sqlparser::dialect::DuckDbDialect {},
        bytes: BYTES,
        bytes_literal: "unhex('{}')",
        // While it is open, no one can write to the file.
        reuse: Reuse::Never,
        recipe: Some(&checksums::DUCKDB),
        ..STANDARD
    },
    configure,
};

const BYTES: &str = "encode({})";
const AS_TEXT: &str = "cast({} as varchar)";

struct DuckDb {
    library: Library,
    path: String,
    memory_limit: String,
    spill_dir: PathBuf,
}

fn configure(settings: &mut Settings, spill_dir: &Path) -> Configured {
    let library = Library::new(
        settings.take("driver").unwrap_or("duckdb".into()),
        Some("duckdb_adbc_init".into()),
        "Get libduckdb from https://duckdb.org/install or from conda-forge",
    );
    let (path, memory_limit) = (
        settings.file("path").ok_or("`path` is missing")?,
        settings.take("memory_limit").unwrap_or("1GiB".into()),
    );
    Ok(Box::new(DuckDb { library, path, memory_limit, spill_dir: spill_dir.to_owned() }))
}

impl Connector for DuckDb {
    fn connect(&self, runtime: &Handle) -> Result<Box<dyn Session>> {
        // Queries can read what is in this folder, so it is theirs alone.
        let spill = tempfile::Builder::new()
            .prefix("duckdb")
            .tempdir_in(&self.spill_dir)
            .map_err(no_room)?;
        let link = self.library.connect([
            ("path", &*self.path),
            ("access_mode", "read_only"),
            ("memory_limit", &self.memory_limit),
            ("temp_directory", &spill.path().to_string_lossy()),
            ("autoinstall_known_extensions", "false"),
            ("autoload_known_extensions", "false"),
            ("enable_external_access", "false"),
            // Marks the types that Arrow lacks, instead of rounding them to its own.
            ("arrow_lossless_conversion", "true"),
        ]);
        let mut session = DuckDbSession { link: link.map_err(by_its_words)?, _spill: spill };
        let mut set =
            |sql| session.fetch(Call { runtime, watch: &Watch::default() }, sql, &mut |_| Ok(()));
        // A build without ICU has no such setting, and no zone but UTC.
        let _ = set("set timezone = 'UTC'");
        set("set lock_configuration = true")?;
        Ok(Box::new(session))
    }
}

struct DuckDbSession {
    link: ManagedConnection,
    _spill: TempDir,
}

impl Session for DuckDbSession {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let schema =
            adbc::with_statement(&mut self.link, call, &subject.select_no_rows(), |statement| {
                Ok(statement.execute().map_err(explained)?.schema())
            });
        let described = |field: &FieldRef| column(field).named(field.name(), native(field));
        let columns = schema.map_err(by_its_words)?.fields().iter().map(described).collect();
        Ok(Description { columns, omissions: Vec::new() })
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        let is = |column: &str, name: &Option<String>, own: &str| match name {
            Some(name) => KIND.dialect.equals(&format!("lower({column})"), &name.to_lowercase()),
            None => format!("{column} = {own}"),
        };
        let select = format!(
            "select table_name from information_schema.schemata
             left join information_schema.tables on table_catalog = catalog_name and table_schema = schema_name
             where {} and {}",
            is("catalog_name", &schema.catalog, "current_database()"),
            is("schema_name", &schema.schema, "current_schema()"),
        );
        catalog::tables_of_a_join(catalog::names(self, call, &select, 0)?)
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        let describe = format!("describe {}", table.quoted);
        let columns = catalog::texts(self, call, &describe, [0, 1, 2, 3])?;
        let key = columns
            .iter()
            .filter(|[.., key]| key == "PRI")
            .map(|[name, ..]| name.clone())
            .collect();
        let columns = columns.into_iter().map(|[name, of, nullable, _]| [name, of, nullable]);
        let respellings = [
            ("timestamp_s", "timestamp(0)"),
            ("timestamp_ms", "timestamp(3)"),
            ("timestamp_ns", "timestamp(9)"),
        ];
        Ok(catalog::definition(columns.collect(), Some(key), &respellings))
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        adbc::with_statement(&mut self.link, call, select, |statement| {
            let rows = statement.execute().map_err(explained).map_err(by_its_words)?;
            adbc::stream(rows, each, |message| by_its_words(failed(message)))
        })
        .map_err(by_its_words)
    }
}

/// The driver gives every failure one status.
fn by_its_words(error: Error) -> Error {
    let says =
        |words| error.kind == ErrorKind::SourceUnreadable && error.foreign_text().contains(words);
    if says("Could not set lock") {
        unavailable("another process has the file open for writing")
    } else if says("database does not exist")
        || says("Catalog") && says("does not exist") && !says("Function")
    {
        not_found(error.foreign_text())
    } else if says("Out of Memory") {
        ErrorKind::ResourceExhausted.error("DuckDB ran out of memory. Raise its `memory_limit`")
    } else {
        error
    }
}

fn column(field: &Field) -> Column {
    let Some(held) = held(field) else {
        return match native(field).as_str() {
            "hugeint" | "uhugeint" | "bignum" => {
                Column::plain(written(Type::Integer), native(field)).read_as(AS_TEXT)
            }
            _ => Column::text(AS_TEXT, BYTES).unknown(),
        };
    };
    let column = Column::new(held.clone());
    let by_its_text = crate::sql::fill(BYTES, AS_TEXT);
    match column.kind() {
        Type::Text if field.data_type() == &DataType::Utf8 => {
            Column::text("{}", BYTES).plain_text()
        }
        Type::Text => Column::text(AS_TEXT, BYTES),
        Type::Json => Column::json(AS_TEXT, BYTES),
        Type::Integer | Type::Decimal => column.identified(number_family(&held), "{}"),
        Type::Float => column.identified(native(field), "{}").in_order_if("not isnan({})"),
        // `=` takes a month for 30 days, and Arrow's interval holds only 292 years of hours.
        Type::Interval => column.read_as(AS_TEXT).identified("interval", &by_its_text),
        Type::List | Type::Struct | Type::Map => column.spelled(native(field), &by_its_text),
        _ => column.identified(native(field), "{}"),
    }
}

/// What its cells become, if the engine has a type for them at every depth.
fn held(field: &Field) -> Option<Field> {
    use DataType::*;
    let held = match (field.extension_type_name(), field.data_type()) {
        (Some("arrow.bool8"), _) => of(Boolean),
        (Some("arrow.json"), _) => json(),
        (Some("arrow.uuid"), _) => uuid(),
        (Some(_), _) | (_, Union(..)) => return None,
        (_, Dictionary(..)) => of(Utf8),
        (_, Interval(_)) => written(Type::Interval),
        (_, Timestamp(TimeUnit::Microsecond, zone)) => timestamp(zone.is_some()),
        (_, List(item) | FixedSizeList(item, _)) => list(held(item)?),
        (_, Struct(fields)) => {
            record(fields.iter().map(|it| held(it)).collect::<Option<Vec<_>>>()?)
        }
        (_, Map(entries, _)) => match entries.data_type() {
            Struct(entry) => map(held(entry.first()?)?, held(entry.last()?)?),
            _ => return None,
        },
        (_, other) => of(other.clone()),
    };
    Some(held.with_name(field.name()))
}

/// DuckDB's own name where Arrow has no such type, and else Arrow's.
fn native(field: &Field) -> String {
    let marked = field.extension_type_metadata().and_then(|it| serde_json::from_str(it).ok());
    let own = marked.and_then(|it: serde_json::Value| Some(it["type_name"].as_str()?.to_owned()));
    let arrows =
        || field.extension_type_name().map_or(field.data_type().to_string(), str::to_owned);
    own.unwrap_or_else(arrows)
}
