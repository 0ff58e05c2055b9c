"""Random tables, and the smallest changes to them that the manual calls a difference."""

import datetime as dt
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from random import Random
from typing import Any

import pandas as pd
import pyarrow as pa

WORDS = ["alice", "Zoë", "two words", "a,b", "a;b", "a|b", "a\tb", 'say "hi"', "o'neil", "up\ndown"]
MIDNIGHT = dt.datetime(2026, 4, 3)


@dataclass(frozen=True)
class Kind:
    """What a column holds. `nudges` change a value, and `retypes` hold the same values."""

    type: pa.DataType
    draw: Callable[[Random], Any]
    nudges: dict[str, Callable[[Any], Any]]
    retypes: dict[str, pa.DataType] = field(default_factory=dict)


def pandas_type(dtype: str) -> pa.DataType:
    return pa.array(pd.array([], dtype)).type


def point(x: pa.DataType) -> pa.DataType:
    return pa.struct([("x", x), ("tag", pa.string())])


def small(rng: Random) -> int:
    return rng.randrange(2, 1000)


def moment(rng: Random) -> dt.datetime:
    return MIDNIGHT + dt.timedelta(seconds=rng.randrange(10**7))


KINDS = {
    "integer": Kind(
        pa.int64(),
        small,
        {"sign": lambda n: -n},
        {"text": pa.string(), "float": pa.float64()},
    ),
    "long_integer": Kind(
        pa.int64(),
        # A multiple of 1,024 is a double, and its successor rounds back to it.
        lambda rng: rng.randrange(2**50, 2**52) * 1024,
        {"last digit": lambda n: n + 1},
    ),
    "float": Kind(pa.float64(), lambda rng: small(rng) / 8, {"a billionth": lambda x: x + 1e-9}),
    "long_float": Kind(
        pa.float64(), lambda rng: rng.uniform(1, 9), {"last bit": lambda x: math.nextafter(x, 10)}
    ),
    "decimal": Kind(
        pa.decimal128(28, 20),
        lambda rng: Decimal(small(rng)) / 100,
        {"last digit": lambda x: x + Decimal("1e-20")},
    ),
    "text": Kind(
        pa.string(),
        lambda rng: rng.choice(WORDS),
        {"letter case": str.swapcase, "trailing space": lambda text: text + " "},
        {"binary": pa.binary()},
    ),
    "empty_text": Kind(pa.string(), lambda _: "", {"to NULL": lambda _: None}),
    "code": Kind(
        pa.string(), lambda rng: f"00{small(rng)}", {"leading zeros": lambda code: code[2:]}
    ),
    "boolean": Kind(pa.bool_(), lambda rng: rng.random() < 0.5, {"negated": lambda ok: not ok}),
    "date": Kind(
        pa.date32(),
        lambda rng: moment(rng).date(),
        {"a day": lambda day: day + dt.timedelta(days=1)},
        {"timestamp": pa.timestamp("us")},
    ),
    "timestamp": Kind(
        pa.timestamp("us"),
        moment,
        {"a second": lambda at: at + dt.timedelta(seconds=1)},
        {"timestamptz": pa.timestamp("us", "UTC")},
    ),
    "long_timestamp": Kind(
        pa.timestamp("us"),
        lambda rng: moment(rng).replace(microsecond=small(rng) * 1000 + 100),
        {"a microsecond": lambda at: at + dt.timedelta(microseconds=1)},
    ),
    "list": Kind(
        pa.list_(pa.int64()),
        lambda rng: rng.sample(range(100), 3),
        {"order": lambda items: items[::-1], "a NULL item": lambda items: [*items, None]},
        {"list of text": pa.list_(pa.string())},
    ),
    "struct": Kind(
        point(pa.int64()),
        lambda rng: {"x": small(rng), "tag": rng.choice(WORDS)},
        {"a field's letter case": lambda it: it | {"tag": it["tag"].swapcase()}},
        {"struct of text": point(pa.string())},
    ),
    "structs": Kind(
        pa.list_(point(pa.int64())),
        lambda rng: [{"x": small(rng), "tag": None}],
        {"a field to NULL": lambda items: [items[0] | {"x": None}]},
        {"structs of float": pa.list_(point(pa.float64()))},
    ),
    "map": Kind(
        pa.map_(pa.string(), pa.int64()),
        lambda rng: {"1": small(rng), "2": 0},
        {"values swapped": lambda it: {"1": it["2"], "2": it["1"]}},
        {
            "map to text": pa.map_(pa.string(), pa.string()),
            "map from integers": pa.map_(pa.int64(), pa.int64()),
        },
    ),
    "period": Kind(
        pandas_type("period[Q-DEC]"), small, {}, {"fiscal quarters": pandas_type("period[Q-MAR]")}
    ),
    "band": Kind(
        pandas_type("interval[int64, left]"),
        lambda rng: {"left": 0, "right": small(rng)},
        {},
        {"closed on the right": pandas_type("interval[int64, right]")},
    ),
    "tensor": Kind(
        pa.fixed_shape_tensor(pa.int64(), [2, 3]),
        lambda rng: rng.sample(range(100), 6),
        {},
        {"another shape": pa.fixed_shape_tensor(pa.int64(), [3, 2])},
    ),
    "formula": Kind(
        pa.string(),
        lambda rng: f"=A2*{small(rng)}",
        # The last two are what writers leave in the place of a result.
        {"factor": lambda text: text + "0", "to NULL": lambda _: None, "to 0": lambda _: 0},
    ),
}


