//! Data folders that earlier releases wrote. Each must still give the answers that it gave then.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::server::Home;

#[tokio::test]
async fn every_stored_format_opens_whole() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    let versions = stored.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let versions = Vec::from_iter(versions.filter(|it| it.join("data/jobs.sqlite").exists()));
    assert!(!versions.is_empty());
    for version in versions {
        let (home, data) = (Home::new(), version.join("data"));
        let copy = Command::new("cp").arg("-R").args([data, home.path(".diffgate")]).status();
        assert!(copy.unwrap().success());
        let server = home.serve(&[]);

        let answers = std::fs::read(version.join("answers.json")).unwrap();
        let answers: serde_json::Map<_, _> = serde_json::from_slice(&answers).unwrap();
        for (route, then) in &answers {
            let now = server.wait(route).await;
            assert!(holds(&now, then), "{}: {route}\nnow: {now}\nthen: {then}", version.display());
        }
    }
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
