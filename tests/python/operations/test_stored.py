"""PostgreSQL queues that earlier releases wrote. tests/e2e/stored.rs has those in SQLite."""

import json
import shutil
from pathlib import Path

import psycopg
from cluster import Cluster

DUMPS = sorted((Path(__file__).parents[2] / "stored").glob("*/jobs.sql"))


def as_far_as(then, now):
    """Later releases may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_far_as(then[name], now[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def test_every_stored_queue_gives_the_answers_that_it_gave(postgres, tmp_path):
    assert DUMPS
    for dump in DUMPS:
        url, root = postgres.new_database(), tmp_path / dump.parent.name
        with psycopg.connect(url) as link:
            link.execute(dump.read_text())
        shutil.copytree(dump.parent / "data", root)
        with Cluster(root, url) as cluster:
            cluster.configure("retention_days = 36500")
            service = cluster.serve()
            for route, then in json.loads((dump.parent / "answers.json").read_text()).items():
                now = service.call("GET", route)[1]
                now = service.wait(now) if "result" in then else now
                assert as_far_as(then, now) == then, (dump, route)
