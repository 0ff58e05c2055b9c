"""Cells that are read by `read.formats`."""

import itertools
import os
from pathlib import Path

import pytest
from service import Service
from spelled import BERLIN, NOON

# A format, a value, its spelling, and texts that are not that value.
FORMATS = [
    (
        "%j/%Y %Hh%M",
        NOON,
        "093/2026 13h05",
        ["094/2026 13h05", "093/2026 13h05 ", "093/2026 13h05x"],
    ),
    ("%Y|%m", "date '2026-04-01'", "2026|04", ["2026|05", "2025|16"]),
    ("%d~%m~%Y", "date '2026-03-01'", "01~03~2026", ["29~02~2026", "03~01~2026"]),
    ("%a %d~%m~%Y", "date '2026-04-03'", "Fri 03~04~2026", ["Sat 03~04~2026"]),
    ("%G-W%V-%u", "date '2027-01-01'", "2026-W53-5", ["2027-W53-5"]),
    ("%Y %d %m %H", "date '2026-04-03'", "2026 03 04 00", ["2026 03 04 01"]),
    ("%F at %T%.f", NOON, "2026-04-03 at 13:05:00.0", ["2026-04-03 at 13:05:00.000000001"]),
    (
        "%F at %T",
        "timestamp '2026-04-03 13:05:59'",
        "2026-04-03 at 13:05:59",
        ["2026-04-03 at 13:05:60"],
    ),
    ("%F at %R %z", NOON, "2026-04-03 at 15:05 +0200", ["2026-04-03 at 13:05 +0200"]),
    (
        "%F at %R %Q",
        NOON,
        "2026-04-03 at 15:05 Europe/Berlin",
        ["2026-04-03 at 13:05 Europe/Berlin"],
    ),
    ("%F at %I%p", "timestamp '2026-04-03 13:00'", "2026-04-03 at 01PM", ["2026-04-03 at 01AM"]),
    ("%Hh%M", "time '13:05'", "13h05", ["13h06", "37h05"]),
    ("%Hh%M %z", "time '11:05'", "13h05 +0200", ["11h05 +0200"]),
    ("%s", NOON, "1775221500", ["1775221500.5", "-1775221500", "1775221500000"]),
    ("%s", "timestamp '1969-12-31 23:59:59'", "-1", ["1", "-1.5", str(2**64 - 1), "9" * 50]),
    ("%s%3f", "timestamp '1969-12-31 23:59:59.999'", "-1", ["-1000", "-1.0001", str(-(2**63))]),
    ("%s%6f", NOON, "1775221500000000", ["1775221500000001"]),
    ("%s%9f", NOON, "1775221500000000000", ["1775221500000000001", str(2**127 - 1)]),
    ("%s%3f", "interval '1.5 seconds'", "1500", ["1501", "-1500"]),
    ("base64", "unhex('00ff')", "AP8=", ["AP4=", "ap8=", "AP8A", "AP8=AA==", "é"]),
    ("hex", "unhex('00ff')", "00FF", ["ff", "0ff", "00ff0", "00ff00", "+0ff", "0é0"]),
    ("hex", "unhex('00ff')", "0x00ff", ["0x", "0x0x00ff"]),
    (
        "literal",
        "['a', null]",
        "['a', None]",
        ["['a', 'None']", "['a']", "['a', '']", "['a', None"],
    ),
    ("literal", "[1, 2]", "[1 2]", ["[12]", "[2 1]", "[1 2] 3", "[1 ... 2]", "[[1 2]]", "[1,,2]"]),
    ("literal", "[1, 2]", "{1,2}", ["[0:1]={2,1}", "{1,2,NULL}", "[1, 2}", "{1=2}", "[" * 5000]),
    ("literal", "[1, null]", "{1,NULL}", ['{1,"NULL"}', "{1,0}", "{1}"]),
    ("literal", "['1.0']", "['1.0']", ["[1]", "['1']", "[1.00]", "[' 1.0']"]),
    ("literal", "['a b']", "[a b]", ["['a' 'b']", "[a  b]", "[a, b]"]),
    ("literal", "['a', 'b']", "['a' 'b']", ["{a b}", "['a b']", "['a''b']"]),
    ("literal", "['true']", "[true]", ["[True]", "[t]"]),
    ("literal", "[null::text]", "{NULL}", ["{None}"]),
    ("literal", "['a']", "{a}", ["{'a'}"]),
    ("literal", "[1.0, 2.0]::double[]", "[1. 2.]", ["[1. 2.1]"]),
    ("literal", "['n']", "['n']", ["['\\n']"]),
    ("literal", "[chr(10)]", "['\\n']", ["['n']", "['\\\\n']", "['\\", "['\\ud800']", "['\\x']"]),
    ("literal", "{k: 1}", "{'k': 1}", ["{'k': 2, 'k': 1}", "{'k': 1, 'j': 1}", "{'K': 2}", "{}"]),
    ("literal", "map {'k': 'v'}", "{k=v}", ["{k=w, k=v}", "{k=v, j=NULL}", "{v=k}", "{k=v=}"]),
    ("literal", "unhex('6100')", "a\\x00", ["a\\x01", "a\\x0", "a\\\\x00"]),
    ("literal", "unhex('6100')", "b'a\\x00'", ["b'a'", "b'a\\x00", "b'a\\x00'b"]),
]


