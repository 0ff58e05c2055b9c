"""Iceberg tables from pyiceberg and Sail, against DuckDB or the writer's own reader."""

import datetime as dt
import json
import shutil
import uuid
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types
from readers import check, refusal
from test_delta import NESTED, TYPES, numbers

MORE_TYPES = {
    "small": pa.array([1, -2, None], pa.int32()),
    "clock": pa.array([1, 86_399_999_999, None], pa.time64("us")),
    "bytes": NESTED["bytes"],
}


def of(table, **more):
    return {"path": table.metadata_location} | more


def local(uri):
    return Path(uri.removeprefix("file://"))


def each_snapshot_is_pyicebergs(service, folder, table):
    for snapshot in table.snapshots():
        rows = table.scan(snapshot_id=snapshot.snapshot_id).to_arrow()
        read = check(service, folder, of(table, version=snapshot.snapshot_id), rows)["inputs"]["a"]
        assert (read["format"], read["version"]) == ("iceberg", str(snapshot.snapshot_id))
    check(service, folder, of(table), table.scan().to_arrow())


@pytest.mark.parametrize("version", ["1", "2"])
def test_every_type_in_a_file(service, catalog, tmp_path, version):
    ids = pa.array([uuid.uuid4().bytes, None, None], pa.uuid())
    rows = pa.table(
        TYPES
        | NESTED
        | MORE_TYPES
        | {"uuid": ids, "fixed": pa.array([b"ab", b"cd", None], pa.binary(2))}
    )
    table = catalog.create_table("db.t", rows.schema, properties={"format-version": version})
    assert service.diff({"a": of(table), "b": of(table)})["row_count_a"] == 0
    table.append(rows)
    assert check(service, tmp_path, of(table), table.scan().to_arrow())["row_count_a"] == 3


@pytest.mark.parametrize("column", [*TYPES, "clock"])
def test_a_partition_stands_in_for_a_column_that_files_lack(service, catalog, tmp_path, column):
    rows = pa.table({"id": [1, 2, 3], column: (TYPES | MORE_TYPES)[column]})
    table = catalog.create_table("db.t", rows.schema)
    table.update_spec().add_identity(column).commit()
    table.append(rows)
    for task in table.scan().plan_files():
        path = local(task.file.file_path)
        pq.write_table(pq.ParquetFile(path).read(["id"]), path)
    check(service, tmp_path, of(table), rows)


def test_columns_go_by_their_ids_through_every_change(service, catalog, tmp_path):
    first = pa.table(
        {
            "id": pa.array([1, 2], pa.int32()),
            "v": ["a", "b"],
            "s": [{"x": 1, "y": "p"}, None],
            "gone": [1, 2],
        }
    )
    table = catalog.create_table("db.t", first.schema)
    table.append(first)
    with table.update_schema() as change:
        change.update_column("id", types.LongType()).rename_column("v", "name").delete_column(
            "gone"
        )
        change.rename_column("s.x", "renamed").delete_column("s.y").add_column(
            ("s", "z"), types.DoubleType()
        )
    table.update_schema().add_column("gone", types.LongType()).move_first("name").commit()
    table.update_spec().add_field("id", transforms.BucketTransform(4)).commit()
    later = [{"id": 2**40, "name": "c", "s": {"renamed": 3, "z": 0.5}, "gone": 7}]
    table.append(pa.Table.from_pylist(later, table.schema().as_arrow()))
    table.delete("id = 2")
    each_snapshot_is_pyicebergs(service, tmp_path, table)

    result = service.diff(
        {"a": of(table, version=-2, exclude=["s"]), "b": of(table, exclude=["s"]), "on": ["id"]}
    )
    assert {it["name"]: it["changed_count"] for it in result["columns"]} == {"v": 0, "gone": 1}
    assert [it["code"] for it in result["warnings"]] == ["renamed_columns"]


