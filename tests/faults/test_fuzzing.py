"""Mutated samples of every source, through the whole path. FUZZ_SEEDS=N runs more of them."""

import json
import os
import random
from collections import defaultdict
from contextlib import suppress
from functools import cache
from urllib.parse import quote

import pytest

from dashboard.demo import traffic
from runs.models import Delta
from runs.rewrite.rebuild import rebuild
from telemetry.decode import Undecodable, check
from telemetry.models import SetAside
from telemetry.sources import read
from tests.readers import Reader
from tests.runs.senders import T0, figures_of
from tests.senders import SAMPLES, bodies_of, every_sample_event

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 2)))
ODD_VALUES = [
    *(None, True, False, 0, -1, 0.5, 1e-320, 1e15, 1e308, -1e308, 2**31, 2**63, 2**64, -(2**70), 10**400, float("nan")),
    *(
        "",
        " ",
        "0",
        "-5",
        "1e999",
        "NaN",
        "\0",
        "\ud800",
        "名" * 300,
        "a.b/c%",
        "ann@example.com",
        "9999-12-31T23:59:59Z",
    ),
    *([], [[]], [None], ["a", 1], [{}], {}, {"": {}}, {"role": 1, "content": [7]}, '{"a":', "[1]"),
]
RUN_PARTS = ("", "/status", "/overview", "/turns", "/spans")
TENANT_PATHS = ("/runs", "/live", "/agents", "/errors", "/ingest")


@cache
def samples():
    """Each source's events, as JSON."""
    calls = traffic.history(0, T0, 1, 6)
    own = [event for call in calls for _, event in traffic.messages(call, heartbeats=True) if isinstance(event, dict)]
    by_source = defaultdict(list)
    for event in every_sample_event() + own:
        by_source[read(event).facts.source].append(json.dumps(event))
    return list(by_source.values())


def places(value):
    for key in value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(rng, texts):
    start = rng.randrange(len(texts))
    events = [json.loads(text) for text in texts[max(0, start - 30) : start + 30]]
    everywhere = [(holder, key, holder[key]) for event in events for holder, key in places(event)]
    numbers = [place for place in everywhere if type(place[2]) in (int, float)]
    for holder, key, _ in rng.choices(everywhere, k=len(events)) + rng.choices(
        numbers or everywhere, k=len(events) // 2
    ):
        borrowed = rng.choice(everywhere)[2]
        holder[key] = rng.choice(ODD_VALUES) if isinstance(borrowed, dict | list) or rng.random() < 0.8 else borrowed
    for holder, key, _ in rng.choices(everywhere, k=len(events) // 3):
        if isinstance(holder, dict):
            holder.pop(key, None)
    return rng.sample(events, len(events)) if rng.random() < 0.3 else events


def post_if_accepted(sender, format, body):
    with suppress(Undecodable):
        if check(format, body).accepted:
            sender.post(body, format)


def assert_sound(sender):
    assert (list(SetAside.objects.values_list("reason", flat=True)), Delta.objects.count()) == ([], 0)
    reader, runs = Reader(sender.tenant, "admin"), list(sender.tenant.runs.order_by("-event_count")[:12])
    assert runs
    for run in runs:
        for part in RUN_PARTS:
            reader.run(run.name, part)
        assert reader.client.get(f"/runs/{quote(run.name, safe='')}/narrate").status_code == 200
    for path in TENANT_PATHS:
        reader.get(path)
    for metric in set(sender.tenant.series.values_list("metric", flat=True)):
        reader.get("/stats", metric=metric, since=T0 - 86_400)
    assert reader.client.get("/metrics").status_code == 200
    figures, _ = figures_of(sender.tenant)
    list(rebuild(sender.tenant))
    assert figures_of(sender.tenant)[0] == figures


@pytest.mark.parametrize("seed", SEEDS)
def test_odd_values_in_any_field_are_stored_and_their_runs_can_be_read(sender, seed):
    rng = random.Random(seed)
    for texts in samples():
        events = mutated(rng, texts)
        for part in (events[:20], events[20:]):
            post_if_accepted(sender, "events", json.dumps(part).encode())

    assert_sound(sender)


@pytest.mark.parametrize("seed", SEEDS)
def test_protobuf_with_changed_bytes_is_refused_or_stored_and_can_be_read(sender, seed):
    rng = random.Random(seed)
    bodies = [body for folder in sorted({path.parent for path in SAMPLES.rglob("*.pb")}) for body in bodies_of(folder)]
    for format, body in rng.sample(bodies, 12):
        changed = bytearray(body)
        for _ in range(rng.choice([1, 5, 20])):
            changed[rng.randrange(len(body))] = rng.randrange(256)
        post_if_accepted(sender, format, bytes(changed))

    assert_sound(sender)


@pytest.mark.parametrize("extreme", [1.7e308, -1.7e308, 2**63 - 1])
def test_extreme_numbers_everywhere_add_up_to_nothing_unreadable(sender, extreme):
    scores = [{"run_id": "scored", "type": "score", "name": "size", "value": 1} for _ in range(3)]
    for events in [scores, *([json.loads(text) for text in texts[:40]] for texts in samples())]:
        for holder, key in places(events):
            if type(holder[key]) in (int, float) and key not in ("ts", "start", "end"):
                holder[key] = extreme
        post_if_accepted(sender, "events", json.dumps(events).encode())

    assert_sound(sender)
