"""A column's type may have 60 levels, in every format that declares one."""

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

WRITERS = {
    "parquet": lambda table, path: pa.parquet.write_table(table, path, store_schema=False),
    "arrow": pa.feather.write_feather,
}
# How to wrap a type and a value, and the levels that this adds.
WRAPS = {
    "list": (pa.list_, lambda value: [value], 1),
    "struct": (lambda inner: pa.struct({"x": inner}), lambda value: {"x": value}, 1),
    "map": (lambda inner: pa.map_(pa.string(), inner), lambda value: [("x", value)], 2),
}


@pytest.fixture(params=[(format, wrap) for format in WRITERS for wrap in WRAPS], ids="-".join)
def nested(request, tmp_path):
    format, wrap = request.param
    wrap_type, wrap_value, step = WRAPS[wrap]

    def write(levels, leaf):
        of, value, path = pa.int64(), leaf, str(tmp_path / f"{leaf}.{format}")
        for _ in range(0, levels, step):
            of, value = wrap_type(of), wrap_value(value)
        WRITERS[format](pa.table({"id": [1], "v": pa.array([value], of)}), path)
        return {"path": path}

    return write


def test_the_deepest_type_is_compared_listed_and_kept(service, nested, tmp_path):
    a, b = nested(60, 1), nested(60, 2)
    assert service.diff({"a": a, "b": b, "on": ["id"]})["changed_count"] == 1
    runs = [service.diff({"source": it}, f"/tracks/{tmp_path.name}/runs") for it in [a, a, b]]
    assert [run["outcome"] for run in runs] == ["baseline", "identical", "different"]


def test_one_level_more_is_refused(service, nested):
    problem = service.diff({"a": nested(61, 1), "b": nested(61, 2)})
    assert problem["code"] == "source_unreadable" and "60 levels" in problem["detail"]
