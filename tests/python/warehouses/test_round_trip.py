"""A table equals its writer's own export, at once or with the options that the result offers.

Each column lists different values, the first two as close as its type allows, and ends in NULLs.
"""

import copy
import datetime as dt
import json
import math
import re
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

ROWS = 12
TEXTS = ["a", "a ", "", 'say "hi", it\'s', "two\nlines\r\n", "tab\tback\\slash\\", "\\N", "NULL"]
TEXTS += ["é€😀", "007"]
WORDS = [["a", "b"], ["a,b"], [], [None, "NULL", "None", ""], ["it's", 'a "b"', "\\", " x ", "[{"]]
BYTES = [b"\x00\xff", b"\x00\xfe", b"abc", b"\\x41'\",\t\n"]
DOUBLES = [0.1, 0.10000000000000002, 1.7976931348623157e308, 5e-324, 1e22, -1 / 3]
ODD_FLOATS = [math.inf, -math.inf, math.nan]
UUIDS = [str(uuid.UUID(int=it)) for it in [1, 2, 2**128 - 1]]
DOCUMENTS = ['{"a": [1, null]}', '{"a": ["1", null]}', '{"q": "\\"\\\\\\n"}', "[]", "12", '"x"']
DAYS = ["2026-04-03", "2026-03-04", "0001-01-01", "9999-12-31"]
CLOCKS = ["13:05:00.000001", "13:05:00.000002", "00:00:00", "23:59:59.999999"]
TIMES = ["2026-04-03 13:05:00.000001", "2026-04-03 13:05:00.000002", "1969-12-31 23:59:59.5"]
TIMES += ["2026-10-25 00:30:00", "2026-10-25 01:30:00", "9999-12-30 23:59:59.999999"]
INSTANTS = [f"{it}+00" for it in TIMES]
INTERVALS = ["1 month", "30 days", "1 year 2 months 3 days 04:05:06.000007", "0 seconds"]
INTERVALS += ["-1 day", "-0.5 seconds", "1 month -1 day", "100 hours"]


def integers(bits, signed=True):
    top = 2 ** (bits - signed) - 1
    return [top, top - 1, 0, -top - 1 if signed else 1]


def padded(values, moved):
    """A whole column. `moved` says which rows have their next row's value."""
    values = [*values, *[None] * (ROWS + 1 - len(values))]
    return [values[at + (at in moved)] for at in range(ROWS)]


def merge(into, option):
    for name, value in option.items():
        if isinstance(value, dict):
            merge(into.setdefault(name, {}), value)
        else:
            into[name] = value


def offered(result):
    """The options of the causes, or those that an error or a warning names."""
    advice = [result["detail"]] if "code" in result else [it["detail"] for it in result["warnings"]]
    if any(re.search(r"\bbackslashes\b", it) for it in advice):
        yield {"b": {"read": {"backslashes": True}}}
    for column in result.get("columns", []):
        yield from (it["option"] for it in column["causes"] if it["option"])


def changes(result):
    assert "code" not in result, result["detail"]
    assert (result["only_in_a_count"], result["only_in_b_count"]) == (0, 0), result["summary"]
    assert (result["schema"]["only_in_a"], result["schema"]["only_in_b"]) == ([], [])
    return {it["name"]: it["changed_count"] for it in result["columns"] if it["changed_count"]}


def round_trip(service, source, columns, export, **request):
    """`export(moved)` writes the table, with some rows moved, and gives the side that reads it."""
    request |= {"a": source, "b": export(()), "on": ["id"]}
    for _ in range(4):
        result, before = service.diff(request), copy.deepcopy(request)
        for option in offered(result):
            merge(request, option)
        if request == before:
            break
    assert "code" not in result, (result["detail"], before)
    unequal = changes(result)
    faults = [
        f"differs: {it['name']} {it['top_changes']}"
        for it in result["columns"]
        if it["name"] in unequal
    ]
    for moved in [[0], range(ROWS)]:
        merge(before["b"], export(moved))
        found = changes(service.diff(before))
        for name, values in columns.items():
            made = min(len(moved), len(values))
            if name not in unequal and found.get(name, 0) != made:
                faults.append(f"changed: {name}, {found.get(name, 0)} found of {made}")
    assert not faults, "\n".join([*faults, json.dumps(before)])


