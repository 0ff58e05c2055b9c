"""`checksums` and `never` give one answer between any two places, and equal rows do not travel."""

import csv
import datetime as dt
import math
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import Gate
from kinds import SERVERS
from relays import Switch
from test_pushdown import VALUES, answer, seeded_rules, seeded_sides

ABLE = pytest.mark.on(*(name for name, it in SERVERS.items() if it.has_checksums))
ROUNDS = {"postgres": 24, "mariadb": 24, "mysql9": 24, "duckdb": 24}
PARTNERS = ["parquet", "csv", "postgres", "mariadb", "duckdb"]


class File:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name

    def write(self, table, columns, rows):
        """`columns` are names with Arrow's types."""
        path = self.folder / f"{table}.{self.name}"
        if self.name == "parquet":
            cells = [
                pa.array([it[at] for it in rows], of) for at, of in enumerate(columns.values())
            ]
            pq.write_table(pa.table(cells, list(columns)), path, row_group_size=50)
        else:
            with path.open("w", newline="") as out:
                csv.writer(out).writerows([list(columns), *rows])
        return {"path": str(path)}


@pytest.fixture
def between(warehouse, server_named, tmp_path_factory):
    """Starts a server whose connections go by the names of `warehouse` and of some others."""
    gates = []

    def start(*names, **changes):
        servers = [warehouse, *map(server_named, names)]
        connections = {it.name: it.settings(it.port) | it.own | changes for it in servers}
        gates.append(
            Gate(tmp_path_factory.getbasetemp(), tmp_path_factory.mktemp("home"), connections)
        )
        return gates[-1].__enter__()

    yield start
    for gate in gates:
        gate.__exit__()


def seeded_table(place, name, rows, scale):
    # MySQL has no NaN.
    names, rows = ["nth", *VALUES], [[2.5 if it is math.nan else it for it in row] for row in rows]
    if isinstance(place, File):
        types = [pa.int32(), pa.int64(), pa.string(), pa.float64(), pa.decimal128(14, scale)]
        return place.write(
            name, dict(zip(names, [*types, pa.timestamp("us"), pa.string()], strict=True)), rows
        )
    price = place.decimal.replace("2)", f"{scale})")
    types = [
        place.integer,
        place.wide,
        place.text,
        place.double,
        price,
        place.timestamp,
        place.text,
    ]
    place.create(name, dict(zip(names, types, strict=True)), rows)
    return {"connection": place.name, "table": name}


@ABLE
def test_checksums_and_never_agree(warehouse, server_named, between, tmp_path):
    dice, gate = random.Random(warehouse.name), between(*PARTNERS[2:])
    rounds = [seeded_sides(dice) for _ in range(ROUNDS.get(warehouse.name, 5))]
    a, b = ([[nth, *row] for nth, of in enumerate(rounds) for row in of[side]] for side in [0, 1])
    own = seeded_table(warehouse, "summed", a, 2)
    places = [File(tmp_path, it) for it in PARTNERS[:2]] + [server_named(it) for it in PARTNERS[2:]]
    partners = [seeded_table(it, f"beside_{warehouse.name}", b, 4) for it in places]

    cancelled = 0
    for nth in range(len(rounds)):
        rules = seeded_rules(dice, None) | dice.choice([{}, {}, {"null_equals_empty": True}])
        sides = dice.sample([own, partners[nth % len(partners)]], 2)
        for letter, side in zip("ab", sides, strict=True):
            rules[letter] = side | {"filter": [{"column": "nth", "op": "=", "value": nth}]}
        summed, local = (gate.diff(rules | {"pushdown": it}) for it in ["checksums", "never"])
        assert answer(summed) == answer(local), rules
        assert (summed["strategy"], local["strategy"]) == ("checksums", "local")
        side = "ab"[sides.index(own)]
        cancelled += summed[f"row_count_{side}"] - summed["inputs"][side]["rows_fetched"]
    # Under some salts, an equal row shares its bucket with one that differs.
    assert cancelled >= len(rounds) // 2


