"""Both clients, against the server and through a relay that fails."""

import asyncio
import contextlib
import json
import pickle
import time
import traceback
from datetime import date
from decimal import Decimal

import diffgate
import pyarrow.parquet
import pytest
from relays import HttpRelay
from service import free_port
from support import COUNTS, ORDERS, TOKEN, jobs


class Blocking:
    """Drives an `AsyncClient`, so that each test covers both clients."""

    def __init__(self, loop, client):
        self.loop, self.client = loop, client

    def __getattr__(self, name):
        return lambda *a, **k: self.loop.run_until_complete(getattr(self.client, name)(*a, **k))

    def rows(self, *args, **options):
        async def collect():
            return [row async for row in self.client.rows(*args, **options)]

        return self.loop.run_until_complete(collect())


@pytest.fixture(params=["sync", "async"])
def connect(request):
    with contextlib.closing(asyncio.new_event_loop()) as loop, contextlib.ExitStack() as stack:

        def connect(server, intercept=None, token=TOKEN, **options):
            url = server if isinstance(server, str) else server.url
            if intercept:
                relay = stack.enter_context(HttpRelay(server.port, intercept))
                url = f"http://127.0.0.1:{relay.port}"
            if request.param == "sync":
                return stack.enter_context(diffgate.Client(url, token, **options))
            client = Blocking(loop, diffgate.AsyncClient(url, token, **options))
            stack.callback(client.aclose)
            return client

        yield connect


def added(count, **options):
    rows = [[number] for number in range(count)]
    a, b = {"columns": ["id"], "rows": [[-1]]}, {"columns": ["id"], "rows": [[-1], *rows]}
    return {"a": a, "b": b, "on": ["id"], **options}


def test_a_failed_gate_says_why(connect, server):
    client = connect(server)
    job = client.wait(client.submit(ORDERS).id)
    assert (job.status, job.verdict, job.counts) == ("succeeded", "fail", COUNTS)
    with pytest.raises(diffgate.GateFailed) as raised:
        job.raise_for_verdict()
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.job == job
    assert "  fail: Removed rows: 1, where none are allowed.\n" in str(error)
    assert str(error).endswith(f"See {server.url}/#/diffs/{job.id}")


def test_a_failed_gate_names_the_cause(connect, server):
    client = connect(server)
    a, b = ([[n, n * scale] for n in range(1, 50)] for scale in (1, 100))
    sides = {
        "a": {"columns": ["id", "total"], "rows": a},
        "b": {"columns": ["id", "total"], "rows": b},
    }
    job = client.wait(client.submit({**sides, "on": ["id"]}))
    with pytest.raises(diffgate.GateFailed) as raised:
        job.raise_for_verdict()
    assert f"  total: {job.data['result']['columns'][0]['cause']['detail']}\n" in str(raised.value)


@pytest.mark.parametrize(
    "level, verdict", [({"fail": {"different": 6}}, "pass"), ({"warn": {"different": 0}}, "warn")]
)
def test_pass_and_warn_raise_nothing(connect, server, level, verdict):
    client = connect(server)
    job = client.wait(client.submit({**ORDERS, "gate": level}))
    job.raise_for_verdict()
    assert job.verdict == verdict


def test_a_failed_job_is_a_failure(connect, server):
    client = connect(server)
    job = client.wait(client.submit({**ORDERS, "path_b": "missing.csv"}))
    with pytest.raises(diffgate.JobFailed, match="source_not_found: .*missing.csv"):
        job.raise_for_verdict()
    with pytest.raises(diffgate.ApiError, match="409 result_not_ready"):
        client.arrow(job, "changed")


def test_a_timeout_leaves_the_job_and_a_cancel_ends_it(connect, idle):
    client = connect(idle)
    job = client.submit(ORDERS)
    with pytest.raises(TimeoutError, match="still queued"):
        client.wait(job, timeout=0.2)
    with pytest.raises(diffgate.JobFailed, match="queued"):
        client.get(job).raise_for_verdict()
    client.cancel(job)
    with pytest.raises(diffgate.JobFailed, match="cancelled"):
        client.wait(job).raise_for_verdict()


def test_a_refusal_is_not_retried(connect, server):
    seen = []
    client = connect(server, lambda request, forward: seen.append(request) or forward(request))
    with pytest.raises(diffgate.ApiError, match="Did you mean `tolerance`") as raised:
        client.submit({**ORDERS, "tolerence": 1})
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.code, len(seen)) == (422, "invalid_request", 1)
    assert error.problem["errors"][0]["pointer"] == "/tolerence"


def test_a_key_names_one_job(connect, server):
    client = connect(server)
    first, second = (client.submit(ORDERS, idempotency_key="größe").id for _ in range(2))
    assert first == second != client.submit(ORDERS).id


def test_a_lost_answer_queues_no_second_job(connect, server):
    keys = []

    def lose_the_first(request, forward):
        answer = forward(request)
        keys.append(request.headers["idempotency-key"])
        if len(keys) == 1:
            raise ConnectionResetError
        return answer

    job = connect(server, lose_the_first).submit(ORDERS)
    assert keys == [keys[0]] * 2
    assert [stored["id"] for stored in jobs(server)] == [job.id]


def test_retry_after_is_honoured(connect, server):
    times, faults = [], [(503, b"down"), (429, b"busy", {"Retry-After": "1"})]

    def refuse_twice(request, forward):
        times.append(time.monotonic())
        return faults.pop() if faults else forward(request)

    connect(server, refuse_twice).submit(ORDERS)
    assert len(times) == 3 and times[1] - times[0] >= 1


