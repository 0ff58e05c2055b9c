"""Suites of a schema's tables, and what those declare."""

import os
import re

import psycopg
import pytest
from kinds import PASSWORD, Postgres
from manual import DOCS, check_examples

# Trino has no primary keys, and BigQuery's emulator keeps none.
WITH_KEYS = ["postgres", "mysql", "duckdb", "snowflake", "databricks"]
NOT_ON_SPARK = pytest.mark.not_on("spark", reason="it has no information_schema to declare in")


def make_schemas(warehouse, *names):
    for name in names:
        warehouse.create_schema(name)
    return {
        side: {"connection": "w", "schema": name} for side, name in zip("ab", names, strict=True)
    }


def mismatches(result):
    return {
        (it["name"].lower(), it["property"], it["a"], it["b"])
        for it in result["schema"]["declared_mismatches"]
    }


def test_two_schemas_are_listed_paired_and_compared(warehouse, gate):
    request = make_schemas(warehouse, "shop_old", "shop_new")
    for name, key, last in [
        ("shop_old.OrderLines", "LineId", 2),
        ("shop_new.order_lines", "line_id", 2),
        ("shop_old.people", "id", 2),
        ("shop_new.people", "id", 3),
        ("shop_old.lost", "id", 2),
    ]:
        warehouse.run(f"create table {name} ({key} {warehouse.integer}, n {warehouse.integer})")
        warehouse.run(f"insert into {name} values (1, 1), (2, {last})")
    suite = gate.suite(request)
    assert suite["summary"] == "1 match, 1 differ, 1 missing", suite
    found = [
        (it["name"].lower(), it["state"], str(it["on"]).lower()) for it in suite["tables"].values()
    ]
    assert found == [
        ("lost", "only_in_a", "none"),
        ("people", "fail", "['id']"),
        ("orderlines", "pass", "['lineid']"),
    ]
    if warehouse.name != "spark":
        assert mismatches(gate.job_of(list(suite["tables"].values())[1])["result"]) == set()

    narrow = {side: {**it, "connection": "one"} for side, it in request.items()}
    assert gate.suite(narrow)["summary"] == suite["summary"]
    absent = gate.suite(request | {"b": {"connection": "w", "schema": "absent"}})
    # BigQuery's emulator takes any name for an empty dataset.
    assert absent["error"] or (warehouse.name, absent["counts"]["only_in_a"]) == ("bqemulator", 3)


def test_the_connections_own_schema_is_the_default(warehouse, gate):
    warehouse.create("listed", {"id": warehouse.integer}, [[1]])
    own = {"connection": "tables"}
    assert gate.suite({"a": own, "b": own, "include": ["listed"]})["summary"] == "1 match"


@NOT_ON_SPARK
def test_declarations_are_compared(warehouse, gate):
    sides = make_schemas(warehouse, "declared_old", "declared_new")
    number = "numeric" if warehouse.kind == "bigquery" else "decimal"
    # Trino's catalog `memory` has no NOT NULL, and BigQuery's emulator forgets a precision.
    required = "" if warehouse.kind == "trino" else "not null"
    wanted = {("id", "nullable", False, True)} if required else set()
    wanted |= set() if warehouse.name == "bqemulator" else {("total", "precision", 12, 10)}
    for schema, digits, rule in [("declared_old", 12, required), ("declared_new", 10, "")]:
        warehouse.run(
            f"create table {schema}.t (id {warehouse.integer} {rule}, total {number}({digits}, 2))"
        )
        warehouse.run(f"insert into {schema}.t values (1, 2.5)")
    (table,) = gate.suite(sides)["tables"].values()
    assert table["state"] == "warn", table
    assert mismatches(gate.job_of(table)["result"]) == wanted

    diff = {side: {"connection": "w", "table": f"{it['schema']}.t"} for side, it in sides.items()}
    assert "declared_mismatches" not in gate.diff(diff)["schema"]
    for level, verdict in [("fail", "fail"), ("ignore", "pass")]:
        judged = {
            "schema_detail": "declared",
            "mode": "schema",
            "gate": {"schema": {"declared": level}},
        }
        assert gate.diff(diff | judged)["gate"]["verdict"] == verdict


