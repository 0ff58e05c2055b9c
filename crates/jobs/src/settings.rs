//! What the operator can choose about jobs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use secrecy::SecretString;

use crate::WebhookConfig;

#[derive(Clone)]
pub struct Settings {
    /// `None` is SQLite in the data folder.
    pub database_url: Option<SecretString>,
    /// How long a job is kept after it ends.
    pub retention: Duration,
    /// How long an attempt may run.
    pub timeout: Duration,
    pub max_stored_bytes: u64,
    /// For all of one key's uploads.
    pub max_upload_bytes: u64,
    /// Those that end with their process or with a retryable error count.
    pub max_attempts: u32,
    /// For each key.
    pub max_queued: u32,
    /// How long a worker may be silent before its jobs are given to others.
    pub lease: Duration,
    /// How long a process that is told to stop goes on with its jobs.
    pub drain: Duration,
    pub webhooks: BTreeMap<String, WebhookConfig>,
    /// In place of the database's.
    pub clock: Option<Arc<dyn Fn() -> DateTime<Utc> + Send + Sync>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            database_url: None,
            retention: Duration::from_hours(30 * 24),
            timeout: Duration::from_hours(1),
            max_stored_bytes: 10 << 30,
            max_upload_bytes: 5 << 30,
            max_attempts: 3,
            max_queued: 10_000,
            lease: Duration::from_secs(25),
            drain: Duration::from_secs(10),
            webhooks: BTreeMap::new(),
            clock: None,
        }
    }
}
