"""The compression of block format 1, as these migrations need it. They import no code that can move or change."""

from functools import cache
from pathlib import Path

import zstandard


@cache
def _dictionary():
    parts = ((Path(__file__).parent.parent / name).read_bytes() for name in ("content.tables", "content.dictionary"))
    return zstandard.ZstdCompressionDict(b"".join(parts), dict_type=zstandard.DICT_TYPE_FULLDICT)


def compress_layers(layers):
    compressor = zstandard.ZstdCompressor(level=1, dict_data=_dictionary(), write_dict_id=False)
    stream = compressor.compressobj(sum(map(len, layers)))
    return [stream.compress(layer) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for layer in layers]


def decompress_layers(pieces):
    stream = zstandard.ZstdDecompressor(dict_data=_dictionary()).decompressobj()
    return [stream.decompress(piece) if piece else b"" for piece in pieces]
