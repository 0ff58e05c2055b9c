"""A test that takes `cluster` runs on SQLite and on PostgreSQL."""

import os
import threading

import pytest
from cluster import Cluster, lake
from private_postgres import private_postgres
from relays import HttpRelay


@pytest.fixture(scope="session")
def postgres():
    with private_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def cluster(request, tmp_path):
    url = request.param == "postgres" and request.getfixturevalue("postgres").new_database()
    with Cluster(tmp_path, url) as cluster:
        yield cluster


@pytest.fixture
def minio():
    """Its port."""
    if "TEST_S3_ENDPOINT" not in os.environ:
        pytest.skip("MinIO is not running")
    return os.environ["TEST_S3_ENDPOINT"].rpartition(":")[2]


@pytest.fixture
def held(minio):
    """A store whose answers wait for `go`, and a `request` that reads from it."""

    def hold(request, forward):
        relay.go.wait()
        return forward(request)

    with HttpRelay(minio, hold) as relay:
        relay.go = threading.Event()
        relay.config = lake(endpoint=f"http://127.0.0.1:{relay.port}")
        relay.request = {"path_a": "s3://lake/held.csv", "path_b": "s3://lake/held.csv"}
        yield relay
        relay.go.set()
