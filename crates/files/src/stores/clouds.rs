//! A client for each cloud, from a store's settings.
//!
//! Left without credentials, every one of these builders would ask the instance metadata service.
//! So each gets them, or is told to sign nothing, unless the operator has chosen `ambient`.

use std::sync::Arc;
use std::time::Duration;

use diffgate_network::oauth::Exchange;
use object_store::aws::AmazonS3Builder;
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::list::PaginatedListStore;
use object_store::{
    Certificate, ClientOptions, CredentialProvider, ObjectStore, RetryConfig,
    StaticCredentialProvider,
};
use reqwest::header::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::as_stored::AsStored;

/// A `[stores.NAME]` table.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    pub(super) url: String,
    endpoint: Option<String>,
    credentials: Option<Credentials>,
    ca_file: Option<String>,
    region: Option<String>,
    virtual_hosted: Option<bool>,
    requester_pays: Option<bool>,
    kms_key_id: Option<String>,
    billing_project: Option<String>,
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

/// A store that can also list by the start of a name.
pub(super) trait Cloud: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Cloud for T {}

type Built = Result<Arc<dyn Cloud>, String>;

impl StoreConfig {
    /// The kind of store that `url` names, if every setting suits that.
    pub(super) fn kind(&self) -> Result<&'static str, String> {
        let kind = match self.url.split_once("://").map(|(scheme, _)| scheme) {
            Some("file") => "file",
            Some("s3" | "s3a" | "s3n") => "s3",
            Some("gs") => "gcs",
            Some("az" | "abfs" | "abfss") => "azure",
            _ => {
                return Err("`url` must start with s3://, gs://, az://, abfss:// or file://".into());
            }
        };
        let settings = [
            ("region", self.region.as_deref(), "s3"),
            ("virtual_hosted", self.virtual_hosted.map(|_| "given"), "s3"),
            ("requester_pays", self.requester_pays.map(|_| "given"), "s3"),
            ("kms_key_id", self.kms_key_id.as_deref(), "s3"),
            ("billing_project", self.billing_project.as_deref(), "gcs"),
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
        if kind == "file" && self.ca_file.is_some() {
            return Err("`ca_file` is only for cloud stores".into());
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
            _ => self.azure(bucket),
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
        let builder =
            self.kms_key_id.iter().fold(builder, AmazonS3Builder::with_sse_kms_encryption);
        let builder =
            self.requester_pays.into_iter().fold(builder, AmazonS3Builder::with_request_payer);
        let builder = self
            .virtual_hosted
            .into_iter()
            .fold(builder, AmazonS3Builder::with_virtual_hosted_style_request);
        let builder = self.endpoint.iter().fold(builder, |it, url| match self.virtual_hosted {
            Some(true) => it.with_endpoint(url.replacen("://", &format!("://{bucket}."), 1)),
            _ => it.with_endpoint(url),
        });
        built(
            builder
                .with_bucket_name(bucket)
                .with_client_options(self.options("AWS_")?)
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
            (Some(Credentials::Ambient), None, None) => {
                let builder = GoogleCloudStorageBuilder::from_env();
                let keys = [
                    GoogleConfigKey::ServiceAccount,
                    GoogleConfigKey::ServiceAccountKey,
                    GoogleConfigKey::BearerToken,
                ];
                match keys.iter().any(|key| builder.get_config_value(key).is_some()) {
                    true => builder,
                    false => builder.with_credentials(Arc::new(GoogleDefault::new()?)),
                }
            }
            _ => return Err(give("`service_account_key` or `service_account_file`")),
        };
        let builder = self
            .endpoint
            .iter()
            .fold(builder, |it, url| it.with_base_url(url.trim_end_matches('/')));
        let mut headers = HeaderMap::new();
        if let Some(project) = &self.billing_project {
            headers.insert(
                "x-goog-user-project",
                project.parse().map_err(|_| "`billing_project` is no project")?,
            );
        }
        let store = builder
            .with_bucket_name(bucket)
            .with_client_options(self.options("GOOGLE_")?.with_default_headers(headers))
            .with_http_connector(AsStored)
            .with_retry(retry())
            .build();
        // The parser's complaint can quote the key.
        built(store).map_err(|_| {
            "the service account's key cannot be read. Give the JSON that Google issues".into()
        })
    }

    /// `bucket` is a container, or `CONTAINER@ACCOUNT.dfs.CLOUD`.
    fn azure(&self, bucket: &str) -> Built {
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
        let in_a_cloud = bucket.split_once('@').and_then(|(container, host)| {
            let (account, cloud) =
                host.split_once(".dfs.core.").or(host.split_once(".blob.core."))?;
            Some((container, account, cloud)).filter(|_| cloud != "windows.net")
        });
        let builder = match in_a_cloud {
            Some((container, account, cloud)) => builder
                .with_container_name(container)
                .with_account(account)
                .with_endpoint(format!("https://{account}.blob.core.{cloud}")),
            None => builder.with_url(&self.url),
        };
        let builder = self.account.iter().fold(builder, MicrosoftAzureBuilder::with_account);
        let builder =
            self.endpoint.iter().cloned().fold(builder, MicrosoftAzureBuilder::with_endpoint);
        built(builder.with_client_options(self.options("AZURE_")?).with_retry(retry()).build())
    }

    /// Ambient variables that start with `prefix`, such as `AWS_PROXY_URL`, come after our own choices.
    fn options(&self, prefix: &str) -> Result<ClientOptions, String> {
        let is_plain = self.endpoint.as_ref().is_some_and(|url| url.starts_with("http://"));
        // The default timeout covers a whole body, however large.
        let mut options =
            ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(30));
        let variables =
            std::env::vars_os().filter(|_| self.credentials == Some(Credentials::Ambient));
        for (name, value) in
            variables.filter_map(|(name, it)| name.into_string().ok().zip(it.into_string().ok()))
        {
            if let Some(Ok(key)) = name.strip_prefix(prefix).map(|name| name.to_lowercase().parse())
            {
                options = options.with_config(key, value);
            }
        }
        if let Some(path) = &self.ca_file {
            let pem = std::fs::read(path)
                .map_err(|error| format!("`ca_file` cannot be read: {}", error.kind()))?;
            let all = Certificate::from_pem_bundle(&pem).ok().filter(|all| !all.is_empty());
            let all = all.ok_or("`ca_file` must hold certificates as PEM")?;
            options = all.into_iter().fold(options, ClientOptions::with_root_certificate);
        }
        Ok(if is_plain { options.with_allow_http(true) } else { options })
    }
}

