"""A client for diffgate, the service that says what changed between two tables."""

from diffgate._alone import diff
from diffgate._async_client import AsyncClient
from diffgate._client import Client
from diffgate._errors import ApiError, DiffgateError, GateFailed, JobFailed, RowsTruncated
from diffgate._job import Job
from diffgate._suite import Suite

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "DiffgateError",
    "GateFailed",
    "Job",
    "JobFailed",
    "RowsTruncated",
    "Suite",
    "diff",
]
