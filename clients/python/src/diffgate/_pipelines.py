"""What the Airflow operator and the Dagster check have in common."""

from collections.abc import Callable, Mapping
from typing import Any

from diffgate._client import Client
from diffgate._errors import DiffgateError
from diffgate._job import Job

# A process that is being stopped has only seconds left.
CANCEL_SECONDS = 3


def gated(request: Mapping[str, Any], track: str | None, labels: dict[str, str]) -> dict[str, Any]:
    """The request as a pipeline submits it."""
    body = {**request, "labels": {**labels, **(request.get("labels") or {})}}
    if track is not None and body.get("gate") is None:
        # With no gate a track compares with its previous run, so a retry would pass a bad load.
        body["gate"] = {}
    return body


def abandon(url: str, token: str | None, job: Job | str, warn: Callable[[str], object]) -> None:
    """Cancels a job that nobody waits for, without hiding the error that ended the wait."""
    try:
        with Client(url, token, retry_seconds=CANCEL_SECONDS) as client:
            client.cancel(job)
    except DiffgateError as error:
        warn(f"Could not cancel job {job.id if isinstance(job, Job) else job}: {error}")
