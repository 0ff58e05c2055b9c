"""The manual's DAGs and a few more, scheduled by a real Airflow and driven through its API."""

import json
import shutil
import subprocess
import sys

import pytest
from cluster import Cluster
from private_postgres import private_postgres
from relays import HttpRelay
from support import BAD_LOAD, COUNTS, ORDERS, SAMPLES, TOKEN, examples, jobs, until, write_exports

PASSED = {"check": "success", "publish": "success"}
STOPPED = {"check": "failed", "publish": "upstream_failed"}
MORE_DAGS = f"""
from datetime import timedelta
from airflow.sdk import DAG
from diffgate.airflow import DiffgateOperator, DiffgateSuiteOperator

for name, options in dict(
    retried=dict(retries=1, retry_delay=timedelta(0)),
    on_worker=dict(deferrable=False),
    deferred_for_ever=dict(conn_id="idle"),
    on_worker_for_ever=dict(conn_id="idle", deferrable=False),
    timed=dict(conn_id="idle", execution_timeout=timedelta(seconds=15)),
).items():
    with DAG(name, params=dict(b={ORDERS["path_b"]!r})):
        request = {ORDERS | {"path_b": "{{ params.b }}"}!r}
        DiffgateOperator(task_id="check", request=request, **options)

with DAG("suite_for_ever"):
    request = dict(a=dict(path="a"), b=dict(path="b"))
    options = dict(conn_id="idle", execution_timeout=timedelta(seconds=15))
    DiffgateSuiteOperator(task_id="check", request=request, **options)
"""


@pytest.fixture(scope="module")
def server(serve):
    with serve() as service:
        yield service


@pytest.fixture(scope="module")
def idle(serve):
    with serve("--workers", "0") as service:
        yield service


@pytest.fixture(scope="module")
def relay(idle):
    with HttpRelay(idle.port) as relay:
        yield relay


@pytest.fixture(scope="module")
def postgres():
    with private_postgres() as postgres:
        yield postgres


@pytest.fixture(scope="module")
def airflow(postgres, server, relay, tmp_path_factory):
    home, database_url = tmp_path_factory.mktemp("airflow"), postgres.new_database()
    (home / "dags").mkdir()
    for number, code in enumerate([*examples("airflow.md"), MORE_DAGS]):
        (home / f"dags/example_{number}.py").write_text(code)
    connection = json.loads(examples("airflow.md", "sh")[0].split("'")[3])
    variables = {
        "AIRFLOW_CONN_DIFFGATE_DEFAULT": json.dumps(
            connection | {"host": server.url, "password": TOKEN}
        ),
        "AIRFLOW_CONN_IDLE": f"http://:{TOKEN}@127.0.0.1:{relay.port}",
    }
    cluster = Cluster(home, database_url, variables)
    try:
        cluster.boot()
        yield cluster
    finally:
        cluster.close()
    (home / "database.sql").write_bytes(postgres.dump(database_url))
    written = [*home.glob("**/*.log"), home / "database.sql"]
    assert [file for file in written if TOKEN.encode() in file.read_bytes()] == []


def jobs_of(server, run):
    return jobs(server, f"run_id:{run.id}")


def statuses(server, run):
    return [job["status"] for job in jobs_of(server, run)]


def await_waiting(idle, relay, run, number=0, after=0):
    """Returns once Airflow has asked for the run's job of that number, past `after` requests."""
    (job,) = until(lambda: jobs_of(idle, run)[number:])
    until(lambda: any(call.path == f"/diffs/{job['id']}" for call in relay.requests[after:]))


def test_a_good_load_is_published_and_a_bad_one_is_not_until_mended(airflow, server):
    wednesday = server.root / "docs/samples/orders_wednesday.csv"
    wednesday.write_text(BAD_LOAD)
    good, bad = airflow.run("orders"), airflow.run("orders", day="wednesday")

    assert good.states() == PASSED
    assert good.xcom("return_value", "publish") == "Published 3 new orders"
    assert (good.xcom("counts"), good.xcom("verdict")) == (COUNTS, "pass")
    assert "Pausing task as DEFERRED" in good.log()
    (job,) = jobs_of(server, good)
    links = airflow.call("GET", f"{good.check}/links")["extra_links"]
    assert links == {"Diff report": f"{server.url}/#/diffs/{job['id']}"}

    assert bad.states() == STOPPED
    assert (bad.xcom("counts")["only_in_a_count"], bad.xcom("verdict")) == (12, "fail")
    assert "fail: Removed rows: 12" in bad.log()
    assert airflow.call("GET", f"{bad.check}/links")["extra_links"]["Diff report"]

    shutil.copy(SAMPLES / "orders_tuesday.csv", wednesday)
    bad.clear()
    assert bad.states() == PASSED
    assert [job["verdict"] for job in jobs_of(server, bad)] == ["fail", "pass"]


