"""TLS, idle connections, and what a process says of a setup that is unsafe or cannot work."""

import contextlib
import hashlib
import http.client
import json
import os
import shutil
import socket
import sqlite3
import ssl
import subprocess
import time
from pathlib import Path

import psycopg
import pytest
from cluster import BINARY, PAIR, Cluster, submit
from service import free_port
from waiting import until

SAMPLE = Path(__file__).parents[3] / "docs/samples/orders_monday.csv"


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, None) as cluster:
        yield cluster


def run(cluster, command, *flags):
    """The status and the words of a process that ends by itself."""
    flags += ("--listen=127.0.0.1:0",) if command == "serve" else ()
    done = subprocess.run(
        [BINARY, command, "--config", cluster.config, *flags],
        cwd=cluster.root,
        capture_output=True,
        text=True,
        timeout=60,
    )
    return done.returncode, done.stdout + done.stderr


def certify(folder):
    """Settings for a new certificate of 127.0.0.1, which `folder`/ca.pem has signed."""
    folder.mkdir()
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for flags in [
        "-subj /CN=tests -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=server -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ]:
        subprocess.run(f"{new} {flags}".split(), cwd=folder, check=True, capture_output=True)
    return f'tls_cert = "{folder}/cert.pem"\ntls_key = "{folder}/key.pem"\n'


@pytest.fixture
def secure(cluster):
    """An API with TLS. Its `ask` trusts the certificate's authority alone."""
    cluster.configure(certify(cluster.root / "tls"))
    api = cluster.process("serve", "--workers=0")
    api.authority = cluster.root / "tls/ca.pem"
    trust = ssl.create_default_context(cafile=api.authority)

    def ask(method, route, body=None):
        link = http.client.HTTPSConnection(api.address, context=trust, timeout=60)
        with contextlib.closing(link):
            link.request(method, route, body and json.dumps(body), {"Prefer": "wait=30"})
            return json.load(link.getresponse())

    api.ask = ask
    api.start()
    cluster.push(api.__exit__)
    until(lambda: ask("GET", "/diffs"), 20)
    return api


def test_tls_is_for_the_api_alone(cluster, secure):
    assert cluster.worker().call("GET", "/readyz")[0] == 200
    assert secure.ask("POST", "/diffs", PAIR)["status"] == "succeeded"
    assert f"https://{secure.address}" in cluster.logs()
    with pytest.raises((http.client.HTTPException, OSError)):
        secure.call("GET", "/healthz")


def test_a_silent_client_holds_up_no_handshake_and_the_files_are_read_once(cluster, secure):
    (cluster.root / "tls/key.pem").unlink()
    host, port = secure.address.split(":")
    with socket.create_connection((host, int(port))):
        assert secure.ask("GET", "/diffs")["items"] == []


def test_the_key_file_is_no_source(cluster, secure):
    cluster.worker()

    def outcome(path):
        side = {"path": path, "format": "csv"}
        answer = secure.ask("POST", "/diffs", {"a": side, "b": side})
        return answer.get("code") or (answer.get("error") or {}).get("code")

    assert (outcome("tls/cert.pem"), outcome("tls/key.pem")) == (None, "source_not_allowed")


def test_the_clients_trust_the_authority_that_they_are_given(cluster, secure):
    cluster.worker()
    url = f"https://{secure.address}"
    variables = {"SSL_CERT_FILE": secure.authority}
    command = [BINARY, "diff", SAMPLE, SAMPLE, "--server", url]
    subprocess.run(command, env=variables, check=True, timeout=60)
    refused = subprocess.run(command, env={}, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2 and "certificate" in refused.stderr, refused

    if python := os.environ.get("TEST_CLIENT_PYTHON"):
        variables["PYTHONPATH"] = SAMPLE.parents[2] / "clients/python/src"
        script = f"import diffgate; assert list(diffgate.Client({url!r}).jobs())"
        subprocess.run([python, "-Bc", script], env=variables, check=True, timeout=60)


def test_the_command_says_how_to_mend_a_self_signed_certificate(cluster):
    certify(folder := cluster.root / "tls")
    cluster.configure(f'tls_cert = "{folder}/ca.pem"\ntls_key = "{folder}/ca.key"\n')
    api = cluster.process("serve", "--workers=0")
    api.start()
    cluster.push(api.__exit__)
    command = [BINARY, "diff", SAMPLE, SAMPLE, "--server", f"https://{api.address}"]
    variables = {"SSL_CERT_FILE": folder / "ca.pem"}
    until(lambda: b"CA:FALSE" in subprocess.run(command, env=variables, capture_output=True).stderr)


@pytest.mark.parametrize(
    "cert, key, words",
    [
        ("a/cert.pem", None, "give both `tls_cert` and `tls_key`"),
        (None, "a/key.pem", "give both `tls_cert` and `tls_key`"),
        ("absent.pem", "a/key.pem", "`tls_cert` cannot be read"),
        ("a/cert.pem", "a/cert.pem", "`tls_key` must be a file with a private key"),
        ("a/cert.pem", "b/key.pem", "do not go together"),
    ],
)
def test_files_that_cannot_serve_are_refused(cluster, cert, key, words):
    for name in "ab":
        certify(cluster.root / name)
    settings = {"tls_cert": cert, "tls_key": key}
    cluster.configure("".join(f'{name} = "{it}"\n' for name, it in settings.items() if it))
    for command in ["check", "serve"]:
        status, said = run(cluster, command)
        assert status == 2 and words in said, said


def test_the_demo_refuses_tls(cluster):
    cluster.configure(certify(cluster.root / "tls"))
    status, said = run(cluster, "serve", "--demo")
    assert status == 2 and "no TLS" in said


@pytest.mark.parametrize("setting, seconds", [("client_timeout_seconds = 2", 2), ("", 75)])
def test_an_idle_connection_lasts_for_the_timeout(cluster, setting, seconds):
    if seconds > 60 and "TEST_SLOW" not in os.environ:
        pytest.skip("only under `tests/run --all`")
    cluster.configure(setting)
    address = cluster.api().address
    with contextlib.closing(http.client.HTTPConnection(address, timeout=seconds + 20)) as link:
        start = time.monotonic()
        link.request("GET", "/healthz")
        link.getresponse().read()
        assert link.sock.recv(1) == b""
        assert time.monotonic() - start >= seconds


def test_a_short_token_is_warned_of_and_not_shown(cluster):
    cluster.configure(f"""[keys]
        short.token = "{"s" * 19}"
        long.token = "{"l" * 20}"
        hashed.token_sha256 = "{hashlib.sha256(b"h").hexdigest()}"
    """)
    status, said = run(cluster, "check")
    assert status == 0
    cluster.api()
    for text in [said, cluster.logs()]:
        [warning] = [line for line in text.splitlines() if "under 20 characters" in line]
        assert "warn" in warning.lower() and "`keys.short`" in warning
        assert "s" * 19 not in text


def test_someone_elses_jobs_table_is_left_alone(cluster, postgres):
    url = cluster.database_url = postgres.new_database()
    cluster.configure()
    with psycopg.connect(url, autocommit=True) as link:
        link.execute("create table jobs as select 'baker' as title; create schema own")
        for command, failure in [("check", 1), ("serve", 2), ("worker", 2)]:
            status, said = run(cluster, command)
            assert status == failure and "its table `jobs` is not diffgate's" in said, said

        # As the message advises.
        cluster.database_url += "?options=-csearch_path=own"
        cluster.configure()
        api = cluster.serve()
        assert api.wait(submit(api))["status"] == "succeeded"
        assert run(cluster, "check")[0] == 0
        tables = link.execute("select tablename from pg_tables where schemaname = 'public'")
        assert tables.fetchall() == [("jobs",)]
        assert link.execute("table jobs").fetchall() == [("baker",)]


def test_someone_elses_sqlite_file_is_left_alone(cluster, tmp_path):
    cluster.configure()
    (folder := tmp_path / "theirs").mkdir()
    with contextlib.closing(sqlite3.connect(folder / "jobs.sqlite")) as link:
        link.execute("create table jobs as select 'baker' as title")
    before = (folder / "jobs.sqlite").read_bytes()
    for command, failure in [("check", 1), ("serve", 2)]:
        status, said = run(cluster, command, f"--data-dir={folder}")
        assert status == failure and "its table `jobs` is not diffgate's" in said, said
    assert (folder / "jobs.sqlite").read_bytes() == before


@pytest.fixture
def pgbouncer():
    """Its port."""
    return os.environ.get("TEST_PGBOUNCER_PORT") or pytest.skip("PgBouncer is not running")


def test_a_stock_pgbouncer_is_refused_with_what_it_needs(cluster, pgbouncer):
    password = os.environ["TEST_PASSWORD"]
    cluster.database_url = f"postgres://diffgate:{password}@127.0.0.1:{pgbouncer}/postgres"
    cluster.configure()
    for command, failure in [("check", 1), ("serve", 2)]:
        status, said = run(cluster, command)
        assert status == failure and password not in said
        assert "`ignore_startup_parameters = extra_float_digits`" in said
        assert "`pool_mode = session`" in said


def test_a_pgbouncer_that_has_it_serves(cluster, postgres, pgbouncer):
    port, folder = free_port(), Path(postgres.folder)
    (folder / "pgbouncer.ini").write_text(f"""[databases]
* = host=127.0.0.1 port={postgres.port} user=diffgate
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = session
ignore_startup_parameters = extra_float_digits
""")
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    command = [program, folder / "pgbouncer.ini"]
    pooler = cluster.enter_context(subprocess.Popen(command, **postgres.user))
    cluster.callback(pooler.kill)
    cluster.database_url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
    cluster.configure()
    until(lambda: run(cluster, "check")[0] == 0, 20)
    api = cluster.api()
    cluster.worker()
    assert api.wait(submit(api))["status"] == "succeeded"
