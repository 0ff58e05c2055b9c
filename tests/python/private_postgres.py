"""A PostgreSQL that one suite has to itself, and so may restart."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from service import free_port


class Postgres:
    def __init__(self, standby_of=None):
        self.bin, self.port = Path(os.environ["TEST_PSQL"]).parent, free_port()
        self.folder = tempfile.mkdtemp()
        self.user = {"user": "nobody", "group": "nogroup"} if os.geteuid() == 0 else {}
        if self.user:
            shutil.chown(self.folder, **self.user)
        if standby_of:
            source = f"--dbname=postgres://diffgate@127.0.0.1:{standby_of.port}"
            self.run("pg_basebackup", source, "-R", "--no-sync", "--checkpoint=fast")
        else:
            self.run("initdb", "--no-sync", "--auth=trust", "--username=diffgate", "-EUTF8")

    def run(self, program, *flags):
        command = [self.bin / program, "-D", self.folder, *flags]
        subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL, **self.user)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -F -N 200"
        self.run("pg_ctl", "start", "-l", f"{self.folder}/log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        server, name = f"postgres://diffgate@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as link:
            link.execute(f"create database {name}")
        return f"{server}/{name}"

    def dump(self, url):
        return subprocess.check_output([self.bin / "pg_dump", url])


@contextlib.contextmanager
def private_postgres(standby_of=None):
    if "TEST_PSQL" not in os.environ:
        pytest.skip("PostgreSQL is not installed")
    server = Postgres(standby_of)
    server.start()
    try:
        yield server
    finally:
        server.crash()
        shutil.rmtree(server.folder)
