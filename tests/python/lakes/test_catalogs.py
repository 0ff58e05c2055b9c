"""Tables in a store and in a REST catalog, and where a log may lead."""

import copy
import os
import subprocess
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from deltalake import write_deltalake
from pyiceberg.catalog.rest import RestCatalog
from readers import actions, check, commit, refusal
from relays import HttpRelay
from test_delta import numbers
from test_iceberg import local


def store(url, endpoint):
    return f"""[stores.lake]
url = "{url}"
region = "us-east-1"
endpoint = "{endpoint}"
access_key_id = "diffgate"
secret_access_key = "${{TEST_S3_SECRET}}"
"""


@pytest.mark.skipif("TEST_S3_ENDPOINT" not in os.environ, reason="MinIO is not running")
def test_a_delta_table_in_a_store(configured, tmp_path):
    endpoint, url = os.environ["TEST_S3_ENDPOINT"], f"s3://lake/{tmp_path.parent.name}/orders"
    keys = {"access_key_id": "diffgate", "secret_access_key": os.environ["TEST_S3_SECRET"]}
    options = keys | {"endpoint": endpoint, "region": "us-east-1", "allow_http": "true"}
    rows = numbers(0, 3).append_column("part", [["a b", "c%2F=", None]])
    for _ in range(2):
        write_deltalake(url, rows, mode="append", partition_by=["part"], storage_options=options)
    with configured(store("s3://lake/", endpoint)) as service:
        check(service, tmp_path, {"path": url, "version": -1}, rows)
        command = [
            os.environ["TEST_BINARY"],
            "diff",
            f"{url}@-1",
            url,
            "--config",
            service.home / "diffgate.toml",
        ]
        assert (
            "+3 added, -0 removed" in subprocess.run(command, capture_output=True, text=True).stdout
        )


@pytest.mark.skipif("TEST_CATALOG_URL" not in os.environ, reason="SeaweedFS is not running")
def test_a_real_catalog(configured, tmp_path):
    url, endpoint = os.environ["TEST_CATALOG_URL"], os.environ["TEST_CATALOG_S3_ENDPOINT"]
    keys = {"s3.access-key-id": "diffgate", "s3.secret-access-key": os.environ["TEST_S3_SECRET"]}
    catalog = RestCatalog(
        "tests",
        uri=url,
        warehouse="s3://warehouse/",
        **keys,
        **{"s3.endpoint": endpoint, "s3.region": "us-east-1"},
    )
    for namespace, ends in [("prod", [3]), ("staged", [3, 5])]:
        catalog.create_namespace(namespace)
        table = catalog.create_table(f"{namespace}.orders", numbers(0, 1).schema)
        for start, end in zip([0, *ends], ends, strict=False):
            table.append(numbers(start, end))
    config = (
        store("s3://warehouse/", endpoint)
        + f'[catalogs.main]\nurl = "{url}"\nwarehouse = "s3://warehouse/"\n'
    )
    with configured(config) as service:
        check(
            service,
            tmp_path,
            {"catalog": "main", "table": "staged.orders", "version": -1},
            numbers(0, 3),
        )
        suite = service.suite(
            {
                "a": {"catalog": "main", "schema": "prod"},
                "b": {"catalog": "main", "schema": "staged"},
            }
        )
        assert (
            suite["tables"]["orders"]["summary"] == "+2 added, -0 removed, ~0 changed, 3 unchanged"
        )
        assert (
            refusal(service, {"catalog": "main", "table": "prod.absent"})[0] == "source_not_found"
        )


class Strict:
    """A catalog that lists one table to a page, and whose tokens are good for three calls."""

    def __init__(self, tables):
        self.tables, self.tokens, self.calls = tables, 0, 0

    def __call__(self, request, _):
        url = urlsplit(request.path)
        if url.path == "/api/v1/oauth/tokens":
            if parse_qs(request.body.decode())["client_secret"] != ["s3cret"]:
                return 401, {"error": "invalid_client"}
            self.tokens, self.calls = self.tokens + 1, 0
            return 200, {"access_token": f"token-{self.tokens}", "expires_in": 3600}
        self.calls += 1
        if request.headers["authorization"] not in [f"Bearer token-{self.tokens}"] * (
            self.calls <= 3
        ) + ["Bearer fixed"]:
            return 401, {"error": {"message": "expired"}}
        route, query = (
            unquote(url.path).removeprefix("/api/v1/ws/7/namespaces/a\x1fb/tables"),
            parse_qs(url.query),
        )
        if url.path == "/api/v1/config":
            return 200, {"defaults": {}, "overrides": {"prefix": f"ws/{query['warehouse'][0]}"}}
        if route == "":
            name, *rest = list(self.tables)[int(query.get("pageToken", [0])[0]) :]
            following = str(len(self.tables) - len(rest)) if rest else None
            return 200, {
                "identifiers": [{"namespace": ["a", "b"], "name": name}],
                "next-page-token": following,
            }
        if table := self.tables.get(route[1:]):
            return 200, b'{"metadata": %s}' % local(table.metadata_location).read_bytes()
        return 404, {"error": {"message": f"No such table, {request.headers['authorization']}"}}


