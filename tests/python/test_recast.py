"""Columns that a writer keeps as another type: variants, periods, durations and wide integers."""

import json

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_formats import diff, saved


def changed_rows(service, a, b):
    result = diff(service, a, b, mode="ordered")
    assert "changed" in result and result["row_count_a"] == result["row_count_b"], result
    return [change["row_a"] for change in result["changed"]]


DOCUMENTS = [
    {"a": 1, "b": {"c": [1, 2.5, "x", None]}},
    {"a": "s"},
    {"a": None},
    {},
    {"b": {"c": []}, "z": 2**63 - 1},
    {"b": 7},
    {f"k{n}": n for n in range(300)},
    [],
    [[1], {"a": 2}, 3],
    't\n"é' * 30,
    "12",
    12,
    True,
    1e300,
]
SHREDDINGS = ["bigint", "varchar", "boolean", "double", "bigint[]", "struct(a bigint)[]"]
SHREDDINGS += ["struct(a bigint)", "struct(a varchar, b struct(c bigint[]))"]


@pytest.mark.parametrize("shredding", [None, *SHREDDINGS])
def test_a_variant_is_its_json(service, tmp_path, shredding):
    a, b = tmp_path / "a.parquet", tmp_path / "b.jsonl"
    duckdb.register("documents", pa.table({"j": [json.dumps(value) for value in DOCUMENTS]}))
    options = f"(shredding {{v: '{shredding}'}})" if shredding else ""
    duckdb.sql(f"copy (select j::json::variant as v from documents) to '{a}' {options}")
    saved(b, "".join(json.dumps({"v": value}) + "\n" for value in DOCUMENTS))
    assert changed_rows(service, a, b) == []
    saved(b, "".join(json.dumps({"v": value}) + "\n" for value in [None, *DOCUMENTS[:-1]]))
    assert changed_rows(service, a, b) == list(range(len(DOCUMENTS)))


def test_a_variant_spells_infinity_as_json_files_do(service, tmp_path):
    duckdb.sql(f"copy (select '-inf'::double::variant as v) to '{tmp_path}/a.parquet'")
    b = saved(tmp_path / "b.jsonl", json.dumps({"v": float("-inf")}))
    assert changed_rows(service, tmp_path / "a.parquet", b) == []


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_periods_are_their_csv(service, tmp_path, write):
    times = ["2026-05-17 13:14:15.123456789", "1969-12-31 23:59:59.5", None, "1700-01-01"]
    frequencies = "Y Y-JUN Q Q-JAN Q-MAR M 2M W W-WED D 3D h 2h min s ms us ns".split()
    frame = pd.DataFrame({f"in {f}": pd.PeriodIndex(times, freq=f) for f in frequencies})
    write(frame.assign(id=range(4)), tmp_path / "a")
    frame.assign(id=range(4)).to_csv(tmp_path / "b.csv", index=False)
    assert changed_rows(service, tmp_path / "a", tmp_path / "b.csv") == []


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_by_fastparquet(service, tmp_path, unit):
    """Not in seconds, which fastparquet itself cannot read back."""
    waits = pd.to_timedelta(["1s", "-3 days 2s", None, "400 days"]).as_unit(unit)
    for engine in ("fastparquet", "pyarrow"):
        pd.DataFrame({"wait": waits}).to_parquet(tmp_path / engine, engine=engine)
    assert changed_rows(service, tmp_path / "fastparquet", tmp_path / "pyarrow") == []


WRITES = ["write_parquet", "write_ipc", "write_ipc_stream"]


@pytest.mark.parametrize("write", WRITES)
def test_integers_of_128_bits(service, tmp_path, write):
    values = [0, -1, 2**127 - 1, -(2**127), None, 2**64]
    getattr(pl.DataFrame({"v": pl.Series(values, dtype=pl.Int128)}), write)(tmp_path / "a")
    values[2] -= 1
    b = saved(tmp_path / "b.jsonl", "".join(json.dumps({"v": value}) + "\n" for value in values))
    assert changed_rows(service, tmp_path / "a", b) == [2]


@pytest.mark.parametrize("write", WRITES[:2])
def test_a_list_of_wide_integers_is_not_called_corrupt(service, tmp_path, write):
    frame = pl.DataFrame({"v": pl.Series([[2**100]], dtype=pl.List(pl.Int128))})
    getattr(frame, write)(path := tmp_path / "a")
    assert "corrupt" not in diff(service, path, path).get("detail", "")


def test_json_may_leave_out_the_null_fields_of_a_struct(service, tmp_path):
    structs = [{"a": 1, "b": None}, {"a": None, "b": None}, None, *[{"a": 1, "b": "x"}] * 2]
    objects = [{"a": 1}, {}, {}, {"a": 1}, {"a": 1, "b": "x", "c": 2}]
    pq.write_table(pa.table({"v": structs}), tmp_path / "a")
    b = saved(tmp_path / "b.jsonl", "".join(json.dumps({"v": value}) + "\n" for value in objects))
    assert changed_rows(service, tmp_path / "a", b) == [2, 3, 4]
