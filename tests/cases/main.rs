//! Runs every table of the TOML files here as a job, and again through a snapshot of each side.
//!
//! `cargo test --test cases NAME` runs the cases whose `file/name` holds `NAME`.

mod content;
#[expect(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/server.rs"]
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Trial};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use self::content::Content;
use self::server::{Server, with};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");
const COUNTS: [&str; 4] =
    ["only_in_a_count", "only_in_b_count", "changed_count", "unchanged_count"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    a: Option<Content>,
    b: Option<Content>,
    /// JSON for the rest of the request. What it has under "a" and "b" goes into the sides, and a
    /// `path` there starts in the side's folder.
    request: Option<String>,
    /// Only in A, only in B, changed and unchanged.
    counts: Option<[u64; 4]>,
    /// JSON that the result must contain: objects in part, and lists item by item.
    expect: Option<String>,
    /// The codes of all the result's warnings.
    #[serde(default)]
    warns: BTreeSet<String>,
    /// The code of the problem that refuses or fails the job.
    error: Option<String>,
    /// Texts that the problem, or else the warnings, must hold.
    #[serde(default)]
    says: Vec<String>,
}

fn main() -> ExitCode {
    let runtime = Arc::new(tokio::runtime::Runtime::new().unwrap());
    // The server starts with the first case that runs, so a list of the cases needs none.
    let server = Arc::new(OnceLock::new());
    let trials = all_cases().into_iter().map(|(name, case)| {
        let (runtime, server) = (runtime.clone(), server.clone());
        Trial::test(name.clone(), move || {
            runtime.block_on(case.run(&name, server.get_or_init(Server::new)));
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn all_cases() -> BTreeMap<String, Case> {
    let mut cases = BTreeMap::new();
    for path in std::fs::read_dir(HERE).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|it| it == "toml") {
            let file = path.file_stem().unwrap().to_string_lossy();
            let tables: BTreeMap<String, Case> =
                toml::from_str(&std::fs::read_to_string(&path).unwrap())
                    .unwrap_or_else(|error| panic!("{file}: {error}"));
            cases.extend(tables.into_iter().map(|(name, case)| (format!("{file}/{name}"), case)));
        }
    }
    cases
}

impl Case {
    async fn run(&self, name: &str, server: &Server) {
        let request = self.request(&server.home().path(name));
        let answer = result_of(server, "/diffs", &request).await;
        self.check(&answer);
        if self.error.is_none() {
            for side in ["a", "b"].into_iter().filter(|side| request.get(side).is_some()) {
                let track = format!("{}:{side}", name.replace('/', ":"));
                check_a_snapshot(server, &track, &request, side, &answer).await;
            }
        }
    }

    /// Writes the sides into `folder`.
    fn request(&self, folder: &Path) -> Value {
        let mut request = parsed(&self.request);
        for (side, content) in [("a", &self.a), ("b", &self.b)] {
            if let Some(content) = content {
                let mut path = content.write(folder, side);
                path.extend(request[side]["path"].as_str());
                request[side]["path"] = json!(path);
            }
        }
        request
    }

    fn check(&self, answer: &Value) {
        let asserts = self.counts.is_some() || self.expect.is_some() || self.error.is_some();
        assert!(asserts, "the case needs `counts`, `expect` or `error`");
        assert_eq!(answer["code"].as_str(), self.error.as_deref(), "{answer}");

        let mut wanted = parsed(&self.expect);
        for (name, count) in COUNTS.into_iter().zip(self.counts.into_iter().flatten()) {
            wanted[name] = count.into();
        }
        assert_eq!(pruned(answer, &wanted).to_string(), wanted.to_string());

        let items = |name: &str| answer[name].as_array().into_iter().flatten();
        let codes = items("warnings").filter_map(|it| it["code"].as_str().map(str::to_owned));
        assert_eq!(BTreeSet::from_iter(codes), self.warns, "{}", answer["warnings"]);

        let notes = [answer].into_iter().chain(items("errors")).chain(items("warnings"));
        let texts = notes.flat_map(|it| [&it["pointer"], &it["detail"]]).filter_map(Value::as_str);
        let told = Vec::from_iter(texts).join("\n");
        for text in &self.says {
            assert!(told.contains(text), "{text:?} is not in {told:?}");
        }
    }
}

/// A snapshot of `side` must equal its source, and give the `direct` result in its place.
async fn check_a_snapshot(
    server: &Server,
    track: &str,
    request: &Value,
    side: &str,
    direct: &Value,
) {
    let (source, run) = (&request[side], json!({"track": track, "run": 1}));
    let reading = json!({"null_equals_empty": request["null_equals_empty"]});

    let keep = with(reading.clone(), json!({"source": source}));
    let kept = result_of(server, &format!("/tracks/{track}/runs"), &keep).await;
    assert_eq!(kept["outcome"], "baseline", "{kept}");

    let itself = with(reading, json!({"a": run, "b": source, "mode": "ordered"}));
    let itself = result_of(server, "/diffs", &itself).await;
    assert_eq!(itself["outcome"], "identical", "{itself}");

    let through = result_of(server, "/diffs", &with(request.clone(), json!({side: run}))).await;
    let (through, direct) = (without_null_values(through), without_null_values(direct.clone()));
    for (name, value) in direct.as_object().unwrap() {
        if !["inputs", "warnings"].contains(&name.as_str()) {
            assert_eq!(through.get(name).unwrap_or(&through), value, "{name}, through {track}");
        }
    }
}

/// A run takes no `null_values`, so no cause offers it any.
fn without_null_values(mut json: Value) -> Value {
    match &mut json {
        Value::Object(members)
            if members.get("option").is_some_and(|it| it.to_string().contains("null_values")) =>
        {
            members["option"] = Value::Null;
        }
        Value::Object(members) => {
            members.values_mut().for_each(|it| *it = without_null_values(it.take()))
        }
        Value::Array(items) => items.iter_mut().for_each(|it| *it = without_null_values(it.take())),
        _ => {}
    }
    json
}

/// The job's `/result`, or else the problem that refused or failed it.
async fn result_of(server: &Server, route: &str, request: &Value) -> Value {
    let answer = server.call(Method::POST, route, &[], request.to_string()).await;
    if answer.status >= 400 {
        return answer.json;
    }
    let job = answer.header("location");
    match server.wait(job).await["error"].take() {
        Value::Null => server.get(&format!("{job}/result")).await.json,
        problem => problem,
    }
}

fn parsed(object: &Option<String>) -> Value {
    serde_json::from_str(object.as_deref().unwrap_or("{}")).unwrap()
}

/// `actual`, less the members that `wanted` does not name.
fn pruned(actual: &Value, wanted: &Value) -> Value {
    match (actual, wanted) {
        (Value::Object(actual), Value::Object(wanted)) => wanted
            .iter()
            .filter_map(|(name, wanted)| Some((name, pruned(actual.get(name)?, wanted))))
            .collect(),
        (Value::Array(actual), Value::Array(wanted)) if actual.len() == wanted.len() => {
            actual.iter().zip(wanted).map(|(actual, wanted)| pruned(actual, wanted)).collect()
        }
        _ => actual.clone(),
    }
}
