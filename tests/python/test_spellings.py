"""Each spelling equals its value and no other, by itself or under `formats` and `time_zone`."""

import csv
import itertools
import json
import os
import uuid
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from service import Service

BERLIN = {"time_zone": "Europe/Berlin"}
NOON = "timestamp '2026-04-03 13:05'"


@pytest.fixture
def side(tmp_path):
    """Makes sides of `id` and `v`: `text` a CSV file of cells, and `typed` Parquet of SQL."""
    names = (tmp_path / f"t{it}" for it in itertools.count())

    class Sides:
        def text(self, *cells, **read):
            path = next(names).with_suffix(".csv")
            with path.open("w", newline="") as out:
                csv.writer(out).writerows([("id", "v"), *enumerate(cells)])
            return {"path": str(path), "read": read}

        def typed(self, *cells, **read):
            path = next(names).with_suffix(".parquet")
            rows = ", ".join(f"({at}, {it})" for at, it in enumerate(cells))
            duckdb.sql(f"copy (from (values {rows}) t(id, v)) to '{path}'")
            return {"path": str(path), "read": read}

    return Sides()


@pytest.fixture
def diff(service):
    def diff(a, b, **request):
        result = service.diff({"a": a, "b": b, "on": ["id"]} | request)
        assert "code" not in result, result["detail"]
        return result

    return diff


@pytest.fixture
def same(diff):
    """Whether each row is unchanged, whichever side comes first."""

    def same(a, b, **request):
        results = [diff(a, b, **request), diff(b, a, **request)]
        assert [it["only_in_a_count"] + it["only_in_b_count"] for it in results] == [0, 0]
        one, other = ({int(row[0]) for row in it["changed_a"]["rows"]} for it in results)
        assert one == other
        return [at not in one for at in range(results[0]["row_count_a"])]

    return same


def utc(time):
    return f"timestamptz '{time}+00'"


