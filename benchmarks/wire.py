"""HTTP and websockets on bare loopback connections, since the load shares its cores with what it measures."""

import asyncio
import base64
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, closing

HOST = "127.0.0.1"
PATIENCE_SECONDS = 600
RETRY_SECONDS = 0.2
END_OF_HEAD = b"\r\n\r\n"
CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
TEXT, CLOSE, PING = 1, 8, 9
LONG_LENGTH_BYTES = {126: 2, 127: 8}


def head(method: str, path: str, headers: Mapping[str, object]) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", f"Host: {HOST}", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join(lines).encode() + END_OF_HEAD


def request(body: bytes, headers: Mapping[str, str]) -> bytes:
    """A whole post of own events, or else of OTLP spans."""
    is_json = body[:1] in b"[{"
    path, kind = ("/internal/telemetry", "json") if is_json else ("/v1/traces", "x-protobuf")
    return head("POST", path, {**headers, "Content-Type": f"application/{kind}", "Content-Length": len(body)}) + body


async def post_all(port: int, requests: Iterable[bytes], senders: int, per_second: float | None = None) -> int:
    """Post each until it is acknowledged, and return how many times a sender was told to wait."""
    numbered, began = enumerate(requests), time.monotonic()

    async def send() -> int:
        refusals = 0
        reader, writer = await asyncio.open_connection(HOST, port)
        with closing(writer):
            for number, whole in numbered:
                if per_second:
                    await asyncio.sleep(began + number / per_second - time.monotonic())
                refusals += await post(reader, writer, whole)
        return refusals

    return sum(await asyncio.gather(*(send() for _ in range(senders))))


async def post(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, whole: bytes) -> int:
    refusals = 0
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            writer.write(whole)
            reply = await reader.readuntil(END_OF_HEAD)
            length = CONTENT_LENGTH.search(reply)
            status, text = int(reply[9:12]), await reader.readexactly(int(length[1]) if length else 0)
            if status < 300:
                return refusals
            if status not in (429, 503):
                raise RuntimeError(f"A post was answered with {status}: {text[:300]!r}")
            refusals += 1
            await asyncio.sleep(RETRY_SECONDS)


@asynccontextmanager
async def socket(
    port: int, path: str, headers: Mapping[str, str], on_frame: Callable[[bytes], None]
) -> AsyncIterator[None]:
    """An open websocket. It is an error for the server to close it."""
    reader, writer = await asyncio.open_connection(HOST, port, limit=2**20)
    with closing(writer):
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": 13}
        nonce = base64.b64encode(os.urandom(16)).decode()
        writer.write(head("GET", path, {**headers, **upgrade, "Sec-WebSocket-Key": nonce}))
        if (reply := await reader.readuntil(END_OF_HEAD))[9:12] != b"101":
            raise RuntimeError(f"{path} was answered with {reply[:40]!r}")
        listening = asyncio.create_task(_listen(reader, writer, on_frame))
        try:
            yield
            if listening.done():
                listening.result()
        finally:
            listening.cancel()


async def _listen(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, deliver: Callable[[bytes], None]) -> None:
    while True:
        first, length = await reader.readexactly(2)
        if length in LONG_LENGTH_BYTES:
            length = int.from_bytes(await reader.readexactly(LONG_LENGTH_BYTES[length]))
        kind, payload = first & 0x0F, await reader.readexactly(length)
        if kind == TEXT:
            deliver(payload)
        elif kind == PING:
            # A pong, masked with zeros.
            writer.write(bytes([0x8A, 0x80 | length, 0, 0, 0, 0]) + payload)
        elif kind == CLOSE:
            raise RuntimeError("The server closed a websocket.")
