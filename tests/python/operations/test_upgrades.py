"""Processes of this release and of a later one can share a queue."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
from cluster import PAIR, submit

MIGRATIONS = Path(__file__).parents[3] / "crates/jobs/migrations"
# The last ones that were free to change what was there.
LAST_FREE = {"sqlite": 3, "postgres": 1}
ADDS = re.compile(
    r"create (table|index) .*|alter table \w+ add column (?!.*not null(?! default)).*", re.DOTALL
)


def test_a_migration_only_adds():
    files = [it for it in MIGRATIONS.glob("*/*") if int(it.name[:4]) > LAST_FREE[it.parent.name]]
    assert files
    for file in files:
        for statement in re.sub("--.*", "", file.read_text()).split(";")[:-1]:
            assert ADDS.fullmatch(statement.strip()), (file, statement)


def test_what_a_later_release_has_added_is_left_alone(cluster):
    with cluster.process("serve", "--workers=0") as api:
        queued, lost, expired = ids = [submit(api)["id"] for _ in range(3)]

    url, file = cluster.database_url, cluster.root / ".data/jobs.sqlite"
    link = psycopg.connect(url, autocommit=True) if url else sqlite3.connect(file)
    with closing(link):
        for sql in [
            "insert into _sqlx_migrations (version, description, success, checksum, execution_time)"
            " values (999, 'later', true, '', 0)",
            "alter table jobs add column later text not null default ''",
            "update jobs set kind = 'later'",
            f"update jobs set status = 'running', lease_until = 1 where id = '{lost}'",
            f"update jobs set status = 'cancelled', expires_at = 1 where id = '{expired}'",
        ]:
            link.execute(sql)
        link.commit()
        rows = f"select * from jobs where id in {tuple(ids)} order by id"
        before = link.execute(rows).fetchall()

        server = cluster.serve()
        assert server.diff(PAIR)["changed_count"] == 1
        assert len(server.call("GET", "/diffs")[1]["items"]) == 1
        assert server.call("DELETE", f"/diffs/{queued}")[0] == 404
        assert link.execute(rows).fetchall() == before
