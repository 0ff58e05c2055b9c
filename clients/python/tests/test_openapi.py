"""The client makes only calls, and reads only fields, that the OpenAPI document describes."""

import inspect
import json
import re
from typing import get_args
from urllib.parse import parse_qsl, urlsplit

import diffgate
import jsonschema
import pytest
from diffgate._api import Kind
from diffgate._job import COUNTS
from relays import HttpRelay
from support import ORDERS, REPOSITORY, TOKEN, write_exports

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
    known = {(p["in"], p["name"].lower()): p for p in operation["parameters"] if p["in"] != "path"}
    sent = {("query", name): value for name, value in parse_qsl(url.query)}
    sent |= {("header", k): v for k, v in request.headers.items() if k not in HTTP_HEADERS}
    assert {place for place in known if known[place].get("required")} <= set(sent) <= set(known)
    for place, value in sent.items():
        typed = {"page_size": int, "key": lambda it: [it]}.get(place[1], str)
        validate(typed(value), known[place]["schema"])
    if request.body:
        schema = operation["requestBody"]["content"][request.headers["content-type"]]["schema"]
        validate(json.loads(request.body), schema)
    if content := operation["responses"][str(status)]["content"].get("application/json"):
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
    assert any("cursor=" in request.path for request, *_ in calls)
    assert {check(*call) for call in calls} == {
        "POST /diffs",
        "POST /tracks/{name}/runs",
        "GET /diffs/{id}",
        "POST /diffs/{id}/cancel",
        "GET /diffs/{id}/rows",
        "GET /diffs/{id}/rows/find",
        "GET /diffs/{id}/export",
        "GET /diffs/{id}/report",
        "POST /suites",
        "GET /suites/{id}",
        "POST /suites/{id}/cancel",
        "GET /suites/{id}/tables",
        "GET /suites/{id}/report",
    }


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
