"""The service's operations, written once and without I/O."""

import contextlib
import copy
import math
import tempfile
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

import httpx

from diffgate import _frames, _sides
from diffgate._errors import DiffgateError, RowsTruncated
from diffgate._job import MOST_LINES, J, Job, has_ended, must_have_succeeded, with_a_report
from diffgate._retries import Steps, call, carry_out, document, retry_after
from diffgate._suite import Suite
from diffgate._uploads import FileBody

if TYPE_CHECKING:
    import pyarrow

Kind = Literal["only_in_a", "only_in_b", "changed"]

# Under the 60 seconds after which many proxies drop an idle connection.
HOLD_SECONDS = 30
TIMEOUT = httpx.Timeout(HOLD_SECONDS + 30, connect=10, pool=None)


@dataclass
class Made:
    """What a call has put on the server, and must take away again."""

    uploads: list[str] = field(default_factory=list)
    # While it has not ended.
    job: Job | None = None


class Api:
    def __init__(self, url: str, token: str | None, retry_seconds: float) -> None:
        self.url = checked_url(url)
        self.retry_seconds = retry_seconds
        self.headers = httpx.Headers()
        if token := (token or "").strip():
            # Left to httpx, the refusal would quote the token.
            if not (token.isascii() and token.isprintable()):
                raise ValueError("The token must be printable ASCII.")
            self.headers["Authorization"] = f"Bearer {token}"

    def diff(self, a: object, b: object, options: dict[str, Any], made: Made) -> Steps[Job]:
        sides = {}
        for letter, side in [("a", a), ("b", b)]:
            sides[letter] = yield from self.side(side, letter, made)
        made.job = yield from self.submit({**options, **sides}, None, None)
        job = yield from self.wait(made.job, None)
        made.job = None
        return must_have_succeeded(job)

    def side(self, given: object, name: str, made: Made) -> Steps[dict[str, Any]]:
        """The fields of a side, whose data has been uploaded if it is on this machine."""
        with tempfile.TemporaryDirectory(prefix="diffgate") as folder:
            fields, path = _sides.resolve(given, Path(folder, f"{name}.arrow"))
            if path is None:
                return fields
            if path.exists() and not path.is_dir():
                _sides.check_is_whole(path)
                return {**fields, "upload": (yield from self.upload(path.name, path, made))}
            ids = []
            for below, file in _sides.files_at(path).items():
                ids.append((yield from self.upload(below, file, made)))
            return {**fields, "upload": ids}

    def upload(self, name: str, path: Path, made: Made) -> Steps[str]:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is no regular file. Save it to one.")
        headers = {
            "Host": httpx.URL(self.url).netloc.decode(),
            "Content-Type": "application/octet-stream",
            "Content-Length": str(path.stat().st_size),
        }
        body = FileBody(path)
        answer = yield from self.call(
            "POST", "/uploads", params={"name": name}, headers=headers, stream=body
        )
        made.uploads.append(expected(answer, "id")["id"])
        return made.uploads[-1]

    def clean_up(self, made: Made) -> Steps[None]:
        """It raises no error of its own, since uploads expire anyway."""
        hasty = self.hasty()
        with contextlib.suppress(DiffgateError):
            if made.job is not None:
                yield from hasty.cancel(made.job)
            yield from hasty.delete_upload({"upload": made.uploads})

    def delete_upload(self, side: Mapping[str, Any]) -> Steps[None]:
        ids = side["upload"]
        for each in [ids] if isinstance(ids, str) else ids:
            yield from self.delete(f"/uploads/{quote(each, safe='')}")

    def submit(self, request: Mapping[str, Any], track: str | None, key: str | None) -> Steps[Job]:
        path = "/diffs" if track is None else f"{track_path(track)}/runs"
        return self.job((yield from self.post_once(path, request, key)))

    def submit_suite(self, request: Mapping[str, Any], key: str | None) -> Steps[Suite]:
        return (yield from self.suite((yield from self.post_once("/suites", request, key))))

    def post_once(
        self, path: str, request: Mapping[str, Any], key: str | None
    ) -> Steps[httpx.Response]:
        headers = {b"Idempotency-Key": (str(uuid.uuid4()) if key is None else key).encode()}
        return self.call("POST", path, headers=headers, json=dict(request))

    def get(self, job: Job | str) -> Steps[Job]:
        return (yield from self.like(job, (yield from self.call("GET", path_of(job)))))

    def get_suite(self, suite: Job | str) -> Steps[Suite]:
        return (yield from self.suite((yield from self.call("GET", path_of(suite, "suites")))))

    def wait(self, job: Job | str, timeout: float | None) -> Steps[Job]:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            hold = int(max(0, min(HOLD_SECONDS, deadline - time.monotonic())))
            answer = yield from self.call("GET", path_of(job), headers={"Prefer": f"wait={hold}"})
            job = yield from self.like(job, answer)
            if has_ended(job):
                return job
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"The job is still {job.status}. See {job.url}")
            yield min(left, retry_after(answer) or 1)

    def cancel(self, job: Job | str) -> Steps[Job]:
        return (yield from self.like(job, (yield from self.call("POST", f"{path_of(job)}/cancel"))))

    def report(self, job: Job | str, format: str = "markdown") -> Steps[str]:
        return (
            yield from self.call("GET", f"{path_of(job)}/report", params={"format": format})
        ).text

    def delete(self, path: str) -> Steps[None]:
        yield from self.call("DELETE", path)

    def json(self, method: str, path: str, name: str, **parts: Any) -> Steps[dict[str, Any]]:
        """The answer, which must have the field `name`."""
        return expected((yield from self.call(method, path, **parts)), name)

    def listed(
        self, route: str, filters: Mapping[str, Any], cursor: str | None
    ) -> Steps[dict[str, Any]]:
        query = {name: it for name, it in {**filters, "cursor": cursor}.items() if it is not None}
        return self.json("GET", route, "items", params=query)

    def cte_diff(self, request: Mapping[str, Any], key: str | None) -> Steps[dict[str, Any]]:
        return expected((yield from self.post_once("/cte-diffs", request, key)), "ctes")

    def page(
        self,
        job: Job | str,
        kind: Kind,
        partial: bool,
        column: str | None = None,
        cursor: str | None = None,
        size: int = 1000,
    ) -> Steps[dict[str, Any]]:
        query = {"kind": kind, "column": column, "cursor": cursor, "page_size": size}
        query = {name: value for name, value in query.items() if value is not None}
        answer = yield from self.call("GET", f"{path_of(job)}/rows", params=query)
        page = expected(answer, "items")
        if page["truncated"] and not partial:
            raise RowsTruncated(
                f"The job stored {page['stored_count']} of {page['total_count']} `{kind}` rows. "
                'Submit it with "limit": 0 to store all, or pass partial=True to read these.'
            )
        return page

    def find(self, job: Job | str, key: tuple[object, ...]) -> Steps[dict[str, Any]]:
        query = {"key": [spelled(value) for value in key]}
        answer = yield from self.call("GET", f"{path_of(job)}/rows/find", params=query)
        return expected(answer, "state")

    def arrow(self, job: Job | str, kind: Kind, partial: bool) -> Steps["pyarrow.Table"]:
        if not partial:
            # The file does not say whether rows were cut, and a page does.
            yield from self.page(job, kind, partial, size=1)
        return (yield from self.export(job, kind=kind))

    def export(self, job: Job | str, **query: str) -> Steps["pyarrow.Table"]:
        arrow = _frames.need_pyarrow("Reading into Arrow")
        query["format"] = "parquet"
        answer = yield from self.call("GET", f"{path_of(job)}/export", params=query)
        # Arrow's threads abort the process if they let go of Python's bytes while it exits.
        copy = arrow.BufferOutputStream()
        copy.write(answer.content)
        return arrow.parquet.ParquetFile(arrow.BufferReader(copy.getvalue())).read()

    def call(self, method: str, path: str, **parts: Any) -> Steps[httpx.Response]:
        request = httpx.Request(
            method, self.url + path, extensions={"timeout": TIMEOUT.as_dict()}, **parts
        )
        request.headers.update(self.headers)
        return call(request, self.retry_seconds)

    def job(self, answer: httpx.Response) -> Job:
        data = expected(answer, "id")
        return self.shown(Job(data, f"{self.url}/#/diffs/{data['id']}"))

    def shown(self, job: J) -> J:
        """A notebook may show the job after its client has been closed."""
        bare = type(job)({"id": job.id}, "")

        def fetch() -> str:
            with httpx.Client() as http:
                return carry_out(self.hasty().report(bare, "html"), http)

        return with_a_report(job, fetch)

    def hasty(self) -> "Api":
        """The same, with no retries."""
        api = copy.copy(self)
        api.retry_seconds = 0
        return api

    def suite(self, answer: httpx.Response) -> Steps[Suite]:
        data, worst = expected(answer, "id"), []
        if data.get("verdict") not in (None, "pass"):
            page = yield from self.listed(tables_path(data["id"]), {"page_size": MOST_LINES}, None)
            worst = page["items"]
        return self.shown(Suite(data, f"{self.url}/#/suites/{data['id']}", tuple(worst)))

    def like(self, job: Job | str, answer: httpx.Response) -> Steps[Job]:
        """The answer to a call about `job`, which may be a suite."""
        return (yield from self.suite(answer)) if isinstance(job, Suite) else self.job(answer)


