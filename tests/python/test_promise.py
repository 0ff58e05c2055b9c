"""Write a table in each format and layout, change one cell, row, name or type, and the verdict is
never a silent `pass`.

Seed 0 runs by default. `TEST_SEEDS="1 2 3"` draws other tables and other changes.
"""

import os
import re
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random
from urllib.parse import quote

import pytest
from tables import (
    KINDS,
    Change,
    Table,
    nudge,
    nudges,
    random_table,
    rename,
    retypes,
    row_changes,
)
from writers import WRITERS, Writer

SEEDS = os.environ.get("TEST_SEEDS", "0").split()
REFUSALS = ("ambiguous_input", "source_unreadable")
REGIONS = ["east", "far west", "a/b=c"]

# Only people can tell whether a title is part of the data, so it is left out with a warning.
# Every other change must fail or be refused.
WARNING_SUFFICES = {"title reworded": "title_rows"}


def one_file(writer: Writer, table: Table, folder: Path) -> Path:
    writer.write(table, path := folder / f"table{writer.suffix}")
    return path


def parts(writer: Writer, table: Table, folder: Path) -> Path:
    for n, rows in enumerate(table.parts):
        writer.write(replace(table, parts=[rows]), folder / f"part-{n}{writer.suffix}")
    return folder


def partitions(writer: Writer, table: Table, folder: Path, also_in_file: str = "") -> Path:
    """By `region`. Only the file of the region `also_in_file` holds that column too."""
    others = {column: kind for column, kind in table.kinds.items() if column != "region"}
    for region in {row["region"] for row in table.rows}:
        value = "__HIVE_DEFAULT_PARTITION__" if region is None else quote(region, safe="")
        (inner := folder / f"{table.names.get('region', 'region')}={value}").mkdir()
        rows = [row for row in table.rows if row["region"] == region]
        kinds = table.kinds if region == also_in_file else others
        one_file(writer, replace(table, kinds=kinds, parts=[rows]), inner)
    return folder


# What a layout adds to a table.


def add_regions(table, _):
    table.kinds["region"] = KINDS["text"]
    for part, region in zip(table.parts, REGIONS, strict=True):
        for row in part:
            row["region"] = region


def drop_header(table, _):
    table.has_header = False


def add_title(table, rng):
    table.above_header = [["Orders in April"], *rng.choice([[], [[]], [["By region"], []]])]


def add_upper_header(table, rng, merged):
    """Only the upper row tells the plan's `qty` and `amount` from the actual ones."""
    upper = [None] * len(table.kinds)
    for group in ("Plan", "Actual"):
        upper += [group, None if merged else group]
        for name in ("qty", "amount"):
            table.add_column(f"{group} {name}", KINDS["integer"], rng)
            table.names[f"{group} {name}"] = name
    table.above_header = [upper]


def add_formulas(table, rng):
    table.add_column("formula", KINDS["formula"], rng)


def add_null_text(table, rng, elsewhere):
    """One cell is the text that also spells NULL, as Namibia's `NA` is, and so it gets quotes."""
    table.null_text = rng.choice(["NA", "NULL", "\\N"])
    for row in table.rows:
        for column, kind in table.kinds.items():
            if row[column] is None and not elsewhere:
                row[column] = kind.draw(rng)
    rng.choice(table.rows)["text"] = table.null_text


# The changes that a layout is most likely to hide.


def shift_keys(table, _):
    for row in table.rows:
        row["id"] += 1


def spread_keys(table, _):
    for n, row in enumerate(table.rows):
        row["id"] += n


def rename_key(table, _):
    table.names["id"] = "number"


def copy_first_row_to_a_part(table, _):
    table.parts.append([dict(table.rows[0])])


def rename_partition(table, _):
    for row in table.parts[-1]:
        row["region"] = "north"


def replace_above_header(words, table, _):
    table.above_header = [[words.get(cell, cell) for cell in row] for row in table.above_header]


def unquote_null_text(table, _):
    next(row for row in table.rows if row["text"] == table.null_text)["text"] = None