def test_a_track_stops_a_bad_load(airflow, server):
    shutil.copy(SAMPLES / "orders_monday.csv", server.root / "stock.csv")
    assert airflow.run("stock").states() == PASSED
    (server.root / "stock.csv").write_text(BAD_LOAD)
    assert airflow.run("stock").states() == STOPPED
    assert [run["verdict"] for run in server.call("GET", "/tracks/stock")[1]["runs"]] == [
        "fail",
        "pass",
    ]


def test_a_suite_is_a_task(airflow, server, idle):
    write_exports(server)
    run, timed = airflow.run("exports"), airflow.run("suite_for_ever")
    assert (run.states(), run.xcom("counts")["pass"]) == ({"check": "failed"}, 1)
    assert "fail: customers: " in run.log()
    assert run.xcom("report_url") == f"{server.url}/#/suites/{run.xcom('job_id')}"
    assert timed.states() == {"check": "failed"}
    assert [it["status"] for it in idle.call("GET", "/suites")[1]["items"]] == ["cancelled"]


def test_each_try_submits_once(airflow, server):
    run = airflow.run("retried")
    assert run.states() == {"check": "failed"}
    assert [job["verdict"] for job in jobs_of(server, run)] == ["fail", "fail"]


def test_a_failed_job_fails_the_task(airflow):
    deferred, on_worker = airflow.run("orders", day="never"), airflow.run("on_worker", b="no.csv")
    assert (deferred.states(), on_worker.states()) == (STOPPED, {"check": "failed"})
    assert "source_not_found" in deferred.log() and "source_not_found" in on_worker.log()
    assert "DEFERRED" not in on_worker.log()


def test_a_deferred_job_outlives_a_restart_but_not_a_clear_or_a_kill(airflow, idle, relay):
    run = airflow.run("deferred_for_ever")
    await_waiting(idle, relay, run)
    airflow.restart_triggerer()
    await_waiting(idle, relay, run, after=len(relay.requests))
    assert statuses(idle, run) == ["queued"]

    run.clear()
    await_waiting(idle, relay, run, number=1)
    until(lambda: statuses(idle, run) == ["cancelled", "queued"])

    run.mark_failed()
    until(lambda: statuses(idle, run) == ["cancelled", "cancelled"])


def test_a_kill_on_the_worker_or_a_timeout_cancels_the_job(airflow, idle, relay):
    killed, timed = airflow.run("on_worker_for_ever"), airflow.run("timed")
    await_waiting(idle, relay, killed)
    killed.mark_failed()
    until(lambda: statuses(idle, killed) == ["cancelled"])
    assert timed.states() == {"check": "failed"}
    assert statuses(idle, timed) == ["cancelled"]
    assert "TaskDeferralTimeout" in timed.log()


def test_the_hook_reads_connections_and_the_trigger_holds_only_ids(airflow):
    code = """
from airflow.sdk import Connection
from diffgate.airflow._hook import access
from diffgate.airflow._trigger import JobTrigger

assert JobTrigger("c", "j").serialize()[1] == {"conn_id": "c", "job_id": "j"}
assert Connection(conn_id="c", conn_type="diffgate").get_hook().conn_id == "c"
for fields, url in [
    (dict(uri="https://:t@localhost:8/base"), "https://localhost:8/base"),
    (dict(host="localhost", schema="https", password="t"), "https://localhost"),
    (dict(host="http://localhost/", port=8, password="t"), "http://localhost:8"),
]:
    assert access(Connection(conn_id="c", **fields)) == (url, "t")
access(Connection(conn_id="c", host="localhost"))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], env=airflow.variables, capture_output=True, text=True
    )
    assert "ValueError: The host of connection c: The server's URL must" in done.stderr
