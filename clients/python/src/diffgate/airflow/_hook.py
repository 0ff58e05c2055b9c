"""From an Airflow connection to a client."""

from typing import Any

import httpx

from diffgate._api import checked_url
from diffgate._async_client import AsyncClient
from diffgate._client import Client
from diffgate.airflow._versions import BaseHook, Connection, aget_connection


class DiffgateHook(BaseHook):
    """The connection's host is the server's URL, and its password is the token."""

    conn_name_attr = "conn_id"
    default_conn_name = "diffgate_default"
    conn_type = "diffgate"
    hook_name = "diffgate"

    def __init__(self, conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.conn_id = conn_id

    def get_conn(self) -> Client:
        return Client(*access(self.get_connection(self.conn_id)))

    async def aget_conn(self) -> AsyncClient:
        return AsyncClient(*access(await aget_connection(self, self.conn_id)))

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {
            "hidden_fields": ["login", "schema", "port", "extra"],
            "relabeling": {"host": "URL", "password": "Token"},
        }


def access(connection: Connection) -> tuple[str, str | None]:
    """The URL and the token. No scheme is guessed, lest a token travel in the clear."""
    url = connection.host or ""
    if "://" not in url:
        if connection.schema in ("http", "https"):
            url = f"{connection.schema}://{url}"
        elif connection.conn_type in ("http", "https"):
            # A connection given as a URI has its path in `schema`.
            url = f"{connection.conn_type}://{url}/{connection.schema or ''}"
    try:
        url = checked_url(url)
    except ValueError as error:
        raise ValueError(f"The host of connection {connection.conn_id}: {error}") from None
    if connection.port:
        url = str(httpx.URL(url).copy_with(port=connection.port))
    return url, connection.password
