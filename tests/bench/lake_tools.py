"""Write the benchmark's Delta and Iceberg tables, or diff two of them with DuckDB's extensions.

usage: lake_tools.py write FOLDER SOURCE
       lake_tools.py delta|iceberg TABLE_A TABLE_B
needs: tests/python/lakes/requirements.txt
"""

import json
import resource
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from peers import duckdb_join
from workloads import KEYS

FILES = 100


def parts(source: Path) -> Iterator[Any]:
    """The rows, as one Arrow table for each file to write. An order's lines stay together."""
    import duckdb

    [(last,)] = duckdb.execute(f"select max(l_orderkey) from '{source}'").fetchall()
    step = last // FILES + 1
    for start in range(0, last + 1, step):
        lines = f"from '{source}' where l_orderkey >= {start} and l_orderkey < {start + step}"
        yield duckdb.execute(lines).to_arrow_table()


def first_part_and_its_rows(source: Path) -> tuple[Any, str]:
    import pyarrow.compute

    rows = next(parts(source))
    return rows, f"l_orderkey <= {pyarrow.compute.max(rows['l_orderkey'])}"


def write_delta(folder: Path, source: Path, edits: Path | None) -> dict:
    from deltalake import DeltaTable, write_deltalake

    for rows in parts(source):
        write_deltalake(folder, rows, mode="append")
    before = DeltaTable(folder).version()
    if edits:
        rows, predicate = first_part_and_its_rows(edits)
        write_deltalake(folder, rows, mode="overwrite", predicate=predicate)
    return {"table": str(folder), "before": before}


def write_iceberg(folder: Path, source: Path, edits: Path | None) -> dict:
    from pyiceberg.catalog.sql import SqlCatalog

    folder.mkdir(parents=True)
    catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())
    catalog.create_namespace("db")
    table = catalog.create_table("db.lineitem", next(parts(source)).schema)
    for rows in parts(source):
        table.append(rows)
    before = table.snapshots()[-1].snapshot_id
    if edits:
        table.overwrite(*first_part_and_its_rows(edits))
    return {"table": table.metadata_location.removeprefix("file://"), "before": before}


def write(folder: Path, source: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    tables: dict[str, dict] = {}
    for name, writer in {"delta": write_delta, "iceberg": write_iceberg}.items():
        tables[name] = {
            "edited": writer(
                folder / name / "edited", source / "a.parquet", source / "sparse.parquet"
            )
        }
        for side in ["a", "sparse"]:
            home, files = folder / name / side, folder / name / f"{side}-files"
            tables[name][side] = writer(home, source / f"{side}.parquet", None) | {
                "files": str(files)
            }
            files.mkdir()
            data = [it for it in home.rglob("*.parquet") if "_delta_log" not in it.parts]
            for number, file in enumerate(sorted(data, key=lambda it: it.stat().st_mtime_ns)):
                shutil.copy(file, files / f"{number:03}.parquet")
    (folder / "tables.json").write_text(json.dumps(tables))


def diff(name: str, a: str, b: str) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "python/lakes"))
    from readers import duck

    db = duck()
    db.sql("set enable_progress_bar = false; set preserve_insertion_order = false")
    start = time.perf_counter()
    db.sql(f"create view a as from {name}_scan('{a}'); create view b as from {name}_scan('{b}')")
    result = duckdb_join(
        db, [it for it in db.table("a").columns if it not in KEYS], KEYS, hash_first=True
    )
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(result | {"seconds": seconds, "peak_mib": peak // 1024}))


if __name__ == "__main__":
    task, first, second = sys.argv[1:]
    if task == "write":
        write(Path(first).resolve(), Path(second))
    else:
        diff(task, first, second)
