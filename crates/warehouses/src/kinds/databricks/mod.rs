//! Databricks SQL, through the Statement Execution API.
//!
//! Results come as Arrow by external links. Its JSON has only milliseconds, and inline only 25 MiB.

mod lexer;
mod tables;
mod types;

use std::sync::Arc;
use std::time::Duration;

use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use diffgate_engine::Definition;
use diffgate_network::http::{Api, Credentials, Tries, broken, parsed};
use diffgate_network::oauth::{Exchange, OAuthClient};
use diffgate_support::{Error, ErrorKind, Result};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Handle;

use super::{Configured, Kind};
use crate::catalog::{self, SchemaName, TableName};
use crate::checksums;
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, STANDARD, Subject};
use diffgate_models::Syntax;

pub(super) const KIND: Kind = Kind {
    name: "databricks",
    dialect: &Dialect {
        lexer: &lexer::Lexer,
        syntax: Syntax {
            line_comments: &["--"],
            comments_nest: true,
            raw_strings: true,
            ..Syntax::LIKE_MYSQL
        },
        quote: '`',
        // parquet.`/path` would read a file, and ${name} is replaced even inside quotes.
        not_in_names: "/:{",
        bytes: types::BYTES,
        bytes_literal: "unhex('{}')",
        timestamp_literals: ["timestamp_ntz '{}'", "timestamp '{}+00:00'"],
        recipe: Some(&checksums::DATABRICKS),
        ..STANDARD
    },
    configure: |settings, _| configure(settings),
};

const STATEMENTS: [&str; 4] = ["api", "2.0", "sql", "statements"];
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Databricks {
    api: Arc<Api>,
    warehouse_id: String,
    catalog: Option<String>,
    schema: Option<String>,
    /// The id of the statement that is running.
    running: Option<String>,
}

#[derive(Deserialize)]
struct Statement {
    statement_id: String,
    status: Status,
    manifest: Option<Manifest>,
}

