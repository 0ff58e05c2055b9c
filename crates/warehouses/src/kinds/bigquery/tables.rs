//! A dataset's tables, from the REST API. A query of `INFORMATION_SCHEMA` would be billed.

use diffgate_engine::Definition;
use diffgate_network::http::parsed;
use diffgate_support::{ErrorKind, Result};
use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::BigQuery;
use super::types::Heading;
use crate::Subject;
use crate::catalog::{self, SchemaName, TableName};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    tables: Vec<Table>,
    next_page_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Table {
    table_reference: Reference,
    schema: Schema,
    table_constraints: Constraints,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    table_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    fields: Vec<Field>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Field {
    name: String,
    r#type: String,
    mode: Option<String>,
    max_length: Option<String>,
    precision: Option<String>,
    scale: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Constraints {
    primary_key: Key,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Key {
    columns: Vec<String>,
}

const RESPELLINGS: [(&str, &str); 4] = [
    ("integer", "bigint"),
    ("float", "double"),
    ("numeric", "numeric(38, 9)"),
    ("bignumeric", "numeric(76, 38)"),
];

impl BigQuery {
    pub(super) async fn list_tables(&self, schema: &SchemaName) -> Result<Vec<String>> {
        let (mut names, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut url =
                self.tables_url(schema.catalog.as_deref(), schema.schema.as_deref(), None)?;
            (url.query_pairs_mut().append_pair("maxResults", "1000"))
                .extend_pairs(token.iter().map(|token| ("pageToken", token)));
            let page: Page = parsed(&self.api.call(|it| it.get(url.clone())).await?)?;
            names.extend(page.tables.into_iter().map(|it| it.table_reference.table_id));
            token = page.next_page_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(names);
            }
        }
    }

    /// Those of a table, which no query may show if it requires a partition filter. A view's
    /// stored columns can be out of date.
    pub(super) async fn stored_columns(&self, subject: &Subject) -> Result<Option<Vec<Heading>>> {
        #[derive(Deserialize)]
        struct Described {
            r#type: Option<String>,
            schema: Option<super::Schema>,
        }
        let Some(table) = subject.table.as_ref().filter(|it| !it.name.ends_with('*')) else {
            return Ok(None);
        };
        let described: Option<Described> = self.metadata(table).await?;
        let is_stored = |it: &Described| {
            matches!(it.r#type.as_deref(), Some("TABLE" | "SNAPSHOT" | "EXTERNAL"))
        };
        Ok(described
            .filter(is_stored)
            .and_then(|it| it.schema)
            .map(|it| it.fields)
            .filter(|it| !it.is_empty()))
    }

    /// `None` for a relation that can only be queried.
    async fn metadata<T: DeserializeOwned>(&self, table: &TableName) -> Result<Option<T>> {
        // One pair of quotes may hold several parts.
        let whole = table.quoted.replace('`', "");
        let mut parts = whole.rsplitn(3, '.');
        let (name, dataset, project) = (parts.next(), parts.next(), parts.next());
        let url = self.tables_url(project, dataset, name)?;
        match self.api.call(|it| it.get(url.clone())).await {
            Err(error)
                if matches!(
                    error.kind,
                    ErrorKind::SourceNotFound | ErrorKind::SourceUnreadable
                ) =>
            {
                Ok(None)
            }
            answer => parsed(&answer?).map(Some),
        }
    }

    pub(super) async fn get_table(&self, table: &TableName) -> Result<Option<Definition>> {
        let Some(table) = self.metadata::<Table>(table).await? else { return Ok(None) };
        let columns = table.schema.fields.into_iter().map(Field::described).collect();
        let key = table.table_constraints.primary_key.columns;
        Ok(catalog::definition(columns, Some(key), &RESPELLINGS))
    }

    fn tables_url(
        &self,
        project: Option<&str>,
        dataset: Option<&str>,
        table: Option<&str>,
    ) -> Result<Url> {
        let dataset = dataset.or(self.dataset.as_deref()).ok_or_else(|| {
            ErrorKind::InvalidRequest.error("the connection has no `dataset`. Name one in `schema`")
        })?;
        let project = project.unwrap_or(&self.project);
        let steps = ["bigquery", "v2", "projects", project, "datasets", dataset, "tables"];
        Ok(self.api.url(&Vec::from_iter(steps.into_iter().chain(table))))
    }
}

impl Field {
    fn described(self) -> [String; 3] {
        let limits =
            Vec::from_iter([self.max_length, self.precision, self.scale].into_iter().flatten());
        let sql_type = match self.mode.as_deref() {
            Some("REPEATED") => "array".to_owned(),
            _ if limits.is_empty() => self.r#type,
            _ => format!("{}({})", self.r#type, limits.join(", ")),
        };
        [
            self.name,
            sql_type,
            if self.mode.as_deref() == Some("REQUIRED") { "NO" } else { "YES" }.into(),
        ]
    }
}
