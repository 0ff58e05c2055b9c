"""Avro container files, as fastavro writes them."""

import datetime as dt
import io
import json
import os
import subprocess
import uuid
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_formats import diff, saved

CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]


def record(name, **fields):
    listed = [{"name": field, "type": of_type} for field, of_type in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def logical(base, kind, **more):
    return {"type": base, "logicalType": kind, **more}


def avro(schema, rows, **options):
    fastavro.writer(out := io.BytesIO(), schema, rows, sync_marker=b"0123456789abcdef", **options)
    return out.getvalue()


def numbered(count, **options):
    rows = ({"id": n, "note": f"note number {n}"} for n in range(count))
    return avro(record("row", id="long", note="string"), rows, **options)


def numbered_csv(count):
    return "id,note\n" + "".join(f"{n},note number {n}\n" for n in range(count))


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec(service, tmp_path, codec):
    a = saved(tmp_path / "a", numbered(3000, codec=codec))
    result = diff(service, a, saved(tmp_path / "b.csv", numbered_csv(2999)), on=["id"])
    assert result.get("unchanged_count") == 2999, result
    assert result["only_in_a"]["rows"] == [[2999, "note number 2999"]]


def test_megabytes_of_blocks(service, tmp_path):
    a, b = saved(tmp_path / "a", numbered(120_000)), saved(tmp_path / "b", numbered_csv(120_000))
    assert diff(service, a, b, mode="ordered")["outcome"] == "identical"


def test_no_rows_still_have_columns(service, tmp_path):
    result = diff(service, saved(tmp_path / "a", numbered(0)), saved(tmp_path / "b", "id,note\n"))
    assert result["outcome"] == "identical"


EARLY, LATE = dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(9999, 12, 31)
IN_UTC = EARLY.replace(tzinfo=dt.UTC), LATE.replace(tzinfo=dt.UTC)
TIMES = dt.time(0, 0, 0, 1000), dt.time(23, 59, 59)
TYPES = [
    ("boolean", pa.bool_(), True, False),
    ("int", pa.int32(), -(2**31), 2**31 - 1),
    ("long", pa.int64(), -(2**63), 2**63 - 1),
    ("float", pa.float32(), 0.1, float("inf")),
    ("double", pa.float64(), float("nan"), 5e-324),
    ("string", pa.string(), "", "é\0"),
    ("bytes", pa.binary(), b"", b"\xff"),
    ({"type": "fixed", "name": "two", "size": 2}, pa.binary(2), b"ab", b"\0\0"),
    ({"type": "enum", "name": "side", "symbols": ["L", "R"]}, pa.string(), "R", "L"),
    ({"type": "array", "items": ["int", "null"]}, pa.list_(pa.int32()), [1, None], []),
    ({"type": "map", "values": "long"}, pa.map_(pa.string(), pa.int64()), {"k": 1}, {}),
    (record("in", x=["null", "int"]), pa.struct({"x": pa.int32()}), {"x": None}, {"x": 0}),
    (logical("int", "date"), pa.date32(), dt.date(1, 1, 1), dt.date(9999, 12, 31)),
    (logical("int", "time-millis"), pa.time32("ms"), *TIMES),
    (logical("long", "time-micros"), pa.time64("us"), *TIMES),
    (logical("long", "timestamp-millis"), pa.timestamp("ms", "UTC"), *IN_UTC),
    (logical("long", "timestamp-micros"), pa.timestamp("us", "UTC"), *IN_UTC),
    (logical("long", "timestamp-nanos"), pa.timestamp("ns", "UTC"), 1, 2),
    (logical("long", "local-timestamp-millis"), pa.timestamp("ms"), -1, 1),
    (logical("long", "local-timestamp-micros"), pa.timestamp("us"), -1, 1),
    (logical("long", "local-timestamp-nanos"), pa.timestamp("ns"), -1, 1),
    (logical("string", "uuid"), pa.uuid(), uuid.UUID(int=1), uuid.UUID(int=2**127)),
    (logical("string", "of-another-tool"), pa.string(), "a", "b"),
    (
        logical("bytes", "decimal", precision=9, scale=2),
        pa.decimal128(9, 2),
        Decimal("-1.28"),
        Decimal("1.28"),
    ),
    (
        logical("fixed", "decimal", name="wide", size=32, precision=76, scale=38),
        pa.decimal256(76, 38),
        Decimal("-1e37"),
        Decimal("1e-38"),
    ),
]


@pytest.mark.parametrize("declared, in_arrow, one, other", TYPES, ids=[str(t[1]) for t in TYPES])
def test_a_type_is_its_parquet(service, tmp_path, declared, in_arrow, one, other):
    rows = [{"v": value} for value in (one, None, other, one)]
    a = saved(tmp_path / "a", avro(record("row", v=["null", declared]), rows))
    pq.write_table(pa.table({"v": pa.array([one, None, other, other], in_arrow)}), tmp_path / "b")
    result = diff(service, a, tmp_path / "b", mode="ordered")
    assert result.get("changed") == [{"row_a": 3, "row_b": 3, "changed_columns": ["v"]}], result
    assert result["schema"]["identical"]


def test_a_named_type_may_be_used_again(service, tmp_path):
    schema = record("row", start=record("point", x="int"), end="point") | {"namespace": "a.b"}
    row = {"start": {"x": 1}, "end": {"x": 2}}
    a, b = saved(tmp_path / "a", avro(schema, [row])), saved(tmp_path / "b.jsonl", json.dumps(row))
    assert diff(service, a, b)["outcome"] == "identical"


def test_a_union_of_several_types_can_be_left_out(service, tmp_path):
    schema = record("row", id="int", v=["null", "long", "string"])
    a, b = (saved(tmp_path / repr(v), avro(schema, [{"id": 1, "v": v}])) for v in (1, "1"))
    assert diff(service, a, b).get("outcome") != "identical"
    without = {"exclude": ["v"]}
    sides = {"a": {"path": str(a), **without}, "b": {"path": str(b), **without}}
    assert service.diff(sides).get("outcome") == "identical"


def test_a_recursive_schema_is_refused(service, tmp_path):
    rows = [{"id": 1, "next": {"id": 2, "next": None}}]
    a = saved(tmp_path / "a", avro(record("node", id="int", next=["null", "node"]), rows))
    problem = diff(service, a, a)
    assert problem["code"] == "source_unreadable" and "corrupt" not in problem["detail"], problem


@pytest.mark.parametrize("codec", ["null", "snappy"])
def test_a_cut_within_a_block_fails(service, tmp_path, codec):
    data = numbered(40, codec=codec, sync_interval=300)
    good, first = saved(tmp_path / "good", data), data.index(b"0123456789abcdef") + 16
    for length in (10, first - 1, first + 1, first + 3, first + 30, len(data) - 16, len(data) - 1):
        answer = diff(service, good, saved(tmp_path / "cut", data[:length]))
        assert answer.get("code") == "source_unreadable", (length, answer)


@pytest.mark.parametrize("count", [0, 2, 4])
def test_a_block_that_miscounts_its_rows_fails(tmp_path, count):
    """In a process of its own, so that a reader that spins holds up no other test."""
    data = bytearray(numbered(3))
    data[data.index(b"0123456789abcdef") + 16] = 2 * count
    a = saved(tmp_path / "a", bytes(data))
    command = [os.environ["TEST_BINARY"], "diff", a, a, "--json"]
    printed = subprocess.run(command, capture_output=True, timeout=5).stdout
    assert json.loads(printed).get("code") == "source_unreadable"


def test_rows_that_take_no_bytes_still_count(service, tmp_path):
    schema = record("row", v="null")
    a, b = (saved(tmp_path / str(n), avro(schema, [{"v": None}] * n)) for n in (3, 5))
    assert diff(service, a, b).get("outcome") != "identical"