@dataclass
class Table:
    """Rows are dicts by column. A column keeps its place in them when it is renamed or retyped."""

    kinds: dict[str, Kind]
    parts: list[list[dict]]
    names: dict[str, str] = field(default_factory=dict)
    types: dict[str, pa.DataType] = field(default_factory=dict)
    has_header: bool = True
    above_header: list[list] = field(default_factory=list)
    null_text: str = ""

    @property
    def rows(self) -> list[dict]:
        return [row for part in self.parts for row in part]

    @property
    def header(self) -> list[str]:
        return [self.names.get(column, column) for column in self.kinds]

    def copy(self) -> "Table":
        parts = [[dict(row) for row in part] for part in self.parts]
        return replace(self, parts=parts, names=dict(self.names), types=dict(self.types))

    def values(self) -> list[list]:
        return [[row[column] for column in self.kinds] for row in self.rows]

    def grid(self) -> list[list]:
        return self.above_header + [self.header] * self.has_header + self.values()

    def arrow(self) -> pa.Table:
        arrays = []
        for column, kind in self.kinds.items():
            stored = getattr(kind.type, "storage_type", kind.type)
            array = pa.array([row[column] for row in self.rows], stored)
            arrays.append(array.cast(self.types.get(column, kind.type)))
        return pa.table(arrays, self.header)

    def add_column(self, column: str, kind: Kind, rng: Random) -> None:
        self.kinds[column] = kind
        for part in self.parts:
            for row in part:
                # First rows are full, so that each column has a value to nudge.
                is_null = row is not part[0] and rng.random() < 0.15
                row[column] = None if is_null else kind.draw(rng)


def random_table(rng: Random, kinds: list[str], part_count: int, length: int) -> Table:
    """The key, `id`, comes first and is evenly spaced, as a range index is."""
    start, step = small(rng), rng.randint(1, 3)
    rows = [{"id": start + n * step} for n in range(part_count * length)]
    parts = [rows[n * length : (n + 1) * length] for n in range(part_count)]
    table = Table({"id": Kind(pa.int64(), small, {})}, parts)
    for kind in rng.sample(kinds, len(kinds)):
        table.add_column(kind, KINDS[kind], rng)
    return table


# A change edits a table in place.
Change = Callable[[Table, Random], None]


def pick_row(table: Table, rng: Random, place: str) -> tuple[list[dict], int]:
    part = rng.choice(table.parts)
    return part, {"first": 0, "inner": rng.randrange(1, len(part) - 1), "last": -1}[place]


def nudge(column: str, edit: Callable, table: Table, rng: Random, first: bool = False) -> None:
    rows = [part[0] for part in table.parts] if first else table.rows
    row = rng.choice([row for row in rows if row[column] is not None])
    row[column] = edit(row[column])


def clear_cell(place: str, table: Table, rng: Random) -> None:
    part, at = pick_row(table, rng, place)
    row = part[at]
    row[rng.choice([column for column in row if row[column] is not None])] = None


def remove_row(place: str, table: Table, rng: Random) -> None:
    part, at = pick_row(table, rng, place)
    del part[at]


def double_row(place: str, table: Table, rng: Random) -> None:
    part, at = pick_row(table, rng, place)
    part.insert(at, dict(part[at]))


def add_row(place: str, table: Table, rng: Random) -> None:
    part, at = pick_row(table, rng, place)
    part.insert(len(part) if place == "last" else at, part[at] | {"id": table.rows[-1]["id"] + 1})


def rename(table: Table, rng: Random) -> None:
    column = rng.choice(list(table.kinds)[1:])
    table.names[column] = table.names.get(column, column) + rng.choice(["s", "_2", ".1"])


def retype(column: str, new_type: pa.DataType, table: Table, _: Random) -> None:
    table.types[column] = new_type


def nudges(kind: str) -> dict[str, Change]:
    edits = KINDS[kind].nudges
    return {f"{kind}: {name}": partial(nudge, kind, edit) for name, edit in edits.items()}


def retypes(kind: str) -> dict[str, Change]:
    types = KINDS[kind].retypes
    return {f"{kind} as {name}": partial(retype, kind, new) for name, new in types.items()}


def row_changes() -> dict[str, Change]:
    edits = {"removed": remove_row, "doubled": double_row, "added": add_row}
    edits["with a cell to NULL"] = clear_cell
    return {
        f"{place} row {name}": partial(edit, place)
        for name, edit in edits.items()
        for place in ("first", "inner", "last")
    }
