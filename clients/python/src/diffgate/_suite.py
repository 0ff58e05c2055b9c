"""A suite as the server last showed it."""

from dataclasses import dataclass
from typing import Any

from diffgate._job import Job, listed

QUIET_STATES = ("pass", "skipped")


@dataclass(frozen=True, repr=False)
class Suite(Job):
    """Many tables under one verdict. `get`, `wait`, `cancel` and `report` take it as a job."""

    # Its first tables, once it has ended with a verdict other than `pass`.
    _worst: tuple[dict[str, Any], ...] = ()

    _route = "suites"

    @property
    def summary(self) -> str | None:
        """Such as "6 match, 4 differ, 1 missing". None until the tables have been listed."""
        return self.data.get("summary")

    @property
    def counts(self) -> dict[str, int | None]:
        """The tables, by their states."""
        return dict(self.data["counts"])

    @property
    def findings(self) -> list[str]:
        """One line for each of the worst tables."""
        return [in_words(table) for table in self._worst if table["state"] not in QUIET_STATES]

    def _reasons(self) -> list[str]:
        loud = sum(n for state, n in self.data["counts"].items() if state not in QUIET_STATES)
        return listed(self.findings, loud)


def in_words(table: dict[str, Any]) -> str:
    return f"{table['state']}: {table['name']}: {table['summary']}"


def reference(job_id: str, is_a_suite: bool) -> Job | str:
    """What a client takes for an id that has been stored."""
    return Suite({"id": job_id}, "") if is_a_suite else job_id
