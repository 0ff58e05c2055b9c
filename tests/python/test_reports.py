"""Markdown reports as a renderer reads them. The tests in dashboard/ open the HTML ones."""

import contextlib
import sqlite3

from markdown_it import MarkdownIt

HOSTILE = ["<img src=x>", "[a](http://x.y)", "```\n# b", "a|b", "@team **c** ~~d~~", "`", "www.x.y"]


def markdown(service, a, b, **request):
    job = service.wait(service.call("POST", "/diffs", {"a": a, "b": b} | request)[1])
    status, report = service.call("GET", f"/diffs/{job['id']}/report?format=markdown")
    assert (status, service.last_headers.get_content_type()) == (200, "text/markdown")
    return report.decode()


def test_names_and_cells_stay_text(service):
    a = {"columns": ["id", *HOSTILE], "rows": [[1, *HOSTILE], [2, *HOSTILE]]}
    b = {"columns": ["id", *HOSTILE[:-1], "<b>"], "rows": [[1, *HOSTILE[::-1]]]}
    gate = {"fail": {"columns": {HOSTILE[0]: 0}}}
    blocks = MarkdownIt("commonmark").parse(markdown(service, a, b, on=["id"], gate=gate))
    inline = [child for block in blocks for child in block.children or []]
    assert {it.type for it in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert [it.type for it in blocks].count("heading_open") == 1
    assert [it.type for it in blocks].count("fence") == 2
    live = "".join(it.content for it in inline if it.type == "text")
    assert not set(live) & set("<[@|`*") and "www" not in live
    assert HOSTILE[1] in [it.content for it in inline if it.type == "code_inline"]


def test_a_huge_difference_fits_in_a_comment(service):
    names = ["id"] + [f"{'😀' * 100}{n}" for n in range(200)]
    a, b = (
        {"columns": names, "rows": [[n] + [letter * 300] * 200 for n in ids]}
        for letter, ids in [("ä", range(15)), ("ö", range(5, 20))]
    )
    report = markdown(service, a, b, on=["id"])
    assert report.startswith("### diffgate: Fail\n\n+5 added, -5 removed, ~10 changed")
    assert len(report.encode()) < 65_536


def test_a_pass_says_what_it_covers(service):
    def side(when, note):
        rows = [[1, "ann", when, note], [2, "bob", None, None]]
        only_ann = [{"column": "name", "op": "=", "value": "ann"}]
        return {"columns": ["id", "name", "at", "note"], "rows": rows, "filter": only_ann}

    sides = side("2026-04-03T00:00:00", "x"), side("2026-04-03T09:00:00", "y")
    options = {"on": ["id"], "ignore_columns": ["note"], "time_tolerance_seconds": 86400}
    report = markdown(service, *sides, **options)
    assert report.startswith("### diffgate: Pass")
    for words in ['name = "ann"', "ignored: note", "within 86400 s", "tolerance or a folding: 1"]:
        assert words in report
    assert "ann" not in markdown(service, *sides, **options, redact=["name"])


def test_a_pass_of_one_table_names_it(service, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as link:
        link.executescript("create table orders as select 1 id; create table other (id)")
    side = {"path": str(tmp_path / "shop.db"), "table": "orders"}
    report = markdown(service, side, side)
    assert "Table: in A, orders; in B, orders" in report and "A: `orders in " in report


def test_cells_that_look_alike_are_told_apart(service):
    url = "https://shop.example.com/catalog/products/garden/"
    a, b = (
        {"columns": ["id", "name"], "rows": [[url + number, "x"], ["k", name]]}
        for number, name in [("1001", "paypal"), ("1002", "p\u0430ypal")]
    )
    report = markdown(service, a, b, on=["id"])
    assert report.count("(U+0061 → U+0430)") == 2
    assert "…/garden/1001" in report and "…/garden/1002" in report


def test_a_failure_comes_before_many_warnings(service):
    names = ["id", *(f"c{n:02}" for n in range(21))]
    a, b = ({"columns": names, "rows": [[1] + [cell] * 21]} for cell in "xy")
    gate = {"warn": {"columns": dict.fromkeys(names[1:-1], 0)}, "fail": {"columns": {"c20": 0}}}
    report = markdown(service, a, b, on=["id"], gate=gate)
    assert report.index("changed in c20") < report.index("changed in c00")


def test_a_sample_is_called_one(service):
    rows = [[[n, n * factor] for n in range(1, 10_501)] for factor in [1, 2]]
    report = markdown(service, *({"columns": ["id", "v"], "rows": it} for it in rows), on=["id"])
    assert "10000 changes that were examined, out of 10500" in report


def test_a_job_that_failed_has_no_report(service):
    job = service.wait(service.call("POST", "/diffs", {"path_a": "no", "path_b": "no"})[1])
    assert service.call("GET", f"/diffs/{job['id']}/report")[1]["code"] == "result_not_ready"
