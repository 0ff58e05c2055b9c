"""Real servers, each of which demands a key."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
from service import Service
from support import SAMPLES, TOKEN

os.environ |= {"DO_NOT_TRACK": "1", "DAGSTER_DISABLE_TELEMETRY": "1", "NO_PROXY": "*"}

UNREACHABLE = '[connections.gone]\nkind = "duckdb"\npath = "none"\ndriver = "/no/such/driver"\n'


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    @contextlib.contextmanager
    def serve(*flags):
        root, home = tmp_path_factory.mktemp("root"), tmp_path_factory.mktemp("home")
        shutil.copytree(SAMPLES, root / "docs/samples")
        config = home / "config.toml"
        config.write_text(f'[keys.test]\ntoken = "{TOKEN}"\naccess = "submit"\n{UNREACHABLE}')
        binary = Path(os.environ["TEST_BINARY"])
        service = Service(binary, root, home, "--config", str(config), *flags)
        service.token, service.root, service.url = TOKEN, root, f"http://{service.address}"
        service.port = service.address.split(":")[1]
        with service:
            yield service

    return serve


@pytest.fixture
def server(serve):
    with serve() as service:
        yield service


@pytest.fixture
def idle(serve):
    """Its jobs stay queued, so a test can act while something waits for one."""
    with serve("--workers", "0") as service:
        yield service
