"""Each cause is found, its option absorbs it, and random changes get none."""

import duckdb
import pytest

WHEN = "timestamp '2026-01-01' + to_microseconds((hash(n) % 30000000000000)::int8)"
PRICE = "((hash(n) % 100000 + 1) / 100)::decimal(12, 2)"
# A's value, B's in terms of `v`, the kind, and the sentence.
CAUSES = [
    (PRICE, "v + 0.25", "constant_offset", "B is A plus 0.25."),
    ("n / 7", "v - 0.1", "constant_offset", "B is A minus 0.1."),
    ("date '2026-01-01' + n::int", "v + 1", "constant_offset", "B is 1 day later than A."),
    (PRICE, "(v * 100)::int", "constant_factor", "B is A times 100."),
    ("(n + 1) / 7", "-v / 100", "constant_factor", "B is A times -0.01."),
    (WHEN, "v - interval 330 minute", "time_zone_shift", "B is 5.5 hours earlier than A"),
    (WHEN, "v + to_hours(1 + n % 2)", "time_zone_shift", "B is 1 hour or 2 hours later"),
    ("date '2026-01-01' + n::int", "v + to_hours(5)", "time_zone_shift", "B is 5 hours later"),
    ("n", "v + 0.5", "constant_offset", "B is A plus 0.5."),
    ("n % 20 + 1", "v * 1.02", "constant_factor", "B is A times 1.02."),
    ("n / 7", "round(v, 2)", "rounding", "B is rounded to 2 decimal places."),
    (PRICE, "trunc(v)", "rounding", "B is rounded to 0 decimal places."),
    ("round(n / 7, 1)", "n / 7", "rounding", "A is rounded to 1 decimal place."),
    (WHEN, "date_trunc('second', v)", "lost_time_precision", "B's times have only whole seconds"),
    (WHEN, "v::date", "lost_time_precision", "B's times have only whole days"),
    ("'é' || md5(n::text)", "left(v, 10)", "truncated_text", "B's text is cut to 10 characters"),
    ("lpad(n::text, 5, '0')", "n", "lost_leading_zeros", "B has lost A's leading zeros."),
    ("lpad(n::text, 5, '0')", "n::text", "lost_leading_zeros", "B has lost A's leading zeros."),
    ("'Émile ' || n", "upper(v)", "letter_case", "Only the letter case differs."),
    ("'a b' || n", "replace(v, ' ', '  ') || ' '", "spaces", "Only the white space differs."),
    ("'Café € ' || n", "'CafÃ© â‚¬ ' || n", "garbled_encoding", "B's text has been through"),
    ("'Müller ' || n", "'M?ller ' || n", "garbled_encoding", "B's text has been through"),
    (PRICE, "case when n % 2 = 0 then v end", "became_null", "The values became NULL in B."),
]


@pytest.fixture
def compare(service, tmp_path):
    def compare(a, b, suffix="parquet", rows=200, **request):
        of_a = f"select n, {a} as v from range({rows}) t(n)"
        for side, query in [("a", of_a), ("b", f"select n, {b} as v from ({of_a})")]:
            request[f"path_{side}"] = str(tmp_path / f"{side}.{suffix}")
            duckdb.sql(f"copy ({query}) to '{request[f'path_{side}']}'")
        [column] = service.diff(request | {"on": ["n"]})["columns"]
        return column

    return compare


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize(("a", "b", "kind", "sentence"), CAUSES, ids=[it[1] for it in CAUSES])
def test_a_cause_is_found(compare, suffix, a, b, kind, sentence):
    column = compare(a, b, suffix, limit=7)
    cause = column["cause"]
    assert (cause["kind"], cause["detail"][: len(sentence)]) == (kind, sentence)
    assert cause["explained"] == cause["examined"] == column["changed_count"]
    if cause["option"]:
        assert compare(a, b, suffix, **cause["option"])["changed_count"] == 0
    else:
        has_no_option = ["constant_factor", "truncated_text", "garbled_encoding", "became_null"]
        assert kind in has_no_option or (kind, suffix) == ("lost_leading_zeros", "parquet")


@pytest.mark.parametrize(
    "value",
    [
        "hash(n, {}) % 10",
        "hash(n, {}) % 1000 / 1000",
        "(hash(n, {}) % 100000 / 100)::decimal(9, 2)",
        "left(md5((n + {} / 7)::text), 1 + (n % 5)::int)",
        "timestamp '2026-01-01' + to_hours((hash(n, {}) % 48)::int)",
        "md5((n + {} / 7)::text) < '8'",
    ],
)
def test_random_changes_have_no_cause(compare, value):
    column = compare(value.format(1), value.format(2))
    assert (column["changed_count"] > 50, column["cause"]) == (True, None)


def test_a_cause_needs_nine_in_ten_and_more_than_one_change(compare):
    def with_noise(rows):
        return compare("n", f"v + case when n < {rows} then 100 + n else 5 end")["cause"]

    assert (with_noise(20)["explained"], with_noise(21)) == (180, None)
    assert compare("n", "v + 5", rows=2)["cause"] is None
    assert compare("20", "19.25", rows=1)["cause"] is None
    assert compare("n", "v + (hash(n) % 199)::int / 100 - 0.99")["cause"] is None
    assert compare("0", "1")["cause"] is None


def test_the_examined_changes_are_spread_over_all_whatever_the_limit(compare):
    b = "case when n < 12000 then v * 100 else 0 end"
    columns = [compare("n + 1", b, rows=62000, limit=limit) for limit in [1, 0, 11000]]
    assert columns[0] == columns[1] == columns[2]
    [times_100] = columns[0]["causes"]
    assert (columns[0]["cause"], times_100["detail"]) == (None, "B is A times 100.")
    assert times_100["explained"] / times_100["examined"] == pytest.approx(12 / 62, abs=0.02)
    assert columns[0]["largest_difference"] > 1_180_000


def test_up_to_three_causes_share_a_column(compare):
    b = "case when n < 90 then v * 100 when n < 150 then null when n < 180 then v + 0.25 else 1 end"
    causes = compare(PRICE, b)["causes"]
    found = [(cause["kind"], cause["explained"]) for cause in causes]
    assert found == [("constant_factor", 90), ("became_null", 60), ("constant_offset", 30)]


def test_the_tolerance_for_a_shift_comes_with_a_caution(compare):
    assert "hides any other error" in compare(WHEN, "v + to_hours(5)")["cause"]["caution"]
    assert compare("n / 7", "round(v, 2)")["cause"]["caution"] is None
