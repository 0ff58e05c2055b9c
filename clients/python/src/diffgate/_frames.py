"""A table in memory, written as Arrow IPC with nothing rounded."""

from pathlib import Path
from typing import Any

# A reader holds a whole batch at once.
BATCH_BYTES = 4 << 20


def is_a_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or library_of(value) in (
        "pandas",
        "polars",
        "duckdb",
    )


def write(frame: Any, path: Path) -> None:
    pyarrow = need_pyarrow("A table in memory")
    reader = pyarrow.RecordBatchReader.from_stream(as_arrow(frame, pyarrow))
    # Each slice of a view would be written with all of its buffers.
    can_slice = "_view" not in str(reader.schema.types)
    with pyarrow.ipc.new_stream(str(path), reader.schema) as writer:
        for batch in reader:
            slices = 1 + batch.nbytes // BATCH_BYTES if can_slice else 1
            rows = 1 + len(batch) // slices
            for start in range(0, len(batch), rows):
                writer.write_batch(batch.slice(start, rows))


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
    return next((it for it in names if it in ("pandas", "polars", "duckdb")), "")


def as_arrow(frame: Any, pyarrow: Any) -> Any:
    library = library_of(frame)
    if library in ("pandas", "polars") and hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    if library == "pandas":
        return from_pandas(frame, pyarrow)
    if library == "polars":
        frame = frame.collect() if hasattr(frame, "collect") else frame
        # They would be exported as their addresses.
        refuse([name for name, it in frame.schema.items() if str(it) == "Object"], "Python objects")
        return frame.to_arrow()
    if library == "duckdb":
        if not hasattr(frame, "columns"):
            raise TypeError("Give a DuckDB relation, as `sql` and `table` return.")
        types = zip(frame.columns, map(str, frame.types), strict=True)
        refuse([name for name, it in types if "TIME WITH TIME ZONE" in it], "times with offsets")
    return frame


def from_pandas(frame: Any, pyarrow: Any) -> Any:
    index = frame.index
    only_counts = index.names == [None] and index.equals(type(frame)(index=range(len(frame))).index)
    try:
        table = pyarrow.Table.from_pandas(frame, preserve_index=not only_counts)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise ValueError(
            f"Arrow cannot hold this frame: {error}. Give each column one type."
        ) from error
    levels = [] if only_counts else [index.get_level_values(n) for n in range(index.nlevels)]
    originals = [it for _, it in frame.items()] + levels
    # Arrow guesses one type for a column of objects, and cuts the others to fit.
    changed = [
        name
        for name, original, column in zip(table.column_names, originals, table.columns, strict=True)
        if original.dtype == object
        and column.type != pyarrow.string()
        and not is_same(original.tolist(), column.to_pylist())
    ]
    refuse(changed, "objects of several types or shapes, or finer than Arrow would guess")
    return table


def is_same(original: Any, copy: Any) -> bool:
    if isinstance(copy, list):
        return len(original) == len(copy) and all(map(is_same, original, copy))
    if isinstance(copy, dict):
        return original.keys() == copy.keys() and all(
            is_same(original[it], copy[it]) for it in copy
        )
    if copy is None:
        return original is None or type(original).__name__ == "NAType" or bool(original != original)
    return bool(original == copy or (original != original and copy != copy))


def refuse(columns: list[str], what: str) -> None:
    if columns:
        raise ValueError(
            f"The columns {columns} hold {what}, which Arrow would change. "
            "Convert them to one exact type, or to text."
        )
