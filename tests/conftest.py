"""Fixtures that take events through the real inbox and drain, inside the test's own process."""

import json
import time

import pytest

from runs.rollups.merge import merge_all
from runs.scheduling.drain import drain
from runs.store.names import find_run
from telemetry.inbox.posts import PostRow
from telemetry.models import Post
from tenants.models import Tenant
from tests.readers import Reader
from tests.statements import statement_count


class Sender:
    def __init__(self, tenant):
        self.tenant = tenant

    def queue(self, body, format="events", arrived_at=None):
        """Put a post in the inbox: an event, a list of them, or the bytes of a body in that format."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        Post.objects.create(**PostRow.of(self.tenant.pk, arrived_at or time.time(), format, body)._asdict())

    def drain(self):
        while drain(self.tenant.pk):
            continue
        merge_all()

    def post(self, body, format="events", arrived_at=None):
        self.queue(body, format, arrived_at)
        self.drain()

    def run(self, run_id):
        return find_run(self.tenant, run_id)


@pytest.fixture
def tenant(db):
    return Tenant.objects.create(slug="acme", name="Acme")


@pytest.fixture
def sender(tenant):
    return Sender(tenant)


@pytest.fixture
def other_sender(db):
    return Sender(Tenant.objects.create(slug="other", name="Other"))


@pytest.fixture
def member(tenant):
    return Reader(tenant, "read")


@pytest.fixture
def viewer(tenant):
    return Reader(tenant, "metrics")


@pytest.fixture
def django_assert_num_queries():
    """Replaces pytest-django's fixture, which cannot see the statements that `common.sql` runs."""
    return lambda count: statement_count(count, count)


@pytest.fixture
def django_assert_max_num_queries():
    return lambda most: statement_count(0, most)
