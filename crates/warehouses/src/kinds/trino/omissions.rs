//! What Trino's connectors keep back: the digits of a timestamp, and columns of unmapped types.
//!
//! Session properties would show most of it. They are left to the operator, since a view that was
//! made under other properties is then stale, and cannot be read at all.

use arrow_array::cast::AsArray;
use diffgate_support::{ErrorKind, Result};
use serde_json::Value as Json;

use super::{Heading, Trino};
use crate::{Omission, SessionProperty, Subject};

/// Those that read another database, and by default drop a column whose type they do not map.
const JDBC_CONNECTORS: [&str; 15] = [
    "clickhouse",
    "druid",
    "duckdb",
    "exasol",
    "ignite",
    "mariadb",
    "mysql",
    "oracle",
    "phoenix5",
    "postgresql",
    "redshift",
    "singlestore",
    "snowflake",
    "sqlserver",
    "vertica",
];

struct Catalog {
    name: String,
    connector: String,
}

impl Trino {
    /// `headings` are the columns that `subject` shows.
    pub(super) async fn omissions(
        &mut self,
        subject: &Subject,
        headings: &[Heading],
    ) -> Result<Vec<Omission>> {
        let mut omissions = Vec::new();
        for catalog in self.doubtful_catalogs(subject, headings).await? {
            omissions.extend(headings.iter().filter_map(|it| catalog.rounds(it)));
            if catalog.is_jdbc() {
                omissions.extend(self.unmapped_columns(&catalog, subject, headings).await?);
            }
        }
        Ok(omissions)
    }

    /// Of the catalogs that `subject` reads, those that may keep something back from it.
    async fn doubtful_catalogs(
        &mut self,
        subject: &Subject,
        headings: &[Heading],
    ) -> Result<Vec<Catalog>> {
        let listed =
            self.texts("select catalog_name, connector_name from system.metadata.catalogs");
        let mut catalogs = Vec::from_iter(listed.await?.into_iter().filter_map(|row| {
            let [name, connector] = <[String; 2]>::try_from(row).ok()?;
            Some(Catalog { name, connector: connector.replace('-', "_") })
        }));
        catalogs
            .retain(|it| it.is_jdbc() || headings.iter().any(|column| it.rounds(column).is_some()));
        if catalogs.is_empty() {
            return Ok(catalogs);
        }

        // The plan sees through views. Where Trino will not give it, the names must do.
        let explain = format!("explain (type io, format json) select * from {}", subject.sql());
        let plan = self.texts(&explain).await?.concat().concat();
        let plan: Json = serde_json::from_str(&plan).unwrap_or_default();
        let (sql, default) = (subject.sql().to_lowercase(), self.headers.get("x-trino-catalog"));
        catalogs.retain(|Catalog { name, .. }| match plan["inputTableColumnInfos"].as_array() {
            Some(inputs) => inputs.iter().any(|input| input["table"]["catalog"] == **name),
            None => sql.contains(name) || default.is_some_and(|it| it == name),
        });
        Ok(catalogs)
    }

    /// Those that appear once the catalog is asked to show them as text.
    async fn unmapped_columns(
        &mut self,
        catalog: &Catalog,
        subject: &Subject,
        headings: &[Heading],
    ) -> Result<Option<Omission>> {
        let property = catalog.property("unsupported_type_handling", "CONVERT_TO_VARCHAR");
        let mut probe = self.clone();
        probe.properties.insert(property.name.clone(), property.value.into());
        let all = unless_refused(probe.run(&subject.select_no_rows(), &mut |_| Ok(())).await)?;
        let is_new = |name: &String| headings.iter().all(|shown| shown.name != *name);
        let names = Vec::from_iter(all.into_iter().map(|it| it.name).filter(is_new));
        Ok((!names.is_empty()).then_some(Omission::UnmappedColumns { names, property }))
    }

    /// The rows of a statement that gives only text. None if Trino refuses it.
    async fn texts(&mut self, statement: &str) -> Result<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        let mut keep = |arrays: Vec<arrow_array::ArrayRef>| {
            let columns = Vec::from_iter(arrays.iter().filter_map(|it| it.as_string_opt::<i32>()));
            let row = |at| Vec::from_iter(columns.iter().map(|it| it.value(at).to_owned()));
            rows.extend((0..arrays.first().map_or(0, |it| it.len())).map(row));
            Ok(())
        };
        unless_refused(self.run(statement, &mut keep).await)?;
        Ok(rows)
    }
}

/// A user who may read a table need not be allowed to ask about it.
fn unless_refused(answer: Result<Vec<Heading>>) -> Result<Vec<Heading>> {
    match answer {
        Err(error)
            if matches!(error.kind, ErrorKind::SourceUnreadable | ErrorKind::SourceNotFound) =>
        {
            Ok(Vec::new())
        }
        other => other,
    }
}

impl Catalog {
    fn is_jdbc(&self) -> bool {
        JDBC_CONNECTORS.contains(&self.connector.as_str())
    }

    /// Hive's files may hold nanoseconds, and Delta's microseconds.
    fn rounds(&self, column: &Heading) -> Option<Omission> {
        let digits = column.type_signature.timestamp_digits()?;
        let property = match self.connector.as_str() {
            "hive" | "hive_hadoop2" if digits < 9 => {
                Some(self.property("timestamp_precision", "NANOSECONDS"))
            }
            "delta_lake" if digits < 6 => None,
            _ => return None,
        };
        Some(Omission::RoundedTimes { column: column.name.clone(), digits, property })
    }

    fn property(&self, name: &str, value: &'static str) -> SessionProperty {
        SessionProperty { name: format!("{}.{name}", self.name), value }
    }
}
