"""Delta and Iceberg tables: beside their own files and DuckDB, and two versions of one table."""

import json
import os
from pathlib import Path

from harness import COUNTS, HERE, Bench, Run, check_counts, output_of, print_header, print_row
from speed import shown
from workloads import KEYS

FORMATS = ["delta", "iceberg"]


def against_their_files(bench: Bench) -> None:
    folder, source = bench.dir / "lakes", bench.tpch()
    if not (folder / "tables.json").exists():
        in_their_environment("write", folder, source)
    tables = json.loads((folder / "tables.json").read_text())

    print_header("Two tables", "Their files", "As tables", "Ratio", "duckdb-hash on the tables")
    for name in bench.chosen(FORMATS):
        a, b = tables[name]["a"], tables[name]["sparse"]
        files, whole = in_turns(bench, [a["files"], b["files"]], [a["table"], b["table"]])
        peers = [
            json.loads(in_their_environment(name, a["table"], b["table"]))
            for _ in range(bench.runs)
        ]
        peer = Run.median(
            [Run(it["seconds"], it["peak_mib"], [it[count] for count in COUNTS]) for it in peers]
        )
        check_counts(whole.counts, peer.counts)
        print_row(
            name, shown(files), shown(whole), f"{whole.seconds / files.seconds:.2f}×", shown(peer)
        )

    print_header("1% of the files rewritten", "Two copies", "Two versions", "Ratio")
    for name in bench.chosen(FORMATS):
        copy, edited = tables[name]["a"]["table"], tables[name]["edited"]
        before = {"path": edited["table"], "version": edited["before"]}
        copies, versions = in_turns(bench, [copy, edited["table"]], [before, edited["table"]])
        print_row(name, shown(copies), shown(versions), f"{copies.seconds / versions.seconds:.1f}×")


def in_turns(bench: Bench, *pairs: list) -> list[Run]:
    def run(pair: list) -> Run:
        a, b = ({"path": it} if isinstance(it, str) else it for it in pair)
        return bench.diffgate(bench.dir / "lakes", {"a": a, "b": b, "on": KEYS})

    turns = [[run(pair) for pair in pairs] for _ in range(bench.runs)]
    runs = [Run.median(list(runs)) for runs in zip(*turns, strict=True)]
    check_counts(*(it.counts for it in runs))
    return runs


def in_their_environment(*arguments: str | Path) -> str:
    """The writers and DuckDB's extensions need another Arrow and DuckDB than the peers."""
    command = [os.environ["TEST_LAKES_PYTHON"], str(HERE / "lake_tools.py"), *map(str, arguments)]
    return output_of(command)
