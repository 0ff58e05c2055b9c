//! What a warehouse says of itself: which tables a schema has, and how each is defined.

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use diffgate_engine::{ColumnDefinition, Definition};
use diffgate_support::{Result, Watch};

use crate::column::of;
use crate::session::{Call, Session, no_such_schema, unavailable};
use crate::sql::{self, Dialect};
use crate::{Connection, conform};

/// A schema with its catalog, or with only one of them, or with neither. The connection has defaults.
#[derive(Clone, Default)]
pub struct SchemaName {
    pub(crate) catalog: Option<String>,
    pub(crate) schema: Option<String>,
}

#[derive(Clone)]
pub(crate) struct TableName {
    pub within: SchemaName,
    pub name: String,
    /// All of it, as it stands in SQL.
    pub quoted: String,
}

impl SchemaName {
    /// From `SCHEMA` or `CATALOG.SCHEMA`, quoted as in the connection's SQL.
    pub fn new(connection: &Connection, name: &str) -> Result<SchemaName, String> {
        sql::name_parts(connection.dialect, name, 2, "SCHEMA or CATALOG.SCHEMA").map(SchemaName::of)
    }

    fn of(mut parts: Vec<String>) -> SchemaName {
        SchemaName { schema: parts.pop(), catalog: parts.pop() }
    }

    /// How a request would name its `table`.
    pub fn qualify(&self, connection: &Connection, table: &str) -> String {
        connection.dialect.dotted(self.parts().chain([table]))
    }

    /// `keyword` and the name, or nothing if the schema is the connection's own.
    pub(crate) fn after(&self, keyword: &str, dialect: &Dialect) -> String {
        let quoted = |_| format!("{keyword} {}", dialect.dotted(self.parts()));
        self.schema.as_ref().map(quoted).unwrap_or_default()
    }

    /// A view of its catalog's `information_schema`.
    pub(crate) fn information(&self, view: &str, dialect: &Dialect) -> String {
        let catalog = self.catalog.as_ref().map(|it| dialect.quoted(it) + ".");
        format!("{}information_schema.{view}", catalog.unwrap_or_default())
    }

    /// SQL that holds where `column` is the schema's name. `own` is SQL for the connection's.
    pub(crate) fn is(&self, column: &str, own: &str, dialect: &Dialect) -> String {
        match &self.schema {
            Some(schema) => dialect.equals(column, schema),
            None => format!("{column} = {own}"),
        }
    }

    /// A `select` for [`tables_of_a_join`], where each catalog has an `information_schema` of its own.
    pub(crate) fn join_to_tables(&self, dialect: &Dialect) -> String {
        let [schemata, tables] = ["schemata", "tables"].map(|it| self.information(it, dialect));
        let is_this_one = self.is("schema_name", "current_schema()", dialect);
        format!(
            "select table_name from {schemata} left join {tables} on table_schema = schema_name where {is_this_one}"
        )
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.catalog.iter().chain(&self.schema).map(String::as_str)
    }
}

impl TableName {
    pub fn new(dialect: &Dialect, name: &str) -> Result<TableName, String> {
        let form = "TABLE, SCHEMA.TABLE or CATALOG.SCHEMA.TABLE";
        let mut parts = sql::name_parts(dialect, name, 3, form)?;
        let quoted = dialect.dotted(parts.iter().map(String::as_str));
        Ok(TableName {
            name: parts.pop().unwrap_or_default(),
            within: SchemaName::of(parts),
            quoted,
        })
    }
}

impl Connection {
    /// The names of the schema's tables and views.
    pub fn tables(&self, schema: &SchemaName, watch: &Watch) -> Result<Vec<String>> {
        self.with_session(watch, false, |session, call| session.tables(call, schema))
    }
}

/// Some columns of a statement's answer, by their positions. A NULL is empty text.
pub(crate) fn texts<const N: usize>(
    session: &mut dyn Session,
    call: Call,
    statement: &str,
    columns: [usize; N],
) -> Result<Vec<[String; N]>> {
    let (mut rows, fields) = (Vec::new(), columns.map(|_| of(DataType::Utf8).into()));
    session.fetch(call, statement, &mut |arrays| {
        let wanted: Option<Vec<_>> = columns.iter().map(|&at| arrays.get(at).cloned()).collect();
        let wanted = wanted.ok_or_else(|| unavailable("its catalog has too few columns"))?;
        let arrays = conform::all(&wanted, &fields)?;
        let cell = |column: usize, row| {
            let text =
                arrays[column].is_valid(row).then(|| arrays[column].as_string::<i32>().value(row));
            text.unwrap_or_default().to_owned()
        };
        rows.extend((0..arrays[0].len()).map(|row| std::array::from_fn(|at| cell(at, row))));
        Ok(())
    })?;
    Ok(rows)
}

/// One column of it.
pub(crate) fn names(
    session: &mut dyn Session,
    call: Call,
    statement: &str,
    column: usize,
) -> Result<Vec<String>> {
    Ok(texts(session, call, statement, [column])?.into_iter().flatten().collect())
}

/// From the answer to a `select` that joins one schema to its tables, and so gives NULL if it has none.
pub(crate) fn tables_of_a_join(mut tables: Vec<String>) -> Result<Vec<String>> {
    tables.first().ok_or_else(no_such_schema)?;
    tables.retain(|name| !name.is_empty());
    Ok(tables)
}

/// From each column's name, its type, and `YES` or `Y` if it takes NULL.
///
/// `respellings` are the warehouse's types that standard SQL would read as others.
pub(crate) fn definition(
    columns: Vec<[String; 3]>,
    primary_key: Option<Vec<String>>,
    respellings: &[(&str, &str)],
) -> Option<Definition> {
    let column = |[name, own_type, nullable]: [String; 3]| {
        let respelled = respellings.iter().find(|(own, _)| own.eq_ignore_ascii_case(&own_type));
        let sql_type = respelled.map_or(own_type, |(_, standard)| (*standard).to_owned());
        ColumnDefinition { name, sql_type, is_nullable: nullable.starts_with('Y') }
    };
    let columns = Vec::from_iter(columns.into_iter().map(column));
    (!columns.is_empty()).then_some(Definition { columns, primary_key })
}
