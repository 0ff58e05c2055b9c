//! Trino's client protocol: post a statement, then follow `nextUri` until there is none.

mod omissions;
mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use diffgate_engine::Definition;
use diffgate_network::http::{Api, Credentials, parsed};
use diffgate_support::{Error, ErrorKind, Result};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::runtime::Handle;

use self::types::Signature;
use super::{Configured, Kind};
use crate::catalog::{self, SchemaName, TableName};
use crate::checksums;
use crate::protocols::json::{self, Raw};
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, STANDARD, Subject};

pub(super) const KIND: Kind = Kind {
    name: "trino",
    dialect: &Dialect {
        bytes_literal: "from_utf8(x'{}')",
        decimal_literal: "decimal '{}'",
        timestamp_literals: ["timestamp '{}'", "timestamp '{} UTC'"],
        recipe: Some(&checksums::TRINO),
        is_a_made_up_name: |name| name.starts_with("_col"),
        ..STANDARD
    },
    configure: |settings, _| configure(settings),
};

#[derive(Clone)]
struct Trino {
    api: Arc<Api>,
    headers: HeaderMap,
    properties: BTreeMap<String, String>,
    /// Of the running query. Deleting it cancels the query.
    next: Option<Url>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    next_uri: Option<String>,
    #[serde(borrow)]
    columns: Option<Vec<Heading<&'a RawValue>>>,
    #[serde(borrow)]
    data: Option<Vec<Raw<'a>>>,
    stats: Stats,
    error: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Heading<S = Signature> {
    name: String,
    r#type: String,
    type_signature: S,
}

#[derive(Deserialize)]
struct Stats {
    state: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    message: Option<String>,
    error_name: String,
    error_type: String,
}

fn configure(settings: &mut Settings) -> Configured {
    let (url, user) = (settings.endpoint()?.ok_or("`url` is missing")?, settings.require("user")?);
    let credentials = match (settings.secret("password"), settings.secret("token")) {
        (Some(_), Some(_)) => return Err("give `password` or `token`, not both".into()),
        (Some(password), None) => Credentials::Basic { user: user.clone(), password },
        (None, token) => token.map_or(Credentials::None, Credentials::Bearer),
    };
    let given = [
        ("x-trino-user", Some(user)),
        ("x-trino-catalog", settings.take("catalog")),
        ("x-trino-schema", settings.take("schema")),
        ("x-trino-source", Some("diffgate".into())),
        ("x-trino-time-zone", Some("UTC".into())),
        // Without these, times and intervals are rounded to milliseconds, and a `number` is text.
        (
            "x-trino-client-capabilities",
            Some("PARAMETRIC_DATETIME,PARAMETRIC_INTERVAL,NUMBER".into()),
        ),
    ];
    let mut headers = HeaderMap::new();
    for (name, value) in given.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let value = HeaderValue::try_from(value).map_err(|_| format!("{name} cannot be sent"))?;
        headers.insert(HeaderName::from_static(name), value);
    }
    let properties = settings.table("session")?;
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    if let Some(name) =
        properties.keys().find(|name| name.is_empty() || !name.chars().all(is_plain))
    {
        return Err(format!("`session` has {name:?}, which is no name of a property"));
    }
    let api = Arc::new(Api::new(url, credentials, refusal)?.with_patience(settings.patience()?));
    Ok(Box::new(Trino { api, headers, properties, next: None }))
}

impl Connector for Trino {
    fn connect(&self, _: &Handle) -> Result<Box<dyn Session>> {
        Ok(Box::new(self.clone()))
    }
}

impl Trino {
    fn headers(&self) -> HeaderMap {
        let mut headers = self.headers.clone();
        for (name, value) in &self.properties {
            let value = String::from_iter(form_urlencoded::byte_serialize(value.as_bytes()));
            if let Ok(property) = HeaderValue::try_from(format!("{name}={value}")) {
                headers.append("x-trino-session", property);
            }
        }
        headers
    }

