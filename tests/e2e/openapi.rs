//! The API's description.

use serde_json::Value;

use crate::server::Server;

const COMMITTED: &str = include_str!("../../openapi/openapi.json");

#[test]
fn the_committed_document_is_the_generated_one() {
    let is_current = diffgate_api::openapi().unwrap() == COMMITTED;
    assert!(is_current, "run `cargo run -- openapi > openapi/openapi.json`");
}

#[test]
fn every_reference_resolves() {
    let document: Value = serde_json::from_str(COMMITTED).unwrap();
    for after in COMMITTED.split("\"$ref\": \"#").skip(1) {
        let pointer = after.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[tokio::test]
async fn the_docs_page_needs_only_the_server() {
    let server = Server::new();
    assert_eq!(
        server.get("/openapi.json").await.json,
        serde_json::from_str::<Value>(COMMITTED).unwrap()
    );
    let page = server.get("/docs").await.text;
    let assets: Vec<_> = (page.split("src=\"").skip(1).chain(page.split("href=\"").skip(1)))
        .map(|after| after.split('"').next().unwrap())
        .collect();
    assert!(assets.len() >= 3, "{page}");
    for asset in assets {
        assert_eq!(server.get(&format!("/docs/{asset}")).await.status, 200, "{asset}");
    }
    assert!(
        server
            .get("/docs/swagger-initializer.js")
            .await
            .text
            .contains("\"validatorUrl\": \"none\"")
    );
}
