"""The kind `adbc`, on DuckDB's driver and on Flight SQL's."""

import os

import duckdb
import pytest
from conftest import Gate
from waiting import until

ROWS = {"columns": ["id", "name"], "rows": [[1, "a"], [2, "B"], [3, None]]}
VALUES = "(values (1, 'a'), (2, 'b'), (3, null)) as t(id, name)"


def variable(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set")


@pytest.fixture(params=["duckdb", "flight"])
def any_driver(request, tmp_path):
    if request.param == "duckdb":
        with duckdb.connect() as link:
            link.execute(f"attach '{tmp_path}/shop.duckdb' (storage_version 'v1.5.0')")
            link.execute(f"create table shop.people as select * from {VALUES}")
        options = {"path": str(tmp_path / "shop.duckdb"), "access_mode": "read_only"}
        own = {"driver": variable("TEST_DUCKDB_DRIVER"), "entrypoint": "duckdb_adbc_init"}
    else:
        options = {"uri": f"grpc://127.0.0.1:{variable('TEST_FLIGHT_PORT')}"}
        own = {"driver": variable("TEST_FLIGHT_DRIVER"), "quote": "`"}
    settings = own | {"kind": "adbc", "allow_sql": True, "options": options}
    (tmp_path / "home").mkdir()
    with Gate(tmp_path, tmp_path / "home", {"w": settings}) as gate:
        until(lambda: gate.call("POST", "/connections/w/check")[1]["ok"])
        yield gate


def test_a_query_is_read_and_filtered_here(any_driver):
    query = f"with people(id, name) as (select * from {VALUES}) select * from people"
    side = {"connection": "w", "query": query}
    result = any_driver.diff({"a": side, "b": ROWS, "on": ["id"]})
    assert result["summary"] == "+0 added, -0 removed, ~1 changed, 2 unchanged"
    filtered = side | {"filter": [{"column": "name", "op": "=", "value": "b"}], "select": ["id"]}
    assert any_driver.rows(filtered) == [{"id": 2}]
    both = any_driver.diff({"a": side, "b": side})
    assert (both["outcome"], both["strategy"], both["warnings"]) == ("identical", "local", [])


def test_what_needs_its_sql_is_refused(any_driver):
    side = {"connection": "w", "query": "select 1 as n"}
    for way in ["always", "checksums"]:
        assert (
            any_driver.diff({"a": side, "b": side, "pushdown": way})["code"]
            == "pushdown_unsupported"
        )
    assert "order_by" in any_driver.diff({"a": side | {"order_by": ["n"]}, "b": side})["detail"]
    written = any_driver.diff({"a": side | {"query": "select 1; drop table people"}, "b": side})
    assert written["code"] == "invalid_request"
    missing = any_driver.diff({"a": {"connection": "w", "table": "nowhere"}, "b": side})
    assert "nowhere" in missing["detail"]


@pytest.mark.parametrize("any_driver", ["duckdb"], indirect=True)
def test_tables_are_read_and_listed(any_driver):
    assert len(any_driver.rows({"table": "main.people"})) == 3
    schema = {"connection": "w", "schema": "shop.main"}
    suite = any_driver.suite({"a": schema, "b": schema})
    assert (suite["verdict"], list(suite["tables"])) == ("pass", ["people"])
    assert any_driver.diff({"path_a": "shop.duckdb", "b": ROWS})["code"] == "source_not_allowed"
