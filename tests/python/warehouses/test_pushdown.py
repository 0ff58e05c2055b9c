"""`always` and `never` give one answer, on seeded tables full of what trips SQL up."""

import datetime as dt
import json
import math
import random
from collections import Counter
from decimal import Decimal

import pytest

# Fewer where a statement takes a second.
ROUNDS = {"postgres": 60, "mysql": 60, "duckdb": 40}
VALUES = {
    "n": [1, 2, 3, None],
    "word": ["a", "A", "a ", "á", "", None],
    "ratio": [0.0, -0.0, 1.5, 1.5000000000000002, math.nan, None],
    "price": [Decimal("1.00"), Decimal("1.01"), Decimal("2.50"), None],
    "seen": [dt.datetime(2026, 3, 1), dt.datetime(2026, 3, 1, 0, 0, 0, 1), None],
    "note": ["x", "X", "y"],
}


def seeded_sides(dice):
    def row():
        return [dice.choice(values) for values in VALUES.values()]

    def mutated(cells):
        at = dice.randrange(len(cells))
        return [*cells[:at], row()[at], *cells[at + 1 :]]

    common = [row() for _ in range(dice.choice([0, 3, 12, 12]))]
    common += [dice.choice([list, mutated])(it) for it in dice.choices(common or [row()], k=8)]
    fates = [[list]] * 6 + [[mutated], [list, list], [], [list, mutated]]
    sides = [[fate(it) for it in common for fate in dice.choice(fates)] for _ in "ab"]
    return [[] if dice.random() < 0.05 else side for side in sides]


def seeded_rules(dice, keys):
    if dice.random() < 0.4:
        return {"duplicates": dice.choice(["count", "distinct"])}
    rules = {"on": keys or dice.sample(["n", "word", "ratio", "price", "seen"], dice.randint(1, 2))}
    options = {
        "tolerance": 0.01,
        "time_tolerance_seconds": 1,
        "ignore_columns": ["note"],
        "column_rules": {"note": {"ignore_case": True}},
    }
    return rules | {name: value for name, value in options.items() if dice.random() < 0.3}


def answer(result):
    """All that must agree. Of rows whose compared cells are equal, either strategy may list any."""
    assert "code" not in result, result["detail"]
    compared = [it["name"] for it in result["schema"]["common"]]
    for listed in {"only_in_a", "only_in_b", "changed_a", "changed_b"} & result.keys():
        names = [it["name"] for it in result[listed]["schema"]]
        shown = [at for at, it in enumerate(names) if it in compared]
        rows = ([row[at] for at in shown] for row in result[listed]["rows"])
        result[listed]["rows"] = sorted(json.dumps(row).replace("-0.0", "0.0") for row in rows)
    for column in result["columns"]:
        # Among changes that are as common, the order in which the rows arrive decides.
        column["top_changes"] = [it["count"] for it in column["top_changes"]]
    result["changed"] = sorted(map(json.dumps, result.get("changed") or []))
    result["warnings"] = [it for it in result["warnings"] if it["code"] != "not_searched"]
    # The last two need the equal rows, of which a warehouse sends at most a sample.
    apart = ["inputs", "strategy", "clusters", "suggested_on"]
    return {name: value for name, value in result.items() if name not in apart}


