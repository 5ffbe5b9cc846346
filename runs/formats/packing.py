"""The stored form of facts, content, marks and tallies."""

import threading
from collections.abc import Sequence
from pathlib import Path

import zstandard
from msgspec import json, msgpack

from runs.formats.records import Mark, Tally

pack = msgpack.Encoder().encode
pack_content = json.Encoder().encode
unpack_marks = msgpack.Decoder(list[Mark]).decode
_unpack_tally = msgpack.Decoder(Tally).decode


def unpack_tally(packed: bytes | memoryview | None) -> Tally:
    return Tally() if packed is None else _unpack_tally(packed)


class _Codec(threading.local):
    """A block can be too short to compress well alone, so the names that senders use come from a fixed dictionary."""

    def __init__(self) -> None:
        # Stored content opens only with these exact bytes. Never edit the files. The first is a zstd dictionary's
        # header, whose ready entropy tables halve the cost of a small block.
        parts = (
            (Path(__file__).parent.parent / name).read_bytes() for name in ("content.tables", "content.dictionary")
        )
        names = zstandard.ZstdCompressionDict(b"".join(parts), dict_type=zstandard.DICT_TYPE_FULLDICT)
        self.compressor = zstandard.ZstdCompressor(level=1, dict_data=names, write_dict_id=False)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=names)


_codec = _Codec()


def compress_layers(layers: Sequence[bytes]) -> list[bytes]:
    """Pieces of one zstd frame. A layer can refer to those before it, and opens without those after it."""
    stream = _codec.compressor.compressobj(sum(map(len, layers)))
    return [stream.compress(layer) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for layer in layers]


def decompress_layers(pieces: Sequence[bytes | None]) -> list[bytes]:
    """The first piece, and any number of those that follow it."""
    stream = _codec.decompressor.decompressobj()
    return [stream.decompress(piece) if piece else b"" for piece in pieces]
