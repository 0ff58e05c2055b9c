//! BigQuery's REST API: insert a job, wait for it, and page through its result.

mod login;
mod pages;
mod tables;
mod types;

use std::sync::Arc;

use diffgate_engine::Definition;
use diffgate_network::http::{Api, Credentials, parsed};
use diffgate_support::{Error, ErrorKind, Result};
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Handle;

use self::types::Heading;
use super::{Configured, Kind};
use crate::catalog::{SchemaName, TableName};
use crate::checksums;
use crate::session::*;
use crate::settings::Settings;
use crate::sql::{Dialect, Lead, STANDARD, Subject};
use diffgate_models::Syntax;

pub(super) const KIND: Kind = Kind {
    name: "bigquery",
    dialect: &Dialect {
        lexer: &sqlparser::dialect::BigQueryDialect {},
        syntax: Syntax { triple_quotes: true, ..Syntax::LIKE_MYSQL },
        quote: '`',
        not_in_names: "`\\",
        bytes: types::BYTEWISE,
        bytes_literal: "safe_convert_bytes_to_string(from_hex('{}'))",
        decimal_literal: "numeric '{}'",
        double_literal: "cast('{}' as float64)",
        timestamp_literals: ["datetime '{}'", "timestamp '{}+00'"],
        as_bigint: "cast({} as int64)",
        random: None,
        recipe: Some(&checksums::BIGQUERY),
        with_must_lead: Lead::Recursive,
        pseudo_columns: types::pseudo_columns,
        is_a_made_up_name: |name| {
            name.strip_prefix('f')
                .and_then(|it| it.strip_suffix('_'))
                .is_some_and(|it| it.parse::<u32>().is_ok())
        },
        ..STANDARD
    },
    configure: |settings, _| configure(settings),
};

