"""Times that are moved by `read.time_zone`."""

import pytest
from spelled import BERLIN, NOON, times, utc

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


def test_a_filter_is_the_same_whatever_the_partner(side, diff):
    a = side.text("2026-01-15 12:00", "2026-07-15 12:00", **BERLIN)
    a["filter"] = [{"column": "v", "op": "=", "value": "2026-01-15 11:00"}]
    b = side.typed(NOON) | {"exclude": ["v"]}
    assert diff(a | {"exclude": ["v"]}, b)["row_count_a"] == diff(a, b)["row_count_a"] == 1


def test_a_zone_that_starts_like_am(side, same):
    local = side.text("2026-01-15 19:00:00", "2026-01-15 07:00 AM", time_zone="America/New_York")
    assert same(local, side.typed(utc("2026-01-16 00:00"), utc("2026-01-15 12:00"))) == [True] * 2
