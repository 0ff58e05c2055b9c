"""Each format as its usual writers make it, and the kinds of column that each keeps exactly."""

import csv
import datetime as dt
import gzip
import io
import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import duckdb
import odf.opendocument
import odf.table
import odf.teletype
import odf.text
import openpyxl
import pandas as pd
import polars as pl
import pyarrow.ipc as ipc
import pyarrow.parquet as pq
import xlsxwriter
import xlwt
from tables import Table

PLAIN = ["integer", "float", "text", "code", "boolean", "date", "timestamp"]
LONG = ["long_integer", "long_float", "long_timestamp"]
NESTED = ["list", "struct", "structs", "map"]
EXTENSIONS = ["period", "band", "tensor"]

# In CSV and sheets, empty text is NULL.
IN_CSV = [*PLAIN, *LONG, "decimal"]
IN_ODS = [*PLAIN, *LONG]
IN_JSON = [*PLAIN, *LONG, *NESTED, "empty_text"]
IN_SQLITE = [*PLAIN, *LONG, "empty_text"]
IN_COLUMNS = [*IN_JSON, "decimal"]


@dataclass(frozen=True)
class Writer:
    """`typed` are the `kinds` whose type the file declares."""

    suffix: str
    write: Callable[[Table, Path], None]
    kinds: list[str]
    typed: list[str] = field(default_factory=list)


def is_formula(value) -> bool:
    return isinstance(value, str) and value.startswith("=")


def frame(table: Table) -> pd.DataFrame:
    """With Arrow's types, or else one NULL would turn a column's integers into floats."""
    return table.arrow().to_pandas(types_mapper=pd.ArrowDtype)


def python_csv(table, path, encoding="utf-8", lineterminator="\n", **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator=lineterminator, **dialect).writerows(table.grid())
    data = text.getvalue().encode(encoding)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def pandas_csv(table, path):
    frame(table).to_csv(path, index=False, header=table.has_header)


def polars_csv(table, path):
    options = {"include_header": table.has_header, "null_value": table.null_text}
    pl.from_arrow(table.arrow()).write_csv(path, quote_style="non_numeric", **options)


def duckdb_copy(table, path, options):
    duckdb.register("source", table.arrow())
    duckdb.sql(f"copy source to '{path}' ({options})")


def duckdb_csv(table, path):
    duckdb_copy(table, path, f"format csv, header {table.has_header}, nullstr '{table.null_text}'")


def records(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.values()]


def json_lines(table, path):
    path.write_text("".join(json.dumps(record, default=str) + "\n" for record in records(table)))


def json_array(table, path):
    path.write_text(json.dumps(records(table), default=str, indent=2, ensure_ascii=False), "utf-8")


def pyarrow_parquet(table, path):
    pq.write_table(table.arrow(), path, row_group_size=3)


