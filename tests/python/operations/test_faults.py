"""Under each fault, no accepted job is lost, none is published twice, and no count is wrong."""

import contextlib
import json
import random
import signal
import threading
import time
import uuid
from collections import Counter, defaultdict

import pytest
from cluster import Cluster, lake, submit
from relays import Cutter, HttpRelay
from waiting import until

ROWS = 400
SETTINGS = "lease_seconds = 2\nmax_attempts = 20\n"


class Load:
    """Jobs whose counts differ, of which each tenth is a track's run. Each calls a webhook."""

    def __init__(self, cluster, receiver, settings=SETTINGS, **more):
        self.cluster, self.receiver, self.jobs = cluster, receiver, []
        hook = f'[webhooks.h]\nurl = "http://127.0.0.1:{receiver.port}"\nsecret = "c2VjcmV0"\n'
        cluster.configure(settings + hook, **more)
        for name, shift in [("a", 0), ("b", 1)]:
            lines = (f"{n},{n + shift * (n % 7 == 0)}\n" for n in range(ROWS))
            (cluster.root / f"{name}.csv").write_text("id,v\n" + "".join(lines))
        self.api = cluster.api()

    def add(self):
        """Tries until the job is accepted, as a client does."""
        n = len(self.jobs)
        b = {"path": "b.csv", "filter": [{"column": "id", "op": ">=", "value": n}]}
        route, sides = "/diffs", {"path_a": "a.csv", "b": b}
        if n % 10 == 0:
            route, sides = "/tracks/t/runs", {"source": b, "keep": 100}
        body = sides | {"on": ["id"], "notify": ["h"]}

        def accepted():
            status, job = self.api.call("POST", route, body, Idempotency_Key=str(n))
            assert status in (200, 202, 503), job
            return status != 503 and job

        self.jobs.append(until(accepted))

    def check(self):
        """Returns the jobs."""
        until(
            lambda: (
                self.api.call("GET", "/diffs?status=queued&status=running")[1].get("items") == []
            )
        )
        jobs = self.api.call("GET", "/diffs?page_size=1000")[1]["items"][::-1]
        assert [job["id"] for job in jobs] == [job["id"] for job in self.jobs]
        for n, job in enumerate(jobs):
            assert job["status"] == "succeeded", job
            removed, changed = range(n), [it for it in range(n, ROWS) if it % 7 == 0]
            if job["track"]:
                assert job["run"] == n // 10 + 1
                removed, changed = range(max(n - 10, 0), n), []
            result = self.api.call("GET", f"/diffs/{job['id']}/result")[1]
            assert [int(row[0]) for row in result["only_in_a"]["rows"]] == list(removed)
            counts = [result["only_in_a_count"], result["changed_count"], result["row_count_b"]]
            assert counts == ([len(removed), len(changed), ROWS - n] if n else [None, None, ROWS])

        # A message is made by the transaction that publishes, so a second would have another id.
        def messages():
            ids = defaultdict(set)
            for call in list(self.receiver.requests):
                ids[json.loads(call.body)["data"]["id"]].add(call.headers["webhook-id"])
            return len(ids) == len(jobs) and ids

        assert Counter(map(len, until(messages).values())) == {1: len(jobs)}
        return jobs


@pytest.fixture
def receiver():
    with HttpRelay(0, lambda *_: (200, b"")) as relay:
        yield relay


