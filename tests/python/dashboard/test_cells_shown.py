"""Cells, which look the same on a job's page and in its saved report."""

import pytest
from browsing import HOSTILE, fits_across, inline, picture, saved, visit
from playwright.sync_api import expect


@pytest.fixture
def both_views(page, server, tmp_path):
    """Gives a request's table of changed rows on the page, and then in the report."""

    def views(request, name):
        visit(page, server, request)
        expect(page.locator("table.rows")).to_be_visible()
        yield page.locator("table.rows")
        picture(page, name)
        saved(page, "HTML report").save_as(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        yield page.locator("table.rows")
        picture(page, f"{name}-report")

    return views


def changes(pairs, column="v"):
    a, b = ([[n, pair[side]] for n, pair in enumerate(pairs)] for side in range(2))
    return inline(["id", column], a, b)


def test_cells_that_differ_look_different_and_stay_text(page, both_views):
    pairs = [[None, ""], ["x", "x "], ["NULL", HOSTILE], [{"n": 10**20}, {"n": 10**20 + 1}]]
    pairs += [[12, "12"], [{"k": 1}, '{"k":1}'], ["a\nb", "a\\nb"], ["é", "e\u0301"]]
    pairs += [["ab", "a\u200db"], ["ab", "a\u00adb"], ["a b", "a\u2009b"]]
    request = changes(pairs, HOSTILE) | {"labels": {HOSTILE: HOSTILE}}
    for table in both_views(request, "cells"):
        old, new = (table.locator(it).all_text_contents() for it in ["del", "ins"])
        assert len(old) == len(pairs) and all(a != b for a, b in zip(old, new, strict=True))
        assert new[2:5] == [HOSTILE, f'{{"n":{10**20 + 1}}}', '"12"']
        assert all(text.isascii() for text in new)
        for mark in [".null", ".empty", ".spaces"]:
            expect(table.locator(mark)).to_have_count(1)
        expect(table.locator("ins").first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
        assert page.locator("main img").count() == 0


def test_a_long_cell_shows_its_difference_and_opens(both_views):
    old, new = ("word " * 135 + end + " word" * 40 for end in ["ab", "cd"])
    for table in both_views(changes([[old, new]]), "long"):
        expect(table.locator("del")).to_contain_text("ab")
        expect(table.locator("ins")).to_contain_text("cd")
        assert fits_across(table.locator("ins"))
        table.get_by_text("Show all").click()
        expect(table.locator(".whole p:visible")).to_have_text([old, new])


def test_the_old_value_comes_first_in_any_script(both_views):
    for table in both_views(changes([["قديم", "جديد"], ["ישן", "חדש"]]), "scripts"):
        for cell in table.locator("td.changed").all():
            old, new = (cell.locator(it).bounding_box()["x"] for it in ["del", "ins"])
            assert old < new


def test_a_suites_examples_show_the_difference_and_the_old_value_first(page, server, root):
    for side, city, end in [("old", "القاهرة", "Y"), ("new", "دبي", "Z")]:
        (root / side).mkdir()
        (root / side / "t.csv").write_text(f"id,city,note\n1,{city},{'x' * 300}{end}\n")
    suite = server.suite({"a": {"path": "old"}, "b": {"path": "new"}, "options": {"on": ["id"]}})
    page.goto(f"/#/suites/{suite['id']}")
    expect(page.locator(".table")).to_contain_text('such as "القاهرة" to "دبي"')
    expect(page.locator(".table")).to_contain_text('xY" → …xxxxxxxxxxxxZ"')


def test_overlooked_cells_show_both_values_and_columns_keep_their_order(both_views):
    request = inline(["id", "2025", "2024", "note"], [[1, 1, 10, "x"]], [[1, 9, 11, "y"]])
    for table in both_views(request | {"tolerance": 1, "ignore_columns": ["note"]}, "overlooked"):
        expect(table.locator("th")).to_have_text(["row", "id", "2025", "2024", "note"])
        expect(table.locator(".overlooked")).to_have_text(["10 ≈ 11", "x ≈ y"])
