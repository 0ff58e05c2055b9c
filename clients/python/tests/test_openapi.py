"""The client makes only calls, and reads only fields, that the OpenAPI document describes."""

import inspect
import io
import json
import os
import re
import subprocess
from typing import get_args
from urllib.parse import parse_qsl, urlsplit

import diffgate
import jsonschema
import pyarrow.parquet
import pytest
from diffgate._api import Kind
from diffgate._job import COUNTS
from relays import HttpRelay
from support import ORDERS, REPOSITORY, SAMPLES, TOKEN, write_exports

DOCUMENT = json.loads((REPOSITORY / "openapi/openapi.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
HTTP_HEADERS = {"host", "authorization", "content-type", "content-length", "accept-encoding"}


def validate(value, schema):
    jsonschema.validate(value, {**schema, "components": DOCUMENT["components"]})


def check(request, status, body):
    """Returns the operation that the call matches."""
    url = urlsplit(request.path)
    (path,) = (p for p in DOCUMENT["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", p), url.path))
    operation = DOCUMENT["paths"][path][request.method.lower()]
    known = {
        (p["in"], p["name"].lower()): p
        for p in operation.get("parameters", [])
        if p["in"] != "path"
    }
    sent = {("query", name): value for name, value in parse_qsl(url.query)}
    sent |= {("header", k): v for k, v in request.headers.items() if k not in HTTP_HEADERS}
    assert {place for place in known if known[place].get("required")} <= set(sent) <= set(known)
    for place, value in sent.items():
        typed = {
            "page_size": int,
            **dict.fromkeys(["key", "label", "status"], lambda it: [it]),
        }.get(place[1], str)
        validate(typed(value), known[place]["schema"])
    if request.body and path != "/uploads":
        schema = operation["requestBody"]["content"][request.headers["content-type"]]["schema"]
        validate(json.loads(request.body), schema)
    if content := operation["responses"][str(status)].get("content", {}).get("application/json"):
        validate(json.loads(body), content["schema"])
    return f"{request.method} {path}"


def test_every_call_is_described(server):
    calls = []

    def record(request, forward):
        calls.append((request, *forward(request)))
        return calls[-1][1:]

    many = {"columns": ["id"], "rows": [[number] for number in range(1001)]}
    with (
        HttpRelay(server.port, record) as relay,
        diffgate.Client(f"http://127.0.0.1:{relay.port}", TOKEN) as client,
    ):
        job = client.wait(client.submit(ORDERS))
        client.cancel(client.get(job))
        client.report(job)
        suite = client.wait(client.submit_suite(write_exports(server)))
        client.report(client.cancel(suite))
        client.find(job, 2)
        client.repair(job, "b")
        list(client.rows(job, "changed", column="status"))
        for kind in get_args(Kind):
            client.arrow(job, kind)
        client.submit({"source": {"columns": ["id"], "rows": [[-1]]}}, track="a:b")
        list(
            client.rows(
                client.wait(client.submit({"source": many, "limit": 0}, track="a:b")), "only_in_b"
            )
        )
        client.result(client.diff(SAMPLES / "orders_monday.csv", ORDERS["path_b"]))
        assert len(list(client.jobs(status="succeeded", labels={"no": "such"}))) == 0
        assert [it["id"] for it in client.suites()] == [suite.id]
        assert [it["name"] for it in client.tracks()] == ["a:b"]
        assert client.accept("a:b", 2)["accepted"] and client.track("a:b")["runs"][0]["accepted"]
        assert not client.unaccept("a:b", 2)["accepted"]
        ctes = client.cte_diff(
            {f"sql_{it}": f"with c as (select '{it}') select * from c" for it in "ab"}
        )
        assert [it["mark"] for it in ctes["ctes"]] == ["changed"]
        assert [it["name"] for it in [*client.stores(), *client.connections()]] == ["local", "gone"]
        assert not client.check_connection("gone")["ok"]
        client.delete_track("a:b")
        client.delete(suite)
        client.delete(job)
        assert not [*client.tracks(), *client.suites()]
        assert job.id not in [it["id"] for it in client.jobs()]
    assert any("cursor=" in request.path for request, *_ in calls)
    every = {f"{method.upper()} {path}" for path, it in DOCUMENT["paths"].items() for method in it}
    assert every - {check(*call) for call in calls} == {
        "GET /healthz",
        "GET /readyz",
        "GET /metrics",
    }


def test_a_generated_client_reads_parquet_and_a_new_code(server, tmp_path, monkeypatch):
    generator = os.environ["TEST_GENERATOR"]
    flags = [
        "--path",
        REPOSITORY / "openapi/openapi.json",
        "--meta=none",
        "--output-path",
        tmp_path / "made",
    ]
    subprocess.run([generator, "generate", *flags], check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    from made import AuthenticatedClient, models, types
    from made.api.diffs import submit_diff
    from made.api.rows import export_rows
    from made.api.uploads import upload_file

    client = AuthenticatedClient(server.url, TOKEN)
    file = types.File(io.BytesIO((SAMPLES / "orders_monday.csv").read_bytes()))
    upload = upload_file.sync(client=client, name="monday.csv", body=file)
    request = {"a": {"upload": str(upload.id)}, "path_b": ORDERS["path_b"], "on": ["id"]}
    job = submit_diff.sync(
        client=client, body=models.DiffRequest.from_dict(request), prefer="wait=60"
    )
    added = export_rows.sync(job.id, client=client, kind=models.ExportKind.ONLY_IN_B)
    assert pyarrow.parquet.read_table(added.payload)["id"].to_pylist() == ["14", "15", "16"]
    problem = server.call("GET", "/diffs/none")[1] | {"code": "from_a_later_release"}
    assert models.Problem.from_dict(problem).code == "from_a_later_release"


@pytest.mark.parametrize(
    "schema, fields",
    [
        ("JobState", ["id", "status", "verdict", "finished_at"]),
        ("Totals", ["summary", *COUNTS]),
        ("Violation", ["rule", "level", "detail"]),
        ("ColumnChanges", ["name", "cause"]),
        ("RowPage", ["items", "next_cursor", "truncated", "stored_count", "total_count"]),
        ("Problem", ["code", "detail"]),
    ],
)
def test_the_fields_read_are_described(schema, fields):
    assert set(fields) <= set(SCHEMAS[schema]["properties"])


def test_the_client_knows_every_enum_value():
    assert set(get_args(Kind)) == set(SCHEMAS["RowKind"]["enum"])
    assert set(SCHEMAS["Verdict"]["enum"]) == {"pass", "warn", "fail"}
    assert set(SCHEMAS["Status"]["enum"]) == {
        "queued",
        "running",
        "succeeded",
        "failed",
        "cancelled",
    }


def test_both_clients_take_the_same_arguments():
    def methods(client):
        public = {name: it for name, it in vars(client).items() if not name.startswith("_")}
        return {name: inspect.signature(it).parameters for name, it in public.items()}

    awaited = methods(diffgate.AsyncClient)
    awaited["close"] = awaited.pop("aclose")
    assert awaited == methods(diffgate.Client)
