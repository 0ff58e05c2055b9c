//! `diffgate mcp`: the tools for one agent on stdio, with a queue that lasts as long as the process.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result};
use diffgate_files::Stores;
use diffgate_jobs::Jobs;

use crate::config::{Config, Size};
use crate::signals::Signals;
use crate::wiring::Parts;

/// For jobs to stop writing, before their folder is removed.
const GRACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Flags {
    /// The only local folder whose files the agent may read [default: any file that you can]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A TOML file of settings, stores and connections
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Past it, work spills to the temporary folder [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
}

pub async fn run(flags: Flags) -> Result<()> {
    let (mut config, mut signals) = (Config::load(flags.config)?, Signals::new()?);
    let folder = crate::private_folder()?;
    // A server's file may be given, and its queue is not ours.
    (config.data_dir, config.results_url) = (folder.path().to_owned(), None);
    (config.jobs.database_url, config.jobs.drain) = (None, Duration::ZERO);
    config.jobs.webhooks.clear();
    config.memory = flags.memory.unwrap_or(config.memory);
    config.workers = config.workers.max(1);
    config.log.start();
    let stores = match flags.root.as_ref().or(config.root.as_ref()) {
        Some(root) => Stores::confined(root, &config.stores),
        None => Stores::unconfined(&config.stores),
    };
    let Parts { differ, results, api } = Parts::with(&config, stores.map_err(Error::msg)?)?;
    let jobs = Jobs::open(folder.path(), differ, results, config.jobs).await.map_err(Error::msg)?;
    let working = tokio::spawn(jobs.clone().run(config.workers.into()));
    let outcome = tokio::select! {
        served = diffgate_api::serve_mcp_on_stdio(jobs.clone(), api) => served.map_err(Error::msg),
        () = signals.next() => Ok(()),
    };
    jobs.wind_down();
    let _ = tokio::time::timeout(GRACE, working).await;
    outcome
}
