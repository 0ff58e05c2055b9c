"""A table in memory, written as Arrow IPC with nothing rounded."""

import contextlib
from pathlib import Path
from typing import Any

# A reader holds a whole batch at once.
BATCH_BYTES = 4 << 20
# DuckDB's export wraps these types' large values around. The patterns find those in their text.
WRAPPING = {"UHUGEINT": r"\d{39}", "INTERVAL": r"\d{7}:"}
TOO_LARGE = "holds a value too large for Arrow. Cast it to text"


def is_a_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or library_of(value) != ""


def write(frame: Any, path: Path) -> None:
    pyarrow = need_pyarrow("A table in memory")
    try:
        reader = pyarrow.RecordBatchReader.from_stream(as_arrow(frame, pyarrow))
        refuse([it.name for it in reader.schema if "struct<>" in str(it.type)], "only empty dicts")
        # Each slice of a view would be written with all of its buffers.
        can_slice = "_view" not in str(reader.schema.types)
        with pyarrow.ipc.new_stream(str(path), reader.schema) as writer:
            for batch in reader:
                slices = 1 + batch.nbytes // BATCH_BYTES if can_slice else 1
                rows = 1 + len(batch) // slices
                for start in range(0, len(batch), rows):
                    writer.write_batch(batch.slice(start, rows))
    except Exception as error:
        # DuckDB's own errors arrive as several types.
        if TOO_LARGE in str(error):
            raise ValueError(str(error)) from None
        raise


def need_pyarrow(for_what: str) -> Any:
    try:
        import pyarrow.ipc
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(f"{for_what} needs pyarrow: pip install pyarrow") from error
    return pyarrow


def library_of(value: object) -> str:
    """By the class or one of its bases, so that nothing need be imported."""
    names = [it.__module__.partition(".")[0].lstrip("_") for it in type(value).__mro__]
    return next((it for it in names if it in ("pandas", "polars", "duckdb", "pyarrow")), "")


def as_arrow(frame: Any, pyarrow: Any) -> Any:
    library = library_of(frame)
    if library in ("pandas", "polars") and hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    if library == "pandas":
        return from_pandas(frame, pyarrow)
    if library == "polars":
        frame = frame.collect() if hasattr(frame, "collect") else frame
        types = {name: str(it) for name, it in frame.schema.items()}
        # They would be exported as their addresses.
        refuse([name for name in types if types[name] == "Object"], "Python objects")
        refuse([name for name in types if "Int128" in types[name]], "integers of 128 bits")
        return frame.to_arrow()
    if library == "duckdb":
        return from_duckdb(frame)
    return frame.scanner().to_reader() if hasattr(frame, "scanner") else frame


def from_duckdb(relation: Any) -> Any:
    """The checks are part of the one scan, since a relation may read a stream."""
    if not hasattr(relation, "columns"):
        raise TypeError("Give a DuckDB relation, as `sql` and `table` return.")
    types = list(zip(relation.columns, map(str, relation.types), strict=True))
    refuse([name for name, it in types if "TIME WITH TIME ZONE" in it], "times with offsets")
    if not any(wrapping in it for _, it in types for wrapping in WRAPPING):
        return relation
    cells = []
    for number, (name, its_type) in enumerate(types, 1):
        cell = f"#{number}"
        if pattern := "|".join(WRAPPING[it] for it in WRAPPING if it in its_type):
            words = f"The column {name!r} {TOO_LARGE}.".replace("'", "''")
            cell = f"if(regexp_matches({cell}::varchar, '{pattern}'), error('{words}'), {cell})"
        cells.append('{} as "{}"'.format(cell, name.replace('"', '""')))
    return relation.project(", ".join(cells))


def from_pandas(frame: Any, pyarrow: Any) -> Any:
    index = frame.index
    only_counts = index.names == [None] and index.equals(type(frame)(index=range(len(frame))).index)
    levels = [] if only_counts else [index.get_level_values(n) for n in range(index.nlevels)]
    originals = [it for _, it in frame.items()] + levels
    failures = (pyarrow.ArrowException, OverflowError, TypeError)
    try:
        table = pyarrow.Table.from_pandas(frame, preserve_index=not only_counts)
    except failures:
        for original in originals:
            try:
                pyarrow.array(original, from_pandas=True)
            except failures as error:
                refuse([original.name], f"values of the type {original.dtype} ({error})")
        raise
    for at, (original, field) in enumerate(zip(originals, table.schema, strict=True)):
        if original.dtype != object or field.type == pyarrow.string():
            continue
        cells = [None if null else it for it, null in zip(original, original.isna(), strict=True)]
        if pyarrow.types.is_nested(field.type):
            # To pandas, NaN is NULL only as a whole cell.
            with contextlib.suppress(*failures):
                table = table.set_column(at, field, pyarrow.array(cells, field.type))
        # Arrow guesses one type for a column of objects, and cuts the others to fit.
        if not is_same(cells, table.column(at).to_pylist()):
            refuse([field.name], "objects of several types or shapes, or finer than Arrow guesses")
    return table


def is_same(original: Any, copy: Any) -> bool:
    if isinstance(copy, list):
        has_an_order = not isinstance(original, set)
        return has_an_order and len(original) == len(copy) and all(map(is_same, original, copy))
    if isinstance(copy, dict):
        return original.keys() == copy.keys() and all(
            is_same(original[it], copy[it]) for it in copy
        )
    if copy is None:
        return original is None or type(original).__name__ in ("NAType", "NaTType")
    return bool(original == copy or (original != original and copy != copy))


def refuse(columns: list[str], what: str) -> None:
    if columns:
        raise ValueError(
            f"The columns {columns} hold {what}, which Arrow cannot carry as they are. "
            "Convert them to one exact type, or to text."
        )
