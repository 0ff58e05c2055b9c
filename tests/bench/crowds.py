"""Many calls at once, and small files that unpack to much, on a server with little memory."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Bench, check_counts, print_header, print_row
from service import OPENER, Service

Work = Callable[[Service], str]
"""Gives what became of it."""


@dataclass
class Case:
    name: str
    memory_mib: int
    prepare: Callable[[Path], Work]
    workers: int = 4


def in_little_memory(bench: Bench) -> list[str]:
    """Returns the cases that went past their bound."""
    print_header("Case", "`--memory` MiB", "Peak MiB", "Seconds", "Outcome")
    folder, over = bench.dir / "crowds", []
    folder.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        if bench.only and not any(word in case.name for word in bench.only):
            continue
        work = case.prepare(folder)
        with bench.server(folder, f"workers = {case.workers}", case.memory_mib) as service:
            start = time.perf_counter()
            outcome = work(service)
            seconds, peak = time.perf_counter() - start, service.peak_mib()
        print_row(case.name, case.memory_mib, peak, f"{seconds:.1f}", outcome)
        over += [case.name] if peak > case.memory_mib else []
    return over


def at_once(count: int, call: Callable[[], str]) -> str:
    with ThreadPoolExecutor(count) as pool:
        return ", ".join(sorted(set(pool.map(lambda _: call(), range(count)))))


def jobs(count: int, request: dict, changed: int, may_be_refused: bool = False) -> Work:
    def run(service: Service) -> str:
        while (result := service.diff(request)).get("retryable"):
            time.sleep(1)
        if may_be_refused and result.get("code") == "resource_exhausted":
            return "refused"
        if result.get("changed_count") != changed:
            raise SystemExit(f"the job went wrong: {str(result)[:500]}")
        return "succeeded"

    return lambda service: at_once(count, lambda: run(service))


def pair(folder: Path, name: str, write: Callable[[Path, int], object]) -> dict:
    """`write` is given the path and the `edit`, which is 0 in side A and 1 in B."""
    paths = [folder / f"{side}-{name}" for side in "ab"]
    for edit, path in enumerate(paths):
        if not path.exists():
            write(path, edit)
    return {"path_a": paths[0].name, "path_b": paths[1].name, "on": ["k"]}


def from_duckdb(folder: Path, name: str, columns: str, rows: int) -> dict:
    def write(path: Path, edit: int) -> None:
        source = f"select range id, {edit} edit from range({rows})"
        duckdb.sql(f"copy (select id k, {columns} from ({source})) to '{path}'")

    return pair(folder, name, write)


ORDINARY = "id + edit v, md5(id::text) note, hash(id)::text tag, id / 7 amount, 'row ' || id label"


def exports(count: int) -> Callable[[Path], Work]:
    def prepare(folder: Path) -> Work:
        request = from_duckdb(folder, "exported.parquet", ORDINARY, 500_000) | {"limit": 0}

        def work(service: Service) -> str:
            job = service.wait(service.call("POST", "/diffs", request)[1])

            def export() -> str:
                url = f"http://{service.address}/diffs/{job['id']}/export?kind=changed"
                with OPENER.open(url) as answer:
                    rows = pq.read_metadata(pa.BufferReader(answer.read())).num_rows
                check_counts([rows], [500_000])
                return "succeeded"

            return at_once(count, export)

        return work

    return prepare


def bodies(_: Path) -> Work:
    def side(edit: int) -> dict:
        return {"columns": ["k", "v"], "rows": [[k, f"{k + edit:0>720}"] for k in range(10_000)]}

    return jobs(16, {"a": side(0), "b": side(1), "on": ["k"]}, 10_000)


def ordinary_jobs(folder: Path) -> Work:
    return jobs(16, from_duckdb(folder, "ordinary.parquet", ORDINARY, 1_000_000), 1_000_000)


def equal_integers(folder: Path) -> Work:
    def write(path: Path, edit: int) -> None:
        lists = pa.array([[edit] * 20_000] * 2000)
        pq.write_table(pa.table({"k": range(2000), "v": lists}), path)

    return jobs(1, pair(folder, "lists.parquet", write), 2000)


def repeated_text(folder: Path) -> Work:
    lists = "[repeat(edit::text, 2000) for _ in range(50)] v"
    return jobs(1, from_duckdb(folder, "repeated.parquet", lists, 1500), 1500)


def a_run_of_long_cells(folder: Path) -> Work:
    def write(path: Path, edit: int) -> None:
        cells = [f"{k + edit}" * (20_000 if 50_000 <= k < 52_000 else 1) for k in range(200_000)]
        pq.write_table(pa.table({"k": range(200_000), "v": cells}), path)

    return jobs(1, pair(folder, "run.parquet", write), 200_000)


def cells_from_duckdb(folder: Path) -> Work:
    cells = "repeat(md5((id + edit)::text), 375) v"
    return jobs(4, from_duckdb(folder, "12kB.parquet", cells, 30_000), 30_000)


def wide(is_inline: bool, may_be_refused: bool) -> Callable[[Path], Work]:
    names = ["k", *(f"c{nth}" for nth in range(49_999))]

    def rows(edit: int) -> list[list[int]]:
        return [[k, *[7] * 49_998, edit] for k in range(3)]

    def write(path: Path, edit: int) -> None:
        lines: list[list[Any]] = [names, *rows(edit)]
        path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))

    def prepare(folder: Path) -> Work:
        inline = {side: {"columns": names, "rows": rows(edit)} for edit, side in enumerate("ab")}
        request = inline | {"on": ["k"]} if is_inline else pair(folder, "wide.csv", write)
        return jobs(1, request, 3, may_be_refused)

    return prepare


def dictionaries(folder: Path) -> Work:
    def write(path: Path, edit: int) -> None:
        path.mkdir()
        for part in range(16):
            words = pa.array([f"{k + edit:0>1000}" for k in range(10_000)]).dictionary_encode()
            table = pa.table({"k": range(part * 10_000, (part + 1) * 10_000), "v": words})
            options = pa.ipc.IpcWriteOptions(compression="zstd")
            with pa.ipc.new_file(path / f"{part}.arrow", table.schema, options=options) as file:
                file.write(table)

    return jobs(1, pair(folder, "dictionaries", write), 160_000)


def a_huge_json_cell(may_be_refused: bool) -> Callable[[Path], Work]:
    def prepare(folder: Path) -> Work:
        (folder / "cell.csv").write_text(f'k,v\n1,"[{"1," * 1_000_000}1]"\n')
        (folder / "cell.jsonl").write_text(json.dumps({"k": 1, "v": [1]}))
        request = {"path_a": "cell.csv", "path_b": "cell.jsonl", "on": ["k"]}
        return jobs(1, request, 1, may_be_refused)

    return prepare


CASES = [
    Case("16 Parquet exports of 500,000 changed rows", 256, exports(16)),
    Case("48 such exports", 256, exports(48)),
    Case("16 bodies of 14 MiB", 256, bodies),
    Case("16 jobs of 1M rows on 16 workers", 256, ordinary_jobs, workers=16),
    Case("2,000 lists of 20,000 equal integers", 256, equal_integers),
    Case("1,500 lists of 50 equal texts of 2 kB", 256, repeated_text),
    Case("short text with a run of 100 kB cells", 256, a_run_of_long_cells),
    Case("four jobs on 12 kB cells from DuckDB", 256, cells_from_duckdb),
    Case("50,000 columns, CSV", 256, wide(is_inline=False, may_be_refused=True)),
    Case("50,000 columns, inline", 256, wide(is_inline=True, may_be_refused=True)),
    Case("50,000 columns, CSV", 1024, wide(is_inline=False, may_be_refused=False)),
    Case("50,000 columns, inline", 1024, wide(is_inline=True, may_be_refused=False)),
    Case("16 Arrow files with dictionaries", 128, dictionaries),
    Case("a JSON array of 2 MB in a CSV cell", 128, a_huge_json_cell(may_be_refused=True)),
    Case("a JSON array of 2 MB in a CSV cell", 1024, a_huge_json_cell(may_be_refused=False)),
]
