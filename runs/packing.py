"""The stored form of facts, content, marks and tallies."""

import threading
from pathlib import Path
from typing import Protocol

import zstandard
from msgspec import json, msgpack

from runs.derive.records import Mark, Tally
from telemetry.sources.facts import Facts, Fields

pack = msgpack.Encoder().encode
_as_json = json.Encoder().encode
unpack_facts = msgpack.Decoder(Facts).decode
unpack_marks = msgpack.Decoder(list[Mark]).decode
_unpack_tally = msgpack.Decoder(Tally).decode


def unpack_tally(packed: bytes | memoryview | None) -> Tally:
    return Tally() if packed is None else _unpack_tally(packed)


class _Codec(threading.local):
    """An event is too short to compress well alone, so the names that senders use come from a fixed dictionary."""

    def __init__(self) -> None:
        # Stored content opens only with these exact bytes. Never edit the file.
        names = zstandard.ZstdCompressionDict(
            Path(__file__).with_name("content.dictionary").read_bytes(), dict_type=zstandard.DICT_TYPE_RAWCONTENT
        )
        self.compress = zstandard.ZstdCompressor(level=1, dict_data=names, write_dict_id=False).compress
        self.decompress = zstandard.ZstdDecompressor(dict_data=names).decompress


_codec = _Codec()


class StoredEvent(Protocol):
    @property
    def facts(self) -> Facts: ...
    @property
    def user_text(self) -> str | None: ...
    @property
    def agent_text(self) -> str | None: ...
    @property
    def packed_content(self) -> bytes | memoryview | None: ...


# Control characters are always escaped in JSON, so these can stand for values that the event's row holds anyway.
_STAND_INS = (b"\1", b"\2", b"\3", b"\4", b"\5")
# A shorter text could equal a key, which must not change if the text is redacted later.
SHORTEST_ELIDED_BYTES = 16


def _held_beside(event: StoredEvent) -> tuple[object, ...]:
    if event.facts.trace is not None and (span := event.facts.span):
        return event.user_text, event.agent_text, span.id, span.parent_id, span.start
    return event.user_text, event.agent_text


def pack_content(fields: Fields, event: StoredEvent) -> bytes:
    encoded = _as_json(fields)
    # An item of history loses its `user_text` if it turns out to repeat a live line.
    if not ((moment := event.facts.moment) and moment.recalled):
        for value, stand_in in zip(_held_beside(event), _STAND_INS, strict=False):
            if value and len(spelling := _as_json(value)) >= SHORTEST_ELIDED_BYTES:
                encoded = stand_in.join(encoded.split(spelling))
    return _codec.compress(encoded)


def unpack_content(event: StoredEvent) -> Fields | None:
    """None once it has expired."""
    if event.packed_content is None:
        return None
    encoded = _codec.decompress(event.packed_content)
    for value, stand_in in zip(_held_beside(event), _STAND_INS, strict=False):
        encoded = encoded.replace(stand_in, _as_json(value))
    fields: Fields = json.decode(encoded)
    return fields
