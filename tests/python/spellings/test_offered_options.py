"""A column that cannot be read is offered an option, which then works."""

import pytest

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
