"""Delimited text as databases, Spark and reports write it: escapes, footers and comments."""

import csv
import io
import json
import random

import pytest
from test_formats import saved


def against(service, path, rows, read=None, **options):
    """Compares a file with the rows that it should hold, the first of which names the columns."""
    lines = (json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])
    expected = saved(path.with_name("expected.jsonl"), "".join(lines))
    sides = {"a": {"path": str(path), "read": read or {}}, "b": {"path": str(expected)}}
    return service.diff(sides | {"mode": "ordered"} | options)


def holds(service, path, rows, read=None, **options):
    result = against(service, path, rows, read, **options)
    assert result.get("outcome") == "identical", result.get("detail") or result["summary"]
    return [warning["code"] for warning in result["warnings"]]


def awkward_rows(count):
    chance, pieces = random.Random(count), [*"\\\\\t\n\r\",|Né '", "\\N", "some plain text"]

    def cell():
        if chance.random() > 0.1:
            return "".join(chance.choices(pieces, k=chance.randrange(8)))

    return [["id", "v", "w"], *([str(n), cell(), cell()] for n in range(count))]


UNLOADS = {
    "postgres": ("\t", {"\t": "\\t", "\n": "\\n", "\r": "\\r"}),
    "mysql": ("\t", {"\t": "\\\t", "\n": "\\\n"}),
    "redshift": ("|", {"|": "\\|", "\n": "\\\n", "\r": "\\\r", '"': '\\"', "'": "\\'"}),
}


@pytest.mark.parametrize("count", [50, 25_000])
@pytest.mark.parametrize("writer", UNLOADS)
def test_an_unload_keeps_every_character(service, tmp_path, writer, count):
    delimiter, escapes = UNLOADS[writer]
    escaped, rows = str.maketrans(escapes | {"\\": "\\\\"}), awkward_rows(count)
    cells = (("\\N" if cell is None else cell.translate(escaped) for cell in row) for row in rows)
    path = saved(tmp_path / "t", "".join(delimiter.join(row) + "\n" for row in cells))
    holds(service, path, rows, {"backslashes": True}, null_equals_empty=False)


def test_an_unload_that_is_cut_within_an_escape_fails(service, tmp_path):
    path = saved(tmp_path / "t", "id\tv\n1\ta\\")
    answer = against(service, path, [["id", "v"], ["1", "a\\"]], {"backslashes": True})
    assert answer.get("code") == "source_unreadable"


@pytest.mark.parametrize("count", [50, 25_000])
def test_a_footer_follows_cells_of_several_lines(service, tmp_path, count):
    rows, text = awkward_rows(count), io.StringIO()
    csv.writer(text).writerows([*rows, [], ["two\nlines", 1, 2, 3], [f"({count} rows)"]])
    holds(service, saved(tmp_path / "t.csv", text.getvalue()), rows, {"skip_footer": 3})


def test_each_file_of_a_folder_has_its_footer(service, tmp_path):
    (parts := tmp_path / "parts").mkdir()
    for n in (1, 2):
        saved(parts / f"{n}.csv", f"id,v\n{n},a\nTotal: 1")
    holds(service, parts, [["id", "v"], ["1", "a"], ["2", "a"]], {"skip_footer": 1})


def test_a_footer_may_not_take_the_header(service, tmp_path):
    answer = against(service, saved(tmp_path / "t", "id\n1\n"), [["id"], [1]], {"skip_footer": 2})
    assert "skip_footer" in answer["detail"]


@pytest.mark.parametrize(
    "text, values, warnings",
    [
        ("id,v,\n1,a\n2,b\n", ["a", "b"], []),
        ("id,v\n1,a,\n2,b,\n", ["a", "b"], []),
        ("id|v|\n1|a|\n2||\n", ["a", None], []),
        ("# made, today, by me\n# x\nid,v\n1,a\n2,b\n", ["a", "b"], ["title_rows"]),
        ('"Report\nid,v\n1,"a"\n2,b\n', ["a", "b"], ["title_rows"]),
        ('5" disks\nid,v\n1,a\n2,b\n', ["a", "b"], ["title_rows"]),
        ('id,v\n1, "a"\n2,"a"\n', [' "a"', "a"], []),
        ('id,v\n1,"a\\",b"\n2,c\n', ['a",b', "c"], []),
        ('id,v\n1,"C:\\"\n2,"\\\\host\\"\n', ["C:\\", "\\\\host\\"], []),
        ('id,v\n1,"x\\""y"\n2,"a\\\\b"\n', ['x\\"y', "a\\\\b"], []),
    ],
)
def test_a_layout_is_detected(service, tmp_path, text, values, warnings):
    rows = [["id", "v"], *zip("12", values, strict=True)]
    assert holds(service, saved(tmp_path / "t.csv", text), rows) == warnings


@pytest.mark.parametrize(
    "text",
    ["#,name\n#1,a\n#2,b\nTotal,c\n", "# id,x\n1,2\n4,5\n", "#tag\n#a\nc\n", "id,v\n#1,a\n2,b\n"],
)
def test_a_hash_may_start_a_name_or_a_value(service, tmp_path, text):
    rows = [line.split(",") for line in text.splitlines()]
    holds(service, saved(tmp_path / "t.csv", text), rows)


def test_a_quote_may_follow_a_space_if_the_header_has_one(service, tmp_path):
    holds(service, saved(tmp_path / "t", 'id, v\n1, "a, b"\n'), [["id", " v"], ["1", "a, b"]])


def test_a_late_value_past_the_header_is_a_column(service, tmp_path):
    path = saved(tmp_path / "t.csv", "id,v\n" + "1,a,\n" * 300_000 + "2,b,late\n")
    result = against(service, path, [["id", "v"], ["1", "a"]], mode="set")
    assert len(result["schema"]["only_in_a"]) == 1


def test_one_part_shows_the_escape_of_all(service, tmp_path):
    (parts := tmp_path / "parts").mkdir()
    saved(parts / "1.csv", 'id,v\n1,"a\\\\b"\n')
    saved(parts / "2.csv", 'id,v\n2,"x\\"y"\n')
    saved(parts / "~$open.xlsx", b"\4user".ljust(165))
    assert holds(service, parts, [["id", "v"], ["1", "a\\b"], ["2", 'x"y']]) == ["files_left_out"]


def test_a_part_that_doubles_its_quotes_keeps_its_backslashes(service, tmp_path):
    (parts := tmp_path / "parts").mkdir()
    saved(parts / "1.csv", 'id,v\n1,"a""b"\n2,"c\\\\d"\n')
    saved(parts / "2.csv", 'id,v\n3,"x\\"y"\n')
    halved = [["id", "v"], ["1", 'a"b'], ["2", "c\\d"], ["3", 'x"y']]
    assert against(service, parts, halved).get("outcome") != "identical"
