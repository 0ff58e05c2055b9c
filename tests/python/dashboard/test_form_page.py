"""The form: from two files to a diff, and from a job back to its request."""

import os
import re
from pathlib import Path

import duckdb
import openpyxl
import pytest
from browsing import (
    JOIN,
    SIDES,
    button,
    configured,
    inline,
    jobs,
    newest_request,
    picture,
    visit,
)
from playwright.sync_api import expect

LIBDUCKDB = os.environ.get(
    "TEST_DUCKDB_DRIVER", Path(__file__).parents[3] / "target/tools/duckdb/lib/libduckdb.so"
)


def write_two_months(path):
    book = openpyxl.Workbook()
    for name, value in [("March", 1), ("April", 2)]:
        sheet = book.create_sheet(name)
        sheet.append(["id", "v"])
        sheet.append([1, value])
    book.save(path)


def fill(page, **fields):
    for name, text in fields.items():
        page.fill(f"[name={name}]", text)


def drop(page, files):
    """`files` are names, contents and the times of their last change."""
    page.goto("/#/new")
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text, lastModified] of files)
                transfer.items.add(new File([text], name, { lastModified }));
            return transfer;
        }""",
        files,
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})


def test_a_mistake_is_corrected_in_place_and_back_keeps_the_form(page):
    page.goto("/")
    page.get_by_role("link", name="Compare two files").click()
    fill(page, a_path="orders.parquet", b_path="reloded.parquet", on="idd", tolerance="-1")
    for told, correction in [
        ("`tolerance`: must be 0 or more", {"tolerance": "", "segment_by": "status"}),
        ("reloded.parquet: there is no such file", {"b_path": "reloaded.parquet"}),
        ("idd", {"on": "id"}),
    ]:
        button(page, "Compare").click()
        # A job that takes long to fail does so on its own page.
        expect(page.locator(".reason")).to_contain_text(told)
        expect(page.locator(".reason")).to_be_in_viewport()
        if "#/diffs" in page.url:
            page.go_back()
        expect(page.locator("[aria-invalid]")).to_have_count(int("tolerance" in correction))
        picture(page, "form")
        fill(page, **correction)
    button(page, "Compare").click()
    expect(page.locator("h1")).to_contain_text("Fail +0 added, -13 removed")
    for step in [page.go_back, page.reload]:
        step()
        expect(page.locator("[name=b_path]")).to_have_value("reloaded.parquet")
        expect(page.get_by_label("Key columns")).to_have_value("id")
    page.get_by_role("link", name="New diff").click()
    expect(page.locator("[name=b_path]")).to_have_value("")


def test_a_double_click_or_a_lost_answer_makes_one_job(page, server):
    def lose(route):
        route.fetch()
        route.abort()

    page.goto("/#/new")
    fill(page, a_path="orders.parquet", b_path="reloaded.parquet")
    page.route("**/diffs", lose, times=1)
    button(page, "Compare").click()
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
    button(page, "Compare").dblclick()
    expect(page.locator("h1")).to_contain_text("-13 removed")
    assert len(jobs(server)) == 1


def test_two_dropped_files_give_a_diff_with_its_key(page):
    drop(page, [["new.csv", "v,id\nx,1\ny,2\nx,3\n", 2], ["old.csv", "v,id\nx,1\nx,2\n", 1]])
    expect(page.locator("h1")).to_contain_text("+1 added, -0 removed, ~1 changed")
    expect(page.locator("#rows th.key")).to_have_text("id")
    page.get_by_role("link", name="Edit and run again").click()
    expect(page.locator(".file")).to_have_text(["old.csv", "new.csv"])
    expect(page.get_by_label("Key columns")).to_have_value("id")
    fill(page, ignore_columns="v")
    button(page, "Compare").click()
    expect(page.locator("h1")).to_contain_text("+1 added, -0 removed, ~0 changed")


def test_with_no_key_whole_rows_are_offered(page):
    drop(page, [["a.csv", "v\n1\n1\n", 1], ["b.csv", "v\n1\n1\n2\n", 1]])
    expect(page.locator(".reason")).to_contain_text("unique and not NULL")
    button(page, "Compare whole rows").click()
    expect(page.locator("h1")).to_contain_text("+1")


@configured("max_upload = 0")
def test_a_refused_upload_is_told_at_its_side(page):
    page.goto("/#/new")
    file = {"name": "b.csv", "mimeType": "text/csv", "buffer": b"id\n1\n"}
    page.locator("#side-b [type=file]").set_input_files(file)
    expect(page.locator("#side-b").get_by_role("alert")).to_contain_text("upload")


@configured('[stores.drop]\nurl = "file://TMP/store/"')
def test_stores_folders_and_sheets_are_browsed(page, root, tmp_path):
    (root / "books").mkdir()
    write_two_months(root / "books/2026.xlsx")
    (tmp_path / "store/now.csv").write_text("id,v\n1,2\n")
    page.goto("/#/new")
    dialog = page.get_by_role("dialog")
    button(page.locator("#side-a"), "Browse").click()
    for name in ["local", "books/", "Up", "books/", "2026.xlsx"]:
        button(dialog, name).click()
    expect(button(dialog, "March")).to_be_visible()
    picture(page, "browse")
    dialog.get_by_label("Filter").fill("apr")
    expect(dialog.locator(".choices button")).to_have_text(["April"])
    button(dialog, "April").click()
    expect(page.locator("#side-a").get_by_label("Sheet")).to_have_value("April")
    button(page.locator("#side-b"), "Browse").click()
    dialog.get_by_role("button", name="drop: file://").click()
    button(dialog, "now.csv").click()
    button(page, "Compare").click()
    expect(page.locator("h1")).to_contain_text("~0 changed, 1 unchanged")


def test_the_sheets_of_an_upload_are_browsed(page, tmp_path):
    write_two_months(tmp_path / "2026.xlsx")
    page.goto("/#/new")
    for name, sheet in [("a", "March"), ("b", "April")]:
        side = page.locator(f"#side-{name}")
        side.locator("[type=file]").set_input_files(tmp_path / "2026.xlsx")
        expect(side.get_by_role("status")).to_have_text("2026.xlsx")
        button(side, "Browse").click()
        button(page.get_by_role("dialog"), sheet).click()
    fill(page, on="id")
    button(page, "Compare").click()
    expect(page.locator("h1")).to_contain_text("~1 changed, 0 unchanged")


@configured('[keys.k]\ntoken = "mine"\n[keys.o]\ntoken = "other"\naccess = "submit"')
def test_the_sheets_of_another_keys_upload_are_not_listed(server, tmp_path):
    write_two_months(tmp_path / "2026.xlsx")
    server.token = "mine"
    _, upload = server.call(
        "POST", "/uploads?name=2026.xlsx", (tmp_path / "2026.xlsx").read_bytes()
    )
    route = f"/dashboard/choices?upload={upload['id']}"
    assert server.call("GET", route)[1]["items"] == [{"table": "March"}, {"table": "April"}]
    server.token = "other"
    assert server.call("GET", route)[1]["code"] == "source_not_found"


@pytest.mark.skipif(not Path(LIBDUCKDB).exists(), reason="DuckDB's library is not installed")
@configured(
    f'[connections.duck]\nkind = "duckdb"\npath = "TMP/w.duckdb"\ndriver = "{LIBDUCKDB}"\n'
    "allow_sql = true"
)
def test_a_table_is_browsed_and_compared_with_a_query(page, tmp_path):
    with duckdb.connect() as database:
        database.sql(f"attach '{tmp_path}/w.duckdb' (storage_version 'v1.0.0')")
        database.sql("create table w.sales as select range id, 1 v from range(5)")
    page.goto("/#/new")
    for side in "ab":
        page.select_option(f"[name={side}_source]", "connection:duck")
    button(page.locator("#side-a"), "Browse").click()
    page.get_by_role("dialog").get_by_role("button", name="sales").click()
    fill(page, b_query="select *\nfrom sales where id > 1")
    button(page, "Compare").click()
    expect(page.locator("h1")).to_contain_text("-2 removed")
    page.get_by_role("link", name="Edit and run again").click()
    expect(page.locator("[name=b_query]")).to_have_value("select *\nfrom sales where id > 1")
    picture(page, "query")


def test_an_edited_request_keeps_all_that_was_not_edited(page, server):
    a = {"path": "orders.parquet", "filter": [{"column": "id", "op": "<", "value": 2**60 + 1}]}
    rest = {"a": a, "tolerance": 0.5, "ignore_case": False, "ignore_spaces": True, "limit": 0}
    rest |= {"gate": {"fail": {"changed": "1%"}}, "labels": {"dag": "x"}}
    visit(page, server, rest | {"path_b": "reloaded.parquet", "on": ["absent"]})
    page.get_by_role("link", name="Edit and run again").click()
    expect(page.get_by_label("Extra spaces")).to_be_checked()
    fill(page, on="id", limit="")
    page.reload()
    expect(page.locator("[name=limit]")).to_have_value("")
    button(page, "Compare").click()
    expect(page.locator("h1")).to_contain_text("-13 removed")
    del rest["limit"]
    assert newest_request(server) == rest | {"b": {"path": "reloaded.parquet"}, "on": ["id"]}


def test_what_the_server_does_not_keep_is_asked_for(page, server):
    visit(page, server, inline(["id", "v"], [[1, "a"], [2, "b"]], [[1, "A"], [2, "B"]]))
    button(page, "Allow it and run again").click()
    expect(page.locator("#gaps")).to_contain_text("the inline rows of A and the inline rows of B")
    expect(page.locator("[name=more]")).to_have_value(re.compile("ignore_case"))
    button(page, "Compare").click()
    expect(page.get_by_role("alert")).to_contain_text("does not keep")

    hidden = {"path": "orders.parquet", "filter": [{"column": "status", "op": "=", "value": "x"}]}
    more = {"a": hidden, "path_a": None, "redact": ["status"], "accept": [{"keys": [[1]]}]}
    visit(page, server, JOIN | more)
    page.get_by_role("link", name="Edit and run again").click()
    expect(page.locator("#gaps")).to_contain_text("A's filter on status and the accepted keys")
    assert len(jobs(server)) == 2
    fill(page, more="")
    expect(page.locator("#gaps")).to_be_hidden()


def test_a_suggested_key_is_taken_with_one_click(page, server):
    visit(page, server, SIDES)
    button(page, "Match by this key").click()
    expect(page.locator("h1")).to_contain_text("+0 added, -13 removed, ~")
