"""What `diff` takes as a side: a path here or on the server, a table in memory, or fields."""

import glob
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from diffgate import _frames


def resolve(side: object, spare: Path) -> tuple[dict[str, Any], Path | None]:
    """The side's fields, and its path if it is on this machine. A table is written to `spare`."""
    fields: dict[str, Any] = {}
    if isinstance(side, Mapping):
        fields = plain({name: it for name, it in side.items() if name != "data"})
        if "data" not in side:
            return fields, None
        side = side["data"]
    if isinstance(side, str) and not is_here(side):
        return {**fields, "path": side}, None
    if isinstance(side, str | os.PathLike):
        return fields, Path(side)
    if not _frames.is_a_frame(side):
        raise TypeError(
            f"A side cannot be a {type(side).__name__}. Give a path, a dict with a side's fields, "
            "or a table of pandas, Polars, pyarrow or DuckDB."
        )
    _frames.write(side, spare)
    return fields, spare


def options_of(on: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """One name will do for a key, though `"auto"` asks for it to be found."""
    if on is None or isinstance(on, str) and on == "auto":
        return plain({**options, "on": on})
    return plain({**options, "on": [str(it) for it in ([on] if isinstance(on, str | int) else on)]})


def plain(fields: Mapping[str, Any]) -> dict[str, Any]:
    """With dates and NumPy's scalars as JSON has them."""

    def spelled(value: Any) -> Any:
        for method in ("isoformat", "tolist"):
            if hasattr(value, method):
                return getattr(value, method)()
        raise TypeError(f"An option cannot hold a {type(value).__name__}. Give text or a number.")

    return dict(json.loads(json.dumps(dict(fields), default=spelled)))


def is_here(path: str) -> bool:
    return os.path.exists(path) or any(glob.iglob(path, recursive=True))


def files_at(path: Path) -> dict[str, Path]:
    """Of a folder or a glob, by their names below it. Dot-files are left out."""
    top = next(it for it in [path, *path.parents] if it.is_dir())
    # A table's partitions and its `data` folder hold files that its log may have dropped.
    for folder in [top.resolve(), *top.resolve().parents]:
        refuse_a_lake_table(folder)
        if folder.name != "data" and "=" not in folder.name:
            break
    matches = [path] if top == path else map(Path, glob.iglob(str(path), recursive=True))
    files = sorted({file for match in matches for file in files_in(match)})
    if not files:
        raise FileNotFoundError(f"There is no file at {path}.")
    return {it.relative_to(top).as_posix(): it for it in files}


def refuse_a_lake_table(path: Path) -> None:
    has_a_log = any((path / it).exists() for it in ("_delta_log", ".hoodie"))
    if (
        has_a_log
        or path.name.endswith(".metadata.json")
        or any(path.glob("metadata/*.metadata.json"))
    ):
        raise ValueError(f"{path} is of a lake table, which cannot be uploaded. Put it in a store.")


def files_in(path: Path) -> Iterator[Path]:
    refuse_a_lake_table(path)
    if not path.is_dir():
        yield path
        return
    for inner in path.iterdir():
        if not inner.name.startswith("."):
            yield from files_in(inner)


def check_is_whole(file: Path) -> None:
    logs = [file.with_name(file.name + ending) for ending in ("-wal", "-journal")]
    if any(it.exists() and it.stat().st_size for it in logs):
        raise ValueError(
            f"The latest changes to {file} lie in a log beside it, which an upload would lack. "
            "Close the database first."
        )
