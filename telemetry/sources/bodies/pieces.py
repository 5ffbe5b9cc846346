"""Splits a JSON body into the text of each event, so that a malformed event does not spoil the others."""

import json
import re
from collections.abc import Iterator

import msgspec

from common.units import MIB

# Splitting an array in one call takes memory for every item, before any limit on their number can apply.
SPLIT_AT_ONCE_BYTES = 4 * MIB
# A line of JSON Lines, or a pretty-printed value: its further lines are indented, or begin with a key or a closer.
BLOCK = re.compile(r'[^\n]++(?:\n++[ \t\r"\]},][^\n]*+)*+')
# An unterminated string runs to the end of the block. Backtracking would scan again from every later quote.
STRING = r'"(?:[^"\\]++|\\(?s:.))*+"?'
BETWEEN = re.compile(r"[\s,\[\]\ufeff]*+")
NOT_AN_OBJECT = re.compile(rf"(?:{STRING}|[^,\]\n])++")
NEXT_BRACES = re.compile(rf'(?:[^"{{}}]++|{STRING})*+(\{{++|\}}++)')

_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def as_text(body: bytes) -> str:
    return body.decode(json.detect_encoding(body), "replace")


def pieces(body: bytes) -> Iterator[str]:
    text = as_text(body)
    is_whole = _is_one_value(text)
    for block in [text] if is_whole else (found[0] for found in BLOCK.finditer(text)):
        if block.startswith("{") and (is_whole or _is_one_value(block)):
            yield block
        else:
            yield from _items(block)


def _is_one_value(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _items(block: str) -> Iterator[str]:
    if len(block) <= SPLIT_AT_ONCE_BYTES:
        try:
            return (str(item, "utf-8") for item in _split_array(block))
        except (msgspec.DecodeError, RecursionError):
            pass
    return _scan(block)


def _scan(block: str) -> Iterator[str]:
    start = 0
    while (gap := BETWEEN.match(block, start)) and (start := gap.end()) < len(block):
        other = block[start] != "{" and NOT_AN_OBJECT.match(block, start)
        end = other.end() if other else _object_end(block, start)
        yield block[start:end]
        start = end


def _object_end(block: str, position: int) -> int:
    depth = 0
    while braces := NEXT_BRACES.match(block, position):
        position = braces.end()
        depth += len(braces[1]) if braces[1][0] == "{" else -len(braces[1])
        if depth <= 0:
            return position
    return len(block)
