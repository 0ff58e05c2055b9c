//! Iceberg REST catalogs. One only says where a table's files are, and the stores' own keys read those.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use diffgate_network::http::{Api, Credentials, parsed, unauthorized, unavailable};
use diffgate_network::oauth::{Exchange, OAuthClient};
use diffgate_network::wait;
use diffgate_support::{Error, ErrorKind, Result, Watch};
use reqwest::{StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::runtime::Handle;
use tokio::sync::OnceCell;

use super::metadata::Metadata;

/// Between the levels of a namespace, in a route.
const SEPARATOR: &str = "\u{1f}";
const MOST_LISTED: usize = 100_000;

/// A `[catalogs.NAME]` table.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CatalogConfig {
    url: String,
    warehouse: Option<String>,
    token: Option<SecretString>,
    client_id: Option<String>,
    client_secret: Option<SecretString>,
    token_url: Option<String>,
    scope: Option<String>,
}

#[derive(Default)]
pub struct Catalogs(BTreeMap<String, Arc<Catalog>>);

pub struct Catalog {
    pub name: String,
    api: Api,
    warehouse: Option<String>,
    /// What its routes have after `v1`. The catalog itself says so.
    prefix: OnceCell<Vec<String>>,
    secrets: Vec<SecretString>,
    runtime: Handle,
}

impl Catalogs {
    /// Calls none of them. Needs a runtime.
    pub fn new(configs: &BTreeMap<String, CatalogConfig>) -> Result<Catalogs, String> {
        let catalog = |(name, config): (&String, _)| {
            Ok((
                name.clone(),
                Arc::new(
                    Catalog::new(name, config)
                        .map_err(|why| format!("[catalogs.{name}]: {why}"))?,
                ),
            ))
        };
        configs.iter().map(catalog).collect::<Result<_, String>>().map(Catalogs)
    }

    pub fn get(&self, name: &str) -> Result<&Arc<Catalog>, String> {
        self.0.get(name).ok_or_else(|| "there is no such catalog. One is added under `[catalogs]`, and `GET /stores` lists them".into())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Catalog>> {
        self.0.values()
    }
}

impl Catalog {
    fn new(name: &str, config: &CatalogConfig) -> Result<Catalog, String> {
        let address = |setting: &str, text: &str| {
            let is_plain =
                |url: &Url| ["http", "https"].contains(&url.scheme()) && url.password().is_none();
            Url::parse(text).ok().filter(is_plain).ok_or(format!(
                "`{setting}` must start with https:// or http://, and hold no password"
            ))
        };
        let exposed = |secret: &SecretString| secret.expose_secret().to_owned();
        let credentials = match (&config.token, &config.client_id, &config.client_secret) {
            (_, None, None) if config.token_url.is_some() || config.scope.is_some() => {
                return Err("`token_url` and `scope` need a `client_id`".into());
            }
            (None, None, None) => Credentials::None,
            (Some(token), None, None) => Credentials::Bearer(exposed(token)),
            (None, Some(id), Some(secret)) => {
                let own = format!("{}/v1/oauth/tokens", config.url.trim_end_matches('/'));
                let (url, scope) = (
                    address("token_url", config.token_url.as_ref().unwrap_or(&own))?,
                    config.scope.as_deref(),
                );
                Credentials::Exchanged(
                    Exchange::of_a_client_in_the_form(
                        url,
                        scope.unwrap_or("catalog"),
                        OAuthClient {
                            id: id.clone(),
                            secret: exposed(secret),
                            refresh_token: None,
                        },
                    )
                    .into(),
                )
            }
            _ => return Err("give a `token`, or else `client_id` and `client_secret`".into()),
        };
        Ok(Catalog {
            name: name.to_owned(),
            api: Api::new(address("url", &config.url)?, credentials, explained)?,
            warehouse: config.warehouse.clone(),
            prefix: OnceCell::new(),
            secrets: config.token.iter().chain(&config.client_secret).cloned().collect(),
            runtime: Handle::current(),
        })
    }

    /// Asks for its configuration.
    pub async fn check(&self) -> Result<()> {
        self.prefix().await.map(drop)
    }

    /// `namespace` has dots between its levels.
    pub fn tables(&self, namespace: &str, watch: &Watch) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Page {
            identifiers: Option<Vec<Identifier>>,
            next_page_token: Option<String>,
        }
        #[derive(Deserialize)]
        struct Identifier {
            name: String,
        }
        let listing = async {
            // An empty token asks for the first page.
            let (mut names, mut token) = (Vec::new(), Some(String::new()));
            while let Some(this) = token {
                let mut url = self.url(namespace, None).await?;
                url.query_pairs_mut().append_pair("pageToken", &this);
                let page: Page = self.get(url).await?;
                names.extend(page.identifiers.into_iter().flatten().map(|it| it.name));
                token = page.next_page_token.filter(|next| !next.is_empty());
                if names.len() > MOST_LISTED || token.as_ref() == Some(&this) {
                    return Err(
                        ErrorKind::SourceUnreadable.error("its list of tables does not end")
                    );
                }
            }
            Ok(names)
        };
        wait(&self.runtime, watch, listing)?
            .map_err(|error| error.at(format_args!("the catalog {:?}", self.name)))
    }

    pub(super) fn load(&self, name: &str, watch: &Watch) -> Result<Metadata> {
        #[derive(Deserialize)]
        struct Loaded {
            metadata: Metadata,
        }
        let (namespace, table) = name.rsplit_once('.').unwrap_or(("", name));
        let loaded = async { self.get::<Loaded>(self.url(namespace, Some(table)).await?).await };
        Ok(wait(&self.runtime, watch, loaded)??.metadata)
    }

    async fn url(&self, namespace: &str, table: Option<&str>) -> Result<Url> {
        let (prefix, namespace) =
            (self.prefix().await?.iter().map(String::as_str), namespace.replace('.', SEPARATOR));
        Ok(self.api.url(&Vec::from_iter(
            ["v1"]
                .into_iter()
                .chain(prefix)
                .chain(["namespaces", &namespace, "tables"])
                .chain(table),
        )))
    }

    async fn prefix(&self) -> Result<&Vec<String>> {
        let ask = async || {
            let mut url = self.api.url(&["v1", "config"]);
            if let Some(warehouse) = &self.warehouse {
                url.query_pairs_mut().append_pair("warehouse", warehouse);
            }
            let config: HashMap<String, Json> = self.get(url).await?;
            let prefix =
                ["overrides", "defaults"].iter().find_map(|it| config.get(*it)?["prefix"].as_str());
            let steps = prefix.unwrap_or_default().split('/').filter(|step| !step.is_empty());
            Ok(steps
                .map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned())
                .collect())
        };
        self.prefix.get_or_try_init(ask).await
    }

    async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        let answer = self.api.call(|client| client.get(url.clone())).await;
        parsed(&answer.map_err(|error| {
            self.secrets.iter().fold(error, |error, it| error.without_secret(it.expose_secret()))
        })?)
    }
}

fn explained(status: StatusCode, body: &[u8]) -> Error {
    let answer: Json = serde_json::from_slice(body).unwrap_or_default();
    let message = answer["error"]["message"]
        .as_str()
        .map_or(status.to_string(), |it| it.chars().take(300).collect());
    match status {
        StatusCode::NOT_FOUND => ErrorKind::SourceNotFound
            .error("it has no such table, namespace or warehouse")
            .quoting(message),
        StatusCode::FORBIDDEN => unauthorized(message),
        _ if status.is_server_error() => unavailable(message),
        _ => ErrorKind::SourceUnreadable.error("it refused the call").quoting(message),
    }
}
