"""Holding diffgate to a second reader."""

import functools
import importlib
import json
import uuid
from pathlib import Path

import duckdb
import pyarrow.parquet


@functools.cache
def duck():
    link = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    for name in ["avro", "delta", "iceberg"]:
        package = Path(importlib.import_module(f"duckdb_extension_{name}").__file__).parent
        link.execute(f"load '{next(package.rglob('*.duckdb_extension'))}'")
    return link.execute("set timezone = 'UTC'")


def check(service, folder, side, wanted, **request):
    """The side must have just the `wanted` rows, which are an Arrow table or DuckDB's SQL."""
    path = folder / f"{uuid.uuid4()}.parquet"
    if isinstance(wanted, str):
        duck().execute(f"copy ({wanted}) to '{path}'")
    else:
        pyarrow.parquet.write_table(wanted, path)
    result = service.diff({"a": side, "b": {"path": str(path)}} | request)
    assert result.get("outcome") == "identical", json.dumps(result)[:3000]
    return result


def refusal(service, side, **request):
    problem = service.diff({"a": side, "b": side} | request)
    return problem["code"], problem["detail"]


def commit(table, *actions):
    """Writes a Delta table's next commit by hand, for what no writer at hand makes."""
    version = len(list((table / "_delta_log").glob("?" * 20 + ".json")))
    (table / f"_delta_log/{version:020}.json").write_text(
        "".join(json.dumps(it) + "\n" for it in actions)
    )


def actions(table, kind):
    commits = sorted((table / "_delta_log").glob("?" * 20 + ".json"))
    lines = (json.loads(line) for it in commits for line in it.read_text().splitlines())
    return [it[kind] for it in lines if it.get(kind)]
