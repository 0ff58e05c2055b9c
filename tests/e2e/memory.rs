//! Jobs, bodies and exports share one pool: they wait their turn, and give all of it back.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::server::{Home, Server};

async fn reserved_bytes(server: &Server) -> Vec<u64> {
    let metrics = server.get("/metrics").await.text;
    let gauges = metrics.lines().filter(|line| line.starts_with("diffgate_memory_"));
    gauges.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

#[tokio::test]
async fn more_work_than_fits_takes_turns_and_leaves_nothing_reserved() {
    let server = Home::new().serve(&["--memory=128MiB", "--workers=8"]);
    let side = |edit: usize| {
        let rows = Vec::from_iter((0..2000).map(|id| json!([id, format!("{:0400}", id + edit)])));
        json!({"columns": ["id", "v"], "rows": rows})
    };
    let request = json!({"a": side(0), "b": side(1), "on": ["id"], "limit": 0});
    let failing = json!({"a": side(0), "b": side(1), "on": ["absent"]});
    let work = async || {
        let job = server.run(&request).await;
        let export = server.get(&format!("{job}/export?kind=changed&format=jsonl")).await;
        assert_eq!(export.text.lines().count(), 2000);
        server.post(&failing, &[]).await;
    };
    join_all((0..8).map(|_| work())).await;

    // The last job's threads may still be letting go.
    let is_at_rest = async {
        while reserved_bytes(&server).await != [0; 6] {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), is_at_rest).await.unwrap();
}

#[tokio::test]
async fn what_can_never_fit_is_refused_with_its_fix() {
    let server = Home::new().serve(&["--memory=128MiB"]);
    let names = Vec::from_iter((0..50_000).map(|nth| format!("c{nth}")));
    server.home().write("wide.csv", &format!("{}\n{}\n", names.join(","), ["1"; 50_000].join(",")));
    server.home().write("huge.csv", &format!("v\n\"[{}1]\"\n", "1,".repeat(1_000_000)));
    let json_column = json!({"columns": ["v"], "rows": [[[1]]]});
    for (a, b) in [("wide.csv", json!({"path": "wide.csv"})), ("huge.csv", json_column)] {
        let error: &Value = &server.outcome(&json!({"path_a": a, "b": b})).await["error"];
        assert_eq!(error["code"], "resource_exhausted", "{a}");
        assert!(error["detail"].as_str().unwrap().contains("--memory"), "{error}");
    }
}

#[tokio::test]
async fn the_rows_of_a_very_wide_table_are_read_back() {
    const COLUMNS: usize = 26_000;
    let server = Home::new().serve(&["--memory=1GiB"]);
    let header = Vec::from_iter((0..COLUMNS).map(|nth| format!("\"c{nth}\""))).join(",");
    for (name, last) in [("a.csv", 1), ("b.csv", 2)] {
        server.home().write(name, &format!("{header}\n{}{last}\n", "0,".repeat(COLUMNS - 1)));
    }
    let job = server.run(&json!({"path_a": "a.csv", "path_b": "b.csv", "on": ["c0"]})).await;
    let result = server.get(&format!("{job}/result")).await.json;
    assert_eq!(result["changed"][0]["changed_columns"], json!([format!("c{}", COLUMNS - 1)]));
}
