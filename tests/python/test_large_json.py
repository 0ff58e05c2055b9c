"""JSON files that are large enough to be taken to go on as they start, and then do not."""

import json

import pytest

ROWS, MIDDLE = 2400, 1500
LAYOUTS = {
    "lines": lambda records: "\n".join(records),
    "array": lambda records: f"[{','.join(records)}]",
}


def records(**in_the_middle):
    usual = {"text": "x" * 2000, "items": [{"id": 1}, {"id": 2}]}
    rows = [{"id": row} | usual | (in_the_middle if row == MIDDLE else {}) for row in range(ROWS)]
    return [json.dumps(row, separators=(",", ":")) for row in rows]


@pytest.fixture
def diff(service, tmp_path):
    def run(a, b, layout="lines", **request):
        for name, side in {"a.json": a, "b.json": b}.items():
            (tmp_path / name).write_text(LAYOUTS[layout](side))
        paths = {f"path_{side}": str(tmp_path / f"{side}.json") for side in "ab"}
        return service.diff(paths | {"on": ["id"]} | request)

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_column_that_one_record_brings_is_compared(diff, layout):
    result = diff(records(late=1), records(late=2), layout)
    assert (result["changed_count"], result["unchanged_count"]) == (1, ROWS - 1)


def test_such_a_column_can_be_named(diff):
    result = diff(records(late=1), records(late=2), ignore_columns=["late"])
    assert result["unchanged_count"] == ROWS


def test_such_a_column_is_in_the_schema(diff):
    schema = diff(records(), records(late=2), mode="schema", on=None)["schema"]
    assert [column["name"] for column in schema["only_in_b"]] == ["late"]


def test_a_late_number_that_is_not_finite_is_read(diff):
    assert diff(records(text=float("nan")), records(text="NaN"))["unchanged_count"] == ROWS


@pytest.mark.parametrize("mode", ["set", "schema"])
def test_a_late_fault_names_its_line(diff, mode):
    broken = records()
    broken[MIDDLE] = broken[MIDDLE].replace(":", " ", 1)
    problem = diff(records(), broken, mode=mode, on=None)
    assert f"line {MIDDLE + 1}: this is not JSON" in problem["detail"]
