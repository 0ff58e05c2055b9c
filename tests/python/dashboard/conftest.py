"""The dashboard and the HTML report, in headless Chromium, each test with a server of its own.

With $SCREENSHOTS set to a folder, the pages are saved there: light, dark and narrow.
"""

import os
import shutil
from pathlib import Path

import duckdb
import pytest
from browsing import WIDE
from playwright.sync_api import expect, sync_playwright
from service import Service

ORDERS = """select n as id, ['Alder', 'Birch', 'Cedar', 'Elm'][n % 4 + 1] || ' & Co' as customer,
    ['pending', 'shipped', 'paid'][n % 3 + 1] as status,
    (hash(n) % 90000 / 100)::decimal(9, 2) as total,
    timestamp '2026-12-01' + to_minutes(n * 7) as placed_at from range(1, 5001) t(n)"""
RELOADED = f"""select id, customer || if(id % 97 = 0, ' ', '') as customer,
    if(id % 211 = 1, null, status) as status, if(id % 14 = 0, total * 100, total) as total,
    if(id % 25 = 0, placed_at + interval 1 hour, placed_at) as placed_at, 'web' as channel
    from ({ORDERS}) where id % 400 <> 9"""

expect.set_options(timeout=30_000)


# While it lasts, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "root").mkdir()
    for name, query in [("orders", ORDERS), ("reloaded", RELOADED)]:
        duckdb.sql(f"copy ({query}) to '{root}/{name}.parquet'")
    return root


@pytest.fixture
def server(request, root, tmp_path):
    """Its parameter is its configuration, in which TMP stands for the test's folder."""
    (tmp_path / "store").mkdir()
    (tmp_path / "c.toml").write_text(getattr(request, "param", "").replace("TMP", str(tmp_path)))
    binary = Path(os.environ["TEST_BINARY"])
    with Service(binary, root, tmp_path / "home", f"--config={tmp_path}/c.toml") as service:
        yield service


@pytest.fixture
def page(browser, server):
    """Fails the test on a script's error, a breach of the policy, or a call to another host."""
    home, faults = f"http://{server.address}", []
    page = browser.new_page(base_url=home, viewport=WIDE, timezone_id="Asia/Tokyo")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
    page.on(
        "request", lambda it: it.url.startswith((home, "file:", "blob:")) or faults.append(it.url)
    )
    yield page
    page.context.close()
    assert faults == []