# A value, its spelling, and a near miss.
SPELLINGS = [
    ("-12.5", "-12.50", "-12.51"),
    ("-12.5", "−12.50", "12.50"),
    ("0.5", ".5", ".05"),
    ("1234.5", "1,234.5", "12,34.6"),
    ("1234.5", "1.234,5", "1.234,05"),
    ("1234.5", "1 234,5", "12 34,5"),
    ("1234.5", "1'234.5", "1'23.45"),
    ("-12.5", "12.50-", "-12.50-"),
    ("-12.5", "(12.50)", "(-12.50)"),
    ("date '2026-04-03'", "2026-04-03", "2026-03-04"),
    ("date '2026-04-03'", "2026/4/3", "2026/3/34"),
    ("date '2026-04-03'", "03/04/2026", "04/03/2026"),
    ("date '2026-04-03'", "03.04.26", "03.04.0026"),
    ("date '1969-04-03'", "03.04.69", "03.04.68"),
    ("date '2068-04-03'", "03.04.68", "03.04.1968"),
    ("date '2026-04-03'", "3 Apr 2026", "3 Aug 2026"),
    ("date '2026-04-03'", "03-APR-26", "26-APR-03"),
    ("date '2026-04-03'", "Friday, April 3rd, 2026", "Friday, April 10th, 2026"),
    ("date '12000-01-01'", "12000-01-01", "2000-01-01"),
    ("date '0044-03-15 (BC)'", "0044-03-15 BC", "0044-03-15"),
    ("date '2026-04-03'", "20260403", "20260304"),
    (
        "timestamp '2026-04-03 13:05:00.25'",
        "2026-04-03T13:05:00.25",
        "2026-04-03T13:05:00.2500000001",
    ),
    (NOON, "2026-04-03 1:05 PM", "2026-04-03 1:05 AM"),
    ("timestamp '2026-04-03 00:05'", "2026-04-03 12:05 AM", "2026-04-03 12:05 PM"),
    ("timestamp '2026-04-04'", "2026-04-03 24:00", "2026-04-03 24:00:00.1"),
    (NOON, "03-APR-26 01.05.00.000000000 PM", "03-APR-26 01.05.00.000000001 PM"),
    (NOON, "2026-04-03-13.05.00.000000", "2026-04-03-13.05.00.000001"),
    (NOON, "Apr  3 2026  1:05:00:000PM", "Apr  3 2026  1:05:00:003PM"),
    (NOON, "03APR2026:13:05:00", "03APR2026:13:05:01"),
    (NOON, "Fri Apr 03 13:05:00 UTC 2026", "Fri Apr 03 13:05:00 CEST 2026"),
    (NOON, "20260403T130500Z", "20260403T130500+0100"),
    (NOON, "20260403130500", "20260403130501"),
    (NOON, "2026-04-03 13:05Z", "2026-04-03 13:05A"),
    (NOON, "2026-04-03 15:05+02:00", "2026-04-03 15:05-02:00"),
    (NOON, "2026-04-03 13:05 UTC", "2026-04-03 13:05 UTC+1"),
    (NOON, "2026-04-03 15:05 Europe/Berlin", "2026-04-03 13:05 Europe/Nowhere"),
    (NOON, "2026-04-03 15:05 CEST", "2026-04-03 15:05 CET"),
    (NOON, "2026-04-03 09:05 EDT", "2026-04-03 07:05 CST"),
    (NOON, "2026-04-03 06:05 PDT", "2026-04-03 05:05 PST"),
    (NOON, "2026-04-03 18:35+05:30", "2026-04-03 18:35 IST"),
    (NOON, "2026-04-03 14:05 Europe/London", "2026-04-03 14:05 BST"),
    ("time '13:05'", "13:05", "13:05:00.0000001"),
    ("time '13:05'", "1:05:00 PM", "1:05:00"),
    ("time '24:00'", "24:00:00", "00:00:00"),
    ("time '11:05'", "13:05:00+02", "11:05:00+02"),
    ("interval '1 month 2 days 3.5 seconds'", "P1M2DT3.5S", "P32DT3.5S"),
    ("interval '1 month'", "P1M", "PT1M"),
    (
        "interval '1 month 2 days 3.5 seconds'",
        "1 mon 2 days 00:00:03.5",
        "1 mon 2 days -00:00:03.5",
    ),
    ("interval '2 days 3.5 seconds'", "+02 00:00:03.5", "-02 00:00:03.5"),
]


@pytest.mark.parametrize(("value", "spelling", "miss"), SPELLINGS, ids=[it[1] for it in SPELLINGS])
def test_a_spelling(side, same, value, spelling, miss):
    text = side.text(spelling, miss, day_first=True)
    assert same(side.typed(value, value), text) == [True, False]


@pytest.mark.parametrize(
    ("seconds", "spelling", "miss"),
    [(-2, "-PT2S", "PT2S"), (-1800, "-1 day, 23:30:00", "-1 day, -23:30:00")],
)
def test_a_negative_duration(side, same, tmp_path, seconds, spelling, miss):
    table = pa.table({"id": [0, 1], "v": pa.array([seconds] * 2, pa.duration("s"))})
    pq.write_table(table, tmp_path / "spans.parquet")
    assert same({"path": str(tmp_path / "spans.parquet")}, side.text(spelling, miss)) == [
        True,
        False,
    ]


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


# A time in Berlin, an instant, and whether they are one.
LOCAL = [
    ("2026-01-15 12:00:00", "2026-01-15 11:00", True),
    ("2026-07-15 12:00:00.000001", "2026-07-15 10:00:00.000001", True),
    ("2026-07-15 12:00:00", "2026-07-15 12:00", False),
    ("2026-03-29 02:30:00", "2026-03-29 00:30", False),
    ("2026-03-29 02:30:00", "2026-03-29 01:30", False),
    ("2026-03-29 02:30:00", "2026-03-29 02:30", False),
    ("2026-10-25 02:30:00", "2026-10-25 00:30", True),
    ("2026-10-25 02:30:00", "2026-10-25 01:30", False),
    ("1800-01-01 12:00:00", "1800-01-01 11:06:32", True),
    ("9999-12-31 23:59:59", "9999-12-31 22:59:59", True),
    ("12000-01-01 12:00:00", "12000-01-01 12:00", False),
]


