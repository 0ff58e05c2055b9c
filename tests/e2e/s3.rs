//! S3, on the MinIO server that `tests/run` starts.

use futures_util::StreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStore, ObjectStoreExt};
use reqwest::Method;
use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::server::{ORDERS_SUMMARY, Server, orders, with};

/// A prefix of the bucket for one test, with `monday.csv` in it.
struct Lake {
    prefix: &'static str,
    endpoint: String,
    secret: String,
    store: AmazonS3,
}

impl Lake {
    async fn new(prefix: &'static str) -> Lake {
        let variable = |name| std::env::var(name).expect("tests/run sets this");
        let (endpoint, secret) = (variable("TEST_S3_ENDPOINT"), variable("TEST_S3_SECRET"));
        diffgate_files::install_tls();
        let store = (AmazonS3Builder::new().with_bucket_name("lake"))
            .with_endpoint(&endpoint)
            .with_allow_http(true)
            .with_access_key_id("diffgate")
            .with_secret_access_key(&secret);
        let lake = Lake { prefix, endpoint, secret, store: store.build().unwrap() };
        lake.put("monday.csv", include_bytes!("../../docs/samples/orders_monday.csv").into()).await;
        lake
    }

    async fn put(&self, name: &str, bytes: Vec<u8>) {
        self.store.put(&format!("{}/{name}", self.prefix).into(), bytes.into()).await.unwrap();
    }

    fn url(&self, name: &str) -> String {
        format!("s3://lake/{}/{name}", self.prefix)
    }

    fn config(&self, endpoint: &str) -> String {
        let (url, secret) = (self.url(""), &self.secret);
        format!(
            "[stores.lake]\nurl = '{url}'\nendpoint = '{endpoint}'\n\
             access_key_id = 'diffgate'\nsecret_access_key = '{secret}'"
        )
    }

    fn orders(&self) -> Value {
        with(orders(), json!({"path_a": self.url("monday.csv")}))
    }
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn csv_and_parquet_are_read_in_ranges() {
    let lake = Lake::new("ranges").await;
    let server = Server::configured(&lake.config(&lake.endpoint));
    let noise =
        |id: u64| format!("{:x}", u128::from(id).wrapping_mul(u128::MAX / 7919 * 31)).repeat(9);
    let rows: String = (0..40_000).map(|id| format!("{id},\"{}\n\"\n", noise(id))).collect();
    lake.put("large.csv", format!("id,v\n{rows}").into()).await;

    server.home().write("none.csv", "id,v\n");
    let all = json!({"path_a": lake.url("large.csv"), "path_b": "none.csv", "limit": 0});
    let export = format!("{}/export?kind=only_in_a", server.run(&all).await);
    lake.put("large.parquet", server.get(&export).await.bytes).await;
    lake.put("edited.csv", format!("id,v\n{}", rows.replace("\n39000,\"", "\n39000,\"!")).into())
        .await;

    let request = json!({"path_a": lake.url("large.parquet"), "path_b": lake.url("edited.csv"), "on": ["id"]});
    let result = server.get(&format!("{}/result", server.run(&request).await)).await.json;
    assert_eq!(result["summary"], "+0 added, -0 removed, ~1 changed, 39999 unchanged");
    assert_eq!(result["changed_a"]["rows"], json!([["39000", noise(39_000) + "\n"]]));
    assert!(result["inputs"]["a"]["files"][0]["etag"].is_string());
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn only_what_lies_under_the_store_can_be_read() {
    let lake = Lake::new("bounds").await;
    let server = Server::configured(&lake.config(&lake.endpoint));
    for path in [
        "s3://lake/ranges/monday.csv",
        "s3://lake/bounds2/a.csv",
        &lake.url("../ranges/monday.csv"),
        &lake.url(".x/a.csv"),
    ] {
        let answer = server.post(&with(orders(), json!({"path_a": path})), &[]).await;
        answer.assert_problem(403, "source_not_allowed");
    }
    for name in ["absent.csv", "%2e%2e/bounds/monday.csv"] {
        let job = server.outcome(&with(orders(), json!({"path_a": lake.url(name)}))).await;
        assert_eq!(job["error"]["code"], "source_not_found");
    }
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn an_object_overwritten_during_the_job_fails_it() {
    let lake = Lake::new("overwritten").await;
    let mut proxy = Proxy::holding("GET ", lake.endpoint.clone()).await;
    let server = Server::configured(&lake.config(&proxy.endpoint));
    let route = server.submit(&lake.orders()).await;
    proxy.wait_for_a_request().await;
    let same_size = include_str!("../../docs/samples/orders_monday.csv").replace("Alder", "Aspen");
    lake.put("monday.csv", same_size.into()).await;
    proxy.release();
    let error = &server.wait(&route).await["error"];
    assert_eq!((&error["code"], &error["retryable"]), (&json!("source_changed"), &json!(true)));
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn a_job_killed_while_it_reads_finishes_after_the_restart() {
    let lake = Lake::new("killed").await;
    let mut proxy = Proxy::holding("GET ", lake.endpoint.clone()).await;
    let mut server = Server::configured(&lake.config(&proxy.endpoint));
    let route = server.submit(&lake.orders()).await;
    proxy.wait_for_a_request().await;
    server.restart("KILL", &[]);
    proxy.release();
    let job = server.wait(&route).await;
    assert_eq!((&job["result"]["summary"], &job["attempts"]), (&json!(ORDERS_SUMMARY), &json!(2)));
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn results_can_be_kept_in_a_store() {
    let lake = Lake::new("results").await;
    let config = format!("results_url = '{}'\n{}", lake.url("dg/"), lake.config(&lake.endpoint));
    let mut server = Server::configured(&config);
    let route = server.run(&lake.orders()).await;
    server.restart("TERM", &[]);
    let stored = || lake.store.list(Some(&"results/dg".into())).count();
    assert_eq!(stored().await, 3);
    assert_eq!(
        server.get(&format!("{route}/rows?kind=only_in_a")).await.json["items"][0]["key"]["id"],
        "7"
    );

    let own = with(orders(), json!({"path_a": lake.url("dg/any.parquet")}));
    server.post(&own, &[]).await.assert_problem(403, "source_not_allowed");
    server.send(Method::DELETE, &route).await;
    assert_eq!(stored().await, 0);
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn refused_credentials_appear_nowhere() {
    let lake = Lake { secret: "not-the-secret".into(), ..Lake::new("refused").await };
    let mut server = Server::configured(&lake.config(&lake.endpoint));
    let job = server.outcome(&lake.orders()).await;
    assert!(job["error"]["detail"].as_str().unwrap().contains("credentials"), "{job}");
    let told = format!("{job}{}{}", server.get("/stores").await.text, server.stop("TERM"));
    assert!(!told.contains(&lake.secret));
}
