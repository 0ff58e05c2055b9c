//! Running diffs with no server, for every command that compares.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use diffgate_diff::result::Verdict;
use diffgate_diff::{Code, DiffOutput, DiffRequest, Differ, NoTracks, Order, Problem};
use diffgate_engine::Rows;
use diffgate_files::Stores;
use diffgate_jobs::{StoredRows, compare_and_store};
use diffgate_support::Watch;
use serde_json::{Map, Value};
use tokio::runtime::Handle;

use crate::config::{Config, Size};
use crate::signals::Signals;
use crate::{duckdb_file, print, progress};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// A TOML file of settings, stores and connections
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Past it, work spills to the temporary folder [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
}

/// Of `NAME:REST`: whether that is a `connection` or a `catalog`, and both parts.
pub type Named<'t> = (&'static str, &'t str, &'t str);

pub struct Alone {
    pub differ: Differ,
    /// The connections of those that are sides.
    duckdb_files: BTreeMap<String, String>,
    /// Of the work in hand, which a signal cancels.
    watch: tokio::sync::watch::Sender<Arc<Watch>>,
}

impl Flags {
    /// `sides` are the arguments that name some.
    pub fn run(
        &self,
        runtime: &Handle,
        sides: &[&str],
        work: impl FnOnce(&mut Alone) -> Result<ExitCode>,
    ) -> Result<ExitCode> {
        let _runtime = runtime.enter();
        self.told(Alone::new(self, sides).and_then(|mut alone| work(&mut alone)))
    }

    /// With `--json`, an error is also printed as a problem document.
    pub fn told(&self, outcome: Result<ExitCode>) -> Result<ExitCode> {
        if let (Err(error), true) = (&outcome, self.json) {
            let problem = (error.downcast_ref::<Problem>().cloned())
                .unwrap_or_else(|| Code::InvalidRequest.problem(format!("{error:#}")));
            print_json(&problem)?;
        }
        outcome
    }
}

impl Alone {
    fn new(flags: &Flags, sides: &[&str]) -> Result<Alone> {
        let mut config = Config::load(flags.config.clone())?;
        (config.memory, config.workers) = (flags.memory.unwrap_or(config.memory), 1);
        let duckdb_files = duckdb_file::connect(sides, &mut config.connections)?;
        let stores = Stores::unconfined(&config.stores).map_err(Error::msg)?;
        let differ = config.differ(stores, &std::env::temp_dir())?;
        let alone = Alone { differ, duckdb_files, watch: Default::default() };
        if !config.connections.is_empty() {
            alone.cancel_on_a_signal()?;
        }
        Ok(alone)
    }

    /// The rows go to files in `folder`, and not into memory.
    pub fn compare_and_store(&mut self, order: &Order, folder: &Path) -> Result<StoredRows> {
        let store = self.differ.stores.claim_folder(folder).map_err(Error::msg)?;
        // A signal must not leave the folder behind.
        self.cancel_on_a_signal()?;
        let watch = self.next_watch();
        let resources = self.differ.resources(watch.clone());
        Ok(progress::shown_during(&watch, || {
            compare_and_store(&self.differ, order, &resources, store)
        })?)
    }

    pub fn compare(&self, order: &Order) -> Result<(DiffOutput, Vec<Rows>), Problem> {
        let (diff, watch, mut rows) = (self.differ.prepare(order)?, self.next_watch(), Vec::new());
        let resources = self.differ.resources(watch.clone());
        let output = progress::shown_during(&watch, || {
            self.differ.run(diff, &resources, &NoTracks, &mut rows)
        })?;
        Ok((output, rows))
    }

    pub fn in_a_named_source<'t>(&'t self, text: &'t str) -> Option<Named<'t>> {
        if let Some((file, rest)) = duckdb_file::split(text) {
            return Some(("connection", self.duckdb_files.get(file)?, rest));
        }
        let (name, rest) = name_and_rest(text)?;
        let field = self.differ.connections.get(name).map(|_| "connection").or(self
            .differ
            .catalogs
            .get(name)
            .map(|_| "catalog"));
        Some((field.ok()?, name, rest))
    }

    /// A cancelled one is not replaced, so a signal also stops the work that is to come.
    pub fn next_watch(&self) -> Arc<Watch> {
        self.watch.send_modify(|watch| {
            if !watch.is_cancelled() {
                *watch = Arc::default();
            }
        });
        self.watch.borrow().clone()
    }

    /// A warehouse would go on with its query after this process had ended. A second signal does end it.
    fn cancel_on_a_signal(&self) -> Result<()> {
        if self.watch.receiver_count() > 0 {
            return Ok(());
        }
        let (mut signals, in_hand) = (Signals::new()?, self.watch.subscribe());
        tokio::spawn(async move {
            signals.next().await;
            in_hand.borrow().cancel();
            signals.next().await;
            std::process::exit(2);
        });
        Ok(())
    }
}

/// Of `NAME:REST`, both parts, unless that is a URL or a path that exists.
pub fn name_and_rest(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(_, rest)| !rest.starts_with("//") && !Path::new(text).exists())
}

/// Refuses the fields that only a server can honour.
pub fn check(request: &DiffRequest) -> Result<()> {
    let fields = [
        ("labels", request.labels.is_some()),
        ("notify", request.notify.is_some()),
        ("timeout_seconds", request.timeout_seconds.is_some()),
    ];
    match fields.iter().find(|(_, is_given)| *is_given) {
        Some((field, _)) => {
            bail!("--request: `{field}` is for jobs on a server. Leave it out, or give --server")
        }
        None => Ok(()),
    }
}

/// What `--request` gives: a JSON object, or `@` and a file that holds one.
pub fn request_fields(given: &Option<String>) -> Result<Map<String, Value>> {
    let text = match given.as_ref().map(|text| (text, text.strip_prefix('@'))) {
        None => return Ok(Map::new()),
        Some((_, Some(file))) => read_text(Path::new(file)).context("--request")?,
        Some((text, None)) => text.clone(),
    };
    serde_json::from_str(&text).context("--request must be a JSON object, or @FILE")
}

pub fn read_text(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).with_context(|| file.display().to_string())?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!has_errors, "{} is not UTF-8. Save it as that", file.display());
    Ok(text.into_owned())
}

pub fn json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

pub fn exit_status(verdict: Verdict) -> ExitCode {
    ExitCode::from(u8::from(verdict == Verdict::Fail))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}
