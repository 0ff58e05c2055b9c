"""Parquet as other writers make it and other readers take it: every type and every codec."""

import datetime as dt
import io
import os
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from service import Service

DAY, NEXT_DAY = dt.date(1, 1, 1), dt.date(9999, 12, 31)
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])

# A type, and two values of it that differ as little as they can.
TYPES = [
    (pa.bool_(), True, False),
    *[(t, 126, 127) for t in (pa.int8(), pa.int16(), pa.uint8(), pa.uint16(), pa.uint32())],
    (pa.int64(), -(2**63), -(2**63) + 1),
    (pa.uint64(), 2**64 - 1, 2**64 - 2),
    (pa.float16(), 1.0, 1.0009765625),
    (pa.float32(), float("inf"), 3.4028234663852886e38),
    (pa.float64(), 0.0, 5e-324),
    (pa.decimal32(5, 2), Decimal("999.98"), Decimal("999.99")),
    (pa.decimal64(18, 0), Decimal(10**18 - 1), Decimal(10**18 - 2)),
    (pa.decimal128(1, 1), Decimal("0.1"), Decimal("-0.1")),
    (pa.decimal128(38, 37), Decimal("1e-37"), Decimal("2e-37")),
    (pa.decimal256(76, 0), Decimal(10**75), Decimal(10**75 + 1)),
    *[(t, "", " ") for t in (pa.string(), pa.large_string(), pa.string_view())],
    *[(t, b"\0", b"\0\0") for t in (pa.binary(), pa.large_binary(), pa.binary_view())],
    (pa.binary(3), b"abc", b"abd"),
    (pa.uuid(), uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes),
    (pa.json_(), '{"a": 12}', '{"a": "12"}'),
    (pa.date32(), DAY, NEXT_DAY),
    (pa.date64(), DAY, NEXT_DAY),
    *[(t, 1, 2) for t in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))],
    *[(pa.timestamp(unit), -1, 0) for unit in ("s", "ms", "us", "ns")],
    (pa.timestamp("ns", "Asia/Kathmandu"), 2**63 - 1, 2**63 - 2),
    *[(pa.duration(unit), -1, 1) for unit in ("s", "ns")],
    (pa.dictionary(pa.int8(), pa.string()), "a", "A"),
    (pa.list_(pa.int32()), [], [None]),
    (pa.large_list(pa.string()), ["ab", "c"], ["a", "bc"]),
    (pa.list_(pa.list_(pa.int8())), [[1], [2]], [[1, 2]]),
    (pa.list_(pa.dictionary(pa.int32(), pa.string())), ["a", "b"], ["b", "a"]),
    (pa.list_(pa.uint8(), 2), [1, 2], [2, 1]),
    (POINT, {"x": None, "tags": None}, {"x": None, "tags": []}),
    (pa.list_(POINT), [None], [{"x": None, "tags": None}]),
    (pa.map_(pa.string(), pa.int8()), [("a", 1), ("b", 2)], [("a", 2), ("b", 1)]),
    (pa.map_(pa.int32(), POINT), [], [(1, None)]),
]


def run(service, a, b, **options):
    """The job's route and its result."""
    request = {"path_a": str(a), "path_b": str(b), **options}
    job = service.wait(service.call("POST", "/diffs", request, Prefer="wait=30")[1])
    assert job["status"] == "succeeded", job["error"]
    route = f"/diffs/{job['id']}"
    return route, service.call("GET", f"{route}/result")[1]


def export(service, route, kind):
    return service.call("GET", f"{route}/export?kind={kind}&format=parquet")[1]


def write(path, values, of_type, **options):
    table = pa.table({"id": range(len(values)), "v": pa.array(values, of_type)})
    pq.write_table(table, path, **options)
    return path


