"""What holds on every page: keys, outages and addresses."""

import pytest
from browsing import JOIN, button, configured, saved, submit, visit
from playwright.sync_api import expect

KEYS = '[keys.k]\ntoken = "right"\n[keys.r]\ntoken = "reader"\naccess = "read"'


def give_key(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


@configured(KEYS)
def test_it_asks_for_a_key_and_offers_a_reader_only_reading(page, server):
    server.token = "right"
    for name in ["orders", "reloaded"]:
        request = {"source": {"path": f"{name}.parquet"}, "on": ["id"], "gate": {}, "limit": 5}
        server.diff(request, "/tracks/orders/runs")
    visit(page, server, JOIN | {"limit": 5})
    for title, token in [("This server needs a key.", "wrong"), ("has no such key", "right")]:
        expect(page.locator("h1")).to_contain_text(title)
        give_key(page, token)
    assert saved(page, "Parquet").path().read_bytes()[:4] == b"PAR1"
    offers = page.locator(":is(a, button):visible:text-matches('again|Narrow|New diff|Accept')")
    expect(offers).not_to_have_count(0)

    button(page, "Forget the key").click()
    expect(page.locator("h1")).to_have_text("This server needs a key.")
    give_key(page, "reader")
    expect(page.locator("#rows table")).to_be_visible()
    expect(offers).to_have_count(0)
    page.goto("/#/tracks/orders")
    expect(page.locator("tbody .badge")).to_have_text(["fail", "pass"])
    expect(offers).to_have_count(0)
    page.goto("/#/new")
    expect(page.get_by_text("This key may only read.")).to_be_visible()


@configured(f'workers = 0\n{KEYS}\n[keys.other]\ntoken = "other"\naccess = "submit"')
@pytest.mark.parametrize("route", ["diffs", "suites"])
def test_cancel_is_offered_only_to_a_key_that_may(page, server, route):
    server.token = "right"
    request = JOIN if route == "diffs" else {"a": {"path": "old"}, "b": {"path": "new"}}
    page.goto(f"/#/{route}/{submit(server, request, f'/{route}')['id']}")
    for token, buttons in [("right", 1), ("other", 0), ("reader", 0)]:
        give_key(page, token)
        expect(page.locator("h1")).to_contain_text("Waiting for a worker")
        expect(button(page, "Cancel")).to_have_count(buttons)
        button(page, "Forget the key").click()


@configured("workers = 0")
def test_a_waiting_job_outlasts_an_outage(page, server, tmp_path):
    page.goto(f"/#/diffs/{submit(server, JOIN)['id']}")
    expect(page.locator("h1")).to_contain_text("Waiting for a worker")
    server.__exit__()
    expect(page.locator("#outage")).to_be_in_viewport()
    button(page, "Cancel").click()
    expect(page.locator(".problem")).to_contain_text("The server did not answer")
    (tmp_path / "c.toml").write_text("")
    server.__enter__()
    expect(page.locator("h1")).to_contain_text("-13 removed")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_next_outlasts_an_outage_and_tells_of_an_error_in_view(page, server):
    job = visit(page, server, JOIN)
    expect(page.get_by_role("status")).to_contain_text("Rows 1 to 50")
    server.__exit__()
    button(page, "Next").click()
    expect(page.locator("#outage")).to_be_in_viewport()
    server.__enter__()
    expect(page.get_by_role("status")).to_contain_text("Rows 51 to 100")
    expect(page.get_by_role("alert")).to_have_count(0)

    server.call("DELETE", f"/diffs/{job['id']}")
    button(page, "Next").click()
    expect(page.locator("#rows").get_by_role("alert")).to_be_in_viewport()


def test_an_unknown_address_says_so(page):
    page.goto("/#/nowhere")
    expect(page.locator("h1")).to_have_text("There is no such page")
    page.goto("/#/tracks/absent")
    expect(page.get_by_role("alert")).to_contain_text("track")


def test_it_stays_under_a_proxys_prefix(page, server):
    home, asked = f"http://{server.address}/", []

    def proxy(route):
        asked.append(route.request.url)
        route.fallback(url=route.request.url.replace(f"{home}tools/diff/", home))

    page.route("**/*", proxy)
    page.goto("/tools/diff/#/new?a_path=orders.parquet&b_path=reloaded.parquet")
    button(page, "Compare").click()
    expect(page.locator("#rows tbody tr")).to_have_count(50)
    links = page.locator("a").evaluate_all("all => all.map(it => it.href)")
    assert all(it.startswith(f"{home}tools/diff/") for it in asked + links)