FLOATS = [
    0.1,
    -1.5,
    1.0,
    2.0**53 - 1,
    1 - 2**-53,
    1e300,
    1.7976931348623157e308,
    5e-324,
    2.0**-1022,
]
ID = uuid.UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
NOON = dt.datetime(2026, 11, 1, 5, 30)
# Arrow's type, some values, and each kind's type with the SQL of a value.
CELLS = {
    "whole": (pa.int64(), [0, -7, 100, 2**63 - 1], {"": ("{w.wide}", "{}")}),
    "amount": (
        pa.decimal128(20, 9),
        [Decimal(it) for it in ["0", "100", "-0.5", "0.00000001", "10.10"]],
        {
            "": ("decimal(20, 9)", "cast('{:f}' as decimal(20, 9))"),
            "bigquery": ("numeric", "numeric '{:f}'"),
        },
    ),
    "share": (
        pa.decimal128(3, 3),
        [Decimal("0.5")],
        # Snowflake's emulator prints .5, as the DuckDB inside it does.
        {"": ("decimal(3, 3)", "0.5"), "bigquery": ("numeric", "0.5"), "snowflake": None},
    ),
    "ratio": (pa.float64(), [0.0, *FLOATS], {"": ("{w.double}", "cast('{!r}' as {w.double})")}),
    "paid": (pa.bool_(), [True, False], {"": ("boolean", "{}")}),
    "day": (
        pa.date32(),
        [dt.date(1900, 1, 10), dt.date(9999, 12, 31)],
        {"": ("date", "date '{}'")},
    ),
    "seen": (
        pa.timestamp("us"),
        [
            dt.datetime(2026, 3, 10),
            NOON.replace(microsecond=500),
            dt.datetime(1969, 1, 1, 0, 0, 10, 500000),
        ],
        {"": ("{w.timestamp}", "cast('{}' as {w.timestamp})")},
    ),
    "zoned": (
        pa.timestamp("us", "UTC"),
        # New York's clocks show 1:30 at both.
        [NOON, NOON + dt.timedelta(hours=1, microseconds=10)],
        {
            "": ("timestamptz", "timestamptz '{}+00'"),
            "mysql": ("timestamp(6) null", "convert_tz('{}', '+00:00', '+02:00')"),
            "trino": (
                "timestamp(6) with time zone",
                "timestamp '{} UTC' at time zone 'Asia/Tokyo'",
            ),
            "snowflake": ("timestamp_tz", "'{}+00:00'"),
            "bigquery": ("timestamp", "timestamp '{}+00'"),
            "databricks": ("timestamp", "timestamp '{}Z'"),
        },
    ),
    "clock": (
        pa.time64("us"),
        [dt.time(0), dt.time(10, 0, 10, 250000)],
        {"": ("time(6)", "time '{}'"), "databricks": None}
        | dict.fromkeys(["duckdb", "bigquery", "snowflake"], ("time", "cast('{}' as time)")),
    ),
    "bytes": (
        pa.binary(),
        [b"", b"\0\xff,"],
        {
            "postgres": ("bytea", "'\\x{}'"),
            "duckdb": ("blob", "unhex('{}')"),
            "mysql": ("varbinary(9)", "x'{}'"),
            "trino": ("varbinary", "x'{}'"),
            "snowflake": ("binary", "to_binary('{}', 'HEX')"),
            "bigquery": ("bytes", "from_hex('{}')"),
            "databricks": ("binary", "x'{}'"),
        },
    ),
    "id": (
        pa.uuid(),
        [ID.bytes],
        {"": ("{w.text}", f"'{str(ID).upper()}'")}
        | dict.fromkeys(["postgres", "duckdb", "trino"], ("uuid", f"uuid '{ID}'")),
    ),
    "word": (pa.string(), ["", "a,", "é😀 ", "it's \\"], None),
}


