"""When a rule would have fired over the last day, replayed a minute at a time."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TypedDict

from alerts.hysteresis import State, Verdict, advance
from alerts.metrics import NEW_ERROR, NO_TELEMETRY
from alerts.models import Rule
from alerts.readings import SIGNS_OF_LIFE, lag_of, new_failures, verdict_on
from common.units import DAY, MINUTE
from runs.queries.rollups import Measured, measure_points
from runs.rollups.sketch import add_to

MAX_FAILURES = 20_000

Step = tuple[Verdict, float | None]


class Episode(TypedDict):
    start: int
    # Null if it would still be firing.
    end: int | None


class PreviewPoint(TypedDict):
    ts: int
    value: float


class Preview(TypedDict):
    since: int
    until: int
    episodes: list[Episode]
    # What the rule would have read, at each minute with enough samples.
    points: list[PreviewPoint]


def preview(rule: Rule, now: float) -> Preview:
    until = math.ceil(now / MINUTE) * MINUTE
    ends = range(until - DAY + MINUTE, until + MINUTE, MINUTE)
    replay = {NEW_ERROR: _new_errors, NO_TELEMETRY: _silences}.get(rule.metric, _thresholds)
    found: Preview = {"since": until - DAY, "until": until, "episodes": [], "points": []}
    state = State()
    for end, (verdict, value) in zip(ends, replay(rule, ends), strict=True):
        before, state = state, advance(state, verdict, end, rule.window_seconds)
        if state.firing and not before.firing:
            found["episodes"].append({"start": end, "end": None})
        elif before.firing and not state.firing:
            found["episodes"][-1]["end"] = end
        if value is not None:
            found["points"].append({"ts": end, "value": value})
    return found


def _thresholds(rule: Rule, ends: range) -> Iterator[Step]:
    for window in _windows(rule, rule.watched.rollups, ends):
        reading = rule.watched.read(rule.statistic, window)
        yield verdict_on(rule, reading), reading.value if reading.samples >= rule.min_count else None


def _silences(rule: Rule, ends: range) -> Iterator[Step]:
    for window in _windows(rule, SIGNS_OF_LIFE, ends):
        is_alive = any(measured.count for measured in window.values())
        yield Verdict.CLEAR if is_alive else Verdict.BREACHED, window["runs"].count


def _new_errors(rule: Rule, ends: range) -> Iterator[Step]:
    width = _width(rule)
    times: dict[int, list[float]] = defaultdict(list)
    for group, ts in new_failures(rule, ends[0] - width).order_by("ts").values_list("group", "ts")[:MAX_FAILURES]:
        times[group].append(ts)
    enough = max(1, rule.min_count)
    # A group counts from when it has enough errors until its first one leaves the window.
    spells = [(each[enough - 1], each[0] + width) for each in times.values() if len(each) >= enough]
    starts, stops = (sorted(spell[side] for spell in spells if spell[0] < spell[1]) for side in (0, 1))
    for end in ends:
        count = bisect_right(starts, end) - bisect_right(stops, end)
        yield Verdict.BREACHED if count else Verdict.CLEAR, count


def _width(rule: Rule) -> int:
    return math.ceil(rule.window_seconds / MINUTE) * MINUTE


def _windows(rule: Rule, metrics: Collection[str], ends: range) -> Iterator[dict[str, Measured]]:
    """One window, moved along by adding the minute that enters it and taking out the one that leaves."""
    width, lag = _width(rule), lag_of(rule) // MINUTE * MINUTE
    first = ends[0] - width - lag
    points = measure_points(rule.tenant, metrics, first, ends[-1], MINUTE, rule.filters)
    window = {metric: Measured() for metric in metrics}
    for start in range(first, ends[-1] - lag, MINUTE):
        for (metric, _), minutes in points.items():
            for sign, minute in ((1, minutes.get(start)), (-1, minutes.get(start - width))):
                if minute:
                    window[metric].count += sign * minute.count
                    window[metric].sum += sign * minute.sum
                    add_to(window[metric].sketch, minute.sketch, sign)
        if start + MINUTE + lag >= ends[0]:
            yield window
