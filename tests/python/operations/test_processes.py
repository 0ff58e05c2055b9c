"""Several processes on one queue."""

import json
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

from cluster import BINARY, PAIR, lake, submit, until_running
from prometheus_client.parser import text_string_to_metric_families
from service import free_port
from waiting import until


def test_processes_that_start_together_share_one_queue(cluster):
    processes = [cluster.process("serve", "--workers=0") for _ in range(2)]
    processes += [cluster.process("worker") for _ in range(3)]
    with ThreadPoolExecutor(8) as pool:
        apis = list(pool.map(cluster.enter_context, processes))[:2]
        same = [apis[n % 2] for n in range(8)]
        jobs = pool.map(lambda api: api.call("POST", "/diffs", PAIR, Idempotency_Key="k")[1], same)
        [job] = {job["id"] for job in jobs}
    assert apis[0].call("GET", f"/diffs/{job}", Prefer="wait=30")[1]["status"] == "succeeded"
    rows = apis[1].call("GET", f"/diffs/{job}/rows?kind=changed")[1]
    assert rows["items"][0]["b"] == {"id": 2, "v": "c"}
    assert processes[2].call("GET", "/diffs")[0] == 404


def test_lists_filter_alike(cluster):
    api = cluster.serve()
    labels = [{"dag": "a", "odd": "\0"}, {"dag": "a"}, {"dag": "b"}]
    ids = [api.wait(submit(api, PAIR | {"labels": it}))["id"] for it in labels]

    def listed(query):
        return [ids.index(job["id"]) for job in api.call("GET", f"/diffs?{query}")[1]["items"]]

    assert listed("label=dag:a&status=succeeded&verdict=fail") == [1, 0]
    assert listed("label=dag:a&label=odd:%00") == [0]
    assert listed(f"label=dag:a&cursor={ids[1]}") == [0]
    assert listed(f"id={ids[0]}&id={ids[2]}&created_after=2001-01-01") == [2, 0]
    assert listed("created_after=9999-01-01") == []
    assert listed("created_after=-262143-01-01") == [2, 1, 0]


def test_a_tracks_jobs_run_in_order_across_workers(cluster):
    api, _, _ = cluster.api(), cluster.worker(), cluster.worker()
    sources = [{"columns": ["n"], "rows": [[n]] * n} for n in range(1, 13)]
    jobs = [submit(api, {"source": it}, "/tracks/t/runs") for it in sources]
    results = [api.wait(job)["result"] for job in jobs]
    assert [it["row_count_a"] for it in results] == [None, *range(1, 12)]
    assert len(api.call("GET", "/tracks/t")[1]["runs"]) == 9
    assert api.call("POST", "/tracks/t/runs/12/accept")[1]["accepted"]
    assert api.call("GET", "/tracks")[1]["items"][0]["runs"][0]["run"] == 12
    assert api.call("DELETE", "/tracks/t")[0] == 204


def test_a_cancel_frees_a_worker_in_another_process(cluster, held):
    # With such a lease, no heartbeat can be what tells the worker.
    cluster.configure("lease_seconds = 100000\n" + held.config)
    api, _ = cluster.api(), cluster.worker("--workers=1")
    stuck, next_one = submit(api, held.request), submit(api)
    until_running(api, stuck)
    assert api.call("POST", f"/diffs/{stuck['id']}/cancel")[1]["status"] == "cancelled"
    assert api.wait(next_one, 30)["status"] == "succeeded"


def test_a_stalled_worker_that_wakes_cannot_publish(cluster, held):
    cluster.configure("lease_seconds = 2\n" + held.config)
    api, stalled = cluster.api(), cluster.worker()
    job = submit(api, held.request)
    until_running(api, job)
    while True:
        stalled.process.send_signal(signal.SIGSTOP)
        if cluster.database_url or is_writable(cluster):
            break
        stalled.process.send_signal(signal.SIGCONT)
    cluster.configure("lease_seconds = 2\n" + lake())
    cluster.worker()
    ended = api.wait(job, 60)
    assert ended["attempts"] == 2

    held.go.set()
    stalled.process.send_signal(signal.SIGCONT)
    stalled.process.terminate()
    assert stalled.process.wait() == 0
    assert api.call("GET", f"/diffs/{job['id']}")[1] == ended
    assert cluster.logs().count(" failed job=") == 1