def named(types):
    """Columns that are named after their types."""
    name = {of: "c_" + re.sub(r"\W+", "_", of.replace("[]", "s")).strip("_") for of in types}
    return {name[of]: of for of in types}, {name[of]: values for of, values in types.items()}


def rows_of(columns, moved):
    return list(zip(range(ROWS), *(padded(it, moved) for it in columns.values()), strict=True))


def as_text(values):
    return [str(it) for it in values]


POSTGRES = {
    "boolean": ["true", "false"],
    "int2": as_text(integers(16)),
    "int4": as_text(integers(32)),
    "int8": as_text(integers(64)),
    "numeric": ["1." + "0" * 45 + "1", "1", "-" + "9" * 50, "NaN", "Infinity"],
    "numeric(9, 3)": ["1.234", "1.235", "-999999.999"],
    "money": ["1234.56", "1234.57", "-0.01", "92233720368547758.07"],
    "float4": as_text([0.1, 0.10000001, 3.4028235e38, 1e-45, *ODD_FLOATS]),
    "float8": as_text(DOUBLES + ODD_FLOATS),
    "text": TEXTS,
    "varchar(9)": ["a", "A", "\\."],
    "char(4)": ["a", "b", "abcd"],
    "bytea": ["\\x" + it.hex() for it in BYTES],
    "date": [*DAYS, "0044-03-15 BC", "12000-01-01", "infinity", "-infinity"],
    "time": [*CLOCKS, "24:00:00"],
    "timetz": ["13:05:00+02", "13:05:00+03", "00:00:00.5-05:45"],
    "timestamp": [*TIMES, "0044-03-15 12:00 BC", "infinity"],
    "timestamptz": [*INSTANTS, "1800-01-01 00:00+00", "0044-03-15 12:00+00 BC", "-infinity"],
    "interval": INTERVALS,
    "uuid": UUIDS,
    "json": DOCUMENTS,
    "jsonb": DOCUMENTS,
    "xml": ["<a>1</a>", "<a>2</a>", '<a b="c"/>'],
    "inet": ["192.0.2.1", "192.0.2.1/24", "2001:db8::1"],
    "cidr": ["192.0.2.0/24", "192.0.2.0/25"],
    "macaddr": ["08:00:2b:01:02:03", "08:00:2b:01:02:04"],
    "bit(3)": ["001", "010"],
    "varbit": ["01", "1"],
    "point": ["(1,2)", "(1,2.5)"],
    "int4range": ["[1,3)", "[1,4)", "empty"],
    "tsvector": ["a b", "a c"],
    "feeling": ["sad", "so, so"],
    "duo": ["(1,a)", "(1,b)", '(,"a, ""b""")'],
    "int4[]": ["{1,2}", "{2,1}", "{}", "{NULL}"],
    "int8[][]": ["{{1,2},{3,4}}", "{{1,2,3,4}}"],
    "text[]": ["{a,b}", '{"a,b"}', "{NULL}", '{"NULL"}', "{None}", '{"","\\"","\\\\"," x",it\'s}'],
    "float8[]": ["{0.1}", "{0.10000000000000002}", "{NaN,-Infinity}"],
    "boolean[]": ["{t,f}", "{t,t}"],
    "bytea[]": ['{"\\\\x00ff"}', '{"\\\\x00fe"}'],
    "timestamp[]": ['{"2026-04-03 13:05"}', '{"2026-04-03 13:05:00.000001"}'],
    "jsonb[]": ['{"{\\"a\\": 1}"}', '{"{\\"a\\": 2}"}'],
}


