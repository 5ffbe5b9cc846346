"""The real web application on a port, in this process, so that a test can drain and revoke at moments of its choice."""

import json
import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from django.db import connection
from websockets.sync.client import connect

from runs.streams import hub, server_sent
from tenants.models import Key
from tests.server import eventually

PATIENCE_SECONDS = 30


@pytest.fixture(scope="session")
def address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config("config.asgi:application", lifespan="off", log_config=None))
        thread = threading.Thread(target=web.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: web.started)
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        web.should_exit = web.force_exit = True
        thread.join(PATIENCE_SECONDS)


class Watcher:
    def __init__(self, address, tenant, stack):
        self.address, self.tenant, self.stack = address, tenant, stack
        self.http = stack.enter_context(httpx.Client(timeout=PATIENCE_SECONDS))

    def headers(self, scope="read"):
        return {"Authorization": f"Bearer {Key.issue(self.tenant, scope)}"}

    def socket(self, path, headers=None, **options):
        url = f"ws://{self.address}/ws/{self.tenant.slug}/{path}"
        headers = self.headers() if headers is None else headers
        return Frames(self.stack.enter_context(connect(url, additional_headers=headers, proxy=None, **options)))

    def stream(self, path, headers=None):
        """The blocks of a server-sent stream."""
        reply = self.stack.enter_context(
            self.http.stream("GET", f"http://{self.address}/runs/{path}", headers=headers or self.headers())
        )
        assert reply.headers["Content-Type"] == "text/event-stream"
        return (line for line in reply.iter_lines() if line)


class Frames:
    def __init__(self, websocket):
        self.websocket = websocket

    def next(self):
        return json.loads(self.websocket.recv(PATIENCE_SECONDS))

    def first(self, name):
        return next(frame[name] for frame in iter(self.next, None) if frame.get(name))

    def events(self, count):
        found = []
        while len(found) < count:
            found += self.first("events")
        return found


@pytest.fixture
def watcher(transactional_db, address, tenant, monkeypatch):
    monkeypatch.setattr(hub, "RECHECK_SECONDS", 0.1)
    monkeypatch.setattr(hub, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(server_sent, "HEARTBEAT_SECONDS", 0.1)
    with ExitStack() as stack:
        yield Watcher(address, tenant, stack)
    eventually(lambda: not hub._hubs)
    connection.close()
