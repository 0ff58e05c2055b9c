"""Writes the files of inputs/ that the cases lack, and removes those of queries that have gone.

The files are committed, so that `cargo test` needs none of their writers.
"""

import hashlib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

HERE = Path(__file__).parent
INPUTS = HERE / "inputs"


def texts_in(content: object) -> Iterator[str]:
    """Those that a side's content has, at any depth of folders."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict) and "text" not in content:
        for member in content.values():
            yield from texts_in(member)


def write_queries() -> None:
    cases = [
        case for file in HERE.glob("*.toml") for case in tomllib.loads(file.read_text()).values()
    ]
    wanted = {
        INPUTS / "queries" / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.parquet": text
        for case in cases
        for side in "ab"
        for text in texts_in(case.get(side))
        if text.startswith(("select ", "from "))
    }
    for path in set(INPUTS.glob("queries/*")) - wanted.keys():
        path.unlink()
    for path, query in wanted.items():
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            relation: Any = duckdb.sql(query)
            relation.write_parquet(str(path))


if __name__ == "__main__":
    write_queries()
