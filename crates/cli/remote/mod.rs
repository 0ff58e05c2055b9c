//! `--server`: running a command's job on a server, to which its local files are sent.

mod client;
mod files;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use diffgate_diff::result::Verdict;
use diffgate_diff::{Code, Problem};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;

pub use client::TOKEN_VARIABLE;

use self::client::Client;
use crate::alone::{self, Named, name_and_rest};
use crate::report_file::{Format, ReportFiles};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// Run the job on this server, and upload local files to it. Its key is in DIFFGATE_TOKEN
    #[arg(long, value_name = "URL", conflicts_with_all = ["config", "memory"])]
    pub server: Option<String>,
}

/// A server, with what this command has put on it. The uploads go with the command, and so does a job
/// that has not ended.
pub struct Remote {
    client: Client,
    /// Whether each name is a `connection` or a `catalog`.
    sources: BTreeMap<String, &'static str>,
    uploads: Vec<String>,
    unfinished: Option<String>,
}

/// A job or a suite that has succeeded.
pub struct Ended {
    pub route: String,
    pub verdict: Verdict,
    pub document: Value,
}

#[derive(Deserialize)]
struct Standing {
    id: String,
    finished_at: Option<String>,
    verdict: Option<Verdict>,
    error: Option<Problem>,
}

impl Remote {
    pub fn connect(url: &str, runtime: &Handle) -> Result<Remote> {
        let (client, mut sources) = (Client::new(url, runtime)?, BTreeMap::new());
        for (route, field) in [("/stores", "catalog"), ("/connections", "connection")] {
            let listed = client.get(route)?;
            let items = listed["items"].as_array().into_iter().flatten();
            let items = items.filter(|it| field == "connection" || it["kind"] == "catalog");
            sources.extend(items.filter_map(|it| Some((it["name"].as_str()?.to_owned(), field))));
        }
        Ok(Remote { client: client.patient(), sources, uploads: Vec::new(), unfinished: None })
    }

    pub fn in_a_named_source<'t>(&self, text: &'t str) -> Option<Named<'t>> {
        let (name, rest) = name_and_rest(text)?;
        Some((self.sources.get(name)?, name, rest))
    }

    /// The field and its value for a path: `upload` if there are such files here, and else the server's own `path`.
    pub fn place(&mut self, path: &str) -> Result<(&'static str, Value)> {
        Ok(match files::find(path)? {
            files::Found::Nothing => ("path", path.into()),
            files::Found::File(name) => ("upload", self.upload(&name, Path::new(path))?.into()),
            files::Found::Several(files) => {
                let ids = files.iter().map(|(name, path)| self.upload(name, path));
                ("upload", ids.collect::<Result<Value>>()?)
            }
        })
    }

    /// `collection` is `diffs` or `suites`.
    pub fn run(&mut self, collection: &str, request: &Value) -> Result<Ended> {
        let key = uuid::Uuid::now_v7().to_string();
        let mut document = self.client.json(Method::POST, &format!("/{collection}"), |call| {
            Ok(call.header("Idempotency-Key", &key).json(request))
        })?;
        let mut standing = Standing::deserialize(&document)?;
        let route = self.unfinished.insert(format!("/{collection}/{}", standing.id)).clone();
        while standing.finished_at.is_none() {
            document = self
                .client
                .json(Method::GET, &route, |call| Ok(call.header("Prefer", "wait=30")))?;
            standing = Standing::deserialize(&document)?;
        }
        self.unfinished = None;
        let Some(verdict) = standing.verdict else {
            bail!(
                standing.error.unwrap_or_else(
                    || Code::Cancelled.problem("the job was cancelled on the server")
                )
            );
        };
        Ok(Ended { route, verdict, document })
    }

    /// For a job that nobody has asked to see.
    pub fn discard(&self, job: &Ended) {
        let _ = self.client.once(Method::DELETE, &job.route);
    }

    pub fn get(&self, route: &str) -> Result<Value> {
        self.client.get(route)
    }

    pub fn download(&self, route: &str, out: &mut dyn Write) -> Result<()> {
        self.client.download(route, out)
    }

    /// Writes the reports, and prints the text or else the `json`.
    pub fn conclude(
        &self,
        ended: &Ended,
        reports: &ReportFiles,
        json: Option<Value>,
    ) -> Result<ExitCode> {
        let report = |format: &str| {
            let mut text = Vec::new();
            self.download(&format!("{}/report?format={format}", ended.route), &mut text)?;
            Ok::<_, anyhow::Error>(String::from_utf8(text)?)
        };
        reports.try_write(|format| match format {
            Format::Html => report("html"),
            Format::Markdown => report("markdown"),
        })?;
        match json {
            Some(json) => alone::print_json(&json)?,
            None => report("text")
                .and_then(|text| crate::print(|out| out.write_all(text.as_bytes())))?,
        }
        let _ = writeln!(std::io::stderr(), "See {}/#{}", self.client.url, ended.route);
        Ok(alone::exit_status(ended.verdict))
    }

    fn upload(&mut self, name: &str, path: &Path) -> Result<String> {
        let upload = self.client.json(Method::POST, "/uploads", |call| {
            let file = std::fs::File::open(path)?;
            let found = file.metadata()?;
            let mut call = call
                .query(&json!({"name": name}))
                .header("Content-Type", "application/octet-stream");
            if found.is_file() {
                call = call.header("Content-Length", found.len());
            }
            Ok(call.body(tokio::fs::File::from(file)))
        });
        let id = String::deserialize(
            &upload.map_err(|it| it.context(path.display().to_string()))?["id"],
        )?;
        self.uploads.push(id.clone());
        Ok(id)
    }
}

/// What this leaves, the server removes in its own time.
impl Drop for Remote {
    fn drop(&mut self) {
        let cancel = self.unfinished.iter().map(|route| (Method::POST, format!("{route}/cancel")));
        let deletes = self.uploads.iter().map(|id| (Method::DELETE, format!("/uploads/{id}")));
        let _ =
            cancel.chain(deletes).try_for_each(|(method, route)| self.client.once(method, &route));
    }
}
