"""Charts over time, described for static/js/charts to draw, and histograms, which a template draws."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from dashboard import formats
from dashboard.geometry import round_steps, share
from runs.queries.stats import StatsSeries

Format = Callable[[float | None], str]

HISTOGRAM_TOP, HISTOGRAM_FLOOR = 20, 146


@dataclass(frozen=True)
class Trace:
    """One line, or one layer of bars. It has a value and its wording for each slot."""

    name: str
    style: str
    values: list[float | None]
    labels: list[str]
    # The list of the runs behind it. The chart adds the time.
    link: str | None = None


@dataclass(frozen=True)
class Chart:
    kind: Literal["line", "bars"]
    slots: Sequence[int]
    step: int
    traces: list[Trace]
    format: Format

    @property
    def json(self) -> str:
        fields = {"kind": self.kind, "since": self.slots[0], "step": self.step, "slots": len(self.slots)}
        series = [asdict(trace) for trace in self.traces]
        return json.dumps(fields | {"ticks": self._ticks(), "series": series}, separators=(",", ":"))

    def _ticks(self) -> list[tuple[float, str]]:
        columns = [[value or 0 for value in column] for column in zip(*(t.values for t in self.traces), strict=True)]
        heights = [sum(column) if self.kind == "bars" else max(column) for column in columns]
        lowest, highest = min([0, *map(min, columns)]), max([0, *heights])
        steps = round_steps(max(highest, -lowest))
        if self.kind == "bars" and self.format is formats.number:
            steps = [step for step in steps if step == int(step)] if steps[-1] >= 1 else [0, 1]
        below = [-step for step in reversed(steps[1:])] if lowest < 0 else []
        wording = formats.compact if self.format is formats.number else self.format
        return [(step, wording(step) if step else "0") for step in (*below, *steps)]


def histogram_of(series: StatsSeries, wording: Format) -> dict[str, Any]:
    bars = series["histogram"]
    tallest, count = max(bar["count"] for bar in bars), len(bars)

    def place(value: float) -> str:
        index = next((index for index, bar in enumerate(bars) if value < bar["high"]), count - 1)
        low, high = bars[index]["low"], bars[index]["high"]
        return share(index + min(1, (value - low) / (high - low)), count)

    def rectangle(index: int) -> dict[str, object]:
        bar = bars[index]
        height = max(1, round(bar["count"] / tallest * (HISTOGRAM_FLOOR - HISTOGRAM_TOP)))
        title = f"{wording(bar['low'])} to {wording(bar['high'])}: {bar['count']:,}"
        return {"x": share(index, count), "y": HISTOGRAM_FLOOR - height, "height": height, "title": title}

    return {
        "series": series,
        "width": share(0.86, count),
        "bars": [rectangle(index) for index, bar in enumerate(bars) if bar["count"]],
        "ticks": [(share(index, count), wording(bars[index]["low"])) for index in range(0, count, -(-count // 4))],
        "markers": [("p50", place(series["p50"]), "end"), ("p95", place(series["p95"]), "start")],
    }
