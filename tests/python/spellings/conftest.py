"""Sides of one column, and whether their cells are the same."""

import csv
import itertools

import duckdb
import pytest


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