def times(side, kind, cells, **read):
    if kind == "untyped":
        return side.text(*cells, **read)
    return side.typed(*(f"cast('{it}' as {kind})" for it in cells), **read)


@pytest.mark.parametrize("kind", ["untyped", "text", "timestamp"])
@pytest.mark.parametrize("partner", ["untyped", "timestamp", "timestamptz"])
def test_a_time_zone(side, same, kind, partner):
    local, instants, expected = zip(*LOCAL, strict=True)
    instants = times(side, partner, [f"{it}+00" for it in instants])
    if (kind, partner) == ("text", "untyped"):
        expected = [False] * len(LOCAL)
    assert same(times(side, kind, local, **BERLIN), instants) == list(expected)


@pytest.mark.parametrize("kind", ["untyped", "date"])
@pytest.mark.parametrize("partner", ["untyped", "timestamptz"])
def test_only_an_untyped_date_against_timestamps_is_its_local_midnight(side, same, kind, partner):
    days = times(side, kind, ["2026-04-03"] * 2, **BERLIN)
    instants = times(side, partner, ["2026-04-02 22:00:00Z", "2026-04-03 00:00:00Z"])
    moves = (kind, partner) == ("untyped", "timestamptz")
    assert same(days, instants) == [moves, not moves]


@pytest.mark.parametrize("kind", ["untyped", "timestamp"])
def test_skipped_times_stay_apart(side, same, kind):
    a = times(side, kind, ["2026-03-29 02:30:00"] * 4, **BERLIN)
    others = ["2026-03-29 02:30:00", "2026-03-29 02:31:00", "2026-03-29 03:30:00"]
    b = times(side, kind, [*others, "2026-03-29 01:30:00"], **BERLIN)
    assert same(a, b) == [True, False, False, False]
    assert same(a, side.typed(*["null::timestamp"] * 4)) == [False] * 4


def test_what_a_time_zone_leaves_alone(side, same):
    def alone(text, value):
        return same(side.text(text, **BERLIN), side.typed(value)) == [True]

    assert alone("2026-04-03 13:05Z", NOON)
    assert alone("2026-04-03", "date '2026-04-03'")
    assert alone("2026-04-03 00:00", "date '2026-04-03'")
    assert alone("2026-04-03 13:05", "'2026-04-03 13:05'")
    assert alone("13:05", "time '13:05'")
    assert alone("20260403", "20260403")
    assert alone("infinity", "timestamptz 'infinity'")
    assert alone("2026-04-03", utc("2026-04-02 22:00"))
    for value in [f"[{NOON}]", f"{{t: {NOON}}}", utc("2026-04-03 13:05"), "timestamp 'infinity'"]:
        assert same(side.typed(value, **BERLIN), side.typed(value)) == [True]
    assert same(side.text("2026-04-03", **BERLIN), side.text("2026-04-03")) == [True]
    counts = side.text("1775221500", formats={"v": "%s"}, **BERLIN)
    assert same(counts, side.typed(NOON)) == [True]


@pytest.mark.parametrize("kind", ["untyped", "timestamp"])
@pytest.mark.parametrize("how", [{"on": ["v"]}, {"on": None, "mode": "set"}])
def test_a_time_zone_in_a_key(side, diff, kind, how):
    a = times(side, kind, ["2026-01-15 12:00", "2026-03-29 02:30", "2026-07-15 12:00"], **BERLIN)
    b = side.typed(*map(utc, ["2026-01-15 11:00", "2026-03-29 01:30", "2026-07-15 12:00"]))
    assert diff(a, b, **how)["summary"].startswith("+2 added, -2 removed, ~0 changed, 1 unchanged")


