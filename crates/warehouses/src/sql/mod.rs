//! All the SQL that holds a caller's words.
//!
//! A name is taken apart and quoted anew. A value goes in as digits, as hex, or made only of
//! characters that mean nothing to any SQL. A query is checked, and is only ever a subquery.

mod filter;
mod name;
mod query;

pub(crate) use filter::condition;
pub(crate) use name::name_parts;

use crate::Connection;
use crate::catalog::TableName;
use crate::checksums::Recipe;
use crate::column::Column;
use diffgate_engine::Cell;
use diffgate_models::Syntax;

/// How one warehouse spells things. `{}` stands for the thing.
pub(crate) struct Dialect {
    pub lexer: &'static (dyn sqlparser::dialect::Dialect + Sync),
    pub syntax: Syntax,
    pub quote: char,
    /// What a name that is not quoted stands for.
    pub fold: fn(&str) -> String,
    /// What no part of a table's name may hold, quoted or not.
    pub not_in_names: &'static str,
    /// Makes text compare byte for byte, whatever its collation.
    pub bytes: &'static str,
    /// Text from the hex of its UTF-8, to set against `bytes`.
    pub bytes_literal: &'static str,
    pub decimal_literal: &'static str,
    pub double_literal: &'static str,
    /// From a time in UTC: one with no zone, and one with.
    pub timestamp_literals: [&'static str; 2],
    pub as_bigint: &'static str,
    pub nulls_last: &'static str,
    /// A number from 0 to 1, drawn anew for each row. `None` where a further scan is billed in full.
    pub random: Option<&'static str>,
    pub reuse: Reuse,
    pub pushdown_pays: Pays,
    /// `None` if it cannot take part in checksums.
    pub recipe: Option<&'static Recipe>,
    /// Whether its literals and its collations are. If not, it is sent only plain selects.
    pub is_known: bool,
    /// Ends a `select` that is to give no row.
    pub no_rows: &'static str,
    pub with_must_lead: Lead,
    /// Columns that a table may have, though `select *` does not show them.
    pub pseudo_columns: fn() -> Vec<Column>,
    /// Whether it would show such a name for an expression that has none.
    pub is_a_made_up_name: fn(&str) -> bool,
}

/// When a pushdown costs the warehouse less than sending both sides.
#[derive(PartialEq)]
pub(crate) enum Pays {
    Always,
    /// Only where the rows can be joined, with `full join` and `lateral`, and need no sort.
    ByPrimaryKeys,
    Never,
}

/// Which `with` cannot stand in a subquery.
pub(crate) enum Lead {
    None,
    Recursive,
    Any,
}

/// Whether a session goes back to its pool.
pub(crate) enum Reuse {
    Always,
    /// A caller's query could leave a lock or a variable behind.
    UnlessQueried,
    Never,
}

/// What most warehouses agree on.
pub(crate) const STANDARD: Dialect = Dialect {
    lexer: &sqlparser::dialect::AnsiDialect {},
    syntax: Syntax::STANDARD,
    quote: '"',
    fold: str::to_owned,
    not_in_names: "",
    bytes: "{}",
    bytes_literal: "x'{}'",
    decimal_literal: "{}",
    double_literal: "cast('{}' as double)",
    timestamp_literals: ["timestamp '{}'", "timestamptz '{}+00'"],
    as_bigint: "cast({} as bigint)",
    nulls_last: "{} nulls last",
    random: Some("random()"),
    reuse: Reuse::Always,
    pushdown_pays: Pays::Always,
    recipe: None,
    is_known: true,
    no_rows: "where false limit 0",
    with_must_lead: Lead::None,
    pseudo_columns: Vec::new,
    is_a_made_up_name: |_| false,
};

/// What a subject is called in a statement. A column goes by it too, so that no alias can hide one.
pub(crate) const ALIAS: &str = "diffgate_t";

impl Dialect {
    /// A piece of SQL for one of the subject's columns.
    pub fn on(&self, column: &Column, template: &str) -> String {
        fill(template, &format!("{ALIAS}.{}", self.quoted(column.field.name())))
    }

    /// SQL that holds where `column` has just this text.
    pub fn equals(&self, column: &str, text: &str) -> String {
        // A catalog narrows its search only by a plain literal.
        match text.chars().all(|it| it.is_ascii_alphanumeric() || "_- ".contains(it)) {
            true => format!("{column} = '{text}'"),
            false => format!(
                "{} = {}",
                fill(self.bytes, column),
                fill(self.bytes_literal, &Cell::Binary(text.as_bytes().into()).to_text())
            ),
        }
    }

    pub fn dotted<'p>(&self, parts: impl Iterator<Item = &'p str>) -> String {
        Vec::from_iter(parts.map(|part| self.quoted(part))).join(".")
    }

    pub fn quoted(&self, name: &str) -> String {
        let quote = self.quote;
        format!("{quote}{}{quote}", name.replace(quote, &format!("{quote}{quote}")))
    }
}

pub(crate) fn fill(template: &str, thing: &str) -> String {
    template.replace("{}", thing)
}

/// A table or a query, as it may follow `from`.
#[derive(Clone)]
pub struct Subject {
    /// The `with` of a query, where that must start the statement. It is empty as a rule.
    prelude: String,
    sql: String,
    pub(crate) table: Option<TableName>,
    /// The columns to describe, in SQL, if not all.
    pub(crate) only: Option<String>,
    no_rows: &'static str,
}

impl Subject {
    pub fn table(connection: &Connection, name: &str) -> Result<Subject, String> {
        let Dialect { no_rows, .. } = connection.dialect;
        let name = TableName::new(connection.dialect, name)?;
        let sql = format!("{} {ALIAS}", name.quoted);
        Ok(Subject { prelude: String::new(), sql, table: Some(name), only: None, no_rows })
    }

    /// The caller must have seen to `allow_sql`.
    pub fn query(connection: &Connection, text: &str) -> Result<Subject, String> {
        let Dialect { no_rows, .. } = connection.dialect;
        let [prelude, query] = query::checked(connection.dialect, text)?;
        // It starts on the first line, so that errors give its own line numbers, and a comment on
        // its last line ends there.
        let sql = format!("({query}\n) {ALIAS}");
        Ok(Subject { prelude: prelude.to_owned(), sql, table: None, only: None, no_rows })
    }

    pub fn table_name(&self) -> Option<&str> {
        self.table.as_ref().map(|it| &*it.quoted)
    }

    pub(crate) fn with_only(&self, columns: &[&str], dialect: &Dialect) -> Subject {
        let columns = columns.iter().map(|name| format!("{ALIAS}.{}", dialect.quoted(name)));
        Subject { only: Some(Vec::from_iter(columns).join(", ")), ..self.clone() }
    }

    pub(crate) fn is_a_query(&self) -> bool {
        self.table.is_none()
    }

    pub(crate) fn has_a_prelude(&self) -> bool {
        !self.prelude.is_empty()
    }

    /// A `select` that reads it, as a whole statement.
    pub(crate) fn statement(&self, select: &str) -> String {
        format!("{}{select}", self.prelude)
    }

    /// A statement that gives its columns and no row.
    pub(crate) fn select_no_rows(&self) -> String {
        self.select_no_rows_of(self.only.as_deref().unwrap_or("*"))
    }

    pub(crate) fn select_no_rows_of(&self, columns: &str) -> String {
        self.statement(&format!("select {columns} from {} {}", self.sql, self.no_rows))
    }

    pub(crate) fn sql(&self) -> &str {
        &self.sql
    }
}
