//! One suite for every cloud, on the servers that `tests/run` starts.

use futures_util::StreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::{ObjectStore, ObjectStoreExt};
use reqwest::Method;
use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::server::{ORDERS_SUMMARY, Server, orders, with};

macro_rules! on_every_cloud {
    ($($test:ident),*) => {
        on_every_cloud!(s3, S3: $($test),*);
        on_every_cloud!(gcs, Gcs: $($test),*);
        on_every_cloud!(azure, Azure: $($test),*);
    };
    ($module:ident, $cloud:ident: $($test:ident),*) => {
        mod $module {$(
            #[tokio::test]
            #[ignore = "needs the servers of tests/run"]
            async fn $test() {
                super::$test(super::Lake::new(super::Cloud::$cloud, stringify!($test)).await).await
            }
        )*}
    };
}

on_every_cloud!(
    csv_and_parquet_are_read_in_ranges,
    a_prefix_or_a_glob_is_one_table,
    only_what_lies_under_the_store_can_be_read,
    an_object_overwritten_during_the_job_fails_it,
    throttled_and_dropped_reads_are_retried,
    a_job_killed_while_it_reads_finishes_after_the_restart,
    results_can_be_kept_in_a_store,
    refused_credentials_appear_nowhere
);

#[derive(Clone, Copy)]
enum Cloud {
    S3,
    Gcs,
    Azure,
}

/// A prefix of the bucket for one test, with `monday.csv` in it.
struct Lake {
    cloud: Cloud,
    bucket: &'static str,
    prefix: &'static str,
    endpoint: String,
    secret: String,
    store: Box<dyn ObjectStore>,
}

impl Lake {
    async fn new(cloud: Cloud, prefix: &'static str) -> Lake {
        let (bucket, variables) = match cloud {
            Cloud::S3 => ("s3://lake", ["TEST_S3_ENDPOINT", "TEST_S3_SECRET"]),
            Cloud::Gcs => ("gs://open", ["TEST_S3_ENDPOINT", "TEST_S3_SECRET"]),
            Cloud::Azure => (
                "abfss://lake@diffgate.dfs.core.windows.net",
                ["TEST_AZURE_ENDPOINT", "TEST_AZURE_KEY"],
            ),
        };
        let [endpoint, secret] =
            variables.map(|name| std::env::var(name).expect("tests/run sets this"));
        diffgate_network::install_tls();
        let store: Box<dyn ObjectStore> = match cloud {
            Cloud::Azure => {
                let store = MicrosoftAzureBuilder::new().with_url(bucket).with_access_key(&secret);
                Box::new(
                    store
                        .with_endpoint(format!("{endpoint}/diffgate"))
                        .with_allow_http(true)
                        .build()
                        .unwrap(),
                )
            }
            Cloud::S3 | Cloud::Gcs => {
                let store = AmazonS3Builder::new().with_bucket_name(&bucket["s3://".len()..]);
                let store = store.with_access_key_id("diffgate").with_secret_access_key(&secret);
                Box::new(store.with_endpoint(&endpoint).with_allow_http(true).build().unwrap())
            }
        };
        let lake = Lake { cloud, bucket, prefix, endpoint, secret, store };
        lake.put("monday.csv", include_bytes!("../../docs/samples/orders_monday.csv").into()).await;
        lake
    }

    async fn put(&self, name: &str, bytes: Vec<u8>) {
        self.store.put(&format!("{}/{name}", self.prefix).into(), bytes.into()).await.unwrap();
    }

    fn url(&self, name: &str) -> String {
        format!("{}/{}/{name}", self.bucket, self.prefix)
    }

    fn config(&self, endpoint: &str) -> String {
        let (url, secret) = (self.url(""), &self.secret);
        let rest = match self.cloud {
            Cloud::S3 => {
                format!("{endpoint}'\naccess_key_id = 'diffgate'\nsecret_access_key = '{secret}'")
            }
            Cloud::Gcs => format!("{endpoint}'\ncredentials = 'anonymous'"),
            Cloud::Azure => format!("{endpoint}/diffgate'\naccount_key = '{secret}'"),
        };
        format!("[stores.lake]\nurl = '{url}'\nendpoint = '{rest}")
    }

    fn orders(&self) -> Value {
        with(orders(), json!({"path_a": self.url("monday.csv")}))
    }
}

async fn csv_and_parquet_are_read_in_ranges(lake: Lake) {
    let proxy = Proxy::failing(vec![], lake.endpoint.clone()).await;
    let server = Server::configured(&lake.config(&proxy.endpoint));
    let noise =
        |id: u64| format!("{:x}", u128::from(id).wrapping_mul(u128::MAX / 7919 * 31)).repeat(9);
    let rows: String = (0..40_000).map(|id| format!("{id},\"{}\n\"\n", noise(id))).collect();
    lake.put("large.csv", format!("id,v\n{rows}").into()).await;

    server.home().write("none.csv", "id,v\n");
    let all = json!({"path_a": lake.url("large.csv"), "path_b": "none.csv", "limit": 0});
    let export = format!("{}/export?kind=only_in_a", server.run(&all).await);
    let parquet = server.get(&export).await.bytes;
    lake.put("large.parquet", parquet.clone()).await;
    lake.put("edited.csv", format!("id,v\n{}", rows.replace("\n39000,\"", "\n39000,\"!")).into())
        .await;

    let request = json!({"path_a": lake.url("large.parquet"), "path_b": lake.url("edited.csv"), "on": ["id"]});
    let result = server.get(&format!("{}/result", server.run(&request).await)).await.json;
    assert_eq!(result["summary"], "+0 added, -0 removed, ~1 changed, 39999 unchanged");
    assert_eq!(result["changed_a"]["rows"], json!([["39000", noise(39_000) + "\n"]]));
    assert!(result["inputs"]["a"]["files"][0]["etag"].is_string());

    proxy.take_answered_bytes();
    let ids = with(request, json!({"path_b": lake.url("large.parquet"), "ignore_columns": ["v"]}));
    assert_eq!(server.outcome(&ids).await["result"]["unchanged_count"], 40_000);
    let fetched = proxy.take_answered_bytes();
    assert!(fetched < parquet.len(), "{fetched} bytes of two files of {}", parquet.len());
}

