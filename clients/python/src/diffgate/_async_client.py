"""The client that awaits. It only carries out the steps of `Api`."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast
from urllib.parse import quote

import httpx

from diffgate._api import Api, Kind, Made, job_filters, path_of, tables_path, track_path
from diffgate._job import Job
from diffgate._retries import Steps, T
from diffgate._sides import options_of
from diffgate._suite import Suite

if TYPE_CHECKING:
    import pyarrow


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(self, url: str, token: str | None = None, *, retry_seconds: float = 120) -> None:
        self._api = Api(url, token, retry_seconds)
        self._http = httpx.AsyncClient()

    async def diff(
        self, a: object, b: object, *, on: str | Sequence[str] | None = None, **options: Any
    ) -> Job:
        """Compares two sides, and returns the job once it has succeeded. Local data is uploaded."""
        made = Made()
        try:
            return await self._run(self._api.diff(a, b, options_of(on, options), made))
        finally:
            await self._run(self._api.clean_up(made))

    async def upload(self, data: object) -> dict[str, Any]:
        """Sends a local file, folder or table, and returns the side that names it."""
        made, local = Made(), {"data": Path(data) if isinstance(data, str) else data}
        try:
            return await self._run(self._api.side(local, "table", made))
        except BaseException:
            await self._run(self._api.clean_up(made))
            raise

    async def delete_upload(self, side: Mapping[str, Any]) -> None:
        """Removes what `upload` has sent."""
        await self._run(self._api.delete_upload(side))

    async def submit(
        self,
        request: Mapping[str, Any],
        *,
        track: str | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queues a diff, or a run of `track`. Retries never queue a second job."""
        return await self._run(self._api.submit(request, track, idempotency_key))

    async def get(self, job: Job | str) -> Job:
        """The job as it is now."""
        return await self._run(self._api.get(job))

    async def wait(self, job: Job | str, *, timeout: float | None = None) -> Job:
        """The job once it has ended, however it did. `TimeoutError` leaves it running."""
        return await self._run(self._api.wait(job, timeout))

    async def cancel(self, job: Job | str) -> Job:
        """Stops the job. One that has ended stays as it is."""
        return await self._run(self._api.cancel(job))

    async def report(self, job: Job | str) -> str:
        """The report of a job that succeeded, in Markdown."""
        return await self._run(self._api.report(job))

    async def rows(
        self, job: Job | str, kind: Kind, *, column: str | None = None, partial: bool = False
    ) -> AsyncIterator[dict[str, Any]]:
        """The rows of one kind. Raises `RowsTruncated` if some were cut, unless `partial`."""
        cursor = None
        while True:
            page = await self._run(self._api.page(job, kind, partial, column, cursor))
            for row in page["items"]:
                yield row
            if (cursor := page.get("next_cursor")) is None:
                return

    async def arrow(self, job: Job | str, kind: Kind, *, partial: bool = False) -> "pyarrow.Table":
        """The rows of one kind, typed. Raises `RowsTruncated` as `rows` does."""
        return await self._run(self._api.arrow(job, kind, partial))

    async def find(self, job: Job | str, *key: object) -> dict[str, Any]:
        """What became of one key: its `state`, and its row as `item` if that differs."""
        return await self._run(self._api.find(job, key))

    async def repair(self, job: Job | str, target: Literal["a", "b"]) -> "pyarrow.Table":
        """The rows that would make `target` equal to the other side, each with its `_op`."""
        return await self._run(self._api.export(job, kind="repair", target=target))

    async def submit_suite(
        self, request: Mapping[str, Any], *, idempotency_key: str | None = None
    ) -> Suite:
        """Queues a suite. Retries never queue a second."""
        return await self._run(self._api.submit_suite(request, idempotency_key))

    async def get_suite(self, suite: Job | str) -> Suite:
        """The suite as it is now."""
        return await self._run(self._api.get_suite(suite))

    def tables(self, suite: Job | str) -> AsyncIterator[dict[str, Any]]:
        """The tables of a suite that has ended, the worst first."""
        return self._items(tables_path(suite), {"page_size": 1000})

    async def result(self, job: Job | str) -> dict[str, Any]:
        """The result of a job that succeeded, with its first rows."""
        return await self._run(self._api.json("GET", f"{path_of(job)}/result", "summary"))

    async def delete(self, job: Job | str) -> None:
        """Cancels the job or the suite, and removes it with its rows."""
        await self._run(self._api.delete(path_of(job)))

    def jobs(
        self,
        *,
        status: str | None = None,
        verdict: str | None = None,
        labels: Mapping[str, str] | None = None,
        created_after: datetime | None = None,
    ) -> AsyncIterator[dict[str, Any]]:
        """Their counts and verdicts, the newest first."""
        return self._items("/diffs", job_filters(status, verdict, labels, created_after))

    def suites(
        self,
        *,
        status: str | None = None,
        verdict: str | None = None,
        labels: Mapping[str, str] | None = None,
        created_after: datetime | None = None,
    ) -> AsyncIterator[dict[str, Any]]:
        """Their counts and verdicts, the newest first."""
        return self._items("/suites", job_filters(status, verdict, labels, created_after))

    def tracks(self) -> AsyncIterator[dict[str, Any]]:
        """Each with its newest run."""
        return self._items("/tracks", {})

    async def track(self, name: str) -> dict[str, Any]:
        """With the runs that it keeps."""
        return await self._run(self._api.json("GET", track_path(name), "runs"))

    async def accept(self, track: str, run: int) -> dict[str, Any]:
        """Lets a run that failed its gate count as passed, so that the next is compared with it."""
        path = f"{track_path(track)}/runs/{run:d}/accept"
        return await self._run(self._api.json("POST", path, "run"))

    async def unaccept(self, track: str, run: int) -> dict[str, Any]:
        """Takes back `accept`."""
        path = f"{track_path(track)}/runs/{run:d}/accept"
        return await self._run(self._api.json("DELETE", path, "run"))

    async def delete_track(self, name: str) -> None:
        """With its runs."""
        await self._run(self._api.delete(track_path(name)))

    async def cte_diff(
        self, request: Mapping[str, Any], *, idempotency_key: str | None = None
    ) -> dict[str, Any]:
        """The CTEs that changed between two versions of a model, with the ids of their jobs."""
        return await self._run(self._api.cte_diff(request, idempotency_key))

    def stores(self) -> AsyncIterator[dict[str, Any]]:
        """The places that paths may lie in, and the catalogs."""
        return self._items("/stores", {})

    def connections(self) -> AsyncIterator[dict[str, Any]]:
        """The databases that a side may name."""
        return self._items("/connections", {})

    async def check_connection(self, name: str) -> dict[str, Any]:
        """Whether it is `ok`, and else its `error`."""
        path = f"/connections/{quote(name, safe='')}/check"
        return await self._run(self._api.json("POST", path, "ok"))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self: T) -> T:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<AsyncClient {self._api.url}>"

    async def _items(self, route: str, filters: Mapping[str, Any]) -> AsyncIterator[dict[str, Any]]:
        cursor = None
        while True:
            page = await self._run(self._api.listed(route, filters, cursor))
            for item in page["items"]:
                yield item
            if (cursor := page.get("next_cursor")) is None:
                return

    async def _run(self, steps: Steps[T]) -> T:
        answer: httpx.Response | httpx.RequestError | None = None
        while True:
            try:
                step = steps.send(answer)
            except StopIteration as done:
                return cast(T, done.value)
            if isinstance(step, httpx.Request):
                try:
                    answer = await self._http.send(step)
                except httpx.RequestError as error:
                    answer = error
            else:
                await asyncio.sleep(step)
                answer = None
