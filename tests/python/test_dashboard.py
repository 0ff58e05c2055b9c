"""The dashboard and the HTML report, in headless Chromium.

With $SCREENSHOTS set to a folder, the pages are saved there, light and dark.
"""

import os
import shutil
from pathlib import Path

import duckdb
import pytest
from playwright.sync_api import expect, sync_playwright
from service import Service

HOSTILE = '<img src=x onerror="document.title=1"></head>'
ORDERS = """select n as id, ['Alder', 'Birch', 'Cedar', 'Elm'][n % 4 + 1] || ' & Co' as customer,
    ['pending', 'shipped', 'paid'][n % 3 + 1] as status,
    (hash(n) % 90000 / 100)::decimal(9, 2) as total,
    timestamp '2026-12-01' + to_minutes(n * 7) as placed_at from range(1, 5001) t(n)"""
RELOADED = f"""select id, customer || if(id % 97 = 0, ' ', '') as customer,
    if(id % 211 = 1, null, status) as status, if(id % 14 = 0, total * 100, total) as total,
    if(id % 25 = 0, placed_at + interval 1 hour, placed_at) as placed_at, 'web' as channel
    from ({ORDERS}) where id % 400 <> 9"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def server(request, tmp_path):
    for name, query in [("orders", ORDERS), ("reloaded", RELOADED)]:
        duckdb.sql(f"copy ({query}) to '{tmp_path}/{name}.parquet'")
    (tmp_path / "c.toml").write_text(getattr(request, "param", ""))
    binary = Path(os.environ["TEST_BINARY"])
    with Service(binary, tmp_path, tmp_path / "home", f"--config={tmp_path}/c.toml") as service:
        yield service


@pytest.fixture
def page(browser, server):
    """Fails the test on a script's error, a breach of the policy, or a call to another host."""
    home, faults = f"http://{server.address}", []
    page = browser.new_page(base_url=home, viewport={"width": 1240, "height": 860})
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
    page.on(
        "request", lambda it: it.url.startswith((home, "file:", "blob:")) or faults.append(it.url)
    )
    yield page
    page.context.close()
    assert faults == []


def picture(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        for scheme in ["dark", "light"]:
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{scheme}.png")


def visit(page, server, request):
    job = server.wait(server.call("POST", "/diffs", request)[1])
    page.goto(f"/#/diffs/{job['id']}")
    return job


def test_a_failed_gate_shows_the_way_to_its_fix(page, server):
    sides = {"path_a": "orders.parquet", "b": {"path": "reloaded.parquet", "exclude": ["channel"]}}
    accept = [{"keys": [[9]], "kinds": ["only_in_a"], "reason": HOSTILE}]
    visit(page, server, sides | {"on": ["id"], "accept": accept, "segment_by": ["status"]})
    expect(page.locator("#clusters")).to_contain_text("All 13 removed rows have customer")
    expect(page.locator("#segments tbody tr")).to_have_count(3)
    page.get_by_role("button", name="Removed 13").click()
    expect(page.locator("#rows .excused").last).to_have_text(f"accepted: {HOSTILE}")
    for key, state in [("14", "Changed"), ("9", "Removed"), ("2", "unchanged")]:
        page.get_by_label("id", exact=True).fill(key)
        page.get_by_role("button", name="Find").click()
        expect(page.locator("#found p")).to_contain_text(state)
    picture(page, "fix")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Repair of B").click()
    inserts = f"select count(*) from read_parquet('{saving.value.path()}') where _op = 'insert'"
    assert duckdb.sql(inserts).fetchall() == [(12,)]


def test_a_diff_from_the_form_to_its_rows(page):
    page.goto("/")
    expect(page.get_by_text("No jobs yet.")).to_be_visible()
    page.get_by_role("link", name="New diff").click()
    for name, text in [("a", "orders.parquet"), ("b", "reloaded.parquet"), ("on", "id")]:
        page.fill(f"[name={name}]", text)
    page.fill("[name=more]", '{"tolerence": 1}')
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean `tolerance`?")
    picture(page, "form")
    gate = '{"fail": {"changed": "1%", "only_in_a": 20}, "schema": {"only_in_b": "warn"}}'
    page.fill("[name=more]", f'{{"gate": {gate}, "labels": {{"dag": "orders"}}}}')
    page.get_by_role("button", name="Compare").click()

    expect(page.locator("h1")).to_contain_text("Fail +0 added, -13 removed")
    expect(page.locator(".rules")).to_contain_text("over the limit of 1% (50)")
    expect(page.locator("#schema")).to_contain_text("channel")
    expect(page.locator("#columns tr").first).to_contain_text("B is A times 100.")
    expect(page.locator("#rows tbody tr")).to_have_count(50)
    picture(page, "job")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("status")).to_contain_text("Rows 51 to 100")
    page.locator("[data-column=status]").click()
    expect(page.get_by_role("status")).to_have_text("Rows 1 to 24 of 24")
    expect(page.locator("#rows ins .null")).to_have_count(24)
    page.get_by_role("button", name="Removed 13").click()
    expect(page.locator("#rows tbody tr")).to_have_count(13)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith("9,Birch & Co,")


