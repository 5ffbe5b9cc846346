"""A posted body, as plain events. Pure Python.

Each format has one screen, which yields a reason for every item that it refuses and the makings of every other.
`check` only counts those, and `decode` builds them, so the two always agree.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from telemetry import limits
from telemetry.decode import events, otlp_json, otlp_proto
from telemetry.decode.records import mark_history
from telemetry.decode.results import TOO_MANY, TOO_MANY_VALUES, Checked, Rejection, TooLarge, Undecodable
from telemetry.sources.facts import Fields

__all__ = ["FORMATS", "Checked", "Rejection", "TooLarge", "Undecodable", "check", "decode"]


# Each JSON value follows one of these bytes, and each repeated message of OTLP begins with one of those tags.
JSON_MARKS = b",[{"
# The tag of a span counts three times, as even an empty span takes that much more memory.
PROTOBUF_MARKS = JSON_MARKS + b"\x0a\x4a\x5a\x6a" + b"\x12" * 3


class Format(NamedTuple):
    screen: Callable[[bytes], Iterator[Any]]
    build: Callable[[Any], Fields]


FORMATS = {
    "events": Format(events.screen, events.build),
    "traces.proto": Format(otlp_proto.screen_spans, otlp_proto.build_span),
    "traces.json": Format(otlp_json.screen_spans, otlp_json.build_span),
    "logs.proto": Format(otlp_proto.screen_logs, otlp_proto.build_log),
    "logs.json": Format(otlp_json.screen_logs, otlp_json.build_log),
}


def check(format: str, body: bytes) -> Checked:
    if len(body) > limits.MAX_VALUES_PER_POST and _most_values(format, body) > limits.MAX_VALUES_PER_POST:
        raise TooLarge(TOO_MANY_VALUES)
    reasons = [item if type(item) is str else None for item in _screen(format, body)]
    rejected = [Rejection(index, reason) for index, reason in enumerate(reasons) if reason]
    return Checked(len(reasons) - len(rejected), rejected)


def decode(format: str, body: bytes) -> list[Fields]:
    build = FORMATS[format].build
    accepted = [build(item) for item in _screen(format, body) if type(item) is not str]
    if format.startswith("logs"):
        mark_history(accepted)
    return accepted


def _most_values(format: str, body: bytes) -> int:
    """Counted without parsing, since parsing is what takes the memory."""
    return sum(map(body.count, PROTOBUF_MARKS if format.endswith(".proto") else JSON_MARKS))


def _screen(format: str, body: bytes) -> Iterator[Any]:
    items = FORMATS[format].screen(body)
    yield from islice(items, limits.MAX_EVENTS_PER_POST)
    if next(items, None) is not None:
        raise TooLarge(TOO_MANY)
