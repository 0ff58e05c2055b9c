"""JSON files whose rows lie within one object: an API's answers, and pandas' `to_json`."""

import json

import pandas as pd
import pytest
from test_formats import diff, saved
from test_unloads import against, holds

ROWS = [["a"], [1], [2]]


@pytest.mark.parametrize(
    "text, pointer",
    [
        ('{"d": {"i": [{"a": 1}, {"a": 2}]}, "n": 2}', "/d/i"),
        ('{"d": [[{"a": 9}], [{"a": 1}, {"a": 2}]]}', "/d/1"),
        ('{"d": [{"a": 1}]}\n{"d": []}\n{"d": [{"a": 2}]}', "/d"),
        ('{"a/b": {"~": [{"a": 1}, {"a": 2}]}}', "/a~1b/~0"),
        ('{"x": {"d": [{"a": 9}]}, "s": "\\"d\\":[", "\\u0064": [{"a": 1}, {"a": 2}]}', "/d"),
        ('{"d": [{"a": 1}, {"a": 2}], "mean": NaN}', "/d"),
    ],
)
def test_a_pointer_finds_the_rows(service, tmp_path, text, pointer):
    holds(service, saved(tmp_path / "t.json", text), ROWS, {"records": pointer})


def test_a_record_may_hold_a_bare_nan(service, tmp_path):
    path = saved(tmp_path / "t.json", json.dumps({"d": [{"a": float("nan")}]}))
    holds(service, path, [["a"], [float("nan")]], {"records": "/d"})


def test_megabytes_of_indented_records_with_a_late_column(service, tmp_path):
    rows = [["a", "b"], *([f'"]}} {n}', None] for n in range(60_000)), ["last", 1]]
    records = [{"a": a} | ({"b": b} if b else {}) for a, b in rows[1:]]
    path = saved(tmp_path / "t.json", json.dumps({"d": records}, indent=4))
    holds(service, path, rows, {"records": "/d"})


@pytest.mark.parametrize(
    "text",
    [
        '{"e": [{"a": 1}]}',
        '{"d": {"a": 1}}',
        '{"d": [{"a": 1}]}\n{"error": "try again"}',
        '{"d": [{"a": 1}], "d": [{"a": 2}]}',
        '{"d": [{"a": 1}, null]}',
        '{"d": [{"a": 1}]',
        '{"d": [{"a": 1}]} more',
    ],
)
def test_rows_that_may_be_missing_fail(service, tmp_path, text):
    answer = against(service, saved(tmp_path / "t.json", text), ROWS, {"records": "/d"})
    assert answer.get("code") == "source_unreadable", answer


def test_without_a_pointer_the_object_is_one_row(service, tmp_path):
    path = saved(tmp_path / "t.json", '{"d": [{"a": 1}, {"a": 2}]}')
    result = diff(service, path, path)
    assert (result["row_count_a"], result["warnings"][0]["code"]) == (1, "one_record")


@pytest.mark.parametrize("orient", ["split", "table", "columns", "index", "records"])
def test_a_frame_in_any_orient(service, tmp_path, orient):
    frame = pd.DataFrame({"k": ["a", "b"], "v": [1.5, None]})
    frame.to_json(tmp_path / "t.json", orient=orient)
    holds(service, tmp_path / "t.json", [["k", "v"], ["a", 1.5], ["b", None]])


@pytest.mark.parametrize("orient", ["split", "table", "columns", "index"])
def test_an_index_is_compared(service, tmp_path, orient):
    for last in (7, 8):
        pd.DataFrame({"k": ["a", "b"]}, [5, last]).to_json(tmp_path / str(last), orient=orient)
    assert diff(service, tmp_path / "7", tmp_path / "8", mode="ordered")["changed_count"] == 1


@pytest.mark.parametrize("orient", ["split", "table"])
def test_an_empty_frame_has_no_rows(service, tmp_path, orient):
    pd.DataFrame({"k": []}).to_json(path := tmp_path / "t.json", orient=orient)
    assert diff(service, path, path)["row_count_a"] == 0


def test_a_split_frame_needs_no_index(service, tmp_path):
    pd.DataFrame({"a": [1, 2]}).to_json(tmp_path / "t.json", orient="split", index=False)
    holds(service, tmp_path / "t.json", ROWS)