def test_tokens_are_renewed_and_pages_are_followed(configured, catalog, tmp_path):
    tables = {name: catalog.create_table(f"db.{name}", numbers(0, 1).schema) for name in "xyz"}
    for table in tables.values():
        table.append(numbers(0, 2))
    with HttpRelay(0, strict := Strict(tables)) as relay:
        logins = {
            "main": 'client_id = "c"\nclient_secret = "s3cret"',
            "wrong": 'client_id = "c"\nclient_secret = "wr0ng"',
            "plain": 'token = "fixed"',
        }
        settings = f'url = "http://127.0.0.1:{relay.port}/api"\nwarehouse = "7"'
        config = "workers = 1\n" + "".join(
            f"[catalogs.{name}]\n{settings}\n{it}\n" for name, it in logins.items()
        )
        with configured(config) as service:
            sides = {
                "a": {"catalog": "main", "schema": "a.b"},
                "b": {"catalog": "plain", "schema": "a.b"},
            }
            assert (service.suite(sides)["summary"], strict.tokens > 1) == ("3 match", True)
            problems = [
                refusal(service, {"catalog": name, "table": "a.b.absent"})
                for name in [*logins, "absent"]
            ]
            assert [code for code, _ in problems] == [
                "source_not_found",
                "source_unreadable",
                "source_not_found",
                "unknown_connection",
            ]
            assert not any(it in str(problems) for it in ["token-", "fixed", "wr0ng"])
            assert {"name": "main", "kind": "catalog", "url": None} in service.call(
                "GET", "/stores"
            )[1]["items"]


def test_a_log_leads_only_where_its_caller_may_read(configured, tmp_path, tmp_path_factory):
    other, outside = tmp_path_factory.mktemp("other"), tmp_path_factory.mktemp("outside")
    write_deltalake(table := tmp_path / "lake/t", numbers(0, 1))
    (added,) = actions(table, "add")
    for folder in [other, outside]:
        (folder / "0.parquet").write_bytes((table / added["path"]).read_bytes())
    paths = [
        f"{other.as_uri()}/0.parquet",
        f"{outside}/0.parquet",
        f"../../../{outside.name}/0.parquet",
        "https://127.0.0.1:1/0.parquet",
    ]
    for before, path in zip([added["path"], *paths], paths, strict=False):
        commit(table, {"remove": {"path": before}}, {"add": added | {"path": path}})
    keys = '[keys.narrow]\ntoken = "narrow"\nsources = ["local"]\n'
    keys += '[keys.wide]\ntoken = "wide"\nsources = ["local", "other"]\n'
    with configured(f'[stores.other]\nurl = "{other.as_uri()}"\n{keys}') as service:
        narrow, wide = copy.copy(service), copy.copy(service)
        narrow.token, wide.token = "narrow", "wide"
        for version in (2, 3, 4):
            assert refusal(wide, {"path": "lake/t", "version": version})[0] == "source_not_allowed"
        side = {"path": "lake/t", "version": 1}
        assert refusal(narrow, side)[0] == "source_not_allowed"

        suite = {
            "a": {"path": "lake"},
            "b": {"path": "lake"},
            "options": {it: {"version": 1} for it in "ab"},
        }
        assert narrow.suite(suite)["summary"] == "1 could not be compared"
        suite = wide.suite(suite)
        assert wide.diff({"source": side}, "/tracks/t/runs")["outcome"] == "baseline"
        routes = [f"/suites/{suite['id']}", f"/diffs/{suite['tables']['t']['job_id']}", "/tracks/t"]
        assert [[key.call("GET", it)[0] for it in routes] for key in (wide, narrow)] == [
            [200] * 3,
            [404] * 3,
        ]
