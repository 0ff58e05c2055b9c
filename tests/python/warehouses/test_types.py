"""Each warehouse's types arrive whole, by either strategy. The cases are in types.toml."""

import json
import tomllib
from pathlib import Path

import duckdb
import pytest

TYPES = tomllib.loads(Path(__file__).with_name("types.toml").read_text())


def entries(warehouse, part):
    """Those of its kind, and its own."""
    names = dict.fromkeys([warehouse.kind, warehouse.name])
    return [it for name in names for it in TYPES.get(name, {}).get(part, [])]


def on_w(table, **more):
    return {"connection": "w", "table": table} | more


def create(warehouse, name, types, *rows):
    warehouse.create(name, {f"c{at}": of for at, of in enumerate(types)}, [])
    into = f"{warehouse.schema}.{name}"
    for row in rows:
        warehouse.run(f"insert into {into} select {', '.join(row)}")


def test_values_arrive_whole(warehouse, gate):
    cases = entries(warehouse, "cases")
    for sql in entries(warehouse, "before"):
        warehouse.run(sql)
    types, values, kinds, cells = zip(*cases, strict=True)
    create(warehouse, "typed", types, values)
    create(warehouse, "blank", types, ["null"] * len(cases))

    result = gate.diff({"a": on_w("typed"), "b": on_w("blank"), "pushdown": "never"})
    assert "code" not in result, result["detail"]
    [row], schema = result["only_in_a"]["rows"], result["only_in_a"]["schema"]
    warned = " ".join(it["detail"] for it in result["warnings"] if "as its text" in it["detail"])
    seen = ["unknown" if f'"{it["name"]}"' in warned else it["type"] for it in schema]
    assert list(zip(types, seen, map(json.dumps, row), strict=True)) == [
        (of, kind, json.dumps(json.loads(cell)))
        for of, kind, cell in zip(types, kinds, cells, strict=True)
    ]
    assert result["only_in_b"]["rows"] == [[None] * len(cases)]

    gate.diff({"source": on_w("typed")}, "/tracks/typed/runs")
    kept = gate.diff({"a": {"track": "typed", "run": 1}, "b": on_w("blank")})
    assert json.dumps(kept["only_in_a"]) == json.dumps(result["only_in_a"])
    assert gate.diff({"source": on_w("typed")}, "/tracks/typed/runs")["outcome"] == "identical"
    assert (
        gate.diff({"a": {"track": "typed", "run": 1}, "b": on_w("typed")})["outcome"] == "identical"
    )

    # Through the pushdown's union and windows, with all that the warehouse cannot compare carried.
    key = next(it["name"] for it in schema if it["type"] == "integer")
    request = {"on": [key], "ignore_columns": [], "pushdown": "always"}
    sides = {"a": on_w("typed"), "b": on_w("blank")}
    while (pushed := gate.diff(sides | request)).get("code") == "pushdown_unsupported":
        request["ignore_columns"].append(pushed["detail"].split('"')[1])
    assert len(request["ignore_columns"]) <= 4
    assert "code" not in pushed, pushed["detail"]
    assert json.dumps(pushed["only_in_a"]["rows"]) == json.dumps([row])
    same = gate.diff({"a": on_w("typed"), "b": on_w("typed")} | request)
    assert "code" not in same, same["detail"]
    assert (same["outcome"], same["inputs"]["a"]["rows_fetched"]) == ("identical", 0)


def test_lookalikes_are_never_cancelled(warehouse, gate):
    types_a, values_a, types_b, values_b = zip(*entries(warehouse, "lookalikes"), strict=True)
    create(warehouse, "looks", [*types_a, warehouse.integer], [*values_a, "1"])
    create(warehouse, "alike", [*types_b, warehouse.integer], [*values_b, "1"])
    key, refused = f"c{len(types_a)}", set()
    for at, of in enumerate(types_a):
        select = [key, f"c{at}"]
        sides = {"a": on_w("looks", select=select), "b": on_w("alike", select=select)}
        for way in ["auto", "always", *["checksums"] * warehouse.has_checksums]:
            for rules, count in [({"on": [key]}, "changed_count"), ({}, "only_in_a_count")]:
                result = gate.diff(sides | rules | {"pushdown": way})
                if result.get("code") == "pushdown_unsupported":
                    assert f'"c{at}"' in result["detail"]
                    refused.add(way)
                else:
                    assert (of, way, result.get(count, result)) == (of, way, 1)
    assert "always" in refused
    assert "auto" not in refused


@pytest.mark.on("postgres")
def test_a_table_equals_its_own_exports(warehouse, gate, tmp_path):
    select = """select 1.50::numeric(9, 2) as price, 'NaN'::float8 as ratio, true as paid,
        'infinity'::date as day, '-infinity'::timestamp as since,
        timestamptz '2026-03-01 12:00:00+02' as zoned,
        interval '1 month 2 days' as span, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as id"""
    warehouse.run(f"create table exported as {select}")
    duckdb.sql(f"copy ({select}) to '{tmp_path}/t.parquet'")
    warehouse.run("set datestyle = 'ISO'; set intervalstyle = 'postgres'")
    with warehouse.link.cursor().copy("copy exported to stdout (format csv, header)") as copy:
        (tmp_path / "t.csv").write_bytes(b"".join(copy))
    for name in ["t.parquet", "t.csv"]:
        result = gate.diff({"path_a": str(tmp_path / name), "b_db": on_w("exported")})
        assert result["outcome"] == "identical", result


@pytest.mark.on("postgres")
def test_an_array_deeper_than_declared_fails_the_job(gate):
    side = {"connection": "w", "query": "select '{{1},{2}}'::int[] as grid"}
    error = gate.diff({"a": side, "b": {"columns": ["grid"], "rows": [[[1, 2]]]}})
    assert error["code"] == "source_unreadable"
    assert "more dimensions" in error["detail"]
