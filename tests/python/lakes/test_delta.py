"""Delta tables from deltalake and Sail, against DuckDB or the writer's own reader."""

import datetime as dt
import json
import os
import shutil
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from readers import actions, check, commit, refusal

TYPES = {
    "flag": [True, False, None],
    "small": pa.array([1, -2, None], pa.int16()),
    "wide": [2**62, -1, None],
    "real": [0.1, -1e300, None],
    "text": ["a/b c%41=é", "null", None],
    "money": pa.array([Decimal("1.10"), Decimal("12345678.99"), None], pa.decimal128(10, 2)),
    "day": [dt.date(2026, 2, 28), dt.date(1969, 1, 1), None],
    "at": pa.array([1_700_000_000_000_001, -5, None], pa.timestamp("us", "UTC")),
    "local": pa.array([1_700_000_000_000_001, 0, None], pa.timestamp("us")),
}
NESTED = {
    "bytes": [b"\0\xff", b"", None],
    "items": [[{"x": 1}, None], [], None],
    "pairs": pa.array([[("k", [1.5])], [], None], pa.map_(pa.string(), pa.list_(pa.float64()))),
}


def numbers(start, end):
    return pa.table({"id": range(start, end), "v": [f"v{n}" for n in range(start, end)]})


def each_version_is_duckdbs(service, table, first=0):
    versions = [int(it.name[:20]) for it in (table / "_delta_log").glob("?" * 20 + ".json")]
    for version in range(first, max(versions) + 1):
        side, rows = (
            {"path": str(table), "version": version},
            f"from delta_scan('{table}', version => {version})",
        )
        read = check(service, table.parent, side, rows)["inputs"]["a"]
        assert (read["format"], read["version"]) == ("delta", version)


def test_every_type_in_a_file(service, tmp_path):
    write_deltalake(tmp_path / "t.parquet", rows := pa.table(TYPES | NESTED))
    check(service, tmp_path, {"path": str(tmp_path / "t.parquet")}, rows)


@pytest.mark.parametrize("column", TYPES)
def test_every_type_as_a_partition(service, tmp_path, column):
    rows = pa.table(
        {"id": [1, 2, 3], column: [0.1, -2.5, None] if column == "real" else TYPES[column]}
    )
    write_deltalake(tmp_path / "t", rows, partition_by=[column])
    check(service, tmp_path, {"path": str(tmp_path / "t")}, rows)


def test_a_history_with_a_checkpoint_and_a_new_column(service, tmp_path):
    table = tmp_path / "t"
    write_deltalake(table, numbers(0, 10))
    write_deltalake(table, numbers(10, 20), mode="append")
    DeltaTable(table).delete("id % 7 = 0")
    DeltaTable(table).create_checkpoint()
    write_deltalake(
        table, numbers(20, 22).append_column("n", [[1, 2]]), mode="append", schema_mode="merge"
    )
    DeltaTable(table).optimize.compact()
    write_deltalake(table, pa.table({"other": [1.5]}), mode="overwrite", schema_mode="overwrite")
    each_version_is_duckdbs(service, table)
    for version in [-1, "-1", "4"]:
        assert (
            service.diff({"a": {"path": str(table), "version": version}, "path_b": str(table)})[
                "inputs"
            ]["a"]["version"]
            == 4
        )

    # A checkpoint in two parts, the commits before it gone, and a later one that lacks a part.
    whole = table / f"_delta_log/{2:020}.checkpoint.parquet"
    rows = pq.read_table(whole)
    for name, part in [
        (f"{2:020}.checkpoint.{1:010}", rows[:2]),
        (f"{2:020}.checkpoint.{2:010}", rows[2:]),
        (f"{3:020}.checkpoint.{1:010}", rows[:1]),
    ]:
        pq.write_table(part, table / f"_delta_log/{name}.{2:010}.parquet")
    wanted = DeltaTable(table, version=3).to_pyarrow_table()
    for gone in [whole, *(table / f"_delta_log/{n:020}.json" for n in (0, 1))]:
        gone.unlink()
    check(service, tmp_path, {"path": str(table), "version": 3}, wanted)
    for version, words in [
        (1, "no longer in the log"),
        (6, "Its newest is 5"),
        (-6, "no such version"),
    ]:
        code, detail = refusal(service, {"path": str(table), "version": version})
        assert (code, words in detail) == ("source_not_found", True)


