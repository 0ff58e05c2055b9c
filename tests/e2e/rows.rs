//! Results, pages and exports.

use serde_json::{Value, json};

use crate::server::{Answer, Server, orders};

/// More rows than a segment holds. `x` changes in every second row, and `y` in every third.
async fn many_changes(server: &Server, limit: u64) -> String {
    let table = |changed: u32| {
        let row = |id: u32| {
            format!(
                "{id},x{},y{}\n",
                changed * (1 - id % 2),
                changed * u32::from(id.is_multiple_of(3))
            )
        };
        "id,x,y\n".to_owned() + &(0..30_000).map(row).collect::<String>()
    };
    server.home().write("a.csv", &table(0));
    server.home().write("b.csv", &table(1));
    server.run(&json!({"path_a": "a.csv", "path_b": "b.csv", "on": ["id"], "limit": limit})).await
}

/// Each item's `row_a`, and the last page.
async fn all_pages(server: &Server, route: &str) -> (Vec<u64>, Value) {
    let (mut rows, mut page) = (Vec::new(), server.get(route).await.json);
    loop {
        rows.extend(
            page["items"].as_array().unwrap().iter().map(|it| it["row_a"].as_u64().unwrap()),
        );
        let Some(cursor) = page["next_cursor"].as_str() else { return (rows, page) };
        page = server.get(&format!("{route}&cursor={cursor}")).await.json;
    }
}

#[tokio::test]
async fn pages_give_every_row_once_and_in_order() {
    let server = Server::new();
    let job = many_changes(&server, 0).await;
    let (rows, last) = all_pages(&server, &format!("{job}/rows?kind=changed&page_size=5000")).await;
    assert_eq!(rows, (0..30_000).filter(|id| id % 2 == 0 || id % 3 == 0).collect::<Vec<_>>());
    assert_eq!(last["items"].as_array().unwrap().len(), 1000);
    assert_eq!((&last["total_count"], &last["truncated"]), (&json!(20_000), &json!(false)));

    let (rows, _) =
        all_pages(&server, &format!("{job}/rows?kind=changed&column=Y&page_size=777")).await;
    assert_eq!(rows, (0..30_000).step_by(3).collect::<Vec<_>>());

    let result = server.get(&format!("{job}/result")).await.json;
    assert_eq!(result["changed"].as_array().unwrap().len(), 1000);
    assert_eq!(result["changed_b"]["rows"][999], json!(["1498", "x1", "y0"]));
    assert_eq!(
        (&result["changed_b"]["row_count"], &result["changed_b"]["truncated"]),
        (&json!(1000), &json!(true))
    );
    assert_eq!(
        server.get(&format!("{job}/export?kind=changed&format=csv")).await.text.lines().count(),
        20_001
    );
}

#[tokio::test]
async fn an_export_says_when_it_is_cut() {
    let server = Server::new();
    let export =
        |job: &str, more: &str| format!("{job}/export?kind=changed&format=csv&column=y{more}");
    let counts = |file: &Answer| {
        ["diffgate-stored-count", "diffgate-total-count"].map(|it| file.header(it).to_owned())
    };

    let job = many_changes(&server, 4).await;
    let cut = server.get(&export(&job, "")).await;
    assert_eq!((counts(&cut), cut.text.lines().count()), (["2", "10000"].map(String::from), 3));
    assert!(cut.header("content-disposition").contains("\"changed-first-2-of-10000.csv\""));
    let refused = server.get(&export(&job, "&complete=true")).await;
    assert_eq!((refused.status, &refused.json["code"]), (409, &json!("rows_truncated")));

    let job = many_changes(&server, 0).await;
    let whole = server.get(&export(&job, "&complete=true")).await;
    assert_eq!(counts(&whole), ["10000", "10000"]);
    assert_eq!(whole.text.lines().count(), 10_001);
}

#[tokio::test]
async fn an_export_with_no_guard_loads_back() {
    let server = Server::new();
    let side = |rows| json!({"columns": ["phone"], "rows": rows});
    let job = server.run(&json!({"a": side(json!([["+55 (12)"]])), "b": side(json!([]))})).await;
    let route = format!("{job}/export?kind=only_in_a&format=csv");
    assert!(server.get(&route).await.text.contains("'+55 (12)"));
    assert!(!server.get(&format!("{route}&guard=false")).await.text.contains('\''));
}

