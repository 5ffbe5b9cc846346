"""Converting events to rows of `Block`, and back."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Protocol

from zstandard import ZstdError

from runs.store.log import format_1
from runs.store.log.events import DAMAGED, REMARKS, Depth, Event, Texts
from telemetry.sources.facts import Facts

logger = logging.getLogger(__name__)

Layers = Sequence[bytes | None]


class Format(Protocol):
    def encode(self, events: list[Event]) -> list[bytes]: ...

    def decode(self, layers: Layers) -> list[Event]: ...

    def decode_texts(self, layers: Layers) -> list[Texts] | None: ...


# A released format never changes. A new one is added here, and the blocks in earlier ones stay as they are.
FORMATS: dict[int, Format] = {1: format_1}
CURRENT_FORMAT = 1
# Blocks are kept small, since reading one event decompresses its whole block.
MOST_EVENTS = 100
MOST_CONTENT_BYTES = 128 * 1024
LAYERS = ("packed_facts", "packed_texts", "packed_content")
COLUMNS = {
    "run_id": "int8",
    "first_at": "int8",
    "last_at": "int8",
    "first_seq": "int4",
    "last_seq": "int4",
    "format": "int2",
    "span_count": "int2",
    "has_remark": "bool",
    "muted": "bytea",
    **dict.fromkeys(LAYERS, "bytea"),
}
DAMAGED_TEXT = "[damaged in the database]"
DAMAGE = (ZstdError, ValueError)

# A row holds the columns that `selected` names.
Row = tuple[Any, ...]


def selected(depth: Depth) -> str:
    return ", ".join(("run_id", "first_seq", "muted", "first_at", "format", *LAYERS[:depth]))


def rows_of(run_id: int, events: list[Event]) -> list[tuple[object, ...]]:
    """Gives the `COLUMNS` of blocks that hold these events, which are in order."""
    return [_row(run_id, block) for block in _cut(events)]


def _cut(events: list[Event]) -> Iterator[list[Event]]:
    """Cuts events into blocks. The events of a block are consecutive, and either all have their content or none has."""
    block: list[Event] = []
    size = last_seq = 0
    for event in events:
        content = event.content
        fits = event.seq == last_seq + 1 and len(block) < MOST_EVENTS and size < MOST_CONTENT_BYTES
        if block and not (fits and bool(content) == bool(size)):
            yield block
            block, size = [], 0
        block.append(event)
        last_seq = event.seq
        if content:
            size += len(content)
    if block:
        yield block


def _row(run_id: int, events: list[Event]) -> tuple[object, ...]:
    layers = FORMATS[CURRENT_FORMAT].encode(events)
    positions = [event.at for event in events]
    return (
        run_id,
        min(positions),
        max(positions),
        events[0].seq,
        events[-1].seq,
        CURRENT_FORMAT,
        len([event for event in events if event.facts.span]),
        not REMARKS.keys().isdisjoint([event.facts.type for event in events]),
        bytes([event.muted for event in events]),
        *layers,
        *[None] * (len(LAYERS) - len(layers)),
    )


def events_in(row: Row) -> list[Event]:
    """Decodes a block. A damaged layer reads as if it had expired.

    If the facts are damaged, events of the type `damaged` stand in, so that the seqs have no gap.
    """
    run_id, first_seq, muted, at, number, *layers = row
    while layers:
        try:
            events = _format(number).decode(layers)
            for seq, (event, bits) in enumerate(zip(events, muted, strict=True), first_seq):
                event.seq, event.muted = seq, bits
            return events
        except DAMAGE:
            layers.pop()
            _warn(run_id, first_seq)
    seqs = range(first_seq, first_seq + len(muted))
    return [Event(Facts(DAMAGED, "events", aside=True), None, at / 1e6, at, seq) for seq in seqs]


def texts_in(row: Row) -> list[Texts]:
    """Takes a row read to `Depth.TEXTS`. These texts are for showing, so damaged ones say that they are."""
    run_id, first_seq, muted, _, number, *layers = row
    try:
        texts = _format(number).decode_texts(layers) or [Texts()] * len(muted)
        return [said for said, _ in zip(texts, muted, strict=True)]
    except DAMAGE:
        _warn(run_id, first_seq)
        return [Texts(DAMAGED_TEXT, DAMAGED_TEXT, DAMAGED_TEXT)] * len(muted)


def _format(number: int) -> Format:
    if number not in FORMATS:
        raise ValueError("The block has no known format.")
    return FORMATS[number]


@lru_cache(maxsize=1024)
def _warn(run_id: int, first_seq: int) -> None:
    """The cache keeps a block that is read often from filling the log."""
    logger.warning(
        "The block at seq %d of run number %d is damaged, and is read as far as it can be", first_seq, run_id
    )
