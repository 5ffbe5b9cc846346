"""Joining a start event and an end event into one span."""

from runs.formats.records import Muted
from runs.pipeline.batches import RunBatch
from runs.pipeline.memory import Memory, OpenSpan
from runs.store import log
from runs.store.log import Event
from telemetry.sources.facts import Pairing, Span

# A run remembers this many open spans. An older one is taken never to end.
MOST_OPEN_SPANS = 1_000
ALL_BITS = 0xFF


def pair_spans(batch: RunBatch, memory: Memory) -> None:
    stored = batch.run.event_count
    for each in batch.incoming:
        if each.reading.pairing and (opening_seq := _pair(memory, each.event, each.reading.pairing)):
            if opening_seq > stored:
                batch.events[opening_seq - stored - 1].muted |= Muted.SPAN
            else:
                batch.opening_seqs.append(opening_seq)


def mute_opening_events(batches: list[RunBatch]) -> None:
    """The event that ends a span holds all of it, so the stored one that opened it no longer counts as a span."""
    log.update_muted([(batch.run.id, seq, Muted.SPAN) for batch in batches for seq in batch.opening_seqs], ALL_BITS)


def _pair(memory: Memory, event: Event, pairing: Pairing) -> int | None:
    """If the event closes a span, it now holds all of it. Returns the seq of the event that opened it."""
    span = event.facts.span
    if span is None:
        return None
    if pairing.side == "start":
        _open(memory, event, span, pairing.keys)
        return None
    for index in reversed(range(len(memory.open_spans))):
        if not set(pairing.keys).isdisjoint(memory.open_spans[index].keys):
            opened = memory.open_spans.pop(index)
            _close(event, span, opened, pairing.metric)
            return opened.seq
    if span.duration_ms is None:
        event.facts.span = None
    else:
        memory.ended_early = [*memory.ended_early[-MOST_OPEN_SPANS:], *pairing.keys]
    return None


def _open(memory: Memory, event: Event, span: Span, keys: tuple[str, ...]) -> None:
    if early := next((key for key in keys if key in memory.ended_early), None):
        memory.ended_early.remove(early)
        event.muted |= Muted.SPAN
    else:
        memory.open_spans.append(OpenSpan(keys, event.seq, event.ts, span))
        del memory.open_spans[:-MOST_OPEN_SPANS]


def _close(event: Event, end: Span, opened: OpenSpan, metric: str | None) -> None:
    start, duration_ms = opened.span, end.duration_ms
    # Two senders' clocks can disagree, and a negative length is no measurement.
    if duration_ms is None and event.ts >= opened.ts:
        duration_ms = round((event.ts - opened.ts) * 1000, 3)
        if metric:
            event.facts.measures += ((metric, duration_ms),)
    event.facts.span = Span(start.name, start.start or opened.ts, duration_ms, start.id, start.parent_id, end.outcome)