FILTERS = [
    ("=", "2026-01-15 11:00:00", 1),
    ("=", "2026-01-15 12:00:00", 0),
    ("=", "2026-01-15T12:00:00+01:00", 1),
    ("<", "2026-01-15 11:30:00", 1),
    (">", "2026-07-15 10:30:00", 0),
    ("in", ["2026-07-15T10:00:00Z"], 1),
]


@pytest.mark.parametrize("kind", ["untyped", "timestamp", "folders"])
@pytest.mark.parametrize(("op", "value", "count"), FILTERS)
def test_a_filter_sees_the_moved_times(side, diff, tmp_path, kind, op, value, count):
    local = ["2026-01-15 12:00:00", "2026-07-15 12:00:00"]
    if kind == "folders":
        for at, time in enumerate(local):
            (folder := tmp_path / "parts" / f"v={time.replace(':', '%3A')}").mkdir(parents=True)
            (folder / "part.csv").write_text(f"id\n{at}\n")
        a = {"path": str(tmp_path / "parts"), "read": BERLIN}
    else:
        a = times(side, kind, local, **BERLIN)
    b = side.typed(utc("2026-01-15 11:00"), utc("2026-07-15 10:00"))
    only = {"filter": [{"column": "v", "op": op, "value": value}]}
    result = diff(a | only, b | only)
    assert [result[it] for it in ["row_count_a", "row_count_b", "unchanged_count"]] == [count] * 3


def test_a_filter_on_folders_sees_their_format(side, diff, tmp_path):
    for at, day in enumerate(["2026.093", "2026.094"]):
        (folder := tmp_path / "parts" / f"v={day}").mkdir(parents=True)
        (folder / "part.csv").write_text(f"id\n{at}\n")
    a = {"path": str(tmp_path / "parts"), "read": {"formats": {"v": "%Y.%j"}}}
    a["filter"] = [{"column": "v", "op": "=", "value": "2026-04-03"}]
    result = diff(a, side.typed("date '2026-04-03'"))
    assert (result["row_count_a"], result["unchanged_count"]) == (1, 1)


def test_a_filter_is_the_same_whatever_the_partner(side, diff):
    a = side.text("2026-01-15 12:00", "2026-07-15 12:00", **BERLIN)
    a["filter"] = [{"column": "v", "op": "=", "value": "2026-01-15 11:00"}]
    b = side.typed(NOON) | {"exclude": ["v"]}
    assert diff(a | {"exclude": ["v"]}, b)["row_count_a"] == diff(a, b)["row_count_a"] == 1


MONTHS = range(1, 10)
UNREADABLE = [
    ("formats", "make_date(2026, 1, {0})", "00{0}/2026"),
    ("formats", "make_timestamp(2026, 4, 3, 13, 5, {0})", "177522150{0}"),
    ("formats", "make_timestamp(2026, 4, 3, 13, 5, {0})", "177522150{0}000"),
    ("formats", "unhex('ff0{0}')", "FF0{0}"),
    ("formats", "from_base64('/wA{0}')", "/wA{0}"),
    ("formats", "[{0}, null]", "{{{0},NULL}}"),
    ("null_values", "null::int", "NA"),
    ("null_values", "null::date", "\\N"),
    ("time_zone", "timestamptz '2026-0{0}-15 12:00 Europe/Berlin'", "2026-0{0}-15 12:00"),
    ("backslashes", "'a' || chr(9) || '{0}'", "a\\t{0}"),
]


def mend(diff, same, a, b, name, rows):
    """Takes the offer of a `read` option for B, and gives it."""
    cause = diff(a, b)["columns"][0]["cause"]
    assert cause["kind"] == "unreadable"
    assert list(read := cause["option"]["b"]["read"]) == [name]
    assert same(a, b | {"read": b["read"] | read}) == [True] * rows
    assert diff(b, a)["columns"][0]["cause"]["option"] == {"a": {"read": read}}
    return read


