"""Do one workload's diff with one peer, and print its counts, seconds and peak memory as JSON.

usage: peers.py DIR WORKLOAD PEER
needs: pip install duckdb polars diffly compara

The work is what a diff job delivers: the four counts, the number of changes in each column, and
up to 1,000 whole rows of each kind. The clock starts after the imports. `duckdb-hash` is the
expert's plan: it joins 64-bit row hashes first and reads only the differing rows again.
`diffly` and `compara` need a key, so they skip the `set` workload.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

LIMIT = 1000


def duckdb_diff(a: Path, b: Path, on: list[str], hash_first: bool) -> dict:
    db = duckdb.connect()
    db.sql("set enable_progress_bar = false")
    db.sql("set preserve_insertion_order = false")
    db.sql(f"create view a as from '{a}'; create view b as from '{b}'")
    types = dict(db.sql("select column_name, column_type from (describe b)").fetchall())
    casts = ", ".join(f"{name}::{kind} as {name}" for name, kind in types.items())
    db.sql(f"create or replace view a as select {casts} from '{a}'")
    if on:
        return duckdb_join(db, [c for c in types if c not in on], on, hash_first)
    return duckdb_set(db, list(types), hash_first)


def duckdb_join(db: Any, values: list[str], on: list[str], hash_first: bool) -> dict:
    keys = ", ".join(on)
    a, b = "a", "b"
    if hash_first:
        hashed = f"select {keys}, hash({', '.join(values)}) h from"
        db.sql(f"""create temp table k as select {keys}
            from ({hashed} a) x full join ({hashed} b) y using ({keys})
            where x.h is distinct from y.h""")
        a, b = f"(from a semi join k using ({keys}))", f"(from b semi join k using ({keys}))"
    differs = [f"x.{c} is distinct from y.{c}" for c in values]
    both = ", ".join(f"x.{c} as a_{c}, y.{c} as b_{c}" for c in on + values)
    db.sql(f"""create temp table d as select {both},
        case when y.{on[0]} is null then 'a' when x.{on[0]} is null then 'b' else 'c' end kind
        from {a} x full join {b} y on {" and ".join(f"x.{k} = y.{k}" for k in on)}
        where {" or ".join(differs)}""")
    per_column = ", ".join(f"count_if(a_{c} is distinct from b_{c})" for c in values)
    db.sql(f"select {per_column} from d where kind = 'c'").fetchall()
    for kind in "abc":
        db.sql(f"from d where kind = '{kind}' limit {LIMIT}").fetchall()
    n = dict(db.sql("select kind, count(*) from d group by kind").fetchall())
    return counts(n.get("a", 0), n.get("b", 0), n.get("c", 0))


def duckdb_set(db: Any, columns: list[str], hash_first: bool) -> dict:
    names = ", ".join(columns)
    row = f"hash({names}) h" if hash_first else names
    db.sql(f"""create temp table d as select * exclude (s), sum(s) n
        from (select {row}, 1 s from a union all select {row}, -1 s from b)
        group by all having n <> 0""")
    for side, test in (("a", "n > 0"), ("b", "n < 0")):
        rows = f"from {side} where hash({names}) in (select h from d where {test})"
        db.sql(f"{rows if hash_first else f'from d where {test}'} limit {LIMIT}").fetchall()
    only = db.sql("select sum(greatest(n, 0)), sum(greatest(-n, 0)) from d").fetchall()[0]
    return counts(only[0], only[1], 0)


def scans(a: Path, b: Path) -> tuple[Any, Any]:
    scan: Any = {".csv": pl.scan_csv, ".jsonl": pl.scan_ndjson, ".parquet": pl.scan_parquet}
    right = scan[b.suffix](b)
    if a.suffix != b.suffix:
        return pl.scan_csv(a, schema=right.collect_schema()), right
    return scan[a.suffix](a), right


def polars_diff(a: Path, b: Path, on: list[str]) -> dict:
    x, y = scans(a, b)
    names = x.collect_schema().names()
    if not on:
        signed = pl.concat([x.with_columns(s=1), y.with_columns(s=-1)])
        d = signed.group_by(names).agg(pl.sum("s")).filter(pl.col("s") != 0)
        n = d.collect(engine="streaming")["s"]
        return counts(n.clip(lower_bound=0).sum(), -n.clip(upper_bound=0).sum(), 0)
    differs = [pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in names if c not in on]
    d = x.join(y, on=on, how="full").filter(pl.any_horizontal(differs)).collect(engine="streaming")
    no_b, no_a = pl.col(f"{on[0]}_right").is_null(), pl.col(on[0]).is_null()
    parts = d.filter(no_b), d.filter(no_a), d.filter(~no_a & ~no_b)
    parts[2].select([e.sum() for e in differs])
    for part in parts:
        part.head(LIMIT).rows()
    return counts(*(part.height for part in parts))


def diffly_diff(a: Path, b: Path, on: list[str]) -> dict:
    x, y = (side.collect() for side in scans(a, b))
    result = diffly.compare_frames(x, y, primary_key=on, abs_tol=0, rel_tol=0)
    result.fraction_same()
    parts = result.left_only(), result.right_only(), result.joined_unequal()
    for part in parts:
        part.head(LIMIT).rows()
    return counts(*(part.height for part in parts))


def compara_diff(a: Path, b: Path, on: list[str]) -> dict:
    program = Path(sys.executable).with_name("compara")
    with tempfile.TemporaryDirectory() as out:
        options = ["-k", ",".join(on), "--max-rows", str(LIMIT), "-o", f"{out}/report.html"]
        done = subprocess.run([program, "compare", a, b, *options], capture_output=True, text=True)
    found = re.findall(r"(changed|added|removed) ([\d,]+)", done.stdout + done.stderr)
    n = {kind: int(number.replace(",", "")) for kind, number in found}
    return counts(n["removed"], n["added"], n["changed"])


def counts(only_in_a: Any, only_in_b: Any, changed: Any) -> dict:
    return {
        "only_in_a_count": int(only_in_a),
        "only_in_b_count": int(only_in_b),
        "changed_count": int(changed),
    }


if __name__ == "__main__":
    folder, workload, peer = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    spec = json.loads((folder / "workloads.json").read_text())[workload]
    inputs = folder / spec["a"], folder / spec["b"], spec["on"]
    if peer.startswith("duckdb"):
        import duckdb
    elif peer != "compara":
        import diffly
        import polars as pl
    run = {
        "duckdb": lambda: duckdb_diff(*inputs, hash_first=False),
        "duckdb-hash": lambda: duckdb_diff(*inputs, hash_first=True),
        "polars": lambda: polars_diff(*inputs),
        "diffly": lambda: diffly_diff(*inputs),
        "compara": lambda: compara_diff(*inputs),
    }[peer]
    start = time.perf_counter()
    result = run()
    result["seconds"] = round(time.perf_counter() - start, 2)
    who = resource.RUSAGE_CHILDREN if peer == "compara" else resource.RUSAGE_SELF
    result["peak_mib"] = resource.getrusage(who).ru_maxrss // 1024
    print(json.dumps({"workload": workload, "peer": peer, **result}))