/// The store's own search for credentials knows no federation files.
struct GoogleDefault(Exchange, reqwest::Client);

impl GoogleDefault {
    fn new() -> Result<GoogleDefault, String> {
        let exchange =
            Exchange::of_google_by_default("https://www.googleapis.com/auth/cloud-platform");
        Ok(GoogleDefault(exchange, diffgate_network::http::client()?))
    }
}

impl std::fmt::Debug for GoogleDefault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("GoogleDefault")
    }
}

#[async_trait::async_trait]
impl CredentialProvider for GoogleDefault {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        match self.0.token(&self.1, None).await {
            Ok(bearer) => Ok(Arc::new(GcpCredential { bearer })),
            Err(error) => {
                Err(object_store::Error::Generic { store: "GCS", source: Box::new(error) })
            }
        }
    }
}

fn exposed(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(ExposeSecret::expose_secret)
}

fn retry() -> RetryConfig {
    RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(60), ..Default::default() }
}

fn built(store: object_store::Result<impl Cloud>) -> Built {
    store.map(|store| Arc::new(store) as _).map_err(|error| diffgate_network::root_cause(&error))
}

fn give(keys: &str) -> String {
    format!("give {keys}, or else set `credentials` to \"ambient\" or \"anonymous\"")
}

/// Fit for a URL or a header.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
