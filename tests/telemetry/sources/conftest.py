import pytest

from runs.queries.events import PageQuery, event_page, measures_of, span_page
from runs.queries.filters import RunQuery
from runs.queries.listing import list_runs
from runs.queries.summaries import get_run, summary_of
from runs.queries.turns import TurnQuery, turn_page
from tenants.access import Access
from tenants.models import Role
from tests.senders import bodies_of, run_id_of


class Seen:
    """A run as a member reads it."""

    def __init__(self, tenant, run_id):
        access = Access(tenant, Role.MEMBER)
        run = get_run(access, run_id)
        self.run = summary_of(access, run)
        self.turns = turn_page(access, run, TurnQuery())["turns"]
        self.spans = span_page(access, run, PageQuery())["spans"]
        self.events = event_page(access, run, PageQuery())["events"]
        self.measures, self.gauges = measures_of(run).values()

    def column(self, name):
        return [turn[name] for turn in self.turns]

    def figures(self, *names):
        return tuple(self.run[name] for name in names)

    @property
    def transcript(self):
        return [(turn["user"], turn["agent"]) for turn in self.turns]


@pytest.fixture
def seen(tenant):
    return lambda run_id, owner=tenant: Seen(owner, run_id)


@pytest.fixture
def replay(sender, seen):
    """Posts a capture a request at a time."""

    def post(folder):
        for format, body in bodies_of(folder):
            sender.post(body, format)
        return seen(run_id_of(folder))

    return post


@pytest.fixture
def listed(tenant):
    return lambda: list_runs(Access(tenant, Role.MEMBER), RunQuery())["runs"]
