"""Finding something that was said, without decoding the facts of the events around it."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from msgspec import Raw, msgpack

from runs.formats.packing import decompress_layers
from runs.store.log.blocks import Row, selected
from runs.store.log.events import Depth, Event, SeqRange
from runs.store.log.reading import blocks_holding

_unpack_texts = msgpack.Decoder(list[tuple[str | None, str | None, str | None]]).decode
_split_events = msgpack.Decoder(list[Raw]).decode
_unpack_event = msgpack.Decoder(Event).decode


class Said(NamedTuple):
    seq: int
    ts: float
    role: Literal["user", "agent"]
    text: str


def first_said(ranges: Collection[SeqRange], is_wanted: Callable[[str], bool]) -> dict[int, Said]:
    """Each run's first such line in the blocks that hold these ranges, if it has one."""
    found = {}
    for run_id, rows in blocks_holding(ranges, selected(Depth.TEXTS)).items():
        for row in rows:
            if said := _first_in(row, is_wanted):
                found[run_id] = said
                break
    return found


def _first_in(row: Row, is_wanted: Callable[[str], bool]) -> Said | None:
    _, first_seq, _, *layers = row
    facts, texts = decompress_layers(layers)
    for index, (user, agent, _) in enumerate(_unpack_texts(texts) if texts else ()):
        if text := (user if user and is_wanted(user) else agent if agent and is_wanted(agent) else None):
            ts = _unpack_event(_split_events(facts)[index]).ts
            return Said(first_seq + index, ts, "user" if text is user else "agent", text)
    return None
