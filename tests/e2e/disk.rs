//! What a job takes from the machine's disk and file table, and gives back.

use serde_json::{Value, json};

use crate::server::{Home, orders, with};

/// Two tables whose fingerprints outgrow the least memory, in opposite orders.
fn too_large_to_hold(home: &Home) -> Value {
    let line = |id: u64| format!("{:x}\n", id.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    home.write("a.csv", &format!("v\n{}", String::from_iter((0..400_000).map(line))));
    home.write("b.csv", &format!("v\n{}", String::from_iter((1..400_000).rev().map(line))));
    json!({"path_a": "a.csv", "path_b": "b.csv", "types": {"v": "text"}})
}

#[tokio::test]
async fn a_full_disk_fails_the_job_and_not_the_server() {
    // No file may pass 1 MiB, or 2 where the shell counts in KiB.
    let server = Home::limited("-f 2048").serve(&["--memory=128MiB"]);
    let spilling = too_large_to_hold(server.home());
    let error = &server.outcome(&spilling).await["error"];
    assert_eq!(error["code"], "resource_exhausted");
    assert!(error["detail"].as_str().unwrap().contains("--memory"), "{error}");

    let cell = std::fs::read_to_string(server.home().path("a.csv")).unwrap();
    server.home().write("long.csv", &format!("v\nshort\n\"{cell}\"\n"));
    server.home().write("short.csv", "v\n");
    let storing = json!({"path_a": "long.csv", "path_b": "short.csv"});
    let error = &server.outcome(&storing).await["error"];
    assert_eq!(error["code"], "resource_exhausted");
    assert!(error["detail"].as_str().unwrap().contains("`limit`"), "{error}");

    server.run(&orders()).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn spill_files_have_no_name_and_go_with_their_job() {
    let server = Home::new().serve(&["--memory=128MiB", "--workers=1"]);
    let (request, folder) =
        (too_large_to_hold(server.home()), server.home().path(".diffgate/spill"));
    let spills = || server.open_files().iter().any(|it| it.starts_with(&folder));
    for cancels in [false, true] {
        let route = server.submit(&request).await;
        while !spills() {
            assert!(server.get(&route).await.json["finished_at"].is_null(), "it did not spill");
        }
        assert_eq!(folder.read_dir().unwrap().count(), 0, "a crash would leave a file");
        if cancels {
            server.send(reqwest::Method::POST, &format!("{route}/cancel")).await;
        }
        // The one worker takes this only when it has let go of the other.
        server.run(&orders()).await;
        assert!(!spills());
    }
}

#[test]
fn the_copy_of_a_database_that_a_crash_left_goes_at_the_next_start() {
    let mut server = Home::new().serve(&[]);
    let left = server.home().path(".diffgate/spill/sqliteAb12Cd");
    std::fs::create_dir(&left).unwrap();
    std::fs::write(left.join("db"), "rows").unwrap();
    server.restart("KILL", &[]);
    assert!(!left.exists());
}

#[tokio::test]
async fn a_side_may_have_more_files_than_can_be_open() {
    let server = Home::limited("-n 128").serve(&[]);
    let export = format!("{}/export?kind=only_in_a", server.run(&orders()).await);
    let (home, parquet) = (server.home(), server.get(&export).await.bytes);
    std::fs::create_dir(home.path("parts")).unwrap();
    for part in 0..500 {
        std::fs::write(home.path(&format!("parts/{part}")), &parquet).unwrap();
    }
    let job = server.outcome(&with(orders(), json!({"path_a": "parts"}))).await;
    assert_eq!(job["result"]["only_in_a_count"], 500, "{job}");
}
