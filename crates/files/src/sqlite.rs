//! SQLite files. SQLite opens a private copy, and one table of that is written out as Parquet.
//!
//! A column has its declared type where all its values keep to that, and is untyped otherwise.

use std::io;
use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, Float64Builder, Int64Builder, StringBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use diffgate_engine::{Annotation, Cell, ColumnDefinition, Definition};
use diffgate_support::{Result, no_room};
use futures_executor::{block_on, block_on_stream};
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, Connection, Row, SqliteConnection, TypeInfo, ValueRef};
use tempfile::TempDir;

use crate::object::{Decoded, Object, Stream};
use crate::options::choose;
use crate::spool::SpoolWriter;
use crate::{Entry, Holds, MAX_RECORD_BYTES, ParquetWriter};

/// Beside a database, these hold changes that it lacks or must undo.
pub(crate) const COMPANIONS: [&str; 2] = ["-wal", "-journal"];

pub(crate) const SIGNATURE: &[u8] = b"SQLite format 3\0";

const ROW_GROUP_BYTES: usize = 4 << 20;
/// The driver reads so many rows ahead, however long they are.
const ROWS_AHEAD: usize = 4;
const WHAT: &str = "it as SQLite";

/// The name of the database that a file of this name would belong to.
pub(crate) fn owner_of(name: &str) -> Option<&str> {
    COMPANIONS.iter().chain(&["-shm"]).find_map(|suffix| name.strip_suffix(suffix))
}

/// The table's name, its definition and its rows.
pub(crate) fn as_parquet(
    object: &Object,
    companions: &[(&str, Object)],
    wanted: Option<&str>,
) -> Result<(String, Definition, Object)> {
    let (_folder, mut database) = open_a_copy(object, companions)?;
    let tables =
        listed(object, &mut database)?.into_iter().filter(|it| matches!(it.holds, Holds::Table));
    let names = Vec::from_iter(tables.map(|it| it.name));
    let (name, mut out) = (choose(object, wanted, &names)?, SpoolWriter::new(object));
    let definition = object.decode(format_args!("the table {name:?}"), || {
        write(object, &mut database, name, &mut out)?;
        definition(&mut database, name)
    })?;
    Ok((name.to_owned(), definition, out.finish()?))
}

pub(crate) fn entries(object: &Object, companions: &[(&str, Object)]) -> Result<Vec<Entry>> {
    let (_folder, mut database) = open_a_copy(object, companions)?;
    listed(object, &mut database)
}

fn listed(object: &Object, database: &mut SqliteConnection) -> Result<Vec<Entry>> {
    let all = "select name, rootpage > 0 from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*'";
    let all = object.decode(WHAT, || Ok(block_on(sqlx::query_as(all).fetch_all(database))?))?;
    let entry = |(name, has_pages)| match has_pages {
        true => Entry { name, holds: Holds::Table },
        // They are programs, which could run for ever.
        false => {
            Entry { name, holds: Holds::Nothing("SQLite's views and virtual tables are not read") }
        }
    };
    Ok(all.into_iter().map(entry).collect())
}

fn definition(database: &mut SqliteConnection, table: &str) -> Decoded<Definition> {
    // SQLite holds any number in a column of any type, so only a written limit says what is meant.
    let columns = sqlx::query_as(
        "select name, iif(type like '%(%' or type like 'text', type, ''), \"notnull\", pk
         from pragma_table_xinfo(?) order by pk, cid",
    );
    let columns: Vec<(String, String, bool, i64)> =
        block_on(columns.bind(table).fetch_all(database))?;
    let key = columns.iter().filter(|(.., place)| *place > 0).map(|(name, ..)| name.clone());
    let column = |(name, sql_type, is_required, place): (_, _, bool, i64)| ColumnDefinition {
        name,
        sql_type,
        is_nullable: !is_required && place == 0,
    };
    Ok(Definition {
        primary_key: Some(key.collect()),
        columns: columns.into_iter().map(column).collect(),
    })
}

