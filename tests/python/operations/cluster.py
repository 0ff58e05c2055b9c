"""Processes that share a queue."""

import contextlib
import copy
import os
from pathlib import Path

from service import Service
from waiting import until

BINARY = Path(os.environ["TEST_BINARY"])
PAIR = {
    "a": {"columns": ["id", "v"], "rows": [[1, "a"], [2, "b"]]},
    "b": {"columns": ["id", "v"], "rows": [[1, "a"], [2, "c"]]},
    "on": ["id"],
}


def lake(name="lake", endpoint=None):
    """A store in MinIO, as configuration."""
    return f"""[stores.{name}]
url = "s3://lake/"
region = "us-east-1"
endpoint = "{endpoint or os.environ["TEST_S3_ENDPOINT"]}"
access_key_id = "diffgate"
secret_access_key = "${{TEST_S3_SECRET}}"
"""


class Cluster(contextlib.ExitStack):
    """On PostgreSQL each process has its own data folder, and on SQLite they share one."""

    def __init__(self, root, database_url):
        super().__init__()
        self.root, self.database_url, self.processes = root, database_url, []
        self.config = root / "diffgate.toml"
        self.configure()

    def configure(self, text="", results_url=None):
        self.config.write_text(
            f'results_url = "{results_url or (self.root / "results").as_uri()}"\n'
            + (f'database_url = "{self.database_url}"\n' if self.database_url else "")
            + text
        )

    def process(self, command, *flags, **environment):
        home = self.root / f".{command}-{len(self.processes)}"
        service = Service(BINARY, self.root, home, "--config", str(self.config), *flags)
        service.environment = environment
        if command == "worker":
            service.command[1:4] = ["worker"]
            service.environment["DIFFGATE_WORKER_LISTEN"] = service.address
        if not self.database_url:
            service.command[-1] = str(self.root / ".data")
        self.processes.append(service)
        return service

    def serve(self, *flags):
        return self.enter_context(self.process("serve", *flags))

    def api(self):
        return self.serve("--workers=0")

    def worker(self, *flags, **environment):
        return self.enter_context(self.process("worker", *flags, **environment))

    def logs(self):
        return "".join((it.home / "log").read_text() for it in self.processes)


def holding(service, token):
    """The same service, called with a key."""
    caller = copy.copy(service)
    caller.token = token
    return caller


def submit(service, request=PAIR, route="/diffs"):
    status, job = service.call("POST", route, request)
    assert status == 202, job
    return job


def until_running(service, job, attempt=1):
    def is_running():
        now = service.call("GET", f"/diffs/{job['id']}")[1]
        return (now["status"], now["attempts"]) == ("running", attempt)

    until(is_running, 60)
