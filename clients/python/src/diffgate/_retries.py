"""One HTTP call with its retries, as steps that either client can carry out."""

import random
import time
from collections.abc import Generator
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar, cast

import httpx

from diffgate._errors import ApiError, DiffgateError

T = TypeVar("T")

# Yields a request, and is sent its answer or its failure. Or yields the seconds to sleep.
Steps = Generator[httpx.Request | float, httpx.Response | httpx.RequestError | None, T]

# 502 and 504 are how a proxy reports a connection error.
PASSING = (429, 502, 503, 504)


def call(request: httpx.Request, retry_seconds: float) -> Steps[httpx.Response]:
    """The successful answer. The request must be safe to repeat."""
    deadline, backoff = None, 0.25
    while True:
        answer = yield request
        pause = backoff * random.uniform(0.5, 1)
        error: DiffgateError
        if isinstance(answer, httpx.Response):
            if answer.is_success:
                return answer
            error = refusal(answer)
            if answer.status_code not in PASSING:
                raise error
            pause = max(pause, retry_after(answer))
        else:
            error = DiffgateError(f"No answer to {request.method} {request.url}: {answer!r}")
        deadline = deadline or time.monotonic() + retry_seconds
        if time.monotonic() + pause > deadline:
            raise error
        yield pause
        backoff = min(backoff * 2, 10)


def carry_out(steps: Steps[T], http: httpx.Client) -> T:
    answer: httpx.Response | httpx.RequestError | None = None
    while True:
        try:
            step = steps.send(answer)
        except StopIteration as done:
            return cast(T, done.value)
        if isinstance(step, httpx.Request):
            try:
                answer = http.send(step)
            except httpx.RequestError as error:
                answer = error
        else:
            time.sleep(step)
            answer = None


def retry_after(answer: httpx.Response) -> float:
    value: str = answer.headers.get("Retry-After", "0")
    try:
        if value.isdecimal():
            return float(value)
        return max(0, (parsedate_to_datetime(value) - datetime.now(timezone.utc)).total_seconds())
    except (TypeError, ValueError):
        return 0


def refusal(answer: httpx.Response) -> ApiError:
    problem = document(answer, "code") or {}
    if problem:
        reason = f"{problem['code']}: {problem.get('detail')}"
    else:
        reason = f"{answer.reason_phrase} from {answer.url}"
    return ApiError(f"{answer.status_code} {reason}", answer.status_code, problem)


def document(answer: httpx.Response, field: str) -> dict[str, Any] | None:
    """The body, if it is a JSON object that has `field`."""
    try:
        body = answer.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) and field in body else None
