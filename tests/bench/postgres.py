"""PostgreSQL against PostgreSQL beside reladiff, and reading a table beside psql."""

import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter

from harness import Bench, Run, check_counts, output_of, print_header, print_row
from speed import shown

ROWS = 1_000_000
COLUMNS = {
    "customer": "(n * 7919 % 100000)::int",
    "price": "(n * 31 % 100000 / 100.0)::numeric(12, 2)",
    "weight": "n % 1000 / 7::float8",
    "due": "date '2020-01-01' + (n % 2000)::int",
    "placed": "timestamptz '2020-01-01' + n * interval '1.5 seconds'",
    "status": "(array['pending', 'shipped', 'returned'])[n % 3 + 1]",
    "paid": "n % 2 = 0",
    "note": "md5(n::text)",
    "email": "'user' || n || '@example.com'",
}
# The tables, diffgate's connections and `pushdown`, and reladiff's algorithm.
WORKLOADS = {
    "one connection": ("keyed", "aa", "auto", "joindiff"),
    "no primary key": ("bare", "aa", "auto", "joindiff"),
    "two connections": ("keyed", "ab", "auto", "hashdiff"),
}


def beside_reladiff(bench: Bench) -> None:
    fill()
    config = "".join(f'[connections.{it}]\nkind = "postgres"\nurl = "{url()}"\n' for it in "ab")
    print_header("Workload", "Against reladiff", "diffgate", "reladiff")
    for workload in bench.chosen(WORKLOADS):
        tables, connections, pushdown, algorithm = WORKLOADS[workload]
        request: dict = {"on": ["id"], "pushdown": pushdown}
        for side, connection in zip("ab", connections, strict=True):
            request[side] = {"connection": connection, "table": f"{tables}_{side}"}
        turns = [
            [
                bench.diffgate(bench.dir, request, config=config),
                run_reladiff(tables, algorithm, url()),
            ]
            for _ in range(bench.runs)
        ]
        ours, theirs = (Run.median(list(runs)) for runs in zip(*turns, strict=True))
        check_counts(ours.counts, theirs.counts)
        print_row(workload, f"**{theirs.seconds / ours.seconds:.2f}×**", shown(ours), shown(theirs))

    nothing = {"columns": ["id", *COLUMNS], "rows": []}
    request = {"a": {"connection": "a", "table": "keyed_a"}, "b": nothing, "on": ["id"], "limit": 1}
    turns = [[bench.diffgate(bench.dir, request, config=config), copy()] for _ in range(bench.runs)]
    ours, theirs = (Run.median(list(runs)) for runs in zip(*turns, strict=True))
    check_counts(ours.counts, [ROWS, 0, 0])
    print_header("A job that reads one table", "psql's `\\copy` to /dev/null", "Ratio")
    print_row(shown(ours), f"{theirs.seconds:.2f} s", f"{ours.seconds / theirs.seconds:.2f}×")


def url(port: int | None = None) -> str:
    password, port = os.environ["TEST_PASSWORD"], port or int(os.environ["TEST_POSTGRES_PORT"])
    return f"postgresql://diffgate:{password}@127.0.0.1:{port}/postgres?sslmode=disable"


def new_database(name: str) -> str:
    """Its address."""
    psql(
        "set client_min_messages = warning",
        f"drop database if exists {name}",
        f"create database {name}",
    )
    return url().replace("/postgres?", f"/{name}?")


def psql(*statements: str) -> None:
    commands = [flag for statement in statements for flag in ["--command", statement]]
    flags = ["--quiet", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", *commands]
    subprocess.run([os.environ["TEST_PSQL"], url(), *flags], check=True)


def fill(every: int = 2000) -> None:
    """Of `every` so many rows, one is removed, one is added and two are changed."""
    cells = ", ".join(f"{sql} as {name}" for name, sql in COLUMNS.items())
    rows = f"select n as id, {cells} from generate_series(1::int8, {ROWS} + {ROWS} / {every}) n"
    psql(
        "set client_min_messages = warning; drop table if exists bare_a, bare_b, keyed_a, keyed_b",
        f"create table bare_a as {rows} where n <= {ROWS}",
        f"create table bare_b as {rows} where n % {every} <> 7 or n > {ROWS}",
        f"update bare_b set price = price + 1 where id % {every // 2} = 0 and id <= {ROWS}",
        *(f"create table keyed_{side} as table bare_{side}" for side in "ab"),
        *(f"alter table keyed_{side} add primary key (id)" for side in "ab"),
        "vacuum analyze",
        "checkpoint",
    )


def copy() -> Run:
    start = time.perf_counter()
    psql("\\copy keyed_a to /dev/null")
    return Run(time.perf_counter() - start, 0, [])


def run_reladiff(tables: str, algorithm: str, address: str) -> Run:
    """In a process of its own, so that the peak memory is its own."""
    return Run(*json.loads(output_of([sys.executable, __file__, tables, algorithm, address])))


def reladiff(tables: str, algorithm: str, address: str) -> list:
    """Through its Python API, since its command spends most of its time printing."""
    import reladiff

    start = time.perf_counter()
    a, b = (
        reladiff.connect_to_table(
            address, f"{tables}_{side}", "id", 2, extra_columns=tuple(COLUMNS)
        )
        for side in "ab"
    )
    signs: dict[str, str] = {}
    for sign, row in reladiff.diff_tables(a, b, algorithm=algorithm, max_threadpool_size=2):
        signs[row[0]] = "~" if row[0] in signs else sign
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return [seconds, peak // 1024, [Counter(signs.values())[sign] for sign in "-+~"]]


if __name__ == "__main__":
    print(json.dumps(reladiff(*sys.argv[1:])))
