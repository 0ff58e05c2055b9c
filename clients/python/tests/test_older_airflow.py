"""The operator in whichever Airflow is installed, on SQLite and in one process."""

import json
import os
import subprocess
import sys

import pytest
from support import ORDERS, TOKEN, jobs

DAG = """
import datetime

from airflow import DAG

from diffgate.airflow import DiffgateOperator

with DAG("orders", schedule=None, start_date=datetime.datetime(2020, 1, 1)) as dag:
    for name, gate in [("passes", {"fail": dict.fromkeys(KINDS, "any")}), ("fails", {})]:
        for deferrable in [True, False]:
            request = ORDERS | {"gate": gate}
            DiffgateOperator(task_id=f"{name}_{deferrable}", request=request, deferrable=deferrable)

if __name__ == "__main__":
    from airflow.providers_manager import ProvidersManager

    tasks = dag.test().get_task_instances()
    print("STATES", sorted(f"{it.task_id} {getattr(it.state, 'value', it.state)}" for it in tasks))
    print("LINKS", ProvidersManager().extra_links_class_names)
"""


@pytest.mark.skipif("TEST_OLDER_AIRFLOW" not in os.environ, reason="test_airflow.py has the newest")
def test_a_gate_passes_or_fails_its_task(server, tmp_path):
    (tmp_path / "dags").mkdir()
    head = f"ORDERS, KINDS = {ORDERS!r}, ['only_in_a', 'only_in_b', 'changed']"
    (tmp_path / "dags/orders.py").write_text(head + DAG)
    connection = {"conn_type": "diffgate", "host": server.url, "password": TOKEN}
    variables = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW_CONN_DIFFGATE_DEFAULT": json.dumps(connection),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
        "SCARF_ANALYTICS": "false",
    }

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    run("-m", "airflow", "db", "migrate")
    run("-m", "airflow", "dags", "reserialize")
    printed = run(tmp_path / "dags/orders.py")
    states = [
        "fails_False failed",
        "fails_True failed",
        "passes_False success",
        "passes_True success",
    ]
    assert f"STATES {states}" in printed, printed[-3000:]
    assert "diffgate.airflow._operator.ReportLink" in printed.rpartition("LINKS")[2]
    assert sorted(it["verdict"] for it in jobs(server)) == ["fail", "fail", "pass", "pass"]