@pytest.mark.parametrize("of_type, one, other", TYPES, ids=[str(it[0]) for it in TYPES])
def test_a_type_is_compared_stored_and_exported_exactly(service, tmp_path, of_type, one, other):
    # pyarrow cannot read back a NULL list of a fixed size.
    null = other if pa.types.is_fixed_size_list(of_type) else None
    a = write(tmp_path / "a.parquet", [one, other, one, one], of_type)
    b = write(tmp_path / "b.parquet", [one, other, other, null], of_type, use_dictionary=False)
    route, result = run(service, a, b, on=["id"])
    assert result["summary"] == "+0 added, -0 removed, ~2 changed, 2 unchanged"
    assert result["columns"][0]["became_null"] == (null is None)
    assert result["changed_a"]["rows"][0] != result["changed_b"]["rows"][0]
    assert pq.read_table(io.BytesIO(export(service, route, "only_in_a"))).shape == (0, 2)

    route, _ = run(service, b, write(tmp_path / "none.parquet", [], of_type))
    exported = tmp_path / "exported.parquet"
    exported.write_bytes(export(service, route, "only_in_a"))
    assert run(service, b, exported)[1]["outcome"] == "identical"
    written, read = pq.read_table(b)["v"], pq.read_table(exported)["v"]
    assert read.cast(written.type).equals(written) or read.to_pylist() == written.to_pylist()


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_codecs_and_page_versions(service, tmp_path, codec, pages):
    values = [None if n % 7 == 0 else f"value {n % 500}" for n in range(5000)]
    a = write(tmp_path / "a.parquet", values, pa.string())
    values[4321] = "edited"
    options = {"row_group_size": 1700, "data_page_size": 512, "dictionary_pagesize_limit": 2000}
    options |= {"compression": codec, "data_page_version": pages, "write_batch_size": 100}
    b = write(tmp_path / "b.parquet", values, pa.string(), **options)
    _, result = run(service, a, b, on=["id"])
    assert result["changed_b"]["rows"] == [[4321, "edited"]]


def test_int96_holds_far_years(service, tmp_path):
    times = [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    a = write(tmp_path / "a.parquet", times, pa.timestamp("us"))
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    b = write(tmp_path / "b.parquet", times, pa.timestamp("us"), **options)
    assert run(service, a, b)[1]["outcome"] == "identical"


def test_intervals_keep_their_months_through_an_export(service, tmp_path):
    a, b, exported = (tmp_path / f"{name}.parquet" for name in ("a", "b", "exported"))
    duckdb.sql(f"copy (select interval '1 month 2 days' v, [interval '3 years'] w) to '{a}'")
    duckdb.sql(f"copy (select interval '2 months 2 days' v, [interval '3 years'] w) to '{b}'")
    route, result = run(service, a, b)
    assert result["only_in_a"]["rows"] == [["P1M2D", ["P36M"]]]
    exported.write_bytes(export(service, route, "only_in_a"))
    read = duckdb.sql(f"select v::text, w::text from '{exported}'").fetchall()
    assert read == [("1 month 2 days", "[3 years]")]


def test_a_damaged_file_fails_its_job_and_nothing_else(service, tmp_path):
    good = write(tmp_path / "good.parquet", [f"row {n}" for n in range(50)], pa.string())
    data, bad = good.read_bytes(), tmp_path / "bad.parquet"
    request = {"path_a": str(good), "path_b": str(bad)}
    for length in (0, 3, 8, len(data) // 2, len(data) - 1):
        bad.write_bytes(data[:length])
        assert service.diff(request)["code"] == "source_unreadable"
    for at in range(4, len(data), 7):
        bad.write_bytes(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        assert service.diff(request).get("code") in (None, "source_unreadable"), at


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zstd", "use_dictionary": False, "data_page_version": "2.0"},
        {"compression": "none", "use_dictionary": False, "write_page_checksum": True},
    ],
    ids=str,
)
def test_pages_too_large_to_hold(tmp_path, options):
    cells = [None if n % 9 == 0 else f"{n}é" * 70_000 for n in range(160)]
    a = write(tmp_path / "a.parquet", cells, pa.string(), row_group_size=10)
    cells[100] += "!"
    b = write(tmp_path / "b.parquet", cells, pa.string(), **options)
    binary = Path(os.environ["TEST_BINARY"])
    with Service(binary, tmp_path, tmp_path / "home", "--memory=128MiB") as small:
        route, result = run(small, a, b, on=["id"])
        assert result["summary"] == "+0 added, -0 removed, ~1 changed, 159 unchanged"
        changed = pq.read_table(io.BytesIO(export(small, route, "changed")))
        assert changed["b_v"].to_pylist() == [cells[100]]
