"""Inputs that strain memory in different ways, each of which must stay within the budget."""

from pathlib import Path
from typing import Any

import crowds
import duckdb
import pyarrow.parquet as pq
from harness import MEMORY_MIB, Bench, Run, check_counts, peer, print_header, print_row, request_for

# In side B, `edit` is 1 in every second row.
WIDE = ", ".join(f"hash(id, {n}) % 1000000 + {'edit' if n == 7 else 0} c{n}" for n in range(999))
LONG = "(select string_agg(md5((i + id * 40000 + edit)::text), '') from range(32768) t(i)) body"
TABLES = {
    "one-key": (6_000_000, "1 k, id * 2 + edit v, 'row ' || id note"),
    "plain": (6_000_000, "id k, id * 2 + edit v, md5(id::text) note, hash(id)::text tag"),
    "wide": (130_000, f"id k, {WIDE}"),
    "long": (600, f"id k, {LONG}"),
}
GENERATED = {
    "one key on 6M rows": ("one-key", "parquet"),
    "row groups of 1M rows": ("plain", "1M.parquet"),
    "1,000 columns, Parquet": ("wide", "parquet"),
    "1,000 columns, CSV": ("wide", "csv"),
    "1 MiB cells, Parquet from DuckDB": ("long", "parquet"),
    "1 MiB cells, Parquet from pyarrow": ("long", "pyarrow.parquet"),
    "1 MiB cells, CSV": ("long", "csv"),
}
ON_TPCH: dict[str, tuple[list[str], dict]] = {
    "`limit: 0` on dense": (["dense"], {"limit": 0}),
    "a tolerance on dense": (["dense"], {"tolerance": 0.001}),
    "four jobs at once": (["shuffled", "dense", "csv", "mixed"], {}),
}


def within_the_budget(bench: Bench) -> None:
    print_header("Case", "Seconds", "Peak MiB")
    over = []
    for case in [*ON_TPCH, *GENERATED]:
        if bench.only and not any(word in case for word in bench.only):
            continue
        folder, requests, counts = on_tpch(bench, case) if case in ON_TPCH else made(bench, case)
        run = Run.median([bench.diffgate(folder, *requests) for _ in range(bench.runs)])
        check_counts(run.counts, counts)
        print_row(case, f"{run.seconds:.1f}", run.peak_mib)
        over += [case] if run.peak_mib > MEMORY_MIB else []
    over += crowds.in_little_memory(bench)
    if over:
        raise SystemExit(f"over the budget: {over}")


def on_tpch(bench: Bench, case: str) -> tuple[Path, list[dict], list[int]]:
    (workloads, options), folder = ON_TPCH[case], bench.tpch()
    counts = zip(*(peer(folder, it, "duckdb-hash").counts for it in workloads), strict=True)
    return folder, [request_for(it) | options for it in workloads], list(map(sum, counts))


def made(bench: Bench, case: str) -> tuple[Path, list[dict], list[int]]:
    (table, extension), folder = GENERATED[case], bench.dir / "limits"
    rows, columns = TABLES[table]
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{table}-{side}.{extension}" for side in "ab"]
    for path, edit in zip(paths, ["0", "range % 2"], strict=True):
        query = f"select {columns} from (select range id, {edit} edit from range({rows}))"
        if path.exists():
            continue
        if extension.startswith("pyarrow"):
            relation: Any = duckdb.sql(query)
            pq.write_table(relation.to_arrow_table().combine_chunks(), path)
        elif extension.startswith("1M"):
            duckdb.sql(f"copy ({query}) to '{path}' (row_group_size 1048576)")
        else:
            duckdb.sql(f"copy ({query}) to '{path}'")
    request = {"path_a": paths[0].name, "path_b": paths[1].name, "on": ["k"]}
    return folder, [request], [0, 0, rows // 2]
