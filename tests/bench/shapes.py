"""Write the workloads that look like an application's data: text keys, floats, nesting and JSON.

usage: shapes.py DIR [--only events,jsonl]

Side B has lost 0.05% of the rows, gained 0.05% and changed 0.1%, and is in random order.
"""

import argparse
import json
from pathlib import Path

import duckdb
import pyarrow.parquet

KEYS = ["event_id"]
EVENTS = """
    select md5(i::text)::uuid::text as event_id,
        (hash(i, 1) % 400000)::bigint as user_id,
        timestamp '2026-01-01' + to_microseconds((i * 7919311 + hash(i, 2) % 999983)::bigint)
            as seen_at,
        ['view', 'click', 'cart', 'buy', 'refund'][1 + (hash(i, 3) % 5)::int] as kind,
        ['DE', 'US', 'JP', 'BR', 'IN', 'FR', 'NG'][1 + (hash(i, 4) % 7)::int] as country,
        'https://shop.example/' || md5((hash(i, 5) % 90000)::text) || '?ref=' || (hash(i, 6) % 977)
            as url,
        if(hash(i, 7) % 7 = 0, null, (hash(i, 8) % 1000000007) / 65537.0) as score,
        (hash(i, 9) % 180000000) / 1e6 - 90 as latitude,
        ((hash(i, 10) % 500000) / 100)::decimal(12, 2) as amount,
        hash(i, 11) % 3 = 0 as is_mobile,
        if(hash(i, 12) % 4 = 0, 'said "ok", then left ' || (hash(i, 13) % 99991), null) as note
    from numbers"""
NESTED = f"""
    select event_id, amount, seen_at,
        struct_pack(country, geo := struct_pack(latitude, score)) as place,
        [struct_pack(sku := user_id + n, kind) for n in range((user_id % 5)::int)] as items,
        [kind, country] as tags
    from ({EVENTS})"""
DOUBLES = ", ".join(f"(hash(i, {n}) % 1000003) / 977.0 as f{n}" for n in range(300))
WIDE = f"select md5(i::text) event_id, (i % 9973)::decimal(12, 2) amount, {DOUBLES} from numbers"
# The query, its rows, and each side's file.
SHAPES = {
    "events": (EVENTS, 4_000_000, "events_a.parquet", "events_b.parquet"),
    "wide": (WIDE, 200_000, "wide_a.parquet", "wide_b.parquet"),
    "nested": (NESTED, 2_000_000, "nested_a.parquet", "nested_b.parquet"),
    "floats": (EVENTS, 4_000_000, "events_a.csv", "events_b.parquet"),
    "gzip": (EVENTS, 4_000_000, "events_a.csv.gz", "events_b.parquet"),
    "jsonl": (EVENTS, 1_500_000, "events_a.jsonl", "events_b.jsonl"),
}


def edited(query: str) -> str:
    return f"""
        with a as (select *, hash(event_id) % 10000 as dice from ({query}))
        select * exclude (dice) from (
            select * replace (
                (amount + if(dice between 10 and 19, 1, 0))::decimal(12, 2) as amount)
            from a where dice >= 5
            union all
            select * replace (md5(event_id) as event_id) from a where dice between 5 and 9)
        order by hash(event_id, 7)"""


def write(db: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(db.sql(query).to_arrow_table(), path, compression="zstd")
    else:
        db.sql(f"copy ({query}) to '{path}'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--only", default=",".join(SHAPES))
    args = parser.parse_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    db = duckdb.connect(config={"temp_directory": str(args.dir / "tmp")})
    db.sql("set enable_progress_bar = false")
    index, written = {}, set()
    for name in args.only.split(","):
        query, rows, a, b = SHAPES[name]
        db.sql(f"create or replace view numbers as from range({rows}) t(i)")
        for file, of_side in ((a, query), (b, edited(query))):
            if file not in written:
                write(db, of_side, args.dir / file)
                written.add(file)
        index[name] = {"a": a, "b": b, "mode": "join", "on": KEYS}
    (args.dir / "workloads.json").write_text(json.dumps(index, indent=1) + "\n")


if __name__ == "__main__":
    main()
