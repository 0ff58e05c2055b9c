"""Two versions of one table, and filters, against plain files that have the same rows."""

import datetime as dt
import itertools
import json
import os
import random
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyiceberg import transforms
from readers import actions, check
from test_delta import numbers
from test_iceberg import local

FORMATS = {
    "delta": "'delta.enableDeletionVectors' = 'true', 'delta.checkpointInterval' = '4'",
    "iceberg": "'format-version' = '3', 'write.delete.mode' = 'merge-on-read'",
}
COUNTS = [
    "row_count_a",
    "row_count_b",
    "only_in_a_count",
    "only_in_b_count",
    "changed_count",
    "keys",
]


def rows_of(service, request):
    """The counts, and every differing row with its numbers."""
    job = service.wait(service.call("POST", "/diffs", request)[1])
    kinds = ["only_in_a", "only_in_b", "changed"]
    pages = [
        service.call("GET", f"/diffs/{job['id']}/rows?kind={it}&page_size=1000")[1]["items"]
        for it in kinds
    ]
    return [job["result"][it] for it in [*COUNTS, "clusters"]], pages


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("seed", range(3))
def test_random_commits_agree_with_a_model(service, spark, tmp_path, format, seed):
    table, name, draw = tmp_path / "t", tmp_path.name, random.Random(seed)
    spark.sql(
        f"create table {name} (id bigint, v int) using {format} location '{table.as_uri()}'"
        f" tblproperties ({FORMATS[format]})"
    )
    # The first seed repeats no key.
    keys = iter(
        draw.sample(range(1000), 1000) if seed == 0 else draw.choices([*range(60), None], k=1000)
    )
    states = [[]]
    for step in range(9):
        if step < 2 or draw.random() < 0.5:
            new = [(next(keys), draw.randrange(3)) for _ in range(draw.randrange(1, 30))]
            spark.createDataFrame(new, "id bigint, v int").write.insertInto(name)
            states.append(states[-1] + new)
        else:
            id, v = draw.choice([it for it in states[-1] if it[0] is not None])
            spark.sql(f"delete from {name} where id % 5 = {id % 5} and v = {v}")
            states.append(
                [it for it in states[-1] if it[0] is None or (it[0] % 5, it[1]) != (id % 5, v)]
            )

    plain, backs = {}, range(len(states) - 1)
    for back in backs:
        side, state = {"path": str(table), "version": -back if back else None}, states[-1 - back]
        check(
            service,
            tmp_path,
            side,
            pa.table({"id": [it[0] for it in state], "v": [it[1] for it in state]}),
        )
        # The same rows in the same order, in a file that shares nothing.
        nothing = {"columns": ["id", "v"], "rows": []}
        job = service.wait(service.call("POST", "/diffs", {"a": side, "b": nothing})[1])
        path = tmp_path / f"{back}.parquet"
        path.write_bytes(service.call("GET", f"/diffs/{job['id']}/export?kind=only_in_a")[1])
        plain[back] = side, {"path": str(path)}
    filters = [None, [{"column": "v", "op": ">", "value": 0}]]
    for a, b in draw.sample(list(itertools.permutations(backs, 2)), 12):
        for of_a, of_b in itertools.product(filters, filters):
            as_versions, as_files = (
                {
                    "a": plain[a][it] | {"filter": of_a},
                    "b": plain[b][it] | {"filter": of_b},
                    "on": ["id"],
                }
                for it in (0, 1)
            )
            (counts, rows), (wanted_counts, wanted_rows) = (
                rows_of(service, as_versions),
                rows_of(service, as_files),
            )
            assert (counts[:-1], rows) == (wanted_counts[:-1], wanted_rows)


def test_only_the_keys_of_a_shared_file_are_read(service, tmp_path):
    table = tmp_path / "t"
    write_deltalake(table, numbers(0, 1000))
    write_deltalake(table, numbers(1000, 1002), mode="append")
    shared = table / actions(table, "add")[0]["path"]
    chunk, content = (
        pq.ParquetFile(shared).metadata.row_group(0).column(1),
        bytearray(shared.read_bytes()),
    )
    start = chunk.dictionary_page_offset + 40
    content[start : start + 200] = b"\xff" * 200
    shared.write_bytes(content)
    request = {"a": {"path": str(table), "version": -1}, "path_b": str(table)}
    assert (
        service.diff(request | {"on": ["id"]})["summary"]
        == "+2 added, -0 removed, ~0 changed, 1000 unchanged"
    )
    assert service.diff(request | {"mode": "ordered"})["code"] == "source_unreadable"


