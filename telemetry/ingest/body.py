"""Reading and expanding a request body within its limits, in memory only."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from asgiref.typing import ASGIReceiveCallable

from common.units import MIB
from telemetry.limits import MAX_BODY_BYTES, MAX_BYTES_IN_FLIGHT
from telemetry.sources.replies import Refusal

# A sender that vanishes in the middle of a body would otherwise keep its part of the memory budget for ever.
STALLED_SECONDS = 30
NO_TIMEOUT = nullcontext()


class ClientDisconnected(Exception):
    pass


class MemoryBudget:
    """The memory that one tenant's posts may take in this process until they are answered."""

    def __init__(self) -> None:
        self.held_bytes = 0
        self.large_body = asyncio.Lock()

    @contextmanager
    def buffer(self) -> Iterator[io.BytesIO]:
        body = io.BytesIO()
        try:
            yield body
        finally:
            self.held_bytes -= body.tell()

    async def read(self, receive: ASGIReceiveCallable, declared_bytes: int, into: io.BytesIO) -> bytes:
        while max(into.tell(), declared_bytes) <= MAX_BODY_BYTES:
            try:
                async with asyncio.timeout(STALLED_SECONDS) if into.tell() else NO_TIMEOUT:
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, "stalled", "The rest of the body did not arrive.") from None
            if message["type"] != "http.request":
                raise ClientDisconnected
            self.held_bytes += into.write(message.get("body", b""))
            if self.held_bytes > MAX_BYTES_IN_FLIGHT:
                raise Refusal(503, "busy", "This tenant is sending too many large posts at once. Retry shortly.")
            if not message.get("more_body") and into.tell() <= MAX_BODY_BYTES:
                return into.getvalue()
        raise Refusal(413, "too_large", f"The body is over {MAX_BODY_BYTES // MIB} MiB. Send smaller batches.")


def expand(body: bytes, encoding: str, most_bytes: int) -> bytes | None:
    """Returns the decompressed body, or None if it is larger than `most_bytes`."""
    if len(body) > most_bytes:
        return None
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Refusal(415, "unsupported_encoding", "Content-Encoding must be gzip or deflate, or left out.")
    try:
        expanded = _inflate(body, most_bytes) if encoding == "deflate" else _gunzip(body, most_bytes)
    except (OSError, EOFError, zlib.error):
        raise Refusal(400, "undecodable", f"The body is not valid {encoding}, or is cut short.") from None
    return expanded if len(expanded) <= most_bytes else None


def _gunzip(body: bytes, most_bytes: int) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most_bytes + 1)


def _inflate(body: bytes, most_bytes: int) -> bytes:
    stream = zlib.decompressobj()
    expanded = stream.decompress(body, most_bytes + 1)
    if not stream.eof and len(expanded) <= most_bytes:
        raise EOFError
    return expanded