#[derive(Deserialize)]
struct Status {
    state: String,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Manifest {
    schema: Schema,
    total_chunk_count: Option<u64>,
    total_row_count: Option<u64>,
    truncated: Option<bool>,
}

#[derive(Deserialize)]
struct Schema {
    columns: Vec<Heading>,
}

#[derive(Deserialize)]
struct Heading {
    name: String,
    type_text: String,
}

#[derive(Deserialize)]
struct Chunk {
    external_links: Option<Vec<Link>>,
}

#[derive(Deserialize)]
struct Link {
    external_link: String,
    http_headers: Option<std::collections::BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Failure {
    error_code: Option<String>,
    message: String,
}

fn configure(settings: &mut Settings) -> Configured {
    let url = settings.endpoint()?.ok_or("`url` is missing")?;
    let given =
        (settings.secret("token"), settings.take("client_id"), settings.secret("client_secret"));
    let credentials = match given {
        (Some(token), None, None) => Credentials::Bearer(token),
        (None, Some(id), Some(secret)) => {
            let tokens = url.join("/oidc/v1/token").map_err(|error| error.to_string())?;
            let client = OAuthClient { id, secret, refresh_token: None };
            Credentials::Exchanged(Box::new(Exchange::of_a_client(tokens, "all-apis", client)))
        }
        _ => return Err("give either `token`, or `client_id` and `client_secret`".into()),
    };
    Ok(Box::new(Databricks {
        api: Arc::new(Api::new(url, credentials, refusal)?.with_patience(settings.patience()?)),
        warehouse_id: settings.require("warehouse_id")?,
        catalog: settings.take("catalog"),
        schema: settings.take("schema"),
        running: None,
    }))
}

impl Connector for Databricks {
    fn connect(&self, _: &Handle) -> Result<Box<dyn Session>> {
        Ok(Box::new(self.clone()))
    }
}

impl Databricks {
    /// Returns the statement's id once it has succeeded.
    fn execute(&mut self, call: Call, select: &str) -> Result<(String, Manifest)> {
        let request = json!({
            "statement": select, "warehouse_id": self.warehouse_id,
            "catalog": self.catalog, "schema": self.schema,
            "disposition": "EXTERNAL_LINKS", "format": "ARROW_STREAM", "wait_timeout": "0s",
        });
        let mut body = {
            let url = self.api.url(&STATEMENTS);
            let mut post = std::pin::pin!(self.api.call(|it| it.post(url.clone()).json(&request)));
            // Only its id can cancel the statement, so a job that is cancelled still waits a little for that.
            diffgate_network::wait(call.runtime, call.watch, &mut post)
                .unwrap_or_else(|_| call.runtime.block_on(promptly(post)))?
        };
        let mut pause = FIRST_PAUSE;
        loop {
            let Statement { statement_id: id, status, manifest } = parsed(&body)?;
            self.running = matches!(&*status.state, "PENDING" | "RUNNING").then(|| id.clone());
            match (status.state.as_str(), status.error, manifest) {
                ("PENDING" | "RUNNING", ..) => {}
                ("SUCCEEDED", _, Some(manifest)) => return Ok((id, manifest)),
                ("FAILED", Some(failure), _) => return Err(failure.explained()),
                (state, ..) => return Err(unavailable(format!("the statement ended as {state}"))),
            }
            body = call.wait(async {
                tokio::time::sleep(pause).await;
                self.get(&[&id]).await
            })?;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn get(&self, steps: &[&str]) -> Result<bytes::Bytes> {
        let url = self.api.url(&[&STATEMENTS, steps].concat());
        self.api.follow(|it| it.get(url.clone())).await
    }

    /// Gives `each` the rows of one chunk, once each, and says how many they were.
    async fn chunk(&self, id: &str, index: u64, each: Each<'_>) -> Result<u64> {
        let (mut tries, mut given) = (self.api.tries_under_way(), 0);
        loop {
            // Links last 15 minutes, so each try asks for its own.
            let chunk: Chunk =
                parsed(&self.get(&[id, "result", "chunks", &index.to_string()]).await?)?;
            let Some(link) = chunk.external_links.iter().flatten().next() else { return Ok(given) };
            match self.download(link, &mut tries, &mut given, each).await {
                Ok(true) => return Ok(given),
                Ok(false) => {}
                Err(error) => tries.dropped(error).await?,
            }
        }
    }

    /// Skips the rows that an earlier try has `given`. False if it is to be tried again.
    ///
    /// The link is signed, and leads to a cloud's storage, which must not be sent our credentials.
    async fn download(
        &self,
        link: &Link,
        tries: &mut Tries,
        given: &mut u64,
        each: Each<'_>,
    ) -> Result<bool> {
        let request = self.api.client.get(self.api.link(&link.external_link)?);
        let request = link
            .http_headers
            .iter()
            .flatten()
            .fold(request, |it, (name, value)| it.header(name, value));
        let Some(mut answer) = tries.send(request).await? else { return Ok(false) };
        if !answer.status().is_success() {
            return Err(unavailable(format!("a result's link gave {}", answer.status())));
        }
        let (mut decoder, mut seen) = (StreamDecoder::new(), 0);
        while let Some(bytes) = answer.chunk().await.map_err(broken)? {
            let mut bytes = Buffer::from(bytes);
            while let Some(batch) = decoder.decode(&mut bytes).map_err(unavailable)? {
                seen += batch.num_rows() as u64;
                if seen > *given {
                    each(batch.columns().to_vec())?;
                    *given = seen;
                }
            }
        }
        decoder.finish().map(|()| true).map_err(unavailable)
    }
}

impl Session for Databricks {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let mut headings = self.execute(call, &subject.select_no_rows())?.1.schema.columns;
        if let Some(table) = subject.table_name()
            && headings.iter().any(|it| it.type_text.to_uppercase().starts_with("STRING"))
        {
            // A result calls a CHAR a STRING, and has its padding.
            let declared = catalog::texts(self, call, &format!("describe table {table}"), [0, 1])?;
            for [name, of_type] in
                declared.into_iter().filter(|[_, it]| it.to_uppercase().starts_with("CHAR"))
            {
                headings
                    .iter_mut()
                    .filter(|it| it.name == name)
                    .for_each(|it| it.type_text = of_type.clone());
            }
        }
        let column =
            |it: &Heading| Ok(types::column(&it.type_text)?.named(&it.name, &it.type_text));
        let columns = headings.iter().map(column).collect::<Result<_>>()?;
        Ok(Description { columns, omissions: Vec::new() })
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        tables::list(self, call, schema)
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        tables::define(self, call, table)
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        let (id, manifest) = self.execute(call, select)?;
        if manifest.truncated == Some(true) {
            return Err(ErrorKind::TooManyRows.error(
                "the result is over the 100 GiB that Databricks will send. Narrow it with `filter` or `select`",
            ));
        }
        call.wait(async {
            let mut sent = 0;
            for index in 0..manifest.total_chunk_count.unwrap_or(0) {
                sent += self.chunk(&id, index, each).await?;
            }
            check_count(sent, manifest.total_row_count)
        })
    }

    fn abandon(&mut self, runtime: &Handle) {
        if let Some(id) = &self.running {
            let url = self.api.url(&[&STATEMENTS[..], &[id, "cancel"]].concat());
            let _ = runtime
                .block_on(promptly(self.api.call(|it| it.post(url.clone()).json(&json!({})))));
        }
    }
}

impl Failure {
    fn explained(self) -> Error {
        const MISSING: [&str; 4] =
            ["TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND", "does not exist"];
        let Failure { error_code, message } = self;
        match error_code.unwrap_or_default().as_str() {
            _ if MISSING.iter().any(|words| message.contains(words)) => not_found(message),
            "UNAUTHENTICATED" | "PERMISSION_DENIED" => unauthorized(message),
            "TEMPORARILY_UNAVAILABLE"
            | "WORKSPACE_TEMPORARILY_UNAVAILABLE"
            | "SERVICE_UNDER_MAINTENANCE"
            | "INTERNAL_ERROR"
            | "IO_ERROR"
            | "DEADLINE_EXCEEDED"
            | "RESOURCE_EXHAUSTED"
            | "ABORTED"
            | "CANCELLED" => unavailable(message),
            _ => failed(message),
        }
    }
}

fn refusal(status: StatusCode, body: &[u8]) -> Error {
    match serde_json::from_slice::<Failure>(body) {
        Ok(failure) => failure.explained(),
        Err(_) if status == StatusCode::FORBIDDEN => unauthorized(status),
        Err(_) if status.is_server_error() => unavailable(status),
        Err(_) => ErrorKind::SourceUnreadable
            .error(format_args!("Databricks answered {status}. Check the `url`")),
    }
}
