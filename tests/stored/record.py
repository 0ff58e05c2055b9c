"""Records a data folder, and its answers, that every later release must open.

usage: PYTHONPATH=tests/python python tests/stored/record.py BINARY FOLDER [URL]

With the URL of an empty PostgreSQL database, it records that in place of the SQLite file.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
from service import Service

ROWS = """select id, (id * {edit} / 8)::decimal(30, 3) amount, date '2026-01-31' + id::int due,
    interval (id) months term, [id, {edit}] list, {{'x': id::text}} struct, '\\xFF'::blob bytes
    from range({edit}, {edit} + 3) t(id)"""
FILES = {"path_a": "a.parquet", "path_b": "b.parquet"}
INLINE = {side: {"columns": ["v"], "rows": [[side], [1.5], [None]]} for side in "ab"}
REQUESTS: list[dict] = [
    FILES | {"on": ["id"], "labels": {"dag": "orders"}},
    FILES | {"mode": "schema"},
    INLINE | {"mode": "ordered"},
    FILES | {"on": ["absent"]},
]


def record(binary: Path, folder: Path, home: Path, database_url: str = "") -> None:
    for edit, side in enumerate("ab", 1):
        duckdb.sql(f"copy ({ROWS.format(edit=edit)}) to '{home / side}.parquet'")
    config, results = "retention_days = 36500\n", home / "data/results"
    if database_url:
        results = home / "results"
        config += f'database_url = "{database_url}"\nresults_url = "{results.as_uri()}"'
    (home / "diffgate.toml").write_text(config)
    answers = {}
    with Service(binary, home, home, "--config=diffgate.toml") as service:
        for request in REQUESTS:
            route = f"/diffs/{service.wait(service.call('POST', '/diffs', request)[1])['id']}"
            for tail in ["", "/result", "/rows?kind=only_in_b", "/rows?kind=changed"]:
                status, answer = service.call("GET", route + tail)
                if status == 200:
                    answers[route + tail] = answer
        for source in ["a.parquet", "b.parquet"]:
            run = {"source": {"path": source}, "on": ["id"], "redact": ["term"]}
            service.diff(run, "/tracks/t/runs")
        read = {"formats": {"seen": "%j/%Y %Hh%M"}, "time_zone": "Europe/Berlin"}
        local = {"columns": ["seen"], "rows": [["115/2026 15h05"]], "read": read}
        service.diff({"source": local}, "/tracks/local/runs")
        folders = {it: {"upload": [service.upload("t.csv", f"id\n{it}\n".encode())]} for it in "ab"}
        route = f"/suites/{service.suite(folders)['id']}"
        answers |= {it: service.call("GET", it)[1] for it in [route, f"{route}/tables"]}
        answers["/tracks/t"] = service.call("GET", "/tracks/t")[1]
        answers["/diffs?label=dag:orders"] = service.call("GET", "/diffs?label=dag:orders")[1]
    with Service(binary, home, home, "--config=diffgate.toml", "--workers=0") as service:
        queued = service.call("POST", "/diffs", INLINE)[1]
        answers[f"/diffs/{queued['id']}"] = {"result": {"only_in_a_count": 1, "unchanged_count": 2}}
        sent = {"upload": service.upload("t.csv", b"id\n1\n")}
        queued = service.call("POST", "/diffs", {"a": sent, "b": sent})[1]
        answers[f"/diffs/{queued['id']}"] = {"result": {"unchanged_count": 1}}
        runs = {side: {"track": "t", "run": run} for run, side in enumerate("ab", 1)}
        queued = service.call("POST", "/diffs", runs | {"on": ["id"]})[1]
        answers[f"/diffs/{queued['id']}"] = {"result": {"only_in_a_count": 1, "changed_count": 2}}
        in_utc = {"columns": ["seen"], "rows": [["2026-04-25T13:05:00Z"]]}
        queued = service.call("POST", "/diffs", {"a": {"track": "local", "run": 1}, "b": in_utc})[1]
        answers[f"/diffs/{queued['id']}"] = {"result": {"unchanged_count": 1}}

    shutil.copytree(results, folder / "data/results")
    if database_url:
        (folder / "jobs.sql").write_text(dump(database_url))
    else:
        with closing(sqlite3.connect(home / "data/jobs.sqlite")) as jobs:
            jobs.execute("vacuum into ?", [str(folder / "data/jobs.sqlite")])
    lines = [f"{json.dumps(route)}: {json.dumps(answer)}" for route, answer in answers.items()]
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def dump(database_url: str) -> str:
    """Plain statements, with none of the settings and commands that only some versions know."""
    text = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", database_url], text=True)
    lines = text.splitlines(keepends=True)
    return "".join(it for it in lines if not it.startswith(("--", "SET ", "\\", "\n")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch), *sys.argv[3:])
