"""Posting one batch until the server has taken or refused it."""

import gzip
import logging
import random
from collections.abc import Callable

from .encoding import Event
from .endpoint import NETWORK_ERRORS, Connection, Endpoint, Reply

log = logging.getLogger("turnlight")

FIRST_BACKOFF_SECONDS = 0.1
# Under three heartbeats, so that a live call is heard from soon after the server is back.
MAX_BACKOFF_SECONDS = 10
GZIP_FROM_BYTES = 4096
# The batch is at fault. Any other failure, a wrong key included, can be mended at the far end, so the batch is kept.
REFUSALS = frozenset({400, 403, 413, 415, 422})


class Delivery:
    def __init__(self, endpoint: Endpoint, pause: Callable[[float], object]) -> None:
        self._connection = Connection(endpoint)
        self._pause = pause
        self._last_warning = ""

    def send(self, batch: list[Event]) -> list[Event]:
        """Returns the events that the server refused."""
        reply = self._post_until_answered("\n".join(event.line for event in batch).encode())
        if reply.status == 413 and len(batch) > 1:
            half = len(batch) // 2
            return self.send(batch[:half]) + self.send(batch[half:])
        if not reply.ok:
            self._warn(f"Turnlight refused events ({reply.reason})")
            return batch
        rejected = reply.body.get("rejected", [])
        if rejected:
            self._warn(f"Turnlight refused events ({rejected[0]['reason']})")
        else:
            self._last_warning = ""
        return [batch[entry["index"]] for entry in rejected]

    def _post_until_answered(self, body: bytes) -> Reply:
        headers = {"Content-Type": "application/x-ndjson"}
        if len(body) >= GZIP_FROM_BYTES:
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        backoff = FIRST_BACKOFF_SECONDS
        while True:
            try:
                reply = self._connection.request("POST", "/internal/telemetry", body, headers)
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
