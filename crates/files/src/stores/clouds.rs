//! A client for each cloud, from a store's settings.
//!
//! Left without credentials, every one of these builders would ask the instance metadata service.
//! So each gets them, or is told to sign nothing, unless the operator has chosen `ambient`.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::{ClientOptions, ObjectStore, RetryConfig, StaticCredentialProvider};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

/// A `[stores.NAME]` table.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    pub(super) url: String,
    endpoint: Option<String>,
    credentials: Option<Credentials>,
    region: Option<String>,
    access_key_id: Option<String>,
    secret_access_key: Option<SecretString>,
    session_token: Option<SecretString>,
    service_account_key: Option<SecretString>,
    pub service_account_file: Option<String>,
    account: Option<String>,
    account_key: Option<SecretString>,
    sas_token: Option<SecretString>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Credentials {
    Ambient,
    Anonymous,
}

type Built = Result<Arc<dyn ObjectStore>, String>;

impl StoreConfig {
    /// The kind of store that `url` names, if every setting suits that.
    pub(super) fn kind(&self) -> Result<&'static str, String> {
        let kind = match self.url.split_once("://").map(|(scheme, _)| scheme) {
            Some("file") => "file",
            Some("s3") => "s3",
            Some("gs") => "gcs",
            Some("az" | "abfs" | "abfss") => "azure",
            _ => {
                return Err("`url` must start with s3://, gs://, az://, abfss:// or file://".into());
            }
        };
        let settings = [
            ("region", self.region.as_deref(), "s3"),
            ("access_key_id", self.access_key_id.as_deref(), "s3"),
            ("secret_access_key", exposed(&self.secret_access_key), "s3"),
            ("session_token", exposed(&self.session_token), "s3"),
            ("service_account_key", exposed(&self.service_account_key), "gcs"),
            ("service_account_file", self.service_account_file.as_deref(), "gcs"),
            ("account", self.account.as_deref(), "azure"),
            ("account_key", exposed(&self.account_key), "azure"),
            ("sas_token", exposed(&self.sas_token), "azure"),
            ("endpoint", self.endpoint.as_deref(), if kind == "file" { "cloud" } else { kind }),
        ];
        for (name, value, suits) in settings {
            match value {
                Some(_) if suits != kind => {
                    return Err(format!("`{name}` is only for {suits} stores"));
                }
                Some(value) if suits != "gcs" && !is_token(value) => {
                    return Err(format!("`{name}` is empty, or has a space or a line end in it"));
                }
                _ => {}
            }
        }
        let is_a_url =
            |it: &String| is_token(it) && (it.starts_with("http://") || it.starts_with("https://"));
        match self.endpoint.as_ref().is_none_or(is_a_url) {
            true => Ok(kind),
            false => Err("`endpoint` must be a URL that starts with http:// or https://".into()),
        }
    }

    pub(super) fn client(&self, kind: &str, bucket: &str) -> Built {
        diffgate_network::install_tls();
        match kind {
            "s3" => self.s3(bucket),
            "gcs" => self.gcs(bucket),
            _ => self.azure(),
        }
    }

    fn s3(&self, bucket: &str) -> Built {
        let builder = AmazonS3Builder::new();
        let builder =
            match (self.credentials, &self.access_key_id, exposed(&self.secret_access_key)) {
                (None, Some(id), Some(secret)) => {
                    builder.with_access_key_id(id).with_secret_access_key(secret)
                }
                (Some(Credentials::Anonymous), None, None) => builder.with_skip_signature(true),
                (Some(Credentials::Ambient), None, None) => AmazonS3Builder::from_env(),
                _ => return Err(give("`access_key_id` and `secret_access_key`")),
            };
        let builder =
            exposed(&self.session_token).into_iter().fold(builder, AmazonS3Builder::with_token);
        let builder = self.region.iter().fold(builder, AmazonS3Builder::with_region);
        let builder = self.endpoint.iter().fold(builder, AmazonS3Builder::with_endpoint);
        built(
            builder
                .with_bucket_name(bucket)
                .with_client_options(self.options())
                .with_retry(retry())
                .build(),
        )
    }

    fn gcs(&self, bucket: &str) -> Built {
        let builder = GoogleCloudStorageBuilder::new();
        let builder = match (
            self.credentials,
            exposed(&self.service_account_key),
            &self.service_account_file,
        ) {
            (None, Some(key), None) => builder.with_service_account_key(key),
            (None, None, Some(path)) => builder.with_service_account_path(path),
            (Some(Credentials::Anonymous), None, None) => {
                let none = StaticCredentialProvider::new(GcpCredential { bearer: String::new() });
                builder.with_credentials(Arc::new(none)).with_skip_signature(true)
            }
            (Some(Credentials::Ambient), None, None) => GoogleCloudStorageBuilder::from_env(),
            _ => return Err(give("`service_account_key` or `service_account_file`")),
        };
        let builder = self
            .endpoint
            .iter()
            .fold(builder, |it, url| it.with_base_url(url.trim_end_matches('/')));
        let store = builder
            .with_bucket_name(bucket)
            .with_client_options(self.options())
            .with_retry(retry())
            .build();
        // The parser's complaint can quote the key.
        built(store).map_err(|_| {
            "the service account's key cannot be read. Give the JSON that Google issues".into()
        })
    }

    fn azure(&self) -> Built {
        let builder = MicrosoftAzureBuilder::new();
        let builder = match (self.credentials, exposed(&self.account_key), exposed(&self.sas_token))
        {
            (None, Some(key), None) => builder.with_access_key(key),
            (None, None, Some(token)) => builder.with_config(AzureConfigKey::SasKey, token),
            (Some(Credentials::Anonymous), None, None) => {
                let none = StaticCredentialProvider::new(AzureCredential::SASToken(Vec::new()));
                builder.with_credentials(Arc::new(none)).with_skip_signature(true)
            }
            (Some(Credentials::Ambient), None, None) => MicrosoftAzureBuilder::from_env(),
            _ => return Err(give("`account_key` or `sas_token`")),
        };
        let builder = self.account.iter().fold(builder, MicrosoftAzureBuilder::with_account);
        let builder =
            self.endpoint.iter().cloned().fold(builder, MicrosoftAzureBuilder::with_endpoint);
        built(
            builder
                .with_url(&self.url)
                .with_client_options(self.options())
                .with_retry(retry())
                .build(),
        )
    }

    /// The default timeout covers a whole body, however large.
    fn options(&self) -> ClientOptions {
        let is_plain = self.endpoint.as_ref().is_some_and(|url| url.starts_with("http://"));
        let options = ClientOptions::new().with_allow_http(is_plain);
        options.with_timeout_disabled().with_read_timeout(Duration::from_secs(30))
    }
}

fn exposed(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(ExposeSecret::expose_secret)
}

fn retry() -> RetryConfig {
    RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(60), ..Default::default() }
}

fn built(store: object_store::Result<impl ObjectStore>) -> Built {
    store.map(|store| Arc::new(store) as _).map_err(|error| diffgate_network::root_cause(&error))
}

fn give(keys: &str) -> String {
    format!("give {keys}, or else set `credentials` to \"ambient\" or \"anonymous\"")
}

/// Fit for a URL or a header.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
