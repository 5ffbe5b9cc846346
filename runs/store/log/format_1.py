"""Block format 1: one zstd frame, cut into layers of facts, texts and content. Stored data relies on every detail."""

import threading
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import zstandard
from msgspec import msgpack

from runs.formats.packing import pack
from runs.store.log.events import Event, Texts

_NO_TEXTS = (None, None, None)
_facts_of = attrgetter("facts", "key", "ts", "at")
_texts_of = attrgetter("user_text", "agent_text", "error_text")
_unpack_events = msgpack.Decoder(list[Event]).decode
_unpack_texts = msgpack.Decoder(list[Texts]).decode


class _Codec(threading.local):
    """A block can be too short to compress well alone, so the names that senders use come from a fixed dictionary."""

    def __init__(self) -> None:
        # Stored content opens only with these exact bytes. Never edit the files. The first is a zstd dictionary's
        # header, whose ready entropy tables halve the cost of a small block.
        parts = ((Path(__file__).parents[2] / name).read_bytes() for name in ("content.tables", "content.dictionary"))
        names = zstandard.ZstdCompressionDict(b"".join(parts), dict_type=zstandard.DICT_TYPE_FULLDICT)
        self.compressor = zstandard.ZstdCompressor(level=1, dict_data=names, write_dict_id=False)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=names)


_codec = _Codec()


def compress_layers(layers: Sequence[bytes]) -> list[bytes]:
    """Gives pieces of one zstd frame. A layer can refer to those before it, and opens without those after it."""
    stream = _codec.compressor.compressobj(sum(map(len, layers)))
    return [stream.compress(layer) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for layer in layers]


def decompress_layers(pieces: Sequence[bytes | None]) -> list[bytes]:
    """Takes the first piece, and any number of those that follow it."""
    stream = _codec.decompressor.decompressobj()
    return [stream.decompress(piece) if piece else b"" for piece in pieces]


def encode(events: list[Event]) -> list[bytes]:
    """Gives one layer for events that have no content, and otherwise three."""
    layers = [pack(list(map(_facts_of, events)))]
    # Line breaks can separate the events, since JSON escapes every line break of its own.
    if content := b"\n".join([event.content for event in events if event.content]):
        texts = list(map(_texts_of, events))
        layers += (b"" if texts.count(_NO_TEXTS) == len(texts) else pack(texts), content)
    return compress_layers(layers)


def decode(layers: Sequence[bytes | None]) -> list[Event]:
    facts, texts, content = decompress_layers(layers) + [b""] * (3 - len(layers))
    events = _unpack_events(facts)
    if texts:
        for event, said in zip(events, _unpack_texts(texts), strict=True):
            event.user_text, event.agent_text, event.error_text = said
    if content:
        for event, line in zip(events, content.split(b"\n"), strict=True):
            event.content = line
    return events


def decode_texts(layers: Sequence[bytes | None]) -> list[Texts] | None:
    """Decodes the texts without the cost of decoding the facts. Returns None if no event of the block has a text."""
    texts = decompress_layers(layers)[1]
    return _unpack_texts(texts) if texts else None
