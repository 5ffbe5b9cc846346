"""Senders that retry with ids as real ones do, and the comparison of what they were promised with what is stored."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from tests.server import PATIENCE_SECONDS, eventually

SENDERS, MOST_POSTS, SECONDS_BETWEEN_POSTS = 4, 20_000, 0.1
SHARED_RUN = "shared"
COMPARE_WITH_REBUILD = """
from runs.rewrite.rebuild import rebuild
from runs.rollups.merge import merge_deltas
from tenants.models import Tenant
from tests.runs.senders import figures_of

tenant = Tenant.objects.get(slug={slug!r})
while merge_deltas(tenant.pk):
    pass
before = figures_of(tenant)
list(rebuild(tenant))
print(bool(before[1]) and figures_of(tenant) == before)
"""


class Team:
    """One tenant's view of a server."""

    def __init__(self, url, tenant):
        self.tenant = tenant
        self.client = httpx.Client(base_url=url, timeout=PATIENCE_SECONDS)

    def post(self, body, path="/internal/telemetry", timeout=PATIENCE_SECONDS, **headers):
        content = json.dumps(body) if isinstance(body, dict | list) else body
        return self.client.post(path, content=content, headers=self.tenant.headers("ingest") | headers, timeout=timeout)

    def get(self, path):
        """None while there is nothing to read, or nobody to ask."""
        try:
            reply = self.client.get(path, headers=self.tenant.headers("admin"))
        except httpx.TransportError:
            return None
        return reply.json() if reply.status_code == 200 else None

    def status(self, run_id):
        return self.get(f"/runs/{run_id}/status") or {}

    def events(self, run_id):
        page = {"next": f"/runs/{run_id}"}
        events = []
        while path := page["next"]:
            page = eventually(lambda path=path: self.get(path))
            events += page["events"]
        return events

    def await_events(self, run_id, number):
        eventually(lambda: self.status(run_id).get("event_count", 0) >= number, PATIENCE_SECONDS)


def _own_events(sender, post):
    ids = [f"{sender}-x{post}-{part}" for part in "abcd"]
    events = [
        {"run_id": sender, "type": "message", "role": "user", "text": "Is my order on its way?"},
        {"run_id": sender, "type": "metrics.turn", "wait_ms": 300 + post % 900},
        {"run_id": sender, "type": "message", "role": "assistant", "text": "It left this morning."},
        {"run_id": SHARED_RUN, "type": "tool", "name": "track", "duration_ms": 20 + post % 70},
    ]
    events = [event | {"id": id, "name": id} for id, event in zip(ids, events, strict=True)]
    return "/internal/telemetry", events, [(event["run_id"], event["name"]) for event in events]


def _spans(sender, post):
    now = time.time_ns()
    attributes = [
        {"key": "session.id", "value": {"stringValue": sender}},
        {"key": "gen_ai.usage.input_tokens", "value": {"intValue": 1 + post % 50}},
    ]
    common = {"traceId": "ab" * 16, "parentSpanId": "ff" * 8, "startTimeUnixNano": now, "endTimeUnixNano": now + 1000}
    spans = [
        common | {"name": f"{sender}-x{post}-{part}", "spanId": f"{post:015x}{part}", "attributes": attributes}
        for part in "abcd"
    ]
    return "/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, [(sender, s["name"]) for s in spans]


class Load:
    """About 150 events a second while it is entered. With several addresses, each sender's posts alternate."""

    def __init__(self, tenant, *urls):
        self.teams = [Team(url, tenant) for url in urls]
        self.team = self.teams[0]
        # For each sender, the (run, name) of every event for which it got a 2xx, in order.
        self.acknowledged = {f"sender{number}": [] for number in range(SENDERS)}
        self.replies = Counter()
        self._stopping, self._abandoned = threading.Event(), threading.Event()
        self._threads = ThreadPoolExecutor(SENDERS)

    def __enter__(self):
        self._senders = [self._threads.submit(self._send, sender) for sender in self.acknowledged]
        self.await_progress()
        return self

    def __exit__(self, failure, *_):
        self._stopping.set()
        if failure:
            self._abandoned.set()
        self._threads.shutdown()
        for sender in self._senders if not failure else ():
            sender.result()

    def _send(self, sender):
        make = _spans if sender == "sender0" else _own_events
        for post in range(MOST_POSTS):
            path, body, names = make(sender, post)
            self._deliver(path, body, post)
            self.acknowledged[sender] += names
            if self._stopping.wait(SECONDS_BETWEEN_POSTS):
                return

    def _deliver(self, path, body, post):
        deadline = time.monotonic() + PATIENCE_SECONDS
        for attempt in count(post):
            team = self.teams[attempt % len(self.teams)]
            try:
                reply = team.post(body, path, timeout=10, **{"Content-Type": "application/json"})
            except httpx.TransportError:
                self.replies["no answer"] += 1
            else:
                self.replies[reply.status_code] += 1
                if reply.is_success:
                    return
                assert (reply.status_code, "retry-after" in reply.headers) == (503, True), reply.text
            assert time.monotonic() < deadline
            assert not self._abandoned.wait(0.25)

    def await_progress(self):
        """Until every sender has had a new post acknowledged, and that post can be read."""
        for sender, before in [(sender, len(names)) for sender, names in self.acknowledged.items()]:
            names = self.acknowledged[sender]
            eventually(lambda names=names, before=before: self._failed() or len(names) > before, PATIENCE_SECONDS)
            self.team.await_events(sender, sum(run == sender for run, _ in names))

    def _failed(self):
        return any(sender.result() for sender in self._senders if sender.done())

    def assert_all_stored_once_and_in_order(self, server):
        runs = [*self.acknowledged, SHARED_RUN]
        self._deliver("/internal/telemetry", [{"run_id": run, "id": "end", "type": "run.complete"} for run in runs], 0)
        eventually(lambda: self.team.status(SHARED_RUN).get("status") == "success", PATIENCE_SECONDS)
        for run in runs:
            *events, end = self.team.events(run)
            assert [event["seq"] for event in [*events, end]] == list(range(1, len(events) + 2))
            for sender, promised in self.acknowledged.items():
                stored = [event["name"] for event in events if event["name"].startswith(sender)]
                assert stored == [name for its_run, name in promised if its_run == run]
        waits = sum(len(names) // 4 for sender, names in self.acknowledged.items() if sender != "sender0")
        eventually(lambda: self._counted("wait") == self._counted("tool") == waits)
        assert server.python(COMPARE_WITH_REBUILD.format(slug=self.team.tenant.slug)) == "True"
        print(f"{sum(map(len, self.acknowledged.values()))} events stored once. Replies: {dict(self.replies)}")

    def _counted(self, metric):
        return sum(series["count"] for series in (self.team.get(f"/stats?metric={metric}") or {}).get("series", []))
