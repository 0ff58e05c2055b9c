"""Workbooks, SQLite, Arrow IPC and packed text as their usual writers make them, and the limits."""

import datetime as dt
import gzip
import json
import sqlite3
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.ipc as ipc
import pyarrow.parquet as pq
import pytest
import xlwt
from odf import office, opendocument, table, teletype, text
from test_parquet import TYPES

ROWS = [
    ["id", "note", "price", "day", "at", "ok"],
    [1, 'two  spaces, "q" & <\nline', 1.234, dt.date(2026, 4, 3), dt.time(13, 5), True],
    [2, "007", 1e21, dt.datetime(2026, 4, 3, 6, 30, 1), None, False],
    [3, None, -0.5],
]
AS_CSV = """id,note,price,day,at,ok
1,"two  spaces, ""q"" & <
line",1.234,2026-04-03,13:05:00,true
2,007,1000000000000000000000,2026-04-03 06:30:01,,false
3,,-0.5,,,
"""


def write_xlsx(path, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_xls(path, sheets):
    book = xlwt.Workbook()
    formats = {dt.date: "YYYY-MM-DD", dt.datetime: "YYYY-MM-DD hh:mm:ss", dt.time: "hh:mm"}
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                style = xlwt.easyxf(num_format_str=formats.get(type(value), "General"))
                sheet.write(r, c, value, style)
    book.save(path)


def ods_cell(value):
    match value:
        case None:
            return table.TableCell()
        case bool():
            return table.TableCell(valuetype="boolean", booleanvalue=value)
        case int() | float():
            return table.TableCell(valuetype="float", value=value)
        case dt.date():
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        case dt.time():
            return table.TableCell(valuetype="time", timevalue=value.strftime("PT%HH%MM%SS"))
    cell, comment = table.TableCell(valuetype="string"), office.Annotation()
    comment.addElement(text.P(text="a comment"))
    cell.addElement(comment)
    for line in value.split("\n"):
        cell.addElement(paragraph := text.P())
        teletype.addTextToElement(paragraph, line)
    return cell


def write_ods(path, sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for values in rows:
            sheet.addElement(row := table.TableRow())
            for cell in [*map(ods_cell, values), table.TableCell(numbercolumnsrepeated=1000)]:
                row.addElement(cell)
        sheet.addElement(rest := table.TableRow(numberrowsrepeated=1_000_000))
        rest.addElement(table.TableCell(numbercolumnsrepeated=1024))
    book.write(str(path))


WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "ods": write_ods}


def diff(service, a, b, **options):
    return service.diff({"path_a": str(a), "path_b": str(b), **options})


def saved(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize("kind", WRITERS)
def test_a_sheet_is_its_csv(service, tmp_path, kind):
    a, b = saved(tmp_path / "a.csv", AS_CSV), tmp_path / "book"
    WRITERS[kind](b, {"Empty": [], "Orders": ROWS})
    result = diff(service, a, b)
    assert (result["outcome"], result["warnings"]) == ("identical", []), result
    assert (result["inputs"]["b"]["format"], result["inputs"]["b"]["table"]) == (kind, "Orders")

    indented = [[], [None, "Orders in April"], [], *([None, *row] for row in ROWS)]
    WRITERS[kind](b, {"Orders": indented, "Other": [["x"], [1]]})
    assert diff(service, a, b)["code"] == "ambiguous_input"
    assert diff(service, a, b, table_b="orders")["outcome"] == "identical"
    assert "Other" in diff(service, a, b, table_b="absent")["detail"]


def test_a_sheets_numbers_follow_no_other_sides_decimal_mark(service, tmp_path):
    a = saved(tmp_path / "a.csv", "id;n;e\n1;1,234;#N/A\n2;1.000,5;x\n")
    write_xlsx(tmp_path / "b.xlsx", {"s": [["id", "n", "e"], [1, 1.234, "#N/A"]]})
    assert diff(service, a, tmp_path / "b.xlsx", on=["id"])["unchanged_count"] == 1


def test_a_formula_that_was_never_calculated_is_its_text(service, tmp_path):
    for name, formula in ("a.xlsx", "=1+1"), ("b.xlsx", "=100"):
        write_xlsx(tmp_path / name, {"s": [["id", "n"], [1, formula]]})
    result = diff(service, tmp_path / "a.xlsx", tmp_path / "b.xlsx", on=["id"])
    assert result["changed_b"]["rows"] == [["1", "=100"]]


def test_an_escape_after_the_first_rows_names_its_option(service, tmp_path):
    b = saved(tmp_path / "b.csv", "id,v\n" + "1,a\n" * 200 + '2,"say \\"hi\\""\n')
    detail = diff(service, b, b)["detail"]
    assert "line 202" in detail and "read.escape" in detail


def test_numbers_stored_as_text_show_their_own_decimal_mark(service, tmp_path):
    a = saved(tmp_path / "a.csv", "id,n\n1,1234.5\n2,12000\n")
    write_xlsx(tmp_path / "b.xlsx", {"s": [["id", "n"], [1, "1.234,5"], [2, "12.000"]]})
    assert diff(service, a, tmp_path / "b.xlsx", on=["id"])["unchanged_count"] == 2


@pytest.mark.parametrize("kind", WRITERS)
def test_a_stray_far_cell_is_refused(service, tmp_path, kind):
    rows, columns = (65_000, 256) if kind == "xls" else (20_000, 16_000)
    WRITERS[kind](
        path := tmp_path / "b", {"s": [["id"], *[[]] * rows, [None] * (columns - 1) + [1]]}
    )
    answer = diff(service, path, path)
    assert "limit" in answer["detail"] or "--memory" in answer["detail"], answer


def test_sqlite_keeps_types_and_reads_the_log(service, tmp_path):
    database = sqlite3.connect(path := tmp_path / "shop.db")
    database.executescript("""pragma journal_mode = wal;
        create table "o""x" (id integer primary key, name text, n real, b blob, day date, any int);
        insert into "o""x" values (1, '', 0.1, x'00', '2026-04-03', 1),
            (2, null, 2, null, null, '1x');
        create view endless as
            with recursive r as (select 1 union all select 1 from r) select * from r;
    """)
    columns = {"id": [1, 2], "name": ["", None], "n": [0.1, 2], "b": [b"\0", None]}
    columns |= {"day": [dt.date(2026, 4, 3), None], "any": ["1", "1x"]}
    pq.write_table(pa.table(columns), parquet := tmp_path / "a.parquet")
    assert diff(service, parquet, path)["outcome"] == "identical"

    database.executescript("create table other (x)")
    database.close()
    assert diff(service, parquet, path)["code"] == "ambiguous_input"
    assert diff(service, parquet, path, table_b='O"X')["outcome"] == "identical"
    assert diff(service, path, path, table_a="other", table_b="other")["row_count_a"] == 0
    assert diff(service, parquet, path, table_b="endless")["code"] == "source_not_found"


def write_ipc(path, data, opener=ipc.new_file, codec=None):
    with opener(str(path), data.schema, options=ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_table(data, max_chunksize=2)
    return path


ARROW_ONLY = [
    (pa.month_day_nano_interval(), (1, 2, -3), (1, 2, 3)),
    (pa.list_view(pa.int8()), [1], [1, 1]),
    (pa.run_end_encoded(pa.int32(), pa.string()), "a", "b"),
]


@pytest.mark.parametrize("of_type, one, other", TYPES + ARROW_ONLY, ids=str)
def test_arrow_ipc_holds_every_type(service, tmp_path, of_type, one, other):
    a, b = (pa.table({"v": pa.array([one, None, last], of_type)}) for last in (one, other))
    a, b = write_ipc(tmp_path / "a", a, codec="lz4"), write_ipc(tmp_path / "b", b, ipc.new_stream)
    result = diff(service, a, b, mode="ordered")
    assert result.get("changed") == [{"row_a": 2, "row_b": 2, "changed_columns": ["v"]}], result
    assert result["changed_a"]["rows"] != result["changed_b"]["rows"]


def samples(folder):
    """A small file of each binary form."""
    data, lines = pa.table({"v": ["a", "b", None] * 5}), "v\n" + "text\n" * 300
    for kind, write in WRITERS.items():
        write(folder / kind, {"s": ROWS})
    database = sqlite3.connect(folder / "sqlite")
    database.executescript("pragma page_size = 512; create table t (v); insert into t values (1)")
    database.close()
    write_ipc(folder / "arrow", data, codec="zstd")
    write_ipc(folder / "arrows", data, ipc.new_stream)
    saved(folder / "gzip", gzip.compress(lines.encode()))
    saved(folder / "zstd", pa.compress(lines.encode(), "zstd", asbytes=True))


@pytest.mark.parametrize("kind", [*WRITERS, "sqlite", "arrow", "arrows", "gzip", "zstd"])
def test_a_damaged_file_fails_its_job_and_nothing_else(service, tmp_path, kind):
    samples(tmp_path)
    good, bad = tmp_path / kind, tmp_path / "bad"
    data = good.read_bytes()
    assert diff(service, good, good)["outcome"] == "identical"
    for length in (len(data) // 2, len(data) * 3 // 4):
        answer = diff(service, good, saved(bad, data[:length]))
        assert answer.get("code") == "source_unreadable" and "bad" in answer["detail"], answer
    for at in range(8, len(data), len(data) // 50 + 1):
        saved(bad, data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        assert diff(service, good, bad).get("code") in (
            None,
            "source_unreadable",
            "resource_exhausted",
        ), at


def test_binary_of_no_width_can_be_listed(service, tmp_path):
    a, b = (pa.table({"v": pa.array([b""] * count, pa.binary(0))}) for count in (1, 2))
    result = diff(service, write_ipc(tmp_path / "a", a), write_ipc(tmp_path / "b", b))
    assert result.get("only_in_b_count") == 1, result


def test_packed_files_may_have_several_members(service, tmp_path):
    a, halves = saved(tmp_path / "a.csv", "id\n1\n2\n"), [b"id\n1\n", b"2\n"]
    for pack in (gzip.compress, lambda half: pa.compress(half, "zstd", asbytes=True)):
        assert (
            diff(service, a, saved(tmp_path / "b", b"".join(map(pack, halves))))["outcome"]
            == "identical"
        )


def test_a_late_byte_decides_the_encoding_or_fails_the_job(service, tmp_path):
    rows = "".join(f"{n},plain text\n" for n in range(80_000))
    a = saved(tmp_path / "a.csv", f"id,v\n{rows}-1,é\n")
    result = diff(
        service, a, saved(tmp_path / "b.csv", f"id,v\n{rows}-1,è\n".encode("cp1252")), on=["id"]
    )
    assert result["changed_b"]["rows"] == [["-1", "è"]]
    mixed = saved(tmp_path / "b.csv", f"id,v\n-2,é\n{rows}".encode() + b"-1,\xe9\n")
    assert "line 80003" in diff(service, a, mixed)["detail"]


def zip_of_two(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", "id\n1\n")
        archive.writestr("b.csv", "id\n2\n")
    return path.read_bytes()


@pytest.mark.parametrize(
    "content, says",
    [
        (lambda _: b"a,b\n" + b"," * 60_000 + b"x\n", "line 2: the row has more than 50,000 cells"),
        (lambda _: b"a\n" + b"x" * (34 << 20) + b"\n", "32 MiB"),
        (lambda _: b'{"a": "' + b"x" * (33 << 20) + b'"}', "32 MiB"),
        (lambda _: json.dumps({"rows": [0] * 300_000}), "250,000 values"),
        (lambda _: pa.compress(b"a\n" * (150 << 20), "zstd", asbytes=True), "500 times"),
        (zip_of_two, "zip archive"),
        (lambda _: bytes(range(256)), "binary data"),
    ],
)
def test_limits_and_foreign_files(service, tmp_path, content, says):
    a, b = saved(tmp_path / "a.csv", "a\n1\n"), tmp_path / "b"
    answer = diff(service, a, saved(b, content(b)))
    assert answer["code"] == "source_unreadable" and says in answer["detail"], answer


def test_ten_thousand_files(service, tmp_path):
    for n in range(10_000):
        (folder := tmp_path / "b" / f"k={n % 100}").mkdir(parents=True, exist_ok=True)
        saved(folder / f"{n}.csv", f"id\n{n}\n")
    a = saved(tmp_path / "a.csv", "id,k\n" + "".join(f"{n},{n % 100}\n" for n in range(1, 10_000)))
    result = diff(service, a, tmp_path / "b", on=["id"])
    assert (result["only_in_b"]["rows"], result["unchanged_count"]) == ([["0", "0"]], 9999)
