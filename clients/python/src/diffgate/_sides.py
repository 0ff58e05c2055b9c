"""What `diff` takes as a side: a path here or on the server, a table in memory, or fields."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diffgate import _frames


def resolve(side: object, spare: Path) -> tuple[dict[str, Any], Path | None]:
    """The side's fields, and its path if it is on this machine. A table is written to `spare`."""
    fields: dict[str, Any] = {}
    if isinstance(side, Mapping):
        fields = dict(side)
        if "data" not in fields:
            return fields, None
        side = fields.pop("data")
    if isinstance(side, str) and not os.path.exists(side):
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
    key = [on] if isinstance(on, str) and on != "auto" else on
    return {**options, **({} if key is None else {"on": key if key == "auto" else list(key)})}


def files_in(folder: Path) -> dict[str, Path]:
    """By their names below it, and without those that a server would skip."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise ValueError(f"{folder} is a lake table, which cannot be uploaded. Put it in a store.")

    def fail(error: OSError) -> None:
        raise error

    files: dict[str, Path] = {}
    for below, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders[:] = sorted(it for it in folders if not it.startswith("."))
        paths = [Path(below, it) for it in sorted(names) if not it.startswith(".")]
        files |= {it.relative_to(folder).as_posix(): it for it in paths}
    if not files:
        raise FileNotFoundError(f"There is no file in {folder}.")
    return files


def check_is_whole(file: Path) -> None:
    logs = [file.with_name(file.name + ending) for ending in ("-wal", "-journal")]
    if any(it.exists() and it.stat().st_size for it in logs):
        raise ValueError(
            f"The latest changes to {file} lie in a log beside it, which an upload would lack. "
            "Close the database first."
        )
