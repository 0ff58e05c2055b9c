"""Two versions of a model, compared CTE by CTE. How SQL is split is tested beside the scanner."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import DOCS, check_examples

OLD = """-- with a header (that holds a keyword)
with source as (select 1 as id, 10 as total union all select 2, 20 union all select 3, 30),
large as (select id, total from source where total > 5),
doubled as (select id, total * 2 as total from large),
counted as (select count(*) as n from source)
select doubled.id, doubled.total, counted.n from doubled cross join counted"""
NEW = OLD.replace("total > 5", "total > 15")
DBT_MODEL = """{{ config(materialized='incremental') }}
with payments as (select * from {{ ref('stg_payments') }}),
raw as (select id from {{ source('raw', 'payments') }}
    {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}),
priced as (select id, {{ dollars('cents') }} as total from payments),
large as (select * from priced where total > {{ var('least_total') }})
select * from large join raw using (id)"""


def compare(gate, old, new, **request):
    """By CTE, and under `None` for the model: the mark, and the job if there is one."""
    body = {"sql_a": old, "sql_b": new, "connection": "w"} | request
    status, answer = gate.call("POST", "/cte-diffs", body, Prefer="wait=60")
    assert status == 200, answer
    entries = [*answer["ctes"], {"name": None, "mark": None, "job_id": answer["model_job_id"]}]
    jobs = [it["job_id"] and gate.call("GET", f"/diffs/{it['job_id']}")[1] for it in entries]
    assert [job["error"] for job in jobs if job and job["status"] != "succeeded"] == []
    return {it["name"]: (it["mark"], job) for it, job in zip(entries, jobs, strict=True)}


def summaries(found):
    return {name: (mark, job and job["result"]["summary"]) for name, (mark, job) in found.items()}


def test_each_changed_cte_is_compared_in_the_warehouse(warehouse, gate):
    found = compare(gate, OLD, NEW)
    lost_one = "+0 added, -1 removed, ~0 changed, 2 unchanged"
    assert summaries(found) == {
        "source": ("unchanged", None),
        "large": ("changed", lost_one),
        "doubled": ("reads_changed", lost_one),
        "counted": ("unchanged", None),
        None: (None, lost_one),
    }
    cheaper = "local" if warehouse.kind in ["postgres", "mysql"] else "pushdown"
    assert {job["result"]["strategy"] for _, job in found.values() if job} == {cheaper}
    assert found["large"][1]["labels"] == {"cte": "large"}


@pytest.mark.on("duckdb", "postgres", "snowflake")
@pytest.mark.parametrize(
    ("body", "outcome", "unchanged"),
    [
        ("select 2 as b, 1 as a", "identical", 1),
        ("select 1 as a, 2 as renamed", "different", 0),
        ("select 1 as a, 2 as b, cast(null as integer) as added", "different", 0),
        ("select 1 as a", "different", 0),
        ("select 1 as a, 2 as b union all select 1, 2", "duplicates_only", 1),
    ],
)
def test_columns_compare_by_name(warehouse, gate, body, outcome, unchanged):
    old, new = (f"with t as ({it}) select * from t" for it in ["select 1 as a, 2 as b", body])
    result = compare(gate, old, new)["t"][1]["result"]
    assert (result["outcome"], result["unchanged_count"]) == (outcome, unchanged)


@pytest.mark.on("duckdb", "postgres")
def test_recursive_quoted_and_materialized_ctes_run(warehouse, gate):
    old = """with recursive "Up To"(n) as (select 1 union all select n+1 from "Up To" where n < 3),
        said as materialized (with inner_one as (select n, $$) with ($$ as text from "Up To")
            select * from inner_one) /* ) */
        select * from said;"""
    found = compare(gate, old, old.replace("n < 3", "n < 5"))
    assert {name: job["result"]["only_in_b_count"] for name, (_, job) in found.items()} == {
        "Up To": 2,
        "said": 2,
        None: 2,
    }


@pytest.mark.on("duckdb")
def test_ctes_can_be_picked_and_given_options(warehouse, gate):
    new = OLD.replace("* 2", "* 3")
    found = compare(gate, OLD, new, ctes={"Source": {}}, model={"on": ["id"], "tolerance": 10})
    assert summaries(found)["source"][1] == "+0 added, -0 removed, ~0 changed, 3 unchanged"
    assert summaries(found)["doubled"] == ("changed", None)
    assert summaries(found)[None][1] == "+0 added, -0 removed, ~2 changed, 1 unchanged"

    assert gate.rows({"query": OLD, "cte": "counted"}) == [{"n": 3}]
    for more, says in [
        ({"ctes": {"absent": {}}}, "doubled"),
        ({"model": {"tolerance": 1}}, "`model.tolerance`"),
        ({"model": {"a": {"path": "x.csv"}}}, "model.a"),
        ({"sql_b": "with t as (\nselect 'open) select 1"}, "line 2"),
        ({"sql_b": "with t as (delete from x returning *) select 1"}, "sql_b"),
    ]:
        body = {"sql_a": OLD, "sql_b": new, "connection": "w"} | more
        status, problem = gate.call("POST", "/cte-diffs", body)
        assert status == 422
        assert says in problem["detail"]


@pytest.mark.on("duckdb")
def test_a_key_gives_the_same_jobs(warehouse, gate):
    body = {"sql_a": OLD, "sql_b": NEW, "connection": "w"}
    first, again, other = (
        gate.call("POST", "/cte-diffs", it, Idempotency_Key="ctes", Prefer="wait=60")[1]
        for it in [body, body, body | {"sql_b": OLD}]
    )
    assert first == again
    assert other["code"] == "idempotency_key_reused"


def test_marks_need_no_connection(service):
    new = DBT_MODEL.replace("incremental')", "table')").replace("large", "big")
    status, answer = service.call("POST", "/cte-diffs", {"sql_a": DBT_MODEL, "sql_b": new})
    assert (status, answer["preamble_changed"], answer["model_job_id"]) == (200, True, None)
    assert [(it["name"], it["mark"], it["job_id"]) for it in answer["ctes"]] == [
        ("payments", "reads_changed", None),
        ("raw", "reads_changed", None),
        ("priced", "reads_changed", None),
        ("big", "new", None),
        ("large", "removed", None),
    ]


@pytest.mark.on("duckdb")
def test_sql_and_jinja_need_leave(warehouse, gate):
    for connection, sql in [("tables", OLD), ("w", DBT_MODEL)]:
        body = {"sql_a": sql, "sql_b": sql, "connection": connection}
        assert gate.call("POST", "/cte-diffs", body)[1]["code"] == "source_not_allowed"


@pytest.fixture
def dbt(warehouse, gate_with, tmp_path, monkeypatch):
    """A server with tests/dbt as its project. `calls` has a line for each run of dbt."""
    if "TEST_DBT" not in os.environ:
        pytest.skip("dbt is not installed")
    warehouse.run(
        "create or replace table payments as select range id, range * 500 cents from range(9)"
    )
    warehouse.run("create or replace view stg_payments as from payments")
    project = shutil.copytree(Path(__file__).parents[2] / "dbt", tmp_path / "shop")
    command = tmp_path / "dbt"
    command.write_text(f'#!/bin/sh\necho >>{tmp_path}/calls\nexec {os.environ["TEST_DBT"]} "$@"')
    command.chmod(0o755)
    monkeypatch.setenv("SERVER_SECRET", "of the server")
    settings = {"project_dir": str(project), "allow_jinja": True, "command": str(command)}
    settings["env.SHOP_DATABASE"] = str(warehouse.folder / "tests.duckdb")
    return gate_with(**{f"dbt.{name}": value for name, value in settings.items()})


@pytest.mark.on("duckdb")
def test_dbt_renders_each_version_once(warehouse, dbt, tmp_path):
    before = sorted((tmp_path / "shop").rglob("*"))
    found = compare(dbt, DBT_MODEL, DBT_MODEL.replace("'cents'", "'(cents - 500)'"))
    assert summaries(found)["large"] == (
        "reads_changed",
        "+5 added, -6 removed, ~0 changed, 0 unchanged",
    )
    assert (tmp_path / "calls").read_text() == "\n\n"
    model = found[None][1]
    assert "rendered_by_dbt" in [it["code"] for it in model["result"]["warnings"]]
    assert model["request"]["a"]["query"] == DBT_MODEL
    assert sorted((tmp_path / "shop").rglob("*")) == before


@pytest.mark.on("duckdb")
def test_jinja_reads_no_variable_of_the_server_and_runs_no_query(warehouse, dbt):
    query = "select '{{ env_var('SERVER_SECRET', 'unset') }}' as seen"
    assert dbt.rows({"query": query}) == [{"seen": "unset"}]
    query = "{% do run_query('create table written as select 1') %} select 1"
    error = dbt.diff(
        {"a": {"connection": "w", "query": query}, "b": {"columns": ["x"], "rows": []}}
    )
    assert "dbt failed" in error["detail"]
    assert warehouse.run("select * from duckdb_tables() where table_name = 'written'") == []


@pytest.mark.on("duckdb")
def test_a_dbt_error_reaches_the_caller_whole(warehouse, dbt):
    body = {"sql_a": "select 1", "sql_b": "select * from {{ ref('absent') }}", "connection": "w"}
    status, problem = dbt.call("POST", "/cte-diffs", body)
    assert status == 422
    assert "`sql_b`" in problem["detail"]
    assert "depends on a node named 'absent' which was not found" in problem["detail"]


@pytest.mark.on("duckdb")
def test_the_command_names_the_first_cte_that_differs(warehouse, gate, tmp_path):
    (tmp_path / "old.sql").write_text(OLD)

    def run(new, *flags):
        (tmp_path / "new.sql").write_text(new)
        command = [os.environ["TEST_BINARY"], "cte-diff", "old.sql", "new.sql", *flags]
        command += ["--config", gate.config, "--connection", "w"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    harmless = OLD.replace("total > 5", "total > 6")
    status, output = run(harmless.replace("* 2", "* 3"), "--json")
    assert (status, json.loads(output)["first_difference"]) == (1, "doubled")
    status, output = run(harmless)
    last = output.splitlines()[-1]
    assert (status, last[:14]) == (0, "No rows differ") and "upstream tables on w" in last
    status, output = run(harmless.replace("total * 2", "absent"))
    assert status == 2
    assert "absent" in output.splitlines()[2]


@pytest.mark.on("duckdb")
def test_the_manual_s_example(warehouse, gate, tmp_path):
    warehouse.run(f"create or replace table orders as from '{DOCS}/samples/orders_monday.csv'")
    config = tmp_path / "diffgate.toml"
    config.write_text(gate.config.read_text().replace("connections.w]", "connections.warehouse]"))
    check_examples("ctes.md", tmp_path, DIFFGATE_CONFIG=str(config))
    warehouse.run("drop table orders")