def test_clusters_weigh_the_shared_files_in(service, tmp_path):
    table = tmp_path / "t"
    rows = pa.table(
        {
            "id": range(400_000),
            "shop": [n % 10 for n in range(400_000)],
            "part": [n // 10_000 for n in range(400_000)],
        }
    )
    write_deltalake(table, rows, partition_by=["part"])
    fewer = rows.slice(0, 10_000).filter(pa.array([n % 10 != 3 for n in range(10_000)]))
    write_deltalake(table, fewer, mode="overwrite", predicate="part = 0")
    (cluster,) = service.diff(
        {"a": {"path": str(table), "version": 0}, "path_b": str(table), "on": ["id"]}
    )["clusters"]
    assert {"column": "shop", "op": "=", "value": 3} in cluster["where"]
    assert cluster["base_share"] == pytest.approx(0.0025, abs=0.004)


def month(n):
    """One file's rows. Its texts are longer than any writer's statistics."""
    start = dt.datetime(2026, n, 1, tzinfo=dt.UTC)
    return pa.table(
        {
            "id": [10 * n, 10 * n + 9],
            "at": [start, start + dt.timedelta(days=1, microseconds=999)],
            "text": [f"{n}{'x' * 70}a", f"{n}{'x' * 70}b"],
            "money": pa.array([Decimal(-n), Decimal(f"{n}.25")], pa.decimal128(9, 2)),
            "real": [float(n), float("nan")],
            "rare": ["" if n == 2 else None, "x" if n == 3 else None],
        }
    )


@pytest.mark.parametrize("format", FORMATS)
def test_a_filter_rules_out_only_files_that_cannot_match(service, catalog, tmp_path, format):
    rows, table = pa.concat_tables(map(month, (1, 2, 3)), promote_options="default"), tmp_path / "t"
    iceberg = catalog.create_table("db.t", rows.schema)
    for start in (0, 2, 4):
        write_deltalake(table, rows.slice(start, 2), mode="append")
        iceberg.append(rows.slice(start, 2))
    pq.write_table(rows, tmp_path / "all.parquet")
    path = str(table) if format == "delta" else iceberg.metadata_location
    for column, op, value, files in [
        ("id", "=", 19, 1),
        ("ID", "in", [10, 39, 100], 2),
        ("id", "<", 20, 1),
        ("id", ">=", 29.0, 2),
        ("id", ">", 100, 0),
        ("id", "!=", 10, 3),
        ("id", "is_null", None, 0),
        ("at", ">", "2026-02-02T00:00:00.000998Z", 2),
        ("at", "<=", "2026-02-01T01:00:00+01:00", 2),
        ("text", "=", f"2{'x' * 70}b", 1),
        ("money", ">", 2.24, 2),
        ("money", "<=", "-3", 1),
        ("real", ">", 100, 3),
        ("rare", "not_null", None, 2),
        ("rare", "=", "", 1),
        ("rare", "<", "a", 1),
    ]:
        only = {"filter": [{"column": column, "op": op, "value": value}]}
        result = service.diff(
            {"a": {"path": path} | only, "b": {"path": str(tmp_path / "all.parquet")} | only}
        )
        assert (result["outcome"], result["inputs"]["a"]["file_count"]) == ("identical", files), (
            only
        )


@pytest.mark.parametrize(
    ("column", "transform", "value"),
    [
        ("id", transforms.BucketTransform(16), 29),
        ("text", transforms.BucketTransform(16), f"2{'x' * 70}b"),
        ("id", transforms.IdentityTransform(), 29),
        ("at", transforms.MonthTransform(), "2026-02-02T00:00:00.000999Z"),
        ("at", transforms.DayTransform(), "2026-02-02T00:00:00.000999Z"),
    ],
)
def test_a_partition_rules_out_with_no_statistics(service, catalog, column, transform, value):
    rows = pa.concat_tables(map(month, (1, 2, 3)), promote_options="default")
    table = catalog.create_table(
        "db.t", rows.schema, properties={"write.metadata.metrics.default": "none"}
    )
    table.update_spec().add_field(column, transform).commit()
    table.append(rows)
    for task in table.scan().plan_files():
        if 29 not in pq.ParquetFile(local(task.file.file_path)).read()["id"].to_pylist():
            local(task.file.file_path).unlink()
    side = {
        "path": table.metadata_location,
        "filter": [{"column": column, "op": "=", "value": value}],
    }
    assert service.diff({"a": side, "b": side}).get("unchanged_count") == 1


def test_the_command_a_track_and_a_suite(service, tmp_path):
    table = tmp_path / "lake/orders"
    write_deltalake(table, numbers(0, 3))
    run = {"source": {"path": str(table)}, "on": ["id"]}
    assert service.diff(run, "/tracks/lake/runs")["outcome"] == "baseline"
    write_deltalake(table, numbers(3, 5), mode="append")
    summary = "+2 added, -0 removed, ~0 changed, 3 unchanged"
    assert service.diff(run, "/tracks/lake/runs")["summary"] == summary

    command = [
        os.environ["TEST_BINARY"],
        "diff",
        "lake/orders@-1",
        "lake/orders",
        "--on",
        "id",
        "--json",
    ]
    assert (
        json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)["summary"]
        == summary
    )

    folder = {"path": str(table.parent)}
    suite = service.suite({"a": folder, "b": folder, "options": {"a": {"version": -1}}})
    assert suite["tables"]["orders"]["summary"] == summary
