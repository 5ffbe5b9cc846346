"""Telling a recording's format from its first bytes. What a sender calls it is not trusted."""

import re

HEAD_BYTES = 64
SIGNATURES = {
    "audio/wav": re.compile(rb"(RIFF|RF64)....WAVE", re.DOTALL),
    "audio/ogg": re.compile(rb"OggS\x00"),
    "audio/webm": re.compile(rb"\x1a\x45\xdf\xa3.*webm", re.DOTALL),
    # MP3 begins with an ID3 tag, or the header of a layer III frame.
    "audio/mpeg": re.compile(rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"),
}


def media_type_of(head: bytes) -> str | None:
    return next((name for name, signature in SIGNATURES.items() if signature.match(head[:HEAD_BYTES])), None)
