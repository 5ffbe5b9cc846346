"""Usage and errors count on the deepest span that reports them, in whatever order the spans arrive."""

from runs.formats.records import Muted, keep_latest
from runs.models import Run
from runs.store import log
from runs.store.log import Batch, Depth, Event

# This caps `Tally.awaited`. Parents that never arrive, such as remote ones, would otherwise pile up there.
MOST_AWAITED = 5_000
_SIGN_BIT = 1 << 63


def span_key(trace: int, span_id: str) -> int:
    """Combines a trace's keyed hash with a span id, so that a parent's key can be worked out from the facts alone."""
    return trace ^ (int(span_id, 16) - _SIGN_BIT)


def mute_ancestors(batch: Batch) -> dict[Run, list[tuple[Event, int]]]:
    """Set `muted` on the batch's events. Return the stored events that it changed, each with its earlier bits."""
    trees = [_Tree(run, events) for run, events in batch.items()]
    climbing = [tree for tree in trees if tree.unknown]
    while climbing:
        stored = log.events_by_key({t.run: t.unknown for t in climbing if t.run.tally.derived_seq}, Depth.FACTS)
        for tree in climbing:
            tree.climb(stored)
        climbing = [tree for tree in climbing if tree.unknown]
    return {
        tree.run: [(event, before) for event, before in tree.stored if event.muted != before]
        for tree in trees
        if tree.stored
    }


class _Tree:
    def __init__(self, run: Run, events: list[Event]) -> None:
        self.run = run
        self.awaited = awaited = run.tally.awaited
        self.spans = {event.key: event for event in events if event.facts.trace}
        self.stored: list[tuple[Event, int]] = []
        # This maps the key of each ancestor outside the batch to the `Muted` bits that its descendants call for.
        self.unknown: dict[int, int] = {}
        for key, span in self.spans.items():
            bits = awaited.pop(key, 0) if key else 0
            span.muted |= bits
            if span.facts.usage:
                bits |= Muted.USAGE
            if span.facts.error:
                bits |= Muted.ERROR
            if bits:
                self._pass_up(span, bits)

    def _pass_up(self, child: Event, bits: int) -> None:
        while (span := child.facts.span) and span.parent_id and child.facts.trace:
            key = span_key(child.facts.trace, span.parent_id)
            parent = self.spans.get(key)
            if parent is None:
                pending = self.awaited if key in self.awaited else self.unknown
                pending[key] = pending.get(key, 0) | bits
                return
            if parent.muted & bits == bits:
                return
            parent.muted |= bits
            child = parent

    def climb(self, stored: dict[tuple[int, int], Event]) -> None:
        unknown, self.unknown = self.unknown, {}
        for key, bits in unknown.items():
            parent = self.spans.get(key) or stored.get((self.run.id, key))
            # In a replay, the log also holds spans that have not been reached yet.
            if parent is None or parent.seq > self.run.tally.derived_seq:
                self.awaited[key] = self.awaited.get(key, 0) | bits
                continue
            if key not in self.spans:
                self.spans[key] = parent
                self.stored.append((parent, parent.muted))
            if parent.muted & bits != bits:
                parent.muted |= bits
                self._pass_up(parent, bits)
        keep_latest(self.awaited, MOST_AWAITED)