@ABLE
def test_each_type_is_written_as_a_file_writes_it(warehouse, gate, tmp_path):
    """So any two warehouses write it alike. Each value is a key too, and is one on both sides."""
    w, types, rows, arrow_types, arrow_rows = warehouse, {}, [], {}, []
    for name, (arrow, values, spellings) in CELLS.items():
        spelling = spellings.get(w.kind, spellings.get("")) if spellings else (w.text, None)
        if spelling is None:
            continue
        types[name], arrow_types[name] = spelling[0].format(w=w), arrow
        # Snowflake's emulator ignores the format that gives a whole second its fraction.
        for value in values[w.kind == "snowflake" and name in ("seen", "clock") :]:
            shown = value.hex() if isinstance(value, bytes) else value
            rows.append({name: [spelling[1].format(shown, w=w)] if spelling[1] else value})
            arrow_rows.append({name: value})
    if w.kind != "mysql":
        for float_, text in [(math.nan, "NaN"), (-math.inf, "-Infinity")]:
            rows.append({"ratio": [f"cast('{text}' as {w.double})"]})
            arrow_rows.append({"ratio": float_})
    w.create("each_type", types, [[row.get(it) for it in types] for row in rows])
    cells = [[row.get(it) for it in types] for row in arrow_rows]
    file = File(tmp_path, "parquet").write("each_type", arrow_types, cells)

    table = {"connection": "w", "table": "each_type"}
    result = gate.diff({"a": file, "b": table, "pushdown": "checksums"})
    assert "code" not in result, result["detail"]
    if result["inputs"]["b"]["rows_fetched"]:
        travelled = []
        for name in types:
            a, b = (it | {"select": [name]} for it in [file, table])
            alone = gate.diff({"a": a, "b": b, "pushdown": "checksums"})
            travelled += [name] * alone["inputs"]["b"]["rows_fetched"]
        assert " ".join(travelled) == ""
    assert (result["shared_keys"], result["inputs"]["b"]["rows_fetched"]) == (len(rows), 0)


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("'a,' as x, 'b' as y", "'a' as x, ',b' as y"),
        ("'' as x, null::text as y", "null::text as x, '' as y"),
        ("1 as x, 23 as y", "12 as x, 3 as y"),
        ("100 as x", "1 as x"),
        ("date '0001-01-01' as x", "date '0001-01-01 BC' as x"),
        ("'0000000-00000-0000-0000-000000000000' as x", f"uuid '{uuid.UUID(int=0)}' as x"),
        ("'null'::jsonb as x", "null::jsonb as x"),
        ("interval '1 month' as x", "interval '30 days' as x"),
        ("0.1::float4 as x", "0.10000001::float8 as x"),
        ("1 as x from generate_series(1, 2)", "2 as x from generate_series(1, 2)"),
    ],
)
def test_rows_that_differ_never_cancel(gate, a, b):
    sides = {"a": {"connection": "w", "query": f"select 1 as id, {a}"}}
    sides["b"] = {"connection": "one", "query": f"select 1 as id, {b}"}
    result = gate.diff(sides | {"on": ["id"], "pushdown": "checksums"})
    assert (result["strategy"], result["unchanged_count"]) == ("checksums", 0)


@pytest.mark.on("mysql")
def test_cells_too_long_for_mysql_to_hash_never_cancel(warehouse, gate_with):
    ((most,),) = warehouse.run("select @@global.max_allowed_packet")
    for name, last in [("long_a", "a"), ("long_b", "b")]:
        warehouse.run(f"create table {name} (id int, body mediumblob)")
        warehouse.run(f"insert into {name} values (1, concat(repeat('x', 700000), '{last}'))")
    warehouse.run(f"set global max_allowed_packet = {1 << 20}")
    try:
        a, b = ({"connection": "w", "table": it} for it in ["long_a", "long_b"])
        result = gate_with().diff({"a": a, "b": b, "on": ["id"], "pushdown": "checksums"})
    finally:
        warehouse.run(f"set global max_allowed_packet = {most}")
    assert result["changed_count"] == 1