@pytest.mark.parametrize(
    "properties",
    [
        {"enableDeletionVectors": "true"},
        {"enableDeletionVectors": "true", "checkpointInterval": "2", "checkpointPolicy": "v2"},
        {"columnMapping.mode": "name", "checkpointInterval": "2"},
        {"columnMapping.mode": "id", "enableDeletionVectors": "true"},
    ],
)
def test_what_sail_writes(service, spark, tmp_path, properties):
    table, name = tmp_path / "t", tmp_path.name
    settings = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
    spark.sql(f"""create table {name} (id bigint, s struct<a: int, b: array<string>>, part int)
        using delta partitioned by (part) location '{table}' tblproperties ({settings})""")
    rows = "select id, named_struct('a', int(id), 'b', array('x')), int(id % 2) from range({}, {})"
    for sql in [
        f"insert into {name} {rows.format(0, 100)}",
        f"delete from {name} where id % 10 = 3",
        f"insert into {name} {rows.format(100, 120)}",
        f"delete from {name} where id % 7 = 0",
        f"insert into {name} {rows.format(120, 121)}",
    ]:
        spark.sql(sql)
    assert any(it.get("deletionVector") for it in actions(table, "add")) == (
        "enableDeletionVectors" in properties
    )
    assert bool(list(table.glob("_delta_log/*.checkpoint.*-*"))) == (
        "checkpointPolicy" in properties
    )
    if "columnMapping.mode" not in properties:
        return each_version_is_duckdbs(service, table, first=1)
    # DuckDB reads a mapped partition as NULL.
    for version in range(1, 6):
        rows = spark.read.format("delta").option("versionAsOf", version).load(str(table)).toArrow()
        check(service, tmp_path, {"path": str(table), "version": version}, rows)


