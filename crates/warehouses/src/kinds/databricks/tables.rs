//! A schema's tables, from Unity Catalog's `information_schema`. The Hive metastore has none.

use diffgate_engine::Definition;
use diffgate_support::{ErrorKind, Result};

use super::KIND;
use crate::catalog::{self, SchemaName, TableName};
use crate::session::{Call, Session};

pub(super) fn list(
    session: &mut dyn Session,
    call: Call,
    schema: &SchemaName,
) -> Result<Vec<String>> {
    match catalog::names(session, call, &in_lower_case(schema).join_to_tables(KIND.dialect), 0) {
        Err(error) if error.kind == ErrorKind::SourceNotFound => catalog::names(
            session,
            call,
            &format!("show tables {}", schema.after("in", KIND.dialect)),
            1,
        ),
        joined => catalog::tables_of_a_join(joined?),
    }
}

pub(super) fn define(
    session: &mut dyn Session,
    call: Call,
    table: &TableName,
) -> Result<Option<Definition>> {
    let schema = in_lower_case(&table.within);
    let [columns, constraints, usage] = ["columns", "table_constraints", "key_column_usage"]
        .map(|it| schema.information(it, KIND.dialect));
    let is_the_table = format!(
        "{} and {}",
        schema.is("table_schema", "current_schema()", KIND.dialect),
        KIND.dialect.equals("table_name", &table.name.to_lowercase())
    );
    let select =
        format!("select is_nullable from {columns} where {is_the_table} order by ordinal_position");
    let nullable = match catalog::names(session, call, &select, 0) {
        Err(error) if error.kind == ErrorKind::SourceNotFound => return Ok(None),
        nullable => nullable?,
    };
    // It has the types with their limits. The rows past the columns are on partitions.
    let described =
        catalog::texts(session, call, &format!("describe table {}", table.quoted), [0, 1])?;
    let columns =
        described.into_iter().zip(nullable).map(|([name, of], nullable)| [name, of, nullable]);
    let select = format!(
        "select column_name from {usage} where {is_the_table} and constraint_name in
         (select constraint_name from {constraints} where {is_the_table} and constraint_type = 'PRIMARY KEY')
         order by ordinal_position"
    );
    Ok(catalog::definition(
        columns.collect(),
        Some(catalog::names(session, call, &select, 0)?),
        &[],
    ))
}

/// As Unity Catalog keeps its names.
fn in_lower_case(name: &SchemaName) -> SchemaName {
    SchemaName { schema: name.schema.as_ref().map(|it| it.to_lowercase()), ..name.clone() }
}
