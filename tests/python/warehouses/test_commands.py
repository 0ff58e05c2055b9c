"""A warehouse's table as an argument of a command."""

import os
import subprocess
from pathlib import Path

import duckdb
import pytest

BINARY = os.environ["TEST_BINARY"]


def run(folder, *arguments, **variables):
    done = subprocess.run(
        [BINARY, *arguments], cwd=folder, env=variables, capture_output=True, text=True
    )
    return (done.stdout or done.stderr).splitlines()[-1]


@pytest.mark.on("postgres")
def test_a_local_file_against_a_servers_table(warehouse, gate, tmp_path):
    warehouse.run("create table sent as select 1 as id union select 2")
    (tmp_path / "ids.csv").write_text("id\n1\n")
    server = f"--server=http://{gate.address}"
    assert run(tmp_path, "diff", "w:sent", "ids.csv", server).startswith(
        "FAIL: +0 added, -1 removed"
    )
    warehouse.run("drop table sent")


@pytest.mark.skipif("TEST_DUCKDB_DRIVER" not in os.environ, reason="the driver is not installed")
def test_a_local_duckdb_file_uses_an_installed_driver(tmp_path):
    for name, tables in [("one.duckdb", ['"My Ids"']), ("two 2.db", ['"My Ids"', "more"])]:
        with duckdb.connect() as link:
            link.sql(f"attach '{tmp_path / name}' as file (storage_version 'v1.0.0')")
            for table in tables:
                link.sql(f"create table file.{table} as select 1 as id")
    (tmp_path / "ids.csv").write_text("id\n1\n")
    assert "cannot be loaded" in run(tmp_path, "diff", "one.duckdb", "ids.csv")

    installed = {"LD_LIBRARY_PATH": str(Path(os.environ["TEST_DUCKDB_DRIVER"]).parent)}
    for sides in [
        ("one.duckdb", "ids.csv"),
        ("ids.csv", "two 2.db:more"),
        ("./one.duckdb", "two 2.db:more"),
    ]:
        assert run(tmp_path, "diff", *sides, "--on=id", **installed).startswith("PASS"), sides
    assert "two 2.db:TABLE" in run(tmp_path, "diff", "two 2.db", "ids.csv", **installed)
    assert "1 match" in run(tmp_path, "suite", "one.duckdb", "two 2.db", **installed)