def with_schema(table, change):
    metadata = actions(table, "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    change({field["name"]: field for field in schema["fields"]})
    return {"metaData": metadata | {"schemaString": json.dumps(schema)}}


def with_features(*names):
    return {
        "protocol": {
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": names,
            "writerFeatures": names,
        }
    }


def test_widened_types_and_an_inline_vector(service, tmp_path):
    table, count = tmp_path / "t", 30
    narrow = {
        "id": pa.array(range(count), pa.int32()),
        "f": pa.array([0.5] * count, pa.float32()),
        "d": pa.array([Decimal("1.5")] * count, pa.decimal128(4, 1)),
        "day": [dt.date(2026, 1, 2)] * count,
    }
    write_deltalake(table, pa.table(narrow))
    types = {"id": "long", "f": "double", "d": "decimal(20,3)", "day": "timestamp_ntz"}
    widened = with_schema(
        table, lambda fields: [fields[name].update(type=it) for name, it in types.items()]
    )
    (added,) = actions(table, "add")
    # The protocol's own example.
    vector = {
        "storageType": "i",
        "pathOrInlineDv": "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L",
        "sizeInBytes": 40,
        "cardinality": 6,
    }
    features = with_features("typeWidening", "timestampNtz", "deletionVectors")
    commit(
        table,
        features,
        widened,
        {"add": added | {"deletionVector": vector}},
        {"remove": {"path": added["path"]}},
    )
    wanted = """select id, 0.5::double f, 1.5::decimal(20, 3) d, timestamp '2026-01-02' as day
        from range(30) t(id) where id not in (3, 4, 7, 11, 18, 29)"""
    check(service, tmp_path, {"path": str(table)}, wanted)


def test_a_renamed_column_is_paired_and_one_added_again_is_not_taken_for_the_old(
    service, spark, tmp_path
):
    table = tmp_path / "t"
    spark.sql("select id, id * 2 as total from range(10)").write.format("delta").option(
        "delta.columnMapping.mode", "name"
    ).save(str(table))
    commit(table, with_schema(table, lambda fields: fields["total"].update(name="amount")))
    request = {"a": {"path": str(table), "version": 0}, "path_b": str(table), "on": ["id"]}
    result = service.diff(request)
    assert (result["outcome"], [it["code"] for it in result["warnings"]]) == (
        "identical",
        ["renamed_columns"],
    )
    assert '"total" is "amount" in B' in result["warnings"][0]["detail"]

    fresh = {"delta.columnMapping.id": 9, "delta.columnMapping.physicalName": "col-new"}
    commit(
        table,
        with_schema(table, lambda fields: fields["amount"].update(name="total", metadata=fresh)),
    )
    assert service.diff(request)["changed_count"] == 10


def test_a_time_picks_the_commit_before_it(service, tmp_path):
    table = tmp_path / "t"
    for day in range(3):
        write_deltalake(table, numbers(day, day + 1), mode="append")
        os.utime(table / f"_delta_log/{day:020}.json", (86_400 * (day + 1),) * 2)

    def version_at(time):
        result = service.diff({"a": {"path": str(table), "as_of": time}, "path_b": str(table)})
        return result.get("detail") or result["inputs"]["a"]["version"]

    assert [
        version_at(it)
        for it in ["1970-01-02", "1970-01-03T01:00:00+02:00", "1970-01-03 12:00:00", "2100-01-01"]
    ] == [0, 0, 1, 2]
    assert "first commit is later, at 1970-01-02" in version_at("1970-01-01")
    commit(table, {"commitInfo": {"inCommitTimestamp": 86_400_000 * 10}})
    assert [version_at(it) for it in ["1970-01-10", "1970-01-11"]] == [2, 3]


def test_what_cannot_be_read_is_named(service, tmp_path):
    table, side = tmp_path / "t", {"path": str(tmp_path / "t")}
    write_deltalake(table, numbers(0, 3))
    write_deltalake(table, numbers(3, 6), mode="overwrite")
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)
    code, detail = refusal(service, side | {"version": 0})
    assert (code, actions(table, "add")[0]["path"] in detail, "vacuumed" in detail) == (
        "source_not_found",
        True,
        True,
    )

    commit(table, with_schema(table, lambda fields: fields["v"].update(type="variant")))
    assert "variant" in refusal(service, side)[1]
    check(service, tmp_path, side | {"exclude": ["v"]}, "from range(3, 6) t(id)")
    commit(table, with_features("catalogManaged"))
    assert '"catalogManaged"' in refusal(service, side)[1]
    assert "`read`" in refusal(service, side | {"version": 1, "read": {"delimiter": ";"}})[1]
    (table / "_delta_log" / f"{1:020}.json").write_text('{"add": {"pa')
    assert refusal(service, side | {"version": 1})[0] == "source_unreadable"
    (table / "_delta_log" / f"{1:020}.json").write_text("")
    assert "commit 1 is an empty file" in refusal(service, side | {"version": 1})[1]

    for file in (table / "_delta_log").iterdir():
        file.unlink()
    assert "has its log" in refusal(service, side)[1]
    shutil.rmtree(table / "_delta_log")
    assert refusal(service, side | {"version": 0})[0] == "invalid_request"
    (table / ".hoodie").mkdir()
    (table / ".hoodie/hoodie.properties").touch()
    assert "Hudi" in refusal(service, side)[1]


def test_a_first_commit_with_no_schema_and_a_maximum_as_spark_cuts_it(service, tmp_path):
    table, text = tmp_path / "t", "a" * 32 + "😀"
    write_deltalake(table, pa.table({"v": [text]}))
    [protocol], [metadata], [added] = (actions(table, it) for it in ["protocol", "metaData", "add"])
    (table / f"_delta_log/{0:020}.json").unlink()
    bare = {name: value for name, value in metadata.items() if name != "schemaString"}
    commit(table, {"protocol": protocol}, {"metaData": bare})
    stats = {"numRecords": 1, "minValues": {"v": "a" * 32}, "maxValues": {"v": "a" * 32 + "\ufffd"}}
    commit(table, {"metaData": metadata}, {"add": added | {"stats": json.dumps(stats)}})
    side = {"path": str(table), "filter": [{"column": "v", "op": "=", "value": text}]}
    check(service, tmp_path, side, pa.table({"v": [text]}))