def check_rounds(warehouse, gate, name, keyed):
    dice, w = random.Random(name), warehouse
    rounds = [seeded_sides(dice) for _ in range(ROUNDS.get(w.kind, 8))]
    for side, (letter, integer) in enumerate([("a", w.integer), ("b", w.wide)]):
        types = [w.integer, w.integer, integer, w.text, w.double, w.decimal, w.timestamp, w.text]
        rows = [[nth, at, *it] for nth, of in enumerate(rounds) for at, it in enumerate(of[side])]
        w.create(f"{name}_{letter}", dict(zip(["nth", "id", *VALUES], types, strict=True)), rows)
        if keyed:
            w.run(f"alter table {name}_{letter} add primary key (id, nth)")

    cancelled = 0
    for nth in range(len(rounds)):
        rules = seeded_rules(dice, keyed and ["nth", "id", *dice.choice([[], ["word"]])])
        for letter in "ab":
            table = f"{name}_{letter}"
            query = {"query": f"select * from {table}"}
            subject = query if dice.random() < 0.2 and not keyed else {"table": table}
            rules[letter] = subject | {
                "connection": "w",
                "filter": [{"column": "nth", "op": "=", "value": nth}],
                "exclude": [] if keyed else ["id"],
            }
        if "on" in rules and dice.random() < 0.2:
            rules["b"]["rename"] = {"price" if "price" not in rules["on"] else "id": "other"}
            rules["b"]["exclude"] = rules["b"]["exclude"] * ("price" not in rules["on"])
        pushed, local = (gate.diff(rules | {"pushdown": it}) for it in ["always", "never"])
        assert answer(pushed) == answer(local), rules
        assert (pushed["strategy"], local["strategy"]) == ("pushdown", "local")
        cancelled += pushed["row_count_a"] - pushed["inputs"]["a"]["rows_fetched"]

        if rules.get("duplicates") == "count" and not keyed:
            nan = "2.5" if w.kind == "mysql" else "nan"
            a, b = (
                Counter(repr(it).replace("-0.0", "0.0").replace("nan", nan) for it in side)
                for side in rounds[nth]
            )
            assert pushed["inputs"]["a"]["rows_fetched"] == (a - b).total()
            assert pushed["shared_keys"] == len(a & b)
    assert cancelled > len(rounds)


def test_always_and_never_agree(warehouse, gate):
    check_rounds(warehouse, gate, "seeded", keyed=False)


@pytest.mark.on("postgres")
def test_they_agree_on_tables_with_a_primary_key(warehouse, gate):
    check_rounds(warehouse, gate, "keyed", keyed=True)


@pytest.mark.on("postgres")
def test_a_primary_key_does_not_vouch_for_inheriting_tables(warehouse, gate):
    warehouse.run("""create table parent (id int primary key); insert into parent values (1);
        create table lone (id int primary key); insert into lone values (1);
        create table child () inherits (parent); insert into child values (1)""")
    a, b = ({"connection": "w", "table": it} for it in ["parent", "lone"])
    result = gate.diff({"a": a, "b": b, "on": ["id"], "pushdown": "always"})
    assert (result["only_in_a_count"], result["keys"]["duplicates_a"]) == (1, 1)


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    "rules",
    [
        {"on": ["word"], "ignore_case": True},
        {"on": ["word"], "null_equals_empty": True},
        {"on": ["doc"]},
        {"on": ["word"], "on_schema_mismatch": "differ", "b": {"exclude": ["doc"]}},
        {"on": ["word"], "b": {"filter": [{"column": "n", "op": "<", "value": 1.5}]}},
    ],
)
def test_auto_reads_both_sides_where_sql_would_answer_otherwise(gate, rules):
    side = {"connection": "w", "query": "select 'a' as word, '{}'::json as doc, 1 as n"}
    request = rules | {"a": side, "b": side | rules.get("b", {})}
    assert gate.diff(request)["strategy"] == "local"
    assert gate.diff(request | {"pushdown": "always"})["code"] == "pushdown_unsupported"


@pytest.mark.on("trino")
def test_a_cluster_compares_iceberg_tables_in_a_lake(warehouse, gate):
    """The manual's recipe. The coordinator runs no tasks, so the worker does the comparing."""
    for sql in [
        "create schema if not exists lake.sales",
        "create or replace table lake.sales.monday as select * from tpch.tiny.orders",
        """create or replace table lake.sales.tuesday as select * from tpch.tiny.orders
            where orderkey <> 1""",
        "update lake.sales.tuesday set orderstatus = 'X' where orderkey in (2, 3)",
    ]:
        warehouse.run(sql)
    a, b = ({"connection": "w", "table": f"lake.sales.{it}"} for it in ["monday", "tuesday"])
    result = gate.diff({"a": a, "b": b, "on": ["orderkey"], "pushdown": "always"})
    assert result["summary"] == "+0 added, -1 removed, ~2 changed, 14997 unchanged"
    assert [result["inputs"][side]["rows_fetched"] for side in "ab"] == [3, 2]
    assert warehouse.run("""select distinct node_id from system.runtime.tasks
        join system.runtime.queries using (query_id) where source = 'diffgate'
        and query like '%union all%tuesday%' and node_id = 'worker'""")