def is_writable(cluster):
    """A process that is paused while it writes holds all of a SQLite database."""
    try:
        sqlite3.connect(cluster.root / ".data/jobs.sqlite", 1).executescript("begin immediate; end")
    except sqlite3.OperationalError:
        return False
    return True


def test_sigterm_stops_claims_and_finishes_what_runs(cluster, held):
    cluster.configure("drain_seconds = 600\n" + held.config)
    api, worker = cluster.api(), cluster.worker()
    running = submit(api, held.request)
    until_running(api, running)
    worker.process.terminate()
    until(lambda: worker.call("GET", "/readyz")[0] == 503)
    late = submit(api)
    held.go.set()
    assert worker.process.wait() == 0
    assert api.wait(running)["attempts"] == 1
    assert api.call("GET", f"/diffs/{late['id']}")[1]["attempts"] == 0


def test_a_job_that_outlasts_the_drain_is_handed_back(cluster, held):
    cluster.configure("drain_seconds = 1\nmax_attempts = 1\n" + held.config)
    api, worker = cluster.api(), cluster.worker()
    job = submit(api, held.request)
    until_running(api, job)
    worker.process.terminate()
    assert worker.process.wait() == 0
    assert api.call("GET", f"/diffs/{job['id']}")[1]["status"] == "queued"


def test_a_full_queue_says_when_to_come_back(cluster):
    cluster.configure("max_queued = 1\n")
    api = cluster.api()
    submit(api)
    status, problem = api.call("POST", "/diffs", PAIR)
    assert (status, problem["code"], problem["retryable"]) == (429, "queue_full", True)
    assert int(api.last_headers["Retry-After"]) > 0


def test_metrics_and_logs_tell_of_a_job(cluster):
    def metrics(service):
        families = text_string_to_metric_families(service.call("GET", "/metrics")[1].decode())
        return {(it.name, *it.labels.values()): it.value for of in families for it in of.samples}

    cluster.configure('log_format = "json"\n')
    api = cluster.api()
    job = api.call("POST", "/diffs", PAIR, X_Request_Id="dag-7")[1]
    assert api.last_headers["X-Request-Id"] == "dag-7"
    waiting = metrics(api)
    assert waiting[("diffgate_jobs_queued",)] == 1
    assert waiting[("diffgate_oldest_queued_seconds",)] >= 0
    assert waiting["diffgate_http_request_seconds_count", "POST", "/diffs", "202"] == 1

    worker = cluster.worker()
    until(lambda: "succeeded" in cluster.logs())
    done = metrics(worker)
    [ended] = [key for key in done if key[0] == "diffgate_jobs_ended_total"]
    assert ({"succeeded", "fail"} <= set(ended), done[ended]) == (True, 1)
    assert (done[("diffgate_rows_compared_total",)], done[("diffgate_jobs_queued",)]) == (4, 0)
    assert done[("diffgate_job_running_seconds_count",)] == 1
    assert done[("diffgate_spilled_bytes_total",)] == 0

    lines = {it["message"]: it for it in map(json.loads, cluster.logs().splitlines())}
    assert (lines["queued"]["job"], lines["queued"]["span"]["request_id"]) == (job["id"], "dag-7")
    assert lines["started"]["span"]["job"] == lines["succeeded"]["job"] == job["id"]


def test_check_tries_all_that_is_configured(cluster, minio):
    def check():
        command = [BINARY, "check", "--config", cluster.config]
        done = subprocess.run(command, cwd=cluster.root, capture_output=True, text=True)
        assert "hunter2" not in done.stdout + done.stderr
        return done.returncode, done.stdout + done.stderr

    cluster.configure(lake())
    status, output = check()
    assert (status, "FAILED" in output) == (0, False)
    assert "ok      job database" in output

    closed = f'[connections.dw]\nkind = "postgres"\nurl = "postgres://u:hunter2@127.0.0.1:{free_port()}/d"'
    cluster.configure(lake().replace("${TEST_S3_SECRET}", "hunter2") + closed)
    status, output = check()
    failed = [line.split(":")[0] for line in output.splitlines() if line.startswith("FAILED")]
    assert (status, failed) == (1, ["FAILED  store lake", "FAILED  connection dw"])

    cluster.configure('[keys.k]\ntoken = "hunter2"\nsources = ["lak"]')
    status, output = check()
    assert status == 2
    assert '"lak" is no store' in output

    if cluster.database_url:
        cluster.database_url += "_gone"
        cluster.configure()
        assert '_gone" does not exist\n' in check()[1]
