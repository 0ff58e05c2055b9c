"""A dbt project of our own, built before and after a pull request."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from kinds import PASSWORD
from manual import DOCS, check_examples

pytestmark = pytest.mark.skipif("TEST_DBT" not in os.environ, reason="dbt is not installed")

PAYMENTS = "".join(f"{n},{n % 3},{n * 100},2026-03-{n:02}\n" for n in range(1, 11))
EVENTS = """{{ config(materialized='incremental', unique_key='id', event_time='paid_on') }}
select id, paid_on from {{ ref('stg_payments') }} where id > 0
{% if target.name == 'head' %} and paid_on CONDITION {% endif %}"""
BLANKED = """{{ config(materialized='incremental', event_time='paid_on') }}
select id, case when id > 0 then paid_on end as paid_on from {{ ref('payments') }}"""
BASE = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
    "seeds/payments.csv": "id,customer,cents,paid_on\n" + PAYMENTS,
    "macros/fee.sql": "{% macro fee(it) %} {{ it }} + 1 {% endmacro %}",
    "macros/total.sql": "{% macro total(it) %} {{ fee(it) }} {% endmacro %}",
    "models/stg_payments.sql": """with source as (select * from {{ ref('payments') }}),
        kept as (select * from source where cents > 0) select * from kept""",
    "models/large.sql": """{{ config(materialized='ephemeral') }}
        select * from {{ ref('stg_payments') }} where cents > 0""",
    "models/revenue.sql": """{{ config(alias='revenue_by_customer', schema='marts') }}
        select customer, sum(cents) as cents from {{ ref('large') }} group by customer""",
    "models/customers.sql": """{{ config(materialized='view') }}
        select distinct customer from {{ ref('large') }}""",
    "models/fees.sql": """with priced as (
        select id, {{ total('cents') }} as fee from {{ ref('payments') }})
        select * from priced""",
    "models/recent.sql": EVENTS.replace("CONDITION", ">= '2026-03-08'"),
    "models/future.sql": EVENTS.replace("CONDITION", ">= '2030-01-01'"),
    "models/untouched.sql": "select 1 as id",
    "models/unbuilt.sql": "select 1 as id",
    "models/retired.sql": "select 1 as id",
    "models/broken.sql": "select 1 as id",
    "models/cloned.sql": "select 1 as id",
    "models/blanked.sql": BLANKED,
    "models/schema.yml": """models:
  - {name: revenue, columns: [{name: customer, data_tests: [unique]}]}
  - {name: stg_payments, config: {meta: {primary_key: [customer, id]}}}""",
}
HEAD = {
    "models/stg_payments.sql": BASE["models/stg_payments.sql"].replace("> 0", "> 100"),
    "macros/fee.sql": BASE["macros/fee.sql"].replace("+ 1", "+ 2"),
    "models/unbuilt.sql": "select 2 as id",
    "models/fresh.sql": "select 1 as id",
    "models/retired.sql": None,
    "models/broken.sql": "select absent as id",
    "models/cloned.sql": "select 2 as id",
    "models/blanked.sql": BLANKED.replace("> 0", "> 4"),
}


def output_of(warehouse):
    if warehouse.kind == "duckdb":
        return {"type": "duckdb", "path": str(warehouse.folder / "tests.duckdb")}
    login = {"user": "diffgate", "password": PASSWORD, "dbname": "tests"}
    return {"type": "postgres", "host": "127.0.0.1", "port": int(warehouse.port), **login}


def build(project, files, target, *flags):
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text) if text else (project / name).unlink()
    command = [os.environ["TEST_DBT"], "build", "--target", target, "--target-path", target, *flags]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert f"ERROR={int(target == 'head')} " in done.stdout, done.stdout


@pytest.mark.on("duckdb", "postgres")
def test_a_pull_request(warehouse, gate, tmp_path):
    outputs = {name: output_of(warehouse) | {"schema": f"dbt_{name}"} for name in ("base", "head")}
    (tmp_path / "profiles.yml").write_text(
        json.dumps({"shop": {"target": "base", "outputs": outputs}})
    )
    build(tmp_path, BASE, "base")
    warehouse.create_schema("dbt_head")
    for name in ["broken", "cloned"]:
        warehouse.run(f"create table dbt_head.{name} as select * from dbt_base.{name}")
    build(
        tmp_path,
        HEAD,
        "head",
        "--select",
        "state:modified+",
        "--exclude",
        "unbuilt cloned",
        "--defer",
        "--state",
        "base",
    )

    def request(base="base", head="head", **more):
        manifests = {"base": base, "head": head}
        paths = {
            name: {"path": f"{tmp_path.name}/{it}/manifest.json"} for name, it in manifests.items()
        }
        return {"dbt": {"connection": "tables", **paths}} | more

    suite = gate.suite(request())
    tables = suite["tables"]
    assert {
        name: (it["change"], it["state"], it["inherited_from"]) for name, it in tables.items()
    } == {
        "stg_payments": ("modified", "fail", []),
        "fees": ("modified", "fail", []),
        "large": ("downstream", "skipped", ["stg_payments"]),
        "revenue": ("downstream", "fail", ["stg_payments"]),
        "customers": ("downstream", "pass", ["stg_payments"]),
        "recent": ("downstream", "warn", ["stg_payments"]),
        "future": ("downstream", "error", ["stg_payments"]),
        "unbuilt": ("modified", "error", []),
        "broken": ("modified", "error", []),
        "cloned": ("modified", "warn", []),
        "blanked": ("modified", "fail", []),
        "fresh": ("new", "only_in_b", []),
        "retired": ("removed", "only_in_a", []),
    }, tables
    assert [tables[name]["on"] for name in ("stg_payments", "revenue")] == [
        ["customer", "id"],
        ["customer"],
    ]
    marks = {
        name: {it["name"]: it["mark"] for it in tables[name]["ctes"]}
        for name in ("stg_payments", "fees")
    }
    assert marks == {
        "stg_payments": {"source": "unchanged", "kept": "changed"},
        "fees": {"priced": "changed"},
    }
    assert tables["unbuilt"]["summary"].startswith("Not built")
    assert "share no range" in tables["future"]["summary"]
    (warning,) = gate.job_of(tables["recent"])["result"]["warnings"]
    assert (warning["code"], "7 in A, 0 in B" in warning["detail"]) == ("partly_hidden", True)

    comment = gate.call("GET", f"/suites/{suite['id']}/report?format=markdown")[1].decode()
    assert "Fail" not in comment
    assert all(
        it in comment
        for it in ["in the CTE kept", "the macro total", "Inherited from", "7 in A, 0 in B"]
    )

    command = [os.environ["TEST_BINARY"], "dbt", "--json", f"--server=http://{gate.address}"]
    command += ["--connection=tables", "--base=base/manifest.json", "--head=head/manifest.json"]
    uploaded = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    assert {it["name"]: it["summary"] for it in uploaded["tables"]} == {
        name: it["summary"] for name, it in tables.items()
    }

    nothing = gate.suite(request(head="base"))
    assert (nothing["verdict"], nothing["summary"]) == ("pass", "No model was modified")
    with_itself = gate.suite(request(head="base", include=["untouched"]))["tables"]["untouched"]
    assert (with_itself["state"], "with itself" in with_itself["summary"]) == ("error", True)

    manifest = tmp_path / "head/manifest.json"
    manifest.write_text(manifest.read_text().replace("manifest/v12.json", "manifest/v20.json"))
    assert "v20" in gate.suite(request())["error"]["detail"]


@pytest.mark.on("duckdb")
def test_the_manual_checks_a_pull_request(warehouse, tmp_path):
    config = re.findall(r"```toml\n(.*?)```", (DOCS / "dbt.md").read_text(), re.DOTALL)[0]
    (tmp_path / "diffgate.toml").write_text(config)
    variables = {
        "DUCKDB_DRIVER": os.environ["TEST_DUCKDB_DRIVER"],
        "DO_NOT_TRACK": "1",
        "HOME": str(tmp_path),
    }
    check_examples("dbt.md", tmp_path, programs=Path(os.environ["TEST_DBT"]).parent, **variables)
