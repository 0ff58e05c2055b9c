//! A prefix of an S3 bucket.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use serde::Deserialize;
use tokio::runtime::Handle;

use super::StoreConfig;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Credentials {
    Ambient,
    Anonymous,
}

pub(super) struct Bucket {
    /// Ends with a slash.
    pub url: String,
    pub store: Arc<dyn ObjectStore>,
    pub runtime: Handle,
}

impl Bucket {
    pub fn new(config: &StoreConfig) -> Result<Bucket, String> {
        crate::install_tls();

        // Left without credentials, the builder would ask the instance metadata service.
        let mut builder =
            match (config.credentials, &config.access_key_id, &config.secret_access_key) {
                (None, Some(id), Some(secret)) => {
                    if ![id, secret].into_iter().chain(&config.session_token).all(|it| is_token(it))
                    {
                        return Err(
                            "a key or token is empty, or has a space or a line end in it".into()
                        );
                    }
                    AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret)
                }
                (Some(Credentials::Anonymous), None, None) => {
                    AmazonS3Builder::new().with_skip_signature(true)
                }
                (Some(Credentials::Ambient), None, None) => AmazonS3Builder::from_env(),
                _ => {
                    return Err("give `access_key_id` and `secret_access_key`, or else set \
                            `credentials` to \"ambient\" or \"anonymous\""
                        .into());
                }
            };
        if let Some(token) = &config.session_token {
            builder = builder.with_token(token);
        }
        if let Some(region) = &config.region {
            builder = builder.with_region(region);
        }
        if let Some(endpoint) = &config.endpoint {
            if !(is_token(endpoint)
                && (endpoint.starts_with("http://") || endpoint.starts_with("https://")))
            {
                return Err("`endpoint` must be a URL that starts with http:// or https://".into());
            }
            builder = builder.with_endpoint(endpoint);
        }
        // The default timeout covers a whole body, however large.
        let client = ClientOptions::new()
            .with_allow_http(config.endpoint.is_some())
            .with_timeout_disabled()
            .with_read_timeout(Duration::from_secs(30));
        let retry = RetryConfig {
            max_retries: 6,
            retry_timeout: Duration::from_secs(60),
            ..Default::default()
        };

        let url = format!("{}/", config.url.trim_end_matches('/'));
        let (name, _) = split(&url).ok_or("`url` must name a bucket, as in s3://lake/exports/")?;
        let builder = builder.with_bucket_name(name).with_client_options(client).with_retry(retry);
        let store = builder.build().map_err(|error| crate::root_cause(&error))?;
        Ok(Bucket { url, store: Arc::new(store), runtime: Handle::current() })
    }

    /// The key in the bucket, if `url` lies under the prefix and is no dot-file there.
    pub fn key_of(&self, url: &str) -> Option<Path> {
        let below = url.strip_prefix(&self.url)?;
        // Parsing would drop the second of two slashes, and so get round a check of the prefix.
        if below.starts_with('/') || below.split('/').any(|name| name.starts_with('.')) {
            return None;
        }
        Path::parse(split(url)?.1).ok()
    }
}

/// The bucket and the key.
fn split(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("s3://")?.split_once('/').filter(|(bucket, _)| is_token(bucket))
}

/// Fit for a URL or a header.
fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
