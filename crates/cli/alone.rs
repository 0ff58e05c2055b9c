//! Running diffs with no server, for every command that compares.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use diffgate_diff::result::Verdict;
use diffgate_diff::{Code, DiffOutput, DiffRequest, Differ, NoTracks, Order, Problem};
use diffgate_engine::Rows;
use diffgate_files::Stores;
use diffgate_support::Watch;
use serde_json::{Map, Value};
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};

use crate::config::{Config, Size};
use crate::{print, progress};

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

pub struct Alone {
    pub differ: Differ,
    /// Of the work in hand, which a signal cancels.
    watch: tokio::sync::watch::Sender<Arc<Watch>>,
}

impl Flags {
    /// With `--json`, an error is also printed as a problem document.
    pub fn run(
        &self,
        runtime: &Handle,
        work: impl FnOnce(&Alone) -> Result<ExitCode>,
    ) -> Result<ExitCode> {
        let outcome = runtime.block_on(async { Alone::new(self) }).and_then(|alone| work(&alone));
        if let (Err(error), true) = (&outcome, self.json) {
            let problem = (error.downcast_ref::<Problem>().cloned())
                .unwrap_or_else(|| Code::InvalidRequest.problem(format!("{error:#}")));
            print_json(&problem)?;
        }
        outcome
    }
}

impl Alone {
    fn new(flags: &Flags) -> Result<Alone> {
        let mut config = Config::load(flags.config.clone())?;
        (config.memory, config.workers) = (flags.memory.unwrap_or(config.memory), 1);
        let stores = Stores::unconfined(&config.stores).map_err(Error::msg)?;
        let differ = config.differ(stores, &std::env::temp_dir())?;
        let alone = Alone { differ, watch: Default::default() };
        if !config.connections.is_empty() {
            alone.cancel_on_a_signal()?;
        }
        Ok(alone)
    }

    pub fn compare(&self, order: &Order) -> Result<(DiffOutput, Vec<Rows>), Problem> {
        let (diff, watch, mut rows) = (self.differ.prepare(order)?, self.next_watch(), Vec::new());
        let resources = self.differ.resources(watch.clone());
        let output = progress::shown_during(&watch, || {
            self.differ.run(diff, &resources, &NoTracks, &mut rows)
        })?;
        Ok((output, rows))
    }

    /// Of `NAME:REST`, if no path is called so: whether that is a `connection` or a `catalog`, and both parts.
    pub fn in_a_named_source<'t>(&self, text: &'t str) -> Option<(&'static str, &'t str, &'t str)> {
        let (name, rest) = text
            .split_once(':')
            .filter(|(_, rest)| !rest.starts_with("//") && !Path::new(text).exists())?;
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
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let in_hand = self.watch.subscribe();
        tokio::spawn(async move {
            while tokio::select! { it = terminate.recv() => it, it = interrupt.recv() => it }
                .is_some()
            {
                let watch = in_hand.borrow();
                if watch.is_cancelled() {
                    std::process::exit(2);
                }
                watch.cancel();
            }
        });
        Ok(())
    }
}

/// Refuses the fields that only a server can honour.
pub fn check(request: &DiffRequest) -> Result<()> {
    let fields = [
        ("labels", request.labels.is_some()),
        ("notify", request.notify.is_some()),
        ("timeout_seconds", request.timeout_seconds.is_some()),
    ];
    match fields.iter().find(|(_, is_given)| *is_given) {
        Some((field, _)) => bail!("--request: `{field}` is for jobs on a server. Leave it out"),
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
