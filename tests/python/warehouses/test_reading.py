"""What every connector does: names, queries, filters, order and size."""

import datetime as dt
import itertools
import json
import math
import os
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kinds import PASSWORD

NOON = dt.datetime(2026, 3, 1, 12)
HOSTILE = "'); drop table orders; -- \\' ${x} {} /*"
ORDERS = [
    (1, "a", Decimal("1.50"), 0.1, dt.date(2026, 3, 1), NOON, True),
    (2, "A", Decimal("-2.00"), math.nan, dt.date(2026, 3, 2), NOON.replace(microsecond=1), False),
    (3, "a ", Decimal("10.25"), -0.0, dt.date(1, 1, 1), NOON.replace(year=9999), None),
    (4, "é", None, 1e300, None, None, True),
    (5, "", Decimal("0.00"), None, dt.date(2025, 3, 1), NOON, False),
    (6, None, Decimal("1.50"), 2.5, dt.date(2026, 3, 1), NOON, True),
    (7, HOSTILE, Decimal("3.00"), 2.5, dt.date(2026, 3, 1), NOON, True),
]
NAMES = ["id", "name", "price", "ratio", "born", "seen", "paid"]
FILTERS = [
    *itertools.product(["name"], ["=", "!=", "<", ">="], ["a"]),
    *itertools.product(["name"], ["="], [HOSTILE, "é", ""]),
    *itertools.product(["name", "born"], ["is_null", "not_null"], [None]),
    ("name", "in", ["a", "A"]),
    ("name", "in", []),
    ("id", "in", [1, "3"]),
    ("name", "not_in", ["a", "é"]),
    ("name", "not_in", []),
    ("ratio", "not_in", [0, 2.5]),
    ("price", "=", 1.5),
    ("price", "<", 0),
    ("ratio", ">", 0),
    ("ratio", "=", 0.1),
    ("ratio", "!=", 0),
    ("born", ">=", "2026-03-01"),
    ("seen", ">", "2026-03-01T13:00:00+01:00"),
    ("paid", "=", True),
]
# No SQL is written for these, since a warehouse might round them.
FINER_FILTERS = [
    ("id", "<", 2.5),
    ("price", "=", "1.5000000000001"),
    ("born", "<", "2026-03-01T00:00:01"),
    ("seen", "<", "2026-03-01T12:00:00.0000005"),
]


@pytest.fixture
def orders(warehouse):
    """The table `orders`, and the path of the same rows as Parquet."""
    path, w = warehouse.folder / "orders.parquet", warehouse
    if not path.exists():
        types = [w.integer, w.text, w.decimal, w.double, "date", w.timestamp, "boolean"]
        w.create("orders", dict(zip(NAMES, types, strict=True)), ORDERS)
        columns = dict(zip(NAMES, map(list, zip(*ORDERS, strict=True)), strict=True))
        if w.kind == "mysql":
            columns["ratio"][1] = 2.5
        if w.name == "minilake":
            columns["seen"] = pa.array(columns["seen"], pa.timestamp("us", "UTC"))
        pq.write_table(pa.table(columns), path)
    return str(path)


def test_a_table_equals_its_file_under_any_of_its_names(warehouse, gate, orders):
    name = warehouse.quoted("ORDERS" if warehouse.kind == "snowflake" else "orders")
    parts = [it for it in [warehouse.catalog, warehouse.schema, name] if it]
    for table in ["orders", *(".".join(parts[start:]) for start in range(len(parts)))]:
        result = gate.diff({"path_a": orders, "b_db": {"connection": "tables", "table": table}})
        assert (result.get("outcome", result), result["unchanged_count"]) == ("identical", 7)
    read = result["inputs"]["b"]
    assert (read["format"], read["connection"]) == (warehouse.kind, "tables")


def test_filters_pass_the_rows_that_they_pass_in_a_file(gate, orders):
    cases = [(it, False) for it in FILTERS + FINER_FILTERS]
    cases += [(it, True) for it in FILTERS[:9]]
    for condition, null_equals_empty in cases:
        shape = {"filter": [dict(zip(["column", "op", "value"], condition, strict=True))]}
        shape["select"] = ["ID"]
        request = {"a": {"path": orders} | shape, "null_equals_empty": null_equals_empty}
        result = gate.diff(request | {"b": {"connection": "w", "table": "orders"} | shape})
        assert (condition, result.get("outcome", result)) == (condition, "identical")
        fetched = 7 if condition in FINER_FILTERS else result["row_count_b"]
        assert (condition, result["inputs"]["b"]["rows_fetched"]) == (condition, fetched)


def test_only_order_by_numbers_the_rows(gate, orders):
    side = {"connection": "w", "table": "orders", "select": ["id"]}
    ids = {"columns": ["id"], "rows": [[5], [7], [2], [1], [3], [4], [0]]}
    result = gate.diff({"a": side | {"order_by": ["NAME"]}, "b": ids, "mode": "ordered"})
    assert result["changed"] == [{"row_a": 6, "row_b": 6, "changed_columns": ["id"]}]

    error = gate.diff({"a": side, "b": ids, "mode": "ordered"})
    assert error["errors"][0]["pointer"] == "/a/order_by"
    request = {"a": side | {"select": ["id", "name"]}, "on": ["id"]}
    request["b"] = {"columns": ["id", "name"], "rows": [[1, "b"]]}
    job = gate.wait(gate.call("POST", "/diffs", request)[1])
    [item] = gate.call("GET", f"/diffs/{job['id']}/rows?kind=changed")[1]["items"]
    assert (item["row_a"], item["row_b"]) == (None, 0)
    exported = gate.call("GET", f"/diffs/{job['id']}/export?kind=changed&format=parquet")[1]
    [row] = pq.read_table(pa.BufferReader(exported)).to_pylist()
    assert (row["row_a"], row["row_b"], row["a_name"]) == (None, 0, "a")