/// The copy lasts as long as its folder.
fn open_a_copy(
    object: &Object,
    companions: &[(&str, Object)],
) -> Result<(TempDir, SqliteConnection)> {
    // SQLite takes the missing end of a page for zeros.
    if let [.., high, low] = object.read_up_to(0, 18)?[..]
        && !object.size.is_multiple_of(if low == 1 { 1 << 16 } else { u64::from(high) << 8 })
    {
        return Err(object.unreadable("the database ends inside a page, so it is cut or corrupt"));
    }
    let folder = tempfile::Builder::new()
        .prefix("sqlite")
        .tempdir_in(object.workspace.resources.spill.path())
        .map_err(no_room)?;
    let files = || companions.iter().map(|(suffix, file)| (*suffix, file)).chain([("", object)]);
    for (suffix, file) in files() {
        copy(file, &folder.path().join(format!("db{suffix}")))?;
    }
    // A checkpoint between the copies would have left them at odds.
    files().try_for_each(|(_, file)| file.read_up_to(0, 1).map(drop))?;

    let options = (SqliteConnectOptions::new().filename(folder.path().join("db")))
        .pragma("trusted_schema", "off")
        .pragma("cell_size_check", "on")
        .pragma("query_only", "on")
        .row_buffer_size(ROWS_AHEAD);
    object.decode(WHAT, || Ok((folder, block_on(SqliteConnection::connect_with(&options))?)))
}

fn copy(object: &Object, to: &Path) -> Result<()> {
    let copied = std::fs::File::create(to)
        .and_then(|mut file| io::copy(&mut Stream::new(object, 0), &mut file));
    copied.map(drop).map_err(|error| error.downcast().unwrap_or_else(no_room))
}

fn write(
    object: &Object,
    database: &mut SqliteConnection,
    table: &str,
    out: &mut SpoolWriter,
) -> Decoded<()> {
    let declared =
        sqlx::query_as("select name, upper(type) from pragma_table_xinfo(?)").bind(table);
    let declared: Vec<(String, String)> = block_on(declared.fetch_all(&mut *database))?;
    // With an index, the rows could come in another order.
    let (from, quoted) = (
        format!("from {} not indexed", quote(table)),
        declared.iter().map(|(name, _)| quote(name)),
    );

    let surveys = quoted.clone().zip(&declared).map(|(name, (_, declared))| {
        let strays = format!("max(typeof({name}) not in ('null', '{}'))", storage_class(declared));
        format!("iif(max(octet_length({name})) > {MAX_RECORD_BYTES}, 2, coalesce({strays}, 0))")
    });
    let survey = format!("select {} {from}", surveys.collect::<Vec<_>>().join(", "));
    let survey = block_on(sqlx::query(AssertSqlSafe(survey)).fetch_one(&mut *database))?;
    let (mut fields, mut builders) = (Vec::new(), Vec::new());
    for (at, (name, declared)) in declared.iter().enumerate() {
        let builder = match survey.try_get(at)? {
            0 => Builder::new(storage_class(declared)),
            1 => Builder::new(""),
            _ => {
                return Err(object
                    .unreadable(format_args!("a cell of {name:?} is over 32 MiB, the limit"))
                    .into());
            }
        };
        fields.push(builder.field(name));
        builders.push(builder);
    }

    let schema = Arc::new(Schema::new(fields));
    let mut writer = ParquetWriter::new(out, schema.clone())?;
    let select = format!("select {} {from}", quoted.collect::<Vec<_>>().join(", "));
    let (mut rows, mut bytes) =
        (block_on_stream(sqlx::query(AssertSqlSafe(select)).fetch(database)).peekable(), 0);
    while let Some(row) = rows.next() {
        object.workspace.watch().check()?;
        let row = row?;
        for (at, builder) in builders.iter_mut().enumerate() {
            bytes += 8 + builder.append(&row, at)?;
        }
        if bytes >= ROW_GROUP_BYTES || rows.peek().is_none() {
            let batch = RecordBatch::try_new(
                schema.clone(),
                builders.iter_mut().map(Builder::finish).collect(),
            )?;
            writer.write_row_group(&[batch])?;
            bytes = 0;
        }
    }
    Ok(writer.finish().map(drop)?)
}

