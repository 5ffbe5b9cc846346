"""The stored form of facts, content, marks and tallies."""

import threading
from pathlib import Path

import zstandard
from msgspec import json, msgpack

from runs.derive.records import Mark, Tally
from telemetry.sources.facts import Facts, Fields

pack = msgpack.Encoder().encode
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


def pack_content(fields: Fields) -> bytes:
    return _codec.compress(json.encode(fields))


def unpack_content(packed: bytes | memoryview) -> Fields:
    fields: Fields = json.decode(_codec.decompress(packed))
    return fields
