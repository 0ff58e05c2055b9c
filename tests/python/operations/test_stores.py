"""Stores as other tools leave them, and as they refuse. A relay plays what MinIO does not."""

import gzip
import json
import os
import ssl
import subprocess
import urllib.parse
import uuid

import pytest
from cluster import BINARY, lake
from relays import HttpRelay

ROWS = b"id,v\n1,a\n2,b\n"


def put(key, content=b""):
    subprocess.run(["bash", "-c", 's3_put "$0" --data-binary @-', key], input=content, check=True)


@pytest.fixture
def diff(tmp_path, minio):
    """Compares a path with `ROWS`, and gives the result or the problem."""
    (tmp_path / "rows.csv").write_bytes(ROWS)

    def run(path, config=None, **environment):
        (tmp_path / "c.toml").write_text(config or lake())
        command = [BINARY, "diff", path, "rows.csv", "--config", "c.toml", "--json"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True
        )
        return json.loads(done.stdout or json.dumps({"detail": done.stderr.decode()}))

    return run


@pytest.fixture
def folder():
    return f"lake/{uuid.uuid4().hex}"


def listing_with(*keys):
    """Adds objects that MinIO would not take to the listings that would have them."""

    def intercept(request, forward):
        status, body = forward(request)
        query = dict(urllib.parse.parse_qsl(request.path.partition("?")[2]))
        for key, size in keys if "list-type" in query else []:
            rest = key.removeprefix(query["prefix"])
            if rest != key and not ("delimiter" in query and "/" in rest):
                entry = f"<Key>{key}</Key><Size>{size}</Size>"
                entry += "<LastModified>2026-01-01T00:00:00Z</LastModified>"
                body = body.replace(
                    b"<Contents>", f"<Contents>{entry}</Contents><Contents>".encode(), 1
                )
        return status, body

    return intercept


def test_the_marks_of_folders_are_no_files(diff, folder, minio):
    put(f"{folder}/t/a/part.csv", ROWS)
    put(f"{folder}/t/a_%24folder%24")
    top = folder.removeprefix("lake/")
    marks = [(f"{top}/t/", 0), (f"{top}/t/a/", 11), (f"{top}/t/empty/", 0)]
    with HttpRelay(minio, listing_with(*marks)) as relay:
        config = lake(endpoint=f"http://127.0.0.1:{relay.port}")
        result = diff(f"s3a://{folder}/t/", config)
        assert (result["outcome"], result["inputs"]["a"]["file_count"]) == ("identical", 1)
        put(f"{folder}/t/lost.parquet")
        assert "lost.parquet" in diff(f"s3://{folder}/t/", config)["detail"]


@pytest.mark.parametrize("glob", ["day*.csv", "*.csv"])
def test_a_glob_lists_only_what_it_can_match(diff, folder, minio, glob):
    put(f"{folder}/day1.csv", ROWS)
    put(f"{folder}/junk/file.txt", b"x")
    odd = (folder.removeprefix("lake/") + "/junk//odd", 5)
    with HttpRelay(minio, listing_with(odd)) as relay:
        config = lake(endpoint=f"http://127.0.0.1:{relay.port}")
        assert diff(f"s3://{folder}/{glob}", config)["outcome"] == "identical"
        assert "`//`" in diff(f"s3://{folder}/", config)["detail"]


@pytest.mark.parametrize("path", ["s3://lake/t.csv", "s3://lake/t/"])
@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (403, "SignatureDoesNotMatch", "its secret"),
        (400, "AuthorizationHeaderMalformed", "`region`"),
        (301, "", "`region`"),
        (400, "ExpiredToken", "expired"),
        (403, "AccessDenied", "to list"),
    ],
)
def test_a_refusal_names_its_cause(diff, minio, path, status, code, advice):
    def refuse(request, _):
        if request.method == "HEAD" and path.endswith("/"):
            return 404, b""
        body = f"<Error><Code>{code}</Code><AWSAccessKeyId>diffgate-key</AWSAccessKeyId></Error>"
        return status, b"" if request.method == "HEAD" else body.encode()

    with HttpRelay(minio, refuse) as relay:
        detail = diff(path, lake(endpoint=f"http://127.0.0.1:{relay.port}"))["detail"]
    assert (code in detail, advice in detail) == (True, True), detail
    assert ("Try again" in detail, "diffgate-key" in detail) == (False, False)


def test_minio_names_a_wrong_secret(diff):
    assert "SignatureDoesNotMatch" in diff("s3://lake/t/", TEST_S3_SECRET="wrong-secret")["detail"]