#[derive(Clone)]
struct BigQuery {
    api: Arc<Api>,
    project: String,
    dataset: Option<String>,
    location: Option<String>,
    maximum_bytes_billed: Option<u64>,
    running: Option<JobReference>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JobReference {
    job_id: String,
    location: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Job {
    job_reference: JobReference,
    status: Status,
    statistics: Statistics,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    error_result: Option<Failure>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Statistics {
    query: QueryStatistics,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct QueryStatistics {
    statement_type: String,
    schema: Schema,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    fields: Vec<Heading>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    reason: String,
    message: String,
}

fn configure(settings: &mut Settings) -> Configured {
    let credentials = Credentials::Exchanged(Box::new(login::configure(settings)?));
    let url = match settings.endpoint()? {
        Some(url) => url,
        None => Url::parse("https://bigquery.googleapis.com").map_err(|it| it.to_string())?,
    };
    Ok(Box::new(BigQuery {
        api: Arc::new(Api::new(url, credentials, refusal)?.with_patience(settings.patience()?)),
        project: settings.require("project")?,
        dataset: settings.take("dataset"),
        location: settings.take("location"),
        maximum_bytes_billed: settings.number("maximum_bytes_billed")?,
        running: None,
    }))
}

impl Connector for BigQuery {
    fn connect(&self, _: &Handle) -> Result<Box<dyn Session>> {
        Ok(Box::new(self.clone()))
    }
}

impl BigQuery {
    /// Learns what a statement is, at no cost. BigQuery would run a script as readily as a query.
    async fn dry_run(&self, select: &str) -> Result<Job> {
        let job = self.insert(select, None).await?;
        match job.statistics.query.statement_type.as_str() {
            "SELECT" => Ok(job),
            other => {
                Err(ErrorKind::SourceUnreadable.error(format_args!("it is a {other}, not a query")))
            }
        }
    }

    /// Without a job, it is a dry run.
    async fn insert(&self, select: &str, job: Option<&JobReference>) -> Result<Job> {
        let dataset =
            self.dataset.as_ref().map(|it| json!({"projectId": self.project, "datasetId": it}));
        let body = json!({
            "jobReference": {
                "projectId": self.project,
                "jobId": job.map(|job| &job.job_id),
                "location": job.map_or(&self.location, |job| &job.location),
            },
            "configuration": {
                "dryRun": job.is_none(),
                "labels": {"client": "diffgate"},
                "query": {
                    "query": select, "useLegacySql": false, "defaultDataset": dataset,
                    "maximumBytesBilled": self.maximum_bytes_billed.map(|bytes| bytes.to_string()),
                },
            },
        });
        let url = self.url(&["jobs"], None);
        let post = |it: &reqwest::Client| it.post(url.clone()).json(&body);
        let answer =
            if job.is_some() { self.api.follow(post).await } else { self.api.call(post).await };
        let job: Job = match answer {
            // An earlier try did arrive.
            Err(error) if error.kind == ErrorKind::SourceChanged => return Ok(Job::default()),
            answer => parsed(&answer?)?,
        };
        match job.status.error_result {
            Some(failure) => Err(failure.explained()),
            None => Ok(job),
        }
    }

    async fn run(&mut self, select: &str, each: Each<'_>) -> Result<()> {
        // The job has its id and its place before it is sent, so it can be sent again, or cancelled.
        let location = self.dry_run(select).await?.job_reference.location.or(self.location.clone());
        let job = JobReference { job_id: format!("diffgate_{}", uuid::Uuid::now_v7()), location };
        self.running = Some(job.clone());
        self.insert(select, Some(&job)).await?;
        self.read_result(&job, each).await.inspect(|()| self.running = None)
    }

    fn url(&self, steps: &[&str], location: Option<&str>) -> Url {
        let mut url =
            self.api.url(&[&["bigquery", "v2", "projects", &self.project], steps].concat());
        url.query_pairs_mut()
            .append_pair("prettyPrint", "false")
            .extend_pairs(location.map(|it| ("location", it)));
        url
    }
}

impl Session for BigQuery {
    fn describe(&mut self, call: Call, subject: &Subject) -> Result<Description> {
        let headings = match call.wait(self.stored_columns(subject))? {
            Some(headings) => headings,
            None => {
                call.wait(self.dry_run(&subject.select_no_rows()))?.statistics.query.schema.fields
            }
        };
        Ok(Description {
            columns: headings.iter().map(Heading::column).collect(),
            omissions: Vec::new(),
        })
    }

    fn tables(&mut self, call: Call, schema: &SchemaName) -> Result<Vec<String>> {
        call.wait(self.list_tables(schema))
    }

    fn definition(&mut self, call: Call, table: &TableName) -> Result<Option<Definition>> {
        call.wait(self.get_table(table))
    }

    fn fetch(&mut self, call: Call, select: &str, each: Each) -> Result<()> {
        call.wait(self.run(select, each))
    }

    fn abandon(&mut self, runtime: &Handle) {
        if let Some(JobReference { job_id, location }) = &self.running {
            let url = self.url(&["jobs", job_id, "cancel"], location.as_deref());
            let _ = runtime
                .block_on(promptly(self.api.call(|it| it.post(url.clone()).json(&json!({})))));
        }
    }
}

impl Failure {
    fn explained(self) -> Error {
        let Failure { reason, message } = self;
        match reason.as_str() {
            "notFound" => not_found(message),
            "duplicate" => {
                ErrorKind::SourceChanged.error("the job exists already").quoting(message)
            }
            "accessDenied" => unauthorized(message),
            "quotaExceeded" | "resourcesExceeded" | "responseTooLarge" => exhausted(message),
            "bytesBilledLimitExceeded" => ErrorKind::ResourceExhausted
                .error("the query would bill more than `maximum_bytes_billed`. Narrow it with `filter` or `select`")
                .quoting(message),
            "backendError"
            | "internalError"
            | "jobBackendError"
            | "jobInternalError"
            | "rateLimitExceeded"
            | "jobRateLimitExceeded"
            | "stopped"
            | "timeout" => unavailable(message),
            _ => failed(message),
        }
    }
}

fn refusal(status: StatusCode, body: &[u8]) -> Error {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    match Failure::deserialize(&body["error"]["errors"][0]) {
        Ok(failure) => failure.explained(),
        Err(_) if status.is_server_error() => unavailable(status),
        Err(_) => ErrorKind::SourceUnreadable.error(format_args!("BigQuery answered {status}")),
    }
}
