"""What a warehouse keeps back from `select *` is read all the same, or else told."""

import json

import pytest
from kinds import PASSWORD
from relays import HttpRelay


def on_w(**side):
    return {"connection": "w"} | side


def hidden(result):
    assert "code" not in result, result["detail"]
    return [it["detail"] for it in result["warnings"] if it["code"] == "partly_hidden"]


@pytest.mark.on("postgres")
def test_row_level_security_is_told(warehouse, gate, gate_with):
    for sql in [
        "create table open_rows as select generate_series(1, 50) as id",
        "create table fenced_rows as select generate_series(1, 100) as id",
        "alter table fenced_rows enable row level security",
        "create policy first_half on fenced_rows using (id <= 50)",
        "create view fenced_view with (security_invoker) as select * from fenced_rows",
        "drop role if exists fenced",
        f"create role fenced login password '{PASSWORD}'",
        "grant select on open_rows, fenced_rows, fenced_view to fenced",
    ]:
        warehouse.run(sql)
    fenced = gate_with(url=f"postgres://fenced@127.0.0.1:{warehouse.port}/tests")
    a = on_w(table="open_rows")
    for b in [{"table": "fenced_rows"}, {"table": "fenced_view"}, {"query": "table fenced_rows"}]:
        for pushdown in ["always", "never"]:
            result = fenced.diff({"a": a, "b": on_w(**b), "pushdown": pushdown})
            assert (result["outcome"], result["gate"]["verdict"]) == ("identical", "warn")
            assert ["fenced_rows" in it and "side B" in it for it in hidden(result)] == [True]
    assert hidden(fenced.diff({"a": a, "b": a})) == []

    fenced.diff({"source": on_w(table="fenced_rows")}, "/tracks/fenced/runs")
    assert len(hidden(fenced.diff({"a": a, "b": {"track": "fenced", "run": 1}}))) == 1

    whole = gate.diff({"a": a, "b": on_w(table="fenced_rows")})
    assert (whole["only_in_b_count"], hidden(whole)) == (50, [])


@pytest.mark.on("mysql")
def test_invisible_columns_are_compared(warehouse, gate):
    for name, note in [("unseen_a", "x"), ("unseen_b", "y")]:
        warehouse.run(f"create table {name} (id int, note text invisible, v int)")
        warehouse.run(f"insert into {name} (id, note, v) values (1, '{note}', 5)")
    for pushdown in ["always", "never"]:
        sides = {side: on_w(table=f"unseen_{side}") for side in "ab"}
        result = gate.diff(sides | {"on": ["id"], "pushdown": pushdown})
        assert result["changed"][0]["changed_columns"] == ["note"]
    only_y = [{"column": "note", "op": "=", "value": "y"}]
    assert gate.rows({"table": "unseen_b", "select": ["note"], "filter": only_y}) == [{"note": "y"}]


@pytest.mark.on("trino")
def test_hive_shows_microseconds_under_a_session_property(warehouse, gate, gate_with):
    fine = "hive.timestamp_precision=MICROSECONDS"
    warehouse.run("create schema if not exists hive.fine")
    for side, digits in [("a", "000100"), ("b", "000400")]:
        select = f"select 1 as id, timestamp '2026-04-03 10:00:00.{digits}' as at"
        warehouse.run(f"create table hive.fine.{side} with (format = 'PARQUET') as {select}", fine)
    request = {side: on_w(table=f"hive.fine.{side}") for side in "ab"} | {"on": ["id"]}

    rounded = gate.diff(request)
    assert (rounded["outcome"], rounded["gate"]["verdict"]) == ("identical", "warn")
    assert '"hive.timestamp_precision" = "NANOSECONDS"' in hidden(rounded)[0]
    assert hidden(gate.diff(request | {"ignore_columns": ["at"]})) == []

    whole = gate_with(session={"hive.timestamp_precision": "NANOSECONDS"}).diff(request)
    assert (whole["changed_count"], hidden(whole)) == (1, [])


@pytest.mark.on("trino")
def test_delta_has_no_such_property(warehouse, gate):
    warehouse.run(
        "create schema if not exists delta.coarse with (location = 's3://lake/delta/coarse')"
    )
    warehouse.run(
        "create table delta.coarse.t as select timestamp '2026-04-03 10:00:00.000 UTC' at"
    )
    side = on_w(table="delta.coarse.t")
    assert "No setting shows them" in hidden(gate.diff({"a": side, "b": side}))[0]


@pytest.mark.on("trino")
def test_a_column_that_trino_does_not_map_is_told(warehouse, gate, gate_with):
    for side, amount in [("a", 1.5), ("b", 2.5)]:
        warehouse.run_behind(f"create table unmapped_{side} as select 1 as id, {amount} as amount")
    request = {side: on_w(table=f"postgres.public.unmapped_{side}") for side in "ab"}
    result = gate.diff(request)
    assert (result["gate"]["verdict"], '["amount"]' in hidden(result)[0]) == ("warn", True)

    shown = gate_with(session={"postgres.unsupported_type_handling": "CONVERT_TO_VARCHAR"})
    result = shown.diff(request | {"on": ["id"]})
    assert (result["changed_count"], hidden(result)) == (1, [])


@pytest.mark.on("snowflake")
def test_snowflake_prints_times_in_full(warehouse, gate_with):
    with HttpRelay(warehouse.port, lambda request, forward: forward(request)) as relay:
        assert gate_with(relay.port).rows({"query": "select 1 as n"}) == [{"N": 1}]
    login = next(it for it in relay.requests if "login-request" in it.path)
    parameters = json.loads(login.body)["data"]["SESSION_PARAMETERS"]
    of_times = [
        form for name, form in parameters.items() if name.startswith("TIME") and "_" in name
    ]
    assert [".FF9" in form for form in of_times] == [True] * 5


@pytest.mark.parametrize("levels", [60, 61])
@pytest.mark.on("duckdb", "trino")
def test_a_type_may_have_sixty_levels(warehouse, gate, levels):
    query = f"select {'array[' * levels}{{}}{']' * levels} as v"
    answer = gate.diff({"a": on_w(query=query.format(1)), "b": on_w(query=query.format(2))})
    assert answer.get("only_in_a_count") == 1 if levels == 60 else "60 levels" in answer["detail"]
