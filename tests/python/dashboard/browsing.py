"""Steps that the dashboard's tests share."""

import os

import pytest

HOSTILE = '<img src=x onerror="document.title=1"></head>'
WIDE, NARROW = {"width": 1240, "height": 860}, {"width": 390, "height": 844}
SIDES = {"path_a": "orders.parquet", "path_b": "reloaded.parquet"}
JOIN = SIDES | {"on": ["id"]}


def configured(text):
    return pytest.mark.parametrize("server", [text], indirect=True, ids=["configured"])


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def picture(page, name):
    """Checks that the page fits a desk's screen and a phone's."""
    folder, before = os.environ.get("SCREENSHOTS"), page.viewport_size
    views = [("narrow", NARROW, "light"), ("dark", WIDE, "dark"), ("light", WIDE, "light")]
    for label, size, scheme in views if folder else views[:2]:
        page.set_viewport_size(size)
        if folder:
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{label}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), label
    page.set_viewport_size(before)


def fits_across(locator):
    box = locator.bounding_box()
    return 0 <= box["x"] and box["x"] + box["width"] <= locator.page.viewport_size["width"]


def submit(server, request, route="/diffs"):
    status, job = server.call("POST", route, request)
    assert status < 400, job
    return job


def visit(page, server, request, route="/diffs"):
    job = server.wait(submit(server, request, route))
    page.goto(f"/#/diffs/{job['id']}")
    return job


def jobs(server):
    """The newest first."""
    return server.call("GET", "/diffs")[1]["items"]


def newest_request(server):
    return server.call("GET", f"/diffs/{jobs(server)[0]['id']}")[1]["request"]


def saved(page, name):
    """The file that a click on the button downloads."""
    with page.expect_download() as saving:
        button(page, name).click()
    return saving.value


def inline(columns, a, b):
    """A join on the first column."""
    sides = {side: {"columns": columns, "rows": rows} for side, rows in [("a", a), ("b", b)]}
    return sides | {"on": columns[:1]}