def checked_url(url: str) -> str:
    """The URL shows in links and errors, so it may hold no secret. Nor is a bad one quoted."""
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host:
        raise ValueError("The server's URL must look like https://host or http://host:8080.")
    if parts.userinfo or "?" in url or "#" in url:
        raise ValueError("The server's URL may hold no credentials, query or fragment.")
    return url.rstrip("/")


def spelled(value: object) -> str:
    """One value of a key, as a result shows it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else str(value)


def path_of(job: Job | str, route: str = "diffs") -> str:
    """`route` is that of a bare id."""
    if isinstance(job, Job) and not job.id:
        raise ValueError('This job ran with no server. Its rows are in `data["result"]`.')
    route, name = (job._route, job.id) if isinstance(job, Job) else (route, job)
    return f"/{route}/{quote(name, safe='')}"


def tables_path(suite: Job | str) -> str:
    return f"{path_of(suite, 'suites')}/tables"


def track_path(name: str) -> str:
    return f"/tracks/{quote(name, safe='')}"


def job_filters(
    status: str | None,
    verdict: str | None,
    labels: Mapping[str, str] | None,
    created_after: datetime | None,
) -> dict[str, Any]:
    return {
        "status": status,
        "verdict": verdict,
        "label": [f"{name}:{value}" for name, value in (labels or {}).items()],
        "created_after": created_after and created_after.astimezone().isoformat(),
    }


def expected(answer: httpx.Response, name: str) -> dict[str, Any]:
    if (body := document(answer, name)) is None:
        raise DiffgateError(f"The answer from {answer.url} is not diffgate's. Check the URL.")
    return body
