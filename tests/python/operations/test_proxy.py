"""Behind a real nginx, with the manual's own `location`."""

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import pytest
from cluster import BINARY, PAIR, Cluster, holding, submit
from service import OPENER, free_port
from waiting import until

TOP = Path(__file__).parents[3]
[LOCATION] = re.findall(r"```nginx\n(.*?)```", (TOP / "docs/operations.md").read_text(), re.DOTALL)
SAMPLES = [TOP / f"docs/samples/orders_{day}.csv" for day in ["monday", "tuesday"]]
SUMMARY = "+3 added, -1 removed, ~2 changed, 10 unchanged"
TOKEN = "a-token-of-twenty-letters"
KEYS = f'[keys.tests]\ntoken = "{TOKEN}"\n'

# The `location` must lift this timeout, which stands for nginx's own 60 s.
AROUND = """daemon off; master_process off; pid pid; error_log log warn; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    proxy_read_timeout 1s;
    server { listen ADDRESS; LOCATION }
}"""


@contextlib.contextmanager
def behind_nginx(service, folder):
    """The same service, called through the proxy with a key."""
    if "TEST_NGINX" not in os.environ:
        pytest.skip("nginx is not installed")
    front = holding(service, TOKEN)
    front.host, front.log = f"127.0.0.1:{free_port()}", folder / "log"
    front.address = f"{front.host}/diffgate"
    front.url = f"http://{front.address}"
    location = LOCATION.replace("127.0.0.1:8080", service.address)
    assert location != LOCATION
    folder.mkdir()
    config = folder / "nginx.conf"
    config.write_text(AROUND.replace("ADDRESS", front.host).replace("LOCATION", location))
    nginx = subprocess.Popen([os.environ["TEST_NGINX"], "-p", folder, "-c", config, "-e", "log"])
    try:
        until(lambda: front.call("GET", "/healthz")[0] == 200, 20)
        yield front
    finally:
        nginx.kill()
        nginx.wait()


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, None) as cluster:
        cluster.configure(KEYS)
        yield cluster


@pytest.fixture
def front(cluster, tmp_path):
    with behind_nginx(cluster.serve(), tmp_path / "nginx") as front:
        yield front