@pytest.mark.parametrize("later", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_pause_past_the_budget_is_not_taken(connect, server, later):
    client = connect(server, lambda *_: (503, b"<html>", {"Retry-After": later}))
    with pytest.raises(diffgate.ApiError, match="503 Service Unavailable") as raised:
        client.submit(ORDERS)
    assert raised.value.code is None


def test_retries_end(connect):
    with pytest.raises(diffgate.DiffgateError, match="No answer to POST .*ConnectError"):
        connect(f"http://127.0.0.1:{free_port()}", retry_seconds=0.3).submit(ORDERS)


def test_a_login_page_is_no_job(connect, server):
    with pytest.raises(diffgate.DiffgateError, match="not diffgate's"):
        connect(server, lambda *_: (200, b"<html>")).submit(ORDERS)


def test_all_rows_are_read(connect, server):
    client = connect(server)
    job = client.wait(client.submit(added(2500, limit=0)))
    assert [row["b"]["id"] for row in client.rows(job, "only_in_b")] == list(range(2500))
    assert client.arrow(job, "only_in_b")["id"].cast("int64").to_pylist() == list(range(2500))
    assert client.arrow(job, "only_in_a").shape == (0, 1)


def test_arrow_keeps_types(connect, server):
    table = pyarrow.table({"id": [2**60], "total": [Decimal("1.10")], "day": [date(2026, 1, 2)]})
    pyarrow.parquet.write_table(table[:0], server.root / "a.parquet")
    pyarrow.parquet.write_table(table, server.root / "b.parquet")
    client = connect(server)
    job = client.wait(client.submit({"path_a": "a.parquet", "path_b": "b.parquet"}))
    assert client.arrow(job, "only_in_b").to_pylist() == table.to_pylist()


def test_rows_of_one_column(connect, server):
    client = connect(server)
    job = client.wait(client.submit(ORDERS))
    assert [row["key"] for row in client.rows(job, "changed", column="total")] == [{"id": "9"}]


def test_an_empty_page_is_not_the_end(connect, server):
    def empty_the_first(request, forward):
        status, body = forward(request)
        first = "/rows" in request.path and "cursor" not in request.path
        return status, json.loads(body) | {"items": []} if first else body

    client = connect(server, empty_the_first)
    job = client.wait(client.submit(added(1001, limit=0)))
    assert [row["b"]["id"] for row in client.rows(job, "only_in_b")] == [1000]


@pytest.mark.parametrize("method", ["rows", "arrow"])
def test_cut_rows_do_not_pass_for_all(connect, server, method):
    client = connect(server)
    job, read = client.wait(client.submit(added(5, limit=2))), getattr(client, method)
    with pytest.raises(diffgate.RowsTruncated, match="stored 2 of 5"):
        list(read(job, "only_in_b"))
    kept = read(job, "only_in_b", partial=True)
    assert len(kept if method == "arrow" else list(kept)) == 2


def test_a_broken_download_starts_again(connect, server):
    cuts = [100]

    def cut_once(request, forward):
        status, body = forward(request)
        if "/export" in request.path and cuts:
            return status, body[: cuts.pop()], {"Content-Length": len(body)}
        return status, body

    client = connect(server, cut_once)
    assert len(client.arrow(client.wait(client.submit(ORDERS)), "only_in_b")) == 3
    assert not cuts


def test_a_later_server_is_tolerated_but_never_passes_by_default(connect, server):
    def add_news(request, forward):
        status, body = forward(request)
        return status, json.loads(body) | {"status": "archived", "verdict": "maybe", "new": 1}

    client = connect(server, add_news)
    job = client.wait(client.submit(ORDERS))
    assert job.data["new"] == 1
    with pytest.raises(diffgate.GateFailed, match="maybe"):
        job.raise_for_verdict()


def test_a_token_shows_nowhere(connect, server):
    wrong = f"wrong-{TOKEN}"
    shown = [
        repr(diffgate.Client(server.url, TOKEN)),
        repr(diffgate.AsyncClient(server.url, TOKEN)),
    ]
    shown.append(repr(vars(connect(server, token=f"{TOKEN}\n").submit(ORDERS))))
    for url, token, message in [
        (server.url, wrong, "401 unauthorized"),
        (server.url, f"{TOKEN}\nx", "printable"),
        (f"http://me:{TOKEN}@{server.address}", None, "no credentials"),
        (TOKEN, None, "must look like"),
    ]:
        with pytest.raises((ValueError, diffgate.ApiError), match=message) as raised:
            connect(url, token=token).submit(ORDERS)
        shown += [repr(raised.value), *traceback.format_exception(raised.value)]
    assert TOKEN not in "".join(shown)


def test_a_failed_gate_leads_to_its_fix(server, connect):
    def side(edit):
        rows = [[n, "gov" if n % 5 == 0 else "smb", edit(n)] for n in range(200)]
        return {"columns": ["id", "segment", "total"], "rows": rows}

    client = connect(server)
    request = {"a": side(lambda n: 0), "b": side(lambda n: n * (n % 5 == 0))}
    job = client.wait(client.submit(request | {"on": "auto", "segment_by": ["segment"]}))
    with pytest.raises(diffgate.GateFailed) as failure:
        job.raise_for_verdict()
    assert str(failure.value).splitlines()[2:4] == [
        "  All 39 changed rows have segment = gov, which is 20% of the table.",
        '  In {"segment": "gov"}: 0 removed, 0 added, 39 changed.',
    ]
    assert [client.find(job, key)["state"] for key in (5, 6)] == ["changed", "unchanged_or_absent"]
    assert client.repair(job, "b")["_op"].to_pylist() == ["update"] * 39
    assert 'give "on": ["id"]' in client.wait(client.submit(request)).findings[-1]
