"""From a failed gate to its fix, on connections."""

import io
import json
import os
import re
import shutil
import subprocess
from decimal import Decimal
from urllib.parse import urlencode

import pyarrow
import pyarrow.parquet
import pytest
from kinds import PASSWORD
from manual import DOCS


def on_w(a, b):
    return {"a": {"connection": "w", "table": a}, "b": {"connection": "w", "table": b}}


def job_of(gate, request):
    return "/diffs/" + gate.wait(gate.call("POST", "/diffs", request)[1])["id"]


def follow_the_recipe(warehouse, gate, export, table, tmp_path):
    if not shutil.which("psql"):
        pytest.skip("psql is not installed")
    (tmp_path / "repair.jsonl").write_bytes(gate.call("GET", f"{export}&format=jsonl")[1])
    (recipe,) = re.findall(r"```sql\n(.*?)```", (DOCS / "fixing.md").read_text(), re.DOTALL)
    (tmp_path / "repair.sql").write_text(recipe.replace("orders", table))
    url = warehouse.settings(warehouse.port)["url"]
    command = ["psql", url, "--single-transaction", "-v", "ON_ERROR_STOP=1", "-f", "repair.sql"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PGPASSWORD": PASSWORD}, check=True)


def test_findings_are_pushed_down_or_say_why_not(warehouse, gate):
    w = warehouse
    for name, raised in [("shops_a", 0), ("shops_b", 1)]:
        rows = [[n, n % 5, raised * (n % 5 == 3 and n % 2 == 0)] for n in range(300)]
        w.create(name, dict.fromkeys(["id", "shop", "total"], w.integer), rows)
    request = on_w("shops_a", "shops_b") | {"on": ["id"], "accept": [{"keys": [[8], [9]]}]}
    pushed, local = (gate.diff(request | {"pushdown": it}) for it in ["always", "never"])
    assert (pushed["accepted_count"], local["accepted_count"]) == (1, 1)
    assert [it["detail"].lower() for it in local["clusters"]] == [
        "all 30 changed rows have shop = 3, which is 20% of the table."
    ]
    if w.kind == "bigquery":
        assert "billed" in pushed["warnings"][0]["detail"]
    else:
        assert pushed["clusters"] == local["clusters"]

    for option in [{"on": "auto"}, {"on": ["id"], "segment_by": ["shop"]}]:
        result = gate.diff(on_w("shops_a", "shops_b") | option)
        (key,) = result["keys"]["columns"]
        assert (key.lower(), result["changed_count"]) == ("id", 30)
        # On MySQL, `auto` reads both sides anyway.
        expected = [] if w.kind == "mysql" else ["not_pushed_down"]
        assert [it["code"] for it in result["warnings"]] == expected


@pytest.mark.on("postgres")
def test_a_large_table_is_sampled_and_its_primary_key_suggested(warehouse, gate):
    for name, total in [("large_a", "0"), ("large_b", "(n % 20 = 7)::int")]:
        rows = f"select n, n % 10 as shop, {total} as total from generate_series(1, 50000) n"
        warehouse.run(f"create table {name} as {rows}")
        warehouse.run(f"alter table {name} add primary key (n)")
    result = gate.diff(on_w("large_a", "large_b"))
    assert (result["strategy"], result["suggested_on"]) == ("pushdown", ["n"])
    assert result["clusters"][0]["where"] == [{"column": "shop", "op": "=", "value": 7}]
    assert result["clusters"][0]["base_share"] == pytest.approx(0.1, abs=0.05)


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    ("nth", "kinds", "cells"),
    [
        (0, ["text", "text"], [r"""e'=A"\\\n\x01é'""", "''"]),
        (1, ["bytea", "text[]"], [r"'\x00ff'", """'{"a,b",NULL}'"""]),
        (2, ["jsonb", "timestamptz"], ["""'{"k": [1.10, "x"]}'""", "'2026-03-01 12:00:00.5+02'"]),
        (4, ["bytea[]", "timestamptz"], [r"array['\x00ff'::bytea, null]", "'infinity'"]),
        (3, ["float8", "interval"], ["'NaN'", "'1 mon -2 days 03:00'"]),
    ],
)
def test_the_manuals_recipe_repairs_a_table(warehouse, gate, tmp_path, nth, kinds, cells):
    a, b = f"truth_{nth}", f"copy_{nth}"
    columns = f"id bigint primary key, customer {kinds[0]}, status {kinds[1]}, total numeric(12, 2)"
    odd = ", ".join(cells)
    for name, rows in [
        (a, f"(1, null, null, 1), (2, {odd}, -2.5), (3, null, null, null), ({2**60}, {odd}, 4)"),
        (b, f"(1, null, null, 1), (2, null, null, 2), (3, {odd}, 3), (5, {odd}, 5)"),
    ]:
        warehouse.run(f"create table {name} ({columns}); insert into {name} values {rows}")
    request = on_w(a, b) | {"on": ["id"]}
    export = f"{job_of(gate, request)}/export?kind=repair&target=b"

    table = pyarrow.parquet.read_table(io.BytesIO(gate.call("GET", export)[1]))
    assert table.schema.field("total").type == pyarrow.decimal128(12, 2)
    assert set(table["total"].to_pylist()) == {None, Decimal("-2.50"), Decimal("4.00")}

    follow_the_recipe(warehouse, gate, export, b, tmp_path)
    assert gate.diff(request)["outcome"] == "identical"


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    ("nth", "kinds", "cells", "line"),
    [
        (
            0,
            ["jsonb", "timestamp"],
            """'{"a": 1}', '2025-12-31 22:00'""",
            '"{""a"":1}",2026-01-01T00:00:00+02:00',
        ),
        (1, ["text not null default ''", "int"], "'', 3", '"",3.0'),
        (2, ["int[]", "timestamptz"], "'{1,2}', '2026-01-01 00:00Z'", '"[1,2]",2026-01-01'),
    ],
)
def test_a_repair_from_text_leaves_equal_cells_as_they_are(
    warehouse, gate, tmp_path, nth, kinds, cells, line
):
    table = f"loaded_{nth}"
    warehouse.run(
        f"create table {table} (id int, customer {kinds[0]}, status {kinds[1]}, total int)"
    )
    warehouse.run(f"insert into {table} values (1, {cells}, 1)")
    before = warehouse.run(f"select customer::text, status::text from {table}")
    (tmp_path / "a.csv").write_text(f"id,customer,status,total\n1,{line},2\n")
    request = {
        "path_a": f"{tmp_path.name}/a.csv",
        "b": {"connection": "w", "table": table},
        "on": ["id"],
    }
    follow_the_recipe(
        warehouse, gate, f"{job_of(gate, request)}/export?kind=repair&target=b", table, tmp_path
    )
    assert gate.diff(request)["changed_count"] == 0
    assert warehouse.run(f"select customer::text, status::text from {table}") == before


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    ("kind", "key"), [("date", "0044-03-15 BC"), ("time", "24:00"), ("numeric[]", "{NaN}")]
)
def test_a_key_is_found_as_a_row_shows_it(warehouse, gate, kind, key):
    sides = {
        side: {"connection": "w", "query": f"select '{key}'::{kind} as k, '{side}' as v"}
        for side in "ab"
    }
    job = job_of(gate, sides | {"on": ["k"]})
    shown = gate.call("GET", f"{job}/rows?kind=changed")[1]["items"][0]["key"]["k"]
    query = urlencode({"key": shown if isinstance(shown, str) else json.dumps(shown)})
    assert gate.call("GET", f"{job}/rows/find?{query}")[1]["state"] == "changed"


@pytest.mark.on("postgres")
def test_an_array_that_starts_elsewhere_is_not_taken_for_its_items(warehouse, gate):
    sides = {"a": "[0:1]={1,2}", "b": "{1,2}"}
    result = gate.diff(
        {
            side: {"connection": "w", "query": f"select '{it}'::int[] as v"}
            for side, it in sides.items()
        }
    )
    assert "does not start at 1" in result["detail"]


@pytest.mark.on("postgres")
def test_a_decimal_that_is_nan_leaves_as_text(warehouse, gate):
    warehouse.run("create table nans (v numeric(5, 1), w numeric(40)); create table no (like nans)")
    warehouse.run("insert into nans values ('NaN', 1e39), (1.5, null)")
    file = gate.call("GET", f"{job_of(gate, on_w('nans', 'no'))}/export?kind=only_in_a")[1]
    table = pyarrow.parquet.read_table(io.BytesIO(file)).sort_by("w")
    assert table.to_pylist() == [{"v": "NaN", "w": 10**39}, {"v": "1.5", "w": None}]
