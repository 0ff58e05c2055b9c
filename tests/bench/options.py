"""What each option or kind of data costs, as processor time against a plain Parquet diff."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
from harness import MEMORY_MIB, Bench, check_counts, print_header, print_row

ROWS = 2_000_000
COLUMNS = {
    "id": "i",
    "name": "'Customer ' || hash(i) % 100000",
    "city": "'City Name ' || i % 977",
    "qty": "(hash(i, 1) % 1000)::int",
    "price": "(hash(i, 2) % 10000000 / 100)::decimal(12, 2)",
    "ratio": "hash(i, 3) % 1000000 / 7.0 + 1",
    "due": "date '2020-01-01' + (i % 2000)::int",
    "seen": "timestamp '2020-01-01' + to_seconds(i)",
}
FEW = {"qty": f"{COLUMNS['qty']} + (i % 500 = 0)::int"}
ALL = {"qty": f"{COLUMNS['qty']} + 1"}
DIGITS = "hash(i, {}) % 999999999999999989"
LONG = {"price": f"({DIGITS.format(2)} || '.' || {DIGITS.format(4)})::decimal(38, 18)"}
FOLDED = {"name": f"upper({COLUMNS['name']})", "city": f"' ' || {COLUMNS['city']}"}
NUDGED = {"ratio": f"({COLUMNS['ratio']}) * (1 + 1e-12)"}
TWICE = {"id": "i // 2"}


@dataclass
class Case:
    changed_rows: int
    # The columns that are not as in COLUMNS.
    b: dict[str, str]
    a: dict[str, str] = field(default_factory=dict)
    suffix: str = "parquet"
    request: dict = field(default_factory=dict)


CASES = {
    "plain": Case(ROWS // 500, FEW),
    "long decimals": Case(ROWS // 500, LONG | FEW, a=LONG),
    "tolerance": Case(0, NUDGED, request={"tolerance": 0.001}),
    "case and spaces": Case(0, FOLDED, request={"ignore_case": True, "ignore_spaces": True}),
    "three columns changed": Case(ROWS, ALL | FOLDED),
    "every key twice": Case(ROWS, TWICE | ALL, a=TWICE),
    "CSV, two columns changed": Case(ROWS, ALL | {"city": "'Town ' || i % 977"}, suffix="csv"),
    "CSV, dates respelled": Case(
        0, {"due": f"strftime({COLUMNS['due']}, '%d/%m/%Y')"}, suffix="csv"
    ),
}


def against_a_plain_diff(bench: Bench) -> None:
    commands = {
        name: command_for(bench, name)
        for name in {"plain": 0, **dict.fromkeys(bench.chosen(CASES))}
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(bench.runs):
        for name, command in commands.items():
            seconds[name].append(processor_seconds(command, CASES[name]))
    print_header("Case", "Processor seconds", "Against plain")
    for name, times in seconds.items():
        print_row(name, f"{min(times):.2f}", f"{min(times) / min(seconds['plain']):.1f}×")


def command_for(bench: Bench, name: str) -> list[str]:
    case, folder = CASES[name], bench.dir / "options"
    folder.mkdir(parents=True, exist_ok=True)
    stem = name.replace(",", "").replace(" ", "-")
    paths = [folder / f"{stem}-{side}.{case.suffix}" for side in "ab"]
    for path, edits in zip(paths, (case.a, case.b), strict=True):
        cells = ", ".join(f"{sql} as {column}" for column, sql in (COLUMNS | edits).items())
        if not path.exists():
            duckdb.sql(f"copy (select {cells} from range({ROWS}) t(i)) to '{path}'")
    flags = ["--on", "id", "--json", "--memory", f"{MEMORY_MIB}MiB"]
    request = ["--request", json.dumps(case.request)]
    return [str(Path(bench.binary).resolve()), "diff", *map(str, paths), *flags, *request]


def processor_seconds(command: list[str], case: Case) -> float:
    before = os.times()
    output = subprocess.run(command, capture_output=True).stdout
    after = os.times()
    check_counts([json.loads(output)["changed_count"]], [case.changed_rows])
    return sum(after[2:4]) - sum(before[2:4])