def pyarrow_ipc(table, path, opener, codec=None):
    data = table.arrow()
    with opener(str(path), data.schema, options=ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_table(data, max_chunksize=3)


def polars_columns(table, path):
    data = pl.from_arrow(table.arrow())
    (data.write_parquet if path.suffix == ".parquet" else data.write_ipc)(path)


def pandas_columns(table, path, index=None):
    """`index` makes the key a `range` (if it is evenly spaced), an `unnamed` one, or a `list`."""
    data = frame(table)
    if index:
        name = None if index == "unnamed" else table.header[0]
        keys = [row["id"] for row in table.rows]
        del data[table.header[0]]
        data.index = pd.Index(keys, "Int64", name=name)
        if index != "list" and None not in keys and keys[0] < keys[1]:
            spaced = range(keys[0], keys[-1] + 1, keys[1] - keys[0])
            if list(spaced) == keys:
                data.index = pd.RangeIndex.from_range(spaced, name)
    (data.to_parquet if path.suffix == ".parquet" else data.to_feather)(path)


def openpyxl_xlsx(table, path):
    book = openpyxl.Workbook()
    for row in table.grid():
        book.active.append(row)
    book.save(path)


def xlsxwriter_xlsx(table, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        for r, row in enumerate(table.grid()):
            sheet.write_row(r, 0, row)


def xlwt_xls(table, path):
    book = xlwt.Workbook()
    sheet, dated = book.add_sheet("Sheet1"), xlwt.easyxf(num_format_str="YYYY-MM-DD hh:mm:ss")
    for r, row in enumerate(table.grid()):
        for c, value in enumerate(row):
            if isinstance(value, dt.date):
                sheet.write(r, c, value, dated)
            else:
                sheet.write(r, c, xlwt.Formula(value[1:]) if is_formula(value) else value)
    book.save(path)


def ods_cell(value):
    match value:
        case None:
            return odf.table.TableCell()
        case bool():
            return odf.table.TableCell(valuetype="boolean", booleanvalue=value)
        case int() | float():
            return odf.table.TableCell(valuetype="float", value=value)
        case dt.date():
            return odf.table.TableCell(valuetype="date", datevalue=value.isoformat())
        case str() if is_formula(value):
            return odf.table.TableCell(formula="of:" + value.replace("A2", "[.A2]"))
    cell = odf.table.TableCell(valuetype="string")
    cell.addElement(paragraph := odf.text.P())
    odf.teletype.addTextToElement(paragraph, value)
    return cell


def odfpy_ods(table, path):
    book = odf.opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := odf.table.Table(name="Sheet1"))
    for values in table.grid():
        sheet.addElement(row := odf.table.TableRow())
        for value in values:
            row.addElement(ods_cell(value))
    book.write(str(path))


def pandas_ods(table, path):
    data = pd.DataFrame(table.values(), columns=table.header, dtype=object)
    data.to_excel(path, engine="odf", index=False, header=table.has_header)


def sqlite(table, path):
    data = table.arrow()
    declared = {"int64": "integer", "double": "real", "string": "text", "binary": "blob"}
    declared |= {"bool": "boolean", "date32[day]": "date", "timestamp[us]": "timestamp"}
    columns = ", ".join(f'"{column.name}" {declared[str(column.type)]}' for column in data.schema)
    rows = [
        [str(value) if isinstance(value, dt.date) else value for value in row.values()]
        for row in data.to_pylist()
    ]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("pragma synchronous = off")
        database.execute(f"create table t ({columns})")
        database.executemany(f"insert into t values ({', '.join('?' * data.num_columns)})", rows)


def delimited(suffix, **dialect):
    return Writer(suffix, partial(python_csv, **dialect), IN_CSV)


def columnar(suffix, write, kinds=IN_COLUMNS, **options):
    return Writer(suffix, partial(write, **options), kinds, typed=kinds)


WRITERS = {
    "csv": delimited(".csv"),
    "csv-semicolon": delimited(".csv", delimiter=";"),
    "csv-tab": delimited(".tsv", delimiter="\t"),
    "csv-pipe": delimited(".txt", delimiter="|"),
    "csv-quote-all": delimited(".csv", quoting=csv.QUOTE_ALL),
    "csv-bom-crlf": delimited(".csv", encoding="utf-8-sig", lineterminator="\r\n"),
    "csv-utf16": delimited(".txt", encoding="utf-16", delimiter="\t", lineterminator="\r\n"),
    "csv-gzip": delimited(".csv.gz"),
    "csv-pandas": Writer(".csv", pandas_csv, IN_CSV),
    "csv-duckdb": Writer(".csv", duckdb_csv, IN_CSV),
    "csv-polars": Writer(".csv", polars_csv, IN_CSV),
    "jsonl": Writer(".jsonl", json_lines, IN_JSON),
    "jsonl-duckdb": Writer(".jsonl", partial(duckdb_copy, options="format json"), IN_JSON),
    "json": Writer(".json", json_array, IN_JSON),
    "parquet": columnar(".parquet", pyarrow_parquet, IN_COLUMNS + EXTENSIONS),
    "parquet-duckdb": columnar(".parquet", duckdb_copy, options="format parquet"),
    "parquet-polars": columnar(".parquet", polars_columns),
    "parquet-pandas": columnar(".parquet", pandas_columns),
    "parquet-pandas-index": columnar(".parquet", pandas_columns, index="list"),
    "parquet-pandas-range": columnar(".parquet", pandas_columns, index="range"),
    "parquet-pandas-unnamed": columnar(".parquet", pandas_columns, index="unnamed"),
    "arrow": columnar(
        ".feather", pyarrow_ipc, IN_COLUMNS + EXTENSIONS, opener=ipc.new_file, codec="lz4"
    ),
    "arrow-stream": columnar(
        ".arrows", pyarrow_ipc, IN_COLUMNS + EXTENSIONS, opener=ipc.new_stream
    ),
    "arrow-polars": columnar(".arrow", polars_columns),
    "arrow-pandas-range": columnar(".feather", pandas_columns, index="range"),
    "xlsx-openpyxl": Writer(".xlsx", openpyxl_xlsx, PLAIN),
    "xlsx-xlsxwriter": Writer(".xlsx", xlsxwriter_xlsx, PLAIN),
    "xls": Writer(".xls", xlwt_xls, [*PLAIN, "long_float"]),
    "ods-odfpy": Writer(".ods", odfpy_ods, IN_ODS),
    "ods-pandas": Writer(".ods", pandas_ods, IN_ODS),
    "sqlite": Writer(".db", sqlite, IN_SQLITE, typed=["integer", "text"]),
}
