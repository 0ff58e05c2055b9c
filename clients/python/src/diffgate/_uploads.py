"""A file as the body of a call."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import httpx

CHUNK_BYTES = 1 << 20


class FileBody(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Each try reads the file anew, and holds one chunk of it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk
