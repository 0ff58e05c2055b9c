"""A job's page: its findings, its rows, and the runs that follow from them."""

import duckdb
from browsing import (
    HOSTILE,
    JOIN,
    NARROW,
    button,
    fits_across,
    inline,
    newest_request,
    picture,
    saved,
    visit,
)
from playwright.sync_api import expect


def test_from_the_verdict_to_the_rows_and_back(page, server):
    gate = {"fail": {"changed": "1%", "only_in_a": 20}, "schema": {"only_in_b": "warn"}}
    visit(page, server, JOIN | {"gate": gate, "labels": {"dag": "orders"}})
    status = page.get_by_role("status")
    expect(page.locator("h1")).to_contain_text("Fail +0 added, -13 removed")
    expect(page.locator(".rules")).to_contain_text("over the limit of 1% (50)")
    expect(page.locator("#schema")).to_contain_text("channel")
    expect(page.locator("#columns tr").first).to_contain_text("B is A times 100.")
    expect(page.locator("#rows tbody tr")).to_have_count(50)
    picture(page, "job")
    button(page, "Next").click()
    expect(status).to_contain_text("Rows 51 to 100")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("Rows 101 to 150")
    top = page.evaluate("scrollY")
    page.reload()
    expect(status).to_contain_text("Rows 101 to 150")
    assert page.evaluate("scrollY") == top > 0

    button(page.locator("#columns"), "status").click()
    expect(status).to_have_text("Rows 1 to 24 of 24")
    expect(page.get_by_label("Changed in column")).to_have_value("status")
    expect(page.locator("#rows ins .null")).to_have_count(24)
    page.go_back()
    expect(status).to_contain_text("Rows 101 to 150")
    expect(page.get_by_label("Changed in column")).to_have_value("")
    button(page, "Previous").click()
    expect(status).to_contain_text("Rows 51 to 100")
    button(page, "Removed 13").click()
    expect(page.locator("#rows tbody tr")).to_have_count(13)
    assert saved(page, "CSV").path().read_text().splitlines()[1].startswith("9,Birch & Co,")


def test_a_search_by_key_and_a_repair(page, server):
    accept = [{"keys": [[9]], "kinds": ["only_in_a"], "reason": HOSTILE}]
    b = {"path": "reloaded.parquet", "exclude": ["channel"]}
    visit(page, server, JOIN | {"path_b": None, "b": b, "accept": accept, "segment_by": ["status"]})
    expect(page.locator("#segments tbody tr")).to_have_count(3)
    for key, state in [("2", "unchanged"), ("14", "Changed"), ("9", "Removed")]:
        page.get_by_label("id", exact=True).fill(key)
        button(page, "Find").click()
        expect(page.locator("#found > p")).to_contain_text(state)
    page.reload()
    expect(page.locator("#found td.excused")).to_have_text(f"accepted: {HOSTILE}")
    picture(page, "fix")
    repair = saved(page, "Repair of B").path()
    inserts = f"select count(*) from read_parquet('{repair}') where _op = 'insert'"
    assert duckdb.sql(inserts).fetchall() == [(12,)]


def test_a_download_has_the_rows_that_it_names(page, server, root):
    for name, v, w in [("a", "0", "0"), ("b", "1", "(range % 10 = 0)::int")]:
        duckdb.sql(f"copy (select range id, {v} v, {w} w from range(5000)) to '{root}/{name}.csv'")
    visit(page, server, {"path_a": "a.csv", "path_b": "b.csv", "on": ["id"]})
    expect(page.get_by_text("Download the first 1,000 of 5,000")).to_be_visible()
    button(page, "Repair of B").click()
    expect(page.locator("#repair").get_by_role("alert")).to_be_in_viewport()
    picture(page, "cut")
    page.get_by_label("Changed in column").select_option("w")
    expect(page.get_by_text("Download the first 100 of 500")).to_be_visible()
    button(page, "Run again and store all rows").click()
    expect(page.get_by_text("Download 500")).to_be_visible()
    assert len(saved(page, "JSON Lines").path().read_text().splitlines()) == 500
    page.get_by_label("Changed in column").select_option("")
    expect(page.get_by_text("Download 5,000")).to_be_visible()
    assert len(saved(page, "JSON Lines").path().read_text().splitlines()) == 5000


def test_a_column_with_no_stored_row_offers_no_download(page, server):
    a, b = [[1, 0, 0], [2, 0, 0]], [[1, 1, 0], [2, 0, 1]]
    visit(page, server, inline(["id", "early", "late"], a, b) | {"limit": 1})
    expect(page.get_by_role("status")).to_have_text("Rows 1 to 1 of the 1 stored")
    page.get_by_label("Changed in column").select_option("late")
    expect(page.locator("#rows .note")).to_contain_text("The job stored none of these rows.")
    expect(button(page, "CSV")).to_have_count(0)


def test_one_click_applies_a_cause_or_narrows_to_a_cluster(page, server, root):
    rules = {"placed_at": {"ignore_case": True}, "total": {"tolerance": 1}}
    visit(page, server, JOIN | {"column_rules": rules})
    button(page.locator("[data-column=placed_at]"), "Allow it and run again").click()
    expect(page.locator("#columns tr")).to_have_count(3)
    rules["placed_at"]["time_tolerance_seconds"] = 3600
    assert newest_request(server)["column_rules"] == rules

    columns = "* exclude (customer), customer as buyer"
    duckdb.sql(f"copy (select {columns} from '{root}/reloaded.parquet') to '{root}/b.parquet'")
    a = {"path": "orders.parquet", "rename": {"customer": "buyer"}}
    visit(page, server, {"a": a, "path_b": "b.parquet", "on": ["id"]})
    cluster = page.locator("#clusters li", has_text="All 13 removed rows have")
    button(cluster, "Narrow to these rows").click()
    expect(page.locator("#compared")).to_contain_text("Birch & Co")
    narrowed = newest_request(server)
    for side, column in [("a", "customer"), ("b", "buyer")]:
        assert narrowed[side]["filter"] == [{"column": column, "op": "=", "value": "Birch & Co"}]


def test_an_option_for_a_side_joins_its_short_form(page, server, root):
    def with_a_sides_option(route):
        report = route.fetch().text()
        option = """<p data-option='{"b": {"read": {"day_first": true}}}'></p>"""
        route.fulfill(body=report.replace("<h2>Compared", f"{option}<h2>Compared"))

    page.route("**/report", with_a_sides_option, times=1)
    (root / "t.csv").write_text("id\n1\n")
    job = visit(page, server, {"path_a": "t.csv", "path_b": "t.csv"})
    button(page, "Allow it and run again").click()
    page.wait_for_url(lambda url: job["id"] not in url)
    assert newest_request(server)["b"] == {"path": "t.csv", "read": {"day_first": True}}


def test_the_last_of_200_columns_stands_beside_the_key(page, server):
    names = ["shop", "id"] + [f"measure_{n}" for n in range(200)]
    a, b = ([["s", n, *range(120), *[n + by] * 80] for n in range(20)] for by in [0, 1])
    visit(page, server, inline(names, a, b) | {"on": ["shop", "id"]})
    page.get_by_label("Changed in column").select_option("measure_199")
    expect(page.locator("#rows th").nth(3)).to_have_text("measure_199")
    page.locator("#rows th").last.scroll_into_view_if_needed()
    first, second = page.locator("#rows tbody tr").first.locator(".key").all()
    assert fits_across(first) and fits_across(second)
    assert first.bounding_box()["x"] < second.bounding_box()["x"]
    picture(page, "wide")
    page.get_by_label("Changed in column").select_option("measure_198")
    expect(page.locator("#rows th").nth(3)).to_have_text("measure_198")
    assert fits_across(page.locator("#rows th").nth(3))


def test_repeated_keys_no_rows_and_an_error(page, server):
    twice = [[7, "a"], [7, "b"]]
    gate = {"fail": {"duplicate_keys": 0}}
    visit(page, server, inline(["id", "v"], twice, twice) | {"gate": gate})
    expect(page.locator("#repeated")).to_contain_text("7")

    visit(page, server, inline(["id"], [], []))
    expect(page.locator(".rules")).to_contain_text("Both sides are empty.")
    expect(page.get_by_text("No row is added, removed or changed.")).to_be_visible()

    visit(page, server, JOIN | {"on": [HOSTILE]})
    expect(page.locator("h1")).to_contain_text("Column not found")
    expect(page.locator(".reason")).to_contain_text("<img src=x")
    picture(page, "failed")


def test_a_phone_shows_the_causes_and_the_form(page, server):
    page.set_viewport_size(NARROW)
    visit(page, server, JOIN)
    expect(page.locator("#columns tr")).to_have_count(4)
    assert all(map(fits_across, page.locator("#columns strong, #columns button").all()))
    page.get_by_role("link", name="Edit and run again").click()
    expect(button(page, "Compare")).to_be_visible()
    assert all(map(fits_across, page.locator("form :is(input, select, button):visible").all()))
