"""From a failed gate to its fix, on files and tracks: clusters, look-ups and repairs."""

import io
import json
import os
import subprocess
from urllib.parse import urlencode

import duckdb
import pyarrow.parquet
import pytest

SALES = """select n as id, ['gov', 'smb', 'ent', 'edu', 'ngo'][1 + n % 5] as segment,
    (hash(n) % 7)::int as shop, timestamp '2026-12-01' + to_seconds(n * 60) as sold_at,
    (hash(n, 1) % 90000 / 100)::decimal(9, 2) as total, md5(n::text) as card
    from range(30000) t(n)"""


@pytest.fixture
def write(tmp_path):
    """Returns the path under the server's root."""

    def write(name, query):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        duckdb.sql(f"copy ({query}) to '{tmp_path / name}'")
        return f"{tmp_path.name}/{name}"

    return write


def run(service, request, path="/diffs"):
    """The route of a job that has succeeded, and its result."""
    job = service.wait(service.call("POST", path, request)[1])
    assert job["status"] == "succeeded", job["error"]
    return f"/diffs/{job['id']}", job["result"]


def changed_where(condition):
    return f"select * replace (total + ({condition})::int as total) from ({SALES})"


def find(service, job, *key):
    return service.call("GET", f"{job}/rows/find?{urlencode({'key': key}, doseq=True)}")[1]


def repair(service, job, target):
    status, file = service.call("GET", f"{job}/export?kind=repair&target={target}")
    return pyarrow.parquet.read_table(io.BytesIO(file)).to_pylist() if status == 200 else file


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_a_cluster_is_a_filter_that_holds_its_rows(service, write, suffix):
    lost = "sold_at::date = '2026-12-09'"
    b = f"""from ({changed_where("segment = 'gov' and shop = 3")}) where not {lost}"""
    request = {"a": {"path": write(f"a.{suffix}", SALES)}, "b": {"path": write(f"b.{suffix}", b)}}
    _, result = run(service, request | {"on": ["id"]})
    changed, removed = result["clusters"]
    assert [(it["column"], str(it["value"])) for it in changed["where"]] == [
        ("segment", "gov"),
        ("shop", "3"),
    ]
    assert removed["detail"].startswith(
        "Going by a sample, all 1,440 removed rows have sold_at from 2026-12-09 until 2026-12-10,"
    )
    for cluster, count in [(changed, "changed_count"), (removed, "only_in_a_count")]:
        sides = {name: side | {"filter": cluster["where"]} for name, side in request.items()}
        _, inside = run(service, sides | {"on": ["id"]})
        assert inside[count] == result[count]
        assert inside["row_count_a"] / 30000 == pytest.approx(cluster["base_share"], abs=0.015)


def test_redacted_values_show_nowhere(service, write):
    card = duckdb.sql(f"select card from ({SALES}) where id = 5").fetchall()[0][0]
    sides = {"path_a": write("a.csv", SALES), "path_b": write("b.csv", changed_where("id % 5 = 0"))}
    accept = [{"keys": [[card]]}, {"keys": [[card + "0"]]}]
    request = sides | {"on": ["card"], "redact": ["card", "segment"], "accept": accept}
    job, result = run(service, request)
    assert (result["accepted_count"], result["clusters"]) == (1, [])
    assert find(service, job, card)["code"] == "invalid_request"
    assert repair(service, job, "b")["code"] == "not_repairable"
    for route in ["", "/result", "/report", "/report?format=markdown"]:
        shown = str(service.call("GET", job + route)[1])
        assert card not in shown and "gov" not in shown
    assert card not in (service.home / "log").read_text()


def test_a_key_is_found_as_its_rows_were_matched(service, write, tmp_path):
    (tmp_path / "a.csv").write_text(
        "day;price;name;v\n31.01.2026;1,50;Ann;1\n02.03.2026;2,00;Bo;1\n02.03.2026;3,25;;1\n"
    )
    rows = "(date '2026-01-31', 1.5, 'ANN', 2), (date '2026-05-06', 7, 'Cy', 1)"
    b = write("b.parquet", f"from (values {rows}) t(day, price, name, v)")
    request = {"path_a": f"{tmp_path.name}/a.csv", "path_b": b, "on": ["day", "price", "name"]}
    job, _ = run(service, request | {"ignore_case": True})
    for key, state in [
        (("2026-01-31", "1.5", "ann"), "changed"),
        (("2026-03-02", "2", "Bo"), "only_in_a"),
        (("02.03.2026", "3,25", ""), "only_in_a"),
        (("2026-05-06T00:00:00Z", "7.00", "cy"), "only_in_b"),
        (("2026-02-03", "2", "Bo"), "unchanged_or_absent"),
    ]:
        assert find(service, job, *key)["state"] == state, key
    assert find(service, job, "2026-01-31")["code"] == "invalid_request"
    assert repair(service, job, "b") == [
        {"_op": "delete", "day": "2026-05-06", "price": "7.0", "name": "Cy", "v": None},
        {"_op": "update", "day": "2026-01-31", "price": "1.5", "name": "ANN", "v": "1"},
        {"_op": "insert", "day": "2026-03-02", "price": "2", "name": "Bo", "v": "1"},
        {"_op": "insert", "day": "2026-03-02", "price": "3.25", "name": None, "v": "1"},
    ]


