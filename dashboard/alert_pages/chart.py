"""Draws an alert rule's preview as SVG shapes on a grid of 1440 by 100, which the page stretches to fit."""

from typing import Any

from alerts.metrics import NEW_ERROR, NO_TELEMETRY
from alerts.models import Rule
from alerts.notices import reading_text
from alerts.preview import Preview
from common.units import MINUTE

HEIGHT = 100
EPISODES_LISTED = 5
COUNTED = {NEW_ERROR: "New kinds of error in each window", NO_TELEMETRY: "Runs begun in each window"}


def chart_of(rule: Rule, preview: Preview) -> dict[str, Any]:
    threshold = rule.below if rule.above is None else rule.above
    values = [point["value"] for point in preview["points"]] + [0, threshold or 0]
    low, high = min(values), max(values) if max(values) > min(values) else min(values) + 1

    def x(ts: int) -> int:
        return (ts - preview["since"]) // MINUTE

    def y(value: float) -> str:
        return f"{HEIGHT * (high - value) / (high - low):.1f}"

    path, last = [], None
    for point in preview["points"]:
        is_joined = last == point["ts"] - MINUTE
        # `h0` draws a point that has no neighbour as a dot.
        path.append(("L{} {}" if is_joined else "M{} {}h0").format(x(point["ts"]), y(point["value"])))
        last = point["ts"]
    spans = [(episode["start"], episode["end"] or preview["until"]) for episode in preview["episodes"]]
    return {
        "path": "".join(path),
        "caption": COUNTED.get(rule.metric),
        "threshold": None if threshold is None else {"y": y(threshold), "text": reading_text(rule, threshold)},
        "levels": [reading_text(rule, value) for value in (high, low)],
        "bands": [{"x": x(start) - 1, "width": x(end) - x(start) + 1} for start, end in spans],
        "episode_count": len(spans),
        "firing_ms": sum(end - start for start, end in spans) * 1000,
        "latest": preview["episodes"][::-1][:EPISODES_LISTED],
    }
