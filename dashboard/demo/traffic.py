"""When calls arrive, and what each one posts."""

import math
from collections.abc import Iterator
from random import Random

from common.units import DAY, HOUR
from dashboard.demo import events, fleet, spans
from dashboard.demo.calls import Call, simulate
from dashboard.demo.spans import Exported
from telemetry.sources.facts import Fields

# On top of the daily rhythm, a rush that builds up to the present, so that the pages on the last hour are full.
RUSH_SHARE = 0.22
RUSH_SECONDS = HOUR
LIVE_SECONDS_APART = 3.5
# Live calls start this early, so that some are under way at once.
LIVE_HEAD_START = 30

# A message is the time at which it is sent, and an event or a span.
Message = tuple[float, Fields | Exported]


def history(seed: int, now: float, days: float, count: int) -> list[Call]:
    """Calls that had all ended by `now`, oldest first."""
    random = Random(seed)
    calls: list[Call] = []
    while len(calls) < count:
        call = _call(random, _past_start(random, now, days * DAY), now, min(days, 1) * DAY)
        if call.end <= now:
            calls.append(call)
    return sorted(calls, key=lambda call: call.start)


def live(seed: int, now: float) -> Iterator[Call]:
    """Yields an endless series of calls, in order of their start."""
    random = Random(f"live {seed}")
    start = now - LIVE_HEAD_START
    while True:
        yield _call(random, start, now, 0)
        start += random.expovariate(1 / LIVE_SECONDS_APART)


def messages(call: Call, *, heartbeats: bool = False) -> list[Message]:
    """All that the call's agent posts, in order."""
    sent: list[Message] = [(event["ts"], event) for event in events.of_call(call, heartbeats)]
    if call.release.sends_spans:
        sent += [(exported.span.end_time_unix_nano / 1e9, exported) for exported in spans.of_call(call)]
    return sorted(sent, key=lambda message: message[0])


def _past_start(random: Random, now: float, period: float) -> float:
    if random.random() < RUSH_SHARE:
        return now - random.expovariate(1 / RUSH_SECONDS) % period
    while True:
        ago = random.uniform(0, period)
        # The present is always the busy time of day.
        if random.random() < 0.58 + 0.42 * math.cos(2 * math.pi * ago / DAY):
            return now - ago


def _call(random: Random, start: float, now: float, release_period: float) -> Call:
    agent = random.choices(fleet.AGENTS, [agent.share for agent in fleet.AGENTS])[0]
    is_old = 0 < release_period * agent.released_ago < now - start
    return simulate(random, agent.before if is_old else agent.after, start)