@pytest.mark.parametrize(("name", "value", "text"), UNREADABLE)
def test_an_unreadable_column_is_offered_its_option(side, diff, same, name, value, text):
    a, b = side.typed(*map(value.format, MONTHS)), side.text(*map(text.format, MONTHS))
    mend(diff, same, a, b, name, len(MONTHS))


def test_the_day_order_is_offered(side, diff, same):
    a = side.text(*(f"2026-10-0{it}" for it in MONTHS))
    b = side.text(*(f"0{it}/10/2026" for it in MONTHS))
    assert mend(diff, same, a, b, "day_first", len(MONTHS)) == {"day_first": True}


@pytest.mark.parametrize(
    ("value", "text"),
    [("make_date(2026, 2, {0})", "00{0}/2026"), ("{0}", "NA"), ("unhex('fe0{0}')", "FF0{0}")],
)
def test_no_option_is_offered_that_gives_other_values(side, diff, value, text):
    a, b = side.typed(*map(value.format, MONTHS)), side.text(*map(text.format, MONTHS))
    assert [it for it in diff(a, b)["columns"][0]["causes"] if it["option"]] == []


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


# A `read`, a cell, the next run's other cell, and the value of the first.
KEPT = [
    ({"formats": {"v": "%j/%Y %Hh%M"}} | BERLIN, "093/2026 15h05", "093/2026 13h05", NOON),
    (BERLIN, "2026-04-03 15:05", "2026-04-03 13:05", NOON),
    (BERLIN, "2026-04-03", "2026-04-02", "date '2026-04-03'"),
    (BERLIN, "2026-04-03", "2026-04-02", utc("2026-04-02 22:00")),
    (BERLIN | {"day_first": True}, "03/04/2026 15:05", "04/03/2026 15:05", NOON),
    ({"formats": {"v": "%s%3f"}}, "1775221500000", "1775221500001", NOON),
    ({"formats": {"v": "%s%3f"}}, "1500", "1501", "interval '1.5 seconds'"),
    ({"formats": {"v": "base64"}}, "AP8=", "AP4=", "unhex('00ff')"),
    ({"formats": {"v": "literal"}}, "{1,NULL}", "{1,2}", "[1, null]"),
    ({"formats": {"v": "literal"}}, "b'a\\x00'", "b'a\\x01'", "unhex('6100')"),
]


@pytest.fixture
def track(service):
    name = uuid.uuid4().hex

    def run(source):
        result = service.diff({"source": source, "on": ["id"]}, f"/tracks/{name}/runs")
        assert "code" not in result, result["detail"]
        return result["changed_count"]

    return run, {"track": name, "run": 1}


@pytest.mark.parametrize(("read", "cell", "other", "value"), KEPT, ids=json.dumps)
def test_a_track_keeps_what_was_read(side, same, track, read, cell, other, value):
    run, first = track
    assert [run(side.text(it, **read)) for it in [cell, cell, other, other]] == [None, 0, 1, 0]
    assert same(first, side.text(cell, **read)) == [True]
    assert same(side.text(cell, **read), side.typed(value)) == [True]
    assert same(first, side.typed(value)) == [True]


@pytest.mark.parametrize("kind", ["untyped", "text", "timestamp"])
def test_a_track_moves_a_time_once(side, same, track, kind):
    run, first = track
    local = ["2026-04-03 15:05:00", "2026-03-29 02:30:00"]
    assert [run(times(side, kind, local, **BERLIN)) for _ in range(2)] == [None, 0]
    assert same(first, side.typed(NOON, "timestamp '2026-03-29 02:30'")) == [True, False]
    assert run(times(side, kind, local, time_zone="Asia/Tokyo")) == 2 * (kind != "text")