def test_the_list_is_filtered_and_live(page, server):
    same = {"path_a": "orders.parquet", "path_b": "orders.parquet"}
    for more in [{"labels": {"dag": HOSTILE}}, {"path_b": "reloaded.parquet"}, {"on": ["absent"]}]:
        server.diff(same | more)
    page.goto("/")
    expect(page.locator("tbody .badge")).to_have_text(["error", "fail", "pass"])
    rows = "select range id, md5(range::text) v from range(3000000)"
    duckdb.sql(f"copy ({rows}) to '{server.home.parent}/big.parquet'")
    server.call("POST", "/diffs", {"path_a": "big.parquet", "path_b": "big.parquet"})
    expect(page.locator("tbody progress")).to_be_visible()
    picture(page, "jobs")
    page.locator("tbody progress").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("The job was cancelled")

    page.go_back()
    page.select_option("[name=verdict]", "fail")
    expect(page.locator("tbody .badge")).to_have_text(["fail"])
    page.select_option("[name=verdict]", "")
    page.get_by_role("link", name=f"dag:{HOSTILE}").click()
    expect(page.locator("tbody .badge")).to_have_text(["pass"])


def test_cells_stay_text_and_look_like_what_they_are(page, server, tmp_path):
    values = [[None, ""], ["x", "x "], ["NULL", HOSTILE], ["a\tb", "a b"]]
    values.append([{"n": 10**20}, {"n": 10**20 + 1}])
    a, b = (
        {"columns": ["id", HOSTILE], "rows": [[n, it[side]] for n, it in enumerate(values)]}
        for side in range(2)
    )

    def check():
        shown = page.locator("table.rows")
        expect(shown.locator("del")).to_have_text(
            ["NULL", "x", "NULL", "a\\tb", f'{{"n":{10**20}}}']
        )
        expect(shown.locator("ins").nth(2)).to_have_text(HOSTILE)
        expect(shown.locator("ins").nth(4)).to_contain_text(str(10**20 + 1))
        for mark in [".null", ".empty", ".spaces"]:
            expect(shown.locator(mark)).to_have_count(1)
        assert page.locator("img").count() == 0
        color = shown.locator("ins").first.evaluate("it => getComputedStyle(it).backgroundColor")
        assert color != "rgba(0, 0, 0, 0)"

    visit(page, server, {"a": a, "b": b, "on": ["id"], "labels": {HOSTILE: HOSTILE}})
    check()
    picture(page, "cells")
    with page.expect_download() as download:
        page.get_by_role("button", name="HTML report").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    check()
    picture(page, "report")