def test_files_with_no_ids_need_the_name_mapping_and_defaults_fill_in(service, catalog, tmp_path):
    rows = pa.table({"id": [1, 2], "s": [{"x": 1}, None]})
    pq.write_table(rows, tmp_path / "plain.parquet")
    table = catalog.create_table("db.t", rows.schema)
    table.add_files([str(tmp_path / "plain.parquet")])
    table.update_schema().rename_column("id", "key").commit()
    check(service, tmp_path, of(table), rows.rename_columns(["key", "s"]))

    path = local(table.metadata_location)
    metadata = json.loads(path.read_text()) | {"format-version": 3}
    defaults = {
        "string": "x",
        "date": "2017-11-16",
        "decimal(9,2)": "14.20",
        "timestamptz": "2017-11-16T22:31:08.123456+00:00",
        "binary": "00FF",
    }
    for id, (kind, value) in enumerate(defaults.items(), 10):
        field = {
            "id": id,
            "name": f"c{id}",
            "required": False,
            "type": kind,
            "initial-default": value,
        }
        metadata["schemas"][-1]["fields"].append(field)
    path.write_text(json.dumps(metadata))
    wanted = """select key, 'x' c10, date '2017-11-16' c11, 14.20 c12,
        timestamptz '2017-11-16 22:31:08.123456Z' c13, from_hex('00ff') c14
        from range(1, 3) t(key)"""
    check(service, tmp_path, of(table, exclude=["s"]), wanted)

    path.write_text(json.dumps(metadata | {"properties": {}}))
    assert "name-mapping" in refusal(service, of(table))[1]
    path.write_text(json.dumps(metadata | {"format-version": 4}))
    assert "format version 4" in refusal(service, of(table))[1]


def test_branches_tags_and_times(service, catalog, tmp_path):
    table = catalog.create_table("db.t", numbers(0, 1).schema)
    table.append(numbers(0, 1))
    first = table.current_snapshot()
    table.manage_snapshots().create_tag(first.snapshot_id, "audited").create_branch(
        first.snapshot_id, "staged"
    ).commit()
    table.append(numbers(1, 2))
    table.append(numbers(1, 5), branch="staged")
    then = dt.datetime.fromtimestamp(first.timestamp_ms / 1000, dt.UTC).isoformat()
    picks = [
        ("version", "audited", 1),
        ("version", "staged", 5),
        ("version", "main", 2),
        ("version", -1, 1),
    ]
    for field, value, rows in [
        *picks,
        ("version", str(first.snapshot_id), 1),
        ("as_of", then, 1),
        ("as_of", "2100-01-01", 2),
    ]:
        check(service, tmp_path, of(table, **{field: value}), numbers(0, rows))
    for field, value, words in [
        ("version", "absent", "audited"),
        ("version", 7, "no snapshot 7"),
        ("version", -2, "history is shorter"),
        ("as_of", "2001-01-01", "is later"),
    ]:
        code, detail = refusal(service, of(table, **{field: value}))
        assert (code, words in detail) == ("source_not_found", True), detail


def test_a_folder_is_read_only_if_it_shows_what_is_current(service, catalog, tmp_path):
    table = catalog.create_table("db.t", numbers(0, 1).schema)
    table.append(numbers(0, 1))
    earlier = local(table.metadata_location).name
    table.append(numbers(1, 2))
    # Its paths now lead nowhere.
    folder = local(table.location()).rename(tmp_path / "moved")
    code, detail = refusal(service, {"path": str(folder)})
    assert (code, local(table.metadata_location).name in detail) == ("ambiguous_input", True)
    check(
        service,
        tmp_path,
        {"path": str(folder), "version": table.current_snapshot().snapshot_id},
        numbers(0, 2),
    )
    check(service, tmp_path, {"path": f"{folder}/metadata/{earlier}"}, numbers(0, 1))
    (folder / "metadata/version-hint.text").write_text(earlier)
    check(service, tmp_path, {"path": str(folder)}, numbers(0, 1))
    shutil.rmtree(folder / "data")
    assert refusal(service, {"path": str(folder)})[0] == "source_not_found"


def kinds_of_deletes(table):
    entries = [
        it for path in table.glob("metadata/*.avro") for it in fastavro.reader(path.open("rb"))
    ]
    files = [it["data_file"] for it in entries if "data_file" in it]
    return {(it["content"], it["file_format"].lower()) for it in files} - {(0, "parquet")}


