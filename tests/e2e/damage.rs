//! A flipped bit in a stored file is the server's error, and never data.

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};

use crate::server::{Server, orders};

const FLIPS: usize = 40;

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Runs `check` with one bit flipped at a time, from the first byte of `file` to its last.
async fn with_each_flip(file: &Path, check: impl AsyncFn()) {
    let whole = std::fs::read(file).unwrap();
    for nth in 0..FLIPS {
        let mut flipped = whole.clone();
        flipped[nth * (whole.len() - 1) / (FLIPS - 1)] ^= 1 << (nth % 8);
        std::fs::write(file, flipped).unwrap();
        check().await;
    }
    std::fs::write(file, whole).unwrap();
}

#[tokio::test]
async fn damaged_rows_are_never_served() {
    let server = Server::new();
    let job = server.run(&orders()).await;
    let files = files_under(&server.home().path(".diffgate/results"));
    let changed = files.iter().find(|it| it.to_str().unwrap().contains("changed")).unwrap();
    let routes = ["/export?kind=changed&format=csv", "/export?kind=changed", "/rows?kind=changed"];
    with_each_flip(changed, async || {
        for route in routes.into_iter().chain(["/result", "/report"]) {
            let answer = server.get(&format!("{job}{route}")).await;
            answer.assert_problem(500, "internal");
            assert!(answer.text.contains("damaged"), "{}", answer.text);
        }
    })
    .await;
    assert_eq!(server.get(&format!("{job}{}", routes[0])).await.status, 200);
}

#[tokio::test]
async fn a_damaged_snapshot_makes_no_differences() {
    let server = Server::new();
    let run = json!({"source": {"path": "monday.csv"}}).to_string();
    let first = server.call(Method::POST, "/tracks/t/runs", &[], run).await;
    server.wait(first.header("location")).await;
    let request = json!({"a": {"track": "t", "run": 1}, "path_b": "monday.csv"});
    let outcome = async || -> Value { server.outcome(&request).await };

    let files = files_under(&server.home().path(".diffgate/results/runs"));
    with_each_flip(&files[0], async || {
        let error = &outcome().await["error"];
        assert_eq!((&error["code"], &error["status"]), (&json!("internal"), &json!(500)));
    })
    .await;
    assert_eq!(outcome().await["result"]["outcome"], "identical");
}
