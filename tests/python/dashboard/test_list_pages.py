"""The lists of jobs and suites, and a suite's page."""

import re
import shutil

from browsing import HOSTILE, JOIN, button, configured, inline, jobs, picture, submit
from playwright.sync_api import expect

SMALL = inline(["id"], [[1]], [[1]])


def test_the_list_says_what_was_compared_and_what_is_red(page, server):
    for more in [{"path_b": "orders.parquet", "labels": {"dag": HOSTILE}}, {}, {"on": ["absent"]}]:
        server.diff(JOIN | more)
    page.goto("/")
    badges = page.locator("tbody .badge")
    expect(badges).to_have_text(["error", "fail", "pass"])
    expect(page.locator(".subject").first).to_have_text("orders.parquet against reloaded.parquet")
    made = jobs(server)[0]["created_at"][:19].replace("T", " ")
    expect(page.locator("tbody tr").first).to_contain_text(f"{made} UTC")
    picture(page, "jobs")
    page.get_by_role("combobox", name="Verdict").select_option("fail")
    expect(badges).to_have_text(["fail"])
    button(page, "Fails and errors").click()
    expect(badges).to_have_text(["error", "fail"])
    page.get_by_role("combobox", name="Status").select_option("Error")
    expect(badges).to_have_text(["error"])
    page.get_by_role("link", name="Jobs").click()
    page.get_by_role("link", name=f"dag:{HOSTILE}").click()
    expect(badges).to_have_text(["pass"])
    expect(page.get_by_label("Label")).to_have_value(f"dag:{HOSTILE}")


@configured("workers = 0")
def test_a_redraw_keeps_the_focus_and_a_click(page, server):
    job = submit(server, JOIN)
    page.goto("/")
    link = page.get_by_role("link", name="orders.parquet against")
    link.focus()
    submit(server, SMALL)
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(link).to_be_focused()

    link.hover()
    page.mouse.down()
    server.call("POST", f"/diffs/{job['id']}/cancel")
    expect(page.locator("tbody .badge")).to_have_text(["queued", "cancelled"])
    page.mouse.up()
    expect(page.locator("h1")).to_contain_text("The job was cancelled")


@configured("workers = 0")
def test_progress_moves_in_the_list_and_on_the_jobs_page(page, server):
    fraction = 0.25

    def running(route):
        answer = route.fetch().json()
        progress = {"phase": "reading", "rows_a": 1200, "rows_b": 0, "fraction": fraction}
        answer.get("items", [answer])[0] |= {"status": "running", "progress": progress}
        route.fulfill(json=answer)

    submit(server, JOIN)
    page.route(re.compile(r"/diffs(\?|/[0-9a-f-]+$)"), running)
    page.goto("/")
    expect(page.locator(".outcome")).to_contain_text("reading: 1,200 rows in A")
    page.locator(".subject").click()
    page.get_by_text("Request", exact=True).click()
    expect(page.locator("h1 progress")).to_have_attribute("value", "0.25")
    fraction = 0.5
    expect(page.locator("h1 progress")).to_have_attribute("value", "0.5")
    expect(page.locator("pre")).to_be_visible()
    page.unroute_all(behavior="wait")


@configured("workers = 0")
def test_back_and_a_reload_keep_the_page_and_the_place(page, server):
    for n in range(145):
        submit(server, {"path_a": f"{n}.csv", "path_b": "b.csv"})
    page.goto("/")
    first = page.locator(".subject").first
    for name in ["94.csv", "44.csv"]:
        button(page, "Next").click()
        expect(first).to_have_text(f"{name} against b.csv")
        expect(first).to_be_in_viewport()
    link = page.get_by_role("link", name="3.csv against b.csv", exact=True)
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    button(page, "Cancel").click()
    expect(page.locator("h1")).to_contain_text("The job was cancelled")
    for step in [page.go_back, page.reload]:
        step()
        expect(link).to_be_focused()
        assert page.evaluate("scrollY") == top > 0
    button(page, "Previous").click()
    expect(first).to_have_text("94.csv against b.csv")


def test_a_suite_leads_to_its_tables_jobs_and_back(page, server, root):
    for side, source in [("old", "orders"), ("new", "reloaded")]:
        (root / side).mkdir()
        shutil.copy(root / f"{source}.parquet", root / side / "orders.parquet")
        (root / side / "regions.csv").write_text("id\n1\n")
    (root / "old/<i>lost.csv").write_text("id\n1\n")
    server.suite({"a": {"path": "old"}, "b": {"path": "new"}})
    page.goto("/")
    page.get_by_role("link", name="Suites").click()
    expect(page.locator(".outcome")).to_have_text(["1 match, 1 differ, 1 missing"])
    page.get_by_role("link", name="old against new").click()
    expect(page.locator(".table .name")).to_have_text(["<i>lost", "orders", "regions"])
    picture(page, "suite")
    page.get_by_role("link", name="orders", exact=True).click()
    expect(page.locator("#columns")).to_contain_text("placed_at")
    page.get_by_role("link", name="All tables of its suite").click()
    expect(page.locator("h1")).to_have_text("1 match, 1 differ, 1 missing")
    page.go_back()
    button(page.locator("[data-column=placed_at]"), "Allow it and run again").click()
    expect(page.locator("#columns tr")).to_have_count(3)
    assert "suite" not in jobs(server)[0]["labels"]


@configured("workers = 0")
def test_a_waiting_suite_can_be_cancelled(page, server):
    suite = submit(server, {"a": {"path": "old"}, "b": {"path": "new"}}, "/suites")
    page.goto(f"/#/suites/{suite['id']}")
    button(page, "Cancel").click()
    expect(page.locator("h1")).to_contain_text("The suite was cancelled")
