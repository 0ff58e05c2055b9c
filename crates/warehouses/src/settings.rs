//! A connection's table in the configuration. No error here quotes a value, which may be a secret.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use diffgate_models::DbtConfig;

#[derive(Clone, Deserialize)]
pub struct ConnectionConfig {
    pub kind: String,
    #[serde(default)]
    pub(crate) allow_sql: bool,
    #[serde(default)]
    pub(crate) checksums: bool,
    pub(crate) max_connections: Option<NonZeroU16>,
    /// For whoever renders the connection's queries. Nothing here reads it.
    pub dbt: Option<DbtConfig>,
    #[serde(flatten)]
    pub(crate) of_its_kind: Map<String, Json>,
}

/// The settings of one kind, which takes out those that it knows.
pub(crate) struct Settings {
    given: Map<String, Json>,
    known: Vec<&'static str>,
    secrets: Vec<String>,
    /// Those that hold its secrets or its data.
    pub files: Vec<String>,
}

impl Settings {
    pub fn new(config: &ConnectionConfig) -> Settings {
        Settings {
            given: config.of_its_kind.clone(),
            known: vec!["kind", "allow_sql", "checksums", "max_connections", "dbt"],
            secrets: Vec::new(),
            files: Vec::new(),
        }
    }

    pub fn take(&mut self, name: &'static str) -> Option<String> {
        self.known.push(name);
        // Any other stays, and is refused in the end.
        let text = match self.given.get(name)? {
            Json::String(text) => text.clone(),
            Json::Number(number) => number.to_string(),
            _ => return None,
        };
        self.given.remove(name).map(|_| text)
    }

    pub fn number(&mut self, name: &'static str) -> Result<Option<u64>, String> {
        let number = self.take(name).map(|text| text.parse());
        number.transpose().map_err(|_| format!("`{name}` must be a whole number"))
    }

    /// For how long a call is made again while its query goes on. Five minutes is as in the vendors' own clients.
    pub fn patience(&mut self) -> Result<Duration, String> {
        Ok(Duration::from_secs(self.number("retry_seconds")?.unwrap_or(300)))
    }

    pub fn keep_secret(&mut self, secret: &str) {
        self.secrets.push(secret.to_owned());
    }

    pub fn require(&mut self, name: &'static str) -> Result<String, String> {
        self.take(name).ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn secret(&mut self, name: &'static str) -> Option<String> {
        self.take(name).inspect(|secret| self.secrets.push(secret.clone()))
    }

    pub fn file(&mut self, name: &'static str) -> Option<String> {
        self.take(name).inspect(|path| self.files.push(path.clone()))
    }

    /// A secret that is given in place, or as the path of a file that holds it.
    pub fn secret_or_file(
        &mut self,
        name: &'static str,
        file: &'static str,
    ) -> Result<Option<String>, String> {
        let secret = match (self.take(name), self.file(file)) {
            (Some(_), Some(_)) => return Err(format!("give `{name}` or `{file}`, not both")),
            (None, Some(path)) => Some(
                std::fs::read_to_string(path)
                    .map_err(|error| format!("`{file}` cannot be read: {}", error.kind()))?,
            ),
            (secret, None) => secret,
        };
        self.secrets.extend(secret.clone());
        Ok(secret)
    }

    /// The entries of a table. TOML makes another table of `hive.x = 1`, so that is flattened.
    pub fn table(&mut self, table: &'static str) -> Result<BTreeMap<String, String>, String> {
        self.known.push(table);
        let (mut flat, mut left) = match self.given.remove(table) {
            None => return Ok(BTreeMap::new()),
            Some(Json::Object(entries)) => (BTreeMap::new(), Vec::from_iter(entries)),
            Some(_) => return Err(format!("`{table}` must be a table")),
        };
        while let Some((name, value)) = left.pop() {
            match value {
                Json::Object(inner) => left
                    .extend(inner.into_iter().map(|(it, value)| (format!("{name}.{it}"), value))),
                Json::Array(_) => return Err(format!("`{table}.{name}` must be one value")),
                Json::String(text) => drop(flat.insert(name, text)),
                other => drop(flat.insert(name, other.to_string())),
            }
        }
        Ok(flat)
    }

    /// The address of an HTTP service.
    pub fn endpoint(&mut self) -> Result<Option<Url>, String> {
        let is_bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password(), url.query()) == ("", None, None)
        };
        let parse = |text: String| {
            let url = Url::parse(&text).ok().filter(is_bare);
            url.ok_or("`url` must be like https://host:port, with no user or parameters".into())
        };
        self.take("url").map(parse).transpose()
    }

    /// A database's URL, with the `password` setting put in.
    pub fn database_url(&mut self, schemes: &[&str]) -> Result<Url, String> {
        let url = Url::parse(&self.require("url")?).ok();
        let mut url = url.filter(|url| schemes.contains(&url.scheme())).ok_or(format!(
            "`url` must be like {}://user:password@host:port/database, with one host. \
             Percent-encode the password, or give it as `password`",
            schemes[0]
        ))?;
        let passwords = url.query_pairs().filter(|(name, _)| name == "password");
        self.secrets.extend(passwords.map(|(_, password)| password.into_owned()));
        let keys = url.query_pairs().filter(|(name, _)| name.ends_with("key"));
        self.files.extend(keys.map(|(_, path)| path.into_owned()));
        if let Some(password) = self.secret("password") {
            let encoded = percent_encoding::utf8_percent_encode(
                &password,
                percent_encoding::NON_ALPHANUMERIC,
            );
            url.set_password(Some(&encoded.to_string())).map_err(|()| "`url` needs a host")?;
        }
        if let Some(encoded) = url.password() {
            let decoded = percent_decode_str(encoded).decode_utf8_lossy();
            self.secrets.extend([encoded.to_owned(), decoded.into_owned()]);
        }
        Ok(url)
    }

    /// Refuses what no one has taken, and gives the secrets that were.
    pub fn finish(mut self) -> Result<Vec<String>, String> {
        if let Some(name) = self.given.keys().next() {
            if self.known.contains(&name.as_str()) {
                return Err(format!("`{name}` must be text"));
            }
            let known = self.known.join(", ");
            return Err(format!("`{name}` is no setting of this kind. The settings are {known}"));
        }
        self.secrets.retain(|secret| !secret.is_empty());
        Ok(self.secrets)
    }
}