@pytest.mark.on("postgres")
@pytest.mark.parametrize("form", ["csv", "text", "json"])
def test_postgres(warehouse, gate, tmp_path, form):
    # A composite is read as its text, which has no names to meet a JSON object with.
    types, columns = named({of: it for of, it in POSTGRES.items() if (of, form) != ("duo", "json")})
    warehouse.run("drop table if exists trip, trip_out; drop type if exists feeling, duo")
    warehouse.run(
        "create type feeling as enum ('sad', 'so, so'); create type duo as (n int, t text)"
    )

    def export(moved):
        warehouse.run("drop table if exists trip_out")
        warehouse.create("trip_out", {"id": "int"} | types, rows_of(columns, moved))
        path = tmp_path / f"out.{'txt' if form == 'text' else form}"
        if form == "json":
            rows = warehouse.run("select row_to_json(it)::text from trip_out it")
            path.write_text("".join(f"{it}\n" for (it,) in rows))
        else:
            sql = f"copy trip_out to stdout (format {form}, header)"
            with warehouse.link.cursor().copy(sql) as out:
                path.write_bytes(b"".join(out))
        return {"path": str(path)}

    # The test database has odd settings, and these are PostgreSQL's defaults.
    for it in ["datestyle = 'ISO, MDY'", "intervalstyle = postgres", "extra_float_digits = 1"]:
        warehouse.run(f"set {it}")
    try:
        warehouse.create("trip", {"id": "int"} | types, rows_of(columns, ()))
        round_trip(gate, {"connection": "w", "table": "trip"}, columns, export)
    finally:
        warehouse.run("reset datestyle; reset intervalstyle; reset extra_float_digits")


MYSQL = {
    "boolean": [1, 0],
    "tinyint": integers(8),
    "smallint": integers(16),
    "mediumint": integers(24),
    "int": integers(32),
    "bigint": integers(64),
    "bigint unsigned": integers(64, signed=False),
    "int(5) zerofill": [7, 8],
    "decimal(65, 30)": ["1." + "0" * 29 + "1", "1", "-" + "9" * 35 + "." + "9" * 30],
    # MySQL prints a FLOAT with six digits.
    "float": as_text([0.1, 0.100001, 3.4e38]),
    "double": as_text(DOUBLES),
    "year": [2026, 2027, 1901],
    "char(4)": ["a", "A"],
    "varchar(40)": TEXTS,
    "text": ["a\0b", "a0b", "\x1a"],
    "enum('a', 'b,c')": ["a", "b,c"],
    "set('a', 'b')": ["a", "a,b"],
    "date": DAYS,
    "time(6)": [*CLOCKS, "-838:59:59", "100:00:00"],
    "datetime(6)": TIMES,
    "timestamp(6) null": [*TIMES[:2], "2026-07-01", "2038-01-01"],
    "json": DOCUMENTS,
}
MYSQL_BYTES = {
    "bit(9)": [511, 510, 0],
    "binary(2)": [[f"x'{it.hex()}'"] for it in BYTES[:2]],
    "blob": [[f"x'{it.hex()}'"] for it in BYTES],
}


def outfile(rows, delimiter, quote):
    """What INTO OUTFILE writes, for a server that may write no files."""

    def cell(value):
        if value is None:
            return b"\\N"
        special = b"[\\\\\n" + (quote or delimiter) + b"]"
        return quote + re.sub(special, b"\\\\\\g<0>", value).replace(b"\0", b"\\0") + quote

    return b"".join(delimiter.join(map(cell, row)) + b"\n" for row in rows)