/// SQLite's rule for a column's affinity. Empty for a type that has no one class, such as `DATE`.
fn storage_class(declared: &str) -> &'static str {
    let rules = [
        ("INT", "integer"),
        ("CHAR", "text"),
        ("CLOB", "text"),
        ("TEXT", "text"),
        ("BLOB", "blob"),
        ("REAL", "real"),
        ("FLOA", "real"),
        ("DOUB", "real"),
    ];
    rules.into_iter().find(|(sign, _)| declared.contains(sign)).map_or("", |(_, class)| class)
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

enum Builder {
    Integer(Int64Builder),
    Real(Float64Builder),
    Text(StringBuilder),
    Blob(BinaryBuilder),
    /// JSON, which keeps 1 apart from '1'.
    Untyped(StringBuilder),
}

impl Builder {
    fn new(class: &str) -> Builder {
        match class {
            "integer" => Builder::Integer(Int64Builder::new()),
            "real" => Builder::Real(Float64Builder::new()),
            "text" => Builder::Text(StringBuilder::new()),
            "blob" => Builder::Blob(BinaryBuilder::new()),
            _ => Builder::Untyped(StringBuilder::new()),
        }
    }

    fn field(&self, name: &str) -> Field {
        let field = |data_type| Field::new(name, data_type, true);
        match self {
            Builder::Integer(_) => field(DataType::Int64),
            Builder::Real(_) => field(DataType::Float64),
            Builder::Text(_) => field(DataType::Utf8),
            Builder::Blob(_) => field(DataType::Binary),
            Builder::Untyped(_) => Annotation::LooseJson.put_on(field(DataType::Utf8)),
        }
    }

    /// Returns the length of a text or a blob.
    fn append(&mut self, row: &SqliteRow, at: usize) -> sqlx::Result<usize> {
        let mut length = 0;
        match self {
            Builder::Integer(it) => it.append_option(row.try_get_unchecked(at)?),
            Builder::Real(it) => it.append_option(row.try_get_unchecked(at)?),
            Builder::Text(it) => it.append_option(
                row.try_get_unchecked::<Option<&str>, _>(at)?.inspect(|it| length = it.len()),
            ),
            Builder::Blob(it) => it.append_option(
                row.try_get_unchecked::<Option<&[u8]>, _>(at)?.inspect(|it| length = it.len()),
            ),
            Builder::Untyped(it) => {
                it.append_option(as_json(row, at)?.inspect(|it| length = it.len()))
            }
        }
        Ok(length)
    }

    fn finish(&mut self) -> ArrayRef {
        let builder: &mut dyn ArrayBuilder = match self {
            Builder::Integer(it) => it,
            Builder::Real(it) => it,
            Builder::Text(it) | Builder::Untyped(it) => it,
            Builder::Blob(it) => it,
        };
        builder.finish()
    }
}

fn as_json(row: &SqliteRow, at: usize) -> sqlx::Result<Option<String>> {
    let value = row.try_get_raw(at)?;
    let json = match value.type_info().name() {
        _ if value.is_null() => return Ok(None),
        "INTEGER" => row.try_get_unchecked::<i64, _>(at)?.into(),
        "REAL" => match row.try_get_unchecked::<f64, _>(at)? {
            number if number.is_finite() => number.into(),
            infinite => infinite.to_string().into(),
        },
        "BLOB" => {
            format!("\\x{}", Cell::Binary(row.try_get_unchecked::<&[u8], _>(at)?.into()).to_text())
                .into()
        }
        _ => serde_json::Value::from(row.try_get_unchecked::<&str, _>(at)?),
    };
    Ok(Some(json.to_string()))
}