def test_workers_are_killed_and_paused_at_random(cluster, receiver):
    load, dice = Load(cluster, receiver), random.Random(7)
    for _ in range(200):
        load.add()
    workers, paused = [cluster.worker("--workers=2") for _ in range(3)], []
    # The faults keep pace with the jobs, however quick the machine.
    for done in range(10, 200, 15):
        query = "/diffs?status=succeeded&page_size=1000"
        until(lambda: len(load.api.call("GET", query)[1]["items"]) >= done)  # noqa: B023
        victim = workers.pop(dice.randrange(len(workers)))
        if dice.random() < 0.5:
            victim.process.kill()
            workers.append(cluster.worker("--workers=2"))
            continue
        victim.process.send_signal(signal.SIGSTOP)
        paused.append(victim)
        # The fault itself: some pauses outlast the lease.
        time.sleep(dice.uniform(0, 4))
        victim.process.send_signal(signal.SIGCONT)
        workers.append(victim)
    jobs = load.check()
    assert paused
    assert max(job["attempts"] for job in jobs) > 1, "no fault met a job"

    published = {f"{job['id']}/{job['attempts']}" for job in jobs}
    results = cluster.root / "results"

    def has_no_orphans():
        # A new process starts with a sweep.
        cluster.api()
        return {"/".join(it.parts[-3:-1]) for it in results.rglob("*.parquet")} <= published

    until(has_no_orphans, 20)


def test_postgres_crashes_and_comes_back(postgres, receiver, tmp_path):
    with Cluster(tmp_path, postgres.new_database()) as cluster:
        load = Load(cluster, receiver)
        cluster.worker(), cluster.worker()
        for _ in range(2):
            for _ in range(30):
                load.add()
            postgres.crash()
            try:
                assert load.api.call("GET", "/readyz")[0] == 503
                assert load.api.call("GET", "/healthz")[0] == 200
                assert b"diffgate_database_up 0" in load.api.call("GET", "/metrics")[1]
                problem = load.api.call("GET", "/diffs")[1]
                assert (problem["code"], problem["retryable"]) == ("unavailable", True)
            finally:
                postgres.start()
        load.add()
        load.check()
        assert load.api.call("GET", "/readyz")[0] == 200


def test_the_object_store_is_cut_off_and_comes_back(cluster, receiver, minio):
    with Cutter(minio, 1 << 60) as link:
        settings = SETTINGS + lake(endpoint=f"http://127.0.0.1:{link.port}")
        load = Load(cluster, receiver, settings, results_url=f"s3://lake/{uuid.uuid4()}/")
        for _ in range(30):
            load.add()
        link.budget = 3000
        cluster.worker(), cluster.worker()
        until(lambda: 'code="unavailable"' in cluster.logs())
        assert "result store" in load.api.call("GET", "/readyz")[1]["detail"]
        link.budget = 1 << 60
        assert max(job["attempts"] for job in load.check()) > 1


def test_jobs_that_always_kill_their_worker_take_no_other_with_them(cluster, receiver, minio):
    workers, may_go_on = [], threading.Event()

    def answer(request, forward):
        if "poison" in request.path:
            # The healthy job is running beside it, unless the worker keeps them apart.
            with contextlib.suppress(TimeoutError):
                until(lambda: load.api.call("GET", route)[1]["status"] == "running", 1)
            workers[-1].process.kill()
        elif load.api.call("GET", route)[1]["attempts"] < 3:
            may_go_on.wait()
        return forward(request)

    def errors():
        jobs = [load.api.call("GET", f"/diffs/{it['id']}")[1] for it in submitted]
        return [(it["error"]["code"], it["attempts"]) for it in jobs if it["error"]]

    def have_all_ended():
        if not workers or workers[-1].process.poll() is not None:
            workers.append(cluster.process("worker"))
            cluster.callback(workers[-1].__exit__)
            workers[-1].start()
        return len(errors()) == 3

    with HttpRelay(minio, answer) as store:
        settings = "lease_seconds = 2\n" + lake(endpoint=f"http://127.0.0.1:{store.port}")
        load = Load(cluster, receiver, settings)
        names = ["poison-1", "bystander", "poison-2"]
        requests = [{"path_a": f"s3://lake/{it}.csv", "path_b": "b.csv"} for it in names]
        submitted = [submit(load.api, request) for request in requests]
        route = f"/diffs/{submitted[1]['id']}"
        for _ in range(15):
            load.add()
        until(have_all_ended, 90)
        may_go_on.set()
    # The bystander has come to its own end.
    assert errors() == [("worker_lost", 3), ("source_not_found", 3), ("worker_lost", 3)]
    for job in submitted:
        load.api.call("DELETE", f"/diffs/{job['id']}")
    cluster.worker()
    load.check()