@pytest.mark.parametrize("case", FORMATS, ids=[f"{it[0]} {it[2]}" for it in FORMATS])
def test_a_format(side, same, case):
    form, value, spelling, misses = case
    cells = [spelling, *misses]
    found = same(side.typed(*[value] * len(cells)), side.text(*cells, formats={"v": form}))
    assert list(itertools.compress(cells, found)) == [spelling]


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("literal", "['1']", "[1]"),
        ("literal", "['007']", "['7']"),
        ("literal", "[007]", "[7]"),
        ("literal", "['a b']", "['a' 'b']"),
        ("literal", "[None]", "['None']"),
        ("literal", "[True]", "['True']"),
        ("literal", "{'k': None}", "{}"),
        ("literal", "[]", "[[]]"),
        ("literal", "{1: 'a'}", "{1: 'a', '1': 'a'}"),
        ("literal", "b'a'", "a'"),
        ("hex", "0010", "10"),
        ("hex", "1.0", "01"),
        ("base64", "MQ==", "MS4w"),
        ("%s", "1", "1.0000000001"),
        ("%F %I:%M", "2026-04-03 01:05", "2026-04-03 02:05"),
        ("%d %Hh", "03 13h", "04 13h"),
        ("%Y %Hh", "2026 13h", "2027 13h"),
        ("%a %Hh", "Mon 13h", "Tue 13h"),
        ("%F %M", "2026-04-03 05", "2026-04-03 06"),
        ("%F %p", "2026-04-03 AM", "2026-04-03 PM"),
        ("%F %H %S", "2026-04-03 13 05", "2026-04-03 13 06"),
        ("%F %z", "2026-04-03 +0100", "2026-04-03 +0200"),
        ("%Y-%m %a", "2026-04 Mon", "2026-04 Tue"),
        ("%F %f", "2026-04-03 5", "2026-04-03 6"),
        ("%s%.f", "-0.5", "0.5"),
        ("%s%.f", "1775221500.25", "1775221500.75"),
        ("%Y-%m w%U", "2026-04 w14", "2026-04 w15"),
    ],
)
def test_a_format_on_both_sides_hides_no_difference(service, side, form, one, other):
    a, b = (side.text(it, formats={"v": form}) for it in [one, other])
    result = service.diff({"a": a, "b": b, "on": ["id"]})
    assert result.get("code") == "invalid_request" or result["changed_count"] == 1


@pytest.mark.parametrize("cell", ["1775221500", "'1775221500'", "1775221500::uinteger"])
def test_a_format_reads_text_and_integer_columns(side, same, cell):
    counts = side.typed(cell, "null", cell, formats={"v": "%s"})
    assert same(counts, side.typed(NOON, "null", "null")) == [True, True, False]


def test_a_cell_that_does_not_fit_its_format_is_read_without_it(side, same):
    text = side.text("093/2026", "2026-04-03", "soon", "", formats={"v": "%j/%Y"})
    assert same(text, side.typed(*["date '2026-04-03'"] * 3, "null")) == [True, True, False, True]


@pytest.mark.parametrize("read", [{}, {"formats": {"v": "literal"}}], ids=["plain", "literal"])
@pytest.mark.parametrize("cell", ["[", "[a]", "[1]", "(a)"])
def test_a_list_differs_from_a_struct(side, tmp_path, cell, read):
    request = {"a": side.text(cell, **read), "b": side.typed("{k: 'b'}"), "on": ["id"]}
    # On a server of its own, so that a crash fails no other test.
    with Service(Path(os.environ["TEST_BINARY"]), tmp_path, tmp_path / "home") as own:
        assert own.diff(request)["changed_count"] == 1


def test_a_format_names_its_column_before_rename(side, diff):
    a = side.text("093/2026 15h05", formats={"v": "%j/%Y %Hh%M"}, **BERLIN) | {"rename": {"v": "w"}}
    b = side.typed(NOON) | {"rename": {"v": "w"}}
    assert diff(a, b)["unchanged_count"] == diff(a, b, on=["w"])["unchanged_count"] == 1


def test_a_filter_on_folders_sees_their_format(side, diff, tmp_path):
    for at, day in enumerate(["2026.093", "2026.094"]):
        (folder := tmp_path / "parts" / f"v={day}").mkdir(parents=True)
        (folder / "part.csv").write_text(f"id\n{at}\n")
    a = {"path": str(tmp_path / "parts"), "read": {"formats": {"v": "%Y.%j"}}}
    a["filter"] = [{"column": "v", "op": "=", "value": "2026-04-03"}]
    result = diff(a, side.typed("date '2026-04-03'"))
    assert (result["row_count_a"], result["unchanged_count"]) == (1, 1)


@pytest.mark.parametrize(
    ("read", "words"),
    [
        *[({"formats": {"v": it}}, "formats") for it in ["", "Hex", "%", "%Y", "%d", "%F %!", 1]],
        *[({"formats": {"v": it}}, "formats") for it in ["%s%4f", "yyyy-MM-dd", "%F %Z", "%é"]],
        ({"formats": {"w": "hex"}}, '"w"'),
        ({"formats": "hex"}, "formats"),
        *[
            ({"time_zone": it}, "time_zone")
            for it in ["", "Europe/Nowhere", "CST", "Etc/Unknown", 2]
        ],
        ({"null_values": "NA"}, "null_values"),
        ({"day_first": "yes"}, "day_first"),
        ({"backslashes": "yes"}, "backslashes"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused(service, side, read, words):
    problem = service.diff({"a": side.text("1", **read), "b": side.typed(NOON), "on": ["id"]})
    assert problem.get("status") in (400, 422), problem.get("summary", problem)
    assert words in problem["detail"]


@pytest.mark.parametrize("value", ["1.5::double", NOON, "[1]", "true"])
def test_a_format_for_another_type_is_refused(service, side, value):
    a = side.typed(value, formats={"v": "%s"})
    problem = service.diff({"a": a, "b": side.typed(NOON), "on": ["id"]})
    assert (problem.get("status"), '"v"' in problem["detail"]) == (422, True)
