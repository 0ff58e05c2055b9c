"""The ways to log in that need no stored key. Every issuer, and the metadata service, is a mock."""

import gzip
import json
import os
import urllib.parse

import pytest
from issuer import Issuer, service_account
from kinds import PASSWORD
from relays import HttpRelay
from test_protocols import count


def restarted(gate, **environment):
    gate.__exit__()
    gate.environment = environment
    return gate.__enter__()


def google(request, forward):
    """Each token says whom it was issued to."""
    form = dict(urllib.parse.parse_qsl(request.body.decode()))
    if request.path.startswith("/computeMetadata/"):
        assert request.headers["metadata-flavor"] == "Google"
        token = "machine"
    elif request.path == "/sts":
        token = f"federated-{form['subject_token']}"
    elif request.path == "/user":
        token = "user"
    elif request.path.endswith(":generateAccessToken"):
        own = request.headers["authorization"].removeprefix("Bearer ").split("-")[0]
        return 200, {"accessToken": f"other-by-{own}", "expireTime": "2099-01-01T00:00:00Z"}
    else:
        return Issuer()(request, forward)
    issued = {"issued_token_type": "urn:ietf:params:oauth:token-type:access_token"}
    answer = issued | {"access_token": token, "expires_in": 3600, "token_type": "Bearer"}
    return 200, answer, {"Metadata-Flavor": "Google"}


@pytest.mark.on("bqemulator")
@pytest.mark.parametrize(
    "way", ["machine", "user", "federated-pod", "other-by-machine", "other-by-federated"]
)
def test_bigquery_takes_default_credentials(warehouse, gate_with, tmp_path, way):
    with HttpRelay(warehouse.port, google) as relay:
        mock, settings = f"http://127.0.0.1:{relay.port}", {}
        other = f"{mock}/v1/projects/-/serviceAccounts/b@example.com:generateAccessToken"
        environment = {"GCE_METADATA_HOST": f"127.0.0.1:{relay.port}", "HOME": str(tmp_path)}
        (tmp_path / "subject").write_text("pod")
        file = None
        if way == "user":
            file = {"type": "authorized_user", "token_uri": f"{mock}/user"}
            file |= dict.fromkeys(["client_id", "client_secret", "refresh_token"], "x")
        elif "federated" in way:
            file = {"type": "external_account", "audience": "pool", "token_url": f"{mock}/sts"}
            file["subject_token_type"] = "urn:ietf:params:oauth:token-type:jwt"
            file["credential_source"] = {"file": str(tmp_path / "subject")}
            file |= {"service_account_impersonation_url": other} if "other" in way else {}
        elif "other" in way:
            settings["impersonate_service_account"] = other
        if file:
            (tmp_path / "login.json").write_text(json.dumps(file))
            environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(tmp_path / "login.json")
        # It asks for no token before its first job, and so not before it has the mock's address.
        gate = gate_with(relay.port, service_account_key=None, credentials="ambient", **settings)
        assert count(restarted(gate, **environment), warehouse) == 3
        if file:
            request = {"path_a": str(tmp_path / "login.json"), "path_b": str(tmp_path / "subject")}
            assert gate.diff(request)["code"] == "source_not_allowed"
    calls = [it for it in relay.requests if it.path.startswith("/bigquery")]
    assert {it.headers["authorization"] for it in calls} == {f"Bearer {way}"}


@pytest.mark.on("bqemulator")
def test_a_key_never_leads_to_the_metadata_service(warehouse, gate_with):
    with HttpRelay(warehouse.port, google) as relay:
        gate = gate_with(relay.port, service_account_key=service_account(relay.port))
        assert count(restarted(gate, GCE_METADATA_HOST=f"127.0.0.1:{relay.port}"), warehouse) == 3
    assert not [it for it in relay.requests if "Metadata" in it.path]


def logins(relay):
    bodies = [it.body for it in relay.requests if "login-request" in it.path]
    return [json.loads(it if it[:1] == b"{" else gzip.decompress(it))["data"] for it in bodies]


