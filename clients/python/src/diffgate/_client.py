"""The two clients. They only carry out the steps of `Api`: one blocks, and one awaits."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import httpx

from diffgate._api import Api, Kind
from diffgate._job import Job
from diffgate._retries import Steps, T
from diffgate._suite import Suite

if TYPE_CHECKING:
    import pyarrow


class Client:
    """Calls the server at `url`. A call that fails in passing is retried for `retry_seconds`."""

    def __init__(self, url: str, token: str | None = None, *, retry_seconds: float = 120) -> None:
        self._api = Api(url, token, retry_seconds)
        self._http = httpx.Client()

    def submit(
        self,
        request: Mapping[str, Any],
        *,
        track: str | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queues a diff, or a run of `track`. Retries never queue a second job."""
        return self._run(self._api.submit(request, track, idempotency_key))

    def get(self, job: Job | str) -> Job:
        """The job as it is now."""
        return self._run(self._api.get(job))

    def wait(self, job: Job | str, *, timeout: float | None = None) -> Job:
        """The job once it has ended, however it did. `TimeoutError` leaves it running."""
        return self._run(self._api.wait(job, timeout))

    def cancel(self, job: Job | str) -> Job:
        """Stops the job. One that has ended stays as it is."""
        return self._run(self._api.cancel(job))

    def report(self, job: Job | str) -> str:
        """The report of a job that succeeded, in Markdown."""
        return self._run(self._api.report(job))

    def rows(
        self, job: Job | str, kind: Kind, *, column: str | None = None, partial: bool = False
    ) -> Iterator[dict[str, Any]]:
        """The rows of one kind. Raises `RowsTruncated` if some were cut, unless `partial`."""
        cursor = None
        while True:
            page = self._run(self._api.page(job, kind, partial, column, cursor))
            yield from page["items"]
            if (cursor := page.get("next_cursor")) is None:
                return

    def arrow(self, job: Job | str, kind: Kind, *, partial: bool = False) -> "pyarrow.Table":
        """The rows of one kind, typed. Raises `RowsTruncated` as `rows` does."""
        return self._run(self._api.arrow(job, kind, partial))

    def find(self, job: Job | str, *key: object) -> dict[str, Any]:
        """What became of one key: its `state`, and its row as `item` if that differs."""
        return self._run(self._api.find(job, key))

    def repair(self, job: Job | str, target: Literal["a", "b"]) -> "pyarrow.Table":
        """The rows that would make `target` equal to the other side, each with its `_op`."""
        return self._run(self._api.export(job, kind="repair", target=target))

    def submit_suite(
        self, request: Mapping[str, Any], *, idempotency_key: str | None = None
    ) -> Suite:
        """Queues a suite. Retries never queue a second."""
        return self._run(self._api.submit_suite(request, idempotency_key))

    def get_suite(self, suite: Job | str) -> Suite:
        """The suite as it is now."""
        return self._run(self._api.get_suite(suite))

    def tables(self, suite: Job | str) -> Iterator[dict[str, Any]]:
        """The tables of a suite that has ended, the worst first."""
        cursor = None
        while True:
            page = self._run(self._api.tables(suite, cursor))
            yield from page["items"]
            if (cursor := page.get("next_cursor")) is None:
                return

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client {self._api.url}>"

    def _run(self, steps: Steps[T]) -> T:
        answer: httpx.Response | httpx.RequestError | None = None
        while True:
            try:
                step = steps.send(answer)
            except StopIteration as done:
                return cast(T, done.value)
            if isinstance(step, httpx.Request):
                try:
                    answer = self._http.send(step)
                except httpx.RequestError as error:
                    answer = error
            else:
                time.sleep(step)
                answer = None


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(self, url: str, token: str | None = None, *, retry_seconds: float = 120) -> None:
        self._api = Api(url, token, retry_seconds)
        self._http = httpx.AsyncClient()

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

    async def tables(self, suite: Job | str) -> AsyncIterator[dict[str, Any]]:
        """The tables of a suite that has ended, the worst first."""
        cursor = None
        while True:
            page = await self._run(self._api.tables(suite, cursor))
            for table in page["items"]:
                yield table
            if (cursor := page.get("next_cursor")) is None:
                return

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<AsyncClient {self._api.url}>"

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