def test_each_location_has_the_prefix(front, tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        (tmp_path / side / "t.csv").write_text("id\n1\n")
    for route, request, place in [
        ("/diffs", PAIR, "diffs"),
        ("/suites", {"a": {"path": "a"}, "b": {"path": "b"}}, "suites"),
        ("/tracks/t/runs", {"source": {"path": "a/t.csv"}, "on": ["id"]}, "diffs"),
    ]:
        made = submit(front, request, route)
        assert front.last_headers["Location"] == f"/diffgate/{place}/{made['id']}"
        assert front.call("GET", f"/{place}/{made['id']}")[0] == 200


def test_the_docs_and_the_dashboard_stay_under_the_prefix(front):
    with OPENER.open(f"{front.url}/docs") as page:
        assert page.url == f"{front.url}/docs/"
    script = front.call("GET", "/docs/swagger-initializer.js")[1].decode()
    [document] = re.findall(r'"url": "(.*?)"', script)
    assert urljoin(page.url, document) == f"{front.url}/openapi.json"
    assert front.call("GET", "/openapi.json")[1]["servers"] == [{"url": "/diffgate"}]

    with OPENER.open(front.url) as page:
        assert page.url == f"{front.url}/"
        files = re.findall(
            r'<(?:script|link)[^>]*(?:src|href)="(?!data:)(.*?)"', page.read().decode()
        )
    assert files
    for file in files:
        with OPENER.open(urljoin(page.url, file)) as answer:
            assert answer.url.startswith(page.url)


@pytest.mark.parametrize(
    "sent, used",
    [("/a/b/", "/a/b"), ("/", ""), ("a", ""), ("//localhost", ""), ("http://localhost", "")],
)
def test_only_a_plain_path_is_a_prefix(cluster, sent, used):
    api = holding(cluster.api(), TOKEN)
    job = api.call("POST", "/diffs", PAIR, X_Forwarded_Prefix=sent)[1]
    assert api.last_headers["Location"] == f"{used}/diffs/{job['id']}"
    document = api.call("GET", "/openapi.json", X_Forwarded_Prefix=sent)[1]
    assert document.get("servers") == ([{"url": used}] if used else None)


def test_a_long_wait_is_not_cut(cluster, tmp_path):
    assert int(re.search(r"proxy_read_timeout (\d+)s", LOCATION)[1]) > 75  # waiting for memory
    with behind_nginx(cluster.api(), tmp_path / "nginx") as front:
        status, job = front.call("POST", "/diffs", PAIR, Prefer="wait=2")
    assert (status, job["status"]) == (202, "queued")


@pytest.mark.parametrize("is_chunked", [False, True])
def test_large_uploads_and_exports_stream(front, is_chunked):
    table = b"id,v\n" + b"".join(b"%d,%s\n" % (n, b"x" * 1000) for n in range(24_000))
    key = {"Authorization": f"Bearer {TOKEN}"}
    with contextlib.closing(http.client.HTTPConnection(front.host, timeout=90)) as link:
        body = iter([table]) if is_chunked else table
        link.request("POST", "/diffgate/uploads?name=b.csv", body, key)
        upload = json.load(link.getresponse())
    assert upload["bytes"] == len(table)
    request = {"a": PAIR["a"], "b": {"upload": upload["id"]}, "limit": 0}
    job = front.wait(submit(front, request))

    with contextlib.closing(http.client.HTTPConnection(front.host, timeout=90)) as link:
        link.connect()
        # A reader that is slower than the server.
        link.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        route = f"/diffs/{job['id']}/export?kind=only_in_b&format=csv"
        link.request("GET", f"/diffgate{route}", headers=key)
        export = link.getresponse()
        whole = front.call("GET", route)[1]
        assert export.read() == whole and whole.count(b"\n") == 24_001
    # nginx would warn that it "is buffered to a temporary file".
    assert front.log.read_text() == ""


def test_a_server_with_no_keys_still_knows_its_own_pages(cluster, tmp_path):
    cluster.configure()
    with behind_nginx(cluster.api(), tmp_path / "nginx") as front:
        front.token = None
        assert front.call("POST", "/diffs", PAIR, Origin=f"http://{front.host}")[0] == 202
        assert front.call("GET", "/diffs", Host="diffs.example.com")[0] == 403


@pytest.mark.parametrize("end", ["", "/"])
def test_the_command_line_works_through_it(front, tmp_path, end):
    command = [BINARY, "diff", *SAMPLES, "--on=id", "--server", front.url + end]
    command += ["--export=out", "--export-format=csv", "--report=report.html"]
    variables = os.environ | {"DIFFGATE_TOKEN": TOKEN}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout.endswith(f"{SUMMARY}\n")) == (1, True), done
    assert len((tmp_path / "out/only_in_b.csv").read_text().splitlines()) == 4
    assert (tmp_path / "report.html").stat().st_size


CLIENT = """
import asyncio, sys
import diffgate

url, token, a, b = sys.argv[1:]
with diffgate.Client(url, token) as client:
    job = client.diff(a, b, on="id")
    assert len(list(client.rows(job, "changed"))) == 2 and client.report(job)
    assert [it["id"] for it in client.jobs()] == [job.id]
    client.delete(job)
    print(job.summary)

async def main():
    async with diffgate.AsyncClient(url, token) as client:
        print((await client.diff(a, b, on="id")).summary)

asyncio.run(main())
"""


@pytest.mark.parametrize("end", ["", "/"])
def test_the_python_client_works_through_it(front, end):
    if "TEST_CLIENT_PYTHON" not in os.environ:
        pytest.skip("what the client needs is not installed")
    command = [os.environ["TEST_CLIENT_PYTHON"], "-Bc", CLIENT, front.url + end, TOKEN, *SAMPLES]
    variables = {"PYTHONPATH": TOP / "clients/python/src"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{SUMMARY}\n" * 2, "")
