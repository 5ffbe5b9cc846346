"""Reading a tenant's data as its users do, and calls for them to read."""

import re
import time
from urllib.parse import quote

import django.test

from tenants.models import Key


class Client(django.test.Client):
    """Routes see `%2F` and `%25` still encoded, as they do behind the real server."""

    def _get_path(self, parsed):
        return super()._get_path(parsed._replace(path=re.sub("%(2[Ff5])", r"%25\1", parsed.path)))


class Reader:
    def __init__(self, tenant, scope):
        self.key = Key.issue(tenant, scope)
        self.client = Client(headers={"Authorization": f"Bearer {self.key}"})

    def get(self, path, status=200, /, **params):
        reply = self.client.get(path, params)
        assert reply.status_code == status, reply.content
        return reply.json()

    def run(self, run_id, part="", status=200, /, **params):
        return self.get(f"/runs/{quote(run_id, safe='')}{part}", status, **params)

    def ids(self, **params):
        return [run["run_id"] for run in self.get("/runs", **params)["runs"]]

    def pages(self, path, name, **params):
        page = self.get(path, **params)
        found = [page[name]]
        while page["next"]:
            page = self.get(page["next"])
            found.append(page[name])
        return found


def turn(user="Hello", agent="Hi there", wait=800, stt=100, llm=300, tts=150, tool=None, model=None):
    """The events of one turn. With no `agent`, it gets no reply."""
    events = [{"type": "message", "role": "user", "text": user}, {"type": "metrics.stt", "stt_latency": stt}]
    if agent is None:
        return events
    events.append(
        {"type": "metrics.llm", "llm_ttft": llm, "prompt_tokens": 100, "completion_tokens": 10, "model": model}
    )
    if tool:
        events.append({"type": "tool", "name": tool[0], "duration_ms": tool[1], "arguments": {"about": user}})
    return [
        *events,
        {"type": "metrics.tts", "ttfb": tts},
        {"type": "metrics.turn", "wait_ms": wait},
        {"type": "message", "role": "assistant", "text": agent},
    ]


def call(run_id, *turns, at=None, end="run.complete", gap=2, **labels):
    events = [{"type": "run.started", "agent": "desk", **labels}, *(event for each in turns for event in each)]
    events += [{"type": end}] if end else []
    at = time.time() - 600 if at is None else at
    return [{"run_id": run_id, "ts": at + n * gap, **event} for n, event in enumerate(events)]
