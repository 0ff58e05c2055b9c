"""A test that takes `warehouse` runs on every server, or on those of its `on` mark."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from issuer import Issuer, service_account
from kinds import SERVERS
from relays import HttpRelay
from service import Service


def pytest_configure(config):
    for marker in [
        "on(*names): the kinds of warehouse, or the single servers, that a test runs on",
        "not_on(*names, reason): the single servers that a test is skipped on",
        "dialects: on a server that only the suite of that name starts",
    ]:
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc):
    if "warehouse" not in metafunc.fixturenames:
        return
    on, cases = metafunc.definition.get_closest_marker("on"), []
    for name, server in SERVERS.items():
        marks = [pytest.mark.dialects] if server.suite == "dialects" else []
        for mark in metafunc.definition.iter_markers("not_on"):
            marks += [pytest.mark.skip(**mark.kwargs)] if name in mark.args else []
        if not on or name in on.args or server.kind in on.args:
            cases.append(pytest.param(name, marks=marks))
    metafunc.parametrize("warehouse", cases, indirect=True)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_toml(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


class Gate(Service):
    """A server whose connection `w` leads to one warehouse."""

    def __init__(self, root, home, connections, top=""):
        tables = ["max_attempts = 1", top]
        for name, settings in connections.items():
            given = {name: value for name, value in settings.items() if value is not None}
            tables += [f"[connections.{name}]"]
            tables += [f"{name} = {as_toml(value)}" for name, value in given.items()]
        self.config = home / "diffgate.toml"
        self.config.write_text("\n".join(tables))
        super().__init__(Path(os.environ["TEST_BINARY"]), root, home, "--config", str(self.config))

    def rows(self, side, **request):
        """All the rows of a side on `w`, as objects."""
        nothing = {"columns": ["nothing"], "rows": []}
        result = self.diff(
            {"a": {"connection": "w"} | side, "b": nothing, "on_schema_mismatch": "differ"}
            | request
        )
        assert "code" not in result, result["detail"]
        names = [column["name"] for column in result["only_in_a"]["schema"]]
        return [dict(zip(names, row, strict=True)) for row in result["only_in_a"]["rows"]]


@pytest.fixture(scope="session")
def lasting():
    """What is kept for the whole run, by server, and the stack that closes it."""
    with contextlib.ExitStack() as stack:
        yield {}, stack


@pytest.fixture
def server_named(lasting, tmp_path_factory):
    def started(name):
        server, (kept, stack) = SERVERS[name], lasting
        if server.variable not in os.environ:
            pytest.skip(f"{server.name} is not running")
        if server not in kept:
            warehouse = server(tmp_path_factory.mktemp(server.name))
            warehouse.set_up()
            warehouse.own = {"kind": server.kind, "allow_sql": True}
            if server.kind == "bigquery":
                issuer = stack.enter_context(HttpRelay(warehouse.port, Issuer()))
                warehouse.own["service_account_key"] = service_account(issuer.port)
            settings = warehouse.settings(warehouse.port) | warehouse.own
            connections = {"w": settings, "one": settings | {"max_connections": 1}}
            connections["tables"] = settings | {"allow_sql": None}
            home = tmp_path_factory.mktemp("home")
            warehouse.gate = stack.enter_context(
                Gate(tmp_path_factory.getbasetemp(), home, connections)
            )
            kept[server] = warehouse
        return kept[server]

    return started


@pytest.fixture
def warehouse(request, server_named):
    return server_named(request.param)


@pytest.fixture
def gate(warehouse):
    return warehouse.gate


@pytest.fixture
def gate_with(warehouse, tmp_path_factory):
    """Starts a server of the test's own: through another port, or with other settings."""
    with contextlib.ExitStack() as stack:

        def start(port=None, top="", **changes):
            settings = warehouse.settings(port or warehouse.port) | warehouse.own | changes
            root, home = tmp_path_factory.getbasetemp(), tmp_path_factory.mktemp("home")
            return stack.enter_context(Gate(root, home, {"w": settings}, top))

        yield start