def test_200_columns_no_rows_and_a_failed_job(page, server):
    names = ["id"] + [f"measure_{n}" for n in range(200)]
    a = {"columns": names, "rows": [[n, *range(200)] for n in range(60)]}
    b = {"columns": names, "rows": [[n, *range(120), *[n * n] * 80] for n in range(60)]}
    visit(page, server, {"a": a, "b": b, "on": ["id"]})
    expect(page.locator("#columns tr")).to_have_count(80)
    expect(page.locator("#rows th").nth(2)).to_have_text("measure_120")
    picture(page, "wide")

    visit(page, server, {"a": a | {"rows": []}, "b": a | {"rows": []}})
    expect(page.locator(".rules")).to_contain_text("Both sides are empty.")
    expect(page.get_by_text("No row is added, removed or changed.")).to_be_visible()
    picture(page, "empty")

    visit(page, server, {"path_a": "orders.parquet", "path_b": "orders.parquet", "on": [HOSTILE]})
    expect(page.locator("h1")).to_contain_text("Column not found")
    expect(page.locator(".reason")).to_contain_text("<img src=x")
    picture(page, "failed")


def test_a_track_charts_its_runs(page, server):
    for first, last, factor in [(0, 80, 1), (0, 95, 1), (0, 110, 1), (30, 120, 2), (0, 125, 1)]:
        rows = [[n, n * (factor if n % 4 == 0 else 1)] for n in range(first, last)]
        run = {"source": {"columns": ["id", "v"], "rows": rows}, "on": ["id"]}
        server.diff(run | {"gate": {"fail": {"only_in_b": "any"}}}, "/tracks/orders/runs")
    page.goto("/#/tracks")
    page.get_by_role("link", name="orders").click()
    expect(page.locator(".chart circle.pass")).to_have_count(4)
    expect(page.locator(".chart .removed title").nth(3)).to_have_text("30 removed")
    picture(page, "track")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Accepted")).to_be_visible()


@pytest.mark.parametrize("server", ['[keys.k]\ntoken = "right"'], indirect=True, ids=["keyed"])
def test_it_asks_for_a_key(page, server):
    server.token = "right"
    visit(page, server, {"path_a": "orders.parquet", "path_b": "reloaded.parquet"})
    for title, token in [("This server needs a key.", "wrong"), ("has no such key", "right")]:
        expect(page.locator("h1")).to_contain_text(title)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("button", name="Parquet").click()
    assert download.value.path().read_bytes()[:4] == b"PAR1"
    page.get_by_role("button", name="Forget the key").click()
    expect(page.locator("h1")).to_have_text("This server needs a key.")


def test_a_suite_leads_to_its_tables_jobs_and_back(page, server, tmp_path):
    for side, source in [("old", "orders"), ("new", "reloaded")]:
        (tmp_path / side).mkdir()
        shutil.copy(tmp_path / f"{source}.parquet", tmp_path / side / "orders.parquet")
        (tmp_path / side / "regions.csv").write_text("id\n1\n")
    (tmp_path / "old/<i>lost.csv").write_text("id\n1\n")
    server.suite({"a": {"path": "old"}, "b": {"path": "new"}})
    page.goto("/")
    page.get_by_role("link", name="Suites").click()
    page.get_by_role("link", name="1 match, 1 differ, 1 missing").click()
    expect(page.locator(".table .name")).to_have_text(["<i>lost", "orders", "regions"])
    picture(page, "suite")
    page.get_by_role("link", name="orders", exact=True).click()
    expect(page.locator("#columns")).to_contain_text("placed_at")
    page.get_by_role("link", name="All tables of its suite").click()
    expect(page.locator("h1")).to_have_text("1 match, 1 differ, 1 missing")


@pytest.mark.parametrize("server", ["workers = 0"], indirect=True)
def test_a_waiting_suite_can_be_cancelled(page, server):
    suite = server.call("POST", "/suites", {"a": {"path": "old"}, "b": {"path": "new"}})[1]
    page.goto(f"/#/suites/{suite['id']}")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("The suite was cancelled")