@pytest.mark.on("snowflake")
@pytest.mark.parametrize("way", ["file", "oidc", "client", "refresh"])
def test_each_snowflake_login_has_a_fresh_token(warehouse, gate_with, tmp_path, way):
    ended, file = set(), tmp_path / "token"

    def intercept(request, forward):
        if request.path == "/token":
            form = dict(urllib.parse.parse_qsl(request.body.decode()))
            assert (
                form["grant_type"]
                == {"client": "client_credentials", "refresh": "refresh_token"}[way]
            )
            return 200, {"access_token": file.read_text().strip(), "expires_in": 1}
        if request.headers.get("authorization") in ended:
            return 200, {"success": False, "code": "390111", "message": "Session no longer exists"}
        return forward(request)

    with HttpRelay(warehouse.port, intercept) as relay:
        client = {
            "client_id": "a",
            "client_secret": PASSWORD,
            "token_url": f"http://127.0.0.1:{relay.port}/token",
        }
        settings = {
            "file": {"oauth_token_file": str(file)},
            "oidc": {"oauth_token_file": str(file), "workload_identity": "oidc"},
            "client": client,
            "refresh": client | {"refresh_token": "long-lived"},
        }
        # The driver reads the claims of an OIDC token.
        tokens = [
            f"eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiJhIiwic3ViIjoiYiJ9.{it}" for it in ["b25l", "dHdv"]
        ]
        gate = gate_with(relay.port, password=None, **settings[way])
        for token in tokens:
            file.write_text(token + "\n")
            assert count(gate, warehouse) == 3
            ended.add(relay.requests[-1].headers["authorization"])
    authenticator = "WORKLOAD_IDENTITY" if way == "oidc" else "OAUTH"
    assert [(it["AUTHENTICATOR"], it["TOKEN"]) for it in logins(relay)] == [
        (authenticator, it) for it in tokens
    ]


@pytest.mark.on("postgres")
def test_postgres_is_read_through_a_stock_pgbouncer(warehouse, gate_with):
    gate = gate_with(
        os.environ.get("TEST_PGBOUNCER_PORT") or pytest.skip("PgBouncer is not running")
    )
    for _ in range(3):
        assert gate.rows({"query": "select 0.30000000000000004::float8 as n"}) == [{"n": 0.1 + 0.2}]
        failing = {"connection": "w", "query": "select 1 / (random() * 0)::int as n"}
        assert "division by zero" in gate.diff({"a": failing, "b": failing})["detail"]


@pytest.mark.on("postgres")
def test_the_parameters_of_a_postgres_url_are_honoured_or_explained(warehouse, gate_with):
    url = warehouse.settings(warehouse.port)["url"]
    usual = "?connect_timeout=3&channel_binding=prefer&target_session_attrs=read-write"
    assert count(gate_with(url=url + usual), warehouse) == 3
    error = count(gate_with(url=url + "?target_session_attrs=standby"), warehouse)
    assert "target_session_attrs" in error["detail"]
    with pytest.raises(SystemExit, match="sslmode=verify-full"):
        gate_with(url=url + "?channel_binding=require")


@pytest.mark.on("mysql9", "mysql8")
def test_a_login_that_needs_tls_says_so(warehouse, gate_with):
    warehouse.run("flush privileges")
    url = warehouse.settings(warehouse.port)["url"]
    detail = count(gate_with(url=url + "?ssl-mode=DISABLED"), warehouse)["detail"]
    assert "ssl-mode=REQUIRED" in detail
    assert "feature" not in detail


@pytest.mark.on("postgres", "mysql")
def test_a_role_reads_the_columns_that_it_is_granted(warehouse, gate_with):
    warehouse.create("staff", {"id": "int", "salary": "int", "team": "int"}, [[1, 9, 7], [2, 9, 8]])
    if warehouse.kind == "postgres":
        warehouse.run(f"drop role if exists narrow; create role narrow login password '{PASSWORD}'")
        warehouse.run("grant select (id, team) on staff to narrow")
    else:
        warehouse.run("drop user if exists narrow@'127.0.0.1'")
        warehouse.run(f"create user narrow@'127.0.0.1' identified by '{PASSWORD}'")
        warehouse.run("grant select (id, team) on tests.staff to narrow@'127.0.0.1'")
    gate = gate_with(url=warehouse.settings(warehouse.port)["url"].replace("diffgate", "narrow"))
    side = {
        "table": "staff",
        "select": ["ID"],
        "filter": [{"column": "team", "op": "=", "value": 8}],
    }
    assert gate.rows(side) == [{"id": 2}]
    side["connection"] = "w"
    for way in ["always", "checksums"]:
        assert gate.diff({"a": side, "b": side, "pushdown": way})["outcome"] == "identical"
    for select in [None, ["id", "salary"]]:
        assert "code" in gate.diff({"a": side | {"select": select}, "b": side})