async fn only_what_lies_under_the_store_can_be_read(lake: Lake) {
    let server = Server::configured(&lake.config(&lake.endpoint));
    for path in [
        &format!("{}/other/monday.csv", lake.bucket),
        &format!("{}/{}2/a.csv", lake.bucket, lake.prefix),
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

async fn an_object_overwritten_during_the_job_fails_it(lake: Lake) {
    let mut proxy = Proxy::holding("GET ", lake.endpoint.clone()).await;
    let server = Server::configured(&format!("max_attempts = 1\n{}", lake.config(&proxy.endpoint)));
    let route = server.submit(&lake.orders()).await;
    proxy.wait_for_a_request().await;
    let same_size = include_str!("../../docs/samples/orders_monday.csv").replace("Alder", "Aspen");
    lake.put("monday.csv", same_size.into()).await;
    proxy.release();
    let error = &server.wait(&route).await["error"];
    assert_eq!((&error["code"], &error["retryable"]), (&json!("source_changed"), &json!(true)));
}

async fn a_job_killed_while_it_reads_finishes_after_the_restart(lake: Lake) {
    let mut proxy = Proxy::holding("GET ", lake.endpoint.clone()).await;
    let mut server = Server::configured(&lake.config(&proxy.endpoint));
    let route = server.submit(&lake.orders()).await;
    proxy.wait_for_a_request().await;
    server.restart("KILL", &[]);
    proxy.release();
    let job = server.wait(&route).await;
    assert_eq!((&job["result"]["summary"], &job["attempts"]), (&json!(ORDERS_SUMMARY), &json!(2)));
}

async fn results_can_be_kept_in_a_store(lake: Lake) {
    let config = format!("results_url = '{}'\n{}", lake.url("dg/"), lake.config(&lake.endpoint));
    let mut server = Server::configured(&config);
    let route = server.run(&lake.orders()).await;
    server.restart("TERM", &[]);
    let stored = || lake.store.list(Some(&format!("{}/dg", lake.prefix).into())).count();
    assert_eq!(stored().await, 4, "one file for each kind of row, and one of keys");
    assert_eq!(
        server.get(&format!("{route}/rows?kind=only_in_a")).await.json["items"][0]["key"]["id"],
        "7"
    );

    let own = with(orders(), json!({"path_a": lake.url("dg/any.parquet")}));
    server.post(&own, &[]).await.assert_problem(403, "source_not_allowed");
    server.send(Method::DELETE, &route).await;
    assert_eq!(stored().await, 0);
}

async fn refused_credentials_appear_nowhere(lake: Lake) {
    // The other bucket is closed to those who sign nothing.
    let bucket = lake.bucket.replace("open", "lake").leak();
    let lake = Lake { secret: "bm90IHRoZSBzZWNyZXQh".into(), bucket, ..lake };
    let mut server = Server::configured(&lake.config(&lake.endpoint));
    let job = server.outcome(&lake.orders()).await;
    assert!(job["error"]["detail"].as_str().unwrap().contains("credentials"), "{job}");
    let told = format!("{job}{}{}", server.get("/stores").await.text, server.stop("TERM"));
    assert!(!told.contains(&lake.secret));
}

async fn a_prefix_or_a_glob_is_one_table(lake: Lake) {
    let server = Server::configured(&lake.config(&lake.endpoint));
    for id in 0..60 {
        lake.put(&format!("t/day={}/{id}.csv", id % 3), format!("id\n{id}\n").into()).await;
    }
    for other in ["t/_SUCCESS", "t/.part.crc", "t2/1.csv", "delta/1.csv", "delta/_delta_log/0.json"]
    {
        lake.put(other, "id\n99\n".into()).await;
    }
    server.home().write("none.csv", "id,day\n");
    let outcome =
        async |name| server.outcome(&json!({"path_a": lake.url(name), "path_b": "none.csv"})).await;
    for (name, rows) in [("t", 60), ("t/", 60), ("t/day=[12]", 40), ("t/**/?.csv", 10)] {
        let result = &outcome(name).await["result"];
        assert_eq!(
            (&result["row_count_a"], &result["schema"]["identical"]),
            (&json!(rows), &json!(true)),
            "{name}"
        );
    }
    let part = outcome("delta/*.csv").await;
    assert!(part["error"]["detail"].as_str().unwrap().contains("Delta"), "{part}");
}

async fn throttled_and_dropped_reads_are_retried(lake: Lake) {
    let throttled = "HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    let too_many =
        "HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    let proxy = Proxy::failing(vec![throttled, too_many, ""], lake.endpoint.clone()).await;
    let job = Server::configured(&lake.config(&proxy.endpoint)).outcome(&lake.orders()).await;
    assert_eq!(job["result"]["summary"], ORDERS_SUMMARY, "{job}");
    assert_eq!(proxy.faults_left(), 0);
}
