"""One server for all the tests, with a folder under its root for each."""

import os
from pathlib import Path

import pytest
from service import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    root, home = tmp_path_factory.getbasetemp(), tmp_path_factory.mktemp("home")
    with Service(Path(os.environ["TEST_BINARY"]), root, home) as running:
        yield running
