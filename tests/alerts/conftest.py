import socket

import pytest

from common import outbound
from tests.alerts.receiver import Receiver


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only host names that resolve. Addresses are parsed by the system, which asks no one."""
    known = {}

    def resolve(host, port):
        if host in known:
            return known[host]() if callable(known[host]) else known[host]
        return [found[4][0] for found in socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)]

    monkeypatch.setattr(outbound, "resolve", resolve)
    return known


@pytest.fixture
def receiver(settings):
    with Receiver() as server:
        settings.OUTBOUND_ALLOW = [f"127.0.0.1:{server.server_port}"]
        yield server