#[tokio::test]
async fn counts_stay_exact_under_a_limit() {
    let server = Server::new();
    let job = many_changes(&server, 4).await;
    let (rows, page) = all_pages(&server, &format!("{job}/rows?kind=changed&column=y")).await;
    assert_eq!(rows, [0, 3]);
    assert_eq!(
        json!([page["total_count"], page["stored_count"], page["truncated"]]),
        json!([10_000, 2, true])
    );
}

#[tokio::test]
async fn an_item_goes_by_the_names_of_a() {
    let server = Server::new();
    let job = server
        .run(&json!({
            "a": {"columns": ["id", "v"], "rows": [[1, {"k": [1.50]}]]},
            "b": {"columns": ["ID", "V", "more"], "rows": [[2, null, true], [1, "x", false]]},
            "on": ["id"],
        }))
        .await;
    let item =
        async |kind| server.get(&format!("{job}/rows?kind={kind}")).await.json["items"][0].take();
    assert_eq!(
        item("changed").await,
        json!({
            "row_a": 0, "row_b": 1, "key": {"id": 1},
            "a": {"id": 1, "v": {"k": [1.50]}}, "b": {"id": 1, "v": "x", "more": false},
            "changed_columns": ["v"], "cell_truncated": false,
        })
    );
    assert_eq!(
        item("only_in_b").await,
        json!({
            "row_a": null, "row_b": 0, "key": {"id": 2}, "a": null, "b": {"id": 2, "v": null, "more": true},
            "changed_columns": null, "cell_truncated": false,
        })
    );
}

#[tokio::test]
async fn wrong_parameters_are_refused() {
    let server = Server::new();
    let job = server.run(&orders()).await;
    let added = server.get(&format!("{job}/rows?kind=only_in_b&page_size=1")).await.json;
    let foreign = format!("rows?kind=changed&cursor={}", added["next_cursor"].as_str().unwrap());
    for wrong in [
        "rows",
        "rows?kind=same",
        "rows?kind=only_in_a&column=id",
        &foreign,
        "export?kind=changed&format=xml",
    ] {
        server.get(&format!("{job}/{wrong}")).await.assert_problem(422, "invalid_request");
    }
    server
        .get(&format!("{job}/rows?kind=changed&column=id"))
        .await
        .assert_problem(422, "column_not_found");
}

#[tokio::test]
async fn a_long_cell_is_cut_for_display_and_exported_whole() {
    let server = Server::new();
    let long = "€".repeat(30_000);
    let side = |rows| json!({"columns": ["v"], "rows": rows});
    let job = server.run(&json!({"a": side(json!([[long]])), "b": side(json!([]))})).await;
    let item = &server.get(&format!("{job}/rows?kind=only_in_a")).await.json["items"][0];
    assert_eq!(
        (&item["a"]["v"], &item["cell_truncated"]),
        (&json!("€".repeat(21_845)), &json!(true))
    );
    assert_eq!(
        server.get(&format!("{job}/export?kind=only_in_a&format=jsonl")).await.json["v"],
        long
    );
}

#[tokio::test]
async fn a_csv_export_keeps_text_as_text() {
    let server = Server::new();
    let rows = json!([["=1+1", -2], ["", null], ["a,\"b\"", "-1.5"], ["@x", "a;=1"]]);
    let side = |rows| json!({"columns": ["+name", "n"], "rows": rows});
    let job = server.run(&json!({"a": side(rows), "b": side(json!([]))})).await;
    let export = server.get(&format!("{job}/export?kind=only_in_a&format=csv")).await;
    assert_eq!(export.text, "'+name,n\n'=1+1,-2\n\"\",\n\"a,\"\"b\"\"\",-1.5\n'@x,\"a;=1\"\n");
    assert!(export.header("content-disposition").ends_with("-only_in_a.csv\""));
    assert_eq!(
        server.get(&format!("{job}/export?kind=only_in_b&format=csv")).await.text,
        "'+name,n\n"
    );
}
