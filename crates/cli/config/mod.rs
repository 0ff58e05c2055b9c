//! The settings. Flags beat `DIFFGATE_*` variables, which beat the file.

mod layers;
mod log;
mod size;

use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::{NonZeroU32, NonZeroUsize};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use diffgate_api::KeyConfig;
use diffgate_diff::{DbtProjects, Differ};
use diffgate_engine::Engine;
use diffgate_files::{CatalogConfig, Catalogs, StoreConfig, Stores};
use diffgate_support::{MemoryPool, SpillDir};
use diffgate_warehouses::{ConnectionConfig, Connections, SNOWFLAKE_SWITCH};

pub use size::Size;

use self::layers::Layers;
use self::log::{Format, Log};
use self::size::Allowance;

/// It also ends idle connections, which must outlast the 60 s of a load balancer's.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(75);
const LEAST_MEMORY: u64 = 128 << 20;

pub struct Config {
    /// The file that was read, if any.
    pub file: Option<PathBuf>,
    pub listen: String,
    pub worker_listen: Option<String>,
    /// The certificate and its key.
    pub tls: Option<[PathBuf; 2]>,
    pub data_dir: PathBuf,
    pub root: Option<PathBuf>,
    pub workers: u16,
    pub memory: Size,
    pub results_url: Option<String>,
    pub jobs: diffgate_jobs::Settings,
    pub log: Log,
    pub max_body: Size,
    pub client_timeout: Duration,
    pub cors_origins: Vec<String>,
    pub keys: BTreeMap<String, KeyConfig>,
    pub max_input_rows: Option<u64>,
    pub allow_unlimited: bool,
    pub stores: BTreeMap<String, StoreConfig>,
    pub catalogs: BTreeMap<String, CatalogConfig>,
    pub connections: BTreeMap<String, ConnectionConfig>,
}

impl Config {
    /// From the file and the environment. The caller applies its flags.
    pub fn load(file: Option<PathBuf>) -> Result<Config> {
        let mut layers = Layers::new(file)?;
        let config = Config {
            file: layers.path.clone(),
            listen: layers.take("listen")?.unwrap_or("127.0.0.1:8080".into()),
            worker_listen: layers.take("worker_listen")?,
            tls: match (layers.take("tls_cert")?, layers.take("tls_key")?) {
                (Some(certificate), Some(key)) => Some([certificate, key]),
                (None, None) => None,
                _ => bail!("give both `tls_cert` and `tls_key`, or neither"),
            },
            data_dir: layers.take("data_dir")?.unwrap_or(".diffgate".into()),
            root: layers.take("root")?,
            workers: layers.take("workers")?.unwrap_or(4),
            memory: layers.take("memory")?.unwrap_or(Size(1 << 30)),
            results_url: layers.take("results_url")?,
            jobs: job_settings(&mut layers)?,
            log: Log {
                format: layers.take("log_format")?.unwrap_or(Format::Text),
                level: layers.take("log_level")?.unwrap_or(tracing::Level::INFO),
            },
            client_timeout: seconds(&mut layers, "client_timeout_seconds")?
                .unwrap_or(CLIENT_TIMEOUT),
            cors_origins: layers.take_list("cors_origins")?,
            keys: layers.take_tables("keys")?,
            max_body: layers.take("max_body")?.unwrap_or(Size(16 << 20)),
            max_input_rows: layers.take("max_input_rows")?,
            allow_unlimited: layers.take("allow_unlimited")?.unwrap_or(true),
            stores: layers.take_tables("stores")?,
            catalogs: layers.take_tables("catalogs")?,
            connections: layers.take_tables("connections")?,
        };
        layers.refuse_the_rest()?;
        config.restart_if_snowflake_needs_it()?;
        Ok(config)
    }

    /// A file that is a pipe cannot be read again. The connection then says what to set.
    fn restart_if_snowflake_needs_it(&self) -> Result<()> {
        if self.connections.values().any(|it| it.kind == "snowflake")
            && std::env::var_os(SNOWFLAKE_SWITCH).is_none()
            && self.file.as_ref().is_some_and(|it| it.is_file())
        {
            let mut again = Command::new(std::env::current_exe()?);
            let error =
                again.args(std::env::args_os().skip(1)).env(SNOWFLAKE_SWITCH, "true").exec();
            return Err(error).context(format!("set {SNOWFLAKE_SWITCH}=true"));
        }
        Ok(())
    }

    /// What works, and yet should be changed.
    pub fn cautions(&self) -> impl Iterator<Item = String> {
        self.keys.iter().filter(|(_, key)| key.is_weak()).map(|(name, _)| {
            format!("`keys.{name}` has a token of under 20 characters, which can be guessed. Make one with `openssl rand -hex 24`")
        })
    }

    pub fn address(&self, listen: &str) -> Result<SocketAddr> {
        let address = listen.to_socket_addrs().ok().and_then(Iterator::min);
        let address = address.with_context(|| {
            format!("cannot listen on {listen:?}: give an address such as 127.0.0.1:8080")
        })?;
        ensure!(
            address.ip().is_loopback() || !self.keys.is_empty(),
            "cannot listen on {listen}: with no `[keys]`, anyone could call. Add a key, or listen on a \
             loopback address, such as 127.0.0.1:8080"
        );
        Ok(address)
    }

    /// Needs a runtime.
    pub fn differ(&self, stores: Stores, spill_dir: &Path) -> Result<Differ> {
        let Size(memory) = self.memory;
        ensure!(memory >= LEAST_MEMORY, "`memory` must be at least {}MiB", LEAST_MEMORY >> 20);
        let (memory, jobs) = (MemoryPool::new(memory as usize), usize::from(self.workers));
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let threads = cores.min(Engine::affordable_threads(jobs, memory.bytes_for_jobs()));
        crate::allocator::keep_below(memory.process_bytes(), threads.get())?;
        diffgate_network::install_tls();
        // A key's `sources` go by these names alone.
        let is_taken = |name: &&String| {
            self.connections.contains_key(*name)
                || stores.summaries().iter().any(|it| it.name == **name)
        };
        if let Some(name) = self.catalogs.keys().find(is_taken) {
            bail!("[catalogs.{name}]: a store or a connection has that name. Choose another");
        }
        Ok(Differ {
            engine: Engine::new(threads, jobs, memory.bytes_for_jobs()),
            stores,
            catalogs: Catalogs::new(&self.catalogs).map_err(Error::msg)?,
            connections: Connections::new(&self.connections, spill_dir).map_err(Error::msg)?,
            projects: DbtProjects::new(&self.connections, spill_dir).map_err(Error::msg)?,
            spill: SpillDir::new(spill_dir.to_owned()),
            memory,
            max_input_rows: self.max_input_rows,
            allow_unlimited: self.allow_unlimited,
        })
    }
}

fn job_settings(layers: &mut Layers) -> Result<diffgate_jobs::Settings> {
    let usual = diffgate_jobs::Settings::default();
    let days = |days: NonZeroU32| Duration::from_hours(24 * u64::from(days.get().min(1_000_000)));
    let drain = |seconds: u32| Duration::from_secs(seconds.into());
    Ok(diffgate_jobs::Settings {
        database_url: layers.take::<String>("database_url")?.map(Into::into),
        retention: layers.take("retention_days")?.map_or(usual.retention, days),
        timeout: seconds(layers, "timeout_seconds")?.unwrap_or(usual.timeout),
        max_stored_bytes: layers.take("max_stored")?.map_or(usual.max_stored_bytes, |Size(it)| it),
        max_upload_bytes: layers
            .take("max_upload")?
            .map_or(usual.max_upload_bytes, |Allowance(it)| it),
        max_attempts: layers.take("max_attempts")?.map_or(usual.max_attempts, NonZeroU32::get),
        max_queued: layers.take("max_queued")?.map_or(usual.max_queued, NonZeroU32::get),
        lease: seconds(layers, "lease_seconds")?.unwrap_or(usual.lease),
        drain: layers.take("drain_seconds")?.map_or(usual.drain, drain),
        webhooks: layers.take_tables("webhooks")?,
        clock: None,
    })
}

fn seconds(layers: &mut Layers, name: &'static str) -> Result<Option<Duration>> {
    Ok(layers.take(name)?.map(|it: NonZeroU32| Duration::from_secs(it.get().into())))
}
