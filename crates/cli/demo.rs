//! `--demo`: the README's sample files, compared through the API as any caller would.
//!
//! They go as inline rows, so the demo needs no file on disk.

use anyhow::{Context, Result};
use serde_json::{Value, json};

const MONDAY: &str = include_str!("../../docs/samples/orders_monday.csv");
const TUESDAY: &str = include_str!("../../docs/samples/orders_tuesday.csv");

pub async fn run(url: &str) -> Result<()> {
    let request =
        json!({"a": side(MONDAY), "b": side(TUESDAY), "on": ["id"], "labels": {"demo": "orders"}});
    diffgate_network::install_tls();
    // Loopback needs no certificates, and a machine may have none.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let submit = client.post(format!("{url}/diffs")).header("Prefer", "wait=60").json(&request);
    let job: Value = submit.send().await?.error_for_status()?.json().await?;

    let id = job["id"].as_str().context("the answer is no job")?;
    let summary = job["result"]["summary"].as_str().or(job["error"]["detail"].as_str());
    let summary = summary.unwrap_or("still queued behind other jobs");
    crate::print(|out| {
        writeln!(out, "Monday's orders against Tuesday's: {summary}")?;
        writeln!(out, "  its page: {url}/#/diffs/{id}")?;
        writeln!(out, "  the job:  {url}/diffs/{id}")?;
        writeln!(out, "  its rows: {url}/diffs/{id}/rows?kind=changed")?;
        writeln!(out, "  the API:  {url}/docs")
    })
}

/// The samples have no quoted cell.
fn side(csv: &str) -> Value {
    let mut lines = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    json!({"columns": lines.next(), "rows": lines.collect::<Vec<_>>()})
}
