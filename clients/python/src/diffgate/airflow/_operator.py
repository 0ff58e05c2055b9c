"""The operators, and their link to the report."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from diffgate._client import Client
from diffgate._job import Job, explain
from diffgate._pipelines import abandon, gated
from diffgate._suite import reference
from diffgate.airflow._hook import DiffgateHook, access
from diffgate.airflow._trigger import JobTrigger
from diffgate.airflow._versions import (
    DEFERRAL_ERRORS,
    BaseOperator,
    BaseOperatorLink,
    Context,
    XCom,
    key_of_a_try,
)


class ReportLink(BaseOperatorLink):
    name = "Diff report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key="report_url") or "")


class DiffgateOperator(BaseOperator):
    """Runs `request` as a diff, or as a run of `track`, and fails unless it passes or warns."""

    template_fields = ("request", "track", "conn_id")
    template_fields_renderers = {"request": "json"}
    operator_extra_links = (ReportLink(),)
    _runs_a_suite = False

    def __init__(
        self,
        *,
        request: Mapping[str, Any],
        track: str | None = None,
        conn_id: str = DiffgateHook.default_conn_name,
        deferrable: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.request = request
        self.track = track
        self.conn_id = conn_id
        self.deferrable = deferrable
        self._cancel: Callable[[], None] | None = None
        self._killed = False

    def execute(self, context: Context) -> dict[str, int | None]:
        ti = context["ti"]
        labels = {"dag_id": ti.dag_id, "task_id": ti.task_id, "run_id": ti.run_id}
        url, token = access(DiffgateHook.get_connection(self.conn_id))
        with Client(url, token) as client:
            key, body = key_of_a_try(ti), gated(self.request, self.track, labels)
            job = (
                client.submit_suite(body, idempotency_key=key)
                if self._runs_a_suite
                else client.submit(body, track=self.track, idempotency_key=key)
            )
            # Made ready here, as `on_kill` runs in a signal handler and cannot ask Airflow.
            self._cancel = partial(abandon, url, token, job, self.log.warning)
            if self._killed:
                self._cancel()
            try:
                self.log.info("Submitted %s", job.url)
                ti.xcom_push("job_id", job.id)
                ti.xcom_push("report_url", job.url)
                if self.deferrable:
                    self.defer(
                        trigger=JobTrigger(self.conn_id, job.id, self._runs_a_suite),
                        method_name="_resume",
                        timeout=self.execution_timeout,
                    )
                job = client.wait(job)
            except Exception:
                self._cancel()
                raise
        return self._conclude(context, job)

    def on_kill(self) -> None:
        self._killed = True
        if self._cancel:
            self._cancel()

    def resume_execution(
        self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context
    ) -> Any:
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except DEFERRAL_ERRORS:
            # Airflow calls no `on_kill` for a trigger that failed or timed out.
            ti = context["ti"]
            if job_id := ti.xcom_pull(ti.task_id, key="job_id", map_indexes=ti.map_index):
                url, token = access(DiffgateHook.get_connection(self.conn_id))
                abandon(url, token, reference(job_id, self._runs_a_suite), self.log.warning)
            raise

    def _resume(self, context: Context, event: dict[str, str]) -> dict[str, int | None]:
        with DiffgateHook(self.conn_id).get_conn() as client:
            job = client.get(reference(event["job_id"], self._runs_a_suite))
        return self._conclude(context, job)

    def _conclude(self, context: Context, job: Job) -> dict[str, int | None]:
        context["ti"].xcom_push("counts", job.counts)
        if job.verdict is not None:
            context["ti"].xcom_push("verdict", job.verdict)
        job.raise_for_verdict()
        log = self.log.info if job.verdict == "pass" else self.log.warning
        log("%s", explain(job))
        return job.counts


class DiffgateSuiteOperator(DiffgateOperator):
    """Runs `request` as a suite, and fails unless it passes or warns. Its counts are of tables."""

    _runs_a_suite = True

    def __init__(
        self,
        *,
        request: Mapping[str, Any],
        conn_id: str = DiffgateHook.default_conn_name,
        deferrable: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(request=request, conn_id=conn_id, deferrable=deferrable, **kwargs)
        if self.track is not None:
            raise TypeError("A suite has no track.")