@pytest.mark.on("mysql")
@pytest.mark.parametrize("types", [MYSQL, MYSQL_BYTES], ids=["plain", "bytes"])
@pytest.mark.parametrize("form", ["tsv", "csv", "json"])
def test_mysql(warehouse, gate, tmp_path, form, types):
    if (warehouse.name, form, types) == ("mariadb", "json", MYSQL_BYTES):
        pytest.skip("MariaDB's JSON_OBJECT writes raw bytes, which is not JSON")
    if (warehouse.name, form) == ("mariadb", "json"):
        # Nor is its 00007.
        types = {of: values for of, values in types.items() if "zerofill" not in of}
        # Its JSON type is text, of which the export has lost a string's quotes.
        types |= {"json": DOCUMENTS[:-1]}
    if (warehouse.name, form, types) == ("mysql8", "json", MYSQL):
        # Its JSON_OBJECT wraps a time's hours at 32.
        types = types | {"time(6)": CLOCKS}
    types, columns = named(types)
    names = ["id", *columns]
    warehouse.run("drop table if exists trip")
    warehouse.create("trip", {"id": "int"} | types, rows_of(columns, ()))
    [(may_write,)] = warehouse.run("select @@secure_file_priv is null")
    may_write &= warehouse.name == "mariadb"

    def export(moved):
        warehouse.run("drop table if exists trip_out")
        warehouse.create("trip_out", {"id": "int"} | types, rows_of(columns, moved))
        path = tmp_path / f"out.{form}"
        path.unlink(missing_ok=True)
        delimiter, quote = (",", '"') if form == "csv" else ("\t", "")
        if form == "json":
            members = ", ".join(f"'{it}', {it}" for it in names)
            rows = warehouse.run(f"select json_object({members}) from trip_out")
            path.write_text("".join(f"{it}\n" for (it,) in rows))
            return {"path": str(path)}
        if may_write:
            warehouse.run(
                f"select * from trip_out into outfile '{path}' character set binary "
                f"fields terminated by '{delimiter}' enclosed by '{quote}'"
            )
            body = path.read_bytes()
            path.unlink()
        else:
            cells = ", ".join(f"cast({it} as binary)" for it in names)
            rows = warehouse.run(f"select {cells} from trip_out")
            body = outfile(rows, delimiter.encode(), quote.encode())
        # INTO OUTFILE writes no header.
        path.write_bytes(delimiter.join(names).encode() + b"\n" + body)
        return {"path": str(path)}

    round_trip(gate, {"connection": "w", "table": "trip"}, columns, export)


def sql_list(words):
    return [f"[{', '.join('null' if it is None else sql_text(it) for it in words)}]"]


def sql_text(text):
    return "'" + text.replace("'", "''") + "'"


DUCKDB = {
    "boolean": ["true", "false"],
    "tinyint": integers(8),
    "integer": integers(32),
    "bigint": integers(64),
    "ubigint": integers(64, signed=False),
    "decimal(38, 10)": ["1.0000000001", "1", "-" + "9" * 28],
    "decimal(9, 3)": ["1.234", "1.235"],
    "float": [0.1, 0.10000001, 3.4028235e38, 1e-45, *ODD_FLOATS],
    "double": DOUBLES + ODD_FLOATS,
    "varchar": TEXTS,
    "blob": [[f"unhex('{it.hex()}')"] for it in BYTES],
    "date": [*DAYS, "0044-03-15 (BC)", "12000-01-01", "infinity", "-infinity"],
    "time": [*CLOCKS, "24:00:00"],
    "timetz": ["13:05:00+00", "13:05:01+00"],
    "timestamp": [*TIMES, "0044-03-15 (BC) 12:00:00", "infinity"],
    "timestamp_ns": ["2026-04-03 13:05:00.000000001", "2026-04-03 13:05:00.000000002"],
    "timestamp_s": ["2026-04-03 13:05:00", "2026-04-03 13:05:01"],
    "timestamptz": INSTANTS,
    # Parquet, which is the source, has no negative interval and none finer than a millisecond.
    "interval": [*INTERVALS[:2], "1 year 2 months 3 days 04:05:06.007", "0 seconds", "100 hours"],
    "uuid": UUIDS,
    "json": DOCUMENTS,
    "enum('a', 'b,c')": ["a", "b,c"],
    "integer[]": ["[1, 2]", "[2, 1]", "[]", "[NULL]"],
    "integer[2]": ["[1, 2]", "[1, 3]"],
    "bigint[][]": ["[[1], [2]]", "[[1, 2]]", "[[], NULL]"],
    "double[]": ["[0.1]", "[0.10000000000000002]", "[nan, -inf]"],
    "varchar[]": [sql_list(it) for it in WORDS],
    "blob[]": [[f"[unhex('{it.hex()}')]"] for it in BYTES],
    "timestamp[]": [sql_list([it]) for it in TIMES],
    "struct(n int, t text)": [[f"{{n: 1, t: {sql_text(it)}}}"] for it in TEXTS],
    "struct(d date, l int[])": [[f"{{d: '{it}', l: [1, null]}}"] for it in DAYS],
    "map(text, int)": [[f"map {{{sql_text(it)}: 1, 'k=v': null}}"] for it in TEXTS],
    "map(int, text)": ["{1=a}", "{2=a}", "{}"],
}


