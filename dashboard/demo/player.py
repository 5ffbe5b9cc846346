"""Posts simulated calls to a server, as any agent would."""

import heapq
import itertools
import time
from collections.abc import Iterable, Iterator

import httpx
import msgspec

from dashboard.demo import spans, traffic
from dashboard.demo.calls import Call
from dashboard.demo.spans import Exported
from dashboard.demo.traffic import Message

CALLS_PER_POST = 50
TICK_SECONDS = 0.1
# A post is retried for this long, which is enough for a server to restart.
RETRY_SECONDS = 15


class Refused(Exception):
    pass


class Player:
    def __init__(self, client: httpx.Client) -> None:
        self.client = client

    def post_history(self, calls: list[Call]) -> None:
        for first in range(0, len(calls), CALLS_PER_POST):
            self.post(message for call in calls[first : first + CALLS_PER_POST] for message in traffic.messages(call))

    def play(self, calls: Iterator[Call], until: float) -> None:
        """Calls still under way at the end are cancelled, so that none is later marked as lost."""
        queue: list[tuple[float, int, Message]] = []
        order = itertools.count()
        begun: list[Call] = []
        coming = next(calls)
        now = time.time()
        try:
            while (now := time.time()) < until:
                while coming.start <= now:
                    for message in traffic.messages(coming, heartbeats=True):
                        heapq.heappush(queue, (message[0], next(order), message))
                    begun.append(coming)
                    coming = next(calls)
                due = []
                while queue and queue[0][0] <= now:
                    due.append(heapq.heappop(queue)[2])
                self.post(due)
                begun = [call for call in begun if call.end > now]
                time.sleep(TICK_SECONDS)
        except KeyboardInterrupt:
            pass
        self.post((now, {"run_id": call.id, "type": "run.cancelled", "ts": now}) for call in begun)

    def post(self, messages: Iterable[Message]) -> None:
        items = [item for _, item in messages]
        if events := [item for item in items if not isinstance(item, Exported)]:
            self._send("/internal/telemetry", "application/json", msgspec.json.encode(events))
        if exported := [item for item in items if isinstance(item, Exported)]:
            self._send("/v1/traces", "application/x-protobuf", spans.request_of(exported))

    def _send(self, path: str, content_type: str, body: bytes) -> None:
        give_up_at = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                reply = self.client.post(path, content=body, headers={"Content-Type": content_type})
            except httpx.TransportError:
                problem = f"No server answers at {self.client.base_url}. Start it, or give its address with --url."
            else:
                if reply.is_success:
                    return
                problem = f"The server at {self.client.base_url} answered {reply.status_code}: {reply.text[:200]}"
                if reply.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    raise Refused(problem)
            if time.monotonic() > give_up_at:
                raise Refused(problem)
            time.sleep(1)