FIRST_ROW = {"first row's letter case": partial(nudge, "text", str.swapcase, first=True)}
NEW_PART = {"first row doubled in a new part": copy_first_row_to_a_part}
KEYS = {"keys shifted": shift_keys, "keys spread": spread_keys}
PARTITION = {
    "a row's partition": partial(nudge, "region", lambda _: "north"),
    "a row's partition to NULL": partial(nudge, "region", lambda _: None),
    "a partition's value": rename_partition,
}
TITLE = {"title reworded": partial(replace_above_header, {"Orders in April": "Orders in May"})}
UPPER_ROW = {
    "upper names swapped": partial(replace_above_header, {"Plan": "Actual", "Actual": "Plan"}),
    "upper name changed": partial(replace_above_header, {"Plan": "Budget"}),
}
NULL_TEXT = {"quoted text to bare NULL": unquote_null_text}


@dataclass(frozen=True)
class Layout:
    """Each of `formats` gets all of `changes`, and a `sample` of those that suit any layout."""

    formats: list[str]
    changes: dict[str, Change] = field(default_factory=dict)
    sample: int | None = 2
    prepare: Change = lambda table, rng: None
    save: Callable[[Writer, Table, Path], Path] = one_file
    read: dict = field(default_factory=dict)
    # None where the key has no name to join on.
    key: str | None = "id"
    # The formats in which even the unchanged table may be refused.
    may_refuse: list[str] = field(default_factory=list)


ONE_OF_EACH = ["csv", "jsonl", "parquet", "arrow", "xlsx-openpyxl", "xls", "ods-odfpy", "sqlite"]
INDEXED = ["parquet-pandas-index", "parquet-pandas-range", "arrow-pandas-range"]
UNNAMED = ["parquet-pandas-unnamed"]
OTHERS = [name for name in WRITERS if name not in ONE_OF_EACH + INDEXED + UNNAMED]
SHEETS = ["xlsx-openpyxl", "xlsx-xlsxwriter", "xls", "ods-odfpy"]
GRIDS = ["csv", "xlsx-xlsxwriter", "xls", "ods-odfpy"]
HEADLESS = ["csv-tab", "csv-quote-all", "csv-pandas", "csv-duckdb", "xlsx-openpyxl", "ods-pandas"]
HEADLESS_PARTS = ["csv", "csv-gzip"]
QUOTES_NULL_TEXT = ["csv-duckdb", "csv-polars"]

NO_HEADER = Layout(HEADLESS, FIRST_ROW, prepare=drop_header)
NO_HEADER_PARTS = Layout(HEADLESS_PARTS, FIRST_ROW | NEW_PART, prepare=drop_header, save=parts)
TOLD = {"read": {"header": False}, "key": "column_1"}
HIVE = Layout(["csv-duckdb", "jsonl", "parquet"], PARTITION, prepare=add_regions, save=partitions)
TWO_ROWS = Layout(GRIDS, UPPER_ROW, sample=1, may_refuse=GRIDS)

LAYOUTS = {
    "file": Layout(ONE_OF_EACH, FIRST_ROW, sample=None),
    "file-sampled": Layout(OTHERS, sample=4),
    "index": Layout(INDEXED, KEYS | {"key renamed": rename_key}),
    "index-unnamed": Layout(UNNAMED, KEYS, key=None),
    "index-parts": Layout(["parquet-pandas-range"], KEYS, save=parts),
    "parts": Layout(ONE_OF_EACH, NEW_PART, sample=4, save=parts),
    "hive": HIVE,
    "hive-mixed": replace(HIVE, save=partial(partitions, also_in_file=REGIONS[0])),
    "no-header": replace(NO_HEADER, key=None, may_refuse=HEADLESS),
    "no-header-told": replace(NO_HEADER, **TOLD),
    "no-header-parts": replace(NO_HEADER_PARTS, key=None, may_refuse=HEADLESS_PARTS),
    "no-header-parts-told": replace(NO_HEADER_PARTS, **TOLD),
    "title": Layout([*GRIDS, "csv-semicolon"], TITLE | FIRST_ROW, prepare=add_title),
    "two-rows": replace(TWO_ROWS, prepare=partial(add_upper_header, merged=False)),
    "two-rows-merged": replace(TWO_ROWS, prepare=partial(add_upper_header, merged=True)),
    # An xls keeps a formula as tokens, and not as text that could be compared.
    "formulas": Layout(SHEETS, nudges("formula"), prepare=add_formulas, may_refuse=["xls"]),
    "null-values": Layout(
        QUOTES_NULL_TEXT, NULL_TEXT, prepare=partial(add_null_text, elsewhere=True)
    ),
    "null-values-once": Layout(
        QUOTES_NULL_TEXT, NULL_TEXT, prepare=partial(add_null_text, elsewhere=False)
    ),
}


