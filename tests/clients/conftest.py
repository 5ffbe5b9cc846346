import os
import uuid
from pathlib import Path

import pytest
from turnlight_client import Turnlight

from tests.clients.support import Receiver, Site, serving


@pytest.fixture
def site(server):
    site = Site(server)
    yield site
    site.api.close()


@pytest.fixture
def receiver():
    with serving(Receiver()) as receiver:
        yield receiver
        receiver.open.set()


@pytest.fixture
def make_client(receiver):
    """Each client has a key of its own, and so its own buffer. None is left posting to a port that has closed."""
    clients = []

    def make(**options):
        clients.append(Turnlight(receiver.url, uuid.uuid4().hex, **options))
        return clients[-1]

    yield make
    receiver.replies.clear()
    receiver.open.set()
    for client in clients:
        client.outbox._beats.clear()
        assert client.flush(30)


@pytest.fixture
def turnlight(make_client):
    return make_client()


@pytest.fixture(scope="session")
def frameworks():
    if "TURNLIGHT_FRAMEWORKS" not in os.environ:
        pytest.fail("Run these tests with clients/check, which installs the frameworks", pytrace=False)
    return Path(os.environ["TURNLIGHT_FRAMEWORKS"])
