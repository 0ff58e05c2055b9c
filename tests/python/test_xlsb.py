"""Binary workbooks. No library writes them, so they are put together from BIFF12 records."""

import zipfile
from struct import pack

import pytest
from test_formats import saved

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PLAIN, DATED = 0, 1


def seven_bits(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + seven_bits(rest) if rest else bytes([low])


def record(kind, body=b""):
    return seven_bits(kind) + seven_bits(len(body)) + body


def wide(text):
    units = text.encode("utf-16-le")
    return pack("<I", len(units) // 2) + units


def row(index, *cells):
    """Each cell is its record's kind, its style and its value; or None for a gap."""
    header = record(0, pack("<IIH3xI", index, 0, 300, 0))
    placed = ((column, *cell) for column, cell in enumerate(cells) if cell)
    return header + b"".join(
        record(kind, pack("<II", column, style) + value) for column, kind, style, value in placed
    )


def shared(index):
    return 7, PLAIN, pack("<I", index)


def real(number, style=PLAIN):
    return 5, style, pack("<d", number)


def short(number, style=PLAIN, hundredths=False):
    return 2, style, pack("<i", number << 2 | 2 | hundredths)


def relations(**targets):
    listed = "".join(
        f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{listed}</Relationships>'


def write_xlsb(path, strings, rows, merged=(), from_1904=False):
    """`merged` are ranges, each its first and last row and its first and last column."""
    book = record(131) + record(153, pack("<II", from_1904, 0) + wide("")) + record(143)
    book += record(156, pack("<II", 0, 1) + wide("worksheet") + wide("Sheet1"))
    book += record(144) + record(157, bytes(26)) + record(132)
    texts = record(159, pack("<II", len(strings), len(strings)))
    texts += b"".join(record(19, b"\0" + wide(text)) for text in strings) + record(160)
    styles = record(278) + record(617, pack("<I", 2))
    styles += b"".join(record(47, pack("<HH12x", 0, number_format)) for number_format in (0, 14))
    styles += record(618) + record(279)
    sheet = record(129) + record(148, pack("<4I", 0, len(rows) - 1, 0, 9))
    sheet += record(145) + b"".join(rows) + record(146)
    if merged:
        sheet += record(177, pack("<I", len(merged)))
        sheet += b"".join(record(176, pack("<4I", *cells)) for cells in merged) + record(178)
    parts = {
        "_rels/.rels": relations(officeDocument="xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": relations(
            worksheet="worksheets/sheet1.bin",
            styles="styles.bin",
            sharedStrings="sharedStrings.bin",
        ),
        "xl/workbook.bin": book,
        "xl/sharedStrings.bin": texts,
        "xl/styles.bin": styles,
        "xl/worksheets/sheet1.bin": sheet + record(130),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def against_csv(service, book, text, **read):
    b = {"path": str(saved(book.with_suffix(".csv"), text))}
    result = service.diff({"a": {"path": str(book), "read": read}, "b": b, "mode": "ordered"})
    assert result.get("outcome") == "identical", result


FORMULA = pack("<HIBHI", 0, 3, 0x1E, 1, 0)
CELLS = {
    "real": (real(0.1), "0.1"),
    "integer": (short(-7), "-7"),
    "hundredths": (short(-1234, hundredths=True), "-12.34"),
    "short real": ((2, PLAIN, pack("<d", 1.5)[4:]), "1.5"),
    "shared": (shared(2), "é😀"),
    "inline": ((6, PLAIN, wide("x" * 200)), "x" * 200),
    "boolean": ((4, PLAIN, b"\1"), "true"),
    "error": ((3, PLAIN, b"\x2a"), "#N/A"),
    "blank": ((1, DATED, b""), ""),
    "date": (real(46115.25, DATED), "2026-04-03 06:00:00"),
    "integer date": (short(46115, DATED), "2026-04-03"),
    "text formula": ((8, PLAIN, wide("t") + FORMULA), "t"),
    "number formula": ((9, PLAIN, pack("<d", 2.5) + FORMULA), "2.5"),
    "boolean formula": ((10, PLAIN, b"\0" + FORMULA), "false"),
    "error formula": ((11, PLAIN, b"\x07" + FORMULA), "#DIV/0!"),
}


@pytest.mark.parametrize("kind", CELLS)
def test_a_cell_is_its_csv(service, tmp_path, kind):
    cell, text = CELLS[kind]
    rows = [row(0, shared(0), shared(1)), row(1, short(1), cell)]
    book = write_xlsb(tmp_path / "book", ["id", "v", "é😀"], rows)
    against_csv(service, book, f"id,v\n1,{text}\n")


def test_dates_may_count_from_1904(service, tmp_path):
    rows = [row(0, shared(0)), row(1, real(366, DATED))]
    book = write_xlsb(tmp_path / "book", ["day"], rows, from_1904=True)
    against_csv(service, book, "day\n1905-01-01\n")


def test_merged_cells_and_a_footer(service, tmp_path):
    rows = [row(0, shared(0), shared(1)), row(1, short(1), shared(2)), row(2, short(2))]
    book = write_xlsb(tmp_path / "book", ["id", "v", "x"], rows, merged=[(1, 2, 1, 1)])
    against_csv(service, book, "id,v\n1,x\n2,\n")
    against_csv(service, book, "id,v\n1,x\n2,x\n", merged_cells="fill")
    against_csv(service, book, "id,v\n1,x\n", skip_footer=1)


@pytest.mark.parametrize("cell", [shared(9), (5, PLAIN, b"\0"), (6, PLAIN, b"\xff" * 6)])
def test_a_damaged_cell_fails(service, tmp_path, cell):
    book = write_xlsb(tmp_path / "book", ["v"], [row(0, shared(0)), row(1, cell)])
    problem = service.diff({"path_a": str(book), "path_b": str(book)})
    assert problem.get("code") == "source_unreadable", problem
