"""A suite of many small tables, and how quickly it answers meanwhile."""

import statistics
import time
from pathlib import Path

import duckdb
import psycopg
from harness import Bench, print_header, print_row
from postgres import new_database

TABLES = 1000
ROWS = 100
# One row of every tenth table differs.
SELECT = f"""select n as id, 'name ' || n as name, n * 10 + (n = {{}})::int as total
    from generate_series(1, {ROWS}) as numbers(n)"""


def of_small_tables(bench: Bench) -> None:
    folder = write_files(bench.dir / "suite")
    print_header("Tables", "Job database", "Seconds", "Peak MiB", "Poll, median ms", "Poll, p99 ms")
    fill(url := new_database("suite"))
    files = {side: {"path": side} for side in "ab"}
    schemas = {side: {"connection": "w", "schema": side} for side in "ab"}
    connection = f'[connections.w]\nkind = "postgres"\nurl = "{url}"\n'
    for tables, request in [("Parquet files", files), ("PostgreSQL", schemas)]:
        for database in ["SQLite", "PostgreSQL"]:
            queue = "" if database == "SQLite" else f'database_url = "{new_database("jobs")}"\n'
            print_row(tables, database, *timed(bench, folder, queue + connection, request))


def selects() -> list[tuple[str, str, str]]:
    """Each table's side, name and rows."""
    return [
        (side, f"t{n}", SELECT.format(int(side == "b" and n % 10 == 0)))
        for side in "ab"
        for n in range(TABLES)
    ]


def write_files(folder: Path) -> Path:
    for side, name, select in selects():
        (folder / side).mkdir(parents=True, exist_ok=True)
        duckdb.execute(f"copy ({select}) to '{folder / side / name}.parquet'")
    return folder


def fill(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as link:
        link.execute("create schema a; create schema b; set synchronous_commit = off")
        for side, name, select in selects():
            table = f"{side}.{name}"
            link.execute(
                f"create table {table} as {select}; alter table {table} add primary key (id)"
            )


def timed(bench: Bench, root: Path, config: str, request: dict) -> list[str]:
    with bench.server(root, config) as service:
        start, polls = time.perf_counter(), []
        suite = service.call("POST", "/suites", request)[1]
        while not suite["finished_at"]:
            time.sleep(0.02)
            asked = time.perf_counter()
            suite = service.call("GET", f"/suites/{suite['id']}")[1]
            polls.append(1000 * (time.perf_counter() - asked))
        seconds = time.perf_counter() - start
        if suite["summary"] != f"{TABLES - TABLES // 10} match, {TABLES // 10} differ":
            raise SystemExit(f"the suite is wrong: {suite['summary']}, {suite['error']}")
        slow = statistics.quantiles(polls, n=100, method="inclusive")[-1]
        return [
            f"{seconds:.1f}",
            str(service.peak_mib()),
            f"{statistics.median(polls):.1f}",
            f"{slow:.1f}",
        ]
