"""Posting one batch until the server has taken or refused it."""

import gzip
import logging
import random
from collections.abc import Callable
from typing import NamedTuple

from .encoding import SPANS, Parcel
from .endpoint import NETWORK_ERRORS, Connection, Endpoint, Reply

log = logging.getLogger("turnlight")

FIRST_BACKOFF_SECONDS = 0.1
# Under three heartbeats, so that a live call is heard from soon after the server is back.
MAX_BACKOFF_SECONDS = 10
GZIP_FROM_BYTES = 4096
# The batch is at fault. Any other failure, a wrong key included, can be mended at the far end, so the batch is kept.
REFUSALS = frozenset({400, 403, 413, 415, 422})


class Route(NamedTuple):
    path: str
    content_type: str
    separator: bytes


EVENT_ROUTE = Route("/internal/telemetry", "application/x-ndjson", b"\n")
# Protobuf messages laid end to end read as one.
SPAN_ROUTE = Route("/v1/traces", "application/x-protobuf", b"")


class Delivery:
    def __init__(self, endpoint: Endpoint, pause: Callable[[float], object]) -> None:
        self._connection = Connection(endpoint)
        self._pause = pause
        self._last_warning = ""

    def send(self, batch: list[Parcel]) -> list[Parcel]:
        """Returns what the server refused."""
        refused = self._send(EVENT_ROUTE, [parcel for parcel in batch if parcel.type != SPANS])
        return refused + self._send(SPAN_ROUTE, [parcel for parcel in batch if parcel.type == SPANS])

    def _send(self, route: Route, batch: list[Parcel]) -> list[Parcel]:
        if not batch:
            return []
        reply = self._post_until_answered(route, route.separator.join(parcel.body for parcel in batch))
        if reply.status == 413 and len(batch) > 1:
            half = len(batch) // 2
            return self._send(route, batch[:half]) + self._send(route, batch[half:])
        if not reply.ok:
            self._warn(f"Turnlight refused events ({reply.reason})")
            return batch
        rejected = reply.body.get("rejected", [])
        if rejected:
            self._warn(f"Turnlight refused events ({rejected[0]['reason']})")
        else:
            self._last_warning = ""
        return [batch[entry["index"]] for entry in rejected]

    def _post_until_answered(self, route: Route, body: bytes) -> Reply:
        headers = {"Content-Type": route.content_type}
        if len(body) >= GZIP_FROM_BYTES:
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        backoff = FIRST_BACKOFF_SECONDS
        while True:
            try:
                reply = self._connection.request("POST", route.path, body, headers)
            except NETWORK_ERRORS as error:
                problem, retry_after = type(error).__name__, 0.0
            else:
                if reply.ok or reply.status in REFUSALS:
                    return reply
                problem, retry_after = reply.reason, reply.retry_after
            # One failure is routine: servers close idle connections.
            if backoff > FIRST_BACKOFF_SECONDS:
                self._warn(f"Turnlight is not taking events ({problem}); keeping them to try again")
            self._pause(min(max(retry_after, backoff * random.uniform(0.5, 1)), MAX_BACKOFF_SECONDS))
            backoff = min(backoff * 2, MAX_BACKOFF_SECONDS)

    def _warn(self, message: str) -> None:
        if message != self._last_warning:
            log.warning(message)
        self._last_warning = message
