"""Calls a second on both job databases, with few stored jobs and with 100,000."""

import http.client
import json
import sqlite3
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import psycopg
from harness import Bench, print_header, print_row
from postgres import new_database
from service import Service

CLIENTS, SECONDS, MANY = 8, 4, 100_000
ROWS = [[n, f"name {n}"] for n in range(200)]
SMALL: dict = {side: {"columns": ["v"], "rows": [[side]]} for side in "ab"}
STORED: dict = {
    "a": {"columns": ["id", "v"], "rows": ROWS},
    "b": {"columns": ["id", "v"], "rows": []},
}
LABELS = {"labels": {"dag": "orders"}}


def with_many_jobs(bench: Bench) -> None:
    print_header("Database", "Call", "With few jobs", f"With {MANY:,}", "Ratio")
    for database in bench.chosen(["SQLite", "PostgreSQL"]):
        config, address = "max_queued = 100000\n", ""
        if database == "PostgreSQL":
            address = new_database("jobs")
            config += f'database_url = "{address}"'
        with bench.server(bench.dir, config) as few:
            before = measure(few)
        with bench.server(bench.dir, config) as many:
            job = many.wait(many.call("POST", "/diffs", SMALL | LABELS)[1])
            file = many.home / "data/jobs.sqlite"
            link: Any = (
                sqlite3.connect(file, 60) if database == "SQLite" else psycopg.connect(address)
            )
            with closing(link):
                multiply(link, job["id"])
            after = measure(many)
        for call, (rate, p99) in before.items():
            cells = (f"{it:,.0f}/s, p99 {ms:.0f} ms" for it, ms in [(rate, p99), after[call]])
            print_row(database, call, *cells, f"{after[call][0] / rate:.2f}×")


def multiply(link: Any, job: str) -> None:
    """Stores copies of an ended job, one for each of the seconds before it."""
    made = uuid.UUID(job).int
    ids = ",".join(f"('{uuid.UUID(int=made - (1000 * n << 80))}')" for n in range(1, MANY + 1))
    link.execute("create temporary table copies (copy text)")
    link.execute(f"insert into copies values {ids}")
    for table, key in [("jobs", "id"), ("job_documents", "job_id"), ("job_labels", "job_id")]:
        names = [it[0] for it in link.execute(f"select * from {table} limit 0").description]
        cells = ", ".join("copy" if name == key else name for name in names)
        link.execute(
            f"insert into {table} select {cells} from {table}, copies where {key} = '{job}'"
        )
    if isinstance(link, psycopg.Connection):
        link.execute("analyze")
    link.commit()


def measure(service: Service) -> dict[str, tuple[float, float]]:
    job = service.wait(service.call("POST", "/diffs", STORED)[1])
    route, small = f"/diffs/{job['id']}", json.dumps(SMALL | LABELS)
    calls: dict[str, tuple] = {
        "a small job's round trip": ("POST", "/diffs", small, {"Prefer": "wait=60"}),
        "a poll": ("GET", route),
        "a page of 100 jobs": ("GET", "/diffs"),
        "the same, by label and verdict": ("GET", "/diffs?label=dag:orders&verdict=fail"),
        "a page of 100 rows": ("GET", f"{route}/rows?kind=only_in_a"),
        "a submit": ("POST", "/diffs", small),
    }
    found = {name: rate_and_p99(service, call) for name, call in calls.items()}
    while service.call("GET", "/diffs?status=queued")[1]["items"]:
        time.sleep(0.2)
    return found


def rate_and_p99(service: Service, call: tuple) -> tuple[float, float]:
    def client(end: float) -> list[float]:
        times = []
        with closing(http.client.HTTPConnection(service.address)) as link:
            while (start := time.perf_counter()) < end:
                link.request(*call)
                answer = link.getresponse()
                body = answer.read()
                assert answer.status < 300, body
                times.append(1000 * (time.perf_counter() - start))
        return times

    with ThreadPoolExecutor(CLIENTS) as pool:
        times = sum(pool.map(client, [time.perf_counter() + SECONDS] * CLIENTS), [])
    return len(times) / SECONDS, statistics.quantiles(times, n=100)[98]
