"""A job as the server last showed it, and what its verdict means."""

import contextlib
import html
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from diffgate._errors import DiffgateError, GateFailed, JobFailed

COUNTS = (
    "row_count_a",
    "row_count_b",
    "only_in_a_count",
    "only_in_b_count",
    "changed_count",
    "unchanged_count",
)
MOST_LINES = 10
MOST_SEGMENTS = 3
# Each of these is the likely reason for a failed gate.
TELLING_WARNINGS = ("accept_expired", "in_flight_unread", "partition_in_path")


@dataclass(frozen=True, repr=False)
class Job:
    """`data` is the server's whole document, and `url` is the job's page for people."""

    data: dict[str, Any]
    url: str

    _route = "diffs"

    @property
    def id(self) -> str:
        return str(self.data["id"])

    @property
    def status(self) -> str:
        return str(self.data["status"])

    @property
    def verdict(self) -> str | None:
        """`pass`, `warn` or `fail`. None unless the job succeeded."""
        return self.data.get("verdict")

    @property
    def summary(self) -> str | None:
        """The result in one line. None unless the job succeeded."""
        return result(self).get("summary")

    @property
    def counts(self) -> dict[str, int | None]:
        """The exact counts of rows, each None if it was not measured."""
        return {name: result(self).get(name) for name in COUNTS}

    @property
    def findings(self) -> list[str]:
        """Sentences that say why and where the rows differ, and what to try next."""
        return findings(result(self))

    def raise_for_verdict(self) -> None:
        """Raises `GateFailed` or `JobFailed`, unless the verdict is `pass` or `warn`."""
        if must_have_succeeded(self).verdict not in ("pass", "warn"):
            raise GateFailed(explain(self), self)

    def _reasons(self) -> list[str]:
        """The lines under a verdict."""
        violations = sorted(
            result(self)["gate"]["violations"], key=lambda it: it["level"] != "fail"
        )
        broken = [f"{it['level']}: {it.get('detail') or it['rule']}" for it in violations]
        return [*listed(broken), *listed(self.findings)]

    def __repr__(self) -> str:
        name = f"{type(self).__name__} {self.id}".strip()
        return f"<{name} status={self.status} verdict={self.verdict}>"

    def _repr_html_(self) -> str:
        """For a notebook. The report is in a frame, so that its style stays its own."""
        fetch = vars(self).get("_report")
        if fetch is not None and self.verdict is not None:
            with contextlib.suppress(DiffgateError):
                style = "width: 100%; height: 600px; border: 0; resize: vertical"
                return f'<iframe sandbox style="{style}" srcdoc="{html.escape(fetch())}"></iframe>'
        return f"<pre>{html.escape(explain(self))}</pre>"

    def __getstate__(self) -> dict[str, Any]:
        # What fetches the report holds the token.
        return {name: it for name, it in vars(self).items() if name != "_report"}


J = TypeVar("J", bound=Job)


def with_a_report(job: J, fetch: Callable[[], str]) -> J:
    """It is no field, so that nothing which stores a dataclass takes it along."""
    vars(job)["_report"] = fetch
    return job


def must_have_succeeded(job: Job) -> Job:
    if job.verdict is None:
        raise JobFailed(explain(job), job)
    return job


def result(job: Job) -> dict[str, Any]:
    return job.data.get("result") or {}


def has_ended(job: Job) -> bool:
    # The time settles a status that a later server may add.
    return job.status in ("succeeded", "failed", "cancelled") or bool(job.data.get("finished_at"))


def explain(job: Job) -> str:
    """The verdict, the reasons for it and the link, for a log or an error."""
    link = [f"See {job.url}"] if job.url else []
    if job.verdict is None:
        error = job.data.get("error")
        reason = f" {error['code']}: {error['detail']}" if error else ""
        return "\n".join([f"The job has no verdict, as its status is {job.status}.{reason}", *link])
    heading = f"The gate's verdict is {job.verdict}: {job.summary}"
    return "\n".join([heading, *job._reasons(), *link])


def findings(found: dict[str, Any]) -> list[str]:
    lines = [it["detail"] for it in found.get("warnings", []) if it["code"] in TELLING_WARNINGS]
    lines += [cluster["detail"] for cluster in found.get("clusters", [])]
    schema = found.get("schema") or {}
    single = schema.get("only_in_a", []) + schema.get("only_in_b", [])
    if any(it["name"] == "__index_level_0__" for it in single):
        lines.append("One side has a pandas index. If it means nothing, `reset_index(drop=True)`.")
    if key := found.get("suggested_on"):
        lines.append(f'To pair removed rows with added ones, give "on": {json.dumps(key)}.')
    for segment in (found.get("segments") or [])[:MOST_SEGMENTS]:
        counts = [segment[f"{kind}_count"] for kind in ("only_in_a", "only_in_b", "changed")]
        if any(counts):
            values = json.dumps(segment["values"], ensure_ascii=False)
            lines.append("In {}: {} removed, {} added, {} changed.".format(values, *counts))
    return lines + [
        f"{column['name']}: {in_words(cause, column['changed_count'])}"
        for column in found.get("columns", [])
        for cause in column.get("causes") or filter(None, [column.get("cause")])
    ]


def in_words(cause: dict[str, Any], changes: int) -> str:
    """A cause's sentence, with how much of the column it explains unless that is all."""
    detail, explained, examined = cause["detail"], cause["explained"], cause["examined"]
    if explained == changes:
        return str(detail)
    sample = f" that were examined, out of {changes}" if examined < changes else ""
    return f"{detail} That fits {explained} of the {examined} changes{sample}."


def listed(lines: list[str], in_all: int = 0) -> list[str]:
    """`in_all` counts the lines, if only the first are at hand."""
    shown = lines[:MOST_LINES]
    more = max(in_all, len(lines)) - len(shown)
    return [f"  {line}" for line in shown + ([f"and {more} more"] if more else [])]
