"""Long work on a run that has ended lets the tenant's drains go on, and loses nothing that they add."""

import threading
import time

import pytest
from django.db import connection
from msgspec.structs import replace

from common.sql import query
from runs.rewrite.events import rewrite_log
from runs.rewrite.optimistic import IS_IN_THE_WAY, rewrite_run
from telemetry.sources.facts import Label
from tests.runs.senders import own, said, total
from tests.stores import events_of

pytestmark = pytest.mark.django_db(transaction=True)
# These touch only the run's row, and also the stored turn that the work has replaced.
LATE_EVENTS = [own("note", 3), said("assistant", "late", 1.5)]


@pytest.fixture
def run(sender, monkeypatch):
    monkeypatch.setattr("runs.rewrite.batches.EVENTS_AT_ONCE", 2)
    sender.post([own("run.started", 0, agent="before"), said("user", "hello", 1), own("run.complete", 2)])
    return sender.run("call")


def relabel(event):
    if event.seq == 1:
        event.facts = replace(event.facts, labels=(Label("agent", "after"),))


def rework_while_posting(sender, run, event):
    """Returns how often the work was done."""
    attempts = []

    def post():
        sender.post(event)
        connection.close()

    def work(revision, run):
        attempts.append(rewrite_log(revision, run, relabel))
        if len(attempts) == 1:
            poster.start()
            while poster.is_alive() and not query(IS_IN_THE_WAY):
                time.sleep(0.005)

    poster = threading.Thread(target=post)
    rewrite_run(sender.tenant, run, work)
    poster.join()
    sender.drain()
    return len(attempts)


def test_another_run_is_drained_in_the_middle_of_the_work(sender, run):
    assert rework_while_posting(sender, run, said("user", "hi", run_id="other")) == 1
    assert (sender.run("call").agent, sender.run("other").event_count) == ("after", 1)


@pytest.mark.parametrize("late", LATE_EVENTS)
def test_an_event_that_reaches_the_run_meanwhile_is_kept_and_the_work_is_done_again(sender, run, late):
    assert rework_while_posting(sender, run, late) == 2

    run = sender.run("call")
    assert (run.agent, run.event_count, len(events_of(run))) == ("after", 4, 4)
    assert [total(sender.tenant, "turns", agent=agent) for agent in ("before", "after")] == [0, 1]
