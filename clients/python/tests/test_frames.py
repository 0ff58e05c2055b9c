"""Tables in memory and local files as sides, on a server and with none."""

import asyncio
import datetime as dt
import html
import pickle
import sqlite3
from decimal import Decimal

import diffgate
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from support import ORDERS, SAMPLES, TOKEN

SUMMARY = "+3 added, -1 removed, ~2 changed, 10 unchanged"
# Each pair of cells is as close as its type allows.
NEIGHBOURS = {
    "double": pa.array([0.1, 0.10000000000000002]),
    "long": pa.array([2**63 - 1, 2**63 - 2]),
    "decimal": pa.array([Decimal("1e-18"), Decimal("2e-18")], pa.decimal128(38, 18)),
    "nanos": pa.array([1, 2], pa.timestamp("ns")),
    "text": pa.array(["", None]),
    "bytes": pa.array([b"\0", b"\0\0"]),
    "category": pa.array(["a", "b"]).dictionary_encode(),
    "list": pa.array([[0.1], [0.10000000000000002]]),
    "struct": pa.array([{"x": 1}, {"x": 2}]),
}
LIBRARIES = {
    "pyarrow": lambda table: table,
    "reader": lambda table: table.to_reader(),
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": duckdb.from_arrow,
}


@pytest.fixture(scope="module")
def client(serve):
    with serve() as server, diffgate.Client(server.url, TOKEN) as client:
        client.server = server
        yield client


@pytest.fixture(params=["server", "alone"])
def diff(request, client):
    return client.diff if request.param == "server" else diffgate.diff


@pytest.mark.parametrize("library", LIBRARIES)
def test_nothing_is_rounded(diff, library):
    a, b = (
        pa.table({"id": [1]} | {name: it[n : n + 1] for name, it in NEIGHBOURS.items()})
        for n in (0, 1)
    )
    made = LIBRARIES[library]
    columns = diff(made(a), made(b), on="id").data["result"]["columns"]
    assert {it["name"]: it["changed_count"] for it in columns} == dict.fromkeys(NEIGHBOURS, 1)
    assert diff(made(a), a, on="id").counts["unchanged_count"] == 1


def test_a_large_frame_goes_whole(diff):
    a = pl.DataFrame({"id": range(300_000)}).with_columns(
        text=pl.format("the row numbered {}", "id")
    )
    assert diff(a, a[1:], on="id").summary == "+0 added, -1 removed, ~0 changed, 299999 unchanged"
    assert diff(a[:0], a[:0]).counts["row_count_a"] == 0


def test_a_pandas_index_is_kept_unless_it_only_counts(diff):
    frame = pd.DataFrame({"v": [1.5, 2.5]}, index=pd.RangeIndex(1, 3, name="id"))
    assert diff(frame, frame.reset_index(), on="id").verdict == "pass"
    assert (
        diff(frame["v"], frame.set_axis(pd.Index([2, 1], name="id")), on="id").counts[
            "changed_count"
        ]
        == 2
    )
    assert diff(frame.set_axis(["x", "y"]), frame.set_axis(["x", "z"])).verdict == "fail"
    assert diff(frame.set_axis([0, 1]), pa.table({"v": [1.5, 2.5]})).verdict == "pass"


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"v": [dt.date(2026, 1, 1), dt.datetime(2026, 1, 1, 12)]}),
        pd.DataFrame({"v": pd.Series([pd.Timestamp(1)], dtype=object)}),
        pd.DataFrame({"v": [{"x": 1}, {"y": 2}]}),
        pd.DataFrame({"v": [1, "one"]}),
        pd.DataFrame({"v": [b"a", "a"]}),
        pd.DataFrame({"v": [{0, 8}]}),
        pd.DataFrame({"v": [{}]}),
        pd.DataFrame({"v": [2**70]}),
        pd.DataFrame({"v": pd.arrays.SparseArray([1])}),
        pl.DataFrame({"v": [object()]}),
        pl.DataFrame({"v": [1]}, {"v": pl.Int128}),
        duckdb.sql(f"select [{2**128 - 1}::uhugeint] v"),
        duckdb.sql(f"select to_microseconds({2**61}) v"),
        duckdb.sql("select timetz '12:00:00+02' v"),
    ],
)
def test_what_arrow_would_change_is_refused(client, frame):
    with pytest.raises(ValueError, match="'v'|column v"):
        client.diff(frame, frame)