def test_a_private_authority_is_named_in_the_settings(diff, folder, minio, tmp_path):
    put(f"{folder}/t.csv", ROWS)
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    leaf += " -addext basicConstraints=CA:FALSE"
    for flags in [
        "-subj /CN=tests -keyout ca.key -out ca.pem",
        f"{leaf} -keyout key.pem -out cert.pem",
    ]:
        subprocess.run(f"{new} {flags}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with HttpRelay(minio, tls=tls) as relay:
        config = lake(endpoint=f"https://127.0.0.1:{relay.port}")
        assert "`ca_file`" in diff(f"s3://{folder}/t.csv", config)["detail"]
        assert diff(f"s3://{folder}/t.csv", config + 'ca_file = "ca.pem"')["outcome"] == "identical"


def test_s3_settings_and_ambient_variables_reach_the_requests(diff, minio):
    """The relay is the proxy, so no name is looked up."""
    with HttpRelay(minio, lambda *_: (404, b"")) as relay:
        config = """[stores.lake]
url = "s3://lake/"
endpoint = "http://store.invalid"
credentials = "ambient"
virtual_hosted = true
requester_pays = true
"""
        keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
        diff("s3://lake/t.csv", config, AWS_PROXY_URL=f"http://127.0.0.1:{relay.port}", **keys)
    assert relay.requests[0].path == "http://lake.store.invalid/t.csv"
    assert relay.requests[0].headers["x-amz-request-payer"] == "requester"


def test_results_are_written_under_the_kms_key(cluster, minio):
    with HttpRelay(minio) as relay:
        config = lake(endpoint=f"http://127.0.0.1:{relay.port}") + 'kms_key_id = "alias/diffs"'
        cluster.configure(config, results_url="s3://lake/kms/")
        cluster.serve().call("POST", "/uploads?name=t.csv", ROWS)
    written = [it.headers for it in relay.requests if it.method in ["PUT", "POST"]]
    assert written[0]["x-amz-server-side-encryption-aws-kms-key-id"] == "alias/diffs"


def test_gcs_takes_a_federation_file_and_reads_an_object_marked_as_gzip(diff, minio, tmp_path):
    key = f"open/{uuid.uuid4().hex}.csv"
    put(key, gzip.compress(ROWS))

    def google(request, forward):
        if request.path == "/sts":
            issued = {"issued_token_type": "urn:ietf:params:oauth:token-type:access_token"}
            return 200, issued | {
                "access_token": "federated",
                "expires_in": 3600,
                "token_type": "Bearer",
            }
        assert request.headers.pop("authorization") == "Bearer federated"
        assert request.headers["x-goog-user-project"] == "payer"
        if request.accepted_encodings != "gzip":
            return 200, ROWS
        return *forward(request), {"Content-Encoding": "gzip"}

    with HttpRelay(minio, google) as relay:
        mock = f"http://127.0.0.1:{relay.port}"
        (tmp_path / "subject").write_text("pod")
        login = {"type": "external_account", "audience": "pool", "token_url": f"{mock}/sts"}
        login["subject_token_type"] = "urn:ietf:params:oauth:token-type:jwt"
        login["credential_source"] = {"file": str(tmp_path / "subject")}
        (tmp_path / "login.json").write_text(json.dumps(login))
        config = f'[stores.g]\nurl = "gs://open/"\nendpoint = "{mock}"\ncredentials = "ambient"\n'
        environment = {
            "GOOGLE_APPLICATION_CREDENTIALS": "login.json",
            "GCE_METADATA_HOST": f"127.0.0.1:{relay.port}",
        }
        result = diff(f"gs://{key}", config + 'billing_project = "payer"', **environment)
    assert result.get("outcome") == "identical", result


def test_another_cloud_of_azure_has_its_own_host(diff, minio):
    """The relay is the proxy, and refuses the tunnel."""
    url = "abfss://lake@shop.dfs.core.chinacloudapi.cn/"
    with HttpRelay(minio, lambda *_: (403, b"")) as relay:
        config = f'[stores.z]\nurl = "{url}"\ncredentials = "ambient"\n'
        environment = {
            "AZURE_STORAGE_ACCOUNT_KEY": "a2V5",
            "AZURE_PROXY_URL": f"http://127.0.0.1:{relay.port}",
        }
        diff(f"{url}t.csv", config, **environment)
    assert {it.path for it in relay.requests} == {"shop.blob.core.chinacloudapi.cn:443"}


def test_the_job_database_takes_usual_parameters(cluster):
    if not cluster.database_url:
        pytest.skip("SQLite has no URL")
    cluster.database_url += (
        "?connect_timeout=9&target_session_attrs=read-write&channel_binding=prefer"
    )
    cluster.configure()
    assert cluster.serve().call("GET", "/diffs")[0] == 200