def test_a_cut_result_tells_what_it_cannot(service, write):
    sides = {"path_a": write("a.parquet", SALES), "on": ["id"], "limit": 2}
    sides["path_b"] = write("b.parquet", changed_where("id < 4"))
    job, _ = run(service, sides)
    assert [find(service, job, it)["state"] for it in (1, 2)] == ["changed", "not_stored"]
    assert repair(service, job, "a")["code"] == "rows_truncated"

    job, _ = run(service, sides | {"accept": [{"keys": [[0], [1], [3]], "reason": "known"}]})
    items = service.call("GET", f"{job}/rows?kind=changed")[1]["items"]
    assert [(it["row_a"], it.get("excused")) for it in items] == [(2, None), (0, "accepted: known")]
    assert [row["id"] for row in repair(service, job, "a")] == [2]
    lines = service.call("GET", f"{job}/export?kind=changed&format=csv")[1].decode().splitlines()
    assert [line.rsplit(",", 1)[1] for line in lines] == ["excused", "", "accepted: known"]


@pytest.mark.parametrize("target", ["a", "b"])
def test_a_repair_makes_the_sides_equal(service, write, tmp_path, target):
    b = f"""select id::int as "ID", segment as "Client Type", * exclude (id, segment)
        from ({changed_where("id % 3 = 0")}) where id % 7 > 0
        union all by name select -1 as "ID" """
    request = {
        "a": {"path": write("a.parquet", SALES)},
        "b": {"path": write("b.parquet", b), "rename": {"Client Type": "segment"}},
        "on": ["id"],
        "limit": 0,
    }
    job, _ = run(service, request)
    fix = pyarrow.Table.from_pylist(repair(service, job, target))
    table = tmp_path / f"{target}.parquet"
    assert fix.column_names == ["_op", *pyarrow.parquet.read_schema(table).names]
    repaired = f"""from '{table}' where id not in (select id::int from fix)
        union all select * exclude (_op) replace (id::int as id) from fix where _op <> 'delete'"""
    duckdb.sql(f"copy ({repaired}) to '{tmp_path}/repaired.parquet'")
    request[target]["path"] = f"{tmp_path.name}/repaired.parquet"
    job, result = run(service, request)
    assert (result["outcome"], repair(service, job, target)) == ("identical", [])


def test_repeated_keys_are_not_repaired(service):
    a, b = ({"columns": ["id", "v"], "rows": rows} for rows in ([[1, 1], [1, 2]], [[1, 1]]))
    job, _ = run(service, {"a": a, "b": b, "on": ["id"]})
    assert repair(service, job, "a")["code"] == "not_repairable"


def test_a_track_has_it_all(service, write):
    rules = {"on": "auto", "segment_by": ["segment"]}
    rules["in_flight"] = {"column": "sold_at", "since": "2026-12-21"}
    for name, query in [("a.csv", SALES), ("b.csv", changed_where("segment = 'edu'"))]:
        source = {"path": write(name, query)}
        job, result = run(service, rules | {"source": source}, "/tracks/fixing/runs")
    assert result["keys"]["columns"] == ["id"]
    assert result["clusters"][0]["where"] == [{"column": "segment", "op": "=", "value": "edu"}]
    assert (result["segments"][0]["changed_count"], result["in_flight_count"]) == (6000, 240)
    assert find(service, job, 3)["state"] == "changed"
    for format in ["html", "markdown"]:
        report = service.call("GET", f"{job}/report?format={format}")[1].decode()
        for words in ["have segment = edu", "Segments that differ: 1 of 5", "rows in flight: 240"]:
            assert words in report


def test_a_path_into_a_partition_is_told_the_way_out(service, write, tmp_path):
    for side in "ab":
        write(f"{side}/day=2026-12-23/0.parquet", "select 1 as id")
    a, b = f"{tmp_path.name}/a", f"{tmp_path.name}/b"
    _, result = run(service, {"path_a": f"{a}/day=2026-12-23/", "path_b": b})
    (warning,) = result["warnings"]
    advice = json.loads("{" + warning["detail"].split("`")[1] + "}")
    _, result = run(service, {"a": {"path": a} | advice, "b": {"path": b} | advice})
    assert (result["outcome"], result["unchanged_count"]) == ("identical", 1)
    failure = service.diff({"path_a": f"{a}/day=2026-12-23/", "path_b": b, "on": ["day", "id"]})
    assert "the folder above" in failure["detail"]


@pytest.mark.parametrize(("second", "key"), [("v", "id (found automatically)"), ("auto", "auto")])
def test_on_auto_yields_to_a_column_of_that_name(tmp_path, second, key):
    (tmp_path / "a.csv").write_text(f"id,{second}\n1,x\n2,x\n")
    command = [os.environ["TEST_BINARY"], "diff", "a.csv", "a.csv", "--on", "auto"]
    assert f"Key:            {key}\n" in subprocess.check_output(command, cwd=tmp_path, text=True)