@pytest.fixture
def many(warehouse):
    """A query of 200,000 rows, in which every so many has changed."""
    rows = "select n as id, md5(n::text) || repeat('x', 60) as note, n * 1.5 + ({})::int as price"
    return lambda every: {
        "connection": "w",
        "query": rows.format(f"n % {every} = 0") + " from generate_series(1, 200000) n",
    }


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    ("every", "strategy", "most_bytes"),
    [(10_000, "checksums", 0.03), (100, "checksums", 0.2), (2, "local", 1.05)],
)
def test_little_travels_if_little_differs(warehouse, gate_with, many, every, strategy, most_bytes):
    passed, request = {}, {"a": many(10**6), "b": many(every), "on": ["id"], "limit": 1}
    for pushdown in ["never", "checksums"]:
        with Switch(warehouse.port) as relay:
            result = gate_with(relay.port).diff(request | {"pushdown": pushdown})
            passed[pushdown] = sum(link.passed for link in relay.links)
        assert (result["changed_count"], result["row_count_a"]) == (200_000 // every, 200_000)
    assert result["strategy"] == strategy
    assert passed["checksums"] <= most_bytes * passed["never"]
    warned = " ".join(it["detail"] for it in result["warnings"])
    assert ("too many differing rows" in warned) == (strategy == "local")


@pytest.mark.on("postgres")
def test_a_file_keeps_its_row_numbers_and_its_notation(warehouse, gate, tmp_path):
    """Only a row that cancels shows that the day comes first."""
    warehouse.run("""create table dated as select n as id,
        date '2026-04-03' + (n = 1)::int * 20 as day,
        case when n between 900 and 919 then 'late' else 'ok' end as state
        from generate_series(1, 3000) n""")
    rows = [[n, "23/04/2026" if n == 1 else "03/04/2026", "ok"] for n in range(1, 3001)]
    file = File(tmp_path, "csv").write("dated", dict.fromkeys(["id", "day", "state"]), rows)
    file["filter"] = [{"column": "id", "op": "!=", "value": 2}]
    request = {"a": file, "b": {"connection": "w", "table": "dated"}, "on": ["id"]}
    job = gate.wait(gate.call("POST", "/diffs", request | {"pushdown": "checksums"})[1])
    result = job["result"]
    assert result["summary"] == "+1 added, -0 removed, ~20 changed, 2979 unchanged"
    assert result["inputs"]["b"]["rows_fetched"] < 100
    assert result["clusters"][0]["where"][0]["column"] == "id"
    first = gate.call("GET", f"/diffs/{job['id']}/rows?kind=changed")[1]["items"][0]
    local = gate.wait(gate.call("POST", "/diffs", request)[1])
    assert first == gate.call("GET", f"/diffs/{local['id']}/rows?kind=changed")[1]["items"][0]


@pytest.mark.on("postgres")
@pytest.mark.parametrize(
    ("rules", "column"),
    [
        ({"on": ["id"]}, "ratio"),
        ({"on": ["word"], "ignore_case": True, "ignore_columns": ["ratio"]}, "word"),
        ({"on": ["doc"], "ignore_columns": ["ratio"]}, "doc"),
    ],
)
def test_a_column_with_no_common_form_is_named(between, rules, column):
    gate, query = (
        between(checksums=True),
        "select 1 as id, 'a' as word, '[]'::json as doc, 0.5{} as ratio",
    )
    a, b = ({"connection": "postgres", "query": query.format(it)} for it in ["", "::float8"])
    refused = gate.diff(rules | {"a": a, "b": b, "pushdown": "checksums"})
    assert (refused["code"], f'"{column}"' in refused["detail"]) == ("pushdown_unsupported", True)
    read = gate.diff(rules | {"a": a, "b": b})
    assert (read["strategy"], read["warnings"][-1]["code"]) == ("local", "not_pushed_down")


@pytest.mark.on("postgres")
def test_auto_takes_checksums_only_on_a_connection_that_asks(gate, gate_with):
    request = {
        "a": {"columns": ["n"], "rows": [[1]]},
        "b": {"connection": "w", "query": "select 1 n"},
    }
    assert gate.diff(request)["strategy"] == "local"
    assert gate_with(checksums=True).diff(request)["strategy"] == "checksums"
    files = request | {"b": request["a"], "pushdown": "checksums"}
    assert gate.diff(files)["code"] == "pushdown_unsupported"


@pytest.mark.on("postgres")
def test_auto_reads_both_sides_if_the_warehouse_refuses_to_do_more(warehouse, gate_with):
    warehouse.run("""create table roomy as select n as id, md5(n::text) as note
        from generate_series(1, 30000) n;
        create table roomy_too as table roomy; alter table roomy add primary key (id);
        alter table roomy_too add primary key (id)""")
    url = warehouse.settings(warehouse.port)["url"]
    tight = "?options=-c%20work_mem=64kB%20-c%20temp_file_limit=0%20-c%20enable_indexscan=off"
    a, b = ({"connection": "w", "table": it} for it in ["roomy", "roomy_too"])
    gate = gate_with(url=url + tight, checksums=True)
    for rules, way in [({"on": ["id"]}, "always"), ({"on": ["note"]}, "checksums")]:
        request = rules | {"a": a, "b": b}
        assert gate.diff(request | {"pushdown": way})["code"] == "resource_exhausted"
    read = gate.diff(request)
    assert (read["strategy"], read["unchanged_count"]) == ("local", 30000)
    assert "temp_file_limit" in read["warnings"][0]["detail"]
    assert gate_with(url=url + tight).diff(request | {"on": ["id"]})["strategy"] == "local"
    assert gate_with().diff(request | {"on": ["id"]})["strategy"] == "pushdown"
