import pytest

from privacy.erasure import unstored
from tests.readers import Reader


class Admin(Reader):
    def send(self, method, path, body=None, status=200):
        reply = getattr(self.client, method)(path, body or {}, content_type="application/json")
        assert reply.status_code == status, reply.content
        return reply.json()

    def set(self, status=200, /, **settings):
        return self.send("patch", "/settings", settings, status)

    def delete(self, path, status=200):
        return self.send("delete", path, status=status)


@pytest.fixture
def admin(tenant):
    return Admin(tenant, "admin")


@pytest.fixture(autouse=True)
def workers_drain_while_erasure_waits(sender, monkeypatch):
    monkeypatch.setattr(unstored, "sleep", lambda seconds: sender.drain())


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Large runs take another path, which must give the same result."""
    if request.param == "large":
        for module in ("runs.rewrite.batches", "privacy.expiry.content", "privacy.rescan.rewriting"):
            monkeypatch.setattr(f"{module}.EVENTS_AT_ONCE", 4)
