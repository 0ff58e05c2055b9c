"""Waits for a job in the triggerer."""

from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from diffgate._suite import reference
from diffgate.airflow._hook import DiffgateHook


class JobTrigger(BaseTrigger):
    """Airflow stores its path and arguments, so tasks deferred across an upgrade need both."""

    def __init__(self, conn_id: str, job_id: str, is_a_suite: bool = False) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.conn_id = conn_id
        self.job_id = job_id
        self.is_a_suite = is_a_suite

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments: dict[str, Any] = {"conn_id": self.conn_id, "job_id": self.job_id}
        # A triggerer that is not upgraded yet can still take a job.
        if self.is_a_suite:
            arguments["is_a_suite"] = True
        return "diffgate.airflow._trigger.JobTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        async with await DiffgateHook(self.conn_id).aget_conn() as client:
            await client.wait(reference(self.job_id, self.is_a_suite))
        yield TriggerEvent({"job_id": self.job_id})  # type: ignore[no-untyped-call]

    async def on_kill(self) -> None:
        # Not `cleanup`, which also runs when the triggerer restarts.
        async with await DiffgateHook(self.conn_id).aget_conn() as client:
            await client.cancel(reference(self.job_id, self.is_a_suite))