def test_a_query_needs_allow_sql(warehouse, gate, orders):
    name = warehouse.quoted("a b" if warehouse.kind == "bigquery" else "a \"`' {} b")
    query = f"with few as (select * from orders where id < 3)\nselect id as {name} from few; -- end"
    rows = gate.rows({"query": query})
    assert sorted(value for row in rows for value in row.values()) == [1, 2]
    error = gate.diff({"a": {"connection": "tables", "query": query}, "path_b": orders})
    assert (error["status"], error["code"]) == (403, "source_not_allowed")


def test_what_is_missing_is_named(gate, orders):
    table = {"connection": "w", "table": "orders"}
    for side, more, code, says in [
        (table | {"table": "nowhere"}, {}, "source_not_found", "nowhere"),
        (table | {"connection": "x"}, {}, "unknown_connection", "/connections"),
        (table | {"order_by": ["nth"]}, {}, "column_not_found", '"price"'),
        (table | {"select": ["nth"]}, {}, "column_not_found", '"price"'),
        (table, {"on": ["nth"]}, "column_not_found", '"price"'),
        (table, {"pushdown": "always"}, "pushdown_unsupported", "one connection"),
    ]:
        error = gate.diff({"a": side, "path_b": orders} | more)
        assert error.get("code") == code, error
        assert says in error["detail"].lower() and not error["retryable"]


def test_a_large_result_is_read_whole(warehouse, gate, tmp_path):
    rows = 210_000 if warehouse.kind == "databricks" else 45_000
    query = f"select n, concat('{'x' * 200}', 'y') as pad from ({warehouse.numbers.format(rows)}) t"
    pads = ["x" * 200 + "y"] * (rows - 1) + ["changed"]
    pq.write_table(pa.table({"n": range(1, rows + 1), "pad": pads}), tmp_path / "t.parquet")
    side = {"connection": "w", "query": query}
    result = gate.diff({"path_a": str(tmp_path / "t.parquet"), "b": side, "on": ["n"]})
    assert result.get("unchanged_count", result) == rows - 1
    assert result["changed_b"]["rows"] == [[rows, pads[0]]]


def test_two_sides_share_a_pool_of_one(gate, orders):
    side = {"connection": "one", "table": "orders"}
    requests = [{"a": side, "b": side, "pushdown": it} for it in ["never", "always"] * 2]
    jobs = [gate.call("POST", "/diffs", request)[1] for request in requests]
    assert [gate.wait(job, 60)["verdict"] for job in jobs] == ["pass"] * 4


def test_connections_are_listed_and_checked(warehouse, gate):
    listed = gate.call("GET", "/connections")[1]["items"]
    assert [(it["name"], it["kind"], it["allow_sql"]) for it in listed] == [
        (name, warehouse.kind, name != "tables") for name in ["one", "tables", "w"]
    ]
    assert PASSWORD not in json.dumps(listed)
    assert gate.call("POST", "/connections/w/check") == (200, {"ok": True, "error": None})
    assert gate.call("POST", "/connections/x/check")[0] == 404


@pytest.mark.on("postgres")
def test_the_row_limit_and_the_schema_mode_spare_the_warehouse(gate_with):
    gate = gate_with(top="max_input_rows = 5")
    endless = {"connection": "w", "query": "select generate_series(1, 1e15::bigint) as n"}
    other = {"columns": ["n"], "rows": []}
    assert gate.diff({"a": endless, "b": other})["code"] == "too_many_rows"
    assert gate.diff({"a": endless, "b": other, "mode": "schema"})["outcome"] == "same_schema"
    assert gate.diff({"a": endless, "b": other, "on": ["m"]})["code"] == "column_not_found"
    six = {"connection": "w", "query": "select generate_series(1, 6) as n"}
    assert gate.diff({"a": six, "b": six})["code"] == "too_many_rows"


@pytest.mark.on("postgres", "snowflake")
def test_the_command_line_reads_a_connection(warehouse, gate, orders):
    def diff(*arguments):
        command = [os.environ["TEST_BINARY"], "diff", "--json", "--config", gate.config, *arguments]
        done = subprocess.run(command, capture_output=True, env={})
        return done.returncode, json.loads(done.stdout)

    status, result = diff(orders, "--diff-db", "w:orders", "--on", "id")
    assert (status, result["unchanged_count"]) == (0, 7)
    few = {"a": {"connection": "w", "query": "select * from orders where id > 1"}}
    status, result = diff("--diff-db", "w:orders", "--request", json.dumps(few))
    strategy = "local" if warehouse.kind == "postgres" else "pushdown"
    assert (status, result["only_in_b_count"], result["strategy"]) == (1, 1, strategy)
    assert diff(orders, orders, "--diff-db", "w:orders")[0] == 2