@pytest.mark.parametrize(
    ("version", "partitioning", "kinds"),
    [
        (2, "", {(1, "parquet"), (2, "parquet")}),
        (3, "", {(1, "puffin")}),
        (3, "partitioned by (part)", {(1, "puffin")}),
    ],
)
def test_the_deletes_that_sail_writes(service, spark, tmp_path, version, partitioning, kinds):
    table, name = tmp_path / "t", tmp_path.name
    modes = ", ".join(
        f"'write.{it}.mode' = 'merge-on-read'" for it in ["delete", "merge", "update"]
    )
    spark.sql(f"""create table {name} (id bigint, v string, part int) using iceberg {partitioning}
        location '{table.as_uri()}' tblproperties ('format-version' = '{version}', {modes})""")
    rows = "select id, if(id % 9 = 0, null, 'v') as v, int(id % 2) as part from range({}, {})"
    for sql in [
        f"insert into {name} {rows.format(0, 100)}",
        f"delete from {name} where id % 3 = 0",
        f"insert into {name} {rows.format(0, 10)}",
        f"merge into {name} t using ({rows.format(50, 60)}) s on t.id = s.id"
        " when matched then update set v = 'new'",
        f"delete from {name} where id between 55 and 70",
    ]:
        spark.sql(sql)
    assert kinds_of_deletes(table) == kinds
    newest = max(table.glob("metadata/*.metadata.json"), key=lambda it: it.stat().st_mtime_ns)
    for snapshot in json.loads(newest.read_text())["snapshots"]:
        wanted = f"from iceberg_scan('{newest}', snapshot_from_id => {snapshot['snapshot-id']})"
        check(service, tmp_path, {"path": str(table), "version": snapshot["snapshot-id"]}, wanted)
    check(service, tmp_path, {"path": str(table)}, wanted)


def test_the_original_does_not_stand_in_for_what_a_copy_lacks(service, catalog, tmp_path):
    table = catalog.create_table("db.t", numbers(0, 1).schema)
    table.append(numbers(0, 1))
    shutil.copytree(local(table.location()) / "metadata", tmp_path / "copy/metadata")
    copy = tmp_path / "copy/metadata" / local(table.metadata_location).name
    code, detail = refusal(service, {"path": str(copy)})
    assert (code, "copy/data" in detail) == ("source_not_found", True)


def test_a_float_partition_keeps_its_value_when_it_is_widened(service, catalog, tmp_path):
    rows = pa.table({"f": pa.array([1.1], pa.float32())})
    table = catalog.create_table("db.t", rows.schema)
    table.update_spec().add_identity("f").commit()
    table.append(rows)
    equal = [{"column": "f", "op": "=", "value": 1.1}]
    check(service, tmp_path, of(table, filter=equal), rows)
    table.update_schema().update_column("f", types.DoubleType()).commit()
    above = [{"column": "f", "op": ">", "value": 1.1}]
    check(service, tmp_path, of(table, filter=above), pa.table({"f": [1.100000023841858]}))


def test_one_commit_back_is_before_a_rollback(service, catalog, tmp_path):
    table = catalog.create_table("db.t", numbers(0, 1).schema)
    for start in range(3):
        table.append(numbers(start, start + 1))
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[1].snapshot_id).commit()
    check(service, tmp_path, of(table, version=-1), numbers(0, 3))


def test_a_name_that_has_gone_to_a_new_column_is_paired_and_reported(service, catalog):
    rows = pa.table({"id": [1], "x": ["a"], "y": ["b"]})
    table = catalog.create_table("db.t", rows.schema)
    table.append(rows)
    table.update_schema().rename_column("x", "old").rename_column("y", "z").commit()
    table.update_schema().add_column("x", types.StringType()).commit()
    before = of(table, version=table.current_snapshot().snapshot_id)
    result = service.diff({"a": before, "b": of(table), "on": ["id"]})
    assert {it["name"]: it["changed_count"] for it in result["columns"]} == {"x": 1, "y": 0}
    named = """"x" is "old" in B, but was paired with B's "x"; "y" is "z" in B."""
    assert result["warnings"][0]["detail"].endswith(named)