def draw_table(rng: Random, writer: Writer, layout: Layout) -> Table:
    # Some text files run on past the 120 rows from which their dialect is guessed.
    is_long = writer.suffix in (".csv", ".tsv", ".txt") and rng.random() < 0.25
    length = 130 if is_long else rng.randint(3, 7)
    table = random_table(rng, writer.kinds, 1 if layout.save is one_file else 3, length)
    layout.prepare(table, rng)
    return table


def draw_changes(rng: Random, writer: Writer, layout: Layout, table: Table) -> dict[str, Change]:
    changes = row_changes()
    if table.has_header:
        changes["column renamed"] = rename
    for kind in writer.kinds:
        changes |= nudges(kind)
    for kind in writer.typed:
        changes |= retypes(kind)
    if layout.sample is not None:
        changes = dict(rng.sample(list(changes.items()), layout.sample))
    return layout.changes | changes


def content(path: Path) -> dict | list | bytes:
    """The bytes, less what a workbook varies by itself: its time of writing and its namespaces."""
    if path.is_dir():
        return {inner.name: content(inner) for inner in path.iterdir()}
    if path.suffix not in (".xlsx", ".ods"):
        return path.read_bytes()
    with zipfile.ZipFile(path) as book:
        members = [book.read(name) for name in book.namelist() if not name.startswith("docProps")]
    return [re.sub(rb' xmlns:\w+="[^"]*"', b"", member) for member in members]


def verdict(answer: dict) -> str:
    """Or the code of the error."""
    return answer.get("code") or answer["gate"]["verdict"]


def warnings(answer: dict) -> list[str]:
    return sorted({warning["code"] for warning in answer.get("warnings", [])})


def describe(answer: dict) -> str:
    return f"{verdict(answer)} ({answer.get('detail') or answer['summary']}) {warnings(answer)}"


@pytest.fixture
def pool():
    """The server compares some pairs while the next are written."""
    with ThreadPoolExecutor(3) as threads:
        yield threads


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "layout_name, format_name",
    [(name, format_name) for name, layout in LAYOUTS.items() for format_name in layout.formats],
)
def test_a_change_never_passes_in_silence(service, pool, tmp_path, layout_name, format_name, seed):
    layout, writer = LAYOUTS[layout_name], WRITERS[format_name]
    case = f"seed {seed}, {format_name}, {layout_name}"
    rng = Random(case)
    table = draw_table(rng, writer, layout)
    read = layout.read | ({"null_values": [table.null_text]} if table.null_text else {})
    modes = [None, [layout.key]] if layout.key else [None]

    def save(table, name):
        (folder := tmp_path / name).mkdir()
        return layout.save(writer, table, folder)

    def diff(a, b, on):
        sides = {"a": {"path": str(a), "read": read}, "b": {"path": str(b), "read": read}}
        return pool.submit(service.diff, sides | {"on": on})

    # The control: failing or refusing everything does not keep the promise.
    original, again = save(table, "original"), save(table, "again")
    assert content(original) == content(again), f"{case}: the writer does not repeat itself"
    controls = [(on, diff(original, again, on)) for on in modes]

    trials = []
    for n, (name, change) in enumerate(draw_changes(rng, writer, layout, table).items()):
        change(edited := table.copy(), rng)
        changed = save(edited, f"changed-{n}")
        assert content(changed) != content(original), f"{case}, {name}: the writer lost the change"

        # The layout's own changes are tried in both modes, and the others in one.
        tried = modes if name in layout.changes else [rng.choice(modes)]
        for on in [None] if change is rename_key else tried:
            # Either side may be the changed one, so a value that became NULL is the reverse too.
            trials.append((name, changed, on, diff(*rng.sample([original, changed], 2), on)))

    faults = []
    allowed = ("pass", "warn", *(REFUSALS if format_name in layout.may_refuse else ()))
    for on, job in controls:
        if verdict(answer := job.result()) not in allowed:
            faults.append(f"{case}, unchanged, on {on}: {describe(answer)}")
    for name, changed, on, job in trials:
        is_warned = WARNING_SUFFICES.get(name) in warnings(answer := job.result())
        if verdict(answer) not in ("fail", *REFUSALS) and not is_warned:
            faults.append(f"{case}, {name}, on {on}: {describe(answer)} in {changed}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
