//! `diffgate diff`, the demo, and the settings.

use std::process::Command;

use serde_json::Value;

use crate::server::{Home, ORDERS_SUMMARY};

/// The exit status, standard output and standard error.
fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn diff_prints_the_table_that_the_manual_shows() {
    let (status, table, errors) =
        run(&mut Home::new().command(&["diff", "monday.csv", "tuesday.csv", "--on=id"]));
    assert_eq!((status, errors.as_str()), (1, ""));
    assert!(table.ends_with(&format!("FAIL: {ORDERS_SUMMARY}\n")));
    assert!(include_str!("../../docs/command-line.md").contains(&table), "{table}");
}

#[test]
fn the_exit_status_tells_a_pass_from_a_failure_from_an_error() {
    let home = Home::new();
    home.write("empty.csv", "id\n");
    for (arguments, status) in [
        (&["monday.csv", "monday.csv"][..], 0),
        (&["empty.csv", "empty.csv"], 0),
        (&["monday.csv", "tuesday.csv", "--mode=schema"], 0),
        (&["monday.csv", "tuesday.csv"], 1),
        (&["monday.csv", "absent.csv"], 2),
        (&["monday.csv", "tuesday.csv", "--tolerance=1"], 2),
        (&["monday.csv"], 2),
    ] {
        assert_eq!(run(home.command(&["diff"]).args(arguments)).0, status, "{arguments:?}");
    }
}

#[test]
fn json_is_the_result_or_the_problem() {
    let home = Home::new();
    let json = |arguments: &[&str]| -> Value {
        let mut command = home.command(&["diff", "monday.csv", "tuesday.csv", "--json"]);
        serde_json::from_str(&run(command.args(arguments)).1).unwrap()
    };
    let result = json(&[
        "--on=id",
        "--tolerance=9",
        "--limit=1",
        r#"--request={"ignore_columns": ["status"]}"#,
    ]);
    assert_eq!(result["summary"], "+3 added, -1 removed, ~0 changed, 12 unchanged");
    assert_eq!(result["only_in_b"]["rows"].as_array().unwrap().len(), 1);
    assert_eq!(json(&["--on=sku"])["code"], "column_not_found");
}

#[test]
fn a_side_that_needs_a_configuration_or_a_server_says_so() {
    let home = Home::new();
    for (side, says) in [
        ("s3://lake/orders.csv", "--config"),
        ("--diff-db=warehouse:orders", "--config"),
        (r#"--request={"b": {"track": "orders", "run": 1}}"#, "kept by a server"),
    ] {
        let (status, _, error) = run(&mut home.command(&["diff", "monday.csv", side]));
        assert!(status == 2 && error.contains(says), "{error}");
    }
}

#[test]
fn cells_cannot_steer_the_terminal_or_hide_how_they_differ() {
    let home = Home::new();
    let start = "x".repeat(100);
    home.write("a.csv", &format!("id,v\u{1b}[2J\n1,{start}old\n2,\n3,NULL\n"));
    home.write("b.csv", &format!("id,v\u{1b}[2J\n1,{start}new\n2, \n3,\u{7}\n"));
    let (_, table, _) = run(&mut home.command(&["diff", "a.csv", "b.csv", "--on=id"]));
    assert!(!table.contains(['\u{1b}', '\u{7}']));
    for shown in ["xold", "xnew", "\" \"", "\"NULL\"", "\\u{7}"] {
        assert!(table.contains(shown), "{shown} in {table}");
    }
}

#[test]
fn the_demo_prints_its_summary() {
    let mut server = Home::new().serve(&["--demo"]);
    assert!(server.first_line_of_output().ends_with(ORDERS_SUMMARY));
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let home = Home::new();
    home.write("diffgate.toml", "listen = '${WHERE}:1'");
    let refusal = |variables: &[(&str, &str)], flags: &[&str]| {
        let mut command = home.command(&["serve", "--config=diffgate.toml"]);
        run(command.env("WHERE", "0.0.0.0").envs(variables.iter().copied()).args(flags)).2
    };
    let variable = [("DIFFGATE_LISTEN", "0.0.0.0:2")];
    assert!(refusal(&[], &[]).contains("0.0.0.0:1: with no `[keys]`"));
    assert!(refusal(&variable, &[]).contains("0.0.0.0:2"));
    assert!(refusal(&variable, &["--listen=0.0.0.0:3"]).contains("0.0.0.0:3"));
    assert!(refusal(&[("DIFFGATE_WORKER", "1")], &[]).contains("DIFFGATE_WORKER is no setting"));
}

#[test]
fn a_wrong_setting_is_named_and_no_secret_is() {
    let home = Home::new();
    for (toml, told) in [
        ("wrokers = 1", "`wrokers` is no setting"),
        ("memory = 'lots'", "give a size"),
        ("root = '${ABSENT}'", "ABSENT is not set"),
        ("\nsecret = \"hunter2", "line 2"),
        ("[stores.s]\nurl = 's3://b/'", "[stores.s]: give `access_key_id`"),
        ("[stores.s]\nurl = 's3://b/'\nsecret = 'hunter2'", "unknown field `secret`"),
        ("[stores]\ns = 'hunter2'", "wrong type"),
        ("results_url = 's3://elsewhere/'", "`results_url`: it must lie under the root"),
        ("data_dir = 'data'\nresults_url = 'data/rows'", "Leave it unset to use the data folder"),
    ] {
        home.write("diffgate.toml", toml);
        let (status, _, errors) =
            run(&mut home.command(&["serve", "--listen=127.0.0.1:0", "--config=diffgate.toml"]));
        assert!(
            status == 2 && errors.contains(told) && !errors.contains("hunter2"),
            "{toml}: {errors}"
        );
    }
}