@NOT_ON_SPARK
@pytest.mark.on(*WITH_KEYS)
def test_a_primary_key_is_the_key_and_its_loss_shows(warehouse, gate):
    sides = make_schemas(warehouse, "keyed_old", "keyed_new")
    for name, length, key in [
        ("keyed_old.k_t", 40, ", primary key (shop, n)"),
        ("keyed_new.kt", 20, ""),
    ]:
        columns = f"id integer, shop integer not null, n integer not null, name varchar({length})"
        warehouse.run(f"create table {name} ({columns}{key})")
        warehouse.run(f"insert into {name} values (1, 1, 1, 'x'), (2, 1, 2, 'y')")
    (table,) = gate.suite(sides)["tables"].values()
    assert [it.lower() for it in table["on"]] == ["shop", "n"]
    # DuckDB, which also stands in for Databricks, does not keep a length.
    narrowed = set() if warehouse.kind in ("duckdb", "databricks") else {("name", "length", 40, 20)}
    lost = {(name, "primary_key", True, False) for name in ("shop", "n")}
    assert mismatches(gate.job_of(table)["result"]) == lost | narrowed


@pytest.mark.on("postgres", "mysql", "duckdb")
def test_odd_names_and_views(warehouse, gate):
    odd = warehouse.quoted('it\'s "a" `b`.c\\')
    warehouse.create_schema(odd)
    warehouse.run(f"create table {odd}.{odd} (id integer primary key)")
    warehouse.run(f"insert into {odd}.{odd} values (1)")
    warehouse.run(f"create view {odd}.seen as select id from {odd}.{odd}")
    side = {"connection": "tables", "schema": odd}
    suite = gate.suite({"a": side, "b": side})
    assert suite["summary"] == "2 match", suite


@pytest.mark.on("postgres")
def test_a_partition_is_listed_only_away_from_its_table(warehouse, gate):
    sides = make_schemas(warehouse, "parted", "strays")
    warehouse.run("""create table parted.t (id int) partition by list (id);
        create table parted.one partition of parted.t for values in (1);
        create table strays.two partition of parted.t for values in (2)""")
    assert list(gate.suite(sides)["tables"]) == ["t", "two"]


@pytest.mark.on("mysql")
def test_a_view_declares_no_not_null_and_a_sequence_is_no_table(warehouse, gate):
    sides = make_schemas(warehouse, "viewed", "plain")
    for sql in [
        *["sequence viewed.numbers"] * (warehouse.name == "mariadb"),
        "view viewed.t as select 1 as id",
        "table plain.t (id int) select 1 as id",
    ]:
        warehouse.run(f"create {sql}")
    assert gate.suite(sides)["summary"] == "1 match"


@pytest.mark.on("mysql")
def test_the_manual_signs_off_a_migration(warehouse, tmp_path):
    address = f"127.0.0.1:{os.environ[Postgres.variable]}"
    server = f"postgres://diffgate:{PASSWORD}@{address}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as link:
        link.execute("drop database if exists shop with (force)")
        link.execute("create database shop")
    with psycopg.connect(f"{server}/shop") as link:
        link.execute((DOCS / "samples/shop_postgres.sql").read_text())
    warehouse.create_schema("shop")
    for sql in [
        "use shop",
        *(DOCS / "samples/shop_mysql.sql").read_text().split(";\n")[:-1],
        "use tests",
    ]:
        warehouse.run(sql)
    config = re.findall(r"```toml\n(.*?)```", (DOCS / "suites.md").read_text(), re.DOTALL)[0]
    (tmp_path / "diffgate.toml").write_text(config)
    old = warehouse.settings(warehouse.port)["url"].replace("/tests", "/shop")
    check_examples("suites.md", tmp_path, OLD_URL=old, NEW_URL=f"{server}/shop")
