"""Merged cells, footers and early dates in each kind of sheet."""

import datetime as dt
import zipfile

import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table
from test_formats import WRITERS, diff, ods_cell
from test_unloads import holds

GRID = [["id", "v", "w"], [1, "x", None], [2, None, None], [3, 5, "y"], [4, None, None]]
# Each range's first and last row, and its first and last column.
MERGED = [(1, 2, 1, 2), (3, 4, 1, 1)]
FILLED = [["id", "v", "w"], [1, "x", "x"], [2, "x", "x"], [3, 5, "y"], [4, 5, None]]


def merged_xlsx(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for top, bottom, left, right in MERGED:
            sheet.merge_range(top, left, bottom, right, None)
        for r, row in enumerate(GRID):
            sheet.write_row(r, 0, row)


def merged_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("s", cell_overwrite_ok=True)
    for r, row in enumerate(GRID):
        for c, value in enumerate(row):
            sheet.write(r, c, value)
    for cells in MERGED:
        sheet.merge(*cells)
    book.save(path)


def merged_ods(path):
    cells = [[ods_cell(value) for value in row] for row in GRID]
    for top, bottom, left, right in MERGED:
        first = cells[top][left]
        first.setAttribute("numberrowsspanned", bottom - top + 1)
        first.setAttribute("numbercolumnsspanned", right - left + 1)
        for r in range(top, bottom + 1):
            for c in range(left, right + 1):
                cells[r][c] = table.CoveredTableCell()
        cells[top][left] = first
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := table.Table(name="s"))
    for in_row in cells:
        sheet.addElement(row := table.TableRow())
        for cell in in_row:
            row.addElement(cell)
    book.write(str(path))


@pytest.mark.parametrize("write", [merged_xlsx, merged_xls, merged_ods])
def test_a_merged_range_has_its_value_once_or_throughout(service, tmp_path, write):
    write(path := tmp_path / "book")
    holds(service, path, GRID)
    holds(service, path, FILLED, {"merged_cells": "fill"})
    holds(service, path, FILLED[:-1], {"merged_cells": "fill", "skip_footer": 1})


@pytest.mark.parametrize("kind", WRITERS)
def test_a_footer_counts_its_empty_rows(service, tmp_path, kind):
    rows = [["id", "v"], [1, "a"], [2, "b"]]
    WRITERS[kind](path := tmp_path / "book", {"s": [*rows, [], ["Total", 2, "rows"]]})
    holds(service, path, rows, {"skip_footer": 2})


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_dates_before_1900(service, tmp_path, kind):
    days = [dt.date(1, 1, 1), dt.date(1850, 6, 1), dt.datetime(1899, 12, 28, 6)]
    days += [dt.date(1900, 1, 1), dt.date(1900, 2, 28), dt.date(1900, 3, 1)]
    WRITERS[kind](path := tmp_path / "book", {"s": [["day"], *([day] for day in days)]})
    holds(service, path, [["day"], *([day.isoformat()] for day in days)])


def test_an_ods_with_a_password_says_so(service, tmp_path):
    manifest = """<manifest:manifest
        xmlns:manifest="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0">
      <manifest:file-entry manifest:full-path="content.xml"><manifest:encryption-data/>
      </manifest:file-entry></manifest:manifest>"""
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", bytes(range(256)))
        archive.writestr("META-INF/manifest.xml", manifest)
    detail = diff(service, path, path)["detail"]
    assert "password" in detail and "corrupt" not in detail
