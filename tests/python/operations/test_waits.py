"""No wait lasts for ever: not on a silent link, a standby, a hung store or a full disk."""

import signal
import subprocess
import threading
import uuid

import psycopg
import pytest
from cluster import PAIR, Cluster, lake, submit
from private_postgres import private_postgres
from relays import HttpRelay, Switch
from waiting import until


def through(switch, url, postgres):
    return url.replace(f":{postgres.port}/", f":{switch.port}/")


def test_a_busy_worker_recovers_when_its_links_go_silent(postgres, tmp_path):
    url = postgres.new_database()
    with Switch(postgres.port) as switch, Cluster(tmp_path, url) as cluster:
        api = cluster.api()
        jobs = [submit(api) for _ in range(100)]
        cluster.database_url = through(switch, url, postgres)
        cluster.configure("drain_seconds = 1")
        worker = cluster.worker()
        api.wait(jobs[5])
        switch.silence()
        jobs.append(submit(api))
        until(lambda: not api.call("GET", "/diffs?status=queued&status=running")[1]["items"], 60)
        assert {api.wait(job)["status"] for job in jobs} == {"succeeded"}
        assert "the job database failed" in (worker.home / "log").read_text()

        switch.is_dark = True
        switch.silence()
        assert worker.call("GET", "/readyz")[0] == 503
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(30) == 0


def test_a_spell_on_a_standby_is_soon_over(postgres, tmp_path):
    url = postgres.new_database()
    with (
        Switch(postgres.port) as switch,
        Cluster(tmp_path, through(switch, url, postgres)) as cluster,
    ):
        server = cluster.serve()
        with private_postgres(standby_of=postgres) as standby:
            switch.lead_to(standby.port)
            until(lambda: server.call("POST", "/diffs", PAIR)[0] == 503, 20)
            until(lambda: "recovery" in cluster.logs(), 20)
            assert server.call("GET", "/readyz")[0] == 503
            # The standby stays up, and so would any link to it.
            switch.upstream = ("127.0.0.1", postgres.port)
            until(lambda: server.diff(PAIR).get("changed_count") == 1, 20)


def test_a_hung_result_store_keeps_no_worker_past_the_timeout(cluster, minio):
    go = threading.Event()

    def hang(request, forward):
        go.wait()
        return forward(request)

    with HttpRelay(minio, hang) as store:
        settings = lake(endpoint=f"http://127.0.0.1:{store.port}")
        cluster.configure(settings, results_url=f"s3://lake/{uuid.uuid4()}/")
        server = cluster.serve("--workers=1")
        storing = submit(server, PAIR | {"timeout_seconds": 1})
        counting = submit(server, PAIR | {"store_rows": False})
        assert server.wait(storing, 20)["error"]["code"] == "timeout"
        assert server.wait(counting, 20)["status"] == "succeeded"
        assert any(it.method == "PUT" for it in store.requests)
        go.set()


def test_a_result_that_the_database_always_refuses_fails_its_job(postgres, tmp_path):
    url = postgres.new_database()
    with Cluster(tmp_path, url) as cluster, psycopg.connect(url, autocommit=True) as link:
        server = cluster.serve("--workers=1")
        link.execute("alter table jobs add check (verdict <> 'fail')")
        refused = server.wait(submit(server), 20)["error"]
        assert (refused["code"], "refused the result" in refused["detail"]) == ("internal", True)
        assert server.diff(PAIR | {"b": PAIR["a"]})["outcome"] == "identical"


def test_a_full_disk_is_told_and_a_delete_frees_it(tmp_path):
    # The server gets a small disk that only it sees.
    script = 'mkdir -p "$0" && mount -t tmpfs -o size=8m disk "$0" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / ".data"]
    if subprocess.run([*small_disk, "true"], check=False).returncode:
        pytest.skip("this user may not mount a file system")
    with Cluster(tmp_path, None) as cluster:
        cluster.config.write_text("")
        server = cluster.process("serve")
        server.command[:0] = small_disk
        cluster.enter_context(server)
        rows = [[n, uuid.uuid4().hex * 2 + uuid.uuid4().hex] for n in range(50_000)]
        (tmp_path / "a.csv").write_text("id,v\n" + "".join(f"{n},{v}\n" for n, v in rows))
        job = server.wait(submit(server, {"path_a": "a.csv", "b": PAIR["b"], "limit": 0}))
        assert job["status"] == "succeeded"

        filler = f"/proc/{server.process.pid}/root{tmp_path}/.data/filler"
        with pytest.raises(OSError, match="No space"), open(filler, "wb", buffering=0) as file:
            while file.write(bytes(4096)):
                pass
        status, problem = server.call("GET", "/readyz")
        assert (status, "disk" in problem["detail"]) == (503, True)

        assert server.call("DELETE", f"/diffs/{job['id']}")[0] == 204
        until(lambda: server.call("GET", "/readyz")[0] == 200, 20)
        assert server.diff(PAIR)["changed_count"] == 1
