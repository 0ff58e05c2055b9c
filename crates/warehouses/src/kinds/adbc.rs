//! Any ADBC driver. Its SQL is not known, so it is sent only plain selects, and its Arrow is believed.

use adbc_core::options::{ObjectDepth, OptionConnection};
use adbc_core::{Connection, Optionable, Statement};
use adbc_driver_manager::ManagedConnection;
use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatchReader, StructArray};
use arrow_schema::{DataType, Field, FieldRef};
use diffgate_engine::Definition;
use diffgate_support::{ErrorKind, Result};
use reqwest::Url;
use tokio::runtime::Handle;

use super::{Configured, Kind};
use crate::catalog::{SchemaName, TableName};
use crate::column::Column;
use crate::protocols::adbc::{self, Library, explained};
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, Lead, Pays, Reuse, STANDARD, Subject};
use diffgate_models::Syntax;

pub(super) const KIND: Kind =
    Kind { name: "adbc", dialect: &DOUBLE_QUOTES, configure: |settings, _| configure(settings) };

/// SQL Server and Oracle have no `limit` and no `false`, and the first has no `with` in a subquery.
const DOUBLE_QUOTES: Dialect = Dialect {
    is_known: false,
    no_rows: "where 1 = 0",
    with_must_lead: Lead::Any,
    pushdown_pays: Pays::Never,
    // It may hold a file open, or a lock that a query has taken.
    reuse: Reuse::Never,
    ..STANDARD
};

const BACKTICKS: Dialect = Dialect {
    lexer: &sqlparser::dialect::MySqlDialect {},
    syntax: Syntax::LIKE_MYSQL,
    quote: '`',
    not_in_names: "\\",
    ..DOUBLE_QUOTES
};

/// An option whose name holds one of these is cut from every message.
const SECRET_WORDS: [&str; 6] = ["pass", "secret", "token", "key", "authorization", "uri"];

struct AnyDriver {
    library: Library,
    options: Vec<(String, String)>,
    dialect: &'static Dialect,
}

fn configure(settings: &mut Settings) -> Configured {
    let library = Library::new(
        settings.require("driver")?,
        settings.take("entrypoint"),
        "Get it from its maker",
    );
    let dialect = match settings.take("quote").as_deref() {
        None | Some("\"") => &DOUBLE_QUOTES,
        Some("`") => &BACKTICKS,
        Some(_) => return Err("`quote` must be a double quote or a backtick".into()),
    };
    let options = Vec::from_iter(settings.table("options")?);
    for (name, value) in &options {
        if SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word)) {
            settings.keep_secret(value);
        }
        if let Some(password) = Url::parse(value).ok().as_ref().and_then(Url::password) {
            settings.keep_secret(password);
        }
        settings.files.extend(std::path::Path::new(value).is_file().then(|| value.clone()));
    }
    Ok(Box::new(AnyDriver { library, options, dialect }))
}

impl Connector for AnyDriver {
    fn connect(&self, _: &Handle) -> Result<Box<dyn Session>> {
        let mut link =
            self.library.connect(self.options.iter().map(|(name, value)| (&**name, &**value)))?;
        // Few drivers have this option. The role is what keeps the others from writing.
        let _ = link.set_option(OptionConnection::ReadOnly, "true".into());
        Ok(Box::new(AnySession(link)))
    }

    fn dialect(&self) -> Option<&'static Dialect> {
        Some(self.dialect)
    }
}

struct AnySession(ManagedConnection);

impl Session for AnySession {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let schema =
            adbc::with_statement(&mut self.0, call, &subject.select_no_rows(), |statement| {
                Ok(statement.execute().map_err(explained)?.schema())
            })?;
        let column = |field: &FieldRef| {
            let mut held = Field::clone(field).with_nullable(true);
            if let DataType::Dictionary(_, values) = field.data_type() {
                held.set_data_type(DataType::clone(values));
            }
            Column::new(held).named(field.name(), field.data_type().to_string())
        };
        Ok(Description {
            columns: schema.fields().iter().map(column).collect(),
            omissions: Vec::new(),
        })
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        adbc::with_statement(&mut self.0, call, select, |statement| {
            adbc::stream(statement.execute().map_err(explained)?, each, failed)
        })
    }

    /// Some databases have no `select` without a table, and some drivers no catalog.
    fn check(&mut self, call: Call) -> Result<()> {
        let asked = self.fetch(call, "select 1 as one", &mut |_| Ok(()));
        asked.or_else(|error| {
            self.fetch(call, "select 1 as one from dual", &mut |_| Ok(())).map_err(|_| error)
        })
    }

    fn tables(
        &mut self,
        _: Call,
        SchemaName { catalog, schema }: &SchemaName,
    ) -> Result<Vec<String>> {
        let schema = schema.as_deref().ok_or_else(|| {
            ErrorKind::InvalidRequest
                .error("an `adbc` connection has no schema of its own. Name one in `schema`")
        })?;
        let objects = self.0.get_objects(
            ObjectDepth::Tables,
            catalog.as_deref(),
            Some(schema),
            None,
            None,
            None,
        );
        let mut found = Vec::new();
        for batch in objects.map_err(explained)? {
            let catalogs = StructArray::from(batch.map_err(failed)?);
            for schemas in lists(&catalogs, "catalog_db_schemas") {
                // The driver took the name as a pattern.
                let named = texts(&schemas, "db_schema_name")
                    .into_iter()
                    .zip(lists(&schemas, "db_schema_tables"));
                found.extend(
                    named
                        .filter(|(name, _)| name == schema)
                        .map(|(_, it)| texts(&it, "table_name")),
                );
            }
        }
        match (found.pop(), found.is_empty()) {
            (Some(tables), true) => Ok(tables),
            (None, _) => Err(no_such_schema()),
            _ => Err(ErrorKind::InvalidRequest
                .error("several catalogs have such a schema. Name it as CATALOG.SCHEMA")),
        }
    }

    fn definition(&mut self, _: Call, _: &TableName) -> Result<Option<Definition>> {
        Ok(None)
    }
}

/// Each row's list of structs under a field. A NULL is an empty one.
fn lists(rows: &StructArray, field: &str) -> Vec<StructArray> {
    let Some(lists) = rows.column_by_name(field).and_then(|it| it.as_list_opt::<i32>()) else {
        return Vec::new();
    };
    (0..lists.len()).filter_map(|row| lists.value(row).as_struct_opt().cloned()).collect()
}

fn texts(rows: &StructArray, field: &str) -> Vec<String> {
    let texts = rows.column_by_name(field).and_then(|it| it.as_string_opt::<i32>());
    texts.into_iter().flatten().map(|text| text.unwrap_or_default().to_owned()).collect()
}
