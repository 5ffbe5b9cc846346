"""Trace and span ids in JSON bodies."""

import re
from base64 import b64decode
from typing import Any

HEX = re.compile("[0-9a-fA-F]+")


def hex_id(value: Any, size: int) -> str | None:
    """The specification asks for hex, yet some senders write base64. Their lengths tell them apart."""
    if type(value) is not str:
        return None
    try:
        raw = bytes.fromhex(value) if len(value) == 2 * size and HEX.fullmatch(value) else b64decode(value, b"-_")
    except ValueError:
        return None
    return raw.hex() if len(raw) == size and any(raw) else None
