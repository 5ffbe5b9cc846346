"""The log gives back what it was given, however its events fall into blocks."""

import random
from copy import copy

import pytest

from runs.formats import packing
from runs.formats.records import Muted
from runs.models import Block, EventKey, Run
from runs.store import log
from runs.store.log import Depth, Event, Texts, blocks, compaction, keys, reading
from telemetry.sources.facts import Facts, Span
from tests.runs.senders import T0, said
from tests.stores import events_of

AWKWARD_PIECES = ['"', "\\", "\1", "\n", "\r\n", "é", "航", "a long enough sentence", "x" * 90]


def random_event(rng, seq):
    def text():
        return rng.choice([None, None, "", "".join(rng.choices(AWKWARD_PIECES, k=3))])

    facts = Facts(rng.choice(["message", "score"]), "events", rng.choice([None, Span("work")]))
    key = rng.choice([None, rng.randrange(-(2**63), 2**63)])
    event = Event(facts, key, T0 + seq, rng.randrange(1000), seq, rng.randrange(16))
    if rng.random() < 0.9:
        event.content = packing.pack_content({"text": text()})
        event.user_text, event.agent_text, event.error_text = text(), text(), text()
    return event


@pytest.fixture(params=[1, 2])
def logs(request, sender, monkeypatch):
    """Two runs with their events, appended in stretches of many lengths."""
    monkeypatch.setattr(blocks, "MOST_EVENTS", 7)
    monkeypatch.setattr(blocks, "MOST_CONTENT_BYTES", 200)
    monkeypatch.setattr(compaction, "MOST_EVENTS", 30)
    monkeypatch.setattr(compaction, "SMALL_EVENTS", 3)
    monkeypatch.setattr(compaction, "LEAST_BLOCKS", 2)
    monkeypatch.setattr(keys, "MOST_RECENT_KEYS", 20)
    monkeypatch.setattr(reading, "PAGE_EVENTS", 33)
    monkeypatch.setattr(reading, "PAGE_CONTENT_BYTES", 500)
    rng = random.Random(request.param)
    times = {"arrived_at": T0, "seen_at": T0, "created_at": T0}
    logs = {Run.objects.create(tenant=sender.tenant, name=name, **times): [] for name in "ab"}
    for _ in range(14):
        seqs = {run: range(run.event_count + 1, run.event_count + 1 + rng.choice([0, 1, 1, 5, 25])) for run in logs}
        batch = {run: [random_event(rng, seq) for seq in seqs[run]] for run in logs}
        log.append(sender.tenant.pk, batch)
        for run in logs:
            logs[run] += batch[run]
    return logs


def test_any_stretch_reads_back_whole(logs):
    rng = random.Random(0)
    assert events_of(*logs) == [event for events in logs.values() for event in events]
    for run, events in logs.items():
        for _ in range(20):
            first, last = rng.randint(1, len(events) + 2), rng.randint(0, len(events) + 2)
            assert list(log.between(run, first, last)) == events[first - 1 : last]
            paged = [event for batch in log.pages([run], Depth.CONTENT, first - 1, last) for event in batch[run]]
            assert paged == events[first - 1 : last]


def test_a_reader_gets_only_the_depth_that_it_asks_for(logs):
    some = {(run.pk, event.seq): event for run, events in logs.items() for event in events[::3]}

    assert log.texts_at(some) == {place: Texts(e.user_text, e.agent_text, e.error_text) for place, e in some.items()}
    assert log.events_at(some, Depth.FACTS) == {
        place: Event(e.facts, e.key, e.ts, e.at, e.seq, e.muted) for place, e in some.items()
    }


def test_every_key_leads_to_its_event_in_its_own_run_only(logs):
    keyed = {(run.pk, event.key): event for run, events in logs.items() for event in events if event.key}

    assert log.events_by_key({run: [key for _, key in keyed] for run in logs}, Depth.CONTENT) == keyed
    assert 0 < EventKey.objects.count() < len(keyed)


def test_events_of_one_kind_are_all_found(logs):
    for run, events in logs.items():
        spans = [e for e in events[9:] if e.facts.span and not e.muted & Muted.SPAN]
        remarks = {e.seq for e in events if e.facts.type == "score" and 300 <= e.at < 600}
        spoken = {e.seq for e in events if e.at > 700 and (e.user_text or e.agent_text)}

        assert list(log.spans(run, 9, Depth.CONTENT, at_once=4)) == spans
        assert {event.seq for event in log.remarks(run, 300, 600)} == remarks
        assert {event.seq for event in log.said_after(run, 700)} == spoken


def test_changing_some_events_leaves_their_neighbours_alone(logs):
    rng = random.Random(0)
    for run, events in logs.items():
        changed = [random_event(rng, event.seq) for event in events[::5]]
        log.replace({run: changed})
        events[::5] = map(copy, changed)
        log.update_muted([(run.pk, event.seq, Muted.ERROR) for event in events[::4]], keep=Muted.SPAN)
        for event in events[::4]:
            event.muted = event.muted & Muted.SPAN | Muted.ERROR

    assert {run: events_of(run) for run in logs} == logs


def test_content_cleared_in_slices_is_all_gone_and_the_facts_stay(logs):
    cleared, other = logs
    for after in range(0, cleared.event_count, 10):
        log.clear_content([cleared], after, after + 10)
        assert not any(event.content for event in events_of(cleared)[: after + 10])

    assert events_of(cleared) == [Event(e.facts, e.key, e.ts, e.at, e.seq, e.muted) for e in logs[cleared]]
    assert events_of(other) == logs[other]


def test_a_repeat_is_dropped_however_long_ago_it_first_came(sender):
    events = [said("user", "hello", number, id=str(number)) for number in range(keys.MOST_RECENT_KEYS + 30)]
    sender.post(events[:-10])
    sender.post(events[-10:])

    sender.post(events)

    assert (sender.run("call").event_count, Block.objects.count()) == (len(events), 3)


def test_events_that_came_one_by_one_are_gathered_as_their_run_grows(sender):
    for number in range(10):
        sender.post([said("user", f"line {number}")])
    before = events_of(sender.run("call"))
    assert Block.objects.count() == 10

    sender.post([said("user", "more")] * 90)

    after = events_of(sender.run("call"))
    assert (Block.objects.count(), after[:10], len(after)) == (1, before, 100)


def test_settling_the_search_index_leaves_no_new_entries_to_be_read_one_by_one(sender):
    sender.post({"run_id": "call", "type": "message", "role": "user", "text": "a giraffe"})

    assert log.flush_index() > 0
    assert log.flush_index() == 0
