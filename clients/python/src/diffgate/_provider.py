"""Tells Airflow of the connection type. Airflow loads it early, so it imports none of Airflow."""

from typing import Any


def provider_info() -> dict[str, Any]:
    return {
        "package-name": "diffgate",
        "name": "diffgate",
        "description": "Gates a pipeline on what changed between two tables.",
        "connection-types": [
            {"connection-type": "diffgate", "hook-class-name": "diffgate.airflow.DiffgateHook"}
        ],
        "extra-links": ["diffgate.airflow._operator.ReportLink"],
    }
