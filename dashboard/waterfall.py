"""Spans as a tree on one time scale."""

from collections import defaultdict
from dataclasses import dataclass

from dashboard.geometry import round_steps, share
from runs.queries.events import SpanRow

DEEPEST_INDENT = 10
INDENT_PIXELS = 14


@dataclass(frozen=True)
class Bar:
    span: SpanRow
    indent: int
    # This is None if the sender gave no start time.
    x: str | None
    width: str
    # A span is detached if its parent is on another page, or has not arrived.
    is_detached: bool


@dataclass(frozen=True)
class Waterfall:
    bars: list[Bar]
    # Each tick is its position, and its milliseconds from the start of the first span.
    ticks: list[tuple[str, float]]

    @property
    def has_detached(self) -> bool:
        return any(bar.is_detached for bar in self.bars)


def waterfall_of(spans: list[SpanRow]) -> Waterfall:
    timed = [(span["start"] * 1000, span["duration_ms"] or 0) for span in spans if span["start"] is not None]
    origin = min((start for start, _ in timed), default=0)
    length = max((start + ms - origin for start, ms in timed), default=0) or 1
    ids = {None, *(span["id"] for span in spans)}
    bars = []
    for span, depth in in_tree_order(spans):
        offset = None if span["start"] is None else span["start"] * 1000 - origin
        ms = length - (offset or 0) if span["duration_ms"] is None else span["duration_ms"]
        # The briefest span is still wide enough to see.
        width = max(ms, length / 400)
        x = None if offset is None else share(min(offset, length - width), length)
        indent = min(depth, DEEPEST_INDENT) * INDENT_PIXELS
        bars.append(Bar(span, indent, x, share(width, length), span["parent_id"] not in ids))
    return Waterfall(bars, [(share(ms, length), ms) for ms in round_steps(length, 7) if ms < length * 0.9])


def in_tree_order(spans: list[SpanRow]) -> list[tuple[SpanRow, int]]:
    """Returns each span once, with its depth. A span whose parent is absent or in a cycle becomes a root."""
    by_time = sorted(spans, key=lambda span: (span["start"] is None, span["start"] or 0, span["seq"]))
    ids = {span["id"] for span in spans}
    children: dict[str | None, list[SpanRow]] = defaultdict(list)
    for span in by_time:
        children[span["parent_id"] if span["parent_id"] in ids else None].append(span)
    placed: dict[int, tuple[SpanRow, int]] = {}
    pending = [(span, 0) for span in reversed([*children[None], *by_time])]
    while pending:
        span, depth = pending.pop()
        if span["seq"] not in placed:
            placed[span["seq"]] = (span, depth)
            pending += [(child, depth + 1) for child in reversed(children.pop(span["id"], []))]
    return list(placed.values())