@pytest.mark.parametrize("form", ["csv", "json"])
def test_duckdb(service, tmp_path, form):
    types, columns = named(DUCKDB)

    def cell(value, of):
        sql = value[0] if isinstance(value, list) else sql_text(str(value))
        return f"cast({'null' if value is None else sql} as {of})"

    def export(moved, form=form):
        of, path = ["int", *types.values()], tmp_path / f"out.{form}"
        rows = ", ".join(f"({', '.join(map(cell, row, of))})" for row in rows_of(columns, moved))
        duckdb.sql(f"copy (from (values {rows}) t(id, {', '.join(columns)})) to '{path}'")
        return {"path": str(path)}

    round_trip(service, export((), "parquet"), columns, export)


STAMPS = [dt.datetime.fromisoformat(it) for it in TIMES[:5]]
SPANS = [dt.timedelta(seconds=it) for it in [1.000001, 1.000002, 0, -1800, 86400 * 400 + 0.5]]
FRAME = {
    "boolean": (pa.bool_(), [True, False]),
    "int8": (pa.int8(), integers(8)),
    "int64": (pa.int64(), integers(64)),
    "uint64": (pa.uint64(), integers(64, signed=False)),
    "float32": (pa.float32(), [0.1, 0.10000001, 3.4028235e38, 1e-45, *ODD_FLOATS]),
    "float64": (pa.float64(), DOUBLES + ODD_FLOATS),
    "decimal": (pa.decimal128(38, 10), [Decimal(it) for it in ["1.0000000001", 1, 0, "9" * 28]]),
    "text": (pa.string(), TEXTS),
    "category": (pa.dictionary(pa.int32(), pa.string()), ["a", "b,c"]),
    "binary": (pa.binary(), BYTES),
    "date": (pa.date32(), [dt.date.fromisoformat(it) for it in DAYS]),
    "time": (pa.time64("us"), [dt.time.fromisoformat(it) for it in CLOCKS]),
    "timestamp": (pa.timestamp("us"), STAMPS),
    "nanoseconds": (pa.timestamp("ns"), [1775221500000000001, 1775221500000000002, -1]),
    "zoned": (pa.timestamp("us", "Europe/Berlin"), STAMPS),
    "duration": (pa.duration("us"), SPANS),
    "integers": (pa.list_(pa.int64()), [[1, 2], [2, 1], [], [1, None]]),
    "words": (pa.list_(pa.string()), WORDS),
    "lists": (pa.list_(pa.list_(pa.int64())), [[[1], [2]], [[1, 2]], [[]]]),
    "struct": (pa.struct({"n": pa.int64(), "t": pa.string()}), [{"n": 1, "t": it} for it in TEXTS]),
}


def frame_trip(service, tmp_path, form, write, without=(), **instead):
    """`write(table, path)` writes by the path's ending. `instead` has other values for columns."""
    columns = {it: instead.get(it, FRAME[it][1]) for it in FRAME if it not in without}

    def export(moved, form=form):
        arrays = {it: pa.array(padded(columns[it], moved), FRAME[it][0]) for it in columns}
        write(pa.table({"id": range(ROWS)} | arrays), tmp_path / f"out.{form}")
        return {"path": str(tmp_path / f"out.{form}")}

    round_trip(service, export((), "parquet"), columns, export)


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize(
    "form", ["csv", "records", "lines", "columns", "index", "split", "table", "epoch"]
)
def test_pandas(service, tmp_path, form):
    nullable = {pa.int8(): pd.Int8Dtype(), pa.int64(): pd.Int64Dtype()}
    nullable |= {pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}

    def write(table, path):
        frame = table.to_pandas(types_mapper=nullable.get)
        if path.suffix == ".parquet":
            frame.to_parquet(path)
        elif form == "csv":
            frame.to_csv(path, index=False)
        else:
            frame.to_json(
                path,
                orient="records" if form in ("lines", "epoch") else form,
                lines=form == "lines",
                date_format="epoch" if form == "epoch" else "iso",
                date_unit="ns",
                double_precision=15,
            )

    if form == "csv":
        # To pandas, NaN is NULL, and a NULL in a list of numbers is NaN.
        floats = {it: FRAME[it][1][:-1] for it in ["float32", "float64"]}
        frame_trip(service, tmp_path, "csv", write, integers=FRAME["integers"][1][:-1], **floats)
    else:
        # Its JSON has at most 15 decimals, no infinity, no bytes, and only dates that fit the unit.
        floats = dict.fromkeys(["float32", "float64"], [0.5, 0.5009765625, -1024.0])
        frame_trip(
            service, tmp_path, "json", write, ["binary"], date=FRAME["date"][1][:2], **floats
        )


