"""The writers, each on this machine's disk alone."""

import os
from pathlib import Path

import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession
from service import Service


@pytest.fixture(scope="session")
def spark():
    server = SparkConnectServer(ip="127.0.0.1", port=0)
    server.start()
    session = SparkSession.builder.remote(
        f"sc://127.0.0.1:{server.listening_address[1]}"
    ).getOrCreate()
    session.conf.set("spark.sql.session.timeZone", "UTC")
    yield session
    session.stop()
    server.stop()


@pytest.fixture
def catalog(tmp_path):
    """pyiceberg's, with a namespace `db`."""
    catalog = SqlCatalog(
        "tests", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path.as_uri()
    )
    catalog.create_namespace("db")
    return catalog


@pytest.fixture
def configured(tmp_path, tmp_path_factory):
    """Makes a server whose root is the test's folder."""

    def server(config):
        home = tmp_path_factory.mktemp("home")
        (home / "diffgate.toml").write_text(config)
        return Service(
            Path(os.environ["TEST_BINARY"]), tmp_path, home, "--config", str(home / "diffgate.toml")
        )

    return server
