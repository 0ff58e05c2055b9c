//! What may be read, and who may call.

use std::os::unix::fs::symlink;

use reqwest::Method;
use serde_json::json;

use crate::server::{Home, Server, orders, with};

#[tokio::test]
async fn nothing_outside_the_root_can_be_read() {
    let (server, outside) = (Server::new(), Home::new());
    let (home, secret) = (server.home(), outside.path("monday.csv"));
    symlink(&secret, home.path("link.csv")).unwrap();
    symlink(outside.path(""), home.path("folder")).unwrap();
    symlink(home.path(".diffgate/jobs.sqlite"), home.path("jobs.csv")).unwrap();
    home.write(".env", "a\n1\n");
    let absolute = secret.to_str().unwrap();
    let climbing = format!("../{}/monday.csv", outside.path("").file_name().unwrap().display());

    for path in [
        absolute,
        &format!("file://{absolute}"),
        &climbing,
        "../absent.csv",
        "link.csv",
        "folder/monday.csv",
        "folder/absent.csv",
        ".env",
        "jobs.csv",
        ".diffgate/jobs.sqlite",
        "diffgate.toml",
        "s3://lake/a.csv",
        "http://127.0.0.1/a.csv",
    ] {
        let answer = server.post(&with(orders(), json!({"path_a": path})), &[]).await;
        answer.assert_problem(403, "source_not_allowed");
    }

    std::fs::create_dir(home.path("parts")).unwrap();
    symlink(&secret, home.path("parts/1.csv")).unwrap();
    for path in ["parts", "*.csv", "fold*/monday.csv"] {
        let job = server.outcome(&with(orders(), json!({"path_a": path}))).await;
        assert_eq!(job["error"]["code"], "source_not_allowed", "{path}");
    }
    let hidden = server.outcome(&with(orders(), json!({"path_a": "*.toml"}))).await;
    assert_eq!(hidden["error"]["code"], "source_not_found");

    symlink("monday.csv", home.path("inside.csv")).unwrap();
    server
        .run(&with(orders(), json!({"path_a": "inside.csv", "path_b": home.path("tuesday.csv")})))
        .await;
}

#[tokio::test]
async fn a_link_made_after_the_submit_leads_nowhere() {
    let (mut server, outside) = (Home::new().serve(&["--workers=0"]), Home::new());
    let job = server.submit(&with(orders(), json!({"path_a": "later.csv"}))).await;
    symlink(outside.path("monday.csv"), server.home().path("later.csv")).unwrap();
    server.restart("TERM", &[]);
    assert_eq!(server.wait(&job).await["error"]["code"], "source_not_allowed");
}

#[tokio::test]
async fn a_folder_can_be_a_store() {
    let outside = Home::new();
    let url = format!("file://{}", outside.path("").canonicalize().unwrap().display());
    let server = Server::configured(&format!("[stores.drop]\nurl = '{url}'"));
    server.run(&with(orders(), json!({"path_a": format!("{url}/monday.csv")}))).await;
    assert_eq!(
        server.get("/stores").await.json["items"],
        json!([{"name": "local", "kind": "file", "url": null}, {"name": "drop", "kind": "file", "url": url + "/"}])
    );
}

#[tokio::test]
async fn web_pages_cannot_call_the_server() {
    let server = Server::new();
    let call = async |header| server.call(Method::GET, "/diffs", &[header], String::new()).await;
    for header in [
        ("Host", "example.com"),
        ("Host", "localhost.example.com:80"),
        ("Origin", "https://example.com"),
        ("Origin", "null"),
    ] {
        call(header).await.assert_problem(403, "forbidden");
    }
    for header in [("Host", "localhost:9"), ("Host", "[::1]"), ("Origin", &server.url)] {
        assert_eq!(call(header).await.status, 200);
    }
}
