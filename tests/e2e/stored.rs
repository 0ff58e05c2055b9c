//! Data folders that earlier releases wrote. Each must still give the answers that it gave then.

use std::path::Path;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::server::{Home, Server};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

#[tokio::test]
async fn every_stored_format_opens_whole() {
    let versions = Path::new(STORED).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let versions = Vec::from_iter(versions.filter(|it| it.join("data/jobs.sqlite").exists()));
    assert!(!versions.is_empty());
    for version in versions {
        let server = serve_a_copy(&version);
        let answers = std::fs::read(version.join("answers.json")).unwrap();
        let answers: serde_json::Map<_, _> = serde_json::from_slice(&answers).unwrap();
        for (route, then) in &answers {
            let now = server.wait(route).await;
            assert!(holds(&now, then), "{}: {route}\nnow: {now}\nthen: {then}", version.display());
        }
    }
}

#[tokio::test]
async fn a_snapshot_that_lacks_a_range_index_is_no_mismatch() {
    let server = serve_a_copy(&Path::new(STORED).join("v2-range-index"));
    let source = Path::new(STORED).join("../cases/inputs/range_index_b.parquet");
    std::fs::copy(source, server.home().path("t.parquet")).unwrap();
    let run = json!({"source": {"path": "t.parquet"}}).to_string();
    let job = server.call(Method::POST, "/tracks/t/runs", &[], run).await;
    let result = &server.wait(job.header("location")).await["result"];
    assert_eq!(result["outcome"], "identical", "{result}");
    assert_eq!(result["warnings"][0]["code"], "column_not_kept");
}

fn serve_a_copy(version: &Path) -> Server {
    let home = Home::new();
    let paths = [version.join("data"), home.path(".diffgate")];
    assert!(Command::new("cp").arg("-R").args(paths).status().unwrap().success());
    home.serve(&[])
}

/// Later releases may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}