    /// A query starts only when its first link is followed, and a link may be followed again. So
    /// every call can be tried again.
    async fn run(&mut self, select: &str, each: Each<'_>) -> Result<Vec<Heading>> {
        let (api, headers) = (&self.api, &self.headers());
        let start = api.url(&["v1", "statement"]);
        let mut body = api
            .call(|it| it.post(start.clone()).headers(headers.clone()).body(select.to_owned()))
            .await?;
        let mut headings = Vec::new();
        loop {
            let page: Page = parsed(&body)?;
            self.next = page.next_uri.map(|link| api.link(&link)).transpose()?;
            if let Some(failure) = page.error {
                return Err(failure.explained());
            }
            if let Some(columns) = page.columns.filter(|_| headings.is_empty()) {
                headings = columns.into_iter().map(Heading::parse).collect::<Result<_>>()?;
            }
            // Many pages have no rows, and more may follow them.
            for rows in json::batches(&page.data.unwrap_or_default()) {
                let column = |at: usize, cells: &[Raw]| headings[at].type_signature.array(cells);
                each(json::records(rows, headings.len(), json::read, column)?.into_parts().1)?;
            }
            match (&self.next, page.stats.state.as_str()) {
                (Some(next), _) => {
                    body = api.follow(|it| it.get(next.clone()).headers(headers.clone())).await?
                }
                (None, "FINISHED") => return Ok(headings),
                (None, state) => return Err(unavailable(format!("the query ended as {state}"))),
            }
        }
    }
}

impl Session for Trino {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let headings = call.wait(self.run(&subject.select_no_rows(), &mut |_| Ok(())))?;
        let omissions = call.wait(self.omissions(subject, &headings))?;
        let column =
            |it: &Heading| it.type_signature.column(&it.r#type).named(&it.name, &it.r#type);
        Ok(Description { columns: headings.iter().map(column).collect(), omissions })
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        catalog::names(
            self,
            call,
            &format!("show tables {}", schema.after("from", KIND.dialect)),
            0,
        )
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        // Trino has its names in lower case, and knows of no key.
        let schema = SchemaName {
            schema: table.within.schema.as_ref().map(|it| it.to_lowercase()),
            ..table.within.clone()
        };
        let select = format!(
            "select column_name, data_type, is_nullable from {} where {} and {} order by ordinal_position",
            schema.information("columns", KIND.dialect),
            schema.is("table_schema", "current_schema", KIND.dialect),
            KIND.dialect.equals("table_name", &table.name.to_lowercase()),
        );
        Ok(catalog::definition(catalog::texts(self, call, &select, [0, 1, 2])?, None, &[]))
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        call.wait(self.run(select, each)).map(drop)
    }

    fn abandon(&mut self, runtime: &Handle) {
        if let Some(next) = &self.next {
            let cancel = self.api.call(|it| it.delete(next.clone()).headers(self.headers.clone()));
            let _ = runtime.block_on(promptly(cancel));
        }
    }
}

impl Heading {
    fn parse(Heading { name, r#type, type_signature }: Heading<&RawValue>) -> Result<Heading> {
        Ok(Heading { type_signature: Signature::parse(type_signature, &r#type)?, name, r#type })
    }
}

impl Failure {
    fn explained(self) -> Error {
        let message = self.message.unwrap_or(self.error_name.clone());
        match (self.error_name.as_str(), self.error_type.as_str()) {
            ("TABLE_NOT_FOUND" | "SCHEMA_NOT_FOUND" | "CATALOG_NOT_FOUND", _) => not_found(message),
            (name, "INSUFFICIENT_RESOURCES") if name.starts_with("EXCEEDED_") => exhausted(message),
            ("USER_CANCELED" | "ADMINISTRATIVELY_KILLED" | "ABANDONED_QUERY", _) => {
                unavailable(message)
            }
            (_, "USER_ERROR") => failed(message),
            _ => unavailable(message),
        }
    }
}

fn refusal(status: StatusCode, _: &[u8]) -> Error {
    match status {
        StatusCode::FORBIDDEN => unauthorized(status),
        // A coordinator that has restarted knows nothing of the query.
        StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::INTERNAL_SERVER_ERROR => {
            unavailable(status)
        }
        _ => ErrorKind::SourceUnreadable
            .error(format_args!("Trino answered {status}. Check the `url`")),
    }
}
