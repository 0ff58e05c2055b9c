"""Suites in a queue that processes share."""

import random
import subprocess

from cluster import PAIR, holding, lake, submit
from relays import HttpRelay
from standardwebhooks import Webhook
from test_webhooks import SECRET, hook
from waiting import until

FOLDERS = {"a": {"path": "a"}, "b": {"path": "b"}}


def write_tables(cluster, count):
    """Every tenth differs."""
    for side in "ab":
        (cluster.root / side).mkdir()
        for n in range(count):
            (cluster.root / side / f"t{n:03}.csv").write_text(
                f"id,v\n1,{'' if n % 10 else side}\n2,x\n"
            )


def get(api, suite):
    return api.call("GET", f"/suites/{suite['id']}")[1]


def jobs_of(api, suite):
    return api.call("GET", f"/diffs?label=suite:{suite['id']}&page_size=1000")[1]["items"]


def test_each_table_is_published_once_however_often_its_workers_die(cluster):
    write_tables(cluster, 120)
    with HttpRelay(0, lambda *_: (204, b"")) as receiver:
        cluster.configure("lease_seconds = 1\nmax_attempts = 100\n" + hook(receiver))
        api = cluster.api()
        suite = submit(api, FOLDERS | {"notify": ["alerts"]}, "/suites")
        assert (suite["status"], suite["summary"], api.tables(suite)) == ("queued", None, [])
        for compared in [0, *sorted(random.Random(7).sample(range(1, 100), 5))]:
            worker = cluster.worker()
            until(lambda least=compared: get(api, suite)["counts"]["pass"] >= least)
            worker.process.kill()
        cluster.worker(), cluster.worker()
        suite = api.wait(suite, route="/suites")
        until(lambda: receiver.requests and b"webhooks_pending 0" in api.call("GET", "/metrics")[1])

    assert (suite["verdict"], suite["summary"]) == ("fail", "108 match, 12 differ")
    tables, jobs = api.tables(suite, page_size=50), jobs_of(api, suite)
    assert [it["name"] for it in tables[:12]] == [f"t{n:03}" for n in range(0, 120, 10)]
    assert sorted(it["job_id"] for it in tables) == sorted(it["id"] for it in jobs)
    assert {(it["status"], it["expires_at"]) for it in jobs} == {("succeeded", suite["expires_at"])}
    (told,) = {it.headers["webhook-id"]: it for it in receiver.requests}.values()
    event = Webhook(SECRET).verify(told.body, told.headers)
    assert (event["type"], [event["data"]]) == (
        "suite.succeeded",
        api.call("GET", "/suites")[1]["items"],
    )


def test_a_worker_that_dies_while_it_lists_is_replaced(cluster, held):
    cluster.configure("lease_seconds = 1\n" + held.config)
    api, doomed = cluster.api(), cluster.worker()
    suite = submit(
        api, {"a": {"path": "s3://lake/none/"}, "b": {"path": "s3://lake/none/"}}, "/suites"
    )
    until(lambda: held.requests)
    doomed.process.kill()
    cluster.configure(lake())
    cluster.worker()
    assert api.wait(suite, 60, "/suites")["error"]["code"] == "source_not_found"


def test_another_job_does_not_wait_for_a_suite(cluster):
    write_tables(cluster, 100)
    api = cluster.api()
    suite, lister = submit(api, FOLDERS, "/suites"), cluster.worker("--workers=1")
    until(lambda: get(api, suite)["summary"])
    lister.process.terminate()
    lister.process.wait()
    before, job = 100 - get(api, suite)["counts"]["pending"], submit(api, PAIR)
    cluster.worker("--workers=1")
    job, _ = api.wait(job), api.wait(suite, route="/suites")
    assert (
        sum(it["started_at"][:23] < job["started_at"][:23] for it in jobs_of(api, suite))
        <= before + 2
    )


def test_a_cancel_stops_its_jobs_and_a_delete_takes_them_along(cluster):
    write_tables(cluster, 200)
    api = cluster.api()
    suite, worker = submit(api, FOLDERS, "/suites"), cluster.worker("--workers=1")
    until(lambda: get(api, suite)["counts"]["fail"])
    worker.process.terminate()
    worker.process.wait()
    waiting = [it for it in api.tables(suite) if it["state"] == "pending" and it["job_id"]]
    api.call("DELETE", f"/diffs/{waiting[0]['job_id']}")
    assert get(api, suite)["counts"]["error"] == 1
    assert b"diffgate_suites_open 1" in api.call("GET", "/metrics")[1]

    suite = api.call("POST", f"/suites/{suite['id']}/cancel")[1]
    counts, tables = suite["counts"], api.tables(suite)
    assert (suite["status"], suite["verdict"], counts["pending"], sum(counts.values())) == (
        "cancelled",
        None,
        0,
        200,
    )
    assert sum(it["state"] == "error" for it in tables) == counts["error"]
    assert {it["status"] for it in jobs_of(api, suite)} == {"succeeded", "cancelled"}
    assert (
        b'diffgate_suites_ended_total{status="cancelled",verdict=""} 1'
        in api.call("GET", "/metrics")[1]
    )

    assert list((cluster.root / "results").rglob("*.parquet"))
    assert api.call("DELETE", f"/suites/{suite['id']}")[0] == 204
    assert (get(api, suite)["code"], jobs_of(api, suite)) == ("not_found", [])
    assert list((cluster.root / "results").rglob("*.parquet")) == []


def test_keys_and_idempotency_hold_for_a_suite_and_its_jobs(cluster, tmp_path_factory):
    write_tables(cluster, 1)
    keys = {"own": '["local"]', "peer": '["local"]', "far": '["drop"]'}
    config = "".join(
        f'[keys.{name}]\ntoken = "{name}"\nsources = {it}\n' for name, it in keys.items()
    )
    cluster.configure(
        f'[stores.drop]\nurl = "{tmp_path_factory.mktemp("drop").as_uri()}"\n{config}'
    )
    server = cluster.serve()
    own, peer, far = (holding(server, name) for name in keys)
    first, again = (
        own.call("POST", "/suites", FOLDERS, Idempotency_Key="k", Prefer="wait=30")[1] for _ in "12"
    )
    assert (first, first["verdict"]) == (again, "fail")
    route, job = f"/suites/{first['id']}", f"/diffs/{own.tables(first)[0]['job_id']}"
    routes = [route, f"{route}/tables", f"{route}/report", job]
    assert [[key.call("GET", it)[0] for it in routes] for key in (peer, far)] == [
        [200] * 4,
        [404] * 4,
    ]
    assert far.call("GET", "/suites")[1]["items"] == []
    assert far.suite(FOLDERS)["code"] == "source_not_allowed"
    assert [peer.call("DELETE", it)[0] for it in (route, job)] == [403, 403]


def test_a_folder_in_a_store(cluster, minio):
    write_tables(cluster, 2)
    for name in ["t000.csv", "t001/part-0.csv"]:
        upload = ["s3_put", f"lake/suite/{name}", "--upload-file", cluster.root / "a/t001.csv"]
        subprocess.run(["bash", "-c", '"$@"', "bash", *upload], check=True)
    cluster.configure(lake())
    suite = cluster.serve().suite(FOLDERS | {"b": {"path": "s3://lake/suite"}})
    assert {name: it["state"] for name, it in suite["tables"].items()} == {
        "t000": "fail",
        "t001": "pass",
    }
