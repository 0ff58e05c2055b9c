"""What Airflow has moved or added since 2.10."""

from typing import TYPE_CHECKING, Any

import airflow
from packaging.version import Version

VERSION = Version(airflow.__version__).release

if TYPE_CHECKING or VERSION >= (3,):
    from airflow.sdk import BaseOperator, BaseOperatorLink, Connection, Context
    from airflow.sdk.execution_time.xcom import XCom
else:
    from airflow.models import BaseOperator, Connection, XCom
    from airflow.models.baseoperatorlink import BaseOperatorLink
    from airflow.utils.context import Context

if TYPE_CHECKING or VERSION >= (3, 1):
    from airflow.sdk import BaseHook
else:
    from airflow.hooks.base import BaseHook

if TYPE_CHECKING or VERSION >= (3, 2):
    from airflow.sdk import exceptions
else:
    from airflow import exceptions

__all__ = ["BaseHook", "BaseOperator", "BaseOperatorLink", "Connection", "Context", "XCom"]

# A trigger has failed or timed out.
DEFERRAL_ERRORS = (
    exceptions.TaskDeferralError,
    getattr(exceptions, "TaskDeferralTimeout", exceptions.TaskDeferralError),
)


def key_of_a_try(ti: Any) -> str | None:
    """A retry and a clear each give the task instance a new id. Airflow 2 has no such id."""
    return f"airflow-{ti.id}-{ti.try_number}" if VERSION >= (3,) else None


async def aget_connection(hook: BaseHook, conn_id: str) -> Any:
    if VERSION >= (3, 1):
        return await hook.aget_connection(conn_id)
    from asgiref.sync import sync_to_async

    return await sync_to_async(hook.get_connection)(conn_id)
