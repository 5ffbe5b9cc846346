"""Reading and expanding a request body within its limits, in memory only."""

import gzip
import io
import zlib

from asgiref.typing import ASGIReceiveCallable

from telemetry.ingest.replies import Refusal
from telemetry.limits import MAX_BODY_BYTES, MAX_EXPANDED_BYTES, MIB


class SenderLeft(Exception):
    pass


async def read_body(receive: ASGIReceiveCallable, declared_bytes: int) -> bytes:
    chunks, size = [], 0
    while max(size, declared_bytes) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            raise SenderLeft
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if not message.get("more_body") and size <= MAX_BODY_BYTES:
            return b"".join(chunks)
    raise Refusal(413, "too_large", f"The body is over {MAX_BODY_BYTES // MIB} MiB. Send smaller batches.")


def expand(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Refusal(415, "unsupported_encoding", "Content-Encoding must be gzip or deflate, or left out.")
    try:
        expanded = _inflate(body) if encoding == "deflate" else _gunzip(body)
    except (OSError, EOFError, zlib.error):
        raise Refusal(400, "undecodable", f"The body is not valid {encoding}, or is cut short.") from None
    if len(expanded) > MAX_EXPANDED_BYTES:
        message = f"The body expands to over {MAX_EXPANDED_BYTES // MIB} MiB. Send smaller batches."
        raise Refusal(413, "too_large", message)
    return expanded


def _gunzip(body: bytes) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_EXPANDED_BYTES + 1)


def _inflate(body: bytes) -> bytes:
    stream = zlib.decompressobj()
    expanded = stream.decompress(body, MAX_EXPANDED_BYTES + 1)
    if not stream.eof and len(expanded) <= MAX_EXPANDED_BYTES:
        raise EOFError
    return expanded
