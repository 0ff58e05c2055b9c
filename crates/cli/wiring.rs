//! From the settings to the parts of a server. Nothing here connects to anything.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use diffgate_api::{AccessRules, Tls};
use diffgate_diff::Differ;
use diffgate_files::{OwnStore, Stores};
use reqwest::Url;
use secrecy::ExposeSecret;

use crate::config::Config;

pub struct Parts {
    pub differ: Differ,
    pub results: OwnStore,
    pub api: diffgate_api::Settings,
}

impl Parts {
    /// Makes the data folder. Needs a runtime.
    pub fn of(config: &Config) -> Result<Parts> {
        let root = config.root.as_deref().unwrap_or(Path::new("."));
        let stores = Stores::confined(root, &config.stores).map_err(Error::msg)?;
        let real_root = root.canonicalize()?;
        ensure!(
            !config.data_dir.canonicalize().is_ok_and(|it| real_root.starts_with(it)),
            "the root lies in the data folder, where callers may not read. Choose another --data-dir"
        );
        Parts::with(config, stores)
    }

    pub fn with(config: &Config, mut stores: Stores) -> Result<Parts> {
        let (data_dir, spill_dir) = (&config.data_dir, config.data_dir.join("spill"));
        let in_data_dir = || format!("the data folder {}", data_dir.display());
        // Results hold the callers' data, so other users of the machine may not look in.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&spill_dir)
            .with_context(in_data_dir)?;
        stores.hide(data_dir).with_context(in_data_dir)?;
        let results = match &config.results_url {
            Some(url) => stores.claim(url).map_err(Error::msg).context("`results_url`")?,
            None => stores.claim_folder(&data_dir.join("results")).map_err(Error::msg)?,
        };
        let mut differ = config.differ(stores, &spill_dir)?;
        let of_google = std::env::var("GOOGLE_APPLICATION_CREDENTIALS").ok();
        let keys = config
            .stores
            .values()
            .filter_map(|it| it.service_account_file.as_ref())
            .chain(&of_google);
        let database =
            config.jobs.database_url.as_ref().and_then(|url| Url::parse(url.expose_secret()).ok());
        let mut parameters = database.iter().flat_map(Url::query_pairs);
        let tls_key = parameters.find(|(name, _)| name == "sslkey").map(|(_, it)| it.into_owned());
        let private = differ.connections.iter().flat_map(|it| &it.private_files);
        let of_dbt = Vec::from_iter(differ.projects.private_files());
        let private = private.chain(&of_dbt).chain(keys).chain(&tls_key);
        // A pipe has no path to hide, and callers cannot read one.
        let own =
            config.file.iter().chain(config.tls.iter().map(|[_, key]| key)).map(|it| it.as_path());
        for path in private.map(Path::new).chain(own).filter(|it| it.is_file()) {
            differ.stores.hide(path).with_context(|| path.display().to_string())?;
        }

        let stores = differ.stores.summaries().into_iter().map(|it| it.name);
        let sources = Vec::from_iter(
            stores.chain(config.connections.keys().chain(config.catalogs.keys()).cloned()),
        );
        let api = diffgate_api::Settings {
            access: AccessRules::new(&config.keys, &config.cors_origins, &sources)
                .map_err(Error::msg)?,
            max_body_bytes: config.max_body.0 as usize,
            client_timeout: config.client_timeout,
            tls: config
                .tls
                .as_ref()
                .map(|[certificate, key]| Tls::new(certificate, key))
                .transpose()
                .map_err(Error::msg)?,
        };
        Ok(Parts { differ, results, api })
    }
}