@pytest.mark.parametrize("form", ["csv", "ndjson", "json"])
def test_polars(service, tmp_path, form):
    def write(table, path):
        getattr(pl.from_arrow(table), f"write_{path.suffix[1:]}")(path)

    if form == "csv":
        # Polars refuses to write these.
        without = ["binary", "duration", "integers", "words", "lists", "struct"]
        frame_trip(service, tmp_path, form, write, without)
    else:
        # It refuses bytes, and writes null for NaN and infinity.
        floats = {it: FRAME[it][1][:-3] for it in ["float32", "float64"]}
        frame_trip(service, tmp_path, form, write, ["binary"], **floats)


@pytest.mark.on("postgres")
@pytest.mark.parametrize("pushdown", ["auto", "never"])
@pytest.mark.parametrize(
    ("op", "value", "ids"),
    [
        (None, None, [1, 2, 3, 4]),
        ("=", "2026-01-15 11:00", [1]),
        ("=", "2026-01-15 12:00", []),
        ("=", "2026-01-15T12:00:00+01:00", [1]),
        ("<", "2026-07-15 10:30", [1, 2]),
        (">", "2026-07-15 10:30", [3]),
        ("in", ["2026-07-15T10:00:00Z", "2026-10-25T00:30:00Z"], [2, 3]),
        ("is_null", None, [4]),
    ],
)
def test_a_time_zone_on_a_warehouse(warehouse, gate, pushdown, op, value, ids):
    local = ["2026-01-15 12:00", "2026-07-15 12:00", "2026-10-25 02:30", None]
    utc = ["2026-01-15 11:00Z", "2026-07-15 10:00Z", "2026-10-25 00:30Z", None]
    warehouse.run("drop table if exists in_berlin, in_utc")
    for name, of, times in [("in_berlin", "timestamp", local), ("in_utc", "timestamptz", utc)]:
        warehouse.create(name, {"id": "int", "at": of}, list(enumerate(times, 1)))
    a = {"connection": "w", "table": "in_berlin", "read": {"time_zone": "Europe/Berlin"}}
    b = {"connection": "w", "table": "in_utc"}
    if op:
        rule = {"column": "at", "op": op} | ({"value": value} if value else {})
        a["filter"] = b["filter"] = [rule]
    result = gate.diff({"a": a, "b": b, "on": ["id"], "pushdown": pushdown})
    assert (changes(result), result["unchanged_count"]) == ({}, len(ids))


@pytest.mark.on("postgres")
@pytest.mark.parametrize("pushdown", ["auto", "always", "checksums", "never"])
def test_a_warehouse_cancels_no_rows_that_a_time_zone_sets_apart(warehouse, gate, pushdown):
    warehouse.run("drop table if exists wall_clock")
    warehouse.create("wall_clock", {"id": "int", "at": "timestamp"}, [(1, "2026-01-15 12:00")])
    b = {"connection": "w", "table": "wall_clock"}
    a = b | {"read": {"time_zone": "Europe/Berlin"}}
    result = gate.diff({"a": a, "b": b, "on": ["id"], "pushdown": pushdown})
    if "code" in result:
        assert pushdown in ("always", "checksums") and "time_zone" in json.dumps(result)
    else:
        assert changes(result) == {"at": 1}
