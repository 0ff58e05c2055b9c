"""A real Airflow on loopback: an API server, a scheduler with its workers, and a triggerer.

Its database is PostgreSQL. On SQLite the API server can deadlock itself: it writes its audit log
on the event loop, while a heartbeat holds the one write lock and needs that loop to commit.
"""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import uuid

import httpx
from service import free_port
from support import until


class Cluster:
    def __init__(self, home, database_url, variables):
        self.home, self.processes, port = home, {}, free_port()
        url = f"http://127.0.0.1:{port}"
        settings = {
            "API__HOST": "127.0.0.1",
            "API__EXPOSE_STACKTRACE": "True",
            "API__PORT": str(port),
            "API__BASE_URL": url,
            "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "CORE__LOAD_EXAMPLES": "false",
            "CORE__PARALLELISM": "2",
            "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "true",
            "DATABASE__SQL_ALCHEMY_CONN": database_url.replace("postgres", "postgresql+psycopg", 1),
            "METRICS__OTEL_ON": "false",
            "METRICS__STATSD_ON": "false",
            "TRACES__OTEL_ON": "false",
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
            "SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "1",
            "WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
        }
        self.variables = os.environ | variables | {"AIRFLOW_HOME": str(home)}
        self.variables |= {f"AIRFLOW__{name}": value for name, value in settings.items()}
        self.http = httpx.Client(base_url=f"{url}/api/v2", timeout=60)

    def start(self, *arguments):
        with (self.home / f"{arguments[0]}.log").open("ab") as log:
            self.processes[arguments[0]] = subprocess.Popen(
                [sys.executable, "-m", "airflow", *arguments],
                env=self.variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.processes[arguments[0]]

    def boot(self):
        assert self.start("db", "migrate").wait(180) == 0, (self.home / "db.log").read_text()
        self.start("api-server")
        assert self.start("dags", "reserialize").wait(180) == 0
        # Left on, their log servers would listen on every address.
        self.start("scheduler", "--skip-serve-logs")
        self.start("triggerer", "--skip-serve-logs")
        token = until(self.log_in)
        self.http.headers["Authorization"] = f"Bearer {token}"

    def log_in(self):
        with contextlib.suppress(httpx.ConnectError):
            return self.http.get(self.http.base_url.join("/auth/token")).json()["access_token"]

    def restart_triggerer(self):
        self.processes["triggerer"].terminate()
        self.processes["triggerer"].wait(60)
        self.start("triggerer", "--skip-serve-logs")

    def close(self):
        self.http.close()
        for process in self.processes.values():
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def call(self, method, path, body=None):
        answer = self.http.request(method, path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def run(self, dag, **conf):
        run = Run(self, dag, uuid.uuid4().hex)
        body = {"dag_run_id": run.id, "logical_date": None, "conf": conf}
        self.call("POST", f"/dags/{dag}/dagRuns", body)
        return run


class Run:
    """A run of a DAG whose diff is the task `check`."""

    def __init__(self, cluster, dag, id):
        self.call, self.dag, self.id, self.home = cluster.call, dag, id, cluster.home
        self.path = f"/dags/{dag}/dagRuns/{id}"
        self.check = f"{self.path}/taskInstances/check"

    def states(self):
        """Of its tasks, once it has ended."""
        until(lambda: self.call("GET", self.path)["state"] in ("success", "failed"))
        tasks = self.call("GET", f"{self.path}/taskInstances")["task_instances"]
        return {task["task_id"]: task["state"] for task in tasks}

    def xcom(self, key, task="check"):
        return self.call("GET", f"{self.path}/taskInstances/{task}/xcomEntries/{key}")["value"]

    def log(self):
        files = self.home.glob(f"logs/*/run_id={self.id}/task_id=check/*")
        return "".join(file.read_text() for file in files)

    def clear(self):
        body = {"dry_run": False, "only_failed": False, "dag_run_id": self.id}
        self.call("POST", f"/dags/{self.dag}/clearTaskInstances", body)

    def mark_failed(self):
        self.call("PATCH", self.check, {"new_state": "failed"})
