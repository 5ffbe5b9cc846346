"""Events to rows of `Block`, and back."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from msgspec import msgpack

from runs.formats.packing import compress_layers, decompress_layers, pack
from runs.store.log.events import REMARKS, Depth, Event, Texts

# Whoever wants one event of a block decompresses all of it.
MOST_EVENTS = 100
MOST_CONTENT_BYTES = 128 * 1024
LAYERS = ("packed_facts", "packed_texts", "packed_content")
COLUMNS = {
    "run_id": "int8",
    "first_at": "int8",
    "last_at": "int8",
    "first_seq": "int4",
    "last_seq": "int4",
    "span_count": "int2",
    "has_remark": "bool",
    "muted": "bytea",
    **dict.fromkeys(LAYERS, "bytea"),
}
# What `selected` names: the run, the first seq, the muted bits, and one or more layers.
Row = tuple[Any, ...]

_NO_TEXTS = (None, None, None)
_facts_of = attrgetter("facts", "key", "ts", "at")
_texts_of = attrgetter("user_text", "agent_text", "error_text")
_unpack_events = msgpack.Decoder(list[Event]).decode
_unpack_texts = msgpack.Decoder(list[Texts]).decode


def selected(depth: Depth) -> str:
    return ", ".join(("run_id", "first_seq", "muted", *LAYERS[:depth]))


def rows_of(run_id: int, events: list[Event]) -> list[tuple[object, ...]]:
    """The `COLUMNS` of blocks that hold these events, which are in order."""
    return [_row(run_id, stretch) for stretch in _cut(events)]


def _cut(events: list[Event]) -> Iterator[list[Event]]:
    """The events of a block are consecutive. All of them have their content, or none has."""
    stretch: list[Event] = []
    size = last_seq = 0
    for event in events:
        content = event.content
        fits = event.seq == last_seq + 1 and len(stretch) < MOST_EVENTS and size < MOST_CONTENT_BYTES
        if stretch and not (fits and bool(content) == bool(size)):
            yield stretch
            stretch, size = [], 0
        stretch.append(event)
        last_seq = event.seq
        if content:
            size += len(content)
    if stretch:
        yield stretch


def _row(run_id: int, events: list[Event]) -> tuple[object, ...]:
    layers = [pack(list(map(_facts_of, events)))]
    # JSON escapes every line break of its own.
    if content := b"\n".join([event.content for event in events if event.content]):
        texts = list(map(_texts_of, events))
        layers += (b"" if texts.count(_NO_TEXTS) == len(texts) else pack(texts), content)
    places = [event.at for event in events]
    return (
        run_id,
        min(places),
        max(places),
        events[0].seq,
        events[-1].seq,
        len([event for event in events if event.facts.span]),
        not REMARKS.keys().isdisjoint([event.facts.type for event in events]),
        bytes([event.muted for event in events]),
        *compress_layers(layers),
        *[None] * (len(LAYERS) - len(layers)),
    )


def events_in(row: Row) -> list[Event]:
    _, seq, muted, *layers = row
    facts, texts, content = decompress_layers(layers) + [b""] * (len(LAYERS) - len(layers))
    events = _unpack_events(facts)
    for index, event in enumerate(events):
        event.seq, event.muted = seq + index, muted[index]
    if texts:
        for event, said in zip(events, _unpack_texts(texts), strict=True):
            event.user_text, event.agent_text, event.error_text = said
    if content:
        for event, line in zip(events, content.split(b"\n"), strict=True):
            event.content = line
    return events


def texts_in(row: Row) -> list[Texts]:
    """Of a row read to `Depth.TEXTS`."""
    _, _, muted, facts, texts = row
    return _unpack_texts(decompress_layers([facts, texts])[1]) if texts else [Texts()] * len(muted)
