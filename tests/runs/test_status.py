import time

from common.models import JobHealth
from runs.models import Run
from runs.rewrite.lost_runs import mark_lost
from runs.tasks import mark_lost_runs
from tests.runs.senders import column, own, said, span, total
from tests.stores import events_of

NAMED = {"session.id": "call"}


def sweep(after_seconds, up_for=10_000):
    now = time.time() + after_seconds
    mark_lost(up_since=now - up_for, now=now)


def test_a_silent_run_is_lost_and_a_later_event_revives_it(sender):
    sender.post(said("user", "hello?"))
    sweep(290)
    assert sender.run("call").status == "running"

    sweep(310)
    sender.drain()
    assert (sender.run("call").status, sender.run("call").unanswered_count) == ("lost", 1)
    assert total(sender.tenant, "runs_lost") == 1

    sender.post(said("assistant", "sorry"))
    assert (sender.run("call").status, sender.run("call").unanswered_count) == ("running", 0)
    assert total(sender.tenant, "runs_lost") == total(sender.tenant, "unanswered") == 0


def test_silence_counts_only_while_the_server_is_up_and_the_inbox_is_drained(sender):
    sender.post(own("run.started"))
    sweep(310, up_for=20)
    sender.queue(own("run.started", run_id="another"))
    sweep(310)
    assert sender.run("call").status == "running"

    sender.drain()
    sweep(310)
    assert sender.run("call").status == "lost"


def test_a_run_that_beats_is_lost_after_three_missed_beats(sender):
    sender.post([own("run.started"), own("heartbeat", interval=10)])
    sweep(29)
    assert sender.run("call").status == "running"

    sweep(35)
    assert sender.run("call").status == "lost"

    sender.post(own("heartbeat", interval=10))
    assert sender.run("call").status == "running"


def test_events_after_the_end_are_kept_and_do_not_reopen_the_run(sender):
    sender.post([own("run.started", 0), own("run.complete", 4)])
    sender.post([own("score", 60, name="resolved", value=True), own("heartbeat", 61)])

    run = sender.run("call")
    assert (run.status, run.event_count, run.duration_ms, run.scores) == ("success", 3, 4000, {"resolved": 1})


def test_a_new_trace_reopens_an_ended_run_until_its_own_root_arrives(sender):
    sender.post(span(1, attributes=NAMED))
    sender.post(span(2, 1))
    assert sender.run("call").status == "success"

    sender.post(span(2, 1, trace=2, start=5, attributes=NAMED))
    assert (sender.run("call").status, sender.run("call").ended_at) == ("running", None)

    sender.post(span(1, trace=2, start=5, seconds=2))
    assert (sender.run("call").status, sender.run("call").duration_ms) == ("success", 7000)


def test_an_absurd_clock_places_the_event_at_its_arrival(sender):
    sender.post([said("user", "a", ts=0), said("assistant", "b", ts="9999-01-01T00:00:00Z")], arrived_at=1.79e9)

    assert [event.ts for event in events_of(sender.run("call"))] == [1.79e9, 1.79e9]
    assert column(sender.run("call"), "agent") == [["b"]]


def test_silence_does_not_count_while_no_web_server_is_up(sender):
    sender.post(said("user", "hello?"))
    now = time.time()
    Run.objects.update(seen_at=now - 1_000)
    JobHealth.objects.create(job="silence", last_at=now + 60, since=now - 10_000)
    JobHealth.objects.create(job="web", last_at=now - 900, since=now - 10_000)
    mark_lost_runs()
    assert sender.run("call").status == "running"

    JobHealth.objects.update(last_at=now + 60)
    mark_lost_runs()
    assert sender.run("call").status == "lost"
