//! Sending the outbox's messages, signed as <https://www.standardwebhooks.com> specifies.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use chrono::Utc;
use reqwest::{Client, Url, redirect};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::task::JoinSet;

use crate::Jobs;
use crate::queue::Message;

const PATIENCE: Duration = Duration::from_secs(15);
const MOST_IN_FLIGHT: usize = 32;
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Seconds after each failure: three days in all.
const PAUSES: [u64; 11] = [2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];

/// A `[webhooks.NAME]` table. Its URL may be a secret too.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    url: SecretString,
    secret: SecretString,
}

pub struct Webhooks(BTreeMap<String, Hook>);

struct Hook {
    client: Client,
    url: Url,
    key: hmac::Key,
}

impl Webhooks {
    pub fn new(configs: &BTreeMap<String, WebhookConfig>) -> Result<Webhooks, String> {
        let hook = |(name, config): (&String, _)| {
            Ok((
                name.clone(),
                Hook::new(config).map_err(|why| format!("`webhooks.{name}`: {why}"))?,
            ))
        };
        configs.iter().map(hook).collect::<Result<_, _>>().map(Webhooks)
    }

    pub(crate) fn check(&self, name: &str) -> Result<(), String> {
        match Vec::from_iter(self.0.keys()).as_slice() {
            _ if self.0.contains_key(name) => Ok(()),
            [] => Err("no webhook is configured. Add one under `[webhooks]`".into()),
            names => Err(format!("there is no such webhook. Use one of {names:?}")),
        }
    }
}

impl Hook {
    fn new(WebhookConfig { url, secret }: &WebhookConfig) -> Result<Hook, String> {
        let url = Url::parse(url.expose_secret())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("`url` must start with https:// or http://")?;
        let key = STANDARD_NO_PAD
            .decode(secret.expose_secret().trim_start_matches("whsec_").trim_end_matches('='));
        let key = (key.ok().filter(|key| !key.is_empty()))
            .ok_or("`secret` must be base64, such as `openssl rand -base64 32` gives")?;
        diffgate_network::install_tls();
        let mut client = (Client::builder().redirect(redirect::Policy::none()).timeout(PATIENCE))
            .user_agent(concat!("diffgate/", env!("CARGO_PKG_VERSION")));
        if url.scheme() == "http" {
            // The machine may have no certificates.
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(|error| diffgate_network::root_cause(&error))?;
        Ok(Hook { client, url, key: hmac::Key::new(hmac::HMAC_SHA256, &key) })
    }

    async fn send(&self, Message { id, payload, .. }: &Message) -> Result<(), String> {
        let timestamp = Utc::now().timestamp();
        let signature = hmac::sign(&self.key, format!("{id}.{timestamp}.{payload}").as_bytes());
        let call = (self.client.post(self.url.clone()).body(payload.clone()))
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        match call.send().await {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => Err(format!("it answered {}", answer.status().as_u16())),
            Err(error) => Err(diffgate_network::root_cause(&error.without_url())),
        }
    }
}

pub(crate) async fn keep_delivering(jobs: Arc<Jobs>) {
    let mut in_flight = JoinSet::new();
    while !jobs.webhooks.0.is_empty() {
        // If this process dies, a message is due again once its call would have timed out.
        match jobs.queue.due_messages(MOST_IN_FLIGHT - in_flight.len(), PATIENCE * 2).await {
            Ok(due) => {
                due.into_iter().for_each(|it| drop(in_flight.spawn(deliver(jobs.clone(), it))))
            }
            Err(fault) => tracing::error!(%fault, "cannot read the outbox"),
        }
        tokio::select! {
            Some(_) = in_flight.join_next() => {}
            _ = tokio::time::timeout(LOOK_EVERY, jobs.queue.events.deliverable.notified()) => {}
        }
    }
}

pub(crate) async fn deliver(jobs: Arc<Jobs>, message: Message) {
    let sent = match jobs.webhooks.0.get(&message.hook) {
        Some(hook) => hook.send(&message).await,
        None => Err("this process has no such webhook".into()),
    };
    let pause = PAUSES.get(message.attempts as usize - 1).filter(|_| sent.is_err());
    let outcome = match (&sent, pause) {
        (Ok(()), _) => "delivered",
        (Err(_), Some(_)) => "failed",
        (Err(_), None) => "abandoned",
    };
    jobs.queue.metrics.deliveries.with_label_values(&[&message.hook, outcome]).inc();
    if let Err(why) = sent {
        tracing::warn!(job = %message.job, hook = message.hook, why, "webhook {outcome}");
    }
    let again = pause.map(|&seconds| Duration::from_secs(seconds));
    if let Err(fault) = jobs.queue.settle_message(&message, again).await {
        tracing::error!(%fault, "cannot write the outbox");
    }
}