def test_what_needs_care_arrives_as_it_is(client):
    lists = [[1.0, float("nan")], [1.0, None], None]
    frame = pd.DataFrame({0: range(3), "v": lists})
    assert client.diff(frame, pl.DataFrame({"0": range(3), "v": lists}), on=0).verdict == "pass"
    assert (
        client.diff(frame, frame.assign(v=lists[1:2] * 2 + [None]), on=0).counts["changed_count"]
        == 1
    )
    assert "reset_index" in client.diff(frame, frame[::-1]).findings[0]

    spans = duckdb.sql(
        '''select 7::uhugeint "it's", interval 90 minutes "a ""span""", date '2026-01-01' d'''
    )
    plain = pa.table(
        {"it's": [7], 'a "span"': [dt.timedelta(minutes=90)], "d": [dt.date(2026, 1, 1)]}
    )
    only = [{"column": "d", "op": "=", "value": dt.date(2026, 1, 1)}]
    dataset = {"data": pyarrow.dataset.dataset(plain), "filter": only}
    assert client.diff(spans, dataset).counts["unchanged_count"] == 1


def test_local_files_folders_and_the_servers_paths(client, tmp_path):
    monday = SAMPLES / "orders_monday.csv"
    assert client.diff(str(monday), ORDERS["path_b"], on=["id"]).summary == SUMMARY
    rows = pa.table({"id": [1, 2], "day": ["mon", "tue"], "note": ["a", "b"]})
    pq.write_to_dataset(rows, tmp_path / "t", ["day"])
    sides = [{"data": it, "exclude": ["note"]} for it in (tmp_path / "t", rows)]
    assert client.diff(*sides, on="id").counts["unchanged_count"] == 2
    assert client.diff(f"{tmp_path}/t/*=t*/*.parquet", rows[1:]).counts["unchanged_count"] == 1

    with pytest.raises(diffgate.JobFailed, match="column_not_found"):
        client.diff(monday, monday, on="none")
    (tmp_path / "t/_delta_log").mkdir()
    for part in ["t/day=mon", "t/*/*.parquet"]:
        with pytest.raises(ValueError, match="lake table"):
            client.diff(tmp_path / part, monday)
    with pytest.raises(FileNotFoundError):
        client.diff(monday, tmp_path / "none.csv")
    with pytest.raises(TypeError, match="cannot be a list"):
        client.diff(monday, [1])
    database = sqlite3.connect(tmp_path / "open.db")
    database.executescript("pragma journal_mode = wal; create table t (id)")
    with pytest.raises(ValueError, match="Close the database"):
        client.diff(tmp_path / "open.db", monday)
    database.close()
    assert not list(client.server.home.glob("data/results/uploads/*/*"))


def test_an_upload_serves_many_jobs_and_asyncio(client):
    async def main():
        async with diffgate.AsyncClient(client.server.url, TOKEN) as awaited:
            monday = await awaited.upload(SAMPLES / "orders_monday.csv")
            assert (
                await awaited.diff(monday, SAMPLES / "orders_tuesday.csv", on="id")
            ).summary == SUMMARY
            job = await awaited.diff(monday, monday, labels={"twice": "yes"})
            assert [it["id"] async for it in awaited.jobs(labels={"twice": "yes"})] == [job.id]
            await awaited.delete_upload(monday)
            with pytest.raises(diffgate.ApiError, match="source_not_found"):
                await awaited.diff(monday, monday)

    asyncio.run(main())


def test_a_notebook_shows_the_report_and_a_pickle_has_no_token(diff):
    job = diff(pa.table({"id": [1], "v": ["<b>"]}), pa.table({"id": [1], "v": ["new"]}), on="id")
    shown = job._repr_html_()
    assert shown.startswith("<iframe sandbox") and "&lt;b&gt;" in html.unescape(shown)
    assert TOKEN.encode() not in pickle.dumps(job) and TOKEN not in shown
    assert "~1 changed" in pickle.loads(pickle.dumps(job))._repr_html_()


def test_with_no_server_rows_are_exported_and_errors_raised(tmp_path):
    sides = [SAMPLES / f"orders_{day}.csv" for day in ("monday", "tuesday")]
    job = diffgate.diff(*sides, on="id", export=tmp_path, limit=1)
    assert (job.summary, job.data["result"]["only_in_b"]["row_count"]) == (SUMMARY, 1)
    assert pq.read_table(tmp_path / "only_in_b.parquet").num_rows == 3
    with pytest.raises(diffgate.JobFailed, match="Did you mean `tolerance`"):
        diffgate.diff(*sides, tolerence=1)
