"""The list of tracks, and a track's runs."""

from browsing import NARROW, button, fits_across, jobs, picture, visit
from playwright.sync_api import expect

RUNS = "/tracks/orders/runs"


def run(server, first, last, factor=1):
    rows = [[n, n * (factor if n % 4 == 0 else 1)] for n in range(first, last)]
    request = {"source": {"columns": ["id", "v"], "rows": rows}, "on": ["id"]}
    server.diff(request | {"gate": {"fail": {"only_in_b": "any"}}}, RUNS)


def test_accepting_moves_the_baseline_and_can_be_undone(page, server):
    for load in [(0, 80), (0, 95), (30, 120, 2), (0, 125), (10, 125)]:
        run(server, *load)
    page.goto("/#/tracks")
    page.get_by_role("link", name="orders").click()
    status, rows = page.get_by_role("status"), page.locator("tbody tr")
    expect(page.locator(".chart circle.pass")).to_have_count(3)
    expect(page.locator(".chart .removed title").nth(2)).to_have_text("30 removed")
    expect(status).to_have_text("The baseline is run 4.")
    expect(rows.nth(1)).to_contain_text("Baseline")
    expect(rows.nth(2)).to_contain_text("Older than the baseline")
    picture(page, "track")

    page.set_viewport_size(NARROW)
    assert fits_across(button(page, "Accept"))
    page.once("dialog", lambda question: question.dismiss())
    button(page, "Accept").click()
    assert server.call("GET", "/tracks/orders")[1]["last_passed"] == 4
    page.once("dialog", lambda question: question.accept())
    button(page, "Accept").click()
    expect(status).to_have_text("The baseline is run 5.")
    expect(button(page, "Undo")).to_be_focused()
    button(page, "Undo").click()
    expect(status).to_have_text("The baseline is run 4.")


def test_errors_since_the_last_run_are_not_a_pass(page, server):
    run(server, 0, 10)
    for _ in range(2):
        server.diff({"source": {"path": "gone.csv"}}, RUNS)
    page.goto("/#/tracks")
    expect(page.locator("tbody .badge")).to_have_text("error")
    expect(page.locator("tbody")).to_contain_text("2 jobs ended in an error since run 1")
    page.get_by_role("link", name="orders").click()
    expect(page.locator("h1 .badge")).to_have_text("error")
    expect(page.locator("#errors")).to_contain_text("gone.csv: there is no such file")
    picture(page, "track-errors")
    page.get_by_role("link", name="All its jobs").click()
    expect(page.locator("tbody .badge")).to_have_text(["error", "error", "pass"])


def test_a_run_is_compared_again_without_adding_one(page, server):
    for name in ["orders", "reloaded"]:
        visit(page, server, {"source": {"path": f"{name}.parquet"}, "on": ["id"]}, RUNS)
    button(page.locator("[data-column=placed_at]"), "Allow it and run again").click()
    expect(page.locator("#columns tr")).to_have_count(3)
    expect(page.locator(".facts")).to_contain_text("run 2 of orders")
    assert jobs(server)[0]["track"] is None
