//! `diffgate serve` and `diffgate worker`: the workers, with the API or without, until a signal.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use diffgate_api::Routes;
use diffgate_jobs::{Jobs, Life};
use tokio::net::TcpListener;

use crate::config::{Config, Size};
use crate::demo;
use crate::signals::Signals;
use crate::wiring::Parts;

/// For calls in flight and jobs that are handed back. One that takes longer is left to its lease.
const GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct ServeFlags {
    /// With no keys, a loopback address [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    #[command(flatten)]
    process: ProcessFlags,
    /// Also submit a sample job, and print its summary and its link
    #[arg(long)]
    demo: bool,
}

#[derive(clap::Args)]
pub struct ProcessFlags {
    /// For spill files, and by default for jobs and results [default: .diffgate]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The folder whose files callers may read [default: the current one]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A TOML file of settings, stores, connections, keys and webhooks
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Jobs that run at once; with 0, `serve` is the API only [default: 4]
    #[arg(long, value_name = "N")]
    workers: Option<u16>,
    /// For all jobs together; past it, work spills to disk [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
}

impl ProcessFlags {
    pub fn config(self) -> Result<Config> {
        let loaded = Config::load(self.config)?;
        Ok(Config {
            data_dir: self.data_dir.unwrap_or(loaded.data_dir),
            root: self.root.or(loaded.root),
            workers: self.workers.unwrap_or(loaded.workers),
            memory: self.memory.unwrap_or(loaded.memory),
            ..loaded
        })
    }
}

pub async fn serve(flags: ServeFlags) -> Result<()> {
    let config = flags.process.config()?;
    ensure!(!flags.demo || config.workers > 0, "--demo needs a worker to run its job");
    ensure!(
        !flags.demo || config.keys.is_empty() && config.tls.is_none(),
        "--demo calls the API with no key and no TLS, so it needs a server with none"
    );
    let listen = flags.listen.unwrap_or(config.listen.clone());
    run(&config, Some((&listen, Routes::All)), flags.demo).await
}

pub async fn work(flags: ProcessFlags) -> Result<()> {
    let config = flags.config()?;
    ensure!(config.workers > 0, "with `workers` at 0, a worker would do nothing");
    run(&config, config.worker_listen.as_deref().map(|it| (it, Routes::Probes)), false).await
}

async fn run(config: &Config, listen: Option<(&str, Routes)>, shows_a_demo: bool) -> Result<()> {
    config.log.start();
    config.cautions().for_each(|caution| tracing::warn!("{caution}"));
    let mut signals = Signals::new()?;
    let listener = match listen {
        Some((address, routes)) => Some((bind(config, address).await?, routes)),
        None => None,
    };
    let Parts { differ, results, api } = Parts::of(config)?;
    if config.jobs.database_url.is_some() && config.results_url.is_none() {
        tracing::warn!("with no `results_url`, every process must have this same data folder");
    }
    let jobs = Jobs::open(&config.data_dir, differ, results, config.jobs.clone())
        .await
        .map_err(Error::msg)?;

    let mut tasks = tokio::task::JoinSet::new();
    tasks.spawn(jobs.clone().run(config.workers.into()));
    let mut url = String::new();
    match listener {
        Some((listener, routes)) => {
            let is_secure = config.tls.is_some() && matches!(routes, Routes::All);
            url = format!("http{}://{}", if is_secure { "s" } else { "" }, listener.local_addr()?);
            tasks.spawn(diffgate_api::serve(listener, routes, jobs.clone(), api));
            tracing::info!("listening on {url}");
        }
        None => tracing::info!("waiting for jobs"),
    }

    let demo = async {
        if shows_a_demo {
            demo::run(&url).await.context("the demo failed")?;
        }
        std::future::pending().await
    };
    let outcome = tokio::select! {
        failed = demo => failed,
        () = signals.next() => Ok(()),
    };
    tracing::info!("stopping");
    jobs.wind_down();
    tokio::select! {
        () = jobs.reached(Life::Stopped) => {}
        () = signals.next() => jobs.wind_down(),
    }
    let _ = tokio::time::timeout(GRACE, tasks.join_all()).await;
    outcome
}

async fn bind(config: &Config, listen: &str) -> Result<TcpListener> {
    let address = config.address(listen)?;
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}. Choose another address"))
}
