"""Long work on a run that has ended lets the tenant's drains go on, and loses nothing that they add."""

import threading
import time

import pytest
from django.db import connection
from msgspec.structs import replace

from common.sql import query
from runs.rewrite.deleting import delete_runs
from runs.rewrite.events import rewrite_log
from runs.rewrite.optimistic import IS_IN_THE_WAY, rewrite_runs
from runs.rewrite.rebuild import rebuild
from runs.store.revision import revise
from telemetry.sources.facts import Label
from tests.runs.senders import own, said, total
from tests.stores import events_of, tables_about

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


def rewrite_while_posting(sender, run, event):
    """Returns how often the work was done."""
    attempts = []

    def post():
        sender.post(event)
        connection.close()

    def work(revision, runs):
        attempts.append(rewrite_log(revision, *runs, relabel))
        if len(attempts) == 1:
            poster.start()
            while poster.is_alive() and not query(IS_IN_THE_WAY):
                time.sleep(0.005)

    poster = threading.Thread(target=post)
    rewrite_runs(sender.tenant, [run], work)
    poster.join()
    sender.drain()
    return len(attempts)


def test_another_run_is_drained_in_the_middle_of_the_work(sender, run):
    assert rewrite_while_posting(sender, run, said("user", "hi", run_id="other")) == 1
    assert (sender.run("call").agent, sender.run("other").event_count) == ("after", 1)


@pytest.mark.parametrize("late", LATE_EVENTS)
def test_an_event_that_reaches_the_run_meanwhile_is_kept_and_the_work_is_done_again(sender, run, late):
    assert rewrite_while_posting(sender, run, late) == 2

    run = sender.run("call")
    assert (run.agent, run.event_count, len(events_of(run))) == ("after", 4, 4)
    assert [total(sender.tenant, "turns", agent=agent) for agent in ("before", "after")] == [0, 1]


def test_an_error_beside_the_drains_is_logged_and_the_work_is_done_again(sender, run, caplog):
    errors = [KeyError()]

    def work(revision, runs):
        if errors:
            raise errors.pop()
        return rewrite_log(revision, *runs, relabel)

    assert rewrite_runs(sender.tenant, [run], work)
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]


def test_work_that_has_locked_rows_never_waits_for_the_log(sender, run):
    """The holder of the log wants the same rows, so waiting would deadlock."""
    has_log, attempts = threading.Event(), []

    def hold_log_and_touch_turns():
        with revise(sender.tenant):
            has_log.set()
            time.sleep(0.2)
            attempts.append(query("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")[0][0])
            run.turns.update(ts=0)
        connection.close()

    def work(revision, runs):
        rewrite_log(revision, *runs, relabel)
        if not has_log.is_set():
            holder.start()
            has_log.wait()

    holder = threading.Thread(target=hold_log_and_touch_turns)
    rewrite_runs(sender.tenant, [run], work)
    holder.join()

    assert (attempts, sender.run("call").agent) == ([0], "after")


def test_a_large_run_that_grows_while_it_is_deleted_leaves_all_its_measurements(sender, run):
    def post():
        sender.post(own("metrics.tts", 3, ttfb=7000))
        connection.close()

    def work(revision, runs):
        deleted = delete_runs(revision, runs)
        if poster.ident is None:
            poster.start()
            while poster.is_alive() and not query(IS_IN_THE_WAY):
                time.sleep(0.005)
        return deleted

    poster = threading.Thread(target=post)
    assert rewrite_runs(sender.tenant, [run], work) == 1
    poster.join()
    list(rebuild(sender.tenant))

    assert (tables_about(run), total(sender.tenant, "tts_ttfb"), total(sender.tenant, "turns")) == (set(), 7000, 1)
